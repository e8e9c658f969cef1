"""The rows bound for one table: kept on disk, sent, and read back."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, take
from migrate.core import MigrateError, from_data
from migrate.database import (
    BadValues,
    Connection,
    Violation,
)
from migrate.targets.database.destination import Destination
from migrate.targets.database.hashes import Digester, Hashes, RowHashes
from migrate.targets.database.values import as_sent, comparable, fitted_to
from migrate.targets.refusals import Refusal

INSERT_ROWS = 5000


@dataclass(frozen=True)
class SpooledBatch:
    """Records of one type, which follow each other in the load file."""

    record: str
    first_row: int  # among all records of that type, from 0
    entities: Indexes  # of each row. Those of headers and trailers are negative
    hashes: Hashes
    path: Path

    def as_text(self) -> pa.RecordBatch:
        with pa.OSFile(str(self.path)) as file:
            batch = pa.ipc.open_stream(file).read_next_batch()
        return pa.RecordBatch.from_arrays([*map(as_sent, batch.columns)], batch.schema.names)


class SpooledTable:
    """A table's rows, on disk until they are sent."""

    def __init__(self, destination: Destination, path: Path) -> None:
        self.destination = destination
        self.batches: list[SpooledBatch] = []
        self.misfits: list[tuple[int, Refusal]] = []  # the values that a column would alter, with their entities
        self._path = path
        self._fields: dict[str, dict[str, str]] = {}  # by record, and by their names in capitals
        self._digest = Digester()

    @cached_property
    def rows(self) -> RowHashes:
        """Once all are added."""
        return RowHashes([batch.hashes for batch in self.batches])

    def add(self, record: str, batch: pa.RecordBatch, first_row: int, entities: Indexes) -> None:
        self._fields[record] = {name.upper(): name for name in batch.schema.names}
        bindings, fitted = self.destination.bindings, []
        for binding in bindings:
            bad_values: BadValues = {}
            field = self._field_of(record, binding.column.name)
            fitted.append(fitted_to(binding, batch[field], self.destination.page, bad_values))
            for row, (value, why) in sorted(bad_values.items()):
                reason = f"{why}, so its column in {self.destination.table}, {binding.field.spelling}, cannot hold it"
                self.misfits.append((int(entities[row]), Refusal(record, first_row + row, reason, field, value)))
        hashes = self._digest([*map(comparable, bindings, fitted)])
        outgoing = pa.RecordBatch.from_arrays(fitted, [binding.column.name for binding in bindings])
        path = self._path.with_suffix(f".{len(self.batches)}")
        with pa.ipc.new_stream(str(path), outgoing.schema) as writer:
            writer.write_batch(outgoing)
        self.batches.append(SpooledBatch(record, first_row, entities, hashes, path))

    def _field_of(self, record: str, column: str) -> str:
        """Empty if the record does not fill that column."""
        return self._fields[record].get(column.upper(), "")

    def refusal(self, record: str, row: int, violation: Violation) -> Refusal:
        reason = f"is refused by {self.destination.table}: {violation.description}"
        return Refusal(record, row, reason, self._field_of(record, violation.column))

    def in_one_batch(self, entities: list[int]) -> list[int]:
        """Those of them whose rows are not spread over several batches."""
        batches = self.batches if entities else []
        counts = Counter(each for batch in batches for each in np.intersect1d(batch.entities, entities).tolist())
        return sorted(entity for entity, count in counts.items() if count == 1)

    def entities_missing_from(self, held: RowHashes) -> Indexes:
        """One for each row that the table lacks."""
        entities = np.concatenate([np.empty(0, np.int64), *(batch.entities for batch in self.batches)])
        hashes = np.concatenate([np.empty(0, np.uint64), *(batch.hashes for batch in self.batches)])
        return np.extract(~held.has_each(hashes), entities)

    def insert(self, connection: Connection, rows: pa.RecordBatch) -> None:
        """`rows` are some of a batch's text."""
        name, columns = self.destination.name(connection), self.destination.columns
        for first in range(0, len(rows), INSERT_ROWS):
            connection.heed_interruption()
            connection.insert(name, columns, rows.slice(first, INSERT_ROWS))

    def confirm(self, connection: Connection, before: RowHashes) -> None:
        """Before the commit: the table holds what it held and what was sent, no more and no less."""
        after = self.destination.held(connection)
        if after.equals(RowHashes([before.hashes, self.rows.hashes])):
            return
        detail = f"it has {len(after):,} rows where {len(before) + len(self.rows):,} are due"
        for spooled in self.batches:
            if len(missing := np.flatnonzero(~np.isin(spooled.hashes, after.hashes))):
                batch = spooled.as_text()
                shown = (take(column, missing[:1])[0].as_py() for column in batch.columns)
                row = ", ".join(
                    f"{name}={from_data(value)}" for name, value in zip(batch.schema.names, shown, strict=True)
                )
                detail = f"the row {row} came back changed, or not at all"
                break
        raise MigrateError(
            f"{self.destination.table} does not hold what was sent: {detail}. The load was undone."
            " Look for a trigger, or for a column that rounds or converts."
        )
