"""ODBC, through pyodbc."""

import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import BATCH_BYTES, Rows, is_valid, texts
from migrate.core import MigrateError, nearest
from migrate.database.address import Address
from migrate.database.bindings import BATCH_ROWS, ColumnBinding, FetchAs
from migrate.database.columns import Code, SqlColumn
from migrate.database.connection import Access, Connection, Product, TextRow, Topic
from migrate.database.conversion import MAPPING_ERROR, BadValues, as_rows, empty_as_null
from migrate.database.errors import DriverError
from migrate.database.properties import SIGN_ON_SECONDS, odbc_defaults, odbc_settings
from migrate.layout import NUMBER_KINDS, TEMPORAL_KINDS, Kind

_MAX_PARAMETERS = 2000
_NARROW_DRIVER = re.compile(r"PostgreSQL ANSI|psqlodbca", re.IGNORECASE)  # which cannot send UTF-16
_CODES: dict[type, Code] = {
    int: Code.BIGINT,
    float: Code.DOUBLE,
    bool: Code.BOOLEAN,
    Decimal: Code.DECIMAL,
    bytes: Code.VARBINARY,
    bytearray: Code.VARBINARY,
    date: Code.DATE,
    time: Code.TIME,
    datetime: Code.TIMESTAMP,
}
# What the PostgreSQL driver reports for a number with no declared size.
_POSTGRESQL_ANY_NUMBER = 28, 6


def _pyodbc() -> Any:
    try:
        import pyodbc
    except ModuleNotFoundError:
        raise MigrateError("ODBC needs an extra: pip install 'as400-migrate[odbc]'") from None
    except ImportError as error:
        raise MigrateError(f"ODBC needs a driver manager ({error}). Install the package unixodbc.") from None
    return pyodbc


def connector(address: Address, access: Access) -> Callable[[], Connection]:
    """Checks the connection string now; the function that it returns signs on."""
    pyodbc = _pyodbc()
    given = address.connection[len("odbc:") :].rstrip("; ")
    settings = odbc_settings(given)
    driver = settings.get("DRIVER") or pyodbc.dataSources().get(settings.get("DSN", "").strip("{}"), "")
    added = odbc_defaults(given, driver, access)
    added |= {key: _braced(value) for key, value in (("UID", address.user), ("PWD", address.password)) if value}
    whole = ";".join([given, *(f"{key}={value}" for key, value in added.items())])

    def connect() -> Connection:
        try:
            with _driver_errors():
                connection = pyodbc.connect(whole, timeout=SIGN_ON_SECONDS, readonly=access is Access.READ)
                if _NARROW_DRIVER.search(driver):
                    connection.setencoding("utf-8")
                    for text in (pyodbc.SQL_CHAR, pyodbc.SQL_WCHAR):
                        connection.setdecoding(text, "utf-8", pyodbc.SQL_CHAR)
                return OdbcConnection(connection, borrowed=False)
        except DriverError as error:
            if error.state not in ("IM002", "01000"):
                raise
            known = pyodbc.drivers() if "DRIVER" in settings else pyodbc.dataSources()
            wanted = (settings.get("DRIVER") or settings.get("DSN", given)).strip("{}")
            problem = f"ODBC has no driver or data source {wanted}: {error} {nearest(wanted, known)}"
            raise MigrateError(address.scrub(problem)) from None

    return connect


def _braced(value: str) -> str:
    return value if re.fullmatch(r"\w+", value) else "{" + value.replace("}", "}}") + "}"


@contextmanager
def _driver_errors() -> Iterator[None]:
    try:
        yield
    except _pyodbc().Error as error:
        state, message = error.args[:2] if len(error.args) > 1 else ("", str(error))
        raise DriverError(re.sub(rf"^\[{state}\] | \(-?\d+\) \(SQL\w+\)", "", message), state) from None
    except UnicodeDecodeError as error:
        raise DriverError(
            f"the driver sent text that is not valid {error.encoding}. Read the table through JDBC"
        ) from None


