"""`existing: merge` applies a delta to the tables that hold its base."""

import itertools
import subprocess
import sys
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import migrate
from tests.support.delta_model import Model
from tests.support.jobs import read_csv
from tests.support.servers import PASSWORD, target_of, wait_until

PROTOCOL = """
records:
  PER: {ID: digits(5), NAME: char(8), MAIL: char(8)}
  POL: {PER: digits(5), NR: digits(5), DUE: {type: "digits(7:2)", empty: blanks}, NOTE: char(4)}
  TRL: {PEOPLE: digits(5)}
"""
MAPPING = """
sources:
  A: {file: A.parquet, key: ID}
  B: {file: B.parquet, key: ROW}
target: %(target)s
max_rejects: 100%%
from: A
records:
  - {record: PER, fields: {ID: ID, NAME: NAME, MAIL: MAIL}}
  - {record: POL, from: B, match: {PER: ID}, fields: {PER: PER, NR: %(nr)s, DUE: DUE, NOTE: NOTE}}
deleted: %(deleted)s
trailer: [{record: TRL, fields: {PEOPLE: count(PER)}}]
"""
PER = "ID INTEGER NOT NULL PRIMARY KEY, NAME VARCHAR(8), MAIL VARCHAR(6) NOT NULL UNIQUE, SEEN INTEGER"
POL = "PER INTEGER NOT NULL REFERENCES PER# (ID), NR INTEGER NOT NULL PRIMARY KEY, DUE DECIMAL(7,2), NOTE VARCHAR(4)"
WITHOUT_KEYS = {
    "per": "ID INTEGER, NAME VARCHAR(8), MAIL VARCHAR(6), SEEN INTEGER",
    "pol": "PER INTEGER, NR INTEGER, DUE DECIMAL(7,2), NOTE VARCHAR(4)",
}
numbers = itertools.count()


class Customer:
    """Sources that a test edits, and the tables that they go to."""

    def __init__(self, job, server, url, per=PER, pol=POL):
        self.job, self.server, self.url, self.suffix = job, server, url, f"M{next(numbers)}"
        self.people = {n: [f"n{n}", f"m{n}"] for n in range(1, 9)}
        self.policies = [[n, 10 * n + k, Decimal("1.50"), "x"] for n in self.people for k in range(2)]
        self.tables = {name: f"{name}{self.suffix}" for name in ("PER", "POL", "TRL")}
        self.create(per, pol)

    def create(self, per, pol):
        self.execute(f"CREATE TABLE PER# ({per})", f"CREATE TABLE POL# ({pol})", "CREATE TABLE TRL# (PEOPLE INTEGER)")

    def execute(self, *statements):
        self.server.execute(*(each.replace("#", self.suffix) for each in statements))

    def select(self, query):
        return texts(self.server.select(query.replace("#", self.suffix)))

    def remove(self, person):
        del self.people[person]
        self.policies = [each for each in self.policies if each[0] != person]

    def save(self, existing="merge", deleted="[]", nr="NR", protocol=PROTOCOL):
        folder = self.job.folder
        people = zip(*((number, *rest) for number, rest in self.people.items()), strict=True)
        pq.write_table(pa.table(dict(zip(["ID", "NAME", "MAIL"], people, strict=True))), folder / "A.parquet")
        policies = dict(zip(["PER", "NR", "DUE", "NOTE"], zip(*self.policies, strict=True), strict=True))
        pq.write_table(pa.table(policies | {"ROW": range(len(self.policies))}), folder / "B.parquet")
        target = target_of(self.server, self.url, self.tables, existing=existing)
        self.job.write("protocol.yaml", protocol)
        return self.job.write("mapping.yaml", MAPPING % {"target": target, "deleted": deleted, "nr": nr})

    def run(self, out, since=None, **options):
        self.job.out = self.job.folder / out
        return migrate.run(self.save(**options), self.job.out, since=since and self.job.folder / since)

    def load(self, *arguments, **options):
        result = self.run(*arguments, **options)
        assert result, result.problems
        return result

    def failure(self, *arguments, **options):
        before = self.rows()
        result = self.run(*arguments, **options)
        assert not result and self.rows() == before
        return " ".join(result.problems)

    def rows(self):
        return self.select("SELECT ID, NAME, MAIL FROM PER#"), self.select("SELECT PER, NR, DUE, NOTE FROM POL#")

    def sources(self):
        return texts((number, *rest) for number, rest in self.people.items()), texts(self.policies)


