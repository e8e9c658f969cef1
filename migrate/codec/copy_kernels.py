"""The loops that move whole records. Callers check that rows and places lie inside their arrays."""

from numba import uint64

from migrate.codec.arrays import Bytes, Indexes
from migrate.codec.jit import kernel
from migrate.codec.memory import ROWS_AHEAD, address_of, copy, prefetch


@kernel
def scatter(records: Bytes, first: int, end: int, places: Indexes, base: int, tail: Bytes, out: Bytes) -> None:
    """Copies records to their places, each followed by `tail`. A place below zero leaves the record out."""
    width, source, start, ending = records.shape[1], address_of(records), address_of(out) - base, address_of(tail)
    for row in range(first, end):
        place = places[uint64(row)]
        if place >= 0:
            copy(start + place, source + row * width, width)
            copy(start + place + width, ending, len(tail))


@kernel
def gather(records: Bytes, rows: Indexes, out: Bytes) -> None:
    width, source, start, last = records.shape[1], address_of(records), address_of(out), len(rows) - 1
    for row in range(len(rows)):
        ahead = source + rows[uint64(min(row + ROWS_AHEAD // 2, last))] * width
        prefetch(ahead)
        prefetch(ahead + width - 1)
        copy(start + row * width, source + rows[uint64(row)] * width, width)
