"""Work on whole columns that both the rules and the engine need: finding keys, grouping, sorting and adding."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from migrate.codec import (
    Bytes,
    Indexes,
    Mask,
    bitmap,
    gather,
    gather_ends,
    gather_texts,
    is_true,
    is_valid,
    offsets_of,
    readonly,
    take,
    to_arrow,
    to_numpy,
)
from migrate.functions import Family, Type
from migrate.runtime import kernels


@dataclass(frozen=True)
class KeyIndex:
    """A hash table over whole numbers, text or bytes. It is two plain arrays, so workers can map it from a file."""

    keys: pa.Array
    slots: Indexes

    @classmethod
    def build(cls, keys: pa.Array) -> tuple[Self, Indexes]:
        """The index, and for each row the first row with its key."""
        index = cls(keys, np.full(1 << (2 * len(keys) + 1).bit_length(), -1, np.int64))
        return index, index._probe(keys, insert=True)

    def find(self, keys: pa.Array) -> Indexes:
        """The row of each key, or -1."""
        return self._probe(keys, insert=False)

    def _probe(self, keys: pa.Array, *, insert: bool) -> Indexes:
        found, valid = np.full(len(keys), -1, np.int64), is_valid(keys)
        if not valid.any() or self.keys.null_count == len(self.keys):
            return found
        if self.keys.type == pa.int64():
            numbers, held = readonly(to_numpy(keys)), readonly(to_numpy(self.keys))
            kernels.probe_numbers(numbers, valid, held, self.slots, insert, found)
        else:
            kernels.probe_bytes(*_strings(keys), valid, *_strings(self.keys), self.slots, insert, found)
        return found


@dataclass(frozen=True)
class RangeIndex:
    """For whole numbers that lie close together, as serial keys do: a slot for each, and no hashing."""

    low: int
    slots: NDArray[np.int32]  # with one more at each end, for the keys that are out of range

    def find(self, keys: pa.Array) -> Indexes:
        places = np.clip(to_numpy(keys), self.low, self.low + len(self.slots) - 1) - self.low
        found = self.slots.take(places).astype(np.int64)
        return np.where(is_valid(keys), found, -1) if keys.null_count else found


def index_of(keys: pa.Array) -> tuple[KeyIndex | RangeIndex, Indexes]:
    """As `KeyIndex.build`, for an index that stays in this process."""
    if keys.type == pa.int64() and 0 < len(keys) < 2**31 and not keys.null_count:
        numbers = to_numpy(keys)
        low, high = int(numbers.min()) - 1, int(numbers.max()) + 1
        if high - low < 8 * len(keys) and max(-low, high) < 2**62:
            slots, places = np.full(high - low + 1, -1, np.int32), numbers - low
            slots[places[::-1]] = np.arange(len(keys) - 1, -1, -1)
            return RangeIndex(low, slots), slots[places].astype(np.int64)
    return KeyIndex.build(keys)


def _strings(values: pa.Array) -> tuple[Indexes, Bytes]:
    _, ends, data = values.buffers()
    large = values.type == pa.large_binary()
    offsets = np.frombuffer(ends, np.int64 if large else np.int32)[values.offset : values.offset + len(values) + 1]
    return readonly(offsets.astype(np.int64, copy=False)), readonly(np.frombuffer(data or b"", np.uint8))


def by_bucket(buckets: Indexes, count: int) -> tuple[Indexes, Indexes]:
    """The rows in the order of their buckets, less those of bucket -1, and where each bucket starts."""
    starts, order = np.zeros(count + 2, np.int64), np.empty(len(buckets), np.int64)
    kernels.sort_by_bucket(_plain(buckets), starts, order)
    return order[: starts[-1]], starts[:-1]


def rows_of(batch: pa.RecordBatch, rows: Indexes) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([repeat(values, rows) for values in batch.columns], schema=batch.schema)


def repeat(values: pa.Array, rows: Indexes) -> pa.Array:
    """`take`, for rows that are known to exist. Arrow's own is slower for records and text, and with NULLs."""
    if pa.types.is_fixed_size_binary(values.type) and not values.null_count:
        records = np.empty((len(rows), values.type.byte_width), np.uint8)
        gather(readonly(to_numpy(values, np.dtype((np.uint8, records.shape[1:])))), _plain(rows), records)
        return pa.Array.from_buffers(values.type, len(rows), [None, pa.py_buffer(records.reshape(-1))])
    if values.type == pa.string() and not values.null_count and len(rows):
        ends, new_ends = readonly(offsets_of(values)), np.zeros(len(rows) + 1, np.int32)
        if (size := gather_ends(ends, _plain(rows), new_ends)) < 2**31:
            data, out = readonly(np.frombuffer(values.buffers()[2] or b"", np.uint8)), np.empty(size, np.uint8)
            gather_texts(data, ends, _plain(rows), new_ends, out)
            return pa.Array.from_buffers(values.type, len(rows), [None, pa.py_buffer(new_ends), pa.py_buffer(out)])
    if not (pa.types.is_primitive(values.type) or pa.types.is_decimal(values.type)) or values.type.bit_width < 32:
        return pc.take(values, to_arrow(rows), boundscheck=False)
    taken = to_numpy(values, f"V{values.type.byte_width}").take(rows, mode="clip")
    valid = is_valid(values).take(rows, mode="clip") if values.null_count else None
    return pa.Array.from_buffers(values.type, len(rows), [bitmap(valid), pa.py_buffer(taken.view(np.uint8))])


