"""Holds whole entities to the mapping: the order of their records, and their numbers, keys and totals."""

from collections.abc import Mapping
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.audit.entries import record_index, repeats
from migrate.audit.load_file import Records, expand_ranges
from migrate.audit.verify.evaluator import ExactSums, Numbers, Values, picked, quoted, values_of
from migrate.audit.verify.expectations import Expectations, RepeatedField
from migrate.audit.verify.expected_fields import ExpectedField, compare
from migrate.audit.verify.expected_sorts import ExpectedSort
from migrate.audit.verify.findings import Fault, Findings
from migrate.audit.verify.formulas import ExpectedTotal, FormulaInput, KeyPart
from migrate.audit.verify.line_map import LineMap
from migrate.codec import FILL, UNKNOWN, Indexes, Mask, RecordChunk, is_true, is_valid, single, take
from migrate.layout import NUMBER_KINDS, Field, Holds, Protocol
from migrate.mapping import ChangeReference, NumberingReference, ResolvedEntry


class EntityBatch:
    """Those of one chunk. An `at` is an index into their lines, taken end to end."""

    def __init__(
        self,
        expected: Expectations,
        line_map: LineMap,
        chunk: RecordChunk,
        which: range,
        records: Mapping[int, Records],
    ) -> None:
        self.expected, self.order, self.line_map, self.chunk = expected, expected.order, line_map, chunk
        self.entities = np.arange(which.start, which.stop)
        self.groups, counts = line_map.groups[self.entities], line_map.counts[self.entities]
        self.rows = expand_ranges(line_map.ends[self.entities] - counts - chunk.first_line, counts)
        self.parsed = self.order.parse(chunk.types[self.rows], counts)
        self.at_of_row = np.full(len(chunk), -1)
        self.at_of_row[self.rows] = np.arange(len(self.rows))
        self.records = {index: each.take(np.flatnonzero(self._at(each) >= 0)) for index, each in records.items()}
        self._scopes: dict[ResolvedEntry, tuple[Indexes, Mask]] = {}
        self._sums: dict[ExpectedTotal, Numbers] = {}

    def check(self, elsewhere: Mapping[ExpectedTotal, Numbers], findings: Findings) -> None:
        """`elsewhere` has each written entity's share of the totals that cover other targets."""
        findings.add_each(np.flatnonzero(self.parsed.stops >= 0), partial(self._disorder, findings.file))
        for index, records in self.records.items():
            for expected, bits in self.expected.of_record.get(index, {}).items():
                self._check_field(expected, bits, records, elsewhere, findings)
        for repeated in self.expected.repeated_fields:
            self._check_repeated(repeated, findings)
        for sorting in self.expected.sortings:
            self._check_sorting(sorting, findings)

    def sums(self, total: ExpectedTotal, elsewhere: Mapping[ExpectedTotal, Numbers]) -> Numbers:
        """For each row of the total's scope; of a group's or a file's, for each entity."""
        scope = self.order.root if total.scope.encloses else total.scope
        rows = self._rows_of(scope)[0]
        sums = ExactSums(len(self.entities) if scope is self.order.root else int(rows.max(initial=-1)) + 1, total.scale)
        for index, records in self.records.items():
            if len(records) and (record := (self.order.target, index)) in total.records:
                total.add(sums, record, records, rows[self._at(records)])
        if total in elsewhere:
            sums.add(elsewhere[total].take(self.line_map.own[self.entities]), np.arange(len(self.entities)))
        return sums.result()

    @cached_property
    def _keys(self) -> list[pa.Array]:
        return [single(column) for column in self.line_map.places.take(self.line_map.own[self.entities]).keys]

    def _at(self, records: Records) -> Indexes:
        return self.at_of_row[records.lines - self.chunk.first_line]

    def _rows_of(self, scope: ResolvedEntry) -> tuple[Indexes, Mask]:
        if scope not in self._scopes:
            self._scopes[scope] = self.order.rows_of(scope, self.parsed)
        return self._scopes[scope]

    def _written_by(self, entry: ResolvedEntry, *scopes: ResolvedEntry) -> Records | None:
        """The records that only this entry can have written, in entities that leave no doubt about those scopes."""
        if (records := self.records.get(record_index(entry))) is None:
            return None
        at = self._at(records)
        certain = self.parsed.states[at] == self.order.bit(entry)
        for scope in scopes:
            certain &= ~self._rows_of(scope)[1][self.parsed.owners[at]]
        return records.take(np.flatnonzero(certain))

    def _check_field(
        self,
        expected: ExpectedField,
        bits: int,
        records: Records,
        elsewhere: Mapping[ExpectedTotal, Numbers],
        findings: Findings,
    ) -> None:
        at, parsed = self._at(records), self.parsed
        states, owners = parsed.states[at], parsed.owners[at]
        certain = states & ~bits == 0
        for wanted in expected.inputs:
            if isinstance(wanted, ExpectedTotal):
                certain &= ~self._rows_of(wanted.scope)[1][owners]
        if not certain.all():
            if expected.inputs and (~certain & (states & bits != 0) & (parsed.stops[owners] < 0)).any():
                name = f"{records.layout.name}.{expected.field.name}"
                findings.unchecked.add(f"{name} in entities whose records fit the mapping in two ways")
            records, at, owners = records.take(np.flatnonzero(certain)), at[certain], owners[certain]

        def supply(wanted: FormulaInput) -> Values:
            if isinstance(wanted, KeyPart):
                return picked(values_of(self._keys[wanted.place]), owners)
            if isinstance(wanted, ChangeReference):
                changes, places = self.expected.changes, self.line_map.own[self.entities[owners]]
                return pa.repeat("I", len(owners)) if changes is None else take(changes, places)
            if isinstance(wanted, NumberingReference):
                numbers = self.line_map.numbers(wanted, records.lines, self.groups[owners], self.entities[owners])
                return Numbers.whole(numbers)
            assert isinstance(wanted, ExpectedTotal)
            if wanted not in self._sums:
                self._sums[wanted] = self.sums(wanted, elsewhere)
            return self._sums[wanted].take(self._rows_of(wanted.scope)[0][at])

        if len(records):
            expected.check(records, supply, findings)

    def _check_repeated(self, repeated: RepeatedField, findings: Findings) -> None:
        inner, outer = (
            self._written_by(repeated.entry, repeated.outer),
            self._written_by(repeated.outer, repeated.outer),
        )
        if inner and outer:
            owners = np.searchsorted(outer.lines, inner.lines) - 1
            wanted = outer.matrix[owners, repeated.outer_field.offset : repeated.outer_field.end]

            def problem(row: int) -> str:
                above = f"the {outer.layout.name} of line {outer.lines[owners[row]]:,}, which it stands under"
                there = outer.shown(repeated.outer_field, owners[row])
                return f"is {inner.shown(repeated.field, row)}, but {above}, has {there}"

            compare(inner, repeated.field, np.ascontiguousarray(wanted), [], "key", problem, findings)

    def _check_sorting(self, sorting: ExpectedSort, findings: Findings) -> None:
        around = next((entry for entry in sorting.scope.chain()[1:] if repeats(entry)), None)
        records = self._written_by(sorting.lead, *filter(None, [around]))
        if records is None or len(records) < 2:
            return
        at = self._at(records)
        parents = self._rows_of(around)[0][at] if around else self.groups[self.parsed.owners[at]]
        tied = parents[1:] == parents[:-1]
        for key in sorting.keys:
            field, descends, known = key.field, key.descends, _has_value(records, key.field)
            values = key.values(records)
            tied &= known[1:] & known[:-1]
            equal = is_true(pc.equal(values[1:], values[:-1]))
            wrong = is_true((pc.greater if descends else pc.less)(values[1:], values[:-1])) | (equal & sorting.strictly)

            def describe(row: int, field: Field = field) -> tuple[int, str]:
                earlier = f"{records.shown(field, row - 1)} in line {records.lines[row - 1]:,}"
                return 0, f"is out of order: {records.shown(field, row)} comes after {earlier}"

            findings.add_fields("order", records, field, 1 + np.flatnonzero(tied & wrong), describe)
            tied &= equal

    def _disorder(self, file: str, entity: int) -> Fault:
        parsed, protocol = self.parsed, self.order.protocol
        at, (first, end) = int(parsed.stops[entity]), parsed.edges[entity : entity + 2]
        key = "|".join(quoted(column[entity:]) for column in self._keys)
        key = "" if self.order.root.schema and self.order.root.schema.has_sensitive_key else key
        whose = f"entity {key or self.line_map.own[self.entities[entity]] + 1}"
        wanted = " or ".join(self.order.expected(int(parsed.types[at - 1]) if at > first else None))
        line = int(self.line_map.ends[self.entities[entity]] - (end - at))
        if at == end:
            return Fault("order", f"{whose} should have ended by here, but still lacks its {wanted}", file, line)
        place = f"follow {name_of(protocol, parsed.types[at - 1])} in" if at > first else "begin"
        problem = f"cannot {place} {whose}" + (f", where {wanted} is expected" if wanted else "")
        return Fault("order", problem, file, line, name_of(protocol, parsed.types[at]))


def name_of(protocol: Protocol, index: int) -> str:
    return {FILL: "block padding", UNKNOWN: "an unknown record"}.get(index) or protocol.records[index].name


def _has_value(records: Records, field: Field) -> Mask:
    """NULL sorts last, and may have been written as blanks or as zero."""
    values = records.values(field)
    if field.holds is Holds.TEXT:
        return is_true(pc.cast(pc.binary_length(values), pa.bool_()))
    if field.kind in NUMBER_KINDS and field.empty == "zeros":
        return is_true(pc.cast(pc.sign(values), pa.bool_()))
    return is_valid(values)
