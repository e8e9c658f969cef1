"""Evaluates one entity again with the run's own rules, and lists its steps."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from migrate.audit.kept_sources import readable_names
from migrate.audit.trace.result import RecordTrace, RuleOutcome, TraceStep
from migrate.codec import Indexes, format_values, is_true, is_valid
from migrate.compiler import Entry, Fetch, Find, Item, Node, Record, RowSet, Rule, SourceRows, dependencies
from migrate.core import MASK, masked
from migrate.mapping import rule_yaml
from migrate.runtime import Evaluation, Faults, LineageFile, Mark
from migrate.sources import Source

MOST_STEPS = 50  # of one entry under one parent, and of the rows with one key
ALL_STEPS = sys.maxsize
UNDER_A_FILTERED_ROW = "a row that it belongs to was filtered"

_ALWAYS_SHOWN = ("where", "let", "check", "expect", "reconcile")


@dataclass(frozen=True)
class Focus:
    """One row of an entry, with the rows that lead to it."""

    entry: Entry
    path: dict[Entry, int]  # among the candidates of each
    with_nested: bool


def literal(values: pa.Array, row: int, sensitive: bool) -> str:
    value = values[row : row + 1]
    if value.null_count:
        return "NULL"
    text = format_values(value)[0]
    if sensitive and text.strip():
        return MASK
    if pa.types.is_boolean(values.type):
        return text.lower()
    return f"'{text}'" if values.type == pa.string() else f"x'{text}'" if values.type == pa.binary() else text


def source_step(source: Source, stored: pa.RecordBatch, row: int) -> TraceStep:
    """`stored` is that one row."""
    names = [name for name in readable_names(source) if name not in source.ignored]
    decoded, named = source.decoder(stored, names), source.schema.long_name
    sensitive = source.schema.is_sensitive
    damage = {
        each["column"]: f"{each['reason']} ({masked(each['value'] or '', sensitive(each['column']))})"
        for each in decoded.damage.to_pylist()
    }
    outcomes = [
        RuleOutcome(
            "column",
            named(name),
            None if name in damage else literal(values, 0, sensitive(name)),
            failure=damage.get(name, ""),
        )
        for name, values in zip(names, decoded.values.columns, strict=True)
    ]
    key = [] if source.schema.has_sensitive_key else [decoded.values[name] for name in source.schema.key]
    shown_key = (
        "|".join(format_values(values)[0] for values in key) if any(is_valid(values)[0] for values in key) else ""
    )
    whole = [RuleOutcome("column", "the row", None, failure=damage[None])] if None in damage else outcomes
    return TraceStep(source.schema.name, shown_key, row + 1, outcomes=whole)


def row_steps(
    name: str, source: Source | None, stored: pa.RecordBatch | None, rows: Indexes, fates: Iterable[str], why: str = ""
) -> list[TraceStep]:
    """Steps with no rules: only the rows' values, if `stored` still has them, and their fates."""
    steps = [
        source_step(source, stored.slice(place, 1), row) if source and stored else TraceStep(name, row=row + 1)
        for place, row in enumerate(rows.tolist())
    ]
    return [replace(step, fate=fate, why=why) for step, fate in zip(steps, fates, strict=False)]


def made_from(lineage: LineageFile, row: int) -> dict[str, Indexes]:
    """By source, the rows that went into this row of a query, which counts from 1."""
    marks = np.zeros(lineage.rows, np.uint8)
    marks[row - 1] = Mark.WRITTEN
    return {name: np.flatnonzero(reached) for name, reached in lineage.back(marks, with_unmatched=False).items()}


