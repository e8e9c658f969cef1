"""Rules pasted from Db2, over a dump."""

import json
import re
from pathlib import Path

import pytest

import migrate
from migrate import MigrateError
from migrate.mapping.dialect import parse, render
from migrate.runtime.job import load_job
from tests.support.queries import by_query
from tests.support.rules import Fails, cases, evaluated, run_rules, spelt

LAYOUT = """
ccsid: 37
fields:
  BRANCH: char(5)
  ACCOUNT: char(7)
  CODE: char(3)
  D1: date(*ISO)
  D2: date(*ISO)
  T1: time(*ISO)
  T2: time(*ISO)
  TS: timestamp(*ISO)
  NOTE: varchar(5)
  YMD: binary(9)
  PACKED: packed(8)
  TERM: packed(8)
  ZONED: zoned(3)
  CREDIT: {type: packed(5:2), nullable: true}
  ENDED: {type: date(*ISO), nullable: true}
"""
RECORD = b"".join(
    [
        "XY   407    K7 2025-05-181989-02-2709.15.2107.30.362022-08-26-07.15.42.004500".encode("cp037"),
        b"\0\5" + "a-b-c".encode("cp037"),
        (20031127).to_bytes(4),
        bytes.fromhex("020031127F 000010203F F0F1D2 00000F"),
        "0001-01-01".encode("cp037"),
    ]
)
DUMP = {"file": "t.dat", "layout": "t.yaml"}
NAMED = {"YEAR_OF": "YMD / 10000", "AGE": "D1 - D2", "SAME_BRANCH": "BRANCH", "NOTHING": "nullif(D1, D1)"}
MACROS = {"century(n)": "n / 1000000"}
SPELLINGS = re.compile(r"`([^`]+)` means something else in Db2\..* write `([^`]+)`\. .* write `([^`]+)`\.$")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "t.yaml").write_text(LAYOUT)
    (tmp_path / "t.dat").write_bytes(RECORD)
    (tmp_path / "p.yaml").write_text("records: {R: {V: char(1)}}")
    return tmp_path


def load(folder, rule, named=None, source=DUMP, **more):
    lets = {name: f"({text})" for name, text in {**(named or {}), "RESULT": rule}.items()}
    mapping = {"sources": {"T": source}, "target": {"protocol": "p.yaml", "file": "o"}, "from": "T", "let": lets}
    (folder / "m.yaml").write_text(json.dumps(mapping | {"macros": MACROS} | more, ensure_ascii=False), "utf-8")
    return load_job(folder / "m.yaml")


def as_rule(folder, rule, named=None, source=DUMP):
    with load(folder, rule, named, source) as job:
        [value], faults = evaluated(job, job.program)
    return Fails() if faults else value


def in_query(folder, rule, named=None, source=DUMP):
    columns = "".join(f", {text} as {name}" for name, text in (named or {}).items())
    query = f"with N as (select *{columns} from T) select {rule} as RESULT from N"
    return by_query(folder, query, {"macros": MACROS}, T=source)[1][0]


def shown(value):
    return "fails" if isinstance(value, Fails) else spelt(value).replace(" ", "·")


def respelt(rule, written, spelling):
    return render(parse(rule.replace("century(YMD)", "YMD / 1000000"))).replace(written, spelling)


