"""Which table a record is about, and which columns each of its fields may come from."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from migrate.drafting.agreement import Agreement, TableWords, Wanted, wanted_by
from migrate.drafting.scopes import DraftScope, Reading
from migrate.drafting.tables import DraftTable
from migrate.drafting.vocabulary import KINDS, NUMBERING
from migrate.drafting.words import Glossary, related_to, subject_of, weight_of
from migrate.layout import Layout, Protocol

LIKELY = 0.66  # the least score of a suggestion
POSSIBLE = 0.56  # and of a column that a `todo` mentions
_SURE = 0.85
_TABLES_COMPARED = 4


@dataclass(frozen=True)
class Match:
    wanted: Wanted
    reading: Reading
    score: float
    evidence: str
    names_table: bool


class Matcher:
    def __init__(self, tables: Sequence[DraftTable], protocol: Protocol) -> None:
        fields = [field for record in protocol.records for field in record.fields if field.needs_rule]
        of_target = [text for each in protocol.records for text in (each.name, each.text)]
        of_target += [text for field in fields for text in (field.name, field.alias, subject_of(field.text))]
        columns = [each.column for table in tables for each in table.columns]
        of_sources = [text for each in columns for text in (subject_of(each.text), each.alias)]
        of_tables = [text for table in tables for text in (table.name, table.text)]
        self.glossary = Glossary(of_target, [*of_sources, *of_tables], [table.name for table in tables])
        self.words = {table: TableWords(table, self.glossary) for table in tables}
        self.subjects = {table: words.subject for table, words in self.words.items()}
        self.names = {table: words.name for table, words in self.words.items()}  # the surer part of each subject
        self.wanted = {
            record.name: [wanted_by(field, record, self.glossary) for field in record.fields if field.needs_rule]
            for record in protocol.records
        }
        self._tables_with: dict[str, list[DraftTable]] = defaultdict(list)
        for table, words in self.words.items():
            for concept in {*words.index, *words.subject}:
                self._tables_with[concept].append(table)
        self._agreements: dict[tuple[Wanted, DraftTable, frozenset[str]], list[tuple[Reading, Agreement]]] = {}

    def call(self, table: DraftTable, record: Layout) -> None:
        """The record is what the table's rows become, so its name may stand for them too."""
        name = self.glossary.phrase(record.name)
        of_fields = {concept for each in self.wanted[record.name] for concept in each.name[-1:]}
        self.subjects[table] |= {*name[-1:], *(set(name) - of_fields)} - KINDS  # a PRICE LIST has several prices
        self.names[table] |= self._key_word(table, record)
        self.subjects[table] |= self.names[table]

    def _key_word(self, table: DraftTable, record: Layout) -> frozenset[str]:
        """PARTY, if the record starts with a PARTY ID that nothing else explains, and no field has the table's key."""
        scope, fields = DraftScope(table), self.wanted[record.name]
        found = {each: [match for match in self.matches(each, scope) if match.score >= _SURE] for each in fields}
        if table.identifier and not any(own and own[0].reading.column is table.identifier for own in found.values()):
            for each in fields[:3]:
                if len(each.name) == 2 and each.name[-1] == "ID" and not found[each] and each.name[0] not in NUMBERING:
                    return frozenset(each.name[:1])
        return frozenset()

    def matches(self, wanted: Wanted, scope: DraftScope) -> list[Match]:
        """By names alone, the best first."""
        best: dict[Reading, Match] = {}
        for table, link in scope.tables():
            for reading, found in self._agreeing(wanted, table):
                simplest = scope.simplest(Reading(reading.column, link))
                is_key = reading.column in table.key_columns and not simplest.lookup
                nearness = 1.0 if table is scope.table else 0.95 if found.names_table else 0.7 if link else 0.85
                score = found.score * (0.99 if is_key and found.names_table and table is not scope.table else nearness)
                if (
                    found.is_only_as_key
                    and table is scope.table
                    and any(wanted.concepts & self.subjects[other] for other, _ in scope.tables() if other is not table)
                ):
                    score *= 0.8  # an ORDER LINE is about orders, but its key is no ORDER ID
                if simplest not in best or score > best[simplest].score:
                    best[simplest] = Match(wanted, simplest, score, found.evidence, found.names_table)
        return sorted(best.values(), key=lambda match: -match.score)

    def table_for(self, record: Layout) -> tuple[DraftTable | None, list[Match]]:
        """With the matches that speak for it."""
        best: tuple[float, DraftTable | None, list[Match]] = (LIKELY / 2, None, [])
        for table in self._likely_tables(record):
            scope = DraftScope(table)
            found = [each for wanted in self.wanted[record.name] for each in self.matches(wanted, scope)[:1]]
            found = list({each.reading: each for each in reversed(found) if each.score >= LIKELY}.values())
            inherited = {column for link in table.parents for column in link.child}
            fit = sum(
                each.score * (0.6 if each.reading.lookup else 0.9 if each.reading.column in inherited else 1)
                for each in found
            )
            score = 1.5 * self.is_called(table, record) + fit * (0.5 if _mixes_records(table, found) else 1)
            if found and score > best[0]:
                best = score, table, found
        return best[1:]

    def is_called(self, table: DraftTable, record: Layout) -> float:
        """How well the record's name says what the table's does."""
        name, words = set(self.glossary.phrase(record.name)) - KINDS, self.words[table]
        name = {concept for concept in name if weight_of(concept) > 0.25} or name
        shares = (1.0 if each in words.name else 0.5 * bool({each, *related_to(each)} & words.subject) for each in name)
        return sum(shares) / max(len(name), len(words.name), 1)

    def _likely_tables(self, record: Layout) -> Iterator[DraftTable]:
        hits: Counter[DraftTable] = Counter()
        for concepts in [*(each.concepts for each in self.wanted[record.name]), self.glossary.phrase(record.name)]:
            for concept in concepts:
                tables = self._tables_with.get(concept, [])
                for table in tables:
                    hits[table] += round(1000 * weight_of(concept) * math.log(1 + len(self.words) / len(tables)))
        ranked = sorted(self.words, key=lambda table: -hits[table])[:_TABLES_COMPARED]
        named = max(self.words, key=lambda table: self.is_called(table, record))
        yield from dict.fromkeys([*(table for table in ranked if hits[table] >= 0.4 * hits[ranked[0]]), named])

    def _agreeing(self, wanted: Wanted, table: DraftTable) -> list[tuple[Reading, Agreement]]:
        words, subject = self.words[table], self.subjects[table]
        if (key := (wanted, table, subject)) not in self._agreements:
            columns = (
                each for each in words.candidates(wanted) if table.ignored.isdisjoint(map(str.upper, each.names))
            )
            found = ((Reading(each), words.agreement(wanted, each, subject)) for each in columns)
            self._agreements[key] = [pair for pair in found if pair[1].score >= POSSIBLE]
        return self._agreements[key]


def _mixes_records(table: DraftTable, matches: Sequence[Match]) -> bool:
    """A file with several kinds of record has columns for everything, and few of its rows fill each."""
    sparse = sum(2 * each.reading.column.cells.filled_rows < each.reading.column.table.rows for each in matches)
    return bool(table.cells.redefined) or 2 * sparse > len(matches) > 2
