"""Records to Arrow values, a column at a time. A value that cannot be read is marked with its bytes, never guessed."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec.arrays import Bytes, Indexes, Mask, is_true, texts, to_arrow
from migrate.codec.bands import InputBands
from migrate.codec.numbers import with_nulls
from migrate.codec.primitives import Primitives
from migrate.codec.record_types import is_raw
from migrate.codec.rows import NO_DAMAGE, Rows
from migrate.codec.stored_rows import damage_at
from migrate.codec.text import field_page, ragged, text_damage, varying_ends
from migrate.layout import (
    SHIFT_IN,
    SHIFT_OUT,
    TEMPORAL_KINDS,
    TEXT_KINDS,
    VARYING_KINDS,
    CodePage,
    Field,
    Holds,
    Kind,
    Layout,
    faults,
)

BlankNumbers = Literal["zero", "null"] | None
LowValues = Literal["blank", "keep"] | None

_FIELDS_KEPT = 2048
_HEX = np.frombuffer("".join(f"{byte:02X} " for byte in range(256)).encode(), np.uint8).reshape(256, 3)


def decode(
    records: Bytes,
    layout: Layout,
    names: Sequence[str] | None = None,
    *,
    blank_numbers: BlankNumbers = None,
    low_values: LowValues = None,
    lengths: Indexes | None = None,
    skip: Mask | None = None,
) -> Rows:
    """`records` has a full-size record in each row, and the layout an encoding.

    `lengths` are the records' own, where short ones were padded with blanks. Rows to `skip` are NULL throughout.
    """
    if records.dtype != np.uint8 or records.shape[1] < layout.length:
        raise ValueError(f"{layout.name} cannot be read from {records.dtype}{records.shape}")
    batch = _Batch(np.ascontiguousarray(records), layout, blank_numbers, lengths)
    names = layout.schema.names if names is None else list(names)
    if not names:
        nothing = pa.Array.from_buffers(pa.struct([]), len(records), [None], children=[])
        return Rows(pa.RecordBatch.from_struct_array(nothing))
    fields = {name: layout.named(name) for name in names}
    read = {name: batch.column(fields[name]) for name in sorted(names, key=lambda name: fields[name].offset)}
    columns, damage = [], []
    for name in names:
        field, (values, found) = fields[name], read[name]
        if low_values == "blank" and field.kind in TEXT_KINDS:
            values = without_low_values(values)
        if skip is not None:
            found[skip] = faults.NULL
        columns.append(with_nulls(values, found != 0))
        if columns[-1].null_count and len(rows := np.flatnonzero(found > faults.NULL)):
            damage.append(_damage(name, field, batch.page(field), records, rows, found))
    values = pa.RecordBatch.from_arrays(columns, names=names)
    return Rows(values, pa.concat_tables(damage) if damage else NO_DAMAGE)


def hex_texts(matrix: Bytes, lengths: Indexes | None = None) -> pa.Array:
    """Each row as text such as 00 1A 34 5C."""
    shown = _HEX[matrix].reshape(len(matrix), 3 * matrix.shape[1])
    lengths = np.full(len(matrix), matrix.shape[1]) if lengths is None else lengths
    return ragged(shown, np.arange(shown.shape[1]) < 3 * lengths[:, None] - 1, pa.string())


class _Batch:
    def __init__(self, records: Bytes, layout: Layout, blank_numbers: BlankNumbers, lengths: Indexes | None) -> None:
        self.records, self.layout, self.blank_numbers, self.lengths = records, layout, blank_numbers, lengths
        self.bands = InputBands(records)
        self.counts: dict[str, tuple[Indexes, Bytes]] = {}

    def page(self, field: Field) -> CodePage:
        return field_page(field, self.layout.encoding or "ascii")

    def column(self, field: Field) -> tuple[pa.Array, Bytes]:
        values, found = self._stored(field)
        if not (field.needs or field.when):
            return values, found
        absent = np.zeros(len(found), np.bool_)
        for counter, item in field.needs:
            counts, miscounted = self._counts(counter)
            found[miscounted > faults.NULL] = faults.BAD_COUNTER
            absent |= (counts < item) & (miscounted <= faults.NULL)
        for chooser, choices in field.when:
            chosen, unreadable = self._is_one_of(self.layout.named(chooser), choices)
            found[unreadable] = faults.BAD_CHOOSER
            absent |= ~chosen & ~unreadable
        found[absent] = faults.NULL
        return values, found

    def _counts(self, name: str) -> tuple[Indexes, Bytes]:
        if name not in self.counts:
            values, found = self.column(self.layout.named(name))
            words = np.frombuffer(values.buffers()[1], np.int64).reshape(len(values), values.type.byte_width // 8)
            counts = np.where(found, 0, words[:, 0])
            found[(counts < 0) | (counts > self.layout.most_items[name.upper()])] = faults.TOO_LARGE
            self.counts[name] = counts, found
        return self.counts[name]

    def _is_one_of(self, field: Field, choices: tuple[str, ...]) -> tuple[Mask, Mask]:
        values, found = self._stored(field)
        if field.kind in TEXT_KINDS:
            values = without_low_values(values)
        chosen = is_true(pc.is_in(values, choice_values(field, choices)))
        return chosen & (found == 0), found > faults.NULL

    def _stored(self, field: Field) -> tuple[pa.Array, Bytes]:
        values, found = self._read(field)
        if field.kind is Kind.CHAR and (found == faults.SHIFT_BYTES).any() and self._lies_over_number(field):
            values = self._with_shift_bytes(field, values, found)
        if self.lengths is not None and is_raw(field):  # padding would read as part of the value
            found[self.lengths < self._last_bytes(field)] = faults.CUT_SHORT
        return values, found

    def _lies_over_number(self, field: Field) -> bool:
        """As a REDEFINES may. Its bytes 0E and 0F are then the number's, and no sign of double-byte text."""
        numbers = (other for other in self.layout.fields if _is_raw_number(other))
        return not field.when and any(map(field.overlaps, numbers))

    def _with_shift_bytes(self, field: Field, values: pa.Array, found: Bytes) -> pa.Array:
        is_shifted, page = found == faults.SHIFT_BYTES, self.page(field)
        found[is_shifted] = 0
        characters = dict(enumerate(page.characters)) | {SHIFT_OUT: chr(SHIFT_OUT), SHIFT_IN: chr(SHIFT_IN)}
        stored = self.records[is_shifted, field.offset : field.end]
        shown = [each.tobytes().decode("latin-1").translate(characters).rstrip(" ") for each in stored]
        return pc.replace_with_mask(values, to_arrow(is_shifted), texts(shown))

    def _last_bytes(self, field: Field) -> Indexes | int:
        return varying_ends(self.records, field) if field.kind in VARYING_KINDS else field.end

    def _read(self, field: Field) -> tuple[pa.Array, Bytes]:
        page, (records, field) = self.page(field), self.bands.around(field)
        values, found = field.type.read(records, field, Primitives(page))
        if field.holds in (Holds.TEXT, Holds.BYTES) or field.type.blanks_are_a_value or not found.any():
            return values, found
        self._excuse_empty(records, field, page, found)
        if not field.type.is_raw and field.type.has_digit_steps(field) and (found == faults.MALFORMED).any():
            values = self._with_leading_blanks(records, field, page, found)
        return values, found

    def _with_leading_blanks(self, records: Bytes, field: Field, page: CodePage, found: Bytes) -> pa.Array:
        content = records[:, field.offset : field.end].copy()
        content[np.logical_and.accumulate(content == page.byte_of[" "], axis=1)] = page.byte_of["0"]
        values, misread = field.type.read(content, replace(field, offset=0), Primitives(page))
        found[(found == faults.MALFORMED) & (misread == 0)] = faults.LEADING_BLANKS * (self.blank_numbers != "zero")
        return values

    def _excuse_empty(self, records: Bytes, field: Field, page: CodePage, found: Bytes) -> None:
        """Blanks, and the zero bytes of a field that was never set, are told apart from other damage."""
        rows = np.flatnonzero(found != 0)
        content = records[rows, field.offset : field.end]
        blank = (content == page.byte_of[" "]).all(axis=1)
        unset = blank | ~content.any(axis=1)
        if field.kind in TEMPORAL_KINDS:
            zeros = [field.type.empty(replace(field, empty="zeros"), Primitives(page))]
            for nothing in zeros if field.type.is_raw else [*zeros, page.encode("0" * field.width)]:
                unset |= (content == np.frombuffer(nothing, np.uint8)).all(axis=1)
            found[rows[unset]] = faults.NULL
            return
        if field.holds is Holds.NUMBER:
            found[rows[unset]] = {None: faults.BLANK, "null": faults.NULL, "zero": 0}[self.blank_numbers]
        if field.empty == "blanks":
            found[rows[blank]] = faults.NULL
        elif field.blank_when_zero:
            found[rows[blank]] = 0


