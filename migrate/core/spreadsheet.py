"""Keeps text as text in the files that people open in a spreadsheet."""

import re
from typing import Any

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"\s*[+-](\d+([.,]\d+)*[.,]?|[.,]\d+)([eE][+-]?\d+)?\s*", re.ASCII)


def as_text(value: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula. A signed number stays as it is.

    For reports only: in an export or a load file, no value may change.
    """
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value


def write_text_cell(sheet: Any, row: int, column: int, text: str, style: Any) -> bool:
    """Into an XlsxWriter worksheet. False if the text is too long for a cell, or the cell is outside the sheet."""
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would copy it into the file as XML
        return not sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    return not sheet.write_string(row, column, text, style)
