"""Which files in a run's folder a run wrote. They are known by their content, so one that a person changed is not."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from migrate.core import replacing, sha256

ALWAYS_HASHED = 2**22  # bytes; such a file may be written twice within one tick of the clock


class WrittenFiles:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._sizes: dict[str, int] = {}  # by SHA-256
        self._stamps: set[tuple[int, int]] = set()  # size and time of writing, which spare reading a large file again
        with suppress(OSError, ValueError, LookupError, TypeError):
            stored = json.loads(path.read_bytes())
            self._sizes, self._stamps = dict(stored["sizes"]), {(size, time) for size, time in stored["stamps"]}

    def __contains__(self, path: Path) -> bool:
        return self.has_stamp(path) or (path.stat().st_size in self._sizes.values() and sha256(path) in self._sizes)

    def has_stamp(self, path: Path) -> bool:
        """Whether it is a large file that nothing has written to since the run did."""
        status = path.stat()
        return status.st_size > ALWAYS_HASHED and (status.st_size, status.st_mtime_ns) in self._stamps

    def add(self, checksums: Mapping[Path, str]) -> None:
        """Before the files take their names, in case the run dies between the two."""
        for path, checksum in checksums.items():
            status = path.stat()
            self._sizes[checksum] = status.st_size
            self._stamps.add((status.st_size, status.st_mtime_ns))
        with replacing(self.path) as partial:
            partial.write_text(json.dumps({"sizes": self._sizes, "stamps": sorted(self._stamps)}), encoding="utf-8")

    def clear(self) -> None:
        self._sizes, self._stamps = {}, set()
        self.add({})
