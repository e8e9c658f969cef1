"""Adds an error file to a run's feedback, or withdraws it."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from migrate.audit.delta import read_entities
from migrate.audit.driving_rows import SourceRow, driving_rows
from migrate.audit.feedback.account import refused_amounts, refused_rows
from migrate.audit.feedback.error_table import ErrorTable, is_about_messages, plain, read_error_table
from migrate.audit.feedback.field_search import LINE, PLACE
from migrate.audit.feedback.line_tracer import LineTracer, LoadLineKey
from migrate.audit.feedback.masking import sensitive_values, without_values
from migrate.audit.feedback.matching import ErrorMatch, ErrorMatcher
from migrate.audit.load_file import expand_ranges
from migrate.audit.recorded_run import RecordedRun
from migrate.audit.refusals import places_of_errors
from migrate.codec import Indexes
from migrate.core import MigrateError, Place, as_text, masked, sha256
from migrate.store import (
    ErrorFile,
    Feedback,
    LoaderError,
    RunResult,
    feedback_path,
    outdated_feedback,
    read_feedback,
    write_feedback,
)

_LISTED = ("entity", "source", "key", "row", "delivered", "delivered_line", "record", "message", "unmatched")


@dataclass(frozen=True)
class ErrorFileOptions:
    line: str | None = None
    values: Sequence[str] = ()
    file: str | None = None
    skip: int | None = None
    sheet: str | None = None
    encoding: str | None = None


@dataclass
class FeedbackResult:
    """True if each error of this file was tied to an entity."""

    run: RunResult
    errors: list[LoaderError]  # of this file
    account: Feedback  # with all the files that were given for this run
    changed: bool
    notices: list[str] = field(default_factory=list)

    @property
    def unmatched(self) -> list[LoaderError]:
        return [each for each in self.errors if each.unmatched]

    @property
    def listing(self) -> Path:
        return feedback_path(self.run).with_suffix(".csv")

    def __bool__(self) -> bool:
        return not self.unmatched


def take_feedback(
    run: RecordedRun, path: Path, options: ErrorFileOptions, tracer: Callable[[], LineTracer]
) -> FeedbackResult:
    """The same file again, with other options, takes the place of its earlier reading."""
    matcher = ErrorMatcher(run, options.file)
    named = {plain(each.partition("=")[0]) for each in [options.line or "", *options.values]} - {""}

    def locates(heading: str) -> bool:
        return plain(heading) in named if named else matcher.locates(heading)

    by_number = named and all(map(str.isdecimal, named))
    table = read_error_table(path, None if by_number else locates, options.sheet, options.encoding)
    matches = matcher.match(table, options.line, options.values, options.skip) if table.numbers else []
    notices = list(table.notices)
    errors = _loader_errors(run, matcher, table, matches, tracer, notices)
    new = ErrorFile(name=path.name, sha256=sha256(path), sheet=table.sheet, errors=errors)
    files = read_feedback(run.result).files
    same = [each for each in files if each.sha256 == new.sha256 and _lines(each) == _lines(new)]
    # Read again, it may be tied to child rows where it could not be before, but it never loses them.
    if not same or _child_rows(run, new) > _child_rows(run, same[0]):
        files = [each for each in files if each not in same]
        files = [each for each in files if (each.name, each.sha256, each.sheet) != (new.name, new.sha256, new.sheet)]
        files.append(new)
    return _save(run, files, errors, notices)


def withdraw_feedback(run: RecordedRun, path: Path) -> FeedbackResult:
    """The file is known by its content, or else by its name."""
    files, code = read_feedback(run.result).files, sha256(path) if path.is_file() else None
    meant = [each for each in files if each.sha256 == code] or [each for each in files if each.name == path.name]
    if not meant:
        raise MigrateError("was not given as feedback on this run, so there is nothing to withdraw.", Place(path))
    return _save(run, [each for each in files if each not in meant], [], [f"{path.name} is withdrawn."])


def _child_rows(run: RecordedRun, file: ErrorFile) -> int:
    return sum(each.source not in ("", run.driving) for each in file.errors)


def _lines(file: ErrorFile) -> list[tuple[int, str, int | None]]:
    return [(each.number, each.file, each.line) for each in file.errors]


def _save(run: RecordedRun, files: list[ErrorFile], errors: list[LoaderError], notices: list[str]) -> FeedbackResult:
    before, account = read_feedback(run.result), Feedback(files=files)
    places = places_of_errors(run, account.errors)
    account.entities, account.rows = len(places), refused_rows(run, places)
    account.amounts = refused_amounts(run, places)
    write_feedback(run.result, account, _listing(files))
    if outdated_feedback(run.result):
        notices.append("The feedback on load files that a later run replaced is kept, and is not counted.")
    return FeedbackResult(run.result, errors, account, account.files != before.files, notices)


def _listing(files: list[ErrorFile]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*_LISTED, "error_file", "error_row"])
    for file in files:
        for error in file.errors:
            cells = [*(getattr(error, name) for name in _LISTED), file.name, error.number]
            writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue()


def _loader_errors(
    run: RecordedRun,
    matcher: ErrorMatcher,
    table: ErrorTable,
    matches: list[ErrorMatch],
    tracer: Callable[[], LineTracer],
    notices: list[str],
) -> list[LoaderError]:
    def lines_of(match: ErrorMatch) -> list[LoadLineKey]:
        return [(matcher.delivery(hit).target, matcher.delivery(hit).file, int(hit[LINE])) for hit in match.hits]

    places = np.unique(np.array([each.hits[0, PLACE] for each in matches if len(each.hits)], np.int64))
    owners = dict(zip(places.tolist(), driving_rows(run, places), strict=True))
    wanted = {line for match in matches for line in lines_of(match)}
    names, secrets = _record_names(run, places, wanted), sensitive_values(run, places)
    rows: dict[LoadLineKey, SourceRow] = {}
    if wanted and len(run.inputs.entries) > 1:
        rows = tracer().rows_of_lines(places, wanted)
        if not rows and any(each.row for each in owners.values()):
            notices.append(
                f"Errors are tied to rows of {run.driving} only, and not to child rows: the rules cannot be evaluated"
                " again. Has a source changed, or do they need --python-functions?"
            )
    any_sensitive = any(run.inputs.schema_of(name).sensitive for name in run.inputs.sources)
    errors = []
    for number, message, match in zip(table.numbers, _messages(table, matcher), matches, strict=True):
        if match.unmatched:  # then nothing says which of its words are sensitive
            errors.append(LoaderError(number=number, message=masked(message, any_sensitive), unmatched=match.unmatched))
            continue
        place, lines, delivery = int(match.hits[0, PLACE]), lines_of(match), matcher.delivery(match.hits[0])
        origins = {rows.get(line, owners[place]) for line in lines}
        origin = origins.pop() if len(origins) == 1 else owners[place]
        errors.append(
            LoaderError(
                number=number,
                message=without_values(message, secrets[place]),
                target=run.inputs.targets[delivery.target],
                file=delivery.load.name,
                line=lines[0][2],
                delivered=delivery.name,
                delivered_line=delivery.own_line(lines[0][2]),
                record=names[lines[0]],
                entity=owners[place].key,
                **vars(origin),
            )
        )
    return errors


def _messages(table: ErrorTable, matcher: ErrorMatcher) -> list[str]:
    """From the columns that are headed so, or else from all that hold no value of a record."""
    rest = [each for each in table.columns if each not in matcher.used]
    told = [each for each in rest if is_about_messages(each.name)]
    told += [
        each
        for each in rest
        if each not in told and (each.name.isdecimal() or not (told or matcher.locates(each.name)))
    ]
    return [", ".join(filter(None, (each.cells[row] for each in told))) for row in range(len(table.numbers))]


def _record_names(run: RecordedRun, places: Indexes, wanted: set[LoadLineKey]) -> dict[LoadLineKey, str]:
    names: dict[LoadLineKey, str] = {}
    for target in {target for target, _, _ in wanted}:
        files = run.places(target).take(places)["file"]
        for part in read_entities(run, target, places, lambda part: part):
            file, layouts = int(files[part.entities[0]]), part.load.protocol.records
            lines = zip(expand_ranges(part.first_lines, part.counts).tolist(), part.chunk.types.tolist(), strict=True)
            names |= {(target, file, line): layouts[index].name for line, index in lines}
    return names
