"""Files that hold a table for each record: an Excel workbook, and SQLite and DuckDB databases."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from migrate.core import MigrateError
from migrate.layout import Layout
from migrate.targets.delivery import Delivery, FinishedLoad
from migrate.targets.kinds.kind import TargetKind
from migrate.targets.options import TargetOptions
from migrate.targets.refusals import Refusal, Refused

if TYPE_CHECKING:
    from migrate.targets.read_back import ReadBack
    from migrate.targets.text_rows import Batches


class _SharedFile(TargetKind):
    def write(self, delivery: Delivery, load: FinishedLoad, paths: Mapping[str, Path]) -> dict[str, int]:
        from migrate.targets.tables import count_rows, record_batches

        rows = count_rows(delivery.protocol, load.types_path, list(paths))
        self.check_rows(rows)
        refusals: list[Refusal] = []
        for path in dict.fromkeys(paths.values()):
            layouts = [layout for layout in delivery.layouts if paths[layout.name] == path]
            names = [layout.name for layout in layouts]
            path.unlink(missing_ok=True)  # an interrupted run may have begun it
            try:
                self.write_file(path, layouts, record_batches(load.path, delivery.protocol, load.types_path, names))
            except Refused as refused:
                refusals += refused.refusals
        if refusals:
            raise Refused(refusals)
        return rows

    def check_rows(self, rows: Mapping[str, int]) -> None:
        """By record, before any is written."""

    def write_file(self, path: Path, layouts: Sequence[Layout], batches: "Batches") -> None:
        raise NotImplementedError


class WorkbookTarget(_SharedFile):
    name, called, suffixes = "xlsx", "an Excel workbook", (".xlsx",)

    def check(self, delivery: Delivery) -> None:
        from migrate.targets.workbook import check_sheet

        for layout in delivery.layouts:
            check_sheet(layout)

    def check_rows(self, rows: Mapping[str, int]) -> None:
        from migrate.targets.workbook import MOST_ROWS

        for record, count in rows.items():
            if count > MOST_ROWS:
                raise MigrateError(
                    f"there are {count:,} {record} records, and a sheet holds {MOST_ROWS:,}. Give the target"
                    f" `split: {{records: {MOST_ROWS}}}`, or deliver CSV."
                )

    def write_file(self, path: Path, layouts: Sequence[Layout], batches: "Batches") -> None:
        from migrate.targets.workbook import write_workbook

        write_workbook(path, layouts, batches)

    def first_line(self, options: TargetOptions) -> int:
        return 2

    def read_back(self, options: TargetOptions, path: Path, layout: Layout) -> "ReadBack":
        from migrate.targets.read_back import CellReadBack
        from migrate.targets.workbook import sheet_rows

        return CellReadBack(sheet_rows(path, layout.name), layout.schema.columns, keeps_null=False)


class SqliteTarget(_SharedFile):
    name, called, suffixes = "sqlite", "an SQLite file", (".sqlite", ".sqlite3")

    def check(self, delivery: Delivery) -> None:
        from migrate.targets.database_files import check_sqlite_table

        for layout in delivery.layouts:
            check_sqlite_table(layout)

    def write_file(self, path: Path, layouts: Sequence[Layout], batches: "Batches") -> None:
        from migrate.targets.database_files import write_sqlite

        write_sqlite(path, layouts, batches)

    def read_back(self, options: TargetOptions, path: Path, layout: Layout) -> "ReadBack":
        from migrate.targets.database_files import sqlite_rows
        from migrate.targets.read_back import CellReadBack

        return CellReadBack(sqlite_rows(path, layout.name), layout.schema.columns, keeps_null=True)


class DuckDbTarget(_SharedFile):
    name, called, suffixes = "duckdb", "a DuckDB file", (".duckdb",)

    def write_file(self, path: Path, layouts: Sequence[Layout], batches: "Batches") -> None:
        from migrate.targets.database_files import write_duckdb

        write_duckdb(path, layouts, batches)

    def read_back(self, options: TargetOptions, path: Path, layout: Layout) -> "ReadBack":
        from migrate.targets.database_files import duckdb_batches
        from migrate.targets.read_back import TextReadBack

        return TextReadBack.of_batches(duckdb_batches(path, layout.name), layout.schema.columns)
