"""What `status` gives back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from migrate.audit.diff import comparison_database
from migrate.audit.history.figures import RunFigures, RunReader
from migrate.audit.history.root_causes import CauseTracker, RootCause


@dataclass
class StatusResult:
    runs: list[RunFigures]  # in the order in which they started
    causes: list[RootCause]
    notices: list[str]
    page: Path | None = None
    notes: Path | None = None  # the workbook of owners and notes

    @property
    def amounts(self) -> list[str]:
        """The names of the reconciled amounts."""
        return list(dict.fromkeys(name for run in self.runs for name in run.rejected_amounts))

    @property
    def trends(self) -> Counter[str]:
        return Counter(each.trend for each in self.causes)


def follow_runs(folders: Sequence[Path]) -> StatusResult:
    reader = RunReader()
    runs = sorted(map(reader.read, folders), key=lambda run: run.figures.started)
    names = Counter(run.figures.name for run in runs)
    for figures in (run.figures for run in runs if names[run.figures.name] > 1):
        figures.name = f"{figures.folder.parent.name}/{figures.name}"
    recorded = [each for run in runs for step in run.steps.values() for each in step.runs.values()]
    hidden = {each.name for run in recorded for each in run.result.reconciliations if each.sensitive}
    for run in runs:  # one from before an amount was called sensitive must not show it either
        for name in hidden:
            run.figures.rejected_amounts.pop(name, None)
            run.figures.refused_amounts.pop(name, None)
    notices = reader.notices + [f"The amount {name} is sensitive, so it is left out." for name in sorted(hidden)]
    with comparison_database() as database:
        return StatusResult([run.figures for run in runs], CauseTracker(database, runs).follow(), notices)
