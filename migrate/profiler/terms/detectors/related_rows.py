"""Typos that related rows expose: one spelling of a town in thirty rows with its postal code, another in one.

Rows are related if they are the same person or company, or agree in a column that settles this one. Related rows may
rightly differ, so only a near-copy of a word is evidence.
"""

from collections.abc import Iterator

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from migrate.codec import Indexes
from migrate.profiler.results import Role
from migrate.profiler.table import CellTable, ColumnCells, by_row
from migrate.profiler.terms.claims import Claim
from migrate.profiler.terms.detectors.near_copies import misspelt_copy
from migrate.profiler.terms.text_column import TextColumn

_PAIRS = 2_000  # of rows, compared to see whether one column settles another
_SETTLES = 0.7  # agreement, from 0 for chance to 1 for always
_MOST_EDITS = 2


class RelatedRows:
    def __init__(self, table: CellTable, duplicates: Indexes | None) -> None:
        self._duplicates = duplicates
        repeating = (
            cells for cells in table.columns if cells.counts[cells.counts >= 3].sum() >= max(table.rows / 4, 10)
        )
        self._pairs = {cells: _agreeing_rows(cells) for cells in repeating if len(cells.values) > 1}

    def groups(self, column: TextColumn) -> Iterator[tuple[str, Indexes]]:
        """What relates the rows, and each row's group, or -1."""
        if self._duplicates is not None:
            yield "the same person or company", self._duplicates
        if column.role is Role.NAMES:
            return  # relatives share an address, and have similar names
        codes = column.cells.codes
        agreement = {
            cells: np.mean(codes[rows] == codes[partners])
            for cells, (rows, partners) in self._pairs.items()
            if cells is not column.cells
        }
        chance = np.sum((np.bincount(codes + 1) / len(codes)) ** 2)
        best = max(agreement, key=agreement.__getitem__, default=None)
        if best and agreement[best] - chance > _SETTLES * (1 - chance):
            yield f"the same {best.column.name}", best.codes


def _agreeing_rows(cells: ColumnCells) -> tuple[Indexes, Indexes]:
    """Some pairs of rows with the same value."""
    rows = cells.rows.order[np.count_nonzero(cells.codes < 0) :]
    codes = cells.codes[rows]
    places = np.arange(0, _PAIRS * len(rows), len(rows)) // _PAIRS
    starts, sizes = np.searchsorted(codes, codes[places]), cells.counts[codes[places]]
    # Half a group apart, since neighbours in a sorted file agree in many things.
    partners = (starts + (places - starts + sizes // 2) % sizes).astype(np.int64)
    return rows[places[sizes > 1]], rows[partners[sizes > 1]]


def typos_among_related_rows(column: TextColumn, related: RelatedRows) -> Iterator[Claim]:
    texts = column.cells.texts
    for relation, groups in related.groups(column):
        values, usual, support = _rare_and_usual(column, groups)
        typed, meant = ([texts[value].upper() for value in chosen.tolist()] for chosen in (values, usual))
        edits = process.cpdist(typed, meant, scorer=OSA.distance, score_cutoff=_MOST_EDITS)
        for pair in np.flatnonzero(edits <= _MOST_EDITS).tolist():
            others = "Another row" if support[pair] == 1 else f"{support[pair]:,} other rows"
            reason = f"{others} with {relation} {'has' if support[pair] == 1 else 'have'} {texts[usual[pair]].strip()}"
            rank = 0.95 - 0.3 / (1 + support[pair])
            yield from misspelt_copy(column, values[pair], usual[pair], rank, reason)


def _rare_and_usual(column: TextColumn, groups: Indexes) -> tuple[Indexes, Indexes, Indexes]:
    """Values that are the usual one of no group, each with that of its group, and the rows that have it there."""
    cells, words = column.cells, column.words
    rows = np.flatnonzero((groups >= 0) & by_row(column.filled, cells.codes, False))
    pairs, counts = np.unique(groups[rows] * np.int64(len(cells.values)) + cells.codes[rows], return_counts=True)
    group, value = np.divmod(pairs, len(cells.values))
    # Between two rows there is no majority, so the value with the more familiar words is taken as meant.
    familiar = words.by_value((np.log(words.counts) + 2 * column.known)[words.use_word])
    order = np.lexsort((-familiar[value], -counts, group))
    group, value, counts = group[order], value[order], counts[order]
    first = np.searchsorted(group, group)
    usual, support = value[first], counts[first]
    outweighed = (support >= 2 * counts) | (familiar[usual] > familiar[value])
    rare = outweighed & ~np.isin(value, usual[support > 1])
    return value[rare], usual[rare], support[rare]
