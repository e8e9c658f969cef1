"""What is particular to Db2 for i, through the real JTOpen and the test host."""

import json
from datetime import date, datetime, time
from decimal import Decimal

import pytest

import migrate
from migrate import MigrateError
from migrate.database.jtopen_ports import connect_to_port
from migrate.database.jvm import JTOPEN
from migrate.layout.load import load_layout
from migrate.sources.open import open_argument
from tests.support.extracting import extract, read, values_and_damage
from tests.support.ibm_i import UNMAPPED, column
from tests.support.servers import PASSWORD, USER

jaydebeapi = pytest.importorskip("jaydebeapi")

CUSTOMER = {
    "CUSTOMER_NUMBER": column("DECIMAL(7,0) NOT NULL", system_name="CUSNO", text="Customer number"),
    "NAME": column("CHAR(20) NOT NULL", text="Full name"),
    "LIMIT$": "NUMERIC(5,2)",
}
YEARS = {"Y1": [(1,), (2,), (3,)], "Y2": [(1,), (5,)]}
OLDER_RELEASE = {"QSYS2.SYSMEMBERSTAT", "QSYS2.SYSFILES"}


def command(cli_process, host, *arguments):
    return cli_process(*arguments, "--user", USER, "--jar", host.jar, env={"MIGRATE_PASSWORD": PASSWORD})


def test_bit_data_is_text_only_where_a_layout_says_so(host, tmp_path):
    columns = {"CODE": "CHAR(5) FOR BIT DATA", "RAW": "CHAR(3) FOR BIT DATA"}
    table = host.create("BITS", columns, [("ABC12", b"\x00\xff\x10")])
    assert read(host.url, table=table, **host.options)[0] == [(b"\xc1\xc2\xc3\xf1\xf2", b"\x00\xff\x10")]
    layout = tmp_path / "bits.yaml"
    layout.write_text("fields:\n  CODE: {type: char(5), ccsid: 37}\n  RAW: bytes(3)\n")
    assert read(host.url, table=table, layout=layout, **host.options)[0] == [("ABC12", b"\x00\xff\x10")]
    layout.write_text("fields:\n  CODE: char(5)\n  RAW: bytes(3)\n")
    with pytest.raises(MigrateError, match="CODE has CCSID 65535"):
        read(host.url, table=table, layout=layout, **host.options)
    assert read(host.url, table=table, layout=layout, ccsid=37, **host.options)[0] == [("ABC12", b"\x00\xff\x10")]


@pytest.mark.parametrize("bad", [UNMAPPED, b"\x40" * 5])
def test_a_value_that_the_host_cannot_read_is_damage_and_not_null(host, bad):
    table = host.create("AMOUNTS", {"ID": "INTEGER", "AMOUNT": "NUMERIC(5,2)"}, [(1, "12.50"), (2, bad), (3, None)])
    values, damage = read(host.url, table=table, **host.options)
    assert values == [(1, Decimal("12.50")), (2, None), (3, None)]
    assert [line[:2] for line in damage] == [(2, "AMOUNT")]


def test_hour_24_is_the_next_midnight_until_the_calendar_ends(host):
    columns = {"SEEN": "TIMESTAMP", "CLOCK": "TIME", "AMOUNT": "DECIMAL(5,2)"}
    rows = [(f"{year}-12-31-24.00.00", "07.05.09", "815.25") for year in (2021, 9999)]
    values, damage = read(host.url, table=host.create("TIMES", columns, rows), **host.options)
    assert values[0] == (datetime(2022, 1, 1), time(7, 5, 9), Decimal("815.25"))
    assert [line[:2] for line in damage] == [(2, "SEEN")]


@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_dates_are_asked_for_in_iso_form_on_a_users_own_connection(host):
    table = host.create("DATES", {"BORN": "DATE"}, [("1931-08-14",), (None,)])
    open_argument(host.url, table=table, **host.options).close()  # loads the driver
    with connect_to_port(host.url, lambda: jaydebeapi.connect(JTOPEN, host.url, [USER, PASSWORD])) as connection:
        assert read(connection, table=table) == ([(date(1931, 8, 14),), (None,)], [])
    assert host.statements('CHAR("BORN", ISO)')


def test_every_member_is_read_with_its_name(host):
    table = host.create("SALES", {"ID": "INTEGER"}, members=YEARS, key=["ID"], unique=True)
    source = open_argument(host.url, table=table, **host.options)
    assert values_and_damage(source)[0] == [(1, "Y1"), (2, "Y1"), (3, "Y1"), (1, "Y2"), (5, "Y2")]
    assert (source.schema.key, source.schema.unique) == (("MEMBER", "ID"), True)
    assert all(" ALIAS QTEMP." in sql for sql in host.statements() if not sql.startswith(("SELECT", "WITH", "CALL")))


