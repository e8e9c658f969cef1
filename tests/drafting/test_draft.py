import runpy
import sqlite3
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import migrate
from migrate import MigrateError
from tests.support.members import dds, record
from tests.support.pages import ROOT, run_page
from tests.support.servers import PASSWORD, USER

SHOP = """records:
  CUSTOMER: {NUMBER: digits(4), SURNAME: char(6), COUNTRY: char(2), COUNTRY_NAME: char(9), SHOE_SIZE: digits(2)}
  ORDER: {CUSTOMER_ID: digits(4), ID: digits(5), AMOUNT: digits(5:2)}
  TRAILER: {CUSTOMERS: digits(3), TOTAL_AMOUNT: digits(8:2)}
"""


@pytest.mark.slow
def test_records_are_nested_and_a_table_of_codes_is_looked_up(project, shop):
    rules = project.draft(shop, SHOP)

    assert rules == {
        "CUSTOMER.NUMBER": "CUSTNO",
        "CUSTOMER.SURNAME": "surname(CUSNAM)",
        "CUSTOMER.COUNTRY": "lookup(COUNTRIES.ISO, CTRY)",
        "CUSTOMER.COUNTRY_NAME": "lookup(COUNTRIES.NAME, CTRY)",
        "ORDER.CUSTOMER_ID": "CUSTOMERS.CUSTNO",
        "ORDER.ID": "ORDNO",
        "ORDER.AMOUNT": "ORDAMT",
        "TRAILER.CUSTOMERS": "count(CUSTOMER)",
        "TRAILER.TOTAL_AMOUNT": 'sum("ORDER".AMOUNT)',
    }
    lines = project.run()
    assert lines[:2] == ["0500COSTA PTPortugal 00", "05000900000025"] and lines[-1] == "06000402750"
    assert "max_rejects" not in project.document


