"""Starts and ends the processes of local workers.

Each end of a worker's pipes belongs to one process alone, so each side sees the other die, even amid a message.
Process pools share those ends, and then wait for ever.
"""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

from migrate.engine.workers.serving import load_tasks, reuse_memory, serve

_SERVE = "from migrate.engine.workers.serving import serve; serve()"


class _Fork:
    """A copy of this process, which has the libraries loaded already and shares their memory. Used as a `Popen` is."""

    def __init__(self) -> None:
        (requests, to_worker), (from_worker, answers) = os.pipe(), os.pipe()
        self.stdin, self.stdout = os.fdopen(to_worker, "wb"), os.fdopen(from_worker, "rb")
        self.returncode: int | None = None
        self._lock, self.pid = threading.Lock(), os.fork()
        if not self.pid:
            try:
                os.setpgid(0, 0)
                for number in signal.SIGINT, signal.SIGTERM:
                    signal.signal(number, signal.SIG_DFL)
                os.dup2(requests, 0)
                os.dup2(answers, 1)
                for process in [*_early, self]:
                    _close_pipes(process)
                serve()
            finally:
                os._exit(1)
        os.close(requests)
        os.close(answers)

    def poll(self) -> int | None:
        return self.wait(os.WNOHANG)

    def kill(self) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def wait(self, options: int = 0) -> int | None:
        with self._lock:
            try:
                if self.returncode is None and (ended := os.waitpid(self.pid, options))[0]:
                    self.returncode = os.waitstatus_to_exitcode(ended[1])
            except ChildProcessError:  # whoever started this process has told the system to forget its children
                self.returncode = 0
            return self.returncode


Process = subprocess.Popen[bytes] | _Fork
_early: list[Process] = []


def start_early(count: int) -> None:
    """Processes for the next workers to take over. One that none does ends with this process.

    Only a process with one thread can be forked safely, and only on Linux. So this is for the start of a command.
    """
    reuse_memory()
    if sys.platform == "linux":
        load_tasks()
    for _ in range(count):
        _early.append(_Fork() if _can_fork() else _spawn())


def start() -> Process:
    return _early.pop() if _early else _spawn()


def bury(process: Process) -> None:
    process.kill()
    _close_pipes(process)
    process.wait()


def _can_fork() -> bool:
    with suppress(OSError):
        return sys.platform == "linux" and len([*Path("/proc/self/task").iterdir()]) == 1
    return False


def _spawn() -> subprocess.Popen[bytes]:
    """A new interpreter, so that neither a JVM is forked nor the caller's script imported again.

    In a process group of its own, since the engine decides what Ctrl-C does.
    """
    paths = os.pathsep.join(path or os.curdir for path in sys.path)
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _SERVE],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
        process_group=0 if os.name == "posix" else None,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


def _close_pipes(process: Process) -> None:
    for pipe in filter(None, [process.stdin, process.stdout]):
        with suppress(OSError):
            pipe.close()