class Replay(ABC):
    def __init__(self, evaluation: Evaluation, top: Entry, sources: Mapping[str, Source], most: int) -> None:
        """`most` is how many rows of one entry are shown under one parent."""
        self.evaluation, self.top, self.sources, self.most = evaluation, top, sources, most
        self.program, self.orphan = evaluation.context.program, top.parent is not None
        self._kept: dict[Entry, Indexes] = {}
        self._lookups_shown: set[tuple[Node, int]] = set()

    def steps(self, focus: Focus | None, entity: int = 0) -> TraceStep:
        """`entity` is its row in the evaluation's top level."""
        return self._step(self.top, entity, focus)

    def unreached(self, entry: Entry) -> Indexes:
        """The staged rows that no rule saw, because `where` left out a row above them."""
        staged, picks = self.evaluation.staged[entry.rows], self.evaluation.frame(entry.rows).picks
        return np.setdiff1d(np.arange(len(staged.rows)), np.arange(len(staged.rows)) if picks is None else picks)

    def focus_on_row(self, entry: Entry, link: int) -> Focus | None:
        ids, picks = self.evaluation.staged[entry.rows].ids, self.evaluation.frame(entry.rows).picks
        found = np.flatnonzero((ids if picks is None else ids[picks]) == link)
        return self._focus(entry, entry.rows, int(found[0]), with_nested=True) if len(found) else None

    def _focus(self, entry: Entry, level: RowSet, row: int, *, with_nested: bool) -> Focus:
        chain = entry.chain()[: entry.chain().index(self.top) + 1]
        return Focus(
            entry,
            {each: int(self.evaluation.ancestor_rows(level, each.candidates)[row]) for each in chain},
            with_nested,
        )

    def _step(self, entry: Entry, row: int, focus: Focus | None) -> TraceStep:
        """`row` is among the entry's candidates."""
        evaluation, step = self.evaluation, self._start(entry, row)
        step.entry_number = entry.number
        kept = self._kept_at(entry)[row]
        rows = {entry.candidates: row} | ({entry.level: kept} if kept >= 0 and not self.orphan else {})
        rules = [rule for rule in entry.rules if rule.level in rows and not rule.late]
        rules = [rule for rule in rules if rule.role == "where" or (kept >= 0 and not self.orphan)]
        for rule in sorted(rules, key=lambda rule: rule.role != "where"):
            step.outcomes += self._outcomes(rule, rows[rule.level])
        if kept < 0:
            ruled_out = [each.rule for each in step.outcomes if each.role == "where" and each.value == "false"]
            step.fate, step.why = "filtered", f"`{ruled_out[0]}` is false" if ruled_out else "its `where` is not true"
            return step
        step.fate = (
            "rejected" if self.orphan or evaluation.dropped(entry.level, entry.reject_scope)[kept] else "written"
        )
        if entry.record and not self.orphan:
            step.record = self._record(entry.record, kept)
        if focus and focus.entry is entry and not focus.with_nested:
            return step
        for child in entry.children:
            if focus and focus.entry is not entry:
                step.steps += [self._step(child, focus.path[child], focus)] if child in focus.path else []
            elif not self.orphan or any(each.source for each in child.walk()):
                candidates = self._candidates(child, entry.level, kept)
                step.steps += [self._step(child, each, None) for each in candidates[: self.most].tolist()]
                step.omitted += len(candidates[self.most :])
        return step

    def _start(self, entry: Entry, row: int) -> TraceStep:
        frame, name = self.evaluation.frame(entry.candidates), entry.record.layout.name if entry.record else ""
        if isinstance(level := entry.candidates, SourceRows) and entry.source:
            assert frame.stored is not None
            number = int(self.evaluation.source_rows(level)[row])
            step = source_step(self.sources[level.source], frame.stored.slice(row, 1), number)
            step.entry = name
            return step
        if entry.parent is None or level is entry.parent.level or frame.items is None:
            return TraceStep(entry=name)
        each = next(rule for rule in entry.parent.rules if rule.decides is level)
        sensitive = any(node.sensitive for node in self.program.nodes if isinstance(node, Item) and node.level is level)
        item = RuleOutcome("item", each.name, literal(frame.items, row, sensitive), each.text)
        return TraceStep(entry=name or each.name, outcomes=[item])

    def _kept_at(self, entry: Entry) -> Indexes:
        """For each candidate, its row among those that `where` kept, or -1."""
        if entry not in self._kept:
            kept = self.evaluation.ancestor_rows(entry.level, entry.candidates)
            self._kept[entry] = np.full(self.evaluation.frame(entry.candidates).size, -1)
            self._kept[entry][kept] = np.arange(len(kept))
        return self._kept[entry]

    def _candidates(self, entry: Entry, above: RowSet, parent: int) -> Indexes:
        """In the order of the output, and then those that were filtered."""
        if entry.candidates is above:
            return np.array([parent])
        rows = np.arange(*np.searchsorted(self.evaluation.ancestor_rows(entry.candidates, above), [parent, parent + 1]))
        kept = self._kept_at(entry)[rows]
        return rows[np.lexsort((kept, kept < 0))]

    def _outcomes(self, rule: Rule, row: int) -> Iterator[RuleOutcome]:
        yield from self._lookups(rule, row)
        failure = failure_at(self.evaluation.rule_faults(rule), row)
        if rule.role != "field" and (failure or rule.role in _ALWAYS_SHOWN):
            name = "" if rule.name == rule.role else rule.name
            yield RuleOutcome(rule.role, name, self._value(rule, row), " ".join(rule.text.split()), failure)

    def _value(self, rule: Rule, row: int) -> str | None:
        """What a rule that failed on the way has come to means nothing."""
        if rule.value is None or rule.late:
            return None
        failure_points = rule.failure_points[:-1] if rule.role in ("check", "expect") else rule.failure_points
        failed = [row in self.evaluation.faults_at(failure_points, rule.level).rows]
        for needed in rule.needs:
            if rule.level.within(needed.level):
                above = self.evaluation.ancestor_rows(rule.level, needed.level)[row]
                failed.append(above in self.evaluation.rule_faults(needed).rows)
        sensitive = rule.value.sensitive and rule.role not in ("where", "check", "expect")  # the row's fate shows these
        return None if any(failed) else literal(self.evaluation.column(rule.value, rule.level), row, sensitive)

    def _lookups(self, rule: Rule, row: int) -> Iterator[RuleOutcome]:
        def own(nodes: Iterable[Node]) -> list[Node]:
            return [node for node in nodes if node.level is rule.level]

        for node in dependencies(own(point.node for point in rule.failure_points), lambda node: own(node.inputs)):
            if (
                isinstance(node, Fetch)
                and isinstance(find := node.inputs[0], Find)
                and (node, row) not in self._lookups_shown
            ):
                self._lookups_shown.add((node, row))
                if find.guard is None or is_true(self.evaluation.column(find.guard, rule.level))[row]:
                    key = ", ".join(self._literal(each, rule.level, row) for each in find.inputs[1:])
                    found = is_valid(self.evaluation.column(find, rule.level))[row]
                    value = self._literal(node, rule.level, row) if found else "no such key"
                    column = self.program.schemas[node.table.source].long_name(node.column)
                    yield RuleOutcome("lookup", f"{node.table.source}.{column}", value, f"for the key {key}")

    def _literal(self, node: Node, level: RowSet, row: int) -> str:
        return literal(self.evaluation.column(node, level), row, node.sensitive)

    def _record(self, record: Record, row: int) -> RecordTrace:
        traced = RecordTrace.of(record.layout)
        fields = {each.name: each for each in traced.fields}
        for name, text in record.constants.items():
            fields[name].value, fields[name].rule = f"'{text}'", rule_yaml(text, "value")
        for name, why in record.todo.items():
            fields[name].rule = f"{{todo: {why}}}"
        for rule in record.fields:
            fields[rule.name].rule, fields[rule.name].value = " ".join(rule.text.split()), self._value(rule, row)
            fields[rule.name].failure = "" if rule.late else failure_at(self.evaluation.rule_faults(rule), row)
        self._locate(record, row, traced)
        return traced

    @abstractmethod
    def _locate(self, record: Record, row: int, traced: RecordTrace) -> None:
        """Gives a record that is written its line and its bytes."""


def failure_at(faults: Faults, row: int) -> str:
    for slot in np.flatnonzero(faults.rows == row).tolist():
        value, reason = faults.values[slot], faults.reasons[slot]
        return f"{reason} ({value})" if value and reason else reason
    return ""
