"""A child's `where` that reads its parent, under a key that many parents share.

Every pair must be tested, but only the pairs that decide a fate are linked.
"""

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, Mask, to_arrow
from migrate.compiler import Entry, FailurePoint, Node, SourceColumn, Sql
from migrate.engine.staging.parent_outlooks import Outlook, conditions_of, may_be_kept, needed_by
from migrate.engine.staging.shared_keys import Pairs, turns
from migrate.runtime import Evaluation, StagedRows, repeat


class PairWhere:
    def __init__(self, entry: Entry, parents: int) -> None:
        self.entry, self.conditions = entry, conditions_of(entry)
        needed = dict.fromkeys(node for rule in self.conditions for node in needed_by(rule))
        self._outer = [node for node in needed if node.level is not entry.rows]
        read = {each for node in needed if node.level is entry.rows for each in node.prerequisites}
        read |= {rule.value for rule in self.conditions if rule.value}
        self._values: dict[Node, list[pa.Array]] = {
            node: [] for node in self._outer if node in read and not (isinstance(node, Sql) and node.reason)
        }
        self._places = np.full(parents, -1)  # of each parent's values; -1 where `where` must see the row itself
        self._linked = np.zeros(parents, np.int64)
        self._count = 0

    def note(self, evaluation: Evaluation, parents: Indexes) -> None:
        """Keeps what `where` reads of the rows. `parents` says which parent each is, or -1 if it is not wanted."""
        assert self.entry.parent is not None
        level = self.entry.parent.level
        failed = evaluation.faults_at(map(FailurePoint, self._outer), level).mask(len(parents))
        rows = np.flatnonzero((parents >= 0) & ~failed)
        for node, parts in self._values.items():
            parts.append(evaluation.column(node, level).take(to_arrow(rows)))
        self._places[parents[rows]] = self._count + np.arange(len(rows))
        self._count += len(rows)

    def deciding(self, pairs: Pairs, children: Evaluation, outlooks: Indexes) -> Pairs:
        child, parent, size = pairs.children, pairs.parents, children.frame(self.entry.rows).size
        tested = (np.bincount(child[self._places[parent] < 0], minlength=size) == 0)[child]
        kept = np.zeros(len(child), np.bool_)
        if tested.any():
            kept[tested] = self._test(children, child[tested], self._places[parent[tested]])
        parents_of = np.bincount(child[kept], minlength=size)
        doomed = outlooks[parent] == Outlook.REJECTED if self.entry.shared else parents_of[child] > 1
        wanted = ~tested | (kept & ~doomed)
        for some in np.flatnonzero(kept & doomed), np.flatnonzero(parents_of[child] == 0):
            wanted[some[np.diff(child[some], prepend=-1) > 0]] = True  # each child's first
        short = np.flatnonzero(kept & doomed & (self._linked[parent] < self.entry.rows_for_expect))
        wanted[short[turns(parent[short], self._linked) < self.entry.rows_for_expect]] = True
        return Pairs(child[wanted], parent[wanted], np.flatnonzero(parents_of > 1))

    def _test(self, children: Evaluation, rows: Indexes, places: Indexes) -> Mask:
        level = self.entry.rows
        pairs = Evaluation(children.context, level, {level: StagedRows(None, rows, rows, rows, rows)})
        for node in children.needed or ():
            if isinstance(node, SourceColumn) and node.level is level and node.column:
                pairs.supply(node, repeat(children.column(node, level), rows))
                pairs.faults[node] = children.node_faults(node).below(rows, children.frame(level).size)
        for outer, parts in self._values.items():
            parts[:] = parts if len(parts) == 1 else [pa.concat_arrays(parts)]
            pairs.values[outer, level] = repeat(parts[0], places)
        return may_be_kept(pairs, self.conditions)
