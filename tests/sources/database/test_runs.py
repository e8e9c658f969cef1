"""Whole runs whose sources are live databases."""

import csv
import json
import re
import threading
from datetime import date

import numpy as np
import pytest

import migrate
from migrate.layout.load import load_layout
from tests.support.extracting import read
from tests.support.ibm_i import UNMAPPED
from tests.support.jobs import run_script
from tests.support.pages import ROOT
from tests.support.servers import PASSWORD, USER, literal

jaydebeapi = pytest.importorskip("jaydebeapi")

SIGNED_ON = {"MIGRATE_PASSWORD": PASSWORD}
SQL_TYPES = {"char": "CHAR({0})", "packed": "DECIMAL({0}, {1})", "zoned": "NUMERIC({0}, {1})", "binary": "SMALLINT"}


def make_reference_job(shared, folder):
    run_script(shared / "reference" / "make_data.py", folder, 2000)


def with_tables(job, name, connection):
    """The job's mapping, with its files read from tables of their names."""
    source = rf'connection: "{connection}", table: \1, user: {USER}, password: "${{SECRET}}", range_rows: 250'
    files = (job / "mapping.yaml").read_text()
    (job / name).write_text(re.sub(r"file: (\w+)\.dat, layout: \w+\.pf, ccsid: 37", source, files))
    return job / name


@pytest.fixture(scope="module")
def job(shared, tmp_path_factory, derby, postgresql):
    """The reference job less the rows that SQL cannot hold, as files and as tables, with its right answer."""
    folder = tmp_path_factory.mktemp("job")
    make_reference_job(shared, folder)
    for name in ("PERSON", "POLICY"):
        data, layout = folder / f"{name}.dat", load_layout(folder / f"{name}.pf")
        rows, damage = read(data, layout=folder / f"{name}.pf", ccsid=37)
        kept = sorted(set(range(len(rows))) - {row - 1 for row, *_ in damage})
        np.fromfile(data, np.uint8).reshape(len(rows), -1)[kept].tofile(data)
        columns = [f"{f.name} {SQL_TYPES[f.kind].format(f.size, f.scale)} NOT NULL" for f in layout.fields]
        for server in (derby, postgresql):
            server.execute(f"CREATE TABLE {name} ({', '.join(columns)}, PRIMARY KEY ({layout.key[0]}))")
            server.insert(name, [map(literal, rows[number]) for number in kept])
    run_script(shared / "reference" / "by_hand.py", folder, folder / "right")
    return folder


@pytest.fixture(params=["derby", "postgresql"])
def live(request, job, tmp_path):
    server = request.getfixturevalue(request.param)
    return server, with_tables(job, f"{request.param}.yaml", getattr(server, "odbc", server.url))


def assert_right(job, out):
    assert (out / "persons.txt").read_bytes() == (job / "right" / "persons.txt").read_bytes()
    ledger = json.loads((out / "run.json").read_text())["sources"]
    for name, counts in json.loads((job / "right" / "counts.json").read_text()).items():
        assert {fate: ledger[name][fate] for fate in counts} == counts


def test_the_reference_job_gives_the_same_bytes_when_the_server_is_killed_mid_extract(job, live, tmp_path, monkeypatch):
    (server, mapping), out, first_rows = live, tmp_path / "out", threading.Lock()
    monkeypatch.setenv("SECRET", PASSWORD)

    def strike(stage, rows, total):
        if stage == "extract POLICY" and rows > 500 and first_rows.acquire(blocking=False):
            server.kill()
            server.start()

    result = migrate.run(mapping, out, progress=strike)

    assert result, result.problems
    assert re.search(r"SQLSTATE (08|57P)\w+\). Retry", (out / "run.log").read_text())
    assert_right(job, out)
    assert [path for path in out.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()] == []


def test_the_reference_job_gives_the_same_bytes_live_and_from_its_snapshot(job, live, tmp_path, monkeypatch):
    _, mapping = live
    monkeypatch.setenv("SECRET", PASSWORD)
    assert migrate.run(mapping, out=tmp_path / "live", workers=1)
    monkeypatch.delenv("SECRET")  # so the host is out of reach
    assert migrate.run(mapping, out=tmp_path / "again", workers=1, snapshot=tmp_path / "live")
    assert_right(job, tmp_path / "live")
    assert_right(job, tmp_path / "again")


