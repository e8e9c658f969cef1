"""Every field type through everything that uses one. A new type is tested here as soon as its file exists."""

import subprocess
import sys
from dataclasses import replace
from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import migrate
from migrate.codec.arrays import is_true, to_arrow
from migrate.layout import faults
from migrate.layout.copybook.writer import protocol_copybook
from migrate.layout.fields import FieldType, Holds, Kind, all_field_types
from migrate.layout.load import load_layout, load_protocol
from migrate.layout.records import Layout, Protocol
from migrate.layout.types import parse_type, type_examples
from migrate.layout.yaml_writer import layout_yaml, protocol_yaml
from tests.support.fields import MARGIN, read, write

ENCODING = "37"
VALUES = {
    Holds.TEXT: ["Ab", "c d"],
    Holds.BYTES: [b"\x01\x25", b"\xff"],
    Holds.NUMBER: [12, 345],
    Holds.FLOAT: [1.5, -0.25],
    Holds.BOOLEAN: [True, False],
    Holds.DATE: [date(2024, 2, 29), date(1999, 12, 31)],
    Holds.TIME: [time(23, 59, 58), time(0, 1, 2)],
    Holds.TIMESTAMP: [datetime(2024, 2, 29, 23, 59, 58), datetime(1999, 12, 31, 0, 1, 2)],
}


class YesNo(FieldType):
    """Of no family, and holding what no type of ours does: nothing else can know it."""

    name, holds, example = "yesno", Holds.BOOLEAN, ""
    is_raw = False

    def parse(self, argument):
        return {}

    def width(self, field):
        return 1

    def read(self, records, field, codec):
        yes, no = (records[:, field.offset] == codec.page.byte_of[letter] for letter in "YN")
        return to_arrow(yes), np.where(yes | no, 0, faults.MALFORMED).astype(np.uint8)

    def write(self, values, field, codec, out):
        out[:, field.offset] = np.where(is_true(values), codec.page.byte_of["Y"], codec.page.byte_of["N"])
        return np.zeros(len(values), np.uint8)

    def empty(self, field, codec):
        return codec.filled(field, " " if field.empty == "blanks" else "N")


@pytest.fixture(params=[*(each for each in type_examples() if not each.startswith(Kind.FILLER)), YesNo.name])
def field(request, monkeypatch):
    monkeypatch.setitem(all_field_types(), YesNo.name, YesNo())
    field = parse_type(request.param, "V")
    return replace(
        field,
        point="." if field.scale and "point" in field.type.options else None,
        encoding="1200" if field.type.is_graphic else None,
    )


def values_of(field):
    values = VALUES[field.holds]
    if field.holds is Holds.BYTES and not field.type.is_varying:
        return [value.ljust(field.size, b"\0") for value in values]
    return [Decimal(value) for value in values] if pa.types.is_decimal(field.column.type) else values


def empties(field):
    """The ways in which the field can take NULL."""
    options = [None] * field.takes_null
    if "empty" in field.type.options and not field.type.is_graphic:
        options += ["blanks"] * (not field.type.blanks_are_a_value) + ["zeros"]
    return [replace(field, empty=option) for option in options]


def read_back_as(field):
    if field.holds is Holds.TEXT:
        return "0" * field.size if field.empty == "zeros" else ""
    if field.holds is Holds.BYTES:
        return b"" if field.type.is_varying else (b"\x40" if field.empty == "blanks" else b"\0") * field.size
    zeros = {Holds.NUMBER: 0, Holds.FLOAT: 0, Holds.BOOLEAN: False, Holds.TIME: time(0)}
    return zeros.get(field.holds) if field.empty == "zeros" else None


def test_values_are_read_as_they_were_written(field):
    placed = replace(field, offset=len(MARGIN))
    stored = write(placed, pa.array(values_of(field), field.column.type), ENCODING)
    assert read(placed, stored, ENCODING) == values_of(field)


def test_null_is_a_reject_or_else_what_the_field_says(field):
    field = replace(field, offset=len(MARGIN))
    values = pa.array([None, values_of(field)[0]], field.column.type)
    assert write(replace(field, required=True), values, ENCODING)[0] == "is required"
    if field.holds not in (Holds.TEXT, Holds.BYTES):
        assert write(field, values, ENCODING)[0] == f"is empty, and {field.spelling} has no `empty` option"
    for each in empties(field):
        stored = write(each, values, ENCODING)[0]
        assert write(each, values[:1], ENCODING) == [stored]
        assert read(each, [stored], ENCODING) == [read_back_as(each)]
        assert each.empty != "blanks" or stored == b"\x40" * field.width


