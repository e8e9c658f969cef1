"""Why the rows of an evaluation are rejected: each cause, and each row that only goes with them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, format_values, is_valid, take
from migrate.compiler import Entry, FailurePoint, RowSet, SourceRows
from migrate.layout import Schema
from migrate.runtime.evaluation import Evaluation
from migrate.runtime.faults import NOT_A_KEY, Faults

ALONG = "goes with a rejected row of the same entity"


@dataclass(frozen=True)
class Reject:
    """One cause, as a line of rejects.csv has it."""

    source: str
    key: str
    record: str
    field: str
    value: str
    reason: str
    row: int  # from 1


def keys_of(evaluation: Evaluation, level: SourceRows, rows: Indexes) -> list[str]:
    schema = evaluation.context.program.schemas[level.source]
    columns = [take(evaluation.column(level.columns[name], level), rows) for name in schema.key]
    return format_keys(schema, columns, evaluation.source_rows(level, rows))


def format_keys(schema: Schema, columns: Sequence[pa.Array], rows: Indexes) -> list[str]:
    """The parts of a key are joined with |. A row whose key is missing, unreadable or sensitive goes by its number."""
    columns = [] if schema.has_sensitive_key else columns
    keys = (
        ["|".join(parts) for parts in zip(*map(format_values, columns), strict=True)] if columns else [""] * len(rows)
    )
    known = np.logical_or.reduce([np.zeros(len(rows), np.bool_), *map(is_valid, columns)])
    for place, row in zip(np.flatnonzero(~known), rows[~known], strict=True):
        keys[place] = f"row {row + 1}"
    return keys


def holder_of(level: RowSet) -> SourceRows:
    while not isinstance(level, SourceRows):
        assert level.parent is not None
        level = level.parent
    return level


@dataclass(frozen=True)
class ListedRows:
    """Rejected rows of one source, with the record and the field or rule that they are listed under."""

    level: SourceRows
    faults: Faults
    record: str
    name: str
    kind: str  # cause or along


class Rejects:
    def __init__(self, evaluation: Evaluation, top: Entry) -> None:
        self.evaluation, self.top = evaluation, top
        self.listings: list[ListedRows] = []
        self._shared_causes: dict[SourceRows, set[tuple[int, str, str]]] = {}

    def add_causes(self) -> None:
        """Those of the rules. Orphans have one cause, and no rules."""
        if self.top.parent is not None:
            self._add_orphans()
            return
        rules = [
            rule
            for reject_scope in dict.fromkeys(entry.reject_scope for entry in self.top.walk())
            for rule in reject_scope.rules
        ]
        for rule in sorted(rules, key=lambda rule: rule.role == "reconcile"):
            if not rule.late and (faults := self.evaluation.rule_faults(rule)):
                if rule.role == "row" and rule.level is self.top.level and self.evaluation.context.refusals:
                    faults = self._add_refusals(faults)
                self.add(faults, rule.level, rule.record, rule.name, unless_listed=rule.role == "reconcile")

    def _add_refusals(self, faults: Faults) -> Faults:
        """Lists them under the records and fields that a target refused. Returns the other faults of the entities."""
        evaluation, top, refusals = self.evaluation, self.top, self.evaluation.context.refusals
        rows = evaluation.source_rows(top.rows)[evaluation.ancestor_rows(top.level, top.rows)[faults.rows]].tolist()
        by_field: dict[tuple[str, str], list[tuple[int, str, str]]] = defaultdict(list)
        for entity, row in zip(faults.rows.tolist(), rows, strict=True):
            for record, name, value, reason in refusals.get(row, ()):
                by_field[record, name].append((entity, value, reason))
        for (record, name), found in sorted(by_field.items()):
            self.add(Faults.from_lines(found), top.level, record, name)
        return faults.keeping(np.array([row not in refusals for row in rows], np.bool_))

    def add(
        self, faults: Faults, level: RowSet, record: str = "", name: str = "", *, unless_listed: bool = False
    ) -> None:
        """`unless_listed` leaves out the faults that their rows have under another name.

        A missed key or a damaged value always is listed once, however many rules read it.
        """
        if not all(faults.reasons):
            faults = faults.keeping(np.array([bool(reason) for reason in faults.reasons], np.bool_))
        if faults:
            holder = holder_of(level)
            rows = self.evaluation.ancestor_rows(level, holder)[faults.rows]
            faults = Faults(rows, faults.values, faults.reasons)
            if unless_listed:
                listed = {each for other in self.listings if other.level is holder for each in other.faults.lines()}
                faults = faults.keeping(np.array([each not in listed for each in faults.lines()], np.bool_))
            if shared := {why for why in set(faults.reasons) if why.startswith(NOT_A_KEY) or " is damaged: " in why}:
                seen = self._shared_causes.setdefault(holder, set())
                faults = faults.keeping(np.array([each not in seen for each in faults.lines()], np.bool_))
                seen.update(each for each in faults.lines() if each[2] in shared)
            self.listings.append(ListedRows(holder, faults, record, name, "cause"))

    def _add_orphans(self) -> None:
        entry, evaluation = self.top, self.evaluation
        assert entry.parent is not None
        columns = [entry.rows.columns[name] for name in entry.match]
        damage = evaluation.faults_at(
            [FailurePoint(node) for node in [entry.rows.columns[None], *columns]], entry.level
        )
        values = [
            ", ".join(parts)
            for parts in zip(*(format_values(evaluation.column(c, entry.level)) for c in columns), strict=True)
        ]
        reason = f"is an orphan: no {entry.parent.holder.source} row has this {', '.join(entry.match.values())}"
        faults = damage + Faults.alike(np.arange(len(values)), values, reason).masking(
            any(column.sensitive for column in columns)
        )
        self.add(faults, entry.level, name=evaluation.context.program.label(entry.rows.source, *entry.match))

    def add_along(self, level: SourceRows, rejected: Indexes) -> None:
        """For those of the rejected rows that no cause names."""
        if len(rows := np.setdiff1d(rejected, self.listed(level))):
            self.listings.append(ListedRows(level, Faults.alike(rows, [""] * len(rows), ALONG), "", "", "along"))

    def causes(self) -> dict[int, list[Reject]]:
        """By entity: its row in the top level."""
        evaluation, found = self.evaluation, defaultdict(list)
        for listing in [each for each in self.listings if each.kind == "cause"]:
            level, faults = listing.level, listing.faults
            entities = evaluation.ancestor_rows(level, self.top.rows)[faults.rows].tolist()
            keys, rows = keys_of(evaluation, level, faults.rows), evaluation.source_rows(level, faults.rows).tolist()
            for entity, key, value, why, row in zip(entities, keys, faults.values, faults.reasons, rows, strict=True):
                found[entity].append(Reject(level.source, key, listing.record, listing.name, value, why, row + 1))
        return dict(found)

    def listed(self, level: SourceRows) -> Indexes:
        listed = [listing.faults.rows for listing in self.listings if listing.level is level]
        return np.unique(np.concatenate([np.empty(0, np.int64), *listed]))
