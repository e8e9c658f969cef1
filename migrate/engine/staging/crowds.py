"""Links the children that were set aside because many parents have their key. They must be seen all together."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from migrate.codec import Indexes, Mask, to_arrow
from migrate.compiler import Entry
from migrate.core import Saved
from migrate.engine.accounting import kept_suspects
from migrate.engine.partitions import Links, Partitions
from migrate.engine.staging.pair_where import PairWhere
from migrate.engine.staging.parent_outlooks import (
    Outlook,
    can_foresee,
    conditions_of,
    may_be_kept,
    own_conditions,
    surely_rejected,
)
from migrate.engine.staging.parents import Parents, rows_with_ancestors
from migrate.engine.staging.shared_keys import SharedKeys
from migrate.runtime import (
    NO_ROWS,
    Evaluation,
    KeptSuspect,
    RuntimeContext,
    StagedRows,
    Suspects,
    find_conflicts,
    identities,
    index_of,
)


class TooManyPairs(Exception):
    """The pairs of a partition would not fit in memory."""

    def __init__(self, size: int) -> None:
        self.size = size  # of partitions that would


class Crowds:
    def __init__(
        self,
        context: RuntimeContext,
        entry: Entry,
        parents: Parents,
        children: list[Saved[StagedRows]],
        suspects: Suspects,
        most_links: int,
    ) -> None:
        """`most_links` fit in memory at one time."""
        assert parents.sharing is not None
        self.context, self.entry, self.parents, self.children = context, entry, parents, children
        self.suspects, self.most_links, self.shared = suspects, most_links, SharedKeys(*parents.sharing)
        self._outlooks: Indexes | None = None  # of each parent, once some key's pairs are thinned out
        self._where: PairWhere | None = None

    def thin_out(self, partitions: Partitions) -> None:
        """Where a key has so many parents and children that not every pair gets a link."""
        shared, own = self.shared, own_conditions(self.entry)
        children, kept = np.zeros((2, len(shared.parents)), np.int64)
        for staged, evaluation in self._batches():
            np.add.at(children, staged.parents, 1)
            np.add.at(kept, staged.parents[may_be_kept(evaluation, own)], 1)
        if not (crowded := shared.crowded(children)).any():
            return
        self._outlooks = self._survey(crowded[shared.keys], partitions)
        each = shared.thin_out(self.entry, crowded, kept, self._outlooks)
        if each and (size := max(self.most_links // each, 1)) < min(partitions.size, shared.parents[crowded].sum()):
            raise TooManyPairs(size)

    def links(self, first_id: int) -> Iterator[Links]:
        entry, shared, suspects = self.entry, self.shared, self.suspects
        for staged, batch in self._batches():
            kept = may_be_kept(batch, [] if self._outlooks is None else own_conditions(entry))
            if not entry.shared:
                suspects.two_parents.setdefault(entry.number, []).append(staged.rows)
            for pairs in shared.pairs(staged.parents, kept, max(self.most_links, len(kept))):
                if self._where and self._outlooks is not None:
                    pairs = self._where.deciding(pairs, batch, self._outlooks)
                if not entry.shared:
                    suspects.contested.setdefault(entry.number, set()).update(staged.rows[pairs.contested].tolist())
                entities, parent_ids = self.parents.links.take(pairs.parents, axis=0).T
                ids = first_id + np.arange(len(entities))
                yield Links(staged.stored, pairs.children, staged.rows[pairs.children], entities, ids, parent_ids)
                first_id += len(ids)

    def _batches(self) -> Iterator[tuple[StagedRows, Evaluation]]:
        entry = self.entry
        nodes = [
            node for rule in (conditions_of if can_foresee(entry) else own_conditions)(entry) for node in rule.nodes
        ]
        for staged in map(Saved.read, self.children):
            yield staged, Evaluation(self.context, entry.rows, {entry.rows: staged}, only=nodes)

    def _survey(self, in_crowd: Mask, partitions: Partitions) -> Indexes:
        """The outlook of each parent."""
        entry, context, ids = self.entry, self.context, self.parents.links[:, 1]
        assert entry.parent is not None
        if not can_foresee(parent := entry.parent):
            return np.full(len(ids), Outlook.OPEN)
        outlooks = np.full(len(ids), Outlook.FILTERED)
        if own_conditions(entry) != conditions_of(entry) and can_foresee(entry):
            self._where = PairWhere(entry, len(ids))
        if entry.shared:
            above = [each for each in reversed(parent.chain()) if each.source]
            kept = partial(_kept_here, context, partitions)
            context = replace(context, conflicts=find_conflicts(context.program, kept, self.suspects, above))
        by_id = index_of(to_arrow(ids, in_crowd))[0]
        unstaged = {each.rows: NO_ROWS for each in context.program.source_entries}
        for top, staged in rows_with_ancestors(parent, partitions):
            evaluation = Evaluation(context, top, unstaged | staged)
            found = by_id.find(to_arrow(identities(evaluation, parent.level)))
            if (wanted := found >= 0).any():
                outlooks[found[wanted]] = Outlook.OPEN
                if entry.shared:
                    outlooks[found[wanted & surely_rejected(evaluation, parent)]] = Outlook.REJECTED
                if self._where:
                    self._where.note(evaluation, found)
        return outlooks


def _kept_here(context: RuntimeContext, partitions: Partitions, entry: Entry, suspects: Indexes) -> list[KeptSuspect]:
    return kept_suspects(context, partitions, entry.number, suspects)
