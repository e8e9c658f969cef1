"""The terminal view of a mapping's code tables."""

import os

from rich.console import Console

from migrate.mapping import ROWS_FOUND, STATUS, scalar_yaml
from migrate.profiler import CodeTable, CodeTables
from migrate.report.terminal.screen import SUCCEEDED, console, offer, say
from migrate.report.wording import counted, first_lines, shortened

_LINES_SHOWN = 8


def show_codes(result: CodeTables) -> None:
    screen = console()
    for code in result.python_code:
        say(screen, f"Ran Python code: {code}")
    for table in result.tables:
        _show_table(screen, table)
        if table.read_from:
            say(
                screen,
                f"  The mapping still reads {table.read_from}. To use the sheet, change the source to:",
                "yellow",
            )
            file = os.path.relpath(table.workbook, result.folder).replace(os.sep, "/")
            name, file, sheet, *key = map(scalar_yaml, [table.name, file, table.sheet.name, *table.key])
            offer(screen, f"  {name}: {{file: {file}, sheet: {sheet}, key: [{', '.join(key)}]}}")
    for name, why in result.left_out.items():
        say(screen, f"{name} was left as it is, since {why}.", "dim")
    if result.left_out and not result.tables:
        return
    if not result.tables:
        say(screen, "There is no code table to write. Add a source and a rule such as these:")
        offer(screen, "COUNTRIES: {file: codes.xlsx, sheet: COUNTRIES, key: [OLD]}")
        offer(screen, "COUNTRY: lookup(COUNTRIES.NEW, COUNTRY)")
        return
    workbooks = " and ".join(dict.fromkeys(str(table.workbook) for table in result.tables))
    if left := sum(len(table.open_lines) for table in result.tables):
        say(screen, f"Wrote {workbooks}, with {counted(left, 'line')} to answer.", "bold")
    elif any(table.is_sensitive for table in result.tables):
        say(screen, f"Wrote {workbooks}.", "bold")
    else:
        say(screen, f"Wrote {workbooks}. Every line is answered.", SUCCEEDED)


def _show_table(screen: Console, table: CodeTable) -> None:
    if table.is_sensitive:
        say(screen, f"{table.name}: its old values are sensitive, so its sheet is empty. Type the lines in.", "yellow")
        return
    found, lines = sum(bool(line[ROWS_FOUND]) for line in table.lines), table.open_lines
    say(screen, f"{table.name}: {counted(found, 'old value')}, {len(lines):,} to answer")
    described = [
        f"{shortened('|'.join(line[name] for name in table.key)) or '(blank)'}"
        f" ({counted(int(line[ROWS_FOUND] or 0), 'row')}): {shortened(line[STATUS], 120)}"
        for line in lines
    ]
    for line in first_lines(described, _LINES_SHOWN):
        say(screen, f"  {line}", "yellow")
    if table.null_rows:
        remedy = "To answer it on a line, look up coalesce(X, '')."
        say(screen, f"  The old value is NULL or damaged in {counted(table.null_rows, 'row')}. {remedy}", "yellow")
