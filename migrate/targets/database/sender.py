"""Sends rows to their tables, and finds the entities that the server refuses.

A load is first sent whole. Once a row is refused, it is sent again under savepoints: each refused batch is halved
until one entity is left, and the rest goes on. So the first of two equal keys, in the order of the output, stays.
"""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, to_arrow
from migrate.database import Connection, DriverError, Violation, violation_of
from migrate.targets.database.spool import INSERT_ROWS, SpooledBatch, SpooledTable
from migrate.targets.refusals import Refusal, Refused

Result = TypeVar("Result")

log = logging.getLogger("migrate")


@dataclass(frozen=True)
class _Finding:
    table: int  # in the order of loading
    violation: Violation
    refusal: Refusal


class _StartAgain(Exception):
    """The transaction is to be undone, and repeated with what is known now."""


class TooManyRefused(Exception):
    """So many are refused that the run fails whatever else is found."""


class RowSender:
    """Serves one load, over as many transactions as it takes."""

    def __init__(
        self, tables: Sequence[SpooledTable], is_hopeless: Callable[[int], bool], *, heeds_foreign_keys: bool
    ) -> None:
        """`is_hopeless` takes a number of refused entities."""
        self._tables, self._is_hopeless = tables, is_hopeless
        self._misfits = [pair for table in tables for pair in table.misfits]
        self._unfit = {entity for entity, _ in self._misfits}
        self._found: dict[int, _Finding] = {}  # by entity
        self._settled: set[int] = set()  # those that an earlier transaction found
        self._searches = bool(self._misfits)
        self._checks_at_once = False  # deferred constraints too
        self._heeds_foreign_keys = heeds_foreign_keys

    @property
    def refused_entities(self) -> set[int]:
        return self._unfit | self._found.keys()

    def until_settled(self, connection: Connection, transaction: Callable[[], Result]) -> Result:
        while True:
            try:
                return transaction()
            except _StartAgain:
                connection.rollback()

    def send(self, connection: Connection, only: Indexes | None = None) -> None:
        """Inserts every row, or those of `only` these entities. Raises Refused, which leaves them to be undone."""
        if self._checks_at_once:
            connection.check_deferred_constraints()
        self._settled = set(self._found)
        try:
            for number in range(len(self._tables)):
                self._send_table(connection, number, only)
            self._withdraw_doubtful()
            self._check_deferred(connection)
        except TooManyRefused:
            log.warning("The target has refused more entities than max_rejects allows, so the others were not tried.")
        found = [each for each in self._found.values() if self._heeds_foreign_keys or not each.violation.lacks_parent]
        if refusals := [*(refusal for _, refusal in self._misfits), *(each.refusal for each in found)]:
            raise Refused(refusals)

    def _send_table(self, connection: Connection, number: int, only: Indexes | None) -> None:
        log.info("Loading %d rows into %s.", len(self._tables[number].rows), self._tables[number].destination.table)
        self._send_rows(connection, number, only)
        waiting: list[int] = []
        # A row may refer to a later row of its own table.
        while (orphans := self._orphans(number)) and orphans != waiting:
            waiting = orphans
            for entity in orphans:
                del self._found[entity]
            self._send_rows(connection, number, np.array(orphans), backwards=True)

    def _orphans(self, table: int) -> list[int]:
        """Those that have no row in the table yet."""
        new = self._new_findings().items()
        found = [entity for entity, each in new if each.table == table and each.violation.lacks_parent]
        return self._tables[table].in_one_batch(found)

    def _new_findings(self) -> dict[int, _Finding]:
        return {entity: each for entity, each in self._found.items() if entity not in self._settled}

    def _send_rows(self, connection: Connection, number: int, only: Indexes | None, *, backwards: bool = False) -> None:
        table = self._tables[number]
        for batch in reversed(table.batches) if backwards else table.batches:
            wanted = ~np.isin(batch.entities, list(self.refused_entities))
            rows = np.flatnonzero(wanted if only is None else wanted & np.isin(batch.entities, only))
            if not len(rows):
                continue
            if backwards:
                rows = rows[np.argsort(-batch.entities[rows], kind="stable")]
            values = batch.as_text().take(to_arrow(rows))
            if self._searches:
                self._search(connection, number, batch, rows, values)
            elif violation_by(partial(table.insert, connection, values)):
                self._searches = True
                raise _StartAgain

    def _search(
        self, connection: Connection, number: int, batch: SpooledBatch, rows: Indexes, values: pa.RecordBatch
    ) -> None:
        table, entities = self._tables[number], batch.entities[rows]
        edges = [0, *(1 + np.flatnonzero(np.diff(entities))).tolist(), len(rows)]

        def insert(first: int, end: int) -> None:
            table.insert(connection, values.slice(edges[first], edges[end] - edges[first]))

        for place, violation in refused_among(connection, len(edges) - 1, insert):
            refusal = table.refusal(batch.record, batch.first_row + int(rows[edges[place]]), violation)
            self._found[int(entities[edges[place]])] = _Finding(number, violation, refusal)
            if self._is_hopeless(len(self._found)):
                raise TooManyRefused

    def _withdraw_doubtful(self) -> None:
        """A key may have been taken by an entity that a later table then refused. Such a duplicate is tried again."""
        new = self._new_findings()
        last = max((each.table for each in new.values()), default=0)
        if doubtful := [entity for entity, each in new.items() if each.violation.is_duplicate and each.table < last]:
            for entity in doubtful:
                del self._found[entity]
            raise _StartAgain

    def _check_deferred(self, connection: Connection) -> None:
        """At the commit it would be too late to ask which rows break them."""
        if not self.refused_entities and violation_by(connection.check_deferred_constraints):
            self._searches = self._checks_at_once = True
            raise _StartAgain


def refused_among(
    connection: Connection, count: int, send: Callable[[int, int], None]
) -> Iterator[tuple[int, Violation]]:
    """Sends all of `count` items in order, a range at a time, and yields the place of each that is refused.

    The ranges double while all goes well, so that few and many refusals both cost few round trips.
    """

    def undoable(first: int, end: int) -> None:
        with connection.savepoint():
            send(first, end)

    done, step, suspect = 0, INSERT_ROWS, 0  # a refused item is known to lie before `suspect`
    while done < count:
        connection.heed_interruption()
        end = min(done + step, count)
        violation = violation_by(partial(undoable, done, end))
        if violation is None:
            done, step = end, max((suspect - end) // 2, 1) if suspect > end else min(2 * step, INSERT_ROWS)
        elif end - done > 1:
            suspect, step = end, (end - done) // 2
        else:
            yield done, violation
            done, step, suspect = end, 1, 0


def violation_by(statement: Callable[[], None]) -> Violation | None:
    try:
        statement()
    except DriverError as error:
        if violation := violation_of(error):
            return violation
        raise
    return None
