"""Loads records into database tables: all of them or none, exactly, and never twice.

Nothing is kept on the side to remember a load. The tables' own rows say whether it is there.
"""

import logging
from collections import defaultdict
from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from migrate.core import MigrateError, Mistakes, Place, expand, nearest
from migrate.database import (
    Access,
    CatalogTable,
    Connection,
    ConnectionPool,
    DriverError,
    Product,
    describe,
    find_table,
    foreign_keys_to,
)
from migrate.layout import Layout
from migrate.targets.database.destination import Destination, destination_of, lock_tables
from migrate.targets.database.hashes import RowHashes
from migrate.targets.database.merge import Merge, check_mergeable
from migrate.targets.database.sender import RowSender
from migrate.targets.database.spool import SpooledTable
from migrate.targets.delivery import Delivery, FinishedLoad, Loaded
from migrate.targets.refusals import Refused
from migrate.targets.text_rows import Batches

_NOT_LOADED = "none"
PASSWORD_VARIABLE = "MIGRATE_TARGET_PASSWORD"  # not the source's, which must not be sent to another server

log = logging.getLogger("migrate")

# For the loads that need empty tables.
_NOT_EMPTY = {
    "refuse": "Say existing: replace to delete them first, or existing: keep to add to them.",
    "merge": "To merge, name the run that loaded them with --since. For a full run, say existing: replace to delete"
    " them first, or existing: keep to add to them.",
    "delta": "This run is a delta. Say existing: merge to apply it to them. If the tables only pass the changes"
    " on, empty them first.",
}


def check_tables(delivery: Delivery) -> None:
    """That every table and column exists, and can be loaded. No row is read or written."""
    with _pool(delivery) as pool:
        destinations = _destinations(pool, delivery, ())
        if delivery.options.existing == "merge":
            check = partial(check_mergeable, destinations, delivery)
            pool.run("looking for the keys of the target's tables", check, Access.WRITE)


def load_tables(
    delivery: Delivery,
    finished: FinishedLoad,
    batches: Batches,
    *,
    trial: bool = False,
    heeds_foreign_keys: bool = True,
) -> Loaded:
    """The rows wait beside the load file until all are known to fit.

    Raises Refused for the rows that the tables do not take. A `trial` only looks for those, and commits nothing.
    """
    base, is_hopeless = finished.base, finished.is_hopeless
    existing = delivery.options.existing or "refuse"
    with (
        _pool(delivery) as pool,
        TemporaryDirectory(prefix=".load-", dir=finished.path.parent, ignore_cleanup_errors=True) as spool,
    ):
        destinations = _destinations(pool, delivery, base.records if base else ())
        spooled = [
            SpooledTable(destination, Path(spool, str(number))) for number, destination in enumerate(destinations)
        ]
        by_record = {name: each for each in spooled for name in each.destination.records}
        rows = dict.fromkeys(by_record, 0)
        entities = {name: finished.entities_of(name) for name in by_record}
        for name, batch in batches:
            if name in by_record:
                by_record[name].add(name, batch, rows[name], entities[name][rows[name] : rows[name] + len(batch)])
                rows[name] += len(batch)

        def load(connection: Connection) -> dict[str, int] | None:
            sender = RowSender(spooled, is_hopeless, heeds_foreign_keys=heeds_foreign_keys)
            policy = "delta" if base and existing == "refuse" else existing
            return sender.until_settled(connection, lambda: _load(connection, spooled, sender, policy, trial))

        if base and existing == "merge":
            merge = Merge(
                spooled, base, delivery.protocol, Path(spool), is_hopeless, heeds_foreign_keys=heeds_foreign_keys
            )
            pool.run("the merge", partial(merge.apply, trial=trial), Access.WRITE)
            deleted: dict[str, int] | None = {}
        else:
            deleted = pool.run("the load", load, Access.WRITE)
    if deleted is None:
        log.warning("%s holds this load already, so nothing was added.", pool.name)
    for table, count in (deleted or {}).items():
        log.warning("Deleted the %d rows that %s held, as `existing: replace` asks.", count, table)
    tables = {name: str(each.destination.table) for name, each in by_record.items()}
    return Loaded(tables, rows)


def _pool(delivery: Delivery) -> closing[ConnectionPool]:
    return closing(ConnectionPool(expand(delivery.options), delivery.folder, PASSWORD_VARIABLE))


def _destinations(pool: ConnectionPool, delivery: Delivery, in_base: Collection[str]) -> list[Destination]:
    """A record that the mapping never writes needs no table, unless a delta has its rows to delete."""
    mistakes, options, protocol = Mistakes(), delivery.options, delivery.protocol
    place = getattr(options.connection, "place", options.place)
    names: dict[str, tuple[Layout, str]] = {}
    for name, table in (options.tables or {}).items():
        if record := protocol.find(name):
            names[record.name] = record, table
        else:
            valid = [record.name for record in protocol.records]
            mistakes.add(f"tables: the protocol has no record {name}. {nearest(name, valid)}", name.place)
    needed = {name.upper() for name in [*delivery.records, *in_base]}
    for record in protocol.records:
        if record.schema.columns and record.name.upper() in needed:
            names.setdefault(record.name, (record, record.name))

    def look_up(connection: Connection) -> list[Destination]:
        found: dict[str, list[Destination]] = defaultdict(list)
        for record, typed in names.values():
            if typed.lower() == _NOT_LOADED:
                continue
            with mistakes.collect(getattr(typed, "place", place), f"record {record.name}"):
                try:
                    table = find_table(connection, typed, anywhere=False)
                except MigrateError as error:
                    raise MigrateError(
                        f"{error} To load no table with it, write {record.name}: none in tables."
                    ) from None
                destination = destination_of(record, protocol.encoding, describe(connection, table))
                if connection.product is Product.IBM_I:
                    _refuse_other_members(connection, destination.table)
                    _refuse_without_journal(connection, destination)
                found[str(table)].append(destination)
        return [_shared(same, mistakes, place) for same in found.values()]

    destinations = pool.run("looking for the target's tables", look_up, Access.WRITE)
    mistakes.raise_any()
    return destinations