def test_the_reference_job_gives_the_same_bytes_through_jtopen_as_from_files(shared, host, tmp_path, monkeypatch):
    make_reference_job(shared, tmp_path)
    run_script(shared / "reference" / "by_hand.py", tmp_path, tmp_path / "right")
    for name in ("PERSON", "POLICY"):
        layout = load_layout(tmp_path / f"{name}.pf")
        columns = {f.name: f"{SQL_TYPES[f.kind].format(f.size, f.scale)} NOT NULL" for f in layout.fields}
        records = np.fromfile(tmp_path / f"{name}.dat", np.uint8).reshape(-1, layout.length)
        host.create(name, columns, map(bytes, records), key=layout.key, unique=layout.unique)
    monkeypatch.setenv("SECRET", PASSWORD)
    monkeypatch.setenv("CLASSPATH", host.jar)
    mapping = with_tables(tmp_path, "live.yaml", host.url)
    assert migrate.run(tmp_path / "mapping.yaml", tmp_path / "files", workers=1)
    assert migrate.run(mapping, tmp_path / "live", workers=1)
    host.cut("BETWEEN 501 AND 750", after_rows=100, times=2)
    assert migrate.run(mapping, tmp_path / "cut", workers=1)

    assert (tmp_path / "cut" / "run.log").read_text().count("SQLSTATE 08S01). Retry") == 2
    rejects = (tmp_path / "files" / "rejects.csv").read_text()
    assert "packed" in rejects
    for out in (tmp_path / "live", tmp_path / "cut"):
        assert_right(tmp_path, out)
        assert (out / "rejects.csv").read_text() == rejects


def write_job(folder, host, table, fields, rules=None, options="", rest=""):
    """One record of `fields`, each filled from the column of its name unless `rules` says otherwise."""
    protocol = {"encoding": "utf-8", "records": {"R": fields, "T": {"TOTAL": "digits(25:2)"}}}
    (folder / "protocol.yaml").write_text(json.dumps(protocol))
    rules = "".join(f"      {name}: {(rules or {}).get(name, name)}\n" for name in fields)
    (folder / "mapping.yaml").write_text(
        f'sources:\n  S: {{connection: "{host.url}", table: {table}, user: {USER}, jar: "{host.jar}"{options}}}\n'
        f"target: {{protocol: protocol.yaml, file: out.txt}}\nfrom: S\n{rest}"
        f"records:\n  - record: R\n    fields:\n{rules}"
    )
    return folder / "mapping.yaml"


@pytest.fixture
def signed_on(monkeypatch):
    monkeypatch.setenv("MIGRATE_PASSWORD", PASSWORD)


def test_a_refused_range_fails_the_run_and_resume_completes_it(host, cli_process, tmp_path):
    table = host.create("T", {"ID": "INTEGER"}, [(number,) for number in range(1, 1001)])
    mapping, out = write_job(tmp_path, host, table, {"ID": "digits(4)"}, options=", range_rows: 250"), tmp_path / "out"
    host.fail("BETWEEN 501 AND 750", 666, after_rows=50)
    failed = cli_process("run", mapping, "--out", out, env=SIGNED_ON)
    assert failed.returncode == 1
    assert re.search(r"(?s)range 3 of 4.*SQL0666", failed.stdout + failed.stderr)
    assert not (out / "out.txt").exists()
    host.recover()
    assert cli_process("run", mapping, "--out", out, "--resume", env=SIGNED_ON).returncode == 0
    assert (out / "out.txt").read_text().split() == [f"{number:04}" for number in range(1, 1001)]
    assert not host.statements("BETWEEN 1 AND 250")


def test_every_digit_reaches_records_and_totals_and_damage_is_a_reject(host, signed_on, tmp_path):
    columns = {"AMOUNT": "DECIMAL(18,2)", "LONG": "DECIMAL(23,0)"}
    rows = [("9876543210987654.31", "98765432109876543210987"), ("0.01", 1), (UNMAPPED, 2)]
    rest = "max_rejects: 1\ntrailer:\n  - {record: T, fields: {TOTAL: sum(R.AMOUNT) + sum(R.LONG)}}\n"
    fields = {"AMOUNT": "digits(18:2)", "LONG": "digits(23)"}
    assert migrate.run(
        write_job(tmp_path, host, host.create("T", columns, rows), fields, rest=rest), out=tmp_path / "o"
    )
    assert (tmp_path / "o" / "out.txt").read_text().split() == [
        f"{1:018}{1:023}",
        "98765432109876543198765432109876543210987",
        f"{98765432109876543210988 * 100 + 987654321098765432}",
    ]
    with (tmp_path / "o" / "rejects.csv").open(encoding="utf-8-sig") as rejects:
        [reject] = csv.DictReader(rejects)
    assert "AMOUNT" in str(reject) and "mapping error" in reject["reason"]


def test_profiling_finishes_over_a_mapping_error(host, tmp_path):
    table = host.create("T", {"AMOUNT": "NUMERIC(5,2)"}, [("12.50",), (UNMAPPED,), (None,)])
    migrate.profile(host.url, out=tmp_path, table=table, **host.options)
    [column] = json.loads((tmp_path / "profile.json").read_text())["columns"]
    assert (column["nulls"], column["damaged"]) == (1, 1)


