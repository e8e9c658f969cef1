"""Every value arrives exactly, or as damage, from each real server and driver."""

import itertools
from datetime import date, datetime, time
from decimal import Decimal

import pytest

import migrate
from migrate import MigrateError
from migrate.database.jvm import java
from tests.support.extracting import read
from tests.support.servers import PASSWORD, USER

jaydebeapi = pytest.importorskip("jaydebeapi")
pyodbc = pytest.importorskip("pyodbc", exc_type=ImportError)

numbers = itertools.count()


@pytest.fixture(params=["url", "odbc"])
def postgres(request, postgresql):
    return postgresql, getattr(postgresql, request.param)


def table_of(server, sql_type, literals):
    name = f"V{next(numbers)}"
    server.execute(f"CREATE TABLE {name} (ID INTEGER PRIMARY KEY, V {sql_type})")
    server.insert(name, enumerate(literals))
    return name


def column(database, sql_type, literals, **options):
    server, url = database
    values, damage = read(url, table=table_of(server, sql_type, literals), **server.options, **options)
    return [value for _, value in values], [(row, value, reason) for row, _, value, reason in damage]


EXACT = {
    "DECIMAL(18,2)": {"9876543210987654.31": Decimal("9876543210987654.31"), "-0.05": Decimal("-0.05"), "0": 0},
    "DECIMAL(23,0)": {"98765432109876543210987": 98765432109876543210987, f"-{'9' * 23}": 1 - 10**23},
    "NUMERIC(9,0)": {"-999999999": -999999999, "0": 0},
    "SMALLINT": {"-32768": -32768, "0": 0},
    "BIGINT": {"9223372036854775807": 2**63 - 1, "9223372036854775806": 2**63 - 2, "-5": -5},
    "DOUBLE PRECISION": {"0.1": 0.1, "-1.2345678901234567E300": -1.2345678901234567e300},
    "REAL": {"0.1": 0.10000000149011612},
    "CHAR(8)": {"' SÁ'": " SÁ", "''": "", "'a\tb\t'": "a\tb\t", "'Why?'": "Why?"},
    "VARCHAR(8)": {"'東京 😀  '": "東京 😀", "''": ""},
    "BOOLEAN": {"TRUE": "true", "FALSE": "false"},
    "DATE": {f"'{day}'": date.fromisoformat(day) for day in ("1931-08-14", "2047-05-02", "9999-12-31", "0001-01-01")},
    "TIME": {"'07:05:09'": time(7, 5, 9), "'00:00:00'": time(0)},
    "TIMESTAMP": {
        "'2018-09-03 07:15:42.004500'": datetime(2018, 9, 3, 7, 15, 42, 4500),
        "'2021-03-14 02:30:00'": datetime(2021, 3, 14, 2, 30),
    },
}


@pytest.mark.parametrize("sql_type", EXACT)
def test_values_are_exact(database, sql_type):
    assert column(database, sql_type, [*EXACT[sql_type], "NULL"]) == ([*EXACT[sql_type].values(), None], [])


def test_a_query_is_as_exact_as_a_table(database):
    server, url = database
    table = table_of(server, "DECIMAL(18,2)", ["9876543210987654.31", "NULL", "1"])
    query = f"SELECT V AS AMOUNT, CAST('2018-09-03 07:15:42.0045' AS TIMESTAMP) AS SEEN FROM {table} WHERE ID < 2;"
    seen = datetime(2018, 9, 3, 7, 15, 42, 4500)
    assert read(url, query=query, **server.options) == ([(Decimal("9876543210987654.31"), seen), (None, seen)], [])


def test_a_querys_total_may_outgrow_its_column(postgres):
    server, url = postgres
    table = table_of(server, "DECIMAL(3,2)", ["9.99"] * 200)
    values, damage = read(url, query=f"SELECT SUM(V) AS TOTAL FROM {table}", **server.options)
    assert (Decimal(values[0][0]), damage) == (1998, [])


def test_a_query_cannot_write(database):
    server, url = database
    table = table_of(server, "INTEGER", ["1"])
    for query in (f"DELETE FROM {table}", f"WITH GONE AS (DELETE FROM {table} RETURNING *) SELECT * FROM GONE"):
        with pytest.raises(MigrateError):
            read(url, query=query, **server.options)
    assert server.select(f"SELECT COUNT(*) FROM {table}") == [("1",)]


def test_numbers_past_38_digits_keep_every_digit(postgres):
    wide = "1234567890" * 6 + ".25"
    assert column(postgres, "DECIMAL(63,2)", [wide]) == ([wide], [])
    assert column(postgres, "NUMERIC", ["0.00000000000000000001", wide])[0] == ["0.00000000000000000001", wide]


def test_a_layout_can_give_a_size_to_a_number_that_has_none(postgres, tmp_path):
    (tmp_path / "v.yaml").write_text("fields:\n  ID: binary(9)\n  V: packed(5:2)\n")
    values, damage = column(postgres, "NUMERIC", ["1.500", "1.005", "1000"], layout=tmp_path / "v.yaml")
    assert values == [Decimal("1.50"), None, None]
    assert damage == [(2, "1.005", "has more than 2 decimals"), (3, "1000", "has more than 5 digits")]


@pytest.mark.parametrize(
    ("sql_type", "literal"),
    [
        ("NUMERIC(5,2)", "'NaN'"),
        ("FLOAT8", "'NaN'"),
        ("DATE", "'infinity'"),
        ("DATE", "'0044-03-15 BC'"),
        ("DATE", "'10000-01-01'"),
        ("TIME", "'24:00:00'"),
        ("TIMESTAMP", "'-infinity'"),
    ],
)
def test_what_no_type_can_hold_is_damage(postgres, sql_type, literal):
    values, damage = column(postgres, sql_type, ["NULL"] * 70 + [literal])
    assert values == [None] * 71
    assert [row for row, _, _ in damage] == [71]


