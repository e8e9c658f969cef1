"""A finished run, as its folder alone describes it."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.audit.load_file import LoadReader
from migrate.codec import Indexes, format_values, single, to_arrow, to_numpy
from migrate.core import MASK, MigrateError, Place, UsageError, load_yaml, nearest, validate
from migrate.layout import Protocol, load_protocol
from migrate.mapping import MappingSpec, ResolvedMapping, bind, parse_mapping
from migrate.store import PLACES, AuditFiles, Fate, LoadFile, RunFolder, RunInputs, accounted_ledgers, damaged
from migrate.targets import TargetKind, TargetOptions, target_kind

Extent = tuple[Indexes, Indexes, Indexes, Indexes]  # of ranges in a load file: line, lines, offset and bytes


class RecordedRun:
    def __init__(self, path: Path) -> None:
        self.folder = RunFolder(path)
        self.audit, self.result = AuditFiles(self.folder.audit), self.folder.read()
        if not self.result and not accounted_ledgers(self.result):
            why = next(iter(self.result.problems), f"It was {self.result.status}.")
            raise MigrateError(f"holds a run that never settled the fate of its rows. {why}", Place(path))
        self.inputs = RunInputs.read(self.audit.inputs)
        self._places: dict[int, Places] = {}

    @cached_property
    def spec(self) -> MappingSpec:
        return validate(MappingSpec, load_yaml(self.audit.mapping))

    @cached_property
    def mapping(self) -> ResolvedMapping:
        """Its mistakes are passed over: the release that made the run accepted it."""
        path, schemas = self.audit.mapping, {name: self.inputs.schema_of(name) for name in self.inputs.sources}
        try:
            mapping = bind(parse_mapping(path.read_bytes(), path, self.result.parameters), schemas, self._protocols)
        except (OSError, ValueError):
            raise damaged(path) from None
        for entry in mapping.entries:
            if (entry.spec.record and not entry.layout) or (entry.spec.source and not entry.schema):
                raise MigrateError("the run's copies of its mapping and protocols do not agree.", entry.spec.place)
        return mapping

    @cached_property
    def protocols(self) -> list[Protocol]:
        """Their fields say whether they are sensitive."""
        if any(source.sensitive for source in self.inputs.sources.values()):
            return [target.protocol for target in self.mapping.targets]
        return self._protocols

    @cached_property
    def _protocols(self) -> list[Protocol]:
        return [load_protocol(self.audit.protocol(number)) for number in range(len(self.inputs.targets))]

    @property
    def target_specs(self) -> list[TargetOptions]:
        return list(self.spec.named_targets.values())

    @property
    def driving(self) -> str:
        return self.inputs.entries[0]

    @property
    def accounted_sources(self) -> list[str]:
        """Those whose rows have fates: the driving source, its children, and then those that queries read."""
        return list(dict.fromkeys([*self.inputs.entries.values(), *accounted_ledgers(self.result)]))

    def keyed_otherwise(self, other: "RecordedRun") -> list[str]:
        """The sources whose keys cannot be compared between the two. A key column that was only renamed can be."""
        found = []
        for name in (name for name in self.accounted_sources if name in other.inputs.sources):
            one, another = (run.inputs.schema_of(name) for run in (self, other))
            shared = {*map(str.upper, one.names)} & {*map(str.upper, another.names)}
            keys = [[each if each in shared else "" for each in map(str.upper, side.key)] for side in (one, another)]
            if keys[0] != keys[1]:
                found.append(name)
        return found

    def loads(self, target: int) -> list[LoadReader]:
        """None at all if the run failed."""
        files = [file for file in self.result.files if file.target == self.inputs.targets[target]]
        types = [self.audit.record_types(target, number) for number in range(len(files))]
        return [
            LoadReader(self.folder.path / file.path, self.protocols[target], kinds if kinds.exists() else None, file)
            for file, kinds in zip(files, types, strict=True)
        ]

    def kind_of(self, target: int) -> TargetKind:
        """By its file's name as it was written, since the mapping's own may hold parameters."""
        paths = [each.path for each in self.result.delivered if each.target == self.inputs.targets[target]]
        return target_kind(self.target_specs[target].model_copy(update={"file": paths[0]} if any(paths) else {}))

    def delivers_tables(self, target: int) -> bool:
        return any(each.target == self.inputs.targets[target] for each in self.result.delivered)

    def places(self, target: int) -> "Places":
        if target not in self._places:
            self._places[target] = Places(read_table(self.audit.places(target)))
        return self._places[target]

    def key_shown(self, place: "Places") -> str:
        """Of the first of these entities, as rejects.csv and trace have it."""
        columns = [] if self.inputs.schema_of(self.driving).has_sensitive_key else place.keys
        if key := "|".join(format_values(single(column))[0] for column in columns):
            return key
        if place["entity"][0] < 0:  # deleted, so it has no row
            return MASK
        return f"row {numbers(having(self.links(0), 'entity', place['entity'][:1]), 'row')[0] + 1}"

    def mask_as(self, other: "RecordedRun") -> None:
        """Before the two are compared: a run from before a column was called sensitive must not show it either."""
        for name, source in self.inputs.sources.items():
            if name in other.inputs.sources:
                source.sensitive = (
                    self.inputs.schema_of(name).with_sensitive(other.inputs.sources[name].sensitive).sensitive
                )

    def links(self, entry: int) -> pa.Table:
        return read_table(self.audit.links(entry))

    def accounted(self, name: str) -> str:
        """A source's own spelling of its name, if its rows have fates."""
        names = self.accounted_sources
        if found := next((each for each in names if each.upper() == name.upper()), None):
            return found
        if name.upper() in map(str.upper, self.inputs.sources):
            raise UsageError(f"{name} was only looked up, so its rows have no fate. {nearest('', names)}")
        raise UsageError(f"the run has no source {name}. {nearest(name, names)}")

    def fates(self, source: str, rows: Indexes) -> list[Fate]:
        return [Fate(fate) for fate in self.all_fates(source)[rows].tolist()]

    def all_fates(self, source: str) -> np.ndarray[tuple[int], np.dtype[np.uint8]]:
        path, count = self.audit.fates(source), self.result.sources[source].read
        if not path.is_file() or path.stat().st_size != count:
            raise damaged(path)
        return np.memmap(path, np.uint8, "r") if count else np.empty(0, np.uint8)


