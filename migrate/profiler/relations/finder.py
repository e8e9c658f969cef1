"""The keys of some tables, and the relations between them."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np

from migrate.core import masked, writing_to
from migrate.profiler.relations.candidates import Candidate, Candidates
from migrate.profiler.relations.choice import choose
from migrate.profiler.relations.joins import join, written_keys
from migrate.profiler.relations.key_values import KeyedTable, keep
from migrate.profiler.relations.keys import Key, combined, find_keys
from migrate.profiler.table import CellTable
from migrate.sources import Declarations

ORPHANS_SHOWN = 10


@dataclass(frozen=True)
class Orphan:
    value: str  # several columns are joined by |
    count: int
    row: int  # the first that has it, from 1


@dataclass(frozen=True)
class Relation:
    child: str
    child_columns: tuple[str, ...]
    parent: str
    parent_columns: tuple[str, ...]
    rows: int  # of the child, that name a parent
    orphans: int  # those of them whose parent is missing
    without: int  # the child's other rows: NULL, blank, zero or damaged
    samples: tuple[Orphan, ...]  # the commonest
    evidence: tuple[str, ...]


@dataclass(frozen=True)
class Structure:
    keys: dict[str, list[Key]]  # by table, best first
    relations: list[Relation]


class StructureFinder:
    """Takes one table at a time, and keeps what it needs of each in a temporary folder."""

    def __init__(self, declarations: Declarations | None = None) -> None:
        self._declarations = declarations or Declarations()
        self._folder = TemporaryDirectory(prefix="migrate-", ignore_cleanup_errors=True)
        self._tables: dict[str, KeyedTable] = {}
        self._sensitive: set[tuple[str, str]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._tables.clear()
        self._folder.cleanup()

    def add(self, table: CellTable) -> list[Key]:
        """Returns its keys."""
        keys = find_keys(table, self._declarations.unique_keys(table.schema))
        self._sensitive |= {(table.schema.name, name) for name in table.schema.sensitive}
        with writing_to(self._folder.name, "Make room there, or set TMPDIR to another folder."):
            self._tables[table.schema.name] = keep(table, keys, Path(self._folder.name, str(len(self._tables))))
        return keys

    def structure(self) -> Structure:
        tables = sorted(self._tables.values(), key=lambda table: table.name)
        chosen = choose(Candidates(tables, self._declarations), len(tables))
        chosen.sort(key=lambda each: (each.child[0].table, [column.place for column in each.child]))
        return Structure({name: table.keys for name, table in self._tables.items()}, list(map(self._counted, chosen)))

    def _counted(self, found: Candidate) -> Relation:
        joined = join(found.child, found.parent)
        orphans = np.flatnonzero(joined.orphans)
        rows = joined.matched + len(orphans)
        _, first, counts = np.unique(
            combined([column.codes[orphans] for column in found.child]), return_index=True, return_counts=True
        )
        top = np.lexsort((first, -counts))[:ORPHANS_SHOWN]
        shown = orphans[first[top]]
        sensitive = any((column.table, column.name) in self._sensitive for column in [*found.child, *found.parent])
        values = [masked(key, sensitive) for key in written_keys(found.child, shown)]
        samples = zip(values, counts[top].tolist(), (shown + 1).tolist(), strict=True)
        evidence = [f"{joined.matched:,} of {rows:,} rows find a parent"]
        evidence += [clue.words for clue in found.by_values if clue.is_worth_saying]
        evidence += [clue.words for clue in found.by_description]
        if any(a.is_declared_text != b.is_declared_text for a, b in zip(found.child, found.parent, strict=True)):
            evidence += ["text is compared as a number"] * any(len(each.numbers) for each in found.parent)
        if as_numbers := int(joined.only_as_numbers.sum()):
            evidence.append(f"{as_numbers:,} match only as numbers, as 007 does 7")
        if found.rivals:
            evidence.append(f"{' and '.join(found.rivals[:3])} would fit as well")
        return Relation(
            found.child[0].table,
            tuple(column.name for column in found.child),
            found.parent[0].table,
            tuple(column.name for column in found.parent),
            rows,
            len(orphans),
            self._tables[found.child[0].table].rows - rows,
            tuple(Orphan(*sample) for sample in samples),
            tuple(evidence),
        )