def texts(rows):
    return sorted(tuple(map(str, row)) for row in rows)


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("TARGET_PASSWORD", PASSWORD)


@pytest.fixture
def customer(job, postgresql):
    return Customer(job, postgresql, postgresql.url)


def change_everything(customer):
    customer.policies[0][0] = 9  # to a new person, from one who is deleted
    customer.remove(1)
    customer.people[9] = ["new", "m1"]
    customer.people[2][0] = None
    customer.people[3][1], customer.people[4][1] = "m4", "m3"
    customer.policies[-1][2:] = None, None
    del customer.policies[-3]


def test_a_delta_is_applied_once_on_each_server(job, database, caplog):
    customer = Customer(job, *database)
    customer.load("friday")
    customer.execute("UPDATE PER# SET SEEN = ID")
    change_everything(customer)
    customer.people[9][1] = "m9"
    for out in "sunday", "again":
        assert "already" not in caplog.text
        assert customer.load(out, "friday").delta.held == 0
        assert customer.rows() == customer.sources()
        assert customer.select("SELECT ID FROM PER# WHERE SEEN IS NULL OR SEEN <> ID") == [("9",)]
        assert customer.select("SELECT * FROM TRL#") == [("6",)]
    assert "hold this delta already" in caplog.text
    assert migrate.verify(job.folder / "sunday")


@pytest.mark.parametrize("on_delete", ["", "ON DELETE CASCADE", "DEFERRABLE INITIALLY DEFERRED"])
def test_rows_that_wait_for_each_other_all_get_through(job, postgresql, on_delete):
    customer = Customer(job, postgresql, postgresql.url, pol=POL.replace("(ID)", f"(ID) {on_delete}"))
    customer.load("friday")
    change_everything(customer)  # 9 needs the address of 1, whose policy needs 9
    assert customer.load("sunday", "friday").delta.held == 0
    assert customer.rows() == customer.sources()


def test_tables_without_keys_with_nulls_and_equal_rows(job, database):
    customer = Customer(job, *database, **WITHOUT_KEYS)
    customer.people[2][0] = None
    customer.policies += [[5, 99, None, None], [5, 99, None, None], [5, 99, None, None], [6, 99, None, ""]]
    customer.load("friday")
    customer.execute("UPDATE PER# SET SEEN = ID")
    del customer.policies[-2:]
    customer.people[2][1] = "other"
    customer.remove(7)
    for out in "sunday", "again":
        customer.load(out, "friday")
        assert customer.rows() == customer.sources()
        assert customer.select("SELECT COUNT(*) FROM PER# WHERE SEEN = ID") == [("7",)]


def test_only_tables_that_hold_the_base_are_changed(customer):
    customer.load("friday")
    customer.remove(1)
    customer.load("saturday", "friday")
    customer.people[2][0] = "changed"
    assert "do not hold the base" in customer.failure("from-friday", "friday")
    customer.execute("INSERT INTO PER# (ID, NAME, MAIL) VALUES (1, 'n1', 'm1')")  # as if Saturday had been left out
    assert "rows of an earlier or later run" in customer.failure("sunday", "saturday")
    customer.execute("DELETE FROM PER# WHERE ID = 1", "UPDATE POL# SET DUE = 9 WHERE NR = 80")
    assert "missing or changed" in customer.failure("sunday", "saturday")
    customer.execute("UPDATE POL# SET DUE = 1.5")
    customer.load("sunday", "saturday")
    assert customer.rows() == customer.sources()


def test_rows_of_others_stay_and_what_the_server_refuses_is_held(customer, caplog):
    customer.load("friday")
    customer.execute("INSERT INTO PER# (ID, MAIL) VALUES (50, 'taken')")
    customer.people[1][0] = "changed"
    people, policies = customer.sources()
    customer.people[2][1], customer.people[3][1], customer.people[4][0] = "taken", "too long", "far too long"
    customer.people[50] = ["new", "m50"]
    del customer.policies[2]
    for out in "saturday", "again":
        result = customer.load(out, "friday")
        assert (result.delta.changed, result.delta.held) == (1, 3)
        assert {each["key"] for each in customer.job.rejects()} == {"2", "3", "4", "50"}
        assert customer.rows() == (texts([*people, (50, None, "taken")]), policies)
    assert "rows that these runs did not load: 1" in caplog.text
    customer.execute("DELETE FROM PER# WHERE ID = 50")
    customer.people[3][1] = customer.people[4][0] = "fits"
    customer.load("sunday", "saturday")
    assert customer.rows() == customer.sources()


