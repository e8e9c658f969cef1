"""Tables in a new SQLite or DuckDB file."""

import sqlite3
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path

import duckdb
import pyarrow as pa
from sqlglot import exp

from migrate.core import MigrateError
from migrate.layout import Layout, arrow_schema
from migrate.targets.text_rows import Batches, as_exported, python_rows

MOST_SQLITE_COLUMNS = 2000

# SQLite's only other kind of number is a float, so decimals are text, as dates are.
_SQLITE_TYPES = {pa.int64(): "INTEGER", pa.bool_(): "INTEGER", pa.float64(): "REAL", pa.binary(): "BLOB"}
_READ_ROWS = 65_536


def check_sqlite_table(layout: Layout) -> None:
    if layout.name.lower().startswith("sqlite_"):
        raise MigrateError(f"SQLite keeps names such as {layout.name} for itself. Rename the record.")
    if len(layout.schema.columns) > MOST_SQLITE_COLUMNS:
        raise MigrateError(f"{layout.name} has more fields than SQLite's {MOST_SQLITE_COLUMNS:,}. Deliver it as CSV.")


def write_sqlite(path: Path, layouts: Sequence[Layout], batches: Batches) -> None:
    try:
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")  # the run flushes it
            for layout in layouts:
                columns = (f"{_quoted(c.name)} {_SQLITE_TYPES.get(c.type, 'TEXT')}" for c in layout.schema.columns)
                database.execute(f"CREATE TABLE {_quoted(layout.name)} ({', '.join(columns)})")
            for name, batch in batches:
                insert = f"INSERT INTO {_quoted(name)} VALUES ({', '.join('?' * batch.num_columns)})"
                cells = [each if each.type in _SQLITE_TYPES else as_exported(each) for each in batch.columns]
                database.executemany(insert, python_rows(pa.RecordBatch.from_arrays(cells, batch.schema.names)))
    except sqlite3.Error as error:
        raise _not_written("SQLite", error) from None


def sqlite_rows(path: Path, name: str) -> Generator[Sequence[object], None, None]:
    """The names of the columns come first. A damaged file has no rows."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            rows = database.execute(f"SELECT * FROM {_quoted(name)}")
            yield [column[0] for column in rows.description]
            yield from rows
    except sqlite3.Error:
        return


def write_duckdb(path: Path, layouts: Sequence[Layout], batches: Batches) -> None:
    path.with_name(f"{path.name}.wal").unlink(missing_ok=True)  # of an interrupted run
    schemas = {layout.name: arrow_schema(layout.schema.columns) for layout in layouts}
    try:
        with _attached(path, "") as database:
            database.begin()
            for name, schema in schemas.items():
                database.register("batch", schema.empty_table())
                database.execute(f"CREATE TABLE delivered.main.{_quoted(name)} AS FROM batch")
            for name, batch in batches:
                database.register("batch", batch.cast(schemas[name]))
                database.execute(f"INSERT INTO delivered.main.{_quoted(name)} FROM batch")
            database.commit()
            database.execute("CHECKPOINT delivered")
    except duckdb.Error as error:
        raise _not_written("DuckDB", error) from None


def duckdb_batches(path: Path, name: str) -> Generator[pa.RecordBatch, None, None]:
    """The first is empty, and gives the columns. A damaged file has none."""
    try:
        with _attached(path, "(READ_ONLY)") as database:
            reader = database.sql(f"FROM delivered.main.{_quoted(name)}").to_arrow_reader(_READ_ROWS)
            yield pa.RecordBatch.from_pylist([], reader.schema)
            yield from reader
    except (duckdb.Error, OSError):
        return


def _attached(path: Path, options: str) -> duckdb.DuckDBPyConnection:
    database = duckdb.connect(config={"threads": 1, "temp_directory": "", "autoinstall_known_extensions": False})
    database.execute(f"ATTACH {exp.Literal.string(str(path.absolute())).sql('duckdb')} AS delivered {options}")
    return database


def _quoted(name: str) -> str:
    return exp.to_identifier(name, quoted=True).sql()


def _not_written(product: str, error: Exception) -> MigrateError:
    return MigrateError(
        f"the {product} file could not be written: {error}. Put that right, and continue with --resume."
    )
