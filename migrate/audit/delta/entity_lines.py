"""Reads the records of a run's entities back from its load files."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
import pyarrow as pa
from sqlglot import exp

from migrate.audit.delta.digests import ComparedBytes, Digests
from migrate.audit.entries import bare_tree, column_named, record_index, writes_to
from migrate.audit.load_file import LoadReader, Records, chunk_ranges, expand_ranges
from migrate.audit.recorded_run import RecordedRun, read_table
from migrate.codec import Bytes, Indexes, RecordChunk, single, to_arrow
from migrate.core import map_ahead
from migrate.mapping import Macro, ResolvedMapping, canonical_text, quote
from migrate.store import SPLIT_VALUE
from migrate.targets import nulls_path, target_file

Result = TypeVar("Result")


@dataclass(frozen=True)
class EntityChunk:
    """Whole entities of one file, end to end."""

    load: LoadReader
    chunk: RecordChunk
    entities: Indexes  # among those that were asked for
    first_lines: Indexes
    counts: Indexes

    @property
    def owners(self) -> Indexes:
        """For each line, its place in `entities`."""
        return np.repeat(np.arange(len(self.entities)), self.counts)

    def null_flags(self) -> Bytes | None:
        """For each line, in a target that is delivered as tables."""
        if not (self.load.types_path and nulls_path(self.load.types_path).exists()):
            return None
        return self.load.null_flags(expand_ranges(self.first_lines, self.counts))

    def records(self, index: int) -> tuple[Records, Indexes]:
        """Those of one type, and for each its place in `entities`."""
        rows = self.chunk.rows_of(index)
        return Records.of(self.chunk, rows, self.load.protocol, index), self.owners[rows]


def read_entities(
    run: RecordedRun, target: int, places: Indexes, use: Callable[[EntityChunk], Result]
) -> Iterator[Result]:
    """`places` are lines of the run's places, and rise. `use` runs in several threads."""
    table, loads = run.places(target).take(places), run.loads(target)
    extent = table.extent

    def read(part: tuple[LoadReader, Indexes]) -> Result:
        load, own = part
        line, lines, offset, size = (column[own] for column in extent)
        return use(EntityChunk(load, load.ranges(line, lines, offset, size), own, line, lines))

    filled = (own[extent[1][own] > 0] for own in table.by_file(len(loads)))
    parts = (
        (load, own[some]) for load, own in zip(loads, filled, strict=True) for some in chunk_ranges(extent[3][own])
    )
    return map_ahead(read, parts)


def digests_of(run: RecordedRun, compared: list[ComparedBytes]) -> tuple[Indexes, Indexes]:
    """For each line of the run's places: the digest of what the files hold, and the number of records."""
    places = np.arange(len(run.places(0)))
    digests, records = Digests(len(places)), np.zeros(len(places), np.int64)
    for target, masks in enumerate(compared):

        def digest(part: EntityChunk, masks: ComparedBytes = masks) -> tuple[Indexes, Digests]:
            chunk, found, owners, flags = part.chunk, Digests(len(part.entities)), part.owners, part.null_flags()
            positions = np.arange(len(chunk)) - (np.cumsum(part.counts) - part.counts)[owners]
            for index, layout in enumerate(part.load.protocol.records):
                rows, label = chunk.rows_of(index), f"{masks.name} {layout.name.upper()}"
                where = owners[rows], positions[rows]
                found.add_lines(label, masks.own[layout.name], chunk.data, chunk.starts[rows], *where)
                if flags is not None:
                    found.add_null_flags(label, flags[rows], *where)
            return part.entities, found

        for entities, found in read_entities(run, target, places, digest):
            digests.values[entities] += found.values
        lines = run.places(target)["lines"]
        records += lines
        for name, mask in masks.enclosing.items():
            for own, rows, enclosing in _enclosing_records(run, target, name):
                label, present = f"{masks.name} around {name.upper()}", lines[own] > 0
                digests.add_rows(label, mask, enclosing.matrix, rows[present], own[present])
        if run.mapping.targets[target] in run.mapping.splits and len(filed := np.flatnonzero(lines)):
            values = shared_values(run, target, SPLIT_VALUE, filed)
            digests.add_texts(masks.name, pa.nulls(len(filed), pa.string()) if values is None else values, filed)
    return digests.values.view(np.int64), records


