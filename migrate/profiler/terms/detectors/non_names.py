"""Everyday words and random keys where a name belongs.

Each word is weighed as part of a name against part of a note. The weights of a value's words are added up, with
what the number of its words and a title say. So WEAVER beside a given name is a surname, and ALSO EXITING is not.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from migrate.codec import Indexes, Mask
from migrate.profiler.results import TermKind
from migrate.profiler.table import by_row
from migrate.profiler.terms import vocabulary
from migrate.profiler.terms.claims import SUSPECT, TINY, Claim, rank_of
from migrate.profiler.terms.keyboard import as_random
from migrate.profiler.terms.text_column import TextColumn
from migrate.profiler.terms.words import Floats

_JUNK_VALUES = 0.001  # different ones, for each row
_HIGHEST_PRIOR = 0.02
# Before its words are seen, the odds that a name carries a note.
_NOTE_BESIDE_A_FULL_NAME, _NOTE_FOR_A_NAME = 0.002, 0.0001
_BESIDE_A_NAME, _BESIDE_WORDS = -0.3, 3.0
_TRADE_NAMES = 3
_HEAVIEST_WORD = 9  # one odd word does not outweigh a real name beside it
_ALL_KNOWN_CEILING = 0.4


def nonsense(column: TextColumn, other_names: Sequence[TextColumn]) -> Iterator[Claim]:
    words = column.words
    weighed = ~column.small_words & words.matching(r"^[A-ZА-Я']+$")
    if not weighed.any():
        return
    sizes, full_size = column.name_sizes, column.full_name_size
    as_name = _as_part_of_a_name(column, sizes <= full_size)
    people = ~column.companies
    yield from _no_names(column, as_name, weighed, people, _rest_of_row(column, other_names))
    yield from _notes(column, as_name, weighed, ~column.maybe_companies, sizes - full_size)


def _as_part_of_a_name(column: TextColumn, short: Mask) -> Floats:
    words = column.words
    known = column.as_name[words.use_word] > 0
    beside_a_name = words.by_value(known)[words.use_value] > known
    # Other names vouch for a word that they need. One tacked on to whole names gains nothing by being common.
    vouched = np.maximum(words.by_word(beside_a_name & short[words.use_value]) - 1, 0) / len(words.use_word)
    unlisted = float(np.clip(1 - known.mean(), 0.05, 0.9))
    new = column.as_new_word + 0.1 * column.as_everyday_name
    chances: Floats = (1 - unlisted) * column.as_name + unlisted * new + vouched
    return chances + TINY


def _rest_of_row(column: TextColumn, other_names: Sequence[TextColumn]) -> Floats:
    """What the rest of its rows says of each value: a surname has a given name beside it, and junk has junk."""
    cells = column.cells
    said = np.zeros(len(cells.codes))
    for other in other_names:
        words = other.words
        named = words.values_with(other.as_name > 0)
        wordy = words.values_with(other.as_everyday > 0)
        said += by_row(np.select([named, wordy], [_BESIDE_A_NAME, _BESIDE_WORDS], 0), other.cells.codes, 0)
    return np.bincount(cells.codes + 1, said)[1:] / cells.counts / max(len(other_names), 1)


def _prior(column: TextColumn) -> Floats:
    """The odds that a value is no name, going by its count: junk recurs, but seldom as a common surname does."""
    band = np.log2(column.cells.counts).astype(np.int64)
    junk = (_JUNK_VALUES * column.filled_rows + 0.5) / 4.0**band
    return np.log(np.minimum(junk / np.bincount(band)[band], _HIGHEST_PRIOR))


def _no_names(column: TextColumn, as_name: Floats, weighed: Mask, people: Mask, rest_of_row: Floats) -> Iterator[Claim]:
    words = column.words

    def weight(chances: Floats) -> Floats:
        weights = np.minimum(np.log((chances + TINY) / as_name), _HEAVIEST_WORD)
        return words.by_value(np.where(weighed, weights, 0)[words.use_word])

    unlisted = 0.03 * column.spelt_as_everyday
    languages = [weight(language.chances(words.words) + unlisted) for language in vocabulary.languages()]
    everyday = np.logaddexp.reduce(languages) - np.log(3)
    random = weight(as_random(words) + unlisted) - np.log(2)

    sizes = np.minimum(np.diff(words.starts), 6)
    usual_size = (np.bincount(sizes, minlength=7) + 0.5) / (len(sizes) + 1)
    size_of_junk = np.array([1, 0.4, 0.35, 0.15, 0.05, 0.03, 0.02])
    odds = (
        _prior(column)
        + np.logaddexp(everyday, random)
        + np.log(size_of_junk / usual_size)[sizes]
        - 3 * column.titled
        + rest_of_row
    )
    # Where customers may be companies, everyday words may be a trade name.
    odds -= np.where(everyday > random, _TRADE_NAMES * np.log1p(np.mean(column.companies) / _JUNK_VALUES / 10), 0)
    unknown = words.values_with(weighed & (column.as_name == 0))
    ranks = rank_of(odds, 0.99) * np.where(unknown, 1, _ALL_KNOWN_CEILING)
    for value in np.flatnonzero(people & (ranks >= SUSPECT) & words.values_with(weighed)).tolist():
        if everyday[value] > random[value]:
            kind, reason = TermKind.NONSENSE, "Everyday words stand where a name belongs"
        else:
            kind, reason = TermKind.GIBBERISH, "Random keys stand where a name belongs"
        yield Claim(value, column.cells.texts[value].strip(), kind, ranks[value], reason)


def _notes(column: TextColumn, as_name: Floats, weighed: Mask, people: Mask, spare: Indexes) -> Iterator[Claim]:
    """Runs of everyday words beside a name."""
    words = column.words
    leaning = np.where(weighed, np.log((column.as_everyday + TINY) / as_name), 0)
    wordy = (leaning > np.where(column.as_name > 0, 2, 0))[words.use_word]
    same_value = np.diff(words.use_value, prepend=-1) == 0
    small = (column.small_words & ~column.titles & (words.lengths > 1))[words.use_word]
    wordy |= small & np.roll(wordy & same_value, -1)  # the DO of DO NOT USE
    uses = np.flatnonzero(wordy)
    starts = np.flatnonzero(~(np.roll(wordy, 1) & same_value)[uses])
    if not len(uses):
        return
    first, last = uses[starts], uses[np.append(starts[1:], len(uses)) - 1]
    word, value = words.use_word[uses], words.use_value[first]
    size = np.add.reduceat(weighed[word].astype(np.int64), starts)
    beside_a_full_name = (spare[value] >= size) & ~small[first]
    long_names = np.mean(spare > 0) + 0.03  # where they are rare, a word more is seldom a name more
    prior = np.where(beside_a_full_name, _NOTE_BESIDE_A_FULL_NAME / long_names, _NOTE_FOR_A_NAME)
    odds = np.add.reduceat(leaning[word], starts) + np.log(prior)
    unknown = np.logical_or.reduceat((weighed & (column.as_name == 0))[word], starts)
    ranks = rank_of(odds, 0.95) * np.where(unknown, 1, _ALL_KNOWN_CEILING)
    partial = last - first + 1 < np.diff(words.starts)[value]
    # One word may be a surname, half of one or a nickname: ARMOUR, JOHN and LAURA SPEED-DALTON.
    noted = (size > 1) | (beside_a_full_name & ~column.matching(r'[,"]|\pL-\pL')[value])
    for run in np.flatnonzero(people[value] & partial & noted & (ranks >= SUSPECT)).tolist():
        term = words.typed(first[run], last[run])
        yield Claim(value[run], term, TermKind.MARKER, ranks[run], "Everyday words stand beside a name, like a note")
