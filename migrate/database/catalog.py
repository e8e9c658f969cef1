"""Finds tables, and describes them from the driver's metadata."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from migrate.core import MigrateError, Mistakes, nearest
from migrate.database.columns import SqlColumn
from migrate.database.connection import Connection, Product, TextRow
from migrate.database.ibm_i import HostCatalog, UnlistedMembers
from migrate.database.pool import ConnectionOptions, ConnectionPool
from migrate.database.table import CatalogTable
from migrate.layout import Layout

log = logging.getLogger("migrate")

_NAME = r'\s*("(?:[^"]|"")+"|[^"./]+?)\s*'
_QUALIFIED = re.compile(rf"(?:{_NAME}[./])?{_NAME}")
_WILDCARDS = {"*": ".*", "%": ".*", "?": "."}
_DELETE_ACTIONS = ("0", "2", "4")  # cascade, set null, set default
_CURRENT_SCHEMA = {
    Product.IBM_I: "SELECT CURRENT SCHEMA FROM SYSIBM.SYSDUMMY1",
    Product.DB2: "SELECT CURRENT SCHEMA FROM SYSIBM.SYSDUMMY1",
    Product.DERBY: "VALUES CURRENT SCHEMA",
    Product.H2: "SELECT CURRENT_SCHEMA",
    Product.POSTGRESQL: "SELECT CURRENT_SCHEMA",
}

# Of the servers with hidden columns. Db2 has one catalog on z/OS, and another elsewhere.
_ALL_COLUMNS = {
    Product.H2: ["SELECT * FROM INFORMATION_SCHEMA.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"],
    Product.DB2: [
        "SELECT COLNAME AS COLUMN_NAME, COLNO + 1 AS ORDINAL_POSITION, NULLS AS IS_NULLABLE FROM SYSCAT.COLUMNS"
        " WHERE TABSCHEMA = ? AND TABNAME = ?",
        "SELECT NAME AS COLUMN_NAME, COLNO AS ORDINAL_POSITION, NULLS AS IS_NULLABLE FROM SYSIBM.SYSCOLUMNS"
        " WHERE TBCREATOR = ? AND TBNAME = ?",
    ],
}


def inspect_tables(
    options: ConnectionOptions, patterns: Sequence[str], password_variable: str = "MIGRATE_PASSWORD"
) -> list[Layout]:
    """Layouts for each LIB.TABLE, LIB.CUST* or LIB. With no pattern, for the connection's own library."""
    with closing(ConnectionPool(options, Path(), password_variable)) as pool:
        tables, mistakes = [], Mistakes()
        pool.run("signing on", lambda connection: None)
        for pattern in patterns or ["*"]:
            with mistakes.collect():
                found, left = pool.run(f"looking for {pattern}", partial(_matching, pattern=pattern))
                tables += found
                if names := ", ".join(table.name for table in left):
                    log.warning("Left out, as views, logical files or source files: %s. Name one to inspect it.", names)
        mistakes.raise_any()
        unique = {str(table): table for table in tables}.values()
        return [pool.run(f"describing {table}", partial(_inspect, table=table)) for table in unique]


def matching_tables(options: ConnectionOptions, pattern: str) -> tuple[list[CatalogTable], list[CatalogTable]]:
    """Those that hold data of their own, and the others. They are not described yet."""
    with closing(ConnectionPool(options, Path())) as pool:
        pool.run("signing on", lambda connection: None)
        return pool.run(f"looking for {pattern}", partial(_matching, pattern=pattern))


def _inspect(connection: Connection, table: CatalogTable) -> Layout:
    table = _described(connection, table)
    try:
        table = HostCatalog(connection).with_members(table)
    except UnlistedMembers as error:  # its layout is right all the same
        log.warning("%s", error)
        return table.layout()
    if table.members == ():
        log.warning("%s has no member, and so no rows.", table)
    elif table.rows is None and not table.is_view:
        counted = connection.records_if_allowed(
            f"SELECT COUNT(*) AS N FROM {connection.quoted(table.schema, table.name)}"
        )
        table = replace(table, rows=int(counted[0]["N"] or 0) if counted else None)
    return table.layout()


