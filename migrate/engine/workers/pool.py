"""Workers: each runs one task at a time, and keeps what it has evaluated until it is told where to put it."""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from migrate.core import MigrateError

MAX_ATTEMPTS = 3
_SERVE = "from migrate.engine.workers.process import serve; serve()"

# glibc would hand each partition's arrays back to the system, and have them zeroed again for the next.
_KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
_early: list[subprocess.Popen[bytes]] = []

log = logging.getLogger("migrate")


class WorkerLost(Exception):
    """The worker died under a task. The next task finds a new one."""


class WorkerStopped(Exception):
    """The worker was stopped under a task, as on Ctrl-C. Nobody waits for that task any more."""


class Worker:
    """On its own, a thread: for few rules, or one worker, no process need start. Runs may share a worker."""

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
    """A new interpreter, so that neither a JVM is forked nor the caller's script imported again.

    Each end of its pipes belongs to one process alone, so each side sees the other die, even amid a message.
    Process pools share those ends, and then wait for ever.
    """

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._lock, self._stopped = threading.Lock(), False
        self._process = _early.pop() if _early else _start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._process.kill()
        super().stop()
        _bury(self._process)

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        with self._lock:
            if self._process.poll() is not None and not self._stopped:
                _bury(self._process)
                self._process = _start()
            process = self._process
        assert process.stdin and process.stdout
        try:
            # Pickled twice, so that the thread that listens in the worker imports nothing.
            pickle.dump(pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL), process.stdin)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            _bury(process)
            raise (WorkerStopped if self._stopped else WorkerLost) from None
        outcome, error = pickle.loads(answer)
        if error:
            raise error
        return outcome


@contextmanager
def local_workers(count: int, *, threads: bool = False) -> Iterator[list[Worker]]:
    workers: list[Worker] = []
    try:
        for number in range(1, count + 1):
            workers.append((Worker if threads or count == 1 else ProcessWorker)(f"worker {number}"))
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


def start_early(count: int) -> None:
    """Processes for the next workers to take over. One that none does ends with this process."""
    _early.extend(_start() for _ in range(count if count > 1 else 0))


def _start() -> subprocess.Popen[bytes]:
    """In a process group of its own, since the engine decides what Ctrl-C does."""
    paths = os.pathsep.join(path or os.curdir for path in sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _SERVE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**_KEEP_FREED_MEMORY, **os.environ, "PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
        process_group=0 if os.name == "posix" else None,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _bury(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError), process:  # closes its pipes, and waits
        pass
    process.wait()
