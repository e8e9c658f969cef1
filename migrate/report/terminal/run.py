"""The terminal view of a run."""

from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING

from rich.console import Group
from rich.table import Table
from rich.text import Text

from migrate.report.delta_findings import describe_delta
from migrate.report.run_findings import outputs_of, warnings_of
from migrate.report.terminal.screen import SUCCEEDED, console, say, show_problems
from migrate.report.terminal.tables import table
from migrate.report.throughput import throughput_of
from migrate.report.wording import describe_account, duration, printable, shortened
from migrate.store import Reconciliation, RunFolder, RunResult

if TYPE_CHECKING:
    from migrate.sources import PassedOver
    from migrate.store import PlanResult

_CAUSES_SHOWN = 10
_FILES_SHOWN = 20


def show_run(result: RunResult) -> None:
    screen = console()
    if result.nothing_done:
        return show_nothing_done(result)
    screen.print(_ledger(result), _causes(result), *map(_reconciliation, result.reconciliations), _delivered(result))
    sheets_read = {ledger.facts.get("sheet") for ledger in result.sources.values()}
    for name, ledger in result.sources.items():
        if "separator" in ledger.facts:
            told = f"{name} was read as {ledger.facts['encoding']}, separated by {ledger.facts['separator']!r}."
            say(screen, told, "dim")
        # Code tables share a workbook, and each would list all the others.
        if ledger.account and any(not _are_among(each, sheets_read) for each in ledger.account.passed_over):
            say(screen, f"{name}: {describe_account(ledger.account)}")
    if result.events:
        changes: Counter[str] = Counter()
        for event in result.events:
            changes[event.function] += event.count
        say(screen, f"Changes: {', '.join(f'{count:,} by {name}()' for name, count in changes.items())}.")
    for warning in warnings_of(result):
        say(screen, warning, "yellow")
    if _rules_ran(result):
        screen.print("", _throughput(result), "")
    for each in result.reconciliations:
        show_amounts(each.name, each)
    if result.delta:
        say(screen, describe_delta(result.delta))
    loss = "only those tables were delivered" if result.committed else "no load file was delivered"
    return show_verdict(result, result.problems, loss)


def _rules_ran(result: RunResult) -> bool:
    return any(task.name == "rules" for task in result.tasks)


def _are_among(passed: "PassedOver", sheets: Collection[object]) -> bool:
    return passed.unit == "sheet" and all(name in sheets for name in passed.where.split(", "))


def show_amounts(name: str, each: Reconciliation) -> None:
    verdict = "written and balanced" if each else "written, and NOT balanced"
    style = "red" if not each else "yellow" if each.rejected or each.unreadable else ""
    say(console(), f"{name}: {each.written:,f} {verdict}; {each.rejected:,f} rejected.", style)


def _show_rehearsal_or_final(result: "RunResult | PlanResult") -> None:
    if result.rehearsal:
        say(console(), f"This is a rehearsal, with no sign-off: {'; '.join(result.rehearsal)}.", "yellow")
    elif result and result.final:
        say(console(), "This is a final run.")


def show_nothing_done(result: "RunResult | PlanResult") -> None:
    _show_rehearsal_or_final(result)
    report = RunFolder(result.folder).report
    say(console(), f"Nothing was done: the run in this folder had succeeded already. Report: {report}", SUCCEEDED)


def show_verdict(result: "RunResult | PlanResult", problems: list[str], loss: str) -> None:
    """`loss` is what a failure means."""
    rehearsal = " as a rehearsal" * bool(result.rehearsal)
    report = f"Report: {RunFolder(result.folder).report}"
    for code in result.python_code:
        say(console(), f"Ran Python code: {code}")
    _show_rehearsal_or_final(result)
    if result:
        style = "bold yellow" if rehearsal else SUCCEEDED
        say(console(), f"Succeeded{rehearsal} in {duration(result.seconds)}. {report}", style)
    else:
        show_problems(problems, f"Failed{rehearsal}: {loss}. {report}")


def _ledger(result: RunResult) -> Group:
    counts = ["read", "written", *["unchanged"] * bool(result.delta), "filtered", "rejected"]
    rows = [(name, *(getattr(ledger, count) for count in counts)) for name, ledger in result.sources.items()]
    return table("Ledger", ["Source", *map(str.capitalize, counts)], rows if _rules_ran(result) or result else [])


def _causes(result: RunResult) -> Group:
    rows = []
    for cause in result.causes[:_CAUSES_SHOWN]:
        words = Text(printable(": ".join(filter(None, [cause.subject, shortened(cause.reason, 200)]))))
        if value := cause.samples[0].value:
            words.append(f" ({printable(shortened(value, 40))})", style="cyan")
        rows.append((cause.count, cause.source, words))
    more = f" ({_CAUSES_SHOWN} of {len(result.causes):,})" if len(result.causes) > _CAUSES_SHOWN else ""
    return table(f"Top reject reasons{more}", ["Count", "Source", "Field, reason and a sample value"], rows)


def _reconciliation(each: Reconciliation) -> Group:
    rows = [
        (f"{each.source_rule} in {each.source}", each.total),
        ("  filtered", each.filtered),
        ("  rejected", each.rejected),
        *[("  unchanged", each.unchanged)] * (each.unchanged is not None),
        ("  written", each.written),
        *[("  shared rows, written again", each.repeated)] * bool(each.repeated),
        (f"{each.target_rule} in the target", each.target),
    ]
    return table(f"Reconciliation: {each.name} ({'balanced' if each else 'DIFFERS'})", ["Amount", "Total"], rows)


def _delivered(result: RunResult) -> Group:
    outputs = outputs_of(result)
    rows: list[tuple[object, ...]] = [(each.name, each.records, each.bytes) for each in outputs[:_FILES_SHOWN]]
    rows += [(f"and {len(outputs) - _FILES_SHOWN:,} more", None, None)] * (len(outputs) > _FILES_SHOWN)
    return table("Delivered", ["To", "Records", "Bytes"], rows)


def _throughput(result: RunResult) -> Table:
    speed = throughput_of(result)
    megabytes = f", {speed.megabytes:,.1f} MB/s" * bool(result)
    lines = {
        "Throughput": f"{speed.rows:,.0f} source rows/s, {speed.records:,.0f} records/s{megabytes}",
        "Seconds": ", ".join(f"{name} {seconds:.2f}" for name, seconds in speed.stages.items()),
        "Busy": ", ".join(f"{name} {share:.0%}" for name, share in speed.workers.items()),
    }
    lines |= {"Projection": speed.projection} if speed.projection else {}
    grid = Table.grid(padding=(0, 1))
    for label, line in lines.items():
        grid.add_row(Text(label, "bold"), Text(printable(line)))
    return grid
