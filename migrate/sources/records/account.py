"""Counts each byte of a fixed file as part of a row, or as passed over."""

from collections import Counter

import numpy as np

from migrate.codec import EMPTY, FILL, Framing, Indexes, RecordChunk, RecordTypes
from migrate.layout import Layout
from migrate.sources.records.formats import EMPTY_LINES
from migrate.sources.records.positions import bytes_of, format_positions
from migrate.sources.source import InputAccount, PassedOver


class ByteCounts:
    """A record's line end or length word counts with it."""

    def __init__(self, layout: Layout, framing: Framing, types: RecordTypes) -> None:
        self._types, self._length = types, layout.length
        self._unread = ~bytes_of(layout.column_fields, layout)
        self._is_lined, self._rows = framing.format == "lines", 0
        self._passed = Counter(dict(framing.outside))
        self._fillers = self._blanks = 0

    def add_rows(self, size: int) -> None:
        self._rows += size

    def add_chunk(self, chunk: RecordChunk, rows: Indexes) -> None:
        between = chunk.starts[1:] if self._is_lined else (chunk.starts + chunk.lengths)[:-1]
        sizes = np.diff(between, prepend=0, append=len(chunk.data))
        self.add_rows(int(sizes[rows].sum()))
        sizes[rows] = 0
        self._passed[EMPTY_LINES] += int(sizes[chunk.types == EMPTY].sum())
        for kind in self._types.types:
            what = "block padding" if kind.index == FILL else f"{kind.name} records"
            self._passed[what] += int(sizes[chunk.types == kind.index].sum())

    def add_unread(self, lengths: Indexes, times: int = 1) -> None:
        """The parts of readable rows that no column shows."""
        unread_before = np.append(0, np.cumsum(self._unread))
        self._fillers += times * int(unread_before[np.minimum(lengths, self._length)].sum())
        self._blanks += times * int(np.maximum(lengths - self._length, 0).sum())

    def account(self, size: int, notes: tuple[str, ...]) -> InputAccount:
        parts = [
            *(PassedOver(what, count, "byte") for what, count in self._passed.items()),
            PassedOver("fillers", self._fillers, "byte", f"positions {format_positions(self._unread)} of each record"),
            PassedOver("blanks after the last field", self._blanks, "byte"),
        ]
        rows = self._rows - self._fillers - self._blanks
        return InputAccount(size, "byte", rows, passed_over=tuple(part for part in parts if part.count), notes=notes)
