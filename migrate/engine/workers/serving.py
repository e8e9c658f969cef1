"""The main loop of a worker's process: tasks come in on standard input, and outcomes go out on standard output."""

import gc
import os
import pickle
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from queue import SimpleQueue
from typing import BinaryIO

from migrate.core import keep_freed_memory


def serve() -> None:
    reuse_memory()
    if hasattr(os, "nice"):
        os.nice(5)  # every worker waits on the engine, which starts up and lays out alone
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # A user's function may print, or read.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    waiting: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    gc.disable()  # imports make many objects and no garbage
    load_tasks()  # while the engine starts up
    import_module("migrate.codec").load_kernels()
    gc.freeze()
    gc.set_threshold(50_000)
    gc.enable()
    with suppress(OSError):
        while True:
            pickle.dump(_answer(waiting.get()), answers)
            answers.flush()
    os._exit(1)


def reuse_memory() -> None:
    """Or each partition's arrays would be handed back to the system, and zeroed again for the next."""
    keep_freed_memory(block=2**25, in_all=2**27)


def load_tasks() -> None:
    for module in "engine.workers.tasks", "engine.staging.linking", "sources.records.batches":
        import_module(f"migrate.{module}")


def _listen(requests: BinaryIO, waiting: SimpleQueue[bytes]) -> None:
    """The pipe ends with the engine's process, however that ends, and this process goes with it."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(1)


def _answer(request: bytes) -> bytes:
    try:
        function, arguments = pickle.loads(request)
        return pickle.dumps((function(*arguments), None), pickle.HIGHEST_PROTOCOL)
    except Exception as error:
        story = traceback.format_exc()
        error.add_note(f"In the worker:\n{story}")
        with suppress(Exception):
            pickle.loads(answer := pickle.dumps((None, error)))
            return answer
        return pickle.dumps((None, RuntimeError(story)))
