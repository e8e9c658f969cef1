"""The folder of a plan's run, which holds a run's folder for each step."""

from collections.abc import Iterable
from pathlib import Path

from migrate.core import MigrateError
from migrate.store.folder import RunFolder
from migrate.store.plan_result import PlanResult, StepResult
from migrate.store.result import FORMAT, RunResult, read_recorded


def read_plan(folder: Path) -> PlanResult | None:
    """None if the folder holds no plan's run that this release can read."""
    try:
        return PlanResult.model_validate({**read_recorded(RunFolder(folder).result_file, FORMAT), "folder": folder})
    except (MigrateError, OSError, ValueError, LookupError, TypeError):
        return None


def read_run(folder: Path) -> RunResult | PlanResult:
    """Raises MigrateError if the folder holds neither."""
    return RunFolder(folder).read() if (plan := read_plan(folder)) is None else plan


def set_steps_aside(plan: RunFolder, folders: Iterable[str]) -> None:
    for name in dict.fromkeys(folders):
        step = RunFolder(plan.path / name)
        if step.result_file.is_file() and step.path.resolve().parent.is_relative_to(plan.path.resolve()):
            with step.claimed():
                step.set_aside()


def disown_plan(folder: RunFolder, problems: list[str]) -> None:
    """For a run that could not start, in the folder of an earlier run of a plan."""
    earlier = read_plan(folder.path)
    steps = earlier.steps if earlier is not None else {}
    set_steps_aside(folder, [step.folder for step in earlier.runs.values()] if earlier is not None else [])
    folder.set_aside()
    skipped = {name: StepResult(problems=["the plan could not start."], folder=name) for name in steps}
    folder.write(PlanResult(problems=problems, steps=skipped))