def read_table(path: Path) -> pa.Table:
    """Mapped, so that only what is looked at takes memory."""
    try:
        return pa.ipc.open_file(pa.memory_map(str(path))).read_all()
    except (OSError, pa.ArrowException):
        raise damaged(path) from None


def having(table: pa.Table, column: str, wanted: Indexes | list[int]) -> pa.Table:
    """The lines that have one of those numbers in that column."""
    found, first = [np.empty(0, np.int64)], 0
    for chunk in table[column].chunks:
        found.append(first + np.flatnonzero(np.isin(to_numpy(chunk), wanted)))
        first += len(chunk)
    return picked(table, np.concatenate(found))


def numbers(table: pa.Table, column: str) -> Indexes:
    return to_numpy(single(table[column]))


def picked(table: pa.Table, rows: Indexes) -> pa.Table:
    """Arrow's own take would first join all the batches of the table."""
    if not len(rows):
        return table.slice(0, 0)
    first = int(rows.min())
    return table.slice(first, int(rows.max()) + 1 - first).take(to_arrow(rows - first))


@dataclass(frozen=True)
class Places:
    """Lines of PLACES: where the run says that it wrote each entity."""

    table: pa.Table

    def __len__(self) -> int:
        return int(self.table.num_rows)

    def __getitem__(self, column: str) -> Indexes:
        return numbers(self.table, column)

    def take(self, rows: Indexes) -> "Places":
        return Places(picked(self.table, rows))

    @property
    def keys(self) -> list[pa.ChunkedArray]:
        return [self.table[name] for name in self.table.column_names if name not in PLACES.names]

    @property
    def extent(self) -> Extent:
        return self["line"], self["lines"], self["offset"], self["bytes"]

    def by_file(self, files: int) -> list[Indexes]:
        owners = self["file"]
        order = np.argsort(owners, kind="stable")
        edges = np.searchsorted(owners[order], np.arange(files + 1))
        return [order[edges[file] : edges[file + 1]] for file in range(files)]

    def gaps(self, file: LoadFile) -> Extent:
        """For one file's entities: what stands before each, and after the last."""
        lines, offsets = np.append(1, self["line"] + self["lines"]), np.append(0, self["offset"] + self["bytes"])
        return (
            lines,
            np.append(self["line"], file.lines + 1) - lines,
            offsets,
            np.append(self["offset"], file.bytes) - offsets,
        )
