"""A source in memory, each column as its distinct values and one small number a row."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from migrate.codec import Indexes, Mask, is_true, is_valid, single, texts, to_arrow, to_numpy
from migrate.layout import Column, Schema
from migrate.profiler.results import Damage
from migrate.sources import Source, redefined_columns

DAMAGE_EXAMPLES = 10
NULL = -1
_MOST_GROUPS = 300


def matching(values: pa.Array, pattern: str) -> Mask:
    """Which of the texts hold the pattern."""
    return is_true(pc.match_substring_regex(values, pattern))


def by_row(of_values: NDArray[Any], codes: Indexes, of_null: Any = NULL) -> NDArray[Any]:
    """From something for each distinct value, the same for each row."""
    return np.append(of_values, of_null)[codes]


class Groups:
    """Where each number stands in an array of numbers."""

    def __init__(self, numbers: Indexes) -> None:
        self.order = np.argsort(numbers, kind="stable")
        self._starts = np.searchsorted(numbers[self.order], np.arange(numbers.max(initial=0) + 2))

    def __getitem__(self, number: int) -> Indexes:
        return self.order[self._starts[number] : self._starts[number + 1]]


@dataclass(frozen=True, eq=False)
class ColumnCells:
    column: Column
    values: pa.Array  # distinct, in order of first appearance
    codes: Indexes  # each row's place in `values`, or NULL
    damaged: int = 0
    damage: tuple[Damage, ...] = ()

    @property
    def is_text(self) -> bool:
        return bool(pa.types.is_large_string(self.values.type)) and not self.column.wide

    @cached_property
    def counts(self) -> Indexes:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    @cached_property
    def filled(self) -> Mask:
        """Which of the distinct values are not blank."""
        return matching(self.values, r"[^\s\pZ]") if self.is_text else is_valid(self.values)

    @cached_property
    def filled_rows(self) -> int:
        return int(self.counts[self.filled].sum())

    @cached_property
    def rows(self) -> Groups:
        """The rows of each value."""
        return Groups(self.codes)

    @cached_property
    def texts(self) -> list[str]:
        return [_as_text(value) for value in self.values.to_pylist()]

    def texts_of(self, codes: Indexes) -> list[str | None]:
        chosen = self.values.take(to_arrow(codes, codes != NULL)).to_pylist()
        return [None if value is None else _as_text(value) for value in chosen]


@dataclass(frozen=True)
class CellTable:
    schema: Schema
    rows: int
    columns: tuple[ColumnCells, ...]
    unreadable: int = 0  # rows, such as ragged lines, which are NULL in every column
    damage: tuple[Damage, ...] = ()
    redefined: tuple[str, ...] = ()  # damaged columns whose bytes another field also reads

    @classmethod
    def without_rows(cls, schema: Schema) -> "CellTable":
        return cls(schema, 0, tuple(ColumnCells(column, *_merge(column, [])) for column in schema.columns))

    def explained(self, rows: Indexes, odd: ColumnCells) -> Mask:
        """Which of the rows, odd in one column, fill a group of another, as foreign postal codes do a country."""
        explained = np.zeros(len(rows), np.bool_)
        for other in self.columns:
            if other is not odd and 1 < len(other.values) <= _MOST_GROUPS:
                among = np.bincount(other.codes[rows] + 1, minlength=len(other.values) + 1)[1:]
                explained |= by_row((among >= 0.6 * other.counts) & (among > 2), other.codes[rows], False)
        return explained


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.hex(" ").upper()
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def read_table(source: Source, progress: Callable[[int], None] = lambda rows: None) -> CellTable:
    columns = [column for column in source.schema.columns if column.name in source.names]
    chunks: list[list[pa.DictionaryArray]] = [[] for _ in columns]
    damaged: Counter[str | None] = Counter()
    examples: dict[str | None, list[Damage]] = defaultdict(list)
    rows = 0
    for batch in source.rows():
        for chunk, values in zip(chunks, batch.values.columns, strict=True):
            chunk.append(pc.dictionary_encode(values))
        for name in pc.unique(batch.damage["column"]).to_pylist():
            lines = batch.damage.filter(pc.is_in(batch.damage["column"], texts([name])))
            damaged[name] += lines.num_rows
            for line in lines.slice(0, DAMAGE_EXAMPLES - len(examples[name])).to_pylist():
                examples[name].append(Damage(rows + line["row"] + 1, line["value"], line["reason"]))
        rows += len(batch)
        progress(len(batch))
    cells = tuple(
        ColumnCells(column, *_merge(column, chunks.pop(0)), damaged[column.name], tuple(examples[column.name]))
        for column in columns
    )
    return CellTable(
        source.schema, rows, cells, damaged[None], tuple(examples[None]), redefined_columns(source, +damaged)
    )


def _merge(column: Column, chunks: list[pa.DictionaryArray]) -> tuple[pa.Array, Indexes]:
    # The distinct texts of a large table can pass the 2 GiB that a plain string array holds.
    wide = {pa.string(): pa.large_string(), pa.binary(): pa.large_binary()}.get(column.type, column.type)
    merged = pc.dictionary_encode(single(pa.chunked_array([chunk.dictionary.cast(wide) for chunk in chunks], wide)))
    codes, start = [np.empty(0, np.int32)], 0
    for chunk in chunks:
        indexes = merged.indices.slice(start, len(chunk.dictionary)).take(chunk.indices)
        codes.append(np.where(is_valid(indexes), to_numpy(indexes, np.int32), NULL))
        start += len(chunk.dictionary)
    return merged.dictionary, np.concatenate(codes)
