"""What is particular to Db2 for i, against the stand-in."""

import json
from datetime import date, datetime, time
from decimal import Decimal

import jaydebeapi
import pytest

import migrate
from migrate import MigrateError
from migrate.layout.load import load_layout
from migrate.sources.open import open_argument
from tests.support.extracting import extract, read, values_and_damage
from tests.support.servers import PASSWORD, USER

CUSTOMER = {
    "CUSTOMER_NUMBER": ("DECIMAL(7,0) NOT NULL", "CUSNO", "Customer number"),
    "NAME": ("CHAR(20) NOT NULL", "NAME", "Full name"),
    "LIMIT$": ("NUMERIC(5,2)", "LIMIT$", None),
}
YEARS = {"Y1": [(1,), (2,), (3,)], "Y2": [(1,), (5,)]}


def command(cli, host, *arguments):
    return cli(*arguments, "--user", USER, "--jar", host.jar, env={"MIGRATE_PASSWORD": PASSWORD})


def test_bit_data_is_text_only_where_a_layout_says_so(host, tmp_path):
    columns = {"CODE": "CHAR(5) FOR BIT DATA", "RAW": "CHAR(3) FOR BIT DATA"}
    table = host.create("BITS", columns, [("X'C1C2C3F1F2'", "X'00FF10'")])
    assert read(host.url, table=table, **host.options)[0] == [(b"\xc1\xc2\xc3\xf1\xf2", b"\x00\xff\x10")]
    layout = tmp_path / "bits.yaml"
    layout.write_text("fields:\n  CODE: {type: char(5), ccsid: 37}\n  RAW: bytes(3)\n")
    assert read(host.url, table=table, layout=layout, **host.options)[0] == [("ABC12", b"\x00\xff\x10")]
    layout.write_text("fields:\n  CODE: char(5)\n  RAW: bytes(3)\n")
    with pytest.raises(MigrateError, match="CODE has CCSID 65535"):
        read(host.url, table=table, layout=layout, **host.options)
    assert read(host.url, table=table, layout=layout, ccsid=37, **host.options)[0] == [("ABC12", b"\x00\xff\x10")]


@pytest.mark.parametrize("bad", ["-999.99", "-888.88", "-777.77"])
def test_a_value_that_the_host_cannot_read_is_damage_and_not_null(host, bad):
    table = host.create("AMOUNTS", {"ID": "INTEGER", "AMOUNT": "NUMERIC(5,2)"}, [(1, "12.50"), (2, bad), (3, "NULL")])
    values, damage = read(host.url, table=table, **host.options)
    assert values == [(1, Decimal("12.50")), (2, None), (3, None)]
    assert [line[:2] for line in damage] == [(2, "AMOUNT")]


def test_hour_24_dotted_times_and_a_decimal_comma(host):
    columns = {"SEEN": "TIMESTAMP", "CLOCK": "TIME", "AMOUNT": "DECIMAL(5,2)"}
    rows = [(f"'{year}-12-31 23:59:59.999999'", "'07:05:09'", "815.25") for year in (2021, 9999)]
    values, damage = read(host.url, table=host.create("TIMES", columns, rows), **host.options)
    assert values[0] == (datetime(2022, 1, 1), time(7, 5, 9), Decimal("815.25"))
    assert [line[:2] for line in damage] == [(2, "SEEN")]


@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_dates_are_asked_for_in_iso_form_on_a_users_own_connection(host):
    table = host.create("DATES", {"BORN": "DATE"}, [("'1931-08-14'",), ("NULL",)])
    open_argument(host.url, table=table, **host.options).close()  # loads the driver
    with jaydebeapi.connect("StandInDriver", host.url, [USER, PASSWORD]) as connection:
        assert read(connection, table=table) == ([(date(1931, 8, 14),), (None,)], [])
    assert host.journal('CHAR("BORN", ISO)')


def test_every_member_is_read_with_its_name(host):
    table = host.create("SALES", {"ID": "INTEGER"}, members=YEARS, key=["ID"], unique=True)
    source = open_argument(host.url, table=table, **host.options)
    assert values_and_damage(source)[0] == [(1, "Y1"), (2, "Y1"), (3, "Y1"), (1, "Y2"), (5, "Y2")]
    assert (source.schema.key, source.schema.unique) == (("MEMBER", "ID"), True)
    assert {line.split()[2].split(".")[0] for line in host.journal() if not line.startswith(("SELECT", "SIGN"))} == {
        "QTEMP"
    }


