"""A program applied to some rows. It gives each rule's faults, each record's bytes, and the rejected rows."""

from collections.abc import Iterable, Mapping

import numpy as np

from migrate.codec import Bytes, Mask, OutputBands, format_values, take
from migrate.compiler import Node, Record, RejectScope, RowSet, Rule, SourceRows
from migrate.runtime import columns
from migrate.runtime.context import RuntimeContext
from migrate.runtime.faults import NO_FAULTS, Faults
from migrate.runtime.level_rows import frame_of
from migrate.runtime.node_values import NodeValues, Results
from migrate.runtime.row_sets import Frame, StagedRows


class Evaluation(NodeValues):
    def __init__(
        self,
        context: RuntimeContext,
        top: RowSet,
        staged: Mapping[SourceRows, StagedRows],
        *,
        keep_all: bool = False,
        only: Iterable[Node] | None = None,
    ) -> None:
        super().__init__(context, top, staged, keep_all=keep_all, only=only)
        self._rule_faults: dict[Rule, Faults] = {}
        self._encoded: dict[Record, OutputBands] = {}
        self._rejected: dict[RejectScope, Mask] = {}

    def rule_faults(self, rule: Rule) -> Faults:
        """At most one for each row. Asking for a field's also encodes it."""
        if rule not in self._rule_faults:
            found = self.faults_at(rule.failure_points, rule.level)
            if rule.output:
                out = self._records(rule.output)
                found += self._write(rule, out, failed=found)
            if rule.decides:
                frame = self.frame(rule.decides)
                found += frame.refused
                found = found if frame.considered is None else found.keeping(frame.considered[found.rows])
            for needed in rule.needs if found else ():
                found = found.without(self._seen_from(rule.level, self.rule_faults(needed), needed.level))
            self._rule_faults[rule] = found
        return self._rule_faults[rule]

    def encoded(self, record: Record) -> Bytes:
        """A row of bytes for each record, which the faults of its fields fill in."""
        return self._records(record).whole()

    def bands(self, record: Record) -> list[Bytes]:
        """The same bytes as bands of columns, which spares joining those of a wide record."""
        return self._records(record).side_by_side()

    def _records(self, record: Record) -> OutputBands:
        if record not in self._encoded:
            size = self.frame(record.level).size
            self.spend(size=size * len(record.template))
            self._encoded[record] = OutputBands(record.template, record.layout.fields, size)
        return self._encoded[record]

    def _write(self, rule: Rule, out: OutputBands, failed: Faults) -> Faults:
        """The misfits are often just the NULLs of the rows that have `failed`, and then need not be quoted."""
        assert rule.value and rule.encoder
        values = self.column(rule.value, rule.level)
        misfits = rule.encoder.write(values, out)
        if not misfits or np.array_equal(misfits.rows, failed.rows):
            return NO_FAULTS
        faults = Faults(misfits.rows, format_values(take(values, misfits.rows)), misfits.reasons)
        return faults.masking(rule.value.sensitive)

    def rejected(self, reject_scope: RejectScope) -> Mask:
        """The rows of the scope's level that one of its own rules rejects."""
        if reject_scope not in self._rejected:
            rejected = np.zeros(self.frame(reject_scope.level).size, np.bool_)
            for rule in reject_scope.rules:
                if not rule.late and (faults := self.rule_faults(rule)):
                    rejected[self.ancestor_rows(rule.level, reject_scope.level)[faults.rows]] = True
            self._rejected[reject_scope] = rejected
        return self._rejected[reject_scope]

    def dropped(self, level: RowSet, reject_scope: RejectScope | None, below: RowSet | None = None) -> Mask:
        dropped = np.zeros(self.frame(level).size, np.bool_)
        while reject_scope and (below is None or not below.within(reject_scope.level)):
            if (rejected := self.rejected(reject_scope)).any():
                dropped |= rejected.take(self.ancestor_rows(level, reject_scope.level))
            reject_scope = reject_scope.parent
        return dropped

    def _find_rows(self, level: RowSet) -> Frame:
        return frame_of(self, level)

    def _compute(self, node: Node) -> Results:
        return columns.evaluate(self, node)