def test_types_that_layouts_lack(postgres):
    assert column(postgres, "TIMESTAMPTZ", ["'2020-01-01 10:00+05:30'"]) == ([datetime(2020, 1, 1, 4, 30)], [])
    assert column(postgres, "TEXT", ["repeat('é', 70000)"]) == (["é" * 70000], [])
    assert column(postgres, "BYTEA", [r"'\x00ff1020'", "''"]) == ([b"\x00\xff\x10 ", b""], [])
    assert column(postgres, "JSONB", ["'[1]'"]) == (["[1]"], [])


def test_money_does_not_pass_through_a_float(postgres):
    assert column(postgres, "MONEY", ["92233720368547758.07"]) == (["$92,233,720,368,547,758.07"], [])


def test_the_narrow_odbc_driver_keeps_every_character(postgresql):
    narrow = postgresql, postgresql.odbc.replace("Unicode", "ANSI")
    assert column(narrow, "VARCHAR(5)", ["'é東京😀'"]) == (["é東京😀"], [])


def test_nanoseconds_are_not_cut(derby, tmp_path):
    literals = ["'2020-01-01 00:00:00.123456789'", "'2020-01-01 00:00:00.123456000'"]
    values, damage = column((derby, derby.url), "TIMESTAMP", literals)
    assert values == [None, datetime(2020, 1, 1, 0, 0, 0, 123456)]
    assert "finer than a microsecond" in damage[0][2]
    (tmp_path / "v.yaml").write_text("fields:\n  ID: binary(9)\n  V: char(32)\n")
    as_text = column((derby, derby.url), "TIMESTAMP", literals[:1], layout=tmp_path / "v.yaml")
    assert as_text == (["2020-01-01 00:00:00.123456789"], [])


@pytest.mark.slow
def test_half_a_surrogate_pair_is_damage():
    values, damage = read("jdbc:h2:mem:", query="SELECT 'a' || CHAR(55296) AS V")
    assert (values, len(damage)) == ([(None,)], 1)


def test_the_machines_time_zone_and_language_change_nothing(derby, cli_process, tmp_path):
    table = table_of(derby, "TIMESTAMP", ["'2021-03-14 02:30:00'"])
    env = {"TZ": "America/New_York", "LC_ALL": "th_TH.UTF-8", "MIGRATE_PASSWORD": PASSWORD}
    done = cli_process("export", derby.url, "--table", table, "--user", USER, "--to", tmp_path / "v.jsonl", env=env)
    assert (done.returncode, done.stderr) == (0, "")
    assert "2021-03-14T02:30:00" in (tmp_path / "v.jsonl").read_text()


@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_an_open_jaydebeapi_connection_is_read_past_its_converters(h2, tmp_path):
    table = table_of(h2, "DECIMAL(18,2)", ["9876543210987654.31"])
    java(h2.jar)
    with jaydebeapi.connect(h2.driver, h2.url, [USER, PASSWORD]) as connection:
        assert migrate.export(connection, table=table, to=tmp_path / "v.csv")
        assert not connection.jconn.isClosed() and connection.jconn.getAutoCommit()
    assert "9876543210987654.31" in (tmp_path / "v.csv").read_text()


def open_odbc(server):
    return pyodbc.connect(server.odbc.removeprefix("odbc:") + f";UID={USER};PWD={{{PASSWORD.replace('}', '}}')}}}")


def test_an_open_pyodbc_connection_keeps_its_transaction(postgresql):
    table = table_of(postgresql, "BOOLEAN", ["TRUE"])
    connection = open_odbc(postgresql)
    connection.execute(f"INSERT INTO {table} VALUES (1, FALSE)")
    assert read(connection, table=table)[0] == [(0, "true"), (1, "false")]
    connection.commit()
    connection.close()
    assert postgresql.select(f"SELECT COUNT(*) FROM {table}") == [("2",)]


class Meddling:
    """A pyodbc connection, or its cursor, that changes some of the values that it fetches."""

    def __init__(self, real, changes):
        self._real, self._changes = real, changes

    def __getattr__(self, name):
        return getattr(self._real, name)

    def commit(self):
        raise AssertionError("a source commits nothing")

    def cursor(self):
        return Meddling(self._real.cursor(), self._changes)

    def fetchmany(self, size):
        return [[self._changes.get(value, value) for value in row] for row in self._real.fetchmany(size)]


def test_odbc_tells_a_mapping_error_from_null_and_reads_a_decimal_comma(postgresql):
    table = table_of(postgresql, "NUMERIC(5,2)", ["12.50", "-999.99", "NULL", "815.25", "0.5"])
    changes = {"-999.99": None, "815.25": "815,25", "0.50": ",50 "}
    values, damage = read(Meddling(open_odbc(postgresql), changes), table=table)
    assert [value for _, value in values] == [Decimal("12.50"), None, None, Decimal("815.25"), Decimal("0.50")]
    assert [line[:2] for line in damage] == [(2, "v")]


def test_odbc_compares_null_counts_with_the_servers(postgresql):
    table = table_of(postgresql, "CHAR(3)", ["'bad'", "NULL"])
    with pytest.raises(MigrateError, match="v has 1 NULLs on the server and 2 in the copy"):
        read(Meddling(open_odbc(postgresql), {"bad": None}), table=table)
