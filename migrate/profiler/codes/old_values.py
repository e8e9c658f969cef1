"""The keys that rules look up in each table, with the number of rows that ask for each."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from migrate.codec import format_values, is_true, is_valid, single, take, to_arrow
from migrate.compiler import Find, Program, SourceRows
from migrate.core import MigrateError
from migrate.runtime import Evaluation, Preview, holder_of

MOST_OLD_VALUES = 50_000

OldValue = tuple[str, ...]


@dataclass
class OldValues:
    rows: Counter[OldValue] = field(default_factory=Counter)
    null_rows: int = 0  # NULL matches no line


def finds_of(program: Program, source: str) -> list[Find]:
    return [node for node in program.nodes if isinstance(node, Find) and node.table.source == source]


def count_old_values(preview: Preview, sources: Collection[str]) -> dict[str, OldValues]:
    """Only the rows that get as far as the lookup count: not filtered ones, and not those in another branch."""
    program, found = preview.job.program, {source: OldValues() for source in sources}
    finds: dict[tuple[str, SourceRows], list[Find]] = defaultdict(list)
    for source in sources:
        for find in finds_of(program, source):
            if find.level.within(program.root.rows) and not find.late:
                finds[source, holder_of(find.level)].append(find)

    def count(evaluation: Evaluation) -> list[tuple[str, OldValues]]:
        return [(source, _count(evaluation, holder, own)) for (source, holder), own in finds.items()]

    for counts in preview.map_entities(count) if finds else ():
        for source, counted in counts:
            found[source].rows.update(counted.rows)
            found[source].null_rows += counted.null_rows
            if len(found[source].rows) > MOST_OLD_VALUES:
                raise MigrateError(
                    f"rules look up more than {MOST_OLD_VALUES:,} different values in {source}, which is too many for a"
                    " code table. Check the lookup's key. If the table is reference data, give it a `layout`."
                )
    return found


def _count(evaluation: Evaluation, holder: SourceRows, finds: list[Find]) -> OldValues:
    """A row counts once for a key, however many rules ask for it."""
    parts, null_rows = [], np.zeros(evaluation.frame(holder).size, np.bool_)
    names = [str(place) for place in range(len(finds[0].table.key_columns))]
    for find in finds:
        given = [evaluation.column(node, find.level) for node in find.inputs[1:]]
        rows = evaluation.ancestor_rows(find.level, holder)
        asked = is_true(evaluation.column(find.guard, find.level)) if find.guard else np.ones(len(rows), np.bool_)
        known = np.logical_and.reduce([is_valid(values) for values in given])
        null_rows[rows[asked & ~known]] = True
        kept = np.flatnonzero(asked & known)
        parts.append(pa.table([to_arrow(rows[kept]), *(_as_text(take(each, kept)) for each in given)], ["row", *names]))
    grouped = pa.concat_tables(parts).group_by(names, use_threads=False).aggregate([("row", "count_distinct")])
    counted: Counter[OldValue] = Counter()
    for *key, count in zip(*(grouped[name].to_pylist() for name in [*names, "row_count_distinct"]), strict=True):
        counted[tuple(part.rstrip(" ") for part in key)] += count
    return OldValues(counted, int(null_rows.sum()))


def _as_text(values: pa.Array) -> pa.Array:
    if values.type in (pa.string(), pa.int64(), pa.null()):
        return single(values.cast(pa.string()))
    return pa.array(format_values(values), pa.string())
