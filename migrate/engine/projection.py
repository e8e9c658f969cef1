"""How long a run would take with more cores, worked out from the CPU time of its tasks."""

from dataclasses import dataclass
from typing import Self

from migrate.store import RunResult

PROJECTED_CORES = (8, 32)
MAIN_STAGE = "rules and writing"
SLICE_TASKS = ("rules", "write")


@dataclass(frozen=True)
class Workload:
    """In seconds of one core."""

    serial: float  # compiling, extracting, sorting and indexing keys, and finishing
    staging: float  # what the workers share of it
    main: float  # all of the main stage, in the workers and beside them
    one_slice: float  # from its first rule to its bytes
    # The main stage's threads that no other can help, by what they do. Each begins once the first slice is written.
    chains: dict[str, float]
    largest_source: float  # its checksum, which may go on until the main stage ends

    @classmethod
    def of(cls, result: RunResult, scale: float = 1, elsewhere: float = 0) -> Self | None:
        """None unless the run did all of its work itself, and recorded its CPU time.

        For a sample: the main stage is `scale` times as much in full, and `elsewhere` is serial work that it left out.
        """
        stages = [stage for stage in result.stages if stage.name == MAIN_STAGE and stage.cpu is not None]
        if not stages or result.resumed or result.problems:
            return None

        def cpu(*names: str) -> list[float]:
            return [span.cpu or 0 for span in [*result.stages, *result.tasks] if span.name in names]

        # Other stages may wait, for a host or a database, and no core shortens that.
        waited = sum(stage.seconds for stage in result.stages if stage.name not in ("partition", MAIN_STAGE))
        chains = {"the load file's checksum": "hash", "flushing to disk": "flush", "the ledger": MAIN_STAGE}
        return cls(
            serial=elsewhere + result.stages[0].start + waited + sum(cpu("partition")),
            staging=sum(cpu("keys", "regroup", "total", "links", "checksum")) + max(cpu("warm-up"), default=0),
            main=scale * sum(cpu(*SLICE_TASKS, *chains.values())),
            one_slice=sum(cpu(*SLICE_TASKS)) / max(len(cpu("write")), 1),
            chains={what: scale * sum(cpu(name)) for what, name in chains.items()},
            largest_source=max(cpu("checksum"), default=0),
        )

    def seconds(self, cores: float) -> float:
        """If the disk keeps up."""
        main = max(self.main / cores, min(self.one_slice + max(self.chains.values()), self.main))
        return self.serial + max(self.staging / cores + main, self.largest_source)

    def speed_up(self, cores: float) -> float:
        return self.seconds(1) / self.seconds(cores)

    @property
    def unspreadable(self) -> float:
        """The share of one core's time that is left with any number of cores."""
        return 1 / self.speed_up(float("inf"))

    @property
    def limit(self) -> str:
        """The largest part of that."""
        parts = {"starting, extracting and finishing": self.serial, "one partition": self.one_slice}
        parts |= {**self.chains, "a source's checksum": self.largest_source}
        return max(parts, key=parts.__getitem__)
