"""Whole numbers in two's complement, with an implied point."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa

from migrate.layout import faults
from migrate.layout.code_pages import CodePage
from migrate.layout.field_types.families import NumberType, nines
from migrate.layout.fields import (
    MAX_BIGINT_DIGITS,
    MAX_BINARY_BYTES,
    MAX_EXACT_DIGITS,
    Bytes,
    Codec,
    DigitStep,
    Field,
    Kind,
    Mask,
)


class Binary(NumberType):
    name = Kind.BINARY
    example = "9"
    options = NumberType.options | {"storage", "endian", "format"}
    formats = ("native",)
    largest_size = MAX_EXACT_DIGITS
    blanks_are_a_value = True

    def problems(self, field: Field) -> Iterator[str]:
        if field.storage is not None and not 1 <= field.storage <= MAX_BINARY_BYTES:
            yield f"storage should be from 1 to {MAX_BINARY_BYTES} bytes."

    def width(self, field: Field) -> int:
        return field.storage or _usual_width(field.size)

    def stored_digits(self, field: Field) -> int:
        return min(len(str(2 ** (8 * field.width - field.signed))), MAX_EXACT_DIGITS)

    def declared_digits(self, field: Field) -> int:
        return field.size

    def fits_64_bits(self, field: Field) -> bool:
        return 8 * field.width - field.signed < 64 and field.scale == 0

    def digit_steps(self, field: Field, page: CodePage) -> list[DigitStep]:
        first, *rest = range(field.offset, field.end)[:: 1 if field.endian == "big" else -1]
        top = {byte: (byte - 256) & 0xFFFF if field.signed and byte > 127 else byte for byte in range(256)}
        return [(first, 256, top), *((place, 256, {byte: byte for byte in range(256)}) for place in rest)]

    def shows_sign(self, records: Bytes, field: Field, page: CodePage) -> Mask:
        """Its digits never need the top bit, but a stated `storage` is all value."""
        top = records[:, field.offset if field.endian == "big" else field.end - 1]
        return (top >= 0x80) & (field.storage is None)

    def read(self, records: Bytes, field: Field, codec: Codec) -> tuple[pa.Array, Bytes]:
        if field.column.wide:  # only by its scale
            whole, found = self.read(records, replace(field, scale=0), codec)
            return codec.scaled_text(whole, field.scale), found
        values, found = super().read(records, field, codec)
        if field.width == MAX_BINARY_BYTES:
            found[_beyond_exact_digits(values, field.signed)] = faults.TOO_LARGE
        return values, found

    def write_number(self, values: pa.Array, field: Field, codec: Codec, out: Bytes) -> tuple[Mask, Bytes]:
        digits = np.zeros((len(values), field.size), np.uint8)
        negative, found = codec.write_digits(values, field.size, field.scale, digits, 0, 0)
        words = codec.as_128_bits(digits)
        words[negative] = ~words[negative]
        words[:, 0] += negative
        words[:, 1] += negative & (words[:, 0] == 0)
        little = words.view(np.uint8)
        if field.storage:
            overflows = (little[:, field.width :] != np.where(negative, 0xFF, 0)[:, None]).any(axis=1)
            overflows |= field.signed & ((little[:, field.width - 1] > 127) != negative)
            found[overflows & (found == 0)] = faults.TOO_LARGE
        out[:, field.offset : field.end] = little[:, : field.width][:, :: -1 if field.endian == "big" else 1]
        return negative, found

    def number_picture(self, field: Field) -> list[str]:
        is_usual = field.size <= MAX_BIGINT_DIGITS and field.width == _usual_width(field.size)
        return [f"PIC {nines(field, signed=field.signed)}", "BINARY"] if is_usual and field.endian == "big" else []


def _usual_width(digits: int) -> int:
    if digits <= MAX_BIGINT_DIGITS:
        return 2 if digits <= 4 else 4 if digits <= 9 else 8
    return int(10**digits).bit_length() // 8 + 1


def _beyond_exact_digits(values: pa.Array, signed: bool) -> Mask:
    words = np.frombuffer(values.buffers()[1], np.int64).reshape(-1, 2)
    low, high = words[:, 0].view(np.uint64), words[:, 1]

    def at_least(limit: int) -> Mask:
        return (high > limit >> 64) | ((high == limit >> 64) & (low >= limit % 2**64))  # type: ignore[no-any-return]

    return at_least(10**MAX_EXACT_DIGITS) | ~at_least(1 - 10**MAX_EXACT_DIGITS if signed else 0)
