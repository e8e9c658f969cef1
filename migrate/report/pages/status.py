"""The page of `migrate status`, for a project manager."""

import math
from dataclasses import dataclass
from pathlib import Path

from migrate.audit import TRENDS, RootCause, StatusResult
from migrate.report.pages.html import number, write_page
from migrate.report.trend_charts import Quantity, TrendChart, percent_covered, trend_charts, verdict_of
from migrate.report.wording import coverage_percent, duration, printable, shortened

STATUS_MARK = "<title>Migration status</title>"
MOST_CAUSES = 500

_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 376, 16, 150
_WIDEST_BAR = 56
_MOST_LABELS = 10
_MOST_NAMES = 3
_TONES = {"new": "bad", "growing": "bad", "unchanged": "warn", "shrinking": "warn", "fixed": "good"}


@dataclass(frozen=True)
class TrendBar:
    x: float
    y: float
    width: float
    height: float
    tone: str
    told: str
    is_partial: bool


@dataclass(frozen=True)
class Drawing:
    chart: TrendChart
    bars: list[TrendBar]
    levels: list[tuple[float, str]]  # of the scale
    labels: list[tuple[float, float, str]]  # the runs' numbers or names, and their totals where there is room


def write_status_page(result: StatusResult, path: Path) -> None:
    whole = [run for run in result.runs if run.is_whole] or [run for run in result.runs if run.read is not None][-1:]
    write_page(
        path,
        "status.html",
        result=result,
        now=whole[-1] if whole else None,
        before=whole[-2] if len(whole) > 1 else None,
        drawings=[_drawn(chart, result) for chart in trend_charts(result)],
        edges=(_LEFT, _RIGHT),
        most=MOST_CAUSES,
        trends=[(trend, result.trends[trend]) for trend in TRENDS if result.trends[trend]],
        tones=_TONES,
        verdict_of=verdict_of,
        percent_covered=percent_covered,
        history_of=_history_of,
    )


def _drawn(chart: TrendChart, result: StatusResult) -> Drawing:
    stacks = list(zip(*(series.values for series in chart.series), strict=True))
    highest = max(sum(max(float(value or 0), 0) for value in stack) for stack in stacks)
    lowest = min(sum(min(float(value or 0), 0) for value in stack) for stack in stacks)
    step = 25.0 if chart.unit == "percent" else _round_step((highest - lowest) or 1, chart.unit)
    first, last = (
        math.floor(lowest / step),
        4 if chart.unit == "percent" else max(math.ceil(highest / step), lowest == 0),
    )
    scale, pitch = (_BOTTOM - _TOP) / ((last - first) * step), (_RIGHT - _LEFT) / len(stacks)
    width, zero, every = min(0.75 * pitch, _WIDEST_BAR), _BOTTOM + first * step * scale, -(-len(stacks) // _MOST_LABELS)
    bars, labels = [], []
    for place, (run, stack) in enumerate(zip(result.runs, stacks, strict=True)):
        middle, top, bottom = _LEFT + (place + 0.5) * pitch, zero, zero
        for series, value in zip(chart.series, stack, strict=True):
            if value:
                height = max(abs(float(value)) * scale, 1)  # one reject in a million still shows
                top, bottom = (top - height, bottom) if value > 0 else (top, bottom + height)
                told = f"{place + 1}. {run.name}: {series.name} {_exact(value, chart.unit)}"
                y = top if value > 0 else bottom - height
                bars.append(TrendBar(middle - width / 2, y, width, height, series.tone, told, not run.is_whole))
        if (len(stacks) - 1 - place) % every == 0:
            name = shortened(run.name, 44 // len(stacks)) if len(stacks) <= _MOST_NAMES else str(place + 1)
            labels.append((middle, _BOTTOM + 15.0, printable(name)))
        if len(stacks) <= 6 and any(value is not None for value in stack):
            labels.append((middle, top - 4, _brief(sum(float(value or 0) for value in stack), chart.unit)))
    levels = [(zero - level * step * scale, _brief(level * step, chart.unit)) for level in range(first, last + 1)]
    return Drawing(chart, bars, levels, labels)


def _round_step(span: float, unit: str) -> float:
    power = 10.0 ** math.floor(math.log10(span / 4))
    step = next(factor * power for factor in (1, 2, 5, 10) if 4 * factor * power >= span)
    if unit == "seconds" and step > 30:
        return 60 * max(_round_step(span / 60, "rows"), 1)
    return max(step, 1) if unit == "rows" else step


def _exact(value: Quantity, unit: str) -> str:
    return _brief(value, unit) if isinstance(value, float) else number(value)


def _brief(value: float, unit: str) -> str:
    if unit == "seconds":
        return duration(value)
    if unit == "percent":
        return coverage_percent(value / 100)
    for size, suffix in (1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"):
        if abs(value) >= size * (10 if suffix == "k" else 1):
            return f"{round(value / size, 1):g}{suffix}"
    return f"{round(value, 2):,g}"


def _history_of(cause: RootCause) -> list[tuple[float, float, float]]:
    """The left edge, width and height of a small bar for each run, in a box of 100 by 20."""
    pitch, most = min(100 / len(cause.rows), 12), max(rows or 0 for rows in cause.rows) or 1
    return [(place * pitch, 0.75 * pitch, max(20 * rows / most, 1)) for place, rows in enumerate(cause.rows) if rows]
