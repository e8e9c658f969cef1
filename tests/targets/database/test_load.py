import itertools
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from migrate import MigrateError
from migrate.core.located_yaml import parse_yaml
from migrate.layout.yaml_reader import read_protocol
from migrate.targets.database.load import check_tables
from tests.support.extracting import read
from tests.support.loading import delivery_to, load_batches

PROTOCOL = """
encoding: utf-8
records:
  KID: {TYPE: {type: char(1), value: K}, PARENT: digits(5), NOTE: char(10)}
  TOP: {TYPE: {type: char(1), value: T}, ID: digits(5), GAP: filler(2), AMOUNT: digits(23:2)}
  END: {TYPE: {type: char(1), value: E}, ROWS: digits(5)}
"""
BIG = Decimal("987654321098765432109.87")
ALREADY_THERE = "holds this load already"
numbers = itertools.count()


def row_by_row(record):
    """Each row is an entity of its own."""
    return np.arange(10_000) + 10_000 * (record == "KID")


def protocol_of(text):
    return read_protocol(parse_yaml(text, "protocol.yaml"))


class Target:
    def __init__(self, server, url):
        self.server, self.url = server, url
        self.top, self.kid = f"TOP{next(numbers)}", f"KID{next(numbers)}"
        server.execute(
            f"CREATE TABLE {self.top} (ID INTEGER PRIMARY KEY, AMOUNT DECIMAL(23,2), SPARE INTEGER DEFAULT 7)",
            f"CREATE TABLE {self.kid} (PARENT INTEGER REFERENCES {self.top} (ID), NOTE VARCHAR(8))",
        )

    def spec(self, **options):
        tables = {"TOP": self.top, "kid": self.kid, "END": "none"}
        return {"connection": self.url, "tables": tables, **self.server.options, **options}

    def load(self, tops, kids, **options):
        protocol = protocol_of(PROTOCOL)
        batches = [
            (
                "KID",
                pa.record_batch(
                    {
                        "PARENT": pa.array([p for p, _ in kids], "int64"),
                        "NOTE": pa.array([n for _, n in kids], "string"),
                    }
                ),
            ),
            ("TOP", pa.record_batch({"ID": tops, "AMOUNT": pa.array([BIG] * len(tops), pa.decimal128(23, 2))})),
            ("END", pa.record_batch({"ROWS": [1]})),
        ]
        return load_batches(self.spec(**options), protocol, batches, self.server.folder, row_by_row)

    def held(self):
        tops = [int(row[0]) for row in self.server.select(f"SELECT ID FROM {self.top} ORDER BY 1")]
        return tops, sorted((int(parent), note) for parent, note in self.server.select(f"SELECT * FROM {self.kid}"))


@pytest.fixture
def target(database):
    return Target(*database)


KIDS = [(1, "O'K; --"), (1, "twin"), (1, "twin"), (2, "é東")]


def test_a_load_is_exact_and_a_second_run_adds_nothing(target, caplog):
    assert target.load([1, 2], KIDS).rows == {"TOP": 2, "KID": 4}
    assert target.server.select(f"SELECT * FROM {target.top} ORDER BY 1") == [(n, str(BIG), "7") for n in "12"]
    target.load([2, 1], KIDS[::-1])
    assert caplog.text.count(ALREADY_THERE) == 1
    assert target.held() == ([1, 2], KIDS)


def test_tables_that_were_emptied_are_loaded_again(target):
    target.load([1, 2], KIDS)
    target.server.execute(f"DELETE FROM {target.kid}", f"DELETE FROM {target.top}")
    target.load([1, 2], KIDS)
    assert target.held() == ([1, 2], KIDS)


def test_other_rows_are_neither_deleted_nor_added_to_unasked(target):
    target.load([1, 2], KIDS)
    for tops, kids in (([3], []), ([1, 2], KIDS[:2] + KIDS[3:])):
        with pytest.raises(MigrateError, match=r"already holds 2 rows.*existing: replace"):
            target.load(tops, kids)
    assert target.held() == ([1, 2], KIDS)


def test_keep_adds_a_load_once(target):
    target.load([1, 2], KIDS)
    for _ in range(2):
        target.load([3], [(3, "new")], existing="keep")
    with pytest.raises(MigrateError, match="already holds 1 of the 2 rows"):
        target.load([3, 4], [], existing="keep")
    assert target.held() == ([1, 2, 3], [*KIDS, (3, "new")])


def test_replace_deletes_children_first_and_says_how_many(target, caplog):
    target.load([1, 2], KIDS)
    target.load([5], [], existing="replace")
    assert re.findall(r"Deleted the (\d+) rows", caplog.text) == ["4", "2"]
    assert target.held() == ([5], [])


def test_replace_does_not_cascade_into_other_tables(target):
    target.load([1, 2], KIDS)
    target.server.execute(
        f"CREATE TABLE X{target.top} (ID INTEGER REFERENCES {target.top} (ID) ON DELETE CASCADE)",
        f"INSERT INTO X{target.top} VALUES (1)",
    )
    with pytest.raises(MigrateError, match=f"(?i)would delete or alter rows of .*X{target.top}"):
        target.load([5], [], existing="replace")


