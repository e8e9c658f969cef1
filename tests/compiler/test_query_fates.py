"""What becomes of the rows that queries read."""

import json
import logging
import re
from pathlib import Path

import pytest

import migrate
from tests.support.jobs import read_csv
from tests.support.pages import run_page
from tests.support.rules import cases

CODES = {"CODE": ["PT", "ES", "FR"], "WORD": ["Portugal", "Spain", "France"]}
TABLES = {
    "C": {
        "ID": [1, 2, 3, 4],
        "NAME": ["Ana", "Rui", "skip", "bad"],
        "LAND": ["PT", "PT", "ES", "XX"],
        "BOSS": [9, 1, 1, 2],
    },
    "P": {"NO": [11, 12, 13, 14, 15], "HOLDER": [1, 1, 2, 3, 9], "KIND": ["a", "b", "b", "a", "a"]},
    "L": CODES,
    "CODES": CODES,
}
OPTIONS = {"C": {"key": "ID"}, "P": {"key": "NO"}, "L": {"key": "CODE"}, "CODES": {"key": "CODE", "lookup": True}}
PROTOCOL = "records: {R: {X: char(9)}}"
REST = """
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 100%
from: Q
where: coalesce(X, '') <> 'skip'
checks: {is good: "coalesce(X, '') <> 'bad'"}
records: [{record: R, fields: {X: X}}]
"""


def mapping(queries, rest=REST, **options):
    """With the sources that the text names."""
    named = {name: {"query": query} if isinstance(query, str) else query for name, query in queries.items()}
    words = re.findall(r"\w+", json.dumps(named) + rest)
    sources = {name: each | options.get(name, {}) for name, each in OPTIONS.items() if name in words}
    return f"sources: {json.dumps(sources | named)}\n{rest}", sources


def run(job, queries, rest=REST, tables=None, **options):
    text, sources = mapping(queries, rest, **options)
    return job.run(text, PROTOCOL, **{name: (TABLES | (tables or {}))[name] for name in sources})


def fates(job, name):
    letters = [" FWR"[fate] for fate in (job.out / "audit" / f"fates-{name}.bin").read_bytes()]
    lines = [line for line in read_csv(job.out / "rejects.csv") if line["source"] == name]
    assert sorted(int(line["row"]) for line in lines) == [n for n, letter in enumerate(letters, 1) if letter == "R"]
    assert job.ledger()[name] == (len(letters), *map(letters.count, "WFR"))
    for line in lines:
        letters[int(line["row"]) - 1] = "N" if "no partner" in line["reason"] else "R"
    return "".join(letters)


@pytest.mark.slow
@pytest.mark.parametrize(("query", "answer"), cases(Path(__file__).with_name("query_fates.txt")))
def test_fates(job, query, answer):
    assert run(job, {"Q": query})
    names = [part.split()[0] for part in answer.split(", ")]
    assert ", ".join(f"{name} {fates(job, name)}" for name in names) == answer


JOINED = {"Q": "select NAME as X from C join P on HOLDER = ID"}


@pytest.mark.slow
def test_a_row_with_no_partner_counts_against_max_rejects_and_is_listed_with_its_value(job):
    result = run(job, JOINED, REST.replace("100%", "0"))
    assert not result and not (job.out / "load.txt").exists()
    assert any("1 of 5 rows of P were rejected" in problem for problem in result.problems)
    listed = {(line["source"], line["key"], line["field"], line["value"]) for line in job.rejects()}
    assert listed == {("C", "4", "ID", "4"), ("P", "15", "HOLDER", "9")}


@pytest.mark.slow
def test_queries_on_queries(job):
    queries = {"LIVE": "select * from P where NO <> 12", "Q": "select NAME as X from C join LIVE on HOLDER = ID"}
    assert run(job, queries)
    assert [fates(job, name) for name in ("P", "LIVE", "C")] == ["WFWFR", "WWFN", "WWFN"]


@pytest.mark.slow
def test_a_query_that_is_a_child_passes_on_its_orphans_and_the_limit(job):
    rest = (
        REST.replace("from: Q", "from: C")
        .replace("X, ''", "NAME, ''")
        .replace("record: R,", "record: R, from: Q, match: {HOLDER: ID},")
    )
    queries = {"Q": "select HOLDER, max(KIND) as X from P group by HOLDER"}
    assert run(job, queries, rest)
    assert fates(job, "P") == "WWWFR"
    text, _ = mapping(queries, rest)
    assert job.run(text, options={"limit": 1}, C=TABLES["C"], P=TABLES["P"])
    assert fates(job, "P") == "WWFFR"


