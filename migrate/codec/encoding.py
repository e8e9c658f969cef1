"""Arrow values to the bytes of a protocol's fields. Nothing is cut or rounded: what does not fit is a misfit."""

import re
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec.arrays import Bytes, Indexes, is_valid, single, texts
from migrate.codec.bands import OutputBands
from migrate.codec.formatting import decimal_text, parse_booleans
from migrate.codec.primitives import Primitives
from migrate.codec.temporal import is_in_pattern, years
from migrate.codec.text import field_page
from migrate.core import MigrateError, Mistakes
from migrate.layout import (
    TEMPORAL_KINDS,
    DoubleBytePage,
    Field,
    Holds,
    Kind,
    Layout,
    Protocol,
    code_page,
    faults,
    is_dbcs_only,
)

_LINE_ENDS = {"lf": "\n", "crlf": "\r\n", "none": ""}
_ALLOWED_SHOWN = 12
_WRITTEN_FROM_TEXT = (Holds.TEXT, Holds.BYTES, Holds.FLOAT)
_HEX_CONSTANT = re.compile(r"[xX]'((?:[0-9a-fA-F]{2})*)'")


@dataclass(frozen=True)
class Misfits:
    """A reason follows the field's name or value, and is the same for every value that is wrong in that way."""

    rows: Indexes
    reasons: list[str]

    def __len__(self) -> int:
        return len(self.rows)


NO_MISFITS = Misfits(np.empty(0, np.int64), [])


class FieldEncoder:
    def __init__(self, field: Field, protocol: Protocol) -> None:
        self.field = field
        self.page = field_page(field, protocol.encoding)
        self._codec = Primitives(self.page, protocol.positive)
        if problem := self._padding_problem():
            raise MigrateError(f"{field.name}: {problem}", field.place)
        self._allowed = _allowed_contents(field, protocol) if field.allowed else None

    def _padding_problem(self) -> str | None:
        field, page = self.field, self.page
        if is_dbcs_only(field, page):
            fits = field.kind is Kind.CHAR and field.size % 2 == 0 and field.empty != "zeros"
            return None if fits else "a double-byte blank pads only a char of even length, with no `empty: zeros`."
        if isinstance(page, DoubleBytePage) and page.graphic:
            fits = (field.pad or page.blank) in page.pairs.pair_of and field.empty != "zeros"
            return None if fits else f"{page.name} has no single bytes to fill it with. Remove `pad` or `empty`."
        fits = not field.pad or (field.pad in page.byte_of and field.pad.isprintable())
        return None if fits else f"pad should take one byte in {page.name}."

    def accepts(self, values: pa.DataType) -> bool:
        """Whether any value of this type could fit."""
        values = _stored_as(values)
        return values in (pa.null(), pa.string()) or self.field.type.accepts(values)

    def write(self, values: pa.Array, records: Bytes | OutputBands) -> Misfits:
        """Writes a value into each record. What a misfit's record then holds in this field is arbitrary."""
        out, field = records.around(self.field) if isinstance(records, OutputBands) else (records, self.field)
        values = single(values)
        if out.dtype != np.uint8 or not out.flags.c_contiguous or len(out) != len(values) or out.shape[1] < field.end:
            raise ValueError(f"{field.name} cannot be written to {out.dtype}{out.shape} for {len(values)} values")
        all_null = values.null_count == len(values)
        found = np.zeros(len(values), np.uint8) if all_null else self._write(values, field, out)
        if self._allowed is not None:
            written = np.ascontiguousarray(out[:, field.offset : field.end]).view(self._allowed.dtype)[:, 0]
            nearest = self._allowed.take(np.searchsorted(self._allowed, written), mode="clip")
            found[(nearest != written) & (found == 0)] = faults.NOT_ALLOWED
        if values.null_count:
            found[np.flatnonzero(~is_valid(values))] = faults.NULL
        elif not np.count_nonzero(found):
            return NO_MISFITS
        if field.takes_null:
            null = np.flatnonzero(found == faults.NULL)
            out[null, field.offset : field.end], found[null] = np.frombuffer(self.empty, np.uint8), 0
        rows = np.flatnonzero(found != 0)  # quicker on Booleans
        return Misfits(rows, [self._reasons[fault] for fault in found[rows].tolist()])

    def _write(self, values: pa.Array, field: Field, out: Bytes) -> Bytes:
        if not self.accepts(values.type):
            raise MigrateError(f"{field.name} is {field.spelling}, which cannot hold {values.type}.", field.place)
        if pa.types.is_decimal256(values.type):
            values = decimal_text(values)
        if (stored := _stored_as(values.type)) != values.type:
            values = values.cast(stored)
        if field.holds is Holds.BOOLEAN and values.type == pa.string():
            values, misread = parse_booleans(values)
            return np.where(misread, misread, field.type.write(values, field, self._codec, out))
        if field.holds in _WRITTEN_FROM_TEXT and values.type not in (pa.string(), pa.binary(), pa.float64()):
            values = decimal_text(values) if pa.types.is_decimal(values.type) else values.cast(pa.string())
        return field.type.write(values, field, self._codec, out)

    def constant(self, text: str) -> bytes:
        """The field's bytes for this text. A date may be spelt in the field's own pattern, and bytes as x'00FF'."""
        if self.field.kind in TEMPORAL_KINDS and is_in_pattern(text, self.field):
            if self._allowed is None or self.page.encode(text) in self._allowed:
                return self.page.encode(text)
            raise MigrateError(
                f"the value '{text}' {self._reasons[faults.NOT_ALLOWED]}. Change the value or the field."
            )
        values = texts([text])
        if self.accepts(pa.binary()) and (in_hex := _HEX_CONSTANT.fullmatch(text)):
            data = bytes.fromhex(in_hex[1])
            ends = pa.py_buffer(np.array([0, len(data)], np.int32))
            values = pa.Array.from_buffers(pa.binary(), 1, [None, ends, pa.py_buffer(data)])
        out = np.zeros((1, self.field.end), np.uint8)
        if misfits := self.write(values, out):
            raise MigrateError(f"the value '{text}' {misfits.reasons[0]}. Change the value or the field.")
        return out[0, self.field.offset :].tobytes()

    @cached_property
    def empty(self) -> bytes:
        """What the field holds when it has no value."""
        return self.field.type.empty(self.field, self._codec)

    @cached_property
    def _reasons(self) -> dict[int, str]:
        field, spelling = self.field, self.field.spelling
        reasons = {
            faults.NULL: "is required" if field.required else f"is empty, and {spelling} has no `empty` option",
            faults.TOO_LONG: f"is longer than {spelling}",
            faults.CONTROL_CHARACTER: "has a control character",
            faults.LOW_VALUES: "ends in zero bytes; the source option `low_values: blank` drops them",
            faults.OUTSIDE_ENCODING: f"has a character that {self.page.name} lacks",
            faults.TOO_LARGE: f"is too large for {spelling}",
            faults.TOO_PRECISE: f"has more decimals than {spelling}",
            faults.NEGATIVE: f"is negative, and {spelling} has no sign",
            faults.MALFORMED: "is not a number",
        }
        if field.allowed:
            listed = ", ".join(value or "blank" for value in field.allowed[:_ALLOWED_SHOWN])
            more = ", ..." * (len(field.allowed) > _ALLOWED_SHOWN)
            reasons[faults.NOT_ALLOWED] = f"is not among the allowed values: {listed}{more}"
            if not field.required:
                reasons[faults.NULL] = f"is empty, which {reasons[faults.NOT_ALLOWED]}"
        if isinstance(self.page, DoubleBytePage) and not self.page.graphic:
            counted = "its shift bytes count too" if self.page.ebcdic else "a character may take two"
            reasons[faults.TOO_LONG] = f"takes more bytes than {spelling} in {self.page.name}, where {counted}"
        if is_dbcs_only(field, self.page):
            reasons[faults.OUTSIDE_ENCODING] = f"has a character that is no double-byte one of {self.page.name}"
        if field.holds is Holds.BOOLEAN:
            reasons[faults.MALFORMED] = "is neither true nor false"
        if field.holds is Holds.FLOAT:
            reasons[faults.TOO_PRECISE] = f"cannot be held exactly by {spelling}"
        if field.kind in TEMPORAL_KINDS:
            first, last = years(field)
            reasons |= {
                faults.MALFORMED: f"is not a {field.holds} in ISO form",
                faults.IMPOSSIBLE: f"is not a possible {field.holds}",
                faults.TOO_PRECISE: f"is more precise than {spelling}",
                faults.OUTSIDE_YEARS: f"is outside the years {first} to {last} of {spelling}",
                faults.END_OF_DAY: "is 24:00, which is not a time of day",
            }
        return reasons