class OdbcConnection(Connection):
    hides_mapping_errors = True

    def __init__(self, connection: Any, *, borrowed: bool) -> None:
        pyodbc = _pyodbc()
        self._connection = connection
        self._running: Any = None
        with _driver_errors():
            name, quote = map(connection.getinfo, (pyodbc.SQL_DBMS_NAME, pyodbc.SQL_IDENTIFIER_QUOTE_CHAR))
        super().__init__(name, quote, borrowed=borrowed)

    @contextmanager
    def _cursor(self) -> Iterator[Any]:
        with _driver_errors():
            cursor = self._running = self._connection.cursor()
            try:
                yield cursor
            finally:
                self._running = None
                with suppress(_pyodbc().Error):
                    cursor.close()

    def records(self, sql: str, parameters: Sequence[str] = ()) -> list[TextRow]:
        with self._cursor() as cursor:
            return _records(cursor.execute(sql, *parameters))

    def metadata(self, topic: Topic, schema: str | None, table: str) -> list[TextRow]:
        with self._cursor() as cursor:
            match topic:
                case "tables":
                    return _records(cursor.tables(table=table, schema=schema or "%"))
                case "columns":
                    return _records(cursor.columns(table=table, schema=schema))
                case "primary key":
                    return _records(cursor.primaryKeys(table, schema=schema))
                case "unique indexes":
                    return _records(cursor.statistics(table, schema=schema, unique=True))
                case "references":
                    return _records(cursor.foreignKeys(table=table, schema=schema))

    def describe(self, query: str) -> list[SqlColumn]:
        with self._cursor() as cursor:
            described = cursor.execute(f"SELECT * FROM ({query}\n) T WHERE 1 = 0").description
        columns = []
        for name, kind, _, _, size, scale, _ in described:
            any_number = self.product is Product.POSTGRESQL and (size, scale) == _POSTGRESQL_ANY_NUMBER
            sized = kind is Decimal and not any_number  # drivers guess the length of text
            columns.append(SqlColumn(name, _CODES.get(kind, Code.VARCHAR), "", size if sized else 0, scale))
        return columns

    def _as_text(self, binding: ColumnBinding) -> bool:
        """pyodbc drops a decimal comma, and drivers bend hour 24 and infinity into range."""
        if binding.column.kind in TEMPORAL_KINDS:
            return self.product is not Product.OTHER
        return binding.column.kind in NUMBER_KINDS

    def selecting(self, binding: ColumnBinding) -> str:
        value = super().selecting(binding)
        if self.product is Product.POSTGRESQL and binding.column.kind is Kind.VARCHAR:
            return f"CAST({value} AS VARCHAR)"  # or money would come as a float
        if not self._as_text(binding):
            return value
        text = f"CAST({value} AS VARCHAR{'' if self.product is Product.POSTGRESQL else '(80)'})"
        # A true NULL comes as empty text, which leaves NULL to mean a mapping error.
        return f"CASE WHEN {self.quoted(binding.column.name)} IS NULL THEN '' ELSE {text} END"

    def query_for(self, query: str, items: str) -> str:
        return f"SELECT {items} FROM ({query}\n) T"

    def fetch(
        self, sql: str, parameters: Sequence[str], bindings: Sequence[ColumnBinding]
    ) -> Generator[Rows, None, None]:
        size = max(min(BATCH_ROWS, BATCH_BYTES // sum(binding.field.width + 64 for binding in bindings)), 1)
        with self._cursor() as cursor:
            cursor.execute(sql, *parameters)
            while fetched := cursor.fetchmany(size):
                bad_values: list[BadValues] = [{} for _ in bindings]
                yield as_rows(
                    bindings, [*map(self._array, bindings, zip(*fetched, strict=True), bad_values)], bad_values
                )

    def _array(self, binding: ColumnBinding, values: Sequence[Any], bad_values: BadValues) -> pa.Array:
        if binding.form is FetchAs.BYTES:
            return pa.array(values, pa.binary())
        if binding.form in (FetchAs.REAL, FetchAs.DOUBLE):
            return pa.array(values, pa.float32() if binding.form is FetchAs.REAL else pa.float64()).cast(pa.float64())
        try:
            text = pa.array(values, pa.string())
        except pa.ArrowTypeError:
            text = texts([None if value is None else str(value) for value in values])
        text = pc.ascii_rtrim(text, " ")
        if not self._as_text(binding):
            return text
        bad_values.update(dict.fromkeys(np.flatnonzero(~is_valid(text)).tolist(), ("", MAPPING_ERROR)))
        return empty_as_null(text)

    def execute(self, sql: str) -> None:
        with self._cursor() as cursor:
            cursor.execute(sql)

    def insert(self, table: str, columns: Sequence[SqlColumn], batch: pa.RecordBatch) -> None:
        rows = [*zip(*map(_parameters, columns, batch.columns), strict=True)]
        start = f"INSERT INTO {table} ({', '.join(self.quoted(column.name) for column in columns)}) VALUES "
        marks = f"({', '.join('?' * len(columns))})"
        step = min(max(_MAX_PARAMETERS // len(columns), 1), 1000)
        with self._cursor() as cursor:
            for first in range(0, len(rows), step):
                some = rows[first : first + step]
                cursor.execute(start + ", ".join([marks] * len(some)), [value for row in some for value in row])

    def execute_each(self, sql: str, columns: Sequence[SqlColumn], batch: pa.RecordBatch) -> None:
        with self._cursor() as cursor:
            cursor.executemany(sql, [*zip(*map(_parameters, columns, batch.columns), strict=True)])

    def commit(self) -> None:
        with _driver_errors():
            self._connection.commit()

    def rollback(self) -> None:
        with _driver_errors():
            self._connection.rollback()

    def in_autocommit(self) -> bool:
        return bool(self._connection.autocommit)

    def cancel(self) -> None:
        if (cursor := self._running) is not None:
            with _driver_errors():
                cursor.cancel()

    def close(self) -> None:
        with _driver_errors():
            self._connection.close()


def _records(cursor: Any) -> list[TextRow]:
    names = [column[0].upper() for column in cursor.description]
    return [
        {name: None if value is None else str(value) for name, value in zip(names, row, strict=True)}
        for row in cursor.fetchall()
    ]


def _parameters(column: SqlColumn, values: pa.Array) -> list[Any]:
    typed = float if column.kind is Kind.FLOAT else Decimal if column.kind in NUMBER_KINDS else None
    return [value if value is None or typed is None else typed(value) for value in values.to_pylist()]
