"""A preview gives what a run gives, with no run."""

import json
import random
import tempfile
from collections import Counter

import pyarrow as pa
import pytest

import migrate
from migrate import MigrateError
from tests.support.rules import run_rules

FAMILY = """
from: A
order: [ID]
where: FLAG <> 'D'
records:
  - {record: P, fields: {V: "ID || ' ' || lookup(K.NAME, CODE)"}}
  - {record: N, fields: {V: entity_number()}}
  - record: C
    from: B
    match: {OWNER: ID}
    where: B.FLAG <> 'D'
    %s
    fields: {V: "B.NO || ' ' || line_number()"}
    records:
      - record: G
        from: D
        match: {OWNER: A.ID, PART: B.NO}
        fields: {V: "cast(100 // D.N as varchar) || ' ' || item_number()"}
  - {record: END, fields: {V: "count(C) || ' ' || count(G)"}}
"""


def family(chance):
    """With duplicates, orphans at both depths, missing keys and failing rules."""

    def table(header, count, row):
        return " | ".join([header, *(" ".join(map(str, row())) for _ in range(count))])

    def key(most, missing=0.05):
        return "-" if chance.random() < missing else chance.randint(1, most)

    def flag():
        return chance.choice("AAAAD")

    return {
        "A": table("ID:digits(3)* FLAG CODE", 25, lambda: [key(45, missing=0), flag(), chance.choice("xxxxxxxyyz")]),
        "B": table("NO:digits(3)* OWNER:digits(3) FLAG", 30, lambda: [key(70), key(45), flag()]),
        "K": "CODE* NAME | x ex | y why",
    }


def with_grandchildren(tables, chance):
    parents = [row.split()[:2] for row in tables["B"].split("|")[1:]] + [["99", "1"]]
    rows = [f"{owner} {no} {chance.randint(0, 12)}" for no, owner in chance.choices(parents, k=40)]
    return tables | {"D": " | ".join(["OWNER:digits(3) PART:digits(3) N:digits(2)", *rows])}


def run_causes(job):
    names = ("source", "key", "record", "field", "value", "reason", "row")
    return Counter(tuple(line[name] for name in names) for line in job.rejects())


def causes_of(sample):
    return Counter(tuple(map(str, vars(reject).values())) for reject in sample.rejects)


def lines_of(sample):
    return [record.content.decode().rstrip() for record in sample.records()]


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "option"), [(1, ""), (2, "reject: row"), (3, "shared: true"), (4, "expect: 0-1")])
def test_it_gives_the_records_and_rejects_of_a_run(job, seed, option):
    chance = random.Random(seed)
    written = run_rules(job, FAMILY % option, **with_grandchildren(family(chance), chance))
    with migrate.preview(job.folder / "mapping.yaml") as preview:
        everyone = preview.first(100).entities
        in_order = sorted((each for each in everyone if each.fate == "written"), key=lambda each: each.key.zfill(3))
        assert len(in_order) > 2
        assert lines_of(preview.by_row(*(each.row for each in in_order))) == written
        assert causes_of(preview.failing(1000)) == run_causes(job)
        for entity in everyone:  # each alone, so that its duplicates are not in the sample
            [alone] = preview.by_row(entity.row).entities
            assert (alone.fate, alone.rejects) == (entity.fate, entity.rejects)


def outline(result):
    return [
        ([(step.source, step.row, step.entry, step.outcomes) for step in trace.top.walk()], trace.top.fate)
        for trace in result.traces
    ]


@pytest.mark.slow
def test_a_mapping_is_traced_like_its_run(job):
    chance = random.Random(5)
    run_rules(job, FAMILY % "", **with_grandchildren(family(chance), chance))
    for source, row in [(source, row) for source in "ABD" for row in (1, 2, 3)]:
        of_run, of_mapping = (
            migrate.trace(at, source=source, row=row) for at in (job.out, job.folder / "mapping.yaml")
        )
        assert outline(of_mapping) == outline(of_run) != []
        assert [set(each.causes) for each in of_mapping.traces] == [set(each.causes) for each in of_run.traces]


PEOPLE = "ID:digits(3)* NAME TOWN | 1 ANA 7 | 2 BO 8 | 2 BEA 8 | 3 CY 9"
SIMPLE = "from: A\nrecords: [{record: P, fields: {V: NAME}}]\n"


def test_rows_are_found_by_key_and_by_chance(job):
    run_rules(job, SIMPLE, A=PEOPLE)
    with migrate.preview(job.folder / "mapping.yaml") as preview:
        assert preview.by_key(3, "001").values("P.V") == ["CY", "ANA"]
        assert [each.fate for each in preview.by_key(2).entities] == ["rejected", "rejected"]
        assert preview.random(2, seed=1).entities == preview.random(2, seed=1).entities
        assert len(preview.random(9).entities) == 4
        assert [each.row for each in preview.failing(1).entities] == [2]
        for key in (4, "x", 10**30):
            with pytest.raises(MigrateError, match=f"no row of A has the key {key}"):
                preview.by_key(key)
    assert [trace.top.row for trace in migrate.trace(job.folder / "mapping.yaml").traces] == [1, 2, 3]
    assert migrate.trace(job.folder / "mapping.yaml", 9).problems == ["No row has the key 9 in A (ID)."]


