"""Finds the fields' rows in a specification's sheet, and accounts for every other row and column."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

from migrate.core import Mistakes, Place
from migrate.layout.specification.headings import HeadingRow, read_header
from migrate.layout.specification.phrases import speaks_of_form

MAX_TITLE_ROWS = 30

_MAY_REPEAT = ("type", "format", "text", "allowed")  # all such columns are read
_TOTAL = re.compile(
    r"(?:total(?: record)?(?: length| size| bytes)?|record (?:length|size)|lrecl)\b(\D{0,20}\d{1,7})?", re.IGNORECASE
)

NumberedCells = tuple[int, Sequence[str]]  # a line of a sheet


@dataclass(frozen=True)
class SpecificationSheet:
    name: str  # of its record, where it has no column for that
    file: str  # as messages show it
    lines: Sequence[NumberedCells]


@dataclass(frozen=True)
class Row:
    place: Place
    record: str
    cells: dict[str, list[str]]  # by kind of column, the main one first
    skips_remarks: bool

    def __getitem__(self, column: str) -> str:
        return next(filter(None, self.cells.get(column, [])[: None if column in _MAY_REPEAT else 1]), "")

    def all(self, *columns: str) -> Iterator[tuple[str, str]]:
        return ((column, text) for column in columns for text in self.cells.get(column, []) if text)


@dataclass
class SheetContent:
    rows: list[Row] = field(default_factory=list)
    lengths: list[tuple[str, int, Place]] = field(default_factory=list)  # that totals state, by record
    other_columns: dict[str, None] = field(default_factory=dict)  # the headings of those that are passed over


def is_specification(lines: Sequence[NumberedCells], *, stated: bool) -> bool:
    """A list of parts may have a name, a type and a length too. Unless the user has `stated` it, more must tell."""
    for _, cells in lines[:MAX_TITLE_ROWS]:
        if header := read_header(cells):
            columns = header.columns
            is_about_fields = re.search("field|element|column", cells[columns["field"][0]], re.IGNORECASE)
            return stated or bool(is_about_fields) or "record" in columns or {"start", "length"} <= columns.keys()
    return False


def may_specify(cells: Sequence[str]) -> bool:
    """Whether a row outside any table could be a field, or say how fields are written."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    return (len(filled) > 2 and any(cell.isdecimal() for cell in filled)) or speaks_of_form(" ".join(filled))


def read_sheet(sheet: SpecificationSheet, skip: Collection[str], mistakes: Mistakes, notes: Mistakes) -> SheetContent:
    """`skip` has, in lower case, the headings and rows that the user says are of no concern."""
    reader = _SheetReader(sheet, skip, mistakes)
    for number, cells in sheet.lines:
        reader.read(number, [cell.strip() for cell in cells])
    reader.close_titles(starts_record=False)
    if reader.other_rows:
        notes.add(
            f"passed over titles and remarks in rows {', '.join(map(str, reader.other_rows))}.", Place(sheet.file)
        )
    return reader.content


class _SheetReader:
    """A row with a single cell is a title. Where no column names the record, the title above its start does."""

    def __init__(self, sheet: SpecificationSheet, skip: Collection[str], mistakes: Mistakes) -> None:
        self.file, self.skip, self.mistakes = sheet.file, skip, mistakes
        self.has_sections = sum(bool(read_header(cells)) for _, cells in sheet.lines) > 1
        self.header: HeadingRow | None = None
        self.header_place = Place(sheet.file)
        self.record = sheet.name
        self.titles: list[tuple[int, str]] = []  # since the last field
        self.early_lengths: list[tuple[int, Place]] = []  # stated above their record
        self.is_in_record = False
        self.content = SheetContent()
        self.other_rows: list[int] = []

    def read(self, number: int, written: list[str]) -> None:
        filled, place = [cell for cell in written if cell], Place(self.file, number)
        columns = self.header.columns if self.header else {}
        cells = {name: ["".join(written[at : at + 1]) for at in positions] for name, positions in columns.items()}
        row = Row(place, self.record, cells, f"row {number}" in self.skip)
        if not filled:
            return
        if header := read_header([cell * (cell.lower() not in self.skip) for cell in written]):
            header = replace(header, cells=written)
            self.close_titles(starts_record=self.has_sections and "record" not in header.columns)
            self.header, self.header_place, self.is_in_record = header, place, False
        elif not (row["type"] or row["format"]) and (total := _TOTAL.match(" ".join(filled))) and total[1]:
            self._total(row, int(re.sub(r"\D", "", total[1])))
        elif len(filled) == 1 and row["record"]:
            self._title(row, filled)
            self.record, self.is_in_record = row["record"], False
        elif len(filled) == 1 or not (row["field"] or row["start"] or row["length"]):
            self._title(row, filled)
        else:
            self._field(row, written)

    def close_titles(self, *, starts_record: bool) -> None:
        if starts_record and self.titles:
            self.record, self.is_in_record = self.titles.pop()[1], False
        self.other_rows += [number for number, _ in self.titles]
        self.titles = []

    def _total(self, row: Row, length: int) -> None:
        if self.is_in_record and not self.titles:
            self.content.lengths.append(
                (self.record, int(row["length"]) if row["length"].isdecimal() else length, row.place)
            )
        else:
            self.early_lengths.append((length, row.place))

    def _title(self, row: Row, filled: list[str]) -> None:
        is_under_header = bool(row.cells) and (len(filled) > 1 or bool(row["start"] or row["length"]))
        if not row.skips_remarks and (
            may_specify(filled) or (is_under_header and any(row.all("type", "format", "decimals")))
        ):
            self._refuse(row.place, " ".join(filled), "may be a field, or say how fields are written")
        elif len(filled) == 1 and not (row["record"] or row.skips_remarks):
            self.titles.append((row.place.line or 0, filled[0]))
        else:
            self.other_rows.append(row.place.line or 0)

    def _field(self, row: Row, written: list[str]) -> None:
        starts_record = "record" not in row.cells and bool(re.match(r"0*[01]\b", row["start"]))
        if not (row["start"] or row["record"]) and (self.is_in_record or len(self.titles) > 1):
            for number, title in self.titles:
                self._refuse(Place(self.file, number), title, "may be a field without a length, or start a record")
        is_first = not self.is_in_record and not self.has_sections and "record" not in row.cells
        self.close_titles(starts_record=starts_record or is_first)
        self.record, self.is_in_record = row["record"] or self.record, True
        self._check_columns(written)
        self.content.rows.append(Row(row.place, self.record, row.cells, row.skips_remarks))
        self.content.lengths += [(self.record, length, place) for length, place in self.early_lengths]
        self.early_lengths = []

    def _check_columns(self, written: list[str]) -> None:
        assert self.header is not None
        read = set()
        for name, positions in self.header.columns.items():
            main = written[positions[0] : positions[0] + 1]
            read |= {at for at in positions if name in _MAY_REPEAT or written[at : at + 1] == main}
        for position in (position for position, cell in enumerate(written) if cell and position not in read):
            heading = self.header.heading(position)
            if position in self.header.without_effect or heading.lower() in self.skip:
                self.content.other_columns[heading] = None
            else:
                self.mistakes.add(
                    f"the column '{heading}' is unknown or repeats another, and may say how a value is written. Give it"
                    f" a known heading, such as Format. If it changes nothing, give --skip '{heading}'.",
                    self.header_place,
                )

    def _refuse(self, place: Place, text: str, doubt: str) -> None:
        self.mistakes.add(
            f"'{text[:60]}' {doubt}. State it in the fields' rows, and give --skip 'row {place.line}'.",
            place,
        )
