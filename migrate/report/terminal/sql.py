"""The terminal view of a query's result."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
from rich.cells import cell_len

from migrate.engine import SqlResult
from migrate.report.terminal.export import show_export
from migrate.report.terminal.screen import console, say, show_problems
from migrate.report.wording import counted, first_lines, printable, shortened
from migrate.targets import as_exported

_ROWS_IN_A_TERMINAL = 200
_ROWS_AT_ONCE = 10_000


def show_rows(result: SqlResult) -> None:
    """Only rows go to standard output. No value is cut or folded, so each can be copied."""
    screen, aside = console(), console(stderr=True)
    if (table := result.table) is not None:
        shown = table.slice(0, _ROWS_IN_A_TERMINAL) if screen.is_terminal else table
        screen.file.writelines(_lines(shown, {(each.row - 1, each.column) for each in result.damage}))
        screen.file.flush()
        rest = f" These are the first {len(shown):,}. For all, give --to FILE." * (len(shown) < len(table))
        say(aside, f"{counted(len(table), 'row')}.{rest}", "dim")
    for note in result.notes:
        say(aside, note, "yellow")
    if result.export is not None:
        show_export(result.export)
    if result.damage:
        problems = [f"row {d.row:,}, {d.column}: {d.reason} ({shortened(d.value)})" for d in result.damage]
        remedy = "To read such a value as NULL, put try() around it."
        show_problems(first_lines(problems, 10), f"The result has {counted(len(problems), 'damaged value')}. {remedy}")


def _lines(table: pa.Table, damaged: set[tuple[int, str | None]]) -> Iterator[str]:
    """The first rows set the widths."""
    names = table.column_names
    widths: list[int] = []
    is_number = [pa.types.is_integer(each.type) or pa.types.is_decimal(each.type) for each in table.schema]
    for first in range(0, max(len(table), 1), _ROWS_AT_ONCE):
        columns = [
            [printable(name)] * (not first)
            + [
                "DAMAGED" if (row, name) in damaged else "NULL" if text is None else printable(text)
                for row, text in enumerate(_texts(column.combine_chunks()), first)
            ]
            for name, column in zip(names, table.slice(first, _ROWS_AT_ONCE).columns, strict=True)
        ]
        widths = widths or [max(map(cell_len, column)) for column in columns]
        for row in zip(*columns, strict=True):
            pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            cells = (pad + cell if right else cell + pad for cell, pad, right in zip(row, pads, is_number, strict=True))
            yield "  ".join(cells).rstrip(" ") + "\n"


def _texts(values: pa.Array) -> list[str | None]:
    """As an export has them. Python's own types would turn the time 24:00:00 into midnight."""
    texts = as_exported(values)
    if pa.types.is_timestamp(values.type):
        texts = pc.replace_substring(texts, "T", " ")
    return list(texts.to_pylist())