def places_among(counts: Indexes) -> tuple[Indexes, Indexes]:
    """For rows that come `counts` to each parent: their parents, and their 0-based places."""
    parents, places = np.empty((2, int(counts.sum())), np.int64)
    kernels.count_out(_plain(counts), parents, places)
    return parents, places


def added_to_parents(of_parents: Indexes, parents: Indexes, own: Indexes, scale: int = 1) -> Indexes:
    """Each row's own number times `scale`, unless it is below zero, plus its parent's."""
    out = np.empty(len(parents), np.int64)
    kernels.add_to_parents(_plain(of_parents), _plain(parents), _plain(own), scale, out)
    return out


def _plain(numbers: Indexes) -> Indexes:
    """In the one form that the kernels are compiled for."""
    return readonly(np.ascontiguousarray(numbers, np.int64))


def sort_order(keys: list[tuple[pa.Array, bool]]) -> Indexes:
    """A stable order by keys that may descend. Text sorts by code point, and NULL comes last."""
    table = pa.Table.from_arrays([values for values, _ in keys], [str(place) for place in range(len(keys))])
    directions = [(str(place), "descending" if descends else "ascending") for place, (_, descends) in enumerate(keys)]
    return to_numpy(pc.sort_indices(table, sort_keys=directions))


def differ(one: pa.Array, other: pa.Array) -> Mask:
    """NULL equals NULL here."""
    return is_true(pc.not_equal(one, other)) | (is_valid(one) ^ is_valid(other))


def first_of_each(values: pa.Array, into: Indexes, count: int) -> tuple[pa.Array, Indexes]:
    """The first value of each bucket, and the rows that hold another."""
    firsts = np.full(count, -1, np.int64)
    firsts[into[::-1]] = np.arange(len(into) - 1, -1, -1)
    chosen = values.take(to_arrow(firsts, firsts >= 0))
    return chosen, np.flatnonzero(differ(values, take(chosen, into)))


class Sums:
    """Exact sums of whole numbers or decimals of one scale."""

    def __init__(self, count: int) -> None:
        self.words, self.overflow = np.zeros((count, 2), np.int64), np.zeros(count, np.bool_)

    def add(self, values: pa.Array, into: Indexes, counted: Mask | None = None) -> None:
        if values.null_count == len(values):
            return
        wide = values.type != pa.int64()
        words = to_numpy(values, np.dtype((np.int64, 2))).reshape(-1) if wide else to_numpy(values)
        counted = is_valid(values) if counted is None else counted & is_valid(values)
        kernels.add_wide(readonly(words), wide, counted, readonly(into), self.words, self.overflow)

    def count(self, into: Indexes, counted: Mask | None = None) -> None:
        self.words[:, 0] += np.bincount(into if counted is None else into[counted], minlength=len(self.words))

    def result(self, of: Type) -> pa.Array:
        """NULL where a sum is too large for the type."""
        low, high = self.words[:, 0], self.words[:, 1]
        if of.family is Family.WHOLE:
            return to_arrow(np.ascontiguousarray(low), ~self.overflow & (high == low >> 63))
        (top, below), (bottom, above), low = divmod(10**38, 2**64), divmod(-(10**38), 2**64), low.view(np.uint64)
        fits = ~self.overflow & ((high < top) | ((high == top) & (low < below)))
        fits &= (high > bottom) | ((high == bottom) & (low > above))
        buffers = [bitmap(fits), pa.py_buffer(self.words.reshape(-1))]
        return pa.Array.from_buffers(pa.decimal128(of.digits, of.scale), len(low), buffers)