@pytest.mark.slow
def test_the_reference_job_is_drafted_from_its_dumps_and_protocol(shared, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    script = runpy.run_path(str(ROOT / "scripts" / "evaluate_drafts.py"))

    figures = script["evaluate"](script["CASES"]["reference"], tmp_path / "job")

    assert figures.runs and figures.found >= 0.7 * figures.from_one_column and figures.wrong <= 0.1 * figures.suggested
    assert "from: POLICY\n    match: {HOLDER: PERID}" in (tmp_path / "job" / "draft.yaml").read_text()


@pytest.mark.slow
def test_codes_that_are_not_allowed_go_through_the_workbook(project):
    source = project.table("t.csv", "ID,STATUS", lambda n: f"{n},{'AAX'[n % 3]}")

    rules = project.draft(source, "records: {T: {STATUS: {type: char(1), allowed: [A, C]}}}")

    assert rules == {"T.STATUS": "lookup(STATUS_CODES.NEW, STATUS, otherwise := STATUS)"}
    assert project.run() == ["A"] * 40
    migrate.codes(project.mapping).table("STATUS_CODES").answer({"X": {"NEW": "C"}})
    assert sorted(project.run()) == ["A"] * 40 + ["C"] * 20


@pytest.mark.slow
def test_a_ccsid_is_never_assumed(project):
    project.write("T.pf", "\n".join([record(), dds("N", 3, "S", 0), dds("TOWN", 8), dds("CTRY", 3)]))
    (project.folder / "T.dat").write_bytes("001Århus   DNK002Odense  DNK".encode("cp500"))

    rules = project.draft(
        project.folder / "T.dat",
        "encoding: utf-8\nrecords: {R: {CITY: char(9), COUNTRY: char(2)}}",
        layout=project.folder,
    )

    assert rules["R.CITY"] == "TOWN" and project.result.needs_ccsid == ["T"]
    with pytest.raises(MigrateError, match="Give its `ccsid`"):
        project.run()
    project.write("mapping.yaml", project.mapping.read_text().replace("# ccsid: NUMBER", "ccsid: 500"))
    assert project.run() == ["Århus     ", "Odense     "]


def test_layouts_alone_give_a_draft(project):
    number = dds("CUSTNO", 5, "S", 0)
    parent = [dds(keywords="UNIQUE"), record(), number, dds("CUBDT", 7, "P", 0), dds("CUSTNO", role="K")]
    child = [record(), number, dds("ORQTY", 5, "S", 0)]
    members = [project.write("CUST.pf", "\n".join(parent)), project.write("ORD.pf", "\n".join(child))]

    rules = project.draft(
        members, "records: {CUSTOMER: {BORN: date(YYYYMMDD)}, ORDER: {QUANTITY: digits(5)}}", ccsid=37
    )

    assert rules == {"CUSTOMER.BORN": "cyymmdd(CUBDT)", "ORDER.QUANTITY": "ORQTY"}
    assert project.result.nesting["ORDER"] == "CUST > ORD"


def test_a_doubt_is_a_todo_that_names_the_columns(project):
    source = project.table("t.csv", "ID,HOME_CITY,MAIN_CITY,BIRTH,PHONE", lambda n: f"{n},FARO,PORTO,1980-01-01,21 {n}")

    rules = project.draft(source, "records: {T: {CITY: char(9), BIRTH_PLACE: char(20), SPOUSE_PHONE: char(9)}}")

    assert rules == {} and project.result.todo[0].rule == "perhaps HOME_CITY or MAIN_CITY"


def test_rows_that_do_not_fit_are_counted_and_do_not_stop_the_draft(project):
    source = project.table("t.csv", "ID,AMOUNT", lambda n: f"{n},{'-' * (n % 20 == 1)}{n}.50")

    project.draft(source, "records: {T: {AMOUNT: digits(5:2)}}")

    assert project.result.drafts[0].reason == "same name; rejects about 3 of 60 rows"
    assert project.document["max_rejects"] == "8%" and len(project.run()) == 57


@pytest.mark.slow
def test_odd_names_and_every_type_give_rules_that_run(project):
    columns = {
        "from": ([1, 2], "digits(3)", "001"),
        'a: "b" #c': (["x", "y"], "char(2)", "x "),
        "#1 user": ([Decimal("1.50"), Decimal(2)], "char(5)", "1.50 "),
        "null": ([date(2020, 1, 2), date(2021, 1, 1)], "timestamp(YYYYMMDDhhmmss)", "20200102000000"),
        "end date": ([date(2020, 1, 2), date(2021, 1, 1)], "digits(8)", "20200102"),
        "made": ([datetime(2020, 1, 2, 3, 4)] * 2, "date(YYMMDD)", "200102"),
        "case": ([True, False], "char(1)", "Y"),
        "weight": ([1.256, 2.0], "digits(3:2)", "126"),
        "@zip": (["0042", "7"], "digits(3)", "042"),
        "due": (["2020-01-02", "2020-01-03"], "date(YYMMDD)", "200102"),
        "sold": ([20200102, 20200131], "date(YYMMDD)", "200102"),
        "seen": (["2020-01-02 03:04:05", "2020-01-03 00:00:00"], "date(YYMMDD)", "200102"),
        "hour": ([time(1, 2), time(3, 4)], "time(hhmm)", "0102"),
    }
    source = project.folder / "1 select.parquet"
    pq.write_table(pa.table({name: values for name, (values, *_) in columns.items()}), source)
    fields = "".join(f"    '{name}': {kind}\n" for name, (_, kind, _) in columns.items())

    project.draft(source, f"records:\n  '01':\n{fields}")

    assert project.run()[0] == "".join(written for *_, written in columns.values())


@pytest.mark.slow
def test_a_specification_sheet_gives_the_protocol(project, shop):
    sheet = project.write(
        "spec.csv",
        "Record,Field,Start,Length,Type,Description\nC,F01,1,4,N,Client number\nC,F02,5,12,A,Client's name\n",
    )

    assert project.draft(project.folder, target=sheet) == {"C.F01": "CUSTNO", "C.F02": "CUSNAM"}
    assert project.run()[0] == "0500ANA COSTA   " and project.result.protocol.name == "mapping.protocol.yaml"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["db2", "postgresql", "sqlite", "duckdb"])
