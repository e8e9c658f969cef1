"""A loader's error file as rows and columns. Titles may stand above its header, and it may have no header."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from migrate.core import MigrateError, Place, UsageError, nearest
from migrate.sources import SheetLine, read_lines, sheet_names

_LINE = re.compile(r"(FILE|INPUT|SOURCE|LOAD|ERROR)?(LINE|ROW|REC|RECORD)(NO|NR|NUM|NUMBER|NBR)?")
_MESSAGE = re.compile(r".*(MESSAGE|MSG|ERROR|REASON|DESCRIPTION|DETAIL|PROBLEM).*")
_MESSAGES = ("MESSAGE", "ERRORMESSAGE", "REASON", "DESCRIPTION")
_WHOLE_NUMBER = re.compile(r"[^\d-]*?(\d{1,3}(?:[,.' \xa0\u202f]\d{3})+|\d{1,15})(?:[.,]0+)?")
_MOST_TITLE_LINES = 50


def plain(heading: str) -> str:
    """`Line no.` and LINE_NO are one heading."""
    return re.sub(r"[\W_]", "", heading).upper()


def is_about_lines(heading: str) -> bool:
    return bool(_LINE.fullmatch(plain(heading)))


def is_about_messages(heading: str) -> bool:
    return bool(_MESSAGE.fullmatch(plain(heading)))


def line_number(cell: str) -> int | None:
    """As in 1234, 1,234, 1234.0 or `line 1234`."""
    found = _WHOLE_NUMBER.fullmatch(cell)
    return int(re.sub(r"\D", "", found[1])) if found else None


@dataclass(frozen=True)
class ErrorColumn:
    name: str  # its heading, or else its number from 1
    cells: list[str]


@dataclass(frozen=True)
class ErrorTable:
    path: Path
    sheet: str
    numbers: list[int]  # of its rows, as an editor or Excel shows them
    columns: list[ErrorColumn]
    notices: list[str]

    def column(self, name: str) -> ErrorColumn:
        if named := [each for each in self.columns if plain(each.name) == plain(name)]:
            if len(named) > 1:
                raise UsageError(f"has the column {name} twice. Name it by its number, from 1.", Place(self.path))
            return named[0]
        if name.isdecimal() and 0 < int(name) <= len(self.columns):
            return self.columns[int(name) - 1]
        names = [each.name for each in self.columns]
        raise UsageError(f"has no column {name}. {nearest(name, names)}", Place(self.path))


def read_error_table(
    path: Path, locates: Callable[[str], bool] | None, sheet: str | None, encoding: str | None
) -> ErrorTable:
    """`locates` says whether the column with that heading may tell which record is meant.

    Without it, the file has no header.
    """
    if not path.is_file():
        raise MigrateError("is not a file. Name the error file that the target's loader wrote.", Place(path))
    notices = []
    names = [sheet] if sheet else sheet_names(path) if path.stat().st_size else []
    if not (names or encoding or _is_unicode(path)):
        encoding = "windows-1252"  # a wrong reading can garble a message, but a garbled value matches nothing
        notices.append(f"{path.name} is not UTF-8, and was read as Windows-1252. To change that, give --encoding.")
    sheets = {name: read_lines(path, name or None, encoding) for name in names or [""]}
    filled = [name for name, lines in sheets.items() if lines] or [*sheets][:1]
    headers = {name: _header(sheets[name], locates) if locates else None for name in filled}
    chosen = [
        name for name, header in headers.items() if header and locates and any(map(locates, header.cells))
    ] or filled
    if len(chosen) > 1:
        problem = f"has several sheets that may hold errors: {', '.join(chosen)}. Give each in turn, with --sheet."
        raise UsageError(problem, Place(path))
    name, header = chosen[0], headers[chosen[0]]
    if others := [each for each in filled if each != name]:
        notices.append(f"Only the sheet {name} was read, and not {', '.join(others)}.")
    rows = [line for line in sheets[name] if not header or (line.number > header.number and line.cells != header.cells)]
    if header and header is not sheets[name][0]:
        notices.append(f"The header is line {header.number}. What stands above it was passed over.")
    headings = [cell.strip() for cell in header.cells] if header else []
    width = max((len(line.cells) for line in rows), default=len(headings))
    columns = [
        ErrorColumn(
            "".join(headings[place : place + 1]) or str(place + 1),
            ["".join(line.cells[place : place + 1]).strip() for line in rows],
        )
        for place in range(max(width, len(headings)))
    ]
    return ErrorTable(path, name, [line.number for line in rows], columns, notices)


def _is_unicode(path: Path) -> bool:
    content = path.read_bytes()
    return b"\0" in content[:100] or content.decode(errors="ignore").encode() == content


def _header(lines: list[SheetLine], locates: Callable[[str], bool]) -> SheetLine | None:
    """The first line with a known heading. One that holds a number is data, and a cell that is alone is a title."""
    head = lines[:_MOST_TITLE_LINES]
    least = min(2, max((sum(map(bool, line.cells)) for line in head), default=0))
    texts = [
        line
        for line in head
        if sum(map(bool, line.cells)) >= least and not any(cell.strip().isdecimal() for cell in line.cells)
    ]
    known = [line for line in texts if any(map(locates, line.cells))]
    known += [line for line in texts[:1] if line is lines[0] and any(plain(cell) in _MESSAGES for cell in line.cells)]
    return next(iter(known), None)
