"""The terminal view of a status."""

from migrate.audit import TRENDS, RunFigures, StatusResult
from migrate.report.terminal.screen import console, say
from migrate.report.terminal.tables import Figure, table_of_columns
from migrate.report.trend_charts import percent_covered, verdict_of
from migrate.report.wording import counted, duration, shortened

_RUNS_SHOWN = 10
_CAUSES_SHOWN = 10


def show_status(result: StatusResult) -> None:
    screen, runs, causes = console(), result.runs[-_RUNS_SHOWN:], result.causes[:_CAUSES_SHOWN]
    amount = next(iter(result.amounts), "")  # a terminal has room for one
    runs_title = "Runs" if len(runs) == len(result.runs) else f"The last {len(runs)} of {len(result.runs):,} runs"
    by_run: dict[str, list[object]] = {
        "Run": [each.name for each in runs],
        "Result": [_result(each) for each in runs],
        "Read": [each.read for each in runs],
        "Rejected": [each.rejected for each in runs],
        "Refused": [each.refused for each in runs],
        "Held back": [each.held_back(amount) for each in runs],
        "Coverage": [Figure(percent_covered(each)) for each in runs],
        "Time": [Figure(duration(each.seconds) if each.seconds else "") for each in runs],
    }
    by_cause: dict[str, list[object]] = {
        "Trend": [each.trend for each in causes],
        "Rows": [each.now for each in causes],
        "Before": [each.before or None for each in causes],
        "Cause": [
            " ".join(filter(None, [each.name.step, each.name.source, each.fields])) + f": {shortened(each.reason, 80)}"
            for each in causes
        ],
        "Owner": [each.owner for each in causes],
    }
    for title, columns in (
        (runs_title + f", and what is held back of {amount}" * bool(amount), by_run),
        ("Root causes" + f": the first {len(causes)}" * (len(causes) < len(result.causes)), by_cause),
    ):
        screen.print(table_of_columns(title, columns), end="")
    for notice in result.notices:
        say(screen, notice, "yellow")
    trends = ", ".join(f"{result.trends[trend]:,} {trend}" for trend in TRENDS if result.trends[trend])
    say(screen, counted(len(result.causes), "root cause") + f": {trends}" * bool(trends) + ".", "bold")
    if result.page:
        say(screen, f"Page: {result.page}")
        say(screen, f"Owners and notes: {result.notes}")


def _result(run: RunFigures) -> str:
    if run.final and run.status == "succeeded":
        return "final"
    return verdict_of(run) + " (--limit)" * (run.limit is not None)
