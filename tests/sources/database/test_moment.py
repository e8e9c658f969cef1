"""All tables of a run or plan are seen as of one moment, or the run fails and names the one that changed."""

import itertools
import json
import threading
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pytest

import migrate
from migrate.codec.rows import DAMAGE, Rows
from migrate.sources.database.reconciling import checksum
from migrate.sources.open import open_argument
from tests.support.extracting import extract, values_and_damage
from tests.support.servers import PASSWORD, USER

pyodbc = pytest.importorskip("pyodbc", exc_type=ImportError)

numbers = itertools.count()
KINDS = {
    "table": "table: {0}, range_rows: 2",
    "view": "table: V{0}",
    "query": "query: 'SELECT ID, PLACE FROM {0}'",
}


class Parcels:
    """Parcel 1 is in the depot or on the van, and one transaction moves it. Only text changes."""

    def __init__(self, folder, server, url=None, van_server=None):
        self.folder, self.out = folder, folder / "out"
        number = next(numbers)
        self.depot, self.van = f"DEPOT{number}", f"VAN{number}"
        self.places = {self.depot: (server, url or server.url)}
        self.places[self.van] = (van_server, van_server.url) if van_server else self.places[self.depot]
        for table, first in ((self.depot, "here"), (self.van, "away")):
            self.create(self.places[table][0], table, [(1, first), (2, "none"), (3, "none")])
        (folder / "protocol.yaml").write_text("{encoding: ascii, records: {R: {DEPOT: char(4), VAN: char(4)}}}")

    def create(self, server, table, rows):
        server.execute(
            f"CREATE TABLE {table} (ID INTEGER PRIMARY KEY, PLACE CHAR(4))",
            f"CREATE VIEW V{table} AS SELECT * FROM {table}",
        )
        server.insert(table, [(key, f"'{place}'") for key, place in rows])

    def move(self):
        for table, place in ((self.depot, "away"), (self.van, "here")):
            self.places[table][0].execute(f"UPDATE {table} SET PLACE = '{place}' WHERE ID = 1")

    def source(self, table, kind):
        server, url = self.places[table]
        return f'{{connection: "{url}", user: {USER}, jar: "{server.jar}", key: ID, {KINDS[kind].format(table)}}}'

    def mapping(self, kind="table"):
        return self.write(
            "both.yaml",
            f"{{D: {self.source(self.depot, kind)}, V: {self.source(self.van, kind)}}}",
            "{DEPOT: PLACE, VAN: 'lookup(V.PLACE, ID)'}",
        )

    def plan(self, kind="table"):
        for name, table in (("depot", self.depot), ("van", self.van)):
            self.write(f"{name}.yaml", f"{{D: {self.source(table, kind)}}}", "{DEPOT: PLACE, VAN: PLACE}")
        (self.folder / "plan.yaml").write_text("steps: {depot: depot.yaml, van: {mapping: van.yaml, after: depot}}")
        return self.folder / "plan.yaml"

    def write(self, name, sources, fields):
        (self.folder / name).write_text(
            f"sources: {sources}\ntarget: {{protocol: protocol.yaml, file: out.txt}}\nfrom: D\n"
            f"records: [{{record: R, fields: {fields}}}]\n"
        )
        return self.folder / name

    def run(self, path, at="never", action=None, **options):
        first = threading.Lock()

        def progress(stage, done, total):
            if at in stage and first.acquire(blocking=False):
                (action or self.move)()

        return migrate.run(path, self.out, workers=1, progress=progress, **options)

    def first_line(self, step=""):
        return (self.out / step / "out.txt").read_text().splitlines()[0]

    def proofs(self):
        sources = json.loads((self.out / "run.json").read_text())["sources"]
        return [source["facts"]["moment_proved_by"] for source in sources.values()]


class HostParcels(Parcels):
    def __init__(self, folder, host):
        super().__init__(folder, host)
        self.places = {f"SALES.{table}": place for table, place in self.places.items()}
        self.depot, self.van = self.places

    def create(self, host, table, rows):
        host.create(table, {"ID": "INTEGER", "PLACE": "CHAR(4)"}, rows)


@pytest.fixture(autouse=True)
def signed_on(monkeypatch):
    monkeypatch.setenv("MIGRATE_PASSWORD", PASSWORD)
    monkeypatch.setenv("MIGRATE_TARGET_PASSWORD", PASSWORD)


def names_the_change(result, table):
    return not result and any(table.upper() in line.upper() and "changed" in line for line in result.problems)


