"""Holds one load file of a run to its protocol and its mapping, in one pass."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from migrate.audit.entries import record_index, record_of
from migrate.audit.load_file import Records
from migrate.audit.verify.entity_checks import EntityBatch, name_of
from migrate.audit.verify.evaluator import ExactSums, Numbers, Values, values_of
from migrate.audit.verify.expectations import Expectations
from migrate.audit.verify.expected_fields import ExpectedField
from migrate.audit.verify.findings import Fault, Findings
from migrate.audit.verify.formulas import ExpectedTotal, FormulaInput, KeyPart
from migrate.audit.verify.line_map import LineMap
from migrate.audit.verify.record_checks import RecordChecks
from migrate.codec import FILL, UNKNOWN, Indexes, RecordChunk, single
from migrate.core import MigrateError, map_ahead
from migrate.mapping import NumberingReference, ResolvedEntry


@dataclass
class _CheckedChunk:
    findings: Findings
    lines: int
    counts: Counter[int]
    sums: list[tuple[ExpectedTotal, Indexes, Numbers]]  # with the group and the share of each entity
    controls: dict[ResolvedEntry, Records] = field(default_factory=dict)


class FileChecks:
    def __init__(
        self,
        expected: Expectations,
        records: RecordChecks,
        line_map: LineMap,
        elsewhere: Mapping[ExpectedTotal, Numbers],
        reconciled: list[ExpectedTotal],
    ) -> None:
        """`reconciled` are further totals to add up over the whole file."""
        self.expected, self.records, self.line_map, self.elsewhere = expected, records, line_map, elsewhere
        self.findings, self.lines = Findings(line_map.load.name), 0
        self.counts: Counter[int] = Counter()
        self._reconciled = reconciled
        self._deleted = int(np.count_nonzero(line_map.places["entity"][line_map.own] < 0)) if expected.deleted else 0
        carried = [*(total for total in expected.totals() if total.scope.encloses), *reconciled]
        self.sums = {
            total: ExactSums(len(line_map.firsts) if total.scope.encloses == "group" else 1, total.scale)
            for total in carried
        }
        self._controls: dict[ResolvedEntry, list[Records]] = defaultdict(list)

    def run(self) -> None:
        findings, line_map = self.findings, self.line_map
        try:
            for piece in map_ahead(lambda each: self._check_chunk(*each), line_map.chunks()):
                self._add(piece)
        except MigrateError as error:
            findings.add("record", error.mistakes[0].problem)
            return
        self._check_controls()
        if self.lines != line_map.lines:
            self._keep_first_sign()
            findings.add("count", f"has {self.lines:,} lines, where the run wrote {line_map.lines:,}")
        elif not line_map.agrees_with_index:
            findings.add("order", "does not have its entities in the lines that the run's own index gives")

    def _check_chunk(self, chunk: RecordChunk, which: range) -> _CheckedChunk:
        findings = self.findings.for_a_part()
        records = self.records.check(chunk, findings)
        sums = []
        for entities in self._batches(chunk, which, records):
            entities.check(self.elsewhere, findings)
            for total in self.sums:
                if total not in self._reconciled:
                    sums.append((total, entities.groups, entities.sums(total, self.elsewhere)))
                elif entities.expected is self.expected:
                    sums.append((total, entities.groups, entities.sums(total, {})))
        counts = Counter({index: len(each) for index, each in records.items()})
        piece = _CheckedChunk(findings, len(chunk), counts, sums)
        first = chunk.first_line
        for entry, lines in self.line_map.controls.items():
            rows = lines[slice(*np.searchsorted(lines, [first, first + len(chunk)]))] - first
            found = self._should_be(record_index(entry), chunk, rows, findings)
            if len(found):
                piece.controls[entry] = records[record_index(entry)].take(
                    np.searchsorted(records[record_index(entry)].lines, found + first)
                )
        padding = np.arange(
            max(self.line_map.last_record + 1 - first, 0), min(self.line_map.lines + 1 - first, len(chunk))
        )
        self._should_be(FILL, chunk, padding, findings)
        return piece

    def _batches(self, chunk: RecordChunk, which: range, records: Mapping[int, Records]) -> Iterator[EntityBatch]:
        """A delta's deleted entities come first, and follow entries of their own."""
        cut = min(max(self._deleted, which.start), which.stop)
        if self.expected.deleted and cut > which.start:
            yield EntityBatch(self.expected.deleted, self.line_map, chunk, range(which.start, cut), records)
        yield EntityBatch(self.expected, self.line_map, chunk, range(cut, which.stop), records)

    def _should_be(self, index: int, chunk: RecordChunk, rows: Indexes, findings: Findings) -> Indexes:
        """Gives the rows that are."""
        protocol, types = self.expected.protocol, chunk.types

        def fault(row: int) -> Fault:
            problem = f"stands where {name_of(protocol, index)} is expected"
            return Fault("order", problem, findings.file, chunk.first_line + int(row), name_of(protocol, types[row]))

        findings.add_each(rows[(types[rows] != index) & (types[rows] != UNKNOWN)], fault)
        return np.extract(types[rows] == index, rows)

    def _add(self, piece: _CheckedChunk) -> None:
        self.findings.merge(piece.findings)
        self.lines += piece.lines
        self.counts += piece.counts
        for total, groups, values in piece.sums:
            self.sums[total].add(values, groups * (total.scope.encloses == "group"))
        for entry, records in piece.controls.items():
            self._controls[entry].append(records)

    def _check_controls(self) -> None:
        controls = {entry: _joined(pieces) for entry, pieces in self._controls.items()}
        for total, sums in self.sums.items():
            for entry, records in controls.items() if total.scope.encloses == "file" else ():
                if entry.encloses == "group" and (record := record_of(entry)) in total.records:
                    total.add(sums, record, records, np.zeros(len(records), np.int64))
        findings = Findings(self.findings.file)
        for entry, records in controls.items():
            for expected in self.expected.of_entry[entry]:
                self._check_control_field(entry, expected, records, findings)
        self.findings.merge(findings)

    def _check_control_field(
        self, entry: ResolvedEntry, expected: ExpectedField, records: Records, findings: Findings
    ) -> None:
        """A rule that reads the driving key gives one value for all the entities that it encloses: the first one's."""
        line_map = self.line_map
        groups = np.searchsorted(line_map.controls[entry], records.lines)
        if any(isinstance(wanted, KeyPart) for wanted in expected.inputs):
            # Deleted entities stand under the value that an earlier run gave them, with its own lets and parameters.
            present = np.flatnonzero(np.isin(groups, np.flatnonzero(line_map.firsts >= self._deleted)))
            if len(present) < len(records):
                findings.unchecked.add(f"{records.layout.name}.{expected.field.name} around deleted entities")
            records, groups = records.take(present), groups[present]

        def supply(wanted: FormulaInput) -> Values:
            if isinstance(wanted, KeyPart):
                firsts = line_map.places.take(line_map.own[line_map.firsts[groups]])
                return values_of(single(firsts.keys[wanted.place]))
            if isinstance(wanted, NumberingReference):
                return Numbers.whole(line_map.numbers(wanted, records.lines, groups))
            assert isinstance(wanted, ExpectedTotal)
            return self.sums[wanted].result().take(groups)

        if len(records):
            expected.check(records, supply, findings)

    def _keep_first_sign(self) -> None:
        """Once a line is lost or added, all later ones are out of place. That is one fault, not thousands."""
        findings, line_map = self.findings, self.line_map

        def is_own(fault: Fault) -> bool:
            """Whether the record would be wrong in any line."""
            return fault.kind in ("record", "field") and line_map.load.types_path is None

        if shifted := [fault for fault in findings.faults if not is_own(fault)]:
            findings.faults = [fault for fault in findings.faults if is_own(fault) or fault.line == shifted[0].line]
            findings.count = len(findings.faults)


def _joined(pieces: list[Records]) -> Records:
    layout = pieces[0].layout
    matrix, lines, offsets = (
        np.concatenate([getattr(piece, name) for piece in pieces]) for name in ("matrix", "lines", "offsets")
    )
    return Records(layout, str(layout.encoding), matrix, lines, offsets)
