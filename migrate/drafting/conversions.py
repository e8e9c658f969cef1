"""How a column's values can fill a field, and which of them would not fit."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import FieldEncoder, Mask, is_valid, to_arrow, to_numpy
from migrate.drafting.tables import DraftColumn
from migrate.layout import Field, Holds, Protocol
from migrate.profiler import FORMS, Form, dates_in, matching, rule_for_date
from migrate.sources import NumberSurvey

COLUMN = "\0"  # stands for the column in a rule
_BYTES_AT_ONCE = 2**24
_FORMS_BY_SIZE = {8: ("YYYYMMDD", "DDMMYYYY", "MMDDYYYY"), 7: ("CYYMMDD",)}
_FEW = 0.02
_BETWEEN_DIGITS = "[() -]"


@dataclass(frozen=True)
class Conversion:
    rule: str
    misfits: Mask  # of the column's distinct values
    reason: str = ""
    plausibility: float = 1.0  # that a column of this type is meant
    takes_null: bool = True


@dataclass(frozen=True)
class _Values:
    rule: str
    values: pa.Array | None  # what the rule makes of the distinct values, where that is known
    reason: str = ""
    plausibility: float = 1.0
    failures: Mask | bool = False


def conversion(column: DraftColumn, field: Field, protocol: Protocol, *, asks_for_date: bool) -> Conversion | None:
    """None if its type rules the column out."""
    if field.holds is Holds.TEXT:
        made = _as_text(column, field, asks_for_date=asks_for_date)
    elif field.holds in (Holds.NUMBER, Holds.FLOAT):
        made = _as_number(column, field, asks_for_date=asks_for_date)
    elif field.holds in (Holds.DATE, Holds.TIMESTAMP):
        made = _as_date(column, field)
    elif field.holds is Holds.TIME:
        made = _as_time(column)
    else:
        made = _Values(COLUMN, column.cells.values) if column.column.type == field.column.type else None
    if made is None:
        return None
    misfits = _misfits(made.values, field, protocol, len(column.cells.values)) | made.failures
    found = Conversion(made.rule, misfits, made.reason, made.plausibility, field.takes_null)
    if field.holds is Holds.TEXT and column.cells.is_text and made.rule == COLUMN:
        return _fitted_text(found, column, column.cells.values, field, protocol)
    return found


def _fitted_text(
    found: Conversion, column: DraftColumn, texts: pa.Array, field: Field, protocol: Protocol
) -> Conversion:
    """Without its accents, if the target's encoding lacks them in many rows."""
    if column.share(found.misfits) > _FEW and not field.allowed:
        plain = pc.replace_substring_regex(texts, r"[^\x00-\x7F]", "x")
        misfits = _misfits(plain, field, protocol, len(plain))
        if column.share(found.misfits & ~misfits) > _FEW:
            reason = "; ".join(filter(None, [found.reason, f"{protocol.encoding} lacks some of its letters"]))
            return replace(found, rule=f"transliterate({found.rule})", misfits=misfits, reason=reason)
    return found


def name_part(column: DraftColumn, part: str, field: Field, protocol: Protocol) -> Conversion:
    """Of a full name. Its last word stands for the surname in judging what fits."""
    function, rest = {"GIVEN": ("given_names", r"\s*\S+$"), "SURNAME": ("surname", r"^.*\s")}[part]
    texts = pc.replace_substring_regex(column.cells.values, rest, "")
    misfits = _misfits(texts, field, protocol, len(texts))
    found = Conversion(f"{function}({COLUMN})", misfits, "a part of the full name", takes_null=field.takes_null)
    return _fitted_text(found, column, texts, field, protocol)


