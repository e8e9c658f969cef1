"""The loops over rows. They are few and driven by tables, since each costs start-up time.

Callers check that a field lies inside its records: nothing here does.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint32, uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

from migrate.codec import faults
from migrate.codec.arrays import Bytes, Indexes, Mask
from migrate.codec.jit import helper, kernel

Ends = NDArray[np.int32]  # of each text in its data, after a first entry for the start

SINGLE_BYTE, UTF8, UTF16 = 0, 1, 2
MINUS, INVALID = 1 << 16, 1 << 17  # flags in the tables of `read_numbers`
MICROS_A_DAY = 86_400_000_000
FIRST_DAY, LAST_DAY = -719_162, 2_932_896  # of the years 1 and 9999, from 1970

_EACH_BYTE = 0x0101010101010101


def _memory(bits: int) -> tuple[Any, Any]:
    """Loads and stores at any address, aligned or not. Like Arrow, this takes the machine to be little-endian."""
    word = ir.IntType(bits)

    def load_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = builder.load(builder.inttoptr(arguments[0], word.as_pointer()), align=1)
        return builder.zext(loaded, ir.IntType(64))

    def store_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(builder.trunc(arguments[1], word), builder.inttoptr(arguments[0], word.as_pointer()), align=1)

    load = intrinsic(lambda context, address: (types.int64(types.int64), load_code))
    store = intrinsic(lambda context, address, value: (types.void(types.int64, types.int64), store_code))
    return load, store


load1, store1 = _memory(8)
load2, store2 = _memory(16)
load4, store4 = _memory(32)
load8, store8 = _memory(64)


def _copy_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    pointer = ir.VectorType(ir.IntType(8), 16).as_pointer()
    to, source = (builder.inttoptr(address, pointer) for address in arguments)
    builder.store(builder.load(source, align=1), to, align=1)


copy16 = intrinsic(lambda context, to, source: (types.void(types.int64, types.int64), _copy_code))


def _prefetch_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
    call = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
    function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], call)
    builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])


# A column's bytes lie too far apart for the processor to fetch them ahead by itself. Any address is harmless.
prefetch = intrinsic(lambda context, address: (types.void(types.int64), _prefetch_code))
_ROWS_AHEAD = 24


@helper
def _address(array: NDArray[Any]) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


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
    end, stride, table = _address(out) + at + size, out.shape[1], _address(quads)
    factor = uint64(10 ** abs(shift))
    limit = uint64(10**size) if shift <= 0 else uint64(10 ** max(size - shift, 0))
    for row in range(len(found)):
        prefetch(end - 1 + (row + _ROWS_AHEAD) * stride)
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
def pack_figures(figures: Bytes, negative: Mask, plus: int, out: Bytes, at: int) -> None:
    """Two figures go into a byte, and the sign in the place of the last, which is 0."""
    source, start, width = _address(figures), _address(out) + at, figures.shape[1] // 2
    for row in range(len(negative)):
        field, pair = start + row * out.shape[1], 0
        for index in range(width):
            pair = load2(source + 2 * (row * width + index))
            store1(field + index, pair << 4 | pair >> 8)
        store1(field + width - 1, pair << 4 | (0xD if negative[row] else plus))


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
        _fill(_address(out) + row * out.shape[1] + at, size, zero * _EACH_BYTE)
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
    start, stride, table = _address(out), out.shape[1], _address(quads)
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


@helper
def _code_point(at: int) -> tuple[int, int]:
    """The character that starts here in valid UTF-8, and its bytes."""
    lead = load1(at)
    if lead < 0x80:
        return lead, 1
    count = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> count)
    for index in range(1, count):
        point = point << 6 | load1(at + index) & 0x3F
    return point, count


@helper
def _fill(at: int, count: int, pattern: int) -> None:
    """`pattern` repeats every two bytes."""
    if count >= 8:
        while count > 8:
            store8(at, pattern)
            at, count = at + 8, count - 8
        store8(at + count - 8, pattern)
    else:
        for index in range(count):
            store1(at + index, pattern >> 8 * index)


@helper
def _copy(to: int, source: int, count: int) -> None:
    if count >= 16:
        while count > 16:
            copy16(to, source)
            to, source, count = to + 16, source + 16, count - 16
        copy16(to + count - 16, source + count - 16)
    else:
        for index in range(count):
            store1(to + index, load1(source + index))


@kernel
def scatter(records: Bytes, first: int, end: int, places: Indexes, base: int, tail: Bytes, out: Bytes) -> None:
    """Copies records to their places, each followed by `tail`. A place below zero leaves the record out."""
    width, source, start, ending = records.shape[1], _address(records), _address(out) - base, _address(tail)
    for row in range(first, end):
        place = places[uint64(row)]
        if place >= 0:
            _copy(start + place, source + row * width, width)
            _copy(start + place + width, ending, len(tail))


@kernel
def gather(records: Bytes, rows: Indexes, out: Bytes) -> None:
    width, source, start, last = records.shape[1], _address(records), _address(out), len(rows) - 1
    for row in range(len(rows)):
        ahead = source + rows[uint64(min(row + _ROWS_AHEAD // 2, last))] * width
        prefetch(ahead)
        prefetch(ahead + width - 1)
        _copy(start + row * width, source + rows[uint64(row)] * width, width)


@helper
def _is_printable_ascii(word: int) -> bool:
    return not (word | word - 0x20 * _EACH_BYTE | word + _EACH_BYTE) & _EACH_BYTE << 7


@kernel
def write_texts(
    data: Bytes,
    ends: Ends,
    form: int,
    table: NDArray[np.int16],
    out: Bytes,
    at: int,
    width: int,
    pad: int,
    trim: bool,
    right: bool,
    lengths: Indexes,
    found: Bytes,
) -> None:
    """`table` has each character's byte, or minus its fault. `pad` is eight bytes of padding."""
    text, start, stride, bytes_of = _address(data), _address(out) + at, out.shape[1], _address(table)
    like_ascii = form != UTF16
    for point in range(0x20, 0x7F):
        like_ascii &= table[point] == point
    for row in range(len(found)):
        first, last, field = text + ends[row], text + ends[row + 1], start + row * stride
        while trim and first < last and load1(last - 1) == 0x20:
            last -= 1
        _fill(field, width, pad)
        used = 0
        while first < last:
            if like_ascii and first + 8 <= last and used + 8 <= width and _is_printable_ascii(load8(first)):
                store8(field + used, load8(first))
                first, used = first + 8, used + 8
                continue
            point, count = _code_point(first)
            byte = np.int16(load2(bytes_of + 2 * min(point, 0xFFFF)))
            needed = 1 if form == SINGLE_BYTE else count if form == UTF8 else 4 if count == 4 else 2
            if byte < 0 or used + needed > width:
                found[row] = -byte if byte < 0 else faults.TOO_LONG
                break
            if form == SINGLE_BYTE:
                store1(field + used, byte)
            elif form == UTF8:
                for index in range(count):
                    store1(field + used + index, load1(first + index))
            else:
                units = point if count < 4 else (0xD7C0 + (point >> 10)) << 16 | 0xDC00 | point & 0x3FF
                for index in range(needed):
                    store1(field + used + index, units >> 8 * (needed - 1 - index))
            first, used = first + count, used + needed
        lengths[row] = used
        if right:
            for index in range(used - 1, -1, -1):
                store1(field + width - used + index, load1(field + index))
            _fill(field, width - used, pad)


