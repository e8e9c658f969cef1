"""Reads a run's rejects.csv back."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from migrate.codec import Indexes, texts, to_arrow, to_numpy
from migrate.core import MigrateError, Place, as_text
from migrate.runtime import Reject

_TEXTS = ("source", "key", "record", "field", "value", "reason", "kind")
REJECTS = pa.schema([*((name, pa.string()) for name in _TEXTS), ("row", pa.int64())])

_BLOCK_BYTES = 2**23  # the longest line that can be read


def reject_batches(path: Path, **equal: str) -> Iterator[pa.RecordBatch]:
    """The lines whose named columns have those values."""
    try:
        with csv.open_csv(
            str(path),
            csv.ReadOptions(block_size=_BLOCK_BYTES, use_threads=False),
            csv.ParseOptions(newlines_in_values=True),
            csv.ConvertOptions(column_types=REJECTS, include_columns=REJECTS.names),
        ) as batches:
            for batch in batches:
                for name, value in equal.items():
                    batch = batch.filter(pc.is_in(batch[name], texts([as_text(value)])))
                yield batch
    except (OSError, pa.ArrowException):
        raise MigrateError("is missing, or no longer as the run wrote it. Restore it.", Place(path)) from None


def rejects_of(batch: pa.RecordBatch) -> list[Reject]:
    columns = [[unguarded(text) for text in batch[name].to_pylist()] for name in _TEXTS[:-1]]
    return [Reject(*line) for line in zip(*columns, batch["row"].to_pylist(), strict=True)]


def causes_of(path: Path, source: str, rows: Indexes) -> list[Reject]:
    """Of these rows, which count from 0."""
    batches = reject_batches(path, source=source, kind="cause")
    own = (batch.filter(to_arrow(np.isin(to_numpy(batch["row"]) - 1, rows))) for batch in batches)
    return [reject for batch in own for reject in rejects_of(batch)]


def unguarded(text: str) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    return text[1:] if text[:1] == "'" and as_text(text[1:]) == text else text
