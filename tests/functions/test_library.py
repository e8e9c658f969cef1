"""Frames as sources, and Python functions in rules."""

from datetime import date, datetime
from decimal import Decimal
from fractions import Fraction

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import migrate
from tests.support.rules import RECORDS

ROWS = {"ID": [2, 1, 3], "NAME": ["rui", "ana", None], "AMT": [Decimal("2.50"), Decimal("-1.25"), Decimal("0.00")]}


def mapping(rule):
    return f"""
    sources:
      A: {{file: not_there.parquet, key: [ID]}}
      TOTAL: {{query: "select 1 as K, sum(AMT) as AMT from A", key: [K]}}
    target: {{protocol: protocol.yaml, file: load.txt}}
    max_rejects: 100%
    from: A
    records:
      - record: P
        fields:
          V: {rule}
    """


def with_function(job, rule, function, **options):
    assert job.run(mapping(rule), RECORDS, {"functions": {"mine": function}, **options}, A=ROWS)
    return [line[1:] for line in job.lines()]


@pytest.mark.parametrize("make", [pa.table, pd.DataFrame, pl.DataFrame, lambda rows: pa.table(rows).to_reader()])
def test_a_frame_stands_in_for_a_source(job, make):
    job.write("protocol.yaml", RECORDS)
    path = job.write("mapping.yaml", mapping("concat(NAME, round(AMT / lookup(TOTAL.AMT, 1), 1))"))
    result = migrate.run(str(path), out=str(job.out), sources={"a": make(ROWS)})
    assert result.sources["A"].written == 3
    assert job.lines() == ["Pana-1.0", "Prui2.0", "P0.0"]


def shout(name: str) -> str:
    return name.upper()


def half(amount) -> Decimal | None:
    return amount / 2 if amount else None


def day(number: int, month: int = 1) -> date:
    return date(2024, month, number)


def letters(name) -> list[str]:
    return list(name)


@pytest.mark.parametrize(
    ("rule", "function", "values"),
    [
        ("mine(NAME)", shout, ["ANA", "RUI", ""]),
        ("mine(mine(NAME) || 'x')", shout, ["ANAX", "RUIX", ""]),
        ("round(mine(AMT), 3)", half, ["-0.625", "1.250", ""]),
        ("mine(ID) + 1", day, ["2024-01-02", "2024-01-03", "2024-01-04"]),
        ("mine(ID, 2)", day, ["2024-02-01", "2024-02-02", "2024-02-03"]),
        ("mine(month := ID, number := 9)", day, ["2024-01-09", "2024-02-09", "2024-03-09"]),
        ("mine(NAME)[2]", letters, ["n", "u", ""]),
        ("MINE(AMT, ID)", lambda amount, times: amount * times, ["-1.25", "5.00", "0.00"]),
        ("mine(ID)", lambda number: datetime(2024, 1, number), [f"2024-01-0{n} 00:00:00" for n in (1, 2, 3)]),
        ("case when ID <> 2 then mine(ID) end", lambda number: 6 // (number - 2), ["-6", "", "6"]),
        ("try(mine(ID))", lambda number: 6 // (number - 2), ["-6", "", "6"]),
    ],
)
def test_a_python_function(job, rule, function, values):
    assert with_function(job, rule, function) == values


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda number: 1 // (number - 2), "makes mine() raise ZeroDivisionError"),
        (lambda number: 0.5 if number == 2 else 1, "it returned a float, which is not exact"),
        (lambda number: Fraction(1, 3) if number == 2 else 1, "makes mine() raise"),
    ],
)
def test_what_a_function_raises_is_a_reject(job, function, reason):
    assert len(with_function(job, "mine(ID)", function)) == 2
    [reject] = job.rejects()
    assert (reject["key"], reject["value"]) == ("2", "2")
    assert reason in reject["reason"]


def test_a_decimal_with_too_many_places_is_not_rounded(job):
    def third(amount) -> Decimal:
        return amount / 3

    assert with_function(job, "round(mine(AMT), 2)", third) == ["0.00"]
    assert "more than 12 decimal places" in job.rejects()[0]["reason"]


@pytest.mark.slow
def test_a_closure_reaches_the_workers(job):
    suffix = "!"
    assert with_function(job, "mine(NAME)", lambda name: name + suffix, workers=2) == ["ana!", "rui!", ""]


def as_float(number) -> float:
    return 1.0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"functions": {"mine": as_float}}, "It should return str, int, Decimal"),
        ({"functions": {"mine": lambda: 1}}, "takes no argument"),
        ({"functions": {"mine": "text"}}, "has no signature"),
        ({"functions": {"mine": shout, "round": shout}}, "round is a function already"),
        ({"functions": {"mine": lambda a, b: a}}, "should be mine(a, b)"),
        ({"functions": {"mine": shout}, "set": {"day": 1}}, "there is no parameter day"),
    ],
)
def test_a_mistake_in_the_call(job, options, message):
    assert message in job.mistakes(mapping("mine(NAME)"), RECORDS, options, A=ROWS).splitlines()[0]
