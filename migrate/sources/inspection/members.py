"""Layouts from source text: one member, or a folder of them."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from migrate.core.errors import MigrateError, Mistake, Mistakes, Place, UsageError, nearest
from migrate.layout.code_pages import record_code_page
from migrate.layout.copybook.items import first_comp, read_records
from migrate.layout.copybook.reader import Formats, copybook_name, read_copybook
from migrate.layout.ddl.tables import read_tables
from migrate.layout.languages import Compiler, Language, language_of
from migrate.layout.load import load_layout
from migrate.layout.records import Layout
from migrate.layout.source_text import member_name
from migrate.sources.inspection.result import InspectResult
from migrate.sources.open import columns_named
from migrate.sources.options import SourceOptions

# The source options that a layout can say itself.
IN_LAYOUT = ("ccsid", "encoding", "key", "unique", "floats", "occurs", "compiler")


def record_formats(when: Sequence[str]) -> Formats:
    formats: dict[str, tuple[str, tuple[str, ...]]] = {}
    for condition in when:
        if not (parts := re.fullmatch(r"([^:=]+):([^:=]+)=(.*)", condition)):
            raise UsageError(f"`when` is {condition}. Write GROUP:FIELD=VALUE, such as COMPANY:SEGMENT-ID=C.")
        group, chooser = parts[1].strip().upper(), parts[2].strip().upper()
        earlier, values = formats.get(group, (chooser, ()))
        if earlier != chooser:
            raise UsageError(f"`when` has both {earlier} and {chooser} choose {group}. Keep one.")
        formats[group] = chooser, (*values, parts[3])
    return formats


def inspect_members(path: Path, patterns: Sequence[str], options: SourceOptions, formats: Formats) -> InspectResult:
    """Among `patterns`, the path of another member stands for that member: a shell makes such a list of `*.pf`."""
    found, failures = InspectResult(), Mistakes()
    others = [] if path.is_dir() or options.layout else [name for name in patterns if _is_member(Path(name))]
    patterns = [name for name in patterns if name not in others]
    readers: list[tuple[str, str, Callable[[], Layout]]] = []
    for member in dict.fromkeys([*_members(path), *map(Path, others)]):
        with failures.collect():
            readers += _readers(member, partial(_copybook, options.compiler, formats, found.notes))
    names = [name for _, name, _ in readers]
    for pattern in patterns:
        if not any(_matches(pattern, schema, name) for schema, name, _ in readers):
            failures.add(f"holds no table {pattern}. {nearest(pattern, names)}", Place(path))
    for schema, name, read in readers:
        if not patterns or any(_matches(pattern, schema, name) for pattern in patterns):
            with failures.collect():
                found.layouts.append(_with_options(read(), options))
    if not found.layouts:
        failures.raise_any()
        raise MigrateError("holds no DDS, copybook or CREATE TABLE statement. Name a source that does.", Place(path))
    found.failures = list(dict.fromkeys(failures.found))
    return found


def _is_member(path: Path) -> bool:
    """A word without a suffix is a table's name, even if a file has that name too."""
    return bool(path.suffix) and path.is_file() and language_of(path) is not None


def _members(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
    return [file for file in files if file.suffix.lower() != ".lf" and language_of(file)]


def _readers(path: Path, copybook: Callable[[Path], Layout]) -> Iterator[tuple[str, str, Callable[[], Layout]]]:
    """The schema and name of each table, and how to read it."""
    language = language_of(path)
    if language is Language.SQL:
        yield from ((table.schema, table.name, table.layout) for table in read_tables(path))
    elif language is Language.COBOL:
        yield "", copybook_name(path), partial(copybook, path)
    else:
        yield "", member_name(path), partial(load_layout, path)


def _matches(pattern: str, schema: str, name: str) -> bool:
    *library, table = re.split("[./]", pattern.upper().replace("%", "*"))
    in_library = not (library and schema) or fnmatchcase(schema.upper(), library[-1])
    return (in_library and fnmatchcase(name.upper(), table)) or pattern.upper() == schema.upper()


def _copybook(compiler: Compiler | None, formats: Formats, notes: list[Mistake], path: Path) -> Layout:
    layout = read_copybook(path, compiler or "mainframe", formats)
    records = read_records(path)
    if compiler is None and (item := first_comp(records)):
        notes.append(
            Mistake("COMP was read as binary, as on a mainframe. For IBM i, give --compiler ibm-i.", item.place)
        )
    if len(records) > 1 and not formats:
        problem = "each level 01 was read as a format of one record. Say which is where with --when GROUP:FIELD=VALUE."
        notes.append(Mistake(problem, records[1].place))
    return layout


def _with_options(layout: Layout, options: SourceOptions) -> Layout:
    if encoding := options.stated_encoding:
        record_code_page(encoding)
        layout = replace(layout, encoding=str(encoding))
    if options.floats:
        layout = layout.with_floats(options.floats)
    if options.key:
        mistakes = Mistakes()
        layout = replace(layout, key=columns_named("key", options.key, layout.schema, mistakes), unique=True)
        mistakes.raise_any()
    unique = layout.unique if options.unique is None else options.unique
    return replace(layout, unique=unique or not layout.key, occurs=options.occurs or layout.occurs)