def test_the_targets_tables_give_the_protocol(project, shop, kind):
    text = "VARCHAR(20)" if kind == "db2" else "TEXT"
    script = f"""
        CREATE TABLE CLIENT (ID INTEGER NOT NULL, FULL_NAME {text}, LEFT_ON DATE NOT NULL, PRIMARY KEY (ID));
        CREATE TABLE SALE (ORDER_ID INTEGER PRIMARY KEY, CLIENT_ID INT REFERENCES CLIENT (ID), AMOUNT DECIMAL(7, 2));"""
    target = project.folder / "target.db"
    if kind == "sqlite":
        with closing(sqlite3.connect(target)) as database:
            database.executescript(script)
    elif kind == "duckdb":
        with duckdb.connect(target) as database:
            database.execute(script)
    else:
        target = project.write("target.sql", script)

    project.draft(shop, target=target)

    assert project.run("SALE.csv")[:2] == ["ORDER_ID,CLIENT_ID,AMOUNT", "9000,500,0.25"]
    assert [each.field for each in project.result.todo] == ["LEFT_ON"]


def test_tables_of_a_database_are_drafted_for_its_other_tables(project, h2, monkeypatch):
    h2.execute(
        "CREATE SCHEMA LEGACY",
        "CREATE SCHEMA CRM",
        "CREATE TABLE LEGACY.CUST (CUSTNO INT PRIMARY KEY, CUCITY VARCHAR(9))",
        "CREATE TABLE CRM.CLIENT (ID INT PRIMARY KEY, TOWN VARCHAR(20))",
    )
    h2.insert("LEGACY.CUST", [[7, "'FARO'"]])
    monkeypatch.setenv("MIGRATE_PASSWORD", PASSWORD)
    target = {"target": h2.url, "target_table": "CRM.*", "target_user": USER, "target_jar": h2.jar}

    with pytest.raises(MigrateError):  # the source's password is not sent to the target
        project.draft([h2.url, "LEGACY.*"], user=USER, jar=h2.jar, **target)
    monkeypatch.setenv("MIGRATE_TARGET_PASSWORD", PASSWORD)
    project.draft([h2.url, "LEGACY.*"], user=USER, jar=h2.jar, **target)

    assert project.run("CLIENT.csv") == ["ID,TOWN", '7,"FARO"'] and not h2.select("SELECT * FROM CRM.CLIENT")
    assert PASSWORD not in project.mapping.read_text()


def test_a_sensitive_key_is_sensitive_in_every_table_that_has_it(project):
    cards = project.table("cards.csv", "CARD_NO,EMAIL", lambda n: f"K{n * 977},a{n}@example.org")
    uses = project.table("uses.csv", "USE_ID,PLASTIC,AMOUNT", lambda n: f"{n},K{n % 60 * 977},1.50", 90)
    protocol = "records: {CARD: {EMAIL: char(30)}, USE: {AMOUNT: digits(5:2)}, DELETE: {CARD_NO: char(9)}}"

    project.draft([cards, uses], protocol, sensitive="CARD_NO")

    assert project.document["sources"]["USES"] == {"file": "uses.csv", "key": ["USE_ID"], "sensitive": ["PLASTIC"]}
    assert "# These columns look `sensitive`: EMAIL" in project.mapping.read_text()
    assert "Write its entry under `deleted`" in project.result.notes[-1].problem


def test_a_sensitive_key_is_sensitive_where_its_own_table_refers_to_it(project):
    staff = project.table("staff.csv", "SSN,BOSS,AGE", lambda n: f"K{n * 977},K{n // 4 * 977},{n % 7}")

    project.draft([staff], "records: {STAFF: {BOSS: char(9), AGE: digits(2)}}", sensitive="SSN")

    assert project.document["sources"]["STAFF"]["sensitive"] == ["SSN", "BOSS"]


