"""`pytest --quick` leaves out the tests that are marked `server`, `browser` or `slow`.

A test gets a mark from its fixtures, or by hand. A test with none fails if it starts a program or opens a port.
"""

import os
import sys
from functools import cache

import pytest

from migrate.runtime import sql_runner

MARKS = {
    "server": "needs a database, the test host, a cluster or another server",
    "browser": "needs Chromium",
    "slow": "starts another program, takes a large input, or makes several runs",
}
MARK_OF_FIXTURE = {
    **dict.fromkeys(["database", "derby", "h2", "hook", "host", "postgresql", "server"], "server"),
    "chromium": "browser",
    **dict.fromkeys(["cli_process", "insurer", "jtopen", "reference_job"], "slow"),
}

_HAD_JAVA = pytest.StashKey()
_beyond_the_process = []
_rules_database = cache(sql_runner.connect_for_rules)  # it holds no tables, and its settings are locked


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help=f"leave out the tests marked {', '.join(MARKS)}")


def pytest_configure(config):
    for name, meaning in MARKS.items():
        config.addinivalue_line("markers", f"{name}: {meaning}")
    sys.addaudithook(_notice)


def pytest_itemcollected(item):
    for name in MARK_OF_FIXTURE.keys() & item.fixturenames:
        item.add_marker(MARK_OF_FIXTURE[name])


def pytest_collection_modifyitems(config, items):
    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not _is_quick(item)])
        items[:] = filter(_is_quick, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    _beyond_the_process.clear()
    item.stash[_HAD_JAVA] = _has_java()
    return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    result = yield
    if _has_java() and not item.stash[_HAD_JAVA]:
        _beyond_the_process.append("started Java")
    if _beyond_the_process and _is_quick(item):
        advice = f"Mark it as one of {', '.join(MARKS)}, or keep it in this process."
        pytest.fail(f"This test is among the quick ones, but it {_beyond_the_process[0]}. {advice}", pytrace=False)
    return result


@pytest.fixture(autouse=True)
def cheap_runs(request, monkeypatch):
    """Spares a quick test two fixed costs of a run, which it cannot observe: syncing files, and starting DuckDB."""
    if _is_quick(request.node):
        monkeypatch.setattr(os, "fsync", lambda _: None)
        monkeypatch.setattr(sql_runner, "connect_for_rules", lambda memory: _rules_database(memory).cursor())


def _is_quick(item):
    return not any(mark.name in MARKS for mark in item.iter_markers())


def _has_java():
    return bool((jpype := sys.modules.get("jpype")) and jpype.isJVMStarted())


def _notice(event, arguments):
    if event == "subprocess.Popen":
        _beyond_the_process.append(f"started {arguments[0]}")
    elif event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        _beyond_the_process.append(f"used the address {arguments[1]}")
