"""Workers on a Dask cluster. Rows travel through the run's folder, which every machine sees under one path."""

import logging
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from migrate.core import VERSION, MigrateError, Place, UsageError, stamp_of
from migrate.engine.budget import PROCESS_BYTES, Budget
from migrate.engine.workers.pool import Worker, WorkerLost, WorkerStopped

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 60  # for a cluster that has no worker to get one

# On a Dask worker: a thread for each of our workers, since what a task has evaluated stays with its thread.
_lanes: dict[str, ThreadPoolExecutor] = {}


class Cluster:
    def __init__(self, client: Any, address: str) -> None:
        self.client, self.address = client, address
        self.leaving = False
        self._homes: dict[str, str] = {}  # by our worker: the Dask worker that it runs on
        self._lock = threading.Lock()

    def threads(self) -> dict[str, int]:
        """Of each Dask worker, once there is one."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not self.leaving:
            try:
                threads: dict[str, int] = self.client.nthreads() if self.client.status == "running" else {}
            except (OSError, RuntimeError, AttributeError, CancelledError):
                threads = {}
            if threads:
                return threads
            if self.client.status == "closed":
                raise MigrateError(f"the cluster's scheduler at {self.address} is gone. Continue with --resume.")
            if time.monotonic() > deadline:
                problem = f"the cluster at {self.address} has had no worker for {PATIENCE_SECONDS} seconds."
                raise MigrateError(f"{problem} Start one with `dask worker`, and continue with --resume.")
            time.sleep(0.2)
        raise WorkerStopped

    def home_of(self, name: str) -> str:
        threads = self.threads()
        with self._lock:
            if self._homes.get(name) not in threads:
                taken = Counter(self._homes.values())
                self._homes[name] = min(sorted(threads), key=lambda address: taken[address] / threads[address])
            return self._homes[name]


class ClusterWorker(Worker):
    def __init__(self, name: str, cluster: Cluster) -> None:
        super().__init__(name)
        self._cluster = cluster

    def all_see(self, paths: Collection[Path]) -> bool:
        try:
            answers = self._cluster.client.run(_stamps, list(paths), on_error="return")
        except (OSError, RuntimeError, CancelledError):  # the next task finds out what became of the cluster
            return False
        return all(answer == _stamps(paths) for answer in answers.values())

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        """The task is tied to its Dask worker, so that it is for the engine to count deaths and try again."""
        from distributed import KilledWorker

        cluster = self._cluster
        home = cluster.home_of(self.name)
        future = cluster.client.submit(_in_lane, self.name, _Call(function, arguments), workers=[home], pure=False)
        try:
            patience = 0.5
            while True:
                was_done = future.done()
                with suppress(TimeoutError):
                    outcome, error = future.result(timeout=patience)
                    break
                if home not in cluster.threads():
                    raise WorkerLost
                patience *= 2 if was_done else 1  # each try fetches the outcome anew, and the line may be slow
        except (KilledWorker, CancelledError, OSError):
            raise WorkerLost from None
        finally:
            future.release()
        if error:
            raise error
        return outcome


def _stamps(paths: Collection[Path]) -> dict[str, list[int]]:
    return {str(path): list(stamp_of(path)) for path in paths}


class _Call:
    """Dask searches the lists and tuples among a task's arguments for tasks of its own, but not this."""

    def __init__(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self.function, self.arguments = function, arguments


def _in_lane(name: str, call: _Call) -> tuple[Any, BaseException | None]:
    done = _lanes.setdefault(name, ThreadPoolExecutor(1, "migrate-lane")).submit(call.function, *call.arguments)
    return (None, error) if (error := done.exception()) else (done.result(), None)


@contextmanager
def cluster_workers(
    address: str, folder: Path, workers: int | None, memory: int | None
) -> Iterator[tuple[list[Worker], Budget]]:
    """One worker for each thread of the cluster, or `workers` if that is fewer."""
    try:
        from distributed import Client
    except ImportError:
        raise MigrateError("--cluster needs Dask. Install it: pip install 'as400-migrate[cluster]'") from None
    with ExitStack() as stack:
        logger = logging.getLogger("distributed")  # it logs a traceback for each connection that ends
        stack.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.CRITICAL + 1)
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError:
            raise UsageError(f"--cluster {address} should be a scheduler's address, as in tcp://HOST:8786.") from None
        except OSError:
            raise MigrateError(f"no Dask scheduler answers at {address}. Check that it runs there.") from None
        stack.callback(client.close, timeout=2)
        cluster = Cluster(client, address)
        threads = cluster.threads()
        _check_workers(client, folder)
        count = min(sum(threads.values()), workers or sum(threads.values()))
        pool: list[Worker] = [ClusterWorker(f"worker {number}", cluster) for number in range(1, count + 1)]
        for worker in pool:
            stack.callback(worker.stop)
        stack.callback(setattr, cluster, "leaving", True)
        yield pool, _budget(client, count, memory)


def _check_workers(client: Any, folder: Path) -> None:
    token = folder / f".cluster-{uuid.uuid4().hex}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        token.touch()
    except OSError as error:
        raise MigrateError(f"cannot be written: {error.strerror}. Choose another --out.", Place(folder)) from None

    def look() -> tuple[str | None, bool]:  # a local function is sent as code, so it runs where migrate is missing
        try:
            from migrate.core import VERSION as found
        except ImportError:
            return None, token.exists()
        return found, token.exists()

    try:
        answers = client.run(look, on_error="ignore")
    finally:
        token.unlink()
    for address, (version, sees) in sorted(answers.items()):
        if version != VERSION:
            has = f"migrate {version}" if version else "no migrate"
            raise MigrateError(f"the Dask worker at {address} has {has}. Install migrate {VERSION} there.")
        if not sees:
            raise MigrateError(f"the Dask worker at {address} cannot see {folder}. Choose a shared folder as --out.")


def _budget(client: Any, count: int, memory: int | None) -> Budget:
    """--memory is for this machine, which sorts and indexes keys. A partition must fit the smallest Dask worker."""
    here = Budget.of(memory, 1)
    described = client.scheduler_info(n_workers=-1)["workers"].values()
    # Dask pauses a worker at 80% of its limit.
    shares = [
        (each["memory_limit"] * 3 // 4 - PROCESS_BYTES) // each["nthreads"]
        for each in described
        if each["memory_limit"]
    ]
    return Budget.of_spare(min([here.spare, *(share * count for share in shares)]), count)
