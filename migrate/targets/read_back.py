"""For verify: a delivered table, read again and held to the records that it was made from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain

import pyarrow as pa

from migrate.layout import Column
from migrate.targets.text_rows import csv_header, csv_lines, python_rows


class ReadBack(ABC):
    @abstractmethod
    def expect(self, batch: pa.RecordBatch) -> None:
        """The next rows."""

    @abstractmethod
    def first_difference(self) -> int | None:
        """Once all are expected: the first row that differs, from 1. The names of the columns are row 0."""

    @abstractmethod
    def close(self) -> None: ...


class TextReadBack(ReadBack):
    """Compares bytes."""

    def __init__(
        self,
        blocks: Generator[bytes, None, None],
        start: bytes,
        lines: Callable[[pa.RecordBatch], pa.Buffer | bytes],
        line_feed: bytes = b"\n",
    ) -> None:
        self._blocks, self._lines, self._line_feed = blocks, lines, line_feed
        self._held, self._row, self._differs = bytearray(), 0 if line_feed in start else 1, False
        self._compare(start)

    @classmethod
    def of_batches(cls, batches: Generator[pa.RecordBatch, None, None], columns: Sequence[Column]) -> "TextReadBack":
        """For a file with types. Its first batch may be empty."""

        def blocks() -> Generator[bytes, None, None]:
            with closing(batches):
                first = next(batches, None)
                found = [] if first is None else [(each.name, each.type) for each in first.schema]
                if found == [(column.name, column.type) for column in columns]:
                    yield csv_header(columns)
                    yield from (bytes(csv_lines(batch, columns)) for batch in chain([first], batches) if batch)

        return cls(blocks(), csv_header(columns), lambda batch: csv_lines(batch, columns))

    def expect(self, batch: pa.RecordBatch) -> None:
        if not self._differs:
            self._compare(bytes(self._lines(batch)))

    def _compare(self, wanted: bytes) -> None:
        while len(self._held) < len(wanted) and (block := next(self._blocks, None)) is not None:
            self._held += block
        if not self._held.startswith(wanted):
            pairs = enumerate(zip(wanted, self._held, strict=False))
            same = next((at for at, (one, other) in pairs if one != other), len(self._held))
            self._differs, wanted = True, wanted[:same]
        self._row += wanted.count(self._line_feed)
        del self._held[: len(wanted)]

    def first_difference(self) -> int | None:
        return self._row if self._differs or self._held or next(self._blocks, None) else None

    def close(self) -> None:
        self._blocks.close()


class CellReadBack(ReadBack):
    """Compares values, for a file that has fewer types than records have. Its first row names the columns."""

    def __init__(
        self, rows: Generator[Sequence[object], None, None], columns: Sequence[Column], *, keeps_null: bool
    ) -> None:
        """Without `keeps_null`, NULL and empty text are both an empty cell."""
        self._rows, self._keeps_null, self._row = rows, keeps_null, 0
        self._differs = next(rows, None) != [column.name for column in columns]

    def expect(self, batch: pa.RecordBatch) -> None:
        for row in python_rows(batch):
            if self._differs:
                return
            cells, self._row = next(self._rows, None), self._row + 1
            self._differs = cells is None or not all(map(self._holds, cells, row))

    def _holds(self, cell: object, value: object) -> bool:
        if value is None or value == b"":
            return cell == (value if self._keeps_null else "")
        if isinstance(value, datetime) and type(cell) is date:  # midnight
            cell = datetime.combine(cell, time())
        try:
            if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
                return Decimal(str(cell)) == Decimal(str(value))
            if isinstance(cell, str) and isinstance(value, date | time):
                return type(value).fromisoformat(cell) == value
            if isinstance(cell, str) and isinstance(value, bytes):
                return bytes.fromhex(cell) == value
        except (ValueError, ArithmeticError):
            return False
        return cell == value

    def first_difference(self) -> int | None:
        return self._row if self._differs else None if next(self._rows, None) is None else self._row + 1

    def close(self) -> None:
        self._rows.close()
