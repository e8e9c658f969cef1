"""One open connection, as JDBC and ODBC both offer it."""

import re
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from enum import Enum, auto
from typing import Literal

import pyarrow as pa

from migrate.codec import Rows
from migrate.core import MigrateError
from migrate.database.bindings import ColumnBinding
from migrate.database.columns import Code, SqlColumn
from migrate.database.errors import DriverError
from migrate.layout import Kind

TextRow = dict[str, str | None]  # a short result's row: values as text, by upper-case name, in order
Topic = Literal["tables", "columns", "primary key", "unique indexes", "references"]


class Access(Enum):
    READ = auto()
    ALIAS = auto()  # reads, and makes aliases in the job's own QTEMP, which a read-only connection may not
    WRITE = auto()


class Product(Enum):
    IBM_I = r"AS/?400|DB2/400|DB2 for i"
    DB2 = r"^DB2|^DSN"
    DERBY = r"Derby"
    H2 = r"^H2"
    POSTGRESQL = r"PostgreSQL"
    OTHER = r""

    @classmethod
    def named(cls, name: str) -> "Product":
        return next(product for product in cls if re.search(product.value, name, re.IGNORECASE))


class Connection(ABC):
    """Every method raises DriverError for a driver's error."""

    hides_mapping_errors = False
    stored_kinds: frozenset[Kind] = frozenset()  # of the columns whose stored bytes the driver gives when asked

    def __init__(self, product_name: str, quote: str, *, borrowed: bool) -> None:
        self.product_name = product_name
        self.product = Product.named(product_name)
        self.borrowed = borrowed  # the user's own: its settings and its transaction are left alone
        self.interrupted = False
        self._quote = quote.strip() or '"'

    def quoted(self, *names: str | None) -> str:
        mark = self._quote
        return ".".join(mark + name.replace(mark, mark * 2) + mark for name in names if name)

    @abstractmethod
    def records(self, sql: str, parameters: Sequence[str] = ()) -> list[TextRow]: ...

    @abstractmethod
    def metadata(self, topic: Topic, schema: str | None, table: str) -> list[TextRow]:
        """The driver's catalog, whose leading columns are the same in JDBC and ODBC."""

    @abstractmethod
    def describe(self, query: str) -> list[SqlColumn]: ...

    @abstractmethod
    def fetch(
        self, sql: str, parameters: Sequence[str], bindings: Sequence[ColumnBinding]
    ) -> Generator[Rows, None, None]: ...

    @abstractmethod
    def execute(self, sql: str) -> None: ...

    @abstractmethod
    def insert(self, table: str, columns: Sequence[SqlColumn], batch: pa.RecordBatch) -> None:
        """Every column of `batch` is text or bytes."""

    @abstractmethod
    def execute_each(self, sql: str, columns: Sequence[SqlColumn], batch: pa.RecordBatch) -> None:
        """Once for each row of `batch`, which is as for `insert`. `sql` has the `marker` of each column."""

    @abstractmethod
    def commit(self) -> None: ...

    @abstractmethod
    def rollback(self) -> None: ...

    @abstractmethod
    def in_autocommit(self) -> bool: ...

    @abstractmethod
    def cancel(self) -> None:
        """Called from another thread, to stop the statement that is running."""

    @abstractmethod
    def close(self) -> None: ...

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """If the server refuses a statement of the block, the block is undone, and the transaction goes on."""
        is_db2 = self.product in (Product.IBM_I, Product.DB2, Product.DERBY)
        self.execute(f"SAVEPOINT MIGRATE{' ON ROLLBACK RETAIN CURSORS' * is_db2}")
        try:
            yield
        except DriverError as error:
            if not (error.lost or error.locked):
                self.execute("ROLLBACK TO SAVEPOINT MIGRATE")
                self._release_savepoint()
            raise
        self._release_savepoint()

    def _release_savepoint(self) -> None:
        if self.product in (Product.POSTGRESQL, Product.DERBY):  # elsewhere, the next of that name replaces it
            self.execute("RELEASE SAVEPOINT MIGRATE")

    def check_deferred_constraints(self) -> None:
        """Now, and after each further statement of this transaction."""
        if self.product is Product.POSTGRESQL:
            self.execute("SET CONSTRAINTS ALL IMMEDIATE")

    def marker(self, column: SqlColumn) -> str:
        """Stands for a value of that column in a statement."""
        return "?"

    def equals_marker(self, column: SqlColumn) -> str:
        """Compared as a wider type, a REAL would differ from itself, and PostgreSQL would use no index."""
        marker = self.marker(column)
        if column.code == Code.REAL:
            marker = "CAST(? AS REAL)"
        elif self.product is Product.POSTGRESQL and column.kind is Kind.BINARY:
            marker = "CAST(? AS BIGINT)"
        return f"T.{self.quoted(column.name)} = {marker}"

    def heed_interruption(self) -> None:
        """For long work to call between batches."""
        if self.interrupted:
            raise MigrateError("the work was stopped.")

    def selecting(self, binding: ColumnBinding) -> str:
        """What to select so that the column arrives exactly."""
        name = self.quoted(binding.column.name)
        if self.borrowed and self.product is Product.IBM_I and binding.column.kind in (Kind.DATE, Kind.TIME):
            return f"CHAR({name}, ISO)"  # the connection's own format may drop the century or the seconds
        return name

    def query_for(self, query: str, items: str) -> str:
        """`items` are what `selecting` gives for each of the query's columns."""
        return query

    def with_source_types(self, table: str, columns: Sequence[SqlColumn]) -> tuple[SqlColumn, ...]:
        """IBM i's catalog names a distinct type, and a SELECT tells what the type is made from."""
        distinct = [column for column in columns if column.code == Code.DISTINCT and self.product is Product.IBM_I]
        if not distinct:
            return tuple(columns)
        described = self.describe(f"SELECT {', '.join(self.quoted(column.name) for column in distinct)} FROM {table}")
        resolved = {
            column: replace(source, name=column.name, nullable=column.nullable, text=column.text, distinct=True)
            for column, source in zip(distinct, described, strict=True)
        }
        return tuple(resolved.get(column, column) for column in columns)

    def value(self, sql: str, parameters: Sequence[str] = ()) -> str | None:
        found = self.records(sql, parameters)
        return next(iter(found[0].values())) if found else None

    def records_if_allowed(self, sql: str, parameters: Sequence[str] = ()) -> list[TextRow] | None:
        """None where the server lacks what the query names, or keeps it from this user."""
        try:
            return self.records(sql, parameters)
        except DriverError as error:
            if error.lost or error.locked:
                raise
            if not self.borrowed:
                self.rollback()  # PostgreSQL refuses everything else until then
            return None

    def release(self) -> None:
        """Drop the locks and whatever was not committed."""
        if not self.borrowed:
            with suppress(DriverError):
                self.rollback()
