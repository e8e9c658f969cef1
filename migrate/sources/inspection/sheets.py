"""Delimited files, workbooks and Parquet: a protocol if one is a specification, else the layouts of its data."""

from collections.abc import Sequence
from pathlib import Path

from migrate.core.errors import MigrateError, Mistake, Place, nearest
from migrate.core.located_yaml import Text
from migrate.layout.records import DEFAULT_ENCODING
from migrate.layout.specification.protocol import read_specification
from migrate.layout.specification.rows import SpecificationSheet, is_specification
from migrate.sources.cells.grid import sheet_names
from migrate.sources.cells.open import open_sheet
from migrate.sources.file_types import file_type_of
from migrate.sources.inspection.result import InspectResult
from migrate.sources.options import SourceOptions

MAX_SPECIFICATION_BYTES = 16 * 2**20


def chosen_sheets(path: Path, names: Sequence[str], options: SourceOptions) -> list[SourceOptions]:
    """The options that open each sheet asked for, or the file itself where it has none."""
    present = {name.upper(): name for name in sheet_names(path)}
    wanted = [*names, *filter(None, [options.sheet])]
    if not present:
        if names:
            raise MigrateError(f"has no tables or sheets to choose from. Leave out {names[0]}.", Place(path))
        return [options]
    for name in wanted:
        if name.upper() not in present:
            raise MigrateError(f"has no sheet {name}. {nearest(name, present.values())}", Place(path))
    chosen = [present[name.upper()] for name in wanted] or present.values()
    sheets = [options.model_copy(update={"sheet": Text.at(name, options.place)}) for name in dict.fromkeys(chosen)]
    if wanted or len(sheets) == 1:
        return sheets
    return [sheet for sheet in sheets if open_sheet(path, "excel", sheet, []).head] or sheets[:1]


def inspect_specification(path: Path, sheets: list[SourceOptions], *, stated: bool) -> InspectResult | None:
    """None if no sheet has a specification's header, and the user has not `stated` that it is one."""
    file_type = file_type_of(path, sheets[0])
    if file_type not in ("csv", "excel") or path.stat().st_size > MAX_SPECIFICATION_BYTES:
        if stated:
            most = MAX_SPECIFICATION_BYTES // 2**20
            raise MigrateError(f"is no specification: that is a workbook or CSV file of up to {most} MiB.", Place(path))
        return None
    found, passed_over = [], []
    for options in sheets:
        # The encoding that was given is the load file's, not this one's.
        opened = open_sheet(path, file_type, options.model_copy(update={"ccsid": None, "encoding": None}), [])
        if not is_specification([(line.number, line.cells) for line in opened.head], stated=stated):
            passed_over.append(Mistake(f"the sheet {options.sheet} has no specification's header.", Place(path)))
            continue
        lines = [(line.number, line.cells) for line in opened.whole_lines()]
        file = f"{path}[{options.sheet}]" if options.sheet else str(path)
        found.append(SpecificationSheet(options.sheet or path.stem, file, lines))
    if not found:
        if stated:
            raise MigrateError(
                "has no specification's header. Head its columns Record, Field, Start, Length and Type.", Place(path)
            )
        return None
    encoding = sheets[0].stated_encoding
    protocol, notes = read_specification(found, str(encoding or DEFAULT_ENCODING))
    assumed = (
        f"newline: {protocol.newline}" if encoding else f"encoding: {protocol.encoding} and newline: {protocol.newline}"
    )
    return InspectResult(
        protocol=protocol,
        notes=[*notes, *passed_over, Mistake(f"The protocol assumes {assumed}. Ask the target's team.")],
    )
