"""Tables for the terminal."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from rich.console import Group
from rich.table import Table
from rich.text import Text

from migrate.report.wording import printable


def table(title: str, headings: Sequence[str], rows: Sequence[Sequence[object]]) -> Group:
    """Numbers get separators and stand to the right, None is left empty, and users' text stays text.

    It ends with an empty line, and without rows it prints nothing.
    """
    shown = Table(header_style="dim", box=None, pad_edge=False)
    for number, name in enumerate(headings):
        numeric = any(isinstance(row[number], int | Decimal | Figure) for row in rows)
        shown.add_column(name, justify="right" if numeric else "left", no_wrap=numeric, overflow="fold")
    for row in rows:
        shown.add_row(*map(_cell, row))
    return Group(Text(printable(title), style="bold"), shown, "") if rows else Group()


def table_of_columns(title: str, columns: Mapping[str, Sequence[object]]) -> Group:
    """Without the columns that would be empty."""
    filled = {heading: cells for heading, cells in columns.items() if any(each not in (None, "") for each in cells)}
    return table(title, list(filled), list(zip(*filled.values(), strict=True)))


class Figure(str):
    """A text that is set like a number, such as a length of time."""


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value
    if isinstance(value, int | Decimal):
        return Text(f"{Decimal(value):,f}")
    return Text("" if value is None else printable(value))
