"""Files of records that a layout describes: dumps, fixed-width text, variable records and load files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.codec.arrays import Bytes
from migrate.codec.compact import Expander, expander_for
from migrate.codec.framing import STRETCH_BYTES, UNKNOWN, Stretch, read_bytes, split_file
from migrate.codec.framing_kernels import NO_TYPE
from migrate.core.errors import MigrateError, Place
from migrate.core.files import stamp_of, was_written_since
from migrate.layout.code_pages import code_page
from migrate.sources.options import SourceOptions
from migrate.sources.records.alphabet import SAMPLE_RECORDS, check_alphabet
from migrate.sources.records.decoder import RecordDecoder, store, stored_records
from migrate.sources.records.description import describe
from migrate.sources.records.formats import SAMPLE_BYTES, find_framing
from migrate.sources.source import BATCH_BYTES, Extraction, Source

_VARIABLE = ("rdw", "rdw-exclusive", "bdw")


def open_fixed(name: str, options: SourceOptions, folder: Path) -> Source:
    return FixedSource(name, folder / str(options.file), folder / str(options.layout), options)


class FixedSource(Source):
    def __init__(self, name: str, path: Path, layout_path: Path, options: SourceOptions) -> None:
        self.path, self.files = path, (path, layout_path)
        self.layout, self.types, self.wanted = describe(name, layout_path, options)
        self.schema, self.declared_fields = self.layout.schema, self.layout.fields
        self.decoder = RecordDecoder(self.layout, options.blank_numbers, options.low_values)
        self.compiler = options.compiler
        self.page, self.stamp = code_page(str(self.layout.encoding)), stamp_of(path)
        counted, occurs = bool(self.layout.most_items), self.layout.occurs
        self.framing = find_framing(path, self.types, self.page, options, compact=counted and occurs == "compact")
        self.compact = counted and (occurs == "compact" or (occurs is None and self.framing.format in _VARIABLE))
        self.expander = expander_for(self.layout, self.framing.format) if self.compact else None
        self.batch_rows = max(BATCH_BYTES // self.layout.length, 1)
        self._check_start()

    def stored(self) -> Iterator[pa.RecordBatch]:
        self._check_unchanged()
        if self.framing.format == "fixed" and self.expander:
            yield from self._compact_records(self.expander)
        elif self._is_plain():
            yield from self._plain_records()
        else:
            for stretch in split_file(self.path, self.framing, self.types):
                yield from self._wanted_records(stretch)
        self._check_unchanged()

    def snapshot(self, extraction: Extraction) -> Source:
        return self

    def facts(self) -> dict[str, Any]:
        facts = {"encoding": self.page.name, "record_format": self.framing.format, "record_length": self.layout.length}
        facts |= {"compiler": self.compiler} if self.compiler else {}
        return facts | ({"occurs": "compact" if self.compact else "full"} if self.layout.most_items else {})

    def _is_plain(self) -> bool:
        """Whether the file is nothing but the layout's records, end to end."""
        [first, *others] = self.types.types
        return self.framing.format == "fixed" and not others and not first.marks and first.length == self.layout.length

    def _plain_records(self) -> Iterator[pa.RecordBatch]:
        step = self.batch_rows * self.layout.length
        for offset in range(self.framing.start, self.framing.end, step):
            data = read_bytes(self.path, offset, min(step, self.framing.end - offset))
            yield store(data.reshape(-1, self.layout.length))

    def _compact_records(self, expander: Expander) -> Iterator[pa.RecordBatch]:
        offset, number = self.framing.start, 1
        while offset < self.framing.end:
            data = read_bytes(self.path, offset, min(STRETCH_BYTES, self.framing.end - offset))
            records, used, miscounted = expander.unmarked(data, min(self.batch_rows, len(data)))
            offset, number = offset + used, number + len(records)
            if miscounted or not used:
                problem = "has a count that is damaged or out of range" if miscounted else "is cut short"
                raise MigrateError(
                    f"record {number:,}, at byte {offset:,}, {problem}, so the records after it cannot be found."
                    " Check the layout, and whether `occurs` should be full.",
                    Place(self.path),
                )
            yield store(records)

    def _wanted_records(self, stretch: Stretch) -> Iterator[pa.RecordBatch]:
        """A line of no known type may have been one of them, so it is a damaged row."""
        unknown = (stretch.types == UNKNOWN) & (stretch.lengths > 0)
        wanted = np.flatnonzero((stretch.types == self.wanted) | unknown)
        most = next(kind.length for kind in self.types.types if kind.index == self.wanted)
        for first in range(0, len(wanted), self.batch_rows):
            rows = wanted[first : first + self.batch_rows]
            lengths = stretch.lengths[rows]
            if self.expander:
                records, found = self.expander.marked(stretch.data, stretch.starts[rows], lengths)
                lengths = np.where(found, lengths, self.layout.length)
            else:
                records, found = stretch.records(rows, self.layout.length, most)
            found[unknown[rows]] = NO_TYPE
            yield store(records, lengths, found)

    def _check_start(self) -> None:
        size, length = self.framing.end - self.framing.start, self.types.length
        if self.framing.format != "fixed" or self.expander or length is None or size % length == 0:
            if self._is_plain() and not self.expander:
                check_alphabet(self.path, self._first_records(SAMPLE_RECORDS), self.layout)
            elif size:
                self._check_first_stretch()
            return
        # Text mode changes the size too, and is then the cause to name.
        for count in (SAMPLE_RECORDS, 1):
            check_alphabet(self.path, self._first_records(count), self.layout)
        raise MigrateError(
            f"has {size:,} bytes: {size // length:,} records of {length} bytes, with a remainder of {size % length}."
            " Check that the layout is this file's, and that the transfer was binary and complete. For a header or"
            " trailer, give skip_start or skip_end"
            + ("; for items that are left out, `occurs: compact`." if self.layout.most_items else "."),
            Place(self.path),
        )

    def _check_first_stretch(self) -> None:
        if self.framing.format == "fixed" and self.expander:
            records = stored_records(next(self._compact_records(self.expander)))
        else:
            stretch = next(split_file(self.path, self.framing, self.types, SAMPLE_BYTES + 4 * self.layout.length))
            batches = self._wanted_records(stretch)
            records = next(map(self._unpadded, batches), np.empty((0, self.layout.length), np.uint8))
        check_alphabet(self.path, records, self.layout)

    def _unpadded(self, stored: pa.RecordBatch) -> Bytes:
        """The blanks that short records were given say nothing of the file's alphabet."""
        lengths = np.frombuffer(stored["length"].buffers()[1], np.int64)[:SAMPLE_RECORDS]
        return stored_records(stored)[:SAMPLE_RECORDS] * (np.arange(self.layout.length) < lengths[:, None])

    def _first_records(self, count: int) -> Bytes:
        length = self.types.length or self.layout.length
        count = min(count, self.batch_rows, (self.framing.end - self.framing.start) // length)
        return read_bytes(self.path, self.framing.start, count * length).reshape(-1, length)[:, : self.layout.length]

    def _check_unchanged(self) -> None:
        if was_written_since(self.path, self.stamp):
            raise MigrateError(
                "changed while it was read. Wait for its transfer to end, and run again.", Place(self.path)
            )
