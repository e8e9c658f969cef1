"""One table in one CSV, JSON Lines or Parquet file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal, Protocol

import pyarrow as pa

from migrate.layout import Column, arrow_schema
from migrate.targets.text_rows import csv_header, csv_lines, json_lines

TableFormat = Literal["csv", "jsonl", "parquet"]
TABLE_FORMATS: dict[str, TableFormat] = {".csv": "csv", ".jsonl": "jsonl", ".parquet": "parquet"}

_ROW_GROUP_BYTES = 16 * 2**20
TEXT_ROWS = 16_384  # at a time, so that a column's text is still in the cache when the lines are joined


class TableWriter(Protocol):
    def prepare(self, batch: pa.RecordBatch) -> Any:
        """The work that several threads may do at once."""

    def write(self, prepared: Any) -> None: ...


@contextmanager
def table_writer(path: Path, format: TableFormat, columns: Sequence[Column]) -> Iterator[TableWriter]:
    with path.open("wb") as file:
        if format == "parquet":
            import pyarrow.parquet as pq

            with pq.ParquetWriter(file, arrow_schema(columns), compression="zstd") as parquet:
                writer = _ParquetWriter(parquet)
                yield writer
                writer.flush()
        else:
            yield _TextWriter(file, format, columns)


class _TextWriter:
    def __init__(self, file: BinaryIO, format: TableFormat, columns: Sequence[Column]) -> None:
        self._file, self._columns = file, columns
        self._lines = csv_lines if format == "csv" else json_lines
        if format == "csv":
            file.write(csv_header(columns))

    def prepare(self, batch: pa.RecordBatch) -> list[pa.Buffer]:
        starts = range(0, batch.num_rows, TEXT_ROWS)
        return [self._lines(batch.slice(start, TEXT_ROWS), self._columns) for start in starts]

    def write(self, prepared: list[pa.Buffer]) -> None:
        self._file.writelines(prepared)


class _ParquetWriter:
    """Gathers small batches, since each write makes a row group."""

    def __init__(self, parquet: Any) -> None:
        self._parquet = parquet
        self._held: list[pa.RecordBatch] = []
        self._held_bytes = 0

    def prepare(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return batch.cast(self._parquet.schema)

    def write(self, prepared: pa.RecordBatch) -> None:
        if prepared.num_rows:
            self._held.append(prepared)
            self._held_bytes += prepared.nbytes
        if self._held_bytes >= _ROW_GROUP_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._held:
            self._parquet.write_table(pa.Table.from_batches(self._held))
        self._held, self._held_bytes = [], 0
