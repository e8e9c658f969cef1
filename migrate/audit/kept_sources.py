"""A run's sources as the run read them: from its snapshots, or from files that have not changed since."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.audit.recorded_run import RecordedRun
from migrate.codec.arrays import Indexes, to_arrow
from migrate.codec.pages import field_page
from migrate.core.errors import MigrateError
from migrate.core.files import sha256, stamp_of
from migrate.core.spec import validate
from migrate.core.threads import map_ahead
from migrate.sources.fixed import FixedSource
from migrate.sources.options import SourceOptions
from migrate.sources.snapshot import open_snapshot
from migrate.sources.source import Source
from migrate.store.run_inputs import SeenFile

_ALWAYS_HASHED = 2**22  # bytes; such a file may be written twice within one tick of the clock


class KeptSources:
    def __init__(self, run: RecordedRun, names: list[str]) -> None:
        self.run = run
        self.sources: dict[str, Source] = {}
        self.lost: dict[str, str] = {}  # for each source that is not among them, why
        self.notices: list[str] = []  # changes that do no harm, since the run kept a copy
        files = [(name, file) for name in names for file in run.inputs.sources[name].files]
        self._found = dict(
            zip((file.path for _, file in files), map_ahead(lambda f: self._find(*f), files), strict=True)
        )
        for name in names:
            try:
                self.sources[name] = self._open(name)
            except MigrateError as error:
                self.lost[name] = str(error)

    def _find(self, name: str, file: SeenFile) -> Path | None:
        checksum = self.run.result.sources[name].checksums.get(file.path)
        for path in dict.fromkeys([Path(file.path), (self.run.folder.path / file.nearby).resolve()]):
            if path.is_file() and (stamp := stamp_of(path)).size == file.stamp.size:
                untouched = stamp == file.stamp and (stamp.size > _ALWAYS_HASHED or not checksum)
                if untouched or sha256(path) == checksum:
                    return path
        return None

    def _change(self, name: str, file: SeenFile) -> str:
        exists = Path(file.path).exists() or (self.run.folder.path / file.nearby).exists()
        return f"{file.path}, of source {name}, {'has changed since the run' if exists else 'is gone'}."

    def _open(self, name: str) -> Source:
        seen, schema = self.run.inputs.sources[name], self.run.inputs.schema_of(name)
        source: Source | None = open_snapshot(self.run.folder.snapshot(name))
        copied = seen.files
        if source is None and seen.options is not None:
            data, *copied = seen.files
            if (path := self._found[data.path]) is None:
                raise MigrateError(f"{self._change(name, data)} The run kept no copy of it.")
            source = FixedSource(name, path, self.run.audit.layout(name), validate(SourceOptions, seen.options))
        if source is None:
            raise MigrateError(f"The snapshot of source {name} is no longer in {self.run.folder.snapshot(name)}.")
        changed = [file for file in copied if not self._found[file.path]]
        self.notices += [f"{self._change(name, file)} The run's own copy is used." for file in changed]
        source.schema = replace(source.schema, name=name, key=schema.key, unique=schema.unique)
        return source


def stored_rows(source: Source, rows: Indexes) -> pa.RecordBatch:
    """These rows, in this order. There is at least one."""
    wanted, places = np.unique(rows, return_inverse=True)
    found, first = [], 0
    for stored in source.stored():
        if len(here := wanted[slice(*np.searchsorted(wanted, [first, first + len(stored)]))]):
            found.append(stored.take(to_arrow(here - first)))
        if (first := first + len(stored)) > wanted[-1]:
            return pa.concat_batches(found).take(to_arrow(places))
    raise MigrateError(f"source {source.schema.name} has fewer rows than the run read.")


def readable_names(source: Source) -> list[str]:
    """All columns but those of a fixed file that were ignored because they cannot be decoded."""
    if not isinstance(source, FixedSource):
        return source.schema.names
    names = []
    for name in source.schema.names:
        with suppress(MigrateError):
            field_page(source.layout.named(name), str(source.layout.encoding))
            names.append(name)
    return names
