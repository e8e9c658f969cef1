"""Gives each written entity its file, group, line and offset in one target. Headers and trailers get gaps."""

import heapq
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, Mask, fill_record, format_values, take, to_numpy
from migrate.compiler import Numbering, Program, Record, Target
from migrate.core import MigrateError, from_data
from migrate.engine.outcomes import Placement, WrittenEntities
from migrate.engine.slice_evaluation import line_bytes
from migrate.mapping import Counted
from migrate.runtime import by_bucket, differ
from migrate.targets import nulls_path

MAX_FILES = 10_000

_NUMBERS = [(Counted.LINE, "group"), (Counted.GROUP, "file"), (Counted.FILE, "run")]
_NUMBERS += [(Counted.ENTITY, "file"), (Counted.ENTITY, "group")]


@dataclass
class OutputFile:
    """Extents are pairs: lines, then bytes."""

    number: int
    name: str
    part: int
    path: Path
    types_path: Path | None
    end: Indexes  # so far, without the trailers
    entities: int = 0
    groups: int = 0
    # Of the open group: its place among the run's groups and among the target's, and what comes before it.
    open_group: tuple[int, int, int, int] = (-1, -1, 0, 0)
    # For each batch of groups: their numbers among the target's, and where each one's header starts.
    starts: list[tuple[Indexes, Indexes]] = field(default_factory=list)


class GroupCounter:
    """Entities come in the order of their groups, so a group ends where its key changes."""

    def __init__(self) -> None:
        self._last: list[pa.Array] | None = None
        self._count = 0

    def number(self, written: WrittenEntities) -> Indexes:
        changes = np.zeros(len(written.entities), np.bool_)
        for keys, last in zip(written.groups, self._last or [keys[:1] for keys in written.groups], strict=True):
            changes |= differ(keys, pa.concat_arrays([last, keys[:-1]]))
        numbers = self._count + np.cumsum(changes)
        self._last, self._count = [keys[-1:] for keys in written.groups], int(numbers[-1])
        return numbers


