"""Many parents and children with one key: links and reject lines follow the rows, and fates are those of all pairs."""

import random

import pyarrow as pa
import pytest

import migrate
from migrate.engine.budget import Budget
from migrate.engine.staging import shared_keys
from migrate.engine.staging.partitioning import Staging
from tests.support.jobs import read_csv

PROTOCOL = "records: {R: {V: char(9)}}"
MAPPING = """
sources: {A: {%(key)s}, B: {key: NO}, C: {key: N}}
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 100%%
from: A
where: A.STATE <> 'gone'
checks: {is sound: A.STATE <> 'bad'}
records:
  - {record: R, fields: {V: A.STATE}}
  - record: R
    from: B
    match: {OWNER: ID}
    where: %(where)s
    %(more)s
    fields: {V: NO}
    records: [{record: R, from: C, match: {PART: B.KIND}, %(deep)s fields: {V: N}}]
"""


def mapping(key="", where="B.STATE <> 'gone'", more="", deep=""):
    return MAPPING % {"key": key, "where": where, "more": more, "deep": deep}


def links(job):
    return sum(len(pa.ipc.open_file(path).read_all()) for path in (job.out / "audit").glob("links-*.arrow"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("state", "options", "fate"),
    [
        ("gone", {}, "filtered"),
        ("live", {}, "rejected"),
        ("live", {"key": "key: ID"}, "rejected"),
        ("gone", {"more": "shared: true", "deep": "shared: true,"}, "filtered"),
        ("gone", {"where": "B.STATE <> A.STATE"}, "filtered"),
        ("bad", {"more": "shared: true", "deep": "shared: true,"}, "rejected"),
        ("live", {"key": "key: ID", "more": "shared: true", "deep": "shared: true,"}, "rejected"),
    ],
)
def test_links_and_reject_lines_follow_the_rows(job, state, options, fate):
    count = 300
    result = job.run(
        mapping(**options),
        PROTOCOL,
        A={"ID": [0] * count, "STATE": [state] * count},
        B={"NO": range(count), "OWNER": [0] * count, "KIND": [""] * count, "STATE": ["new"] * count},
        C={"N": range(count), "PART": [""] * count},
    )
    assert [getattr(source_ledger, fate) for source_ledger in result.sources.values()] == [count] * 3
    assert links(job) == 3 * count
    assert len(read_csv(job.out / "rejects.csv")) == 3 * count * (fate == "rejected")
    assert migrate.trace(job.out, "7", source="B").traces[0].top.fate == fate


@pytest.mark.slow
@pytest.mark.parametrize("more", ["", "shared: true"])
def test_a_where_that_reads_the_parent_links_only_the_pairs_that_decide_a_fate(job, more):
    count = 300
    result = job.run(
        mapping(key="key: ID", where="NO < A.SINCE", more=more),
        PROTOCOL,
        A={"ID": [0] * count, "STATE": ["live"] * count, "SINCE": range(count)},
        B={"NO": range(100, 100 + count), "OWNER": [0] * count, "KIND": range(count)},
        C={"N": [1], "PART": [150]},
    )
    assert job.ledger()["B"] == (count, 0, 101, 199) and result.sources["C"].rejected == 1
    assert links(job) < 3 * count


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_the_result_is_that_of_linking_every_pair(job, monkeypatch, seed):
    chance = random.Random(seed)

    def column(count, *values):
        return chance.choices(values, k=count)

    states = ["gone"] * chance.choice([1, 12]) + ["live", "bad"]
    rows = {
        "A": {"ID": column(40, 0, 0, 0, 1, 2, *range(6)), "STATE": column(40, *states)},
        "B": {"NO": range(50), "OWNER": column(50, 0, 0, 1, *range(8)), "KIND": column(50, 0, 0, *range(40))},
        "C": {"N": range(30), "PART": column(30, *[0] * 20, *range(45))},
    }
    rows["A"]["NUMBER"] = column(40, *range(40))
    rows["B"]["STATE"] = column(50, "live", "live", "gone")
    more = [each for each in ("shared: true", "reject: row", "expect: 0-3") if chance.random() < 0.5]
    text = mapping(
        key=chance.choice(["", "", "key: ID"]),
        where=chance.choice(["B.STATE <> 'gone'", "B.STATE = A.STATE and NO > 5", "NO % 40 = A.NUMBER"]),
        more="\n    ".join(more),
        deep=chance.choice(["", "shared: true,", "reject: row,"]),
    )

    def outcome():
        assert job.run(text, PROTOCOL, **rows)
        fates = [(job.out / "audit" / f"fates-{name}.bin").read_bytes() for name in rows]
        return job.lines(), fates, links(job)

    *thinned, few = outcome()
    monkeypatch.setattr(shared_keys.SharedKeys, "crowded", lambda _, children: children < 0)
    *whole, many = outcome()
    assert thinned == whole
    assert few < many


@pytest.mark.slow
def test_pairs_that_are_written_are_spread_over_partitions_that_fit(job, monkeypatch):
    monkeypatch.setattr(Budget, "of", lambda *_: Budget(1, 400_000, 2**28, 2**28))
    staged, stage = [], Staging.stage
    monkeypatch.setattr(Staging, "stage", lambda *given: staged.append(stage(*given)) or staged[-1])
    children = {"NO": range(100), "OWNER": [0] * 100, "KIND": [1] * 100, "STATE": ["live"] * 100}
    parents, nothing = {"ID": [0] * 60, "STATE": ["live"] * 60}, pa.table({"N": [1], "PART": [1]}).slice(0, 0)
    assert job.run(mapping(more="shared: true"), PROTOCOL, A=parents, B=children, C=nothing)
    assert len(job.lines()) == 60 + 60 * 100
    assert staged[-1].size < 10
