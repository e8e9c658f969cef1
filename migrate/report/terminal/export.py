"""The terminal view of an export."""

from migrate.engine import ExportResult
from migrate.report.terminal.redefines import advice_on_redefined
from migrate.report.terminal.screen import SUCCEEDED, console, say, show_problems
from migrate.report.wording import counted, describe_account, describe_reading, duration, shortened

_SHOWN_CHARACTERS = 100


def show_export(result: ExportResult) -> None:
    screen = console()
    if result.facts:
        say(screen, f"Read with {describe_reading(result.facts)}.", "dim")
    if result.account.passed_over:
        say(screen, describe_account(result.account))
    for note in result.account.notes:
        say(screen, note, "yellow")
    rows = f"{result.written:,} of {result.read:,} rows" if result.rejected else counted(result.written, "row")
    say(screen, f"Wrote {rows} to {result.file} in {duration(result.seconds)}.", SUCCEEDED if result else "")
    if result:
        return
    problems = []
    for found in result.examples:
        where = f"row {found.row:,}" + (f", {found.column}" if found.column else "")
        problems.append(f"{where}: {found.reason} ({shortened(found.value, _SHOWN_CHARACTERS)})")
    if result.damaged > len(result.examples):
        problems.append(f"... and {result.damaged - len(result.examples):,} more")
    if result.redefined:
        problems.append(advice_on_redefined(result.redefined))
    values = result.damaged - result.rejected
    losses = [f"{counted(values, 'damaged value')} written as NULL"] * bool(values)
    losses += [f"{counted(result.rejected, 'unreadable row')} left out"] * bool(result.rejected)
    show_problems(problems, f"{', and '.join(losses)}; see {result.damage_file}.")
