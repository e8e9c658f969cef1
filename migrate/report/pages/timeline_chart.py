"""The geometry of a run's timeline: a lane for the stages, and one for each worker."""

from collections import defaultdict
from dataclasses import dataclass

from migrate.report.throughput import with_compiling
from migrate.report.wording import duration
from migrate.store import RunResult, Span

WIDTH = 1000
MOST_WORKERS = 32
_LANE = 15
_FINEST = 1.0  # tasks that lie closer together than this on the chart are drawn as one
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 21600, 86400)
_MOST_TICKS = 9


@dataclass(frozen=True)
class Bar:
    name: str
    left: float
    width: float


@dataclass(frozen=True)
class Chart:
    stages: list[Bar]
    workers: dict[str, dict[str, str]]  # for each kind of task, an SVG path
    workers_left_out: int
    ticks: list[tuple[float, str]]


def timeline_chart(result: RunResult) -> Chart:
    seconds = max(result.seconds, 0.001, *(span.start + span.seconds for span in result.stages))
    lanes: dict[str, list[Span]] = defaultdict(list)
    for task in result.tasks:
        if task.worker:
            lanes[task.worker].append(task)
    names = sorted(lanes, key=lambda name: (len(name), name))
    return Chart(
        _bars(with_compiling(result.stages), WIDTH / seconds),
        {name: _paths(_bars(lanes[name], WIDTH / seconds)) for name in names[:MOST_WORKERS]},
        len(names[MOST_WORKERS:]),
        time_ticks(seconds, WIDTH),
    )


def _bars(spans: list[Span], scale: float) -> list[Bar]:
    edges: dict[str, list[list[float]]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        left, right = span.start * scale, (span.start + span.seconds) * scale
        if (earlier := edges[span.name]) and left - earlier[-1][1] < _FINEST:
            earlier[-1][1] = max(earlier[-1][1], right)
        else:
            earlier.append([left, right])
    return [
        Bar(name, round(left, 1), round(max(right - left, 0.5), 1)) for name in edges for left, right in edges[name]
    ]


def _paths(bars: list[Bar]) -> dict[str, str]:
    parts = defaultdict(list)
    for bar in bars:
        parts[bar.name].append(f"M{bar.left} 0h{bar.width}v{_LANE}H{bar.left}z")
    return {name: "".join(each) for name, each in parts.items()}


def time_ticks(seconds: float, width: float) -> list[tuple[float, str]]:
    """Round moments for an axis of that width, each with its place. The last leaves room for its label."""
    step = next((each for each in _TICK_SECONDS if seconds / each < _MOST_TICKS), seconds / _MOST_TICKS)
    moments = [number * step for number in range(int(0.96 * seconds / step) + 1)]
    return [(round(width * moment / seconds, 2), duration(moment)) for moment in moments]
