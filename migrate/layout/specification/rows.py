"""Finds the rows of a specification under the headings that teams give its columns."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from migrate.core.errors import Place

MAX_TITLE_ROWS = 30

# Where a sheet has two headings for one thing, the earlier here is taken.
_HEADINGS = {
    "record": "record, record name, record type, record id, record code, rec, rec type, segment",
    "field": "field name, field, name, column name, data element name, data element, element name, element, item name",
    "start": "start, start position, start pos, starting position, start column, start col, start byte, from,"
    " from position, from pos, begin, position from, pos from, position, positions, pos, offset",
    "end": "end, end position, end pos, ending position, end column, end col, end byte, to, to position, to pos,"
    " position to, pos to",
    "length": "length, len, field length, size, field size, width, bytes",
    "type": "type, data type, datatype, field type",
    "format": "format, picture, pic, pattern, mask, date format",
    "decimals": "decimals, decimal places, decimal positions, decimal, dec, scale",
    "value": "constant, fixed value, constant value, value",
    "required": "required, mandatory, req, m o",
    "text": "description, text, comment, comments, remarks, notes",
}

Line = tuple[int, Sequence[str]]  # its number, and its cells


@dataclass(frozen=True)
class SpecificationSheet:
    name: str  # of its record, where it has no column for that
    file: str  # as messages show it
    lines: Sequence[Line]


@dataclass(frozen=True)
class Row:
    place: Place
    record: str
    cells: dict[str, str]  # by the keys of _HEADINGS

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")


def words(text: str) -> list[str]:
    """In upper case, without accents and punctuation."""
    letters = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return re.findall(r"[\w$#@]+", letters.upper())


def is_specification(lines: Sequence[Line], *, stated: bool) -> bool:
    """A list of parts may have a name, a type and a length too. Unless the user has `stated` it, more must tell."""
    for _, cells in lines[:MAX_TITLE_ROWS]:
        if columns := _columns(cells):
            is_about_fields = re.search("field|element|column", cells[columns["field"]], re.IGNORECASE)
            return stated or bool(is_about_fields) or "record" in columns or {"start", "length"} <= columns.keys()
    return False


def read_rows(sheet: SpecificationSheet) -> Iterator[Row]:
    """A row with a single cell is a title. Where no column names the record, the title above its start does."""
    has_sections = sum(bool(_columns(cells)) for _, cells in sheet.lines) > 1
    columns: dict[str, int] = {}
    record, title = sheet.name, ""
    for number, written in sheet.lines:
        filled = [cell.strip() for cell in written if cell.strip()]
        cells = {name: written[index].strip() for name, index in columns.items() if index < len(written)}
        if heading := _columns(written):
            columns, record, title = heading, (has_sections and title) or record, ""
        elif len(filled) == 1:
            record, title = cells.get("record") or record, "" if "record" in columns else filled[0]
        elif any(cells.get(name) for name in ("field", "start", "length")) and not _is_total(cells, filled[0]):
            starts_record = title and re.match(r"0*[01]\b", cells.get("start", ""))
            record, title = cells.get("record") or (title if starts_record else record), ""
            yield Row(Place(sheet.file, number), record, cells)


def _is_total(cells: dict[str, str], first: str) -> bool:
    is_field = cells.get("type") or cells.get("format")
    return not is_field and bool(re.match("total|record (length|size)", first, re.IGNORECASE))


def _columns(cells: Sequence[str]) -> dict[str, int]:
    """Empty unless the cells are a specification's header."""
    spelt = [" ".join(words(re.sub(r"\([^()]*\)|_", " ", cell[:100]))).lower() for cell in cells]
    columns = {}
    for name, headings in _HEADINGS.items():
        if found := [heading for heading in headings.split(", ") if heading in spelt]:
            columns[name] = spelt.index(found[0])
    if "field" not in columns and "text" in columns:
        columns["field"] = columns["text"]
    has_size = "length" in columns or "start" in columns
    has_type = "type" in columns or "format" in columns
    return columns if "field" in columns and has_size and has_type else {}
