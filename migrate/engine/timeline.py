"""When each stage and task of a run happened, and how far the run has come."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:  # workers load this module, and start sooner without pydantic
    from migrate.store import RunResult, Span

Outcome = TypeVar("Outcome")

# Called with what the run is doing, how much of that is done, and of how much, if that is known.
Progress = Callable[[str, int, int | None], None]

log = logging.getLogger("migrate")


@dataclass(frozen=True)
class Timed(Generic[Outcome]):
    outcome: Outcome
    start: float
    seconds: float
    cpu: float


def timed(function: Callable[..., Outcome], *arguments: Any) -> Timed[Outcome]:
    start, cpu = time.time(), time.thread_time()
    outcome = function(*arguments)
    return Timed(outcome, start, time.time() - start, time.thread_time() - cpu)


class Timeline:
    def __init__(self, result: "RunResult", began: float, progress: Progress | None) -> None:
        self.result, self.began, self.progress = result, began, progress or (lambda *_: None)

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        start, cpu = time.time(), time.thread_time()
        self.progress(name, 0, None)
        try:
            yield
        finally:
            self.result.stages.append(
                self._span(name, Timed(None, start, time.time() - start, time.thread_time() - cpu))
            )
            log.info("%s took %.2f s", name, self.result.stages[-1].seconds)

    def task(self, name: str, worker: str | None, done: Timed[Any]) -> None:
        """Without a worker, it ran on a thread of this process."""
        self.result.tasks.append(self._span(name, done, worker))

    def own_task(self, name: str, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
        self.task(name, None, done := timed(function, *arguments))
        return done.outcome

    def _span(self, name: str, done: Timed[Any], worker: str | None = None) -> "Span":
        from migrate.store import Span

        start, seconds, cpu = (round(each, 3) for each in (done.start - self.began, done.seconds, done.cpu))
        return Span(name=name, start=start, seconds=seconds, cpu=cpu, worker=worker)
