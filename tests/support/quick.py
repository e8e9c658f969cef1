"""`pytest --quick` leaves out the tests that are marked `server`, `browser` or `slow`.

A test gets a mark from its fixtures, or by hand. A test with none fails if it starts a program or opens a port.
"""

import sys

import pytest

MARKS = {
    "server": "needs a database, the test host, a cluster or another server",
    "browser": "needs Chromium",
    "slow": "starts another program, such as Python, Java or a compiler, or takes a large input",
}
MARK_OF_FIXTURE = {
    **dict.fromkeys(["cluster", "database", "derby", "h2", "host", "postgresql", "server"], "server"),
    "chromium": "browser",
    "cli_process": "slow",
}

_HAD_JAVA = pytest.StashKey()
_beyond_the_process = []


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
    if _beyond_the_process and item.config.getoption("quick"):
        advice = f"Mark it as one of {', '.join(MARKS)}, or keep it in this process."
        pytest.fail(f"This test is among the quick ones, but it {_beyond_the_process[0]}. {advice}", pytrace=False)
    return result


def _is_quick(item):
    return not any(mark.name in MARKS for mark in item.iter_markers())


def _has_java():
    return bool((jpype := sys.modules.get("jpype")) and jpype.isJVMStarted())


def _notice(event, arguments):
    if event == "subprocess.Popen":
        _beyond_the_process.append(f"started {arguments[0]}")
    elif event in ("socket.bind", "socket.connect") and isinstance(arguments[1], tuple):
        _beyond_the_process.append(f"used the address {arguments[1]}")
