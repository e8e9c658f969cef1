"""The layouts and logical files among a folder's files."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from migrate.core import MigrateError, load_yaml
from migrate.layout import (
    YAML_SUFFIXES,
    Language,
    Layout,
    described_tables,
    language_of,
    layout_yaml,
    load_layout,
    member_name,
    other_source,
    read_logical_file,
    read_references,
)
from migrate.sources.library.contents import Library
from migrate.sources.library.file_names import only_start_alike, table_names

# Where a table is described twice. YAML is what a person corrects, and DDS is what the host compiles.
_PREFERRED = ("YAML", Language.DDS, "listing", Language.SQL, Language.COBOL, Language.FDF)


@dataclass(frozen=True)
class TableDescription:
    path: Path
    kind: str
    read: Callable[[], Layout]
    is_alone: bool = True  # in its file

    @property
    def text(self) -> str:
        with suppress(MigrateError):  # opening the table tells of it
            return self.read().text
        return ""

    @cached_property
    def record_length(self) -> int | None:
        with suppress(MigrateError):
            return self.read().length
        return None


class Descriptions:
    def __init__(self, library: Library, scratch: Path) -> None:
        self._library, self._scratch = library, scratch
        self._by_table: dict[str, list[TableDescription]] = {}
        self._paths: dict[Path, None] = {}
        self._taken: set[str] = set()
        self._used: set[Path] = set()
        self._outranked: set[Path] = set()

    def add(self, paths: list[Path]) -> list[Path]:
        """Returns the files that are no source text. What is added first is preferred."""
        others, found = [], []
        for path in paths:
            try:
                if not path.is_file() or (own := self._tables_in(path)) is None:
                    others.append(path)
                else:
                    found += own
            except MigrateError as error:
                self._library.failures += error.mistakes
        found.sort(key=lambda pair: pair[1].path.stem.upper() != pair[0].upper())  # ORDER.cpy before ORDER-LINES.cpy
        for name, description in sorted(found, key=lambda pair: _PREFERRED.index(pair[1].kind)):
            self._by_table.setdefault(name.upper(), []).append(description)
            self._paths[description.path] = None
        return others

    def take(self, table: str, name: str, data: Path | None = None) -> TableDescription | None:
        """The best description that has that name. Its references are noted as the table's."""
        found = self._named(name.upper(), data)
        self._taken.add(name.upper())
        self._used.update(each.path for each in found[:1])
        self._outranked.update(each.path for each in found[1:])
        for dds in [each for each in found if each.kind == Language.DDS][:1]:
            with suppress(MigrateError):  # if it is the layout, opening the table tells of it
                references = read_references(dds.path)
                self._library.declarations.references |= {(table.upper(), a): b for a, b in references.items()}
        return found[0] if found else None

    def name_for(self, data: Path) -> str:
        """The name under which a data file is described. Empty if it is not."""
        return next((name for name in table_names(data) if self._named(name.upper(), data)), "")

    def _named(self, name: str, data: Path | None) -> list[TableDescription]:
        """A member goes by the first part of its file's name, which may be no more than a library's."""
        found = self._by_table.get(name, [])
        if data is None or member_name(data) != name:
            return found
        return [each for each in found if member_name(each.path) != name or not only_start_alike(data, each.path)]

    def unused(self) -> list[TableDescription]:
        """Those that have a file of their own."""
        best = (found[0] for found in self._by_table.values())
        return list({each.path: each for each in best if each.is_alone and each.path not in self._used}.values())

    def as_file(self, description: TableDescription) -> Path:
        """A source's layout is a file that describes one table."""
        if description.is_alone:
            return description.path
        path = self._scratch / f"{id(description)}.yaml"
        path.write_text(layout_yaml(description.read()), encoding="utf-8")
        return path

    def list_unused(self) -> None:
        referred = {file for file, _ in self._library.declarations.references.values()}
        for path in (path for path in self._paths if path not in self._used):
            if path in self._outranked:
                self._library.pass_over(path, "a second description of a table")
            else:
                is_reference = member_name(path) in referred
                self._library.pass_over(path, "a field reference file" if is_reference else "a layout without data")
        for name, (first, *_) in self._by_table.items():
            if not first.is_alone and first.path in self._used and name not in self._taken:
                self._library.pass_over(first.path / name, "a layout without data")

    def _tables_in(self, path: Path) -> list[tuple[str, TableDescription]] | None:
        """None for a file that may hold data."""
        if path.suffix.lower() in YAML_SUFFIXES:
            found, reason = list(_in_yaml(path)), "YAML that is no layout"
        elif other := other_source(path):
            found, reason = [], self._as_logical_file(path) if "logical" in other.name else other.name
        elif (tables := described_tables(path)) is None:
            return None
        else:
            kind = language_of(path) or "listing"
            reason = "SQL that creates no table" if kind is Language.SQL else "a listing of no physical file"
            is_alone = len(tables) == 1
            names = [path.stem] if is_alone and kind != "listing" else []  # beside the table's own
            names += [member_name(path)] * (kind is Language.COBOL)
            found = [
                (name, TableDescription(path, kind, table.read, is_alone))
                for table in tables
                if table.is_physical
                for name in dict.fromkeys(map(str.upper, [table.name, *names]))
            ]
        if not found:
            self._library.pass_over(path, reason)
        return found

    def _as_logical_file(self, path: Path) -> str:
        try:
            self._library.declarations.logical_files.append(read_logical_file(path))
        except MigrateError as error:
            return f"a logical file that cannot be read ({error.mistakes[0].problem.rstrip('.')})"
        return "a logical file, of which only keys and joins are used"


def _in_yaml(path: Path) -> Iterator[tuple[str, TableDescription]]:
    """YAML that cannot be read may be a layout, and then its table must not be read without it."""
    with suppress(MigrateError):
        document = load_yaml(path)
        if not (isinstance(document, dict) and "fields" in document):
            return
    yield path.stem, TableDescription(path, "YAML", partial(load_layout, path))
