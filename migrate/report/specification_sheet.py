"""The mapping as a sheet for the rules meeting."""

import csv
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from migrate.compiler import MappingCheck, in_words
from migrate.core import as_text, replacing, write_text_cell

SUFFIXES = (".xlsx", ".csv")

_MOST_IN_A_CELL = 32_767
_WIDEST = 60
_OPEN_STATUSES = ("to do", "draft", "unread")

SheetRow = dict[str, str | int]


def write_sheet(mappings: Sequence[MappingCheck], path: Path) -> None:
    """A CSV file holds the first of the workbook's three sheets."""
    sheets = {
        "Fields": _table(mappings, _fields),
        "Source columns": _table(mappings, _columns),
        "Lets and checks": _table(mappings, _named_rules),
    }
    with replacing(path) as partial:
        if path.suffix.lower() == ".csv":
            with partial.open("w", encoding="utf-8-sig", newline="") as file:
                csv.writer(file).writerows([as_text(str(cell)) for cell in row] for row in sheets["Fields"])
        else:
            _write_workbook(sheets, partial)


def _table(
    mappings: Sequence[MappingCheck], lines: Callable[[MappingCheck], Iterator[SheetRow]]
) -> list[list[str | int]]:
    found: list[SheetRow] = [{"Step": each.step, **line} for each in mappings for line in lines(each)]
    needless = {name for name in ("Step", "Target") if len({line.get(name) for line in found}) < 2}
    names = [name for line in found[:1] for name in line if name not in needless]
    return [[*names], *([line[name] for name in names] for line in found)]


def _fields(mapping: MappingCheck) -> Iterator[SheetRow]:
    for use in mapping.fields:
        yield {
            "Target": use.target,
            "Record": use.record,
            "Field": use.field,
            "Position": use.position,
            "End": use.position + use.width - 1,
            "Length": use.width,
            "Type": use.type,
            "Status": use.status,
            "Rule": use.rule,
            "Source columns": ", ".join(use.columns),
            "Can be too narrow": in_words(use.narrow),
            "Written": use.written,
            "Description": use.description,
        }


def _columns(mapping: MappingCheck) -> Iterator[SheetRow]:
    for use in mapping.columns:
        yield {
            "Source": use.source,
            "Column": use.column,
            "Type": use.type,
            "Description": use.description,
            "Status": use.status,
            "Used by": ", ".join(use.used_by),
        }


def _named_rules(mapping: MappingCheck) -> Iterator[SheetRow]:
    for each in mapping.named_rules:
        columns = ", ".join(each.columns)
        yield {
            "Kind": each.kind,
            "Record": each.record,
            "Name": each.name,
            "Rule": each.rule,
            "Source columns": columns,
        }


def _write_workbook(sheets: dict[str, list[list[str | int]]], path: Path) -> None:
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        heading = book.add_format({"bold": True, "font_color": "white", "bg_color": "#1F5FBF"})
        # The text format keeps a rule from becoming a formula when someone edits its cell.
        styles: dict[str, dict[str, object]] = {
            "text": {"num_format": "@", "text_wrap": True, "valign": "top"},
            "number": {"valign": "top"},
        }
        plain = {kind: book.add_format(style) for kind, style in styles.items()}
        open_point = {kind: book.add_format(style | {"bg_color": "#FFF2CC"}) for kind, style in styles.items()}
        for title, (names, *rows) in sheets.items():
            if not rows:
                continue
            sheet = book.add_worksheet(title)
            for column, cells in enumerate(zip(names, *rows, strict=True)):
                sheet.set_column(column, column, min(max(len(str(cell)) for cell in cells) + 3, _WIDEST))
                sheet.write_string(0, column, cells[0], heading)
            for number, row in enumerate(rows, 1):
                formats = open_point if dict(zip(names, row, strict=True)).get("Status") in _OPEN_STATUSES else plain
                for column, cell in enumerate(row):
                    if isinstance(cell, int):
                        sheet.write_number(number, column, cell, formats["number"])
                    else:
                        write_text_cell(sheet, number, column, cell[:_MOST_IN_A_CELL], formats["text"])
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(rows), len(names) - 1)
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)
            sheet.repeat_rows(0)
