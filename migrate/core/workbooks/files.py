"""Opens a workbook of any format, once it is known to fit in memory."""

import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, MergedCellsNotSupported, PasswordError
from python_calamine import SheetTypeEnum as SheetType
from python_calamine import SheetVisibleEnum as Visibility

from migrate.core.errors import MigrateError, Place
from migrate.core.files import start_of
from migrate.core.workbooks.ods import survey_ods
from migrate.core.workbooks.survey import MAX_UNPACKED_BYTES, Survey
from migrate.core.workbooks.xlsb import survey_xlsb
from migrate.core.workbooks.xlsx import part, survey_xlsx

_OFFICE_FILE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")
_PROTECTED = "is protected by a password. Save a copy without one."


def worksheets(path: Path) -> dict[str, bool]:
    """Each one's name, and whether it is visible."""
    _survey(path, "")
    with _workbook(path) as workbook:
        sheets = workbook.sheets_metadata
    return {sheet.name: sheet.visible == Visibility.Visible for sheet in sheets if sheet.typ == SheetType.WorkSheet}


def load_sheet(path: Path, name: str) -> tuple[CalamineSheet, Survey]:
    survey = _survey(path, name)
    with _workbook(path) as workbook:
        try:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
            survey.merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:  # in an .ods file, whose survey has found them
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    return sheet, survey


@contextmanager
def _workbook(path: Path) -> Iterator[CalamineWorkbook]:
    try:
        # Given a file rather than a path, calamine goes by the content, whatever the suffix says.
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            yield workbook
    except PasswordError:
        raise MigrateError(_PROTECTED, Place(path)) from None
    except (CalamineError, OSError) as error:
        problem = f"cannot be read as a workbook ({error}). If it is an archive, unpack it; otherwise save it again."
        raise MigrateError(problem, Place(path)) from None


def _survey(path: Path, sheet: str) -> Survey:
    """Without a sheet, only of what calamine loads as it opens the file."""
    try:
        if start_of(path, len(_OFFICE_FILE)) == _OFFICE_FILE:
            return _survey_office_file(path, sheet)
        if not is_zipfile(path):
            return Survey(path, sheet, 0)  # no workbook, as calamine will say
        with ZipFile(path) as archive:
            survey = Survey(path, sheet, sum(member.file_size for member in archive.infolist()))
            if survey.unpacked_bytes > MAX_UNPACKED_BYTES:
                raise MigrateError(f"unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Save it as CSV.", Place(path))
            if "content.xml" in archive.namelist():
                survey_ods(archive, survey)
            elif sheet:
                (survey_xlsb if part(archive, "workbook.bin") else survey_xlsx)(archive, survey)
            return survey
    except (BadZipFile, zlib.error, struct.error, ParseError, LookupError, ValueError, EOFError, RuntimeError) as error:
        raise MigrateError(f"is damaged ({error}). Copy it again, in binary mode.", Place(path)) from None


def _survey_office_file(path: Path, sheet: str) -> Survey:
    from xlrd import XLRDError
    from xlrd.compdoc import CompDocError

    from migrate.core.workbooks.xls import survey_xls

    survey = Survey(path, sheet, path.stat().st_size)
    try:
        survey_xls(survey)
    except (XLRDError, CompDocError, AssertionError) as error:
        protected = "encrypted" in str(error) or _ENCRYPTED in path.read_bytes()
        problem = _PROTECTED if protected else "cannot be read as a workbook. Open it in Excel, and save it as .xlsx."
        raise MigrateError(problem, Place(path)) from None
    return survey
