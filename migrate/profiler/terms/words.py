"""The words of a text column, and where each one stands."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from migrate.codec import Indexes, Mask, texts, to_numpy
from migrate.functions import fold
from migrate.profiler.table import ColumnCells, Groups, matching

Floats = NDArray[np.floating[Any]]

_BETWEEN_WORDS = r"""[\pZ\s\-‐–—/\\,;:.()\[\]{}<>"&+_|=~]+"""
_AROUND_A_WORD = r"^[^\pL\pN\pM]+|[^\pL\pN\pM]+$"


class Words:
    """A *word* has no case or accents, and a *use* is one word in one distinct value.

    Arrays named `use_...` have an entry for each use, in reading order.
    """

    def __init__(self, cells: ColumnCells) -> None:
        self.cells = cells
        split = pc.split_pattern(pc.replace_substring_regex(cells.values, _BETWEEN_WORDS, " "), " ")
        pieces = pc.dictionary_encode(pc.list_flatten(split))
        self.spellings: list[str] = pc.replace_substring_regex(pieces.dictionary, _AROUND_A_WORD, "").to_pylist()
        numbers = {"": -1}
        word_of = np.array([numbers.setdefault(fold(text), len(numbers) - 1) for text in self.spellings], np.int64)
        del numbers[""]
        self.numbers, self.words = numbers, list(numbers)

        spelling = to_numpy(pieces.indices, np.int32)
        kept = word_of[spelling] >= 0
        self.use_spelling: Indexes = spelling[kept]
        self.use_word: Indexes = word_of[self.use_spelling]
        self.use_value: Indexes = to_numpy(pc.list_parent_indices(split))[kept]
        self.use_count = cells.counts[self.use_value]
        self.starts = np.searchsorted(self.use_value, np.arange(len(cells.values) + 1))
        self.counts = self.by_word(self.use_count)

    def __len__(self) -> int:
        return len(self.words)

    @cached_property
    def uses(self) -> Groups:
        """The uses of each word."""
        return Groups(self.use_word)

    @cached_property
    def use_is_last(self) -> Mask:
        """In its value."""
        last: Mask = np.diff(self.use_value, append=-1) != 0
        return last

    @cached_property
    def lengths(self) -> Indexes:
        return np.fromiter(map(len, self.words), np.int64, len(self))

    @cached_property
    def _array(self) -> pa.Array:
        return texts(self.words)

    def matching(self, pattern: str) -> Mask:
        return matching(self._array, pattern)

    def among(self, listed: frozenset[str] | dict[str, str]) -> Mask:
        return np.fromiter((word in listed for word in self.words), np.bool_, len(self))

    def by_word(self, amounts: Indexes | Floats | Mask) -> Floats:
        """Add up an amount for each use."""
        return np.bincount(self.use_word, amounts, len(self)).astype(np.float64)

    def by_value(self, amounts: Indexes | Floats | Mask) -> Floats:
        return np.bincount(self.use_value, amounts, len(self.cells.values)).astype(np.float64)

    def values_with(self, chosen: Mask) -> Mask:
        """Which values have one of those words."""
        return self.by_value(chosen[self.use_word]) > 0

    def uses_in(self, value: int) -> Indexes:
        return np.arange(self.starts[value], self.starts[value + 1])

    def usual_spelling(self, word: int) -> str:
        return self.spellings[int(self._usual_spellings[word])]

    @cached_property
    def _usual_spellings(self) -> Indexes:
        counts = np.bincount(self.use_spelling, self.use_count)
        order = np.lexsort((self.use_spelling, -counts[self.use_spelling], self.use_word))
        return self.use_spelling[order[np.searchsorted(self.use_word[order], np.arange(len(self)))]]

    @cached_property
    def accents(self) -> Indexes:
        """How many of each word's letters carry an accent, as it is usually spelt."""
        spellings = map(self.usual_spelling, range(len(self)))
        counts = (0 if text.isascii() else sum(map(str.__ne__, text.upper(), fold(text))) for text in spellings)
        return np.fromiter(counts, np.int64, len(self))

    def typed(self, first: int, last: int) -> str:
        """The text from one use to a later one in the same value, as it was typed."""
        value = int(self.use_value[first])
        text, start, end = self.cells.texts[value], 0, 0
        for use in range(self.starts[value], last + 1):
            spelling = self.spellings[self.use_spelling[use]]
            found = text.index(spelling, end)
            start, end = found if use == first else start, found + len(spelling)
        return text[start:end]