def test_a_query_would_read_only_the_first_member_so_it_is_refused(host):
    table = host.create("SALES", {"ID": "INTEGER"}, members=YEARS)
    with pytest.raises(MigrateError, match=r"SALES has 2 members.*CREATE ALIAS"):
        read(host.url, query=f"with S as (select * from {table.lower()}) select ID from S", **host.options)
    host.execute(f"CREATE ALIAS SALES.LATER FOR {table} (Y2)")
    assert read(host.url, query="SELECT ID FROM SALES.LATER", **host.options)[0] == [(1,), (5,)]


def test_members_can_be_chosen(host):
    table = host.create("SALES", {"MEMBER": "INTEGER"}, members=YEARS)
    source = open_argument(host.url, table=table, member="y2", **host.options)
    assert (source.schema.names, values_and_damage(source)[0]) == (["MEMBER", "MEMBER_"], [(1, "Y2"), (5, "Y2")])
    with pytest.raises(MigrateError, match="has no member Y3"):
        read(host.url, table=table, member="Y3", **host.options)


def test_a_file_with_no_member_is_reported_and_the_others_go_on(host, cli_process, tmp_path):
    empty = host.create("EMPTY", {"ID": "INTEGER"}, members={})
    host.create("SALES", {"ID": "INTEGER"}, members=YEARS)
    done = command(cli_process, host, "inspect", host.url, host.library, "--out", tmp_path)
    assert done.returncode == 0
    assert f"{empty} has no member" in done.stdout + done.stderr
    assert [load_layout(tmp_path / f"{name}.yaml").members for name in ("EMPTY", "SALES")] == [(), ("Y1", "Y2")]
    assert read(host.url, table=empty, **host.options) == ([], [])
    assert len(read(host.url, table=f"{host.library}/SALES", layout=tmp_path / "SALES.yaml", **host.options)[0]) == 5


def test_a_file_that_is_kept_from_the_user_does_not_pass_for_empty(host):
    table = host.create("SECRET", {"ID": "INTEGER"}, program_described=True)
    host.missing_views = OLDER_RELEASE
    host.fail('"SECRET"', 551)
    with pytest.raises(MigrateError, match=r"SQL0551.*Ask for authority"):
        read(host.url, table=table, **host.options)


def test_a_catalog_that_will_not_list_members_stops_the_read(host):
    table = host.create("SALES", {"ID": "INTEGER"}, members=YEARS)
    host.fail("SYSPARTITIONSTAT", 551)
    with pytest.raises(MigrateError, match="42501"):
        read(host.url, table=table, **host.options)


def test_a_keyless_file_with_deleted_records_gives_the_same_rows_on_any_number_of_connections(host, tmp_path):
    table = host.create("NOTES", {"NOTE": "CHAR(1)"}, {10: "e", 1: "a", 2: "b", 5: "b", 9: "d"})
    for workers in (1, 3):
        copy = extract(host.url, tmp_path / str(workers), workers, table=table, range_rows=2, **host.options)
        assert values_and_damage(copy)[0] == [("a",), ("b",), ("b",), ("d",), ("e",)]
        assert [part.rows for part in copy.parts] == [2, 0, 1, 0, 2]


def test_inspect_writes_what_the_catalog_knows(host, cli_process, tmp_path):
    rows = [(1, "ANA", "1.5")]
    host.create("CUSTOMER_MASTER", CUSTOMER, rows, key=["CUSNO"], unique=True, system_name="CUSMST", text="Customers")
    host.create("CUSTOMERXMASTER", CUSTOMER, key=["NAME", "CUSNO"], system_name="CUSX")
    host.create("CUSTOMER_SOURCE", {"SRCDTA": "CHAR(80)"}, is_source=True, system_name="QSRC")
    host.create("ORDERS", CUSTOMER)
    done = command(cli_process, host, "inspect", host.url, f"{host.library.lower()}/cust*", "--out", tmp_path)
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
    host.create("CUSTOMER_MASTER", CUSTOMER, [(1, "ANA", "1.5")], system_name="CUSMST")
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
    columns = {"NAME": "CHAR(6) CCSID 5035", "KANJI": "GRAPHIC(2) CCSID 300", "WIDE": "GRAPHIC(2) CCSID 1200"}
    table = host.create("NAMES", columns, [("A", "東京", "é")])
    migrate.inspect(host.url, [table], out=tmp_path, **host.options)
    assert [field.spelling for field in load_layout(tmp_path / "NAMES.yaml").fields] == [
        "char(6)",
        "graphic(2)",
        "graphic(2)",
    ]
    assert read(host.url, table=table, layout=tmp_path / "NAMES.yaml", **host.options)[0] == [("A", "東京", "é")]


def test_a_query_returns_what_the_table_would(host):
    table = host.create("T", {"CODE": "CHAR(2) FOR BIT DATA", "AMOUNT": "NUMERIC(5,2)"}, [("A", UNMAPPED)])
    values, damage = read(host.url, query=f"SELECT CODE, AMOUNT FROM {table}", ccsid=37, **host.options)
    assert (values, [line[:2] for line in damage]) == ([("A", None)], [(1, "AMOUNT")])


