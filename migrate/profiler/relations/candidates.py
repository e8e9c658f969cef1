"""Pairs columns with the keys that contain them, and weighs each pair."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import is_true, to_numpy
from migrate.profiler.relations.evidence import STRONGEST, Clue, hierarchy_clue, surprise, value_clues
from migrate.profiler.relations.forms import Form
from migrate.profiler.relations.joins import join
from migrate.profiler.relations.key_values import KeyColumn, KeyedTable
from migrate.profiler.relations.keys import Key
from migrate.profiler.relations.names import NAMES_THE_PARENT, name_agreement, text_agreement
from migrate.sources import Declarations

_CONTAINED, _CONTAINED_IN_OTHER_KEY = 0.5, 0.9  # the least shares of a child's rows
_OTHER_KEYS = 3
_CHOICES_FOR_A_PART, _MOST_COMBINATIONS = 3, 12
_JOINED_ROWS = 500
_TELLING = 3.0


@dataclass(frozen=True, eq=False)
class Candidate:
    child: tuple[KeyColumn, ...]
    parent: tuple[KeyColumn, ...]
    by_values: tuple[Clue, ...]
    by_description: tuple[Clue, ...]  # texts, names and DDS
    doubt: float = 0.0  # what speaks against it, apart from its values
    is_best_key: bool = True
    is_declared: bool = False  # by a join logical file
    only_by_parts: bool = False  # the parent has every combination of values, so the combination says nothing
    rivals: tuple[str, ...] = ()  # other tables that fit as well

    @property
    def described(self) -> float:
        return sum(clue.weight for clue in self.by_description)

    @property
    def weight(self) -> float:
        return min(sum(clue.weight for clue in self.by_values), STRONGEST) + self.described - self.doubt


class Candidates:
    def __init__(self, tables: Sequence[KeyedTable], declarations: Declarations) -> None:
        self._tables = {table.name: table for table in tables}
        self._declarations = declarations
        self._columns = [column for table in tables for column in table.columns.values() if column.filled]
        samples = [pa.nulls(0, pa.large_string()), *(column.sample for column in self._columns)]
        self._samples = pc.dictionary_encode(pa.concat_arrays(samples))
        self._sizes = np.array([len(column.sample) for column in self._columns], np.int64)
        self._key_names = Counter(name.upper() for table in tables for key in table.keys[:1] for name in key.columns)
        self._indexed: dict[tuple[str, str], str] = {}
        for file in declarations.logical_files:
            for table, names in file.keys.items():
                self._indexed.setdefault((table, names[0]), file.name)

    def __iter__(self) -> Iterator[Candidate]:
        yield from self._declared()
        for table in self._tables.values():
            for key, is_best in _referable(table):
                if (parent := table.find(key.columns)) is None:
                    continue
                if len(parent) > 1:
                    yield from self._composite(parent, is_best=is_best)
                    continue
                for child, share in self._contained_in(parent[0], _CONTAINED if is_best else _CONTAINED_IN_OTHER_KEY):
                    if found := self._single(child, parent[0], share, is_best=is_best):
                        yield found

    def _contained_in(self, parent: KeyColumn, least: float) -> Iterator[tuple[KeyColumn, float]]:
        """With the share of each column's rows, from its sample. All samples are looked up at once."""
        if not self._columns:
            return
        is_there = is_true(pc.is_in(self._samples.dictionary, parent.values))[to_numpy(self._samples.indices, np.int32)]
        shares = np.add.reduceat(is_there, np.cumsum(self._sizes) - self._sizes, dtype=np.int64) / self._sizes
        for place in np.flatnonzero(shares >= least).tolist():
            if self._columns[place] is not parent:
                yield self._columns[place], float(shares[place])

    def _single(self, child: KeyColumn, parent: KeyColumn, share: float, *, is_best: bool) -> Candidate | None:
        table = self._tables[child.table]
        is_own_key = any(key.columns == (child.name,) for key in table.keys[:1])
        described = self._description_clues(child, parent, is_own_key=is_own_key)
        if not described and child.table != parent.table and _is_in_a_corner(child, parent):
            return None
        clues = value_clues(child, parent, share)
        if child.table == parent.table:
            if is_own_key or not is_best:
                return None
            clues.append(hierarchy_clue(child, parent))
            described = [clue for clue in described if clue.weight > _TELLING]  # a table's names all start alike
        doubt = (
            8 * (1 - share) + 3 * (not is_best) + 4 * child.naming.measures - child.naming.identifies * (not is_own_key)
        )
        # Two tables' own keys often agree by chance, unless one is named after the other table.
        is_named = any(clue.weight >= NAMES_THE_PARENT for clue in described)
        doubt += (3 * (not is_named) + 12 * (1 - share)) * is_own_key + 1.5 * (child.distinct == 1)
        doubt += min(40 * (1 - parent.distinct / max(parent.filled, 1)), 1.5)  # a key that repeats
        if any(len(key.columns) > 1 and key.columns[-1] == child.name for key in table.keys[:1]):
            doubt += 4 * _counts_lines(child, table)
        return Candidate((child,), (parent,), tuple(clues), tuple(described), doubt, is_best)

    def _description_clues(self, child: KeyColumn, parent: KeyColumn, *, is_own_key: bool = False) -> list[Clue]:
        clues = [Clue(*text_agreement(child.naming, parent.naming))]
        # RECNO may be the name of every table's key.
        is_usual = is_own_key and child.naming.name == parent.naming.name and self._key_names[child.naming.name] > 2
        if not is_usual or "".join(parent.naming.table)[:3] == parent.naming.stem[:3]:
            clues.append(Clue(*name_agreement(child.naming, parent.naming)))
        own, other = (self._declarations.field_behind(each.table, each.name) for each in (child, parent))
        if own == other:
            clues.append(Clue(5, f"REFFLD: both are defined by {'.'.join(own)}"))
        clues = [clue for clue in clues if clue.weight]
        if file := self._indexed.get((child.table.upper(), child.name.upper())):
            clues.append(Clue(2, f"it leads the key of the logical file {file}"))
        return clues

    def _composite(self, parent: tuple[KeyColumn, ...], *, is_best: bool) -> Iterator[Candidate]:
        choices: dict[str, list[list[Candidate]]] = defaultdict(lambda: [[] for _ in parent])
        varied = max(range(len(parent)), key=lambda place: parent[place].distinct)
        for place in sorted(range(len(parent)), key=lambda place: place != varied):
            for child, share in self._contained_in(part := parent[place], _CONTAINED):
                if place != varied and child.table not in choices:
                    continue
                described = self._description_clues(child, part)
                if place == varied and not described and _is_in_a_corner(child, part):
                    continue
                doubt = 8 * (1 - share) + 4 * child.naming.measures
                found = Candidate((child,), (part,), tuple(value_clues(child, part, share)), tuple(described), doubt)
                if found.weight >= _TELLING if place == varied else part.distinct > 1 or described:
                    choices[child.table][place].append(found)
        for table, of_parts in choices.items():
            if table == parent[0].table:  # a row may share some parts of its key with its parent
                for own, part in zip(of_parts, parent, strict=True):
                    own += [Candidate((part,), (part,), (), ())] * (part is not parent[varied])
            best = [sorted(own, key=lambda each: -each.weight)[:_CHOICES_FOR_A_PART] for own in of_parts]
            distinct = (parts for parts in product(*best) if len({each.child for each in parts}) == len(parts))
            for parts in islice(distinct, _MOST_COMBINATIONS):
                if combination := self._combination(parts, parent, parts[varied], is_best=is_best):
                    yield combination

    def _combination(
        self, parts: Sequence[Candidate], parent: tuple[KeyColumn, ...], varied: Candidate, *, is_best: bool
    ) -> Candidate | None:
        """Compares the child's rows with rows whose parts are shuffled, which match only by chance."""
        child, chance = tuple(each.child[0] for each in parts), np.random.default_rng(0)
        own_key = {name for key in self._tables[child[0].table].keys[:1] for name in key.columns}
        if own_key and own_key < {column.name for column in child} and not all(each.described for each in parts):
            return None  # a table's own key with any column beside it
        filled = np.flatnonzero(varied.child[0].codes >= 0)
        rows = chance.choice(filled, min(len(filled), _JOINED_ROWS), replace=False)
        joined = join(child, parent, [rows] * len(child))
        if joined.share < (_CONTAINED if is_best else _CONTAINED_IN_OTHER_KEY):
            return None
        shuffled = join(child, parent, [chance.choice(rows, 4 * _JOINED_ROWS) for _ in child])
        together = surprise(joined.share, shuffled.share, min(joined.matched, math.prod(c.distinct for c in child)))
        is_adjacent = all(column.place == child[0].place + offset for offset, column in enumerate(child))
        if together < _TELLING and not all(each.described or (is_adjacent and each.weight > 2) for each in parts):
            return None
        clues = (Clue(together + is_adjacent, "the values agree as combinations"), *varied.by_values)
        described: dict[str, float] = defaultdict(float)
        for clue in (clue for each in parts for clue in each.by_description):
            described[clue.words] += clue.weight / len(parts)
        doubt = 8 * (1 - joined.share) + 3 * (not is_best) + 4 * any(column.naming.measures for column in child)
        by_description = tuple(Clue(weight, words) for words, weight in described.items())
        return Candidate(child, parent, clues, by_description, doubt, is_best, only_by_parts=together < _TELLING)

    def _declared(self) -> Iterator[Candidate]:
        """A join does not say which side is the parent. It is the side whose rows repeat the least."""
        tables = {name.upper(): table for name, table in self._tables.items()}
        for file in self._declarations.logical_files:
            for each in file.joins:
                sides = [
                    tables[name].find(fields) if name in tables else None
                    for name, fields in ((each.to_file, each.to_fields), (each.from_file, each.from_fields))
                ]
                if sides[0] and sides[1] and sides[0] != sides[1]:
                    parent, child = sorted((sides[0], sides[1]), key=self._repetition)
                    clue = Clue(2 * STRONGEST, f"JFLD of the logical file {file.name}")
                    yield Candidate(child, parent, (), (clue,), is_declared=True)

    def _repetition(self, columns: tuple[KeyColumn, ...]) -> tuple[bool, float]:
        table = self._tables[columns[0].table]
        is_key = any(set(key.columns) <= {column.name for column in columns} for key in table.keys[:1])
        return not is_key, -table.rows if is_key else table.rows / max(max(each.distinct for each in columns), 1)


