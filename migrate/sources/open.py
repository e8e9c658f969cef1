"""From a source's options to its reader."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from migrate.core import MigrateError, Mistakes, Place, Text, UsageError, expand, masking_quotes, nearest, validate
from migrate.layout import Schema, holds_nothing
from migrate.sources.file_types import file_type_of, type_by_suffix
from migrate.sources.kinds import ANY_SOURCE, SOURCE_KINDS, SourceKind
from migrate.sources.options import SourceOptions, as_written
from migrate.sources.origin import open_saved, origin_of
from migrate.sources.source import Source

ANY_TABLE = "*."
_CONNECTION_PREFIXES = ("jdbc:", "odbc:")
_UNPREFIXED = re.compile(r"\w://|(^|;) *(dsn|driver|pwd|password)=", re.IGNORECASE)


def open_source(
    name: str, options: SourceOptions, folder: Path, saved: Path | None = None, *, may_be_empty: bool = False
) -> Source:
    """Relative paths start from `folder`.

    `saved` is an earlier run's snapshot. It stands in for a source that has no file, such as a database.
    """
    if options.connection is None and options.file is not None:
        options = expand(options)
        kind = _checked_file_kind(options, folder, may_be_empty)
        _check_options(options, kind.called, kind.options, kind.lacks(options))
        with masking_quotes(bool(options.sensitive)):
            source = kind.open(name, options, folder)
        return keyed(source, name, options)
    if options.connection is None and options.plugin is None:
        raise MigrateError(f"source {name} needs a `file` or a `connection`. Add one.", options.place)
    kind = SOURCE_KINDS["plugin" if options.plugin else "database"]
    _check_options(options, kind.called, kind.options, kind.lacks(options))
    if saved is not None:
        return keyed(open_saved(name, options, folder, saved), name, options)
    origin, options = origin_of(options, folder), expand(options)
    source = kind.open(name, options, folder)
    source.origin = origin
    return keyed(source, name, options)


def open_frame(name: str, data: Any, options: SourceOptions, folder: Path | None = None) -> Source:
    """A frame may stand in for a mapping's file or table. It takes the layout, whose path starts from `folder`."""
    from migrate.sources.frames import FrameSource
    from migrate.sources.stand_ins import StandIn, layout_of

    options.refuse_written_secrets()
    frame = FrameSource(name, data)
    kind = "plugin" if options.plugin else options.file_type or type_by_suffix(Path(options.file or "")) or "csv"
    has_cells = options.file is not None and not SOURCE_KINDS[kind].has_own_types
    if folder is None or not (options.layout or has_cells):
        return keyed(frame, name, options)
    layout = expand(SourceOptions().model_copy(update={"layout": options.layout})).layout
    source = StandIn(frame, layout_of(options.model_copy(update={"layout": layout}), folder), options)
    source.files = (folder / layout,) if layout else ()
    return keyed(source, name, options)


def open_argument(source: Any, **options: Any) -> Source:
    """The SOURCE of a command: a path, a `jdbc:` URL, an `odbc:` string, an open connection or a frame."""
    parsed = argument_options(source, **options)
    if parsed.file is None and parsed.connection is None:
        _check_options(parsed, "a frame", ANY_SOURCE)
        return open_frame("FRAME", source, parsed)
    name = Path(parsed.file).stem if parsed.file else str(parsed.table or "QUERY").replace("/", ".").rpartition(".")[2]
    return open_source(name, parsed, Path())


def argument_options(source: Any, **options: Any) -> SourceOptions:
    given = {name: as_written(value) for name, value in options.items() if value is not None and value != []}
    if isinstance(source, str) and _UNPREFIXED.search(source) and not source.lower().startswith(_CONNECTION_PREFIXES):
        # It is not shown, since it may hold a password.
        raise UsageError("SOURCE looks like a connection, but does not start with jdbc: or odbc:. Add that.")
    if isinstance(source, str | Path):
        given["connection" if str(source).lower().startswith(_CONNECTION_PREFIXES) else "file"] = str(source)
    try:
        parsed = validate(SourceOptions, given)
    except MigrateError as error:
        raise UsageError(error.mistakes) from None
    return parsed.model_copy(update={"connection": source}) if is_connection(source) else parsed


