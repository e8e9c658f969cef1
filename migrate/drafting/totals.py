"""Rules that read no column: line numbers, and the counts and sums of a trailer."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeVar

from migrate.drafting.agreement import Wanted
from migrate.drafting.matching import Matcher
from migrate.drafting.naming import in_rule, qualified
from migrate.drafting.outline import DraftEntry, Suggestion
from migrate.drafting.vocabulary import NUMBERING
from migrate.drafting.words import is_plural, related_to, subject_of, weight_of, words_of
from migrate.layout import Holds

_Scored = TypeVar("_Scored")

_OF_COUNTING = {"COUNT", "TOTAL", "ID", "QUANTITY", "RECORD", "TRAILER"}
_OF_SUMMING = {"TOTAL", "HASH", "CONTROL", "CHECK", "GRAND", "ALL", "TRAILER"}


def line_numbers(matcher: Matcher) -> dict[str, Suggestion]:
    """For a field such as LINE_NO that every record has, by its name."""
    records = [own for own in matcher.wanted.values() if own]
    numbering = (each for own in records for each in own if _is_whole(each) and set(each.name) - {"ID"})
    uses = Counter(each.field.name.upper() for each in numbering if set(each.name) - {"ID"} <= NUMBERING)
    rule = Suggestion("draft", "line_number()", "every record has it")
    return {name: rule for name, count in uses.items() if count == len(records) > 1}


def asks_for_total(wanted: Wanted) -> bool:
    says_so = not wanted.concepts.isdisjoint(["COUNT", "TOTAL", "HASH"])
    return wanted.field.holds is Holds.NUMBER and (says_so or _is_plural(wanted))


def total_for(wanted: Wanted, covered: Sequence[DraftEntry], matcher: Matcher, *, of_file: bool) -> Suggestion | None:
    """Over the records of these entries, if just one record or field is meant."""
    if wanted.field.holds is not Holds.NUMBER:
        return None
    entries = [entry for entry in covered if entry.record]
    counts = _is_whole(wanted) and "HASH" not in wanted.concepts
    if counts and (found := _count(wanted, entries, matcher, of_file=of_file)):
        return found
    return _sum(wanted, entries, matcher)


def _is_whole(wanted: Wanted) -> bool:
    return wanted.field.holds is Holds.NUMBER and not wanted.field.scale


def _is_plural(wanted: Wanted) -> bool:
    return any(map(is_plural, words_of(wanted.field.name)[-1:] + words_of(subject_of(wanted.field.text))[-1:]))


def _subjects(entry: DraftEntry, matcher: Matcher) -> tuple[set[str], set[str]]:
    """The concepts of its record's name, and those of the table whose rows it stands for."""
    assert entry.record and entry.scope
    own = {*matcher.glossary.phrase(entry.record.name), *matcher.glossary.phrase(subject_of(entry.record.text))}
    return own, {*matcher.names[entry.scope.table]} if own <= matcher.subjects[entry.scope.table] else set()


def _count(wanted: Wanted, entries: list[DraftEntry], matcher: Matcher, *, of_file: bool) -> Suggestion | None:
    if "COUNT" not in wanted.concepts and not _is_plural(wanted):
        return None
    for phrase in wanted.phrases:
        about, scores = set(phrase) - _OF_COUNTING - set(wanted.record), {}
        for entry in entries if about else ():
            own, of_table = _subjects(entry, matcher)
            if about <= own | of_table:
                scores[entry] = len(about & own) / len(own | about) + 0.1 * (about == of_table)
        if best := _only_best(scores):
            name = best.record.name if best.record else ""
            return Suggestion("draft", f"count({in_rule(name)})", f"it is named after the {name} records")
    if not of_file or not any(set(phrase) <= _OF_COUNTING | {"LINE", "DETAIL"} for phrase in wanted.phrases[:1]):
        return None
    if {"HEADER", "TRAILER"} & set(matcher.glossary.phrase(wanted.field.text)) and "INCL" in wanted.field.text.upper():
        return Suggestion("draft", "line_number()", "its text counts the header and the trailer too")
    return Suggestion("draft", "count(*)", "without header and trailer; line_number() would count them too")


def _sum(wanted: Wanted, entries: list[DraftEntry], matcher: Matcher) -> Suggestion | None:
    scores: dict[str, float] = {}
    for entry in entries:
        assert entry.record
        around = set.union(*_subjects(entry, matcher))
        for other in matcher.wanted[entry.record.name]:
            is_amount = other.field.holds is Holds.NUMBER and other.field.scale == wanted.field.scale
            if is_amount and (other.field.scale or asks_for_total(wanted)) and not _is_total(other, entry):
                score = max(
                    _likeness(set(phrase), set(own), around)
                    for phrase in wanted.phrases or [()]
                    for own in other.phrases or [()]
                )
                if score > 0.7:
                    scores[qualified(entry.record.name, other.field.name)] = score
    best = _only_best(scores)
    return Suggestion("draft", f"sum({best})", "it is named after that field") if best else None


def _is_total(wanted: Wanted, entry: DraftEntry) -> bool:
    """Whether the field is a total itself."""
    found = entry.fields.get(wanted.field.name)
    return found is not None and found.text.startswith(("sum(", "count("))


def _likeness(asked: set[str], own: set[str], around: set[str]) -> float:
    about = asked - _OF_SUMMING or {"AMOUNT"}
    if about.isdisjoint(own) and not any(related_to(concept) & own for concept in about):
        return 0.0
    has = sum(weight_of(each) * (1 if each in own | around else 0.9 * (each == "AMOUNT")) for each in about)
    extra = sum(weight_of(each) for each in own - asked - around - {"TOTAL"})
    return has / sum(map(weight_of, about)) - 0.2 * extra


def _only_best(scores: dict[_Scored, float]) -> _Scored | None:
    best = [choice for choice, score in scores.items() if score > max(scores.values()) - 0.02]
    return best[0] if len(best) == 1 else None