def _enclosing_records(run: RecordedRun, target: int, name: str) -> Iterator[tuple[Indexes, Indexes, Records]]:
    """For each file and each such header or trailer of a group: its entities, and the row of each among the records."""
    places, loads, protocol = run.places(target), run.loads(target), run.protocols[target]
    entry = next(
        each
        for each in run.mapping.control_entries
        if writes_to(each, target) and each.layout and each.layout.name == name
    )
    for load, own in zip(loads, places.by_file(len(loads)), strict=True):
        assert load.recorded is not None
        gaps = (in_file := places.take(own)).gaps(load.recorded)
        if len(own) and gaps[1].any():
            chunk, index = load.ranges(*(column[gaps[1] > 0] for column in gaps)), record_index(entry)
            records = Records.of(chunk, chunk.rows_of(index), protocol, index)
            groups = np.unique(in_file["group"] * (entry.encloses == "group"), return_inverse=True)[1]
            each = len(records) // (int(groups.max()) + 1)
            yield from ((own, groups * each + nth, records) for nth in range(each))


def shared_values(run: RecordedRun, target: int, text: str, places: Indexes) -> pa.Array | None:
    """What a header read of these entities by a rule of that canonical text, or their SPLIT_VALUE, if the run tells."""
    table = run.places(target).take(places)
    if (path := run.audit.groups(target)).exists():
        kept = read_table(path)
        for name in chain([text], _older_names(run.mapping, text)):
            if name in kept.column_names:
                return single(kept[name]).take(to_arrow(table["group"], table["file"] >= 0))
    # Release 0.1.0 kept none of them, but its files may show them.
    if text == SPLIT_VALUE:
        pattern = re.escape(target_file("", run.mapping.targets[target].spec)).replace(r"\{part\}", r"\d{3,}")
        names = [re.fullmatch(pattern.replace(r"\{value\}", "(.+)"), load.name) for load in run.loads(target)]
        values = [found[1] for found in names if found and found.groups()]
        rows = to_arrow(table["file"], table["file"] >= 0)
        return pa.array(values, pa.string()).take(rows) if len(values) == len(names) else None
    is_key = any(canonical_text(bare_tree(key)) == text for key in run.mapping.root.rules_for("group"))
    for entry in [each for each in run.mapping.control_entries if writes_to(each, target)]:
        for field, rule in entry.fields.items():
            if entry.layout and (is_key or column_named(rule)) and canonical_text(bare_tree(rule)) == text:
                rows, parts = np.full(len(run.places(target)), -1), [pa.nulls(0, field.column.type)]
                for own, nth, records in _enclosing_records(run, target, entry.layout.name):
                    rows[own] = sum(map(len, parts)) + nth
                    parts.append(records.values(field))
                return pa.concat_arrays(parts).take(to_arrow(rows[places], rows[places] >= 0))
    return None


def _older_names(mapping: ResolvedMapping, text: str) -> Iterator[str]:
    """Older runs kept a value under its rule as messages quote it.

    Of keys that are quoted alike, they kept the first. Of such columns, it is not known which.
    """
    keys = [rule.tree for rule in [*mapping.splits.values(), *mapping.root.rules_for("group")] if rule.tree]
    first_keys = {quote(key): key for key in reversed(keys)}.values()
    rules = [rule for entry in mapping.control_entries for rule in entry.rules]
    trees = [rule.tree for rule in rules]
    trees += [each.body for rule in rules for each in rule.meanings.values() if isinstance(each, Macro)]
    named = defaultdict(set)
    for read in [*first_keys, *(column for tree in trees if tree for column in tree.find_all(exp.Column))]:
        named[quote(read)].add(canonical_text(read))
    yield from (name for name, texts in named.items() if texts == {text})