def test_members_can_be_chosen(host):
    table = host.create("SALES", {"MEMBER": "INTEGER"}, members=YEARS)
    source = open_argument(host.url, table=table, member="y2", **host.options)
    assert (source.schema.names, values_and_damage(source)[0]) == (["MEMBER", "MEMBER_"], [(1, "Y2"), (5, "Y2")])
    with pytest.raises(MigrateError, match="has no member Y3"):
        read(host.url, table=table, member="Y3", **host.options)


def test_a_file_with_no_member_is_reported_and_the_others_go_on(host, cli, tmp_path):
    empty = host.create("EMPTY", {"ID": "INTEGER"}, members={})
    host.create("SALES", {"ID": "INTEGER"}, members=YEARS)
    host.fail(when='"EMPTY"', state="42704", message="[SQL0204] Member *FIRST not found.")
    done = command(cli, host, "inspect", host.url, host.library, "--out", tmp_path)
    assert done.returncode == 0
    assert f"{empty} has no member" in done.stdout + done.stderr
    assert [load_layout(tmp_path / f"{name}.yaml").members for name in ("EMPTY", "SALES")] == [(), ("Y1", "Y2")]
    assert read(host.url, table=empty, **host.options) == ([], [])
    assert len(read(host.url, table=f"{host.library}/SALES", layout=tmp_path / "SALES.yaml", **host.options)[0]) == 5


def test_a_file_that_is_kept_from_the_user_does_not_pass_for_empty(host):
    table = host.create("SECRET", {"ID": "INTEGER"}, members={})
    host.fail(when='"SECRET"', state="42501", message="[SQL0551] Not authorized.")
    with pytest.raises(MigrateError, match=r"SQL0551.*Ask for authority"):
        read(host.url, table=table, **host.options)


def test_a_catalog_that_will_not_list_members_stops_the_read(host):
    table = host.create("SALES", {"ID": "INTEGER"}, members=YEARS)
    host.fail(when="SYSPARTITIONSTAT", state="42501")
    with pytest.raises(MigrateError, match="42501"):
        read(host.url, table=table, **host.options)


def test_a_keyless_file_with_deleted_records_gives_the_same_rows_on_any_number_of_connections(host, tmp_path):
    table = host.create("NOTES", {"NOTE": "CHAR(1)"}, {10: ["'e'"], 1: ["'a'"], 2: ["'b'"], 5: ["'b'"], 9: ["'d'"]})
    for workers in (1, 3):
        copy = extract(host.url, tmp_path / str(workers), workers, table=table, range_rows=2, **host.options)
        assert values_and_damage(copy)[0] == [("a",), ("b",), ("b",), ("d",), ("e",)]
        assert [part.rows for part in copy.parts] == [2, 0, 1, 0, 2]


