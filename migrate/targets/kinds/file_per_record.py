"""A CSV or Parquet file for each record."""

from collections.abc import Generator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from migrate.layout import Layout
from migrate.targets.delivery import Delivery, FinishedLoad
from migrate.targets.kinds.kind import FILE_OPTIONS, TargetKind
from migrate.targets.options import CsvOptions, TargetOptions

if TYPE_CHECKING:
    from migrate.targets.read_back import ReadBack

_READ_BYTES = 2**20


class CsvTarget(TargetKind):
    name, called, suffixes = "csv", "a CSV file", (".csv",)
    options = FILE_OPTIONS | {"csv"}
    has_file_per_record = True

    def check(self, delivery: Delivery) -> None:
        from migrate.targets.csv_dialect import CsvDialect

        for layout in delivery.layouts:
            CsvDialect(_dialect(delivery.options), layout).start()

    def write(self, delivery: Delivery, load: FinishedLoad, paths: Mapping[str, Path]) -> dict[str, int]:
        from migrate.targets.tables import write_csv

        return write_csv(load.path, delivery.protocol, paths, load.types_path, _dialect(delivery.options))

    def first_line(self, options: TargetOptions) -> int:
        return 1 + _dialect(options).header

    def read_back(self, options: TargetOptions, path: Path, layout: Layout) -> "ReadBack":
        from migrate.targets.csv_dialect import CsvDialect
        from migrate.targets.read_back import TextReadBack

        def blocks() -> Generator[bytes, None, None]:
            with path.open("rb") as file:
                yield from iter(lambda: file.read(_READ_BYTES), b"")

        dialect = CsvDialect(_dialect(options), layout)
        return TextReadBack(blocks(), dialect.start(), lambda batch: dialect.lines(batch)[0], dialect.line_feed)


def _dialect(options: TargetOptions) -> CsvOptions:
    return options.csv or CsvOptions.model_validate({})


class ParquetTarget(TargetKind):
    name, called, suffixes = "parquet", "a Parquet file", (".parquet",)
    has_file_per_record = True

    def write(self, delivery: Delivery, load: FinishedLoad, paths: Mapping[str, Path]) -> dict[str, int]:
        from migrate.targets.tables import write_parquet

        return write_parquet(load.path, delivery.protocol, paths, load.types_path)

    def read_back(self, options: TargetOptions, path: Path, layout: Layout) -> "ReadBack":
        import pyarrow.parquet as pq

        from migrate.targets.read_back import TextReadBack

        def batches() -> Generator[pa.RecordBatch, None, None]:
            try:
                with pq.ParquetFile(path) as table:
                    yield pa.RecordBatch.from_pylist([], table.schema_arrow)
                    yield from table.iter_batches()
            except (OSError, pa.ArrowException):
                return  # the rows that are missing are reported

        return TextReadBack.of_batches(batches(), layout.schema.columns)