LOOKING_UP = """
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 100%
from: C
checks: {is good: ID <> 3}
records: [{record: R, fields: {X: "lookup(Q.X, LAND, otherwise := '')"}}]
"""


def test_the_rows_behind_a_query_that_is_looked_up_are_written_if_a_written_row_finds_them(job):
    assert run(job, {"Q": {"query": "select CODE, WORD as X from L", "key": "CODE"}}, LOOKING_UP)
    assert fates(job, "L") == "WFF"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "rest", "problem"),
    [
        ({"query": "select CODE, max(WORD) as X from L group by CODE", "key": "CODE"}, LOOKING_UP, "is only looked up"),
        (
            "with recursive T(X) as (select 'PT' union select WORD from L join T on CODE = X) select X from T",
            REST,
            "cannot be followed through query Q",
        ),
        ("select max((select WORD from L where CODE = LAND)) as X from C", REST, "cannot be followed through query Q"),
    ],
)
def test_where_a_fate_cannot_be_told_the_mapping_must_say_more(job, query, rest, problem):
    with pytest.raises(migrate.MigrateError, match=rf"source L: .*{problem}.*`lookup: true`"):
        run(job, {"Q": query}, rest)
    assert run(job, {"Q": query}, rest, L={"lookup": True})


def test_lookup_on_a_source_that_no_query_reads_is_a_mistake(job):
    with pytest.raises(migrate.MigrateError, match="`lookup` is for a source that a query reads"):
        run(job, {"Q": {"query": "select CODE, WORD as X from L", "key": "CODE"}}, LOOKING_UP, C={"lookup": True})


@pytest.mark.slow
def test_a_damaged_row_that_where_drops_is_filtered_and_an_unreadable_one_is_rejected(job):
    job.write("D.csv", "N,KIND,AMT\n1,A,1\n2,B,x\n3,A,4\n4,C,y\n")
    job.write("D.yaml", "{name: D, fields: {N: digits(3), KIND: char(1), AMT: digits(5)}}")
    source = {"file": "D.csv", "layout": "D.yaml"}
    assert run(
        job, {"D": source, "Q": "select KIND as X from D join (values (1)) v(ONE) on AMT = ONE where KIND = 'A'"}
    )
    assert fates(job, "D") == "WFNF"
    job.write("D.csv", "N,KIND,AMT\n1,A,1\n2,B,2,2\n3,A,4\n")
    assert run(job, {"D": source, "Q": "select char(count(*)) as X from D"})
    assert fates(job, "D") == "WRW"


TWICE = {"P": {"NO": [11, 11, 12, 13], "HOLDER": [1, 2, 1, 3], "KIND": ["a", "skip", "b", "b"]}}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("queries", "answer", "lines"),
    [
        ({"Q": "select char(sum(NO)) as X from P"}, "RRRR", []),
        ({"Q": "select char(count(*)) as X from P group by HOLDER"}, "RRRW", ["1"]),
        (
            {"M": "select * from P", "Q": "select char(count(*)) as X from M where HOLDER > 0 group by HOLDER"},
            "RRRW",
            ["1"],
        ),
        ({"Q": "select KIND as X from P where HOLDER <> 2"}, "WFWW", ["a", "b", "b"]),
        ({"Q": "select KIND as X from P"}, "WFWW", ["a", "b", "b"]),
        (
            {"Q": "select KIND as X from P qualify row_number() over (partition by NO order by HOLDER) = 1"},
            "WFWW",
            ["a", "b", "b"],
        ),
        ({"Q": "select NAME as X from C where ID = 1 and ID in (select HOLDER from P)"}, "RRFF", ["Ana"]),
    ],
)
def test_rows_with_one_unique_key_are_rejected_with_what_they_go_into_unless_one_is_filtered(
    job, queries, answer, lines
):
    assert run(job, queries, tables=TWICE)
    assert (fates(job, "P"), job.lines()) == (answer, lines)
    duplicates = [line["row"] for line in job.rejects() if line["reason"].startswith("is a duplicate")]
    assert duplicates == ["1", "2"] * answer.startswith("R")
    assert all(migrate.trace(job.out, row=row, source="P") for row in (1, 2, 3, 4))


