"""The tables that a query can read: those of a folder, of a mapping, or of a run."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from migrate.compiler import REGISTRY, SymbolTable, symbol_table_of
from migrate.core import MigrateError, Mistake, Mistakes, Place, read_yaml_file
from migrate.mapping import bind, parse_mapping, source_with_parameters
from migrate.runtime import DerivedSource, Inputs, is_plan, open_sources
from migrate.sources import Library, LibraryTable, Source, mark_sensitive


@dataclass(frozen=True)
class Tables:
    """Only those that the query reads are opened."""

    openers: dict[str, Callable[[], Source]]
    files: list[Path]  # that a result must not replace
    symbols: SymbolTable = field(default_factory=lambda: SymbolTable(REGISTRY))
    failures: list[Mistake] = field(default_factory=list)  # of files that could have been tables


@dataclass(frozen=True)
class Room:
    """Where DuckDB works."""

    spill: Path
    memory: int


def names_in(query: str, names: list[str]) -> Iterator[str]:
    """Those that the text may name. It is not parsed, since that needs the names of their columns."""
    return (name for name in names if re.search(rf"(?<!\w){re.escape(name)}(?!\w)", query, re.IGNORECASE))


def library_tables(library: Library, *, has_sensitive: bool = False) -> Tables:
    """A query need not join two tables for one to show the other's sensitive values."""
    related: dict[str, set[str]] = {}
    if has_sensitive:
        from migrate.profiler import related_to_sensitive  # which other queries need not wait for

        related = related_to_sensitive(library)

    def open_one(table: LibraryTable) -> Source:
        mark_sensitive(source := table.open(), related.get(table.name, ()))
        return source

    openers: dict[str, Callable[[], Source]] = {table.name: partial(open_one, table) for table in library.tables}
    return Tables(openers, library.files, failures=library.failures)


def mapping_tables(path: Path, parameters: Mapping[str, str], room: Room, stack: ExitStack) -> Tables:
    """Its rules are not compiled, so they may still have mistakes."""
    if is_plan(path):
        raise MigrateError("is a plan. Name one of its mappings, or the folder of one step's run.", Place(path))
    parsed, mistakes = parse_mapping(read_yaml_file(path), path, parameters), Mistakes()
    spec, symbols = parsed.spec, symbol_table_of(parsed, REGISTRY, mistakes)
    if found := parsed.with_mistakes(mistakes.found):
        raise MigrateError(found)
    declared = {str(name): source_with_parameters(source, symbols.parameters) for name, source in spec.sources.items()}

    # Only all the sources together show where sensitive values go.
    has_sensitive = any(source.sensitive for source in declared.values())

    def open_one(name: str) -> Source:
        needed, mistakes = list(declared) if has_sensitive else [name], Mistakes()
        for each in needed:
            own = declared[each]
            built_on = f"{own.query if own.is_query else ''} {own.derived_from or ''}"
            needed += [other for other in names_in(built_on, list(declared)) if other not in needed]
        part = spec.model_copy(update={"sources": {a: b for a, b in spec.sources.items() if a in needed}})
        sources = open_sources(part, path.parent, Inputs(parameters), symbols, mistakes)
        for source in sources.values():
            stack.enter_context(closing(source))
            if isinstance(source, DerivedSource):
                source.read_from(sources, room.spill / name.encode().hex(), room.memory)
        mistakes.raise_any()
        if has_sensitive:
            mapping = bind(parsed, {a: b.schema for a, b in sources.items()}, [None] * len(spec.named_targets))
            for other, source in sources.items():
                mark_sensitive(source, mapping.schemas[other.upper()].sensitive)
        return sources[name]

    named = [file for source in declared.values() for file in (source.file, source.layout) if file]
    named += [target.protocol for target in spec.named_targets.values()]
    files = [path, *(path.parent / file for file in named)]
    return Tables({name: partial(open_one, name) for name in declared}, files, symbols)
