"""A text column with what the vocabulary says of its words."""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from migrate.codec import Indexes, Mask
from migrate.functions import CONJUNCTIONS, PARTICLES, SUFFIXES, title_spellings
from migrate.profiler.results import Role
from migrate.profiler.table import ColumnCells, matching
from migrate.profiler.terms import vocabulary
from migrate.profiler.terms.kind_words import COMPANY
from migrate.profiler.terms.letters import ALPHABET, LetterModel, Letters
from migrate.profiler.terms.words import Floats, Words

_AFFIX = re.compile(r"^(?:.|QU|\w{1,2}LL)'|(?<=...)'S$|(?<=...[^S])S$|(?<=..[DLNRSZ])ES$")
CONVENTION = 0.05  # the share of the cells that makes a term usual
_EXOTIC = 0.1  # the share of new words that are spelt like no language seen so far


class TextColumn:
    def __init__(self, cells: ColumnCells) -> None:
        self.cells = cells
        self.filled, self.filled_rows = cells.filled, cells.filled_rows
        self.role = Role.TEXT  # `known` and others depend on it, so it is settled before they are read

    def matching(self, pattern: str) -> Mask:
        """Which distinct values hold the pattern."""
        return matching(self.cells.values, pattern)

    def share(self, values: Mask) -> float:
        return float(self.cells.counts[values].sum()) / max(self.filled_rows, 1)

    @property
    def conventional(self) -> float:
        """Outside names, a term in this many cells is how the column is used."""
        return max(CONVENTION * self.filled_rows, 2)

    @property
    def has_many_values(self) -> bool:
        """Whether it is more than a short list of categories, in which NONE may be one."""
        return len(self.cells.values) > 20

    @cached_property
    def words(self) -> Words:
        return Words(self.cells)

    @cached_property
    def titles(self) -> Mask:
        return self.words.among(title_spellings())

    @cached_property
    def titled(self) -> Mask:
        """Values with a title."""
        return self.words.values_with(self.titles)

    @cached_property
    def small_words(self) -> Mask:
        """Titles, particles and initials, which tell neither for a name nor against it."""
        initials: Mask = self.words.lengths == 1
        return self.titles | self.words.among(PARTICLES | CONJUNCTIONS | SUFFIXES) | initials

    @cached_property
    def as_name(self) -> Floats:
        """Each word's chance among known names; 0 for the others."""
        return vocabulary.names().chances(
            [word.rpartition("'")[2] if word[1:2] == "'" else word for word in self.words.words]
        )

    @cached_property
    def as_everyday(self) -> Floats:
        return vocabulary.any_everyday().chances(self.words.words)

    @cached_property
    def known(self) -> Mask:
        """Words that the vocabulary has for a column of this role."""
        return self.as_name > 0 if self.role is Role.NAMES else self.in_any_vocabulary

    @cached_property
    def in_any_vocabulary(self) -> Mask:
        listed: Mask = (self.as_name > 0) | (self.as_everyday > 0) | (self.as_place > 0)
        # The lists lack many plurals, possessives and elisions such as D'ORGANISATION.
        stems = [_AFFIX.sub("", word) for word in self.words.words]
        listed |= (vocabulary.any_everyday().chances(stems) > 0) | (vocabulary.names().chances(stems) > 0)
        return listed | self.words.among(self.dictionary.words) if self.dictionary else listed

    @cached_property
    def as_place(self) -> Floats:
        return vocabulary.place_words().chances(self.words.words)

    @cached_property
    def language(self) -> str | None:
        """The language that has most of the column's words, unless they are people's names or codes."""
        if self.role in (Role.NAMES, Role.CODES):
            return None
        shares = [self._share_of_words(each.chances(self.words.words) > 0) for each in vocabulary.languages()[:-1]]
        return vocabulary.LANGUAGES[int(np.argmax(shares))] if max(shares) > 0.1 else None

    @property
    def dictionary(self) -> vocabulary.Dictionary | None:
        return vocabulary.dictionary(self.language) if self.language else None

    @cached_property
    def is_prose(self) -> bool:
        """Whether it is text of which the dictionary has nearly every word, so that any other stands out."""
        if self.role is not Role.TEXT or not self.dictionary:
            return False
        return self._share_of_words(self.words.among(self.dictionary.words)) > 0.85

    def is_proper_noun(self, word: int) -> bool:
        """Whether it has a capital in the middle of prose, in a language whose other nouns have none."""
        words = self.words
        if not self.is_prose or self.language == "de" or not words.usual_spelling(word).istitle():
            return False
        return bool(np.any(words.uses[word] > words.starts[words.use_value[words.uses[word]]]))

    def _share_of_words(self, chosen: Mask) -> float:
        weights = np.sqrt(self.words.counts) * self.words.matching(r"^\pL{4,}$")
        return float(weights @ chosen / max(weights.sum(), 1))

    def is_everyday(self, word: str) -> bool:
        """Whether a folded word is one of the column's language, and no name."""
        everyday = self.dictionary.everyday.weights if self.dictionary else {}
        return word in everyday and (self.is_prose or word not in vocabulary.names().weights)

    @cached_property
    def has_few_names(self) -> bool:
        """Whether the same few words fill nearly all rows, so that one which stands once is the exception."""
        counts = self.words.counts[~self.small_words]
        return len(counts) < 5_000 and bool(np.count_nonzero(counts == 1) < 0.02 * counts.sum())

    @cached_property
    def value_counts(self) -> Counter[str]:
        """By the value in capitals."""
        counts: Counter[str] = Counter()
        for text, count in zip(self.cells.texts, self.cells.counts.tolist(), strict=True):
            counts[text.upper()] += count
        return counts

    @cached_property
    def name_sizes(self) -> Indexes:
        """How many words each value has, without the small ones."""
        return self.words.by_value(~self.small_words[self.words.use_word]).astype(np.int64)

    @cached_property
    def full_name_size(self) -> int:
        """How many words are enough for a name here."""
        sizes = self.name_sizes[self.name_sizes > 0]
        return int(np.quantile(sizes, 0.25, method="lower")) if len(sizes) else 0

    @cached_property
    def companies(self) -> Mask:
        """Values with a legal form or a word such as SCHOOL, whose names may be anything."""
        return self.matching(COMPANY)

    @cached_property
    def maybe_companies(self) -> Mask:
        """Where companies are common, so are some with no legal form: any value that is no short name of a person."""
        if self.companies.mean() < CONVENTION:
            return self.companies
        given, _ = vocabulary.as_given_name_and_surname(self.words.words)
        return self.companies | ~self.words.values_with((given > 0) & ~self.small_words) | (self.name_sizes > 4)

    @cached_property
    def _letters(self) -> Letters:
        return Letters(self.words.words)

    @cached_property
    def _own_letters(self) -> LetterModel:
        """The column's own words teach the spelling of languages that the vocabulary lacks."""
        return LetterModel(self._letters)

    @cached_property
    def _name_letters(self) -> Floats:
        return vocabulary.names().letters.chances(self._letters)

    @cached_property
    def _everyday_letters(self) -> Floats:
        return vocabulary.any_everyday().letters.chances(self._letters)

    @cached_property
    def spelt_as_everyday(self) -> Floats:
        return self._letters.product(self._everyday_letters)

    @cached_property
    def name_likeness(self) -> Floats:
        """Above 1 where a word is spelt more like a name than like an everyday word."""
        return self._letters.product(self._name_letters / self._everyday_letters)

    @cached_property
    def as_new_word(self) -> Floats:
        """The chance that a valid word, known to no list, is spelt so."""
        letters, share = self._letters, 0.85 if self.role is Role.NAMES else 0.5
        general = share * self._name_letters + (1 - share) * self._everyday_letters
        own = 0.5 * len(self.words) / (len(self.words) + 1000)
        usual = letters.product(own * self._own_letters.chances(letters, learnt=True) + (1 - own) * general)
        exotic = letters.product(0.9 * vocabulary.names().letters.chances(letters, order=2) + 0.1 / ALPHABET)
        return (1 - _EXOTIC) * usual + _EXOTIC * exotic

    @cached_property
    def as_everyday_name(self) -> Floats:
        """Many surnames are everyday words, but those spelt like names: WEAVER, seldom WAITING."""
        chances: Floats = np.sqrt(self.as_everyday * 1e-5) * np.clip(self.name_likeness, 0.05, 3)
        return chances

    @cached_property
    def oddest_letter(self) -> Floats:
        """The chance of each word's least likely letter, after the two before it."""
        own = self._own_letters.chances(self._letters, learnt=True, order=3)
        return self._letters.least(0.7 * vocabulary.names().letters.chances(self._letters, order=3) + 0.3 * own)
