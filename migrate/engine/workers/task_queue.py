"""Hands tasks that need no order to whichever worker is free."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from itertools import count
from queue import SimpleQueue
from typing import Any, TypeVar

from migrate.engine.timeline import Timed, Timeline, timed
from migrate.engine.workers.pool import Worker, WorkerLost, note_loss

Outcome = TypeVar("Outcome")


class TaskQueue(AbstractContextManager["TaskQueue"]):
    def __init__(self, workers: list[Worker], timeline: Timeline) -> None:
        self.workers, self._timeline = workers, timeline
        self._threads, self._free = ThreadPoolExecutor(len(workers), "migrate-queue"), SimpleQueue[Worker]()
        self._taken: dict[Worker, Future[None]] = {}
        for worker in workers:
            self._free.put(worker)

    def submit(self, name: str, about: str, function: Callable[..., Outcome], *arguments: Any) -> Future[Outcome]:
        """`name` is its kind, on the run's timeline, and `about` is for messages."""
        in_context = copy_context().run  # which says to which step's log a warning goes
        return self._threads.submit(in_context, self._run, name, about, function, arguments)

    def occupied(self) -> dict[Future[None], Worker]:
        """The workers that are at a task now, by the end of that task."""
        return {ended: worker for worker, ended in self._taken.copy().items() if not ended.done()}

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """After an error, no task may still be writing when the files are cleared away. Ctrl-C waits for nothing."""
        self._threads.shutdown(wait=kind is None or issubclass(kind, Exception), cancel_futures=True)

    def _run(self, name: str, about: str, function: Callable[..., Outcome], arguments: tuple[Any, ...]) -> Outcome:
        worker = self._free.get()
        ended = self._taken[worker] = Future()
        try:
            for losses in count(1):
                try:
                    done: Timed[Outcome] = worker.submit(timed, function, *arguments).result()
                    break
                except WorkerLost:
                    note_loss(worker, about, losses)
            self._timeline.task(name, worker.name, done)
            return done.outcome
        finally:
            self._free.put(worker)
            ended.set_result(None)
