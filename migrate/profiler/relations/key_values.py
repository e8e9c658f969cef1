"""The columns that could take part in a relation, kept on disk so that a library need not fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Indexes, take, to_arrow, to_numpy
from migrate.profiler.relations.forms import Form, form_of
from migrate.profiler.relations.joins import JoinColumn
from migrate.profiler.relations.keys import Key
from migrate.profiler.relations.names import Naming, namings
from migrate.profiler.table import CellTable, matching

_SAMPLE_ROWS = 200
_LONGEST_VALUES = 60  # bytes, on average


@dataclass(frozen=True, eq=False)
class KeyColumn(JoinColumn):
    table: str
    table_width: int
    place: int
    form: Form
    naming: Naming
    numbers: Indexes  # the whole numbers among them but zero, rising; none unless the form is WHOLE
    rows_below: Indexes  # for each of `numbers`, and after the last, how many rows have a smaller one
    sample: pa.Array  # the values of some rows that are neither empty nor zero
    distinct: int  # of such values
    filled: int  # the rows that have one

    @property
    def name(self) -> str:
        return self.column.name

    @cached_property
    def step(self) -> int:
        """10 for the numbers 10, 20 and 40."""
        return max(int(np.gcd.reduce(np.diff(self.numbers[:10_000]))), 1)

    def rows_between(self, low: float, high: float) -> int:
        """Above `low`, and up to `high`."""
        start, end = self.numbers.searchsorted([int(low), int(high)], "right")
        return int(self.rows_below[end] - self.rows_below[start])


@dataclass(frozen=True, eq=False)
class KeyedTable:
    name: str
    rows: int
    keys: list[Key]
    columns: dict[str, KeyColumn]

    def find(self, names: Sequence[str]) -> tuple[KeyColumn, ...] | None:
        """By name or alias, in any letter case. None unless all are there."""
        known = {name.upper(): each for each in self.columns.values() for name in (each.column.alias, each.name)}
        return tuple(known[name.upper()] for name in names) if all(name.upper() in known for name in names) else None


def keep(table: CellTable, keys: list[Key], path: Path) -> KeyedTable:
    in_best_key, naming = keys[0].columns if keys else (), namings(table.schema)
    chosen = [
        (place, cells, form)
        for place, cells in enumerate(table.columns)
        if (form := form_of(cells)) is not Form.AMOUNT or cells.column.name in in_best_key
        if cells.values.nbytes <= (_LONGEST_VALUES + 8) * len(cells.values) + 64 or cells.column.name in in_best_key
    ]
    columns = {}
    for place, cells, form in chosen:
        joined = JoinColumn.of(cells)
        values, counts = joined.values, cells.counts * ~joined.is_blank_or_zero()
        numbers, rows_below = _numbers(values, counts * (form is Form.WHOLE))
        codes = to_arrow(cells.codes.astype(np.int32, copy=False))
        arrays = [codes, joined.written, values, to_arrow(numbers), to_arrow(rows_below)]
        codes, written, kept, on_disk, below = _mapped(arrays, path.with_suffix(f".{place}"))
        columns[cells.column.name] = KeyColumn(
            cells.column,
            to_numpy(codes, np.int32),
            written,
            kept,
            table.schema.name,
            len(table.columns),
            place,
            form,
            naming[cells.column.name],
            to_numpy(on_disk),
            to_numpy(below),
            _sample(values, counts),
            int(np.count_nonzero(counts)),
            int(counts.sum()),
        )
    return KeyedTable(table.schema.name, table.rows - table.unreadable, keys, columns)


def _numbers(values: pa.Array, counts: Indexes) -> tuple[Indexes, Indexes]:
    places = np.flatnonzero(counts)
    places = places[matching(take(values, places), r"^-?\d{1,18}$")]
    numbers, place_of = np.unique(to_numpy(take(values, places).cast(pa.int64())), return_inverse=True)
    return numbers, np.append(0, np.cumsum(np.bincount(place_of, counts[places]))).astype(np.int64)


def _sample(values: pa.Array, counts: Indexes) -> pa.Array:
    """Evenly through the values in their own order, so the order of the rows does not matter."""
    order = to_numpy(pc.sort_indices(values))
    ends = np.cumsum(counts[order])
    size = min(_SAMPLE_ROWS, total := int(counts.sum()))
    return take(values, order[ends.searchsorted((np.arange(size) + 0.5) * total / max(size, 1), "right")])


def _mapped(arrays: list[pa.Array], path: Path) -> list[pa.Array]:
    """The same arrays, read from a file as they are needed."""
    lists = [pa.LargeListArray.from_arrays(to_arrow(np.array([0, len(each)], np.int64)), each) for each in arrays]
    batch = pa.RecordBatch.from_arrays(lists, list(map(str, range(len(lists)))))
    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_file(sink, batch.schema) as writer:
        writer.write_batch(batch)
    with pa.memory_map(str(path)) as file:
        return [column.values for column in pa.ipc.open_file(file).get_batch(0).columns]
