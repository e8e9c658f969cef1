"""Sends the deletes, updates and inserts of a merge, in an order that the tables' constraints allow.

Deletes go from the last table to the first, and the rest from the first to the last. What the server refuses is tried
again after the others, for as long as any gets through.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Indexes, Mask, is_true, is_valid, to_arrow
from migrate.database import Connection, SqlColumn, Violation, foreign_keys_to
from migrate.layout import NUMBER_KINDS, TEXT_KINDS
from migrate.targets.database.destination import Destination
from migrate.targets.database.hashes import Hashes
from migrate.targets.database.sender import TooManyRefused, refused_among

_NOT_COMPARABLE = re.compile(r"LOB$|LARGE OBJECT|^LONG VAR|^XML$|^JSON$", re.IGNORECASE)


@dataclass(frozen=True)
class TableRows:
    values: pa.RecordBatch  # as text or bytes, by the names of the columns
    hashes: Hashes
    entities: Indexes
    records: Indexes  # the place of each one's record among those of the table
    numbers: Indexes  # among the rows of that record in the load file

    def __len__(self) -> int:
        return len(self.hashes)

    def take(self, rows: Indexes) -> "TableRows":
        return TableRows(
            self.values.take(to_arrow(rows)),
            self.hashes[rows],
            self.entities[rows],
            self.records[rows],
            self.numbers[rows],
        )


class RowChange(ABC):
    """One kind of statement, for some rows of one table."""

    def __init__(self, connection: Connection, destination: Destination, rows: TableRows, key: Sequence[str]) -> None:
        """Without a `key`, a row is found by all its values."""
        self.connection, self.destination, self.rows, self.key = connection, destination, rows, key
        self.old = rows  # as the table has them
        self.waiting: Indexes = np.arange(len(rows))
        self.violations: dict[int, Violation] = {}  # by row, of the last attempt

    @abstractmethod
    def send(self, rows: Indexes) -> None: ...

    def attempt(self, is_hopeless: Callable[[int], bool]) -> None:
        rows, self.violations, lasting = self.waiting, {}, set()
        for row, violation in self._refused(rows, self.send):
            self.violations[row] = violation
            if not (violation.is_duplicate or violation.lacks_parent):
                lasting.add(int(self.rows.entities[row]))
                if is_hopeless(len(lasting)):
                    raise TooManyRefused
        # Backwards, since a row that waits for a later one may have many behind it.
        self.waiting = rows[np.isin(rows, list(self.violations))][::-1].copy()

    def free_unique_values(self, unique: Collection[str], first: int) -> None:
        """Rows that need each other's unique values wait for ever. So each first takes a value that none wants.

        Spare values are numbered from `first`.
        """
        for column in self.destination.columns if self.key and len(self.waiting) else ():
            is_free = column.name in unique and column.name not in self.key
            if is_free and (spare := _spare_values(column, self.rows.values[column.name], first)) is not None:
                assign = partial(self._assign, pa.record_batch({column.name: spare}))
                list(self._refused(self.waiting[self._gives_up(column.name)[self.waiting]], assign))

    def _gives_up(self, column: str) -> Mask:
        """Which rows lose their value of that column."""
        return np.ones(len(self.rows), np.bool_)

    def _assign(self, values: pa.RecordBatch, rows: Indexes) -> None:
        connection, chosen = self.connection, to_arrow(rows)
        markers = {column.name: connection.marker(column) for column in self.destination.columns}
        assignments = ", ".join(f"{connection.quoted(name)} = {markers[name]}" for name in values.schema.names)
        start = f"UPDATE {self.destination.name(connection)} T SET {assignments}"
        self._execute(start, self.old.values.take(chosen), values.take(chosen))

    def _refused(self, rows: Indexes, send: Callable[[Indexes], None]) -> Iterator[tuple[int, Violation]]:
        for place, violation in refused_among(self.connection, len(rows), lambda first, end: send(rows[first:end])):
            yield int(rows[place]), violation

    def _execute(self, start: str, found: pa.RecordBatch, assigned: pa.RecordBatch | None, end: str = "") -> None:
        """`start` has a marker for each column of `assigned`. The WHERE that follows finds the rows of `found`."""
        connection, columns = self.connection, {column.name: column for column in self.destination.columns}
        names = self.key or [name for name, column in columns.items() if not _NOT_COMPARABLE.search(column.type_name)]
        known = np.column_stack([np.ones(len(found), np.bool_), *(is_valid(found[name]) for name in names)])
        patterns, pattern_of = np.unique(known[:, 1:], axis=0, return_inverse=True)
        for number, pattern in enumerate(patterns):  # NULL equals nothing, so it needs a statement of its own
            tests = [
                connection.equals_marker(columns[name]) if has_value else f"T.{connection.quoted(name)} IS NULL"
                for name, has_value in zip(names, pattern, strict=True)
            ]
            given = [] if assigned is None else [(name, assigned[name]) for name in assigned.schema.names]
            given += [(name, found[name]) for name, has_value in zip(names, pattern, strict=True) if has_value]
            sql = f"{start} WHERE {' AND '.join(tests) or '1 = 1'}{end}"
            if given:
                batch = pa.RecordBatch.from_arrays([values for _, values in given], [name for name, _ in given])
                own = batch.filter(to_arrow(pattern_of.ravel() == number))
                connection.execute_each(sql, [columns[name] for name, _ in given], own)
            else:
                connection.execute(sql)


class Inserts(RowChange):
    def send(self, rows: Indexes) -> None:
        table = self.destination
        self.connection.insert(table.name(self.connection), table.columns, self.rows.values.take(to_arrow(rows)))


class Updates(RowChange):
    def __init__(
        self, connection: Connection, destination: Destination, rows: TableRows, key: Sequence[str], old: TableRows
    ) -> None:
        super().__init__(connection, destination, rows, key)
        self.old = old

    def send(self, rows: Indexes) -> None:
        names = [name for name in self.rows.values.schema.names if name not in self.key]
        self._assign(self.rows.values.select(names), rows)

    def _gives_up(self, column: str) -> Mask:
        return is_true(pc.not_equal(self.old.values[column], self.rows.values[column]).fill_null(True))


def _spare_values(column: SqlColumn, like: pa.Array, first: int) -> pa.Array | None:
    if column.nullable:
        return pa.nulls(len(like), like.type)
    mark = "~" if column.kind in TEXT_KINDS else "-" if column.kind in NUMBER_KINDS else ""
    return pa.array([f"{mark}{first + number}" for number in range(len(like))]) if mark else None


class Deletes(RowChange):
    """A row waits while another refers to it, so that no cascade can take a row that should stay."""

    def __init__(
        self, connection: Connection, destination: Destination, rows: TableRows, key: Sequence[str], twins: Indexes
    ) -> None:
        """`twins` counts, for each row, the equal ones that stay. SQL cannot tell them apart, so they are put back."""
        super().__init__(connection, destination, rows, key)
        self._twins = twins
        references = foreign_keys_to(connection, destination.table) if len(rows) else []
        self.cascades = [each for each in references if each.cascades]

    def send(self, rows: Indexes) -> None:
        quoted, unreferenced = self.connection.quoted, ""
        for foreign_key in self.cascades:
            same = " AND ".join(f"C.{quoted(own)} = T.{quoted(other)}" for own, other in foreign_key.columns)
            child = quoted(foreign_key.table.schema, foreign_key.table.name)
            unreferenced += f" AND NOT EXISTS (SELECT 1 FROM {child} C WHERE {same})"
        start = f"DELETE FROM {self.destination.name(self.connection)} T"
        self._execute(start, self.rows.values.take(to_arrow(rows)), None, unreferenced)

    def attempt(self, is_hopeless: Callable[[int], bool]) -> None:
        table, tried = self.destination, self.waiting
        super().attempt(lambda refused: False)
        if self.cascades:
            values = self.rows.values.take(to_arrow(tried))
            self.waiting = tried[table.has_each(self.connection, values.select(self.key) if self.key else values)]
        done = np.setdiff1d(tried, self.waiting)
        if len(again := np.repeat(done, self._twins[done])):
            self.connection.insert(table.name(self.connection), table.columns, self.rows.values.take(to_arrow(again)))


def send_changes(changes: Sequence[RowChange], is_hopeless: Callable[[int], bool]) -> None:
    """Until none is waiting, or none gets through."""
    before = None
    while (waiting := sum(len(change.waiting) for change in changes)) and waiting != before:
        before = waiting
        for change in changes:
            if len(change.waiting):
                change.attempt(is_hopeless)