@pytest.mark.parametrize("kind", KINDS)
def test_a_change_between_two_copies_is_not_seen_or_fails_the_run(database, tmp_path, kind):
    server, url = database
    parcels = Parcels(tmp_path, server, url)
    result = parcels.run(parcels.mapping(kind), at="extract D")
    if hasattr(server, "odbc"):
        assert result, result.problems
        assert (parcels.first_line(), parcels.proofs()) == ("hereaway", ["one snapshot"] * 2)
        assert "moment proved by one snapshot" in (parcels.out / "report.html").read_text()
    else:
        assert names_the_change(result, parcels.depot), result.problems
        assert not list(parcels.out.rglob("snapshot.json"))
        assert parcels.run(parcels.mapping(kind), resume=True)
        assert (parcels.first_line(), parcels.proofs()) == ("awayhere", ["a second reading"] * 2)


@pytest.mark.parametrize(("kind", "proof"), [("table", "change stamps"), ("query", "a second reading")])
def test_ibm_i_is_read_twice_only_where_it_has_no_stamps(host, tmp_path, kind, proof):
    parcels = HostParcels(tmp_path, host)
    assert names_the_change(parcels.run(parcels.mapping(kind), at="extract V"), parcels.depot)
    assert parcels.run(parcels.mapping(kind))
    assert (parcels.first_line(), parcels.proofs()) == ("awayhere", [proof] * 2)
    assert ("again, to compare" in (parcels.out / "run.log").read_text()) == (kind == "query")


