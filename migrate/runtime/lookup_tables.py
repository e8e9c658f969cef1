"""Builds the lookup tables, and what functions make of their sources, before any rule runs."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import format_values, single, take
from migrate.compiler import FailurePoint, FunctionCall, LookupTable, Node
from migrate.core import MigrateError, Mistakes, Saved, masked
from migrate.functions import arrow_type
from migrate.mapping import is_code_table
from migrate.runtime.code_tables import only_answers
from migrate.runtime.context import RuntimeContext
from migrate.runtime.faults import Faults
from migrate.runtime.indexes import KeyIndex, differ
from migrate.runtime.lookups import Lookup
from migrate.runtime.scanning import scan
from migrate.sources import Source

_CLASHES_SHOWN = 10


def with_lookups(context: RuntimeContext, sources: Mapping[str, Source], folder: Path) -> RuntimeContext:
    lookups = {
        table: Saved(folder / f"lookup-{table.number}", build_lookup(context, table, sources[table.source]))
        for table in context.program.lookups
    }
    made: dict[tuple[str, str], object] = {}
    prepared: dict[FunctionCall, object] = {}
    for node in context.program.nodes:
        if isinstance(node, FunctionCall) and node.function.prepare and node.source:
            if (node.function.name, node.source) not in made:
                made[node.function.name, node.source] = node.function.prepare(whole_table(sources[node.source]))
            prepared[node] = made[node.function.name, node.source]
    return replace(context, lookups=lookups, prepared=prepared)


def build_lookup(context: RuntimeContext, table: LookupTable, source: Source) -> Lookup:
    level = table.level
    nodes: list[Node] = list(dict.fromkeys([table.key, *table.key_columns, *table.columns.values()]))
    parts: dict[Node, list[pa.Array]] = {node: [pa.nulls(0, arrow_type(node.type))] for node in nodes}
    damage: dict[str, list[tuple[int, str, str]]] = {name: [] for name in table.columns}
    for first, evaluation in scan(context, source, level, [*nodes, level.columns[None]]):
        # A key that cannot be read could be the one sought, and `otherwise` would hide that.
        if faults := evaluation.faults_at(
            [FailurePoint(node) for node in [level.columns[None], *table.key_columns]], level
        ):
            where = f"row {first + faults.rows[0] + 1:,} of the lookup table {table.source}"
            raise MigrateError(f"{where} cannot be read: {faults.reasons[0]} ({faults.values[0]}). Repair that row.")
        for node in nodes:
            parts[node].append(evaluation.column(node, level))
        for name, node in table.columns.items():
            faults = evaluation.node_faults(node)
            reasons = [f"{table.source}.{reason}" for reason in faults.reasons]
            damage[name] += zip((first + faults.rows).tolist(), faults.values, reasons, strict=True)
    values = {node: pa.concat_arrays(arrays) for node, arrays in parts.items()}
    if is_code_table(source.schema):
        values = only_answers(table, values)
    index, firsts = KeyIndex.build(values[table.key])
    mistakes = Mistakes()
    from_duplicates, reasons = context.conflicts.get(table.conflict_number, (np.empty(0, np.int64), []))
    for name, found in damage.items():  # a row that was made from duplicates fails whoever finds it
        known = {row for row, *_ in found}
        pairs = zip(firsts[from_duplicates].tolist(), reasons, strict=True)
        found += {
            row: (row, "", f"{table.source}.{name} {why}") for row, why in pairs if row >= 0 and row not in known
        }.values()
    repeated = np.setdiff1d(np.flatnonzero((firsts >= 0) & (firsts != np.arange(len(firsts)))), from_duplicates)
    for name, node in table.columns.items():
        clashing = repeated[differ(take(values[node], repeated), take(values[node], firsts[repeated]))]
        for row in clashing[:_CLASHES_SHOWN].tolist():
            key = ", ".join(format_values(values[column].slice(row, 1))[0] for column in table.key_columns)
            one, other = format_values(take(values[node], np.array([firsts[row], row])))
            key = masked(key, source.schema.has_sensitive_key)
            one, other = masked(one, node.sensitive), masked(other, node.sensitive)
            mistakes.add(
                f"the lookup table {table.source} has two values of {name} for the key {key}: '{one}' in row"
                f" {firsts[row] + 1:,} and '{other}' in row {row + 1:,}. Keep one, or add a column to its `key`."
            )
    mistakes.raise_any()
    faults_of = {
        name: Faults(np.array([row for row, *_ in found], np.int64), [f[1] for f in found], [f[2] for f in found])
        for name, found in damage.items()
    }
    return Lookup(index, {name: values[node] for name, node in table.columns.items()}, faults_of)


def whole_table(source: Source) -> pa.Table:
    batches, first = [], 0
    for rows in source.rows(source.schema.names):
        if rows.damage.num_rows:
            row, reason = (single(rows.damage[part])[0].as_py() for part in ("row", "reason"))
            raise MigrateError(f"row {first + row + 1:,} of {source.schema.name} {reason}. Repair that row.")
        batches.append(rows.values)
        first += len(rows)
    return pa.Table.from_batches(batches, pa.schema([(column.name, column.type) for column in source.schema.columns]))
