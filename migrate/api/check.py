"""`migrate check`."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from migrate.api.arguments import as_texts, in_callers_terms, require_suffix
from migrate.compiler import CheckResult, survey
from migrate.core import MigrateError, Mistake, Place, UsageError, load_yaml, scratch_folder, writing_to
from migrate.engine import check_targets, inputs_of
from migrate.plans import open_plan
from migrate.report import SUFFIXES, write_sheet
from migrate.runtime import Inputs, Job, LayoutOnly, failed_examples, is_plan, load_job, with_layouts_only
from migrate.store import RunFolder


def check(
    mapping: str | Path,
    *,
    set: Mapping[str, object] | None = None,
    snapshot: str | Path | None = None,
    sheet: str | Path | None = None,
    sources: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
) -> CheckResult:
    """Check a mapping or a plan, run its examples, and write its specification to `sheet` (.xlsx or .csv).

    The result is false if there are mistakes, which it lists. `run` would raise the same ones, apart from those of
    examples. The other arguments are those of `run`.
    """
    path, saved = Path(mapping), RunFolder.of_snapshot(snapshot)
    require_suffix(sheet, *SUFFIXES)
    inputs = Inputs(as_texts(set), sources or {}, functions or {})
    try:
        # The names of the load files are judged as for a new --out.
        with (
            in_callers_terms(snapshot),
            scratch_folder() as nowhere,
            _compile(path, inputs, RunFolder(nowhere), saved) as (jobs, skipped),
        ):
            failed = [mistake for job in jobs.values() for mistake in failed_examples(job)]
    except MigrateError as error:
        if isinstance(error, UsageError) or not path.is_file():
            raise
        return CheckResult(error.mistakes)
    examples = len({name.place for job in jobs.values() for name in job.spec.examples})
    if failed:
        return CheckResult(tuple(dict.fromkeys(failed)), examples=examples)
    missing = [name for job in jobs.values() for name, source in job.sources.items() if isinstance(source, LayoutOnly)]
    result = CheckResult((), survey(jobs), skipped, examples=examples, missing_data=tuple(missing))
    if sheet is not None:
        _save(result, Path(sheet), list(jobs.values()))
        return replace(result, sheet=Path(sheet))
    return result


@contextmanager
def _compile(
    path: Path, inputs: Inputs, out: RunFolder, saved: RunFolder | None
) -> Iterator[tuple[dict[str, Job], dict[str, str]]]:
    """The jobs by step, and why each other step would be skipped."""
    if is_plan(path):
        with open_plan(path, inputs, out, saved, resume=False) as plan:
            if failed := [Mistake(f"step {s.name}: {s.failed}", s.group.place) for s in plan.steps if s.failed]:
                raise MigrateError(failed)
            jobs = {step.name: plan.jobs[step] for step in plan.steps if step in plan.jobs}
            yield jobs, {step.name: step.skipped for step in plan.steps if step.skipped}
        return
    inputs, document = replace(inputs, saved=saved.snapshot) if saved else inputs, load_yaml(path)
    if isinstance(document, dict) and document.get("examples"):  # they are often run where the data may not be kept
        inputs = with_layouts_only(inputs, of_databases=False)
    with load_job(path, inputs) as job:
        check_targets(job, out)
        yield {"": job}, {}


def _save(result: CheckResult, sheet: Path, jobs: list[Job]) -> None:
    if any(sheet.resolve() in inputs_of(job) for job in jobs):
        raise UsageError("is an input of the mapping. Choose another --sheet.", Place(sheet))
    with writing_to(sheet, "Close it if it is open, or choose another --sheet."):
        sheet.parent.mkdir(parents=True, exist_ok=True)
        write_sheet(result.mappings, sheet)
