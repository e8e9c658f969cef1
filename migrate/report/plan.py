"""The terminal view of a plan's run."""

from rich.text import Text

from migrate.report.tables import table
from migrate.report.terminal import console, printable
from migrate.store.plan_result import PlanResult, StepResult

_TONES = {"succeeded": "green", "failed": "red", "skipped": "yellow"}
_PROBLEMS_SHOWN = 30


def show_plan(result: PlanResult) -> None:
    screen, runs = console(), result.runs
    rows = []
    for name, step in runs.items():
        counts = step.read, step.written, step.filtered, step.rejected
        rows.append((name, Text(step.status, _TONES[step.status]), *counts, Text(_time(step, result), justify="right")))
    screen.print(table("Steps", ["Step", "Status", "Read", "Written", "Filtered", "Rejected", "Time"], rows))
    for name, step in runs.items():
        if step.status == "skipped" and step:
            screen.print(printable(f"Step {name} was skipped, as the plan allows: {step.problems[0]}"), soft_wrap=True)
    if queried := sorted({source for step in runs.values() for source in step.only_queried}):
        line = f"Not accounted for in every step, since only a query reads them: the rows of {', '.join(queried)}"
        screen.print(printable(line), style="yellow", soft_wrap=True)
    if len(result.critical_path) > 1:
        screen.print(printable(f"Critical path: {' > '.join(result.critical_path)}"), soft_wrap=True)
    rehearsal = f" on the first {result.limit:,} rows only" if result.limit is not None else ""
    report = printable(result.folder / "report.html")
    if result:
        if left := [name for name, step in runs.items() if not step]:
            more = f" and {len(left) - 10:,} more" if len(left) > 10 else ""
            line = f"The plan is not complete without {', '.join(left[:10])}{more}. Go on with --resume."
            screen.print(printable(line), style="yellow", soft_wrap=True)
        screen.print(f"Succeeded{rehearsal} in {result.seconds:.1f} s. Report: {report}", style="green", soft_wrap=True)
        return
    screen = console(stderr=True)
    for problem in result.problems[:_PROBLEMS_SHOWN]:
        screen.print(printable(problem), style="red", soft_wrap=True)
    done = sum(step.status == "succeeded" for step in runs.values())
    line = f"Failed{rehearsal}: {done:,} of {len(runs):,} steps succeeded. Report: {report}"
    screen.print(line, style="bold red", soft_wrap=True)


def _time(step: StepResult, result: PlanResult) -> str:
    if step.started is None or result.started is None:
        return ""
    return "earlier" if step.started < result.started else f"{step.seconds:.1f} s"