@pytest.mark.parametrize("on_delete", ["", "ON DELETE CASCADE", "ON DELETE SET NULL"])
def test_a_table_outside_the_load_loses_nothing(customer, on_delete):
    customer.load("friday")
    customer.execute(
        f"CREATE TABLE CALLS# (PER INTEGER REFERENCES PER# {on_delete})", "INSERT INTO CALLS# VALUES (1), (2)"
    )
    customer.people[1][0] = "changed"
    customer.remove(2)
    customer.remove(3)
    assert "cannot delete: 1. The first has id=2" in customer.failure("sunday", "friday")
    customer.execute("DELETE FROM CALLS# WHERE PER = 2")
    customer.load("sunday", "friday")
    assert (customer.rows(), customer.select("SELECT * FROM CALLS#")) == (customer.sources(), [("1",)])


def test_a_merge_that_reads_back_otherwise_is_undone(customer):
    customer.load("friday")
    customer.execute(
        "CREATE FUNCTION SHOUT#() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN NEW.NAME = upper(NEW.NAME); RETURN NEW; END'",
        "CREATE TRIGGER SHOUT BEFORE UPDATE ON PER# FOR EACH ROW EXECUTE FUNCTION SHOUT#()",
    )
    customer.people[1][0] = "changed"
    customer.remove(2)
    assert "does not hold what was merged" in customer.failure("sunday", "friday")


def test_a_run_that_stops_after_its_commit_is_resumed(customer, monkeypatch):
    customer.load("friday")
    change_everything(customer)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("migrate.store.folder.RunFolder.publish", interrupt)
        customer.run("sunday", "friday")
    assert migrate.run(
        customer.job.folder / "mapping.yaml", customer.job.out, since=customer.job.folder / "friday", resume=True
    )
    customer.remove(5)
    customer.load("monday", "sunday")
    assert customer.rows() == customer.sources()


def test_a_merge_that_is_killed_halfway_changes_nothing_and_is_resumed(customer, postgresql):
    customer.load("friday")
    before, folder = customer.rows(), customer.job.folder
    change_everything(customer)
    customer.execute(
        "CREATE FUNCTION HOLD#() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_advisory_xact_lock(2); RETURN NEW; END'",
        "CREATE TRIGGER HOLD BEFORE UPDATE ON POL# FOR EACH ROW EXECUTE FUNCTION HOLD#()",
    )
    mapping = customer.save()
    command = [sys.executable, "-m", "migrate", "run", mapping, "--out", "sunday", "--since", "friday"]
    with closing(postgresql.connect()) as holder:
        holder.createStatement().execute("SELECT pg_advisory_lock(2)")
        with subprocess.Popen(command, cwd=folder) as process:
            waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
            wait_until(lambda: process.poll() is not None or postgresql.select(waiting))
            process.kill()
    assert (process.returncode, customer.rows()) == (-9, before)
    assert migrate.run(mapping, folder / "sunday", since=folder / "friday", resume=True)
    assert customer.rows() == customer.sources()


def test_a_delta_and_a_full_run_are_not_taken_for_each_other(customer):
    customer.load("friday")
    customer.people[1][0] = "changed"
    assert "--since" in customer.failure("sunday")
    assert "Say existing: merge" in customer.failure("sunday", "friday", existing="refuse")
    customer.execute("DELETE FROM POL#", "DELETE FROM PER#", "DELETE FROM TRL#")
    customer.load("sunday", "friday", existing="refuse")
    assert customer.rows()[0] == [("1", "changed", "m1")]


def test_deleted_says_whether_rows_go(customer):
    customer.load("friday")
    before = customer.rows()
    customer.remove(1)
    customer.load("saturday", "friday", deleted="none")
    assert customer.rows() == before
    customer.load("sunday", "saturday", deleted="[{record: PER, fields: {ID: ID, NAME: \"'gone'\", MAIL: PER.MAIL}}]")
    assert customer.rows() == customer.sources()


def test_a_field_that_is_new_since_the_base(customer):
    customer.load("friday")
    customer.load(
        "sunday",
        "friday",
        protocol=PROTOCOL.replace("MAIL: char(8)", "MAIL: char(8), SEEN: {type: digits(1), value: 7}"),
    )
    assert customer.select("SELECT COUNT(*) FROM PER# WHERE SEEN = 7") == [("8",)]


