"""The loops that move whole records and texts. Callers check that rows and places lie inside their arrays."""

from numba import uint64

from migrate.codec.arrays import Bytes, Ends, Indexes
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


@kernel
def gather_ends(ends: Ends, rows: Indexes, out: Ends) -> int:
    """Where the texts of these rows end, once they lie end to end. Returns their size, which may not fit `out`."""
    size = 0
    for row in range(len(rows)):
        own = uint64(rows[uint64(row)])
        size += ends[own + uint64(1)] - ends[own]
        out[uint64(row + 1)] = size
    return size


@kernel
def gather_texts(data: Bytes, ends: Ends, rows: Indexes, new_ends: Ends, out: Bytes) -> None:
    """Rows that follow one another, as most do after a `where`, are copied at once."""
    source, start, first = address_of(data), address_of(out), 0
    for row in range(1, len(rows) + 1):
        if row == len(rows) or rows[uint64(row)] != rows[uint64(row - 1)] + 1:
            to = new_ends[uint64(first)]
            copy(start + to, source + ends[uint64(rows[uint64(first)])], new_ends[uint64(row)] - to)
            first = row
