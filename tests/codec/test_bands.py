"""Wide records go a band at a time only in large batches, so small batches of the same rows are the model."""

import random
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from migrate.codec.bands import InputBands, OutputBands, scatter
from migrate.codec.decoding import decode
from migrate.codec.encoding import FieldEncoder
from migrate.layout.records import Layout, Protocol
from migrate.layout.types import parse_type

ROWS, FEW = 300, 100
SPELLINGS = [
    *(f"char({size})" for size in (1, 7, 31, 32, 33, 96, 128, 129)),
    *("varchar(30)", "varchar(90)", "bytes(9)", "float(8)", "date(YYYYMMDD)", "date(DD/MM/YYYY)"),
    *("digits(3)", "digits(36:2)", "zoned(9:2)", "zoned(31:2)", "packed(1)", "packed(8:2)", "packed(31:2)"),
    "binary(9:2)",
]


def wide_fields(chance):
    """End to end, and then some that overlap them."""
    fields, end = [], 0
    while end < 700:
        fields.append(replace(parse_type(chance.choice(SPELLINGS), f"F{len(fields)}"), offset=end))
        end = fields[-1].end
    for each in chance.sample(fields, 5):
        fields.append(replace(each, name=f"F{len(fields)}", offset=chance.randint(0, end - each.width)))
    return fields


def values_for(field, chance):
    def value():
        if field.spelling.startswith(("char", "varchar")):
            return "".join(chance.choices("aZ 9é", k=chance.randint(0, field.size + 1)))
        if field.spelling.startswith("bytes"):
            return chance.randbytes(field.size)
        if field.spelling.startswith("date"):
            return date(2000, 1, 1) + timedelta(chance.randrange(9000))
        return Decimal(chance.randint(-9, 10 ** chance.randint(1, 9))) / 4

    return pa.array([None if chance.random() < 0.1 else value() for _ in range(ROWS)])


def written(fields, columns, first, count, late=None):
    """The records, and for each field its misfits. The `late` one is written after they have been joined."""
    template = bytes(place % 251 for place in range(max(field.end for field in fields)))
    bands, misfits = OutputBands(template, fields, count), []
    for field, values in zip(fields, columns, strict=True):
        if field is late:
            bands.whole()
        found = FieldEncoder(field, Protocol((), "cp037")).write(values.slice(first, count), bands)
        misfits += [(first + row, field.name, why) for row, why in zip(found.rows, found.reasons, strict=True)]
    return bands, misfits


@pytest.mark.parametrize("seed", range(4))
def test_wide_records_are_written_and_read_as_narrow_ones_are(seed):
    chance = random.Random(seed)
    fields = wide_fields(chance)
    fields = chance.sample(fields, len(fields)) if seed % 2 else fields
    columns, firsts = [values_for(field, chance) for field in fields], range(0, ROWS, FEW)
    bands, misfits = written(fields, columns, 0, ROWS, chance.choice(fields) if seed > 1 else None)
    assert (len(bands.side_by_side()) > 1) == (seed <= 1)
    width = sum(band.shape[1] for band in bands.side_by_side())
    lines = np.zeros((ROWS, width + 1), np.uint8)
    places, line_end = 7 + (width + 1) * np.arange(ROWS), np.frombuffer(b"\n", np.uint8)
    scatter(bands.side_by_side(), 0, ROWS, places, 7, line_end, lines.reshape(-1))
    records, pieces = bands.whole(), [written(fields, columns, first, FEW) for first in firsts]
    assert lines.tobytes() == b"".join(record.tobytes() + b"\n" for record in records)
    assert sorted(misfits) == sorted(each for _, found in pieces for each in found)
    assert (records == np.concatenate([piece.whole() for piece, _ in pieces])).all()

    layout, before = Layout("L", tuple(fields), encoding="cp037"), records.copy()
    rows, models = decode(records, layout), [decode(records[first : first + FEW], layout) for first in firsts]
    assert repr(rows.values.to_pylist()) == repr([row for model in models for row in model.values.to_pylist()])
    damage = [
        line | {"row": first + line["row"]}
        for first, model in zip(firsts, models, strict=True)
        for line in model.damage.to_pylist()
    ]
    assert damage
    assert sorted(map(repr, rows.damage.to_pylist())) == sorted(map(repr, damage))
    assert (records == before).all()


@pytest.mark.parametrize(
    ("offset", "size", "banded"), [(95, 33, True), (95, 34, False), (96, 128, True), (590, 10, True)]
)
def test_a_field_that_crosses_its_band_is_given_the_whole_records(offset, size, banded):
    records = np.random.default_rng(0).integers(256, size=(ROWS, 600), dtype=np.uint8)
    band, moved = InputBands(records).around(replace(parse_type(f"char({size})", "F"), offset=offset))
    assert (band.shape != records.shape) == banded
    assert (band[:, moved.offset : moved.end] == records[:, offset : offset + size]).all()


def test_a_run_writes_late_and_inherited_fields_of_wide_records(job):
    rules = ["line_number()", "ID", "N", "ID * N"] * 5
    protocol = f"records: {{R: {{{', '.join(f'F{place}: char(29)' for place in range(len(rules)))}}}}}"
    mapping = f"""
    sources: {{A: {{key: [ID]}}}}
    target: {{protocol: protocol.yaml, file: load.txt}}
    from: A
    records:
      - record: R
        each: N in [1, 2]
        fields: {{{", ".join(f"F{place}: {rule}" for place, rule in enumerate(rules))}}}
    """
    assert job.run(mapping, protocol, {"workers": 1}, A={"ID": list(range(ROWS))})
    wanted = [[2 * key + n, key, n, key * n] * 5 for key in range(ROWS) for n in (1, 2)]
    assert job.lines() == ["".join(f"{value:<29}" for value in line).rstrip() for line in wanted]
