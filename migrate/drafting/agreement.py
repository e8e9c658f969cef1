"""How well a column's names and text say what a field's do, from 0 to 1."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from migrate.drafting.tables import DraftColumn, DraftTable
from migrate.drafting.vocabulary import KINDS
from migrate.drafting.words import (
    Glossary,
    Phrase,
    WordPart,
    concept_of,
    joined,
    makes_other,
    related_to,
    subject_of,
    weight_of,
    words_of,
)
from migrate.layout import Field, Holds, Layout

NARROWER = 0.7  # the score of a column that lacks an adjective of the field
_RELATED = 0.8
_IMPLIED = 0.9
_UNKNOWN = "?"
_MOST_COMPARED = 10
_KIND_OF = {Holds.DATE: "DATE", Holds.TIME: "TIME", Holds.TIMESTAMP: "TIMESTAMP", Holds.BOOLEAN: "FLAG"}


@dataclass(frozen=True, eq=False)
class Wanted:
    """What a field asks for."""

    field: Field
    name: Phrase
    phrases: tuple[Phrase, ...]  # of its name, with its record's where it says little alone, and of its text
    record: Phrase

    @cached_property
    def concepts(self) -> frozenset[str]:
        return frozenset(concept for phrase in self.phrases for concept in phrase)

    @cached_property
    def initials(self) -> str:
        words = words_of(self.field.name)
        return "".join(word[0] for word in words) if len(words) > 1 else "?"


def wanted_by(field: Field, record: Layout, glossary: Glossary) -> Wanted:
    kind = [_KIND_OF[field.holds]] if field.holds in _KIND_OF else []
    of_record, name = glossary.phrase(record.name), glossary.phrase(field.name)
    together = joined([*of_record[-1:], *name])
    is_one_thing = together == of_record[-1:] and together != name  # the ADDRESS of an EMAIL
    says_little = set(name) <= {"ID", "DATE", "TIME", "TIMESTAMP"}
    own = [together if is_one_thing else joined([*of_record, *name]) if says_little else name]
    own += [name] * (says_little and not is_one_thing and "ID" not in name)
    own += [glossary.phrase(text) for text in (field.alias, subject_of(field.text))]
    phrases = (phrase if KINDS.intersection(phrase) - {"ID"} else joined([*phrase, *kind]) for phrase in own if phrase)
    return Wanted(field, name, tuple(dict.fromkeys(phrases)), of_record)


@dataclass(frozen=True)
class Agreement:
    score: float
    evidence: str
    names_table: bool = False  # the field says which table it is about
    is_only_as_key: bool = False


@dataclass(frozen=True)
class _Label:
    """One thing that a column is called, as the readings of each word."""

    evidence: str
    words: dict[str, list[WordPart]]

    def read(self, sought: Collection[str], around: Collection[str]) -> dict[str, float]:
        """The concepts that explain it best, with their certainties. Letters that none explains count as unknown."""
        found: list[tuple[str, float]] = []
        for word, pieces in self.words.items():
            found += _read_word(word, pieces, sought, around)
        certainties = dict(found)
        return {concept: certainties.get(concept, 1.0) for concept in joined([concept for concept, _ in found])}


def _with_initials(chosen: tuple[WordPart, ...], word: str, sought: Collection[str]) -> tuple[WordPart, ...]:
    """The W of WPHONE is WORK, for a field that has that word."""
    left = sorted(set(range(len(word))) - {at for piece in chosen for at in range(piece.start, piece.end)})
    missing = {concept[0]: concept for concept in sorted(sought) if all(concept != each.concept for each in chosen)}
    has_a_word = any(each.concept in sought and each.concept not in KINDS for each in chosen)
    if len(left) > 2 or not has_a_word or not all(word[at] in missing for at in left):
        return chosen
    initials = (WordPart(at, at + 1, missing[word[at]], 0.7) for at in left)
    return tuple(sorted([*chosen, *initials], key=lambda piece: piece.start))


def _read_word(
    word: str, pieces: list[WordPart], sought: Collection[str], around: Collection[str]
) -> list[tuple[str, float]]:
    whole, size = pieces[0], pieces[0].end
    if len(pieces) == 1 or whole.concept in sought:
        return [(whole.concept, 1.0)]
    best: list[tuple[float, tuple[WordPart, ...]]] = [(0.0, ())] * (size + 1)
    for piece in pieces[1:]:  # in the order of their ends
        use = 1.0 if piece.concept in sought else 0.9 if piece.concept in around else 0.5 * (piece.certainty > 0.96)
        gain, before = best[piece.start]
        gain += (piece.end - piece.start - 0.3) * piece.certainty * use
        for end in range(piece.end, size + 1) if use else ():
            if gain > best[end][0]:
                best[end] = gain, (*before, piece)
    if not (chosen := best[size][1]):
        return [(whole.concept, 1.0)]
    chosen = _with_initials(chosen, word, sought)
    left = size - sum(piece.end - piece.start for piece in chosen)
    sure = 1 - 0.3 * left / size
    unknown = [(f"{_UNKNOWN}{whole.concept}", min(left / 3, 1.0))] if left else []
    return [*((piece.concept, piece.certainty * sure) for piece in chosen), *unknown]


class TableWords:
    """A table's columns, by what they may mean."""

    def __init__(self, table: DraftTable, glossary: Glossary) -> None:
        self.table, self._glossary = table, glossary
        prefixes = _shared_prefixes([column.name for column in table.columns])
        self._labels = {column: list(self._labels_of(column, prefixes)) for column in table.columns}
        self._by_name = {"".join(words_of(name)): each for each in table.columns for name in each.names}
        self._by_initials = {
            each.name.upper().removeprefix(start).strip("_-"): each
            for start in ["", *prefixes]
            for each in table.columns
        }
        self.index: dict[str, dict[DraftColumn, float]] = defaultdict(dict)
        for column, labels in self._labels.items():
            for label in labels:
                certain = [(concept, 1.0) for concept in label.read((), ()) if not concept.startswith(_UNKNOWN)]
                possible = [(piece.concept, piece.certainty) for pieces in label.words.values() for piece in pieces]
                for concept, certainty in [*certain, *possible]:
                    self.index[concept][column] = max(self.index[concept].get(column, 0), certainty)
        own = [self._label("", table.name, of_name=True), self._label("", subject_of(table.text), of_name=False)]
        named = {piece.concept for label in own for pieces in label.words.values() for piece in _longest(pieces)}
        # The name comes first: policies are not what a table of policy holders is about.
        self.subject = frozenset(joined(sorted(named))) - KINDS
        self.name = frozenset(own[0].read(self.subject, ()))

    def candidates(self, wanted: Wanted) -> list[DraftColumn]:
        """Those that are worth comparing, so that the time does not grow with fields times columns."""
        hits: Counter[DraftColumn] = Counter()
        sought = {other: _RELATED for concept in wanted.concepts for other in related_to(concept)}
        for concept, share in (sought | dict.fromkeys(wanted.concepts, 1.0)).items():
            columns = self.index.get(concept, {})
            for column, certainty in columns.items():
                hits[column] += round(1000 * share * certainty * weight_of(concept) / (1 + len(columns) / 10))
        most = max(hits.values(), default=0)
        found = [column for column, hit in hits.most_common(_MOST_COMPARED) if hit > 0.4 * most]
        named = self._by_name.get("".join(words_of(wanted.field.name)))
        return list(
            dict.fromkeys(
                [*filter(None, [named, self._by_initials.get(wanted.initials)]), *found, *self.table.key_columns]
            )
        )

    def agreement(self, wanted: Wanted, column: DraftColumn, subject: frozenset[str]) -> Agreement:
        """`subject` is what the table's rows are, which the names of its columns need not repeat."""
        own_subject = subject
        subject |= {other for concept in subject for other in related_to(concept) if other not in KINDS}
        names_table = not subject.isdisjoint(wanted.concepts)
        is_named = self._by_name.get("".join(words_of(wanted.field.name))) is column
        if is_named and wanted.name != ("ID",):
            return Agreement(1.0, "same name", names_table)
        sought = wanted.concepts | {other for concept in wanted.concepts for other in related_to(concept)}
        around = subject | set(wanted.record)
        readings = [(label, label.read(sought, around)) for label in self._labels[column]]
        is_acronym = self._by_initials.get(wanted.initials) is column and not column.column.text
        best = Agreement(0.74 * is_acronym, "the field's initials")
        for phrase in wanted.phrases:
            if column is self.table.identifier and _asks_for_key(phrase, subject, self.name):
                certainty = 0.9 if _asks_for_key(phrase, own_subject, self.name) else 0.82
                best = max(
                    best, Agreement(certainty, f"the key of {self.table.name}", True, True), key=lambda each: each.score
                )
            score, evidence = _compared(phrase, readings, column.kinds, wanted, subject)
            if score > best.score:
                best = Agreement(score, evidence, names_table)
        return best

    def _label(self, evidence: str, text: str, *, of_name: bool) -> _Label:
        words = [part for word in words_of(text) for part in ([word] if of_name else self._glossary.parts(word))]
        return _Label(evidence, {word: self._glossary.pieces(word, of_name=of_name) for word in words})

    def _labels_of(self, column: DraftColumn, prefixes: list[str]) -> Iterator[_Label]:
        for name in column.names:
            yield self._label("like names", name, of_name=True)
        for prefix in filter(column.name.upper().startswith, prefixes):
            yield self._label("like names", column.name[len(prefix) :], of_name=True)
        if text := subject_of(column.column.text):
            yield self._label(f'its text is "{column.column.text}"', text, of_name=False)
        if content := column.content:
            yield _Label(
                f"its values look like {content}", {content: [WordPart(0, 1, concept_of(content.upper()), 1.0)]}
            )


