"""The terminal view of a library's profile."""

from migrate.profiler import LibraryProfile, TableSummary
from migrate.report.terminal.profile import show_sensitive
from migrate.report.terminal.redefines import advice_on_redefined
from migrate.report.terminal.screen import SUCCEEDED, console, say, show_problems
from migrate.report.terminal.tables import table
from migrate.report.wording import counted, first_of, shortened

_SHOWN = 30


def show_library(library: LibraryProfile) -> None:
    screen = console()
    largest = sorted(library.tables, key=lambda each: -each.rows)[:_SHOWN]
    tables = [
        (shortened(each.name), each.rows, len(each.columns), *_key(each), each.damaged or None, each.terms or None)
        for each in largest
    ]
    title = f"{library.name}: {counted(len(library.tables), 'table')}"
    title += ", of which these are the largest" * (len(library.tables) > _SHOWN)
    screen.print(table(title, ["Table", "Rows", "Columns", "Key", "Repeats", "Damaged", "Suspect terms"], tables))
    relations = [
        (_side(each.child, each.child_columns), _side(each.parent, each.parent_columns), each.rows, each.orphans)
        for each in sorted(library.relations, key=lambda each: -each.orphans)[:_SHOWN]
    ]
    title = "Relations" + ", those with most orphans" * (len(library.relations) > _SHOWN)
    screen.print(table(title, ["Child", "Parent", "Rows", "Orphans"], relations))
    for what in "empty", "constant":
        if names := [f"{each.name}.{column.name}" for each, column in library.columns_that_are(what)]:
            say(screen, f"{what.capitalize()} columns: {first_of(names, 8)}.")
    if names := [each.name for each in library.tables if not each.rows]:
        say(screen, f"Empty tables: {first_of(names, 8)}.")
    if searched := [each for each in library.tables if each.duplicates is not None]:
        searched.sort(key=lambda each: -(each.duplicates or 0))
        groups = [f"{each.name} {each.duplicates or 0:,}" for each in searched]
        say(screen, f"Groups of duplicates, in the tables of people or companies: {first_of(groups, 8)}.")
    for reason, paths in library.passed_over.items():
        say(screen, f"Passed over ({reason}): {first_of([path.name for path in paths], 8)}.", "dim")
    for each in library.tables:
        for note in [*each.account.notes, *[advice_on_redefined(each.redefined)] * bool(each.redefined)]:
            say(screen, f"{each.name}: {note}", "yellow")
    show_sensitive(screen, {name: what for each in library.tables for name, what in each.looks_sensitive.items()})
    orphans = sum(each.orphans for each in library.relations)
    found = f"{counted(len(library.relations), 'relation')}, with {counted(orphans, 'orphan')}."
    say(screen, f"{found} Read {library.folder / 'profile.html'}.", SUCCEEDED if library else "")
    if not library:
        show_problems(library.failures, "The profile lacks what could not be read.")


def _key(table: TableSummary) -> tuple[str, int | None]:
    return (" + ".join(table.keys[0].columns), table.keys[0].repeats or None) if table.keys else ("", None)


def _side(table: str, columns: tuple[str, ...]) -> str:
    return shortened(f"{table}.{' + '.join(columns)}")
