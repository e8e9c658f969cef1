"""Wide records, a band of their columns at a time.

One field of a wide record lies on another page of memory for every few rows. A band stays in the processor's cache
for all the fields in it.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np

from migrate.codec import copy_kernels
from migrate.codec.arrays import Bytes, Indexes
from migrate.codec.jit import readonly
from migrate.layout import Field

_STEP, _OVERLAP = 96, 32
_WIDE = 256  # bytes
_LEAST_ROWS = 256
_FIELDS_KEPT = 4096


class InputBands:
    """Records to read. Only the latest band is kept, so ask in the order of the fields."""

    def __init__(self, records: Bytes) -> None:
        self._records = readonly(records)
        self._start, self._band = -1, self._records

    def around(self, field: Field) -> tuple[Bytes, Field]:
        """Rows of bytes that hold the field, and the field as it stands in them."""
        start = field.offset - field.offset % _STEP
        if not _needs_bands(*self._records.shape) or field.end > start + _STEP + _OVERLAP:
            return self._records, field
        if start != self._start:
            self._start, self._band = start, readonly(self._records[:, start : start + _STEP + _OVERLAP].copy())
        return self._band, _moved(field, start)


class OutputBands:
    """Records to write, which start as copies of a template. Their bands stay apart, and no field lies in two."""

    def __init__(self, template: bytes, fields: Iterable[Field], rows: int) -> None:
        self._template, self._rows = template, rows
        self._edges = [*(_band_starts(fields) if _needs_bands(rows, len(template)) else [0]), len(template)]
        self._bands: dict[int, Bytes] = {}

    def around(self, field: Field) -> tuple[Bytes, Field]:
        """Rows of bytes that hold the field, and the field as it stands in them."""
        after = bisect_right(self._edges, field.offset)
        start, end = self._edges[after - 1 : after + 1]
        return self._band(start, end), _moved(field, start) if start else field

    def side_by_side(self) -> list[Bytes]:
        return [self._band(start, end) for start, end in pairwise(self._edges)]

    def whole(self) -> Bytes:
        """The bands become one, which takes the fields that are written later too."""
        if len(bands := self.side_by_side()) > 1:
            self._edges, self._bands = [0, len(self._template)], {0: np.hstack(bands)}
        return self._bands[0]

    def _band(self, start: int, end: int) -> Bytes:
        if start not in self._bands:  # made only now, to be in the cache for its fields
            self._bands[start] = np.empty((self._rows, end - start), np.uint8)
            self._bands[start].view(f"V{end - start}")[:] = np.void(self._template[start:end])
        return self._bands[start]


def scatter(bands: Sequence[Bytes], first: int, end: int, places: Indexes, base: int, tail: Bytes, out: Bytes) -> None:
    """Copies records, given as bands side by side, to their places less `base`. Each is followed by `tail`."""
    for band in bands:
        copy_kernels.scatter(band, first, end, places, base, tail if band is bands[-1] else tail[:0], out)
        base -= band.shape[1]


def _needs_bands(rows: int, width: int) -> bool:
    return width > _WIDE and rows >= _LEAST_ROWS


def _band_starts(fields: Iterable[Field]) -> list[int]:
    starts, reached = [0], 0
    for field in sorted(fields, key=lambda field: field.offset):
        if field.offset >= max(reached, starts[-1] + _STEP):
            starts.append(field.offset)
        reached = max(reached, field.end)
    return starts


@lru_cache(_FIELDS_KEPT)
def _moved(field: Field, start: int) -> Field:
    return replace(field, offset=field.offset - start)
