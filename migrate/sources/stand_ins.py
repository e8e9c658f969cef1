"""A frame in the place of a mapping's file or table. It takes that source's key, names and types."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Rows, assemble, decimal_text, single, take, texts, to_numpy, unpack, without_faults
from migrate.core import MigrateError, Place
from migrate.layout import BYTES_KINDS, TEXT_KINDS, Column, Field, Layout, Schema, load_description
from migrate.sources.cells import Conventions, Sample, cell_column, lengths, option_for, trimmed, typed
from migrate.sources.frames import FrameSource
from migrate.sources.options import SourceOptions
from migrate.sources.records import chosen_record
from migrate.sources.source import Source


def layout_of(options: SourceOptions, folder: Path) -> Layout | None:
    if not options.layout:
        return None
    described = load_description(folder / options.layout, options.compiler or "mainframe")
    return described if isinstance(described, Layout) else chosen_record(described, options)


class StandIn(Source):
    def __init__(self, frame: FrameSource, layout: Layout | None, options: SourceOptions) -> None:
        """Without a layout, its text is like a delimited file's cells."""
        self._frame, self._options, self._place = frame, options, Place(f"source {frame.schema.name}")
        described = layout.schema if layout else Schema("", ())
        self._fields = {
            name: layout.named(column.name)
            for name in frame.schema.names
            if layout and (column := described.find(name))
        }
        self._given = {field.name: name for name, field in self._fields.items()}  # the frame's name for each
        if len(self._given) < len(self._fields):
            twice = next(field.name for name, field in self._fields.items() if self._given[field.name] != name)
            raise MigrateError(f"has {twice} under both of its names. Keep one.", self._place)
        key = described.key if options.key is None else ()
        if lacking := [name for name in key if layout and layout.named(name).name not in self._given]:
            problem = f"lacks {', '.join(lacking)}, of the key in {options.layout}. Add it to the frame."
            raise MigrateError(problem, self._place)
        columns = tuple(described.find(each.name) or _as_cells(each) for each in frame.schema.columns)
        self.schema = Schema(frame.schema.name, columns, key, described.unique)
        self.declared_fields = tuple(replace(field, nullable=True) for field in self._fields.values())
        self.decoder = unpack

    def conventions_for(self, fields: list[Field]) -> dict[Field, str]:
        return self._conventions(fields).settled()

    def _conventions(self, fields: list[Field]) -> Conventions:
        if fields:
            self._frame.keep_rows()
        return Conventions(self._place, fields, self._options, self._samples(), commas=True)

    def _samples(self) -> Iterator[Sample]:
        first = 1
        for rows in self._frame.rows():
            yield np.arange(len(rows)) + first, partial(self._cells, rows)
            first += len(rows)

    def _cells(self, rows: Rows, field: Field) -> pa.Array:
        return trimmed(rows.values.column(self._given.get(field.name, field.name)))

    @cached_property
    def _settled(self) -> dict[Field, str]:
        text = [column.name for column in self._frame.schema.columns if column.type == pa.string()]
        return self.conventions_for([each for name, each in self._fields.items() if name in text and option_for(each)])

    def stored(self) -> Iterator[pa.RecordBatch]:
        conventions, given, names = self._settled, texts(self._frame.schema.names), texts(self.schema.names)
        for rows in self._frame.rows():
            columns, damage = [], []
            for name, values in zip(self._frame.schema.names, rows.values.columns, strict=True):
                if field := self._fields.get(name):
                    values, found = self._typed(values, field, conventions.get(field, ""))
                    damage += found
                columns.append(values)
            if rows.damage.num_rows:
                at = to_numpy(pc.index_in(single(rows.damage["column"]), given), np.int32).astype(np.int64)
                damage.append(rows.damage.set_column(1, "column", take(names, at)))
            yield assemble(self.schema, columns, damage)

    def _typed(self, values: pa.Array, field: Field, convention: str) -> tuple[pa.Array, list[pa.Table]]:
        """A value of another type is read from its text, as a cell is."""
        if values.null_count == len(values):
            return pa.nulls(len(values), field.column.type), []
        if values.type == pa.binary():
            if field.kind not in BYTES_KINDS:
                problem = f"has bytes in {field.name}, which is {field.spelling}. Give that column the field's type."
                raise MigrateError(problem, self._place)
            too_long = lengths(values) > field.size
            shown = texts([(value or b"").hex().upper() for value in values.to_pylist()]) if too_long.any() else values
            return without_faults(values, field.name, shown, [(too_long, f"is longer than {field.spelling}")])
        if values.type == field.column.type and (pa.types.is_temporal(values.type) or values.type == pa.float64()):
            return values, []
        text = decimal_text(values) if pa.types.is_decimal(values.type) else values.cast(pa.string())
        text = text if field.kind in TEXT_KINDS else trimmed(text)
        return typed(text, field, convention, np.zeros(len(text), np.bool_))

    def facts(self) -> dict[str, Any]:
        return self._frame.facts()


def _as_cells(column: Column) -> Column:
    return cell_column(column.name) if column.type == pa.string() and not column.wide else column
