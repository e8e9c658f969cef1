import csv
import json
import subprocess
import sys
from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import migrate
from migrate.sources.cells import delimited
from tests.support.reading import read, write_layout

TABLE = pa.table(
    {
        "CUST#": ['=1+1 "é"\n\\', "", None],
        "N": [-(2**63), 0, None],
        "DUE": pa.array([Decimal("98765432109876543210.31"), Decimal("-1E-9"), None], pa.decimal128(30, 9)),
        "RATE": [0.1, 1e21, None],
        "OK": [True, False, None],
        "RAW": [b"\x00\xff", b"", None],
        "DAY": [date.min, date.max, None],
        "AT": [time(7, 15), time(0, 0, 0, 4500), None],
        "STAMP": [datetime(2018, 9, 3, 7, 15, 42, 4500), datetime(2022, 1, 1), None],
    }
)


def test_json_lines(tmp_path):
    result = migrate.export(TABLE, to=tmp_path / "new/out.jsonl")
    assert (bool(result), result.read, result.written) == (True, 3, 3)
    first, second, third = result.file.read_text(encoding="utf-8").splitlines()
    assert first == (
        r'{"CUST#":"=1+1 \"é\"\n\\","N":-9223372036854775808,"DUE":98765432109876543210.310000000,"RATE":0.1,'
        '"OK":true,"RAW":"00FF","DAY":"0001-01-01","AT":"07:15:00","STAMP":"2018-09-03T07:15:42.004500"}'
    )
    assert second == (
        '{"CUST#":"","N":0,"DUE":-0.000000001,"RATE":1e+21,"OK":false,"RAW":"","DAY":"9999-12-31",'
        '"AT":"00:00:00.004500","STAMP":"2022-01-01T00:00:00"}'
    )
    assert json.loads(third) == dict.fromkeys(TABLE.column_names)


def test_csv_tells_null_from_blank_and_changes_no_value(tmp_path):
    migrate.export(TABLE, tmp_path / "out.csv", ignore=["rate", "ok", "at"])
    assert (tmp_path / "out.csv").read_bytes().decode() == (
        "CUST#,N,DUE,RAW,DAY,STAMP\n"
        '"=1+1 ""é""\n\\",-9223372036854775808,98765432109876543210.310000000,'
        '"00FF",0001-01-01,2018-09-03T07:15:42.004500\n'
        '"",0,-0.000000001,"",9999-12-31,2022-01-01T00:00:00\n'
        ",,,,,\n"
    )


def test_parquet(tmp_path):
    assert migrate.export(TABLE, tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet").equals(TABLE)


def test_a_wide_number_keeps_every_digit(tmp_path):
    migrate.export(pa.table({"V": pa.array([10**62], pa.decimal256(63, 0))}), tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text()) == {"V": 10**62}


@pytest.mark.slow
@given(st.lists(st.none() | st.text().map(lambda text: text.rstrip(" ")), min_size=1, max_size=5))
def test_any_text_comes_back(tmp_path_factory, values):
    folder, table = (
        tmp_path_factory.mktemp("text"),
        pa.table({"K": ["k"] * len(values), "V": pa.array(values, pa.string())}),
    )
    migrate.export(table, folder / "out.jsonl")
    assert [json.loads(line)["V"] for line in (folder / "out.jsonl").read_bytes().splitlines()] == values
    migrate.export(table, folder / "out.csv")
    assert read(folder / "out.csv").column("V") == values


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_no_rows_still_name_the_columns(tmp_path, suffix):
    assert migrate.export(TABLE.slice(0, 0), tmp_path / f"out{suffix}")
    result = read(tmp_path / f"out{suffix}")
    assert (result.names, result.rows) == (TABLE.column_names, [])


def test_damage_is_reported_with_row_column_and_bytes(tmp_path, cli):
    (tmp_path / "data.dat").write_bytes(bytes.fromhex("0012345C 40404040 001A345C"))
    layout = write_layout(tmp_path, {"AMOUNT": "packed(7:2)"})
    done = cli("export", "data.dat", "--layout", layout, "--ccsid", 37, "--to", "out.jsonl", cwd=tmp_path)
    assert done.returncode == 1
    assert "2 damaged values written as NULL" in done.stderr
    assert "row 3, AMOUNT" in done.stderr
    assert (tmp_path / "out.jsonl").read_text().split() == ['{"AMOUNT":123.45}', *['{"AMOUNT":null}'] * 2]
    with (tmp_path / "out.jsonl.damaged.csv").open(newline="") as file:
        assert [row[:3] for row in csv.reader(file)][1:] == [
            ["2", "AMOUNT", "40 40 40 40"],
            ["3", "AMOUNT", "00 1A 34 5C"],
        ]
    (tmp_path / "data.dat").write_bytes(bytes.fromhex("0012345C"))
    assert migrate.export(tmp_path / "data.dat", tmp_path / "out.jsonl", layout=layout, ccsid=37)
    assert not (tmp_path / "out.jsonl.damaged.csv").exists()


def test_rows_keep_their_order_and_numbers_over_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    (tmp_path / "in.csv").write_text("A,B\n" + "".join(f"{n},x\n" if n != 150 else "=1\n" for n in range(1, 201)))
    result = migrate.export(tmp_path / "in.csv", tmp_path / "out.parquet")
    assert (bool(result), result.read, result.written, result.rejected) == (False, 200, 199, 1)
    assert [(found.row, found.column) for found in result.examples] == [(150, None)]
    assert read(result.file).column("A") == [str(n) for n in range(1, 201) if n != 150]


def test_a_failure_leaves_no_file(tmp_path):
    def batches():
        yield pa.record_batch({"V": [float("nan")]})
        raise OSError("link lost")

    with pytest.raises(migrate.MigrateError, match="link lost"):
        migrate.export(
            pa.RecordBatchReader.from_batches(pa.schema({"V": pa.float64()}), batches()), tmp_path / "out.csv"
        )
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--to", "out.xml"], 2, "should end in .csv"),
        (["--to", "in.csv"], 2, "is the source itself"),
        (["--to", "out.csv", "--header", "maybe"], 2, "header should be true, false or"),
        (["--to", "in.csv/out.csv"], 1, "cannot be written"),
    ],
)
def test_wrong_arguments(tmp_path, cli, arguments, status, message):
    (tmp_path / "in.csv").write_text("A\n1\n")
    done = cli("export", "in.csv", *arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr, (tmp_path / "in.csv").read_text()) == (status, True, "A\n1\n")


