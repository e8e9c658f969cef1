"""What a database refuses becomes a reject, and the rest is loaded."""

import itertools
from decimal import Decimal
from unittest.mock import Mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import migrate
from migrate.store.folder import RunFolder
from tests.support.servers import PASSWORD, target_of

PROTOCOL = """
records:
  PER: {ID: digits(5), SEQ: digits(5), MAIL: char(12), AGE: {type: digits(3), empty: blanks}}
  POL: {PER: digits(5), PLAN: digits(1), DUE: "digits(7:2)"}
  TRL: {PEOPLE: digits(5), DUE: "digits(12:2)"}
"""
numbers = itertools.count()


class Tables:
    def __init__(self, server, url, deferred=""):
        self.server, self.url, self.number = server, url, next(numbers)
        n = self.number
        server.execute(
            f"CREATE TABLE PLANS{n} (ID INTEGER PRIMARY KEY)",
            f"INSERT INTO PLANS{n} VALUES (1)",
            f"CREATE TABLE PER{n} (ID INTEGER PRIMARY KEY, SEQ INTEGER, AGE INTEGER NOT NULL,"
            f" MAIL VARCHAR(8) NOT NULL CONSTRAINT ONE_MAIL{n} UNIQUE)",
            f"CREATE TABLE POL{n} (PER INTEGER REFERENCES PER{n} (ID),"
            f" PLAN INTEGER CONSTRAINT KNOWN_PLAN{n} REFERENCES PLANS{n} (ID) {deferred},"
            f" DUE DECIMAL(7,2) CONSTRAINT SMALL_DUE{n} CHECK (DUE < 100))",
            f"CREATE TABLE TRL{n} (PEOPLE INTEGER, DUE DECIMAL(12,2) CHECK (DUE > 0))",
        )

    def target(self, *records):
        tables = {name: f"{name}{self.number}" if name in records else "none" for name in ("PER", "POL", "TRL")}
        return target_of(self.server, self.url, tables)

    def run(self, job, rows, *, most=9, seq="entity_number()", options=None):
        mapping = f"""
            sources: {{A: {{key: ID, file: A.parquet}}}}
            target: {self.target("PER", "POL", "TRL")}
            max_rejects: {most}
            from: A
            reconcile: {{due: {{source: DUE, target: POL.DUE}}}}
            records:
              - {{record: PER, fields: {{ID: ID, SEQ: {seq}, MAIL: MAIL, AGE: AGE}}}}
              - {{record: POL, fields: {{PER: ID, PLAN: PLAN, DUE: DUE}}}}
            trailer: [{{record: TRL, fields: {{PEOPLE: count(PER), DUE: sum(POL.DUE)}}}}]
        """
        pq.write_table(pa.table(rows), job.folder / "A.parquet")
        return job.run(mapping, PROTOCOL, options)

    def select(self, query):
        return [tuple(map(str, row)) for row in self.server.select(query.replace("#", str(self.number)))]


def people(count, **changes):
    """A change is COLUMN={ID: value}."""
    ids = range(1, count + 1)
    rows = {"ID": list(ids), "MAIL": [f"m{n}" for n in ids], "AGE": [30] * count, "PLAN": [1] * count}
    rows["DUE"] = [Decimal("10.01")] * count
    for column, values in changes.items():
        for key, value in values.items():
            rows[column][key - 1] = value
    return rows


def reasons(job):
    return {int(each["key"]): each["reason"].upper() for each in job.rejects()}


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("TARGET_PASSWORD", PASSWORD)


def test_three_of_ten_thousand_are_refused_and_everything_adds_up(job, postgresql):
    tables = Tables(postgresql, postgresql.url)
    result = tables.run(job, people(10_000, MAIL={7000: "m1"}, DUE={1234: Decimal("100.50")}, PLAN={9999: 2}))
    assert result, result.problems
    found = reasons(job)
    assert list(found) == [1234, 7000, 9999]
    assert all(name in why for name, why in zip(["SMALL_DUE", "ONE_MAIL", "KNOWN_PLAN"], found.values(), strict=True))
    assert job.ledger()["A"] == (10_000, 9997, 0, 3)
    [money], loaded = result.reconciliations, Decimal("10.01") * 9997
    assert (money.target, money.rejected) == (loaded, Decimal("120.52"))
    assert tables.select("SELECT COUNT(*), MAX(SEQ) FROM PER#") == [("9997", "9997")]
    assert tables.select("SELECT COUNT(*), SUM(DUE) FROM POL#") == [("9997", str(loaded))]
    assert tables.select("SELECT * FROM TRL#") == [("9997", str(loaded))]
    assert migrate.verify(job.out)
    traced = migrate.trace(job.out, "7000")
    assert traced and traced.traces[0].top.fate == "rejected" and "one_mail" in repr(traced)


