"""Whether 1.234 is a thousand, and 01/02/2024 in January: decided by the file's other values, or not at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, take
from migrate.core import MigrateError, Place, from_data
from migrate.layout import NUMBER_KINDS, Column, Field, Holds
from migrate.sources.cells.dates import MONTHS, order_readings, stated_order
from migrate.sources.cells.numbers import decimal_readings
from migrate.sources.cells.parsing import matching
from migrate.sources.options import SourceOptions

_CHOICES = {"decimal": ("point", "comma"), "date_order": ("DMY", "MDY")}  # the first is what a dot suggests
_ENOUGH_VOTES = 20
_DOUBTS_PER_VOTE = 20  # one mistyped value must not decide for a whole column

# A batch: each row's line, and a function that gives a field's cells.
Sample = tuple[Indexes, Callable[[Field], pa.Array]]


@runtime_checkable
class HoldsCells(Protocol):
    def conventions_for(self, fields: list[Field]) -> dict[Field, str]:
        """For columns without a type, each given as the field that it is to be read as."""


def cell_column(name: str) -> Column:
    """A column that no layout gives a type."""
    return Column(name, pa.string(), untyped=True, decimal="", date_order="")


def option_for(field: Field) -> str | None:
    if field.kind in NUMBER_KINDS or field.holds is Holds.FLOAT:
        return "decimal"
    return "date_order" if field.holds in (Holds.DATE, Holds.TIMESTAMP) else None


@dataclass
class _VoteCount:
    votes: Counter[str] = field(default_factory=Counter)  # values with one reading
    doubts: int = 0  # values with two
    example: tuple[int, str] = (0, "")
    all_dotted: bool = True

    @property
    def telling(self) -> bool:
        return bool(self.votes or self.doubts)

    def add(self, option: str, values: pa.Array, lines: Indexes) -> None:
        (one, first), (other, second) = (decimal_readings if option == "decimal" else order_readings)(values).items()
        self.votes += {one: int(np.sum(first & ~second)), other: int(np.sum(second & ~first))}
        if len(rows := np.flatnonzero(first & second)):
            self.example = self.example if self.doubts else (int(lines[rows[0]]), values[int(rows[0])].as_py())
            self.doubts += len(rows)
            self.all_dotted &= bool(matching(take(values, rows), r"\D*\d+\..*").all())


def _clear_winner(votes: Counter[str], doubts: int) -> str | None:
    for choice, count in votes.most_common(1):
        if count * _DOUBTS_PER_VOTE >= doubts and count >= 0.8 * votes.total():
            return choice
    return None


class Conventions:
    def __init__(
        self, place: Place, fields: list[Field], options: SourceOptions, samples: Iterator[Sample], *, commas: bool
    ) -> None:
        """`samples` is the file from its start; it is read only as far as needed. `commas`: it is comma-separated."""
        self._place, self._samples, self._commas = place, samples, commas
        self._stated = {"decimal": options.decimal, "date_order": options.date_order}
        self._options = {field: option for field in fields if (option := option_for(field))}
        self._tallies: defaultdict[Field, _VoteCount] = defaultdict(_VoteCount)
        self._found: dict[Field, str] = {}

    def of(self, sample: Sample) -> dict[str, str]:
        """The decimal mark or date order in which to read each field of a batch."""
        return {
            field.name: self._stated[option] or self._found.get(field) or self._find(field, option, sample)
            for field, option in self._options.items()
        }

    def settled(self) -> dict[Field, str]:
        """The same for the whole file. It is empty for a field of which no value needs one."""
        found = {}
        for each, option in self._options.items():
            while not self._tallies[each].telling and self._read_on():
                pass
            found[each] = (self._stated[option] or self._survey(each, option)) if self._tallies[each].telling else ""
        return found

    def _find(self, field: Field, option: str, sample: Sample) -> str:
        lines, cells_of = sample
        here = _VoteCount()
        here.add(option, cells_of(field), lines)
        return self._survey(field, option) if here.telling else _in_layout(field) or _CHOICES[option][0]

    def _survey(self, field: Field, option: str) -> str:
        tally = self._tallies[field]
        while tally.votes.total() < _ENOUGH_VOTES or not _clear_winner(tally.votes, tally.doubts):
            if not self._read_on():
                break
        self._found[field] = self._decide(field, option, tally)
        return self._found[field]

    def facts(self) -> dict[str, str]:
        """The choices that the rows read so far called for."""
        used: defaultdict[str, set[str]] = defaultdict(set)
        for each, choice in self._found.items():
            used[self._options[each]].add(choice)
        stated = {option: str(choice) for option, choice in self._stated.items() if choice}
        return stated | {option: " and ".join(sorted(choices)) for option, choices in used.items()}

    def _read_on(self) -> bool:
        for lines, cells_of in self._samples:
            for surveyed, option in self._options.items():
                self._tallies[surveyed].add(option, cells_of(surveyed), lines)
            return True
        return False

    def _decide(self, field: Field, option: str, tally: _VoteCount) -> str:
        own, in_layout = _clear_winner(tally.votes, tally.doubts), _in_layout(field)
        line, value = tally.example
        if option == "date_order" and tally.doubts and field.pattern[2] not in value:
            in_layout = None  # the dates were respelt, perhaps in another order
        if in_layout and (own in (None, in_layout) or tally.votes.total() == 1):
            return in_layout
        if not tally.doubts:
            return max(_CHOICES[option], key=lambda choice: tally.votes[choice])
        dot, other = _CHOICES[option]
        votes = sum((self._tallies[each].votes for each in self._options if option_for(each) == option), Counter[str]())
        choice = own or (None if tally.votes else _clear_winner(votes, tally.doubts))
        if tally.all_dotted and not tally.votes[other] and (self._commas or option == "date_order"):
            choice = choice or dot
        if choice and not in_layout:
            return choice
        raise MigrateError(
            f"{from_data(value)} in {field.name} can be read in two ways, and the other values do not settle which."
            f" Give `{option}: {dot}` for {from_data(_reading(value, dot))},"
            f" or `{option}: {other}` for {from_data(_reading(value, other))}.",
            replace(self._place, line=line),
        )


def _reading(value: str, choice: str) -> str:
    """Of a value that has two, in a spelling that has one."""
    if choice in _CHOICES["decimal"]:
        whole, _, fraction = value.partition("." if choice == "point" else ",")
        return f"{whole} and {fraction} thousandths" if fraction else re.sub("[.,]", "", value)
    first, second, year = re.findall(r"\d+", value)[:3]
    day, month = (first, second) if choice == "DMY" else (second, first)
    return f"{int(day)} {MONTHS[int(month) - 1].title()} {year}"


def _in_layout(field: Field) -> str | None:
    return stated_order(field) if field.pattern else {".": "point", ",": "comma"}.get(field.point or "")
