"""Records that leave out the items past an OCCURS DEPENDING ON count."""

from itertools import groupby, pairwise

import numpy as np

from migrate.codec.arrays import Bytes, Indexes
from migrate.codec.framing import kernels as kernels
from migrate.codec.framing.splitting import RecordFormat
from migrate.codec.numbers import INVALID, digit_table
from migrate.codec.record_types import is_raw
from migrate.codec.text import field_page
from migrate.core import MigrateError
from migrate.layout import MINUS, Field, Layout, code_page

_NO_BYTE = -1


class Expander:
    """Brings such records to full size, where every field has a place of its own."""

    def __init__(self, layout: Layout, *, lines: bool = False, padded: bool = False) -> None:
        self.trimmed = lines and not any(map(is_raw, layout.fields))
        self.length, self.blank = layout.length, code_page(layout.encoding or "ascii").byte_of[" "]
        self.padding = self.blank if padded else _NO_BYTE
        steps: list[tuple[int, int]] = []
        digit_tables, counters = [], {}
        for name in layout.most_items:
            counter = layout.named(name)
            if _is_padded(counter):
                raise MigrateError(f"the counter {name} is padded, so compact records cannot be read.", counter.place)
            reading = digit_table(counter, field_page(counter, layout.encoding or "ascii"))
            counters[name] = (len(steps), len(steps) + len(reading.places))
            steps += zip(reading.places, reading.bases, strict=True)
            digit_tables.append(reading.tables)
        pieces: list[tuple[int, ...]] = []
        needs: list[tuple[int, ...]] = []
        for start, end, needed in _pieces(layout):
            pieces.append((start, end, len(needs), len(needs) + len(needed)))
            in_order = sorted(needed, key=lambda need: layout.named(need[0]).offset)  # an outer count comes first
            needs += [(*counters[name.upper()], item, layout.most_items[name.upper()]) for name, item in in_order]
        self.tables = (np.array(pieces), np.array(needs).reshape(-1, 4), np.array(steps), np.concatenate(digit_tables))

    @staticmethod
    def can_read(layout: Layout) -> bool:
        return not _overlay(layout) and not any(_is_padded(layout.named(name)) for name in layout.most_items)

    def marked(self, data: Bytes, starts: Indexes, lengths: Indexes) -> tuple[Bytes, Bytes]:
        """Records whose ends are known, and a non-zero byte for each whose counters disagree with its length."""
        out, found = self._room(len(starts))
        kernels.expand_records(
            data, starts, lengths, True, self.trimmed, self.padding, *self.tables, INVALID | MINUS, out, found
        )
        return out, found

    def unmarked(self, data: Bytes, most: int) -> tuple[Indexes, bool]:
        """Of records that follow each other: the lengths of the whole ones, and whether the next has a bad counter."""
        (out, found), (starts, lengths) = self._room(most), np.zeros((2, most), np.int64)
        count = kernels.expand_records(
            data, starts, lengths, False, False, _NO_BYTE, *self.tables, INVALID | MINUS, out, found
        )
        return lengths[:count], bool(found.any())

    def _room(self, rows: int) -> tuple[Bytes, Bytes]:
        return np.full((rows, self.length), self.blank, np.uint8), np.zeros(rows, np.uint8)


def expander_for(layout: Layout, record_format: RecordFormat) -> Expander | None:
    """None where records need only be padded."""
    if (overlay := _overlay(layout)) is None:
        # A full record can look like a padded compact one, so padding is believed only where `occurs` is stated.
        return Expander(layout, lines=record_format == "lines", padded=layout.occurs == "compact")
    if record_format == "fixed" or any(_is_moved_by(after, field) for field, after in pairwise(layout.fields)):
        raise MigrateError(
            f"{overlay.name} lies over counted items that are stored compact, so the places of fields are unknown."
            " Give `occurs: full` if that is how they are stored, or make a layout for each record format.",
            overlay.place,
        )
    return None


def _is_padded(counter: Field) -> bool:
    return not counter.type.has_digit_steps(counter)


def _overlay(layout: Layout) -> Field | None:
    """A field that lies over counted items."""
    counted = [field for field in layout.fields if field.needs]
    start, end = min(field.offset for field in counted), max(field.end for field in counted)
    others = [field for field in layout.fields if not field.needs and field.offset < end and field.end > start]
    return next((other for other in others if any(map(other.overlaps, counted))), None)


def _is_moved_by(after: Field, field: Field) -> bool:
    return after.offset >= field.end and not dict(field.needs).keys() <= dict(after.needs).keys()


def _pieces(layout: Layout) -> list[tuple[int, int, tuple[tuple[str, int], ...]]]:
    """Runs of bytes that are stored on the same condition."""
    needs: list[tuple[tuple[str, int], ...]] = [()] * layout.length
    for field in sorted(layout.fields, key=lambda field: len(field.needs)):
        needs[field.offset : field.end] = [field.needs] * field.width
    pieces, start = [], 0
    for needed, run in groupby(needs):
        end = start + sum(1 for _ in run)
        pieces.append((start, end, needed))
        start = end
    return pieces
