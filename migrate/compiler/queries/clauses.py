"""The clauses of one SELECT."""

from contextlib import nullcontext
from dataclasses import replace

from sqlglot import exp

from migrate.compiler.expressions import InlineFailure, Value, call, cast, first_note, or_throw, throwing, tree_of
from migrate.compiler.queries.context import SelectContext
from migrate.compiler.queries.lineage import GROUPINGS, Origin, put_off_distinct, with_links
from migrate.compiler.queries.names import Names, QueryColumn, Slot, note_column, value_column
from migrate.compiler.queries.statement import Statement, Translated
from migrate.compiler.queries.unmatched_rows import Joins
from migrate.core import MigrateError
from migrate.functions import NULL
from migrate.mapping import quote

_Selected = tuple[Value, list[InlineFailure]]

_CONDITIONS = {"where": exp.Where, "having": exp.Having, "qualify": exp.Qualify}
_CLAUSES = {*_CONDITIONS, "with_", "expressions", "from_", "joins", "group", "windows", "distinct", "order", "limit"}


def select(statement: Statement, tree: exp.Select, names: Names, strict: bool) -> Translated:
    for clause in sorted({key for key, given in tree.args.items() if given} - {*_CLAUSES, "offset"}):
        raise MigrateError(f"a query source cannot have {clause.upper()}. Remove it.")
    context, query = SelectContext(statement, names, tree.args.get("windows") or []), exp.Select()
    if first := tree.args.get("from_"):
        context.tables.append(statement.table(first.this, names))
        query.set("from_", exp.From(this=context.tables[0].tree))
    elif tree.args.get("joins"):
        raise MigrateError("has a JOIN but no FROM.")
    for join in tree.args.get("joins") or []:
        query.append("joins", _join(context, join))

    items = [column for item in tree.expressions for column in names.expand(item)]
    if not items:
        raise MigrateError("selects no column.")
    columns: list[_Selected] = []
    context.in_columns = True
    for item in items:
        columns.append(context.collected(lambda: context.translator.value(item.unalias())))  # noqa: B023 - at once
        if isinstance(item, exp.Alias):
            context.aliases[item.alias.upper()] = columns[-1]
    context.in_columns = False
    if where := tree.args.get("where"):
        query.set("where", exp.Where(this=_condition(context, where.this)))
    if group := tree.args.get("group"):
        query.set("group", _group(context, group, columns))
    for clause in "having", "qualify":
        if given := tree.args.get(clause):
            query.set(clause, _CONDITIONS[clause](this=_condition(context, given.this)))

    columns = [(value, context.ungrouped(failures)) for value, failures in columns]
    distinct = tree.args.get("distinct")
    if strict or (distinct and not distinct.args.get("on")) or (group and group.args.get("all")):
        columns = [(or_throw(*column), []) for column in columns]
    query.set("expressions", projected(columns))
    _arrange(context, tree, query, dict(zip(items, columns, strict=True)), columns)
    outputs = [
        QueryColumn(_name(names, item), value.type, bool(failures), cells=_cells(names, item))
        for item, (value, failures) in zip(items, columns, strict=True)
    ]
    return _followed(context, query, len(outputs)) if statement.lineage.following else query, outputs


def _followed(context: SelectContext, query: exp.Select, width: int) -> exp.Select:
    lineage, where, distinct = context.statement.lineage, query.args.get("where"), query.args.get("distinct")
    Joins(lineage, context.tables, where and where.this).follow()
    grouped = bool(context.aggregates) or any(map(query.args.get, ("group", "having")))
    if query.args.get("group"):
        lineage.grouped |= Origin.of_all(each.origin for each in context.tables if not each.looked_up).reads
    if any(column.find(exp.Window) for column in query.expressions):
        lineage.blended |= context.origin.reads
    is_distinct = distinct and not distinct.args.get("on")
    later = put_off_distinct(query) if is_distinct else {}
    if grouped:
        lineage.lost |= Origin.of_all(map(lineage.origin_of, context.subquery_links)).reads
        filters = [each for each in context.aggregates if each]
        counted = exp.or_(*filters) if filters and len(filters) == len(context.aggregates) else None  # as in a PIVOT
        query = lineage.grouped_with_links(query, context.tables, counted)
    else:
        query = with_links(query, context.tables, context.subquery_links)
    return lineage.without_repeats(query, width, later) if is_distinct else query


def projected(columns: list[_Selected]) -> list[exp.Expr]:
    """The notes come last, so that the columns keep their places."""
    values = [_typed(value).as_(value_column(place)) for place, (value, _) in enumerate(columns)]
    notes = [first_note(failures).as_(note_column(place)) for place, (_, failures) in enumerate(columns) if failures]
    return [*values, *notes]


def _typed(value: Value) -> exp.Expr:
    return tree_of(value) if value.type is NULL else cast(value, value.type)


def _cells(names: Names, item: exp.Expr) -> tuple[tuple[str, str], ...]:
    column = item.unalias()
    slot = names.find(column) if isinstance(column, exp.Column) else None
    return slot.output.cells if slot else ()


