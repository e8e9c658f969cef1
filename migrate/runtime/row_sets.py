"""The rows that an evaluation is given, and those that it finds at each level."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, Mask
from migrate.runtime.faults import NO_FAULTS, Faults
from migrate.runtime.indexes import rows_of


@dataclass(frozen=True)
class StagedRows:
    """The rows of one entry's source that were sent to a partition."""

    stored: pa.RecordBatch | None  # None if there are no rows
    rows: Indexes  # 0-based, in the source
    entities: Indexes
    ids: Indexes  # by which child rows name them
    parents: Indexes

    @classmethod
    def alone(cls, stored: pa.RecordBatch, first_row: int) -> Self:
        """A batch straight from its source."""
        rows = np.arange(first_row, first_row + len(stored))
        return cls(stored, rows, rows, rows, rows)

    def of(self, entities: Indexes) -> "StagedRows":
        """Those that belong to these entities."""
        if self.stored is None or not len(own := np.flatnonzero(np.isin(self.entities, entities))):
            return NO_ROWS
        columns = (values[own] for values in (self.rows, self.entities, self.ids, self.parents))
        return StagedRows(rows_of(self.stored, own), *columns)


NO_ROWS = StagedRows(None, *[np.empty(0, np.int64)] * 4)


@dataclass(frozen=True)
class Frame:
    size: int
    up: Indexes | None = None  # each row's row in the level above; they never decrease, bar a sort within one parent
    picks: Indexes | None = None  # of a source: which of the staged rows; all if None
    stored: pa.RecordBatch | None = None
    places: Indexes | None = None  # of an `each`: 0-based, in the list
    items: pa.Array | None = None
    whole: bool = False  # its rows are those of the level above, all of them and in their order
    considered: Mask | None = None  # of a `where`: the rows above that no part of it ruled out
    refused: Faults = NO_FAULTS  # of an `each`: the rows above whose lists are too long
