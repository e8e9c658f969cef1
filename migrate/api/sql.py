"""`migrate sql`."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import psutil

from migrate.api.arguments import as_texts, counting_rows, in_callers_terms, require_suffix
from migrate.core import MigrateError, Place, UsageError, scratch_folder
from migrate.engine import Progress, Room, SqlResult, Tables, library_tables, mapping_tables, run_query, run_tables
from migrate.layout import YAML_SUFFIXES
from migrate.sources import argument_options, open_argument, open_library
from migrate.store import RunFolder
from migrate.targets import TABLE_FORMATS


def sql(
    place: str | Path,
    query: str,
    *,
    to: str | Path | None = None,
    set: Mapping[str, object] | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> SqlResult:
    """Run one SELECT over a folder of data, one data file, a mapping's sources, or a run's folder.

    The rows are in the result's `table`, or are written in the format that the suffix of `to` names. `set` gives a
    mapping's parameters, and `options` are the source options of data files.
    """
    file, parsed = None if to is None else Path(to), argument_options(place, **options)
    require_suffix(file, *TABLE_FORMATS)
    if parsed.file is None:
        raise UsageError("PLACE should be a folder, a file or a mapping. To query a database, use `export --query`.")
    if not (path := Path(place)).exists():
        raise MigrateError("does not exist. Name a folder of data, a mapping, or a run's folder.", Place(path))
    is_mapping, is_run = path.suffix.lower() in YAML_SUFFIXES and path.is_file(), RunFolder(path).result_file.is_file()
    for option in (name for name in options if name != "decimal" and (is_mapping or is_run) and options[name]):
        raise UsageError(
            f"--{option.replace('_', '-')} is for data files. A mapping or a run says how to read its own."
        )
    if set and not is_mapping:
        raise UsageError("--set gives a mapping's parameters, and PLACE is no mapping. Leave it out.")
    with in_callers_terms(), ExitStack() as stack:
        room = Room(stack.enter_context(scratch_folder()), psutil.virtual_memory().total // 4)
        if is_mapping:
            tables = mapping_tables(path, as_texts(set), room, stack)
        elif is_run:
            tables = run_tables(path)
        elif path.is_dir():
            tables = library_tables(stack.enter_context(open_library(parsed)), has_sensitive=bool(parsed.sensitive))
        else:
            files = [path, *([Path(parsed.layout)] if parsed.layout else [])]
            tables = Tables({path.stem: lambda: open_argument(path, **options)}, files)
        return run_query(query, tables, room, file, parsed.decimal, counting_rows("sql", progress))
