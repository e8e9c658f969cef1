"""JDBC: JayDeBeApi connects, and the bridge fetches. No value passes through JayDeBeApi's converters."""

import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.codec import Rows, content_of, is_valid, offsets_of
from migrate.database.address import Address
from migrate.database.bindings import ColumnBinding
from migrate.database.columns import SqlColumn
from migrate.database.connection import Access, Connection, Product, TextRow, Topic
from migrate.database.errors import DriverError
from migrate.database.jdbc_results import batches, described, stored_kinds
from migrate.database.jtopen_ports import connect_to_port
from migrate.database.jvm import JTOPEN, java, load_driver
from migrate.database.properties import jtopen_properties
from migrate.layout import Kind

_POSTGRESQL_WRITING = {"stringtype": "unspecified", "reWriteBatchedInserts": "true"}


def connector(address: Address, access: Access) -> Callable[[], Connection]:
    """Loads the driver and checks the URL now; the function that it returns signs on."""
    jpype = java(*address.jars)
    with _driver_errors():
        name, driver = load_driver(address)
    properties, ignores_port = {}, False
    if address.connection.lower().startswith("jdbc:as400:"):
        choices: dict[str, list[str]] = {}
        with suppress(jpype.JException):  # a driver that wraps JTOpen may list nothing
            for entry in driver.getPropertyInfo("jdbc:as400:", jpype.JClass("java.util.Properties")()) or ():
                choices[str(entry.name)] = [str(choice) for choice in entry.choices or ()]
        properties = jtopen_properties(address.connection, access, choices)
        ignores_port = name == JTOPEN and "portNumber" not in choices
    elif address.connection.startswith("jdbc:postgresql:") and access is Access.WRITE:
        properties = dict(_POSTGRESQL_WRITING)
    properties |= {key: value for key, value in (("user", address.user), ("password", address.password)) if value}

    def sign_on() -> Any:
        import jaydebeapi

        warnings.filterwarnings("ignore", module="jaydebeapi", message=".*is deprecated")
        with _driver_errors():
            return jaydebeapi.connect(name, address.connection, properties).jconn

    def connect() -> Connection:
        with _driver_errors():
            jpype.JClass("java.lang.Thread").attachAsDaemon()  # or JayDeBeApi attaches it so that exit waits for it
            jdbc = connect_to_port(address.connection, sign_on) if ignores_port else sign_on()
            connection = JdbcConnection(jdbc, borrowed=False, jtopen_url=address.connection if name == JTOPEN else "")
            # Outside a transaction PostgreSQL sends a whole result at once. IBM i reads without commitment control.
            jdbc.setAutoCommit(connection.product is Product.IBM_I and access is not Access.WRITE)
            if access is Access.READ:
                jdbc.setReadOnly(True)
            return connection

    return connect


@contextmanager
def _driver_errors() -> Iterator[None]:
    import jpype

    try:
        yield
    except jpype.JException as error:
        if not isinstance(error, jpype.JClass("java.sql.SQLException")):
            raise DriverError(str(error.toString())) from None
        if isinstance(error, jpype.JClass("java.sql.BatchUpdateException")):
            error = error.getNextException() or error
        raise DriverError(str(error.getMessage()), str(error.getSQLState() or "")) from None


