"""A mapping's code tables, and the workbook that holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from migrate.core import Place, UsageError, nearest, writing_to
from migrate.functions import PythonCode
from migrate.profiler.codes.reading import Grid, grid_named, lines_of_grid, read_grids
from migrate.profiler.codes.sheet import CodeSheet, is_open
from migrate.profiler.review import Line, write_workbook
from migrate.sources import spelling

EARLIER = "earlier-codes"


@dataclass(eq=False)
class CodeTable:
    name: str  # of its source
    workbook: Path
    sheet: CodeSheet
    lines: list[Line]
    read_from: Path | None = None  # the file that the mapping still reads in the place of this sheet
    is_sensitive: bool = False  # its old values are not listed
    null_rows: int = 0
    in_workbook: list["CodeTable"] = field(default_factory=list, repr=False)  # itself included

    @property
    def key(self) -> tuple[str, ...]:
        return self.sheet.key

    @property
    def answers(self) -> tuple[str, ...]:
        return self.sheet.answers

    @property
    def choices(self) -> Mapping[str, Sequence[str]]:
        return self.sheet.choices

    @property
    def open_lines(self) -> list[Line]:
        """Those that need an answer, or a better one."""
        return [line for line in self.lines if is_open(line)]

    def answer(self, answers: Mapping[str, Line] | Mapping[tuple[str, ...], Line]) -> None:
        """Writes these cells, by old value and heading, into the workbook as it is now."""
        grids = read_grids(self.workbook)
        for table in self.in_workbook:
            table.lines = table.sheet.with_statuses(table.stored_lines(grids) or table.lines)
        subjects: dict[object, list[Line]] = {}
        for line in self.lines:
            subjects.setdefault(self.sheet.subject(line), []).append(line)
        for key, cells in answers.items():
            lines = subjects.get(
                self.sheet.subject(dict(zip(self.key, [key] if isinstance(key, str) else key, strict=False)))
            )
            if not lines:
                raise UsageError(f"{self.name} has no line for {key}. Refresh the workbook first.")
            open_to_all = self.sheet.typed_in(dict.fromkeys(self.sheet.headings(self.lines), "x"))
            if stray := [name for name in cells if name not in open_to_all]:
                raise UsageError(f"{self.name} has no column {stray[0]} to fill. {nearest(stray[0], open_to_all)}")
            for line in lines:
                line.update(cells)
        self.lines = self.sheet.with_statuses(self.lines)
        save(self.in_workbook, grids)

    def stored_lines(self, grids: dict[str, Grid]) -> list[Line]:
        place = Place(f"{self.workbook}, sheet {self.sheet.name}")
        return lines_of_grid(grid_named(grids, self.sheet.name), self.key, self.answers, place)


@dataclass(frozen=True)
class CodeTables:
    tables: tuple[CodeTable, ...]
    left_out: Mapping[str, str]  # why each other table that rules look up has no sheet
    folder: Path  # of the mapping
    python_code: tuple[PythonCode, ...]  # that ran

    def table(self, name: str) -> CodeTable:
        for table in self.tables:
            if table.name.upper() == name.upper():
                return table
        raise UsageError(f"there is no code table {name}. {nearest(name, [table.name for table in self.tables])}")


def save(tables: Sequence[CodeTable], grids: dict[str, Grid]) -> None:
    """The tables are those of one workbook. Its other sheets, among `grids`, keep the text of their cells."""
    path, own = tables[0].workbook, {spelling(table.sheet.name) for table in tables}
    others = {name: grid for name, grid in grids.items() if spelling(name) not in own}
    with writing_to(path, "Close it if it is open."):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_workbook(path, [(table.sheet, table.lines) for table in tables], path.parent / EARLIER, others)
