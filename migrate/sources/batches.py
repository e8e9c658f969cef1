"""Batches of stored rows that any process can read by itself, and so many processes at once."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from migrate.core import MigrateError, Place

EXTRACT_AGAIN = "Run without --snapshot and --resume, to copy the source again."


class StoredBatch(Protocol):
    """It is sent to workers, so it is small and can be pickled."""

    @property
    def path(self) -> Path: ...

    @property
    def rows(self) -> int: ...

    def read(self) -> pa.RecordBatch: ...


@dataclass(frozen=True)
class ArrowBatch:
    path: Path
    number: int
    rows: int

    def read(self) -> pa.RecordBatch:
        try:
            with pa.OSFile(str(self.path)) as file:
                batch = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False)).get_batch(self.number)
        except (OSError, ValueError, pa.ArrowException):
            raise changed_snapshot(self.path) from None
        if len(batch) != self.rows:
            raise changed_snapshot(self.path)
        return batch


def batches_of(path: Path) -> list[StoredBatch]:
    """Of an Arrow file. Only its first column is read, to count the rows."""
    try:
        with pa.OSFile(str(path)) as file:
            reader = pa.ipc.open_file(file, options=pa.ipc.IpcReadOptions(use_threads=False, included_fields=[0]))
            counts = [len(reader.get_batch(number)) for number in range(reader.num_record_batches)]
    except (OSError, pa.ArrowException):
        raise changed_snapshot(path) from None
    return [ArrowBatch(path.resolve(), number, rows) for number, rows in enumerate(counts)]


def spooled(stored: Iterable[pa.RecordBatch], path: Path) -> list[StoredBatch]:
    """Copies rows that can only be read in turn, or only on this machine."""
    batches: list[StoredBatch] = []
    with ExitStack() as closing:
        writer = None
        for number, batch in enumerate(stored):
            writer = writer or closing.enter_context(pa.ipc.new_file(str(path), batch.schema))
            writer.write(batch)
            batches.append(ArrowBatch(path, number, len(batch)))
    return batches


def changed_snapshot(path: Path) -> MigrateError:
    return MigrateError(f"is missing, or has changed since the snapshot was made. {EXTRACT_AGAIN}", Place(path))
