import random
import re
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

from migrate import MigrateError
from tests.support.queries import by_query
from tests.support.rules import Fails, cases, spelt


def amounts(*texts, digits=9):
    return pa.array([text and Decimal(text) for text in texts], pa.decimal128(digits, 2))


TABLES = {
    "C": {"ID": [1, 2, 3], "NAME": ["ANA", "RUI", "EVA"], "LAND": ["PT", "PT", "ES"]},
    "P": {
        "NO": [11, 12, 13, 14],
        "HOLDER": [1, 1, 2, 9],
        "AMT": amounts("100.00", "50.50", "8.70", "1.95"),
        "START": [1230301, 1240301, 1230229, 0],
    },
    "R": {"CUR": ["USD", "USD"], "DAY": [date(2023, 1, 1), date(2023, 7, 1)], "RATE": amounts("1.10", "1.25")},
    "M": {"K": [1, 2], "AMT01": amounts("1.50", "3.00"), "AMT02": pa.array([2, None], pa.int16())},
    "W": {"BIG": amounts("9876543210987654.31", "9876543210987654.31", digits=18)},
    "IBM": {"CUST#": [1, 2], "$AMT": [5, 7], "@CODE": ["A", "B"], "DESC": ["one", "two"]},
    "D": {"file": "D.csv", "layout": "D.yaml"},
}
VOCABULARY = {"macros": {"twice(x)": "x * 2"}, "parameters": {"mode": "test"}}


@pytest.fixture
def folder(job):
    job.write("D.csv", "N,KIND,AMT\n1,A,1.00\n2,A,2.x0\n3,A,4.00\n4,B,8.00\n")
    job.write("D.yaml", "{name: D, fields: {N: digits(3), KIND: char(1), AMT: digits(5:2)}}")
    return job.folder


QUERIES = [
    pytest.param(query, answer, marks=[pytest.mark.slow] if re.search("has not ended|long row|40000", answer) else [])
    for query, answer in cases(Path(__file__).with_name("queries.txt"))
]


@pytest.mark.parametrize(("query", "answer"), QUERIES)
def test_query(folder, query, answer):
    is_followed = "from S limit" not in query  # in a run, a query that reads no source never is
    kind, _, message = answer.partition(": ")
    if kind in ("refused", "stops"):
        with pytest.raises(MigrateError) as raised:
            by_query(folder, query, VOCABULARY, is_followed, **TABLES)
        assert message in str(raised.value)
        assert ("query Q fails" in str(raised.value)) == (kind == "stops")
    else:
        for followed in {False, is_followed}:
            _, *rows = by_query(folder, query, VOCABULARY, followed, **TABLES)
            shown = [",".join("fails" if isinstance(value, Fails) else spelt(value) for value in row) for row in rows]
            assert " | ".join(shown) == answer


def test_columns_keep_their_names(folder):
    [names, *_] = by_query(folder, "select name, c.Land, ID + 1 as Next, count(*) from C c group by all", **TABLES)
    assert names == ["NAME", "LAND", "Next", "count(*)"]
    [names, *_] = by_query(folder, "pivot C on LAND in ('PT', 'ES') using max(NAME)", **TABLES)
    assert names == ["ID", "PT", "ES"]


def test_what_a_query_leaves_open_does_not_follow_the_arrival_order(folder):
    rows = [{"K": number % 7, "V": str(number)} for number in range(300)]
    query = "select K, first(V), string_agg(V, ''), row_number() over () from T group by K"
    results = []
    for seed in range(3):
        random.Random(seed).shuffle(rows)
        results.append(by_query(folder, query, T=pa.Table.from_pylist(rows)))
    assert results[0] == results[1] == results[2]


def test_a_star_leaves_out_ignored_columns(folder):
    source = {**TABLES["D"], "ignore": ["AMT"]}
    assert by_query(folder, "select * from D where N = 1", D=source) == [["N", "KIND"], [1, "A"]]
    assert by_query(folder, "select AMT from D where N = 1", D=source) == [["AMT"], [1]]


def test_a_query_over_no_rows(folder):
    empty = pa.table(TABLES["P"]).slice(0, 0)
    assert by_query(folder, "select count(*) as N, sum(AMT) as S from P", P=empty) == [["N", "S"], [0, None]]
    assert by_query(folder, "select NO from P", P=empty) == [["NO"]]


def test_an_unreadable_row_damages_each_of_its_columns(job):
    job.write("A.csv", "K,V\n1,a\n2,b,c,d\n3,e\n")
    _, *rows = by_query(job.folder, "select V from A", A={"file": "A.csv"})
    assert [row for row in rows if not isinstance(row[0], Fails)] == [["a"], ["e"]]
    assert len(rows) == 3


@pytest.mark.slow
def test_a_damaged_total_rejects_only_the_entity_that_reads_it(job, folder):
    result = job.run(
        """
        sources:
          TOTALS: {query: "select KIND, sum(AMT) as AMT from KEPT group by KIND", key: [KIND]}
          KEPT: {query: select * from D}
          D: {file: D.csv, layout: D.yaml}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 3
        from: TOTALS
        records:
          - {record: R, fields: {KIND: KIND, AMT: AMT}}
        """,
        "records: {R: {KIND: char(1), AMT: digits(5:2)}}",
    )
    assert result
    assert job.lines() == ["B00800"]
    [reject] = job.rejects()
    assert (reject["key"], reject["field"], reject["value"]) == ("A", "AMT", "2.x0")
    assert "D.AMT cannot be read" in reject["reason"]
    assert job.ledger() == {"TOTALS": (2, 1, 0, 1), "KEPT": (4, 1, 0, 3), "D": (4, 1, 0, 3)}