class OffsetAllocator:
    def __init__(self, program: Program, target: Target, folder: Path, *, with_types: bool) -> None:
        self.target, self.folder, self.with_types = target, folder, with_types
        # A target with only headers and trailers totals the records of the others.
        self._takes_all = not (target.is_split and program.entity_records(target))
        self._numberings = {(node.counted, node.restart) for node in program.nodes if isinstance(node, Numbering)}
        self.files: list[OutputFile] = []
        self.groups = self.entities = 0
        self.header, self.trailer = self._extent(target.header), self._extent(target.trailer)
        self.group_header, self.group_trailer = self._extent(target.group_header), self._extent(target.group_trailer)
        self._open: dict[str, OutputFile] = {}  # by the value that the target is split by
        self._names: set[str] = set()
        self._group_keys: list[tuple[Indexes, list[pa.Array]]] = []
        if not target.is_split:
            self._new_file("")

    def place(self, written: WrittenEntities, groups: Indexes) -> Placement:
        number, count = self.target.number, len(groups)
        extents = np.stack([written.lines[number], written.sizes[number]], axis=1)
        numbers = {key: np.zeros(count, np.int64) for key in _NUMBERS if key in self._numberings}
        if (Counted.ENTITY, "run") in self._numberings:
            numbers[Counted.ENTITY, "run"] = self.entities + 1 + np.arange(count)
        placement = Placement({}, {}, np.full(count, -1), *np.zeros((3, count), np.int64), numbers)  # type: ignore[call-arg]
        self.entities += count
        # Files open in the order of their first entities, so that their numbers do not depend on where slices end.
        waiting = [(int(own[0]), value, own, False) for value, own in self._by_value(written, extents) if len(own)]
        heapq.heapify(waiting)
        while waiting:
            first, value, entities, is_full = heapq.heappop(waiting)
            file = self._new_file(value) if is_full or value not in self._open else self._open[value]
            taken = self._fill(file, entities, extents, groups, placement)
            if not taken and not file.entities:
                raise self._too_large(written, first, extents[first])
            if taken < len(entities):
                heapq.heappush(waiting, (int(entities[taken]), value, entities[taken:], True))
        if written.groups:
            met, firsts = np.unique(placement.group, return_index=True)
            self._group_keys.append((met, [take(keys, firsts) for keys in written.groups]))
        return placement

    def group_key(self, group: int) -> str:
        """For a message about one of the target's groups."""
        met, keys = next(each for each in self._group_keys if group in each[0])
        return _shown_key(keys, int(np.searchsorted(met, group)))

    def closed(self, ends: Indexes, groups: Mask | bool = True) -> Indexes:
        """The extent of a file whose last entity ends there, with its trailers, block padding and closing byte."""
        ends = ends + self.trailer + self.group_trailer * groups
        if block := self.target.protocol.block:
            padding = -ends[..., 0] % block.records
            ends = ends + np.stack([padding, padding * len(fill_record(self.target.protocol))], axis=-1)
        ends[..., 1] += len(self.target.protocol.closing_byte)
        return ends

    def _extent(self, records: list[Record]) -> Indexes:
        return np.array([len(records), sum(line_bytes(self.target, record) for record in records)], np.int64)

    def _by_value(self, written: WrittenEntities, extents: Indexes) -> list[tuple[str, Indexes]]:
        """An entity opens no file of a split target in which it has no record."""
        present = self._takes_all | (extents[:, 0] > 0)
        if (values := written.split_values[self.target.number]) is None:
            return [("", np.flatnonzero(present))]
        coded = values.dictionary_encode()
        names = coded.dictionary.to_pylist()
        order, starts = by_bucket(np.where(present, to_numpy(coded.indices, np.int32), -1), len(names))
        return [(name, order[starts[code] : starts[code + 1]]) for code, name in enumerate(names)]

    def _too_large(self, written: WrittenEntities, entity: int, extent: Indexes) -> MigrateError:
        key = _shown_key(written.keys, entity)
        lines, size = self.closed(self.header + self.group_header + extent)
        return MigrateError(
            f"entity {key or written.entities[entity] + 1} alone makes a file of {lines:,} records and {size:,} bytes,"
            f" which is more than `split` allows for {self.target.file}. Raise that limit."
        )

    def _new_file(self, value: str) -> OutputFile:
        if len(self.files) == MAX_FILES:
            raise MigrateError(f"`split` makes more than {MAX_FILES:,} files of {self.target.file}. Make them larger.")
        part = self._open[value].part + 1 if value in self._open else 1
        name = self.target.file.replace("{value}", value).replace("{part}", f"{part:03}")
        if name.casefold() in self._names:
            raise MigrateError(
                f"`split` makes two files called {name}, letter case aside. Split by upper() of the value."
            )
        self._names.add(name.casefold())
        path = self.folder / f"{self.target.number}-{len(self.files)}.partial"
        types = path.with_suffix(".types") if self.with_types else None
        for each in filter(None, [path, types, nulls_path(types) if types and self.target.writes_tables else None]):
            each.touch()
        file = self._open[value] = OutputFile(len(self.files), name, part, path, types, self.header)
        self.files.append(file)
        return file

    def _fill(
        self, file: OutputFile, entities: Indexes, extents: Indexes, groups: Indexes, placement: Placement
    ) -> int:
        """Appends as many of the entities as the file may hold, and says how many."""
        run_group, group, lines_before, entities_before = file.open_group
        limits = [self.target.most_records, self.target.most_bytes]
        if not self._takes_all:  # each has a line, so no more than these can fit
            entities = entities[: min((limit + 1 for limit in limits if limit), default=len(entities))]
        opens = np.diff(groups[entities], prepend=run_group) != 0
        gaps = opens[:, None] * (self.group_trailer + self.group_header)
        gaps[0] -= 0 if file.entities else self.group_trailer
        extents = extents.take(entities, axis=0)
        ends = file.end + np.cumsum(gaps + extents, axis=0)
        count = len(entities)
        for unit, limit in enumerate(limits):
            count = min(count, int(np.searchsorted(self.closed(ends)[:, unit], limit, "right"))) if limit else count
        if not count:
            return 0
        entities, opens, ends = entities[:count], opens[:count], ends[:count]
        starts, nth, opened = ends - extents[:count], np.cumsum(opens), int(opens.sum())
        headers, new_groups = starts[opens] - self.group_header, self.groups + np.arange(opened)
        in_file = file.entities + 1 + np.arange(count)
        # Each entity's group: the one that was open, or the nth to open here.
        in_target = np.append(group, new_groups)[nth]
        before = np.append(lines_before, headers[:, 0])[nth]
        earlier = np.append(entities_before, in_file[opens] - 1)[nth]
        placement.file[entities], placement.group[entities] = file.number, in_target
        placement.line[entities], placement.offset[entities] = starts[:, 0] + 1, starts[:, 1]
        for key, values in zip(
            _NUMBERS, [before, file.groups + nth, file.number + 1, in_file, in_file - earlier], strict=True
        ):
            if key in placement.numbers:
                placement.numbers[key][entities] = values
        placement.paths[file.number] = file.path
        if file.types_path:
            placement.types_paths[file.number] = file.types_path
        file.starts.append((new_groups, headers))
        file.open_group = int(groups[entities[-1]]), int(in_target[-1]), int(before[-1]), int(earlier[-1])
        file.end, file.entities, file.groups = ends[-1], file.entities + count, file.groups + opened
        self.groups += opened
        return count


def _shown_key(columns: list[pa.Array], row: int) -> str:
    return ", ".join(from_data(format_values(values[row : row + 1])[0]) for values in columns)
