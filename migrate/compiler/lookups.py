"""lookup(), and the keys by which rows of two sources are matched."""

from sqlglot import exp

from migrate.compiler.builder import NodeBuilder
from migrate.compiler.expressions import Value, call, convert, sql, widen
from migrate.compiler.graph import value_of
from migrate.compiler.nodes import Fetch, Find, LookupTable, Rule, SourceRows, dependencies
from migrate.core import MigrateError
from migrate.functions import BIGINT, BYTES, NULL, Family, Type, common, of_column
from migrate.layout import Column, Schema
from migrate.mapping import LookupReference, named_arguments, positional_arguments, quote

_ORDER = "asc nulls last"
_READ_FROM_TEXT = (Family.WHOLE, Family.DECIMAL, Family.DATE, Family.TIME, Family.TIMESTAMP)


def key_type(one: Type, other: Type, what: str) -> Type:
    """The type in which two keys are compared. Text from a file that declares no types is read as the other's."""
    both = common([one, other])
    for text, typed in (one, other), (other, one):
        if both is None and text.untyped and typed.family in _READ_FROM_TEXT:
            both = typed
    if both is None or both.family in (Family.FLOAT, Family.LIST, Family.OTHER):
        raise MigrateError(f"{what} compares {one} with {other}. Cast one of them, or declare the column's type.")
    return BIGINT if both.family is Family.WHOLE else both


def key_of(builder: NodeBuilder, values: list[Value], types: list[Type]) -> Value:
    """One whole number or string of bytes that is equal just when all the values are. NULL equals nothing."""
    parts = []
    for value, to in zip(values, types, strict=True):
        if value.type.family is Family.TEXT and to.family is not Family.TEXT:
            kept = builder.keep(value)
            parts.append(builder.attempt(lambda: convert(builder, kept, to)))  # noqa: B023 - called at once
        elif value.type.traits.keeps_blanks:
            parts.append(Value(call("rtrim", value, " "), to))
        else:
            parts.append(widen(value, to))
    if len(parts) == 1 and types[0].family in (Family.WHOLE, Family.TEXT, Family.BYTES):
        return parts[0]
    parts = [builder.keep(part) for part in parts]
    # Without a text among them, DuckDB packs short keys into a number.
    encoded = call("create_sort_key", *(piece for part in parts for piece in (part, _ORDER)), "", _ORDER)
    known = exp.and_(*(sql("x is not null", x=part) for part in parts))
    return Value(sql("case when known then encoded end", known=known, encoded=encoded), BYTES)


def _find(builder: NodeBuilder, tree: exp.Expr, schema: Schema) -> Find:
    keys = positional_arguments(tree)[1:]
    given = [builder.keep(builder.translator.value(key)) for key in keys]
    held = [of_column(each) for each in schema.key_columns]
    types = [key_type(value.type, of, f"`{quote(tree)}`") for value, of in zip(given, held, strict=True)]
    table = _table(builder, schema, types)
    inputs = tuple(builder.node(value) for value in [key_of(builder, given, types), *given])
    level, required = builder.rule.level, not named_arguments(tree)
    return builder.add(
        Find(level=level, type=BIGINT, inputs=inputs, guard=builder.guard(), table=table, required=required)
    )


def _fetch(builder: NodeBuilder, find: Find, column: Column) -> Fetch:
    table = find.table
    table.columns[column.name] = builder.graph.stored(table.level, column)
    return Fetch(level=find.level, type=of_column(column), inputs=(find,), table=table, column=column.name)


def lookup_row(builder: NodeBuilder, tree: exp.Expr, schema: Schema) -> Value:
    """The row's number in its source, from 1, as a trace shows it."""
    return Value(sql("found + 1", found=value_of(_find(builder, tree, schema))), BIGINT)


def column_of_row(builder: NodeBuilder, row: Value, column: Column) -> Value:
    """`row` is what `lookup_row` gave."""
    find = next(node for node in dependencies([builder.node(row)]) if isinstance(node, Find))
    return builder.read(builder.graph.add(_fetch(builder, find, column)))


def lookup(builder: NodeBuilder, tree: exp.Expr, wanted: LookupReference) -> Value:
    find = _find(builder, tree, wanted.schema)
    found = value_of(builder.add(_fetch(builder, find, wanted.column)))
    if find.required:
        return found
    missed = sql("found is null", found=value_of(find))
    with builder.only_when(missed):
        otherwise = builder.translator.value(named_arguments(tree)["otherwise"])
    if found.type.untyped and otherwise.type.family in _READ_FROM_TEXT:
        found = convert(builder, found, otherwise.type) if otherwise.literal is None else found
        otherwise = otherwise if otherwise.literal is None else convert(builder, otherwise, found.type)
    (found, otherwise), both = builder.translator.alike([found, otherwise], tree)
    chosen = sql("case when missed then b else a end", missed=missed, a=widen(found, both), b=widen(otherwise, both))
    return Value(chosen, both)


def _table(builder: NodeBuilder, schema: Schema, types: list[Type]) -> LookupTable:
    compilation, source = builder.compilation, schema.name
    identity = source, *(each.sql for each in types if each is not NULL)
    if identity not in compilation.lookups:
        level = SourceRows(parent=None, source=source)
        columns = [builder.graph.stored(level, schema.find(name)) for name in schema.key]
        builder.graph.stored(level, None)
        keys = NodeBuilder(compilation, Rule("key", source, "", level), routing=True)
        key = keys.node(key_of(keys, [value_of(column) for column in columns], types))
        compilation.lookups[identity] = LookupTable(len(compilation.lookups), level, key, columns)
    return compilation.lookups[identity]