@kernel
def read_numbers(
    records: Bytes, places: Indexes, bases: Indexes, tables: NDArray[np.int32], words: NDArray[np.int64], found: Bytes
) -> None:
    """For each place in turn, multiplies by its base and adds what its table says that the byte there is worth.

    A worth is the low 16 bits of a table's entry, signed. A number is a row of `words`: one, or two for 128 bits.
    """
    start, stride, worths, wide = _address(records), records.shape[1], _address(tables), words.shape[1] == 2
    for row in range(len(found)):
        record, flags, low, high = start + row * stride, 0, 0, 0
        prefetch(record + _ROWS_AHEAD * stride + places[0])
        for index in range(len(places)):
            entry = load4(worths + 1024 * index + 4 * load1(record + places[index]))
            flags |= entry
            if wide:
                lower = (low & 0xFFFFFFFF) * bases[index] + np.int16(entry)
                upper = (low >> 32 & 0xFFFFFFFF) * bases[index] + (lower >> 32)
                low, high = upper << 32 | lower & 0xFFFFFFFF, high * bases[index] + (upper >> 32)
            else:
                low = low * bases[index] + np.int16(entry)
        if flags & INVALID:
            found[row], low, high = faults.MALFORMED, 0, 0
        words[row, 0] = -low if flags & MINUS else low
        if wide:
            words[row, 1] = ~high + (low == 0) if flags & MINUS else high


