"""The source that a drafted mapping reads."""

import os
from pathlib import Path
from typing import Any

from migrate.core.errors import Mistake, Place
from migrate.layout.draft import RowOrigin
from migrate.layout.languages import Language, language_of
from migrate.layout.records import Layout
from migrate.sources.database.address import HIDDEN, redact
from migrate.sources.file_types import file_type_of
from migrate.sources.inspection.members import IN_LAYOUT, data_of
from migrate.sources.options import SourceOptions, as_written

_USUAL_CCSID = "37"
_PATHS = ("file", "layout", "jar")


def table_origin(layout: Layout, saved: Path, options: SourceOptions) -> RowOrigin:
    connection = redact(str(options.connection)).replace(HIDDEN, "${MIGRATE_PASSWORD}")
    given = _given(options, "connection", "table", "layout", "password")
    return RowOrigin({"connection": connection, "table": layout.table, "layout": saved, **given}, layout.encoding)


def data_origin(options: SourceOptions, booleans: tuple[str, ...]) -> RowOrigin:
    """Its texts were measured in UTF-8."""
    return RowOrigin(_given(options), "utf-8", counts_bytes=True, booleans=booleans)


def member_origin(
    layout: Layout, saved: Path, options: SourceOptions, mapping: Path | None, notes: list[Mistake]
) -> RowOrigin:
    member = Path(layout.place.file if layout.place else saved)
    data = data_of(member, layout.name, options, mapping)
    assert data is not None
    given = {"file": data, "layout": saved} | _given(options, "file", "layout", *IN_LAYOUT)
    if not data.is_file():
        notes.append(Mistake("is where the draft expects the rows. Put them there, or change its `file`.", Place(data)))
    elif file_type_of(data, options, layout=layout) != "fixed":
        return RowOrigin(
            given | {name: value for name, value in _given(options).items() if name in ("ccsid", "encoding")}
        )
    if language_of(member) is Language.COBOL:  # whose programs often pad text with LOW-VALUES
        given.setdefault("low_values", "blank")
    if layout.encoding is None:
        given["ccsid"] = _USUAL_CCSID
        problem = (
            f"The draft assumes ccsid: {_USUAL_CCSID}. A wrong one changes letters without an error: check DSPFFD."
        )
        notes.append(Mistake(problem))
    return RowOrigin(given, layout.encoding or _USUAL_CCSID, counts_bytes=True)


def relative_to(folder: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Paths in a mapping start from its own folder."""
    return {name: _relative(Path(value), folder) if name in _PATHS else value for name, value in options.items()}


def _relative(path: Path, folder: Path) -> str:
    if "${" in str(path):
        return str(path)
    path, folder = path.resolve(), folder.resolve()
    shares_folder = path.parts[:2] == folder.parts[:2]
    return Path(os.path.relpath(path, folder) if shares_folder else path).as_posix()


def _given(options: SourceOptions, *left_out: str) -> dict[str, Any]:
    return {name: as_written(value) for name, value in options if value is not None and name not in left_out}
