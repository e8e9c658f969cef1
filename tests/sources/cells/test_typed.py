import csv
from datetime import date, datetime, time
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrate import MigrateError
from migrate.sources.cells import delimited
from tests.support.reading import read, read_text


def column(folder, kind, cells, separator=";", **options):
    """Each value, or the reason why it is damaged."""
    lines = "".join(f"x{separator}{cell}\n" for cell in cells)
    result = read_text(folder, f"K{separator}V\n{lines}", {"K": "char(1)", "V": kind}, **options)
    values = result.column("V")
    for row, _, value, reason in result.damage:
        assert (values[row - 1], value) == (None, cells[row - 1].strip())
        values[row - 1] = reason
    return values


NUMBERS = {
    "1234.5": "1234.50",
    ".5": "0.50",
    "7.": "7.00",
    "+0001234.500": "1234.50",
    "  -12.25 ": "-12.25",
    "12.25-": "-12.25",
    "(12.25)": "-12.25",
    "12.25CR": "-12.25",
    "−3": "-3.00",
    "12,345.60": "12345.60",
    "12 345.60": "12345.60",
    "12'345.60": "12345.60",
    "1.25E+1": "12.50",
    "5E-2": "0.05",
    "-0": "0.00",
    "": "None",
    "1234.505": "has more decimals than packed(7:2)",
    "123456": "does not fit packed(7:2)",
    "1.2E+4": "has lost its last digits, as a spreadsheet shortens long numbers",
    "12,5": "is not a number with a decimal point, as its column's others are",
    **dict.fromkeys(
        ["NaN", "0x1F", "1_000", "-", ".", "-1-", "(1", "1 2", "1,23,4.0", "$5", "5%", "e5"], "is not a number"
    ),
}


def test_numbers_are_exact_or_damaged(tmp_path):
    assert dict(zip(NUMBERS, map(str, column(tmp_path, "packed(7:2)", list(NUMBERS))), strict=True)) == NUMBERS


@pytest.mark.parametrize(
    ("kind", "cells", "values"),
    [
        ("packed(7:2)", ["815,25", "1.234,5", "1.234", "7"], ["815.25", "1234.50", "1234.00", "7.00"]),
        ("packed(7:3)", ["1,234", "0,5"], ["1.234", "0.500"]),
        ("zoned(5)", ["00042", "42.0", "42.5"], ["42", "42", "has more decimals than zoned(5)"]),
        ("packed(3:3)", ["0.123", ".5", "1.0"], ["0.123", "0.500", "does not fit packed(3:3)"]),
        ("packed(23)", ["98765432109876543210987"], ["98765432109876543210987"]),
        ("packed(63:9)", ["9" * 54 + ".5", "0"], ["9" * 54 + ".500000000", "0.000000000"]),
        ("binary(18)", [str(-(2**63)), str(2**63)], [str(-(2**63)), "does not fit binary(18)"]),
        ("float(8)", ["+5.70000E+001", ".5", "2.5-", "inf"], ["57.0", "0.5", "-2.5", "is not a number"]),
        ("float(8)", ["1,5e3", "1e999", "1e-999"], ["1500.0", "does not fit float(8)", "does not fit float(8)"]),
        ("char(3)", [" é€", "abcd", ""], [" é€", "is longer than char(3)", ""]),
        (
            "bytes(2)",
            ["00ff", "C1C2C3", "xy", "41"],
            ["b'\\x00\\xff'", "is longer than bytes(2)", "is not hexadecimal", "b'A'"],
        ),
    ],
)
def test_each_kind_of_field(tmp_path, kind, cells, values):
    assert list(map(str, column(tmp_path, kind, cells))) == values


@pytest.mark.slow
@given(data=st.data(), digits=st.integers(1, 38), comma=st.booleans(), grouped=st.booleans())
def test_any_decimal_round_trips(tmp_path_factory, data, digits, comma, grouped):
    scale = data.draw(st.integers(0, digits))
    wholes = data.draw(st.lists(st.integers(1 - 10**digits, 10**digits - 1), min_size=1, max_size=5))
    numbers = [Decimal(f"{whole}E-{scale}") for whole in wholes]
    cells = [format(number, ",f" if grouped else "f") for number in numbers]
    cells = [cell.translate(str.maketrans(".,", ",.")) for cell in cells] if comma else cells
    folder, mark = tmp_path_factory.mktemp("numbers"), "comma" if comma else "point"
    assert column(folder, f"packed({digits}:{scale})", cells, decimal=mark) == numbers


def test_an_ambiguous_number_stops_the_reading(tmp_path):
    with pytest.raises(MigrateError, match=r"data.csv:3: 1.234 in V can be read in two ways.*decimal: comma"):
        column(tmp_path, "packed(7:3)", ["5", "1.234"])
    assert column(tmp_path, "packed(7:3)", ["1.234"], decimal="comma") == [1234]
    assert column(tmp_path, "packed(7:3)", ["1.234"], separator=",") == [Decimal("1.234")]


def test_another_column_or_a_later_batch_settles_it(tmp_path, monkeypatch):
    result = read_text(tmp_path, "N;D\n1.234;2,5\n", {"N": "zoned(5)", "D": "zoned(3:1)"})
    assert (result.rows, result.facts["decimal"]) == ([(1234, Decimal("2.5"))], "comma")
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 16)
    assert column(tmp_path, "packed(7:3)", ["1,234", *["1"] * 30, "0,5"])[0] == Decimal("1.234")


def test_one_mistyped_value_does_not_settle_a_column(tmp_path):
    with pytest.raises(MigrateError, match="date_order: DMY"):
        column(tmp_path, "date(YYYYMMDD)", ["01/02/2020"] * 50 + ["12/31/2020"])


