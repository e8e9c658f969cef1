"""Finds a fixed file's rows, and brings each to the layout's size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from migrate.codec import (
    CHUNK_BYTES,
    EMPTY,
    UNKNOWN,
    Bytes,
    Expander,
    Indexes,
    Mask,
    RecordChunk,
    expander_for,
    read_bytes,
    split_file,
)
from migrate.codec import kernels as kernels
from migrate.core import MigrateError, Place
from migrate.layout import DoubleBytePage, code_page
from migrate.sources.options import SourceOptions
from migrate.sources.records.account import ByteCounts
from migrate.sources.records.decoder import StoredRecords
from migrate.sources.records.description import Description
from migrate.sources.records.formats import SAMPLE_BYTES, find_framing
from migrate.sources.records.lines import LineLength, empty_lines, line_faults
from migrate.sources.records.sample import SAMPLE_RECORDS
from migrate.sources.records.widths import Widths, can_count_characters

_VARIABLE = ("rdw", "rdw-exclusive", "bdw")
_LENGTH_WORD = 4


class RecordReader:
    def __init__(self, path: Path, description: Description, options: SourceOptions, batch_rows: int) -> None:
        self.path, self.options, self.batch_rows = path, options, batch_rows
        self.layout, self.types, self.wanted = description.layout, description.types, description.wanted
        self.page = code_page(str(self.layout.encoding))
        counted, occurs = bool(self.layout.most_items), self.layout.occurs
        is_ragged = counted and occurs == "compact" and not options.record_length
        self.framing = find_framing(path, self.types, self.page, options, compact=is_ragged)
        form = self.framing.format
        self.compact = counted and (occurs == "compact" or (occurs is None and form in _VARIABLE))
        self.expander = expander_for(self.layout, form) if self.compact else None
        self.is_unmarked = form == "fixed" and self.expander is not None and is_ragged
        [first, *others] = self.types.types
        self.is_uniform = not others and not self.compact and first.length == self.layout.length
        self.is_plain = form == "fixed" and self.is_uniform and not first.marks
        # Opening settles `empty_lines`. Only a run of 0.1.0 lacks it, whose lines must be read as they were then.
        self.checks_lines = options.empty_lines is not None
        self.widths = self._widths(description.is_load_file) if self.checks_lines else None

    def read(self, counts: ByteCounts) -> Iterator[StoredRecords]:
        if self.is_plain:
            for offset, count in self.plain_extents(counts):
                yield StoredRecords(read_bytes(self.path, offset, count * self.layout.length).reshape(count, -1))
            return
        for chunk, rows in self._chunks():
            counts.add_chunk(chunk, rows)
            for first in range(0, len(rows), self.batch_rows):
                records = self._records(chunk, rows[first : first + self.batch_rows])
                if not self.expander:
                    counts.add_unread(records.own_lengths[records.is_readable])
                yield records

    def plain_extents(self, counts: ByteCounts) -> Iterator[tuple[int, int]]:
        """Where each batch starts, and its rows."""
        length = self.layout.length
        for offset in range(self.framing.start, self.framing.end, self.batch_rows * length):
            count = min(self.batch_rows, (self.framing.end - offset) // length)
            counts.add_rows(count * length)
            counts.add_unread(np.array([length]), count)
            yield offset, count

    def plain_records_at(self, rows: Indexes) -> Iterator[StoredRecords]:
        """The file is mapped anew for each batch, since the system holds all around the rows that are read."""
        length = self.layout.length
        shape = ((self.framing.end - self.framing.start) // length, length)
        for some in np.split(rows, 1 + np.flatnonzero(np.diff(rows // self.batch_rows))) if len(rows) else ():
            yield StoredRecords(np.array(np.memmap(self.path, np.uint8, "r", self.framing.start, shape)[some]))

    def bytes_at(self, rows: Indexes, hidden: Mask | None) -> Iterator[bytes]:
        if self.is_plain:
            for records in self.plain_records_at(rows):
                matrix = (records if hidden is None else records.without(hidden, self.types.blank)).matrix
                yield from matrix.view(f"V{self.layout.length}")[:, 0].tolist()
            return
        first, form = 0, self.framing.format
        for chunk, found in self._chunks() if len(rows) else ():
            here = found[rows[slice(*np.searchsorted(rows, [first, first + len(found)]))] - first]
            first += len(found)
            starts, ends = chunk.starts[here], chunk.starts[here] + chunk.lengths[here]
            firsts = starts - _LENGTH_WORD * (form in _VARIABLE)
            lasts = np.append(chunk.starts[1:], len(chunk.data))[here] if form == "lines" else ends
            for row, content in enumerate(self._contents(chunk, here, hidden)):
                before, after = chunk.data[firsts[row] : starts[row]], chunk.data[ends[row] : lasts[row]]
                yield before.tobytes() + content + after.tobytes()

    def _contents(self, chunk: RecordChunk, rows: Indexes, hidden: Mask | None) -> Iterator[bytes]:
        if hidden is None:
            yield from chunk.contents(rows)
            return
        blank = bytes([self.types.blank])
        for first in range(0, len(rows), self.batch_rows):
            here = rows[first : first + self.batch_rows]
            records = self._records(chunk, here).without(hidden, self.types.blank)
            for row, length in enumerate(chunk.lengths[here].tolist()):
                if records.lines and row in records.lines:
                    yield records.lines[row].encode()
                else:  # the fields of a compact record have no fixed places to blank
                    yield (b"" if self.expander else records.matrix[row, :length].tobytes()).ljust(length, blank)

    @cached_property
    def start(self) -> tuple[RecordChunk, Indexes] | None:
        """The first chunk, and its first rows."""
        for chunk, rows in self._chunks(SAMPLE_BYTES + 4 * self.layout.length):
            return chunk, rows[: min(SAMPLE_RECORDS, self.batch_rows)]
        return None

    def sample(self) -> StoredRecords:
        """The first rows. Where records lie end to end, the file need not be a whole number of them."""
        length = self.types.length
        if self.framing.format == "fixed" and not self.is_unmarked and length:
            count = min(SAMPLE_RECORDS, SAMPLE_BYTES // length + 8, (self.framing.end - self.framing.start) // length)
            matrix = read_bytes(self.path, self.framing.start, count * length).reshape(-1, length)
            if self.is_uniform or (self.framing.end - self.framing.start) % length:
                return StoredRecords(matrix[:, : self.layout.length])
        return self._records(*self.start) if self.start else StoredRecords(np.empty((0, self.layout.length), np.uint8))

    @cached_property
    def line_length(self) -> LineLength:
        if self.framing.format == "fixed" or self.types.length is None or self.compact or not self.start:
            return LineLength()
        chunk, rows = self.start
        ended = rows[:-1] if len(rows) > 1 and self._has_open_end(chunk, rows) else rows
        return LineLength.of(chunk.contents(ended), self.page, self.types.length)

    @property
    def may_be_cut(self) -> bool:
        """Where lines are trimmed, nothing tells a cut one from a short one."""
        if self.framing.format != "lines" or self.types.length is None or self.line_length.usual:
            return False
        size = min(self.types.length, self.framing.end - self.framing.start)
        end = read_bytes(self.path, self.framing.end - size, size)
        return bool(size and end[-1] != self.framing.newline and self.framing.newline in end)

    def _widths(self, is_load_file: bool) -> Widths | None:
        """None where they count bytes."""
        unit = self.options.widths or ("bytes" if is_load_file else None)
        if (
            unit != "bytes"
            and self.framing.format != "fixed"
            and not self.compact
            and can_count_characters(self.layout)
        ):
            widths = Widths(self.layout, unit, self.line_length.usual)
            return widths.settled_by(*self.start) if self.start else widths
        if unit == "characters" and not self.page.characters:
            raise MigrateError(
                "cannot be read with `widths: characters`, which needs line ends, and fields that are all UTF-8 text"
                " in fixed places.",
                Place(self.path),
            )
        return None

    def _chunks(self, size: int = CHUNK_BYTES) -> Iterator[tuple[RecordChunk, Indexes]]:
        """Each with its rows. A line of no known type may have been one of them, so it is a damaged row."""
        if self.is_unmarked and self.expander:
            yield from ((chunk, np.arange(len(chunk))) for chunk in self._unmarked(self.expander, size))
            return
        for chunk in split_file(self.path, self.framing, self.types, size):
            is_empty = (chunk.types == UNKNOWN) & (chunk.lengths == 0)
            if self.framing.format == "lines" and self.options.empty_lines == "skip":
                is_empty = empty_lines(chunk, self.layout.length, self.framing.newline)
            is_row = ((chunk.types == self.wanted) | (chunk.types == UNKNOWN)) & ~is_empty
            yield replace(chunk, types=np.where(is_empty, EMPTY, chunk.types)), np.flatnonzero(is_row)

    def _unmarked(self, expander: Expander, size: int) -> Iterator[RecordChunk]:
        """Compact records end to end, which only their counts tell apart."""
        offset, number = self.framing.start, 1
        while offset < self.framing.end:
            data = read_bytes(self.path, offset, min(size, self.framing.end - offset))
            lengths, miscounted = expander.unmarked(data, min(self.batch_rows, len(data)))
            ends, first = np.cumsum(lengths), number
            used, number = int(lengths.sum()), number + len(lengths)
            if miscounted or not used:
                problem = "has a count that is damaged or out of range" if miscounted else "is cut short"
                raise MigrateError(
                    f"record {number:,}, at byte {offset + used:,}, {problem}, so the records after it cannot be found."
                    " Check the layout, and whether `occurs` should be full. If compact records are padded to one"
                    " length, give it as `record_length`.",
                    Place(self.path),
                )
            yield RecordChunk(
                data[:used], offset, first, ends - lengths, lengths, np.zeros_like(ends), self.types.blank
            )
            offset += used

    def _records(self, chunk: RecordChunk, rows: Indexes) -> StoredRecords:
        lengths, length, lines = chunk.lengths[rows], self.layout.length, None
        if self.expander:
            matrix, found = self.expander.marked(chunk.data, chunk.starts[rows], lengths)
            matrix[found != 0], _ = chunk.records(rows[found != 0], length)  # as the file has them
            lengths = np.where(found, lengths, length)
        else:
            own = next(kind.length for kind in self.types.types if kind.index == self.wanted)
            if self.widths or self.options.widths == "bytes" or isinstance(self.page, DoubleBytePage):
                own += len(chunk.data)  # blanks past the end are no sign of widths in characters
            matrix, found = chunk.records(rows, length, own)
            if self.widths and self.widths.unit != "bytes":
                lines = self.widths.align(chunk, rows, matrix, lengths, found)
            if self.framing.format == "lines" and self.checks_lines and len(rows):
                found = np.where(found, found, self._line_faults(chunk, rows, StoredRecords(matrix, lengths)))
        found[chunk.types[rows] == UNKNOWN] = kernels.NO_TYPE
        return StoredRecords(matrix, lengths, found, lines)

    def _line_faults(self, chunk: RecordChunk, rows: Indexes, records: StoredRecords) -> Bytes:
        usual, lengths = self.line_length.usual, records.own_lengths
        is_strict = self.line_length.is_padded and not self.options.record_length
        tab = None if any(kind.raw for kind in self.types.types) else self.page.byte_of["\t"]
        found = line_faults(records.matrix, lengths, self.layout, usual if is_strict else None, tab)
        if self.options.empty_lines != "skip":
            found[lengths == 0] = 0
        if usual and lengths[-1] < min(usual, self.layout.length) and self._has_open_end(chunk, rows):
            found[-1] = kernels.CUT_LINE
        return found

    def _has_open_end(self, chunk: RecordChunk, rows: Indexes) -> bool:
        """Whether the last of these lines ends the file, with no line end."""
        end = chunk.offset + chunk.starts[rows[-1]] + chunk.lengths[rows[-1]]
        return self.framing.format == "lines" and bool(end == self.framing.end)