def _longest(pieces: list[WordPart]) -> Iterator[WordPart]:
    """The likely ones that lie in no other: CUSTDATA has CUST, and so not UST."""
    likely = [each for each in pieces if each.certainty > 0.8 and each.end - each.start > 2]
    spans = {(each.start, each.end) for each in likely if each is not pieces[0]}  # the first is the word, known or not
    for each in likely:
        if not any(start <= each.start and each.end <= end for start, end in spans - {(each.start, each.end)}):
            yield each


def _shared_prefixes(names: Sequence[str]) -> list[str]:
    """CM, of CMNAME and CMCITY. A longer one may be shared by chance, so the one before it counts too."""
    sizes = {name: {1, 2, 3, 4, name.find("_"), name.find("-")} for name in names}
    starts = Counter(name[:size].upper() for name in names for size in sizes[name] if 0 < size < len(name) - 1)
    shared = sorted((start for start, count in starts.items() if count > max(2, 0.6 * len(names))), key=len)
    return [start for start in shared[-2:] if len(start) > 1] or shared


def _asks_for_key(phrase: Phrase, subject: frozenset[str], name: frozenset[str]) -> bool:
    about = {concept for concept in phrase if concept != "ID" and weight_of(concept) > 0.25}
    return bool(about) and about <= subject and ("ID" in phrase or about <= name)


