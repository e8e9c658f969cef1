"""From a command's arguments to a library."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from migrate.core import NOWHERE, MigrateError, Place, Text, UsageError, expand, nearest, scratch_folder
from migrate.sources.library.contents import Library, LibraryTable
from migrate.sources.library.descriptions import Descriptions
from migrate.sources.library.folder import add_descriptions, add_descriptions_beside, add_tables
from migrate.sources.open import ANY_TABLE
from migrate.sources.options import SourceOptions

_OF_ONE_TABLE = ("key", "unique", "ignore", "record", "record_length", "null_values", "sheet", "query", "member")


def is_library(options: SourceOptions) -> bool:
    """A folder, or a connection with a pattern for its tables."""
    if options.connection is None:
        return options.file is not None and Path(options.file).is_dir()
    return options.table is not None and not options.table.endswith('"') and bool({*"*%?"} & {*options.table})


@contextmanager
def open_library(options: SourceOptions, files: Sequence[Path] = ()) -> Iterator[Library]:
    """Finds the tables, and opens none. They can be opened until the block ends. `files` are more of them."""
    is_one_file = len(files) == 1 and options.file is None
    for option in (name for name in _OF_ONE_TABLE if getattr(options, name) is not None and not is_one_file):
        raise UsageError(f"--{option.replace('_', '-')} is about one table. Leave it out, or name that table alone.")
    if options.layout and not Path(options.layout).exists():
        raise MigrateError("does not exist. Name the folder that holds the layouts.", Place(options.layout))
    sensitive = options.sensitive or []
    options = options.model_copy(
        update={"sensitive": [Text.at(ANY_TABLE + name, NOWHERE) for name in sensitive] or None}
    )
    folder = Path(options.file) if options.file else None
    library = Library(folder.resolve().name if folder else str(options.table))
    with scratch_folder() as scratch:
        descriptions = Descriptions(library, scratch)
        if options.layout and not (folder and folder.samefile(options.layout)):
            _add_layouts(Path(options.layout), descriptions, library)
        if folder:
            add_tables(add_descriptions(folder, descriptions, library), options, descriptions, library)
        if files:
            add_descriptions_beside(files, descriptions)
            add_tables(list(files), options, descriptions, library)
        elif not folder:
            _add_database_tables(options, descriptions, library)
        descriptions.list_unused()
        if not library.tables:
            wanted = f"no table like {options.table}" if options.table else "no data file"
            problem = f"holds {wanted} that can be read. Name the folder in which the files lie."
            raise MigrateError(library.failures or problem, Place(folder or next(iter(files), library.name)))
        if sensitive:
            _check_sensitive(sensitive, library)
        yield library


def _check_sensitive(names: list[Text], library: Library) -> None:
    """A misspelt name must be known before anything is shown."""
    known: set[str] = set()
    for table in library.tables:
        with suppress(MigrateError), closing(table.open()) as source:
            known |= {name.upper() for column in source.schema.columns for name in (column.name, column.alias) if name}
    for name in (name for name in names if name.upper() not in known):
        raise UsageError(f"--sensitive: no table has a column {name}. {nearest(name, sorted(known))}")


def _add_layouts(path: Path, descriptions: Descriptions, library: Library) -> None:
    """A folder, or one script or listing for all the tables."""
    if path.is_dir():
        others = add_descriptions(path, descriptions, library)
    else:
        library.files.append(path)
        others = descriptions.add([path])
    for other in others:
        library.pass_over(other, "among the layouts, but no layout")


def _add_database_tables(options: SourceOptions, descriptions: Descriptions, library: Library) -> None:
    """The catalog describes them. DDS adds only what it alone knows."""
    from migrate.database import matching_tables

    tables, left_out = matching_tables(expand(options), str(options.table))
    uses = Counter(table.name.upper() for table in tables)
    for table in tables:
        name = table.name if uses[table.name.upper()] == 1 else f"{table}_{len(library.tables) + 1}"
        quoted = ".".join('"{}"'.format(part.replace('"', '""')) for part in (table.schema, table.name) if part)
        own = options.model_copy(update={"table": Text.at(quoted, NOWHERE), "layout": None})
        descriptions.take(name, table.name)
        library.tables.append(LibraryTable(name, str(table), own.model_copy, table.text))
    for table in left_out:
        library.pass_over(Path(str(table)), "a view, a logical file or a source file")