def _refuse_other_members(connection: Connection, table: CatalogTable) -> None:
    """SQL fills and compares only the first member."""
    if len(table.members or ()) < 2:
        return
    in_first = int(connection.value(f"SELECT COUNT(*) FROM {connection.quoted(table.schema, table.name)}") or 0)
    if (in_others := (table.rows or 0) - in_first) > 0:
        raise MigrateError(
            f"{table} holds {in_others:,} rows outside its first member, which a load would not see. Clear those"
            f" members, or load one member through an alias: CREATE ALIAS LIBRARY.NAME FOR {table} (MEMBER)."
        )


def _refuse_without_journal(connection: Connection, destination: Destination) -> None:
    """An insert of no rows finds that out on every release, and needs no more authority than the load."""
    table = connection.quoted(destination.table.schema, destination.table.name)
    columns = ", ".join(connection.quoted(binding.column.name) for binding in destination.bindings)
    try:
        connection.execute(f"INSERT INTO {table} ({columns}) SELECT {columns} FROM {table} WHERE 1 = 0")
    except DriverError as error:
        if error.lost or error.locked:
            raise
        if error.state == "55019":
            raise MigrateError(f"{destination.table} cannot be loaded: {error}") from None


def _shared(same: list[Destination], mistakes: Mistakes, place: Place) -> Destination:
    first, records = same[0], tuple(destination.records[0] for destination in same)
    if any({*destination.bindings} != {*first.bindings} for destination in same):
        problem = f"{' and '.join(records)} fill different columns of {first.table}. Give them the same fields."
        mistakes.add(problem, place)
    return replace(first, records=records)


def _load(
    connection: Connection, spooled: list[SpooledTable], sender: RowSender, existing: str, trial: bool
) -> dict[str, int] | None:
    """One transaction. Returns the counts of deleted rows, or None if the load is there already."""
    lock_tables(connection, [each.destination for each in spooled])
    held = {each: each.destination.held(connection) for each in spooled}
    is_there = RowHashes.holds if existing == "keep" else RowHashes.equals
    if all(is_there(held[each], each.rows) and not each.misfits for each in spooled):
        return None if not trial and any(len(each.rows) for each in spooled) else {}
    deleted = {}
    if existing == "replace":
        _refuse_cascades(connection, held)
        for each in filter(held.__getitem__, reversed(spooled)):
            connection.execute(f"DELETE FROM {each.destination.name(connection)}")
            deleted[str(each.destination.table)], held[each] = len(held[each]), RowHashes()
    else:
        _look_for_earlier_refusals(connection, held, sender)
        _refuse_rows_in_the_way(held, existing)
    sender.send(connection)
    if trial:
        return {}
    for each in spooled:
        each.confirm(connection, held[each])
    connection.heed_interruption()
    connection.commit()
    return deleted


def _look_for_earlier_refusals(connection: Connection, held: dict[SpooledTable, RowHashes], sender: RowSender) -> None:
    """An earlier run may have loaded all but what was refused. Then the rest is refused again, and this raises that."""
    if not any(rows.count_shared(each.rows) for each, rows in held.items()):
        return
    missing = np.unique(np.concatenate([each.entities_missing_from(rows) for each, rows in held.items()]))
    missing = missing[missing >= 0]  # a trailer's totals are yet to change
    try:
        sender.send(connection, only=missing)
    except Refused:
        if sender.refused_entities >= set(missing.tolist()):
            raise


def _refuse_rows_in_the_way(held: dict[SpooledTable, RowHashes], existing: str) -> None:
    mistakes = Mistakes()
    for each, rows in held.items():
        table = each.destination.table
        if existing in _NOT_EMPTY and len(rows):
            mistakes.add(
                f"{table} already holds {len(rows):,} rows, and the tables are not exactly this load. Nothing was"
                f" changed. {_NOT_EMPTY[existing]}"
            )
        elif twice := rows.count_shared(each.rows):
            mistakes.add(
                f"{table} already holds {twice:,} of the {len(each.rows):,} rows to load, but the rest of the load is"
                " not there. Nothing was changed. Delete the earlier load's rows, or say existing: replace."
            )
    mistakes.raise_any()


def _refuse_cascades(connection: Connection, held: dict[SpooledTable, RowHashes]) -> None:
    mistakes, listed = Mistakes(), {str(each.destination.table) for each in held}
    for table in (each.destination.table for each, rows in held.items() if len(rows)):
        for other in dict.fromkeys(key.table for key in foreign_keys_to(connection, table) if key.cascades):
            count = f"SELECT COUNT(*) FROM {connection.quoted(other.schema, other.name)}"
            if str(other) not in listed and connection.value(count) != "0":
                mistakes.add(
                    f"replacing the rows of {table} would delete or alter rows of {other}, which is not part of this"
                    " load. Nothing was changed. Empty that table first."
                )
    mistakes.raise_any()
