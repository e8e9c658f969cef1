"""Splits and cases personal names. Python sees only the distinct words that are more than plain letters."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache, lru_cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Indexes, Mask, is_true, offsets_of, take, texts, to_numpy
from migrate.functions.cleaning.capitals import LetterCase, letter_case
from migrate.functions.cleaning.folding import fold
from migrate.functions.cleaning.name_words import (
    CONJUNCTIONS,
    GENERATIONS,
    PARTICLES,
    SUFFIXES,
    SUFFIXES_AFTER_A_COMMA,
    bare,
    title_spellings,
)
from migrate.functions.cleaning.words import RowWords, map_chosen

_SMALL_PARTICLES = (PARTICLES | {"AND", "OF", "UND", "ET"}) - {"BEN", "MAC", "MC", "SAINT", "SAN", "ST"}
_SMALL_EVEN_FIRST = frozenset({"DA", "DAS", "DE", "DOS", "VAN", "VON"})
_AND = frozenset({"&", "AND", "E", "Y", "ET", "UND"})
_FACULTIES = frozenset({"MED.", "JUR.", "PHIL.", "H.C."})
_ALSO_SURNAMES = frozenset({"ENG", "ING", "HERR", "FRAU", "PADRE", "LORD", "DAME", "DON", "DOM", "COL", "ARCH", "SIR"})
_GIVEN_TOO = frozenset({"AL", "BEN", "BIN", "DEL", "DELLA", "DES", "LES", "MAC"})
_ENDINGS = frozenset({"'s", "’s", ".ra", ".na", ".ssa", "(a"})
_CASED_AS_WORDS = GENERATIONS | {"ESQ", "ESQUIRE", "RET"}
_ROMAN = re.compile(r"X{0,2}(II|III|IV|VII|VIII|IX)|X{1,2}V|XX")
_RUN_OF_LETTERS = re.compile(r"[^\W\d_ºª](?:[^\W\d_ºª]|[\u0300-\u036f])*")


class NamePart(IntEnum):
    TITLE, GIVEN, SURNAME = range(3)


@cache
def _spellings(language: str) -> dict[str, str]:
    return title_spellings(language)


def _without_glued_titles(word: str, titles: dict[str, str]) -> list[str]:
    """PROF.DR.SILVA is three words, and SIG.RA one."""
    pieces = []
    while "." in word[:-1] and bare(word) not in titles:
        stops = [stop.end() for stop in re.finditer(r"\.[ªº]?", word[:30])]
        end = max(
            (stop for stop in stops if stop < len(word) and len(bare(word[:stop])) > 1 and bare(word[:stop]) in titles),
            default=0,
        )
        if not end:
            break
        pieces.append(word[:end])
        word = word[end:]
    return [*pieces, word]


def _conjunctions(words: RowWords, start: Indexes, language: str) -> Mask:
    """The E of ANA BRITO E CUNHA, but not that of JOHN E SMITH."""
    earliest = start + (1 if language in ("pt", "es") else 2)
    in_place: Mask = (words.place >= earliest) & (language != "en")
    letter = words.among(words.upper, CONJUNCTIONS) & ~words.last
    return letter & (in_place | words.where(pc.utf8_is_lower(words.distinct)))


def _titles(words: RowWords, language: str) -> Mask:
    """The words that are titles if no name comes before them."""
    title = words.among(words.bare, _spellings(language))
    has_stop = words.where(pc.match_substring(words.distinct, "."))
    title &= ~(words.last & words.among(words.bare, _ALSO_SURNAMES) & ~has_stop)
    follows: Mask = np.roll(title, 1) & (words.place > 0) & ~words.last
    joins: Mask = words.among(words.upper, _AND) & np.roll(title, -1)
    return title | (follows & (joins | words.among(words.upper, _FACULTIES)))


def _ends_in_comma(words: RowWords) -> Mask:
    return words.where(pc.ends_with(words.distinct, ","))


def _before_commas(words: pa.Array) -> pa.Array:
    return map_chosen(words, is_true(pc.match_substring(words, ",")), lambda word: word.partition(",")[0], words)


def _lengths(words: RowWords, spellings: pa.Array) -> Indexes:
    return to_numpy(pc.utf8_length(spellings), np.int32)[words.word]


def _suffixes(words: RowWords, start: Indexes, comma: Indexes, surnames: int) -> Mask:
    """JR and DDS anywhere. DO and MA only after a comma that follows a given name as well as the surnames."""
    place = words.place
    suffix = words.among(_before_commas(words.bare), SUFFIXES)
    if not (place > comma).any():
        return suffix
    named = (place >= start) & (place <= comma) & ~suffix & ~words.among(words.folded, PARTICLES)
    whole_name = np.bincount(words.row, named, len(words.sizes))[words.row] > surnames
    after_a_comma = (place > comma) & np.roll(suffix | _ends_in_comma(words), 1)
    doubtful = after_a_comma & words.among(pc.ascii_trim(words.bare, "()"), SUFFIXES_AFTER_A_COMMA)
    second_comma = (place > comma + 1) & (place > words.first((place > comma) & ~suffix))  # SMITH, JOHN, DO
    # No list has every degree, so whatever follows one after a comma is another: JOHN SMITH, MD, FACOG.
    degree = (place > comma) & suffix & ~words.among(words.bare, GENERATIONS)
    return suffix | (doubtful & (whole_name | second_comma)) | (whole_name & (place > words.first(degree)))


@dataclass(frozen=True)
class _ArrayKey:
    """An array as the key of a cache: it equals only itself."""

    identity: int
    values: pa.Array = field(compare=False)


@lru_cache(2)  # a mapping asks for the title, the given names and the surname of one column in turn
def _parts(key: _ArrayKey, language: str, surnames: int) -> tuple[RowWords, Indexes]:
    """Gives every word exactly one part, so none is lost."""
    words = RowWords(key.values, partial(_without_glued_titles, titles=_spellings(language)))
    place, title = words.place, _titles(words, language)
    start = words.first(~title)

    # SILVA, ANA puts the surname first; JOHN KING, JR. does not.
    comma = words.first(_ends_in_comma(words) & ~words.last & (place >= start))
    suffix = _suffixes(words, start, comma, surnames)
    inverted = words.final(~suffix) > comma
    after_comma = inverted & (place > comma)
    titled = (place < start) | (after_comma & (place < words.first(~title & after_comma)))

    end = np.maximum(words.final(~suffix & ~titled), start)
    begins = _surnames_begin(words, start, end, _conjunctions(words, start, language), surnames)
    in_surname = np.where(inverted, ~after_comma | suffix, place >= begins)
    return words, np.select([titled, in_surname], [NamePart.TITLE, NamePart.SURNAME], NamePart.GIVEN)


def _surnames_begin(words: RowWords, start: Indexes, end: Indexes, conjunction: Mask, surnames: int) -> Indexes:
    """Walks back from the last surname at `end`, over particles and conjunctions, and leaves the first given name."""
    place = words.place
    particle = words.among(words.folded, PARTICLES) | words.among(words.upper, ["ST."])
    particle &= ~((place == start) & words.among(words.folded, _GIVEN_TOO))  # BEN SMITH, but DE SOUSA
    initial = _lengths(words, words.bare) == 1
    proper = (place >= start) & ~particle & ~conjunction
    begins = end
    for surname in range(surnames):
        if surname:
            earlier = words.final(proper & (place < begins))
            begins = np.where((earlier > start) & (words.final(initial & (place == earlier)) < 0), earlier, begins)
        while True:
            before = words.final(proper & (place < begins))
            begins = np.maximum(before + 1, start)
            joins = (words.final(conjunction & (place == begins)) >= 0) & (before > start)
            if not joins.any():
                break
            begins = np.where(joins, before, begins)
    return begins


def name_part(
    values: pa.Array, part: NamePart, language: str = "", surnames: int = 1, *, standard: bool = False
) -> pa.Array:
    words, parts = _parts(_ArrayKey(id(values), values), language, surnames)
    spellings = _in_standard_spelling(words, _spellings(language)) if standard else words.distinct
    return pc.ascii_rtrim(words.joined(spellings, parts == part), ",")


def _in_standard_spelling(words: RowWords, titles: dict[str, str]) -> pa.Array:
    standard = texts(list(titles.values())).take(pc.index_in(words.bare, texts(list(titles))))
    return pc.coalesce(standard, words.distinct)


def standard_titles(values: pa.Array, language: str = "") -> pa.Array:
    """For a column of titles alone, where DON or M. can be nothing else."""
    titles = {"M": "M", "DON": "DON"} | _spellings(language)
    words = RowWords(values, partial(_without_glued_titles, titles=titles))
    return words.joined(_in_standard_spelling(words, titles))


def proper_case(values: pa.Array, language: str = "", encoding: str = "") -> pa.Array:
    words, case = RowWords(values), letter_case(encoding, language)
    # A particle is small before another word: Ana de Sá and dos Santos, but Al Green, Los Angeles and Thanh Do.
    particle = words.among(words.folded, _SMALL_PARTICLES) & (words.place > 0)
    small = (particle | words.among(words.folded, _SMALL_EVEN_FIRST)) & ~words.last
    small |= words.where(pc.starts_with(words.folded, "D'")) & (_lengths(words, words.distinct) > 2) & (words.place > 0)
    start = words.first(~_titles(words, language))
    small |= _conjunctions(words, start, language)
    comma = words.first(_ends_in_comma(words))
    degree = _suffixes(words, start, comma, 1) & (words.place > np.minimum(comma, 1))
    degree &= ~words.among(pc.ascii_trim(words.bare, "()"), _CASED_AS_WORDS)
    spellings, word = [_all_capitalised(words, case)], words.word.copy()
    for chosen, spell in (small, _as_particle), (degree, _as_degree):
        used, places = np.unique(words.word[chosen], return_inverse=True)
        word[chosen] = sum(map(len, spellings)) + places
        spellings.append(texts([spell(each, case) for each in take(words.distinct, used).to_pylist()]))
    return words.joined(pa.concat_arrays(spellings), word=word)


def _all_capitalised(words: RowWords, case: LetterCase) -> pa.Array:
    """Arrow does what `_capitalised` would to the words of plain letters that hold no exception."""
    distinct = words.distinct
    plain = _has_only(distinct, case.plain_letters) & ~_has_only(words.upper, "IVX")
    plain &= ~is_true(pc.starts_with(words.upper, "MC"))
    one_case = pc.or_(pc.utf8_is_upper(distinct), pc.utf8_is_lower(distinct))
    capitalised = pc.if_else(one_case, pc.utf8_capitalize(distinct), distinct)
    return map_chosen(distinct, ~plain, partial(_capitalised, case=case), capitalised)


def _has_only(words: pa.Array, letters: str) -> Mask:
    return np.equal(np.diff(offsets_of(pc.utf8_ltrim(words, letters))), 0)


def _as_degree(word: str, case: LetterCase) -> str:
    return re.sub(r"^(PH|PHARM|PSY|ED)(?=\.?D)|(?<=^[BM])SC", lambda part: part[0].title(), word.upper())


def _as_particle(word: str, case: LetterCase) -> str:
    return "d" + _capitalised(word, case)[1:] if fold(word)[:2] == "D'" else case.lower(word)


def _capitalised(word: str, case: LetterCase) -> str:
    plain = case.without_caseless(word)
    if any(map(str.isdecimal, word)) or not (plain.isupper() or plain.islower()):
        return word  # 12B is a code, and someone typed MacLeod with care
    if _ROMAN.fullmatch(word.upper().strip(".,")):
        return word.upper()

    def cased(run: re.Match[str]) -> str:
        letters = case.lower(run[0])
        if run.start() > 2 and word[run.start() - 1] + letters in _ENDINGS:
            return letters
        if letters.startswith("mc") and len(letters) > 3:
            return f"Mc{case.initial(run[0][2])}{letters[3:]}"
        return case.initial(run[0][0]) + letters[1:]

    return _RUN_OF_LETTERS.sub(cased, word)
