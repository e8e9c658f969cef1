"""Expressions in a SELECT: its columns, aggregates, windows and subqueries."""

from functools import cache
from typing import Any

from sqlglot import exp

from migrate.compiler.expressions import (
    AROUND_A_CALL,
    BEYOND_TRY,
    InlineContext,
    InlineFailure,
    Translator,
    Value,
    bare_call,
    call,
    cast,
    first_note,
    operand,
    tree_of,
    varies,
    widen,
)
from migrate.compiler.queries.lineage import FromItem, Origin, as_looked_up, links_of
from migrate.compiler.queries.names import DUCKDB_TYPE, Names, value_column
from migrate.compiler.queries.statement import Statement
from migrate.core import MigrateError, nearest
from migrate.database import connect_for_types
from migrate.functions import BOOLEAN, COUNT, TEXT, Family, MappingFunction, Type, common, list_of, number
from migrate.mapping import quote, render

_IN_A_CALL = (exp.Order, exp.Distinct, exp.IgnoreNulls, exp.RespectNulls)
_COUNTING = ("count", "count_if", "countif", "row_number", "rank", "dense_rank", "ntile")
_JOINING = ("string_agg", "listagg", "group_concat")
_OF_ONE_ROW = ("lag", "lead", "first_value", "last_value", "nth_value")
_PICKING = (*_OF_ONE_ROW, "min", "max", "first", "last", "any_value", "arg_min", "arg_max", "min_by", "max_by", "mode")


@cache
def _aggregates() -> frozenset[str]:
    listed = connect_for_types().sql("SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'")
    return frozenset(name for (name,) in listed.fetchall())