@pytest.mark.slow
def test_a_duplicate_in_a_window_stops_the_run(job):
    queries = {"Q": "select char(sum(HOLDER) over (order by NO)) as X from P"}
    assert "would count a duplicate: row 1 of P" in run(job, queries, tables=TWICE).problems[0]
    assert run(job, queries, tables=TWICE, P={"unique": False})


def test_a_total_of_duplicates_fails_whoever_looks_it_up_though_the_source_is_stepped_into(job):
    rest = """
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 100%
from: P
records: [{record: R, fields: {X: "lookup(Q.X, HOLDER)"}}]
"""
    assert run(job, {"Q": {"query": "select HOLDER, count(*) as X from P group by 1", "key": "HOLDER"}}, rest, TWICE)
    assert job.lines() == ["1"]
    [trace] = (traced := migrate.trace(job.out, "12")).traces
    assert traced and "same unique key NO" in trace.causes[0].reason


@pytest.mark.slow
@pytest.mark.parametrize("use", ["lookup(L.CODE, LAND, otherwise := '')", "lookup(K.NEW_KEY, 'PT')"])
def test_the_key_of_a_source_that_is_only_looked_up_or_given_new_keys_holds(job, caplog, use):
    rest = LOOKING_UP.replace("lookup(Q.X, LAND, otherwise := '')", use)
    more = {"K": {"file": "keys.csv", "keys_for": "L"}} if "K." in use else {}
    differing = {"L": {"CODE": ["PT", "ES", "PT", None, None], "WORD": ["one", "two", "three", "a", "b"]}}
    assert "rows 1 and 3 of L have the same unique key CODE (PT)" in run(job, more, rest, differing).problems[0]
    assert run(job, more, rest, differing, L={"unique": False})
    with caplog.at_level(logging.WARNING):
        assert run(job, more, rest, {"L": {"CODE": ["PT", "PT"], "WORD": ["one", "one"]}})
    assert "L has 1 duplicate row" in caplog.text


@pytest.mark.slow
def test_the_key_of_an_earlier_steps_records_holds_in_a_query(job):
    job.write("protocol.yaml", PROTOCOL)
    job.write("A.csv", "ID,X\n1,a\n2,a\n3,b\n")
    job.write("one.yaml", "sources: {Q: {file: A.csv, key: ID}}" + REST)
    job.write("two.yaml", "sources: {S: {step: one, record: R, key: X}, Q: {query: select X from S}}" + REST)
    assert migrate.run(job.write("plan.yaml", "steps: {one: one.yaml, two: two.yaml}"), job.out)
    job.out /= "two"
    assert (fates(job, "S"), job.lines()) == ("RRW", ["b"])


@pytest.mark.slow
def test_verify_trace_export_and_diff_agree_with_the_ledger(job):
    assert run(job, {"Q": "select NAME as X from C join P on HOLDER = ID where NO <> 12"})
    assert migrate.verify(job.out)

    written, made = migrate.trace(job.out, "11", source="P").traces
    assert (written.top.fate, written.top.why) == ("written", "it goes into 1 row of Q")
    assert [(step.source, step.key) for step in made.rows] == [("Q", ""), ("C", "1"), ("P", "11")]
    assert made.records[0].text.strip() == "Ana"
    [filtered], [rejected] = (migrate.trace(job.out, key).traces for key in ("12", "15"))
    assert (filtered.top.fate, filtered.top.why) == ("filtered", "query Q leaves it out")
    assert rejected.top.fate == "rejected" and "no partner" in rejected.causes[0].reason

    migrate.export(job.out, job.folder / "again.csv", rejected="P")
    [row] = read_csv(job.folder / "again.csv")
    assert row["NO"] == "15" and "no partner" in row["REJECT_REASON"]

    before, job.out = job.out, job.folder / "later"
    assert run(job, {"Q": "select NAME as X from C join P on HOLDER = ID where NO not in (12, 15)"})
    changes = migrate.diff(before, job.out)
    assert [(each.source, each.keys) for each in changes.rejects_filtered] == [("P", ["15"])]
    assert {each.name for each in changes.counts} == {"P filtered", "P rejected"}


@pytest.mark.slow
def test_the_manuals_example_runs(tmp_path, cli):
    run_page("docs/queries.md", tmp_path, cli)
