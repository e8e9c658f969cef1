"""Files of records that a layout describes: dumps, fixed-width text, variable records and load files."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from migrate.codec import BATCH_BYTES, Indexes, Mask
from migrate.core import MigrateError, Place, Text, stamp_of, start_of, was_written_since
from migrate.layout import UTF8, YAML_SUFFIXES, layout_yaml, looks_ebcdic, refuse_other_encoding
from migrate.sources.batches import StoredBatch
from migrate.sources.containers import refuse_container
from migrate.sources.options import SourceOptions
from migrate.sources.records import (
    ByteCounts,
    PlainBatch,
    RecordDecoder,
    RecordReader,
    RecordStorer,
    bytes_of,
    check_start,
    describe,
    hidden_nulls_note,
    no_encoding,
)
from migrate.sources.source import Extraction, InputAccount, Source


def open_fixed(name: str, options: SourceOptions, folder: Path) -> "FixedSource":
    path, layout_path = folder / str(options.file), folder / str(options.layout)
    refuse_container(path)
    start = start_of(path)
    settled: dict[str, Any] = {"empty_lines": options.empty_lines or "skip"}
    if start.startswith(codecs.BOM_UTF8):
        settled |= {"ccsid": None, "encoding": Text.at(UTF8, options.place)}
    source = FixedSource(name, path, layout_path, options.model_copy(update=settled), checked=True)
    if source.description.is_utf8_assumed and looks_ebcdic(start):
        raise no_encoding(name, options)
    check_start(source.reader, source.description)
    return source


def decoder_of(name: str, layout_path: Path, options: SourceOptions) -> RecordDecoder:
    """For stored rows whose file is gone."""
    return RecordDecoder.of(describe(name, layout_path, options).layout, options)


class FixedSource(Source):
    """A file that a run has read is opened again with its `options`, and is not `checked` again."""

    is_own_snapshot = True

    def __init__(
        self, name: str, path: Path, layout_path: Path, options: SourceOptions, *, checked: bool = False
    ) -> None:
        self.path, self.files, self.options, self.checked = path, (path, layout_path), options, checked
        self.stamp = stamp_of(path)
        self.description = describe(name, layout_path, options)
        self.layout = self.description.layout
        self.decoder = decoder = RecordDecoder.of(self.layout, options)
        self.nulls = decoder.nulls
        self.schema, self.declared_fields = self.nulls.schema_of(self.layout), self.layout.fields
        self.reader = RecordReader(path, self.description, options, max(BATCH_BYTES // self.layout.length, 1))
        self._counts: ByteCounts | None = None

    def stored(self) -> Iterator[pa.RecordBatch]:
        with self._counting() as counts:
            yield from map(self._storer, self.reader.read(counts))

    def batches(self) -> list[StoredBatch] | None:
        if not self.reader.is_plain:
            return None
        with self._counting() as counts:
            path, store = self.path.resolve(), self._storer
            return [PlainBatch(path, offset, rows, store) for offset, rows in self.reader.plain_extents(counts)]

    def stored_at(self, rows: Indexes) -> Iterator[pa.RecordBatch]:
        if self.reader.is_plain:
            return map(self._storer, self.reader.plain_records_at(rows))
        return super().stored_at(rows)

    def records_at(self, rows: Indexes) -> Iterator[bytes]:
        return self.reader.bytes_at(rows, self._hidden)

    def snapshot(self, extraction: Extraction) -> Source:
        return self

    def how_to_reopen(self) -> tuple[bytes, dict[str, str | list[str]]]:
        path = self.files[1]
        # DDS and copybooks can draw on other files, so what was made of them is kept.
        layout = path.read_bytes() if path.suffix.lower() in YAML_SUFFIXES else layout_yaml(self.layout).encode()
        given = {name: value for name, value in self.options if value is not None and name not in ("file", "layout")}
        return layout, {name: value if isinstance(value, list) else str(value) for name, value in given.items()}

    def facts(self) -> dict[str, Any]:
        reader = self.reader
        facts = {
            "encoding": reader.page.name,
            "record_format": reader.framing.format,
            "record_length": self.layout.length,
            "compiler": self.options.compiler,
            "occurs": ("compact" if reader.compact else "full") if self.layout.most_items else None,
            "widths": reader.widths and reader.widths.unit,
        }
        return {name: value for name, value in facts.items() if value}

    def account(self) -> InputAccount:
        hiding = [field for field in self.nulls.hiding(self.layout) if field.name not in self.ignored]
        notes = (*map(str, self.layout.notes), *([hidden_nulls_note(hiding)] if hiding else []))
        if self.reader.may_be_cut:
            notes += ("The last line is short and has no line end. Check that the transfer was complete.",)
        return self._counts.account(self.stamp.size, notes) if self._counts else InputAccount(notes=notes)

    @property
    def _hidden(self) -> Mask | None:
        """The bytes of ignored fields that no other field needs."""
        if not self.ignored:
            return None
        needed = {name.upper() for field in self.layout.fields for name, _ in (*field.needs, *field.when)}
        hidden = {name for name in self.ignored if name.upper() not in needed}
        kept = [field for field in self.layout.column_fields if field.name not in hidden]
        return bytes_of(self.layout.column_fields, self.layout) & ~bytes_of(kept, self.layout)

    @property
    def _storer(self) -> RecordStorer:
        return RecordStorer(self.path, self.layout, self.reader.types.blank, self._hidden, self.checked)

    @contextmanager
    def _counting(self) -> Iterator[ByteCounts]:
        """A pass over all records, which gives the account."""
        self._check_unchanged()
        if self.description.is_utf8_assumed and not self._counts:
            remedy = "If that is right, give `encoding: windows-1252`; otherwise give its `encoding` or `ccsid`."
            refuse_other_encoding(self.path, remedy, part=range(self.reader.framing.start, self.reader.framing.end))
        yield (counts := ByteCounts(self.layout, self.reader.framing, self.reader.types))
        self._check_unchanged()
        self._counts = counts

    def _check_unchanged(self) -> None:
        if was_written_since(self.path, self.stamp):
            raise MigrateError(
                "changed while it was read. Wait for its transfer to end, and run again.", Place(self.path)
            )
