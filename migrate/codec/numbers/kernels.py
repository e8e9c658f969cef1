"""The loops over rows of numbers and dates. They are few and driven by tables, since each costs start-up time.

Callers check that a field lies inside its records: nothing here does.
"""

from typing import Any

import numpy as np
from numba import uint32, uint64
from numpy.typing import NDArray

from migrate.codec.arrays import Bytes, Ends, Indexes, Mask
from migrate.codec.jit import helper, kernel
from migrate.codec.memory import (
    EACH_BYTE,
    ROWS_AHEAD,
    address_of,
    fill,
    load1,
    load2,
    load4,
    load8,
    prefetch,
    store1,
    store2,
    store4,
)
from migrate.core import FIRST_DAY, LAST_DAY
from migrate.layout import MINUS, faults

INVALID = MINUS << 1  # like MINUS, a flag in the tables of `read_numbers`


@helper
def _put_digits(end: int, number: Any, count: int, quads: int) -> Any:
    """Writes the last `count` digits of an unsigned number, ending before `end`. Returns the rest of it."""
    while count >= 4:
        rest = number // uint64(10_000)
        end -= 4
        store4(end, load4(quads + 4 * np.int64(number - rest * uint64(10_000))))
        number, count = rest, count - 4
    if count >= 2:
        rest = number // uint64(100)
        end -= 2
        store2(end, load2(quads + 4 * np.int64(number - rest * uint64(100)) + 2))
        number = rest
    if count & 1:
        rest = number // uint64(10)
        store1(end - 1, load1(quads + 4 * np.int64(number - rest * uint64(10)) + 3))
        number = rest
    return number


@kernel
def write_numbers(
    words: Indexes, step: int, shift: int, out: Bytes, at: int, size: int, quads: Bytes, negative: Mask, found: Bytes
) -> None:
    """Writes each number times 10**shift as `size` digits, 18 at most. A number is `step` words."""
    end, stride, table = address_of(out) + at + size, out.shape[1], address_of(quads)
    factor = uint64(10 ** abs(shift))
    limit = uint64(10**size) if shift <= 0 else uint64(10 ** max(size - shift, 0))
    for row in range(len(found)):
        prefetch(end - 1 + (row + ROWS_AHEAD) * stride)
        word = words[uint64(row * step)]
        number = uint64(abs(word))
        negative[row] = word < 0
        if step == 2 and words[uint64(2 * row + 1)] != word >> 63:
            found[row] = faults.NEEDS_128_BITS
            continue
        if shift < 0:
            if number % factor:
                found[row] = faults.TOO_PRECISE
            number //= factor
        if number >= limit:
            found[row] = faults.TOO_LARGE
        _put_digits(end + row * stride, number * factor if shift > 0 else number, size, table)


@kernel
def pack_digits(digits: Bytes, negative: Mask, plus: int, out: Bytes, at: int) -> None:
    """Two digits go into a byte, and the sign in the place of the last, which is 0."""
    source, start, width = address_of(digits), address_of(out) + at, digits.shape[1] // 2
    for row in range(len(negative)):
        field, pairs, index = start + row * out.shape[1], source + 2 * row * width, 0
        while index + 4 <= width:
            word = load8(pairs + 2 * index)
            word = (word << 4 | word >> 8) & 0x00FF00FF00FF00FF
            word = (word | word >> 8) & 0x0000FFFF0000FFFF
            store4(field + index, word | word >> 16)
            index += 4
        while index < width:
            store1(field + index, load1(pairs + 2 * index) << 4 | load1(pairs + 2 * index + 1))
            index += 1
        store1(field + width - 1, load1(pairs + 2 * width - 2) << 4 | (0xD if negative[row] else plus))


@kernel
def write_numerals(
    data: Bytes, ends: Ends, shift: int, out: Bytes, at: int, size: int, zero: int, negative: Mask, found: Bytes
) -> None:
    """Writes decimal text times 10**shift as `size` digits, however many."""
    for row in range(len(found)):
        first, last = np.int64(ends[row]), np.int64(ends[row + 1])
        while first < last and data[first] == 0x20:
            first += 1
        while first < last and data[last - 1] == 0x20:
            last -= 1
        if first == last:
            found[row] = faults.NULL
            continue
        minus = data[first] == 0x2D
        first += minus or data[first] == 0x2B
        point = first
        while point < last and data[point] != 0x2E:
            point += 1
        fill(address_of(out) + row * out.shape[1] + at, size, zero * EACH_BYTE)
        fault = faults.MALFORMED if last - first == (point < last) else 0
        column = size - shift - (point - first)
        negative[row] = False
        for index in range(first, last):
            if index == point:
                continue
            digit = np.int64(data[index]) - 0x30
            if not 0 <= digit <= 9:
                fault = faults.MALFORMED
                break
            if digit:
                negative[row] = minus
                if 0 <= column < size:
                    out[row, at + column] = zero + digit
                elif not fault:
                    fault = faults.TOO_LARGE if column < 0 else faults.TOO_PRECISE
            column += 1
        found[row] = fault