def _misfits(values: pa.Array | None, field: Field, protocol: Protocol, count: int) -> Mask:
    """As a run would find them."""
    misfits = np.zeros(count, np.bool_)
    if values is not None:
        narrow = {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(values.type, values.type)
        encoder, step = FieldEncoder(replace(field, offset=0), protocol), _BYTES_AT_ONCE // field.width
        for start in range(0, count, step):
            some = values[start : start + step].cast(narrow)
            misfits[start:][encoder.write(some, np.zeros((len(some), field.width), np.uint8)).rows] = True
    return misfits


def _as_text(column: DraftColumn, field: Field, *, asks_for_date: bool) -> _Values | None:
    kind, values = column.column.type, column.cells.values
    if column.cells.is_text:
        return _Values(COLUMN, values)
    if column.is_number:
        if asks_for_date and field.size >= len("YYYY-MM-DD") and (dates := _legacy_dates(column)):
            return dates
        is_unlike = (column.date_form is not None and not asks_for_date) or field.size > 4 * (column.column.size or 9)
        return _Values(COLUMN, values, plausibility=0.6 if is_unlike else 0.95)
    if pa.types.is_temporal(kind):
        return _Values(COLUMN, values.cast(pa.string()), plausibility=0.95 if asks_for_date else 0.75)
    if kind == pa.binary():
        return _Values(f"hex({COLUMN})", None, plausibility=0.8)
    if kind == pa.bool_() and field.size < len("false"):
        return _Values(f"case when {COLUMN} then 'Y' when not {COLUMN} then 'N' end", None)
    return _Values(f"cast({COLUMN} as varchar)", values.cast(pa.string()), plausibility=0.9)


def _as_number(column: DraftColumn, field: Field, *, asks_for_date: bool) -> _Values | None:
    kind, values = column.column.type, column.cells.values
    holds_date = asks_for_date and field.size == len("YYYYMMDD") and not field.scale
    if pa.types.is_date(kind):
        return _Values(f"int({COLUMN})", None, "as the number YYYYMMDD") if holds_date else None
    if holds_date and column.date_form != "YYYYMMDD" and (dates := _legacy_dates(column)):
        rule = f"int({dates.rule})" if field.takes_null else f"coalesce(int({dates.rule}), 0)"
        return replace(dates, rule=rule, reason=f"{dates.reason}, written as YYYYMMDD", values=None)
    if pa.types.is_floating(kind):
        cast = f"cast(round({COLUMN}, {field.scale}) as decimal({field.size}, {field.scale}))"
        return _Values(COLUMN, values) if field.holds is Holds.FLOAT else _Values(cast, None, "a float, rounded")
    if column.is_number:
        is_unlike = bool(field.scale) != bool(getattr(kind, "scale", 0))
        plausibility = 0.6 if column.date_form and field.scale else 0.9 if is_unlike else 1.0
        return _Values(COLUMN, None if field.holds is Holds.FLOAT else values, plausibility=plausibility)
    if not column.cells.is_text or field.holds is Holds.FLOAT:
        return None
    cells = pc.if_else(to_arrow(column.cells.filled), pc.utf8_trim_whitespace(values), None)
    cast = f"decimal({field.size}, {field.scale})" if field.scale or field.size > 18 else "bigint"
    if _has_grouped_digits(column, field):
        rule = f"cast(regexp_replace({COLUMN}, '{_BETWEEN_DIGITS}', '', 'g') as {cast})"
        return _Values(rule, pc.replace_substring_regex(cells, _BETWEEN_DIGITS, ""), "only its digits", 0.9)
    if not column.column.untyped:
        return _Values(f"cast({COLUMN} as {cast})", cells, "digits kept as text", 0.9)
    if column.form is Form.AMOUNT:
        survey = NumberSurvey(column.column.decimal or None)
        survey.add(values, column.cells.counts)
        if as_field := survey.as_field(column.name):
            numbers = survey.read(values, as_field)
            return _Values(COLUMN, numbers, failures=column.cells.filled & ~is_valid(numbers))
    return _Values(COLUMN, cells)


def _has_grouped_digits(column: DraftColumn, field: Field) -> bool:
    """As in (908) 555-0100 or 078-05-1120. They must fill the field, or else its leading zeros could mislead."""
    if field.scale or column.form is Form.DATE or column.share(column.matching(r"^ *[+-]?\d+ *$")) > 1 - _FEW:
        return False
    digits = pc.utf8_length(pc.replace_substring_regex(column.cells.values, r"\D", ""))
    fills_it = to_numpy(digits.cast(pa.int64())) == field.size
    return column.share(column.matching(r"^\(?\d[\d() -]*$") & fills_it) > 0.9


def _as_date(column: DraftColumn, field: Field) -> _Values | None:
    kind, values, wants_date = column.column.type, column.cells.values, field.holds is Holds.DATE
    if kind == field.column.type:
        return _Values(COLUMN, values)
    if pa.types.is_timestamp(kind):
        day = f"cast(date_trunc('day', {COLUMN}) as date)"
        return _Values(day, values.cast(pa.date32(), safe=False), "without its time", 0.95)
    if column.cells.is_text and column.form is Form.DATE:
        is_iso = column.matching(r"^\d{4}-\d\d-\d\d")
        is_read = is_iso | (column.matching(r"^\d\d?[./-]\d\d?[./-]\d{4}") & column.column.untyped)
        failures = (column.cells.filled & ~is_read) | (~column.cells.filled & (not field.takes_null))
        if wants_date and column.share(column.matching(r"^\d{4}-\d\d-\d\d.")) > 0:
            return _Values(f"cast(left({COLUMN}, 10) as date)", None, "without its time", 0.95, failures)
        return _Values(COLUMN if column.column.untyped else f"cast({COLUMN} as {field.holds})", None, failures=failures)
    dates = _Values(COLUMN, values) if pa.types.is_date(kind) else _legacy_dates(column)
    if dates is None or dates.values is None or wants_date:
        return dates
    midnight = dates.values.cast(pa.timestamp("us"))
    return replace(dates, rule=f"cast({dates.rule} as timestamp)", values=midnight, plausibility=0.9)


def _legacy_dates(column: DraftColumn) -> _Values | None:
    """In the form that its text states, or else the one that its values show."""
    if not (column.cells.is_text or column.is_number) or getattr(column.column.type, "scale", 0) > 0:
        return None
    stated = [
        word for word in re.findall("[A-Z]+", column.column.text.upper().replace("CCYY", "YYYY")) if word in FORMS
    ]
    longest = max(map(len, column.cells.texts[:100]), default=0)
    size = column.column.size if column.column.size in _FORMS_BY_SIZE else longest
    # A few values show no form, but may rule out all that the column's size allows but one.
    for form in [*stated, *filter(None, [column.date_form]), *_FORMS_BY_SIZE.get(size or 0, ())]:
        dates, numbers = dates_in(column.cells, form)
        impossible = np.isnat(dates) & column.cells.filled & (numbers != 0)
        nines = impossible & np.isin(numbers, [10**digits - 1 for digits in (6, 7, 8)])
        if column.share(impossible & ~nines) <= 0.2:
            inner = COLUMN
            for number in numbers[nines].tolist():
                inner = f"nullif({inner}, {repr(str(number)) if column.cells.is_text else number})"
            days = to_arrow(dates.astype(np.int64).astype(np.int32), ~np.isnat(dates)).cast(pa.date32())
            told = f"a date as {form}"
            told += "" if "C" in form or "YYYY" in form or form in stated else ", but check the order and the century"
            return _Values(rule_for_date(form, inner), days, told, failures=impossible & ~nines)
    return None


def _as_time(column: DraftColumn) -> _Values | None:
    if pa.types.is_time(column.column.type):
        return _Values(COLUMN, column.cells.values)
    if column.cells.is_text and column.form is Form.DATE:
        rule = COLUMN if column.column.untyped else f"cast({COLUMN} as time)"
        return _Values(rule, None, failures=column.cells.filled & ~column.matching(r"^\d\d:\d\d"))
    if not column.is_number or column.column.size not in (4, 6):
        return None
    form = "hhmmss"[: column.column.size]
    padded = pc.utf8_lpad(column.cells.values.cast(pa.string()), len(form), "0")
    is_time = matching(padded, r"^([01]\d|2[0-3])([0-5]\d)+$")
    return _Values(f"{form}({COLUMN})", None, f"a time as {form.upper()}", failures=~is_time)
