"""Which of the sources that rules look up are code tables, and where the sheet of each is."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from migrate.core import MigrateError, Mistakes, Place, expand
from migrate.mapping import CODES_WORKBOOK, ResolvedMapping, SourceSpec, source_with_parameters
from migrate.profiler.codes.reading import Grid, grid_named, has_counts, headings_of, own_heading
from migrate.profiler.codes.uses import looked_up_columns
from migrate.profiler.review import CHOICES_SHEET
from migrate.sources import SourceOptions, spelling, type_by_suffix

_SHEET_NAME = re.compile(r"(?!')[^\[\]:*?/\\]{1,31}(?<!')")
# Any other option says how the file was typed, which would not hold for the sheet that takes its place.
_OF_A_SHEET = {"file", "file_type", "sheet", "key", "unique", "ignore", "sensitive", "expect", "lookup"}


@dataclass(frozen=True)
class Location:
    source: str
    key: tuple[str, ...]
    answers: tuple[str, ...]
    workbook: Path
    sheet: str
    read_from: Path | None  # where the mapping reads another file, which is never written

    @property
    def place(self) -> Place:
        return Place(f"{self.workbook}, sheet {self.sheet}")


def locate(
    mapping: ResolvedMapping, folder: Path, given: Collection[str], grids_of: Callable[[Path], dict[str, Grid]]
) -> list[Location]:
    """`given` names the sources that the caller replaces."""
    written = {str(name): spec for name, spec in mapping.spec.sources.items() if spec.file}
    specs = {
        name: expand(_only_place(source_with_parameters(spec, mapping.parameters))) for name, spec in written.items()
    }
    paths = {name: folder / str(spec.file) for name, spec in specs.items()}
    columns = looked_up_columns(mapping)
    tables = [name for name in _only_looked_up(mapping, columns, given) if _has_cells(written[name], paths[name])]
    sheets = {name: str(specs[name].sheet) for name in tables if _is_plain_sheet(written[name], paths[name])}

    def is_ours(path: Path) -> bool:
        """Whether it may be written again. A workbook that people keep for more than code tables may not."""
        readers = [name for name in paths if paths[name].resolve() == path.resolve()]
        if any(name not in sheets and name.upper() in _in_use(mapping, columns) for name in readers):
            return False
        grids, own = grids_of(path), {spelling(sheets[name]) for name in readers if name in sheets}
        return path.name == CODES_WORKBOOK or any(map(has_counts, grids.values())) or own >= set(map(spelling, grids))

    in_place = [name for name in sheets if is_ours(paths[name])]
    usual, mistakes = paths[in_place[0]] if in_place else folder / CODES_WORKBOOK, Mistakes()
    found: list[Location] = []
    for name in tables:
        with mistakes.collect(written[name].place, f"source {name}"):
            workbook, sheet = (paths[name], sheets[name]) if name in in_place else (usual, name[:31])
            if name not in in_place and not is_ours(usual):
                raise MigrateError(
                    f"its sheet cannot be written, since {usual.name} is also read in another way. Give each source in"
                    " it only `file`, `sheet` and `key`, and keep in it only tables that rules look up."
                )
            _check_sheet_name(sheet, workbook, found)
            key = tuple(own_heading(str(column)) for column in written[name].key or ())
            answers = [own_heading(each) for each in columns[name.upper()] if spelling(each) not in map(spelling, key)]
            location = Location(name, key, tuple(answers), workbook, sheet, None if name in in_place else paths[name])
            found += [location] if answers else []
            _check_headings(location, grid_named(grids_of(workbook), sheet))
    mistakes.raise_any()
    return found


def _only_place(spec: SourceSpec) -> SourceOptions:
    """The variables in its other options may not be set."""
    return SourceOptions().model_copy(update={"file": spec.file, "sheet": spec.sheet})


def _read_whole(mapping: ResolvedMapping) -> set[str]:
    """The sources that an entry steps into, or that a query may name, in capitals."""
    specs = mapping.spec.sources.values()
    words = re.findall(r"[\w$#@]+", " ".join(str(spec.query) for spec in specs if spec.is_query))
    names = [*words, *(entry.spec.source for entry in mapping.entries), *(spec.derived_from for spec in specs)]
    return {name.upper() for name in names if name}


def _in_use(mapping: ResolvedMapping, looked_up: Collection[str]) -> set[str]:
    return _read_whole(mapping) | set(looked_up)


def _only_looked_up(mapping: ResolvedMapping, looked_up: Collection[str], given: Collection[str]) -> Iterator[str]:
    others = _read_whole(mapping) | set(map(str.upper, given))
    for name, spec in mapping.spec.sources.items():
        if name.upper() in looked_up and name.upper() not in others and spec.file and spec.key:
            yield str(name)


def _has_cells(spec: SourceSpec, path: Path) -> bool:
    is_other = spec.layout or spec.derived_from or spec.plugin or spec.step
    return not is_other and (spec.file_type or type_by_suffix(path) or "csv") in ("csv", "excel")


def _is_plain_sheet(spec: SourceSpec, path: Path) -> bool:
    options = {name for name, value in spec if value is not None}
    return path.suffix.lower() == ".xlsx" and bool(spec.sheet) and options <= _OF_A_SHEET


def _check_sheet_name(sheet: str, workbook: Path, earlier: list[Location]) -> None:
    if not _SHEET_NAME.fullmatch(sheet) or spelling(sheet) == spelling(CHOICES_SHEET):
        raise MigrateError(f"{sheet} cannot name a sheet. Use up to 31 characters, without [ ] : * ? / or \\.")
    for other in earlier:
        if other.workbook == workbook and spelling(other.sheet) == spelling(sheet):
            raise MigrateError(f"{other.source} has the sheet {sheet} too. Look up one source, or give each a sheet.")


def _check_headings(location: Location, grid: Grid) -> None:
    """A sheet of ours gains the columns that rules ask for. In one that was made by hand, they would be typos."""
    if grid and not has_counts(grid):
        _, headings = headings_of(grid, location.key, location.place)
        if lacking := [name for name in location.answers if spelling(name) not in map(spelling, headings)]:
            raise MigrateError(f"has no column {lacking[0]}. Correct the lookup, or add the column.", location.place)
