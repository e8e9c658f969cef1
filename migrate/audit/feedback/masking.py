"""Takes sensitive values out of a loader's messages, which spell them in their own way."""

import re
from collections import defaultdict
from collections.abc import Collection

from anyascii import anyascii

from migrate.audit.feedback.account import records_of
from migrate.audit.recorded_run import RecordedRun
from migrate.codec import Indexes, format_values
from migrate.core import MASK

_WORD = re.compile(r"[^\W_]+")
_LEAST_PART = 4  # letters of a word that a loader has cut short, or has joined to another


def sensitive_values(run: RecordedRun, places: Indexes) -> dict[int, set[str]]:
    """Those that were written for each of these entities, by its place."""
    found: dict[int, set[str]] = defaultdict(set)
    for target, protocol in enumerate(run.protocols if len(places) else ()):
        if any(each.sensitive for record in protocol.records for each in record.fields):
            for _, records, owners in records_of(run, target, places):
                for each in (each for each in records.layout.fields if each.sensitive):
                    for owner, value in zip(places[owners].tolist(), format_values(records.values(each)), strict=True):
                        found[owner].add(value)
    return found


def without_values(message: str, values: Collection[str]) -> str:
    """Digits can be grouped and ordered in any way, so if a value has any, every number is masked."""
    has_digits = any(character.isdigit() for value in values for character in value)
    words = {_bare(word) for value in values for word in _WORD.findall(value)}
    parts = [word for word in words if len(word) >= _LEAST_PART]

    def shown(found: re.Match[str]) -> str:
        word = _bare(found[0])
        is_part = len(word) >= _LEAST_PART and any(word in part or part in word for part in parts)
        return MASK if word in words or is_part or (has_digits and any(map(str.isdigit, word))) else found[0]

    return _WORD.sub(shown, message)


def _bare(word: str) -> str:
    return anyascii(word).lower()
