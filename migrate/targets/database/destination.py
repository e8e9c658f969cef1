"""The table that a record goes to: its columns, and the rows that it holds."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from migrate.codec import Mask
from migrate.core import MigrateError, Mistakes, nearest
from migrate.database import (
    CatalogTable,
    ColumnBinding,
    Connection,
    Product,
    SqlColumn,
    TableSelection,
)
from migrate.layout import BYTES_KINDS, CodePage, Kind, Layout, code_page
from migrate.targets.database.hashes import Digester, RowHashes
from migrate.targets.database.values import as_sent, comparable

_CAN_LOCK = (Product.IBM_I, Product.DB2, Product.DERBY, Product.POSTGRESQL)


def destination_of(record: Layout, encoding: str, table: CatalogTable) -> "Destination":
    """A field with a constant value, such as the record's type, needs no column. `encoding` is the protocol's."""
    mistakes, bindings, page = Mistakes(), [], code_page(encoding)
    by_name = {column.name.upper(): column for column in table.columns}
    for field in record.fields:
        column = by_name.get(field.name.upper())
        if field.kind is Kind.FILLER or (column is None and field.value is not None):
            continue
        if column is None:
            mistakes.add(f"{table} has no column {field.name}. {nearest(field.name, by_name)}")
        elif (field.kind in BYTES_KINDS) == (column.kind in BYTES_KINDS) or (_takes_text(column) and page.ebcdic):
            bindings.append(ColumnBinding(column, column.field))
        elif _takes_text(column):
            mistakes.add(
                f"{field.name} is {field.spelling}, and {table}'s column has CCSID 65535, which does not say how text"
                " is stored. Give the protocol the CCSID of the programs that read it, as in `encoding: 37` with"
                " `newline: none`."
            )
        else:
            problem = f"{field.name} is {field.spelling}, which {table}'s {column.type_name} column cannot hold."
            mistakes.add(f"{problem} Bytes go only into a binary column, and nothing else does.")
    mistakes.raise_any()
    if not bindings:
        raise MigrateError(f"none of its fields is a column of {table}. Name the fields like the columns.")
    return Destination(table, tuple(bindings), (record.name,), page)


def _takes_text(column: SqlColumn) -> bool:
    return column.bit_data and not column.graphic


@dataclass(frozen=True)
class Destination:
    table: CatalogTable
    bindings: tuple[ColumnBinding, ...]
    records: tuple[str, ...]
    page: CodePage  # of text in columns of CCSID 65535

    @property
    def columns(self) -> list[SqlColumn]:
        """Those that the load fills."""
        return [binding.column for binding in self.bindings]

    def name(self, connection: Connection) -> str:
        return connection.quoted(self.table.schema, self.table.name)

    def read(self, connection: Connection) -> Iterator[list[pa.Array]]:
        name = self.name(connection)
        selection = TableSelection.of_table(connection, name, self.bindings)
        with closing(selection.fetch(f"SELECT {selection.sql} FROM {name} T")) as fetched:
            for rows in fetched:
                connection.heed_interruption()
                yield [*map(comparable, self.bindings, rows.values.columns)]

    def held(self, connection: Connection) -> RowHashes:
        return RowHashes([*map(Digester(), self.read(connection))])

    def has_each(self, connection: Connection, rows: pa.RecordBatch) -> Mask:
        """Whether the table has a row with those values. `rows` has some of its columns, as text."""
        bindings = tuple(binding for binding in self.bindings if binding.column.name in rows.schema.names)
        digest, batches = Digester(), replace(self, bindings=bindings).read(connection)
        held = RowHashes([digest([*map(as_sent, columns)]) for columns in batches])
        return np.isin(digest([comparable(binding, rows[binding.column.name]) for binding in bindings]), held.hashes)


def lock_tables(connection: Connection, destinations: Sequence[Destination]) -> None:
    """Begins a load's transaction. It also waits for the end of a killed run's."""
    if connection.in_autocommit():
        raise MigrateError("the target's connection commits each statement, so a failed load could not be undone.")
    if connection.product in _CAN_LOCK:
        for destination in destinations:
            connection.execute(f"LOCK TABLE {destination.name(connection)} IN EXCLUSIVE MODE")
