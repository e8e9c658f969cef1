"""Tables as the sheets of an Excel workbook. What a cell's number or date would alter is written as text."""

import logging
import re
from collections import Counter
from collections.abc import Generator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import xlsxwriter
from xlsxwriter.exceptions import FileCreateError

from migrate.core import MigrateError, write_text_cell
from migrate.layout import Column, Layout
from migrate.targets.refusals import Refusal, Refused
from migrate.targets.text_rows import Batches, python_rows

MOST_ROWS = 1_048_575  # below the header
MOST_COLUMNS = 16_384
MOST_CHARACTERS = 32_767
MOST_DIGITS = 15

_FIRST_DAY = date(1900, 3, 1)  # Excel takes 1900 for a leap year, and has no earlier dates
_SHEET_NAME = re.compile(r"(?!')[^\[\]:*?/\\]{1,31}(?<!')")
_CREATED = datetime(2000, 1, 1)  # the same rows give the same bytes

log = logging.getLogger("migrate")


def check_sheet(layout: Layout) -> None:
    if not _SHEET_NAME.fullmatch(layout.name):
        raise MigrateError(
            f"a sheet cannot be called {layout.name}: it has up to 31 characters, and none of []:*?/\\."
            " Rename the record."
        )
    if len(layout.schema.columns) > MOST_COLUMNS:
        raise MigrateError(f"{layout.name} has more fields than a sheet's {MOST_COLUMNS:,} columns. Deliver it as CSV.")


def write_workbook(path: Path, layouts: Sequence[Layout], batches: Batches) -> None:
    with TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as scratch:
        try:
            with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}) as book:
                book.set_properties({"created": _CREATED})
                sheets = {layout.name: _Sheet(book, layout) for layout in layouts}
                for name, batch in batches:
                    sheets[name].add(batch)
        except FileCreateError as error:
            raise error.args[0] from None
    if refusals := [each for sheet in sheets.values() for each in sheet.refusals]:
        raise Refused(refusals)
    for name, sheet in sheets.items():
        for column, count in sheet.as_text.items():
            log.warning("%s.%s is text in %d of its cells, where Excel would alter the value.", name, column, count)


class _Sheet:
    def __init__(self, book: Any, layout: Layout) -> None:
        self._name, self._columns, self._sheet = layout.name, layout.schema.columns, book.add_worksheet(layout.name)
        self._text = book.add_format({"num_format": "@"})
        self._formats = [book.add_format({"num_format": _number_format(column)}) for column in self._columns]
        self._rows = 0
        self.refusals: list[Refusal] = []
        self.as_text: Counter[str] = Counter()
        heading = book.add_format({"num_format": "@", "bold": True})
        self._sheet.freeze_panes(1, 0)
        for place, column in enumerate(self._columns):
            self._sheet.set_column(place, place, min(max(len(column.name), column.size or 18) + 2, 50))
            write_text_cell(self._sheet, 0, place, column.name, heading)

    def add(self, batch: pa.RecordBatch) -> None:
        for row in python_rows(batch):
            self._rows += 1
            filled = [(place, value) for place, value in enumerate(row) if value not in (None, "", b"")]
            if not filled:
                self._refuse("has no value in any field, and a sheet does not keep an empty row")
            for place, value in filled:
                self._write(place, value)

    def _write(self, place: int, value: Any) -> None:
        sheet, name = self._sheet, self._columns[place].name
        if isinstance(value, str | bytes):
            text = value if isinstance(value, str) else value.hex().upper()
            if len(text) > MOST_CHARACTERS // 2 and len(text.encode("utf-16-le")) > 2 * MOST_CHARACTERS:
                self._refuse(f"is longer than the {MOST_CHARACTERS:,} characters of a cell", name, text)
            else:
                write_text_cell(sheet, self._rows, place, text, self._text)
        elif isinstance(value, bool):
            sheet.write_boolean(self._rows, place, value)
        elif not _fits_a_cell(value):
            self.as_text[name] += 1
            write_text_cell(
                sheet, self._rows, place, f"{value:f}" if isinstance(value, Decimal) else str(value), self._text
            )
        elif isinstance(value, date | time):
            sheet.write_datetime(self._rows, place, value, self._formats[place])
        else:
            sheet.write_number(self._rows, place, value, self._formats[place])

    def _refuse(self, reason: str, field: str = "", value: str = "") -> None:
        self.refusals.append(Refusal(self._name, self._rows - 1, reason, field, value))


def _fits_a_cell(value: int | float | Decimal | date | time) -> bool:
    if isinstance(value, datetime):
        return value.date() >= _FIRST_DAY and not value.microsecond
    if isinstance(value, date):
        return value >= _FIRST_DAY
    if isinstance(value, time):
        return not value.microsecond
    whole, _, fraction = f"{Decimal(str(value)):f}".lstrip("-").partition(".")
    return whole.isdigit() and len((whole + fraction.rstrip("0")).lstrip("0")) <= MOST_DIGITS


def _number_format(column: Column) -> str:
    if pa.types.is_decimal(column.type) and column.type.scale > 0:
        return "0." + "0" * min(column.type.scale, 30)
    if pa.types.is_temporal(column.type):
        return {pa.date32(): "yyyy-mm-dd", pa.time64("us"): "hh:mm:ss"}.get(column.type, "yyyy-mm-dd hh:mm:ss")
    return "General" if column.type == pa.float64() else "0"


def sheet_rows(path: Path, name: str) -> Generator[Sequence[object], None, None]:
    """With the header, by another library than the one that wrote them. A damaged file has no rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            for row in book.get_sheet_by_name(name, load_merged_cells=False).iter_rows():
                yield [_to_the_second(cell) for cell in row]
    except (CalamineError, OSError):
        return


def _to_the_second(cell: object) -> object:
    """A cell holds a time as a fraction of a day, which is not exact."""
    if isinstance(cell, datetime) and cell.microsecond:
        return cell.replace(microsecond=0) + timedelta(seconds=cell.microsecond >= 500_000)
    return cell
