"""Writes a source's rejected rows whole, to be repaired and read again."""

import errno
import time
import traceback
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from tempfile import gettempdir
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.audit import REJECTS, KeptSources, RecordedRun, RejectedRows, readable_names, reject_batches, rejects_of
from migrate.codec import Indexes, Rows, single, texts, to_arrow, to_numpy
from migrate.core import MigrateError, Place, UsageError, replacing, scratch_folder, write_text_cell, writing_to
from migrate.engine.export.whole_source import ExportResult
from migrate.layout import Column, Field, Kind, arrow_schema
from migrate.runtime import numbered
from migrate.sources import WITHHELD, FrameSource, RecordDecoder, Source, widened
from migrate.store import OWN_NAMES, Fate, subject_of
from migrate.targets import TABLE_FORMATS, as_exported, table_writer

ROW, REASON, UNREADABLE = "REJECT_ROW", "REJECT_REASON", "REJECT_UNREADABLE"
_SHEET_ROWS = 2**20 - 1


def export_rejected(run: RecordedRun, name: str, path: Path) -> ExportResult:
    started, name = time.perf_counter(), run.accounted(name)
    kept = KeptSources(run, [name])
    if not (source := kept.any_rows.get(name)):
        if run.result.sources[name].rejected:
            raise MigrateError(f"{kept.lost[name]} Put it back as it was, or run again.")
        source = FrameSource(name, arrow_schema(run.inputs.schema_of(name).columns).empty_table())
    rejected = np.flatnonzero(run.all_fates(name) == Fate.REJECTED)
    if source.is_own_snapshot:
        source.ignored = ()  # the file itself still has those columns
    _refuse_overwriting(run, source, path)
    with writing_to(path, "Check the path."):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            if (suffix := path.suffix.lower()) in TABLE_FORMATS:
                table = _RejectedTable(run, source, rejected)
                with table_writer(partial, TABLE_FORMATS[suffix], table.columns) as writer:
                    for batch in table.batches():
                        writer.write(writer.prepare(batch))
            elif suffix == ".xlsx":
                _write_workbook(_RejectedTable(run, source, rejected), partial)
            elif run.inputs.sources[name].options is not None:
                with partial.open("wb") as file:
                    file.writelines(_records(source, rejected))
            else:
                raise UsageError("should end in .csv, .xlsx, .jsonl or .parquet for this source.", Place(path))
    return ExportResult(path, len(rejected), len(rejected), 0, (), None, {}, time.perf_counter() - started)


def _refuse_overwriting(run: RecordedRun, source: Source, path: Path) -> None:
    folder = run.folder
    inputs = [Path(file.path) for seen in run.inputs.sources.values() for file in seen.files]
    own = [folder.path / name for name in [*OWN_NAMES, *run.result.checksums]]
    for taken in [*inputs, *source.files, Path(run.result.mapping), *own]:
        if path.resolve().is_relative_to(taken.resolve()):
            raise UsageError("is an input of the run, or a file of its own. Export to another name.", Place(path))


def _records(source: Source, rejected: Indexes) -> Iterator[bytes]:
    """Byte for byte, each with its line end or its length word."""
    if source.is_own_snapshot:
        return source.records_at(rejected)
    return source.records() if isinstance(source, RejectedRows) else iter(())


