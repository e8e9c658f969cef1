"""The columns that tell a table's rows apart, or nearly do."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from migrate.codec import Indexes, Mask
from migrate.profiler.relations.forms import Form, form_of
from migrate.profiler.relations.names import identifies, measures
from migrate.profiler.table import NULL, CellTable, ColumnCells

MOST_KEYS = 10
_REPEATS, _REPEATS_OF_A_LIKELY_KEY = 0.01, 0.05  # shares of the rows
_COMBINED = {2: 16, 3: 10, 4: 7}  # for each size of key, how many of the likeliest columns are combined
_LONGEST_KEY = 8  # of those that are a table's first columns
_SAMPLE = 10_000
_MOST_DECIMALS_OF_MONEY = 4
_SURPRISING = 5  # repeats that chance alone would give
# How much less likely than a whole number each is to be a key, in log odds.
_DOUBT = {Form.WHOLE: 0.0, Form.CODE: 0.3, Form.DATE: 2.0, Form.WORDS: 3.5, Form.AMOUNT: 6.0}


@dataclass(frozen=True)
class Key:
    columns: tuple[str, ...]
    repeats: int  # the rows that have the key of an earlier row
    empty: int = 0  # the rows in which a key of one column is NULL, blank or damaged
    declared: bool = False


@dataclass(frozen=True, eq=False)
class _Part:
    cells: ColumnCells
    place: int
    form: Form
    doubt: float
    alike: float  # the chance that two rows have the same value


def find_keys(table: CellTable, declared: Sequence[tuple[str, ...]] = ()) -> list[Key]:
    """Best first. The source's own unique key, and other `declared` ones, are listed however often they repeat."""
    rows = table.rows - table.unreadable
    search = _KeySearch(table, rows)
    stated = dict.fromkeys([*([table.schema.key] if table.schema.unique else []), *declared])
    keys = [search.key(names, declared=True) for names in stated if set(names) <= search.parts.keys()]
    if rows > 1:
        found = [key for _, key in sorted(search.keys(), key=lambda pair: pair[0])]
        keys += [key for key in found if not any(set(key.columns) == set(other.columns) for other in keys)]
    return keys[:MOST_KEYS]


class _KeySearch:
    def __init__(self, table: CellTable, rows: int) -> None:
        self.table, self.rows = table, rows
        self.parts = {cells.column.name: _part(cells, place, rows) for place, cells in enumerate(table.columns)}

    def key(self, names: tuple[str, ...], *, declared: bool = False) -> Key:
        parts = [self.parts[name] for name in names]
        if len(parts) > 1:
            return Key(names, self._repeats(parts, self.table.rows), declared=declared)
        filled = parts[0].cells.counts[parts[0].cells.filled]
        return Key(names, int(filled.sum()) - len(filled), self.rows - int(filled.sum()), declared)

    def keys(self) -> Iterator[tuple[float, Key]]:
        """Each with the doubt that it is the table's own key."""
        found: dict[frozenset[_Part], Key] = {}
        least_doubt = math.inf
        for parts in self._candidates():
            within = {own: key for own, key in found.items() if own <= set(parts)}
            if within and not all(_completes(key, set(parts) - own) for own, key in within.items()):
                continue
            leads = [part.place for part in parts] == list(range(len(parts)))
            doubt = sum(part.doubt for part in parts) / len(parts) + len(parts) - 2 * leads
            by_chance = self.rows**2 / 2 * math.prod(part.alike for part in parts)
            is_unremarkable = len(parts) > 1 and by_chance < _SURPRISING and not within
            doubt += 1.5 * (is_unremarkable and not leads)
            if is_unremarkable and doubt > least_doubt:
                continue
            likely = leads or (len(parts) == 1 and identifies(parts[0].cells.column))
            allowed = self.rows * (_REPEATS_OF_A_LIKELY_KEY if likely else _REPEATS)
            if len(parts) > 1:
                allowed = 0 if within else min(allowed, by_chance / 5)
            if (key := self._tested(parts, allowed, leads)) is not None:
                found[frozenset(parts)] = key
                doubt = min(doubt + 0.7 * bool(key.repeats or key.empty), least_doubt - 0.1 if within else math.inf)
                least_doubt = min(least_doubt, doubt)
                yield doubt, key

    def _candidates(self) -> Iterator[tuple[_Part, ...]]:
        """The shortest first."""
        every = list(self.parts.values())
        yield from ((part,) for part in every if part.form is not Form.AMOUNT or not part.place)
        usable = [part for part in every if part.form is not Form.AMOUNT and len(part.cells.values) > 1]
        likeliest = sorted(usable, key=lambda part: part.doubt)
        for size in range(2, _LONGEST_KEY + 1):
            chosen = sorted(likeliest[: _COMBINED.get(size, 0)], key=lambda part: part.place)
            leading = [tuple(usable[:size])] if len(usable) >= size else []
            yield from dict.fromkeys([*leading, *combinations(chosen, size)])

    def _tested(self, parts: tuple[_Part, ...], allowed: float, leads: bool) -> Key | None:
        if math.prod(len(part.cells.values) + 1 for part in parts) < self.rows - allowed:
            return None
        if len(parts) > 1 and self.rows > _SAMPLE and self._repeats(parts, _SAMPLE) > allowed:
            return None
        key = self.key(tuple(part.cells.column.name for part in parts))
        # A table of codes often has one row for the blank code.
        return key if key.repeats + max(key.empty - (leads and self.rows > 2), 0) <= allowed else None

    def _repeats(self, parts: Sequence[_Part], rows: int) -> int:
        """A blank is a value here, as in a key that ends in an unused suffix. Unreadable rows have no key."""
        codes = [part.cells.codes[:rows] for part in parts]
        filled: Mask = np.logical_or.reduce([each != NULL for each in codes])
        return int(np.count_nonzero(np.diff(np.sort(combined(codes)[filled])) == 0))


def combined(codes: Sequence[Indexes]) -> Indexes:
    """One number for each row, equal where all of its codes are."""
    numbers = np.zeros(len(codes[0]), np.int64)
    for each in codes:
        if numbers.max(initial=0) >= 2**31:
            numbers = np.unique(numbers, return_inverse=True)[1]
        numbers = numbers * (int(each.max(initial=0)) + 2) + each + 1
    return numbers


def _part(cells: ColumnCells, place: int, rows: int) -> _Part:
    # Money is no key because every amount happens to be whole.
    has_cents = 0 < getattr(cells.column.type, "scale", 0) <= _MOST_DECIMALS_OF_MONEY and not identifies(cells.column)
    form = Form.AMOUNT if has_cents and place else form_of(cells)
    doubt = _DOUBT[form] + 0.5 * math.log1p(place) - identifies(cells.column) + 3 * measures(cells.column)
    counts = np.append(cells.counts, rows - cells.counts.sum())
    alike = float(np.sum(counts * (counts - 1.0))) / max(rows * (rows - 1), 1)
    return _Part(cells, place, form, doubt + 3 * counts[-1] / max(rows, 1), alike)


def _completes(key: Key, added: set[_Part]) -> bool:
    """A varied column tells a few repeats apart by chance. One that hardly varies, as a line number may, does not."""
    return len(added) == 1 and key.repeats * -math.log(1.0001 - max(part.alike for part in added)) > 5
