"""A folder of data files as tables. Each file is read, or listed as passed over, or a failure."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from migrate.core import NOWHERE, MigrateError, Mistake, Place, Text, folder_entries, start_of, worksheets
from migrate.layout import code_page, looks_ebcdic, member_name
from migrate.sources.cells import SEPARATORS
from migrate.sources.file_types import file_type_of, type_by_suffix
from migrate.sources.kinds import SOURCE_KINDS
from migrate.sources.library.contents import Library, LibraryTable
from migrate.sources.library.descriptions import Descriptions, TableDescription
from migrate.sources.library.file_names import DUMP_SUFFIXES, TEXT_SUFFIXES, table_names, telling_name
from migrate.sources.open import open_source
from migrate.sources.options import SourceOptions

_DOCUMENT = re.compile(
    r"(README|LICEN[CS]E|NOTICE)(\.(txt|rst))?|Makefile|Thumbs\.db|desktop\.ini|.*\.(md|html?|pdf|docx?|log|py|png|jpg|bak)",
    re.IGNORECASE,
)
_LAYOUTS_TRIED, _FEW_DAMAGED = 20, 0.05
_OWN_FOLDERS = ("run.json", "profile.html")


def add_descriptions(folder: Path, descriptions: Descriptions, library: Library) -> list[Path]:
    """Also from its own folders, as sources are kept in QDDSSRC. Returns the other files that lie in it directly."""
    files, inner = [], []
    for path in folder_entries(folder):
        if path.name.startswith((".", "~$")):
            library.pass_over(path, "hidden")
        elif path.is_dir() and any((path / name).exists() for name in _OWN_FOLDERS):
            library.pass_over(path, "the folder of a run or a profile")
        elif path.is_dir():
            try:
                inner += [each for each in folder_entries(path) if not each.name.startswith(".")]
            except MigrateError:
                library.pass_over(path, "a folder that cannot be read")
        elif _DOCUMENT.fullmatch(path.name):
            library.pass_over(path, "a document")
        else:
            files.append(path)
    library.files += [*files, *inner]
    others, unused = descriptions.add(files), descriptions.add(inner)
    for name in dict.fromkeys(path.parent for path in unused):
        library.pass_over(name, "a folder, in which only layouts are looked for")
    return others


def add_descriptions_beside(files: Sequence[Path], descriptions: Descriptions) -> None:
    """Those of their names, and logical files. Other files in their folders are of no concern."""
    names = {name.upper() for path in files for name in table_names(path)}
    for folder in dict.fromkeys(path.parent for path in files):
        others = (path for path in folder_entries(folder) if path not in files)
        descriptions.add([path for path in others if member_name(path) in names or path.suffix.lower() == ".lf"])


def add_tables(files: list[Path], options: SourceOptions, descriptions: Descriptions, library: Library) -> None:
    found: list[tuple[str, Path, str | None]] = []
    without_layout: list[Path] = []
    for path in files:
        try:
            found += [(name, path, sheet) for name, sheet in _tables_in(path, descriptions, library, without_layout)]
        except MigrateError as error:
            library.failures += error.mistakes
    uses = Counter(name.upper() for name, _, _ in found)
    for own, path, sheet in found:
        name = own if uses[own.upper()] == 1 else "_".join(filter(None, [path.name.replace(".", "_"), sheet]))
        description = descriptions.take(name, sheet or descriptions.name_for(path), None if sheet else path)
        if options.table and not fnmatchcase(name.upper(), options.table.upper().replace("%", "*")):
            library.pass_over(path / sheet if sheet else path, "not asked for")
            continue
        if description and type_by_suffix(path) == "parquet":
            library.pass_over(description.path, "a layout of a Parquet file, which has its own types")
            description = None
        chosen = partial(_options, path, sheet, description, descriptions, options)
        described = (description.text, description.path) if description else ("", None)
        library.tables.append(LibraryTable(name, f"{path}, sheet {sheet}" if sheet else str(path), chosen, *described))
    library.failures += [_lacks_a_layout(path, options, descriptions) for path in without_layout]


def _tables_in(
    path: Path, descriptions: Descriptions, library: Library, without_layout: list[Path]
) -> list[tuple[str, str | None]]:
    """Each table's name, and its sheet where the file has several."""
    if not path.is_file():
        raise MigrateError("is not a regular file, or is a link that leads nowhere.", Place(path))
    suffix = path.suffix.lower()
    if type_by_suffix(path) == "excel" and file_type_of(path, SourceOptions()) == "excel":
        sheets = list(worksheets(path))
        return [(sheet, sheet) for sheet in sheets] if len(sheets) > 1 else [(path.stem, None)]
    if (described := descriptions.name_for(path)) or type_by_suffix(path):
        return [(described if described and described in table_names(path)[:-1] else path.stem, None)]
    start = start_of(path)
    if suffix in (*TEXT_SUFFIXES, *DUMP_SUFFIXES) and _has_cells(start):
        return [(path.stem, None)]
    if suffix in DUMP_SUFFIXES or looks_ebcdic(start):
        file_type_of(path, SourceOptions())  # which tells of archives and save files
        without_layout.append(path)
    else:
        library.pass_over(path, "not known to be a table, and without a layout")
    return []


