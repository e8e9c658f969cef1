"""Text in the characters that a target can hold."""

import re
import unicodedata
from functools import cache, partial

import pyarrow as pa
import pyarrow.compute as pc
from anyascii import anyascii

from migrate.codec import is_true, text_where, texts
from migrate.functions.cleaning.words import map_chosen
from migrate.functions.declarations import Outcome

_UMLAUTS = {"Ä": "AE", "Ö": "OE", "Ü": "UE"}
_NORDIC = {"Å": "AA", "Ø": "OE", "Æ": "AE"}
CONVENTIONS = {"": {}, "de": _UMLAUTS, "da": _NORDIC, "no": _NORDIC}
# Its voicing mark is a character of its own, and joins its letter only at full width.
_HALF_WIDTH_KANA = re.compile("[\uff61-\uff9f]")


def transliterate(values: pa.Array, language: str = "", keep: str = "") -> Outcome:
    """Python sees each distinct word outside ASCII once."""
    split = pc.split_pattern(values.cast(pa.string()), " ")
    words = pc.dictionary_encode(pc.list_flatten(split))
    foreign = ~is_true(pc.string_is_ascii(words.dictionary))
    if not foreign.any():
        return Outcome(values)
    spellings = map_chosen(words.dictionary, foreign, partial(_word, language=language, keep=keep), words.dictionary)
    rows = pa.ListArray.from_arrays(split.offsets, spellings.take(words.indices), mask=pc.is_null(values))
    result = pc.binary_join(rows, texts([" "])[0])  # NULL where a word has no spelling
    failed = is_true(pc.is_null(result)) & ~is_true(pc.is_null(values))
    changed = is_true(pc.not_equal(result.cast(values.type), values))
    reason = text_where("holds a character that has no spelling in ASCII", failed)
    return Outcome(result, reason, text_where("transliterated", changed))


def _word(word: str, language: str, keep: str) -> str | None:
    word = _HALF_WIDTH_KANA.sub(
        lambda kana: kana[0] if kana[0] in keep else unicodedata.normalize("NFKC", kana[0]), word
    )
    word, pieces = unicodedata.normalize("NFC", word), []
    shouted = not any(character.islower() and character not in "ßªº" for character in word) and word != word.lower()
    for character in word:
        piece = character if character.isascii() or character in keep else _character(character, language)
        if piece is None:
            return None
        pieces.append(piece.upper() if shouted and piece != character else piece)
    return "".join(pieces)


@cache
def _character(character: str, language: str) -> str | None:
    if usual := CONVENTIONS[language].get(character.upper()):
        return usual.capitalize() if character.isupper() else usual.lower()
    spelling = anyascii(character)
    category = unicodedata.category(character)
    # Marks, joiners and silent letters, such as the Arabic alef, are rightly spelt as nothing.
    lost = not spelling and category[0] not in "LM" and category != "Cf"
    return None if lost or character == "\ufffd" else spelling
