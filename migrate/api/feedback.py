"""`migrate feedback`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from migrate.api.arguments import at_least, in_callers_terms, listed
from migrate.audit import (
    ErrorFileOptions,
    FeedbackResult,
    LineTracer,
    RecordedRun,
    functions_for,
    take_feedback,
    withdraw_feedback,
)
from migrate.core import MigrateError, Place, scratch_folder
from migrate.store import RunFolder, taking_feedback


def feedback(
    run: str | Path,
    errors: str | Path,
    *,
    line: str | None = None,
    value: str | Sequence[str] = (),
    file: str | None = None,
    skip: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    withdraw: bool = False,
    python_functions: str | Path | Sequence[str | Path] = (),
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> FeedbackResult:
    """Tie the errors of the target's loader to the entities and source rows of a run, and keep them beside it.

    `line` names the column with line numbers, and `value` those with a field's values, as COLUMN or COLUMN=FIELD.
    Without either, the headings say which. `python_functions` and `functions` are as for `trace`. The result
    is false if an error matches nothing.
    """
    at_least(0, skip=skip)
    if not RunFolder(Path(run)).read():
        raise MigrateError("holds a run that failed. Name the run whose files were loaded.", Place(Path(run)))
    with taking_feedback(Path(run)), scratch_folder() as scratch, in_callers_terms():
        recorded = RecordedRun(Path(run))
        if withdraw:
            return withdraw_feedback(recorded, Path(errors))
        options = ErrorFileOptions(line, listed(value), file, skip, sheet, encoding)
        available = functions_for(recorded, functions or {}, map(Path, listed(python_functions)))
        tracer = partial(LineTracer, recorded, available, scratch, everything=True)
        return take_feedback(recorded, Path(errors), options, tracer)
