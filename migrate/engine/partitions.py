"""Source rows, regrouped on disk so that each partition finds its own together."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes
from migrate.compiler import Entry, SourceRows
from migrate.engine.parts import NO_RUNS, Part, PartFiles, Runs
from migrate.runtime import NO_ROWS, StagedRows, by_bucket, rows_of

ORPHANS_PER_PARTITION = 5_000


@dataclass(frozen=True)
class Slice:
    """A run of entities, within one partition. Orphans are entities too, whose `top` is the entry that found them."""

    top: int
    first: int
    end: int

    def __len__(self) -> int:
        return self.end - self.first

    def halves(self) -> list["Slice"]:
        middle = (self.first + self.end) // 2
        return [Slice(self.top, self.first, middle), Slice(self.top, middle, self.end)]

    def __str__(self) -> str:
        if self.first < 0:
            return f"{len(self):,} deleted entities"
        return f"{len(self):,} orphans" if self.top else f"entities {self.first + 1:,} to {self.end:,}"


@dataclass(frozen=True)
class Links:
    """One stored batch, and the columns of LINKS that say where some of its rows go."""

    stored: pa.RecordBatch
    places: Indexes  # of those rows, in the batch
    rows: Indexes
    entities: Indexes
    ids: Indexes
    parents: Indexes


@dataclass
class Partitions:
    folder: Path
    size: int  # in entities
    driving: int  # how many of the entities are the driving source's rows
    slices: list[Slice] = field(default_factory=list)
    runs: dict[int, Runs] = field(default_factory=dict)  # by entry, in the order of their partitions
    schemas: dict[int, pa.Schema | None] = field(default_factory=dict)  # by entry, of its stored rows
    parts: dict[int, int] = field(default_factory=dict)  # how many each entry has

    @property
    def next_entity(self) -> int:
        """Where the next entry's orphans start."""
        beyond = self.slices[-1].end - self.driving if self.slices else 0
        return self.driving + -(-beyond // ORPHANS_PER_PARTITION) * ORPHANS_PER_PARTITION

    def add_entities(self, top: int, count: int) -> None:
        first, size = (self.next_entity, ORPHANS_PER_PARTITION) if top else (0, self.size)
        end = first + count
        self.slices += [Slice(top, start, min(start + size, end)) for start in range(first, end, size)]

    def add_parts(self, entry: Entry, parts: Sequence[Part]) -> None:
        runs = np.concatenate([NO_RUNS, *(part.runs for part in parts)])
        self.runs[entry.number], self.parts[entry.number] = runs[np.argsort(runs[:, 0], kind="stable")], len(parts)
        self.schemas[entry.number] = next((part.schema for part in parts if part.schema is not None), None)

    def files(self, entry: Entry) -> PartFiles:
        return PartFiles(self.folder, entry.number)

    def of(self, entities: Indexes | int) -> Indexes:
        """The partition of each entity."""
        if np.max(entities, initial=0) < self.driving:
            return np.floor_divide(entities, self.size)
        orphans = -(-self.driving // self.size) + (entities - self.driving) // ORPHANS_PER_PARTITION
        return np.where(entities < self.driving, entities // self.size, orphans)

    def only(self, slices: list[Slice]) -> Self:
        """All that a task needs to know for these slices, which follow one another."""
        runs = {entry: self._runs_of(entry, slices[0], slices[-1]) for entry in self.runs} if slices else {}
        return replace(self, slices=slices, runs=runs)

    def write(self, entry: Entry, part: int, batches: Iterable[Links]) -> Part:
        return self.files(entry).write(part, map(self._by_partition, batches))

    def load(self, piece: Slice, entries: Iterable[Entry], *, stored: bool = True) -> dict[SourceRows, StagedRows]:
        """Without `stored`, only their links."""
        return {entry.rows: self._staged(piece, entry, stored) for entry in entries if entry.source}

    def delete(self) -> None:
        for path in self.folder.glob("part-*"):
            with suppress(OSError):  # a cluster's worker may still have it open
                path.unlink()

    def _by_partition(self, links: Links) -> tuple[pa.RecordBatch, Indexes, Indexes]:
        partitions = self.of(links.entities)
        order, cuts = by_bucket(partitions, int(partitions.max(initial=0)) + 1)
        matrix = np.stack([links.rows, links.entities, links.ids, links.parents], axis=1)
        return rows_of(links.stored, links.places.take(order)), matrix.take(order, axis=0), cuts

    def _staged(self, piece: Slice, entry: Entry, stored: bool) -> StagedRows:
        if not len(runs := self._runs_of(entry.number, piece, piece)):
            return NO_ROWS
        files = self.files(entry)
        rows, links = files.rows(runs, self.schemas[entry.number]) if stored else None, files.links(runs)
        entities = links[1]
        wanted = (entities >= piece.first) & (entities < piece.end)
        if entry.number == piece.top:
            order = np.empty(len(piece), np.int64)
            order[entities[wanted] - piece.first] = np.flatnonzero(wanted)
        elif wanted.all():
            return StagedRows(rows, *np.ascontiguousarray(links))
        else:
            order = np.flatnonzero(wanted)
        return StagedRows(None if rows is None else rows_of(rows, order), *(column[order] for column in links))

    def _runs_of(self, entry: int, first: Slice, last: Slice) -> Runs:
        runs = self.runs.get(entry, NO_RUNS)  # a later entry may not be staged yet
        start, end = (
            bisect_left(runs, each, key=itemgetter(0)) for each in (self.of(first.first), self.of(last.first) + 1)
        )
        return runs[start:end]
