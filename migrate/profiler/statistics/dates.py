"""Whether a column of numbers is a legacy date, and of which form."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from migrate.codec import Indexes, take, to_numpy
from migrate.layout import IBM_WINDOW
from migrate.mapping import name_in_rule
from migrate.profiler.results import DateGuess, ValueCount
from migrate.profiler.table import ColumnCells, matching

FORMS = ("YYYYMMDD", "CYYMMDD", "DDMMYYYY", "MMDDYYYY", "YYMMDD", "DDMMYY", "MMDDYY", "YYYYDDD", "CYYDDD")
NO_DATE = (0, 999999, 9999999, 99999999, 99991231, 31129999, 12319999, 9991231, 10101)
_YEARS = 1880, 2100
_FITS = 0.9
_FEWEST = 5


@dataclass(frozen=True)
class _DateReading:
    form: str
    dates: NDArray[np.datetime64]  # NaT where impossible
    share: float


def guess_date(cells: ColumnCells) -> DateGuess | None:
    places, numbers = _whole_numbers(cells)
    counts = cells.counts[places]
    empty = np.isin(numbers, NO_DATE)
    places, numbers, counts, no_date = places[~empty], numbers[~empty], counts[~empty], int(counts[empty].sum())
    if len(numbers) < _FEWEST or np.median(numbers) < 10_000:
        return None
    declared = None if cells.is_text else cells.column.size
    readings = [_read(form, numbers, counts) for form in FORMS if declared is None or len(form) <= declared]
    # Of forms that fit alike, the one as wide as the column is the likeliest.
    width = declared if declared and declared <= 8 else len(str(numbers.max()))
    readings = sorted(
        (reading for reading in readings if reading.share >= _FITS and _spreads(reading)),
        key=lambda reading: (-round(reading.share, 2), len(reading.form) != width),
    )
    if not readings:
        return None
    best = readings[0]
    possible = ~np.isnat(best.dates)
    earliest, latest = str(best.dates[possible].min()), str(best.dates[possible].max())
    evidence = f"{counts[possible].sum():,} of {counts.sum():,} values are dates from {earliest} to {latest}"
    if no_date:
        evidence += f"; {no_date:,} more are zeros or nines"
    if _needs_window(best.form):
        evidence += f"; the century is not stored, so check that {IBM_WINDOW} is the first year"
    if rivals := [other.form for other in readings[1:] if other.share >= best.share and not _same(other, best)]:
        evidence += f"; {' and '.join(rivals)} would fit as well"
    worst = np.flatnonzero(~possible)
    worst = worst[np.argsort(-counts[worst], kind="stable")[:5]]
    impossible = tuple(
        ValueCount(str(number), int(count)) for number, count in zip(numbers[worst], counts[worst], strict=True)
    )
    rule = rule_for_date(best.form, name_in_rule(cells.column.name))
    return DateGuess(best.form, rule, evidence, earliest, latest, int(counts[~possible].sum()), impossible)


def rule_for_date(form: str, value: str) -> str:
    return f"{form.lower()}({value}, {IBM_WINDOW})" if _needs_window(form) else f"{form.lower()}({value})"


def dates_in(cells: ColumnCells, form: str) -> tuple[NDArray[np.datetime64], Indexes]:
    """Each distinct value as a date of this form, or NaT; and as a number, or -1."""
    places, found = _whole_numbers(cells)
    dates, numbers = np.full(len(cells.values), "NaT", "M8[D]"), np.full(len(cells.values), -1, np.int64)
    if len(places):
        dates[places], numbers[places] = _read(form, found, cells.counts[places]).dates, found
    return dates, numbers


def _needs_window(form: str) -> bool:
    return "C" not in form and "YYYY" not in form


def _whole_numbers(cells: ColumnCells) -> tuple[Indexes, Indexes]:
    """The places of the distinct values of up to eight digits, and their numbers; none unless nearly all are so."""
    nothing = np.empty(0, np.int64)
    kind = cells.values.type
    if not (cells.is_text or pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0)):
        return nothing, nothing
    texts = pc.utf8_trim_whitespace(cells.values.cast(pa.large_string()))
    places = np.flatnonzero(matching(texts, r"^[0-9]{1,8}$"))
    if cells.counts[places].sum() < _FITS * cells.counts[to_numpy(pc.binary_length(texts)) > 0].sum():
        return nothing, nothing
    return places, to_numpy(take(texts, places).cast(pa.int64()))


def _read(form: str, numbers: Indexes, counts: Indexes) -> _DateReading:
    def part(letter: str) -> Indexes:
        digits: Indexes = numbers // 10 ** (len(form) - 1 - form.rfind(letter)) % 10 ** form.count(letter)
        return digits

    year = part("Y")
    if "C" in form:
        year = 1900 + 100 * part("C") + year
    elif _needs_window(form):
        year = IBM_WINDOW + (year - IBM_WINDOW) % 100
    month = part("M") if "M" in form else np.ones_like(year)
    start = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    dates = start.astype("M8[D]") + (part("D") - 1)
    period = "M8[M]" if "M" in form else "M8[Y]"
    possible = (dates.astype(period) == start.astype(period)) & (month >= 1) & (month <= 12)
    possible &= (year >= _YEARS[0]) & (year <= _YEARS[1]) & (numbers < 10 ** len(form))
    return _DateReading(
        form, np.where(possible, dates, np.datetime64("NaT", "D")), float(np.average(possible, weights=counts))
    )


def _spreads(reading: _DateReading) -> bool:
    """Serial numbers such as 100101 to 100130 can pass for dates, but keep to one month or one run of days."""
    dates = reading.dates[~np.isnat(reading.dates)]
    if "M" not in reading.form:
        return len(np.unique(dates.astype("M8[Y]"))) > 1 and len(dates) >= 4 * _FEWEST
    return len(reading.form) == 8 or len(np.unique(dates.astype("M8[M]").astype(np.int64) % 12)) > 2


def _same(one: _DateReading, other: _DateReading) -> bool:
    return bool(np.array_equal(one.dates, other.dates, equal_nan=True))
