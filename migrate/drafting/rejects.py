"""About how many rows a draft will reject, so that its `max_rejects` lets it run."""

import math
from collections import defaultdict

import numpy as np

from migrate.codec import Mask
from migrate.drafting.outline import Outline
from migrate.drafting.tables import DraftTable, repeated_rows
from migrate.profiler import by_row

_MARGIN = 1.5


def reject_percent(outline: Outline) -> int:
    """Of the source that loses the largest share, with a margin. An entity is rejected whole."""
    scopes = {each.table: each for entry in outline.entries if entry.scope for each in entry.scope.chain}
    failing: dict[DraftTable, list[Mask]] = defaultdict(list)
    for each in outline.suggestions:
        if each.reading and each.rejected is not None:
            failing[(each.reading.lookup.child[0] if each.reading.lookup else each.reading.column).table].append(
                each.rejected
            )
    rejected = {table: np.logical_or.reduce([_repeated_keys(table), *failing[table]]) for table in scopes}
    links = [(each.table, each.link) for each in sorted(scopes.values(), key=lambda each: len(each.chain)) if each.link]
    for table, link in reversed(links):
        parents = link.parent_rows[rejected[table]]
        rejected[link.parent_table][parents[parents >= 0]] = True
        rejected[link.parent_table] |= repeated_rows(link.parent)
    for table, link in links:
        rejected[table] |= by_row(rejected[link.parent_table], link.parent_rows, True)
    shares = ((int(rows.sum()) + table.cells.unreadable) / max(table.rows, 1) for table, rows in rejected.items())
    return min(math.ceil(100 * _MARGIN * max(shares, default=0)), 100)


def _repeated_keys(table: DraftTable) -> Mask:
    schema = table.cells.schema
    key = table.named(schema.key) if schema.unique else ()
    return repeated_rows(key) if key else np.zeros(table.rows, np.bool_)
