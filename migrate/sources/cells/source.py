"""A sheet of cells as a source: text without a layout, typed with one."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Bytes, assemble, damage_at, only, texts, to_arrow, unpack
from migrate.core import Place, map_ahead
from migrate.layout import TEXT_KINDS, Field, Layout, Schema
from migrate.sources.cells.conventions import Conventions, Sample, cell_column
from migrate.sources.cells.header import find_header
from migrate.sources.cells.scan import BARE, BROKEN, TYPED
from migrate.sources.cells.sheet import Sheet
from migrate.sources.cells.tables import Table, TableReader
from migrate.sources.cells.typed_cells import trimmed, typed, with_commas
from migrate.sources.options import SourceOptions
from migrate.sources.source import InputAccount, Source


class CellSource(Source):
    def __init__(self, name: str, sheet: Sheet, layout: Layout | None, options: SourceOptions) -> None:
        self._sheet = sheet
        self._fields = {field.name: field for field in layout.column_fields} if layout else {}
        self._header = find_header(sheet, list(self._fields.values()), options)
        by_program = self._tells_null_apart()
        self._nulls = options.empty_cells == "null" if options.empty_cells else by_program
        # In a file that a person has edited, a row of empty cells is only a gap.
        null_rows = self._nulls and (by_program or not self._header.line)
        self._reader = TableReader(sheet, self._header, self._fields, options, null_rows=null_rows)
        self._spaced = self._has_blank_after_separator()
        self._drops_low_values = options.low_values == "blank"
        declared = {column.name: column for column in layout.schema.columns} if layout else {}
        columns = tuple(declared.get(name) or cell_column(name) for name in self._header.positions)
        self.declared_fields = tuple(self._fields.values())
        self.schema = Schema(name, columns, layout.key, layout.schema.unique) if layout else Schema(name, columns)
        self.decoder = unpack
        self._options = options
        self._conventions = self._conventions_of(list(self._fields.values()))
        self._facts: dict[str, str] = {}
        self._with_commas: set[str] = set()

    def _conventions_of(self, fields: list[Field]) -> Conventions:
        commas = self._sheet.separator == ","
        return Conventions(Place(self._sheet.path), fields, self._options, self._samples(), commas=commas)

    def conventions_for(self, fields: list[Field]) -> dict[Field, str]:
        conventions = self._conventions_of(fields)
        found = conventions.settled()
        self._facts = conventions.facts()
        self._with_commas = {field.name for field, choice in found.items() if choice == "comma"}
        return found

    def _tells_null_apart(self) -> bool:
        """Db2 puts quotes around all text, needed or not, so a cell with nothing in it is NULL."""
        if self._sheet.path.suffix.lower() == ".del":
            return True
        cells = [
            pair
            for line in self._sheet.head
            if (line.number > self._header.line and len(line.cells) in self._header.widths)
            or (line.number == self._header.line and all(line.quoted))
            for pair in zip(line.cells, line.quoted, strict=False)
        ]
        need_quotes = {self._sheet.separator, '"', "\r", "\n"}
        needless = any(quoted and need_quotes.isdisjoint(cell) for cell, quoted in cells)
        words = (cell for cell, quoted in cells if not quoted and cell.lower() not in ("true", "false"))
        return needless and not any(word[:1].isalpha() for word in words)

    def _has_blank_after_separator(self) -> bool:
        """As in `ID, NAME`. It belongs to the separator only if the header and every row have it."""
        lines = [line for line in self._sheet.head if line.number >= self._header.line and not line.fault]
        bare = [
            [cell for cell, quoted in zip(line.cells[1:], line.quoted[1:], strict=True) if cell and not quoted]
            for line in lines
        ]
        if not (self._sheet.separator and self._header.line and bare[0]):
            return False
        return all(cell.startswith(" ") for cells in bare for cell in cells)

    def stored(self) -> Iterator[pa.RecordBatch]:
        return map_ahead(self._batch, self._settled())

    def _settled(self) -> Iterator[tuple[Table, dict[str, str]]]:
        """Each table with its fields' conventions, which are settled here, in file order, and not by threads."""
        for table in self._reader.tables():
            if len(table.starts):
                yield table, self._conventions.of((table.numbers, partial(self._written, table)))

    def _batch(self, settled: tuple[Table, dict[str, str]]) -> pa.RecordBatch:
        table, conventions = settled
        results = [self._column(table, name, conventions.get(name, "")) for name in self.schema.names]
        damage = [table.damage, *(found for _, damage in results for found in damage)]
        return assemble(self.schema, [values for values, _ in results], damage)

    def facts(self) -> dict[str, Any]:
        return {
            **self._sheet.facts(),
            "header": self._header.line or False,
            "empty_cells": "null" if self._nulls else "blank",
            "empty_rows": self._reader.empty_rows,
            **self._facts,
            **self._conventions.facts(),
        }

    def account(self) -> InputAccount:
        return self._reader.account()

    def _samples(self) -> Iterator[Sample]:
        for table in self._reader.tables():
            yield table.numbers, partial(self._written, table)

    def _text(self, table: Table, name: str) -> tuple[pa.Array, Bytes]:
        """A column's cells and their kinds. Those of ragged rows are NULL."""
        cells, whole = table.cells, table.whole
        if not whole.any():
            return pa.nulls(len(whole), pa.string()), np.full(len(whole), BARE, np.uint8)
        at = np.where(whole, table.starts + self._header.positions[name], 0)
        kinds = np.where(whole, cells.kinds[at], BARE)
        present = whole & (kinds != BROKEN)
        values = cells.text.take(to_arrow(at, present & cells.filled[at] if self._nulls else present))
        if self._spaced and self._header.positions[name]:
            values = pc.if_else(
                to_arrow(kinds == BARE), pc.replace_substring_regex(values, "^ ", "", max_replacements=1), values
            )
        if self._drops_low_values:
            values = pc.ascii_rtrim(values, " \0")
        field = self._fields.get(name)
        return values if field is None or field.kind in TEXT_KINDS else trimmed(values), kinds

    def _written(self, table: Table, field: Field) -> pa.Array:
        """A field's cells, less those that a workbook stores as numbers or dates."""
        values, kinds = self._text(table, field.name)
        return only(values if field.name in self._fields else trimmed(values), kinds != TYPED)

    def _column(self, table: Table, name: str, convention: str) -> tuple[pa.Array, list[pa.Table]]:
        values, kinds = self._text(table, name)
        damage: list[pa.Table] = []
        if field := self._fields.get(name):
            values, damage = typed(values, field, convention, kinds == TYPED)
        elif name in self._with_commas:  # a workbook's own numbers, among text with decimal commas
            values = with_commas(values, kinds == TYPED)
        if len(rows := np.flatnonzero(kinds == BROKEN)):
            found = [table.cells.broken[cell] for cell in (table.starts[rows] + self._header.positions[name]).tolist()]
            damage.append(damage_at(rows, name, texts([value for value, _ in found]), [reason for _, reason in found]))
        return values, damage
