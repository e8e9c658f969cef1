"""Links children to parents where many parents have one key, as 0 or blank often is.

A link for every pair would cost their product. Only a parent that may be written with its children needs them all:
one that is filtered needs none, and one that is rejected whichever it gets needs only a few.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from migrate.codec import Indexes, Mask
from migrate.compiler import Entry
from migrate.engine.staging.linking import FEW_PARENTS
from migrate.engine.staging.parent_outlooks import Outlook, conditions_of, own_conditions
from migrate.runtime import places_among


@dataclass(frozen=True)
class Pairs:
    children: Indexes  # places in the batch
    parents: Indexes
    contested: Indexes  # the children that have several parents, though they may be linked to only one


class SharedKeys:
    """A key goes by the first parent that has it."""

    def __init__(self, members: Indexes, starts: Indexes) -> None:
        """The parents in the order of their keys, and where those of each key start."""
        self._members, self._starts, self.parents = members, starts, np.diff(starts)
        self.keys = np.empty(len(members), np.int64)
        self.keys[members] = places_among(self.parents)[0]
        # Of each key's parents, the first `_with_all` get every child, and the next `_with_few` share them out.
        self._with_all, self._with_few = self.parents, np.zeros_like(self.parents)
        self._crowded = np.zeros(len(self.parents), np.bool_)
        self._kept, self._dealt, self._each = (np.zeros_like(self.parents) for _ in range(3))

    def crowded(self, children: Indexes) -> Mask:
        """The keys whose pairs are far more than their rows. `children` counts by key."""
        many: Mask = self.parents * children > 2 * (self.parents + children)
        return many

    def thin_out(self, entry: Entry, crowded: Mask, kept: Indexes, outlooks: Indexes) -> int:
        """`kept` counts the children that `where` may keep. Returns the most that are written with many parents."""
        order = np.lexsort((outlooks, self.keys))
        self._members, self._crowded, self._kept = order, crowded, kept
        open_, rejected = (
            np.bincount(self.keys[outlooks == outlook], minlength=len(crowded))
            for outlook in (Outlook.OPEN, Outlook.REJECTED)
        )
        unfiltered = open_ + rejected
        if len(own_conditions(entry)) < len(conditions_of(entry)):  # each pair has a `where` of its own
            with_all = unfiltered
        else:
            with_all = open_ if entry.shared else np.where(unfiltered > 1, 0, unfiltered)
        self._with_all = np.where(crowded, with_all, self.parents)
        self._with_few = np.where(crowded, unfiltered - with_all, 0)
        self._each = np.minimum(kept, entry.rows_for_expect)
        return int(kept[open_ > FEW_PARENTS].max(initial=0)) if entry.shared else 0

    def pairs(self, keys: Indexes, kept: Mask, most: int) -> Iterator[Pairs]:
        """For the next batch of children, about `most` at a time."""
        kept = kept | ~self._crowded[keys]
        with_all, with_few = self._with_all[keys] * kept, self._with_few[keys] * kept
        # The children of a key are dealt round like cards, until each is dealt and each parent has its few.
        turn, deck, each = np.zeros(len(keys), np.int64), np.maximum(self._kept[keys], 1), self._each[keys]
        turn[with_few > 0] = turns(keys[with_few > 0], self._dealt)
        dealt = np.where(with_few > 0, -((turn - np.maximum(with_few * each, deck)) // deck), 0)
        counts = np.maximum(with_all + dealt, 1)
        cuts = np.flatnonzero(np.diff(np.cumsum(counts) // most)) + 1
        for some in np.split(np.arange(len(keys)), cuts):
            children, places = places_among(counts[some])
            children = some[children]
            beyond = np.flatnonzero((places >= with_all[children]) & (dealt[children] > 0))
            child = children[beyond]
            card = turn[child] + (places[beyond] - with_all[child]) * deck[child]
            places[beyond] = with_all[child] + card // each[child] % with_few[child]
            parents = self._members[self._starts[keys[children]] + places]
            yield Pairs(children, parents, some[with_few[some] > 1])


def turns(keys: Indexes, counts: Indexes) -> Indexes:
    """How often each key has come before. `counts` has that by key for earlier calls, and is brought up to date."""
    order, found = np.argsort(keys, kind="stable"), np.empty(len(keys), np.int64)
    found[order] = counts[keys[order]] + np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    np.add.at(counts, keys, 1)
    return found
