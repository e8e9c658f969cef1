"""How a run shares out its memory."""

import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from migrate.core import UsageError, cores

MIB = 2**20
PROCESS_BYTES = 210 * MIB  # a worker's Python and libraries, before any row
TRANSIT_BYTES = 170 * MIB  # the batches on their way from a source to the partitions
ENGINE_BYTES = 240 * MIB + TRANSIT_BYTES  # it has the compiler too
JAVA_BYTES = 200 * MIB
LEAST_PARTITION_BYTES = 24 * MIB
MOST_PARTITION_BYTES = 400 * MIB  # larger partitions are no faster
MAX_WORKERS = 256

# A partition's rules take about this many times the memory of its stored rows: without an `each`, and with one.
_GROWTH, _GROWTH_WITH_LISTS = 12, 40


@dataclass(frozen=True)
class Budget:
    workers: int
    partition: int  # for one partition; a worker holds two at most
    staging: int  # for the sort and the index of parents, which send rows to partitions
    spare: int = 0  # what the processes leave for rows, in all

    @classmethod
    def of(cls, memory: int | None, workers: int | None) -> Self:
        total = memory or machine_memory() // 2
        engine = ENGINE_BYTES + (JAVA_BYTES if "jpype" in sys.modules else 0)
        if workers is None:  # workers with the least partitions would be slower than fewer with more
            room = (total - engine) // (PROCESS_BYTES + 6 * LEAST_PARTITION_BYTES)
            workers = max(min(cores(), room, MAX_WORKERS), 1)
        if not 1 <= workers <= MAX_WORKERS:
            raise UsageError(f"--workers should be from 1 to {MAX_WORKERS}.")
        processes = engine + (workers * PROCESS_BYTES if workers > 1 else 0)
        least = processes + (2 * workers + 2) * LEAST_PARTITION_BYTES
        if memory and memory < least:
            needs = "a run needs" if workers == 1 else f"{workers} workers need"
            raise UsageError(f"{needs} --memory {least // MIB}MiB or more. Raise it{', or use fewer' * (workers > 1)}.")
        return cls.of_spare(max(total, least) - processes, workers)

    @classmethod
    def of_spare(cls, spare: int, workers: int) -> Self:
        partition = min(max(spare // (2 * workers + 2), LEAST_PARTITION_BYTES), MOST_PARTITION_BYTES)
        return cls(workers, partition, min(max(spare // 3, 2 * LEAST_PARTITION_BYTES), 512 * MIB), spare)

    @property
    def most_runs(self) -> int:
        """How many steps of a plan can share this budget."""
        each = TRANSIT_BYTES + (2 * self.workers + 2) * LEAST_PARTITION_BYTES
        return max((self.spare + TRANSIT_BYTES) // each, 1)

    @property
    def stagers(self) -> int:
        """How many workers can have batches in transit at once."""
        return min(max(self.spare, 0) // TRANSIT_BYTES + 1, self.workers)

    def shared_by(self, runs: int) -> Self:
        return self.of_spare((self.spare - (runs - 1) * TRANSIT_BYTES) // runs, self.workers)

    def entities_per_partition(self, entities: int, stored_bytes: int, has_lists: bool) -> int:
        """Few enough to fit, and to give every worker several partitions."""
        fitting = self.partition // (_GROWTH_WITH_LISTS if has_lists else _GROWTH) * entities // max(stored_bytes, 1)
        shared_out = -(-entities // (4 * self.workers)) if self.workers > 1 else entities
        return max(min(fitting, max(shared_out, 100)), 1) if entities else 10_000


def is_small(stored_bytes: int, limit: int | None) -> bool:
    """Whether starting processes would take longer than the work. Under a low limit, that is only the staging."""
    return stored_bytes < (128 if limit is not None and limit <= 10_000 else 16) * MIB


def machine_memory() -> int:
    import psutil

    total = psutil.virtual_memory().total
    with suppress(OSError, ValueError):
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return total
