"""The sheet of one code table: a line for each old value, and a status that says what its answer still needs."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from migrate.codec import FieldEncoder
from migrate.core import MigrateError
from migrate.layout import Holds
from migrate.mapping import BLANK, NOTES, OTHER_STATUS, ROWS_FOUND, STATUS, is_answer, meaning_of_answer
from migrate.profiler.codes.old_values import OldValue
from migrate.profiler.review import GONE, NEW, Line, QuestionSheet

ANSWERED, UNANSWERED, TWICE = "answered", "unanswered", "listed twice: keep one line"

_NUMBER = re.compile(r" *[+-]?[0-9]{1,40}(\.[0-9]{1,40})?")


class CodeSheet(QuestionSheet):
    numbers = of_this_extract = (ROWS_FOUND,)

    def __init__(
        self, name: str, key: Sequence[str], fields: Mapping[str, Sequence[FieldEncoder]], is_number: Sequence[bool]
    ) -> None:
        """`fields` has the headings of the answers, each with the fields that it fills. `is_number` is of the key."""
        self.name, self.key, self.answers = name, tuple(key), tuple(fields)
        self._fields, self._is_number = fields, is_number
        notes = {} if NOTES.upper() in map(str.upper, [*key, *fields]) else {NOTES: 40}
        self.widths = {**dict.fromkeys(key, 0), ROWS_FOUND: 13, **dict.fromkeys(fields, 16), STATUS: 48, **notes}
        self.choices = {name: choices for name in fields if (choices := _choices(fields[name]))}
        self.hints = dict.fromkeys(fields, f"An empty cell is no answer. For a blank, write {BLANK}.")

    def subject(self, line: Line) -> tuple[str | Decimal, ...]:
        """As the lookup compares keys: where a rule gives a number, 007 is 7."""
        cells = zip((line.get(name, "") for name in self.key), self._is_number, strict=True)
        return tuple(Decimal(cell) if is_number and _NUMBER.fullmatch(cell) else cell for cell, is_number in cells)

    def typed_in(self, line: Line) -> Line:
        return {
            name: cell for name, cell in line.items() if cell.strip() and name not in (*self.key, ROWS_FOUND, STATUS)
        }

    def shown_heading(self, name: str, names: Sequence[str]) -> str:
        return OTHER_STATUS if name == STATUS and STATUS.upper() in names else name

    def lines(self, rows: Mapping[OldValue, int], earlier: Iterable[Line]) -> list[Line]:
        """New values first, then those that need a better answer. Within each, the commonest first."""
        asked: dict[object, Line] = {}
        for key, count in sorted(rows.items(), key=lambda pair: (-pair[1], pair[0])):
            line = dict.fromkeys(self.widths, "") | dict(zip(self.key, key, strict=True))
            line = asked.setdefault(self.subject(line), line)
            line[ROWS_FOUND] = str(int(line[ROWS_FOUND] or 0) + count)
        lines = self.with_statuses(self.carry_over(asked.values(), earlier))
        return sorted(lines, key=lambda line: (line[STATUS] != NEW, not is_open(line), not line[ROWS_FOUND]))

    def with_statuses(self, lines: Iterable[Line]) -> list[Line]:
        lines = [dict.fromkeys(self.widths, "") | line for line in lines]
        uses = Counter(map(self.subject, lines))
        return [line | {STATUS: TWICE if uses[self.subject(line)] > 1 else self._status(line)} for line in lines]

    def _status(self, line: Line) -> str:
        if not line[ROWS_FOUND]:
            return GONE
        if not any(line[name].strip() for name in self.answers):
            return NEW if line[STATUS] == NEW else UNANSWERED
        problems = {name: problem for name in self.answers if (problem := self._problem(name, line[name]))}
        named = [f"{name}: " * (len(self.answers) > 1) + problem for name, problem in problems.items()]
        return "; ".join(named) or ANSWERED

    def _problem(self, name: str, cell: str) -> str:
        if not is_answer(cell):
            return f"{UNANSWERED}: '{cell}' is no answer" if cell.strip() else UNANSWERED
        # How other cells are read as numbers and dates depends on the whole column.
        for encoder in (each for each in self._fields[name] if each.field.allowed or each.field.holds is Holds.TEXT):
            try:
                encoder.constant(meaning_of_answer(cell))
            except MigrateError:
                if not encoder.field.allowed:
                    return f"'{cell}' does not fit {encoder.field.name}, which is {encoder.field.spelling}"
                return f"'{cell}' is not allowed{_likely_meant(cell, encoder.field.allowed)}"
        return ""


def is_open(line: Line) -> bool:
    """Whether a person must still do something about it."""
    return line[STATUS] not in (ANSWERED, GONE)


def _choices(fields: Sequence[FieldEncoder]) -> tuple[str, ...]:
    """The values that all the fields allow."""
    lists = [[*each.field.allowed, *[""] * each.field.takes_null] for each in fields if each.field.allowed]
    common = [value for value in lists[0] if all(value in other for other in lists)] if lists else []
    return tuple(dict.fromkeys(value or BLANK for value in common))


def _likely_meant(cell: str, allowed: Sequence[str]) -> str:
    for value in allowed:
        if value.strip().casefold() == cell.strip().casefold():
            return f". Is it {value}?"
        if _NUMBER.fullmatch(value) and _NUMBER.fullmatch(cell) and Decimal(value) == Decimal(cell):
            return f". Did Excel make a number of {value}?"
    return ""
