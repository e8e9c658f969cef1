"""Applies a delta to the tables that hold its base, in one transaction.

Of all the rows that the runs have ever delivered, the tables must hold those of the base, and no others. Any other row
is someone else's, and stays. As for a load, nothing is kept on the side: the rows say whether the delta is applied.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes
from migrate.core import MigrateError, Mistakes, from_data
from migrate.database import Connection, Violation, foreign_keys_to, unique_indexes
from migrate.layout import Protocol
from migrate.targets.database.changes import (
    Deletes,
    Inserts,
    RowChange,
    TableRows,
    Updates,
    send_changes,
)
from migrate.targets.database.destination import Destination, lock_tables
from migrate.targets.database.hashes import Digester, Hashes, RowHashes
from migrate.targets.database.sender import TooManyRefused, violation_by
from migrate.targets.database.spool import SpooledTable
from migrate.targets.delivery import Delivery
from migrate.targets.delta_base import DeltaBase, EarlierRecords, Standing
from migrate.targets.refusals import Refusal, Refused

log = logging.getLogger("migrate")


def check_mergeable(destinations: Sequence[Destination], delivery: Delivery, connection: Connection) -> None:
    """Also for the full run, so that the first delta brings no surprise."""
    mistakes = Mistakes()
    for destination in destinations:
        unique = {name.upper() for key in _unique_keys(connection, destination) for name in key}
        for record in destination.records:
            if record in delivery.group_records:
                mistakes.add(
                    f"{record} is the header or trailer of a group. A delta has only a part of each group, so it cannot"
                    f" be merged into {destination.table}. Write {record}: none in tables."
                )
            for field in sorted(
                field for owner, field in delivery.numbered if owner == record and field.upper() in unique
            ):
                mistakes.add(
                    f"{record}.{field} is in a key of {destination.table}, but its numbers start again in each delta."
                    " To merge, fill it from the source's key, or from a key cross-reference."
                )
    mistakes.raise_any()


def _unique_keys(connection: Connection, destination: Destination) -> list[tuple[str, ...]]:
    table = destination.table
    return [] if table.is_view else [key for key in (table.key, *unique_indexes(connection, table)) if key]


@dataclass(frozen=True)
class _Comparison:
    """Of what a table holds with what it should."""

    due: RowHashes  # afterwards, with the rows of others
    others: int
    leaving: TableRows  # equal rows are listed once
    twins: Indexes  # for each of those, how many equal rows stay
    coming: TableRows
    lacking: int  # rows of the base
    surplus: int  # rows that the runs have delivered, and that the base does not have
    is_on_the_way: bool  # it differs from the base by no more than some of the delta's changes


class _MergedTable:
    def __init__(self, spooled: SpooledTable, base: DeltaBase, path: Path) -> None:
        self.spooled, self.destination = spooled, spooled.destination
        self._earlier = {each: SpooledTable(self.destination, Path(f"{path}-{each.name}")) for each in Standing}
        records, new = self.destination.records, _rows_of(self.destination, [spooled])
        # Where a deleted entity has a record like its own, the merge deletes the row in place of writing one.
        both = [place for place, name in enumerate(records) if name in base.of_entities and name in base.of_deleted]
        self._new = new.take(np.flatnonzero((new.entities >= 0) | ~np.isin(new.records, both)))
        self.misfits = [why for entity, why in spooled.misfits if entity >= 0 or records.index(why.record) not in both]
        self._has_row_per_entity = len(records) == 1 and records[0] in base.once_per_entity

    def add(self, earlier: EarlierRecords) -> None:
        """A column whose field is new since that run was left NULL."""
        values = earlier.values
        names = {name.upper() for name in values.schema.names}
        for column in (column for column in self.destination.columns if column.name.upper() not in names):
            nothing = pa.nulls(len(values), pa.binary() if column.is_bytes else pa.string())
            values = values.append_column(column.name, nothing)
        required = {column.name.upper() for column in self.destination.columns if not column.nullable}
        for place, field in enumerate(values.schema):
            if field.name.upper() in required and pa.types.is_string(field.type):  # as release 0.1.0 loaded it
                values = values.set_column(place, field.name, values.column(place).fill_null(""))
        self._earlier[earlier.standing].add(self.destination.records[0], values, 0, earlier.entities)

    def compare(self, held: RowHashes) -> _Comparison:
        new, earlier = self._new, {standing: rows.rows for standing, rows in self._earlier.items()}
        is_own = np.isin(held.hashes, np.concatenate([new.hashes, *(rows.hashes for rows in earlier.values())]))
        own, stays = RowHashes([held.hashes[is_own]]), earlier[Standing.STAYS]
        due = RowHashes([stays.hashes, new.hashes])
        old = _rows_of(self.destination, [self._earlier[Standing.REPLACED], self._earlier[Standing.OPTIONAL]])
        leaving = np.unique(own.without(due).hashes)
        found = _places(leaving, old.hashes)
        leaving, found, is_known = leaving[found >= 0], found[found >= 0], (found >= 0).all()
        optional = np.concatenate([earlier[Standing.OPTIONAL].hashes, new.hashes[new.entities < 0]])
        base = np.concatenate([stays.hashes, earlier[Standing.REPLACED].hashes])
        expected, present = (RowHashes([each[~np.isin(each, optional)]]) for each in (base, own.hashes))
        order = np.argsort(found)
        twins = np.searchsorted(due.hashes, leaving, "right") - np.searchsorted(due.hashes, leaving, "left")
        return _Comparison(
            due=RowHashes([due.hashes, held.hashes[~is_own]]),
            others=len(held) - len(own),
            leaving=old.take(found[order]),
            twins=twins[order],
            coming=new.take(np.flatnonzero(~own.without(stays).has_each(new.hashes))),
            lacking=len(expected.without(present)),
            surplus=len(present.without(expected)),
            is_on_the_way=bool(is_known) and own.holds(stays),
        )

    def changes(self, connection: Connection, comparison: _Comparison) -> tuple[Deletes, Updates, Inserts]:
        """A row that is still the same row is updated, so it keeps its other columns, and the rows that refer to it."""
        destination, old, new = self.destination, comparison.leaving, comparison.coming
        certain = {column.name for column in destination.columns if not column.nullable}
        key = next((key for key in _unique_keys(connection, destination) if certain.issuperset(key)), ())
        partners = np.full(len(old), -1)
        if key and len(old) and len(new):
            digest = Digester()
            partners = _places(digest(old.values.select(key).columns), digest(new.values.select(key).columns))
        elif self._has_row_per_entity:
            hashes = self._earlier[Standing.REPLACED].rows.hashes
            has_twin = (comparison.twins > 0) | np.isin(old.hashes, hashes[1:][hashes[1:] == hashes[:-1]])
            partners = np.where(has_twin | (old.entities < 0), -1, _places(old.entities, new.entities))
        gone, changed = np.flatnonzero(partners < 0), np.flatnonzero(partners >= 0)
        return (
            Deletes(connection, destination, old.take(gone), key, comparison.twins[gone]),
            Updates(connection, destination, new.take(partners[changed]), key, old.take(changed)),
            Inserts(connection, destination, new.take(np.setdiff1d(np.arange(len(new)), partners)), key),
        )

    def refusal(self, rows: TableRows, row: int, violation: Violation) -> Refusal:
        return self.spooled.refusal(self.destination.records[rows.records[row]], int(rows.numbers[row]), violation)


class Merge:
    def __init__(
        self,
        spooled: Sequence[SpooledTable],
        base: DeltaBase,
        protocol: Protocol,
        scratch: Path,
        is_hopeless: Callable[[int], bool],
        *,
        heeds_foreign_keys: bool,
    ) -> None:
        self._base, self._is_hopeless, self._heeds_foreign_keys = base, is_hopeless, heeds_foreign_keys
        self._tables = [_MergedTable(each, base, scratch / f"base-{number}") for number, each in enumerate(spooled)]
        if misfits := [refusal for table in self._tables for refusal in table.misfits]:
            raise Refused(misfits)
        by_record = {name.upper(): table for table in self._tables for name in table.destination.records}
        for earlier in base.read():
            name = earlier.record
            if table := by_record.get(name.upper()):
                table.add(earlier)
            elif earlier.standing is Standing.REPLACED and name in base.records and not protocol.find(name):
                raise MigrateError(
                    f"the base loaded {name} records, which the protocol no longer has, so their rows would stay."
                    " Put that record back into the protocol, and the merge deletes them."
                )

    def apply(self, connection: Connection, *, trial: bool) -> None:
        """Raises Refused for the rows that the tables do not take. A `trial` only looks for those."""
        comparisons, holds_base = self._begin(connection)
        if not any(len(each.leaving) or len(each.coming) for each in comparisons):
            if not (trial or holds_base):
                log.warning("The tables hold this delta already, so nothing was changed.")
            return
        # An earlier run may have merged all but what was refused. Then that is refused again.
        changes = self._send(connection, comparisons)
        if violation_by(connection.check_deferred_constraints):
            connection.rollback()
            comparisons, holds_base = self._begin(connection)
            connection.check_deferred_constraints()
            changes = self._send(connection, comparisons)
        if not holds_base:
            raise self._not_the_base(comparisons)
        if trial:
            return
        for deletes, _, _ in changes:
            _refuse_rows_in_use(deletes)
        for table, comparison in zip(self._tables, comparisons, strict=True):
            _confirm(connection, table.destination, comparison.due)
        connection.heed_interruption()
        connection.commit()
        for (deletes, updates, inserts), comparison in zip(changes, comparisons, strict=True):
            name, counts = deletes.destination.table, (len(inserts.rows), len(updates.rows), len(deletes.rows))
            log.info("Merged into %s: %d rows inserted, %d updated, %d deleted.", name, *counts)
            if comparison.others and not set(deletes.destination.records).isdisjoint(self._base.of_entities):
                log.warning("%s also holds rows that these runs did not load: %d. They stay.", name, comparison.others)

    def _begin(self, connection: Connection) -> tuple[list[_Comparison], bool]:
        lock_tables(connection, [table.destination for table in self._tables])
        comparisons = [table.compare(table.destination.held(connection)) for table in self._tables]
        if not all(each.is_on_the_way for each in comparisons):
            raise self._not_the_base(comparisons)
        return comparisons, not any(each.lacking or each.surplus for each in comparisons)

    def _send(self, connection: Connection, comparisons: list[_Comparison]) -> list[tuple[Deletes, Updates, Inserts]]:
        changes = [table.changes(connection, each) for table, each in zip(self._tables, comparisons, strict=True)]
        ordered: list[RowChange] = [each[0] for each in reversed(changes)]
        ordered += [change for each in changes for change in each[1:]]
        with suppress(TooManyRefused):
            send_changes(ordered, self._is_hopeless)
            for deletes, updates, inserts in changes:
                if any(each.is_duplicate for each in [*updates.violations.values(), *inserts.violations.values()]):
                    table = updates.destination
                    unique = {name for key in _unique_keys(connection, table) for name in key}
                    unique -= {name for key in foreign_keys_to(connection, table.table) for _, name in key.columns}
                    updates.free_unique_values(unique, 1)
                    deletes.free_unique_values(unique, 1 + len(updates.rows))
            send_changes(ordered, self._is_hopeless)
        if refusals := self._refusals(changes):
            raise Refused(refusals)
        return changes

    def _refusals(self, changes: list[tuple[Deletes, Updates, Inserts]]) -> list[Refusal]:
        found: dict[int, tuple[int, Violation, Refusal]] = {}  # the first of each entity
        for number, (table, (_, *own)) in enumerate(zip(self._tables, changes, strict=True)):
            for change in own:
                for row, violation in change.violations.items():
                    if self._heeds_foreign_keys or not violation.lacks_parent:
                        refusal = table.refusal(change.rows, row, violation)
                        found.setdefault(int(change.rows.entities[row]), (number, violation, refusal))
        # A key may have been taken by an entity that a later table refused. The next writing tells.
        last = max((number for number, _, _ in found.values()), default=0)
        return [refusal for number, why, refusal in found.values() if number == last or not why.is_duplicate]

    def _not_the_base(self, comparisons: list[_Comparison]) -> MigrateError:
        differences = []
        for table, each in zip(self._tables, comparisons, strict=True):
            name = table.destination.table
            differences += [f"rows that are missing or changed in {name}: {each.lacking:,}"] * bool(each.lacking)
            differences += [f"rows of an earlier or later run in {name}: {each.surplus:,}"] * bool(each.surplus)
        return MigrateError(
            f"the tables do not hold the base of this delta, {self._base.folder} ({'; '.join(differences)}). Nothing"
            " was changed. With --since, name the last run that was loaded into them. If someone has changed its rows,"
            " undo that, or make a full run with existing: replace."
        )


def _refuse_rows_in_use(deletes: Deletes) -> None:
    """A deleted entity has no source row to reject, so the merge fails."""
    if not len(deletes.waiting):
        return
    row = int(deletes.waiting[0])
    values = deletes.rows.values.slice(row, 1).to_pylist()[0]
    shown = ", ".join(f"{name}={from_data(values[name])}" for name in deletes.key or values)
    tables = " or ".join(dict.fromkeys(str(key.table) for key in deletes.cascades))
    violation = deletes.violations.get(row)
    why = violation.description if violation else f"that would also delete or alter a row of {tables}"
    raise MigrateError(
        f"rows of {deletes.destination.table} that the delta cannot delete: {len(deletes.waiting):,}. The first has"
        f" {shown}, and {why}. Nothing was changed. Delete or change the rows that refer to them, and run again."
    )


def _confirm(connection: Connection, destination: Destination, due: RowHashes) -> None:
    after = destination.held(connection)
    if not after.equals(due):
        raise MigrateError(
            f"{destination.table} does not hold what was merged (rows that are missing or changed:"
            f" {len(due.without(after)):,}; rows that are not due: {len(after.without(due)):,}). The merge was undone."
            " Look for a trigger, or for a column that rounds or converts."
        )


def _rows_of(destination: Destination, spools: Sequence[SpooledTable]) -> TableRows:
    batches = [batch for spool in spools for batch in spool.batches]
    schema = pa.schema([(each.name, pa.binary() if each.is_bytes else pa.string()) for each in destination.columns])
    nothing = np.empty(0, np.int64)
    values = [pa.RecordBatch.from_pylist([], schema), *(each.as_text().cast(schema) for each in batches)]
    records = [np.full(len(each.hashes), destination.records.index(each.record)) for each in batches]
    return TableRows(
        pa.concat_batches(values),
        np.concatenate([np.empty(0, np.uint64), *(each.hashes for each in batches)]),
        np.concatenate([nothing, *(each.entities for each in batches)]),
        np.concatenate([nothing, *records]),
        np.concatenate([nothing, *(each.first_row + np.arange(len(each.hashes)) for each in batches)]),
    )


def _places(wanted: Hashes | Indexes, among: Hashes | Indexes) -> Indexes:
    """The first place of each, or -1."""
    if not len(among):
        return np.full(len(wanted), -1)
    order = np.argsort(among, kind="stable")
    found = order[np.minimum(np.searchsorted(among[order], wanted), len(among) - 1)]
    return np.where(among[found] == wanted, found, -1)
