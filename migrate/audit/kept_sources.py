"""A run's sources as the run read them: from its snapshots, or from files that have not changed since."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa

from migrate.audit.recorded_run import RecordedRun, numbers, read_table
from migrate.codec import Indexes, field_page, to_arrow
from migrate.core import MigrateError, map_ahead, sha256, stamp_of, validate
from migrate.sources import FixedSource, RecordDecoder, Source, SourceOptions, decoder_of, open_snapshot
from migrate.store import ALWAYS_HASHED, OWN_BYTES, ROW, SeenFile

Kept = TypeVar("Kept", bound=Source)


class RejectedRows(Source):
    """All that a run keeps of a fixed file."""

    def __init__(self, path: Path, decoder: RecordDecoder) -> None:
        self.decoder, self.schema, self._table = decoder, decoder.layout.schema, read_table(path)
        self.numbers = numbers(self._table, ROW)

    def stored(self) -> Iterator[pa.RecordBatch]:
        yield from self._table.drop_columns([ROW, OWN_BYTES]).to_batches()

    def records(self) -> Iterator[bytes]:
        return (record for chunk in self._table[OWN_BYTES].chunks for record in chunk.to_pylist())


class KeptSources:
    def __init__(self, run: RecordedRun, names: list[str]) -> None:
        self.run = run
        self.sources: dict[str, Source] = {}
        self.lost: dict[str, str] = {}  # for each source that is not among them, why
        self.rejected: dict[str, RejectedRows] = {}  # of those that are lost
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
                if (path := run.audit.rejected_rows(name)).exists():
                    decoder = decoder_of(name, run.audit.layout(name), self._options(name))
                    self.rejected[name] = self._as_seen(name, RejectedRows(path, decoder))

    @property
    def any_rows(self) -> dict[str, Source]:
        """The sources of which all or some rows are left."""
        return {**self.sources, **self.rejected}

    def rows(self, name: str, rows: Indexes) -> pa.RecordBatch | None:
        """These rows, in this order, if all of them are left. There is at least one."""
        if name in self.sources:
            return _stored_rows(self.sources[name], rows)
        if (kept := self.rejected.get(name)) and np.isin(rows, kept.numbers).all():
            return _stored_rows(kept, np.searchsorted(kept.numbers, rows))
        return None

    def _find(self, name: str, file: SeenFile) -> Path | None:
        checksum = self.run.result.sources[name].checksums.get(file.path)
        for path in dict.fromkeys([Path(file.path), (self.run.folder.path / file.nearby).resolve()]):
            if path.is_file() and (stamp := stamp_of(path)).size == file.stamp.size:
                untouched = stamp == file.stamp and (stamp.size > ALWAYS_HASHED or not checksum)
                if untouched or sha256(path) == checksum:
                    return path
        return None

    def _change(self, name: str, file: SeenFile) -> str:
        exists = Path(file.path).exists() or (self.run.folder.path / file.nearby).exists()
        return f"{file.path}, of source {name}, {'has changed since the run' if exists else 'is gone'}."

    def _open(self, name: str) -> Source:
        seen = self.run.inputs.sources[name]
        source: Source | None = open_snapshot(self.run.folder.snapshot(name))
        copied = seen.files
        if source is None and seen.options is not None:
            data, *copied = seen.files
            if (path := self._found[data.path]) is None:
                kept = "only its rejected rows" if self.run.audit.rejected_rows(name).exists() else "no copy of it"
                raise MigrateError(f"{self._change(name, data)} The run kept {kept}.")
            source = FixedSource(name, path, self.run.audit.layout(name), self._options(name))
        if source is None:
            raise MigrateError(f"The snapshot of source {name} is no longer in {self.run.folder.snapshot(name)}.")
        changed = [file for file in copied if not self._found[file.path]]
        self.notices += [f"{self._change(name, file)} The run's own copy is used." for file in changed]
        return self._as_seen(name, source)

    def _options(self, name: str) -> SourceOptions:
        return validate(SourceOptions, self.run.inputs.sources[name].options)

    def _as_seen(self, name: str, source: Kept) -> Kept:
        seen = self.run.inputs.sources[name]
        source.schema = replace(source.schema, name=name, key=seen.key, unique=seen.unique, sensitive=seen.sensitive)
        source.ignored = seen.ignored
        return source


def _stored_rows(source: Source, rows: Indexes) -> pa.RecordBatch:
    wanted, places = np.unique(rows, return_inverse=True)
    found = list(source.stored_at(wanted))
    if sum(map(len, found)) < len(wanted):
        raise MigrateError(f"source {source.schema.name} has fewer rows than the run read.")
    return pa.concat_batches(found).take(to_arrow(places))


def readable_names(source: Source) -> list[str]:
    """All columns but those of a fixed file that were ignored because they cannot be decoded."""
    if not isinstance(source.decoder, RecordDecoder):
        return source.schema.names
    names, layout = [], source.decoder.layout
    for name in source.schema.names:
        with suppress(MigrateError):
            field_page(layout.named(name), str(layout.encoding))
            names.append(name)
    return names
