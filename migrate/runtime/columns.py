"""How each kind of node gets its values and its faults."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, format_values, is_true, is_valid, repeated, single, take, to_arrow, to_numpy
from migrate.compiler import THREW, FailurePoint, Node, RowSet, SourceRows, SqlBatch, nodes
from migrate.core import masked
from migrate.mapping import is_code_table
from migrate.runtime.faults import NO_FAULTS, NOT_A_KEY, Faults
from migrate.runtime.indexes import Sums, first_of_each
from migrate.runtime.native import Input, NativeBatch, run_loop
from migrate.runtime.node_values import NodeValues, Results

_MOST_SWELLING_ROWS = 1024


def evaluate(evaluation: NodeValues, node: Node) -> Results:
    return _EVALUATORS[type(node)](evaluation, node)


def _source_column(evaluation: NodeValues, node: nodes.SourceColumn) -> Results:
    level = node.level
    assert isinstance(level, SourceRows)
    wanted = list(level.columns.values())
    if (needed := evaluation.needed) is not None:
        wanted = [each for each in wanted if (each in needed or each is node) and each not in evaluation.faults]
    names, frame = [each.column for each in wanted if each.column], evaluation.frame(level)
    if frame.stored is None or not frame.size:
        yield from ((each, evaluation.nulls(each, 0), NO_FAULTS) for each in wanted)
        return
    decoded = evaluation.context.decoders[level.source](frame.stored, names)
    program = evaluation.context.program
    damage: dict[str | None, list[tuple[int, str, str]]] = {}
    for row, column, value, reason in zip(*(part.to_pylist() for part in decoded.damage.columns), strict=True):
        damage.setdefault(column, []).append((row, value or "", reason))
    unreadable = Faults.from_lines(damage.get(None, [])).masking(program.schemas[level.source].is_sensitive(None))
    # An unreadable row is reported once, not for each column that a rule reads.
    unlisted = Faults.alike(unreadable.rows, unreadable.values, "")
    for each in wanted:
        if each.column is None:
            yield each, None, unreadable
        else:
            label = program.label(level.source, each.column)
            lines = [(row, value, f"{label} is damaged: {why}") for row, value, why in damage.get(each.column, [])]
            yield each, decoded.values[each.column], unlisted + Faults.from_lines(lines)


def _sql(evaluation: NodeValues, node: nodes.Sql) -> Results:
    query, level = evaluation.context.program.queries[node], node.level
    size = evaluation.frame(level).size
    if not size:
        yield from ((each, evaluation.nulls(each, 0), NO_FAULTS) for each in query.nodes)
        return
    natively = None
    if isinstance(query, NativeBatch) and evaluation.context.sql.count_rows(query, size) >= query.least_rows:
        natively = run_loop(query, [_input(evaluation, each, level) for each in query.inputs], size)
    if natively is None:
        yield from _in_duckdb(evaluation, query, size)
        return
    for each in query.nodes:
        if not each.reason:
            yield each, natively.get(each), NO_FAULTS
        elif not natively[each].true_count:
            yield each, None, NO_FAULTS
        else:
            assert each.quotes is not None  # it comes before its flag, so it has its values by now
            rows = np.flatnonzero(is_true(natively[each]))
            quoted = take(evaluation.column(each.quotes, level), rows)
            yield each, None, Faults.alike(rows, format_values(quoted), each.reason)


def _in_duckdb(evaluation: NodeValues, query: SqlBatch, size: int) -> Results:
    inputs = {each.name: evaluation.column(each, query.level) for each in query.inputs} or {"unused": pa.nulls(size)}
    table = pa.Table.from_arrays(list(inputs.values()), list(inputs))
    results = _in_pieces(evaluation, query, table) if query.swells else evaluation.context.sql.run(query, table)
    for each in query.nodes:
        values, faults = results.get(each.name), NO_FAULTS
        if each.reason and values is not None and values.null_count < size:
            rows = np.flatnonzero(is_valid(values))
            faults = Faults.alike(rows, take(values, rows).to_pylist(), each.reason)
        if (threw := results.get(each.name + THREW)) is not None and len(rows := np.flatnonzero(is_true(threw))):
            quoted = _joined([(inputs | results)[needed.name] for needed in each.inputs], rows)
            faults += Faults.alike(rows, quoted, f"makes this rule fail: {each.text}")
        yield each, None if each.reason else values, faults


def _input(evaluation: NodeValues, node: Node, level: RowSet) -> Input:
    """A parent's values are not repeated for its children."""
    if node.level is level or not node.level.within(evaluation.top):
        return evaluation.column(node, level), None
    return evaluation.column(node, node.level), evaluation.ancestor_rows(level, node.level)