def test_yaml_and_a_copybook_keep_it(field, tmp_path):
    for each in empties(field):
        layout = Layout("R", (each, replace(parse_type("char(1)", "LAST"), offset=each.end)), encoding=ENCODING)
        (tmp_path / "layout.yaml").write_text(layout_yaml(layout))
        assert load_layout(tmp_path / "layout.yaml") == layout
        protocol = Protocol((replace(layout, encoding=None),), ENCODING, "none")
        (tmp_path / "protocol.yaml").write_text(protocol_yaml(protocol))
        assert load_protocol(tmp_path / "protocol.yaml") == protocol
        (tmp_path / "R.cpy").write_text(protocol_copybook(protocol))
        assert load_layout(tmp_path / "R.cpy", "mainframe").fields[-1].offset == each.end


@pytest.mark.slow
def test_a_run_and_all_that_reads_it(field, job):
    field, (first, second) = empties(field)[0], values_of(field)
    layout = Layout("R", (parse_type("digits(1)", "ID"), replace(field, offset=1)))
    job.write("protocol.yaml", protocol_yaml(Protocol((layout,), ENCODING, "none")))
    mapping = """
        sources: {A: {file: a.parquet, key: ID}}
        targets:
          fixed: {protocol: protocol.yaml, file: load.dat}
          text: {protocol: protocol.yaml, file: load.csv}
          typed: {protocol: protocol.yaml, file: load.parquet}
        from: A
        records:
          - {record: R, to: fixed, fields: &fields {ID: ID, V: V}}
          - {record: R, to: text, fields: *fields}
          - {record: R, to: typed, fields: *fields}
    """

    def run(values):
        pq.write_table(pa.table({"ID": [1, 2, 3], "V": pa.array(values, field.column.type)}), job.folder / "a.parquet")
        result = job.run(mapping)
        assert result, result.problems

    run([first, first, None])
    before = job.out.rename(job.folder / "before")
    run([first, second, None])

    null = read_back_as(field) if field.empty == "zeros" and field.holds is not Holds.TEXT else None
    assert pq.read_table(job.out / "load.parquet")["V"].to_pylist() == [first, second, null]
    assert migrate.verify(job.out).faults == []
    assert migrate.diff(before, job.out).changed.keys == ["2"]
    checked = migrate.check(job.folder / "mapping.yaml")
    assert checked and checked.mappings[0].fields[1].type.startswith(field.spelling)
    record = migrate.trace(job.out, 2).traces[0].top.steps[0].record
    assert record.content == (job.out / "load.dat").read_bytes()[layout.length : 2 * layout.length]
    assert record.fields[1].value

    # What was delivered is a source too: as records, as cells, and through a drafted mapping.
    described = job.write("layout.yaml", layout_yaml(replace(layout, encoding=ENCODING)))
    for name, options in ("load.dat", {"record_format": "fixed"}), ("load.csv", {"encoding": "utf-8"}):
        assert migrate.export(job.out / name, job.folder / "back.parquet", layout=described, **options)
        assert pq.read_table(job.folder / "back.parquet")["V"].to_pylist()[:2] == [first, second]
    draft = job.folder / "draft" / "mapping.yaml"
    migrate.inspect(job.out / "load.dat", layout=described, record_format="fixed", out=draft.parent, mapping=draft)
    drafted = migrate.run(draft, job.folder / "drafted")
    assert drafted and drafted.files[0].lines == 3


def test_a_type_that_does_not_say_what_null_becomes_cannot_be_made():
    forgetful = type("Forgetful", (FieldType,), {name: getattr(YesNo, name) for name in ("width", "read", "write")})
    with pytest.raises(TypeError, match="empty"):
        forgetful()


@pytest.mark.slow
def test_the_types_load_without_numba():
    script = "import sys; from migrate.layout import parse_type; parse_type('packed(5)').width; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "migrate.layout.field_types.packed" in loaded and "numba" not in loaded