class JdbcConnection(Connection):
    def __init__(self, connection: Any, *, borrowed: bool, jtopen_url: str = "") -> None:
        self._java = java()
        self._connection = connection
        self._jtopen_url = jtopen_url
        self._running: Any = None
        with _driver_errors():
            about = connection.getMetaData()
            name, quote = str(about.getDatabaseProductName()), str(about.getIdentifierQuoteString())
            self.stored_kinds = stored_kinds(about, borrowed=borrowed)
        super().__init__(name, quote, borrowed=borrowed)

    @contextmanager
    def _statement(self, sql: str, parameters: Sequence[str] = ()) -> Iterator[Any]:
        with _driver_errors():
            statement = self._running = self._connection.prepareStatement(sql)
            try:
                for index, parameter in enumerate(parameters, 1):
                    statement.setString(index, parameter)
                yield statement
            finally:
                self._running = None
                with suppress(self._java.JException):
                    statement.close()

    def records(self, sql: str, parameters: Sequence[str] = ()) -> list[TextRow]:
        with self._statement(sql, parameters) as statement:
            return _records(statement.executeQuery())

    def metadata(self, topic: Topic, schema: str | None, table: str) -> list[TextRow]:
        if self.product is Product.IBM_I:  # or JTOpen turns the names into upper case
            schema, table = schema and self.quoted(schema), self.quoted(table)
        with _driver_errors():
            about = self._connection.getMetaData()
            match topic:
                case "tables":
                    return _records(about.getTables(None, schema, table, None))
                case "columns":
                    return _records(about.getColumns(None, schema, table, "%"))
                case "primary key":
                    return _records(about.getPrimaryKeys(None, schema, table))
                case "unique indexes":
                    return _records(about.getIndexInfo(None, schema, table, True, True))
                case "references":
                    return _records(about.getExportedKeys(None, schema, table))

    def describe(self, query: str) -> list[SqlColumn]:
        with self._statement(query) as statement:
            return described(statement.getMetaData())

    def fetch(
        self, sql: str, parameters: Sequence[str], bindings: Sequence[ColumnBinding]
    ) -> Generator[Rows, None, None]:
        with self._statement(sql, parameters) as statement:
            yield from batches(statement, bindings)

    def execute(self, sql: str) -> None:
        with self._statement(sql) as statement:
            statement.execute()

    def insert(self, table: str, columns: Sequence[SqlColumn], batch: pa.RecordBatch) -> None:
        names = ", ".join(self.quoted(column.name) for column in columns)
        markers = ", ".join(map(self.marker, columns))
        self.execute_each(f"INSERT INTO {table} ({names}) VALUES ({markers})", columns, batch)

    def marker(self, column: SqlColumn) -> str:
        """JTOpen drops the decimals of a value for a binary number, which DDS can give some."""
        return f"CAST(? AS DECIMAL(31, {column.scale}))" if column.kind is Kind.BINARY and column.scale else "?"

    def execute_each(self, sql: str, columns: Sequence[SqlColumn], batch: pa.RecordBatch) -> None:
        arrays = batch.columns
        valid = [is_valid(array).view(np.int8) for array in arrays]
        offsets = [ends - ends[0] for ends in map(offsets_of, arrays)]
        data = [content_of(array).view(np.int8) for array in arrays]
        parts = [[self._java.JArray.of(part) for part in kind] for kind in (valid, offsets, data)]
        with self._statement(sql) as statement:
            self._java.JClass("migrate.bridge.Inserter").insert(
                statement, len(batch), [column.code for column in columns], *parts
            )

    def commit(self) -> None:
        with _driver_errors():
            self._connection.commit()

    def rollback(self) -> None:
        if not self.in_autocommit():
            with _driver_errors():
                self._connection.rollback()

    def in_autocommit(self) -> bool:
        with _driver_errors():
            return bool(self._connection.getAutoCommit())

    def cancel(self) -> None:
        if (statement := self._running) is not None:
            with _driver_errors():  # JTOpen cancels over a second connection
                connect_to_port(self._jtopen_url, _driver_errors()(statement.cancel))

    def close(self) -> None:
        with _driver_errors():
            self._connection.close()


def _records(results: Any) -> list[TextRow]:
    about = results.getMetaData()
    names = [str(about.getColumnLabel(index + 1)).upper() for index in range(about.getColumnCount())]
    found = []
    while results.next():
        values = (results.getString(index + 1) for index in range(len(names)))
        found.append({name: None if value is None else str(value) for name, value in zip(names, values, strict=True)})
    results.close()
    return found
