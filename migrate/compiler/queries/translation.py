"""A query's tables: sources, WITH, set operations and subqueries."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import count

import duckdb
from sqlglot import exp

from migrate.compiler.expressions import InlineFailure, SymbolTable, Value, cast, convert, tree_of, widen
from migrate.compiler.queries import clauses, lineage, recursion, rewrites
from migrate.compiler.queries.context import SelectContext
from migrate.compiler.queries.lineage import ID, LINKS, FromItem, Lineage, Origin
from migrate.compiler.queries.names import Names, QueryColumn, note_column, value_column
from migrate.compiler.queries.statement import Statement, Translated
from migrate.core import MigrateError, nearest
from migrate.database import first_line
from migrate.functions import BIGINT, Family, Type, common, decimal, of_column
from migrate.layout import Schema
from migrate.mapping import parse, quote, render

SourceColumns = Collection[tuple[str, str]]

_MODIFIERS = ("order", "limit", "offset")


@dataclass(frozen=True)
class Selection:
    sql: str
    outputs: list[QueryColumn]
    reads: dict[str, list[str]]  # the columns of each source
    recurs: bool
    lineage: Lineage
    origin: Origin


def source_table(number: int) -> str:
    return f"source_{number}"


def parse_query(text: str, names: Collection[str] = ()) -> exp.Expr:
    tree = parse(text, names)
    if not isinstance(tree, exp.Query | exp.Pivot | exp.Values):
        raise MigrateError("should be one SELECT.")
    return tree


def tables_named(tree: exp.Expr, declared: list[str]) -> list[str]:
    own = {cte.alias.upper() for cte in tree.find_all(exp.CTE)}
    declared_as = {name.upper(): str(name) for name in declared}
    named = [table for table in tree.find_all(exp.Table) if isinstance(table.this, exp.Identifier)]
    for table in named:
        if table.db or table.name.upper() not in {*own, *declared_as}:
            raise MigrateError(
                f"unknown source {exp.table_name(table)}. {nearest(table.name, declared)}"
                " Without a `connection`, a query reads only the mapping's sources."
            )
    return list(dict.fromkeys(declared_as[table.name.upper()] for table in named if table.name.upper() in declared_as))


def translate_query(
    tree: exp.Expr,
    schemas: list[Schema],
    symbols: SymbolTable,
    ignored: SourceColumns,
    origins: Mapping[str, Origin],
    damaged: SourceColumns,
    following: bool,
) -> Selection:
    """`damaged` are the columns in which damaged values were found, once the rows have been read."""
    tables = {source_table(number): schema for number, schema in enumerate(schemas)}
    keys = {
        table: frozenset(value_column(schema.names.index(name)) for name in schema.key if schema.unique)
        for table, schema in tables.items()
    }
    rows = Lineage({table: origins[schema.name] for table, schema in tables.items()}, keys, following=following)
    statement = StatementTranslator({each.name: _outputs(each, ignored, damaged) for each in schemas}, symbols, rows)
    query, outputs = statement.query(tree, Names())
    for number, schema in enumerate(schemas):
        columns = [f"NULL::{of_column(each).sql} {value_column(place)}" for place, each in enumerate(schema.columns)]
        columns += [f"'' {note_column(place)}" for place in range(len(columns))] + [f"0::BIGINT {ID}"]
        statement.database.execute(f"CREATE TEMP VIEW {source_table(number)} AS SELECT {', '.join(columns)}")
    recursion.limit_recursion(statement.database)
    text = render(query)
    try:
        for name, step in rows.steps.items():
            statement.database.execute(f"CREATE TEMP VIEW {name} AS SELECT *, 0::BIGINT {ID} FROM ({step.rows})")
        statement.database.execute(f"DESCRIBE {text}")
    except duckdb.Error as error:
        if "GROUP BY" in str(error) and "aggregate function" in str(error):
            raise MigrateError("has a column that is neither in GROUP BY nor in an aggregate. Add it to one.") from None
        raise MigrateError(f"makes no sense to DuckDB: {first_line(error)}.") from None
    reads = {each.name: [name for name in each.names if (each.name, name) in statement.read] for each in schemas}
    return Selection(text, outputs, reads, statement.recurs, rows, rows.origin_of(query))


class StatementTranslator(Statement):
    def __init__(self, sources: dict[str, list[QueryColumn]], symbols: SymbolTable, rows: Lineage) -> None:
        super().__init__(symbols, rows)
        self.recurs = False
        self._aliases = (f"t{number}" for number in count())
        self._sources = {name.upper(): (source_table(number), sources[name]) for number, name in enumerate(sources)}

    def query(self, tree: exp.Expr, outer: Names, *, strict: bool = False) -> Translated:
        names, ctes = Names(outer), tree.args.get("with_")
        tables = [made for cte in ctes.expressions if (made := self._cte(cte, names, ctes.recursive))] if ctes else []
        if isinstance(tree, exp.Select):
            query, outputs = clauses.select(self, tree, names, strict)
        elif any(tree.args.get(part) for part in _MODIFIERS):
            inner = tree.copy()
            modifiers = {part: inner.args.pop(part, None) for part in _MODIFIERS}
            inner.set("with_", None)
            around = exp.Select(expressions=[exp.Star()], from_=exp.From(this=exp.Subquery(this=inner)), **modifiers)
            query, outputs = clauses.select(self, around, names, strict)
        elif isinstance(tree, exp.SetOperation):
            query, outputs = self._set_operation(tree, names, strict)
        elif isinstance(tree, exp.Values):
            query, outputs = self._values(tree, names)
        elif isinstance(tree, exp.Pivot):
            query, outputs = self._reshaped(tree, tree.this, names, strict)
        elif isinstance(tree, exp.Subquery):
            query, outputs = self.query(tree.this, names, strict=strict)
        elif isinstance(tree, exp.Table):  # joins in brackets
            table = tree.copy()
            joins = table.args.pop("joins", None)
            whole = exp.Select(expressions=[exp.Star()], from_=exp.From(this=table), joins=joins)
            query, outputs = clauses.select(self, whole, names, strict)
        else:
            raise MigrateError(f"`{quote(tree)}` should be a SELECT.")
        if tables:
            query = exp.select("*").from_(query.subquery(copy=False)) if query.args.get("with_") else query
            query.set("with_", exp.With(expressions=tables, recursive=ctes and ctes.recursive))
        return query, outputs

    def table(self, tree: exp.Expr, names: Names) -> FromItem:
        if tree.args.get("sample"):
            raise MigrateError("takes a sample, which varies between runs. Use `where`.")
        label: exp.Expr = tree
        found: exp.Expr
        if pivots := tree.args.get("pivots"):
            plain, label = tree.copy(), pivots[-1]
            plain.set("pivots", [pivot.copy() for pivot in pivots[:-1]])
            found, outputs = self._reshaped(pivots[-1], plain, names, False)
        elif isinstance(tree, exp.Table) and isinstance(tree.this, exp.Identifier):
            if (known := names.table(tree.name) or self._sources.get(tree.name.upper())) is None:
                raise MigrateError(f"reads {tree.name} before WITH has made it. Move it up, or write WITH RECURSIVE.")
            found, outputs = exp.table_(known[0]), known[1]
        elif isinstance(tree, exp.Subquery | exp.Values) or isinstance(tree.this, exp.Subquery):
            found, outputs = self.query(tree.this if isinstance(tree, exp.Lateral) else tree, names)
        else:
            found, outputs = self.query(rewrites.rows_of_list(tree), names)
        found, alias = self.as_rows(found) if isinstance(found, exp.Query) else found, next(self._aliases)
        found.set("alias", exp.TableAlias(this=exp.to_identifier(alias)))
        called = label.alias or (tree.name if isinstance(tree, exp.Table) else "")
        names.add(called, alias, _renamed(outputs, label))
        return self.lineage.add_table(found, [output.name for output in outputs])

    def _reshaped(self, pivot: exp.Pivot, table: exp.Expr, names: Names, strict: bool) -> Translated:
        own = Names(names)
        with self.lineage.paused():
            self.table(table, own)
        return self.query(rewrites.reshaped(pivot, table, own), names, strict=strict)

    def _cte(self, cte: exp.CTE, names: Names, recursive: bool) -> exp.CTE | None:
        """None if it has become a step."""
        name, body = next(self._aliases), cte.this.unnest()
        calls_itself = any(table.name.upper() == cte.alias.upper() for table in body.find_all(exp.Table))
        if recursive and calls_itself and isinstance(body, exp.Union):
            if cte.args.get("key_expressions") or any(map(body.args.get, (*_MODIFIERS, "with_", "by_name"))):
                raise MigrateError(
                    f"{cte.alias} is recursive, so it cannot have USING KEY, BY NAME, or a WITH, ORDER BY or LIMIT of"
                    " its own. End it with a `where`, and order its rows where they are read."
                )
            with self.lineage.paused():
                query, outputs = self._recursive(cte, name, body, names)
            if self.lineage.following:
                self.lineage.lost |= self.lineage.origin_of(query).reads
            whole: exp.Query = (
                exp.select("*", lineage.no_links().as_(LINKS)).from_(name).with_(name, query, recursive=True)
            )
        else:
            query, outputs = self.query(body, names)
            whole, outputs = query, _renamed(outputs, cte)
        if self.lineage.following and self.lineage.stands_alone(whole):
            names.tables[cte.alias.upper()] = self.lineage.add_step(whole).name, outputs
            return None
        if self.lineage.following:
            self.lineage.lost |= self.lineage.origin_of(query).reads
        names.tables[cte.alias.upper()] = name, outputs
        return exp.CTE(this=query, alias=exp.TableAlias(this=exp.to_identifier(name)))

    def _recursive(self, cte: exp.CTE, name: str, body: exp.Union, names: Names) -> Translated:
        # Its first part settles the types, so they need room for whatever the rounds make of the values.
        first = self.query(body.left, names, strict=True)
        outputs = _renamed([replace(each, type=_widest(each.type)) for each in first[1]], cte)
        names.tables[cte.alias.upper()] = name, outputs
        rest = self.query(body.right, names, strict=True)
        _same_width(first[1], rest[1])
        left, right = (self._shaped_as(outputs, part, list(range(len(outputs)))) for part in (first, rest))
        right.set("where", recursion.within_limits(name, outputs))
        self.recurs = True
        return exp.Union(this=left, expression=right, distinct=body.args.get("distinct")), outputs

    def _set_operation(self, tree: exp.SetOperation, names: Names, strict: bool) -> Translated:
        chain = [tree]
        while _continues(chain[-1].left, tree):
            chain.append(chain[-1].left)  # type: ignore[arg-type]
        strict = strict or not isinstance(tree, exp.Union) or bool(tree.args.get("distinct"))
        sides = [chain[-1].left, *(link.right for link in reversed(chain))]
        parts = [self.query(side, names, strict=strict) for side in sides]
        columns: dict[int | str, dict[int, int]] = {}  # each column's place in each of the parts
        for number, (_, given) in enumerate(parts):
            if not tree.args.get("by_name"):
                _same_width(parts[0][1], given)
            for place, output in enumerate(given):
                columns.setdefault(output.name.upper() if tree.args.get("by_name") else place, {})[number] = place
        outputs = [_united([parts[number][1][place] for number, place in each.items()]) for each in columns.values()]
        shaped = [
            self._shaped_as(outputs, part, [each.get(n) for each in columns.values()]) for n, part in enumerate(parts)
        ]
        kind, distinct, width = type(tree), bool(tree.args.get("distinct")), len(outputs)
        if not self.lineage.following:
            return _chained(kind, shaped, distinct), outputs
        if kind is exp.Union:
            united = _chained(kind, shaped, False)
            return self.lineage.without_repeats(united, width, {}) if distinct else united, outputs
        values = lineage.value_columns(width)
        result = _chained(kind, [exp.select(*values).from_(side.subquery()) for side in shaped], distinct)
        giving = _chained(exp.Union, shaped[:1] if kind is exp.Except else shaped, False)
        return self.lineage.merge(result, giving, values, values), outputs

    def _shaped_as(
        self, outputs: list[QueryColumn], part: Translated, places: list[int | None] | list[int]
    ) -> exp.Select:
        """A part of a set operation with the columns and types of the whole. DuckDB's own choice could round."""
        names, alias = Names(), next(self._aliases)
        names.add("", alias, part[1])
        context = SelectContext(self, names, [])
        columns: list[tuple[Value, list[InlineFailure]]] = []
        for output, place in zip(outputs, places, strict=True):
            slot = None if place is None else names.slots[place]
            value = slot.value if slot else Value(exp.Null(), output.type)
            _united([output, replace(output, type=value.type)])
            fitted = convert(context, value, output.type) if value.type.exact else value
            failures = (slot and slot.failures) or [InlineFailure(cast(exp.Null(), "VARCHAR"))] * output.fallible
            columns.append((Value(fitted.tree, output.type), failures))
        links = [exp.column(LINKS, alias)] if self.lineage.following else []
        return exp.Select(
            expressions=[*clauses.projected(columns), *links], from_=exp.From(this=part[0].subquery(alias, False))
        )

    def _values(self, tree: exp.Values, names: Names) -> Translated:
        context = SelectContext(self, names, [])
        rows = [[context.translator.value(cell) for cell in row.expressions or [row]] for row in tree.expressions]
        if not rows or any(len(row) != len(rows[0]) for row in rows):
            raise MigrateError("has rows of different lengths in VALUES.")
        columns = [context.translator.alike(list(cells), tree) for cells in zip(*rows, strict=True)]
        widened = [[tree_of(widen(cell, of)) for cell in cells] for cells, of in columns]
        column_names = [value_column(place) for place in range(len(columns))]
        listed = exp.values(list(zip(*widened, strict=True)), next(self._aliases), column_names)
        links = [lineage.no_links().as_(LINKS)] if self.lineage.following else []
        return exp.select("*", *links).from_(listed), [
            QueryColumn(f"col{place}", of) for place, (_, of) in enumerate(columns)
        ]


