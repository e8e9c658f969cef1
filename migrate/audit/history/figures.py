"""One run of a mapping or a plan, in the figures that are followed from run to run."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import MAX_PREC, Decimal, localcontext
from pathlib import Path

from migrate.audit.recorded_run import RecordedRun
from migrate.core import MigrateError
from migrate.store import (
    RunFolder,
    RunResult,
    accounted_ledgers,
    outdated_feedback,
    read_feedback,
    read_run,
    total_counts,
)


@dataclass
class RunFigures:
    """The counts are of all sources whose rows have fates, and None if the run never settled those."""

    name: str
    folder: Path
    started: datetime  # for a run that could not start, when it said so
    status: str
    rehearsal: list[str]  # why its load cannot be accepted
    limit: int | None
    seconds: float
    final: bool = False
    read: int | None = None
    written: int | None = None
    unchanged: int | None = None  # in a delta
    filtered: int | None = None
    rejected: int | None = None
    refused: int | None = None  # by the target; None without feedback
    rejected_amounts: dict[str, Decimal] = field(default_factory=dict)  # by the reconciliation's name
    refused_amounts: dict[str, Decimal] = field(default_factory=dict)
    coverage: float | None = None  # the share of the fields that have rules, from 0 to 1
    is_whole: bool = False  # every row of every step has its fate, and there was no --limit

    def held_back(self, name: str) -> Decimal | None:
        """What is rejected or refused of a reconciled amount."""
        if name not in self.rejected_amounts:
            return None
        with localcontext(prec=MAX_PREC):
            return self.rejected_amounts[name] + self.refused_amounts.get(name, 0)


@dataclass(frozen=True)
class StepRuns:
    """A mapping's run, or those of one step of a plan."""

    runs: dict[str, RecordedRun]  # those that settled their rows, by the label of the `for_each` item
    is_whole: bool


@dataclass(frozen=True)
class PastRun:
    figures: RunFigures
    steps: dict[str, StepRuns]  # a mapping's has no name


class RunReader:
    def __init__(self) -> None:
        self.notices: list[str] = []
        self._coverages: dict[object, Counter[bool]] = {}  # binding a mapping takes longer than all the rest

    def read(self, folder: Path) -> PastRun:
        result = read_run(folder)
        started = result.started or datetime.fromtimestamp(RunFolder(folder).result_file.stat().st_mtime, UTC)
        figures = RunFigures(
            folder.name, folder, started, result.status, result.rehearsal, result.limit, result.seconds, result.final
        )
        parts: dict[str, dict[str, RunResult | None]] = {}
        if isinstance(result, RunResult):
            parts[""] = {"": result}
        else:
            for name, step in result.steps.items():
                parts[name] = {
                    label: None if item.written is None else RunFolder(folder / item.folder).earlier()
                    for label, item in (step.items or {"": step}).items()
                    if not (item.status == "skipped" and item.skip_ok)
                }
        steps = {name: self._step(items, result.limit) for name, items in parts.items()}
        self._add_up(figures, [each for items in parts.values() for each in items.values() if each is not None])
        self._add_coverage(figures, [run for step in steps.values() for run in [*step.runs.values()][:1]])
        figures.is_whole = figures.read is not None and all(steps[name].is_whole for name in parts if parts[name])
        return PastRun(figures, steps)

    def _step(self, items: dict[str, RunResult | None], limit: int | None) -> StepRuns:
        runs = {}
        for label, result in items.items():
            if result is not None and accounted_ledgers(result):
                try:
                    run = RecordedRun(result.folder)
                    run.folder.rejects.stat()
                    runs[label] = run
                except (MigrateError, OSError):
                    self.notices.append(f"{result.folder} lacks rejects.csv or audit/, so only its counts are used.")
        limits = {limit, *(run.result.limit for run in runs.values())}
        return StepRuns(runs, 0 < len(runs) == len(items) and limits == {None})

    def _add_up(self, figures: RunFigures, results: list[RunResult]) -> None:
        vars(figures).update(total_counts([each for result in results for each in accounted_ledgers(result).values()]))
        for result in results:
            feedback = read_feedback(result)
            if feedback.files:
                figures.refused = (figures.refused or 0) + sum(feedback.rows.values())
            if outdated_feedback(result):
                self.notices.append(f"{result.folder} has feedback on an earlier run's files, which is not counted.")
            with localcontext(prec=MAX_PREC):
                for each in (each for each in result.reconciliations if not each.sensitive):
                    figures.rejected_amounts[each.name] = figures.rejected_amounts.get(each.name, 0) + each.rejected
                for name, amount in ((each.name, each.amount) for each in feedback.amounts):
                    if amount is not None:
                        figures.refused_amounts[name] = figures.refused_amounts.get(name, 0) + amount

    def _add_coverage(self, figures: RunFigures, runs: list[RecordedRun]) -> None:
        fields: Counter[bool] = Counter()
        with suppress(MigrateError, OSError):
            for run in runs:
                files = [run.audit.mapping, *map(run.audit.protocol, range(len(run.inputs.targets)))]
                if (key := tuple(path.read_bytes() for path in files)) not in self._coverages:
                    rules = (rule for entry in run.mapping.entries for rule in entry.fields.values())
                    self._coverages[key] = Counter(rule.status in ("rule", "constant") for rule in rules)
                fields += self._coverages[key]
            figures.coverage = fields[True] / fields.total() if fields else None