def _in_pieces(evaluation: NodeValues, query: SqlBatch, table: pa.Table) -> dict[str, pa.Array]:
    """So that values far longer than their inputs are noticed before they have filled the memory."""
    pieces: list[dict[str, pa.Array]] = []
    first, step = 0, 8
    while first < len(table):
        pieces.append(evaluation.context.sql.run(query, table.slice(first, step)))
        evaluation.spend(size=2 * sum(values.nbytes for values in pieces[-1].values()))
        first, step = first + step, min(2 * step, _MOST_SWELLING_ROWS)
    names = {name: values.type for piece in pieces for name, values in piece.items()}  # only careful SQL gives them all
    return {
        name: pa.concat_arrays([p[name] if name in p else pa.nulls(len(next(iter(p.values()))), of) for p in pieces])
        for name, of in names.items()
    }


def _joined(columns: list[pa.Array], rows: Indexes) -> list[str]:
    parts = [format_values(take(values, rows)) for values in columns] or [[""] * len(rows)]
    return parts[0] if len(parts) == 1 else [", ".join(row) for row in zip(*parts, strict=True)]


def _item(evaluation: NodeValues, node: nodes.Item) -> Results:
    yield node, evaluation.frame(node.level).items, NO_FAULTS


def _item_number(evaluation: NodeValues, node: nodes.ItemNumber) -> Results:
    level, places = node.level, evaluation.frame(node.level).places
    if places is None:
        assert level.parent is not None and level.parent.parent is not None
        orphans = level.parent is evaluation.top
        parents = evaluation.ancestor_rows(level, level.parent if orphans else level.parent.parent)
        places = np.arange(len(parents)) - np.searchsorted(parents, parents)
    yield node, to_arrow(places + 1), NO_FAULTS


def _change(evaluation: NodeValues, node: nodes.ChangeCode) -> Results:
    yield node, repeated("I", evaluation.frame(node.level).size), NO_FAULTS


def _find(evaluation: NodeValues, node: nodes.Find) -> Results:
    key, *given = (evaluation.column(each, node.level) for each in node.inputs)
    rows = evaluation.context.lookups[node.table].mapped.index.find(key)
    asked = is_true(evaluation.column(node.guard, node.level)) if node.guard else True
    missed = np.flatnonzero((rows < 0) & asked)
    keys = _joined(given, missed)
    counted = is_valid(key)[missed]
    if not counted.all():  # a key that could not be worked out was not missed
        counted |= ~evaluation.faults_at(_failure_points_before(evaluation, node), node.level).mask(len(key))[missed]
    shown = keys if counted.all() else [*compress(keys, counted)]
    if node.sensitive:
        shown = [*map(masked, shown)]
    evaluation.misses[node.table.source, node.level].append((missed[counted], shown))
    has_answers = is_code_table(evaluation.context.program.schemas[node.table.source])
    reason = f"{NOT_A_KEY} {node.table.source}" + ", or has no answer there" * has_answers
    faults = Faults.alike(missed, keys, reason) if node.required else NO_FAULTS
    yield node, to_arrow(rows, (rows >= 0) & asked), faults


def _failure_points_before(evaluation: NodeValues, node: nodes.Find) -> list[FailurePoint]:
    """Where working out a lookup's key can fail."""
    failure_points = [FailurePoint(each) for each in nodes.dependencies(node.inputs)]
    for rule in evaluation.context.program.rules:
        if (own := FailurePoint(node)) in rule.failure_points:
            failure_points += [
                *rule.failure_points[: rule.failure_points.index(own)],
                *(point for let in rule.needs for point in let.failure_points),
            ]
    evaluated = {None, *evaluation.faults}  # all that the key needs is, and nothing that needs the lookup
    return [
        point
        for point in failure_points
        if node.level.within(point.node.level) and {point.node, point.guard} <= evaluated
    ]


def _fetch(evaluation: NodeValues, node: nodes.Fetch) -> Results:
    lookup, rows = evaluation.context.lookups[node.table].mapped, evaluation.column(node.inputs[0], node.level)
    faults, held = lookup.damage[node.column], lookup.columns[node.column]
    if faults:
        faults = faults.below(np.where(is_valid(rows), to_numpy(rows), len(held)), len(held) + 1)
    yield node, held.take(rows), faults


