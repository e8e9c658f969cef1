"""Rows by their hashes, so that a table can be compared with a load."""

from collections.abc import Sequence

import duckdb
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec import Mask, single, to_numpy

Hashes = NDArray[np.uint64]


class RowHashes:
    """Rows by a 64-bit digest of their values, each as often as it occurs."""

    def __init__(self, batches: Sequence[Hashes] = ()) -> None:
        self.hashes = np.sort(np.concatenate([np.empty(0, np.uint64), *batches]))

    def __len__(self) -> int:
        return len(self.hashes)

    def equals(self, other: "RowHashes") -> bool:
        return np.array_equal(self.hashes, other.hashes)

    def holds(self, other: "RowHashes") -> bool:
        return self.count_shared(other) == len(other)

    def without(self, other: "RowHashes") -> "RowHashes":
        """Each row of the other takes one equal row away."""
        return RowHashes([self.hashes[~other.has_each(self.hashes)]])

    def has_each(self, hashes: Hashes) -> Mask:
        """Of several equal rows, it has the first so many."""
        order = np.argsort(hashes, kind="stable")
        rising, found = hashes[order], np.zeros(len(hashes), np.bool_)
        here = np.searchsorted(self.hashes, rising, "right") - np.searchsorted(self.hashes, rising, "left")
        found[order] = np.arange(len(rising)) - np.searchsorted(rising, rising, "left") < here
        return found

    def count_shared(self, other: "RowHashes") -> int:
        values, counts = np.unique(other.hashes, return_counts=True)
        here = np.searchsorted(self.hashes, values, "right") - np.searchsorted(self.hashes, values, "left")
        return int(np.minimum(counts, here).sum())


class Digester:
    def __init__(self) -> None:
        self._database = duckdb.connect(config={"threads": 1})

    def __call__(self, columns: Sequence[pa.Array]) -> Hashes:
        names = [f"c{number}" for number in range(len(columns))]
        # With its length before it, no value can run into the next.
        parts = ", ".join(f"coalesce(length({name}::varchar) || ':' || {name}::varchar, '-')" for name in names)
        rows = self._database.from_arrow(pa.Table.from_arrays(list(columns), names))
        digests = rows.select(f"md5_number_lower(concat({parts}))").to_arrow_table()
        return to_numpy(single(digests.column(0)), np.uint64).copy()
