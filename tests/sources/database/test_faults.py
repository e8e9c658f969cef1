"""Extraction under lost links, locks, refusals, changes and Ctrl-C."""

import itertools
import logging
import os
import pty
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

import migrate
from migrate import MigrateError
from migrate.database import pool as server_module
from tests.support.extracting import extract, read, values_and_damage
from tests.support.servers import PASSWORD, USER, free_port

THOUSAND = [(number,) for number in range(1, 1001)]
ROWS = "ORDER BY RRN(T)"  # in the statements that read rows
THIRD_RANGE = "BETWEEN 501 AND 750"
numbers = itertools.count()


@pytest.fixture
def quick_waits(monkeypatch):
    monkeypatch.setattr(server_module, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(server_module, "LONGEST_WAIT", 0.04)


@pytest.fixture
def copy(host, tmp_path):
    """Copies a thousand rows in four ranges."""
    table = host.create("T", {"ID": "INTEGER"}, THOUSAND)

    def copy(**options):
        done = extract(host.url, tmp_path, table=table, range_rows=250, **host.options | options)
        return values_and_damage(done)[0]

    return copy


@pytest.fixture
def filled(database):
    server, url = database
    table = f"F{next(numbers)}"
    server.execute(f"CREATE TABLE {table} (ID INTEGER PRIMARY KEY, AMOUNT DECIMAL(7,2))")
    server.insert(table, [(number, 1) for number in range(1, 1001)])
    return server, url, table


def once(action):
    """As a progress callback: acts when the first rows have arrived."""
    pending = [action]
    return lambda rows: pending and pending.pop()()


def test_an_error_part_way_never_gives_part_of_the_rows(host, tmp_path):
    table = host.create("T", {"ID": "INTEGER"}, THOUSAND[:500])
    host.fail(ROWS, 551, after_rows=300)
    with pytest.raises(MigrateError, match="SQL0551"):
        migrate.export(host.url, table=table, to=tmp_path / "out.csv", **host.options)
    assert list(tmp_path.iterdir()) == []
    assert len(host.statements(ROWS)) == 1


def test_a_refused_range_is_named_and_a_resumed_copy_reads_only_the_rest(host, copy):
    host.fail(THIRD_RANGE, 666)
    with pytest.raises(MigrateError, match=r"range 3 of 4 .*records 501 to 750.*SQL0666"):
        copy()
    assert len(host.statements(THIRD_RANGE)) == 1
    host.recover()
    assert copy(workers=3) == THOUSAND
    assert len(host.statements(ROWS)) == 2


@pytest.mark.parametrize(
    "change",
    [
        "DELETE FROM SALES.T WHERE ID = 7",
        "UPDATE SALES.T SET ID = 0 WHERE ID = 7",
    ],
)
@pytest.mark.parametrize("was_complete", [False, True])
@pytest.mark.parametrize("restarts", [False, True])
def test_a_table_that_changed_is_not_resumed(host, copy, change, was_complete, restarts):
    host.fail(THIRD_RANGE, 666, times=int(not was_complete))
    with suppress(MigrateError):
        copy()
    host.recover()
    host.execute(change)
    if restarts:
        host.restart()
    with pytest.raises(MigrateError, match="has changed since its copy was begun"):
        copy()


def test_an_ipl_alone_is_no_change(host, copy, quick_waits):
    host.execute("UPDATE SALES.T SET ID = 7 WHERE ID = 7")
    host.fail(THIRD_RANGE, 666, times=1)
    with pytest.raises(MigrateError, match="SQL0666"):
        copy()
    host.restart()
    assert copy() == THOUSAND


def test_an_ipl_during_the_copy_is_outlasted(host, copy, quick_waits):
    host.execute("UPDATE SALES.T SET ID = 7 WHERE ID = 7")
    host.meanwhile(THIRD_RANGE, host.restart, after_rows=100)
    assert copy() == THOUSAND


def test_an_update_during_the_copy_fails_it(host, copy):
    host.meanwhile(THIRD_RANGE, lambda: host.execute("UPDATE SALES.T SET ID = 0 WHERE ID = 7"), after_rows=100)
    with pytest.raises(MigrateError, match=r"SALES\.T changed while"):
        copy()


def order(host, trouble, **options):
    if trouble == "cut":
        host.cut(THIRD_RANGE, **options)
    else:
        host.fail(THIRD_RANGE, trouble, **options)


@pytest.mark.parametrize("trouble", ["cut", 913, 911])
def test_a_retried_range_adds_no_row_twice(host, copy, quick_waits, caplog, trouble):
    order(host, trouble, after_rows=100, times=4)
    reported = []
    assert copy(workers=2, progress=reported.append) == THOUSAND
    assert sum(reported) == 1000
    waits = [record.getMessage().split(" in ")[-1] for record in caplog.records if record.levelno == logging.WARNING]
    assert waits == ["0.01 s.", "0.02 s.", "0.04 s.", "0.04 s."]


@pytest.mark.parametrize(("trouble", "state", "attempts"), [("cut", "08S01", 4), (901, "58004", 2)])
def test_retries_come_to_an_end(host, copy, quick_waits, trouble, state, attempts):
    order(host, trouble, times=99)
    with pytest.raises(MigrateError, match=state):
        copy(retries=3)
    assert len(host.statements(THIRD_RANGE)) == attempts


def test_another_jobs_lock_is_waited_out(host, copy, quick_waits, caplog):
    other = host.job()
    host.execute("LOCK TABLE SALES.T IN EXCLUSIVE MODE", other)
    caplog.handler.addFilter(lambda record: other.commit() or True)
    assert copy() == THOUSAND
    caplog.handler.filters.clear()
    assert "SQL0913" in caplog.text


def test_a_real_lock_is_waited_out(derby, tmp_path, caplog):
    derby.execute("CREATE TABLE LOCKED (ID INTEGER)", "INSERT INTO LOCKED VALUES 1")
    with closing(derby.connect()) as other:
        other.setAutoCommit(False)
        other.createStatement().execute("LOCK TABLE LOCKED IN EXCLUSIVE MODE")
        caplog.handler.addFilter(lambda record: other.rollback() or True)
        assert read(derby.url, table="LOCKED", **derby.options)[0] == [(1,)]
        caplog.handler.filters.clear()
    assert "40XL1" in caplog.text


def test_a_server_that_is_killed_and_started_again(filled, tmp_path, caplog):
    server, url, table = filled
    with ThreadPoolExecutor(1) as restarter:
        crash = once(lambda: (server.kill(), restarter.submit(server.start)))
        copied = extract(url, tmp_path, 2, crash, table=table, range_rows=100, **server.options)
    assert values_and_damage(copied)[0] == [(number, 1) for number in range(1, 1001)]
    assert "Retry 1 of 10" in caplog.text


@pytest.mark.parametrize(
    "changes",
    [
        ["INSERT INTO {} VALUES (0, 0)"],
        ["UPDATE {} SET AMOUNT = 1.01 WHERE ID = 1"],
        ["DELETE FROM {} WHERE ID = 1", "INSERT INTO {} VALUES (-1, 1)"],
    ],
)
def test_a_table_that_changes_meanwhile_is_seen_as_it_was_or_fails_the_copy(filled, tmp_path, changes):
    server, url, table = filled
    change = once(lambda: server.execute(*(statement.format(table) for statement in changes)))
    if hasattr(server, "odbc"):  # PostgreSQL
        copied = extract(url, tmp_path, 1, change, table=table, range_rows=500, **server.options)
        assert values_and_damage(copied)[0] == [(number, 1) for number in range(1, 1001)]
        return
    with pytest.raises(MigrateError, match="changed while it was being copied"):
        extract(url, tmp_path, 1, change, table=table, range_rows=500, **server.options)
    assert not (tmp_path / "snapshot.json").exists()


@pytest.mark.server
@pytest.mark.parametrize("name", ["h2", "derby"])
def test_an_update_of_text_alone_is_seen(request, tmp_path, name):
    server = request.getfixturevalue(name)
    server.execute("CREATE TABLE RENAMED (ID INTEGER PRIMARY KEY, NAME CHAR(3))")
    server.insert("RENAMED", [(number, "'OLD'") for number in range(10)])
    change = once(lambda: server.execute("UPDATE RENAMED SET NAME = 'NEW'"))
    with pytest.raises(MigrateError, match="rows were written" if name == "h2" else "second reading gave other values"):
        extract(server.url, tmp_path, 1, change, table="RENAMED", range_rows=5, **server.options)


def test_text_keys_are_cut_where_the_server_says(filled, tmp_path):
    server, url, table = filled
    server.execute(f"CREATE TABLE K{table} (CODE CHAR(4) NOT NULL, N INTEGER NOT NULL, PRIMARY KEY (CODE, N))")
    codes = ["", " a", "a", "A", "O'K", "é", "9", "ZZZZ"]
    server.insert(f"K{table}", [("'" + code.replace("'", "''") + "'", n) for code in codes for n in range(3)])
    copied = extract(url, tmp_path, 3, table=f"K{table}", range_rows=2, **server.options)
    assert sorted(values_and_damage(copied)[0]) == sorted((code, n) for code in codes for n in range(3))
    assert len(copied.parts) >= 8


def test_a_wrong_password_is_tried_once_by_all_sources_and_workers(host, tmp_path):
    table = host.create("T", {"ID": "INTEGER"}, THOUSAND)

    def attempt(number):
        with pytest.raises(MigrateError, match="refused the sign-on") as raised:
            extract(host.url, tmp_path, 8, table=table, **host.options | {"password": "wr0ng"})
        assert "wr0ng" not in str(raised.value)

    with ThreadPoolExecutor(8) as sources:
        list(sources.map(attempt, range(8)))
    assert len(host.profile.answers) == 1
    assert len(read(host.url, table=table, **host.options)[0]) == 1000


def test_no_driver_retries_a_wrong_password(filled, caplog):
    server, url, table = filled
    with pytest.raises(MigrateError, match="refused the sign-on"):
        read(url, table=table, **server.options | {"password": f"wrong{table}"})
    assert "Retry" not in caplog.text


@pytest.mark.slow
def test_a_closed_port_is_retried_briefly_and_the_password_stays_hidden(quick_waits, caplog):
    url = f"jdbc:postgresql://127.0.0.1:{free_port()}/x?user=me&password=hunter2"
    with pytest.raises(MigrateError, match=r"cannot reach .*password=\*\*\*") as raised:
        read(url, table="T")
    assert "Retry 3 of 3" in caplog.text
    assert "hunter2" not in caplog.text + str(raised.value)


def export_command(host, table, target):
    options = ["--table", table, "--user", USER, "--jar", host.jar, "--to", target]
    return [sys.executable, "-m", "migrate", "export", host.url, *map(str, options)]


@pytest.mark.parametrize("heeds_cancel", [True, False])
def test_ctrl_c_stops_a_read_that_is_blocked_in_the_driver(host, tmp_path, heeds_cancel):
    table = host.create("T", {"ID": "INTEGER"}, THOUSAND)
    host.hold(ROWS, after_rows=10, until_cancelled=heeds_cancel)
    spool = tmp_path / "spool"
    spool.mkdir()
    environment = {**os.environ, "MIGRATE_PASSWORD": PASSWORD, "TMPDIR": str(spool)}
    with subprocess.Popen(
        export_command(host, table, tmp_path / "out.csv"),
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        try:
            assert host.holding.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == 130
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()
    assert list(tmp_path.rglob("*")) == [spool]
    assert host.statements("CANCEL")


def test_the_password_is_asked_for_at_a_terminal_and_not_echoed(host, tmp_path):
    table = host.create("T", {"ID": "INTEGER"}, THOUSAND[:1])
    ours, theirs = pty.openpty()
    command = export_command(host, table, tmp_path / "out.csv")
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as process:
        os.close(theirs)
        shown = b""
        while b"Password for" not in shown:
            shown += os.read(ours, 1000)
        time.sleep(0.1)
        os.write(ours, PASSWORD.encode() + b"\n")
        assert process.wait(60) == 0
    assert PASSWORD.encode() not in shown + os.read(ours, 10_000)
    os.close(ours)
