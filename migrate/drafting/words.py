"""From names and descriptions to concepts: CustomerNo, CUST# and Kundennummer all give CUSTOMER and ID."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations

from migrate.drafting import vocabulary
from migrate.profiler import split_name

Phrase = tuple[str, ...]  # of concepts

_ENDING = re.compile(r"(?<=....)(ING|ION)S?$|(?<=...)(ED|ES|E|(?<![SU])S)$")
# What follows the subject of a description: a remark, a date's form or a list of codes.
_REMARK = re.compile(r"[,;:(].*|\.\s.*|\S+\s*=.*|\b(?=\w*YY)[CYMD]{5,}\b.*|\b\w(/\w)+\b.*|\b\d+-\d+\b.*", re.DOTALL)
# How a value is written, which many fields of a specification have in common.
_FORMAT = re.compile(
    r"\b(sign (is )?(leading|trailing)|(leading|trailing) (sign|zero)|(\d+ )?implied decimal|\d+ decimal|overpunch"
    r"|(left|right)[ -](justified|aligned)|(zero|blank|space)[ -](filled|padded)|comp-\d).*",
    re.DOTALL | re.IGNORECASE,
)
_DATE_FORM = re.compile(r"C*Y{2,4}[-_]?MM[-_]?DD")
_FILLERS = frozenset(vocabulary.FILLERS.split())
_LONGEST_WORD = 24


@dataclass(frozen=True)
class WordPart:
    """One reading of some letters of a word."""

    start: int
    end: int
    concept: str
    certainty: float


@cache
def words_of(text: str) -> tuple[str, ...]:
    text = _DATE_FORM.sub(" DATE ", text).replace("%", " PCT ").replace("'s", "")
    return tuple(word.lstrip("0") or "0" for word in split_name(text))


def subject_of(description: str) -> str:
    return _REMARK.sub("", _FORMAT.sub("", description))


def is_plural(word: str) -> bool:
    return bool(re.search(r"..[^SU]S$", word)) and word not in ("STATUS", "ALIAS")


def _stem(word: str) -> str:
    plain = _ENDING.sub("", re.sub(r"(?<=...)IE[SD]$", "Y", word))
    return re.sub(r"(.)\1$", r"\1", plain) if len(word) > 3 else word


@cache
def _known() -> dict[str, list[str]]:
    """The concepts of each spelling. A stem stands for a whole word, unless it is an abbreviation of another."""
    known, lines = defaultdict(list), [line.split() for line in vocabulary.SYNONYMS.strip().splitlines()]
    for line in lines:
        for spelling in line:
            known[spelling].append(line[0])
    stems = {f"{_stem(word)}-": line[:1] for line in reversed(lines) for word in line if len(word) > 3}
    return known | stems


def concepts_of(word: str) -> list[str]:
    """Empty for a word that the vocabulary lacks."""
    return _known().get(word) or (_known().get(f"{_stem(word)}-", []) if len(word) > 3 else [])


@cache
def concept_of(word: str) -> str:
    return word if word in _FILLERS else next(iter(concepts_of(word)), _stem(word))


@cache
def _phrases() -> dict[Phrase, Phrase]:
    pairs = (each.split("=") for each in vocabulary.PHRASES.split(";"))
    return {tuple(map(concept_of, words.split())): tuple(map(concept_of, meant.split())) for words, meant in pairs}


@cache
def related_to(concept: str) -> frozenset[str]:
    pairs = [each.split() for each in vocabulary.RELATED.split(";")]
    return frozenset(other for pair in pairs if concept in pair for other in pair) - {concept}


@cache
def weight_of(concept: str) -> float:
    if concept in map(concept_of, vocabulary.WEAK.split()):
        return 0.25
    if concept in vocabulary.KINDS:
        return 0.5 if concept in ("NAME", "DESCRIPTION", "QUANTITY", "COUNT") else 0.35
    return 0.5 if concept.isdigit() else 1.0


@cache
def makes_other(concept: str) -> bool:
    return concept.isdigit() or concept in map(concept_of, vocabulary.OTHER.split())


def joined(concepts: Sequence[str]) -> Phrase:
    """With POSTAL CODE as one concept, and without words such as OF."""
    result: list[str] = []
    for concept in concepts:
        result.append(concept)
        for size in (3, 2):
            if len(result) >= size and (meant := _phrases().get(tuple(result[-size:]))):
                result[-size:] = meant
    return tuple(dict.fromkeys(concept for concept in result if concept not in _FILLERS))


def _abbreviations(word: str) -> Iterator[tuple[str, float]]:
    """As programmers shorten a word: its start, its consonants, or some of them. Each with its certainty."""
    word = word[:_LONGEST_WORD]
    consonants = re.sub(r"(.)\1", r"\1", word[0] + re.sub("[AEIOU]", "", word[1:]))
    for size in range(2, len(word)):
        yield word[:size], {2: 0.55, 3: 0.85}.get(size, 0.95)
    for size in range(2, len(consonants) + 1):
        yield consonants[:size], {2: 0.55, 3: 0.85}.get(size, 0.95)
    later = consonants[1:7]
    yield from ((word[0] + "".join(some), 0.75) for size in (2, 3) for some in combinations(later, size))
    yield from ((word[:2] + each, 0.7) for each in later if word[1] != each and len(word) > 4)


def _index(words: Iterable[str]) -> dict[str, dict[str, float]]:
    """The concepts that each abbreviation may stand for."""
    index: dict[str, dict[str, float]] = defaultdict(dict)
    for word in sorted(set(words)):
        if len(word) > 2 and word.isascii() and word.isalpha() and word not in _FILLERS:
            concept = concept_of(word)
            for short, certainty in [*_abbreviations(word), (word, 1.0), (_stem(word), 0.95)]:
                index[short][concept] = max(index[short].get(concept, 0), certainty)
    return dict(index)


class Glossary:
    """The words of one job. The whole words of each side explain the abbreviations of the other."""

    def __init__(self, of_target: Iterable[str], of_sources: Iterable[str], table_names: Iterable[str]) -> None:
        self._source_words = {word for text in of_sources for word in words_of(text)}
        self._indexes = [_index(word for name in table_names for word in words_of(name)), _index(self._source_words)]
        self._read: dict[str, list[str]] = {}
        self._pieces: dict[tuple[str, bool], list[WordPart]] = {}
        words = {word for text in of_target for word in words_of(text)}
        self._target_words = words | {concept for word in words for concept in self._read_word(word)}
        self._of_target = _index(self._target_words)

    def phrase(self, text: str) -> Phrase:
        """Of the target's name or text, which has one reading."""
        return joined([concept for word in words_of(text) for concept in self._read_word(word)])

    def parts(self, word: str) -> list[str]:
        """Of a word in a source's text, which may be a compound, as RECHNUNGSDATUM is."""
        is_whole = len(word) < 8 or concepts_of(word) or word in self._target_words
        return ([] if is_whole else self._split(word)) or [word]

    def pieces(self, word: str, *, of_name: bool) -> list[WordPart]:
        """Of a source's word. In a name, several abbreviations may stand with nothing between them."""
        if (word, of_name) not in self._pieces:
            size, is_word = len(word), len(word) > 3 and (bool(concepts_of(word)) or word in self._target_words)
            found = [WordPart(0, size, concept_of(word), 1.0)]
            if of_name and not is_word and size <= _LONGEST_WORD and word.isalpha():
                found += [each for end in range(size + 1) for at in range(end - 1) for each in self._at(word, at, end)]
            elif not is_word and word not in _FILLERS:
                found += [each for each in self._at(word, 0, size) if each.certainty > 0.8]
            self._pieces[word, of_name] = found
        return self._pieces[word, of_name]

    def _at(self, word: str, start: int, end: int) -> Iterator[WordPart]:
        known = concepts_of(letters := word[start:end])
        yield from (WordPart(start, end, concept, 1.0 if len(known) == 1 else 0.9) for concept in known)
        if not known or len(letters) < 5:
            for concept, certainty in self._of_target.get(letters, {}).items():
                yield WordPart(start, end, concept, certainty * (0.8 if known else 1))

    def _read_word(self, word: str) -> list[str]:
        if word not in self._read:
            is_whole = bool(concepts_of(word)) or word in _FILLERS
            self._read[word] = ([] if is_whole else self._split(word) or self._expanded(word)) or [concept_of(word)]
        return self._read[word]

    def _split(self, word: str) -> list[str]:
        """TAXID and CUSTNO, into the fewest known words."""
        best: dict[int, list[str]] = {0: []}
        for end in range(2, min(len(word), _LONGEST_WORD) + 1):
            for start in [start for start in best if end - start < len(word)]:
                part = word[start:end]
                is_known = part in _known() or (len(part) > 3 and (part in self._source_words or concepts_of(part)))
                if is_known and (len(part) > 2 or concept_of(part) in vocabulary.KINDS or part == "BY"):
                    best[end] = min(best.get(end, [word] * end), [*best[start], concept_of(part)], key=len)
        return best.get(len(word), [])

    def _expanded(self, word: str) -> list[str]:
        """POL, where the sources have one word that it can stand for."""
        for index in self._indexes if word not in self._source_words else ():
            if len(likely := [concept for concept, certainty in index.get(word, {}).items() if certainty > 0.8]) == 1:
                return likely
        return []
