"""`migrate profile`."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from migrate.api.arguments import counting_rows, in_callers_terms, listed
from migrate.core import NOWHERE, MigrateError, Mistake, Place, Text, UsageError, masking_quotes, writing_to
from migrate.engine import Progress
from migrate.profiler import (
    CellTable,
    LibraryProfile,
    Profile,
    ProfileSettings,
    Review,
    StructureFinder,
    TableSummary,
    check_columns,
    load_settings,
    merge_review,
    parse_percent,
    parse_rank,
    profile_table,
    read_review,
    read_table,
    related_to_sensitive,
    write_codes,
    write_duplicates,
    write_findings,
    write_keys,
    write_profile,
    write_relations,
    write_review,
    write_terms,
)
from migrate.report import write_library_page, write_profile_page
from migrate.sources import (
    Library,
    LibraryTable,
    Source,
    SourceOptions,
    argument_options,
    is_library,
    mark_sensitive,
    open_argument,
    open_library,
)

FILES = ("profile.json", "codes.csv", "terms.csv", "findings.csv", "duplicates.csv", "review.xlsx", "profile.html")
LIBRARY_FILES = ("profile.html", "keys.csv", "relations.csv")


@dataclass(frozen=True)
class ProfileResult(Profile):
    """Junk is what profiling is for, so a result is true however much it found."""

    review: Review
    folder: Path


def profile(
    source: Any,
    out: str | Path,
    *,
    column: str | Sequence[str] = (),
    min_rank: float | Decimal | str | None = None,
    max_drop: float | Decimal | str | None = None,
    settings: str | Path | None = None,
    review: str | Path | None = None,
    duplicates: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> ProfileResult | LibraryProfile:
    """Describe a source's columns, rank its suspect terms, and write the reports and the review into `out`.

    `source` is a path, a `jdbc:` URL, an `odbc:` string or a frame, and `options` are its source options. `column`
    and the cut-offs take the place of those in the `settings` file. Decisions are carried over from the review in
    `out`, and from the one that `review` names. `duplicates` also finds the same person or company in several rows.

    For a folder, or a connection with a `table` such as `LIB.*`, each table is profiled into a folder of its own in
    `out`, and the result has their keys and relations.
    """
    out = Path(out)
    chosen = _settings(settings, listed(column), min_rank, max_drop)
    if is_library(parsed := argument_options(source, **options)):
        if chosen.columns or review:
            raise UsageError(
                "--column, `columns` and --review are about one table. Leave them out, or name that table."
            )
        with in_callers_terms(), open_library(parsed) as library:
            return _profile_library(library, out, chosen, duplicates, parsed, progress)
    with in_callers_terms(), closing(open_argument(source, **options)) as opened:
        check_columns(chosen, opened.names)
        table = _read(opened, out, review, counting_rows("profile", progress))
    return _report(profile_table(table, chosen, duplicates, decimal=parsed.decimal), out, review)


def _profile_library(
    library: Library,
    out: Path,
    settings: ProfileSettings,
    duplicates: bool,
    options: SourceOptions,
    progress: Progress | None,
) -> LibraryProfile:
    if options.file and out.exists() and out.samefile(options.file):
        raise UsageError("is the folder of the data. Choose another --out.", Place(out))
    _prepare_folder(out, library.files, LIBRARY_FILES)
    tables, failures = [], list(library.failures)
    related = related_to_sensitive(library) if options.sensitive else {}
    with StructureFinder(library.declarations) as finder:
        for each in library.tables:
            folder = out / re.sub(r'[<>:"/\\|?*%\x00-\x1f]|^\.|[. ]$', lambda odd: f"%{ord(odd[0]):02X}", each.name)
            with _failing_alone(each, failures):
                with closing(each.open()) as opened:
                    mark_sensitive(opened, related.get(each.name, ()))
                    table = _read(opened, folder, None, counting_rows(f"profile {each.name}", progress))
                found = profile_table(table, settings, duplicates, keys=finder.add(table), decimal=options.decimal)
                try:
                    _report(found, folder, None, in_library=True)
                finally:  # its relations are known even if a report cannot be written
                    tables.append(TableSummary.of(each, found, folder, opened.account()))
                del table, found  # before the next is read
        relations = finder.structure().relations
    if not tables:
        raise MigrateError(failures)
    result = LibraryProfile(library.name, out, tuple(tables), tuple(relations), library.passed_over, tuple(failures))
    with _writing(out):
        write_keys(out / "keys.csv", result)
        write_relations(out / "relations.csv", result)
        write_library_page(out / "profile.html", result)
    return result


@contextmanager
def _failing_alone(table: LibraryTable, failures: list[Mistake]) -> Iterator[None]:
    """One table that cannot be read must not lose the others."""
    try:
        yield
    except MigrateError as error:
        for mistake in error.mistakes:
            if mistake.place in (None, NOWHERE):
                failures.append(Mistake(mistake.problem, Place(table.origin)))
            else:  # a mistake in a layout does not say which table it stops
                is_own = str(mistake.place).startswith(table.origin)
                failures.append(mistake if is_own else Mistake(str(mistake), Place(table.origin)))


def _read(source: Source, out: Path, review: str | Path | None, progress: Callable[[int], None]) -> CellTable:
    _prepare_folder(out, source.files, FILES)
    _earlier_reviews(out, review)  # a review that cannot be read should not cost a long extract
    with masking_quotes(bool(source.schema.sensitive)):
        return read_table(source, progress)


def _report(found: Profile, out: Path, review: str | Path | None, *, in_library: bool = False) -> ProfileResult:
    merged = merge_review(found.terms, found.duplicates, _earlier_reviews(out, review), found.sensitive)
    result = ProfileResult(**vars(found), review=merged, folder=out)
    with _writing(out):
        write_review(out / "review.xlsx", result.review)
        write_profile(out / "profile.json", result)
        write_codes(out / "codes.csv", result)
        write_terms(out / "terms.csv", result)
        write_findings(out / "findings.csv", result)
        write_duplicates(out / "duplicates.csv", result.duplicates)
        write_profile_page(out / "profile.html", result, result.review, in_library=in_library)
    return result


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        problem = f"cannot be written: {error.strerror}. If a program has it open, close it and profile again."
        raise MigrateError(problem, Place(error.filename2 or error.filename or out)) from None


def _settings(path: str | Path | None, columns: list[str], min_rank: Any, max_drop: Any) -> ProfileSettings:
    given: dict[str, Any] = {}
    if columns:
        given["columns"] = [Text.at(name, NOWHERE) for name in columns]
    for name, value, parse in (("min_rank", min_rank, parse_rank), ("max_drop", max_drop, parse_percent)):
        try:
            if value is not None:
                given[name] = parse(value)
        except ValueError as error:
            raise UsageError(f"--{name.replace('_', '-')} is {value}, but {error}.") from None
    return (ProfileSettings() if path is None else load_settings(Path(path))).model_copy(update=given)


def _prepare_folder(out: Path, inputs: Sequence[Path], written: Sequence[str]) -> None:
    for path in filter(Path.exists, inputs):
        if any((out / name).exists() and (out / name).samefile(path) for name in written):
            raise UsageError("would be overwritten by the profile. Choose another --out.", Place(path))
    with writing_to(out, "Choose another --out."):
        out.mkdir(parents=True, exist_ok=True)


def _earlier_reviews(out: Path, named: str | Path | None) -> list[Review]:
    own = out / "review.xlsx"
    return [read_review(Path(path)) for path in (own if own.exists() else None, named) if path]