@pytest.mark.parametrize("evaluate", [as_rule, in_query])
@pytest.mark.parametrize(("rule", "answer"), cases(Path(__file__).with_name("db2_idioms.txt")))
@pytest.mark.slow
def test_both_spellings_give_what_they_claim(folder, evaluate, rule, answer):
    named = {name: text for name, text in NAMED.items() if name in rule}
    values = [each.strip() for each in answer.removeprefix("listed:").split("|")]
    if len(values) == 2 and not answer.startswith("listed:"):
        with pytest.raises(MigrateError, match=SPELLINGS) as raised:
            evaluate(folder, rule, named)
        written, *spellings = SPELLINGS.search(str(raised.value)).groups()
    else:
        assert shown(evaluate(folder, rule, named)) == values[-1]
        if evaluate is in_query:
            return
        with load(folder, rule, named) as job:
            listed = job.program.db2_differences
        assert len(listed) == len(values) - 1
        written, spellings = (listed[0].written, [listed[0].db2, listed[0].plain]) if listed else ("", [])
    for spelling, value in zip(spellings, values, strict=False):
        lets = {name: respelt(text, written, spelling) for name, text in named.items()}
        assert shown(evaluate(folder, respelt(rule, written, spelling), lets)) == value, spelling


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ("coalesce(CREDIT, 50)", "50.00"),
        ("ifnull(CREDIT * 2, 1)", "1.00"),
        ("value(ENDED, D1)", "2025-05-18"),
        ("ENDED is null", "true"),
        ("year(ENDED) is not null", "false"),
        ("OWED is null", "true"),
        ("CREDIT is distinct from 0", "true"),
        ("decode(CREDIT, null, 'none', 'some')", "none"),
        ("case when YMD > 0 then CREDIT else 1 end is null", "true"),
        ("least(ENDED, D1, skip_nulls := true)", "2025-05-18"),
    ],
)
@pytest.mark.parametrize("evaluate", [as_rule, in_query])
def test_looking_for_a_null_that_the_dump_has_lost_is_a_mistake_until_the_source_says(folder, evaluate, rule, value):
    with pytest.raises(MigrateError, match="allows NULL on the host") as raised:
        evaluate(folder, rule, {"OWED": "CREDIT"})
    column, default = re.search(r"null_values: {(\w+): ([^}]+)}", str(raised.value)).groups()
    assert shown(evaluate(folder, rule, {"OWED": "CREDIT"}, DUMP | {"null_values": {column: default}})) == value


@pytest.mark.parametrize(
    "rule", ["CREDIT + 1", "coalesce(nullif(CREDIT, 0), 5)", "coalesce(YMD, CREDIT)", "decode(CREDIT, 0, 'N', 'Y')"]
)
def test_other_uses_of_a_null_capable_field_are_ordinary(folder, rule):
    assert as_rule(folder, rule) is not None


@pytest.mark.parametrize(
    ("rule", "sources"),
    [
        ("coalesce(lookup(L.CREDIT, CODE), 1)", {"L": DUMP | {"key": "CODE"}}),
        ("lookup(L.CREDIT, CODE, otherwise := 1) is null", {"L": DUMP | {"key": "CODE"}}),
        ("lookup(Q.C, CODE) is null", {"L": DUMP, "Q": {"query": "select CODE, CREDIT C from L", "key": "CODE"}}),
        ("lookup(Q.N, 1)", {"L": DUMP, "Q": {"query": "select 1 K, count(ENDED) N from L", "key": "K"}}),
        ("lookup(Q.N, 1)", {"L": DUMP, "Q": {"query": "select 1 K, avg(CREDIT) N from L", "key": "K"}}),
        ("missing(CREDIT)", {}),
    ],
)
def test_a_lost_null_is_followed_through_lookups_queries_and_macros(folder, rule, sources):
    with pytest.raises(MigrateError, match="allows NULL on the host"):
        load(folder, rule, sources={"T": DUMP, **sources}, macros={"missing(x)": "x is null"})


@pytest.mark.slow
def test_check_lists_what_keeps_its_plain_meaning(folder, cli):
    with load(folder, "D1 - D2"):
        done = cli("check", "m.yaml", cwd=folder)
    assert done.returncode == 0
    assert "D1 - D2 date_duration(D1, D2) date_sub('day', D2, D1)" in " ".join(done.stdout.split())


@pytest.mark.slow
def test_padding_does_not_count_in_a_key(job):
    mapping = """
    from: A
    records: [{record: P, fields: {V: "lookup(L.V, padded(X) || padded(Y))"}}]
    """
    assert run_rules(job, mapping, A="X:char(3) Y:char(3) | a b", L="K* V | a__b found") == ["Pfound"]