def _function_call(evaluation: NodeValues, node: nodes.FunctionCall) -> Results:
    size, function = evaluation.frame(node.level).size, node.function
    asked = is_true(evaluation.column(node.guard, node.level)) if node.guard else np.ones(size, np.bool_)
    rows = np.flatnonzero(asked) if node.guard else evaluation.ancestor_rows(node.level, node.level)
    if not len(rows):
        yield node, evaluation.nulls(node, size), NO_FAULTS
        return
    given = [evaluation.column(each, node.level) for each in node.inputs]
    arguments: list[Any] = given if len(rows) == size else [take(values, rows) for values in given]
    prepared = [evaluation.context.prepared[node]] if function.prepare else []
    outcome = function.apply(*arguments, *prepared, **({"column": node.column} if function.by_column else {}))
    values, faults = single(outcome.values), NO_FAULTS
    if outcome.failures is not None and len(failed := np.flatnonzero(is_valid(single(outcome.failures)))):
        faults = Faults(rows[failed], _joined(arguments[:1], failed), take(outcome.failures, failed).to_pylist())
        if node.sensitive:  # a function's own words may quote the value
            faults = Faults.alike(faults.rows, faults.values, f"makes {function.name}() fail")
    if outcome.events is not None:
        for event in outcome.events.drop_null().value_counts().to_pylist():
            evaluation.events[function.name, masked(event["values"], node.sensitive)] += event["counts"]
    yield node, values if len(rows) == size else values.take(to_arrow(np.cumsum(asked) - 1, asked)), faults


def _failed(evaluation: NodeValues, node: nodes.Failed) -> Results:
    failed = evaluation.faults_at(node.failure_points, node.level).mask(evaluation.frame(node.level).size)
    yield node, to_arrow(failed), NO_FAULTS


def _total(evaluation: NodeValues, node: nodes.Total) -> Results:
    sums = Sums(evaluation.frame(node.level).size)
    for addend in node.addends:
        counted = is_true(evaluation.column(addend.filter, addend.level)) if addend.filter else None
        if addend.reject_scope:
            sound = ~evaluation.dropped(addend.level, addend.reject_scope, below=node.level)
            counted = sound if counted is None else counted & sound
        into = evaluation.ancestor_rows(addend.level, node.level)
        if addend.value is None:
            sums.count(into, counted)
        else:
            sums.add(evaluation.column(addend.value, addend.level), into, counted)
    values = sums.result(node.type)
    rows = np.flatnonzero(~is_valid(values))
    yield node, values, Faults.alike(rows, [""] * len(rows), "adds up to more than 38 digits")


def _same(evaluation: NodeValues, node: nodes.Same) -> Results:
    [inner] = node.inputs
    values, into = evaluation.column(inner, inner.level), evaluation.ancestor_rows(inner.level, node.level)
    firsts, others = first_of_each(values, into, evaluation.frame(node.level).size)
    yield (
        node,
        firsts,
        Faults.alike(into[others], format_values(take(values, others)), f"is a second value of {node.text}"),
    )


def _conflict(evaluation: NodeValues, node: nodes.RowConflict) -> Results:
    faults = NO_FAULTS
    if node.entry in evaluation.context.conflicts:
        assert isinstance(node.level, SourceRows)
        clashing, reasons = evaluation.context.conflicts[node.entry]
        rows = evaluation.source_rows(node.level)
        slots = np.minimum(np.searchsorted(clashing, rows), len(clashing) - 1)
        found = np.flatnonzero(clashing[slots] == rows)
        faults = Faults(found, [""] * len(found), [reasons[slot] for slot in slots[found].tolist()])
    yield node, None, faults


_EVALUATORS: dict[type[Node], Callable[..., Results]] = {
    nodes.SourceColumn: _source_column,
    nodes.Sql: _sql,
    nodes.Item: _item,
    nodes.ItemNumber: _item_number,
    nodes.ChangeCode: _change,
    nodes.Find: _find,
    nodes.Fetch: _fetch,
    nodes.FunctionCall: _function_call,
    nodes.Failed: _failed,
    nodes.Total: _total,
    nodes.Same: _same,
    nodes.RowConflict: _conflict,
}
