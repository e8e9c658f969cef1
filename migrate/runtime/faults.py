"""The rows of a level at which something failed. They are few, so they are listed rather than masked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from migrate.codec import Indexes, Mask
from migrate.core import masked
from migrate.runtime.indexes import places_among

NOT_A_KEY = "is not a key of"


@dataclass(frozen=True)
class Faults:
    rows: Indexes
    values: Sequence[str]
    reasons: Sequence[str]  # empty where the cause is reported elsewhere

    @classmethod
    def alike(cls, rows: Indexes, values: Sequence[str], reason: str) -> Self:
        return cls(rows, values, [reason] * len(rows))

    @classmethod
    def from_lines(cls, lines: Sequence[tuple[int, str, str]]) -> "Faults":
        if not lines:
            return NO_FAULTS
        rows, values, reasons = zip(*lines, strict=True)
        return cls(np.array(rows, np.int64), values, reasons)

    def lines(self) -> Iterator[tuple[int, str, str]]:
        """Each row, with its value and its reason."""
        return zip(self.rows.tolist(), self.values, self.reasons, strict=True)

    def __len__(self) -> int:
        return len(self.rows)

    def __add__(self, other: "Faults") -> "Faults":
        """A row keeps its first fault."""
        if not (self and other):
            return self or other
        other = other.without(self)
        rows = np.concatenate([self.rows, other.rows])
        return Faults(rows, [*self.values, *other.values], [*self.reasons, *other.reasons])

    def without(self, other: "Faults") -> "Faults":
        """Less the rows that the other has."""
        if not (self and other):
            return self
        held = np.sort(other.rows)
        return self.keeping(held.take(np.searchsorted(held, self.rows), mode="clip") != self.rows)

    def keeping(self, kept: Mask) -> "Faults":
        return self if kept.all() else self._picked(self.rows[kept], np.flatnonzero(kept))

    def masking(self, sensitive: bool) -> "Faults":
        return Faults(self.rows, [*map(masked, self.values)], self.reasons) if sensitive and self else self

    def below(self, parents: Indexes, size: int) -> "Faults":
        """The same faults at a level further in, where `parents` gives each row's row here."""
        rows = np.flatnonzero(self.mask(size).take(parents))
        order = np.argsort(self.rows)
        return self._picked(rows, order[np.searchsorted(self.rows, parents[rows], sorter=order)])

    def of_children(self, parents: Indexes) -> "Faults":
        """As `below`, where `parents` never decrease, and so need not all be looked at."""
        order = np.argsort(self.rows)
        firsts, ends = np.searchsorted(parents, [self.rows[order], self.rows[order] + 1])
        slots, places = places_among(ends - firsts)
        return self._picked(firsts[slots] + places, order[slots])

    def mask(self, size: int) -> Mask:
        failed = np.zeros(size, np.bool_)
        failed[self.rows] = True
        return failed

    def _picked(self, rows: Indexes, slots: Indexes) -> "Faults":
        chosen = slots.tolist()
        return Faults(rows, [self.values[slot] for slot in chosen], [self.reasons[slot] for slot in chosen])


NO_FAULTS: Faults = Faults(np.empty(0, np.int64), [], [])
