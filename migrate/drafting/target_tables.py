"""The target's tables as records, from any database's CREATE TABLE statements or from a database file."""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import duckdb
import sqlglot
from sqlglot import exp

from migrate.core import MigrateError, Place, start_of
from migrate.drafting.one_to_one import field_for, within_limit
from migrate.drafting.origins import RowOrigin
from migrate.layout import Field, Holds, Kind, Layout, parse_type

_Type = exp.DataType.Type
_DIALECTS = ("postgres", "mysql", "tsql", "oracle", "sqlite")
_UNSIZED_TEXT = "char(500)"
_UNSIZED = {
    "date(*ISO)": {_Type.DATE},
    "time(*ISO)": {_Type.TIME},
    "timestamp(*ISO)": exp.DataType.TEMPORAL_TYPES,
    "zoned(5)": {_Type.TINYINT, _Type.SMALLINT, _Type.SMALLSERIAL},
    "zoned(18)": {*exp.DataType.INTEGER_TYPES, _Type.SERIAL, _Type.BIGSERIAL},
    "float(8)": exp.DataType.FLOAT_TYPES,
    "zoned(18:4)": exp.DataType.REAL_TYPES,
    "char(5)": {_Type.BOOLEAN},
}


def as_record(table: Layout) -> Layout:
    return Layout(table.name, within_limit([_field(column, table) for column in table.fields]), text=table.text)


def _field(column: Field, table: Layout) -> Field:
    """As wide as the column, so that what the table would cut is a reject."""
    if column.holds is Holds.FLOAT:  # an exact number cannot fill a float
        column = replace(column, kind=Kind.ZONED, size=18, scale=6)
    if column.holds in (Holds.BYTES, Holds.BOOLEAN) or column.kind is Kind.FILLER:
        made = Field(column.name, column.kind, column.size, text=column.text)
    else:
        made = field_for(column, RowOrigin({}), is_latin=True)
    is_key = column.name in table.key
    empty = made.empty if column.nullable and not is_key else None
    return replace(made, name=max(column.name, column.alias, key=len), empty=empty, required=is_key)


def tables_of_file(path: Path) -> list[Layout] | None:
    """None unless it is a database of SQLite or DuckDB."""
    start = start_of(path, 16)
    try:
        if start.startswith(b"SQLite format 3"):
            with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as lite:
                found = lite.execute("select sql from sqlite_master where type = 'table' and name not like 'sqlite%'")
                return list(_created(sqlglot.parse_one(sql, dialect="sqlite") for (sql,) in found))
        if start[8:12] == b"DUCK":
            with duckdb.connect(path, read_only=True, config={"enable_external_access": False}) as duck:
                rows = duck.execute("select sql from duckdb_tables() order by table_oid").fetchall()
                return list(_created(sqlglot.parse_one(sql, dialect="duckdb") for (sql,) in rows))
    except (sqlite3.Error, duckdb.Error, sqlglot.errors.SqlglotError) as error:
        problem = f"its tables cannot be read: {str(error).splitlines()[0]}. Name their CREATE TABLE statements."
        raise MigrateError(problem, Place(path)) from None
    return None


def tables_of_script(path: Path) -> list[Layout]:
    """For SQL that is not Db2's. Empty unless one dialect reads every CREATE TABLE."""
    text, log = path.read_text(encoding="utf-8-sig", errors="replace"), logging.getLogger("sqlglot")
    level = log.level
    log.setLevel(logging.ERROR)  # it warns of each statement that it passes over
    try:
        for dialect in _DIALECTS:
            try:
                statements = sqlglot.parse(text, dialect=dialect)
            except sqlglot.errors.SqlglotError:
                continue
            unread = (each.sql().upper().split()[:2] for each in statements if isinstance(each, exp.Command))
            if ["CREATE", "TABLE"] not in unread:
                return list(_created(statements))
    finally:
        log.setLevel(level)
    return []


def _created(statements: Iterable[exp.Expr | None]) -> Iterator[Layout]:
    for create in statements:
        if isinstance(create, exp.Create) and create.kind == "TABLE" and isinstance(create.this, exp.Schema):
            parts = create.this.expressions
            columns = [part for part in parts if isinstance(part, exp.ColumnDef | exp.Identifier)]
            key = [each.name for each in columns if each.find(exp.PrimaryKeyColumnConstraint)]
            key += [name.name for each in create.find_all(exp.PrimaryKey) for name in each.find_all(exp.Identifier)]
            yield Layout(create.this.this.name, tuple(map(_column, columns)), tuple(key))


def _column(column: exp.Expr) -> Field:
    kind = column.args.get("kind") or exp.DataType.build("text")
    sizes = [each.name for each in kind.expressions if each.name.isdecimal()]
    if sizes and kind.is_type(*exp.DataType.TEXT_TYPES):
        spelling = f"char({sizes[0]})"
    elif sizes and kind.is_type(_Type.DECIMAL):
        spelling = f"zoned({':'.join(sizes)})"
    else:
        spelling = next((each for each, types in _UNSIZED.items() if kind.this in types), _UNSIZED_TEXT)
    not_null = column.find(exp.NotNullColumnConstraint)
    text = column.find(exp.CommentColumnConstraint)
    nullable = not_null is None or bool(not_null.args.get("allow_null"))
    return replace(parse_type(spelling), name=column.name, nullable=nullable, text=text.name if text else "")