class SelectContext(InlineContext):
    def __init__(self, statement: Statement, names: Names, windows: list[exp.Window]) -> None:
        super().__init__()
        self.statement, self.names = statement, names
        self.windows = {window.name.upper(): window for window in windows}
        self.translator = Translator(self, statement.symbols)
        self.aliases: dict[str, tuple[Value, list[InlineFailure]]] = {}
        self.grouped: set[exp.Expr] = set()  # the failures of GROUP BY's keys, which throw there
        self.tables: list[FromItem] = []
        self.aggregates: list[exp.Expr | None] = []  # for each that is not over a window: its FILTER's condition
        self.in_columns = False  # while the columns of the result are translated
        self.subquery_links: list[exp.Expr] = []  # to the rows that gave those columns their values

    @property
    def origin(self) -> Origin:
        return Origin.of_all(table.origin for table in self.tables)

    def failing(self, value: Value, failures: list[InlineFailure]) -> Value:
        return super().failing(value, self.ungrouped(failures))

    def ungrouped(self, failures: list[InlineFailure]) -> list[InlineFailure]:
        return [failure for failure in failures if failure.found not in self.grouped]

    def name(self, column: exp.Column) -> Value:
        slot = self.names.find(column)
        if slot is None and not column.table and column.name.upper() in self.aliases:
            return self.failing(*self.aliases[column.name.upper()])
        if column.db or (slot := slot or self.names.find_outside(column)) is None:
            raise self.names.unknown(column, list(self.aliases))
        self.statement.read.add(slot.output.origin)
        return self.failing(slot.value, slot.failures)

    def special(self, tree: exp.Expr) -> Value | None:
        if isinstance(tree, exp.Query | exp.Exists) or _subquery_beside(tree):
            return self._subquery(tree)
        if not isinstance(called := bare_call(tree), exp.Anonymous):
            return None
        name = called.name.lower()
        function = self.statement.symbols.functions.get(name)
        if isinstance(function, MappingFunction) and not function.in_queries:
            raise MigrateError(f"{name}() belongs in a rule. In a query, use a join or row_number().")
        if name in ("reservoir_quantile", "approx_quantile"):
            raise MigrateError(varies(quote(tree)))
        if name in ("avg", "mean"):
            total, count = (_renamed(tree, to) for to in ("sum", "count"))
            return self.translator.value(exp.Div(this=total, expression=call("nullif", count, 0)))
        if name in ("unnest", "generate_subscripts", "array", "grouping"):
            return self._over_rows(name, called)
        if called is tree and (name not in _aggregates() or name in self.translator.symbols.macros):
            return None
        return self._aggregate(name, tree)

    def duckdb_type(self, tree: exp.Expr) -> Any:
        columns: dict[exp.Expr, str] = {}

        def as_column(node: exp.Expr) -> exp.Expr:
            return exp.column(columns.setdefault(node, f"p{len(columns)}")) if node.meta_get(DUCKDB_TYPE) else node

        asked = render(tree.transform(as_column))
        given = "".join(f", CAST(NULL AS {node.meta[DUCKDB_TYPE]}) AS {name}" for node, name in columns.items())
        return self.statement.database.sql(f"SELECT {asked} FROM (SELECT 0{given})").types[0]

    def key(self, tree: exp.Expr) -> exp.Expr:
        """What chooses or orders rows can have no failure, since no one row of the result would show it."""
        return tree_of(self.strictly(lambda: self.translator.value(tree)))

    def _aggregate(self, name: str, tree: exp.Expr) -> Value:
        """It stays as it is, around its translated parts. It is damaged if a value that it covers is."""
        rebuilt = called = tree.copy()
        over_window = False
        while isinstance(called, AROUND_A_CALL):
            self._translate_keys(called)
            called, over_window = called.this, over_window or isinstance(called, exp.Window)
        if not over_window:
            self.aggregates.append(rebuilt.expression.this if isinstance(rebuilt, exp.Filter) else None)
        arguments: list[tuple[exp.Expr, Value]] = []
        failures = []
        for place, argument in enumerate(list(self._arguments(called))):
            value, found = self.collected(lambda: self._argument(name, place, argument))  # noqa: B023 - called at once
            if place == 2 and name in ("lag", "lead"):
                (first, value), both = self.translator.alike([arguments[0][1], value], tree)
                arguments[0], value = (arguments[0][0], widen(first, both)), widen(value, both)
            arguments.append((argument, value))
            failures += found
        for argument, value in arguments:
            argument.replace(tree_of(value))
        values = [value for _, value in arguments]
        if name in ("median", "quantile_cont") and values and values[0].type.exact:
            raise MigrateError(f"{name}() rounds. Use quantile_disc(), which picks one of the values.")
        value = self.translator.typed(rebuilt, values, tree)
        of = _narrowed_type(name, value.type, values)
        result = _opaque(value.tree if of.sql == value.type.sql else cast(value, of), of)
        return self.failing(result, [InlineFailure(_covered_note(name, rebuilt, failures))] if failures else [])

    def _argument(self, name: str, place: int, tree: exp.Expr) -> Value:
        if name == "sum" and not isinstance(tree, exp.Predicate):
            return operand(self.translator, tree)
        return self.translator.text(tree) if name in _JOINING and place == 0 else self.translator.value(tree)

    def _arguments(self, holder: exp.Expr) -> list[exp.Expr]:
        found = []
        for argument in holder.expressions if isinstance(holder, exp.Anonymous | exp.Distinct) else [holder.this]:
            if isinstance(argument, _IN_A_CALL):
                self._translate_keys(argument)
                found += self._arguments(argument)
            elif argument is not None and not isinstance(argument, exp.Star):
                found.append(argument)
        return found

    def _translate_keys(self, node: exp.Expr) -> None:
        if isinstance(node, exp.Window):
            self._write_out(node)
        keys = [*(node.args.get("partition_by") or []), *([node.expression.this] if type(node) is exp.Filter else [])]
        for order in node, node.args.get("order"), node.args.get("expression"):
            keys += [each.this for each in order.expressions] if isinstance(order, exp.Order) else []
        for key in keys:
            key.replace(self.key(key))
        frame = node.args.get("spec")
        for bound in list(frame.iter_expressions()) if frame else []:
            if not isinstance(bound, exp.Var):
                bound.replace(self.key(bound))

    def _write_out(self, window: exp.Window) -> None:
        """A window that names another takes its parts."""
        for _ in range(len(self.windows) + 1):
            if not (name := window.alias):
                return
            if (named := self.windows.get(name.upper())) is None:
                raise MigrateError(f"unknown window {name}. {nearest(name, self.windows)}")
            window.set("alias", None)
            for part, given in named.copy().args.items():
                if given and part != "this" and not window.args.get(part):
                    window.set(part, given)
        raise MigrateError("has windows that name each other in a circle.")

    def _over_rows(self, name: str, tree: exp.Anonymous) -> Value:
        if not tree.expressions:
            raise MigrateError(f"{name}() needs an argument.")
        if name == "grouping":
            keys = [self.collected(lambda: self.translator.value(key))[0] for key in tree.expressions]  # noqa: B023
            return _opaque(call(name, *keys), COUNT)
        if name == "array":
            query, [of] = self._inner(tree.expressions[0], 1)
            if (lineage := self.statement.lineage).following and self.in_columns:
                lineage.lost |= lineage.origin_of(query).reads - self.origin.reads
            return _opaque(exp.Anonymous(this=name, expressions=[query]), list_of(of))
        items = self.strictly(lambda: self.translator.value(tree.expressions[0]))
        if items.type.item is None:
            raise MigrateError(f"`{quote(tree)}` needs a list, not {items.type}.")
        return _opaque(call(name, items), items.type.item) if name == "unnest" else _opaque(call(name, items, 1), COUNT)

    def _subquery(self, tree: exp.Expr) -> Value:
        if isinstance(tree, exp.Query):
            return self._one_value(tree)
        if isinstance(tree, exp.Exists):
            return _opaque(exp.Exists(this=self._inner(tree.this, None)[0]), BOOLEAN)
        sought = tree.this.expressions if isinstance(tree.this, exp.Tuple) else [tree.this]
        values = [self.translator.value(each) for each in sought]
        query, types = self._inner(_subquery_beside(tree) or tree, len(values))
        for value, of in zip(values, types, strict=True):
            self.translator.alike([value, Value(exp.Null(), of)], tree)
        this = exp.Tuple(expressions=list(map(tree_of, values))) if len(values) > 1 else tree_of(values[0])
        if isinstance(tree, exp.In):
            return _opaque(exp.In(this=this, query=exp.Subquery(this=query)), BOOLEAN)
        return _opaque(type(tree)(this=this, expression=type(tree.expression)(this=query)), BOOLEAN)

    def _one_value(self, tree: exp.Query) -> Value:
        lineage = self.statement.lineage
        if not (lineage.following and self.in_columns):
            query, [of] = self._inner(tree, 1)
            lineage.blended |= lineage.origin_of(query).reads
            return _opaque(exp.Subquery(this=query), of)
        searches = len(lineage.searches)
        query, [of] = self._translated(tree, 1)
        rows, origin = self.statement.as_rows(query), lineage.origin_of(query)
        if origin.files <= self.origin.files:  # its rows are followed by the SELECT around it
            lineage.blended |= origin.reads
            del lineage.searches[searches:]
        else:
            beside_every_row = self.tables and isinstance(rows, exp.Table)
            self.subquery_links.append(as_looked_up(links_of(rows)) if beside_every_row else links_of(rows))
        return _opaque(exp.select(value_column(0)).from_(rows).subquery(), of)

    def _inner(self, tree: exp.Expr, columns: int | None) -> tuple[exp.Query, list[Type]]:
        """A subquery whose rows go into no row of the result."""
        lineage = self.statement.lineage
        with lineage.paused():
            query, types = self._translated(tree, columns)
        if lineage.following:
            lineage.tested |= lineage.origin_of(query).reads - self.origin.reads
        return query, types

    def _translated(self, tree: exp.Expr, columns: int | None) -> tuple[exp.Query, list[Type]]:
        query, outputs = self.statement.query(tree, self.names, strict=True)
        if columns not in (None, len(outputs)):
            raise MigrateError(f"`{quote(tree)}` gives {len(outputs)} columns, where {columns} can stand.")
        return query, [output.type for output in outputs]


