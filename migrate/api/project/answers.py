"""Answers to the questions of a workbook's sheet. Only they are saved, into the workbook as it is by then."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

from migrate.api.project.document import Conflict
from migrate.api.project.folder import Project
from migrate.api.project.loaded_mapping import LoadedMapping
from migrate.core import MigrateError, read_yaml_file, writing_to
from migrate.profiler import (
    CodeTable,
    DuplicatesSheet,
    Line,
    QuestionSheet,
    Review,
    TermsSheet,
    code_tables,
    read_review,
    write_review,
)
from migrate.sources import has_heading


@dataclass(frozen=True)
class Answer:
    seen: str  # what the cell held
    text: str


class Answers(ABC):
    """Its lines have numbers, which stay with them when the workbook is sorted or refreshed."""

    sheet: QuestionSheet

    def __init__(self, project: Project, path: Path) -> None:
        self.project, self.path, self.file = project, path, project.name(project.path(path))
        self.lines: dict[int, Line] = {}
        self.typed: dict[tuple[int, str], Answer] = {}  # by line and column
        self._numbers: dict[Hashable, int] = {}
        self._stamp: Hashable = None

    @abstractmethod
    def _read(self) -> list[Line]: ...

    @abstractmethod
    def _write(self, changes: dict[int, Line]) -> None:
        """Into what `_read` last gave."""

    def is_open(self, line: Line) -> bool:
        return not line.get(self.sheet.answers[0], "").strip()

    def reload(self) -> None:
        if (stamp := self.project.stamps([self.path])) != self._stamp:
            seen, lines = Counter[Hashable](), {}
            for line in self._read():
                seen[subject := (self.sheet.subject(line), line.get("match"))] += 1
                lines[self._numbers.setdefault((subject, seen[subject]), len(self._numbers))] = line
            self.lines, self._stamp = lines, stamp

    def cell(self, number: int, column: str) -> str:
        answer = self.typed.get((number, column))
        return answer.text if answer else self.lines[number].get(column, "")

    def search(self, words: str, *, only_open: bool, sensitive: Collection[str] = ()) -> list[int]:
        """A group is shown whole. The terms of `sensitive` columns are left out: a workbook may be older than that."""
        wanted, group = words.casefold().split(), self.sheet.banded_by
        found = [
            number
            for number, line in self.lines.items()
            if all(word in " ".join(line.values()).casefold() for word in wanted)
            and (not only_open or self.is_open(line))
            and line.get("column", "").lower() not in sensitive
        ]
        groups = {self.lines[number].get(group) for number in found}
        return [number for number, line in self.lines.items() if line.get(group) in groups] if group else found

    def answer(self, number: int, column: str, text: str) -> None:
        if column not in self.sheet.answers or (text and text not in self.sheet.choices.get(column, [text])):
            raise MigrateError(f"{text} is no answer for {column}.")
        seen = self.typed.pop((number, column), Answer(self.lines[number].get(column, ""), "")).seen
        if text != seen:
            self.typed[number, column] = Answer(seen, text)

    @property
    def conflicts(self) -> list[tuple[int, str]]:
        """The typed cells that someone else has changed, or whose line is gone."""
        return [
            (number, column)
            for (number, column), answer in self.typed.items()
            if number not in self.lines or self.lines[number].get(column, "") not in (answer.seen, answer.text)
        ]

    def settle(self, *, keep_own: bool) -> None:
        for number, column in self.conflicts:
            text = self.typed.pop((number, column)).text
            if keep_own and number in self.lines:
                self.answer(number, column, text)

    def save(self) -> None:
        self.reload()
        if self.conflicts:
            raise Conflict(f"{self.file} has other answers by now, so nothing was saved.")
        if self.path.with_name(f"~${self.path.name}").exists():
            raise Conflict(f"{self.file} is open in Excel, which would overwrite these answers. Close it first.")
        for earlier in self.path.parent.glob("earlier-*"):
            self.project.path(earlier)
        changes: dict[int, Line] = {}
        for (number, column), answer in self.typed.items():
            changes.setdefault(number, {})[column] = answer.text
        with writing_to(self.path, "Close it if it is open."):
            self._write(changes)
        self.typed = {}


class ReviewAnswers(Answers):
    def __init__(self, project: Project, path: Path, sheet: QuestionSheet) -> None:
        super().__init__(project, path)
        self.sheet, self._review = sheet, Review(())

    def _read(self) -> list[Line]:
        self._review = review = read_review(self.path)
        return list(review.lines if isinstance(self.sheet, TermsSheet) else review.duplicates or ())

    def _write(self, changes: dict[int, Line]) -> None:
        lines = tuple(line | changes.get(number, {}) for number, line in self.lines.items())
        is_terms = isinstance(self.sheet, TermsSheet)
        write_review(
            self.path, Review(lines, self._review.duplicates) if is_terms else Review(self._review.lines, lines)
        )


class CodeAnswers(Answers):
    def __init__(self, mapping: LoadedMapping, table: CodeTable) -> None:
        super().__init__(mapping.project, table.workbook)
        self.sheet, self._mapping, self._table = table.sheet, mapping, table

    def is_open(self, line: Line) -> bool:
        return id(line) in self._open

    def _read(self) -> list[Line]:
        self._table = code_tables(self._mapping.document.path, self._mapping.inputs, refresh=False).table(
            self._table.name
        )
        self.sheet, self._open = self._table.sheet, set(map(id, self._table.open_lines))
        return self._table.lines

    def _write(self, changes: dict[int, Line]) -> None:
        key = self._table.key
        self._table.answer(
            {tuple(self.lines[number][name] for name in key): cells for number, cells in changes.items()}
        )


def review_sheets(project: Project, name: str) -> Iterator[Answers]:
    if has_heading(path := project.path(name), "term") and has_heading(path, "decision"):
        yield from (ReviewAnswers(project, path, sheet) for sheet in (TermsSheet(), DuplicatesSheet()))


def code_sheets(mapping: LoadedMapping) -> Iterator[Answers]:
    """Those that have their workbook."""
    if b".xlsx" in read_yaml_file(mapping.document.path) or mapping.document.path.with_name("codes.xlsx").exists():
        tables = code_tables(mapping.document.path, mapping.inputs, refresh=False).tables
        yield from (CodeAnswers(mapping, table) for table in tables if table.workbook.exists())


def refresh_codes(mapping: LoadedMapping) -> None:
    path = mapping.document.path
    tables = code_tables(path, mapping.inputs, refresh=False).tables
    if not tables:
        raise MigrateError(f"{path.name} looks up no code table.")
    for table in tables:
        mapping.project.path(table.workbook)
    code_tables(path, mapping.inputs, refresh=True)
