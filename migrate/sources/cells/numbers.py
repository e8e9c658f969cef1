"""Numbers as exports and people spell them, read exactly."""

from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Mask, decimal_text, holds, is_valid, joined, only, take, texts, to_arrow, to_numpy
from migrate.layout import MAX_BIGINT_DIGITS, Field, Holds
from migrate.sources.cells.parsing import Parsed, chosen, lengths, matching, spread

_BLANKS = "[ \u00a0\u202f\u2009]"
MARKS = {"point": (r"\.", ","), "comma": (",", r"\.")}  # the decimal mark, and the one between thousands
_WIDEST = 76  # digits of Arrow's largest decimal


def _spelling(mark: str) -> str:
    point, group = MARKS[mark]
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:{between}\d{{3}})+" for between in (group, _BLANKS, "['’]"))
    digits = rf"(?P<whole>{grouped}|\d*)(?:{point}(?P<fraction>\d*))?(?:[eE](?P<exponent>[-+]?\d{{1,3}}))?"
    return rf"(?P<before>[-+(−]?) *{digits} *(?P<after>[-+)]|CR|)"


def decimal_readings(values: pa.Array) -> dict[str, Mask]:
    """The values with a point or a comma that can be read under each decimal mark. 1.234 can under both."""
    rows = np.flatnonzero(matching(values, ".*[.,].*") if holds(values, ".,") else False)
    marked = take(values, rows)
    return {mark: spread(matching(marked, _spelling(mark)), rows, len(values)) for mark in ("point", "comma")}


def parse_number(values: pa.Array, field: Field, mark: str) -> Parsed:
    scale = max(field.scale, 0)
    whole_digits = _digits(field) - scale
    usual = matching(values, _usual_spelling(field, mark, whole_digits, scale))
    point, group = ".," if mark == "point" else ",."
    plain = pc.replace_substring(values, group, "") if holds(values, group) else values
    plain = pc.replace_substring(plain, point, ".") if point != "." else plain
    faults = []
    if len(rows := np.flatnonzero(unusual := is_valid(values) & ~usual)):
        rewritten, found = _as_plain_number(take(values, rows), field, mark, whole_digits)
        faults = [(spread(faulty, rows, len(values)), reason) for faulty, reason in found]
        plain = pc.replace_with_mask(plain, to_arrow(unusual), rewritten)
    values = plain
    column = field.column
    if column.wide:
        return decimal_text(values.cast(pa.decimal256(_WIDEST, scale))), faults
    if field.holds is Holds.FLOAT:
        numbers = pc.ascii_ltrim(values, "+").cast(column.type)
        stored = to_numpy(numbers, np.float64)
        vanished = (stored == 0) & matching(values, r"[-+0.]*[1-9].*")
        return numbers, [*faults, (~np.isfinite(stored) | vanished, _too_long(field))]
    if column.type == pa.int64() and whole_digits > MAX_BIGINT_DIGITS:
        low, high = to_numpy(values.cast(pa.decimal128(38, 0)), np.dtype((np.int64, 2))).T
        return to_arrow(low, is_valid(values)), [*faults, (high != low >> 63, _too_long(field))]
    return values.cast(column.type), faults


def _usual_spelling(field: Field, mark: str, whole_digits: int, scale: int) -> str:
    """Numbers that fit, and that Arrow reads exactly once their marks are changed."""
    point, group = MARKS[mark]
    if field.holds is Holds.FLOAT:
        return rf"[-+]?\d+({point}\d+)?([eE][-+]?\d{{1,3}})?"
    wholes = [rf"\d{{1,{whole_digits}}}" if whole_digits else "0"]
    for groups in range(1, min((whole_digits + 2) // 3, 6)):
        wholes.append(rf"[1-9]\d{{0,{min(2, whole_digits - 3 * groups - 1)}}}({group}\d{{3}}){{{groups}}}")
    return f"-?({'|'.join(wholes)})" + (rf"({point}\d{{1,{scale}}})?" if scale else "")


def _digits(field: Field) -> int:
    column = field.column
    if column.wide:
        return min(max(field.size - min(field.scale, 0), field.scale), _WIDEST)
    return int(column.type.precision) if pa.types.is_decimal(column.type) else column.size or 0


def _too_long(field: Field) -> str:
    return f"does not fit {field.spelling}"


def _as_plain_number(values: pa.Array, field: Field, mark: str, whole_digits: int) -> Parsed:
    """As plain digits with a point and a leading minus, or NULL."""
    found = pc.extract_regex(values, f"^{_spelling(mark)}$")
    before, whole, fraction, exponent, after = (pc.coalesce(part, texts([""])[0]) for part in found.flatten())
    signs = joined(before, after)
    number = (lengths(whole) + lengths(fraction) > 0) & matching(signs, r"[-+−]?|\(\)|CR")
    sign = chosen(["", "-"], ~matching(signs, r"\+?"))
    if pc.sum(pc.ascii_is_decimal(whole)).as_py() != np.count_nonzero(lengths(whole)):
        whole = pc.replace_substring_regex(whole, r"\D", "")
    other = matching(values, _spelling("comma" if mark == "point" else "point")) & ~number & matching(values, r".*\d.*")
    faults = [
        (other & matching(values, ".*[.,].*"), f"is not a number with a decimal {mark}, as its column's others are"),
        (~number, "is not a number"),
    ]
    if field.holds is Holds.FLOAT:
        power = joined(chosen(["", "e"], lengths(exponent) > 0), exponent)
        return only(joined(sign, "0", whole, ".", fraction, "0", power), number), faults
    rounded = np.zeros(len(values), np.bool_)
    if (shifted := number & (lengths(exponent) > 0)).any():
        whole, fraction, rounded = _shifted(whole, fraction, exponent, shifted)
    whole, fraction = pc.ascii_ltrim(whole, "0"), pc.ascii_rtrim(fraction, "0")
    too_fine, too_large = lengths(fraction) > max(field.scale, 0), lengths(whole) > whole_digits
    faults += [
        (too_large, _too_long(field)),
        (too_fine, f"has more decimals than {field.spelling}"),
        (rounded, "has lost its last digits, as a spreadsheet shortens long numbers"),
    ]
    plain = joined(sign, "0", whole, chosen(["", "."], lengths(fraction) > 0), fraction)
    return only(plain, number & ~(too_large | too_fine | rounded)), faults


def _shifted(whole: pa.Array, fraction: pa.Array, exponent: pa.Array, rows: Mask) -> tuple[pa.Array, pa.Array, Mask]:
    """Move the point by the exponent. 1.23457E+11 does not say what its last six digits were."""
    mask, rounded = to_arrow(rows), np.zeros(len(rows), np.bool_)
    numbers = [Decimal(text) for text in joined("0", whole, ".", fraction, "e", exponent).filter(mask).to_pylist()]
    rounded[rows] = [bool(number) and int(number.as_tuple().exponent) > 0 for number in numbers]
    parts = [format(number, "f").partition(".") for number in numbers]
    whole = pc.replace_with_mask(whole, mask, texts([part[0] for part in parts]))
    return whole, pc.replace_with_mask(fraction, mask, texts([part[2] for part in parts])), rounded
