"""Values as a column will hold them, and as they are sent to it."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import decimal_text, is_true
from migrate.database import (
    BadValues,
    Code,
    ColumnBinding,
    FetchAs,
    SqlColumn,
    convert,
    empty_as_null,
)
from migrate.layout import TEXT_KINDS, CodePage, Kind
from migrate.targets.database.text import as_bit_data, check_text

_ANY_NUMBER = SqlColumn("", Code.DECIMAL)


def fitted_to(binding: ColumnBinding, values: pa.Array, page: CodePage, bad_values: BadValues) -> pa.Array:
    """As the column's own type, which is how the values will read back. Servers round and cut without a word."""
    as_text, column = as_sent(values), binding.column
    is_text = column.kind in TEXT_KINDS and not column.boolean
    if values.type == pa.binary():
        fitted = values
    elif binding.form is FetchAs.BYTES:
        fitted = as_bit_data(column, as_text, page, bad_values)
    elif is_text:
        fitted = as_text
        check_text(column, as_text, bad_values)
    else:
        if values.type == pa.date32() and binding.column.kind is Kind.TIMESTAMP:
            as_text = as_sent(values.cast(pa.timestamp("us")))
        as_text = empty_as_null(as_text)  # a blank field is no number and no date
        for row in np.flatnonzero(is_true(pc.match_substring(as_text, ","))):  # only a server's is a point
            bad_values[int(row)] = as_text[int(row)].as_py(), "is not a valid number or date"
        fitted = (
            _as_float(as_text, binding, bad_values)
            if binding.column.kind is Kind.FLOAT
            else convert(binding, as_text, bad_values)
        )
    return fitted


def as_sent(values: pa.Array) -> pa.Array:
    if values.type == pa.binary():
        return values
    if pa.types.is_decimal(values.type):
        return decimal_text(values)
    text = values.cast(pa.string())
    # Some servers refuse a fraction on a time, even one of zeros.
    return pc.replace_substring(text, ".000000", "") if pa.types.is_temporal(values.type) else text


def _as_float(as_text: pa.Array, binding: ColumnBinding, bad_values: BadValues) -> pa.Array:
    """An exact number may go into a float only if the float spells it again."""
    width = pa.float32() if binding.form is FetchAs.REAL else pa.float64()
    exact = ColumnBinding(_ANY_NUMBER, _ANY_NUMBER.field)
    numbers = convert(exact, as_text, bad_values)
    floats = numbers.cast(width)
    again = _trimmed(convert(exact, floats.cast(pa.string()), {}))
    widened = _trimmed(convert(exact, floats.cast(pa.float64()).cast(pa.string()), {}))
    changed = is_true(pc.not_equal(_trimmed(numbers), again)) & is_true(pc.not_equal(_trimmed(numbers), widened))
    for row in np.flatnonzero(changed):
        bad_values[int(row)] = as_text[int(row)].as_py(), "has more digits than a float keeps"
    return floats.cast(pa.float64())


def _trimmed(numbers: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(numbers, r"(\.\d*[1-9])0+$|\.0+$", r"\1")


def comparable(binding: ColumnBinding, values: pa.Array) -> pa.Array:
    return _trimmed(values) if binding.form is FetchAs.WIDE else values