def test_inspect_writes_what_the_catalog_knows(host, cli, tmp_path):
    rows = [(1, "'ANA'", "1.5")]
    host.create("CUSTOMER_MASTER", CUSTOMER, rows, key=["CUSNO"], unique=True, system_name="CUSMST", text="Customers")
    host.create("CUSTOMERXMASTER", CUSTOMER, key=["NAME", "CUSNO"], system_name="CUSX")
    host.create("CUSTOMER_SOURCE", {"SRCDTA": "CHAR(80)"}, kind="PS", system_name="QSRC")
    host.create("ORDERS", CUSTOMER)
    done = command(cli, host, "inspect", host.url, f"{host.library.lower()}/cust*", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert sorted(path.stem for path in tmp_path.iterdir()) == ["CUSTOMERXMASTER", "CUSTOMER_MASTER"]
    layout = load_layout(tmp_path / "CUSTOMER_MASTER.yaml")
    assert (layout.text, layout.system_name, layout.encoding, layout.rows) == ("Customers", "CUSMST", "37", 1)
    assert (layout.key, layout.unique) == (("CUSTOMER_NUMBER",), True)
    assert [(field.name, field.alias, field.spelling, field.text) for field in layout.fields] == [
        ("CUSTOMER_NUMBER", "CUSNO", "packed(7)", "Customer number"),
        ("NAME", "", "char(20)", "Full name"),
        ("LIMIT$", "", "zoned(5:2)", ""),
    ]
    other = load_layout(tmp_path / "CUSTOMERXMASTER.yaml")
    assert (other.key, other.unique) == (("NAME", "CUSTOMER_NUMBER"), False)


def test_a_table_answers_to_its_system_name_and_its_dds(host, tmp_path):
    host.create("CUSTOMER_MASTER", CUSTOMER, [(1, "'ANA'", "1.5")], system_name="CUSMST")
    fields = ["CUSNO          7P 0", "NAME          20A", "LIMIT$         5S 2"]
    dds = tmp_path / "CUSMST.pf"
    dds.write_text("     A          R CUSR\n" + "".join(f"     A            {field}\n" for field in fields))
    out = tmp_path / "out.jsonl"
    assert migrate.export(host.url, table=f"{host.library}/CUSMST", layout=dds, to=out, **host.options)
    assert json.loads(out.read_text()) == {"CUSNO": 1, "NAME": "ANA", "LIMIT$": 1.5}


def test_a_saved_layout_that_no_longer_matches_names_every_difference(host, tmp_path):
    table = host.create("CUSTOMER", CUSTOMER)
    layout = tmp_path / "saved.yaml"
    layout.write_text("fields:\n  CUSNO: packed(7:2)\n  NAME: char(18)\n  FAX: char(12)\n")
    with pytest.raises(MigrateError) as raised:
        read(host.url, table=table, layout=layout, **host.options)
    for difference in (
        f"saved.yaml:2: CUSNO is packed(7:2) in the layout, but packed(7) in {table}",
        "NAME is char(18) in the layout, but char(20)",
        f"FAX is in the layout, but {table} has no such column",
        "a column LIMIT$ zoned(5:2) that the layout lacks",
    ):
        assert difference in str(raised.value)


def test_a_misspelt_table_gets_the_nearest_name(host):
    host.create("CUSTOMER", CUSTOMER)
    with pytest.raises(MigrateError, match=r"Did you mean CUSTOMER\?"):
        read(host.url, table=f"{host.library}.CUSTMER", **host.options)
    with pytest.raises(MigrateError, match="library NOWHERE is missing"):
        read(host.url, table="NOWHERE.CUSTOMER", **host.options)


def test_a_double_byte_file_gets_a_layout_that_reads_it(host, tmp_path):
    table = host.create("NAMES", {"NAME": "CHAR(6)", "KANJI": "CHAR(2)", "WIDE": "CHAR(2)"}, [("'A'", "'東京'", "'é'")])
    of_column = f"WHERE TABLE_SCHEMA = '{host.library}' AND COLUMN_NAME ="
    host.derby.execute(
        f"UPDATE QSYS2.SYSCOLUMNS2 SET CCSID = 5035 {of_column} 'NAME'",
        f"UPDATE QSYS2.SYSCOLUMNS2 SET CCSID = 300, DATA_TYPE = 'GRAPHIC' {of_column} 'KANJI'",
        f"UPDATE QSYS2.SYSCOLUMNS2 SET CCSID = 1200, DATA_TYPE = 'GRAPHIC' {of_column} 'WIDE'",
    )
    migrate.inspect(host.url, [table], out=tmp_path, **host.options)
    assert [field.spelling for field in load_layout(tmp_path / "NAMES.yaml").fields] == [
        "char(6)",
        "graphic(2)",
        "graphic(2)",
    ]
    assert read(host.url, table=table, layout=tmp_path / "NAMES.yaml", **host.options)[0] == [("A", "東京", "é")]


def test_a_query_returns_what_the_table_would(host):
    table = host.create("T", {"CODE": "CHAR(2) FOR BIT DATA", "AMOUNT": "NUMERIC(5,2)"}, [("X'C140'", "-999.99")])
    values, damage = read(host.url, query=f"SELECT CODE, AMOUNT FROM {table}", ccsid=37, **host.options)
    assert (values, [line[:2] for line in damage]) == ([("A", None)], [(1, "AMOUNT")])
