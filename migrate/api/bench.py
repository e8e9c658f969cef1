"""`migrate bench`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from migrate.api.run import earlier_run
from migrate.core.errors import MigrateError, Place, UsageError
from migrate.core.sizes import parse_size
from migrate.core.threads import cores
from migrate.engine.budget import Budget
from migrate.engine.run import explain
from migrate.engine.timeline import Progress
from migrate.engine.trials import BenchResult, Trials, worker_counts
from migrate.rules.job import Inputs, is_plan


def bench(
    mapping: str | Path,
    *,
    workers: int | None = None,
    sample: int = 100_000,
    set: Mapping[str, object] | None = None,
    snapshot: str | Path | None = None,
    memory: int | str | None = None,
    scratch: str | Path | None = None,
    sources: Mapping[str, Any] | None = None,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    progress: Progress | None = None,
) -> BenchResult:
    """Time a sample of a mapping with 1, 2, ... `workers`, and project the full run. Nothing is delivered.

    `sample` counts driving rows. The trials write into `scratch`, and leave nothing there.
    """
    path = Path(mapping).absolute()
    if sample < 1:
        raise UsageError("--sample should be 1 or more.")
    if is_plan(path):
        raise UsageError("is a plan. Bench the mappings on its critical path, one at a time.", Place(path))
    size = None if memory is None else parse_size(memory, "--memory")
    budgets = [Budget.of(size, count) for count in worker_counts(Budget.of(size, workers).workers)]
    inputs = Inputs({name: str(value) for name, value in (set or {}).items()}, sources or {}, functions or {})
    if saved := earlier_run(snapshot):
        inputs = replace(inputs, saved=saved.snapshot)
    try:
        with TemporaryDirectory(prefix="migrate-bench-", dir=scratch, ignore_cleanup_errors=True) as folder:
            return Trials(path, inputs, Path(folder).absolute(), sample, progress).run(budgets, cores())
    except OSError as error:
        raise MigrateError(
            explain(error)[0].replace("and continue with --resume", "or choose another --scratch")
        ) from None
