"""Which reader a file needs."""

import codecs
import csv
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from migrate.core import START_BYTES, MigrateError, Place
from migrate.layout import Kind, Layout, Protocol, load_description, looks_ebcdic, refuse_description
from migrate.sources.cells import SEPARATORS, looks_binary
from migrate.sources.containers import refuse_container
from migrate.sources.kinds import SOURCE_KINDS, SourceKind
from migrate.sources.options import SourceOptions

_START_LINES = 50


def file_type_of(path: Path, options: SourceOptions, folder: Path = Path(), *, layout: Layout | None = None) -> str:
    """`layout` stands for the option of that name, where it is in no file yet."""
    try:
        if not path.is_file() and path.exists():
            raise MigrateError("is not a regular file. Name one file; save a pipe's output first.", Place(path))
        with path.open("rb") as file:
            start = file.read(START_BYTES)
    except OSError as error:
        place = options.file.place.if_in_file if options.file else None
        problem = f"cannot be read: {error.strerror}. Check the path."
        raise (MigrateError(f"{path} {problem}", place) if place else MigrateError(problem, Place(path))) from None
    if options.plugin:
        return "plugin"
    if options.file_type:
        return options.file_type
    by_suffix = type_by_suffix(path)
    by_start = next((name for name, kind in SOURCE_KINDS.items() if start.startswith(kind.first_bytes)), None)
    if not by_start:
        refuse_container(path)
    if path.suffix.lower() == ".xls" and not start.lstrip().startswith(b"<"):
        by_suffix = "csv"  # host programs often give this suffix to plain text, so that Excel opens it
    if known := by_start or by_suffix:
        return known
    if options.record_format or options.record:
        return "fixed"
    if options.separator or options.header is not None:
        return "csv"
    if not (layout or options.layout):
        if not looks_ebcdic(start):
            refuse_description(path)
        return "csv"
    describe = partial(load_description, folder / str(options.layout), options.compiler)
    return "csv" if _is_delimited(path, start, lambda: layout or describe()) else "fixed"


def kind_of_file(path: Path, options: SourceOptions, *, layout: Layout | None = None) -> SourceKind:
    return SOURCE_KINDS[file_type_of(path, options, layout=layout)]


def type_by_suffix(path: Path) -> str | None:
    return next((name for name, kind in SOURCE_KINDS.items() if path.suffix.lower() in kind.suffixes), None)


def _is_delimited(path: Path, start: bytes, describe: Callable[[], Layout | Protocol]) -> bool:
    """CPYTOIMPF output is often named .txt, and would pass for fixed-width lines that lost their trailing blanks."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = start.decode("utf-16", "replace")
    else:
        text = start.removeprefix(codecs.BOM_UTF8).decode("cp037" if looks_ebcdic(start) else "latin-1")
    *lines, last = re.split(r"\r\n?|\n", text.removesuffix("\x1a"))
    lines = [line for line in [*lines, last * (len(start) < START_BYTES)] if line.strip()][:_START_LINES]
    separators = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    if not separators or looks_binary(text):
        return False
    layout = describe()
    if not isinstance(layout, Layout) or len(layout.schema.columns) < 2:
        return False
    is_whole = path.stat().st_size % layout.length == 0
    if is_whole and not re.search('[\r\n"]', text):
        return False  # records end to end, whose separators are there by chance
    names = {name.upper() for name in layout.schema.names}
    for separator in separators:
        rows = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines]
        if any(2 * len(names.intersection(cell.strip().upper() for cell in row)) > len(names) for row in rows):
            return True
        fitting = [line for line, row in zip(lines, rows, strict=True) if len(row) == len(names)]
        if 2 * len(fitting) <= len(lines) or len(layout.fields) > len(names):  # a filler may hold the separator
            continue
        if separator == "\t" or any(f'{separator}"' in line or f'"{separator}' in line for line in fitting):
            return True
        is_dump = is_whole and looks_ebcdic(start) and any(field.kind is Kind.PACKED for field in layout.fields)
        if not is_dump and len(names) > 2 and any(len(line) != layout.length for line in fitting):
            raise MigrateError(
                f"could be fixed-width text, or cells with {separator} between them. Give `separator: '{separator}'`"
                " or `file_type: fixed`.",
                Place(path),
            )
    return False
