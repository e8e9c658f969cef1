"""The rows of a column listing, under the names that the host gives its columns."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from migrate.core import WORKBOOK_SUFFIXES, MigrateError, Place
from migrate.layout.counts import parse_count
from migrate.layout.languages import first_lines
from migrate.layout.source_text import MAX_SOURCE_BYTES, read_source_text, readable, require_decoded

MAX_LISTING_BYTES = 64 * 2**20

_TITLE_ROWS = 10
# The system names of the columns of SYSCOLUMNS, which an export may use instead.
_LONG_NAMES = {
    "NAME": "COLUMN_NAME",
    "TBNAME": "TABLE_NAME",
    "DBNAME": "TABLE_SCHEMA",
    "COLNO": "ORDINAL_POSITION",
    "COLTYPE": "DATA_TYPE",
    "SCALE": "NUMERIC_SCALE",
    "PRECISION": "NUMERIC_PRECISION",
    "NULLS": "IS_NULLABLE",
    "LABEL": "COLUMN_HEADING",
    "LABELTEXT": "COLUMN_TEXT",
    "SYS_CNAME": "SYSTEM_COLUMN_NAME",
    "DATPRC": "DATETIME_PRECISION",
    "CHARLEN": "CHARACTER_MAXIMUM_LENGTH",
}
# A specification may have a "Column name" and a "Data type" too, but not the catalog's other columns.
_CATALOG_ONLY = {"ORDINAL_POSITION", "NUMERIC_SCALE", "SYSTEM_COLUMN_NAME"}
_TYPE_HEADING = '"?(?:WHFLDT|DATA[_ ]TYPE|COLTYPE)"?'
_SEPARATOR_BY_TYPE = re.compile(rf"{_TYPE_HEADING} *([,;|\t])|([,;|\t]) ?{_TYPE_HEADING}", re.IGNORECASE)
_NULL = ("", "-", "NULL", "<NULL>", "[NULL]", "(NULL)")


@dataclass(frozen=True)
class ListedColumn:
    place: Place
    cells: dict[str, str]  # by the long name of the listing's column

    def __getitem__(self, name: str) -> str:
        cell = self.cells.get(name, "")
        return "" if cell.upper() in _NULL else readable(cell)

    def name(self, *columns: str) -> str:
        """From the first of the columns that has one."""
        return require_decoded(next(filter(None, map(self.cells.get, columns)), ""), self.place)

    def number(self, name: str) -> int | None:
        return parse_count(self[name], name) if self[name] else None

    def needed(self, name: str) -> int:
        if (number := self.number(name)) is None:
            raise MigrateError(f"has no {name}. List the columns again, with that one.")
        return number


def is_listing(path: Path) -> bool:
    with suppress(MigrateError, OSError):
        if path.suffix.lower() not in WORKBOOK_SUFFIXES:
            lines = _text_lines(first_lines(path), path)
        elif path.stat().st_size <= MAX_SOURCE_BYTES:
            lines = _workbook_lines(path)
        else:
            return False
        return any(_is_header(cells) for _, cells in islice(lines, _TITLE_ROWS))
    return False


def read_listed_columns(path: Path, encoding: str | None) -> list[ListedColumn]:
    names: list[str] = []
    columns = []
    is_workbook = path.suffix.lower() in WORKBOOK_SUFFIXES
    lines = (
        _workbook_lines(path) if is_workbook else _text_lines(read_source_text(path, encoding, MAX_LISTING_BYTES), path)
    )
    for number, cells in lines:
        if _is_header(cells):
            names = _names(cells)
        elif names and any(cells):
            if len(cells) < len(names) - names.count("") or any(cells[len(names) :]):
                problem = f"has {len(cells)} cells, and the header has {len(names)}. Export the listing again."
                raise MigrateError(problem, Place(path, number))
            columns.append(ListedColumn(Place(path, number), dict(zip(names, cells, strict=False))))
        elif sum(map(bool, cells)) > 2:
            raise MigrateError(
                "stands above the header, and could be a column. Move or remove it.", Place(path, number)
            )
    if not columns:
        raise MigrateError("lists no columns under its header. Check the library and the table's name.", Place(path))
    return columns


def _names(cells: list[str]) -> list[str]:
    names = ["_".join(cell.upper().split()) for cell in cells]
    return [_LONG_NAMES.get(name, name) for name in names] if "COLTYPE" in names else names


def _is_header(cells: list[str]) -> bool:
    names = set(_names(cells))
    is_outfile = "WHFLDT" in names and bool(names & {"WHFLDE", "WHFLDI"})
    is_of_catalog = bool(names & _CATALOG_ONLY or {"TABLE_NAME", "TBNAME"} & set(cells))
    return is_outfile or ({"COLUMN_NAME", "DATA_TYPE"} <= names and is_of_catalog)


def _text_lines(text: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    if header := _SEPARATOR_BY_TYPE.search(text):
        lines = re.split(r"(?<=\n)|(?<=\r)(?!\n)", text.replace("\0", ""))
        reader = csv.reader(lines, delimiter=header[1] or header[2], skipinitialspace=True)
        try:
            yield from ((reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
        except csv.Error as error:
            raise MigrateError(f"cannot be read: {error}. Check its quotes.", Place(path, reader.line_num)) from None


def _workbook_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    from migrate.core import load_sheet, worksheets

    for name in worksheets(path):
        for number, cells in enumerate(load_sheet(path, name)[0].iter_rows(), 1):
            yield number, [str(cell).strip() for cell in cells]
