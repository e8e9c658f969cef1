"""What the rules of one entry give for a few chosen entities, with what has been typed in the place of the file."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from migrate.api.preview import MappingPreview
from migrate.api.project.loaded_mapping import (
    RowNumber,
    SampleRejects,
    choose_rows,
    names_for,
    sample_rejects,
    steps_of,
    traces_of,
)
from migrate.api.project.mapping_edits import MappingEdits
from migrate.api.project.rule_lines import EntryOutline, RuleLine, outline, with_rule, without_fields
from migrate.audit import FieldTrace, RuleOutcome, Trace, TraceStep
from migrate.core import MigrateError, Mistake
from migrate.mapping import ResolvedEntry

ENTITIES = 4

_MANY_FIELDS = 100
_TOTAL = re.compile(r"\b(sum|count)\s*\(", re.IGNORECASE)


@dataclass(frozen=True)
class EntityColumn:
    trace: Trace
    step: TraceStep | None  # of the entry. None if the entity has none
    number: int  # of that step among the entry's, from 1
    steps: int
    outcomes: dict[tuple[str, str], FieldTrace | RuleOutcome]  # by role and name

    @property
    def source_rows(self) -> list[TraceStep]:
        """Those that the entry's rules can read, the nearest first."""
        around = [row for row in self.trace.rows if any(each is self.step for each in row.walk())]
        return around[::-1] or [self.trace.top]


