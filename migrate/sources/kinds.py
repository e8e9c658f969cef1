"""Every kind of source. Each imports its reader only when it is opened, which keeps the start of a command short."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from migrate.core import WORKBOOK_SUFFIXES
from migrate.sources.options import DatabaseOptions, FixedOptions, SourceOptions
from migrate.sources.source import Source

# From a source's name, its options, and the folder that its paths start from.
Opener = Callable[[str, SourceOptions, Path], Source]


@dataclass(frozen=True)
class SourceKind:
    called: str  # in messages
    options: frozenset[str]
    open: Opener
    suffixes: tuple[str, ...] = ()
    first_bytes: tuple[bytes, ...] = ()  # by which such a file is known, whatever its name
    has_own_types: bool = False  # if not, a layout or the text of its cells gives its values their types
    # The remedy, if these options are not enough: the option to point at, and the sentence.
    lacks: Callable[[SourceOptions], tuple[str, str] | None] = lambda options: None

    @property
    def has_records(self) -> bool:
        return "record_format" in self.options

    @property
    def has_cells(self) -> bool:
        return "header" in self.options

    @property
    def has_sheets(self) -> bool:
        return "sheet" in self.options


def _open_fixed(name: str, options: SourceOptions, folder: Path) -> Source:
    from migrate.sources.copybook_comp import with_compiler
    from migrate.sources.fixed import open_fixed

    return open_fixed(name, with_compiler(name, options, folder), folder)


def _lacks_layout(options: SourceOptions) -> tuple[str, str] | None:
    if options.layout:
        return None
    return "file", "a fixed file needs a `layout`. Name its DDS, copybook or YAML layout."


def _open_cells(file_type: str, name: str, options: SourceOptions, folder: Path) -> Source:
    from migrate.sources.cells import open_cells

    return open_cells(name, folder / str(options.file), file_type, options, folder)


def _open_parquet(name: str, options: SourceOptions, folder: Path) -> Source:
    from migrate.sources.parquet import ParquetSource

    return ParquetSource(name, folder / str(options.file))


def _open_database(name: str, options: SourceOptions, folder: Path) -> Source:
    from migrate.sources.database import DatabaseSource

    return DatabaseSource(options, folder)


def _lacks_table(options: SourceOptions) -> tuple[str, str] | None:
    if (options.table is None) != (options.query is None):
        return None
    return "connection", "a database source needs a `table` or a `query`. Give one of them."


def _open_plugin(name: str, options: SourceOptions, folder: Path) -> Source:
    from migrate.sources.plugin import PluginSource

    return PluginSource(name, options, folder)


ANY_SOURCE = frozenset({"key", "unique", "ignore", "sensitive"})
_FILE = ANY_SOURCE | {"file", "file_type"}
_TEXT = {"ccsid", "encoding", "low_values"}
_CELLS = {"layout", "header", "footer", "empty_cells", "decimal", "date_order"}

SOURCE_KINDS = {
    "fixed": SourceKind(
        "a fixed file", _FILE | _TEXT | {"layout", *FixedOptions.model_fields}, _open_fixed, lacks=_lacks_layout
    ),
    "csv": SourceKind(
        "a delimited file",
        _FILE | _TEXT | _CELLS | {"separator", "quote", "escape", "multiline"},
        partial(_open_cells, "csv"),
        suffixes=(".csv", ".tsv", ".tab", ".psv", ".del"),
    ),
    "excel": SourceKind(
        "a workbook",
        _FILE | _CELLS | {"sheet"},
        partial(_open_cells, "excel"),
        suffixes=WORKBOOK_SUFFIXES,
        first_bytes=(b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"),
    ),
    "parquet": SourceKind(
        "a Parquet file",
        _FILE,
        _open_parquet,
        suffixes=(".parquet", ".pq"),
        first_bytes=(b"PAR1\x15",),  # a text file may start with the four letters too
        has_own_types=True,
    ),
    "database": SourceKind(
        "a database",
        ANY_SOURCE | _TEXT | {"layout", "blank_numbers", *DatabaseOptions.model_fields},
        _open_database,
        has_own_types=True,
        lacks=_lacks_table,
    ),
    "plugin": SourceKind(
        "a plug-in, whose own options go under `plugin_options`",
        ANY_SOURCE | {"file", "plugin", "plugin_options"},
        _open_plugin,
        has_own_types=True,
    ),
}
