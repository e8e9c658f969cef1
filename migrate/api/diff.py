"""`migrate diff`."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path

from migrate.api.arguments import require_suffix
from migrate.api.outputs import writing_about_runs
from migrate.audit import DiffResult, RecordedRun, RuleChange, diff_runs
from migrate.core import as_text
from migrate.store import PlanResult, RunFolder, read_plan

_COLUMNS = ("step", "change", "source", "key", "cause")

_KeyWriter = Callable[[str, Iterable[Sequence[str]]], None]


def diff(before: str | Path, after: str | Path, *, to: str | Path | None = None) -> DiffResult:
    """Compare two runs' folders: entities, records, rejects, totals and rules. The result is true if nothing changed.

    The result has the first few keys of each change. `to` names a CSV file for all of them.
    """
    folders = Path(before), Path(after)
    with nullcontext() if to is None else _key_file(Path(to), folders) as keys:
        return _diff(*folders, keys, "")


@contextmanager
def _key_file(path: Path, folders: Sequence[Path]) -> Iterator[_KeyWriter]:
    require_suffix(path, ".csv")
    with (
        writing_about_runs(path, folders, ",".join(_COLUMNS)) as unfinished,
        unfinished.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(_COLUMNS)
        yield lambda step, lines: writer.writerows(map(as_text, (step, *line)) for line in lines)


def _diff(before: Path, after: Path, keys: _KeyWriter | None, step: str) -> DiffResult:
    then, now = read_plan(before), read_plan(after)
    if then is not None and now is not None:
        return _diff_plans(then, now, keys)
    if then is not None:
        RunFolder(after).read()  # if that is missing or damaged, the plan is not what is wrong
    return diff_runs(RecordedRun(before), RecordedRun(after), partial(keys, step) if keys else None)


def _diff_plans(before: PlanResult, after: PlanResult, keys: _KeyWriter | None) -> DiffResult:
    result = DiffResult()
    for name in before.runs | after.runs:
        then, now = before.runs.get(name), after.runs.get(name)
        if then is not None and now is not None and then.written is not None and now.written is not None:
            result.steps[name] = _diff(before.folder / then.folder, after.folder / now.folder, keys, name)
        elif (statuses := [None if step is None else step.status for step in (then, now)])[0] != statuses[1]:
            result.rules.append(RuleChange("setting", f"step {name}", *statuses))
    return result
