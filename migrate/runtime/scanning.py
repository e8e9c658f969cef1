"""One pass over a source's stored batches, evaluating a few nodes of one level."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, single, to_arrow, to_numpy
from migrate.compiler import Node, SourceRows
from migrate.core import one_ahead
from migrate.runtime.context import RuntimeContext
from migrate.runtime.evaluation import Evaluation
from migrate.runtime.row_sets import StagedRows
from migrate.sources import Source


def numbered(source: Source) -> Iterator[tuple[int, pa.RecordBatch]]:
    """Each batch, with the 0-based number of its first row."""
    first = 0
    for stored in one_ahead(source.stored()):
        if len(stored):
            yield first, stored
            first += len(stored)


def picked(batches: Iterable[tuple[int, pa.RecordBatch]], rows: Indexes) -> Iterator[tuple[Indexes, pa.RecordBatch]]:
    """From `numbered` batches: these rows, which are sorted, each batch of them with its numbers."""
    for first, stored in batches if len(rows) else ():
        if len(own := rows[slice(*np.searchsorted(rows, [first, first + len(stored)]))]):
            yield own, stored.take(to_arrow(own - first))


def scan(
    context: RuntimeContext, source: Source, level: SourceRows, nodes: Sequence[Node]
) -> Iterator[tuple[int, Evaluation]]:
    for first, stored in numbered(source):
        yield first, Evaluation(context, level, {level: StagedRows.alone(stored, first)}, only=nodes)


def hashes(context: RuntimeContext, columns: Sequence[pa.Array]) -> Indexes:
    """Equal rows have equal hashes. A whole number is its own."""
    if len(columns) == 1 and columns[0].type == pa.int64():
        return np.array(to_numpy(columns[0].fill_null(0) if columns[0].null_count else columns[0]))
    names = [f"c{place}" for place in range(len(columns))]
    context.sql.database.register("hashed", pa.Table.from_arrays(list(columns), names))
    found = context.sql.database.sql(f"SELECT hash({', '.join(names)}) FROM hashed").to_arrow_table(len(columns[0]) + 1)
    context.sql.database.unregister("hashed")
    return to_numpy(single(found.column(0)))


class KeyHashes:
    """Those of a run of a source's rows. They wait on disk, to be searched for repeats a share at a time."""

    _STEP = 2**21

    def __init__(self, path: Path, first_row: int = 0) -> None:
        self.path, self.first_row, self.count = path, first_row, 0
        self.ends: list[int] | None = []  # the first and last of each batch, as long as every batch rises
        path.write_bytes(b"")

    def add(self, hashed: Indexes) -> None:
        if self.ends is not None:
            rises = (hashed[1:] > hashed[:-1]).all()
            self.ends = self.ends + sorted({int(hashed[0]), int(hashed[-1])}) if rises else None
        self.count += len(hashed)
        with self.path.open("ab") as file:
            file.write(hashed.data)

    def __iter__(self) -> Iterator[tuple[int, Indexes]]:
        for first in range(0, self.count, self._STEP):
            yield self.first_row + first, np.fromfile(self.path, np.int64, self._STEP, offset=8 * first)


def shares_to_search(parts: Sequence[KeyHashes], memory: int, least: int = 1) -> int:
    """None for keys that rise from row to row, and so cannot repeat."""
    ends = (end for part in parts for end in part.ends or ())
    if all(part.ends is not None for part in parts) and all(one < other for one, other in pairwise(ends)):
        return 0
    return max(sum(part.count for part in parts) * 24 // memory + 1, min(least, len(parts)))


def repeated_rows(parts: Sequence[KeyHashes], share: int, shares: int) -> Indexes:
    """The rows whose hash is in this share, and is that of another row too."""
    held = np.concatenate([some if shares == 1 else some[spread(some, shares) == share] for _, some in chain(*parts)])
    held.sort()
    if not len(repeated := np.unique(held[1:][held[1:] == held[:-1]])):
        return repeated
    return np.concatenate([first + np.flatnonzero(np.isin(some, repeated)) for first, some in chain(*parts)])


def spread(hashed: Indexes, shares: int) -> Indexes:
    """Even shares, also of keys that are all multiples of some number."""
    return ((hashed * np.int64(0x2545F4914F6CDD1D)) >> 33) % shares