def _is_raw_number(field: Field) -> bool:
    return field.type.is_raw and field.holds not in (Holds.TEXT, Holds.BYTES)


def without_low_values(values: pa.Array) -> pa.Array:
    """COBOL programs often pad text with zero bytes."""
    return pc.ascii_rtrim(values, " \0")


def choice_values(field: Field, choices: Sequence[str]) -> pa.Array:
    """The values of a `when`, typed as the field that it names. Raises ValueError if one cannot be."""
    return texts([choice.rstrip(" ") for choice in choices]).cast(field.column.type)


def _damage(name: str, field: Field, page: CodePage, records: Bytes, rows: Indexes, found: Bytes) -> pa.Table:
    shown = None
    if field.kind in VARYING_KINDS:  # what lies past a valid length is left over from other values
        shown = np.where(found[rows] == faults.BAD_LENGTH, field.end, varying_ends(records[rows], field)) - field.offset
    stored = hex_texts(records[rows, field.offset : field.end], shown)
    return damage_at(rows, name, stored, _reasons(field, page).take(to_arrow(found[rows])))


@lru_cache(_FIELDS_KEPT)
def _reasons(field: Field, page: CodePage) -> pa.Array:
    """By the codes of their faults."""
    counters, choosers = (" or ".join(name for name, _ in names) for names in (field.needs, field.when))
    reasons = {
        faults.MALFORMED: f"is not a valid {field.spelling}",
        faults.BLANK: f"is blank, not a {field.spelling}; the source option `blank_numbers: zero` or `null` reads it",
        faults.LEADING_BLANKS: "starts with blanks; the source option `blank_numbers: zero` reads them as zeros",
        faults.NEGATIVE: f"has a sign, which an unsigned {field.spelling} cannot hold",
        faults.BAD_LENGTH: f"has a length beyond {field.spelling}",
        faults.TOO_LARGE: "has more than 38 digits",
        faults.TOO_PRECISE: "is more precise than a microsecond",
        faults.IMPOSSIBLE: f"is not a possible {field.holds}",
        faults.END_OF_DAY: f"is 24:00, which no {field.holds} can stand for here; declare the field as char to read it",
        faults.CUT_SHORT: "lies past the end of a short record",
        faults.BAD_COUNTER: f"depends on {counters}, which is damaged or out of range",
        faults.BAD_CHOOSER: f"depends on {choosers}, which is damaged",
    }
    reasons = reasons | text_damage(page) if field.kind in TEXT_KINDS else text_damage(page) | reasons
    return texts([reasons.get(fault) for fault in range(max(reasons) + 1)])