@pytest.mark.slow
def test_an_edit_changes_the_values_and_not_the_file(job):
    children = (
        "from: A\nrecords: [{record: P, fields: {V: NAME}}, {record: C, from: B, match: {OWNER: ID}, fields: {V: X}}]"
    )
    run_rules(job, children, A=PEOPLE, B="OWNER:digits(3) X | 1 one | 3 three")
    text = (path := job.folder / "mapping.yaml").read_text()
    with migrate.preview(path) as preview:
        assert lines_of(preview.by_key(1)) == ["PANA", "Cone"]
        assert not preview.edit(text.replace("V: NAME", "V: lower(NAME)").replace("OWNER: ID", "OWNER: ID + 2"))
        assert lines_of(preview.by_key(1)) == ["Pana", "Cthree"]
        [mistake] = preview.edit(text.replace("V: NAME", "V: NAEM"))
        assert "Did you mean NAME?" in mistake.problem
        assert preview.by_key(1).value("C.V") == "one"
        with pytest.raises(MigrateError, match="not valid YAML"):
            preview.edit("from: [")
        job.write("B.csv", "OWNER,X\n1,changed\n")
        assert preview.by_key(1).value("C.V") == "changed"
    assert path.read_text() == text


@pytest.mark.slow
def test_a_key_that_thousands_share_is_not_paired_out(job):
    """All pairs would be 25 million."""
    job.write("protocol.yaml", "records: {C: {V: char(5)}}")
    mapping = """
        sources: {A: {key: [ID]}, B: {key: [NO]}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        where: ID % 2 = 0
        records: [{record: C, from: B, match: {OWNER: TEAM}, where: NO > 5, fields: {V: NO}}]
    """
    numbers, zeros = list(range(5_000)), [0] * 5_000
    frames = {"A": pa.table({"ID": numbers, "TEAM": zeros}), "B": pa.table({"NO": numbers, "OWNER": zeros})}
    with migrate.preview(job.write("mapping.yaml", mapping), sources=frames) as preview:
        rejects = preview.by_key(10).rejects
    assert len(rejects) == 4_994
    assert rejects[0].reason.startswith("matches more than one A row")


def test_a_database_is_read_and_the_copy_is_deleted(job, monkeypatch, h2):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := job.folder / "scratch"))
    scratch.mkdir()
    job.write("protocol.yaml", "records: {P: {V: char(5)}}")
    h2.execute(
        "CREATE TABLE PREVIEWED (ID INT PRIMARY KEY, NAME VARCHAR(5))", "INSERT INTO PREVIEWED VALUES (7, 'ANA')"
    )
    monkeypatch.setenv("SECRET", h2.options["password"])
    source = json.dumps({**h2.options, "password": "${SECRET}", "connection": h2.url, "table": "PREVIEWED"})
    mapping = f"sources: {{A: {source}}}\ntarget: {{protocol: protocol.yaml, file: load.txt}}\n{SIMPLE}"
    [trace] = migrate.trace(job.write("mapping.yaml", mapping), 7).traces
    assert trace.records[0].text.rstrip() == "ANA"
    assert not list(scratch.iterdir())


def test_a_number_that_would_fail_the_run_is_a_problem(job):
    run_rules(job, "from: A\nrecords: [{record: N, fields: {V: line_number() * 1000}}]", A=PEOPLE)
    assert migrate.trace(job.folder / "mapping.yaml", 1).problems[0].startswith("A run would fail, since N.V")


QUERIED = """
sources:
  A: {file: A.csv, key: [ID]}
  B: {file: B.csv, key: [NO]}
  Q: {query: "select A.ID, NAME, AMOUNT from A join B on B.OWNER = A.ID where AMOUNT <> '0'"}
  KEYS: {file: keys.csv, keys_for: A, first_key: 500}
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 100%
from: Q
records: [{record: P, fields: {V: "lookup(KEYS.NEW_KEY, ID) || NAME || AMOUNT"}}]
"""


@pytest.mark.slow
def test_queries_and_new_keys_are_as_in_a_run_and_no_key_is_given_out(job):
    job.write("protocol.yaml", "records: {P: {V: char(12)}}")
    job.write("A.csv", "ID,NAME\n1,ANA\n2,BO\n3,CY\n")
    job.write("B.csv", "NO,OWNER,AMOUNT\n1,1,5\n2,2,6\n2,2,7\n3,3,8\n4,3,0\n")
    path, before = job.write("mapping.yaml", QUERIED), sorted(job.folder.iterdir())
    with migrate.preview(path) as preview:
        sample = preview.first()
        assert preview.by_key(3, source="B").values("P.V") == ["502CY8"]
        assert preview.given(A={"ID": 9, "NAME": "DI"}, B={"OWNER": 9, "AMOUNT": 1}).value("P.V") == "500DI1"
    [trace] = migrate.trace(path, 3, source="B").traces
    assert [(step.source, step.row) for step in trace.rows[1:]] == [("A", 3), ("B", 4)]
    assert "a query leaves it out" in migrate.trace(path, 4, source="B").notices[0]
    assert sorted(job.folder.iterdir()) == before
    assert migrate.run(path, job.out)
    assert sorted(lines_of(sample)) == job.lines() == ["500ANA5", "502CY8"]
    assert [reject.reason for reject in sample.rejects] == [c["reason"] for c in job.rejects() if c["source"] == "Q"]


def test_a_column_is_called_by_its_long_name(job):
    job.write("protocol.yaml", "records: {P: {V: digits(3)}}")
    job.write("a.yaml", "name: A\nfields: {CUSTO00001: {type: digits(3), alias: CUSTOMER_NUMBER}}")
    job.write("A.csv", "CUSTOMER_NUMBER\n1\nx\n")
    mapping = (
        "sources: {A: {file: A.csv, layout: a.yaml}}\ntarget: {protocol: protocol.yaml, file: load.txt}\nfrom: A\n"
    )
    good, bad = migrate.trace(
        job.write("m.yaml", mapping + "records: [{record: P, fields: {V: CUSTOMER_NUMBER}}]")
    ).traces
    assert good.top.outcomes[0].name == "CUSTOMER_NUMBER"
    assert bad.causes[0].reason.startswith("CUSTOMER_NUMBER is damaged")
