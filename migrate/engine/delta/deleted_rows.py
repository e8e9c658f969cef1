"""What the rules need of the entities that a delta deletes, read from the earlier runs."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from migrate.audit import RunChain, as_type, key_columns, shared_values, target_number
from migrate.codec import Indexes, single, to_arrow
from migrate.compiler import DeliveredField, Node, Program, Target
from migrate.core import MigrateError, Place
from migrate.engine.outcomes import DELETED_GROUP
from migrate.functions import arrow_type
from migrate.runtime import differ, sort_order
from migrate.store import SPLIT_VALUE

Parts = list[tuple[Indexes, pa.Array]]  # rows, and their values


def deleted_rows(program: Program, chain: RunChain, gone: pa.Table) -> pa.Table:
    """The holdings in output order, with DELETED_GROUP and a column for each node that the engine supplies."""
    grouping = []
    for target in program.targets:
        for node, text in shared_nodes(target):
            parts = list(_shared(chain, gone, target, text))
            gone = gone.append_column(node.name, _assembled(parts, len(gone), node, text))
            grouping.append(node.name)
    for node in [node for node in program.nodes if isinstance(node, DeliveredField)]:
        parts = list(_delivered(chain, gone, program.targets[node.target], node))
        gone = gone.append_column(node.name, _assembled(parts, len(gone), node, f"{node.record}.{node.field}"))
    keys = [*(single(gone[name]) for name in grouping), *key_columns(gone)]
    gone = gone.take(to_arrow(sort_order([(values, False) for values in keys])))
    opens = np.zeros(len(gone), np.bool_)
    for values in (single(gone[name]) for name in grouping):
        opens[1:] |= differ(values[1:], values[:-1])
    return gone.append_column(DELETED_GROUP, to_arrow(np.cumsum(opens) - len(gone) - 1)).combine_chunks()


def shared_nodes(target: Target) -> list[tuple[Node, str]]:
    """The values of an entity that its headers, trailers and file name show."""
    shared = [(node.entities, node.kept_as) for node in target.partial_aggregates if node.how == "same"]
    shared += [(target.split_value, SPLIT_VALUE)] if target.split_value else []
    return list(dict(shared).items())


def _shared(chain: RunChain, gone: pa.Table, target: Target, text: str) -> Iterator[tuple[Indexes, pa.Array]]:
    for run, rows, places in chain.by_run(gone):
        if (values := shared_values(run, target_number(run, target.name), text, places)) is None:
            raise MigrateError(
                f"does not say what {text} was for the entities that are now deleted, and {target.file} needs that."
                " Keep the headers and `split` of that run, or write `deleted: none` and delete them by hand.",
                Place(run.folder.path),
            )
        yield rows, values


def _delivered(
    chain: RunChain, gone: pa.Table, target: Target, node: DeliveredField
) -> Iterator[tuple[Indexes, pa.Array]]:
    seen = np.zeros(len(gone), np.int64)
    for run, _, _ in chain.by_run(gone):
        layout = run.protocols[target_number(run, target.name)].find(node.record)
        if layout is None or layout.find(node.field) is None:
            problem = f"holds a run that delivered no {node.record}.{node.field}, which `deleted` reads."
            raise MigrateError(f"{problem} Read a field that it delivered.", Place(run.folder.path))
    for _, rows, fields in chain.delivered(gone, target.name, node.record):
        np.add.at(seen, rows, 1)
        yield rows, fields[[*map(str.upper, fields.schema.names)].index(node.field.upper())]
    if seen.max(initial=0) > 1:
        raise MigrateError(
            f"a deleted entity was delivered with several {node.record} records, so {node.record}.{node.field} is not"
            " one value. In `deleted`, read a record that each entity has once."
        )


def _assembled(parts: Parts, count: int, node: Node, text: str) -> pa.Array:
    """NULL for an entity that has no such record."""
    of, slots = arrow_type(node.type), np.full(count, -1)
    rows = np.concatenate([slots[:0], *(rows for rows, _ in parts)])
    slots[rows] = np.arange(len(rows))
    try:
        values = pa.concat_arrays([pa.nulls(0, of), *(as_type(values, of) for _, values in parts)])
    except pa.ArrowException:
        problem = f"{text} of a deleted entity was delivered with a value that is no {node.type}."
        raise MigrateError(f"{problem} Give it the type that it had then.") from None
    return values.take(to_arrow(slots, slots >= 0))