class RuleValues:
    def __init__(self) -> None:
        self.rows: list[RowNumber] = []
        self.focus = 0  # the entity whose source rows and line are shown
        self.occurrence = 0  # which of an entity's records, where the entry writes several
        self.columns: list[EntityColumn] = []
        self.sample: SampleRejects | None = None
        self.sample_is_due = False  # it is of an earlier text
        self.names: list[dict[str, str]] = []
        self.columns_read: set[str] = set()  # by the chosen rule
        self.rule_mistakes: list[str] = []
        self.other_mistakes: list[Mistake] = []
        self.faulty_lines: list[int] = []
        self._text = ""
        self._alone = "", "", ""  # the saved text, a field, and that text without the other fields' rules
        self._traces: list[Trace] = []
        self._entries: dict[str, EntryOutline] = {}
        self._mistakes: list[Mistake] = []
        self._outlined: Hashable = None
        self._traced: object = None

    @property
    def focused(self) -> EntityColumn | None:
        return self.columns[min(self.focus, len(self.columns) - 1)] if self.columns else None

    @property
    def focused_row(self) -> RowNumber:
        if self.focused is None or self.focused.trace.top.row is None:
            raise MigrateError("Choose an entity first.")
        return self.focused.trace.top.source, self.focused.trace.top.row

    def choose(self, edits: MappingEdits, how: str, keys: str) -> None:
        with edits.mapping.preview(self._text) as preview:
            self._show(choose_rows(preview, how, keys, ENTITIES))

    def choose_cause(self, number: int) -> None:
        if self.sample:
            self._show(self.sample.causes[number].rows[:ENTITIES])

    def evaluate(self, edits: MappingEdits, entry: EntryOutline | None, line: RuleLine | None) -> None:
        """Without an entry, it is the whole YAML that is typed, and only mistakes are sought."""
        self.rule_mistakes, self.columns, self._text = [], [], edits.saved
        try:
            self._text = edits.trial(line) if line or not entry else edits.saved
        except MigrateError as error:
            self.rule_mistakes = [each.problem for each in error.mistakes]
        try:
            with edits.mapping.preview(self._text) as preview:
                self._run(preview, edits.stamp(), with_rows=entry is not None)
                if entry and entry.id in self._entries:
                    self.names = names_for(preview.job, self._entries[entry.id].entry)
        except MigrateError as error:
            self._mistakes, self._traces, self.sample = list(error.mistakes), [], None
            self._outlined, self._traced, self.sample_is_due = None, None, False
        if entry and (tried := self._entries.get(entry.id)):
            own = [each for each in tried.lines if line and each.id == line.id]
            self.rule_mistakes += [problem for each in own for problem in each.mistakes]
            self.columns_read = set(_columns_read(tried.entry, line))
            self._fill(tried.entry)
        self.other_mistakes = [each for each in self._mistakes if each.problem not in self.rule_mistakes]
        places = [each.place for each in self._mistakes if each.place and each.place.file == edits.document.path]
        self.faulty_lines = sorted({place.line for place in places if place.line})

    def evaluate_alone(self, edits: MappingEdits, entry: EntryOutline, line: RuleLine) -> bool:
        """Only a field's own values, where all rules would take too long for each key. False if that does not apply.

        A total reads other fields, so it needs them all.
        """
        typed, fields = edits.text_of(line), [each for own in edits.entries for each in own.lines if each.field]
        others = [each for each in fields if each.id != line.id and each.status != "protocol" and not each.is_shared]
        if len(others) < _MANY_FIELDS or line not in fields or not self.columns or _TOTAL.search(typed):
            return False
        try:
            if self._alone[:2] != (edits.saved, line.id):
                self._alone = edits.saved, line.id, without_fields(edits.saved, others)
            with edits.mapping.preview(text := with_rule(self._alone[2], line, typed)) as preview:
                [tried] = [each for each in outline(preview.job.mapping, preview.mistakes, text) if each.id == entry.id]
                traces = traces_of(preview, self.rows)
        except MigrateError:
            return False
        self.rule_mistakes = [problem for each in tried.lines if each.id == line.id for problem in each.mistakes]
        for column, trace in zip(self.columns, traces, strict=False):
            for step in steps_of(trace, tried.entry)[column.number - 1 : column.number]:
                column.outcomes.update(each for each in _outcomes(step) if each[0] == (line.role, line.name))
        self.sample_is_due = True
        return True

    def take_sample(self, edits: MappingEdits) -> None:
        """It takes longer than the values do, so it can wait for a pause in the typing."""
        if self.sample_is_due:
            self.sample, self.sample_is_due = None, False
            with edits.mapping.preview(self._text) as preview:
                self.sample = sample_rejects(preview)

    def _show(self, rows: list[RowNumber]) -> None:
        self.rows, self.focus, self.occurrence = rows, 0, 0

    def _run(self, preview: MappingPreview, stamp: Hashable, *, with_rows: bool) -> None:
        if (version := (self._text, stamp, with_rows)) != self._outlined:
            self._mistakes = list(preview.mistakes)
            self._entries = {each.id: each for each in outline(preview.job.mapping, self._mistakes, self._text)}
            self._outlined, self.sample_is_due = version, with_rows
        if with_rows and (version, self.rows) != self._traced:
            self.rows = self.rows or choose_rows(preview, "first", "", ENTITIES)
            self._traces, self._traced = traces_of(preview, self.rows)[:ENTITIES], (version, self.rows)

    def _fill(self, entry: ResolvedEntry) -> None:
        found = [steps_of(trace, entry) for trace in self._traces]
        self.occurrence = min(self.occurrence, max([1, *map(len, found)]) - 1)
        for trace, steps in zip(self._traces, found, strict=True):
            number = min(self.occurrence + 1, len(steps))
            step = steps[number - 1] if steps else None
            self.columns.append(EntityColumn(trace, step, number, len(steps), dict(_outcomes(step)) if step else {}))


def _outcomes(step: TraceStep) -> Iterator[tuple[tuple[str, str], FieldTrace | RuleOutcome]]:
    for each in step.outcomes:
        yield ("each", "each") if each.role == "item" else (each.role, each.name or each.role), each
    yield from ((("field", each.name), each) for each in (step.record.fields if step.record else ()))


def _columns_read(entry: ResolvedEntry, line: RuleLine | None) -> Iterator[str]:
    for rule in [each for each in entry.rules if line and (each.role, each.name) == (line.role, line.name)]:
        yield from (f"{each.schema.name}.{each.column.long_name}" for each in rule.columns)
