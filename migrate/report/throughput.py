"""How fast a run went, for the terminal and the page alike."""

from collections import defaultdict
from dataclasses import dataclass

from migrate.engine import MAIN_STAGE, PROJECTED_CORES, Workload
from migrate.report.wording import duration
from migrate.store import RunResult, Span


@dataclass(frozen=True)
class Throughput:
    """The first three are per second of the whole run."""

    rows: float
    records: float
    megabytes: float
    stages: dict[str, float]  # seconds
    workers: dict[str, float]  # the share of partitioning and the main stage in which each was busy
    projection: str | None


def with_compiling(stages: list[Span]) -> list[Span]:
    """A run does not record this stage, which is all that comes before its first."""
    return [*(Span(name="compile", start=0, seconds=first.start) for first in stages[:1]), *stages]


def throughput_of(result: RunResult) -> Throughput:
    seconds = max(result.seconds, 0.001)
    stages = {stage.name: stage.seconds for stage in with_compiling(result.stages)}
    busy: dict[str, float] = defaultdict(float)
    employed = sum(stage.seconds for stage in result.stages if stage.name in ("partition", MAIN_STAGE))
    for task in result.tasks:
        if task.worker:
            busy[task.worker] += task.seconds / max(employed, 0.001)
    return Throughput(
        rows=sum(source_ledger.read for source_ledger in result.sources.values()) / seconds,
        records=sum(record.count for record in result.records) / seconds,
        megabytes=sum(file.bytes for file in result.files) / 1e6 / seconds,
        stages=stages,
        workers={name: min(share, 1) for name, share in sorted(busy.items())},
        projection=projection_of(Workload.of(result)),
    )


def projection_of(workload: Workload | None) -> str | None:
    if workload is None:
        return None
    times = ", ".join(
        f"{cores} cores {duration(workload.seconds(cores))} ({workload.speed_up(cores):.1f}x one core)"
        for cores in PROJECTED_CORES
    )
    return f"{times}. {workload.unspreadable:.0%} cannot be spread over cores, mostly {workload.limit}."
