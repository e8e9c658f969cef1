"""Some entities after their rules: their records, or why they have none."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from migrate.codec import Indexes, to_arrow
from migrate.compiler import Entry, Numbering, Record
from migrate.core import MigrateError, nearest
from migrate.layout import Field, Layout
from migrate.mapping import Counted
from migrate.runtime.evaluation import Evaluation
from migrate.runtime.positions import NOT_WRITTEN, Positions
from migrate.runtime.preview.made_up import MadeUpEvaluation
from migrate.runtime.preview.sources import PreviewSources
from migrate.runtime.rejects import Reject, Rejects, keys_of


@dataclass(frozen=True)
class SampleRecord:
    layout: Layout = field(repr=False)
    name: str
    line: int  # as if the sample were the whole load
    values: dict[str, Any]  # by field, as Python values
    content: bytes = field(repr=False)
    encoding: str = field(repr=False)
    failures: dict[str, str] = field(repr=False)  # why a field has no value, though nothing was rejected
    left_out: dict[str, str] = field(repr=False)  # by field: a column that it reads, and a made-up row lacks

    def find(self, name: str) -> Field:
        if (found := self.layout.find(name)) is None:
            raise MigrateError(f"{self.name} has no field {name}. {nearest(name, self.values)}")
        return found

    def __getitem__(self, name: str) -> Any:
        name = self.find(name).name
        if name in self.failures:
            raise MigrateError(f"{self.name}.{name} has no value: {self.failures[name]}.{self.hint(name)}")
        return self.values.get(name)

    def hint(self, name: str) -> str:
        return f" Its rule reads {self.left_out[name]}, which is not given." if name in self.left_out else ""


@dataclass(frozen=True)
class SampleEntity:
    source: str
    key: str
    row: int  # from 1
    fate: Literal["written", "filtered", "rejected"]
    records: list[SampleRecord]  # in the order of the load
    rejects: list[Reject]  # a written entity has some where a child has `reject: row`


class EntityGroup:
    """The entities of one evaluation. Its rules are all evaluated at once, so that TooBig is raised here."""

    def __init__(self, top: Entry, evaluation: Evaluation) -> None:
        self.top, self.evaluation, rejects = top, evaluation, Rejects(evaluation, top)
        rejects.add_causes()
        self.causes = rejects.causes()
        self.kept = evaluation.ancestor_rows(top.level, top.rows)
        self.written = ~evaluation.dropped(top.level, top.reject_scope) if top.parent is None else self.kept < 0
        self.rows = evaluation.source_rows(top.rows)
        self.lines: dict[Record, Indexes] = {}  # of each row of each record; below zero where it is not written

    def number(self, lines_before: list[int], entities_before: int) -> None:
        """As if there were one file and one group. `lines_before` goes by target, and is brought up to date."""
        evaluation, program = self.evaluation, self.evaluation.context.program
        evaluation.bounded = False  # it can no longer be halved
        for target in program.targets:
            positions = Positions(evaluation, dict.fromkeys(program.entity_records(target), 1))
            sizes = positions.sizes * self.written
            firsts = lines_before[target.number] + 1 + np.cumsum(sizes) - sizes
            self.lines |= positions.starts(np.where(self.written, firsts, NOT_WRITTEN))
            lines_before[target.number] += int(sizes.sum())
        records = {record.number: record for record in self.lines}
        for node in program.nodes:
            if isinstance(node, Numbering) and (record := records.get(node.record)):
                numbers = np.ones_like(self.lines[record])
                if node.counted is Counted.LINE:
                    numbers = self.lines[record] - len(program.targets[record.target].header) * (
                        node.restart == "group"
                    )
                elif node.counted is Counted.ENTITY:
                    of_entities = entities_before + np.cumsum(self.written)
                    numbers = of_entities[evaluation.ancestor_rows(record.level, self.top.level)]
                evaluation.supply(node, to_arrow(np.maximum(numbers, 1)))
        for rule in [rule for record in self.lines for rule in record.fields if rule.late]:
            evaluation.rule_faults(rule)

    def entities(self) -> Iterator[SampleEntity]:
        fates: list[Any] = ["filtered"] * len(self.rows)
        for place, is_written in zip(self.kept.tolist(), self.written, strict=True):
            fates[place] = "written" if is_written else "rejected"
        found = sorted((each for record in self.lines for each in self._records(record)), key=lambda each: each[:3])
        records: list[list[SampleRecord]] = [[] for _ in fates]
        for place, _, _, record in found:
            records[place].append(record)
        for place, key in enumerate(keys_of(self.evaluation, self.top.rows, np.arange(len(fates)))):
            row, causes = int(self.rows[place]) + 1, self.causes.get(place, [])
            yield SampleEntity(self.top.rows.source, key, row, fates[place], records[place], causes)

    def _records(self, record: Record) -> Iterator[tuple[int, int, int, SampleRecord]]:
        """Each after its entity, its target and its line."""
        evaluation, layout, level = self.evaluation, record.layout, record.level
        if not len(rows := np.flatnonzero(self.lines[record] > 0)):
            return
        fixed = {each.name: each.value for each in layout.fields if each.value is not None} | record.constants
        columns = {rule.name: evaluation.column(rule.value, level).to_pylist() for rule in record.fields if rule.value}
        failures, left_out = ({row: dict[str, str]() for row in range(len(self.lines[record]))} for _ in range(2))
        for rule in record.fields:
            faults = evaluation.rule_faults(rule)  # in a written record, only a number that comes after rejects
            if isinstance(evaluation, MadeUpEvaluation):
                faults, lacking = faults + evaluation.ignored_faults(rule), evaluation.left_out(rule)
                for row, name in zip(lacking.rows.tolist(), lacking.values, strict=True):
                    left_out[row][rule.name] = name
            for row, value, reason in faults.lines():
                failures[row][rule.name], columns[rule.name][row] = f"{value or 'NULL'} {reason}", None
        entities, encoded = evaluation.ancestor_rows(level, self.top.rows), evaluation.encoded(record)
        encoding = evaluation.context.program.targets[record.target].protocol.encoding
        for row in rows.tolist():
            given, line = fixed | {name: values[row] for name, values in columns.items()}, int(self.lines[record][row])
            values = {each.name: given.get(each.name) for each in layout.fields}
            content = encoded[row].tobytes()
            made = SampleRecord(layout, layout.name, line, values, content, encoding, failures[row], left_out[row])
            yield int(entities[row]), record.target, line, made


class Sample:
    """Numbers such as line_number() count only its own entities. It has no headers or trailers."""

    def __init__(self, sources: PreviewSources, groups: Iterable[EntityGroup]) -> None:
        self.sources, self.program, self.groups = sources, sources.job.program, list(groups)
        lines, entities = [len(target.header) + len(target.group_header) for target in self.program.targets], 0
        for group in [each for each in self.groups if each.top.parent is None]:
            group.number(lines, entities)
            entities += int(group.written.sum())
        self.entities = [entity for group in self.groups for entity in group.entities()]

    @property
    def rejects(self) -> list[Reject]:
        return [reject for entity in self.entities for reject in entity.rejects]

    def records(self, name: str | None = None) -> list[SampleRecord]:
        """Those that would be written: all, or those of one type."""
        known = [entry.record.layout.name for entry in self.program.root.walk() if entry.record]
        if name is not None and name.upper() not in map(str.upper, known):
            if name.upper() in (record.layout.name.upper() for record in self.program.records):
                raise MigrateError(f"{name} is a header or trailer, which only a run writes. Leave it out.")
            raise MigrateError(f"the mapping writes no record {name}. {nearest(name, known)}")
        records = [record for entity in self.entities for record in entity.records]
        return [record for record in records if name is None or record.name.upper() == name.upper()]

    def values(self, field: str) -> list[Any]:
        """Of RECORD.FIELD, in each such record."""
        record, dot, name = field.partition(".")
        if not dot:
            raise MigrateError(f"name the field with its record, as RECORD.{field}.")
        return [each[name] for each in self.records(record)]

    def value(self, field: str) -> Any:
        """Of RECORD.FIELD, where there is just one such record."""
        if len(values := self.values(field)) != 1:
            advice = "Use values() for several." if values else self.why_no_records()
            raise MigrateError(f"{field} has {len(values):,} values. {advice}")
        return values[0]

    def why_no_records(self) -> str:
        if rejects := self.rejects:
            return f"The rows are rejected: {'; '.join(map(describe_reject, rejects[:3]))}."
        return "A `where` or an `each` leaves it out, or its source has no row here."

    def __repr__(self) -> str:
        return f"Sample({self.entities!r})"


def describe_reject(reject: Reject) -> str:
    subject = ".".join(filter(None, [reject.record, reject.field])) or reject.source
    return f"{subject}: {reject.reason}" + f" ({reject.value})" * bool(reject.value)
