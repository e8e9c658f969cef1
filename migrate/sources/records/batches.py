"""From a fixed file's records to stored batches. Workers load this module."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Mask, read_bytes
from migrate.core import MigrateError, Place
from migrate.layout import Layout
from migrate.sources.records.decoder import StoredRecords
from migrate.sources.records.positions import bytes_of, format_positions


@dataclass(frozen=True)
class RecordStorer:
    path: Path  # as the user gave it
    layout: Layout
    blank: int
    hidden: Mask | None  # the bytes that are left behind
    checked: bool

    def __call__(self, records: StoredRecords) -> pa.RecordBatch:
        if self.checked:
            refuse_uncovered_data(self.path, self.layout, records, self.blank)
        return (records if self.hidden is None else records.without(self.hidden, self.blank)).stored()


@dataclass(frozen=True)
class PlainBatch:
    """Of records of one length that lie end to end, and so can be found without reading those before."""

    path: Path
    offset: int
    rows: int
    store: RecordStorer

    def read(self) -> pa.RecordBatch:
        data = read_bytes(self.path, self.offset, self.rows * self.store.layout.length)
        return self.store(StoredRecords(data.reshape(self.rows, -1)))


def refuse_uncovered_data(path: Path, layout: Layout, records: StoredRecords, blank: int) -> None:
    gaps = ~bytes_of(layout.fields, layout)
    if gaps.any():
        gaps[gaps] = ~np.isin(records.matrix[:, gaps][records.is_readable], (blank, 0)).all(axis=0)
    if gaps.any():
        raise MigrateError(
            f"has data at positions {format_positions(gaps)} of its records, which no field of the layout covers."
            " Add a field there, or a filler to pass it over.",
            Place(path),
        )
