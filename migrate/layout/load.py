"""Reads a layout or a protocol from a file, in the format that its suffix names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from migrate.core import MigrateError, Mistakes, Place, load_yaml
from migrate.layout.copybook import copybook_name, read_copybook
from migrate.layout.ddl import read_tables
from migrate.layout.dds import read_dds
from migrate.layout.fdf import read_fdf
from migrate.layout.languages import Compiler, Language, language_of, other_source
from migrate.layout.listing import is_listing, read_listing
from migrate.layout.records import Layout, Protocol
from migrate.layout.source_text import member_name
from migrate.layout.yaml_reader import read_layout, read_protocol

YAML_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class DescribedTable:
    """It is read when it is asked for, so a mistake in one table leaves the file's others usable."""

    schema: str
    name: str
    place: Place
    read: Callable[[], Layout]
    is_physical: bool = True


def described_tables(
    path: Path, encoding: str | None = None, compiler: Compiler | None = "mainframe"
) -> list[DescribedTable] | None:
    """Of DDS, a copybook, SQL, an FDF or a column listing. None for any other file."""
    match language_of(path):
        case Language.DDS:
            return [DescribedTable("", member_name(path), Place(path), partial(read_dds, path, encoding))]
        case Language.FDF:
            return [DescribedTable("", member_name(path), Place(path), partial(read_fdf, path, encoding))]
        case Language.COBOL:
            read = partial(read_copybook, path, compiler, encoding=encoding)
            return [DescribedTable("", copybook_name(path), Place(path), read)]
        case Language.SQL:
            return [
                DescribedTable(each.schema, each.name, each.place, each.layout) for each in read_tables(path, encoding)
            ]
    if not is_listing(path):
        return None
    return [
        DescribedTable(each.schema, each.name, each.rows[0].place, each.layout, each.is_physical)
        for each in read_listing(path, encoding)
    ]


def load_layout(path: Path, compiler: Compiler | None = None) -> Layout:
    if path.suffix.lower() in YAML_SUFFIXES:
        return read_layout(load_yaml(path), path.stem)
    tables = described_tables(path, compiler=compiler or "mainframe")
    if not tables:
        raise MigrateError(_why_no_layout(path), Place(path))
    if len(tables) > 1:
        raise MigrateError(
            f"describes {len(tables)} tables, and a layout is one. `migrate inspect` writes a layout for each.",
            tables[1].place,
        )
    return tables[0].read()


def _why_no_layout(path: Path) -> str:
    if not path.is_file():
        return "is not a file. Check the path."
    if language_of(path) is Language.SQL:
        return "has no CREATE TABLE statement. Generate the table's SQL, and save that."
    if other := other_source(path):
        return other.problem
    return (
        "is not a layout. Name it for what it is: .yaml, .pf (DDS), .cpy (COBOL), .sql or .fdf. A listing from"
        " SYSCOLUMNS or DSPFFD needs the host's column names in its first row."
    )


def describes_tables(path: Path) -> bool:
    return language_of(path) is not None or is_listing(path)


def load_protocol(path: Path, mistakes: Mistakes | None = None) -> Protocol:
    return read_protocol(load_yaml(path), mistakes)


def load_description(path: Path, compiler: Compiler | None = None) -> Layout | Protocol:
    """What a source's `layout` names: a layout, or the protocol that the file was written under."""
    if path.suffix.lower() not in YAML_SUFFIXES:
        return load_layout(path, compiler)
    document = load_yaml(path)
    is_protocol = isinstance(document, dict) and "records" in document
    return read_protocol(document) if is_protocol else read_layout(document, path.stem)
