from decimal import Decimal

import pytest

import migrate
from tests.support.audited import run_orders
from tests.support.jobs import read_csv
from tests.support.members import dds, record
from tests.support.pages import run_page


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "item.csv").write_text("ID,ZIP,PRICE,NOTE\n9,01581,0.10,a\n10,20000,0.20,b\n11,30000,,c\n")
    (folder / "PAID.pf").write_text("\n".join([record(), dds("ITEM#", 2, "S", 0), dds("SUM", 3, "S", 2)]))
    (folder / "PAID.dat").write_bytes("09100" "10A5B" "10870".encode("cp037"))  # fmt: skip
    (folder / "LOST.dat").write_bytes(b"\xf1\xf2")
    return folder


def rows(place, query, **options):
    result = migrate.sql(place, query, **options)
    assert result
    return [tuple(row.values()) for row in result.table.to_pylist()]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("select sum(PRICE), max(ID), min(ZIP) from ITEM;", [(Decimal("0.30"), 11, "01581")]),
        ("select trunc(8.70 / 2, 2), round(avg(price), 3) from item", [(Decimal("4.35"), Decimal("0.150"))]),
        ("select NOTE from item where ID = '10'", [("b",)]),
        ("select NOTE from item where ID not in (select ITEM# from PAID)", [("c",)]),
        ("select a.NOTE, b.NOTE from item a join item b on a.ID = b.ID + 2", [("c", "a")]),
        ("select max(length(ID)) from item", [(2,)]),
        ("select count(*) as LOST from item", [(3,)]),
        ("select ID from item where ID > 99", []),
    ],
)
def test_a_folder(data, query, expected):
    assert rows(data, query, ccsid=37) == expected


def test_damage_is_never_passed_over(data):
    result = migrate.sql(data, "select ITEM#, sum(SUM) as TOTAL from PAID group by 1 order by 1", ccsid=37)
    assert not result
    assert result.table["TOTAL"].to_pylist() == [1, None]
    assert [(each.row, each.column) for each in result.damage] == [(2, "TOTAL")]

    with pytest.raises(migrate.MigrateError, match="row 2"):
        migrate.sql(data, "select count(*) from PAID where SUM > 0", ccsid=37)

    result = migrate.sql(data, "select sum(try(SUM)) from PAID", ccsid=37)
    assert result and result.table[0].to_pylist() == [Decimal("9.70")]
    assert result.notes[0].startswith("PAID.SUM has damaged values: 1.")


def test_a_row_that_cannot_be_read_is_told_even_if_no_column_is_read(tmp_path):
    (tmp_path / "t.csv").write_text("A,B\n1,2\n3,4,5\n6,7\n8,9\n")
    result = migrate.sql(tmp_path / "t.csv", "select count(*) from t")
    assert not result and "rows that cannot be read: 1" in result.notes[0]


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("select * from read_csv('{secret}')", "can read only"),
        ("select * from '{secret}'", "no table"),
        ("select * from read_text('{secret}')", "can read only"),
        ("copy item to '{secret}'", "QUERY"),
        ("delete from item", "one SELECT"),
        ("select 1; select 2", "QUERY"),
        ("select * from itme", "Did you mean item"),
        ("select PRISE from item", "Did you mean PRICE"),
        ("select * from LOST", "has no layout"),
        ("", "QUERY"),
    ],
)
def test_refusals(data, tmp_path, query, said):
    (secret := tmp_path / "secret.csv").write_text("A\n1\n")
    with pytest.raises(migrate.MigrateError, match=said):
        migrate.sql(data, query.format(secret=secret))
    assert secret.read_text() == "A\n1\n"


def test_to_a_file_but_not_over_an_input(data, tmp_path):
    assert migrate.sql(data, "select ID, PRICE * 3 as P from item order by ID", to=tmp_path / "out.csv")
    assert [line["P"] for line in read_csv(tmp_path / "out.csv")] == ["0.30", "0.60", ""]
    with pytest.raises(migrate.MigrateError, match="files that are queried"):
        migrate.sql(data, "select 1", to=data / "item.csv")


@pytest.mark.slow
def test_a_mapping_whose_rules_are_unfinished(data):
    (mapping := data / "mapping.yaml").write_text("""
        parameters: {least: 10}
        sources:
          THINGS: {file: item.csv, ignore: [NOTE]}
          GONE: {file: none.csv}
          LATE: {query: "select ID, ZIP from THINGS where cast(ID as int) >= cast(param(least) as int)"}
        target: {protocol: none.yaml, file: load.txt}
        from: THINGS
        records: [{record: R, fields: {A: NO_SUCH_COLUMN}}]
    """)
    assert rows(mapping, "select * from THINGS order by ID limit 1") == [(9, "01581", Decimal("0.10"))]
    assert rows(mapping, "select sum(ID) from LATE", set={"least": 11}) == [(11,)]


@pytest.mark.slow
def test_a_run(job):
    out = run_orders(job)
    result = migrate.sql(out, "select source, count(*) from rejects group by 1 order by 1")
    rejects = read_csv(out / "rejects.csv")
    assert sum(result.table[1].to_pylist()) == len(rejects) > 0
    first = (out / "load.txt").read_text().splitlines()
    assert rows(out, "select count(*) from CUS") == [(sum(line.startswith("C") for line in first),)]
    assert rows(out, "select count(*) from ORDERS") == [(7,)]

    (out / "load.txt").write_text("?\n")
    with pytest.raises(migrate.MigrateError, match="has changed since the run"):
        migrate.sql(out, "select count(*) from CUS")


def test_values_are_printed_as_they_are_exported(data, cli):
    query = "select time '24:00:00' t, timestamp '2020-01-02 03:04:05' s, 0.0000001 d, true b, null n, 'a'::blob x"

    assert " ".join(cli("sql", data, query).stdout.split()[6:]) == "24:00:00 2020-01-02 03:04:05 0.0000001 true NULL 61"


def test_the_manual(tmp_path, cli_process):
    run_page("docs/sql.md", tmp_path, cli_process)


def test_a_sensitive_column_is_masked_under_its_name_in_another_table(tmp_path):
    numbers = [f"4{n * 7919**3 % 10**15:015}" for n in range(40)]
    (tmp_path / "card.csv").write_text("\n".join(["PAN,KIND", *(f"{each},GOLD" for each in numbers)]))
    (tmp_path / "sale.csv").write_text("\n".join(["ID,PAID_WITH", *(f"{n + 1},{numbers[n % 40]}" for n in range(90))]))

    assert rows(tmp_path, "select ID, PAID_WITH from sale where ID = 2", sensitive="PAN") == [(2, "****")]
