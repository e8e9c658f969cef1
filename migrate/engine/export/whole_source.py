"""Copies a source into one file, and lists what could not be read."""

import csv
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.codec import is_valid, single, to_arrow, to_numpy
from migrate.core import (
    MigrateError,
    Place,
    UsageError,
    as_text,
    map_ahead,
    masked,
    masking_quotes,
    replacing,
    writing_to,
)
from migrate.layout import Column
from migrate.sources import InputAccount, Source, redefined_columns
from migrate.targets import TableFormat, TableWriter, csv_header, table_writer

_EXAMPLES = 10


@dataclass(frozen=True)
class Damaged:
    row: int  # 1-based, in the source
    column: str | None  # None where the whole row is unreadable
    value: str  # as stored; bytes in hex
    reason: str


@dataclass(frozen=True)
class ExportResult:
    """True if the file holds every value of the source."""

    file: Path
    read: int
    written: int
    damaged: int  # values that are NULL in the file, and rows that are not in it
    examples: tuple[Damaged, ...]  # the first few of them
    damage_file: Path | None  # all of them
    facts: dict[str, Any]  # how the source was read
    seconds: float
    account: InputAccount = field(default_factory=InputAccount)
    redefined: tuple[str, ...] = ()  # the columns among `examples` whose bytes another field also reads

    @property
    def rejected(self) -> int:
        return self.read - self.written

    def __bool__(self) -> bool:
        return not self.damaged


def export_source(source: Source, path: Path, format: TableFormat, progress: Callable[[int], None]) -> ExportResult:
    started, damage_path = time.perf_counter(), path.with_name(f"{path.name}.damaged.csv")
    for written in (path, damage_path):
        if written.exists() and any(written.samefile(file) for file in source.files):
            raise UsageError("is the source itself. Export to another name.", Place(written))
    if not source.names:
        raise UsageError("`ignore` leaves no column to export.")
    columns = [column for column in source.schema.columns if column.name not in source.ignored]
    copier = _Copier(progress)
    with writing_to(path, "Check the path."):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            with table_writer(partial, format, columns) as writer, masking_quotes(bool(source.schema.sensitive)):
                _list_damage(damage_path, copier.copy(source, writer))  # first, so the file is never without it
            if format == "csv" and copier.has_null_row and not _shows_nulls(partial):
                _quote_header(partial, columns)
        if not copier.damaged:
            damage_path.unlink(missing_ok=True)
    listed, seconds = damage_path if copier.damaged else None, time.perf_counter() - started
    return ExportResult(
        path,
        copier.read,
        copier.written,
        copier.damaged,
        tuple(copier.examples),
        listed,
        source.facts(),
        seconds,
        source.account(),
        redefined_columns(source, {each.column for each in copier.examples}),
    )


def _shows_nulls(path: Path) -> bool:
    from migrate.sources import open_argument

    try:
        with closing(open_argument(path, file_type="csv", separator=",", encoding="utf-8", header=1)) as written:
            return bool(written.facts()["empty_cells"] == "null")
    except MigrateError:
        return False


def _quote_header(path: Path, columns: list[Column]) -> None:
    """Only needless quotes tell a reader that a row of commas is a row of NULLs, and these rows have none."""
    with replacing(path) as partial, path.open("rb") as plain, partial.open("wb") as quoted:
        quoted.write(csv_header(columns, quoted=True))
        plain.seek(len(csv_header(columns)))
        shutil.copyfileobj(plain, quoted)


def _has_null_row(values: pa.RecordBatch) -> bool:
    columns = values.columns
    return all(column.null_count for column in columns) and not reduce(np.logical_or, map(is_valid, columns)).all()


def _list_damage(path: Path, damage: Iterator[Damaged]) -> None:
    if (first := next(damage, None)) is None:
        return
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        listing = csv.writer(file)
        listing.writerow(["row", "column", "value", "reason"])
        for found in chain([first], damage):
            listing.writerow([found.row, as_text(found.column or ""), as_text(found.value), found.reason])


class _Copier:
    def __init__(self, progress: Callable[[int], None]) -> None:
        self._progress = progress
        self.read = self.written = self.damaged = 0
        self.examples: list[Damaged] = []
        self.has_null_row = False

    def copy(self, source: Source, writer: TableWriter) -> Iterator[Damaged]:
        """Write every readable row, and yield the damage."""

        def prepare(stored: pa.RecordBatch) -> tuple[Any, int, int, pa.Table]:
            rows = source.decoder(stored, source.names)
            values, damage = rows.values, rows.damage
            if damage["column"].null_count:
                readable = np.ones(len(rows), np.bool_)
                readable[to_numpy(single(damage["row"]))[~is_valid(single(damage["column"]))]] = False
                values = values.filter(to_arrow(readable))
            if _has_null_row(values):
                self.has_null_row = True
            return writer.prepare(values), len(rows), values.num_rows, damage

        for prepared, read, written, damage in map_ahead(prepare, source.stored()):
            writer.write(prepared)
            for batch in damage.sort_by("row").to_batches(10_000):
                for row, column, value, reason in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    shown = masked(value or "", source.schema.is_sensitive(column))
                    found = Damaged(self.read + row + 1, column, shown, reason)
                    if len(self.examples) < _EXAMPLES:
                        self.examples.append(found)
                    yield found
            self.read += read
            self.written += written
            self.damaged += damage.num_rows
            self._progress(read)
