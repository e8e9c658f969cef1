"""An entity's steps, beside the lines that a run wrote for it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from migrate.audit.trace.replay import Focus, Replay
from migrate.audit.trace.result import RecordTrace
from migrate.codec import Indexes
from migrate.compiler import Entry, Record
from migrate.runtime import Evaluation, Positions
from migrate.sources import Source


@dataclass(frozen=True)
class EntityLines:
    """An entity's lines in one target."""

    file: str
    first_line: int
    lines: list[tuple[int, bytes]]  # each one's type and content


class RunReplay(Replay):
    def __init__(
        self,
        evaluation: Evaluation,
        top: Entry,
        sources: Mapping[str, Source],
        written: Mapping[int, EntityLines],
        most: int,
    ) -> None:
        super().__init__(evaluation, top, sources, most)
        self.written = written
        self.disagreements: list[str] = []

    def focus_on_line(self, target: int, line: int) -> Focus | None:
        for entry in self.top.walk():
            if entry.record and entry.record.target == target and entry.record in self._lines:
                found = np.flatnonzero(self._lines[entry.record] == line - self.written[target].first_line)
                if len(found):
                    return self._focus(entry, entry.level, int(found[0]), with_nested=False)
        return None

    @cached_property
    def _lines(self) -> dict[Record, Indexes]:
        """For each row of each record, its line in the entity, from 0; or less than that if it is not written."""
        found: dict[Record, Indexes] = {}
        for target, written in self.written.items():
            positions = Positions(
                self.evaluation, dict.fromkeys(self.program.entity_records(self.program.targets[target]), 1)
            )
            if positions.sizes.tolist() == [len(written.lines)]:
                found |= positions.starts(np.zeros(1, np.int64))
            else:
                self.disagreements.append(f"it has {len(written.lines):,} lines in {written.file}")
        return found

    def _locate(self, record: Record, row: int, traced: RecordTrace) -> None:
        layout = record.layout
        if record in self._lines and (line := int(self._lines[record][row])) >= 0:
            written, protocol = self.written[record.target], self.program.targets[record.target].protocol
            kind, content = written.lines[line]
            again, late = (
                self.evaluation.encoded(record)[row].tobytes(),
                [rule.name for rule in record.fields if rule.late],
            )
            spans = [slice(each.offset, each.end) for each in layout.fields if each.name not in late]
            if protocol.records[kind].name != layout.name or any(content[span] != again[span] for span in spans):
                self.disagreements.append(f"line {written.first_line + line:,} of {written.file} holds other values")
            traced.found_at(written.file, written.first_line + line, content, layout, protocol.encoding)
