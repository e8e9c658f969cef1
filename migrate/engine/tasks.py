"""What workers run. A task needs only its arguments and the run's folder, and can be repeated anywhere."""

import pickle
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from migrate.codec.jit import load_kernels
from migrate.engine.judging import Judging
from migrate.engine.outcomes import Judged, Placed, Placement
from migrate.engine.partitions import Partitions, Slice
from migrate.engine.placing import place
from migrate.rules.native.loop import compiled
from migrate.rules.runtime.workbench import TooBig, Workbench

Outcome = TypeVar("Outcome")

_MOST_SETUPS = 8


@dataclass(frozen=True)
class Timed(Generic[Outcome]):
    outcome: Outcome
    start: float
    seconds: float


class _Memory(threading.local):
    """Only spares work: whatever is missing here is loaded or evaluated again."""

    def __init__(self) -> None:
        self.setups: dict[Path, tuple[Workbench, Partitions]] = {}
        self.judged: dict[tuple[Path, Slice], Judging] = {}


_memory = _Memory()


def warm_up(loops: list[str]) -> None:
    """While the engine still stages rows."""
    load_kernels()
    for text in loops:
        compiled(text)


def judge_slice(setup: Path, piece: Slice, passed_over: bool) -> Timed[Judged | None]:
    """The outcome is None if the slice is too big for memory."""
    start, judged = time.time(), None
    try:
        judging = Judging(*_load(setup), piece)
        judged = judging.passed_over() if passed_over else judging.judge()
        if judged.written:
            _memory.judged[setup, piece] = judging
    except TooBig:
        pass
    return Timed(judged, start, time.time() - start)


def place_slice(setup: Path, piece: Slice, placements: list[Placement]) -> Timed[Placed]:
    start = time.time()
    judging = _memory.judged.pop((setup, piece), None) or Judging(*_load(setup), piece)
    judging.evaluation.bounded = False  # it has its place, and can no longer be halved
    placed = place(judging, placements)
    if judging.program.handovers:
        from migrate.engine.handover import write_parts

        placed.parts = write_parts(judging, setup.parent.parent)
    return Timed(placed, start, time.time() - start)


def forget(setup: Path) -> None:
    _memory.setups.pop(setup, None)
    _memory.judged = {key: judging for key, judging in _memory.judged.items() if key[0] != setup}


def _load(setup: Path) -> tuple[Workbench, Partitions]:
    if setup not in _memory.setups:
        if len(_memory.setups) == _MOST_SETUPS:
            forget(next(iter(_memory.setups)))
        _memory.setups[setup] = pickle.loads(setup.read_bytes())
    return _memory.setups[setup]
