"""The terminal view of a profile."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console, Group
from rich.text import Text

from migrate.profiler import EARLIER, NEW, ColumnProfile, Profile, Review
from migrate.report.terminal.duplicates import show_duplicates
from migrate.report.terminal.redefines import advice_on_redefined
from migrate.report.terminal.screen import SUCCEEDED, console, offer, say
from migrate.report.terminal.tables import Figure, table
from migrate.report.wording import counted, cut_in_words, printable, shortened

_TERMS_SHOWN = 15


def show_profile(profile: Profile, review: Review, folder: Path) -> None:
    screen = console()
    if profile.unreadable:
        first = profile.damage[0]
        problem = f"{counted(profile.unreadable, 'row')} cannot be read. The first, row {first.row}, {first.reason}"
        say(screen, problem, "yellow")
    screen.print(_columns(profile), _terms(profile))
    if profile.all_keys and len((key := profile.all_keys[0]).columns) > 1:
        repeats = f", but for {counted(key.repeats, 'row')}" * bool(key.repeats)
        say(screen, f"Key: {' + '.join(key.columns)}{repeats}.")
    for reason in [term.reason for term in profile.terms if "CCSID" in term.reason][:1]:
        say(screen, reason, "yellow")
    if profile.redefined:
        say(screen, advice_on_redefined(profile.redefined), "yellow")
    show_sensitive(screen, profile.looks_sensitive)
    if profile.sensitive and (folder / EARLIER).exists():
        say(screen, f"{folder / EARLIER} keeps earlier reviews as they were. Delete any that is not masked.", "yellow")
    say(screen, cut_in_words(profile))
    if not review.is_first:
        say(screen, f"Review: {counted(review.decided, 'decision')} kept, {counted(review.count(NEW), 'new term')}.")
    if profile.duplicates:
        show_duplicates(screen, profile.duplicates, review)
    deciding = f", and decide in {folder / 'review.xlsx'}" * bool(review.lines or review.duplicates)
    say(screen, f"Read {folder / 'profile.html'}{deciding}.", SUCCEEDED)


def show_sensitive(screen: Console, columns: dict[str, str]) -> None:
    if columns:
        named = ", ".join(f"{name} ({what})" for name, what in columns.items())
        say(screen, f"These look sensitive, and the reports show their values: {named}.", "yellow")
        say(
            screen,
            "To mask them, add these options and profile into a new folder. List them in the mapping's `sensitive`:",
        )
        offer(screen, " ".join(f"--sensitive {shlex.quote(name)}" for name in columns))


def _columns(profile: Profile) -> Group:
    rows = []
    for column in profile.columns:
        counts = column.distinct, column.nulls + column.blanks, profile.suspect_cells[column.name]
        notes = shortened("; ".join(_notes(column, profile)), 200)
        rows.append((shortened(column.name), column.type, *(count or None for count in counts), notes))
    title = f"{profile.source}: {counted(profile.rows, 'row')}, {counted(len(profile.columns), 'column')}"
    return table(title, ["Column", "Type", "Distinct", "Empty", "Suspect", "Notes"], rows)


def _terms(profile: Profile) -> Group:
    rows = []
    for term in profile.terms[:_TERMS_SHOWN]:
        example = "" if term.whole_value else term.contexts[0].value
        what = shortened(term.column), Text(printable(shortened(term.term)), "bold"), term.kind, term.count
        rows.append((Figure(f"{term.rank:.3f}"), *what, shortened(term.suggestion), shortened(example)))
    return table("Top suspect terms", ["Rank", "Column", "Term", "Kind", "Cells", "Suggestion", "Example"], rows)


def _notes(column: ColumnProfile, profile: Profile) -> Iterator[str]:
    if column.name in profile.sensitive:
        yield "masked"
    if (column.name,) in profile.keys:
        yield "unique"
    if repeats := profile.repeats(column):
        yield f"unique but for {counted(repeats, 'row')}"
    if column.role == "names":
        yield "people's names"
    contents = profile.contents[column.name]
    if contents.is_all and profile.rows:
        yield contents.is_all
    if contents.codes:
        yield counted(len(contents.codes), "code")
    if contents.sum is not None:
        yield f"sum {contents.sum}" + f", without {counted(contents.not_summed, 'cell')}" * bool(contents.not_summed)
    if column.damaged:
        yield f"{column.damaged:,} damaged"
    if column.indented:
        yield f"{column.indented:,} with a leading blank"
    if column.date:
        yield f"date: {column.date.rule}" + (
            f", {column.date.impossible:,} impossible" if column.date.impossible else ""
        )
    if column.sentinels:
        yield "sentinel " + ", ".join(tally.value for tally in column.sentinels[:3])
