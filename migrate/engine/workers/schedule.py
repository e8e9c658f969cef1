"""Hands slices to workers. Each is evaluated, given its offsets in order, written, and then finished in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from migrate.core import MigrateError
from migrate.engine.outcomes import Placement, SliceResult, WriteResult
from migrate.engine.partitions import Slice
from migrate.engine.timeline import Timed, Timeline, timed
from migrate.engine.workers import tasks
from migrate.engine.workers.pool import Worker, WorkerLost, note_loss

_MOST_HELD = 2  # by one worker: the second keeps it busy while the first waits for its place


@dataclass(eq=False)
class Work:
    piece: Slice
    passed_over: bool = False
    evaluated: SliceResult | None = None
    placements: list[Placement] | None = None
    write_result: WriteResult | None = None
    holder: Worker | None = None
    running: bool = False
    losses: int = 0


class Schedule:
    def __init__(
        self,
        setup: Path,
        workers: list[Worker],
        allocate: Callable[[SliceResult], list[Placement]],
        timeline: Timeline,
        occupied: dict[Future[None], Worker],
    ) -> None:
        """The `occupied` workers join in as they end what is left of staging."""
        self.setup, self.workers, self.allocate, self.timeline = setup, workers, allocate, timeline
        self._queue: deque[Work] = deque()
        self._busy: dict[Future[Any], tuple[Worker, Work | None]] = {
            ended: (worker, None) for ended, worker in occupied.items()
        }

    def finished(self, works: Iterable[Work]) -> Generator[Work, None, None]:
        self._queue.extend(works)
        try:
            while self._queue:
                for worker in self.workers:
                    if all(worker is not other for other, _ in self._busy.values()):
                        self._employ(worker)
                while self._queue and self._queue[0].write_result:
                    yield self._queue.popleft()
                for future in wait(self._busy, return_when=FIRST_COMPLETED).done:
                    worker, work = self._busy.pop(future)
                    if work:
                        self._receive(future, worker, work)
                self._allocate_in_order()
        except Exception:
            wait(self._busy)  # or a task could still be writing when the files are cleared away
            raise
        finally:
            tasks.forget_everywhere(self.workers, self.setup)

    def _window(self) -> list[Work]:
        return list(islice(self._queue, 4 * _MOST_HELD * len(self.workers)))

    def _employ(self, worker: Worker) -> None:
        open_work = [work for work in self._window() if not work.write_result]
        held = [work for work in open_work if work.holder is worker]
        unevaluated = [work for work in open_work if not work.evaluated]
        work = next((work for work in held if work.placements is not None), None)
        if work:
            future = worker.submit(timed, tasks.write_slice, self.setup, work.piece, work.placements)
        else:
            work = next((work for work in unevaluated if not work.running), None)
            # Everything held may be waiting for the first unevaluated slice, so that one is never refused.
            if work is None or (len(held) >= _MOST_HELD and work is not unevaluated[0]):
                return
            future = worker.submit(timed, tasks.evaluate_slice, self.setup, work.piece, work.passed_over)
        work.holder, work.running = worker, True
        self._busy[future] = worker, work

    def _receive(self, future: Future[Any], worker: Worker, work: Work) -> None:
        work.running = False
        try:
            done: Timed[Any] = future.result()
        except WorkerLost:
            work.losses += 1
            note_loss(worker, work.piece, work.losses)
            work.holder = worker if work.evaluated else None
            return
        self.timeline.task("write" if work.evaluated else "rules", worker.name, done)
        if work.evaluated:
            work.write_result, work.holder = done.outcome, None
        elif done.outcome:
            work.evaluated = done.outcome
            work.holder = worker if done.outcome.written else None
        elif len(work.piece) == 1:
            raise MigrateError(
                f"entity {work.piece.end:,}, counted in the order of the output, alone does not fit in memory."
                " Raise --memory and continue with --resume, or give it fewer records."
            )
        else:
            place = self._queue.index(work)
            del self._queue[place]
            for half in reversed(work.piece.halves()):
                self._queue.insert(place, Work(half, work.passed_over))

    def _allocate_in_order(self) -> None:
        for work in self._queue:
            if not work.evaluated:
                return
            if work.placements is None:
                work.placements = self.allocate(work.evaluated)
                work.write_result = None if work.evaluated.written else WriteResult()