def _name(names: Names, item: exp.Expr) -> str:
    if isinstance(item, exp.Column):
        slot = names.find(item)
        return slot.output.name if slot and slot.output.name.upper() == item.name.upper() else item.name
    return item.alias if isinstance(item, exp.Alias) else quote(item)


def _condition(context: SelectContext, tree: exp.Expr) -> exp.Expr:
    """Its ANDs stay plain, since DuckDB finds the keys of a join among them."""
    tree = tree.unnest() if isinstance(tree, exp.Paren) else tree
    if isinstance(tree, exp.And):
        return exp.And(this=_condition(context, tree.left), expression=_condition(context, tree.right))
    return tree_of(context.translator.condition(tree))


def _join(context: SelectContext, join: exp.Join) -> exp.Join:
    names, before = context.names, len(context.names.slots)
    lineage, natural, only_tests = context.statement.lineage, join.method == "NATURAL", join.kind in ("SEMI", "ANTI")
    with lineage.paused() if only_tests else nullcontext():
        table = context.statement.table(join.this, names)
    if only_tests:
        lineage.tested |= table.origin.reads - context.origin.reads
    context.tables.append(table)
    shared = [each.name for each in join.args.get("using") or []]
    if natural:
        shared = [slot.output.name for slot in names.slots[before:] if names.places(slot.output.name)[0] < before]
    tests = [join.args["on"]] if join.args.get("on") else []
    pairs = [_pair(names, name, before) for name in shared]
    for pair in pairs:
        kind = exp.GTE if join.method == "ASOF" and pair is pairs[-1] else exp.EQ
        tests.append(kind(this=names.reference(pair[0]), expression=names.reference(pair[1])))
    if natural and not tests:
        raise MigrateError("has a NATURAL JOIN of tables that share no column. Write ON.")
    on = _condition(context, exp.and_(*tests)) if tests else None
    for left, right in pairs:
        if join.side == "FULL":
            either = call("coalesce", names.reference(left), names.reference(right))
            value, failures = context.collected(lambda: context.translator.value(either))  # noqa: B023 - called at once
            names.slots.append(Slot("", replace(names.slots[left].output, origin=None), value, failures))
        for place in {"FULL": (left, right), "RIGHT": (left,)}.get(join.side, (right,)):
            names.hide(place)
    if only_tests:
        del names.slots[before:]
    method = None if natural else join.method or None
    table.join = exp.Join(this=table.tree, on=on, side=join.side or None, kind=join.kind or None, method=method)
    return table.join


def _pair(names: Names, name: str, before: int) -> tuple[int, int]:
    places = names.places(name)
    if len(places) != 2 or not places[0] < before <= places[1]:
        raise MigrateError(f"joins by {name}, which each side must have once. Write ON, with the tables' names.")
    return places[0], places[1]


def _numbered(tree: exp.Expr, columns: list[_Selected]) -> _Selected | None:
    if not (isinstance(tree, exp.Literal) and tree.is_int):
        return None
    if not 1 <= int(tree.name) <= len(columns):
        raise MigrateError(f"groups or orders by column {tree.name}, but has {len(columns)} columns.")
    return columns[int(tree.name) - 1]


def _group(context: SelectContext, group: exp.Group, columns: list[_Selected]) -> exp.Group:
    failures: list[InlineFailure] = []

    def key(tree: exp.Expr) -> exp.Expr:
        if isinstance(tree, GROUPINGS):
            return type(tree)(expressions=[key(part) for part in tree.expressions])
        value, found = _numbered(tree, columns) or context.collected(lambda: context.translator.value(tree))
        failures.extend(found)
        return _typed(value) if value.literal is not None else tree_of(value)

    keys = [key(tree) for tree in group.iter_expressions()]
    context.grouped = {failure.found for failure in failures}
    return exp.Group(expressions=[*keys, *([throwing(failures)] if failures else [])], all=group.args.get("all"))


def _arrange(
    context: SelectContext,
    tree: exp.Select,
    query: exp.Select,
    items: dict[exp.Expr, _Selected],
    columns: list[_Selected],
) -> None:
    """DISTINCT, ORDER BY and LIMIT. There a name means a column of the result, before one of the tables."""
    named = {_name(context.names, item).upper(): column for item, column in items.items()}

    def key(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Var):  # ALL
            return part.copy()
        column = named.get(part.name.upper()) if isinstance(part, exp.Column) and not part.table else None
        column = column or _numbered(part, columns)
        return _typed(or_throw(*column)) if column else context.key(part)

    if distinct := tree.args.get("distinct"):
        on = distinct.args.get("on")
        query.set("distinct", exp.Distinct(on=on and exp.Tuple(expressions=list(map(key, on.expressions or [on])))))
    if order := tree.args.get("order"):
        query.set("order", order := order.copy())
        for each in order.expressions:
            each.set("this", key(each.this))
    for clause in "limit", "offset":
        if given := tree.args.get(clause):
            query.set(clause, given := given.copy())
            for part in "expression", "count":
                if amount := given.args.get(part):
                    given.set(part, context.key(amount))
