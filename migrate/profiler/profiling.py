"""Profiles a table: its columns' facts, and its suspect terms, ranked and cut."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from migrate.codec import Indexes
from migrate.core import Mistakes, nearest
from migrate.profiler.duplicates import Duplicates, find_duplicates
from migrate.profiler.masking import masked_column, masked_damage, masked_duplicates, masked_term
from migrate.profiler.relations import Key, find_keys
from migrate.profiler.results import ColumnProfile, Damage, Term
from migrate.profiler.sensitive_columns import suggest_sensitive
from migrate.profiler.settings import ProfileSettings
from migrate.profiler.statistics import ColumnContents, contents_of, describe
from migrate.profiler.table import CellTable
from migrate.profiler.terms import Cut, TextColumn, cut, guess_role, suspect_terms, with_contexts

_FIRST_DISCARDED = 20


@dataclass(frozen=True)
class SuspectCells:
    """The suspect cells in order of row and column, each with the best of its terms."""

    rows: Indexes  # 0-based
    terms: Indexes  # places in Profile.terms
    values: list[str]

    def __len__(self) -> int:
        return len(self.rows)


@dataclass(frozen=True)
class Profile:
    source: str
    rows: int
    unreadable: int
    damage: tuple[Damage, ...]  # the first unreadable rows
    columns: tuple[ColumnProfile, ...]
    contents: dict[str, ColumnContents]  # by column
    all_keys: tuple[Key, ...]  # best first, with those that are only nearly unique
    terms: tuple[Term, ...]  # those that survive the cut, best first
    findings: SuspectCells
    cut: Cut
    ranks: tuple[float, ...]  # of every suspect term, kept or not
    discarded: tuple[Term, ...]  # the first few
    duplicates: Duplicates | None  # None unless they were sought
    sensitive: tuple[str, ...]  # the columns that are masked
    looks_sensitive: dict[str, str]  # others, with what each seems to hold
    redefined: tuple[str, ...]  # damaged columns whose bytes another field also reads

    @cached_property
    def suspect_cells(self) -> Counter[str]:
        """By column."""
        return Counter(self.terms[place].column for place in self.findings.terms.tolist())

    @property
    def keys(self) -> tuple[tuple[str, ...], ...]:
        """Those that are filled and differ in every row."""
        return _unique(self.all_keys)

    def repeats(self, column: ColumnProfile) -> int:
        """The rows that keep a column from being a key, if they are few; otherwise 0."""
        return next((key.repeats for key in self.all_keys if key.columns == (column.name,)), 0)


def check_columns(settings: ProfileSettings, names: list[str]) -> None:
    mistakes = Mistakes()
    for name in [*settings.columns, *settings.roles]:
        if name.upper() not in map(str.upper, names):
            mistakes.add(f"the source has no column {name}. {nearest(name, names)}", name.place)
    mistakes.raise_any()


def profile_table(
    table: CellTable,
    settings: ProfileSettings,
    duplicates: bool = False,
    *,
    keys: Sequence[Key] | None = None,
    decimal: str | None = None,
) -> Profile:
    """`keys` are the table's, where they are known already. `decimal` is the source option."""
    keys = find_keys(table) if keys is None else keys
    schema, key = table.schema, table.schema.key or next(iter(_unique(keys)), ())
    chosen = {name.upper() for name in settings.columns}
    roles = {name.upper(): role for name, role in settings.roles.items()}
    profiled = [cells for cells in table.columns if not chosen or cells.column.name.upper() in chosen]
    texts = {cells: TextColumn(cells) for cells in profiled if cells.is_text}
    for cells, text in texts.items():
        text.role = roles.get(cells.column.name.upper()) or guess_role(text)
    columns = [describe(cells, texts.get(cells), table.unreadable) for cells in profiled]
    found = find_duplicates(table, key) if duplicates else None
    # A term is a part of a value, so none is sought in a sensitive column.
    searched = [text for cells, text in texts.items() if not schema.is_sensitive(cells.column.name)]
    terms = suspect_terms(searched, table, settings, found.group_of_rows(table.rows) if found else None)
    ranks = tuple(term.rank for term in terms)
    made = cut(ranks, settings.min_rank, settings.max_drop)
    shown_key = () if any(map(schema.is_sensitive, key)) else key
    shown = with_contexts(terms[: made.kept + _FIRST_DISCARDED], table, shown_key)
    contents = {
        each.name: contents_of(cells, each, keys, decimal) for cells, each in zip(profiled, columns, strict=True)
    }
    if schema.sensitive:
        shown, found = [masked_term(term, schema) for term in shown], found and masked_duplicates(found, schema)
        columns = [masked_column(each) if schema.is_sensitive(each.name) else each for each in columns]
        contents |= {name: ColumnContents(contents[name].is_all) for name in schema.sensitive if name in contents}
    kept, discarded = tuple(shown[: made.kept]), tuple(shown[made.kept :])
    return Profile(
        table.schema.name,
        table.rows,
        table.unreadable,
        masked_damage(table.damage) if schema.sensitive else table.damage,
        tuple(columns),
        contents,
        tuple(keys),
        kept,
        _findings(table, kept),
        made,
        ranks,
        discarded,
        found,
        schema.sensitive,
        suggest_sensitive(table),
        table.redefined,
    )


def _unique(keys: Sequence[Key]) -> tuple[tuple[str, ...], ...]:
    return tuple(key.columns for key in keys if not (key.repeats or key.empty))


def _findings(table: CellTable, terms: tuple[Term, ...]) -> SuspectCells:
    place = {cells.column.name: index for index, cells in enumerate(table.columns)}
    cells = [np.empty(0, np.int64), *(term.rows * len(place) + place[term.column] for term in terms)]
    distinct, first = np.unique(np.concatenate(cells), return_index=True)
    rows, columns = np.divmod(distinct, max(len(place), 1))
    values = [
        table.columns[column].texts[table.columns[column].codes[row]]
        for row, column in zip(rows.tolist(), columns.tolist(), strict=True)
    ]
    return SuspectCells(rows, np.repeat(np.arange(len(terms)), [term.count for term in terms])[first], values)
