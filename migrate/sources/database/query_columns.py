"""A query's columns. ODBC and JTOpen 9.4 do not tell their CCSIDs, so they are traced to the catalog's columns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope, build_scope

from migrate.core import MigrateError
from migrate.database import Connection, Product, SqlColumn, describe, find_table, parse_query
from migrate.layout import TEXT_KINDS

ColumnsOf = Callable[[str, str], tuple[SqlColumn, ...]]  # by library and table


def query_columns(connection: Connection, query: str) -> tuple[SqlColumn, ...]:
    columns = connection.describe(query)
    if connection.product is not Product.IBM_I or not any(map(_is_vague, columns)):
        return tuple(columns)

    @cache
    def columns_of(library: str, table: str) -> tuple[SqlColumn, ...]:
        try:
            return describe(
                connection, find_table(connection, connection.quoted(library, table), anywhere=False)
            ).columns
        except MigrateError:
            return ()

    try:
        scope = build_scope(tree) if (tree := parse_query(query)) else None
        origins = [
            _origin(scope, column.name, columns_of) if scope and _is_vague(column) else None for column in columns
        ]
    except SqlglotError:
        return tuple(columns)
    return tuple(
        replace(origin, name=column.name, nullable=True, system_name="", text="") if origin else column
        for column, origin in zip(columns, origins, strict=True)
    )


def _is_vague(column: SqlColumn) -> bool:
    return not column.type_name or (column.kind in TEXT_KINDS and column.ccsid is None)


def _origin(scope: Scope, name: str, columns_of: ColumnsOf) -> SqlColumn | None:
    """The table's column that the scope gives unchanged under this name."""
    if not isinstance(scope.expression, exp.Select) or scope.outer_columns:
        return None
    items = scope.expression.selects
    for item in items:
        if item.alias_or_name == name:
            column = item.unalias()
            return _find(scope, {column.table}, column.name, columns_of) if isinstance(column, exp.Column) else None
    return _find(scope, {item.text("table") for item in items if item.is_star}, name, columns_of)


def _find(scope: Scope, tables: set[str], name: str, columns_of: ColumnsOf) -> SqlColumn | None:
    """An empty name among `tables` stands for all."""
    found: list[SqlColumn] = []
    for alias, (node, source) in scope.selected_sources.items():
        if node.alias_column_names:
            return None
        if not tables & {alias, ""}:
            continue
        if isinstance(source, Scope):
            found += filter(None, [_origin(source, name, columns_of)])
        else:
            found += [each for each in columns_of(source.db, source.name) if name in (each.name, each.system_name)]
    alike = len({(each.field.spelling, each.ccsid) for each in found}) == 1  # a column of USING is in both tables
    return found[0] if alike else None