@pytest.mark.slow
def test_a_small_file_needs_neither_pandas_nor_numba(tmp_path):
    (tmp_path / "in.csv").write_text("A;D\n1,5;2019-03-07\nx;\n")
    write_layout(tmp_path, {"A": "packed(5:2)", "D": "date(YYYYMMDD)"})
    script = (
        "import migrate, sys\n"
        "for to in 'out.csv', 'out.jsonl', 'out.parquet': migrate.export('in.csv', to, layout='layout.yaml')\n"
        "print(sorted({'pandas', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "[]\n"


@pytest.mark.parametrize(
    "columns",
    [
        {"A": ["x", None, "", None], "B": [None, None, "y", None]},
        {"A": [None, "x", None]},
        {"A": [1, None, 3], "B": [2, None, None]},
        {"A": [None, 1, None]},
        {"A": pa.array([None], pa.string())},
    ],
)
def test_a_row_of_nulls_reads_back_from_csv(tmp_path, columns):
    table = pa.table(columns)
    assert migrate.export(table, tmp_path / "rows.csv")

    assert migrate.export(tmp_path / "rows.csv", tmp_path / "rows.jsonl")

    rows = [json.loads(line) for line in (tmp_path / "rows.jsonl").read_text().splitlines()]
    assert rows == table.cast(pa.schema(dict.fromkeys(columns, pa.string()))).to_pylist()
    assert sorted(file.name for file in tmp_path.iterdir()) == ["rows.csv", "rows.jsonl"]


@pytest.mark.parametrize(
    ("text", "options", "rows"),
    [('A,B\n"x",1\n,\n\n', {}, 2), ("A,B\nx,1\n,\n", {}, 1), ("A,B\nx,1\n,\n", {"empty_cells": "null"}, 1)],
)
def test_commas_alone_are_a_row_only_where_a_program_wrote_them(tmp_path, text, options, rows):
    (tmp_path / "rows.csv").write_text(text)
    assert migrate.export(tmp_path / "rows.csv", tmp_path / "rows.jsonl", **options).read == rows


def test_damage_under_a_redefines_points_to_when_and_that_mends_it(tmp_path):
    lines = ["01 R.", "05 KIND PIC X.", "05 NAME PIC X(3).", "05 SUMS REDEFINES NAME.", "10 DUE PIC 9(3)."]
    (tmp_path / "R.cpy").write_text("".join(f"       {line}\n" for line in lines))
    (tmp_path / "R.dat").write_bytes("NAnaS123".encode("cp037"))

    def export(layout):
        return migrate.export(tmp_path / "R.dat", tmp_path / "r.csv", layout=tmp_path / layout, ccsid=37)

    assert export("R.cpy").redefined == ("DUE",)
    migrate.inspect(tmp_path / "R.cpy", out=tmp_path / "out", when=["SUMS:KIND=S"])
    assert export("out/R.yaml")
