"""Puts the driving source's rows in output order, which numbers the entities. DuckDB sorts, and spills if it must."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, single, to_arrow, to_numpy
from migrate.core import Saved
from migrate.database import connect
from migrate.engine.staging.portions import Portion
from migrate.layout import Schema
from migrate.runtime import KeyHashes, RuntimeContext, hashes, picked

# Rows are sorted by these many columns beyond `order` and a key that is not unique. Only rows that still tie need more.
_FIRST_COLUMNS = 3


@dataclass(frozen=True)
class DrivingKeys:
    """Of one batch."""

    order: list[pa.Array]
    for_children: dict[int, pa.Array]  # by entry: the keys by which its rows find these


def read_keys(context: RuntimeContext, portion: Portion, folder: Path) -> tuple[Saved[list[DrivingKeys]], KeyHashes]:
    """A worker's task."""
    root, order = context.program.root, [node for node, _ in context.program.order]
    children = {
        entry.number: entry.parent_key
        for entry in context.program.source_entries
        if entry.parent is root and entry.parent_key
    }
    names, found = _sort_columns(context.program.schemas[portion.source])[0], []
    hashed = KeyHashes(folder / f"hashes-0-{portion.number}", portion.first)
    for evaluation in portion.scan(context, root.rows, [*order, *children.values()]):
        keys = context.decoders[portion.source](evaluation.frame(root.rows).stored, names).values.columns
        hashed.add(hashes(context, keys))
        for_children = {entry: evaluation.column(node, root.level) for entry, node in children.items()}
        found.append(DrivingKeys([*(evaluation.column(node, root.rows) for node in order), *keys], for_children))
    return Saved(folder / f"keys-{portion.number}", found), hashed


def read_ties(context: RuntimeContext, portion: Portion, tied: Indexes, folder: Path) -> Saved[list[list[pa.Array]]]:
    """A worker's task: the numbers and the further columns of the rows that may tie."""
    further, found = _sort_columns(context.program.schemas[portion.source])[1], []
    for rows, stored in picked(portion.numbered(), tied):
        found.append([to_arrow(rows), *context.decoders[portion.source](stored, further).values.columns])
    return Saved(folder / f"ties-{portion.number}", found)


def has_further_columns(schema: Schema) -> bool:
    return bool(_sort_columns(schema)[1])


def _sort_columns(schema: Schema) -> tuple[list[str], list[str]]:
    """Those that are read for all rows, and those that settle ties."""
    rest = [name for name in schema.names if name not in schema.key]
    first = 0 if schema.unique else _FIRST_COLUMNS
    return [*schema.key, *rest[:first]], rest[first:]


class EntityOrder:
    def __init__(self, context: RuntimeContext, folder: Path, memory: int, threads: int) -> None:
        self.folder, self.memory, self.threads = folder, memory, threads
        columns, self.further = _sort_columns(context.program.schemas[context.program.root.rows.source])
        self.descends = [descends for _, descends in context.program.order] + [False] * len(columns)
        self._held: list[list[pa.Array]] = []  # batches of keys that DuckDB does not have yet
        self._count = self._held_bytes = self._handed_over = self._ties = 0

    def add_keys(self, columns: list[pa.Array]) -> None:
        """In the order of the source."""
        self._held.append(columns)
        self._count += len(columns[0])
        self._held_bytes += sum(values.get_total_buffer_size() for values in columns)
        if self._held_bytes > self.memory // 8:
            self._hand_over()

    def add_ties(self, rows: pa.Array, *columns: pa.Array) -> None:
        _append(self._database, "ties", rows, list(columns), create=not self._ties)
        self._ties += len(rows)

    def write(self, path: Path) -> None:
        """Each row's entity."""
        fits = 8 * self._count <= self.memory
        entities = np.empty(self._count, np.int64) if fits else np.memmap(path, np.int64, "w+", shape=self._count)
        done = 0
        for rows in self._rows_in_order() if self._count else ():
            entities[rows] = np.arange(done, done + len(rows))
            done += len(rows)
        if isinstance(entities, np.memmap):
            entities.flush()  # for other machines
        else:
            path.write_bytes(entities.data)

    def _rows_in_order(self) -> Iterator[Indexes]:
        rows = None if self._handed_over or self._ties else _by_numbers(self._held_columns(), self.descends)
        if rows is not None:
            self._held = []
            yield rows
            return
        self._hand_over()
        keys = [f"k.c{place}{' DESC' if descends else ''} NULLS LAST" for place, descends in enumerate(self.descends)]
        tables = "keys k"
        if self._ties:
            keys += [f"t.c{place} NULLS LAST" for place in range(len(self.further))]
            tables += " LEFT JOIN ties t ON t.row = k.row"
        query = f"SELECT k.row FROM {tables} ORDER BY {', '.join(keys)}, k.row"
        yield from (to_numpy(batch.column(0)) for batch in self._database.sql(query).to_arrow_reader(2**18))
        self._database.close()

    @cached_property
    def _database(self) -> duckdb.DuckDBPyConnection:
        return connect(threads=self.threads, memory=max(self.memory, self.threads * 2**26), spill=self.folder / "spill")

    def _held_columns(self) -> list[pa.ChunkedArray]:
        return [pa.chunked_array(parts) for parts in zip(*self._held, strict=True)]

    def _hand_over(self) -> None:
        if columns := self._held_columns():
            rows = to_arrow(np.arange(self._handed_over, self._count))
            _append(self._database, "keys", rows, columns, create=not self._handed_over)
            self._held, self._held_bytes, self._handed_over = [], 0, self._count


def entities_of(path: Path, first: int, count: int) -> Indexes:
    """Of these rows, from the file that `EntityOrder` writes."""
    return np.fromfile(path, np.int64, count, offset=8 * first)


def _by_numbers(columns: list[pa.ChunkedArray], descending: list[bool]) -> Indexes | None:
    """The rows in order, if their keys are whole numbers that fit in one with the row's own. Most keys are."""
    count = len(columns[0])
    packed = np.arange(count)
    span = row_span = 1 << count.bit_length()
    for place, values in reversed(list(enumerate(columns))):
        if values.type != pa.int64() or values.null_count:
            return None
        if any(values.equals(earlier) for earlier in columns[:place]):  # as when `order` names the key
            continue
        numbers = to_numpy(single(values))
        low, high = int(numbers.min()), int(numbers.max())
        if span * (high - low + 1) >= 2**63:
            return None
        packed += (high - numbers if descending[place] else numbers - low) * span
        span *= high - low + 1
    packed.sort()
    return packed & (row_span - 1)


def _append(database: duckdb.DuckDBPyConnection, table: str, rows: pa.Array, columns: list[Any], create: bool) -> None:
    names = ["row", *(f"c{place}" for place in range(len(columns)))]
    database.register("batch", pa.Table.from_arrays([rows, *columns], names))
    database.execute(f"{'CREATE TEMP TABLE' if create else 'INSERT INTO'} {table} {'AS' if create else ''} FROM batch")
    database.unregister("batch")
