"""One target of one run, as diff reads it: the records of any of its entities, without what only numbers them."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from migrate.audit import kernels
from migrate.audit.entries import column_named, is_item_number, is_rising_item, writes_to
from migrate.audit.load_file import chunk_ranges, expand_ranges
from migrate.audit.recorded_run import Extent, RecordedRun
from migrate.codec import Bytes, Indexes
from migrate.layout import Layout
from migrate.mapping import NUMBERINGS, LetReference, Macro, NumberingReference, ParameterReference, ResolvedRule


@dataclass(frozen=True)
class RecordSet:
    """Records of one type, in the order of their owners: entities, or for headers and trailers, files."""

    matrix: Bytes
    owners: Indexes
    places: Indexes  # among all the lines of all the owners
    lines: Indexes
    null_flags: Bytes  # as targets/null_texts.py has them; no columns where NULL and empty text are one

    @classmethod
    def empty(cls, layout: Layout) -> "RecordSet":
        none = np.empty(0, np.int64)
        return cls(np.empty((0, layout.length), np.uint8), none, none, none, np.empty((0, 0), np.uint8))


class ComparedTarget:
    def __init__(self, run: RecordedRun, target: int, *, with_nulls: bool) -> None:
        self._with_nulls = with_nulls
        self.protocol, self.places, self.loads = run.protocols[target], run.places(target), run.loads(target)
        self.layouts = {record.name.upper(): record for record in self.protocol.records}
        # By record: the fields that number lines or entities, and those that say which child row or item it is.
        self.numbering: dict[str, set[str]] = defaultdict(set)
        self.identity: dict[str, dict[str, str]] = {}
        self.mixed: list[str] = []  # numbering fields that hold something else too
        for entry in run.mapping.entries:
            if entry.layout and writes_to(entry, target):
                name, rules = entry.layout.name.upper(), entry.fields.items()
                for field, rule in rules:
                    if rule.calls() & NUMBERINGS.keys():
                        self.numbering[name].add(field.name.upper())
                        self.mixed += [f"{entry.layout.name}.{field.name}"] if _reads_data(rule) else []
                own = {field.name.upper(): str(rule.text) for field, rule in rules if _identifies(rule)}
                self.identity[name] = dict(own.items() & self.identity.get(name, own).items())

    def entities(self, which: Indexes) -> dict[str, RecordSet]:
        places = self.places.take(which)
        return self._read(places["file"], np.arange(len(which)), places.extent)

    def control_records(self, file: int, own: Indexes) -> dict[str, RecordSet]:
        recorded = self.loads[file].recorded
        assert recorded is not None
        gaps = self.places.take(own).gaps(recorded)
        return self._read(np.full(len(gaps[0]), file), np.zeros(len(gaps[0]), np.int64), gaps)

    def hashes(self) -> Indexes:
        """Of each entity's records, whatever their numbers."""
        found = np.zeros(len(self.places), np.int64)
        for which in chunk_ranges(self.places["bytes"]):
            for name, records in self.entities(which).items():
                for field in map(self.layouts[name].named, self.numbering.get(name, ())):
                    records.matrix[:, field.offset : field.end] = 0
                np.add.at(found, which[records.owners], hashed(records.matrix) + hashed(records.null_flags))
        return found

    def _read(self, files: Indexes, owners: Indexes, extent: Extent) -> dict[str, RecordSet]:
        line, lines, _, _ = extent
        firsts, parts = np.cumsum(lines) - lines, defaultdict(list)
        for file in np.unique(files[lines > 0]).tolist():
            own = np.flatnonzero((files == file) & (lines > 0))
            chunk = self.loads[file].ranges(*(each[own] for each in extent))
            numbers = expand_ranges(line[own], lines[own])
            has_flags = self._with_nulls and self.loads[file].types_path
            flags = self.loads[file].null_flags(numbers) if has_flags else np.empty((len(numbers), 0), np.uint8)
            columns = np.repeat(owners[own], lines[own]), expand_ranges(firsts[own], lines[own]), numbers, flags
            for index in np.flatnonzero(np.bincount(chunk.types[chunk.types >= 0])).tolist():
                layout, rows = self.protocol.records[index], chunk.rows_of(index)
                parts[layout.name.upper()].append([chunk.records(rows, layout.length)[0], *(c[rows] for c in columns)])
        return {name: _in_order(pieces) for name, pieces in parts.items()}


def _in_order(pieces: list[list[np.ndarray]]) -> RecordSet:
    if len(pieces) == 1:
        return RecordSet(*pieces[0])
    columns = [np.concatenate(column) for column in zip(*pieces, strict=True)]
    order = np.argsort(columns[2])
    return RecordSet(*(column[order] for column in columns))


def _reads_data(rule: ResolvedRule) -> bool:
    rules = [rule]
    for each in rules:
        rules += {let.rule for let in each.meanings.values() if isinstance(let, LetReference)} - {*rules}
    meanings = [meaning for each in rules for meaning in each.meanings.values()]
    return not all(
        isinstance(each, NumberingReference | LetReference | ParameterReference | Macro) for each in meanings
    )


def _identifies(rule: ResolvedRule) -> bool:
    if found := column_named(rule):
        return found.entry.parent is not None and found.column.name in found.schema.key
    return bool(rule.entry.each) if is_item_number(rule) else is_rising_item(rule)


def hashed(matrix: Bytes) -> Indexes:
    hashes = np.empty(len(matrix), np.int64)
    kernels.hash_rows(np.ascontiguousarray(matrix), hashes)
    return hashes