@pytest.mark.parametrize("rule", ["CODE", "upper(CODE)", "CODE || 'x'"])
def test_a_rule_that_uses_bit_data_as_text_names_the_column(host, signed_on, tmp_path, rule):
    table = host.create("T", {"CODE": "CHAR(5) FOR BIT DATA"}, [("ABC12",)])
    with pytest.raises(migrate.MigrateError, match=r"CODE.*(?i:ccsid)"):
        migrate.run(write_job(tmp_path, host, table, {"OUT": "char(20)"}, {"OUT": rule}), out=tmp_path / "o")


def test_a_keyless_file_gives_the_same_bytes_on_three_workers_after_java_has_started(host, signed_on, tmp_path):
    table = host.create("T", {"NOTE": "CHAR(1)"}, {10: "e", 1: "a", 2: "b", 5: "b", 9: "d"})
    mapping = write_job(tmp_path, host, table, {"NOTE": "char(1)"}, options=", range_rows: 3")
    for workers in (1, 3):
        assert migrate.run(mapping, out=tmp_path / str(workers), workers=workers)
        assert (tmp_path / str(workers) / "out.txt").read_text() == "a\nb\nb\nd\ne\n"


def test_a_wrong_password_is_tried_once_in_a_run_of_two_sources_and_eight_workers(host, cli_process, tmp_path):
    mapping = write_job(tmp_path, host, host.create("T", {"ID": "INTEGER"}), {"ID": "digits(4)"})
    mapping.write_text(re.sub(r"  S(: .*\n)", r"  S\1  OTHER\1", mapping.read_text()))
    done = cli_process("run", mapping, "--out", tmp_path / "o", "--workers", 8, env={"MIGRATE_PASSWORD": "wr0ng"})
    assert (done.returncode, len(host.profile.answers)) == (1, 1)


def test_a_drafted_mapping_runs_as_it_is_until_the_table_changes(host, cli_process, tmp_path):
    columns = {"CUST#": "DECIMAL(7,0)", "NAME": "VARCHAR(4)", "BORN": "DATE", "RAW": "CHAR(1) FOR BIT DATA"}
    members = {"Y1": [(1, "JOÃO", date(1931, 8, 14), b"\xff")], "Y2": [(1, None, None, None)]}
    table = host.create("CUSTOMER", columns, members=members, key=["CUST#"], unique=True)
    mapping = tmp_path / "customer.yaml"
    options = ["--user", USER, "--jar", host.jar, "--out", tmp_path / "layouts", "--mapping", mapping]
    assert cli_process("inspect", host.url, table, *options, env=SIGNED_ON).returncode == 0
    done = cli_process("run", mapping, "--out", tmp_path / "o", env=SIGNED_ON)
    assert done.returncode == 0, done.stdout + done.stderr
    [first, second] = next((tmp_path / "o").glob("*.txt")).read_text("latin-1").splitlines()
    assert "JOÃO" in first and "Y1" in first and "Y2" in second
    host.create("CUSTOMER", columns | {"NAME": "VARCHAR(9)"}, members=members)
    stale = cli_process("run", mapping, "--out", tmp_path / "o", env=SIGNED_ON)
    assert stale.returncode == 1
    assert "NAME is varchar(4) in the layout, but varchar(9)" in stale.stderr


def test_the_manuals_first_steps(host, cli_process, tmp_path):
    host.create("CUSTOMER", {"ID": "DECIMAL(7,0)", "NAME": "CHAR(5)"}, [(1, "ANA")])
    manual = (ROOT / "docs" / "database.md").read_text()
    commands = re.findall(r"(?m)^ +migrate (.*)$", manual)
    ours = {"jdbc:as400://HOST": [host.url, "--jar", host.jar], "ME": [USER]}
    for command in commands:
        words = [word for typed in command.replace("SALES", host.library).split() for word in ours.get(typed, [typed])]
        done = cli_process(*words, env=SIGNED_ON, cwd=tmp_path)
        assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "customer.csv").read_text().split() == ["ID,NAME", '1,"ANA"']
    assert "ANA" in (tmp_path / "second" / "customer.txt").read_text()


@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_an_open_connection_stands_in_for_a_mappings_own(host, derby, tmp_path):
    derby.execute("CREATE TABLE LENT (ID INTEGER)", "INSERT INTO LENT VALUES 7")
    mapping = write_job(tmp_path, host, "LENT", {"ID": "digits(4)"})
    with jaydebeapi.connect(derby.driver, derby.url, [USER, PASSWORD]) as connection:
        assert migrate.run(mapping, out=tmp_path / "o", workers=1, sources={"S": connection})
    assert ((tmp_path / "o" / "out.txt").read_text(), host.profile.answers) == ("0007\n", [])
