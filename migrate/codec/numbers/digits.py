"""Exact numbers as rows of decimal digits, which every kind of number field is written from."""

from functools import cache

import numpy as np
import pyarrow as pa

from migrate.codec.arrays import Bytes, Mask, bitmap, take
from migrate.codec.jit import readonly
from migrate.codec.numbers import kernels as kernels
from migrate.codec.text import buffers, ragged
from migrate.layout import MAX_BIGINT_DIGITS, MAX_EXACT_DIGITS, faults

ASCII_ZERO = ord("0")


@cache
def quads(zero: int) -> Bytes:
    """The four digits of each number below 10,000."""
    return (np.arange(10_000)[:, None] // [1000, 100, 10, 1] % 10 + zero).astype(np.uint8)


def write_digits(values: pa.Array, size: int, scale: int, out: Bytes, at: int, zero: int) -> tuple[Mask, Bytes]:
    """Writes integers, decimals or decimal text as `size` digits. Returns which are negative, and the faults."""
    negative, found = np.zeros(len(values), np.bool_), np.zeros(len(values), np.uint8)
    if values.type == pa.string():
        kernels.write_numerals(*buffers(values), scale, out, at, size, zero, negative, found)
        return negative, found
    shift, step = scale - getattr(values.type, "scale", 0), values.type.byte_width // 8
    if max(size, abs(shift)) > MAX_BIGINT_DIGITS:
        return write_digits(_unscaled_text(values), size, shift, out, at, zero)
    words = np.frombuffer(values.buffers()[1], np.int64, step * len(values), 8 * step * values.offset)
    kernels.write_numbers(readonly(words), step, shift, out, at, size, quads(zero), negative, found)
    if step == 2 and len(rows := np.flatnonzero(found == faults.NEEDS_128_BITS)):
        wide = np.empty((len(rows), size), np.uint8)
        negative[rows], found[rows] = write_digits(_unscaled_text(take(values, rows)), size, shift, wide, 0, zero)
        out[rows, at : at + size] = wide
    return negative, found


def _unscaled_text(values: pa.Array) -> pa.Array:
    whole = pa.decimal128(MAX_EXACT_DIGITS, 0) if values.type.byte_width == 16 else pa.int64()
    return pa.Array.from_buffers(whole, len(values), values.buffers(), offset=values.offset).cast(pa.string())


def digits_as_text(digits: Bytes, negative: Mask, scale: int) -> pa.Array:
    """Rows of digits from 0 to 9 as plain decimal text."""
    digits = np.pad(digits, ((0, 0), (max(scale + 1 - digits.shape[1], 0), max(-scale, 0))))
    whole = digits.shape[1] - max(scale, 0)
    characters = np.insert(digits + ASCII_ZERO, [0, whole], [ord("-"), ord(".")], axis=1)
    kept = np.ones(characters.shape, np.bool_)
    kept[:, 0] = negative & digits.any(axis=1)
    kept[:, 1:whole] = np.logical_or.accumulate(digits[:, : whole - 1] != 0, axis=1)
    kept[:, whole + 1] = scale > 0
    return ragged(characters, kept, pa.string())


def with_nulls(values: pa.Array, null: Mask) -> pa.Array:
    """For an array just made, which has neither NULLs nor an offset."""
    if not null.any():
        return values
    return pa.Array.from_buffers(values.type, len(values), [bitmap(~null), *values.buffers()[1:]])
