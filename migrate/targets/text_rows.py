"""Batches as the lines of a CSV or JSON Lines file, built a column at a time."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import (
    bitmap,
    content_of,
    decimal_text,
    holds,
    is_valid,
    joined,
    offsets_of,
    texts,
    to_arrow,
    to_numpy,
)
from migrate.core import MICROS_A_DAY
from migrate.layout import Column

_JSON_NUMBER = r"^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$"

_ROWS_AT_ONCE = 4096

Batches = Iterable[tuple[str, pa.RecordBatch]]  # each with the name of its record
Cell = tuple[pa.Array, bool]  # a column's text, and whether it stands in quotes


def python_rows(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    """Few are converted at a time, since Python's values take far more memory."""
    for first in range(0, len(batch), _ROWS_AT_ONCE):
        yield from zip(*(values.to_pylist() for values in batch.slice(first, _ROWS_AT_ONCE).columns), strict=True)


def csv_header(columns: Sequence[Column], *, quoted: bool = False, separator: str = ",") -> bytes:
    def cell(name: str) -> str:
        return '"' + name.replace('"', '""') + '"' if quoted or set(name) & {*'",;|\t\r\n', separator} else name

    return f"{separator.join(cell(column.name) for column in columns)}\n".encode()


def csv_lines(batch: pa.RecordBatch, columns: Sequence[Column]) -> pa.Buffer:
    """Text always has quotes and NULL never has, so the two can be told apart."""
    cells = [csv_cell(values, column) for values, column in zip(batch.columns, columns, strict=True)]
    return lines_of(["", *[","] * (len(columns) - 1)], cells, "", "\n")


def json_lines(batch: pa.RecordBatch, columns: Sequence[Column]) -> pa.Buffer:
    first, *others = (json.dumps(column.name, ensure_ascii=False) for column in columns)
    cells = [_json_cell(values, column) for values, column in zip(batch.columns, columns, strict=True)]
    return lines_of([f"{{{first}:", *(f",{name}:" for name in others)], cells, "null", "}\n")


def csv_cell(values: pa.Array, column: Column) -> Cell:
    if values.type != pa.string() or column.wide:
        return as_exported(values), values.type == pa.binary()
    return pc.replace_substring(values, '"', '""') if holds(values, '"') else values, True


def _json_cell(values: pa.Array, column: Column) -> Cell:
    if column.wide or values.type == pa.float64():
        text = as_exported(values)
        return pc.if_else(pc.match_substring_regex(text, _JSON_NUMBER), text, joined('"', text, '"')), False
    if values.type != pa.string():
        return as_exported(values), values.type == pa.binary() or pa.types.is_temporal(values.type)
    content = content_of(values)
    special = np.unique(content[(content < 0x20) | (content == ord('"')) | (content == ord("\\"))])
    for character in map(chr, special[::-1]):  # the backslash first
        values = pc.replace_substring(values, character, json.dumps(character)[1:-1])
    return values, True


def as_exported(values: pa.Array) -> pa.Array:
    if pa.types.is_decimal(values.type):
        return decimal_text(values)
    if values.type == pa.binary():
        offsets = offsets_of(values)
        digits = content_of(values).tobytes().hex().upper().encode()
        buffers = [bitmap(is_valid(values)), pa.py_buffer((offsets - offsets[0]) * 2), pa.py_buffer(digits)]
        return pa.Array.from_buffers(pa.string(), len(values), buffers)
    text = values.cast(pa.string())
    if pa.types.is_timestamp(values.type):
        text = pc.binary_replace_slice(text, 10, 11, "T")
    if values.type == pa.time64("us"):  # Db2 ends the day at 24:00, which Arrow has no text for
        text = pc.if_else(to_arrow(to_numpy(values) == MICROS_A_DAY, is_valid(values)), texts(["24:00:00"])[0], text)
    if pa.types.is_timestamp(values.type) or pa.types.is_time(values.type):
        text = pc.replace_substring(text, ".000000", "")
    return text


def lines_of(before: list[str], cells: list[Cell], null: str, end: str) -> pa.Buffer:
    parts: list[pa.Array | str] = []
    closing = ""
    for prefix, (text, quoted) in zip(before, cells, strict=True):
        quote = '"' if quoted else ""
        if text.null_count:
            text, quote = pc.coalesce(joined(quote, text, quote) if quoted else text, texts([null])[0]), ""
        parts += [closing + prefix + quote, text]
        closing = quote
    return pa.py_buffer(content_of(joined(*parts, closing + end)))
