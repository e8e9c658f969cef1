"""`migrate run`."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from migrate.api.arguments import as_texts, at_least, in_callers_terms, listed
from migrate.api.notifying import notifying
from migrate.core import MigrateError, Place, UsageError, parse_size
from migrate.engine import Progress, RunSettings, check_targets, guarded, refuse_rehearsal, run_job
from migrate.report import write_run_page
from migrate.runtime import Inputs, Job, is_plan, load_job
from migrate.store import RunFolder, RunResult

if TYPE_CHECKING:
    from migrate.store import PlanResult

# Runs what has been opened. Until it is called, nothing in the run's folder has changed.
_Start = Callable[[RunSettings], "RunResult | PlanResult"]


@dataclass(frozen=True)
class _Request:
    path: Path  # of a mapping or a plan
    inputs: Inputs
    folder: RunFolder
    saved: RunFolder | None  # what --snapshot names
    base: Path | None  # what --since names
    steps: list[str]
    began: float


def run(
    mapping: str | Path,
    out: str | Path,
    *,
    workers: int | None = None,
    limit: int | None = None,
    set: Mapping[str, object] | None = None,
    snapshot: str | Path | None = None,
    since: str | Path | None = None,
    confirm_deletes: bool = False,
    resume: bool = False,
    final: bool = False,
    memory: int | str | None = None,
    cluster: str | None = None,
    step: str | Sequence[str] = (),
    notify: str | Sequence[str] = (),
    sources: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    progress: Progress | None = None,
) -> "RunResult | PlanResult":
    """Run a mapping or a plan, and write its load files, rejects.csv, run.json and report.html into `out`.

    `set` gives parameters, and `step` names the steps of a plan to run alone. `sources` replaces sources by name, with
    Arrow tables, data frames or open connections. `functions` adds Python functions for rules to call. The result is
    false if the run failed. `final` refuses a rehearsal: a run with `limit`, or with a `todo` or `draft` rule.
    `since` is the folder of the last run that was loaded: only what has changed since then is written.
    `notify` has Apprise URLs to send the verdict to; by default, those in the environment variable MIGRATE_NOTIFY.
    """
    began, path, folder = time.time(), Path(mapping), RunFolder(Path(out).absolute())  # a cluster's workers need that
    with notifying(listed(notify), path, Path(out)) as told, in_callers_terms(out, snapshot), ExitStack() as stack:
        at_least(0, limit=limit)
        at_least(1, workers=workers)
        saved, base = RunFolder.of_snapshot(snapshot), None if since is None else Path(since)
        inputs = Inputs(as_texts(set), sources or {}, functions or {})
        settings = RunSettings(
            workers=workers,
            memory=None if memory is None else parse_size(memory, "--memory"),
            limit=limit,
            resume=resume,
            keep_snapshot=saved is not None and saved.path.resolve() == folder.path.resolve(),
            progress=progress,
            final=final,
            confirm_deletes=confirm_deletes,
        )
        _check_since(base, Path(out), limit, confirm_deletes)
        request = _Request(path, inputs, folder, saved, base, listed(step), began)
        with _disowning(folder, unless=resume or bool(request.steps)), in_callers_terms():
            start = stack.enter_context((_opened_plan if is_plan(path) else _opened_mapping)(request, settings))
            if cluster is not None:
                from migrate.engine import cluster_workers

                pool, budget = stack.enter_context(cluster_workers(cluster, folder.path, workers, settings.memory))
                settings = replace(settings, pool=pool, budget=budget)
        return told(start(settings).model_copy(update={"folder": Path(out)}))


def _check_since(base: Path | None, out: Path, limit: int | None, confirm_deletes: bool) -> None:
    if base is None and confirm_deletes:
        raise UsageError("--confirm-deletes applies to a delta. Add --since, or leave it out.")
    if base is not None and limit is not None:
        raise UsageError("--since needs all rows, or those beyond --limit would count as deleted. Leave one out.")
    if base is not None:
        from migrate.engine import refuse_own_base

        refuse_own_base(base, out)


@contextmanager
def _opened_mapping(request: _Request, settings: RunSettings) -> Iterator[_Start]:
    folder, saved, inputs = request.folder, request.saved, request.inputs
    if request.steps:
        raise UsageError("is a mapping, and --step applies to a plan.", Place(request.path))
    if folder.holds_plan():
        raise UsageError("holds a plan's run. Choose another --out, or run the plan with --step.", Place(folder.path))
    earlier = folder.earlier() if settings.resume else None
    begun = earlier is not None and bool(earlier.fingerprint)  # or the copies are those of a run before that one
    copy_of = saved.snapshot if saved else folder.finished_snapshot if begun else inputs.saved
    with load_job(request.path, replace(inputs, saved=copy_of)) as job:
        check_targets(job, folder)
        if settings.final:
            refuse_rehearsal([job], settings.limit)
        since = None
        if request.base is not None:
            from migrate.engine import base_of

            since = base_of(job, request.base, final=settings.final)
        yield lambda settings: _run_job(job, folder, replace(settings, since=since), request.began)


@contextmanager
def _opened_plan(request: _Request, settings: RunSettings) -> Iterator[_Start]:
    from migrate.plans import PlanRun, open_plan
    from migrate.report import write_plan_page

    def start(settings: RunSettings) -> "PlanResult":
        folder = plan.out = guarded(request.folder, plan.jobs.values())
        with folder.claimed():
            result = PlanRun(plan, settings, request.steps, _run_job, request.began, bases).run()
            with suppress(OSError), folder.writing(folder.report) as page:
                write_plan_page(result, page)
        return result

    with open_plan(request.path, request.inputs, request.folder, request.saved, settings.resume) as plan:
        if settings.final:
            refuse_rehearsal(plan.jobs.values(), settings.limit)
        bases = {}
        if request.base is not None:
            from migrate.plans import bases_of

            bases = bases_of(plan, request.base, final=settings.final)
        yield start


def _run_job(job: Job, folder: RunFolder, settings: RunSettings, began: float) -> RunResult:
    folder = guarded(folder, [job])
    with folder.claimed():
        result = run_job(job, folder, settings, began)
        # A full disk has failed the run already, or will fail nothing that matters.
        with suppress(OSError), folder.writing(folder.report) as page:
            write_run_page(result, page)
    return result


@contextmanager
def _disowning(folder: RunFolder, unless: bool) -> Iterator[None]:
    """What the folder holds must not pass for the work of a run that could not start."""
    try:
        yield
    except UsageError:
        raise
    except MigrateError as error:
        problems = str(error).split("\n")
        if not unless and folder.holds_plan():
            from migrate.store import disown_plan

            with suppress(MigrateError, OSError), folder.claimed():
                disown_plan(folder, problems)
        elif not unless and folder.earlier() is not None:
            with suppress(MigrateError, OSError), folder.claimed():
                folder.set_aside()
                folder.write(RunResult(problems=problems))
        raise