def _subquery_beside(tree: exp.Expr) -> exp.Expr | None:
    """That of IN, ANY or ALL."""
    if isinstance(tree, exp.In):
        return tree.args.get("query")
    compared = tree.expression if isinstance(tree, exp.Binary) and isinstance(tree, exp.Predicate) else None
    return compared.this if isinstance(compared, exp.Any | exp.All) and isinstance(compared.this, exp.Query) else None


def _opaque(tree: exp.Expr, of: Type) -> Value:
    """SQL that is never looked into again."""
    tree.meta.update({DUCKDB_TYPE: of.sql, BEYOND_TRY: True})
    return Value(tree, of)


def _narrowed_type(name: str, found: Type, values: list[Value]) -> Type:
    first = values[0].type if values else found
    if name in _COUNTING:
        return COUNT
    if name == "sum" and first.exact:
        # Its own type of 38 digits would leave no room for the places of a quotient.
        return number(first.digits + COUNT.digits, first.scale)
    if name in ("list", "array_agg") and found.family is Family.LIST:
        return list_of(first)
    picked = common([first, *(value.type for value in values[2:] if name in ("lag", "lead"))])
    return picked if name in _PICKING and picked and picked.sql == found.sql else found


def _renamed(tree: exp.Expr, to: str) -> exp.Expr:
    copy = tree.copy()
    bare_call(copy).set("this", to)
    return copy


def _covered_note(name: str, aggregate: exp.Expr, failures: list[InlineFailure]) -> exp.Expr:
    """The note of the one row that the aggregate picks, or else of any of the rows that it covers."""
    called, note = bare_call(aggregate), first_note(failures)
    skips = aggregate.find(exp.IgnoreNulls) or any(isinstance(each, _IN_A_CALL) for each in called.expressions)
    picks = name in _OF_ONE_ROW and not skips and len(called.expressions) < 3
    tree = call(name, note, *called.expressions[1:]) if picks else call("min", note)
    around = called.parent
    while around is not None and called is not aggregate:
        if isinstance(around, exp.Window | exp.Filter):
            outer = around.copy()
            outer.set("this", tree)
            if name == "lead" and not picks and isinstance(outer, exp.Window):
                outer.set("order", None)  # it looks beyond the frame
            tree = outer
        called, around = around, around.parent
    return _opaque(tree, TEXT).tree