@helper
def _put_utf8(at: int, point: int) -> int:
    count = 1 if point < 0x80 else 2 if point < 0x800 else 3 if point < 0x10000 else 4
    for index in range(count - 1, 0, -1):
        store1(at + index, 0x80 | point & 0x3F)
        point >>= 6
    store1(at, point if count == 1 else 0xFF00 >> count | point)
    return at + count


@helper
def _unicode_point(at: int, last: int, form: int) -> tuple[int, int]:
    """The character that starts here and its bytes, or -1 if none does."""
    lead = load1(at)
    if form == UTF16:
        count = 4 if lead & 0xFC == 0xD8 else 2
        if at + count > last or lead & 0xFC == 0xDC or (count == 4 and load1(at + 2) & 0xFC != 0xDC):
            return -1, 1
        unit = lead << 8 | load1(at + 1)
        return (unit if count == 2 else (unit - 0xD7C0) << 10 | (load1(at + 2) & 3) << 8 | load1(at + 3)), count
    if lead < 0x80:
        return lead, 1
    count = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    if not 0xC2 <= lead <= 0xF4 or at + count > last:
        return -1, 1
    for index in range(1, count):
        if load1(at + index) & 0xC0 != 0x80:
            return -1, 1
    point, count = _code_point(at)
    overlong = point < (0x80 if count == 2 else 0x800 if count == 3 else 0x10000)
    return (-1 if overlong or 0xD800 <= point <= 0xDFFF or point > 0x10FFFF else point), count


@kernel
def read_texts(
    records: Bytes,
    at: int,
    lengths: Indexes,
    form: int,
    table: NDArray[np.uint32],
    blanks: int,
    data: Bytes,
    ends: Ends,
    found: Bytes,
) -> None:
    """Drops trailing blanks. `table` has each byte's UTF-8, with their count in the top byte: 0 if it has none.

    `data` needs room for the longest text possible, and three bytes more.
    """
    start, stride, characters, text = _address(records) + at, records.shape[1], _address(table), _address(data)
    unit, end = 2 if form == UTF16 else 1, text
    for row in range(len(found)):
        first, begun = start + row * stride, end
        last = first + lengths[row]
        prefetch(first + _ROWS_AHEAD * stride)
        prefetch(last + _ROWS_AHEAD * stride)
        while last - first >= 8 and load8(last - 8) == blanks:
            last -= 8
        while last - first >= unit and load1(last - 1) == blanks >> 8 & 0xFF and load1(last - unit) == blanks & 0xFF:
            last -= unit
        valid = True
        if form == SINGLE_BYTE:
            for index in range(first, last):
                entry = load4(characters + 4 * load1(index))
                store4(end, entry)
                end += entry >> 24
                valid &= entry != 0
        else:
            while valid and first < last:
                point, count = _unicode_point(first, last, form)
                valid = point >= 0
                end, first = _put_utf8(end, max(point, 0)), first + count
        if not valid:
            found[row], end = faults.OUTSIDE_ENCODING, begun
        ends[row + 1] = end - text