def test_each_kind_of_constraint_on_each_server(job, database, caplog):
    tables = Tables(*database)
    # 8 has the address of 7, which is refused for another reason. So 8 is loaded.
    rows = people(12, AGE={2: None}, MAIL={3: "ninechars", 5: "m4", 8: "m7"}, DUE={7: Decimal(100)}, PLAN={12: 2})
    expected = {2: "NOT NULL CONSTRAINT ON AGE", 3: "LONGER THAN 8", 5: "ONE_MAIL", 7: "SMALL_DUE", 12: "KNOWN_PLAN"}
    assert tables.run(job, rows, seq="ID").problems == []
    assert [key for key, why in reasons(job).items() if expected[key] in why] == list(expected), reasons(job)
    assert tables.run(job, rows, seq="ID").problems == [] and list(reasons(job)) == list(expected)
    assert [int(key) for (key,) in tables.select("SELECT PER FROM POL# ORDER BY 1")] == [1, 4, 6, 8, 9, 10, 11]
    assert caplog.text.count("holds this load already") == 1
    assert [(each["record"], each["field"], each["value"]) for each in job.rejects()[:2]] == [
        ("PER", "AGE", ""),
        ("PER", "MAIL", "ninechars"),
    ]


def test_beyond_max_rejects_all_are_listed_and_nothing_is_loaded(job, postgresql):
    tables = Tables(postgresql, postgresql.url, "DEFERRABLE INITIALLY DEFERRED")
    assert "max_rejects is 1" in tables.run(job, people(5, PLAN={2: 2, 4: 3}), most=1).problems[0]
    assert list(reasons(job)) == [2, 4] and tables.select("SELECT * FROM PER#") == []


def test_a_refused_trailer_fails_the_run(job, postgresql):
    tables = Tables(postgresql, postgresql.url)
    assert "header or trailer" in tables.run(job, people(1, DUE={1: Decimal(0)})).problems[0]
    assert tables.select("SELECT * FROM PER#") == []


def test_a_resumed_run_knows_what_was_refused(job, postgresql, monkeypatch):
    tables = Tables(postgresql, postgresql.url)
    rows = people(2, PLAN={1: 2})
    with monkeypatch.context() as patch:
        patch.setattr(RunFolder, "publish", Mock(side_effect=OSError("no room")))
        assert "was committed" in tables.run(job, rows).problems[-1]
    assert tables.run(job, rows, options={"resume": True}).problems == []
    assert list(reasons(job)) == [1] and tables.select("SELECT ID, SEQ FROM PER#") == [("2", "1")]


def test_what_a_second_target_refuses_is_in_neither(job, postgresql):
    tables = Tables(postgresql, postgresql.url)
    mapping = f"""
        sources: {{A: {{key: ID}}}}
        targets: {{one: {tables.target("PER")}, two: {tables.target("POL")}}}
        max_rejects: 1
        from: A
        records:
          - {{record: PER, to: one, fields: {{ID: ID, SEQ: ID, MAIL: MAIL, AGE: AGE}}}}
          - {{record: POL, to: two, fields: {{PER: ID, PLAN: PLAN, DUE: DUE}}}}
    """
    assert job.run(mapping, PROTOCOL, A=people(3, DUE={2: Decimal(100)})).problems == []
    assert tables.select("SELECT ID FROM PER#") == tables.select("SELECT PER FROM POL#") == [("1",), ("3",)]


def one_table(job, target, rows):
    mapping = f"""
        sources: {{A: {{key: K}}}}
        target: {target}
        max_rejects: 2
        from: A
        records: [{{record: R, fields: {{K: K, V: V}}}}]
    """
    return job.run(mapping, "records:\n  R: {K: digits(3), V: {type: digits(3), empty: blanks}}\n", A=rows)


def test_a_row_may_refer_to_a_later_row_of_its_table(job, postgresql):
    postgresql.execute("CREATE TABLE STAFF (K INTEGER PRIMARY KEY, V INTEGER REFERENCES STAFF (K))")
    target = target_of(postgresql, postgresql.url, {"R": "STAFF"})
    assert one_table(job, target, {"K": [1, 2, 3, 4, 5], "V": [3, 99, 5, 2, None]}).problems == []
    assert list(reasons(job)) == [2, 4] and len(postgresql.select("SELECT * FROM STAFF")) == 3


def test_refusals_on_ibm_i(job, host, monkeypatch):
    monkeypatch.setenv("TARGET_PASSWORD", host.options["password"])
    host.create("T", {"K": "INTEGER", "V": "INTEGER NOT NULL"}, key=["V"], unique=True)
    target = target_of(host, host.url, {"R": "SALES.T"})
    assert one_table(job, target, {"K": [1, 2, 3, 4], "V": [7, 7, None, 8]}).problems == []
    assert "UNIQUE CONSTRAINT (SQL0803" in reasons(job)[2] and "NOT NULL CONSTRAINT ON V" in reasons(job)[3]
    assert host.execute("SELECT K FROM SALES.T") == [(1,), (4,)]