def _lacks_a_layout(path: Path, options: SourceOptions, descriptions: Descriptions) -> Mistake:
    """A copybook is seldom named after its data. That one fits is no proof, so a person chooses."""
    size, name = path.stat().st_size, telling_name(path)
    likely = [each for each in descriptions.unused() if each.record_length and size and not size % each.record_length]
    likely.sort(key=lambda each: -(each.record_length or 0))
    fitting = [each.path.name for each in likely[:_LAYOUTS_TRIED] if _fits(path, each, descriptions, options)]
    remedy = f"Call its layout {name}.pf, .cpy, .sql or .yaml. Put it beside the data, or in the --layout folder."
    return Mistake(f"has no layout. {remedy}" + f" Its bytes fit {' or '.join(fitting)}." * bool(fitting), Place(path))


def _fits(path: Path, description: TableDescription, descriptions: Descriptions, options: SourceOptions) -> bool:
    with suppress(MigrateError):
        own = _options(path, None, description, descriptions, options)
        with closing(open_source(path.stem, own, Path())) as source:
            return any(len(rows.damage) <= _FEW_DAMAGED * len(rows) for rows in islice(source.rows(), 1))
    return False


def _has_cells(start: bytes) -> bool:
    """Whether nearly every line has the same separator."""
    lines = re.findall(r"[^\r\n\x85]+", start.decode("cp037" if looks_ebcdic(start) else "latin-1"))
    return len(lines) > 1 and any(sum(mark in line for line in lines) > 0.9 * len(lines) for mark in SEPARATORS)


def _options(
    path: Path,
    sheet: str | None,
    description: TableDescription | None,
    descriptions: Descriptions,
    shared: SourceOptions,
) -> SourceOptions:
    """Of the options, a file gets those that its kind takes."""
    own = {"file": path, "sheet": sheet, "layout": description and descriptions.as_file(description)}
    given: dict[str, Any] = {option: Text.at(str(value), NOWHERE) for option, value in own.items() if value}
    telling = SourceOptions(compiler=shared.compiler, file_type=None if type_by_suffix(path) else shared.file_type)
    file_type = file_type_of(path, telling.model_copy(update=given))
    left_out = {"file", "layout", "table", "ccsid", "encoding", "file_type"}
    given |= {option: value for option, value in shared if value is not None and option not in left_out}
    given |= {"file_type": file_type, "encoding": _encoding(path, file_type, shared)}
    return SourceOptions().model_copy(update={a: b for a, b in given.items() if a in SOURCE_KINDS[file_type].options})


def _encoding(path: Path, file_type: str, options: SourceOptions) -> Text | None:
    """The CCSID of the dumps is not that of a PC's CSV files beside them."""
    stated = [each for each in (options.ccsid, options.encoding) if each]
    if file_type == "fixed" and len(stated) < 2:
        return options.stated_encoding
    is_ebcdic = looks_ebcdic(start_of(path))
    fitting = next((each for each in stated if code_page(each).ebcdic == is_ebcdic), None)
    return fitting or (options.ccsid if file_type == "fixed" else None)