def _allowed_contents(field: Field, protocol: Protocol) -> NDArray[np.bytes_]:
    """Sorted. Values are compared as they are written, so 7 and 07 are one number, and two texts."""
    encoder = FieldEncoder(replace(field, allowed=(), offset=0), protocol)
    try:
        return np.sort(np.array([encoder.constant(value) for value in field.allowed], f"S{field.width}"))
    except MigrateError as error:
        raise MigrateError(f"allowed: {error}", field.place) from None


@cache
def _stored_as(values: pa.DataType) -> pa.DataType:
    """The type that kernels take for one that holds the same values."""
    if pa.types.is_dictionary(values):
        return _stored_as(values.value_type)
    if pa.types.is_integer(values):
        return pa.decimal128(20, 0) if values == pa.uint64() else pa.int64()
    if pa.types.is_decimal32(values):
        return pa.decimal64(values.precision, values.scale)
    if pa.types.is_large_string(values) or pa.types.is_string_view(values):
        return pa.string()
    if pa.types.is_large_binary(values) or pa.types.is_binary_view(values) or pa.types.is_fixed_size_binary(values):
        return pa.binary()
    return pa.float64() if pa.types.is_floating(values) else values


def template(record: Layout, protocol: Protocol) -> bytes:
    """A record with its constants in place, and every other field empty."""
    content, mistakes = bytearray(blank(protocol) * record.length), Mistakes()
    for field in sorted(record.fields, key=lambda field: field.value is not None):
        with mistakes.collect(field.place, f"{record.name}.{field.name}"):
            encoder = FieldEncoder(field, protocol)
            content[field.offset : field.end] = encoder.empty if field.value is None else encoder.constant(field.value)
    mistakes.raise_any()
    return bytes(content)


def blank(protocol: Protocol) -> bytes:
    return code_page(protocol.encoding).encode(" ")


def line_end(protocol: Protocol) -> bytes:
    return code_page(protocol.encoding).encode(_LINE_ENDS[protocol.newline])


def fill_record(protocol: Protocol) -> bytes:
    """A line that pads the last block, with its line end. Empty if the protocol has no block."""
    if protocol.block is None:
        return b""
    length = protocol.length or protocol.records[0].length
    return code_page(protocol.encoding).encode(protocol.block.fill) * length + line_end(protocol)
