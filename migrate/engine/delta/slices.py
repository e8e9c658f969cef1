"""A worker's first task in a delta: evaluate a slice as a full run would, and then again what has changed."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.audit import ComparedBytes, Digests
from migrate.codec import Indexes, Mask, Rows, single, take, texts, to_arrow
from migrate.compiler import ChangeCode, DeliveredField, Numbering, PartialAggregate, Target
from migrate.core import MigrateError
from migrate.engine.outcomes import DELETED_GROUP, CauseCount, DeltaSetup, SliceComparison, SliceResult, WrittenEntities
from migrate.engine.output import unfit, write_parts
from migrate.engine.partitions import Slice
from migrate.engine.slice_evaluation import SliceEvaluation, WorkerSetup
from migrate.runtime import NOT_WRITTEN, Evaluation, Frame, StagedRows, keys_of
from migrate.targets import TARGET_KINDS, null_flags


def evaluate_in_delta(setup: WorkerSetup, piece: Slice, work: Path) -> tuple[SliceResult, SliceEvaluation]:
    """With the evaluation whose records are to be written."""
    assert setup.delta is not None
    if piece.first < 0:
        deleted = _DeletedSlice(setup, setup.delta, piece)
        return deleted.evaluate(), deleted
    whole = SliceEvaluation(setup, piece)
    result = whole.evaluate()
    if (written := result.written) is None:
        return result, whole
    rows = whole.evaluation.staged[whole.top.rows].rows[written.entities - piece.first]
    digests = _digests(whole, written, setup.delta.compared, np.ones(len(rows), np.bool_))
    in_base, must_go, before = np.load(setup.delta.base_rows, mmap_mode="r")[rows].T
    goes = (must_go > 0) | (digests != before)
    plain = setup.delta.without_change
    result.written, result.comparison = (
        None,
        SliceComparison(
            rows=rows,
            digests=digests,
            records=np.sum(written.lines, axis=0),
            goes=goes,
            plain_digests=(_digests(whole, written, plain, goes) if plain else digests)[goes],
            parts=write_parts(whole, work),
        ),
    )
    if not goes.any():
        return result, whole
    sent = _again(setup, whole, written.entities[goes], in_base[goes] > 0)
    again = sent.evaluate()
    for cause, count in again.causes.items():
        if count.count > result.causes.get(cause, CauseCount()).count:
            (_, record, field, reason), (key, value) = cause, count.samples[0]
            raise MigrateError(
                f"{record}.{field} of {key}: {value or 'the value'} {reason}, but only where change() is U."
                " Correct that rule."
            )
    result.written, result.comparison.sent = again.written, replace(again, written=None)
    return result, sent


def _again(setup: WorkerSetup, whole: SliceEvaluation, entities: Indexes, is_update: Mask) -> SliceEvaluation:
    staged = {level: rows.of(entities) for level, rows in whole.evaluation.staged.items()}
    sent = SliceEvaluation(setup, whole.piece, staged)
    for node in [node for node in sent.program.nodes if isinstance(node, ChangeCode)]:
        sent.evaluation.supply(node, take(texts(["I", "U"]), is_update.astype(np.int64)))
    return sent


def _digests(whole: SliceEvaluation, written: WrittenEntities, compared: list[ComparedBytes], wanted: Mask) -> Indexes:
    """For each written entity that is wanted, as `digests_of` reads it from a load file."""
    evaluation, top, digests = whole.evaluation, whole.top.level, Digests(len(wanted))
    firsts, slots = np.full((2, evaluation.frame(top).size), NOT_WRITTEN)
    firsts[whole.written[wanted]], slots[whole.written] = 0, np.arange(len(wanted))
    for target, masks in zip(whole.program.targets, compared, strict=True):
        for record, lines in whole.positions[target.number][0].starts(firsts).items():
            rows, layout, matrix = np.flatnonzero(lines >= 0), record.layout, evaluation.encoded(record)
            label = f"{masks.name} {layout.name.upper()}"
            where = slots[evaluation.ancestor_rows(record.level, top)[rows]], lines[rows]
            digests.add_lines(label, masks.own[layout.name], matrix, rows * matrix.shape[1], *where)
            if TARGET_KINDS[target.format].writes_tables:
                rules = [rule for rule in record.fields if masks.own[layout.name][layout.named(rule.name).offset]]
                values = {rule.name: evaluation.column(rule.value, record.level) for rule in rules if rule.value}
                digests.add_null_flags(label, null_flags(target.protocol, layout, values, len(matrix))[rows], *where)
        if len(present := np.flatnonzero(wanted & (written.lines[target.number] > 0))):
            if (split := written.split_values[target.number]) is not None:
                digests.add_texts(masks.name, take(split, present), present)
            if masks.enclosing:
                _add_enclosing(digests, whole, target, masks, present)
    return digests.values.view(np.int64)


def _add_enclosing(
    digests: Digests, whole: SliceEvaluation, target: Target, masks: ComparedBytes, present: Indexes
) -> None:
    """The headers and trailers that each entity would have, alone in a file."""
    count, alone = len(present), Evaluation(whole.evaluation.context, target.files, {})
    alone.bounded = False
    alone.frames |= {target.files: Frame(count), target.groups: Frame(count, np.arange(count))}
    for node in target.partial_aggregates:
        own = take(whole.carried(node), whole.written[present]) if node.how == "same" else alone.nulls(node, count)
        alone.supply(node, own)
    for numbering in [node for node in whole.program.nodes if isinstance(node, Numbering)]:
        alone.supply(numbering, to_arrow(np.ones(count, np.int64)))
    for record in [*target.header, *target.group_header, *target.group_trailer, *target.trailer]:
        if mask := masks.enclosing.get(record.layout.name):
            for rule in [rule for rule in record.fields if mask[record.layout.named(rule.name).offset]]:
                alone.rule_faults(rule)  # which encodes it
            label = f"{masks.name} around {record.layout.name.upper()}"
            digests.add_rows(label, mask, alone.encoded(record), np.arange(count), present)


def _as_they_are(stored: pa.RecordBatch, names: list[str], /) -> Rows:
    return Rows(stored.select(names))


class _DeletedSlice(SliceEvaluation):
    """Evaluates `deleted` in the place of `records`."""

    def __init__(self, setup: WorkerSetup, delta: DeltaSetup, piece: Slice) -> None:
        context, root = setup.context, setup.context.program.deleted
        assert root is not None
        table = pa.ipc.open_file(pa.memory_map(str(delta.deleted_rows))).read_all()
        self._table = table = table.slice(len(table) + piece.first, len(piece))
        source, entities = root.rows.source, np.arange(piece.first, piece.end)
        key = context.program.schemas[source].key
        stored = pa.record_batch({name: single(table[f"key_{place}"]) for place, name in enumerate(key)})
        program, decoders = replace(context.program, root=root, group_keys=[]), {source: _as_they_are}
        setup = replace(setup, context=replace(context, program=program, decoders=decoders))
        super().__init__(setup, piece, {root.rows: StagedRows(stored, entities, entities, entities, entities)})
        for node in [node for node in program.nodes if node.name in table.column_names]:
            if isinstance(node, DeliveredField):
                self.evaluation.supply(node, single(table[node.name]))
            else:
                self.evaluation.values[node, root.level] = single(table[node.name])
        self._in_groups, self._amounts_count = bool(context.program.group_keys), delta.reconciliations

    def carried(self, node: PartialAggregate) -> pa.Array:
        return self.evaluation.column(node.deleted or node.entities, self.top.level)

    def evaluate(self) -> SliceResult:
        """Nothing can be rejected here, since the entity would then stay in the target."""
        evaluation, rows = self.evaluation, self.top.rows
        for rule in self.top.reject_scope.rules:
            if not rule.late and (faults := evaluation.rule_faults(rule)):
                [key] = keys_of(evaluation, rows, evaluation.ancestor_rows(rule.level, rows)[faults.rows[:1]])
                raise unfit(rule, faults.values[0], faults.reasons[0], f", for the deleted {rows.source} {key}")
        written = self._sizes()
        for target, values in zip(self.program.targets, written.split_values, strict=True):
            if values is not None and values.filter(to_arrow(written.lines[target.number] > 0)).null_count:
                raise MigrateError(
                    f"a deleted entity had no record in {target.file}, so no file is known for its `deleted` records."
                    " Give those entries a `where` on a delivered field."
                )
        groups = [single(self._table[DELETED_GROUP])] * self._in_groups
        return SliceResult([], [None] * self._amounts_count, written=replace(written, groups=groups))