@pytest.mark.slow
def test_a_name_wins_over_another_columns_alias_in_a_query(folder):
    (folder / "a.yaml").write_text("fields: {OLD: {type: char(1), alias: NEW}}")
    (folder / "a.csv").write_text("OLD\nx\n")
    (folder / "plan.yaml").write_text("steps: {one: one.yaml, two: two.yaml}")
    (folder / "p.yaml").write_text("records: {R: {NEW: char(1)}}")
    rest = "target: {protocol: p.yaml, file: o}\nfrom: Q\nrecords: [{record: R, fields: {NEW: %s}}]\n"
    (folder / "one.yaml").write_text(rest % "upper(OLD)" + "sources: {Q: {file: a.csv, layout: a.yaml, key: OLD}}")
    (folder / "two.yaml").write_text(
        rest % "NEW" + "sources: {S: {step: one, record: R}, Q: {query: select NEW from S}}"
    )
    assert migrate.run(folder / "plan.yaml", folder / "out")
    assert (folder / "out" / "two" / "o").read_text() == "X\n"


def test_a_quotient_of_integers_cannot_fill_a_field_without_decimals(folder):
    with pytest.raises(MigrateError, match="write `YMD // 10000`"):
        load(folder, "1", records=[{"record": "R", "fields": {"V": "YMD / 10000"}}])


@pytest.mark.parametrize("where", ["CODE between 'AA' and '99'", "CODE >= 'AA' and CODE <= '99'"])
def test_a_range_that_holds_nothing_here_is_a_mistake_in_any_source(job, where):
    with pytest.raises(MigrateError, match=r"ebcdic\(CODE, 37\)"):
        run_rules(job, f"from: A\nwhere: {where}\nrecords: [{{record: P, fields: {{V: CODE}}}}]", A="CODE | B1")


def test_both_sides_of_a_range_of_letters_are_ordinary(folder):
    assert as_rule(folder, "CODE >= 'A' and CODE <= 'Z' and (ACCOUNT < '0' or ACCOUNT > '9')") is False


def test_text_that_db2_never_held_keeps_its_plain_meaning(job):
    rule = "\"A || B || translate(A, 'x', 'y') || regexp_replace(B, 'bb?', '') || hex(A) || (A < '0')\""
    assert run_rules(job, f"from: T\nrecords: [{{record: P, fields: {{V: {rule}}}}}]", T="A B | x b-b") == [
        "Pxb-by-b78false"
    ]


SORTED = """
sources:
  A: {file: a.dat, layout: a.yaml}
  B: {file: a.dat, layout: a.yaml}
target: {protocol: protocol.yaml, file: load.txt}
from: A
order: [ebcdic(CODE)]
records:
  - {record: P, fields: {V: CODE}}
  - {record: C, from: B, match: {KIND: CODE}, order: [ebcdic(B.CODE) desc], fields: {V: B.CODE}}
"""


@pytest.mark.slow
def test_ebcdic_order_is_written_and_verified(job):
    job.write("a.yaml", "{ccsid: 37, key: CODE, fields: {CODE: char(2), KIND: char(2)}}")
    (job.folder / "a.dat").write_bytes("1 A A A A1A a A ABA ".encode("cp037"))
    protocol = "records: {P: {T: {type: char(1), value: P}, V: char(2)}, C: {T: {type: char(1), value: C}, V: char(2)}}"
    assert job.run(SORTED, protocol)
    assert job.lines() == ["Pa", "PA", "C1", "CA1", "CAB", "CA", "Ca", "PAB", "PA1", "P1"]
    assert migrate.verify(job.out)

    load_file = job.out / "load.txt"
    load_file.chmod(0o600)
    load_file.write_bytes(load_file.read_bytes().replace(b"CA1\nCAB", b"CAB\nCA1"))
    assert any(fault.kind == "order" for fault in migrate.verify(job.out).faults)
