"""In lines of UTF-8, the widths of fields count bytes or characters. After an accented letter, the two differ."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Bytes, Indexes, Mask, RecordChunk, decode, is_raw
from migrate.codec import kernels as kernels
from migrate.layout import DBCS, NATIONAL_ZEROS, UNDECODED, UTF8, Field, Kind, Layout, code_page, sign_place
from migrate.sources.records.sample import SAMPLE_FIELDS, digit_fields

Unit = Literal["bytes", "characters"]

_BLANK, _STAND_IN = 0x20, ord("?")


def can_count_characters(layout: Layout) -> bool:
    if any(map(is_raw, layout.fields)):
        return False
    encodings = {str(layout.encoding), *(field.encoding for field in layout.fields if field.encoding)}
    choices = (choice for field in layout.fields for _, each in field.when for choice in each)
    return all(map(str.isascii, choices)) and all(name != DBCS and code_page(name).name == UTF8 for name in encodings)


@dataclass(frozen=True)
class Widths:
    layout: Layout
    unit: Unit | None  # None leaves it to each line
    line_length: int | None  # that every line should have, in the one unit or the other

    def settled_by(self, chunk: RecordChunk, rows: Indexes) -> Self:
        """With the unit in which these lines have their length, or else valid numbers and dates, if only one does."""
        records, _ = chunk.records(rows, self.layout.length)
        moved = np.flatnonzero(self._moves_fields(records))
        if self.unit or not len(moved):
            return self
        lines = _lines(chunk, rows[moved])
        if self.line_length:
            lengths = (chunk.lengths[rows[moved]], np.array([len(line) for line in lines]))
            in_bytes, in_characters = (int((each != self.line_length).sum()) for each in lengths)
        else:
            others = np.delete(records, moved, axis=0)
            in_bytes, in_characters = self._count_damaged(others, records[moved], self._narrowed(lines))
        if 2 * max(in_bytes, in_characters) <= len(moved) or 4 * min(in_bytes, in_characters) > len(moved):
            return self
        return replace(self, unit="bytes" if in_bytes < in_characters else "characters")

    def align(
        self, chunk: RecordChunk, rows: Indexes, records: Bytes, lengths: Indexes, found: Bytes
    ) -> dict[int, str]:
        """Rewrites the lines that count characters with one byte for each, and returns their text."""
        accented = np.flatnonzero((records >= 0x80).any(axis=1))
        lines, length = _lines(chunk, rows[accented]), self.layout.length
        in_characters = np.fromiter(map(len, lines), np.int64, len(lines))
        is_moved = self._moves_fields(records[accented])
        for place in np.flatnonzero(found[accented]).tolist():  # too long in bytes
            is_moved[place] = len(lines[place].rstrip(" ")) <= length
        is_moved &= in_characters < lengths[accented]
        by_characters = (in_characters < lengths[accented]) & (
            (in_characters == self.line_length) | (self.unit == "characters")
        )
        if self.unit is None:
            is_unclear = is_moved & ~by_characters & (lengths[accented] != self.line_length)
            found[accented[is_unclear]] = kernels.UNCLEAR_WIDTHS
        texts = {}
        for place in np.flatnonzero(by_characters).tolist():
            row, line = int(accented[place]), lines[place]
            if UNDECODED.search(line):
                found[row] = kernels.NOT_UTF8
            elif not line[length:].strip(" "):
                texts[row] = line[:length]
                lengths[row], found[row] = len(line), 0
        records[list(texts)] = self._narrowed(list(texts.values()))
        return texts

    def _count_damaged(self, others: Bytes, *readings: Bytes) -> list[int]:
        """The lines with a bad number or date in each reading. Fields that are dirty in the `others` show nothing."""
        names = [field.name for field in digit_fields(self.layout)[:SAMPLE_FIELDS]]
        read = partial(decode, layout=self.layout, blank_numbers=None if len(others) else "zero")
        dirty = Counter(read(others, names=names).damage["column"].to_pylist())
        clean = [name for name in names if 10 * dirty[name] <= len(others)]
        return [len(read(each, names=clean).damage["row"].unique()) for each in readings]

    def _moves_fields(self, records: Bytes) -> Mask:
        """Whether a field with anything in it starts after the line's first accented letter."""
        length = self.layout.length
        edges = np.unique([0, length, *(edge for field in self.layout.fields for edge in (field.offset, field.end))])
        is_accented = records >= 0x80
        next_edge = edges[np.searchsorted(edges, is_accented.argmax(axis=1), "right")]
        used = length - (records[:, ::-1] != _BLANK).argmax(axis=1)
        return is_accented.any(axis=1) & (used > next_edge)  # type: ignore[no-any-return]

    def _narrowed(self, lines: list[str]) -> Bytes:
        length = self.layout.length
        padded = "".join(line[:length].ljust(length) for line in lines)
        points = np.frombuffer(padded.encode("utf-32-le", "surrogatepass"), np.uint32).reshape(-1, length)
        records = np.where(points < 0x80, points, _STAND_IN).astype(np.uint8)
        signs = [sign_place(field) for field in self.layout.fields if field.kind is Kind.ZONED]
        for letter, is_negative in NATIONAL_ZEROS.items():
            records[:, signs] = np.where(points[:, signs] == ord(letter), b"{}"[is_negative], records[:, signs])
        return records


def text_of(lines: pa.Array, field: Field) -> pa.Array:
    """A field of the lines that `align` returned."""
    text = pc.utf8_slice_codeunits(lines, field.offset, field.end)
    return pc.ascii_trim(text, " ") if field.align == "right" else pc.ascii_rtrim(text, " ")


def _lines(chunk: RecordChunk, rows: Indexes) -> list[str]:
    return [line.decode(errors="surrogateescape") for line in chunk.contents(rows)]
