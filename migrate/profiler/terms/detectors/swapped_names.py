"""A surname where the given name belongs, and a given name where the surname does.

The table shows in which place each name usually stands, and the vocabulary helps with rare names.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from migrate.codec import Indexes
from migrate.functions import fold
from migrate.profiler.results import Role, TermKind
from migrate.profiler.table import by_row
from migrate.profiler.terms import vocabulary
from migrate.profiler.terms.claims import SUSPECT, Claim, rank_of
from migrate.profiler.terms.text_column import TextColumn
from migrate.profiler.terms.words import Floats

_PRIOR = np.log(0.002)
_SMOOTHING = 0.2
_WEAKEST, _HEAVIEST = np.log(4), 5.0  # what one of the two names must say, and may say
_CEILING = 0.9
_NONE = -1


def swapped_in_a_value(column: TextColumn) -> Iterator[Claim]:
    words = column.words
    values = np.flatnonzero((column.name_sizes >= 2) & ~column.companies)
    first, last = (ends[values] for ends in _first_and_last(column))
    inverted = column.matching(",")[values]  # SILVA, ANA, but not JOHN KING, JR.
    inverted[inverted] = [
        words.words[word] in fold(column.cells.texts[value].partition(",")[2])
        for value, word in zip(values[inverted].tolist(), last[inverted].tolist(), strict=True)
    ]
    first, last = np.where(inverted, last, first), np.where(inverted, first, last)
    ranks = _ranks(words.words, first, last) * (column.name_sizes[values] == 2)
    for place in np.flatnonzero(ranks >= SUSPECT).tolist():
        one, other = words.usual_spelling(first[place]), words.usual_spelling(last[place])
        reason = f"{one} and {other} each stand in the place that the other usually has"
        yield Claim(values[place], column.cells.texts[values[place]].strip(), TermKind.SWAPPED, ranks[place], reason)


def swapped_between_columns(column: TextColumn, columns: Sequence[TextColumn]) -> Iterator[Claim]:
    """This column's side of the rows in which it changed places with the nearest column of the other kind of name."""
    kind = _kind_of_name(column)
    others = [other for other in columns if kind and other.role is Role.NAMES and _kind_of_name(other) == -kind]
    if not others:
        return
    other = min(others, key=lambda other: abs(columns.index(other) - columns.index(column)))
    names = list(dict.fromkeys([*column.words.words, *other.words.words]))
    numbers = {name: number for number, name in enumerate(names)}

    def first_names(of: TextColumn) -> Indexes:
        renumbered = np.array([*(numbers[word] for word in of.words.words), _NONE])
        return by_row(renumbered[_first_and_last(of)[0]], of.cells.codes, _NONE)

    own, beside = first_names(column), first_names(other)
    rows = np.flatnonzero((own != _NONE) & (beside != _NONE))
    pairs, pair_of = np.unique(own[rows] * len(names) + beside[rows], return_inverse=True)
    ranks = _ranks(names, *np.divmod(pairs, len(names)))[pair_of]
    for row, rank in zip(rows[ranks >= SUSPECT].tolist(), ranks[ranks >= SUSPECT].tolist(), strict=True):
        value, partner = column.cells.codes[row], other.cells.texts[other.cells.codes[row]].strip()
        reason = f"Seems to have changed places with {partner} in {other.cells.column.name}"
        yield Claim(value, column.cells.texts[value].strip(), TermKind.SWAPPED, rank, reason, rows=np.array([row]))


def _first_and_last(column: TextColumn) -> tuple[Indexes, Indexes]:
    """Each value's first and last word, without titles, particles and initials."""
    words = column.words
    named = np.append(words.use_word[~column.small_words[words.use_word]], _NONE)
    sizes = column.name_sizes
    ends = np.cumsum(sizes)
    return np.where(sizes > 0, named[ends - sizes], _NONE), np.where(sizes > 0, named[ends - 1], _NONE)


def _kind_of_name(column: TextColumn) -> int:
    """1 for a column of given names, -1 for one of surnames, and 0 for any other."""
    given, family = vocabulary.as_given_name_and_surname(column.words.words)
    lean = np.sign(given - family) @ column.words.counts / (np.sign(given + family) @ column.words.counts + 1)
    return int(np.sign(lean)) if abs(lean) > 0.4 else 0


def _ranks(names: Sequence[str], first: Indexes, second: Indexes) -> Floats:
    """For distinct pairs of names. No pair counts as evidence for itself."""
    given, family = vocabulary.as_given_name_and_surname(names)
    if np.sign(given - family)[first].sum() < np.sign(given - family)[second].sum():
        given, family = family, given
    as_first = np.bincount(first, minlength=len(names)) + given + _SMOOTHING
    as_second = np.bincount(second, minlength=len(names)) + family + _SMOOTHING
    misplaced = np.log([as_second[first] / (as_first[first] - 1), as_first[second] / (as_second[second] - 1)])
    odds = _PRIOR + np.minimum(misplaced, _HEAVIEST).sum(axis=0)
    return np.where(misplaced.min(axis=0) >= _WEAKEST, rank_of(2 * odds, _CEILING), 0)