def is_connection(source: Any) -> bool:
    """An open DB-API connection. The class is asked, since a frame offers its columns as attributes."""
    return all(hasattr(type(source), name) for name in ("cursor", "commit"))


def _checked_file_kind(options: SourceOptions, folder: Path, may_be_empty: bool) -> SourceKind:
    path = folder / str(options.file)
    if not may_be_empty and path.is_file() and holds_nothing(path):
        raise MigrateError(
            "is empty, as after a failed transfer. Copy it again."
            " If it may be empty, give the source `expect: 0+` in the mapping.",
            Place(path),
        )
    return SOURCE_KINDS[file_type_of(path, options, folder)]


def _check_options(
    options: SourceOptions, called: str, taken: frozenset[str], lacking: tuple[str, str] | None = None
) -> None:
    options.refuse_written_secrets()
    given = {name for name in SourceOptions.model_fields if getattr(options, name) is not None}
    mistakes = Mistakes()

    def refuse(name: str, problem: str) -> None:
        mistakes.add(problem, getattr(getattr(options, name), "place", options.place))

    for name in sorted(given - taken):
        refuse(name, f"`{name}` does not apply to {called}. Remove it.")
    if options.ccsid and options.encoding:
        refuse("encoding", "`ccsid` and `encoding` say the same thing. Keep one.")
    if lacking:
        refuse(*lacking)
    try:
        mistakes.raise_any()
    except MigrateError as error:
        raise (error if options.place.line else UsageError(error.mistakes)) from None


def keyed(source: Source, name: str, options: SourceOptions) -> Source:
    schema, mistakes = replace(source.schema, name=name), Mistakes()
    key = schema.key if options.key is None else columns_named("key", options.key, schema, mistakes)
    ignored = columns_named("ignore", options.ignore or [], schema, mistakes)
    sensitive = _sensitive_columns(options.sensitive or [], schema, mistakes)
    if options.unique and not key and not options.key:
        mistakes.add(f"source {name} has no key to be unique. Give its `key`.", options.place)
    if mistakes.found:
        source.close()
        mistakes.raise_any()
    unique = options.unique if options.unique is not None else options.key is not None or schema.unique
    source.own_key, source.ignored = (schema.key, schema.unique), ignored
    source.schema = replace(schema, key=key, unique=unique and bool(key))
    mark_sensitive(source, sensitive)
    return source


def mark_sensitive(source: Source, columns: Collection[str]) -> None:
    """With the fields of a record that lie over the same bytes, as REDEFINES gives them."""
    fields = source.declared_fields if source.is_own_snapshot else ()
    hidden = [field for field in fields if field.name in columns]
    over = [one.name for one in fields for other in hidden if one.overlaps(other)]
    source.schema = source.schema.with_sensitive({*columns, *over})


def _sensitive_columns(names: list[Text], schema: Schema, mistakes: Mistakes) -> list[str]:
    """Where one list serves many tables, `*.COLUMN` is that column of any table that has it."""
    anywhere = [schema.find(name.removeprefix(ANY_TABLE)) for name in names if name.startswith(ANY_TABLE)]
    own = columns_named("sensitive", [name for name in names if not name.startswith(ANY_TABLE)], schema, mistakes)
    return [*own, *(column.name for column in anywhere if column)]


def columns_named(option: str, names: list[Text], schema: Schema, mistakes: Mistakes) -> tuple[str, ...]:
    """As the columns spell themselves."""
    found: list[str] = []
    for name in names:
        if (column := schema.find(name)) is None:
            mistakes.add(f"`{option}`: {schema.name} has no column {name}. {nearest(name, schema.names)}", name.place)
        elif column.name in found:
            mistakes.add(f"`{option}` names {column.name} twice. Keep one.", name.place)
        else:
            found.append(column.name)
    return tuple(found)
