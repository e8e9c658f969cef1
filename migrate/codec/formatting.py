"""Columns as plain text."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from migrate.codec.arrays import Bytes, is_true, is_valid, texts, to_arrow, to_numpy
from migrate.core import MICROS_A_DAY
from migrate.layout import faults

_FORMATTED_BY_ARROW = (pa.int64(), pa.date32(), pa.timestamp("us"))


def joined(*parts: pa.Array | str) -> pa.Array:
    arguments = [texts([part])[0] if isinstance(part, str) else part for part in (*parts, "")]
    return pc.binary_join_element_wise(*arguments)


def decimal_text(values: pa.Array) -> pa.Array:
    """Decimals in plain digits. Arrow's own cast writes the smallest as 1E-7, and zero as 0E-7."""
    scale = values.type.scale
    if 0 <= scale <= 6:
        return values.cast(pa.string())
    whole = getattr(pa, f"decimal{values.type.bit_width}")(values.type.precision, 0)
    digits = values.view(whole).cast(pa.string())
    if scale < 0:
        return pc.replace_substring_regex(digits, r"^(-?[1-9]\d*)$", r"\1" + "0" * -scale)
    sign = pc.ascii_rtrim(digits, "0123456789")
    digits = pc.ascii_lpad(pc.ascii_ltrim(digits, "-"), scale + 1, "0")
    return joined(sign, pc.binary_replace_slice(digits, -scale, -scale, "."))


def format_values(values: pa.Array) -> list[str]:
    """Values as rejects and messages quote them."""
    if pa.types.is_decimal(values.type):
        values = decimal_text(values)
    elif values.type == pa.time64("us"):  # Arrow has no words for the midnight that ends a day
        ends_day = to_arrow(to_numpy(values) == MICROS_A_DAY, is_valid(values))
        values = pc.if_else(ends_day, texts(["24:00:00.000000"])[0], values.cast(pa.string()))
    elif values.type in _FORMATTED_BY_ARROW:
        values = values.cast(pa.string())
    if values.type == pa.string() and not values.null_count:
        return list(values.to_pylist())
    return [_formatted(each) for each in values.to_pylist()]


def _formatted(value: object) -> str:
    return "" if value is None else value.hex().upper() if isinstance(value, bytes) else str(value)


def parse_booleans(values: pa.Array) -> tuple[pa.Array, Bytes]:
    """From true, false, 1 or 0, in any letter case. Also gives the faults."""
    words = pc.ascii_lower(pc.ascii_trim(values, " "))
    true, false, blank = (is_true(pc.is_in(words, texts(each))) for each in (["true", "1"], ["false", "0"], [""]))
    return to_arrow(true), np.where(true | false, 0, np.where(blank, faults.NULL, faults.MALFORMED)).astype(np.uint8)


def offsets_of(values: pa.Array) -> NDArray[np.int32]:
    """Where each text starts in the array's data buffer, and where the last one ends."""
    return np.frombuffer(values.buffers()[1], np.int32, len(values) + 1, 4 * values.offset)


def content_of(values: pa.Array) -> Bytes:
    """The bytes of all texts, end to end."""
    offsets = offsets_of(values)
    return np.frombuffer(values.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[-1]]


def holds(values: pa.Array, characters: str) -> bool:
    """Whether any of these bytes is anywhere in the column. It is far quicker than a search of each text."""
    content = content_of(values)
    return any((content == ord(character)).any() for character in characters)
