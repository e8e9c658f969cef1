"""Values as plain words, so that case, accents, punctuation and abbreviations make no difference."""

import re

from migrate.functions import fold

_SILENT = re.compile(r"['`’]|(?<=\b[A-Z])\.(?=[A-Z]\b)")  # O'NEIL and S.A. are one word each
_WORD = re.compile(r"[^\W_]+")
_NO_VALUE = frozenset(
    """NA NULL NONE NIL NAN UNKNOWN UNK NOTKNOWN NONAME TBD REFUSED ANONYMOUS DESCONHECIDO DESCONOCIDO INCONNU UNBEKANNT
    SCONOSCIUTO""".split()  # noqa: SIM905
)


def words_of(text: str) -> list[str]:
    """A placeholder such as N/A has none."""
    words = _WORD.findall(_SILENT.sub("", fold(text)))
    return [] if "".join(words) in _NO_VALUE else words


def standard_spellings(groups: str) -> dict[str, str]:
    """From "ONE/OTHER/THIRD NEXT/ITS_OTHER": each spelling, with the first of its group."""
    return {spelling: group.partition("/")[0] for group in groups.split() for spelling in group.split("/")}