def _compared(
    phrase: Phrase,
    readings: list[tuple[_Label, dict[str, float]]],
    kinds: frozenset[str],
    wanted: Wanted,
    subject: frozenset[str],
) -> tuple[float, str]:
    """The share of the field's words that the column has, with the share of the column's that the field explains."""
    weights = {concept: weight_of(concept) * (0.5 if concept in subject else 1) for concept in phrase}
    telling = {concept for concept in phrase if concept not in subject and concept not in KINDS}
    telling = {concept for concept in telling if weight_of(concept) > 0.5} or set(phrase)
    found: dict[str, float] = {}
    precision, evidence = 0.0, ""
    for label, reading in readings:
        hits = {concept: _certainty(concept, reading) for concept in phrase}
        share = _explained(reading, wanted, subject, kinds)
        if not any(hits[concept] for concept in telling):
            continue
        if share > 0.2:
            found = {concept: max(found.get(concept, 0), hit) for concept, hit in hits.items()}
        if share > precision:
            precision, evidence = share, label.evidence
    numbers = {concept for _, reading in readings for concept in reading if concept.isdigit()}
    if not found or (numbers and any(map(str.isdigit, phrase)) and numbers.isdisjoint(phrase)):
        return 0.0, ""
    found |= dict.fromkeys(numbers.intersection(phrase), 1.0)
    implied = {concept: _IMPLIED for concept in phrase if concept in subject or concept in kinds or concept == "1"}
    if precision > 0.9 and "ID" in kinds:  # a code that is called MARITAL is a status
        implied = {"STATUS": 0.6, "TYPE": 0.6} | implied
    # A column that only repeats what its table is about is not that table's STATUS, or its COUNT.
    own = set(phrase) - subject
    if not any(found[concept] for concept in own) and own - (kinds - {"COUNT", "QUANTITY"}):
        return 0.0, ""
    recall = sum(weights[each] * max(found[each], implied.get(each, 0)) for each in phrase) / sum(weights.values())
    if missing := [each for each in phrase if weights[each] == 1 and not found[each] and each not in implied]:
        recall *= 0.75
    has = {concept for _, reading in readings for concept in reading if concept in KINDS}
    if (asks := KINDS.intersection(phrase)) and has and not any(found[each] or each in kinds for each in asks):
        recall *= 0.7
    score = recall**0.7 * precision**0.35
    if len(missing) == 1 and precision > 0.75 and _only_narrows(missing[0], phrase, found, wanted.field):
        return max(score, NARROWER), evidence
    return score, evidence


def _only_narrows(word: str, phrase: Phrase, found: dict[str, float], field: Field) -> bool:
    """An ANNUAL SALARY is a salary. A BIRTH PLACE is no birth, and a MARITAL STATUS is not the status."""
    is_noun = found[phrase[-1]] > 0.8 and phrase[-1] not in (*KINDS, "STATUS", "TYPE")
    return is_noun and not makes_other(word) and "OF" not in words_of(f"{field.name} {field.text}")


def _certainty(concept: str, reading: dict[str, float]) -> float:
    return max([reading.get(concept, 0), *(_RELATED * reading.get(other, 0) for other in related_to(concept))])


def _explained(reading: dict[str, float], wanted: Wanted, subject: frozenset[str], kinds: frozenset[str]) -> float:
    total = explained = 0.0
    for concept, certainty in reading.items():
        weight = certainty if concept.startswith(_UNKNOWN) else weight_of(concept)
        if concept in wanted.concepts:
            explained += weight
        elif not related_to(concept).isdisjoint(wanted.concepts):
            explained += _IMPLIED * weight
        elif concept in subject or concept in wanted.record or concept in kinds:
            weight *= 0.1
        total += weight
    return explained / total if total else 0.0
