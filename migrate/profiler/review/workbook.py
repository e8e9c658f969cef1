"""Writes a workbook of questions, and keeps the one that it replaces."""

import re
import shutil
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import accumulate, pairwise, zip_longest
from pathlib import Path

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name
from xlsxwriter.worksheet import Worksheet

from migrate.core import replacing, sha256, write_text_cell
from migrate.profiler.review.sheet import Line, QuestionSheet

CHOICES_SHEET = "drop-downs"  # hidden, for the lists that Excel cannot hold in a cell's own rule

_LONGEST_LIST = 255  # characters, with the commas between the choices
_PLAIN_CHOICE = re.compile(r'[\w(][^,"]*')
_SPARE_LINES = 1000  # for a person to add, with the same drop-downs


def write_workbook(
    path: Path,
    sheets: Sequence[tuple[QuestionSheet, Sequence[Line]]],
    earlier: Path,
    other_sheets: Mapping[str, Sequence[Sequence[str]]] | None = None,
) -> None:
    """Colours, comments and formulas are not carried over, so the workbook as it was is copied into `earlier`."""
    with replacing(path) as partial:
        with partial.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:
            book.set_properties({"created": datetime(2000, 1, 1)})  # the same lines give the same bytes
            long_lists: list[Sequence[str]] = []
            for kind, lines in sheets:
                _add_sheet(book, kind, lines, long_lists)
            for name, rows in (other_sheets or {}).items():
                _add_cells(book, name, rows)
            if long_lists:
                _add_cells(book, CHOICES_SHEET, list(zip_longest(*long_lists, fillvalue=""))).hide()
        if path.exists() and (checksum := sha256(path)) != sha256(partial):
            earlier.mkdir(exist_ok=True)
            shutil.copy2(path, earlier / f"{path.stem}-{checksum[:12]}.xlsx")


def _add_cells(book: xlsxwriter.Workbook, name: str, rows: Sequence[Sequence[str]]) -> Worksheet:
    sheet, as_text = book.add_worksheet(name), book.add_format({"num_format": "@"})
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            if cell:
                write_text_cell(sheet, row, column, cell, as_text)
    return sheet


def _drop_down(choices: Sequence[str], long_lists: list[Sequence[str]]) -> list[str] | str:
    if len(",".join(choices)) <= _LONGEST_LIST and all(_PLAIN_CHOICE.fullmatch(choice) for choice in choices):
        return list(choices)
    column = xl_col_to_name(len(long_lists))
    long_lists.append(choices)
    return f"='{CHOICES_SHEET}'!${column}$1:${column}${len(choices)}"


def _add_sheet(
    book: xlsxwriter.Workbook, kind: QuestionSheet, lines: Sequence[Line], long_lists: list[Sequence[str]]
) -> None:
    sheet, names = book.add_worksheet(kind.name), kind.headings(lines)
    heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1F5FBF"})
    # The text format stops Excel from making 0012 a number, or 1-2 a date.
    as_text, shade = {"num_format": "@"}, {"bg_color": "#E8EFF9"}
    text, number = ([book.add_format(style), book.add_format(style | shade)] for style in (as_text, {}))
    to_fill = book.add_format(as_text | {"bg_color": "#FFF8DC", "border": 1, "border_color": "#D9D9D9"})
    changes = (one.get(kind.banded_by) != other.get(kind.banded_by) for one, other in pairwise(lines))
    bands = [count % 2 if kind.banded_by else 0 for count in accumulate(changes, initial=0)]
    for column, name in enumerate(names):
        longest = max([len(name), *(len(line.get(name, "")) for line in lines)])
        sheet.set_column(column, column, kind.widths.get(name) or min(1.2 * longest + 3, 45), text[0])
        write_text_cell(sheet, 0, column, kind.shown_heading(name, names), heading)
        for row, (line, band) in enumerate(zip(lines, bands, strict=False), 1):
            value, style = line.get(name, ""), to_fill if name in kind.answers else text[band]
            if name in kind.numbers and value.replace(".", "", 1).isdecimal():
                sheet.write_number(row, column, float(value), number[band])
            elif value:
                write_text_cell(sheet, row, column, value, style)
            elif name in kind.answers or band:
                sheet.write_blank(row, column, None, style)
        if name in kind.choices or name in kind.hints:
            choices = kind.choices.get(name)
            check = {"validate": "list", "source": _drop_down(choices, long_lists)} if choices else {}
            check = {"validate": "any", "input_message": kind.hints.get(name, "")} | check
            sheet.data_validation(1, column, len(lines) + _SPARE_LINES, column, check)
    sheet.freeze_panes(1, 2)
    sheet.autofilter(0, 0, len(lines), len(names) - 1)
