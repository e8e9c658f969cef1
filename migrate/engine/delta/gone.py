"""Finds each driving row among the entities that the target holds, and so those that are gone."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress

import numpy as np
import pyarrow as pa

from migrate.audit import RecordedRun, State, find_keys, key_columns, read_table, reject_batches
from migrate.codec import Indexes, Mask, is_valid, single, to_arrow, to_numpy
from migrate.core import as_text
from migrate.engine.accounting import QueriedRows
from migrate.engine.output import StepSource
from migrate.runtime import Job, RuntimeContext, format_keys, numbered, picked, scan
from migrate.sources import Source
from migrate.store import Fate

# Rejected rows that cannot be tied to an entity, each as its source, a blank, and its key there if it has one.
Untied = Counter[str]


@dataclass(frozen=True)
class DrivingRows:
    keys: list[pa.Array]  # of every row
    kept: Mask  # by `where`

    @property
    def incomplete(self) -> Mask:
        incomplete: Mask = np.logical_or.reduce([~is_valid(values) for values in self.keys])
        return incomplete


def driving_keys(context: RuntimeContext, source: Source) -> DrivingRows:
    root = context.program.root
    key = [root.rows.columns[name] for name in source.schema.key]
    conditions = [node for rule in root.rules if rule.role == "where" for node in rule.nodes]
    guards = [
        point.guard for rule in root.rules if rule.role == "where" for point in rule.failure_points if point.guard
    ]
    parts: list[list[pa.Array]] = []
    kept = [np.empty(0, np.bool_)]
    for _, evaluation in scan(context, source, root.rows, [*key, *conditions, *guards]):
        parts.append([evaluation.column(node, root.rows) for node in key])
        kept.append(np.zeros(evaluation.frame(root.rows).size, np.bool_))
        kept[-1][evaluation.ancestor_rows(root.level, root.rows)] = True
    empty = [pa.nulls(0, column.type) for column in map(source.schema.find, source.schema.key) if column]
    return DrivingRows(
        [pa.concat_arrays(list(each)) for each in zip(*parts, strict=True)] or empty, np.concatenate(kept)
    )


def rejected_upstream(
    job: Job, sources: Mapping[str, Source], queried: QueriedRows, read: Mapping[str, int], keys: list[pa.Array]
) -> tuple[Mask, Untied]:
    """Which of these keys lack a driving row only because a query or an earlier step rejected it."""
    driving = job.program.root.rows.source
    key, upstream = [name.upper() for name in sources[driving].schema.key], [driving]
    for name in upstream:
        upstream += (
            [each for each in job.selections[name].reads if each not in upstream] if name in job.selections else []
        )
    # Where some have the entities' own key, the rows of the others are only details.
    owners = [name for name in upstream[1:] if [*map(str.upper, sources[name].schema.key)] == key]
    found = [*_held_by_steps(job, upstream)]
    if len(upstream) > 1:
        unused = {name: np.full(count, Fate.FILTERED, np.uint8) for name, count in read.items()}
        for name, _, whys in queried.settle(unused):
            if whys and name in upstream:
                found.append((name, *_rows_of(sources[name], np.array(sorted(whys), np.int64))))
    rejected, untied = np.zeros(len(keys[0]), np.bool_), Untied()
    for name, columns, labels in [each for each in found if not owners or each[0] in owners]:
        common = [(ours, columns[each]) for ours, each in zip(keys, key, strict=True) if each in columns]
        common = [(ours, theirs) for ours, theirs in common if ours.type == theirs.type]
        known = np.full(len(labels), bool(common))
        if common:
            rejected |= find_keys([ours for ours, _ in common], [theirs for _, theirs in common]) >= 0
            known = np.logical_and.reduce([is_valid(theirs) for _, theirs in common])
        untied.update(_label(name, label) for label in compress(labels, ~known))
    return rejected, untied


def _rows_of(source: Source, rows: Indexes) -> tuple[dict[str, pa.Array], list[str]]:
    """Their columns by name, and their keys as rejects.csv has them."""
    batches = [source.decoder(stored, source.names).values for _, stored in picked(numbered(source), rows)]
    table = pa.Table.from_batches(batches)
    labels = format_keys(source.schema, [single(table[name]) for name in source.schema.key], rows)
    return {name.upper(): single(table[name]) for name in table.column_names}, [*map(as_text, labels)]


def _held_by_steps(job: Job, names: list[str]) -> Iterator[tuple[str, dict[str, pa.Array], list[str]]]:
    for name in names:
        source = job.sources[name]
        if not isinstance(source, StepSource):
            continue
        nodes = {column: node for keys in source.step_output.keys.values() for column, node in keys.items()}
        for run in [RecordedRun(folder.path) for folder, _ in source.runs.values()]:
            if run.result.delta and run.result.delta.held:
                table, schema = read_table(run.audit.holdings), run.inputs.schema_of(run.driving)
                held = dict(
                    zip(
                        schema.key,
                        key_columns(table.filter(to_arrow(to_numpy(single(table["state"])) == State.HELD))),
                        strict=True,
                    )
                )
                columns = {
                    column.upper(): held[str(node.column)]
                    for column, node in nodes.items()
                    if node.level.parent is None
                }
                yield name, columns, ["held"] * run.result.delta.held


def untied_in(run: RecordedRun) -> Untied:
    """Of a full run. None of these rows can be an entity that it delivered."""
    found = Untied()
    for name in run.accounted_sources:
        if run.result.sources[name].rejected and (name == run.driving or name not in run.inputs.entries.values()):
            rows: dict[int, str] = {}
            for batch in reject_batches(run.folder.rejects, source=name, kind="cause"):
                rows |= zip(batch["row"].to_pylist(), batch["key"].to_pylist(), strict=True)
            if name != run.driving:
                found.update(_label(name, key) for key in rows.values())
            elif not run.inputs.schema_of(name).has_sensitive_key:
                found[""] = sum(_label("", key) == " " or "" in key.split("|") for key in rows.values())
    return found


def _label(source: str, key: str) -> str:
    """A row without a key goes by its number, which shifts."""
    return f"{source} {'' if re.fullmatch(r'row [0-9]+', key) else key}"