def _referable(table: KeyedTable) -> Iterator[tuple[Key, bool]]:
    """The keys that a child could refer to, and whether each is the table's own."""
    others = 0
    for key in table.keys:
        if key.declared or set(key.columns) <= set(table.keys[0].columns):
            yield key, True
        elif (others := others + 1) <= _OTHER_KEYS:
            columns = table.find(key.columns) or ()
            if all(column.form in (Form.WHOLE, Form.CODE) or column.naming.identifies for column in columns):
                yield key, False


def _is_in_a_corner(child: KeyColumn, parent: KeyColumn) -> bool:
    """Small numbers in the first part of a run of serial numbers: most pairs are so, and are not worth weighing."""
    if not (len(child.numbers) and len(parent.numbers)):
        return False
    middle = int(parent.numbers[len(parent.numbers) // 2])
    return bool(child.numbers[-1] < middle <= len(parent.numbers) // 2 + 1)


def _counts_lines(column: KeyColumn, table: KeyedTable) -> bool:
    """Whether every group of rows has its first number, as the lines of each order start with 1."""
    groups = max(each.distinct for each in table.find(table.keys[0].columns[:-1]) or [column])
    counts = np.diff(column.rows_below)
    return bool(len(counts) and counts[0] >= 0.9 * groups and counts[0] > counts[-1])
