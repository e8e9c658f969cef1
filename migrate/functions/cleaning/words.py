"""The words of a column of texts, in arrays. What is asked of a word is worked out once for each distinct one."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Indexes, Mask, is_true, is_valid, offsets_of, take, texts, to_arrow, to_numpy
from migrate.functions.cleaning.folding import fold
from migrate.functions.cleaning.name_words import bare


def map_chosen(words: pa.Array, chosen: Mask, spell: Callable[[str], str | None], others: pa.Array) -> pa.Array:
    """Python spells the chosen words. The rest are taken from `others`."""
    spellings = texts([*map(spell, words.filter(to_arrow(chosen)).to_pylist())])
    return pc.replace_with_mask(others, to_arrow(chosen), spellings)


class RowWords:
    """One after another, each with its row, its place in that row, and its index among the distinct words."""

    def __init__(self, values: pa.Array, pieces_of: Callable[[str], list[str]] | None = None) -> None:
        """`pieces_of` may make several words of one that has a full stop inside."""
        split = pc.utf8_split_whitespace(pc.replace_substring(values.cast(pa.string()), " ª", "ª"))
        encoded = pc.dictionary_encode(pc.list_flatten(split))
        self.distinct: pa.Array = encoded.dictionary
        word, row = to_numpy(encoded.indices, np.int32).astype(np.int64), to_numpy(pc.list_parent_indices(split))
        if pieces_of:
            word, row = self._divided(word, row, pieces_of)
        kept = (np.diff(offsets_of(self.distinct)) > 0)[word]
        self.word: Indexes = word[kept]
        self.row: Indexes = row[kept]
        self.valid = is_valid(values)
        self.sizes: Indexes = np.bincount(self.row, minlength=len(values))
        self.place: Indexes = np.arange(len(self.row)) - (np.cumsum(self.sizes) - self.sizes)[self.row]
        self.last: Mask = self.place == self.sizes[self.row] - 1

    def _divided(self, word: Indexes, row: Indexes, pieces_of: Callable[[str], list[str]]) -> tuple[Indexes, Indexes]:
        dotted = is_true(pc.match_substring(pc.binary_slice(self.distinct.view(pa.binary()), 0, -1), "."))
        spaced = map_chosen(self.distinct, dotted, lambda each: " ".join(pieces_of(each)), self.distinct)
        if spaced.equals(self.distinct):
            return word, row
        pieces = pc.split_pattern(spaced, " ")
        self.distinct, starts = pc.list_flatten(pieces), to_numpy(pieces.offsets, np.int32)
        repeats = np.diff(starts)[word]
        first = starts[word] - (np.cumsum(repeats) - repeats)
        return np.repeat(first, repeats) + np.arange(repeats.sum()), np.repeat(row, repeats)

    @cached_property
    def upper(self) -> pa.Array:
        return pc.utf8_upper(self.distinct)

    @cached_property
    def folded(self) -> pa.Array:
        return map_chosen(self.distinct, ~is_true(pc.string_is_ascii(self.distinct)), fold, self.upper)

    @cached_property
    def bare(self) -> pa.Array:
        has_marks = ~is_true(pc.ascii_is_alnum(self.folded))
        return map_chosen(self.distinct, has_marks, bare, self.folded)

    def where(self, of_distinct: pa.Array) -> Mask:
        return is_true(of_distinct)[self.word]

    def among(self, spellings: pa.Array, listed: Iterable[str]) -> Mask:
        """`spellings` has one for each distinct word."""
        return self.where(pc.is_in(spellings, texts(list(listed))))

    def first(self, chosen: Mask) -> Indexes:
        """For each word, the place of the first chosen word of its row; the row's size if there is none."""
        places, found = self.sizes.copy(), np.flatnonzero(chosen)
        np.minimum.at(places, self.row[found], self.place[found])
        return places[self.row]

    def final(self, chosen: Mask) -> Indexes:
        """Likewise for the last; -1 if there is none."""
        places, found = np.full(len(self.sizes), -1), np.flatnonzero(chosen)
        np.maximum.at(places, self.row[found], self.place[found])
        return places[self.row]

    def joined(self, spellings: pa.Array, chosen: Mask | None = None, word: Indexes | None = None) -> pa.Array:
        """Each row's chosen words, with one blank between them. `word` gives other indexes into `spellings`."""
        found = slice(None) if chosen is None else np.flatnonzero(chosen)
        ends = np.cumsum(np.bincount(self.row[found] + 1, minlength=len(self.sizes) + 1), dtype=np.int32)
        words = take(spellings, (self.word if word is None else word)[found])
        rows = pa.ListArray.from_arrays(to_arrow(ends), words, mask=to_arrow(~self.valid))
        return pc.binary_join(rows, texts([" "])[0])