@pytest.mark.slow
def test_a_record_of_an_unrelated_table_is_left_out_and_told(project, shop):
    staff = project.table("staff.csv", "EMPNO,SALARY", lambda n: f"E{n},{n}.10")

    project.draft([*shop, staff], SHOP.replace("  TRAILER", "  EMPLOYEE: {ID: char(4), WAGE: digits(5:2)}\n  TRAILER"))

    assert "EMPLOYEE is left out: its rows come from STAFF" in project.result.notes[-1].problem


@pytest.mark.parametrize(
    ("source", "target", "problem"),
    [("no.csv", "p.yaml", "does not exist"), ("t.csv", "no.yaml", "does not exist"), ("t.csv", "t.csv", "header")],
)
def test_bad_arguments_write_nothing(project, source, target, problem):
    project.table("t.csv", "ID,TOWN", lambda n: f"{n},FARO")
    project.write("p.yaml", "records: {R: {ID: digits(3)}}")

    with pytest.raises(MigrateError, match=problem):
        migrate.draft(project.folder / source, target=project.folder / target, out=project.mapping)
    assert not project.mapping.exists()


@pytest.mark.slow
def test_the_manuals_examples_run(tmp_path, cli):
    run_page("docs/drafting.md", tmp_path, cli)


@pytest.mark.parametrize("spelling", ["{:06}", "{}.0"])
@pytest.mark.parametrize(
    "records",
    [
        "{CUSTOMER: {CUSTOMER_NAME: char(6)}, ORDER: {ORDER_NO: digits(4), AMOUNT: digits(5:2)}}",
        "{ORDER: {CUSTOMER_NAME: char(6), ORDER_NO: digits(4), AMOUNT: digits(5:2)}}",
    ],
)
def test_keys_that_are_equal_only_as_numbers_find_their_parents(project, spelling, records):
    customers = project.table("customers.csv", "CUSTNO,CUSTOMER_NAME", lambda n: f"{500 + 7 * n},ANA {n}")
    orders = project.table(
        "orders.csv", "ORDNO,CUSTNO,AMOUNT", lambda n: f"{9000 + n},{spelling.format(500 + 7 * (n % 60))},{n}.25", 90
    )

    project.draft([customers, orders], f"records: {records}")

    assert "max_rejects" not in project.document and "ANA 59905905925" in "".join(project.run())


@pytest.mark.parametrize(
    ("keys", "no_key"),
    [
        ([date(2020, 1 + n % 12, 1 + n // 12) for n in range(60)], None),
        ([7 * n for n in range(60)], None),  # one parent has the key 0
        ([f"K{7 * n}" for n in range(60)], "0"),
    ],
)
def test_a_row_without_a_key_looks_nothing_up(project, keys, no_key):
    tables = {
        "orders": {"ORDNO": list(range(9000, 9090)), "QUANTITY": [1] * 90, "RATE_KEY": [no_key, *(keys * 2)[:89]]},
        "rates": {"RATE_KEY": keys, "CURRENCY": ["EUR", "USD"] * 30},
    }
    for name, columns in tables.items():
        pq.write_table(pa.table(columns), project.folder / f"{name}.parquet")
    sources = [project.folder / f"{name}.parquet" for name in tables]

    project.draft(sources, "records: {ORDER: {ORDER_NO: digits(4), QUANTITY: digits(1), CURRENCY: char(3)}}")

    assert project.run()[:3] == ["90001   ", "90011EUR", "90021USD"]


def test_a_mapping_in_utf_16_is_left_as_it_is(project, shop):
    project.draft(shop, "records: {CUSTOMER: {NAME: char(20)}}")
    project.mapping.write_bytes(saved := project.mapping.read_text().encode("utf-16"))

    with pytest.raises(MigrateError, match="Save it as UTF-8"):
        project.draft(shop, "records: {CUSTOMER: {NAME: char(20), COUNTRY: char(3)}}")
    assert project.mapping.read_bytes() == saved
