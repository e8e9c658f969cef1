"""A worker's second task for a slice: number the records, and write them straight to their places in the files."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from io import FileIO
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import (
    Bytes,
    Indexes,
    Mask,
    blank,
    format_values,
    is_valid,
    line_end,
    offsets_of,
    readonly,
    scatter,
    take,
    to_arrow,
)
from migrate.compiler import Numbering, PartialAggregate, Record, RejectScope, Rule, Target
from migrate.core import MigrateError, masked
from migrate.engine.outcomes import Placement, WriteResult
from migrate.engine.output.disk_hints import filling
from migrate.engine.slice_evaluation import SliceEvaluation
from migrate.mapping import Counted
from migrate.runtime import NOT_WRITTEN, Evaluation, Sums, first_of_each, holder_of, keys_of
from migrate.targets import flag_bytes, null_flags, nulls_path

_CHUNK_BYTES = 2**20  # records are put together in a buffer that stays in the processor's cache
_MOST_CHUNKS_AT_ONCE = 16  # with many files, fewer writes matter more than the cache
_MOST_OPEN_FILES = 64


def place(slice_evaluation: SliceEvaluation, placements: list[Placement]) -> WriteResult:
    program, placed = slice_evaluation.program, WriteResult()
    for target, placement in zip(program.targets, placements, strict=True):
        _number(slice_evaluation, target, placement)
    for reject_scope in dict.fromkeys(entry.reject_scope for entry in program.root.walk()):
        for rule in reject_scope.rules:
            if rule.late:
                _check_late(slice_evaluation, rule, reject_scope)
    for target, placement in zip(program.targets, placements, strict=True):
        _write(slice_evaluation, target, placement)
        present = np.flatnonzero(placement.file >= 0)
        groups, into = np.unique(placement.group[present], return_inverse=True)
        values = [
            _carry(slice_evaluation, node, slice_evaluation.written[present], into, len(groups))
            for node in target.partial_aggregates
        ]
        placed.partial_aggregates.append((groups, values))
        for record in program.entity_records(target):
            written = slice_evaluation.written_rows(record.level, record.reject_scope)
            placed.counts[record.number] = int(np.count_nonzero(written))
            for rule in record.fields:
                assert rule.value is not None
                placed.empty[record.number, rule.name] = count_empty(
                    slice_evaluation.evaluation.column(rule.value, record.level), written
                )
    return placed


def _check_late(slice_evaluation: SliceEvaluation, rule: Rule, reject_scope: RejectScope) -> None:
    """A reject now would change the numbers again, so the run fails instead."""
    faults = slice_evaluation.evaluation.rule_faults(rule)
    if faults := faults.keeping(slice_evaluation.written_rows(rule.level, reject_scope)[faults.rows]):
        holder = holder_of(rule.level)
        [key] = keys_of(
            slice_evaluation.evaluation,
            holder,
            slice_evaluation.evaluation.ancestor_rows(rule.level, holder)[faults.rows[:1]],
        )
        raise unfit(rule, faults.values[0], faults.reasons[0], f", for {holder.source} {key}")


def unfit(rule: Rule, value: str, reason: str, where: str = "") -> MigrateError:
    if rule.role == "check":
        return MigrateError(f"{rule.record}{where} {reason}. Correct the data, or the check.", rule.place)
    subject = f"{rule.record}.{rule.name}" if rule.role == "field" else f"{rule.role} {rule.name}"
    remedy = (
        "Widen the field, or split the target" if rule.role == "field" and rule.late else "Change the rule or its field"
    )
    return MigrateError(f"{subject}{where}: {value or 'the value'} {reason}. {remedy}.", rule.place)


def count_empty(values: pa.Array, written: Mask) -> int:
    if values.type == pa.string() and len(values):
        ends = offsets_of(values)
        return int(np.count_nonzero(((ends[1:] == ends[:-1]) | ~is_valid(values)) & written))
    return int(np.count_nonzero(~is_valid(values) & written)) if values.null_count else 0


def write_at(file: FileIO, offset: int, data: memoryview) -> None:
    file.seek(offset)
    while data:
        data = data[file.write(data) :]


def tail_of(target: Target, record: Record) -> bytes:
    padding = (target.protocol.length or record.layout.length) - record.layout.length
    return blank(target.protocol) * padding + line_end(target.protocol)


def _spread(slice_evaluation: SliceEvaluation, of_written: Indexes, otherwise: int) -> Indexes:
    """From the written entities to all that `where` kept."""
    spread = np.full(slice_evaluation.evaluation.frame(slice_evaluation.top.level).size, otherwise)
    spread[slice_evaluation.written] = of_written
    return spread


def _number(slice_evaluation: SliceEvaluation, target: Target, placement: Placement) -> None:
    evaluation, program = slice_evaluation.evaluation, slice_evaluation.program
    records = {record.number: record for record in program.entity_records(target)}
    lines: dict[Record, Indexes] = {}
    for node in program.nodes:
        if isinstance(node, Numbering) and (record := records.get(node.record)):
            if node.counted is Counted.LINE:
                lines = lines or slice_evaluation.positions[target.number][0].starts(
                    _spread(slice_evaluation, placement.line, 1)
                )
            if (node.counted, node.restart) == (Counted.LINE, "file"):
                values = lines[record]
            else:
                of_entities = _spread(slice_evaluation, placement.numbers[node.counted, node.restart], 0)
                values = of_entities[evaluation.ancestor_rows(record.level, program.root.level)]
                values = lines[record] - values if node.counted is Counted.LINE else values
            # A row that was rejected on its own has no line, and needs only a number that does no harm.
            evaluation.supply(
                node, to_arrow(values if record.reject_scope is program.root.reject_scope else np.maximum(values, 1))
            )


class _Queue:
    """A slice's entities end to end, in chunks. Within a chunk, those of one file stand together, to be one write."""

    def __init__(self, sizes: Indexes, placement: Placement) -> None:
        ends, files = np.cumsum(sizes), len(placement.paths)
        self.starts, step = ends - sizes, _CHUNK_BYTES * min(1 + files // 8, _MOST_CHUNKS_AT_ONCE)
        self.chunks = np.unique([*np.searchsorted(self.starts, np.arange(0, ends[-1], step)), len(sizes)])
        self.order = np.lexsort((placement.file, self.starts // step)) if files > 1 else np.arange(len(sizes))
        self.files, self.edges = placement.file[self.order], np.concatenate([[0], np.cumsum(sizes[self.order])])
        self.starts[self.order] = self.edges[:-1]


def _write(slice_evaluation: SliceEvaluation, target: Target, placement: Placement) -> None:
    evaluation, (lines, positions, scale) = slice_evaluation.evaluation, slice_evaluation.positions[target.number]
    queue = _Queue(positions.sizes[slice_evaluation.written] * scale, placement)
    starts = positions.starts(_spread(slice_evaluation, queue.starts, NOT_WRITTEN), scale)
    tails = {record: readonly(np.frombuffer(tail_of(target, record), np.uint8)) for record in starts}
    records = {record: (evaluation.bands(record), starts[record], tails[record]) for record in starts}
    _copy(slice_evaluation, records, queue, placement.offset, placement.paths)

    def beside(paths: dict[int, Path], width: int, notes_of: Callable[[Record], Bytes]) -> None:
        """So many bytes for each line."""
        queue = _Queue(width * lines.sizes[slice_evaluation.written], placement)
        starts = lines.starts(_spread(slice_evaluation, queue.starts, NOT_WRITTEN), width)
        notes = {record: ([notes_of(record)], places, tails[record][:0]) for record, places in starts.items()}
        _copy(slice_evaluation, notes, queue, width * (placement.line - 1), paths)

    if placement.types_paths:
        beside(placement.types_paths, 2, partial(types_of, evaluation, target))
    if target.writes_tables:
        paths = {file: nulls_path(path) for file, path in placement.types_paths.items()}
        beside(paths, flag_bytes(target.protocol), partial(nulls_of, evaluation, target))


def types_of(evaluation: Evaluation, target: Target, record: Record) -> Bytes:
    index = np.full(evaluation.frame(record.level).size, target.protocol.records.index(record.layout), "<u2")
    return index.view(np.uint8).reshape(-1, 2)


def nulls_of(evaluation: Evaluation, target: Target, record: Record) -> Bytes:
    values = {rule.name: evaluation.column(rule.value, record.level) for rule in record.fields if rule.value}
    return null_flags(target.protocol, record.layout, values, evaluation.frame(record.level).size)


def _copy(
    slice_evaluation: SliceEvaluation,
    records: dict[Record, tuple[list[Bytes], Indexes, Bytes]],
    queue: _Queue,
    offsets: Indexes,
    paths: dict[int, Path],
) -> None:
    """The records' places are those in the queue."""
    chunks, edges, files, offsets = queue.chunks, queue.edges, queue.files, offsets[queue.order]
    entities = np.append(slice_evaluation.written, slice_evaluation.written[-1] + 1)[chunks]
    root = slice_evaluation.top.level
    rows = {
        record: np.searchsorted(slice_evaluation.evaluation.ancestor_rows(record.level, root), entities).tolist()
        for record in records
    }
    ends = offsets + np.diff(edges)
    breaks = (1 + np.flatnonzero((files[1:] != files[:-1]) | (offsets[1:] != ends[:-1]))).tolist()
    buffer = np.empty(np.diff(edges[chunks]).max(initial=0), np.uint8)
    with ExitStack() as closing:
        opened: dict[int, FileIO] = {}
        for number, (first, end) in enumerate(zip(chunks[:-1].tolist(), chunks[1:].tolist(), strict=True)):
            base = int(edges[first])
            for record, (encoded, places, tail) in records.items():
                scatter(encoded, rows[record][number], rows[record][number + 1], places, base, tail, buffer)
            for start, stop in _runs(first, end, breaks):
                if edges[stop] > edges[start]:
                    if (file := int(files[start])) not in opened:
                        if len(opened) == _MOST_OPEN_FILES:
                            closing.close()
                            opened.clear()
                        opened[file] = closing.enter_context(paths[file].open("rb+", buffering=0))
                        if len(paths) == 1:  # the slice's bytes then lie together
                            closing.enter_context(filling(opened[file], int(offsets[start]), int(ends.max())))
                    write_at(opened[file], int(offsets[start]), buffer[edges[start] - base : edges[stop] - base].data)


def _runs(first: int, end: int, breaks: list[int]) -> Iterator[tuple[int, int]]:
    inside = breaks[bisect_right(breaks, first) : bisect_left(breaks, end)]
    return zip([first, *inside], [*inside, end], strict=True)


def _carry(
    slice_evaluation: SliceEvaluation, node: PartialAggregate, entities: Indexes, into: Indexes, count: int
) -> pa.Array:
    return combine(node, take(slice_evaluation.carried(node), entities), into, count)


def combine(node: PartialAggregate, values: pa.Array, into: Indexes, count: int) -> pa.Array:
    """For each group, the sum or the one value of its entities, or of its parts in several slices."""
    if node.how == "sum":
        sums = Sums(count)
        sums.add(values, into)
        if (result := sums.result(node.type)).null_count:
            raise MigrateError(f"{node.text} adds up to more than 38 digits.")
        return result
    firsts, others = first_of_each(values, into, count)
    if len(others):
        one, other = format_values(take(firsts, into[others[:1]]))[0], format_values(take(values, others[:1]))[0]
        one, other = masked(one, node.sensitive), masked(other, node.sensitive)
        raise MigrateError(
            f"a header or trailer reads {node.text}, which is both '{one}' and '{other}' among its entities."
            " Add it to the group's `by`, or look it up by the group's key."
        )
    return firsts
