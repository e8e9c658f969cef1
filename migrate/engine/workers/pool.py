"""Workers: each runs one task at a time, and keeps what it has evaluated until it is told where to put it."""

import logging
import pickle
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from migrate.core import MigrateError
from migrate.engine.workers import processes

MAX_ATTEMPTS = 3

log = logging.getLogger("migrate")


class WorkerLost(Exception):
    """The worker died under a task. The next task finds a new one."""


class WorkerStopped(Exception):
    """The worker was stopped under a task, as on Ctrl-C. Nobody waits for that task any more."""


class Worker:
    """On its own, a thread: for a small job, or one worker, no process need start. Runs may share a worker."""

    def __init__(self, name: str) -> None:
        self.name, self._turns = name, ThreadPoolExecutor(1, "migrate-worker")

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._turns.submit(self._call, function, arguments)

    def all_see(self, paths: Collection[Path]) -> bool:
        """Whether this worker and its fellows find the same files under these paths as this process does."""
        return True

    def stop(self) -> None:
        self._turns.shutdown()

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        return function(*arguments)


class ProcessWorker(Worker):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._lock, self._stopped = threading.Lock(), False
        self._process = processes.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._process.kill()
        super().stop()
        processes.bury(self._process)

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        with self._lock:
            if self._process.poll() is not None and not self._stopped:
                processes.bury(self._process)
                self._process = processes.start()
            process = self._process
        assert process.stdin and process.stdout
        try:
            # Pickled twice, so that the thread that listens in the worker imports nothing.
            pickle.dump(pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            processes.bury(process)
            raise (WorkerStopped if self._stopped else WorkerLost) from None
        outcome, error = pickle.loads(answer)
        if error:
            raise error
        return outcome


@contextmanager
def local_workers(count: int) -> Iterator[list[Worker]]:
    workers: list[Worker] = []
    try:
        for number in range(1, count + 1):
            workers.append((Worker if count == 1 else ProcessWorker)(f"worker {number}"))
        yield workers
    finally:
        for worker in workers:
            worker.stop()


def note_loss(worker: Worker, about: object, losses: int) -> None:
    """Raises if a task that has lost so many workers is not to be tried again."""
    if losses == MAX_ATTEMPTS:
        raise MigrateError(
            f"a worker died {MAX_ATTEMPTS} times on {about}. If the system killed it for lack of memory,"
            " lower --memory or --workers, and run again with --resume."
        ) from None
    log.warning("%s died on %s. It is replaced, and the work is done again.", worker.name, about)
