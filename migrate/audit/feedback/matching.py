"""Which columns of an error file say what record is meant, and the lines that they agree on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import PureWindowsPath

import numpy as np

from migrate.audit.deliveries import NoSuchLine, RunDelivery, deliveries_of, delivery_named, require_intact_loads
from migrate.audit.driving_rows import driving_rows
from migrate.audit.feedback.error_table import ErrorColumn, ErrorTable, is_about_lines, line_number, plain
from migrate.audit.feedback.field_search import (
    DELIVERY,
    FIELD,
    LINE,
    NO_HITS,
    PLACE,
    WrittenField,
    fields_called,
    search,
    written_fields,
)
from migrate.audit.recorded_run import RecordedRun
from migrate.audit.refusals import places_of_lines
from migrate.codec import Indexes
from migrate.core import Place, UsageError, masked, nearest


@dataclass(frozen=True)
class ErrorReading:
    """One column, taken as line numbers or as the values of a field."""

    column: ErrorColumn
    option: str  # that asks for it
    hits: list[Indexes]  # for each row
    misses: list[str]  # for each row: why it has no hits. Empty if the cell is
    fields: Sequence[WrittenField] = ()
    decisive: bool = True  # a cell without hits leaves its error unmatched, whatever the other columns say

    def cell(self, row: int) -> str:
        return masked(self.column.cells[row], any(each.field.sensitive for each in self.fields))


@dataclass(frozen=True)
class ErrorMatch:
    hits: Indexes  # all of one entity
    unmatched: str = ""


class ErrorMatcher:
    def __init__(self, run: RecordedRun, file: str | None) -> None:
        self.run, self.fields, self.deliveries = run, written_fields(run), deliveries_of(run)
        require_intact_loads(run)
        if file:
            self.deliveries = [delivery_named(run, self.deliveries, file)]
        self.used: list[ErrorColumn] = []

    def locates(self, heading: str) -> bool:
        return is_about_lines(heading) or bool(fields_called(heading, self.fields))

    def match(self, table: ErrorTable, line: str | None, values: Sequence[str], skip: int | None) -> list[ErrorMatch]:
        """With no `line` and no `values`, the headings say how the columns are read."""
        self.table, self.scopes = table, self._scopes(table)
        if line or values:
            readings = [self._by_line(table.column(line), skip or 0)] if line else []
            readings += [self._by_option(each) for each in values]
        else:
            readings = self._readings(skip)
        self.used += [each.column for each in readings]
        return [self._agreed(readings, row) for row in range(len(table.numbers))]

    def _scopes(self, table: ErrorTable) -> list[list[int]]:
        """For each row, the deliveries that it may be about: a column may name the file, table or record."""
        named: dict[str, set[int]] = {}
        for number, each in enumerate(self.deliveries):
            file = PureWindowsPath(each.name)
            for name in filter(None, [each.name, file.name, file.stem, each.record]):
                named.setdefault(plain(name), set()).add(number)
        scopes = [set(range(len(self.deliveries))) for _ in table.numbers]
        for column in table.columns:
            owners = [named.get(plain(cell)) or named.get(plain(PureWindowsPath(cell).name)) for cell in column.cells]
            if any(owners) and (plain(column.name) in ("FILE", "FILENAME", "TABLE") or all(owners)):
                self.used.append(column)
                scopes = [
                    scope & (own or set()) if cell else scope
                    for scope, own, cell in zip(scopes, owners, column.cells, strict=True)
                ]
        return [sorted(scope) for scope in scopes]

    def _by_line(self, column: ErrorColumn, skip: int) -> ErrorReading:
        hits, misses = [NO_HITS] * len(column.cells), [""] * len(column.cells)
        lines: dict[int, dict[int, int]] = {}
        for row, (cell, scope) in enumerate(zip(column.cells, self.scopes, strict=True)):
            if (number := line_number(cell)) is None:
                misses[row] = f"its {column.name} is no line number" * bool(cell)
            elif scope:
                if len(scope) > 1:
                    delivery_named(self.run, [self.deliveries[each] for each in scope], None)
                try:
                    lines.setdefault(scope[0], {})[row] = self.deliveries[scope[0]].line_in_load(number + skip)
                except NoSuchLine as error:
                    misses[row] = str(error).removesuffix(".")
        for number, own in lines.items():
            delivery = self.deliveries[number]
            places = places_of_lines(self.run, delivery.target, delivery.file, np.array([*own.values()]))
            for (row, line), place in zip(own.items(), places.tolist(), strict=True):
                if place < 0:
                    misses[row] = f"line {line:,} of {delivery.name} is a header or trailer, which has no entity"
                else:
                    hits[row] = np.array([[place, number, line, -1]])
        return ErrorReading(column, f"--line {_quoted(column.name)}" + f" --skip {skip}" * bool(skip), hits, misses)

    def _by_option(self, option: str) -> ErrorReading:
        name, _, field = option.rpartition("=")
        if not (fields := fields_called(field, self.fields)):
            choices = nearest(field, [each.name for each in self.fields])
            raise UsageError(f"the run wrote no field {field}. Write --value COLUMN=RECORD.FIELD. {choices}")
        return self._checked(self._by_value(self.table.column(name or field), fields))

    def _by_value(self, column: ErrorColumn, fields: list[WrittenField]) -> ErrorReading:
        found = search(self.run, self.deliveries, fields, column.cells)
        hits = [found.get(cell, NO_HITS) for cell in column.cells]
        for row, scope in enumerate(self.scopes):
            if len(scope) < len(self.deliveries):
                hits[row] = hits[row][np.isin(hits[row][:, DELIVERY], scope)]
        reading = ErrorReading(column, f"--value {_quoted(column.name)}", hits, [], fields)
        misses = [
            f"no record has {reading.cell(row)} in {fields[0].field.name}" if cell and not len(hits[row]) else ""
            for row, cell in enumerate(column.cells)
        ]
        return replace(reading, misses=misses)

    def _checked(self, reading: ErrorReading) -> ErrorReading:
        """Stops if a value is one entity's in one field, and another's in another field of the same name."""
        for row, hits in enumerate(reading.hits if len(reading.fields) > 1 else ()):
            if not _is_one_entity(hits):
                own = {index: hits[hits[:, FIELD] == index] for index in np.unique(hits[:, FIELD]).tolist()}
                if len(own) > 1 and any(map(_is_one_entity, own.values())):
                    self._stop(
                        row,
                        [
                            replace(
                                reading,
                                option=f"--value {_quoted(f'{reading.column.name}={reading.fields[index].name}')}",
                                hits=[found] * len(reading.hits),
                            )
                            for index, found in own.items()
                        ],
                    )
        return reading

    def _readings(self, skip: int | None) -> list[ErrorReading]:
        columns = [each for each in self.table.columns if any(each.cells) and each not in self.used]
        numbered = [each for each in columns if is_about_lines(each.name) and any(map(line_number, each.cells))]
        named = [self._by_value(each, found) for each in columns if (found := fields_called(each.name, self.fields))]
        # An error's own CODE or STATUS may have the name of a field, and says nothing of which record is meant.
        values = [
            self._checked(replace(each, decisive=is_key))
            for each in named
            if (is_key := any(field.is_key for field in each.fields) and each.column not in numbered)
            or (any(map(len, each.hits)) and all(map(_is_one_entity, each.hits)))
        ]
        if not (numbered or values):
            values = [replace(each, decisive=False) for each in named if any(map(len, each.hits))] or named
        if not (numbered or values) and self.table.numbers:
            raise self._unknown_columns()
        is_named = all(len(scope) < 2 for scope in self.scopes)
        lines = [self._counted(each, skip, values) for each in numbered if is_named or not values]
        if (row := _first_disagreement([*lines, *values])) is not None:
            self._stop(row, [*lines, *values])
        return [*lines, *values]

    def _counted(self, column: ErrorColumn, skip: int | None, values: list[ErrorReading]) -> ErrorReading:
        """Row 1 of a table may be its headings, or its first record. Line 1 is the headings."""
        reading = self._by_line(column, skip or 0)
        headed = any(self.deliveries[number].first_line > 1 for scope in self.scopes for number in scope)
        if skip is not None or not headed or ("LINE" in plain(column.name) and not values):
            return reading
        both = [reading, self._by_line(column, 1)]
        fitting = [each for each in both if _first_disagreement([each, *values]) is None]
        if len(fitting) > 1 and values:
            return max(fitting, key=lambda each: sum(map(len, each.hits)))
        if len(fitting) > 1:
            self._stop(next(row for row, cell in enumerate(column.cells) if line_number(cell)), both)
        return (fitting or both)[0]

    def _stop(self, row: int, readings: Sequence[ErrorReading]) -> None:
        told = "; ".join(
            f"with {each.option}, {each.cell(row)} is {self._described(each.hits[row])}"
            for each in readings
            if each.column.cells[row]
        )
        problem = f"this error can be read in several ways: {told}. Give the option that is right."
        raise UsageError(problem, Place(self.table.path, self.table.numbers[row]))

    def _described(self, hits: Indexes) -> str:
        if not len(hits):
            return "no record"
        if not _is_one_entity(hits):
            return f"in {len(np.unique(hits[:, PLACE])):,} entities"
        return f"in entity {driving_rows(self.run, hits[:1, PLACE])[0].key}"

    def _unknown_columns(self) -> UsageError:
        names = ", ".join(each.name for each in self.table.columns)
        remedy = "Give --line COLUMN if one has line numbers, or --value COLUMN=FIELD if it has the values of a field"
        remedy += ". COLUMN is a heading, or a number if the file has no header"
        problem = f"has no heading that says which record an error is about. {remedy}. Its columns are: {names}."
        return UsageError(problem, Place(self.table.path))

    def _agreed(self, readings: list[ErrorReading], row: int) -> ErrorMatch:
        speaking = sorted((each.hits[row] for each in readings if len(each.hits[row])), key=len)
        misses = [each.misses[row] for each in readings if each.misses[row] and (each.decisive or not speaking)]
        if not self.scopes[row]:
            return ErrorMatch(NO_HITS, "it is about another file")
        if misses or not speaking:
            return ErrorMatch(NO_HITS, misses[0] if misses else "it names no line and no value")
        if not len(hits := _common(speaking)):
            return ErrorMatch(NO_HITS, "its columns name different entities")
        if not _is_one_entity(hits):
            return ErrorMatch(NO_HITS, f"its value is {self._described(hits)}. A column with the key would tell which")
        # Of the entity's lines, those that the most columns point at. A line number outweighs a value.
        own = np.concatenate(
            [each[slice(*np.searchsorted(each[:, PLACE], hits[0, PLACE] + np.arange(2)))] for each in speaking]
        )
        _, which, counts = np.unique(own[:, DELIVERY] << 48 | own[:, LINE], return_inverse=True, return_counts=True)
        votes = np.where(own[:, FIELD] < 0, len(own) + 1, counts[which])
        return ErrorMatch(own[votes == votes.max()])

    def delivery(self, hit: Indexes) -> RunDelivery:
        return self.deliveries[int(hit[DELIVERY])]


def _is_one_entity(hits: Indexes) -> bool:
    """Or none."""
    return not len(hits) or bool(hits[0, PLACE] == hits[-1, PLACE])


def _common(several: list[Indexes]) -> Indexes:
    """The hits of the first whose entity is in all the others."""
    hits = several[0]
    for other in several[1:]:
        hits = hits[
            other[:, PLACE].take(np.searchsorted(other[:, PLACE], hits[:, PLACE]), mode="clip") == hits[:, PLACE]
        ]
    return hits


def _first_disagreement(readings: list[ErrorReading]) -> int | None:
    for row in range(len(readings[0].hits) if len(readings) > 1 else 0):
        speaking = sorted((each.hits[row] for each in readings if len(each.hits[row])), key=len)
        if speaking and not len(_common(speaking)):
            return row
    return None


def _quoted(name: str) -> str:
    return f'"{name}"' if " " in name or "#" in name else name
