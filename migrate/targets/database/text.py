"""Text as a column stores it. Db2 for i counts a column's length in the bytes of its CCSID."""

import pyarrow as pa

from migrate.codec import to_visual
from migrate.core import MigrateError
from migrate.database import BadValues, SqlColumn
from migrate.layout import CodePage, Kind, code_page


def check_text(column: SqlColumn, texts: pa.Array, bad_values: BadValues) -> None:
    """Notes the values that the column would cut or alter."""
    if page := _page_of(column):
        _encoded(column, texts, page, bad_values)
    elif column.sized:
        for row, text in enumerate(texts.to_pylist()):
            if text and len(text) > column.size:
                bad_values[row] = text, f"is longer than {column.size} characters"


def as_bit_data(column: SqlColumn, texts: pa.Array, page: CodePage, bad_values: BadValues) -> pa.Array:
    """For a character column of CCSID 65535, which takes any bytes as they are."""
    width = column.size if column.kind is Kind.BYTES else 0
    blank = page.encode(" ")
    stored = _encoded(column, texts, page, bad_values)
    return pa.array([None if cell is None else cell.ljust(width, blank) for cell in stored], pa.binary())


def _page_of(column: SqlColumn) -> CodePage | None:
    try:
        return code_page(column.ccsid) if column.ccsid else None
    except MigrateError:  # the driver may know it, and the load is read back
        return None


def _encoded(column: SqlColumn, texts: pa.Array, page: CodePage, bad_values: BadValues) -> list[bytes | None]:
    """None for a value that does not fit."""
    room = column.size * (2 if column.graphic else 1)
    stored: list[bytes | None] = []
    for row, text in enumerate(to_visual(texts, page).to_pylist()):
        try:
            cell = None if text is None else page.encode(text)
        except UnicodeEncodeError:
            bad_values[row] = texts[row].as_py(), f"has a character that {page.name} lacks"
            cell = None
        if cell and column.sized and len(cell) > room:
            bad_values[row] = texts[row].as_py(), f"takes {len(cell)} bytes in {page.name}, which is more than {room}"
            cell = None
        stored.append(cell)
    return stored
