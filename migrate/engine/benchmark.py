"""Runs of a sample with more and more workers, from which the time of the full run is projected."""

import shutil
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median

from migrate.core import MigrateError
from migrate.engine.budget import Budget
from migrate.engine.partitions import Partitions
from migrate.engine.projection import MAIN_STAGE, SLICE_TASKS, Workload
from migrate.engine.run import RunSettings, run_job
from migrate.engine.staging import copy_live_tables
from migrate.engine.timeline import Progress
from migrate.functions import PythonCode
from migrate.runtime import CrossReference, Inputs, Job, load_job
from migrate.sources import Extraction, Snapshot, Source
from migrate.store import RunFolder, RunResult, Span

_EVERY_COUNT_UP_TO = 4  # beyond it, the number of workers doubles
_LEAST_ROUNDS = 3  # partitions for each worker, of which the first is slower


@dataclass(frozen=True)
class Timing:
    """`seconds` are those projected for the full run, by stage: extraction, partitioning, rules and writing."""

    workers: int
    sample: int  # driving rows whose rules were evaluated and whose records were written
    seconds: dict[str, float]
    total: float  # with the start
    workload: Workload | None  # of the full run, for machines with other numbers of cores

    @property
    def limiting(self) -> str:
        return max(self.seconds, key=self.seconds.__getitem__)


@dataclass(frozen=True)
class BenchResult:
    source: str  # the driving source
    rows: int
    trials: list[Timing]
    cores: int
    left_out: list[str]  # what the projection does not cover
    python_code: list[PythonCode]

    @property
    def best(self) -> Timing:
        return min(self.trials, key=lambda trial: trial.total)


