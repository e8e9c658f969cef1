"""The loops over rows of text. They are few and driven by tables, since each costs start-up time.

Callers check that a field lies inside its records: nothing here does.
"""

import numpy as np
from numpy.typing import NDArray

from migrate.codec.arrays import Bytes, Ends, Indexes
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
    store4,
    store8,
    zeros_at_end,
    zeros_at_start,
)
from migrate.layout import SHIFT_IN, SHIFT_OUT, faults

SINGLE_BYTE, UTF8, UTF16, GRAPHIC, SHIFTED, LEAD_BYTES = range(6)
SINGLES = 0x10000  # where single bytes start in a table of pairs
STARTS_SEQUENCE = 0x10000  # marks a character that shares one pair with a certain next one

_BLANK, _WIDE_BLANK = 1 << 56 | 0x20, 3 << 56 | 0x8080E3  # as `read_double_bytes` finds them in its table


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
def _printable_ascii(word: int) -> int:
    """How many of the bytes at its start are."""
    return zeros_at_start((word | word - 0x20 * EACH_BYTE | word + EACH_BYTE) & EACH_BYTE << 7)  # type: ignore[no-any-return]


@helper
def _recoded(word: int, table: int) -> int:
    recoded = 0
    for shift in range(0, 64, 8):
        recoded |= load1(table + 2 * (word >> shift & 0xFF)) << shift
    return recoded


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
    text, start, stride, bytes_of = address_of(data), address_of(out) + at, out.shape[1], address_of(table)
    has_ascii, like_ascii, last_word = form != UTF16, True, text + len(data) - 8
    for point in range(0x20, 0x7F):
        has_ascii &= table[point] >= 0
        like_ascii &= table[point] == point
    for row in range(len(found)):
        first, last, field = text + ends[row], text + ends[row + 1], start + row * stride
        while trim and first < last and load1(last - 1) == 0x20:
            last -= 1
        fill(field, width, pad)
        used = 0
        while first < last:
            if has_ascii and first <= last_word and used + 8 <= width:  # up to eight characters at once
                word = load8(first)
                count = min(_printable_ascii(word), last - first)
                beyond = -1 << 4 * count << 4 * count
                store8(field + used, (word if like_ascii else _recoded(word, bytes_of)) & ~beyond | pad & beyond)
                first, used = first + count, used + count
                if count == 8 or first == last:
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
            fill(field, width - used, pad)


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


@helper
def _put_character(at: int, table: int, byte: int, valid: bool) -> tuple[int, bool]:
    entry = load4(table + 4 * byte)
    store4(at, entry)
    return at + (entry >> 24), valid & (entry != 0)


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
    start, stride, characters, text = address_of(records) + at, records.shape[1], address_of(table), address_of(data)
    unit, end = 2 if form == UTF16 else 1, text
    for row in range(len(found)):
        first, begun = start + row * stride, end
        last = first + lengths[row]
        prefetch(first + ROWS_AHEAD * stride)
        prefetch(last + ROWS_AHEAD * stride)
        untrimmed = last
        while last - first >= 8 and load8(last - 8) == blanks:
            last -= 8
        if last - first >= 8:
            last -= zeros_at_end(load8(last - 8) ^ blanks) & -unit
        while last - first >= unit and load1(last - 1) == blanks >> 8 & 0xFF and load1(last - unit) == blanks & 0xFF:
            last -= unit
        valid = True
        if form == SINGLE_BYTE:
            while first < last and first + 8 <= untrimmed:  # a loop of one length is far quicker than one that varies
                for index in range(8):
                    end, valid = _put_character(end, characters, load1(first + index), valid)
                first += 8
            end -= max(first - last, 0)  # the blanks that filled the last eight
            for index in range(first, last):
                end, valid = _put_character(end, characters, load1(index), valid)
        else:
            while valid and first < last:
                point, count = _unicode_point(first, last, form)
                valid = point >= 0
                end, first = _put_utf8(end, max(point, 0)), first + count
        if not valid:
            found[row], end = faults.OUTSIDE_ENCODING, begun
        ends[row + 1] = end - text


