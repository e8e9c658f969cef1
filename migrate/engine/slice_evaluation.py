"""A worker's first task for a slice: evaluate the rules, and settle the fate of every row."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from migrate.codec import Bytes, Indexes, Mask, is_valid, line_end, take, to_numpy
from migrate.compiler import Entry, Find, PartialAggregate, Record, RejectScope, RowSet, SourceRows, Target
from migrate.engine.accounting import amounts_of, balances_of, reject_lines
from migrate.engine.outcomes import DeltaSetup, SliceResult, WrittenEntities
from migrate.engine.partitions import Partitions, Slice
from migrate.runtime import Evaluation, Positions, Rejects, RuntimeContext, StagedRows
from migrate.store import Fate


def line_bytes(target: Target, record: Record) -> int:
    return (target.protocol.length or record.layout.length) + len(line_end(target.protocol))


@dataclass(frozen=True)
class WorkerSetup:
    """All that a worker is told of a run."""

    context: RuntimeContext
    partitions: Partitions
    watched: frozenset[str]  # the lookup tables of which the ledger wants to know the rows found
    delta: DeltaSetup | None = None


def pass_over(setup: WorkerSetup, piece: Slice) -> SliceResult:
    """For entities beyond --limit. Their rows are read only for their reconciled amounts."""
    top = setup.context.program.entry(piece.top)
    staged = setup.partitions.load(piece, top.walk(), stored=bool(balances_of(setup.context.program)))
    fates = {level: np.full(len(each.rows), Fate.FILTERED, np.uint8) for level, each in staged.items()}
    amounts = amounts_of(Evaluation(setup.context, top.rows, staged), top, fates, None)
    return SliceResult([(level.source, staged[level].rows, each) for level, each in fates.items()], amounts)


class SliceEvaluation:
    def __init__(self, setup: WorkerSetup, piece: Slice, staged: Mapping[SourceRows, StagedRows] | None = None) -> None:
        """`staged` takes the place of the slice's own rows."""
        context, partitions = setup.context, setup.partitions
        self.program, self.piece, self._watched = context.program, piece, setup.watched
        self.top = context.program.entry(piece.top)
        self.evaluation = Evaluation(context, self.top.rows, staged or partitions.load(piece, self.top.walk()))
        self._written_rows: dict[RowSet, Mask] = {}

    def evaluate(self) -> SliceResult:
        evaluation, rejects, orphans = self.evaluation, Rejects(self.evaluation, self.top), self.top.parent is not None
        rejects.add_causes()
        fates = [self._fates(entry, rejects, orphans) for entry in self.top.walk() if entry.source]
        by_level = {level: each for level, (_, _, each) in zip(evaluation.staged, fates, strict=True)}
        amounts = amounts_of(evaluation, self.top, by_level, None if orphans else self.written_rows)
        written = None if orphans or not len(self.written) else self._sizes()
        fates += [] if orphans else self._found_by_lookups()
        return SliceResult(fates, amounts, *reject_lines(rejects), evaluation.missed, evaluation.events, written)

    def written_rows(self, level: RowSet, reject_scope: RejectScope) -> Mask:
        if level not in self._written_rows:
            self._written_rows[level] = ~self.evaluation.dropped(level, reject_scope)
        return self._written_rows[level]

    def carried(self, node: PartialAggregate) -> pa.Array:
        """What each entity that `where` kept hands over to its group."""
        return self.evaluation.column(node.entities, self.top.level)

    @cached_property
    def written(self) -> Indexes:
        """Among the entities that `where` kept."""
        return np.flatnonzero(self.written_rows(self.top.level, self.top.reject_scope))

    @cached_property
    def positions(self) -> list[tuple[Positions, Positions, int]]:
        """For each target: positions in lines, and positions that give bytes once multiplied by the number."""
        found = []
        for target in self.program.targets:
            sizes = {record: line_bytes(target, record) for record in self.program.entity_records(target)}
            lines = Positions(self.evaluation, dict.fromkeys(sizes, 1))
            if len(set(sizes.values())) <= 1:
                found.append((lines, lines, max(sizes.values(), default=1)))
            else:
                found.append((lines, Positions(self.evaluation, sizes), 1))
        return found

    def _fates(self, entry: Entry, rejects: Rejects, orphans: bool) -> tuple[str, Indexes, Bytes]:
        evaluation, level = self.evaluation, entry.rows
        rows, picks = evaluation.staged[level].rows, evaluation.frame(level).picks
        kept = evaluation.ancestor_rows(entry.level, level)
        rejected = kept if orphans else kept[~self.written_rows(entry.level, entry.reject_scope)]
        rejects.add_along(level, rejected)
        fates = np.full(len(rows), Fate.FILTERED, np.uint8)
        fates[kept if picks is None else picks[kept]] = Fate.WRITTEN
        fates[rejected if picks is None else picks[rejected]] = Fate.REJECTED
        return level.source, rows, fates

    def _found_by_lookups(self) -> list[tuple[str, Indexes, Bytes]]:
        """The rows of queries that written rows have looked up."""
        evaluation, watched, found = self.evaluation, self._watched, []
        for node in [node for node in evaluation.faults if isinstance(node, Find) and node.table.source in watched]:
            for entry in [entry for entry in self.top.walk() if node.level in (entry.candidates, entry.level)][:1]:
                rows = evaluation.column(node, entry.level)
                used = np.unique(to_numpy(rows)[is_valid(rows) & self.written_rows(entry.level, entry.reject_scope)])
                found.append((node.table.source, used, np.full(len(used), Fate.WRITTEN, np.uint8)))
        return found

    def _sizes(self) -> WrittenEntities:
        root, written = self.top, self.written
        key = [root.rows.columns[name] for name in self.program.schemas[root.rows.source].key]
        splits = [target.split_value for target in self.program.targets]
        values = {
            node: take(self.evaluation.column(node, root.level), written)
            for node in [*key, *self.program.group_keys, *filter(None, splits)]
        }
        rows = self.evaluation.ancestor_rows(root.level, root.rows)[written]
        return WrittenEntities(
            entities=self.evaluation.staged[root.rows].entities[rows],
            keys=[values[node] for node in key],
            groups=[values[node] for node in self.program.group_keys],
            lines=[lines.sizes[written] for lines, _, _ in self.positions],
            sizes=[sizes.sizes[written] * scale for _, sizes, scale in self.positions],
            split_values=[node and values[node] for node in splits],
        )
