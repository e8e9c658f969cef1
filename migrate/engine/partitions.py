"""Source rows, regrouped on disk so that each partition finds its own together."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec import Indexes, to_arrow, to_numpy
from migrate.compiler import Entry, SourceRows
from migrate.runtime import NO_ROWS, StagedRows, by_bucket, rows_of
from migrate.store import LINKS

ORPHANS_PER_PARTITION = 5_000
_MAPPED_FOR_A_RUN = 2**22  # the system maps far more of a file than is read

# A line for each run of rows that go to one partition: that partition, the part, its batch, the start and the count.
Runs = NDArray[np.int32]
_NO_RUNS: Runs = np.empty((0, 5), np.int32)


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
    """An entry's rows are in *parts*: pairs of files, each written by one task."""

    folder: Path
    size: int  # in entities
    memory: int  # that reading one may map
    driving: int  # how many of the entities are the driving source's rows
    slices: list[Slice] = field(default_factory=list)
    runs: dict[int, Runs] = field(default_factory=dict)  # by entry, in the order of their partitions
    _reserved: int = 0

    def reserve(self, rows: int) -> int:
        """The first of enough numbers for that many orphans, so that no task waits for another's count."""
        first = self.driving + self._reserved
        self._reserved += -(-rows // ORPHANS_PER_PARTITION) * ORPHANS_PER_PARTITION
        return first

    def add_entities(self, top: int, first: int, count: int) -> None:
        size, end = ORPHANS_PER_PARTITION if top else self.size, first + count
        self.slices += [Slice(top, start, min(start + size, end)) for start in range(first, end, size)]

    def add_parts(self, entry: Entry, parts: Sequence[Runs]) -> None:
        runs = np.concatenate([_NO_RUNS, *parts])
        self.runs[entry.number] = runs[np.argsort(runs[:, 0], kind="stable")]

    def links_of(self, entry: Entry) -> int:
        return int(self.runs[entry.number][:, 4].sum(dtype=np.int64))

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

    def write(self, entry: Entry, part: int, batches: Iterable[Links]) -> Runs:
        """Each batch is put in the order of its rows' partitions."""
        runs, staged = [_NO_RUNS], None
        rows_file, links_file = self._files(entry, part)
        with ExitStack() as closing:
            linked = closing.enter_context(pa.ipc.new_file(links_file, LINKS))
            for number, links in enumerate(batches):
                partitions = self.of(links.entities)
                order, cuts = by_bucket(partitions, int(partitions.max(initial=0)) + 1)
                columns = [values.take(order) for values in (links.rows, links.entities, links.ids, links.parents)]
                staged = staged or closing.enter_context(pa.ipc.new_file(rows_file, links.stored.schema))
                staged.write(rows_of(links.stored, links.places.take(order)))
                linked.write(pa.RecordBatch.from_arrays(list(map(to_arrow, columns)), schema=LINKS))
                met = np.flatnonzero(np.diff(cuts))
                lines = np.broadcast_arrays(met, part, number, cuts[met], np.diff(cuts)[met])
                runs.append(np.stack(lines, axis=1).astype(np.int32))
        return np.concatenate(runs)

    def load(self, piece: Slice, entries: Iterable[Entry], *, stored: bool = True) -> dict[SourceRows, StagedRows]:
        """Without `stored`, only their links."""
        return {entry.rows: self._staged(piece, entry, stored) for entry in entries if entry.source}

    def link_files(self, entry: Entry) -> list[str]:
        return [self._files(entry, part)[1] for part in np.unique(self.runs[entry.number][:, 1]).tolist()]

    def delete(self) -> None:
        for path in self.folder.glob("part-*.arrow"):
            with suppress(OSError):  # a cluster's worker may still have it open
                path.unlink()

    def _staged(self, piece: Slice, entry: Entry, stored: bool) -> StagedRows:
        if not len(runs := self._runs_of(entry.number, piece, piece)):
            return NO_ROWS
        rows, links = self._copied(entry, runs, 0) if stored else None, self._copied(entry, runs, 1)
        entities = to_numpy(links["entity"])
        wanted = (entities >= piece.first) & (entities < piece.end)
        if entry.number == piece.top:
            order = np.empty(len(piece), np.int64)
            order[entities[wanted] - piece.first] = np.flatnonzero(wanted)
        elif wanted.all():
            return StagedRows(rows, *map(to_numpy, links.columns))
        else:
            order = np.flatnonzero(wanted)
        return StagedRows(None if rows is None else rows_of(rows, order), *map(to_numpy, rows_of(links, order).columns))

    def _runs_of(self, entry: int, first: Slice, last: Slice) -> Runs:
        runs = self.runs.get(entry, _NO_RUNS)  # a later entry may not be staged yet
        start, end = (
            bisect_left(runs, each, key=itemgetter(0)) for each in (self.of(first.first), self.of(last.first) + 1)
        )
        return runs[start:end]

    def _copied(self, entry: Entry, runs: Runs, file: int) -> pa.RecordBatch:
        copies, at_once = [], self.memory // _MAPPED_FOR_A_RUN + 1
        for start in range(0, len(runs), at_once):
            mapped = []
            for part, own in groupby(runs[start : start + at_once].tolist(), itemgetter(1)):
                with pa.memory_map(self._files(entry, part)[file]) as source:
                    reader = pa.ipc.open_file(source)
                    mapped += [reader.get_batch(number).slice(first, count) for *_, number, first, count in own]
            copies.append(pa.concat_batches(mapped))
        return copies[0] if len(copies) == 1 else pa.concat_batches(copies)

    def _files(self, entry: Entry, part: int) -> tuple[str, str]:
        """Of its rows and of their links, which have the same batches."""
        stem = self.folder / f"part-{entry.number}-{part}"
        return f"{stem}-rows.arrow", f"{stem}-links.arrow"


def keep_links(parts: list[str], path: Path) -> None:
    """A worker's task: an entry's links in one file, for the audit."""
    with pa.ipc.new_file(str(path), LINKS) as writer:
        for part in parts:
            with pa.memory_map(part) as file:
                writer.write(pa.ipc.open_file(file).read_all())
