"""Reads the tables that a command names, and finds their keys and relations."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from migrate.core import NOWHERE, MigrateError, Mistake, Place, Text, UsageError
from migrate.drafting.linking import link_tables
from migrate.drafting.naming import source_name
from migrate.drafting.origins import ccsid_note, written_options
from migrate.drafting.tables import DraftTable
from migrate.layout import Language, describes_tables, language_of, load_layout, member_name
from migrate.profiler import CellTable, StructureFinder, read_table
from migrate.sources import (
    Library,
    LibraryTable,
    Source,
    SourceOptions,
    argument_options,
    data_of,
    file_type_of,
    is_library,
    only_start_alike,
    open_library,
    open_source,
)

# Only to see what the columns hold: digits and plain letters are alike in all EBCDIC, and in all ASCII, code pages.
_TRIAL_CCSIDS = ("37", "819")


@dataclass
class Sources:
    tables: list[DraftTable] = field(default_factory=list)
    layouts: dict[DraftTable, str] = field(default_factory=dict)  # as YAML, where no file describes the table alone
    notes: dict[DraftTable | None, list[Mistake]] = field(default_factory=dict)


def read_sources(
    named: Sequence[str],
    options: dict[str, Any],
    others: Collection[Path],
    progress: Callable[[str], Callable[[int], None]],
) -> Sources:
    """`others` are files that may lie among the data and are none, such as the specification."""
    found, skipped = Sources(notes={None: []}), {str(path.resolve()) for path in others}
    with ExitStack() as stack:
        library = _library(named, options, stack, found.notes[None])
        finder = stack.enter_context(StructureFinder(library.declarations))
        for each in library.tables:
            given = each.options()
            if given.file and str(Path(given.file).resolve()) in skipped:
                continue
            name = source_name(each.name, [table.name for table in found.tables])
            try:
                table = _read(name, each, given, progress(f"read {name}"), found)
            except MigrateError as error:
                if not given.file or not any(Path(given.file).parent == Path(source) for source in named):
                    raise
                found.notes[None] += error.mistakes  # a folder may hold more than the target needs
                continue
            table.keys = finder.add(table.cells)
            found.tables.append(table)
        if not found.tables:
            raise MigrateError(found.notes[None] or "no source is left beside the target. Name the data.")
        link_tables(found.tables, finder.structure().relations)
    return found


def _library(named: Sequence[str], options: dict[str, Any], stack: ExitStack, notes: list[Mistake]) -> Library:
    if not named:
        raise UsageError("Name a SOURCE: data files, a folder of them, or a connection and its tables.")
    first = argument_options(named[0], **options)
    if first.connection:
        tables = [argument_options(named[0], **options | {"table": name}) for name in named[1:]]
        return _merged(
            [_of_connection(each, stack) for each in [*[first] * (bool(first.table) or not tables), *tables]]
        )
    paths = [Path(each) for each in dict.fromkeys(named)]
    for path in (path for path in paths if not path.exists()):
        raise MigrateError("does not exist. Check the path.", Place(path))
    shared = first.model_copy(update={"file": None})
    if len(paths) == 1 and paths[0].is_file() and _describes_one_table(first.layout):
        return Library("", [LibraryTable(member_name(paths[0]), named[0], first.model_copy)])
    members = [path for path in paths if path.is_file() and describes_tables(path)]
    files = [path for path in paths if path.is_file() and path not in members]
    parts = [Library("", list(_of_members(members, files, shared)))]
    for folder in filter(Path.is_dir, paths):
        parts.append(stack.enter_context(open_library(shared.model_copy(update={"file": _text(folder)}))))
        notes += parts[-1].failures
    if files:
        parts.append(own := stack.enter_context(open_library(shared, files)))
        told = {table.origin.partition(", sheet ")[0] for table in own.tables}
        told |= {str(each.place.file) for each in own.failures if each.place}
        unread = (path for path in files if str(path) not in told)
        problem = "is not known to be a table. Put its layout beside it, or name the layouts' folder with --layout."
        if failures := [*own.failures, *(Mistake(problem, Place(path)) for path in unread)]:
            raise MigrateError(failures)
    return _merged(parts)


def _describes_one_table(layout: str | None) -> bool:
    with suppress(MigrateError):
        return layout is not None and Path(layout).is_file() and bool(load_layout(Path(layout)))
    return False


def _of_connection(options: SourceOptions, stack: ExitStack) -> Library:
    if is_library(options):
        return stack.enter_context(open_library(options))
    if not (options.table or options.query):
        raise UsageError("Name the connection's tables after it, such as LIBRARY.CUSTOMER or 'LIBRARY.*'.")
    name = str(options.table or "QUERY").replace("/", ".").rpartition(".")[2].strip('"')
    return Library("", [LibraryTable(name, name, options.model_copy)])


def _of_members(members: list[Path], files: list[Path], options: SourceOptions) -> Iterator[LibraryTable]:
    """A layout stands for the data beside it, unless that is named too."""
    for member in members:
        if any(member_name(file) == member_name(member) and not only_start_alike(file, member) for file in files):
            continue
        name = load_layout(member).name if language_of(member) is Language.SQL else member_name(member)
        data = data_of(member, name, SourceOptions(), member)
        own = options.model_copy(update={"file": _text(data), "layout": _text(member)})
        yield LibraryTable(name, str(member), own.model_copy, layout=member)


def _merged(parts: list[Library]) -> Library:
    whole = Library("", [table for part in parts for table in part.tables])
    for part in parts:
        whole.declarations.logical_files += part.declarations.logical_files
        whole.declarations.references |= part.declarations.references
    return whole


def _text(value: object) -> Text:
    return Text.at(str(value), NOWHERE)


def _read(
    name: str, named: LibraryTable, options: SourceOptions, progress: Callable[[int], None], found: Sources
) -> DraftTable:
    written, notes = written_options(options), []
    if options.file and options.layout and not Path(options.file).exists():
        layout = load_layout(Path(options.layout))
        cells = CellTable.without_rows(replace(layout.schema, name=name))
        needs_ccsid = not (layout.encoding or options.stated_encoding)
        problem = "is where the draft expects the rows. Without them, it goes by names and types alone."
        notes.append(Mistake(problem, Place(options.file)))
    else:
        source, needs_ccsid = _open(name, options)
        with closing(source):
            cells = read_table(source, progress)
        notes += [ccsid_note(name, options)] if needs_ccsid else []
        written |= {} if cells.rows else {"expect": "0+"}
    if options.file_type:
        with suppress(MigrateError):
            if (
                file_type_of(Path(str(options.file)), options.model_copy(update={"file_type": None}))
                == options.file_type
            ):
                del written["file_type"]
    if str(options.encoding).isdigit():
        written["ccsid"] = written.pop("encoding")
    written.pop("sensitive", None)  # one list served all tables
    table = DraftTable(name, named.text, written, cells, needs_ccsid, list(cells.schema.sensitive))
    found.notes[table] = notes
    if named.layout and options.layout != str(named.layout):
        found.layouts[table] = Path(str(options.layout)).read_text(encoding="utf-8")
    return table


def _open(name: str, options: SourceOptions) -> tuple[Source, bool]:
    """And whether it needs a CCSID that nothing gives."""
    try:
        return open_source(name, options, Path(), may_be_empty=True), False
    except MigrateError as error:
        if options.stated_encoding or not (options.file and options.layout):
            raise
        refusal = error
    for ccsid in _TRIAL_CCSIDS:
        with suppress(MigrateError):
            return open_source(
                name, options.model_copy(update={"ccsid": _text(ccsid)}), Path(), may_be_empty=True
            ), True
    raise refusal