class _Sampler:
    """Whole partitions from all over the source, so that each task is as large as in the full run."""

    def __init__(self, rows: int, workers: int) -> None:
        self.wanted, self.workers = rows, workers
        self.taken = 0

    def __call__(self, partitions: Partitions) -> Partitions:
        slices = [piece for piece in partitions.slices if not piece.top]
        rounds = max(-(-self.wanted // (partitions.size * self.workers)), _LEAST_ROUNDS)
        count = min(rounds * self.workers, len(slices))
        chosen = [slices[number * len(slices) // count] for number in range(count)]
        self.taken = sum(map(len, chosen))
        return replace(partitions, slices=chosen)


class _Enough(Exception):
    pass


class Benchmark:
    def __init__(self, path: Path, inputs: Inputs, scratch: Path, sample: int, progress: Progress | None) -> None:
        self.path, self.inputs, self.scratch, self.sample = path, inputs, scratch, sample
        self.progress = progress or (lambda *_: None)

    def run(self, budgets: list[Budget], cores: int) -> BenchResult:
        copies, trials, rows = RunFolder(self.scratch / "copies"), [], 0
        began = time.time()
        with load_job(self.path, self.inputs) as job:
            start = time.time() - began
            tables = {name: source for name, source in job.sources.items() if source.origin}
            # Children can be anywhere in their table, so entities are whole only in a whole copy.
            copied = self._copy(tables, copies, budgets[-1])
            live = {name: source for name, source in tables.items() if not isinstance(source, Snapshot)}
            for budget in budgets:
                hosts = sum(self._extraction(source, copied[name], budget) for name, source in live.items())
                sampler = _Sampler(self.sample, budget.workers)
                result = self._trial(replace(self.inputs, saved=copies.snapshot), budget, sampler)
                rows = result.sources[job.program.root.rows.source].read
                scale = rows / max(sampler.taken, 1)
                seconds = _projected(result, scale)
                seconds["extraction"] += hosts
                workload = Workload.of(result, scale, start + hosts)
                trials.append(Timing(budget.workers, sampler.taken, seconds, start + sum(seconds.values()), workload))
        left_out = list(_left_out(job, len(live) < len(tables)))
        return BenchResult(job.program.root.rows.source, rows, trials, cores, left_out, job.python_code)

    def _copy(self, tables: dict[str, Source], copies: RunFolder, budget: Budget) -> dict[str, Source]:
        counts: Counter[str] = Counter()

        def note(name: str, rows: int) -> None:
            counts[name] += rows
            self.progress(f"copy {tables[name].schema.name}", counts[name], None)

        extractions = {
            source: Extraction(copies.snapshot(name), budget.workers, partial(note, name))
            for name, source in tables.items()
        }
        live = copy_live_tables(extractions)
        return {name: live.get(source) or source.snapshot(extractions[source]) for name, source in tables.items()}

    def _extraction(self, source: Source, copy: Source, budget: Budget) -> float:
        """The wait for a table's first rows, and then the pace of a sample kept up to its last."""
        from migrate.sources import MomentProof

        assert isinstance(copy, Snapshot)
        rows, readings = copy.row_count, 2 if copy.facts().get("moment_proved_by") == MomentProof.SECOND_READING else 1
        folder, began = self.scratch / "table", time.time()
        arrivals: list[tuple[float, int]] = []
        self.progress(f"{_workers(budget)}: extract {source.schema.name}", 0, None)

        def note(count: int) -> None:
            arrivals.append((time.time(), count))
            later = sum(count for _, count in arrivals[budget.workers :])
            if later >= self.sample and rows > 2 * later:
                raise _Enough

        try:
            with suppress(_Enough):
                source.snapshot(Extraction(folder, budget.workers, note))
                return time.time() - began
        finally:
            shutil.rmtree(folder, ignore_errors=True)
        # The first batch of each connection comes at about the same moment, and tells nothing of the pace.
        first, later = arrivals[budget.workers - 1][0], sum(count for _, count in arrivals[budget.workers :])
        return readings * (first - began + (arrivals[-1][0] - first) * rows / later)

    def _trial(self, inputs: Inputs, budget: Budget, sampler: _Sampler) -> RunResult:
        def progress(stage: str, done: int, total: int | None) -> None:
            self.progress(f"{_workers(budget)}: {stage}", done, total)

        folder = RunFolder(self.scratch / "trial")
        settings = RunSettings(budget.workers, budget=budget, progress=progress, sample=sampler)
        with load_job(self.path, inputs) as job, folder.claimed():
            for number, source in enumerate(job.sources.values()):
                if isinstance(source, CrossReference):
                    source.rehearse_in(folder.path / f"keys-{number}.csv")
            result = run_job(job, folder, settings, time.time())
        shutil.rmtree(folder.path, ignore_errors=True)
        if result.problems:
            raise MigrateError("\n".join(result.problems).replace(", and continue with --resume", ""))
        return result


def worker_counts(most: int) -> list[int]:
    doubled = [2**power for power in range(most.bit_length())]
    return sorted({*range(1, min(most, _EVERY_COUNT_UP_TO) + 1), *doubled, most})


def _projected(result: RunResult, scale: float) -> dict[str, float]:
    """Rules and writing take turns in each worker, so their stage is shared out by the time spent on each."""
    stages = {stage.name: stage for stage in result.stages}
    main, tasks = stages[MAIN_STAGE], [task for task in result.tasks if task.name in SLICE_TASKS]
    first = min((task.start for task in tasks), default=main.start)
    busy = sum(task.seconds for task in tasks)
    rules = sum(task.seconds for task in tasks if task.name == "rules") / busy if busy else 1
    warming = _warming(tasks) / result.workers
    working = warming + max(main.start + main.seconds - first - warming, 0) * scale
    return {
        "extraction": stages["extract"].seconds,
        "partitioning": stages["partition"].seconds + max(first - main.start, 0),
        "rules": working * rules,
        "writing": working * (1 - rules),
    }


def _warming(tasks: list[Span]) -> float:
    """What the workers' first tasks take beyond their later ones. A full run pays that only once."""
    series = defaultdict(list)
    for task in tasks:
        series[task.worker, task.name].append(task.seconds)
    return sum(max(first - median(later), 0) for first, *later in series.values() if later)


def _workers(budget: Budget) -> str:
    return "1 worker" if budget.workers == 1 else f"{budget.workers} workers"


def _left_out(job: Job, from_snapshot: bool) -> Iterator[str]:
    if from_snapshot:
        yield "extraction from the host, since --snapshot stood in for it"
    for target in job.program.targets:
        if target.writes_tables:
            yield f"turning the records of target {target.name} into {target.format} tables"
