"""Joins a child's rows to a parent's, exactly."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Indexes, Mask, is_true, is_valid, only, take, texts, to_numpy
from migrate.layout import Column
from migrate.profiler.relations.keys import combined
from migrate.profiler.table import NULL, ColumnCells, by_row

_NULL_WORDS = ("NULL", "\\N")  # of exports that declare no types


@dataclass(frozen=True, eq=False)
class JoinColumn:
    column: Column
    codes: Indexes  # each row's place in `written` and `values`, or NULL
    written: pa.Array  # as text, without trailing blanks
    values: pa.Array  # as they are compared: 007, 7 and 7.0 are alike, and a blank is NULL

    @staticmethod
    def of(cells: ColumnCells) -> "JoinColumn":
        if pa.types.is_large_binary(cells.values.type):
            written = texts([value.hex().upper() for value in cells.values.to_pylist()]).cast(pa.large_string())
        else:
            written = pc.ascii_rtrim(cells.values.cast(pa.large_string()), " ")
        if pa.types.is_integer(cells.values.type):
            return JoinColumn(cells.column, cells.codes, written, written)
        values = pc.replace_substring_regex(written, r"^ *\+?(-?)0*(\d+)(\.0*)?$", r"\1\2")
        empty = texts(["", *(_NULL_WORDS if cells.column.untyped else ())]).cast(values.type)
        return JoinColumn(cells.column, cells.codes, written, only(values, ~is_true(pc.is_in(values, empty))))

    @property
    def is_text(self) -> bool:
        return self.column.type == pa.string() and not self.column.wide

    @property
    def is_declared_text(self) -> bool:
        return self.is_text and not self.column.untyped

    def is_blank_or_zero(self) -> Mask:
        return ~is_valid(self.values) | is_true(pc.equal(self.values, texts(["0"])[0]))


Columns = Sequence[JoinColumn]


@dataclass(frozen=True)
class Joined:
    """For each of the child's rows."""

    parents: Indexes  # its parent's row, or NULL
    orphans: Mask  # it has no parent, though it names one
    only_as_numbers: Mask  # it has one only because 007 is taken for 7

    @property
    def matched(self) -> int:
        return int(np.count_nonzero(self.parents != NULL))

    @property
    def share(self) -> float:
        return self.matched / max(self.matched + int(self.orphans.sum()), 1)


def join(child: Columns, parent: Columns, rows: Sequence[Indexes] | None = None) -> Joined:
    """`rows` picks, for each of the child's columns, the rows to take in the place of all.

    NULL names no parent. Neither does a blank or a zero, unless a parent has that key.
    """
    codes = [column.codes if rows is None else column.codes[rows[n]] for n, column in enumerate(child)]
    count = len(codes[0])
    sides, without, as_numbers = [], np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    for own, other, own_codes in zip(child, parent, codes, strict=True):
        mine, theirs = _compared(own, other)
        known = pc.dictionary_encode(theirs)
        places = _places_in(mine, known.dictionary)
        sides.append(np.append(by_row(places, own_codes), by_row(_places_in(theirs, known.dictionary), other.codes)))
        # One part of several may be blank or zero in earnest, if some parents have it so.
        without |= by_row(own.is_blank_or_zero() & ((places == NULL) | (len(child) == 1)), own_codes, True)
        if own.is_text and other.is_text and rows is None:
            as_numbers |= by_row(_places_in(own.written, other.written) == NULL, own_codes, False)
    numbers = combined(sides)
    whole = np.logical_and.reduce([side != NULL for side in sides])
    candidates = np.flatnonzero(whole[count:])
    keys, first = np.unique(numbers[count:][candidates], return_index=True)
    at = keys.searchsorted(numbers[:count])
    found = np.append(keys, -1)[at] == numbers[:count]
    parents = np.where(found, np.append(candidates[first], NULL)[at], NULL)
    return Joined(parents, ~found & ~without, as_numbers & found)


def _compared(child: JoinColumn, parent: JoinColumn) -> tuple[pa.Array, pa.Array]:
    """Two texts are compared as they are. So is a key that has both 01 and 1."""
    is_text = child.is_declared_text and parent.is_declared_text
    if child.is_text and not is_text:
        filled = parent.written.filter(pc.is_valid(parent.values))
        is_text = pc.count_distinct(parent.values).as_py() < pc.count_distinct(filled).as_py()
    if is_text:
        return child.written, parent.written
    blank = texts([""]).cast(pa.large_string())[0]
    return pc.fill_null(child.values, blank), pc.fill_null(parent.values, blank)


def _places_in(values: pa.Array, among: pa.Array) -> Indexes:
    """NULL for a value that is not there."""
    places = pc.index_in(values, among, skip_nulls=True)
    return np.where(is_valid(places), to_numpy(places, np.int32), NULL)


def written_keys(columns: Columns, rows: Indexes) -> list[str]:
    parts = [take(column.written, np.maximum(column.codes[rows], 0)).to_pylist() for column in columns]
    return ["|".join(values) for values in zip(*parts, strict=True)]
