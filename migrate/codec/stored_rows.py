"""Values and their damage in one batch, so that a row keeps its damage when it is taken, shuffled or saved."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from migrate.codec.arrays import Indexes, Mask, bitmap, is_valid, repeated, single, take, texts, to_arrow, to_numpy
from migrate.codec.rows import DAMAGE, NO_DAMAGE, Rows
from migrate.layout import Schema

# The rows to be marked damaged with each reason. The first reason for a row stands.
Faults = list[tuple[Mask, str]]

# The last column of a stored batch. It is found by position, so a source may have a column of this name.
_DAMAGE_FIELD = pa.field("migrate:damage", pa.list_(pa.struct(list(DAMAGE)[1:])))


def stored_schema(schema: Schema) -> pa.Schema:
    return pa.schema([*((column.name, column.type) for column in schema.columns), _DAMAGE_FIELD])


def pack(rows: Rows) -> pa.RecordBatch:
    if rows.damage.num_rows:
        damaged_rows = to_numpy(single(rows.damage["row"]))
        order = np.argsort(damaged_rows, kind="stable")
        parts = [take(single(column), order) for column in rows.damage.columns[1:]]
        entries = pa.StructArray.from_arrays(parts, fields=list(_DAMAGE_FIELD.type.value_type))
        counts = np.bincount(damaged_rows, minlength=len(rows))
        ends = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
        buffers = [bitmap(counts > 0), pa.py_buffer(ends)]
        damage = pa.Array.from_buffers(_DAMAGE_FIELD.type, len(rows), buffers, children=[entries])
    else:
        damage = pa.nulls(len(rows), _DAMAGE_FIELD.type)
    return pa.RecordBatch.from_arrays([*rows.values.columns, damage], [*rows.values.schema.names, _DAMAGE_FIELD.name])


def unpack(stored: pa.RecordBatch, names: list[str], /) -> Rows:
    """The Decoder of packed batches."""
    last = stored.num_columns - 1
    values, damage = stored.select(range(last)), stored.column(last)
    if damage.null_count == len(damage):
        return Rows(values.select(names))
    counts = np.diff(to_numpy(damage.offsets, np.int32)) * is_valid(damage)
    rows = to_arrow(np.repeat(np.arange(len(damage), dtype=np.int64), counts))
    return Rows(values, pa.Table.from_arrays([rows, *damage.flatten().flatten()], schema=DAMAGE)).select(names)


def damage_at(rows: Indexes, column: str | None, values: pa.Array, reason: str | Sequence[str] | pa.Array) -> pa.Table:
    """Damage lines for `rows`, where `values` holds what each of them stored."""
    if not len(rows):
        return NO_DAMAGE
    if not isinstance(reason, pa.Array):
        reason = repeated(reason, len(rows)) if isinstance(reason, str) else texts(reason)
    return pa.Table.from_arrays([to_arrow(rows), repeated(column, len(rows)), values, reason], schema=DAMAGE)


def assemble(schema: Schema, columns: Sequence[pa.Array], damage: Sequence[pa.Table]) -> pa.RecordBatch:
    """A packed batch from its columns and their damage."""
    return pack(Rows(pa.RecordBatch.from_arrays(list(columns), schema.names), pa.concat_tables([NO_DAMAGE, *damage])))


def only(values: pa.Array, kept: Mask) -> pa.Array:
    """NULL in the other rows."""
    return values if kept.all() else values.take(to_arrow(np.arange(len(values)), kept))


def without_faults(values: pa.Array, column: str, stored: pa.Array, faults: Faults) -> tuple[pa.Array, list[pa.Table]]:
    """NULL in the faulty rows, and their damage, which shows what was `stored`."""
    good, damage = is_valid(stored), []
    for faulty, reason in faults:
        if len(rows := np.flatnonzero(faulty & good)):
            damage.append(damage_at(rows, column, take(stored, rows).cast(pa.string()), reason))
            good = good & ~faulty
    return only(values, good) if damage else values, damage
