"""The charts of a status, as figures that any view can draw."""

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from migrate.audit import RunFigures, StatusResult
from migrate.report.wording import coverage_percent

Quantity = int | float | Decimal


@dataclass(frozen=True)
class Series:
    name: str
    tone: str  # good, warn, bad, muted, or empty for the accent
    values: list[Quantity | None]  # one for each run


@dataclass(frozen=True)
class TrendChart:
    """A bar for each run, in which the series are stacked."""

    title: str
    unit: Literal["rows", "amount", "percent", "seconds"]
    series: list[Series]


def trend_charts(result: StatusResult) -> list[TrendChart]:
    """Without the series and the charts that no run has a figure for."""

    def series(name: str, tone: str, of: Callable[[RunFigures], Quantity | None]) -> list[Series]:
        values = [of(run) for run in result.runs]
        return [Series(name, tone, values)] if any(each is not None for each in values) else []

    def money(name: str) -> TrendChart:
        parts = series("Rejected", "bad", lambda run: run.rejected_amounts.get(name))
        parts += series("Refused by the target", "", lambda run: run.refused_amounts.get(name))
        return TrendChart(f"Money held back: {name}", "amount", parts)

    rejected = series("Rejected", "bad", lambda run: run.rejected)
    rows = series("Written", "good", lambda run: run.written) + series("Unchanged", "", lambda run: run.unchanged)
    rows += series("Filtered", "muted", lambda run: run.filtered)
    covered = series("Fields with rules", "", lambda run: None if run.coverage is None else 100 * run.coverage)
    charts = [
        TrendChart("Rows", "rows", rows + rejected),
        TrendChart("Rejects", "rows", rejected + series("Refused by the target", "", lambda run: run.refused)),
        *map(money, result.amounts),
        TrendChart("Coverage", "percent", covered),
        TrendChart("Time", "seconds", series("Time", "", lambda run: run.seconds or None)),
    ]
    return [chart for chart in charts if chart.series]


def verdict_of(run: RunFigures) -> str:
    if run.status != "succeeded":
        return "not complete" if run.status == "skipped" else "failed"
    return "rehearsal" if run.rehearsal else "succeeded"


def percent_covered(run: RunFigures) -> str:
    return "" if run.coverage is None else coverage_percent(run.coverage)