@kernel
def read_double_bytes(
    records: Bytes,
    at: int,
    lengths: Indexes,
    form: int,
    table: NDArray[np.int64],
    blanks: int,
    data: Bytes,
    ends: Ends,
    found: Bytes,
) -> None:
    """As `read_texts`, for blanks of either width. `table` has each pair, then each byte. `data` needs 7 bytes more."""
    start, stride, characters, text = address_of(records) + at, records.shape[1], address_of(table), address_of(data)
    kept = text
    for row in range(len(found)):
        first, begun, end = start + row * stride, kept, kept
        last = first + lengths[row]
        while last - first >= 8 and load8(last - 8) == blanks:
            last -= 8
        in_pairs, fault = form == GRAPHIC, 0
        while first < last and not fault:
            byte = load1(first)
            first += 1
            if form == SHIFTED and byte == (SHIFT_IN if in_pairs else SHIFT_OUT):
                in_pairs = not in_pairs
                continue
            entry = 0 if in_pairs else load8(characters + 8 * (SINGLES + byte))
            if in_pairs or (entry == 0 and form == LEAD_BYTES):
                if first == last:
                    fault = faults.CUT_CHARACTER
                    break
                entry = load8(characters + 8 * (byte << 8 | load1(first)))
                first += 1
            fault = faults.OUTSIDE_ENCODING if entry == 0 else 0
            store8(end, entry)
            end += entry >> 56
            if entry != _BLANK and entry != _WIDE_BLANK:
                kept = end
        if form == SHIFTED and in_pairs and not fault:
            fault = faults.CUT_CHARACTER
        if fault:
            found[row], kept = fault, begun
        ends[row + 1] = kept - text


@helper
def _next_code(at: int, last: int, table: NDArray[np.int32], sequences: NDArray[np.int32]) -> tuple[int, int]:
    """The byte or pair for the text that starts here, or minus its fault; and the bytes of text that it stands for."""
    point, count = _code_point(at)
    code = table[min(point, len(table) - 1)]
    if code < STARTS_SEQUENCE:
        return code, count
    if at + count < last:
        following, more = _code_point(at + count)
        for index in range(len(sequences)):
            if sequences[index, 0] == point and sequences[index, 1] == following:
                return sequences[index, 2], count + more
    return code - STARTS_SEQUENCE, count


@kernel
def write_double_bytes(
    data: Bytes,
    ends: Ends,
    form: int,
    table: NDArray[np.int32],
    sequences: NDArray[np.int32],
    out: Bytes,
    at: int,
    width: int,
    pad: int,
    right: bool,
    lengths: Indexes,
    found: Bytes,
) -> None:
    """As `write_texts`, but it trims nothing. A row of `sequences` has two characters and their one pair."""
    text, start, stride = address_of(data), address_of(out) + at, out.shape[1]
    for row in range(len(found)):
        first, last, field = text + ends[row], text + ends[row + 1], start + row * stride
        fill(field, width, pad)
        used, shifted = 0, False
        while first < last:
            code, count = _next_code(first, last, table, sequences)
            size = 2 if code > 0xFF else 1
            shifts = form == SHIFTED and size == 2
            # A pair needs room for the shift-in that must follow it.
            if code < 0 or used + (shifts != shifted) + size + shifts > width:
                found[row] = -code if code < 0 else faults.TOO_LONG
                break
            if shifts != shifted:
                store1(field + used, SHIFT_OUT if shifts else SHIFT_IN)
                used, shifted = used + 1, shifts
            store1(field + used, code >> 8)
            store1(field + used + size - 1, code)
            first, used = first + count, used + size
        if shifted:
            store1(field + used, SHIFT_IN)
            used += 1
        lengths[row] = used
        if right:  # a helper shared with `write_texts` would slow that by 5%
            for index in range(used - 1, -1, -1):
                store1(field + width - used + index, load1(field + index))
            fill(field, width - used, pad)
