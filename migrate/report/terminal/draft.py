"""The terminal view of a draft."""

import shlex
from collections import Counter

from migrate.drafting import DraftResult
from migrate.report.terminal.screen import SUCCEEDED, console, offer, say, show_notes
from migrate.report.terminal.tables import table
from migrate.report.wording import counted


def show_draft(result: DraftResult) -> None:
    screen, mapping = console(), shlex.quote(str(result.mapping))
    counts = Counter((each.record, each.form) for each in result.fields)
    rows = [("every record", "", counts["", "draft"], 0)] if counts["", "draft"] else []
    for record, sources in result.nesting.items():
        rows.append((record, sources or "the file", counts[record, "draft"], counts[record, "todo"]))
    screen.print(table("Records" if result.is_new else "Added", ["Record", "For each", "Suggested", "To do"], rows))
    for remark in result.flagged:
        say(screen, f"Flagged: {remark}", "yellow")
    show_notes(screen, result.notes)
    figures = f"{counted(len(result.drafts), 'suggestion')}, {counted(len(result.todo), 'field')} to do"
    if result.is_new or result.fields or result.flagged:
        say(screen, f"{'Wrote' if result.is_new else 'Added to'} {result.mapping}: {figures}.", SUCCEEDED)
    else:
        say(screen, f"{result.mapping} has every field already.", SUCCEEDED)
    if result.code_tables:
        sheets = ", ".join(result.code_tables)
        say(screen, f"First answer {sheets} in codes.xlsx. Until then, their fields are empty or reject their rows.")
    if result.needs_ccsid:
        say(screen, f"Fill in the `ccsid` of {', '.join(result.needs_ccsid)}, and then try:")
    else:
        say(screen, "Then try:" if result.code_tables else "Next, try:")
    if result.code_tables:
        offer(screen, f"migrate codes {mapping}")
    offer(screen, f"migrate check {mapping}" if result.flagged else f"migrate run {mapping} --out OUT")