MARCH_7 = date(2019, 3, 7)


@pytest.mark.parametrize(
    ("kind", "cell", "value"),
    [
        *(
            ("date(YYYY-MM-DD)", cell, MARCH_7)
            for cell in ["2019-03-07", "2019/3/7", "20190307", "07.03.2019", "7-Mar-2019", "07MAR2019", "March 7, 2019"]
        ),
        ("date(YYYY-MM-DD)", "2019-03-07T00:00:00", MARCH_7),
        ("date(YYYY-MM-DD)", "0001-01-01", date.min),
        ("date(YYYY-MM-DD)", "0000-00-00", None),
        ("date(DD/MM/YYYY)", "7/3/2019", MARCH_7),
        ("date(MM/DD/YYYY)", "03/07/2019", MARCH_7),
        ("date(MM/DD/YY)", "3/7/19", MARCH_7),
        ("date(YY/DDD)", "19/066", MARCH_7),
        ("date(DDMMYYYY)", "7032019", MARCH_7),
        ("date(CYYMMDD)", "1190307", MARCH_7),
        ("date(CYYMMDD)", "980704", date(1998, 7, 4)),
        ("date(CYYMMDD)", "0", None),
        ("date(CYYMMDD)", "1230229", "is not a real date"),
        ("date(CYYMMDD)", "40101", "looks like a spreadsheet's day number; format it as a date"),
        ("date(YYYYMMDD)", "20190230", "is not a real date"),
        ("date(YYYYMMDD)", "1010101", "is not a date(YYYYMMDD), nor another known spelling"),
        ("date(YYYYMMDD)", "7 Foo 2019", "is not a real date"),
        ("date(YYYYMMDD)", "07/03/19", "has a two-digit year; state its pattern in the layout"),
        ("date(YYYYMMDD)", "2019-03-07 10:00", "has a time of day, which a date cannot hold"),
        ("time(hh.mm.ss)", "07.15.42", time(7, 15, 42)),
        ("time(hh.mm.ss)", "12:05 am", time(0, 5)),
        ("time(hhmmss)", "5", time(0, 0, 5)),
        ("time(hhmmss)", "25:00", "is not a real time"),
        ("time(hhmmss)", "240000", "is 24:00, which is not a time of day"),
        ("timestamp(YYYY-MM-DD-hh.mm.ss.ffffff)", "2018-09-03-07.15.42.004500", datetime(2018, 9, 3, 7, 15, 42, 4500)),
        ("timestamp(YYYY-MM-DD-hh.mm.ss.ffffff)", "2021-12-31-24.00.00.000000", datetime(2022, 1, 1)),
        ("timestamp(YYYYMMDDhhmmss)", "3/25/2018 7:15 PM", datetime(2018, 3, 25, 19, 15)),
        ("timestamp(YYYYMMDDhhmmss)", "2018-09-03 07:15:42.0000001", "has digits finer than a microsecond"),
        ("timestamp(YYYYMMDDhhmmss)", "9999-12-31 24:00:00", "is past the year 9999"),
    ],
)
def test_dates_and_times(tmp_path, kind, cell, value):
    assert column(tmp_path, kind, [cell]) == [value]


def test_the_order_of_a_date(tmp_path):
    assert column(tmp_path, "date(YYYYMMDD)", ["03/07/2019", "12/31/2019"])[0] == MARCH_7
    assert column(tmp_path, "date(YYYYMMDD)", ["07/03/2019", "31/12/2019"])[0] == MARCH_7
    assert column(tmp_path, "date(DD/MM/YYYY)", ["03/07/2019"], date_order="MDY") == [MARCH_7]
    assert column(tmp_path, "date(DD/MM/YYYY)", ["07/03/2019", "12/31/2019"]) == [MARCH_7, "is not a real date"]
    for kind, cells in [
        ("date(YYYYMMDD)", ["03/07/2019"]),
        ("date(YYYYMMDD)", ["03/07/2019", "12/31/2019", "31/12/2019"]),
        ("date(DD.MM.YYYY)", ["03/07/2019"]),
        ("date(DD/MM/YYYY)", ["03/07/2019", "12/31/2019", "12/30/2019"]),
    ]:
        with pytest.raises(MigrateError, match=r"data.csv:2: 03/07/2019 in V can be read in two ways"):
            column(tmp_path, kind, cells)


def test_ibm_sample_customers(shared):
    folder = shared / "corpus/exports/qcustcdt"
    typed = read(folder / "qcustcdt.csv", layout=folder / "QCUSTCDT.sql")
    assert (len(typed.rows), typed.damage) == (12, [])
    assert (sum(typed.column("BALDUE")), sum(typed.column("CDTDUE"))) == (Decimal("5937.75"), Decimal("1371.06"))
    with (folder / "qcustcdt.csv").open(newline="") as file:
        assert read(folder / "qcustcdt.csv").rows == [tuple(row) for row in csv.reader(file)][1:]


@pytest.mark.slow
def test_db2_del_flights(shared):
    folder = shared / "corpus/exports/db2-del"
    result = read(folder / "FLIGHTS_TEST.del", layout=folder / "FLIGHTS_TEST.ddl")
    kinds = [int] * 5 + [str] * 3 + [int] * 2 + [float] * 2 + [int] * 7
    with (folder / "FLIGHTS_TEST.del").open(newline="") as file:
        rows = [
            tuple(kind(cell) if cell else None for kind, cell in zip(kinds, row, strict=True))
            for row in csv.reader(file)
        ]
    assert (len(rows), result.rows, result.damage) == (5000, rows, [])