def find_table(connection: Connection, typed: str, *, anywhere: bool = True) -> CatalogTable:
    """LIB.NAME, LIB/NAME or NAME, in any letter case unless it is in double quotes.

    A bare name is sought in the connection's own library first, and then, with `anywhere`, in all the others.
    """
    schema, name = _split(typed)
    here = schema or _current_schema(connection)
    found = _named(connection, here, name) if here else []
    if not found and not schema and (anywhere or not here):
        found = _named(connection, None, name)
    if len(found) > 1:
        raise MigrateError(f"{typed} could be {' or '.join(map(str, found[:10]))}. Give its library too.")
    if found:
        return found[0]
    others = _in_schema(connection, here) if here else []
    if schema and not others:
        raise MigrateError(f"there is no table {typed}: library {schema} is missing, empty, or kept from this user.")
    advice = nearest(name, (table.name for table in others)) if others else "Name it as LIBRARY.TABLE."
    raise MigrateError(f"there is no table {typed}, or it is kept from this user. {advice}")


def _matching(connection: Connection, pattern: str) -> tuple[list[CatalogTable], list[CatalogTable]]:
    schema, name = _split(pattern)
    if name.startswith('"') or not _WILDCARDS.keys() & set(name):
        here = None if schema else _current_schema(connection)
        is_table_here = here and _named(connection, here, name)
        if schema or is_table_here or not _in_schema(connection, name):
            return [find_table(connection, pattern)], []
        schema, name = name, "*"
    schema = schema or _current_schema(connection)
    wanted = re.compile("".join(_WILDCARDS.get(letter, re.escape(letter)) for letter in name), re.IGNORECASE)
    matches = [table for table in _in_schema(connection, schema or '"%"') if wanted.fullmatch(table.name)]
    not_data = HostCatalog(connection).source_files(matches[0].schema) if matches else set()
    left = [table for table in matches if table.is_view or table.name in not_data]
    if len(left) == len(matches):
        raise MigrateError(f"no table matches {pattern}. Give LIBRARY, LIBRARY.TABLE or a pattern like LIBRARY.CUST*.")
    return sorted((table for table in matches if table not in left), key=str), left


def _split(typed: str) -> tuple[str | None, str]:
    parts = _QUALIFIED.fullmatch(typed)
    if not parts:
        raise MigrateError(
            f"{typed} is not a table's name. Write LIBRARY.TABLE, with double quotes around an odd name."
        )
    return parts[1], parts[2]


def _spellings(name: str) -> list[str]:
    if name.startswith('"'):
        return [name[1:-1].replace('""', '"')]
    return list(dict.fromkeys([name, name.upper(), name.lower()]))


def _current_schema(connection: Connection) -> str | None:
    found = connection.product in _CURRENT_SCHEMA and connection.records_if_allowed(_CURRENT_SCHEMA[connection.product])
    name = next(iter(found[0].values())) if found else None
    return '"' + name.rstrip().replace('"', '""') + '"' if name and name.strip() != "*LIBL" else None


def _listed(connection: Connection, schema: str | None, name: str) -> list[CatalogTable]:
    """The driver takes patterns, so ORD_H also finds ORDXH."""
    tables = []
    for _, owner, table, kind, remarks, *_ in _by_position(connection.metadata("tables", schema, name)):
        if schema in (None, "%", owner) and name in ("%", table) and not re.search("INDEX|SEQUENCE|TYPE", kind):
            tables.append(CatalogTable(owner or None, table, is_view="TABLE" not in kind, text=remarks))
    return tables


def _in_schema(connection: Connection, schema: str) -> list[CatalogTable]:
    return next(filter(None, (_listed(connection, spelling, "%") for spelling in _spellings(schema))), [])


def _named(connection: Connection, schema: str | None, name: str) -> list[CatalogTable]:
    for owner in _spellings(schema) if schema else [None]:
        for spelling in _spellings(name):
            if found := _listed(connection, owner, spelling):
                return found
    if schema is None or name.startswith('"'):
        return []
    if long_name := HostCatalog(connection).long_name(_spellings(schema)[0].upper(), name.upper()):
        return _listed(connection, *long_name)
    return [table for table in _in_schema(connection, schema) if table.name.upper() == name.upper()]


def _by_position(records: Iterable[TextRow]) -> list[list[str]]:
    return [[(value or "").rstrip() for value in record.values()] for record in records]


