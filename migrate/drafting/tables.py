"""The sources of a draft, with what their values show."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, Mask
from migrate.layout import Column, arrow_schema
from migrate.profiler import (
    CellTable,
    ColumnCells,
    Form,
    JoinColumn,
    Joined,
    Key,
    Naming,
    combined,
    form_of,
    guess_date,
    join,
    matching,
    namings,
)

_SAMPLE = 200
_CONTENTS = {"email": r"^[^@\s]+@[^@\s]+\.\w+$", "website": r"(?i)^(https?://|www\.)", "sex": "^[MF]$"}
_MOST_CODES, _LONGEST_CODE = 300, 12


@dataclass(frozen=True, eq=False)
class DraftColumn:
    table: "DraftTable"
    cells: ColumnCells

    @property
    def column(self) -> Column:
        return self.cells.column

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_number(self) -> bool:
        kind = self.column.type
        return bool(pa.types.is_integer(kind) or pa.types.is_decimal(kind) or self.column.wide)

    @property
    def names(self) -> list[str]:
        return list(filter(None, [self.name, self.column.alias]))

    @cached_property
    def form(self) -> Form:
        return form_of(self.cells)

    def share(self, chosen: Mask) -> float:
        """Of the filled rows, those with these distinct values."""
        return int(self.cells.counts[chosen & self.cells.filled].sum()) / max(self.cells.filled_rows, 1)

    def matching(self, pattern: str) -> Mask:
        return matching(self.cells.values, pattern)

    @cached_property
    def for_joins(self) -> JoinColumn:
        return JoinColumn.of(self.cells)

    @cached_property
    def has_number_cells(self) -> bool:
        """Whether its file declares no types, and all its values are whole numbers."""
        return self.column.untyped and bool(self.matching(r"^ *([+-]?\d{1,18}(\.0*)?)? *$").all())

    @cached_property
    def date_form(self) -> str | None:
        """Of a date that is kept as a number."""
        guess = guess_date(self.cells)
        return guess.format if guess else None

    @cached_property
    def is_code(self) -> bool:
        """It has a few short values, which a person can translate one by one."""
        distinct = len(self.cells.values)
        if not 0 < distinct <= min(_MOST_CODES, max(self.table.rows // 2, 10)) or self.form in (Form.AMOUNT, Form.DATE):
            return False
        return max(map(len, self.cells.texts)) <= _LONGEST_CODE

    @cached_property
    def content(self) -> str | None:
        """What its values are, where their looks tell."""
        if not self.cells.is_text or len(self.cells.values) < 2:
            return None
        sample, counts = self.cells.values[:_SAMPLE], self.cells.counts[:_SAMPLE] * self.cells.filled[:_SAMPLE]
        for name, pattern in _CONTENTS.items():
            fits = matching(sample, pattern)
            if fits.sum() > 1 and counts[fits].sum() > 0.9 * counts.sum():
                return name
        return None

    @cached_property
    def kinds(self) -> frozenset[str]:
        """The concepts that its type and values imply."""
        kind = self.column.type
        if pa.types.is_temporal(kind):
            return frozenset(["TIME"] if pa.types.is_time(kind) else ["DATE", "TIMESTAMP"])
        if self.form is Form.DATE or self.date_form:
            return frozenset(["DATE"])
        if self.form is Form.AMOUNT or getattr(kind, "scale", 0) > 0:
            return frozenset(["AMOUNT"])
        flag = ["FLAG"] if len(self.cells.values) <= 3 and (self.column.size or 1) == 1 else []
        is_short = self.cells.is_text and (self.column.size or _LONGEST_CODE + 1) <= _LONGEST_CODE
        is_whole = self.form is Form.WHOLE
        keys = [self.table.key_columns, self.table.named(self.table.cells.schema.key)]
        linked = [column for columns in [*keys, *(link.child for link in self.table.parents)] for column in columns]
        identifies = self in linked or is_short or self.form is Form.CODE
        return frozenset([*flag, *["ID"] * identifies, *["QUANTITY", "COUNT"] * (is_whole and not self.cells.is_text)])


@dataclass(eq=False)
class DraftTable:
    name: str  # as the mapping calls it
    text: str
    options: dict[str, Any]  # as the mapping writes them
    cells: CellTable
    needs_ccsid: bool = False
    sensitive: list[str] = field(default_factory=list)
    ignored: frozenset[str] = frozenset()  # in capitals: the columns that a mapping leaves behind on purpose
    keys: Sequence[Key] = ()  # best first
    parents: list["Link"] = field(default_factory=list)

    @property
    def rows(self) -> int:
        return self.cells.rows

    @cached_property
    def columns(self) -> list[DraftColumn]:
        return [DraftColumn(self, cells) for cells in self.cells.columns]

    @cached_property
    def namings(self) -> dict[str, Naming]:
        return namings(self.cells.schema)

    def no_rows(self) -> pa.Table:
        return arrow_schema(self.cells.schema.columns).empty_table()

    def named(self, names: Sequence[str]) -> tuple[DraftColumn, ...]:
        return tuple(column for name in names for column in self.columns if column.name == name)

    @cached_property
    def key_columns(self) -> tuple[DraftColumn, ...]:
        return self.named(self.keys[0].columns if self.keys else self.cells.schema.key)

    @property
    def sure_key(self) -> tuple[DraftColumn, ...]:
        """The one that the profiler found, if it is whole, unique and named as a key is."""
        is_unique = bool(self.keys) and not (self.keys[0].repeats or self.keys[0].empty)
        is_named = all(self.namings[column.name].identifies for column in self.key_columns)
        return self.key_columns if is_unique and is_named else ()

    @cached_property
    def identifier(self) -> DraftColumn | None:
        """The one part of its key that is not a parent's."""
        inherited = {column for link in self.parents for column in link.child}
        own = [column for column in self.key_columns if column not in inherited or len(self.key_columns) == 1]
        return own[0] if len(own) == 1 and own[0].form is not Form.AMOUNT else None


@dataclass(frozen=True, eq=False)
class Link:
    """Columns that name a row of another table."""

    child: tuple[DraftColumn, ...]
    parent: tuple[DraftColumn, ...]
    evidence: str
    is_reversed: bool = False  # each row has one partner, and it is the parent that names the child

    @property
    def parent_table(self) -> DraftTable:
        return self.parent[0].table

    @cached_property
    def _joined(self) -> Joined:
        return join([each.for_joins for each in self.child], [each.for_joins for each in self.parent])

    @cached_property
    def read_as_numbers(self) -> set[DraftColumn]:
        """A run compares two texts as they are, so where 007 stands for 7, a rule must cast these."""
        pairs = zip(self.child, self.parent, strict=True) if self._joined.only_as_numbers.any() else ()
        return {column for pair in pairs if all(each.has_number_cells for each in pair) for column in pair}

    @cached_property
    def parent_rows(self) -> Indexes:
        """For each row of the child; -1 where a run finds no parent."""
        return np.where(self._joined.only_as_numbers & (not self.read_as_numbers), -1, self._joined.parents)

    @property
    def share_without_parent(self) -> float:
        return int((self.parent_rows < 0).sum()) / max(len(self.parent_rows), 1)

    @cached_property
    def has_one_parent(self) -> bool:
        return not repeated_rows(self.parent).any()


def repeated_rows(columns: Sequence[DraftColumn]) -> Mask:
    keys = combined([each.cells.codes for each in columns])
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    repeated: Mask = counts[places] > 1
    return repeated
