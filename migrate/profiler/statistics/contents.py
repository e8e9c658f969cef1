"""What a column is for: a code with its values, an amount with its sum, or nothing at all."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import is_valid, to_arrow
from migrate.profiler.relations import Form, Key, form_of, identifies, measures
from migrate.profiler.results import ColumnProfile, Role, ValueCount
from migrate.profiler.statistics.columns import commonest
from migrate.profiler.table import ColumnCells
from migrate.sources import NumberSurvey

# A column of codes has at most so many values, with at least so many rows for each, of at most so many characters.
_CODES = ((50, 2, 40), (1000, 10, 10))
_NUMBERS = 0.9  # the least share of the filled cells of a text column that is summed
_TELEPHONE_DIGITS = 5  # from this size on, whole numbers that are all alike in size are no amounts


@dataclass(frozen=True)
class ColumnContents:
    is_all: Literal["empty", "constant"] | None = None
    codes: tuple[ValueCount, ...] = ()  # every value, the commonest first
    sum: str | None = None  # exact
    not_summed: int = 0  # cells that are damaged, or hold no number


def contents_of(cells: ColumnCells, column: ColumnProfile, keys: Sequence[Key], decimal: str | None) -> ColumnContents:
    if not (filled := cells.filled_rows):
        return ColumnContents(None if column.damaged else "empty")
    is_constant = column.distinct == 1 and filled > 1 and not column.nulls and not column.damaged
    form, is_key = form_of(cells), any(column.name in key.columns for key in keys[:1])
    is_code = (
        not (is_constant or column.date or column.role is Role.NAMES or form in (Form.DATE, Form.AMOUNT))
        and not (form is Form.WHOLE and measures(cells.column))
        and any(
            column.distinct <= min(most, len(cells.codes) / rows) and column.length <= size
            for most, rows, size in _CODES
        )
    )
    codes = commonest(cells, np.arange(column.distinct), column.distinct) if is_code else ()
    total, summed = _sum(cells, decimal) if _is_amount(cells, column, form, is_key=is_key) else (None, 0)
    if total is None or summed < _NUMBERS * filled:
        return ColumnContents("constant" if is_constant else None, codes)
    return ColumnContents("constant" if is_constant else None, codes, f"{total:f}", filled - summed + column.damaged)


def _is_amount(cells: ColumnCells, column: ColumnProfile, form: Form, *, is_key: bool) -> bool:
    """Amounts are often kept in whole cents, so a whole number is one unless something says otherwise."""
    kind = cells.column.type
    if pa.types.is_floating(kind) or (cells.is_text and not cells.column.untyped):
        return False
    if form is Form.AMOUNT or (pa.types.is_decimal(kind) and kind.scale > 0):
        return True
    if form is not Form.WHOLE or is_key or column.date or identifies(cells.column):
        return False
    return measures(cells.column) or not len(column.minimum or "") == len(column.maximum or "") >= _TELEPHONE_DIGITS


def _sum(cells: ColumnCells, decimal: str | None) -> tuple[Decimal | None, int]:
    """And how many cells it covers."""
    values = cells.values
    if pa.types.is_large_string(values.type):
        survey = NumberSurvey(decimal)
        survey.add(values, cells.counts)
        if (field := survey.as_field(cells.column.name)) is None:
            return None, 0
        values = survey.read(values, field)
    exact = values.cast(pa.decimal256(38, getattr(values.type, "scale", 0)))
    total = pc.sum(pc.multiply(exact, to_arrow(cells.counts).cast(pa.decimal256(19, 0)))).as_py()
    return total, int(cells.counts[is_valid(values)].sum())