def test_two_servers_are_compared_although_one_has_snapshots(postgresql, derby, tmp_path):
    parcels = Parcels(tmp_path, postgresql, van_server=derby)
    assert names_the_change(parcels.run(parcels.mapping(), at="extract V"), parcels.depot)
    assert parcels.run(parcels.mapping())
    assert parcels.proofs() == ["change stamps", "a second reading"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("moves", [False, True])
def test_copies_are_compared_once_the_snapshot_is_lost(postgresql, tmp_path, kind, moves):
    parcels = Parcels(tmp_path, postgresql, postgresql.odbc)

    def lose_snapshot():
        exporter = "state = 'idle in transaction' ORDER BY xact_start LIMIT 1"
        postgresql.execute(f"SELECT pg_terminate_backend((SELECT pid FROM pg_stat_activity WHERE {exporter}), 5000)")
        if moves:
            parcels.move()

    result = parcels.run(parcels.mapping(kind), "extract D", lose_snapshot)
    if moves:
        assert names_the_change(result, parcels.depot), result.problems
    else:
        assert parcels.proofs() == ["change stamps" if kind == "table" else "a second reading"] * 2


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_truncated_after_the_snapshot_is_not_taken_for_empty(postgresql, tmp_path, kind):
    parcels = Parcels(tmp_path, postgresql)
    refill = f"TRUNCATE {parcels.van}", f"INSERT INTO {parcels.van} VALUES (1, 'anew')"
    result = parcels.run(parcels.mapping(kind), "extract D", lambda: postgresql.execute(*refill))
    assert names_the_change(result, parcels.van), result.problems


@pytest.mark.parametrize("kind", KINDS)
def test_a_foreign_table_is_outside_the_snapshot(postgresql, tmp_path, kind):
    parcels = Parcels(tmp_path, postgresql)
    depot, place = parcels.depot, f"host '127.0.0.1', port '{postgresql.port}', dbname 'postgres'"
    postgresql.execute(
        "CREATE EXTENSION IF NOT EXISTS postgres_fdw",
        f"CREATE SERVER S{depot} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({place})",
        f"CREATE USER MAPPING FOR {USER} SERVER S{depot} OPTIONS (user '{USER}', password '{PASSWORD}')",
        f"ALTER TABLE {depot} RENAME TO FAR{depot}",
        f"CREATE FOREIGN TABLE {depot} (ID INTEGER, PLACE CHAR(4)) SERVER S{depot}"
        f" OPTIONS (table_name 'far{depot.lower()}')",
        f"CREATE OR REPLACE VIEW V{depot} AS SELECT * FROM {depot}",
    )
    update = f"UPDATE FAR{depot} SET PLACE = 'away'"
    assert names_the_change(parcels.run(parcels.mapping(kind), "extract V", lambda: postgresql.execute(update)), depot)


@pytest.mark.server
@pytest.mark.parametrize("name", ["postgresql", "derby"])
@pytest.mark.parametrize("kind", ["table", "view"])
def test_resuming_does_not_join_an_old_copy_to_a_new_one(request, tmp_path, name, kind):
    parcels = Parcels(tmp_path, request.getfixturevalue(name))

    def stop():
        raise migrate.MigrateError("stopped")

    assert not parcels.run(parcels.mapping(kind), "extract V", stop)
    parcels.move()
    assert names_the_change(parcels.run(parcels.mapping(kind), resume=True), parcels.depot)


@pytest.mark.parametrize("in_plan", [False, True])
def test_a_callers_connection_is_compared_and_left_alone(postgresql, tmp_path, in_plan):
    parcels = Parcels(tmp_path, postgresql)
    with closing(pyodbc.connect(postgresql.odbc[5:], UID=USER, PWD="{" + PASSWORD.replace("}", "}}") + "}")) as own:
        own.execute("CREATE TEMPORARY TABLE UNCOMMITTED (ID INTEGER)")
        if in_plan:
            result = parcels.run(parcels.plan("view"), at="extract D", sources={"D": own})
        else:
            result = parcels.run(parcels.mapping("view"), at="extract V", sources={"D": own, "V": own})
        assert names_the_change(result, parcels.depot), result.problems
        assert own.execute("SELECT COUNT(*) FROM UNCOMMITTED").fetchval() == 0


@pytest.mark.parametrize("kind", ["table", "query"])
def test_a_plans_steps_see_one_moment(postgresql, tmp_path, kind):
    parcels = Parcels(tmp_path, postgresql)
    assert parcels.run(parcels.plan(kind), at="step depot: extract D")
    assert (parcels.first_line("depot"), parcels.first_line("van")) == ("herehere", "awayaway")


def test_no_step_of_a_plan_delivers_when_a_table_changed(host, tmp_path):
    parcels = HostParcels(tmp_path, host)
    assert names_the_change(parcels.run(parcels.plan(), at="step depot: extract D"), parcels.depot)
    assert not list(parcels.out.rglob("out.txt"))


@pytest.mark.parametrize("kind", ["table", "query"])
@pytest.mark.parametrize("moves", [False, True])
def test_a_resumed_plan_compares_the_copies_of_its_finished_steps(host, tmp_path, kind, moves):
    parcels = HostParcels(tmp_path, host)
    parcels.run(parcels.plan(kind), step="depot")
    if moves:
        parcels.move()
    result = parcels.run(parcels.plan(kind), resume=True)
    assert names_the_change(result, parcels.depot) if moves else result, result.problems


def test_a_view_of_a_loaded_table_is_read_after_the_load(postgresql, tmp_path):
    parcels = Parcels(tmp_path, postgresql)
    postgresql.execute(
        "CREATE TABLE ARRIVED (DEPOT CHAR(4), VAN CHAR(4))",
        f"CREATE OR REPLACE VIEW V{parcels.van} AS SELECT 1 AS ID, MIN(DEPOT)::CHAR(4) AS PLACE FROM ARRIVED",
    )
    plan, depot = parcels.plan("view"), tmp_path / "depot.yaml"
    load = f'connection: "{postgresql.url}", user: {USER}, tables: {{R: ARRIVED}}'
    depot.write_text(depot.read_text().replace("file: out.txt", load))
    assert parcels.run(plan)
    assert parcels.first_line("van") == "herehere"


def test_a_file_of_one_table_is_not_written_from_two_moments(host, tmp_path):
    table = host.create("T", {"ID": "INTEGER", "NAME": "CHAR(3)"}, [(number, "OLD") for number in range(9)])
    query = f"SELECT NAME FROM {table} WHERE ID < 99"
    with closing(open_argument(host.url, query=query, **host.options)) as source:
        batches = source.stored()
        next(batches)
        host.execute(f"UPDATE {table} SET NAME = 'NEW' WHERE ID = 8")
        with pytest.raises(migrate.MigrateError, match="a second reading gave other values"):
            list(batches)


def test_a_query_may_give_its_rows_in_any_order(h2, tmp_path):
    copied = extract(h2.url, tmp_path, query="SELECT X FROM SYSTEM_RANGE(1, 50) ORDER BY RAND()", **h2.options)
    assert sorted(values_and_damage(copied)[0]) == [(number,) for number in range(1, 51)]


def test_the_checksum_tells_apart_what_sums_and_counts_do_not():
    def of(first, second, damage=()):
        lines = pa.Table.from_pylist([dict(zip(DAMAGE.names, line, strict=True)) for line in damage], DAMAGE)
        return checksum(Rows(pa.record_batch({"A": first, "B": second}), lines))

    long = pa.decimal128(30, 2)
    sums = [
        of(["a", "b"], ["c", "d"]),
        of(["a", "b"], ["d", "c"]),
        of(["c", "d"], ["a", "b"]),
        of(["a", "a"], ["c", "c"]),
        of(["b", "b"], ["c", "c"]),
        of(["ac", "b"], ["", "d"]),
        of(["ac", "b"], [None, "d"]),
        of(["ac", "b"], [None, "d"], [(0, "B", "41", "bad")]),
        of(["ac", "b"], [None, "d"], [(0, "B", "42", "bad")]),
        of(["a"], pa.array([Decimal("0.00")], long)),
        of(["a"], pa.array([Decimal("-0.01")], long)),
        of([b"\xff"], [0.1]),
        of([b"\xfe"], [0.1]),
    ]
    assert len(set(sums)) == len(sums)
    assert of(["b"], ["d"]) + of(["a"], ["c"]) == sums[0]
