"""Reads a load file back: from end to end, or some ranges of it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import (
    CHUNK_BYTES,
    CHUNK_RECORDS,
    FILL,
    UNKNOWN,
    Bytes,
    Indexes,
    RecordChunk,
    RecordTypes,
    as_it_stands,
    blank,
    decode,
    end_of_records,
    field_page,
    fill_record,
    is_legible,
    line_end,
    read_bytes,
    single,
    split_protocol_file,
)
from migrate.codec import kernels as framing_kernels
from migrate.core import MASK, MigrateError, Place
from migrate.layout import WIDE_BLANK, Field, Layout, Protocol
from migrate.store import LoadFile
from migrate.targets import nulls_path, read_flags


@dataclass(frozen=True)
class LoadReader:
    path: Path
    protocol: Protocol
    types_path: Path | None = None  # each line's type, where constants may not tell it
    recorded: LoadFile | None = None

    @property
    def name(self) -> str:
        return self.recorded.path if self.recorded else str(self.path)

    def chunks(self) -> Iterator[RecordChunk]:
        yield from self._typed_chunks() if self.types_path else split_protocol_file(self.path, self.protocol)
        if (closing := self.protocol.closing_byte) and end_of_records(
            self.path, self.protocol
        ) == self.path.stat().st_size:
            raise MigrateError(f"does not end with the closing byte {closing.hex().upper()}.")

    def ranges(self, line: Indexes, lines: Indexes, offset: Indexes, sizes: Indexes) -> RecordChunk:
        """The records of these ranges, end to end. Raises MigrateError if they are no longer where they were."""
        if self.recorded and (not self.path.is_file() or self.path.stat().st_size != self.recorded.bytes):
            raise self._changed()
        if self.protocol.closing_byte:  # the gap after the last entity reaches to the end of the file
            sizes = np.minimum(sizes, end_of_records(self.path, self.protocol) - offset)
        data, at = np.empty(sizes.sum(), np.uint8), 0
        opens = np.flatnonzero(offset != np.append(-1, (offset + sizes)[:-1]))
        with self.path.open("rb") as file:
            for start, size in zip(offset[opens].tolist(), np.add.reduceat(sizes, opens).tolist(), strict=True):
                file.seek(start)
                at += file.readinto(data[at : at + size].data)
        count = int(lines.sum())
        if self.types_path:
            types = self._types(expand_ranges(line - 1, lines))
            chunk = self._laid_out(data, 0, 1, types)
        else:
            chunk = self._split(data, count)
        if len(chunk) != count or len(chunk.data) != len(data) or (chunk.types == UNKNOWN).any():
            raise self._changed()
        return chunk

    def null_flags(self, lines: Indexes) -> Bytes:
        """Of these lines, which count from 1, in a target that is delivered as tables."""
        assert self.types_path is not None
        first, last = int(lines.min()), int(lines.max())
        flags: Bytes = read_flags(nulls_path(self.types_path), self.protocol, first, last + 1 - first)[lines - first]
        return flags

    @cached_property
    def _record_types(self) -> RecordTypes:
        return RecordTypes.of_protocol(self.protocol)

    @cached_property
    def _lengths(self) -> Indexes:
        """By type, for which FILL counts from the end."""
        lengths = [self.protocol.length or record.length for record in self.protocol.records]
        return np.array([*lengths, lengths[0], lengths[0]])

    def _split(self, data: Bytes, count: int) -> RecordChunk:
        types, ending, found = self._record_types, line_end(self.protocol), np.empty((3, count), np.int64)
        sizes, marks = types.tables()
        sizes[:, 2] += len(ending)  # a run writes whole records, so no line end need be looked for
        count, used, _, _ = framing_kernels.split_records(
            data, True, framing_kernels.UNMARKED, 0, types.blank, sizes, marks, 0, found
        )
        starts, lengths, kinds = found[:, :count]
        indexes = np.array([*(kind.index for kind in types.types), UNKNOWN])
        return RecordChunk(data[:used], 0, 1, starts, lengths - len(ending), indexes[kinds], types.blank)

    def _types(self, lines: Indexes) -> Indexes:
        """Lines beyond those that are listed can only be padding."""
        assert self.types_path is not None
        listed = self.types_path.stat().st_size // 2
        types = np.full(len(lines), FILL if fill_record(self.protocol) else UNKNOWN)
        if listed:
            types[lines < listed] = np.memmap(self.types_path, "<u2", "r", shape=listed)[lines[lines < listed]]
        return np.where(types < len(self.protocol.records), types, UNKNOWN)

    def _laid_out(self, data: Bytes, offset: int, line: int, types: Indexes) -> RecordChunk:
        """As many whole records as the data holds."""
        lengths, ending = self._lengths[types], len(line_end(self.protocol))
        ends = np.cumsum(lengths + ending)
        count = int(np.searchsorted(ends, len(data), "right"))
        starts, used = (ends - lengths - ending)[:count], ends[count - 1] if count else 0
        return RecordChunk(data[:used], offset, line, starts, lengths[:count], types[:count], blank(self.protocol)[0])

    def _typed_chunks(self) -> Iterator[RecordChunk]:
        size, offset, line = end_of_records(self.path, self.protocol), 0, 1
        while offset < size:
            data = read_bytes(self.path, offset, min(CHUNK_BYTES, size - offset))
            most = min(CHUNK_RECORDS, len(data) // int(self._lengths.min()))
            if not len(chunk := self._laid_out(data, offset, line, self._types(line - 1 + np.arange(most)))):
                raise MigrateError(f"record {line:,}, at byte {offset:,}, is cut short by the end of the file.")
            yield chunk
            offset, line = offset + len(chunk.data), line + len(chunk)

    def _changed(self) -> MigrateError:
        return MigrateError("is missing, or has changed since the run. `migrate verify` says how.", Place(self.path))


def expand_ranges(starts: Indexes, counts: Indexes) -> Indexes:
    """Every number of these ranges."""
    numbers: Indexes = np.arange(counts.sum()) + np.repeat(starts - (np.cumsum(counts) - counts), counts)
    return numbers


def chunk_ranges(sizes: Indexes) -> Iterator[Indexes]:
    """Runs of entities that have about a chunk of bytes together."""
    shares = np.cumsum(sizes + 64) // CHUNK_BYTES
    edges = [*np.flatnonzero(np.diff(shares, prepend=-1)).tolist(), len(sizes)]
    return map(np.arange, edges[:-1], edges[1:])


class Records:
    """Records of one type, each with its line and its offset in the file."""

    def __init__(self, layout: Layout, encoding: str, matrix: Bytes, lines: Indexes, offsets: Indexes) -> None:
        self.layout, self.matrix, self.lines, self.offsets = replace(layout, encoding=encoding), matrix, lines, offsets
        self._values: dict[str, pa.Array] = {}

    @classmethod
    def of(cls, chunk: RecordChunk, rows: Indexes, protocol: Protocol, record: int) -> "Records":
        layout = protocol.records[record]
        matrix, _ = chunk.records(rows, layout.length)
        return cls(layout, protocol.encoding, matrix, chunk.first_line + rows, chunk.offset + chunk.starts[rows])

    def __len__(self) -> int:
        return len(self.matrix)

    def take(self, rows: Indexes) -> "Records":
        """`rows` rise."""
        if len(rows) == len(self):
            return self
        return Records(self.layout, str(self.layout.encoding), self.matrix[rows], self.lines[rows], self.offsets[rows])

    def values(self, field: Field) -> pa.Array:
        """NULL where the field is damaged."""
        if field.name not in self._values:
            self._values[field.name] = single(decode(self.matrix, self.layout, [field.name]).values.column(0))
        return self._values[field.name]

    def shown(self, field: Field, row: int) -> str:
        return shown(field, str(self.layout.encoding), self.matrix[row, field.offset : field.end].tobytes())


def shown(field: Field, encoding: str, content: bytes) -> str:
    """A field's bytes as they stand, for a message."""
    if field.sensitive:
        return MASK
    if not is_legible(field):
        return f"x'{content.hex().upper()}'"
    text = as_it_stands(content, field, field_page(field, encoding), "backslashreplace")
    return f"'{text.rstrip(' ' + WIDE_BLANK) or text}'"


def stored_alike(one: Field, other: Field) -> bool:
    """Whether equal values have equal bytes in both."""
    bare = [replace(field, name="", offset=0, text="", alias="", required=False, value=None) for field in (one, other)]
    return bare[0] == bare[1]