def _outputs(schema: Schema, ignored: SourceColumns, damaged: SourceColumns) -> list[QueryColumn]:
    origins = [((schema.name, column.name), column) for column in schema.columns]
    return [
        replace(
            QueryColumn(each.name, of_column(each), origin in damaged, each.alias, origin, origin in ignored),
            cells=() if each.decimal is None else (origin,),
        )
        for origin, each in origins
    ]


def _renamed(outputs: list[QueryColumn], table: exp.Expr) -> list[QueryColumn]:
    given = table.alias_column_names
    if len(given) > len(outputs):
        raise MigrateError(f"names {len(given)} columns of {table.alias}, which has {len(outputs)}.")
    return [
        *(replace(each, name=name, alias="") for each, name in zip(outputs, given, strict=False)),
        *outputs[len(given) :],
    ]


def _chained(kind: type[exp.SetOperation], sides: list[exp.Select], distinct: bool) -> exp.Query:
    query: exp.Query = sides[0]
    for side in sides[1:]:
        query = kind(this=query, expression=side, distinct=distinct)
    return query


def _continues(left: exp.Expr, whole: exp.SetOperation) -> bool:
    alike = all(bool(left.args.get(key)) == bool(whole.args.get(key)) for key in ("distinct", "by_name"))
    return type(left) is type(whole) and alike and not any(left.args.get(key) for key in (*_MODIFIERS, "with_"))


def _same_width(one: list[QueryColumn], other: list[QueryColumn]) -> None:
    if len(one) != len(other):
        raise MigrateError(f"puts a SELECT of {len(one)} columns together with one of {len(other)}. Make them alike.")


def _united(outputs: list[QueryColumn]) -> QueryColumn:
    if (both := common([each.type for each in outputs])) is None:
        kinds = " and ".join(dict.fromkeys(str(each.type) for each in outputs))
        raise MigrateError(f"its column {outputs[0].name} mixes {kinds}. Cast one of them.")
    cells = tuple(cell for each in outputs for cell in each.cells) if all(each.cells for each in outputs) else ()
    return QueryColumn(outputs[0].name, both, any(each.fallible for each in outputs), cells=cells)


def _widest(of: Type) -> Type:
    if of.exact:
        return BIGINT if of.family is Family.WHOLE else decimal(38, of.scale)
    return replace(of, length=None, item=of.item and _widest(of.item))
