"""Any Arrow column as one of the types that rules see: converted exactly, or marked damaged."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import damage_at, decimal_text, is_valid, repeated, texts, to_arrow, to_numpy, without_faults
from migrate.core import FIRST_DAY, LAST_DAY, SECONDS_A_DAY
from migrate.layout import Column, Field, Kind

_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_OUT_OF_RANGE = "is outside the years 1 to 9999"
_TOO_FINE = "has digits finer than a microsecond"


def column_for(name: str, arrow_type: pa.DataType) -> Column:
    kind = _plain_type(arrow_type)
    if pa.types.is_integer(kind):
        digits = len(str(2 ** (kind.bit_width - pa.types.is_signed_integer(kind)) - 1))
        return Column(name, pa.decimal128(digits, 0)) if kind == pa.uint64() else Column(name, pa.int64(), digits)
    if pa.types.is_decimal(kind):
        return Field(name, Kind.PACKED, kind.precision, kind.scale).column
    if pa.types.is_fixed_size_binary(kind):
        return Column(name, pa.binary(), kind.byte_width)
    for matches, simple in (
        (pa.types.is_binary, pa.binary()),
        (pa.types.is_large_binary, pa.binary()),
        (pa.types.is_binary_view, pa.binary()),
        (pa.types.is_floating, pa.float64()),
        (pa.types.is_boolean, pa.bool_()),
        (pa.types.is_date, pa.date32()),
        (pa.types.is_time, pa.time64("us")),
        (pa.types.is_timestamp, pa.timestamp("us")),
    ):
        if matches(kind):
            return Column(name, simple)
    return Column(name, pa.string())


def convert(values: pa.Array, column: Column) -> tuple[pa.Array, list[pa.Table]]:
    """The values as `column_for` described them, and the damage of those that became NULL."""
    values = _plain_values(values)
    kind = values.type
    if values.null_count == len(values):
        return pa.nulls(len(values), column.type), []
    if column.wide:
        return decimal_text(values), []
    if pa.types.is_decimal(kind):
        return values.cast(pa.decimal256(76, max(kind.scale, 0))).cast(column.type), []
    if column.type == pa.string():
        return _text(values, column)
    if column.type == pa.float64():
        values = values.cast(column.type)
        infinite = ~np.isfinite(to_numpy(values, np.float64))
        return without_faults(values, column.name, values, [(infinite, "is not a finite number")])
    if pa.types.is_temporal(kind):
        return _temporal(values, column)
    return values.cast(column.type), []


def _plain_type(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.BaseExtensionType) and not _is_opaque(kind):
        return pa.bool_() if kind.extension_name == "arrow.bool8" else _plain_type(kind.storage_type)
    if pa.types.is_dictionary(kind) or pa.types.is_run_end_encoded(kind):
        return _plain_type(kind.value_type)
    return kind


def _is_opaque(kind: pa.DataType) -> bool:
    """What an extension stores, such as the month number of a pandas period, need not be its value."""
    return kind.extension_name not in ("arrow.uuid", "arrow.json", "arrow.bool8")


def _plain_values(values: pa.Array) -> pa.Array:
    kind = values.type
    if isinstance(kind, pa.BaseExtensionType) and not _is_opaque(kind):
        return values.storage.cast(pa.bool_()) if kind.extension_name == "arrow.bool8" else values.storage
    if pa.types.is_dictionary(kind):
        return _plain_values(values.dictionary).take(values.indices)
    if pa.types.is_run_end_encoded(kind):
        return _plain_values(pc.run_end_decode(values))
    if pa.types.is_string_view(kind) or pa.types.is_large_string(kind):
        return values.cast(pa.string())
    return values.cast(pa.binary()) if pa.types.is_binary_view(kind) else values


def _text(values: pa.Array, column: Column) -> tuple[pa.Array, list[pa.Table]]:
    if values.type != pa.string():
        rows = np.flatnonzero(is_valid(values))
        reason = f"is of type {values.type}, which no field can hold"
        shown = repeated("", len(rows))
        return pa.nulls(len(values), column.type), [damage_at(rows, column.name, shown, reason)]
    damage: list[pa.Table] = []
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        stored = [value or b"" for value in values.view(pa.binary()).to_pylist()]
        broken = np.array([value.decode(errors="ignore").encode() != value for value in stored])
        shown = texts([value.hex().upper() for value in stored])
        values, damage = without_faults(values, column.name, shown, [(broken, "is not UTF-8 text")])
    return pc.ascii_rtrim(values, " "), damage


def _temporal(values: pa.Array, column: Column) -> tuple[pa.Array, list[pa.Table]]:
    kind = values.type
    ticks = to_numpy(values, np.int32 if kind.bit_width == 32 else np.int64).astype(np.int64)
    valid = is_valid(values)
    if pa.types.is_date(kind):
        days, rest = np.divmod(ticks, 1 if kind == pa.date32() else SECONDS_A_DAY * 1000)
        dates = to_arrow(days.astype(np.int32), valid, column.type)
        outside = (days < FIRST_DAY) | (days > LAST_DAY)
        faults = [(outside, _OUT_OF_RANGE), (rest != 0, "is a date with a time of day")]
        return without_faults(dates, column.name, values, faults)
    per_second = _PER_SECOND[kind.unit]
    days = ticks // per_second // SECONDS_A_DAY
    microseconds, rest = np.divmod(ticks, 1000) if kind.unit == "ns" else (ticks * (10**6 // per_second), ticks * 0)
    converted, too_fine = to_arrow(microseconds, valid, column.type), (rest != 0, _TOO_FINE)
    if pa.types.is_time(kind):
        return without_faults(converted, column.name, values, [(days != 0, "is not a time of day"), too_fine])
    outside = (days < FIRST_DAY) | (days > LAST_DAY)
    in_utc = values.view(pa.timestamp(kind.unit))  # which is how Arrow stores a timestamp with a zone
    return without_faults(converted, column.name, in_utc, [(outside, _OUT_OF_RANGE), too_fine])
