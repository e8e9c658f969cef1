from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from migrate import MigrateError
from migrate.layout.load import load_protocol
from migrate.targets import tables
from migrate.targets.options import CsvOptions
from migrate.targets.tables import record_batches, write_csv, write_parquet
from migrate.targets.text_rows import as_exported

MARKED = """
encoding: iso-8859-1
length: 14
block: {records: 4, fill: "9"}
records:
  PER:
    TYPE: {type: char(1), value: P}
    NAME: char(4)
    GAP: filler(1)
    BORN: {type: date(YYYYMMDD), empty: zeros}
  POL:
    TYPE: {type: char(1), value: L}
    DUE: {type: "digits(7:2)", sign: trailing}
  END:
    TYPE: {type: char(1), value: E}
"""
LINES = "PZoë  19800325\nL0003750-     \nP=1+1 00000000\n99999999999999\n".encode("latin-1")

UNMARKED = """
encoding: utf-8
newline: {newline}
records:
  A: {{N: binary(4)}}
  B: {{T: char(3)}}
"""


def load(folder, protocol, content):
    (folder / "protocol.yaml").write_text(protocol)
    (folder / "load.txt").write_bytes(content)
    return folder / "load.txt", load_protocol(folder / "protocol.yaml")


def listed(folder, types):
    np.array(types, "<u2").tofile(folder / "types")
    return folder / "types"


@pytest.mark.parametrize("types", [None, [0, 1, 0]])
def test_a_csv_file_for_each_record_type(tmp_path, types):
    types_path = types and listed(tmp_path, types)
    paths = {name: tmp_path / f"{name}.csv" for name in ("PER", "POL", "END")}
    assert write_csv(*load(tmp_path, MARKED, LINES), paths, types_path, CsvOptions()) == {"PER": 2, "POL": 1, "END": 0}
    assert [path.read_bytes().decode() for path in paths.values()] == [
        'TYPE,NAME,BORN\n"P","Zoë",1980-03-25\n"P","=1+1",\n',
        'TYPE,DUE\n"L",-37.50\n',
        "TYPE\n",
    ]


def test_parquet_is_typed_and_the_same_each_time(tmp_path):
    for run in "12":
        paths = {name: tmp_path / f"{name}{run}.parquet" for name in ("PER", "POL")}
        write_parquet(*load(tmp_path, MARKED, LINES), paths, None)
    assert (tmp_path / "PER1.parquet").read_bytes() == (tmp_path / "PER2.parquet").read_bytes()
    assert pq.read_table(paths["PER"])["BORN"].to_pylist() == [date(1980, 3, 25), None]
    assert pq.read_table(paths["POL"]).to_pylist() == [{"TYPE": "L", "DUE": Decimal("-37.50")}]


@pytest.mark.parametrize(("newline", "ending"), [("none", b""), ("lf", b"\n"), ("crlf", b"\r\n")])
def test_listed_types_tell_apart_records_with_no_constant(tmp_path, monkeypatch, newline, ending):
    monkeypatch.setattr(tables, "CHUNK_RECORDS", 2)
    content = b"".join(record + ending for record in [b"\x00\n", b"abc", b"de ", b"\r\n", b"\x00\x07"])
    file, protocol = load(tmp_path, UNMARKED.format(newline=newline), content)
    found = {"A": [], "B": []}
    for name, batch in record_batches(file, protocol, listed(tmp_path, [0, 1, 1, 0, 0])):
        found[name] += batch.column(0).to_pylist()
    assert found == {"A": [10, 0x0D0A, 7], "B": ["abc", "de"]}
    for wrong in ([0, 1, 1, 0], [0, 1, 1, 0, 0, 0]):
        with pytest.raises(MigrateError, match="does not hold the records"):
            list(record_batches(file, protocol, listed(tmp_path, wrong)))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b"0003750", b"00X3750", "load.txt:2: POL.DUE"),
        (b"P=", b"X=", "load.txt:3: this line has the constants of no record"),
        (b"-     ", b"-", "load.txt:2: this POL record does not have 14 bytes"),
    ],
)
def test_a_changed_load_file_is_refused(tmp_path, old, new, message):
    paths = {name: tmp_path / f"{name}.csv" for name in ("PER", "POL")}
    with pytest.raises(MigrateError, match=message):
        write_csv(*load(tmp_path, MARKED, LINES.replace(old, new)), paths, None, CsvOptions())


def test_the_end_of_the_day_is_exported_as_hour_24():
    times = pa.array([0, 86_400_000_000, None, 86_399_999_999]).cast(pa.time64("us"))
    assert as_exported(times[1:]).to_pylist() == ["24:00:00", None, "23:59:59.999999"]
