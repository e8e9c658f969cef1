"""audit/inputs.json: what a run read, described so that nothing outside its folder is needed to understand it.

This is a stored format. Every release reads every earlier `format`.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from migrate.core import Stamp, stamp_of
from migrate.layout import Schema
from migrate.sources import column_of_entry
from migrate.store.audit_files import damaged
from migrate.store.result import Recorded, read_recorded

FORMAT = 1


def path_from(folder: Path, path: Path) -> str:
    """Absolute only if the two are on different drives."""
    path = path.resolve()
    with suppress(ValueError):
        path = Path(os.path.relpath(path, folder.resolve()))
    return path.as_posix()


class SeenFile(Recorded):
    path: str  # absolute, as among the checksums of run.json
    nearby: str  # from the run's folder, for when the two have been moved together
    stamp: Stamp

    @classmethod
    def of(cls, path: Path, run_folder: Path) -> Self:
        return cls(path=str(path.resolve()), nearby=path_from(run_folder, path), stamp=stamp_of(path.resolve()))


class SeenSource(Recorded):
    columns: list[dict[str, Any]]  # as in a snapshot's manifest
    key: tuple[str, ...]
    unique: bool
    ignored: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    files: list[SeenFile]
    # Of a fixed file, which is its own snapshot: how to read the first of `files` with the copy of its layout.
    options: dict[str, str | list[str]] | None = None


class RunInputs(Recorded):
    format: int = FORMAT
    sources: dict[str, SeenSource]
    entries: dict[int, str]  # the source of each links file, the driving one first
    targets: list[str]  # in the order of their numbers
    functions: list[str]  # those of the caller's Python functions that rules call

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls.model_validate(read_recorded(path, FORMAT))
        except (OSError, ValueError, LookupError, TypeError):
            raise damaged(path) from None

    def schema_of(self, name: str) -> Schema:
        source = self.sources[name]
        return Schema(name, tuple(map(column_of_entry, source.columns)), source.key, source.unique, source.sensitive)
