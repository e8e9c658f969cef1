"""Capital and small letters, where Unicode's own pairs are wrong for a language or lead out of a code page."""

from dataclasses import dataclass
from functools import cache, cached_property

import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import texts
from migrate.layout import code_page


@dataclass(frozen=True)
class LetterCase:
    """Only the exceptions are listed. A letter that stands for itself stays as it is."""

    capitals: dict[str, str]
    small: dict[str, str]
    turkish: bool
    greek: bool

    def lower(self, word: str) -> str:
        return word.translate(self._to_small).lower()

    def without_caseless(self, word: str) -> str:
        """Less the small letters that stand in words of capitals too."""
        return word.translate(self._caseless)

    def initial(self, letter: str) -> str:
        return self.capitals.get(letter) or letter.title()

    @cached_property
    def plain_letters(self) -> str:
        """Those of western Europe that are no exception."""
        capitals = [letter for letter in map(chr, range(256)) if letter.isupper()]
        letters = [*capitals, *map(str.lower, capitals)]
        return "".join(letter for letter in letters if letter not in self.capitals and letter not in self.small)

    @cached_property
    def _to_small(self) -> dict[int, str]:
        return str.maketrans({"İ": "i"} | self.small)

    @cached_property
    def _caseless(self) -> dict[int, None]:
        return dict.fromkeys(map(ord, ["ª", "º", *(small for small, big in self.capitals.items() if small == big)]))


@cache
def letter_case(encoding: str, language: str = "") -> LetterCase:
    """For text that was stored in `encoding`. Unless a language is given, a Turkish code page holds Turkish."""
    letters = "".join(code_page(encoding).byte_of) if encoding and code_page(encoding).characters else ""
    # Unicode makes a rare capital of ß, and a Greek one of the µ in units.
    capitals = {letter: letter for letter in "ßµ"} | _without_partner(letters, pc.utf8_upper(texts(list(letters))))
    small = _without_partner(letters, pc.utf8_lower(texts(list(letters))))
    turkish = language == "tr" if language else set("İıĞğ") <= set(letters)
    if turkish:
        capitals, small = capitals | {"i": "İ"}, small | {"I": "ı"}
    return LetterCase(capitals, small, turkish, greek=language == "el" or "ς" in letters)


def _without_partner(letters: str, changed: pa.Array) -> dict[str, str]:
    pairs = zip(letters, changed.to_pylist(), strict=True)
    return {letter: letter for letter, partner in pairs if partner not in letters}