def _columns_of(connection: Connection, table: CatalogTable) -> tuple[SqlColumn, ...]:
    columns = []
    listed = connection.metadata("columns", table.schema, table.name)
    for record, values in zip(listed, _by_position(listed), strict=True):
        _, owner, name, column, code, type_name, size, _, scale, _, nullable, remarks, *_ = values
        if (owner or None, name) == (table.schema, table.name):
            guessed = record.get("TYPMOD") == "-1"  # PostgreSQL's ODBC driver makes up a size where there is none
            may_be_null = nullable != "0" or table.is_view
            sizes = 0 if guessed else int(size or 0), int(scale or 0)
            columns.append(SqlColumn(column, int(code), type_name, *sizes, may_be_null, remarks))
    if not columns and table.is_view:  # an alias has none of its own
        columns = connection.describe(f"SELECT * FROM {connection.quoted(table.schema, table.name)}")
    if not columns:
        raise MigrateError(f"{table} shows no columns. Ask for authority to it for this user.")
    return connection.with_source_types(
        connection.quoted(table.schema, table.name), _with_hidden(connection, table, columns)
    )


def _with_hidden(connection: Connection, table: CatalogTable, shown: list[SqlColumn]) -> list[SqlColumn]:
    """A driver may leave out the columns that SELECT * does. The server's own catalog has them."""
    entries: Sequence[Mapping[str, str | None]] = HostCatalog(connection).column_entries(table)
    for query in _ALL_COLUMNS.get(connection.product, ()):
        entries = entries or connection.records_if_allowed(query, [table.schema or "", table.name]) or []
    known, columns = {column.name.upper() for column in shown}, list(shown)
    hidden = [entry for entry in entries if str(entry["COLUMN_NAME"]).upper() not in known]
    for entry in sorted(hidden, key=_position):
        name = connection.quoted(entry["COLUMN_NAME"])
        [column] = connection.describe(f"SELECT {name} FROM {connection.quoted(table.schema, table.name)}")
        columns.insert(_position(entry) - 1, replace(column, nullable=entry.get("IS_NULLABLE") not in ("N", "NO")))
    return columns


def _position(entry: Mapping[str, str | None]) -> int:
    return int(entry.get("ORDINAL_POSITION") or 0)


def describe(connection: Connection, table: CatalogTable) -> CatalogTable:
    return HostCatalog(connection).with_members(_described(connection, table))


def _described(connection: Connection, table: CatalogTable) -> CatalogTable:
    columns = _columns_of(connection, table)
    key = _unique_key(connection, table, columns)
    return HostCatalog(connection).enrich(replace(table, columns=columns, key=key, unique=bool(key)))


def _unique_key(connection: Connection, table: CatalogTable, columns: Sequence[SqlColumn]) -> tuple[str, ...]:
    if table.is_view:
        return ()
    if primary := _by_position(connection.metadata("primary key", table.schema, table.name)):
        return tuple(column for _, column in sorted((int(values[4]), values[3]) for values in primary))
    # An index may be on an expression, and rows with NULL in a unique one may repeat.
    certain = {column.name for column in columns if not column.nullable}
    return min((key for key in unique_indexes(connection, table) if certain.issuperset(key)), key=len, default=())


def unique_indexes(connection: Connection, table: CatalogTable) -> list[tuple[str, ...]]:
    """The columns of each that covers all rows."""
    indexes = defaultdict(list)
    for values in _by_position(connection.metadata("unique indexes", table.schema, table.name)):
        index, position, column, condition = values[5], values[7], values[8], values[12]
        if column and not condition:
            indexes[index].append((int(position), column))
    return [tuple(column for _, column in sorted(parts)) for _, parts in sorted(indexes.items())]


@dataclass(frozen=True)
class ForeignKey:
    table: CatalogTable  # that has it
    columns: tuple[tuple[str, str], ...]  # its own, each with the one that it refers to
    cascades: bool  # the server deletes or alters its rows when it deletes those that they refer to


def foreign_keys_to(connection: Connection, table: CatalogTable) -> list[ForeignKey]:
    found = defaultdict(list)
    for values in _by_position(connection.metadata("references", table.schema, table.name)):
        other = CatalogTable(values[5] or None, values[6])
        found[other, values[11], values[10] in _DELETE_ACTIONS].append((values[7], values[3]))
    return [ForeignKey(other, tuple(columns), cascades) for (other, _, cascades), columns in found.items()]