class _RejectedTable:
    """A column with a damaged value becomes text, so that the value can stand in its own cell as it was stored."""

    def __init__(self, run: RecordedRun, source: Source, rejected: Indexes) -> None:
        self.source, self.rejected, self.decoder = source, rejected, source.decoder
        self.names, columns = source.schema.names, source.schema.columns
        if isinstance(source.decoder, RecordDecoder):
            readable = readable_names(source)
            fields = [
                f if f.name in readable else Field(f.name, Kind.BYTES, f.width, offset=f.offset)
                for f in source.decoder.layout.fields
            ]
            layout = replace(source.decoder.layout, fields=tuple(fields))
            self.decoder = replace(source.decoder, layout=layout)
            columns = tuple(layout.named(name).column for name in self.names)
        self._source_columns = columns
        self.damaged = {name for _, rows in self._decoded() for name in rows.damage["column"].unique().to_pylist()}
        self.columns = [Column(each.name, pa.string()) if each.name in self.damaged else each for each in columns]
        added = [Column(ROW, pa.int64()), Column(REASON, pa.string()), Column(UNREADABLE, pa.string())]
        for column in added[: 3 if None in self.damaged else 2]:
            while column.name in (each.name.upper() for each in self.columns):  # a repaired file may be rejected again
                column = replace(column, name=f"{column.name}_")
            self.columns.append(column)
        lines = reject_batches(run.folder.rejects, source=source.schema.name)
        self._reasons = pa.Table.from_batches(lines, REJECTS).sort_by("row")

    def batches(self) -> Iterator[pa.RecordBatch]:
        for rows, decoded in self._decoded():
            damage: dict[str | None, list[str | None]] = {name: [None] * len(rows) for name in self.damaged}
            for each in decoded.damage.to_pylist():
                stored_as = each["value"] or ""
                is_hex = isinstance(self.decoder, RecordDecoder) and stored_as != WITHHELD
                damage[each["column"]][each["row"]] = f"x'{stored_as.replace(' ', '')}'" if is_hex else stored_as
            columns = [
                pc.coalesce(texts(damage[name]), as_exported(values)) if name in damage else values
                for name, values in zip(self.names, decoded.values.columns, strict=True)
            ]
            columns += [
                to_arrow(rows + 1),
                self._reasons_for(rows + 1),
                *([texts(damage[None])] if None in damage else []),
            ]
            yield pa.RecordBatch.from_arrays(columns, [column.name for column in self.columns])

    def _decoded(self) -> Iterator[tuple[Indexes, Rows]]:
        places = np.arange(len(self.rejected)) if isinstance(self.source, RejectedRows) else self.rejected
        for first, stored in numbered(self.source) if len(places) else ():
            here = slice(*np.searchsorted(places, [first, first + len(stored)]))
            if len(places[here]):
                rows = self.decoder(stored.take(to_arrow(places[here] - first)), self.source.names)
                yield self.rejected[here], widened(rows, replace(self.source.schema, columns=self._source_columns))

    def _reasons_for(self, rows: Indexes) -> pa.Array:
        start, end = np.searchsorted(to_numpy(single(self._reasons["row"])), [rows[0], rows[-1] + 1])
        reasons: dict[int, dict[str, None]] = defaultdict(dict)
        for batch in self._reasons.slice(start, end - start).to_batches():
            for each in rejects_of(batch):
                subject = subject_of(each.record, each.field, each.reason)
                reasons[each.row][f"{subject}: {each.reason}" if subject else each.reason] = None
        return texts(["; ".join(reasons[row]) for row in rows.tolist()])


def _write_workbook(table: _RejectedTable, path: Path) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    if len(table.rejected) > _SHEET_ROWS:
        raise UsageError(f"{len(table.rejected):,} rows are more than a sheet holds. Export to .csv or .parquet.")
    # The sheet is written to the temporary folder, and then compressed. Only that folder can fail in this block.
    content = BytesIO()
    try:
        with scratch_folder() as scratch:
            book = Workbook(content, {"constant_memory": True, "tmpdir": scratch})
            _fill(book, table)
            book.close()
    except (OSError, FileCreateError) as error:
        cause = error if isinstance(error, OSError) else error.args[0]
        state = "is full" if cause.errno in (errno.ENOSPC, errno.EDQUOT) else f"cannot be written: {cause.strerror}"
        traceback.clear_frames(cause.__traceback__)  # the half-made archive must close before `content` does
        raise MigrateError(
            f"the temporary folder {gettempdir()} {state}. Make room there, set TMPDIR, or export to .csv."
        ) from None
    path.write_bytes(content.getbuffer())


def _fill(book: Any, table: _RejectedTable) -> None:
    """Every cell is text, which a spreadsheet neither runs nor rounds."""
    sheet, text, line = book.add_worksheet("Rejected"), book.add_format({"num_format": "@"}), 1
    sheet.set_column(0, len(table.columns) - 1, 16, text)
    sheet.freeze_panes(1, 0)
    for place, column in enumerate(table.columns):
        write_text_cell(sheet, 0, place, column.name, book.add_format({"bold": True}))
    for batch in table.batches():
        for cells in zip(*(as_exported(values).to_pylist() for values in batch.columns), strict=True):
            for place, cell in enumerate(cells):
                if cell is not None and not write_text_cell(sheet, line, place, cell, text):
                    raise UsageError("a value or a row is longer than a sheet holds. Export to .csv or .parquet.")
            line += 1