@pytest.mark.parametrize("first", [[], [(1,)]])
def test_members_that_the_catalog_does_not_list_are_an_error_with_a_remedy(host, tmp_path, caplog, first):
    table = host.create("FLAT", {"ID": "INTEGER"}, members={"A": first, "B": [(2,), (3,)]}, program_described=True)
    assert read(host.url, table=table, **host.options)[0] == [(1, "A")] * len(first) + [(2, "B"), (3, "B")]
    for host.missing_views in ({"QSYS2.SYSMEMBERSTAT"}, OLDER_RELEASE):
        with pytest.raises(MigrateError, match=r"FLAT has members that the catalog does not list.*CREATE ALIAS"):
            migrate.export(host.url, table=table, to=tmp_path / "out.csv", **host.options)
    host.execute(f"CREATE ALIAS SALES.SECOND FOR {table} (B)")
    assert read(host.url, table="SALES.SECOND", **host.options)[0] == [(2,), (3,)]
    migrate.inspect(host.url, [table], out=tmp_path, **host.options)
    assert load_layout(tmp_path / "FLAT.yaml").members is None and "does not list" in caplog.text


def test_an_unlisted_member_is_read_where_it_is_known_to_be_the_only_one(host):
    table = host.create("FLAT", {"ID": "INTEGER"}, [(1,)], program_described=True)
    host.missing_views = {"QSYS2.SYSMEMBERSTAT"}
    assert read(host.url, table=table, **host.options)[0] == [(1,)]
    host.missing_views = OLDER_RELEASE
    with pytest.raises(MigrateError, match=rf"the query SELECT \* FROM {table}"):
        read(host.url, table=table, **host.options)
    assert read(host.url, query=f"SELECT * FROM {table}", **host.options)[0] == [(1,)]


def test_a_logical_file_is_read_only_if_it_is_known_to_have_one_member(host):
    query = f"SELECT ID FROM {host.create('T', {'ID': 'INTEGER'}, YEARS['Y1'])} WHERE ID > 1"
    assert read(host.url, table=host.create_view("ONE", query, kind="L"), **host.options)[0] == [(2,), (3,)]
    with pytest.raises(MigrateError, match="is a logical file with 2 members"):
        read(host.url, table=host.create_view("TWO", query, kind="L", members=YEARS), **host.options)
    host.missing_views = OLDER_RELEASE
    with pytest.raises(MigrateError, match="whose members this catalog does not list"):
        read(host.url, table="SALES.ONE", **host.options)
    assert read(host.url, table=host.create_view("VIEW", query), **host.options)[0] == [(2,), (3,)]


def test_names_with_lower_case_letters(host, tmp_path):
    columns = {"id": "INTEGER NOT NULL"}
    for number, name in enumerate(["MixedCase", "Straße", "a", "A.B"]):
        host.create(name, columns, [(number,)], library="Lower", key=["id"], unique=True, kind="T")
    spellings = {'"Lower"."MixedCase"': 0, "Lower.MixedCase": 0, "Lower/mixedcase": 0, "Lower.Straße": 1, "Lower.a": 2}
    for typed, number in spellings.items():
        assert read(host.url, table=typed, **host.options)[0] == [(number,)]
    migrate.inspect(host.url, ["Lower"], out=tmp_path, **host.options)
    assert [load_layout(path).key for path in tmp_path.iterdir()] == [("id",)] * 4


def test_hidden_columns_are_read_in_their_places(host):
    columns = {
        "ID": "INTEGER",
        "MADE_BY": "CHAR(4) CCSID 273 NOT NULL IMPLICITLY HIDDEN",
        "NAME": "CHAR(4)",
        "PRICE": "NUMERIC(5,2) IMPLICITLY HIDDEN",
    }
    source = open_argument(host.url, table=host.create("PART", columns, [(1, "JÖRG", "BOLT", "1.5")]), **host.options)
    assert [(field.spelling, field.nullable) for field in source.declared_fields[1::2]] == [
        ("char(4)", False),
        ("zoned(5:2)", True),
    ]
    assert values_and_damage(source) == ([(1, "JÖRG", "BOLT", Decimal("1.50"))], [])


def test_invisible_columns_are_read_from_h2_too(h2):
    h2.execute("CREATE TABLE PART (ID INT, MADE_BY VARCHAR(8) INVISIBLE DEFAULT 'JOB1', NAME CHAR(4))")
    h2.execute("INSERT INTO PART (ID, NAME) VALUES (1, 'BOLT')")
    assert read(h2.url, table="PART", **h2.options)[0] == [(1, "JOB1", "BOLT")]


def test_key_ranges_follow_the_hosts_own_order(host, tmp_path):
    in_ebcdic_order = ["", " a", "é", "a", "A", "O'K", "ZZZZ", "9"]
    table = host.create("CODES", {"CODE": "CHAR(4) NOT NULL"}, zip(sorted(in_ebcdic_order)), key=["CODE"])
    copy = extract(host.url, tmp_path, 2, table=table, split="key", range_rows=2, **host.options)
    assert (values_and_damage(copy)[0], len(copy.parts)) == ([*zip(in_ebcdic_order)], 4)