@helper
def _civil(day: int) -> tuple[Any, Any, Any, Any]:
    """Year, month, day and day of the year, by Neri and Schneider's method. Years are counted from March."""
    quarters = uint64(uint32(4 * (day + 719_468) + 3))
    century = quarters // uint64(146_097)
    product = uint64(2_939_745) * (quarters % uint64(146_097) | uint64(3))
    year = product >> uint64(32)
    from_march = uint64(uint32(product)) // uint64(4 * 2_939_745)
    month_and_day = uint64(2141) * from_march + uint64(197_913)
    month, day_of_month = month_and_day >> uint64(16), (month_and_day & uint64(0xFFFF)) // uint64(2141) + uint64(1)
    winter = uint64(from_march >= uint64(306))
    leap = uint64((year if year else century) % uint64(4) == uint64(0))
    day_of_year = from_march - uint64(305) if winter else from_march + uint64(60) + leap
    return uint64(100) * century + year + winter, month - uint64(12) * winter, day_of_month, day_of_year


@kernel
def write_dates(
    days: NDArray[np.int32], years: tuple[int, int], out: Bytes, places: tuple[int, ...], quads: Bytes, found: Bytes
) -> None:
    """`places` says where each unit of a date starts in the record, or is -1."""
    year_at, short_year_at, century_at, month_at, day_at, day_of_year_at = places
    start, stride, table = address_of(out), out.shape[1], address_of(quads)
    for row in range(len(found)):
        record = start + row * stride
        if not FIRST_DAY <= days[row] <= LAST_DAY:
            found[row] = faults.OUTSIDE_YEARS
            continue
        year, month, day, day_of_year = _civil(days[row])
        if not years[0] <= np.int64(year) <= years[1]:
            found[row] = faults.OUTSIDE_YEARS
        if year_at >= 0:
            store4(record + year_at, load4(table + 4 * np.int64(year)))
        else:
            century = _put_digits(record + short_year_at + 2, year, 2, table)
            if century_at >= 0:
                _put_digits(record + century_at + 1, century - uint64(19), 1, table)
        if month_at < 0:
            _put_digits(record + day_of_year_at + 3, day_of_year, 3, table)
            continue
        store2(record + month_at, load2(table + 4 * np.int64(month) + 2))
        if day_at >= 0:
            store2(record + day_at, load2(table + 4 * np.int64(day) + 2))
        elif day != 1:
            found[row] = faults.TOO_PRECISE


@kernel
def read_numbers(
    records: Bytes, places: Indexes, bases: Indexes, tables: NDArray[np.int32], wide: bool, words: Indexes, found: Bytes
) -> None:
    """For each place in turn, multiplies by its base and adds what its table says that the byte there is worth.

    That value is the low 16 bits of a table's entry, signed. A number is a row of `words`: one, or two for 128 bits.
    Unless it is `wide`, it is worked out in 64 bits.
    """
    start, stride, first_table = address_of(records), records.shape[1], address_of(tables)
    for row in range(len(found)):
        record, flags, low, high = start + row * stride, 0, 0, 0
        prefetch(record + ROWS_AHEAD * stride + places[0])
        for index in range(len(places)):
            entry = load4(first_table + 1024 * index + 4 * load1(record + places[index]))
            flags |= entry
            if wide:
                lower = (low & 0xFFFFFFFF) * bases[index] + np.int16(entry)
                upper = (low >> 32 & 0xFFFFFFFF) * bases[index] + (lower >> 32)
                low, high = upper << 32 | lower & 0xFFFFFFFF, high * bases[index] + (upper >> 32)
            else:
                low = low * bases[index] + np.int16(entry)
        if flags & INVALID:
            found[row], low, high = faults.MALFORMED, 0, 0
        high = high if wide else low >> 63
        words[row, 0] = -low if flags & MINUS else low
        if words.shape[1] == 2:
            words[row, 1] = ~high + (low == 0) if flags & MINUS else high
