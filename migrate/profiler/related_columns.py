"""The columns of a library that hold a sensitive column's values under another name."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing, suppress

from migrate.core import MigrateError
from migrate.profiler.relations import Relation, StructureFinder
from migrate.profiler.table import read_table
from migrate.sources import Library

TableColumn = tuple[str, str]


def related_to_sensitive(library: Library) -> dict[str, set[str]]:
    """By table, its sensitive columns and those that relations join to any. It reads every table."""
    hidden: set[TableColumn] = set()
    with StructureFinder(library.declarations) as finder:
        for table in library.tables:
            with suppress(MigrateError), closing(table.open()) as source:  # its profile tells of the mistake
                hidden |= {(table.name, name) for name in source.schema.sensitive}
                finder.add(read_table(source))
        joined = joined_columns(finder.structure().relations)
    return spread_over(hidden, joined)


def joined_columns(relations: Iterable[Relation]) -> list[set[TableColumn]]:
    return [
        {(each.child, own), (each.parent, other)}
        for each in relations
        for own, other in zip(each.child_columns, each.parent_columns, strict=True)
    ]


def spread_over(columns: set[TableColumn], joined: list[set[TableColumn]]) -> dict[str, set[str]]:
    """By table, these columns and all that a chain of joined pairs leads to."""
    while reached := {column for pair in joined if pair & columns for column in pair - columns}:
        columns = columns | reached
    by_table = defaultdict(set)
    for name, column in columns:
        by_table[name].add(column)
    return by_table
