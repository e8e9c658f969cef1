"""The command line, as `cli("run", mapping, cwd=folder, env={...})`. The result is a CompletedProcess."""

import gc
import io
import logging
import os
import signal
import subprocess
import sys
import threading
from contextlib import ExitStack, chdir
from unittest.mock import Mock, patch

import pytest

from migrate.cli import main


def _in_a_new_process(arguments, environment, cwd):
    command = [sys.executable, "-m", "migrate", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=environment, cwd=cwd, timeout=300)


def _in_this_process(arguments, environment, cwd):
    status, stdout, stderr = 0, io.StringIO(), io.StringIO()
    with ExitStack() as stack:
        stack.enter_context(chdir(cwd))
        stack.enter_context(patch.dict(os.environ, environment))
        streams = {"stdin": io.StringIO(), "stdout": stdout, "stderr": stderr}
        stack.enter_context(patch.multiple(sys, argv=["migrate", *arguments], **streams))
        # pytest catches these, and a user would see them on standard error.
        stack.enter_context(patch.object(logging.root, "handlers", []))
        stack.enter_context(patch.object(threading, "excepthook", threading.__excepthook__))
        stack.enter_context(patch.object(sys, "unraisablehook", sys.__unraisablehook__))
        # A command sets these for a process that is about to end.
        stack.enter_context(patch.multiple(gc, freeze=Mock(), set_threshold=Mock(), disable=Mock()))
        for number in signal.SIGINT, signal.SIGTERM:
            stack.callback(signal.signal, number, signal.getsignal(number))
        try:
            main()
        except SystemExit as ending:
            status = ending.code or 0
    return subprocess.CompletedProcess(arguments, status, stdout.getvalue(), stderr.getvalue())


def _command_line(start):
    def run(*arguments, env=None, cwd="."):
        done = start(list(map(str, arguments)), {**os.environ, "COLUMNS": "160", **(env or {})}, cwd)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def cli():
    return _command_line(_in_this_process)


@pytest.fixture(scope="session")
def cli_process():
    """For a test of what only a new process shows: its start, its end, its imports, or all that Java prints."""
    return _command_line(_in_a_new_process)
