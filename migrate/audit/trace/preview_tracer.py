"""Traces entities straight from a mapping's sources, with no run."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import repeat

import numpy as np

from migrate.audit.trace.finding_rows import or_by_number, trace_keys
from migrate.audit.trace.replay import (
    ALL_STEPS,
    MOST_STEPS,
    UNDER_A_FILTERED_ROW,
    Replay,
    failure_at,
    made_from,
    row_steps,
)
from migrate.audit.trace.result import RecordTrace, Trace, TraceResult, TraceStep
from migrate.codec import Indexes
from migrate.compiler import Entry, Record
from migrate.runtime import EntityGroup, Preview, Sample

_FIRST_FEW = 3
_NUMBERS = "There is no run, so line_number() and the like count as if each key's entities were the whole load."


class PreviewTracer:
    def __init__(self, preview: Preview, *, everything: bool) -> None:
        self.preview, self.most = preview, ALL_STEPS if everything else MOST_STEPS
        counts = any(rule.late for entry in preview.job.program.root.walk() for rule in entry.rules)
        self.result = TraceResult(notices=[f"Ran Python code: {each}" for each in preview.job.python_code])
        self.result.notices += [_NUMBERS] * counts

    def first_few(self, source: str | None) -> None:
        name = self.preview.source_named(source)
        if not self._trace_rows(name, np.arange(_FIRST_FEW)):
            self.result.notices.append(f"{name} has no rows.")

    def by_key(self, words: Sequence[str], source: str | None) -> None:
        preview, schemas = self.preview, self.preview.job.program.schemas

        def trace(name: str, key: list[str]) -> bool:
            fits = len(key) == len(schemas[name].key)
            rows = preview.rows_with_key(key, name) if fits else np.empty(0, np.int64)
            return self._trace_rows(name, or_by_number(rows, key))

        names = [preview.source_named(source)] if source else preview.accounted_sources
        self.result.problems += trace_keys(words, {n: schemas[n] for n in names}, preview.source_named(None), trace)

    def by_row(self, row: int, source: str | None) -> None:
        name = self.preview.source_named(source)
        if not self._trace_rows(name, np.array([row - 1])):
            self.result.problems.append(f"{name} has {self.preview.row_count(name):,} rows, and no row {row:,}.")

    def _trace_rows(self, name: str, rows: Indexes) -> bool:
        """Whether there are such rows."""
        rows = rows[(rows >= 0) & (rows < self.preview.row_count(name))] if len(rows) else rows
        if not len(shown := rows[: self.most]):
            return False
        sample = self.preview.by_row(*(shown + 1).tolist(), source=name)
        traces = trace_sample(sample, self.most, self.preview.reached_from(name, shown))
        if not traces:
            numbers = ", ".join(f"{row + 1:,}" for row in shown.tolist())
            self.result.notices.append(f"No entity is made from row {numbers} of {name}: a query leaves it out.")
        self.result.problems += [
            f"A run would fail, since {record.name}.{name} is filled after rejects are settled: {failure}."
            for record in sample.records()
            for name, failure in record.failures.items()
        ]
        self.result.traces += traces[: self.most]
        self.result.omitted += len(rows) - len(shown) + len(traces) - len(traces[: self.most])
        return True


def trace_sample(sample: Sample, most: int = ALL_STEPS, asked: Mapping[str, Indexes] | None = None) -> list[Trace]:
    """Of each entity, or only of the rows that are `asked` for, by source."""
    traces = []
    for group in sample.groups:
        replay = _SampleReplay(sample, group, most)
        for entry in [each for each in group.top.walk() if each.source] if asked else [group.top]:
            staged = group.evaluation.staged[entry.rows]
            wanted = np.isin(staged.rows, asked.get(entry.rows.source, [])) if asked else staged.rows >= 0
            traces += [replay.trace(entry, link) for link in np.flatnonzero(wanted).tolist()]
    return traces


class _SampleReplay(Replay):
    def __init__(self, sample: Sample, group: EntityGroup, most: int) -> None:
        super().__init__(group.evaluation, group.top, sample.sources, most)
        self.sample, self.group = sample, group

    def trace(self, entry: Entry, link: int) -> Trace:
        """Of one staged row, with the rows above and below it."""
        entity, focus = int(self.evaluation.staged[entry.rows].entities[link]), self.focus_on_row(entry, link)
        self._lookups_shown.clear()
        step = self.steps(focus, entity)
        for each in [each for each in self.top.walk() if each.source] if entry is self.top else [entry] * (not focus):
            staged, unreached = self.evaluation.staged[each.rows], self.unreached(each)
            links = unreached[staged.entities[unreached] == entity] if entry is self.top else np.array([link])
            step.steps += self._rows(each.rows.source, staged.rows[links], step, "filtered", UNDER_A_FILTERED_ROW)
        step.steps[:0] = self._query_inputs(step)
        return Trace(step, self.group.causes.get(entity, []))

    def _query_inputs(self, step: TraceStep) -> Iterator[TraceStep]:
        """The rows that a row of a query was made from, unless the mapping steps into them."""
        queries = self.sample.sources.queries
        if step.row and (lineage := queries.lineages.get(step.source)):
            for name, rows in made_from(lineage, step.row).items():
                if name in queries.uses.followed:
                    why = f"it goes into this row of {step.source}"
                    yield from self._rows(name, rows, step, step.fate, why)

    def _rows(self, name: str, rows: Indexes, under: TraceStep, fate: str, why: str) -> list[TraceStep]:
        shown = rows[: self.most]
        under.omitted += len(rows) - len(shown)
        stored = self.sample.sources.copy(name).rows_at(shown)
        return row_steps(name, self.sources[name], stored, shown, repeat(fate), why)

    def _locate(self, record: Record, row: int, traced: RecordTrace) -> None:
        if record in self.group.lines and (line := int(self.group.lines[record][row])) > 0:
            content, protocol = self.evaluation.encoded(record)[row], self.program.targets[record.target].protocol
            traced.found_at("", line, content.tobytes(), record.layout, protocol.encoding)
            late = {rule.name: rule for rule in record.fields if rule.late}
            for field in [each for each in traced.fields if each.name in late]:
                field.failure = failure_at(self.evaluation.rule_faults(late[field.name]), row)
