"""A SELECT's cells, as the source's rows."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import (
    NO_DAMAGE,
    Rows,
    decimal_text,
    is_true,
    repeated,
    single,
    take,
    texts,
    to_numpy,
    without_faults,
    without_low_values,
)
from migrate.database.bindings import ColumnBinding
from migrate.database.connection import Connection, Product
from migrate.database.conversion import as_rows
from migrate.database.query_text import selecting_from
from migrate.database.select_list import SelectList
from migrate.database.stored_cells import CellDecoder
from migrate.layout import NUMBER_KINDS, TEXT_KINDS, Field

_UNICODE_CCSIDS = ("1200", "1208", "13488")


class TableSelection:
    def __init__(
        self, connection: Connection, bindings: Sequence[ColumnBinding], decoder: CellDecoder, *, host_gives_bytes: bool
    ) -> None:
        self._connection, self._decoder = connection, decoder
        self._bindings = {binding.field.name: binding for binding in bindings}
        self._cells = list(SelectList(connection, bindings, host_gives_bytes).cells())

    @classmethod
    def of_table(cls, connection: Connection, name: str, bindings: Sequence[ColumnBinding]) -> "TableSelection":
        host_gives_bytes = gives_bytes(connection, bindings, whole_table(connection, name, bindings))
        return cls(connection, bindings, CellDecoder(), host_gives_bytes=host_gives_bytes)

    @property
    def sql(self) -> str:
        return ", ".join(cell.sql for cell in self._cells)

    @property
    def in_hex(self) -> set[str]:
        """The numbers whose bytes arrive, whatever they are."""
        return {field.name for cell in self._cells if cell.in_hex for field in cell.stored}

    def fetch(self, sql: str, parameters: Sequence[str] = ()) -> Generator[Rows, None, None]:
        """`sql` selects `self.sql`."""
        with closing(self._connection.fetch(sql, parameters, [cell.binding for cell in self._cells])) as fetched:
            yield from map(self._rows, fetched)

    def _rows(self, fetched: Rows) -> Rows:
        columns: dict[str, pa.Array] = {}
        damage = []
        for cell, values in zip(self._cells, fetched.values.columns, strict=True):
            names = [field.name for field in cell.stored] or [cell.rest_of or cell.binding.field.name]
            if fetched.damage.num_rows:
                unread = fetched.damage.filter(pc.equal(fetched.damage["column"], texts([cell.binding.field.name])[0]))
                damage += [_of_column(unread, name) for name in names]
            if cell.stored:
                decoded = self._decoder.decode(values, cell.stored, in_hex=cell.in_hex)
                damage.append(decoded.damage)
                for field, column in zip(cell.stored, decoded.values.columns, strict=True):
                    columns[field.name] = self._as_declared(field, column, damage)
            else:
                values = self._checked_text(self._bindings[names[0]], values, damage)
                columns[names[0]] = pc.coalesce(columns[cell.rest_of], values) if cell.rest_of else values
        names = list(self._bindings)
        return Rows(pa.RecordBatch.from_arrays([columns[name] for name in names], names), _by_column(damage, names))

    def _as_declared(self, stored: Field, values: pa.Array, damage: list[pa.Table]) -> pa.Array:
        """A layout may call a binary number packed, and then allows it fewer digits."""
        binding = self._bindings[stored.name]
        if stored.kind not in NUMBER_KINDS or (stored.column.type, stored.column.size) == (
            binding.result.type,
            binding.result.size,
        ):
            return values
        as_text = decimal_text(values) if pa.types.is_decimal(values.type) else values.cast(pa.string())
        fitted = as_rows([replace(binding, column=replace(binding.column, nullable=True))], [as_text], [{}])
        damage.append(fitted.damage)
        return fitted.values.column(0)

    def _checked_text(self, binding: ColumnBinding, values: pa.Array, damage: list[pa.Table]) -> pa.Array:
        """Of a column that the driver has converted."""
        if binding.column.kind not in TEXT_KINDS:
            return values
        if self._connection.product is Product.IBM_I and binding.column.ccsid not in _UNICODE_CCSIDS:
            lost = is_true(pc.match_substring_regex(values, "[\ufffd\x0e\x0f]"))
            values, found = without_faults(
                values, binding.field.name, values, [(lost, "has bytes that are not text in its CCSID")]
            )
            damage += found
            if binding.column.graphic:
                values = pc.utf8_rtrim(values, " \u3000")
        return without_low_values(values) if self._decoder.low_values == "blank" else values


def whole_table(connection: Connection, name: str, bindings: Sequence[ColumnBinding]) -> str:
    return f"SELECT {', '.join(connection.quoted(binding.column.name) for binding in bindings)} FROM {name} T"


def gives_bytes(connection: Connection, bindings: Sequence[ColumnBinding], query: str) -> bool:
    """Whether the host accepts a SELECT of the stored bytes around `query`, whose columns are those bound."""
    if connection.product is not Product.IBM_I:
        return False
    items = TableSelection(connection, bindings, CellDecoder(), host_gives_bytes=True).sql
    names = [connection.quoted(binding.column.name) for binding in bindings]
    return connection.records_if_allowed(selecting_from(query, names, items, where="1 = 0")) is not None


def _of_column(damage: pa.Table, name: str) -> pa.Table:
    return damage.set_column(1, "column", repeated(name, damage.num_rows))


def _by_column(damage: Sequence[pa.Table], names: Sequence[str]) -> pa.Table:
    """As a dump lists it, since a row's first damage is the reason for its reject."""
    if not (found := [table for table in damage if table.num_rows]):
        return NO_DAMAGE
    lines = pa.concat_tables(found)
    positions = to_numpy(single(pc.index_in(lines["column"], texts(names))), np.int32)
    return take(lines, np.argsort(positions, kind="stable"))