def test_numbering_is_no_key_to_merge_by(customer):
    with pytest.raises(migrate.MigrateError, match=r"POL\.NR is in a key of .* start again in each delta"):
        customer.run("friday", nr="line_number()")


def model_tables(server):
    """As `Model.expected` has them."""
    found = {int(number): (name, town, {}) for number, name, town in server.select("SELECT ID, NAME, TOWN FROM CUS")}
    for holder, number, amount in server.select("SELECT ID, NUMBER, AMOUNT FROM ORD"):
        found[int(holder)][2][int(number)] = Decimal(str(amount))
    return found


@pytest.mark.parametrize(("seed", "order_key"), [(1, "PRIMARY KEY"), (2, "")])
def test_the_tables_always_hold_a_full_runs_rows_apart_from_held_entities(tmp_path, postgresql, seed, order_key):
    postgresql.execute(
        "DROP TABLE IF EXISTS ORD, CUS",
        "CREATE TABLE CUS (LINE INT, ACTION CHAR(1), ID INT PRIMARY KEY, NAME TEXT, TOWN TEXT)",
        f"CREATE TABLE ORD (LINE INT, ID INT REFERENCES CUS ON DELETE CASCADE, NUMBER INT {order_key}, AMOUNT NUMERIC)",
    )
    tables = {"CUS": "CUS", "ORD": "ORD"} | dict.fromkeys(["HDR", "DEL", "END"], "none")
    target = target_of(postgresql, postgresql.url, tables, existing="merge")
    model, since, refusals = Model(tmp_path, seed, target=target), None, 0
    for day in range(6):
        out, before, expected = tmp_path / f"day-{day}", model_tables(postgresql), model.expected()
        changed = sorted(number for number in expected if expected[number] != before.get(number))
        blocked, doubted = model.random.sample(changed, 2)
        postgresql.execute(
            "CREATE OR REPLACE FUNCTION BLOCK() RETURNS trigger LANGUAGE plpgsql AS"
            f" 'BEGIN IF NEW.ID = {blocked} THEN RAISE check_violation; END IF; RETURN NEW; END'",
            "CREATE OR REPLACE TRIGGER BLOCK BEFORE INSERT OR UPDATE ON CUS FOR EACH ROW EXECUTE FUNCTION BLOCK()",
        )
        result = migrate.run(model.mapping, out, since=since)
        assert result.problems == []
        rejected = {int(each["key"]) for each in read_csv(out / "rejects.csv") if each["source"] == "CUSTOMER"}
        assert rejected - {blocked} == model.rejected()
        refusals += blocked in rejected
        due = {number: content for number, content in expected.items() if number not in rejected}
        assert model_tables(postgresql) == due | {number: before[number] for number in rejected & before.keys()}
        assert migrate.verify(out).faults == []

        # The target's own program refuses one more entity, and on some days removes its rows.
        (tmp_path / "errors.csv").write_text(f"ID,message\n{doubted},no\n")
        migrate.feedback(out, tmp_path / "errors.csv", value="ID=CUS.ID")
        if day % 2:
            postgresql.execute(f"DELETE FROM CUS WHERE ID = {doubted}")
        since = out
        model.mutate()
    assert refusals > 3


class HostCustomer(Customer):
    def create(self, per, pol):
        self.tables = {name: f"SALES.{name}" for name in self.tables}
        people = {"ID": "DECIMAL(5,0) NOT NULL", "NAME": "CHAR(8)", "MAIL": "VARCHAR(6)"}
        self.server.create("PER", people, key=("ID",), unique=True)
        self.server.create("POL", {"PER": "INTEGER", "NR": "NUMERIC(5,0)", "DUE": "INTEGER(9,2)", "NOTE": "CHAR(4)"})
        self.server.create("TRL", {"PEOPLE": "INTEGER"})

    def select(self, query):
        rows = self.server.execute(query.replace("FROM ", "FROM SALES.").replace("#", ""))
        return texts([each.rstrip() if isinstance(each, str) else each for each in row] for row in rows)


def test_a_merge_through_jtopen(job, host, monkeypatch):
    monkeypatch.setenv("TARGET_PASSWORD", host.options["password"])
    customer = HostCustomer(job, host, host.url)
    customer.policies[3][2:] = None, None
    customer.load("friday")
    change_everything(customer)
    customer.policies[2][3] = "y"
    for out in "sunday", "again":
        assert customer.load(out, "friday").delta.held == 0
        assert customer.rows() == customer.sources()
    assert host.statements("UPDATE") and host.statements("IS NULL")
