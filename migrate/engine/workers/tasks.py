"""What workers run. A task needs only its arguments and the run's folder, and can be repeated anywhere."""

import pickle
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import cloudpickle

from migrate.codec import load_kernels
from migrate.core import MigrateError
from migrate.engine.outcomes import Placement, SliceResult, WriteResult
from migrate.engine.output import place
from migrate.engine.partitions import Slice
from migrate.engine.slice_evaluation import SliceEvaluation, WorkerSetup, pass_over
from migrate.engine.workers.pool import Worker
from migrate.runtime import TooBig, compiled

Outcome = TypeVar("Outcome")

_MOST_SETUPS = 8


class _Memory(threading.local):
    """Only spares work: whatever is missing here is loaded or evaluated again."""

    def __init__(self) -> None:
        self.setups: dict[Path, object] = {}
        self.evaluated: dict[tuple[Path, Slice], SliceEvaluation] = {}


_memory = _Memory()


def save_setup(folder: Path, setup: object) -> Path:
    """What many tasks need. Each worker loads it once."""
    path = folder / f"setup-{uuid.uuid4().hex}.pickle"
    try:
        path.write_bytes(cloudpickle.dumps(setup))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise MigrateError(
            f"a Python function cannot be sent to the workers: {error}. Keep it self-contained."
        ) from None
    return path


def with_setup(setup: Path, function: Callable[..., Outcome], *arguments: Any) -> Outcome:
    return function(_load(setup), *arguments)


def warm_up(loops: list[str]) -> None:
    """While the engine sorts keys."""
    load_kernels()
    for text in loops:
        compiled(text)


def evaluate_slice(setup: Path, piece: Slice, passed_over: bool) -> SliceResult | None:
    """None if the slice is too big for memory."""
    try:
        if _load(setup).delta:
            evaluated, slice_evaluation = _in_delta(setup, piece)
        elif passed_over:
            return pass_over(_load(setup), piece)
        else:
            slice_evaluation = SliceEvaluation(_load(setup), piece)
            evaluated = slice_evaluation.evaluate()
        if evaluated.written:
            _memory.evaluated[setup, piece] = slice_evaluation
    except TooBig:
        return None
    return evaluated


def write_slice(setup: Path, piece: Slice, placements: list[Placement]) -> WriteResult:
    is_delta, slice_evaluation = bool(_load(setup).delta), _memory.evaluated.pop((setup, piece), None)
    if slice_evaluation is None:
        slice_evaluation = _in_delta(setup, piece)[1] if is_delta else SliceEvaluation(_load(setup), piece)
    slice_evaluation.evaluation.bounded = False  # it has its place, and can no longer be halved
    write_result = place(slice_evaluation, placements)
    if slice_evaluation.program.step_outputs and not is_delta:
        from migrate.engine.output import write_parts

        write_result.parts = write_parts(slice_evaluation, setup.parent.parent)
    return write_result


def _in_delta(setup: Path, piece: Slice) -> tuple[SliceResult, SliceEvaluation]:
    from migrate.engine.delta import evaluate_in_delta

    return evaluate_in_delta(_load(setup), piece, setup.parent.parent)


def forget_everywhere(workers: list[Worker], setup: Path) -> None:
    for worker in workers:
        with suppress(RuntimeError):  # a plan that was interrupted has stopped its workers
            worker.submit(forget, setup)


def forget(setup: Path) -> None:
    _memory.setups.pop(setup, None)
    _memory.evaluated = {key: held for key, held in _memory.evaluated.items() if key[0] != setup}


def _load(setup: Path) -> WorkerSetup:
    if setup not in _memory.setups:
        if len(_memory.setups) == _MOST_SETUPS:
            forget(next(iter(_memory.setups)))
        _memory.setups[setup] = pickle.loads(setup.read_bytes())
    return cast(WorkerSetup, _memory.setups[setup])