def test_a_failed_load_leaves_the_tables_as_they_were(target):
    target.load([1, 2], KIDS)
    with pytest.raises(MigrateError, match=r"row 2: KID is refused by .*FOREIGN KEY"):
        target.load([5, 6], [(5, "fine"), (99, "orphan")], existing="replace")
    with pytest.raises(MigrateError, match=r"row 2: KID\.NOTE 'ninechars' is longer than 8"):
        target.load([5], [(5, "fine"), (5, "ninechars")], existing="replace")
    assert target.held() == ([1, 2], KIDS)


def test_every_missing_table_and_column_is_named_at_once(target):
    spec = target.spec(tables={"TOP": target.kid, "KID": f"{target.kid}X", "TOPP": "X"})
    with pytest.raises(MigrateError) as raised:
        check_tables(delivery_to(spec, protocol_of(PROTOCOL)))
    for mistake in ("no column ID", "no column AMOUNT", f"no table {target.kid}X", "no record TOPP", "END: none"):
        assert mistake in str(raised.value)


def load_one(target, sql_type, field_type, values):
    table = f"ONE{next(numbers)}"
    target.server.execute(f"CREATE TABLE {table} (V {sql_type})")
    protocol = protocol_of(f"encoding: utf-8\nrecords:\n  R:\n    V: {field_type}\n")
    batch = pa.record_batch({"V": pa.array([*values, None], protocol.records[0].schema.columns[0].type)})
    load_batches(target.spec(tables={"R": table}), protocol, [("R", batch)], target.server.folder, row_by_row)
    return [value for (value,) in read(target.url, table=table, **target.server.options)[0]][:-1]


MOMENT = datetime(2018, 9, 3, 7, 15, 42, 4500)


@pytest.mark.parametrize(
    ("sql_type", "field_type", "values", "stored"),
    [
        ("DATE", "date(YYYYMMDD)", [date(1931, 8, 14), date.min, date.max], None),
        ("TIME", "time(hhmmss)", [time(7, 5, 9)], None),
        ("TIMESTAMP", "timestamp(YYYYMMDDhhmmssffffff)", [MOMENT], None),
        ("TIMESTAMP", "date(YYYYMMDD)", [date(2020, 2, 29)], [datetime(2020, 2, 29)]),
        ("BIGINT", "digits(18)", [10**18 - 1, 0], None),
        ("DECIMAL(12,9)", "digits(12:9)", [Decimal("1E-9"), Decimal(0)], None),
        ("INTEGER", "char(5)", ["007", ""], [7, None]),
        ("CHAR(8)", "digits(5:2)", [Decimal("1.50")], ["1.50"]),
        ("BOOLEAN", "char(5)", ["T", "0"], ["true", "false"]),
        ("DOUBLE PRECISION", "digits(5:2)", [Decimal("0.10")], [0.1]),
        ("DOUBLE PRECISION", "float(8)", [1 / 3, 1e300], None),
        ("REAL", "float(4)", [0.10000000149011612], None),
    ],
)
def test_values_go_into_any_column_that_holds_them(target, sql_type, field_type, values, stored):
    assert load_one(target, sql_type, field_type, values) == (stored or values)


@pytest.mark.parametrize(
    ("sql_type", "field_type", "value", "reason"),
    [
        ("DECIMAL(5,1)", "digits(5:2)", Decimal("1.25"), "more than 1 decimals"),
        ("INTEGER", "digits(5:2)", Decimal("1.50"), "more than 0 decimals"),
        ("DECIMAL(3,0)", "digits(5)", 1000, "more than 3 digits"),
        ("INTEGER", "char(5)", "1,000", "not a valid number"),
        ("DATE", "timestamp(YYYYMMDDhhmmssffffff)", MOMENT, "not a date"),
        ("DOUBLE PRECISION", "digits(23:2)", BIG, "more digits than a float"),
    ],
)
def test_nothing_is_rounded_or_cut_to_fit(target, sql_type, field_type, value, reason):
    with pytest.raises(MigrateError, match=reason):
        load_one(target, sql_type, field_type, [value])


@pytest.mark.parametrize("way", ["url", "odbc"])
def test_what_the_server_changes_is_found_by_reading_back(postgresql, way):
    target = Target(postgresql, getattr(postgresql, way))
    assert load_one(target, "BYTEA", "bytes(3)", [b"\x00\xff\x10"]) == [b"\x00\xff\x10"]
    assert load_one(target, "NUMERIC", "digits(5:2)", [Decimal("1.50")]) == ["1.50"]
    with pytest.raises(MigrateError, match=r"v=2018-09-03 07:15:42\.004500 came back changed"):
        load_one(target, "TIMESTAMP(0)", "timestamp(YYYYMMDDhhmmssffffff)", [MOMENT])


def test_two_runs_at_once_load_once(postgresql, caplog):
    target = Target(postgresql, postgresql.url)
    kids = [(1, "same")] * 5000
    with ThreadPoolExecutor(2) as runs:
        list(runs.map(lambda _: target.load([1], kids, existing="keep"), range(2)))
    assert caplog.text.count(ALREADY_THERE) == 1
    assert target.held() == ([1], kids)
