import json

import pytest

from tests.support.rules import causes, run_rules

A = "ID:digits(3)* CODE | 1 a | 2 z | 3 b | 4 z"
CODES = "CODE* TEXT N:digits(5:2) | a one 1.50 | b two bad | a one 1.50"


def looking_up(rule):
    return f"from: A\nrecords:\n  - record: P\n    fields:\n      V: {rule}\n"


def recorded(job):
    return json.loads((job.out / "run.json").read_text())


@pytest.mark.parametrize(
    ("rule", "lines", "missed"),
    [
        ("lookup(L.TEXT, CODE)", "Pone Ptwo", {"z": 2}),
        ("lookup(l.text, CODE, otherwise := '?')", "Pone P? Ptwo P?", {"z": 2}),
        ("lookup(L.TEXT, CODE, otherwise := null)", "Pone P Ptwo P", {"z": 2}),
        ("lookup(L.TEXT, CODE, otherwise := lookup(L.TEXT, 'b'))", "Pone Ptwo Ptwo Ptwo", {"z": 2}),
        ("lookup(L.N, CODE, otherwise := 1 // (ID - 1))", "P1.50 P1.00 P0.00", {"z": 2}),
        ("try(lookup(L.N, CODE))", "P1.50 P P P", {"z": 2}),
        ("case when ID < 3 then lookup(L.TEXT, CODE) end", "Pone P P", {"z": 1}),
        ("lookup(L.TEXT, nullif(CODE, 'z'), otherwise := '')", "Pone P Ptwo P", {"": 2}),
    ],
)
def test_a_miss_fails_unless_it_has_an_otherwise_and_is_counted_either_way(job, rule, lines, missed):
    assert run_rules(job, looking_up(rule), A=A, L=CODES) == lines.split()
    assert [each["keys"] for each in recorded(job)["missed_keys"]] == [missed]
    assert job.ledger()["L"] == (3,)


def test_a_miss_and_a_damaged_value_name_the_table(job):
    assert run_rules(job, looking_up("lookup(L.N, CODE)"), A=A, L=CODES) == ["P1.50"]
    missed, damaged, _ = causes(job)
    assert missed == "A 2 V z: is not a key of L"
    assert damaged.startswith("A 3 V bad: L.N is damaged")


def test_a_key_of_several_typed_columns(job):
    table = (
        "K:digits(5:2)* DAY:date(YYYY-MM-DD)* T* V | 1.00 2024-01-01 a x | 1.50 2024-01-01 a y | 3.00 2024-01-03 b z"
    )
    rule = "lookup(L.V, ID, date '2023-12-31' + ID, CODE, otherwise := '-')"
    assert run_rules(job, looking_up(rule), A=A, L=table) == ["Px", "P-", "Pz", "P-"]


@pytest.mark.parametrize(
    ("rule", "lines"),
    [
        ("lookup(L.V, ID, otherwise := 0)", ["007", "000"]),
        ("lookup(L.V, ID, otherwise := ID)", ["007", "002"]),
        ("lookup(L.V, '00' || ID, otherwise := 9)", ["007", "009"]),
    ],
)
def test_a_file_without_types_is_read_as_the_other_side_is(job, rule, lines):
    mapping = (
        "sources: {A: {key: [ID]}, L: {file: L.csv, key: [K]}}\ntarget: {protocol: protocol.yaml, file: load.txt}\n"
    )
    assert job.run(mapping + looking_up(rule), "records: {P: {V: digits(3)}}", A={"ID": [1, 2]}, L="K,V\n001,7\nx,8\n")
    assert job.lines() == lines


def test_one_key_with_two_values_stops_the_run(job):
    assert run_rules(job, looking_up("lookup(L.TEXT, CODE)"), A=A, L="CODE* TEXT | a one | a uno") is None
    [problem] = recorded(job)["problems"]
    assert "two values of TEXT for the key a: 'one' in row 1 and 'uno' in row 2" in problem
    assert not (job.out / "load.txt").exists()


@pytest.mark.slow
def test_lookups_in_where_order_and_match_and_in_the_driving_source(job):
    mapping = """
    from: A
    where: lookup(L.TEXT, A.CODE, otherwise := '') <> ''
    order: ["lookup(L.TEXT, A.CODE) desc"]
    records:
      - {record: P, fields: {V: "lookup(A.CODE, ID + 1)"}}
      - {record: C, from: B, match: {TEXT: "lookup(L.TEXT, CODE)"}, fields: {V: B.TEXT}}
    """
    assert run_rules(job, mapping, A=A, L=CODES, B="TEXT* | one | two") == ["Pz", "Ctwo", "Pz", "Cone"]
    assert job.ledger() == {"A": (4, 2, 2, 0), "L": (3,), "B": (2, 2, 0, 0)}


def test_an_empty_table_misses_every_key(job):
    assert run_rules(job, looking_up("lookup(L.TEXT, CODE, otherwise := ID || '')"), A=A, L="CODE* TEXT") == [
        f"P{number}" for number in (1, 2, 3, 4)
    ]


@pytest.mark.parametrize("inner", ["lookup(L.TEXT, CODE)", "FOUND", "char(cast(lookup(L.TEXT, CODE) as char(3)))"])
def test_a_key_that_could_not_be_worked_out_is_not_missed_and_a_miss_is_one_cause(job, inner):
    mapping = f"""
    from: A
    {"let: {FOUND: 'lookup(L.TEXT, CODE)'}" * (inner == "FOUND")}
    records:
      - {{record: P, fields: {{V: "lookup(M.WORD, {inner})"}}}}
      - {{record: C, fields: {{V: "lookup(L.TEXT, CODE)"}}}}
    """
    lines = run_rules(job, mapping, A=A, L=CODES, M="TEXT* WORD | one eins | two zwei")
    assert lines == ["Peins", "Cone", "Pzwei", "Ctwo"]
    assert [(line["key"], line["reason"]) for line in job.rejects()] == [(key, "is not a key of L") for key in "24"]
    assert [(each["source"], each["keys"]) for each in recorded(job)["missed_keys"]] == [("L", {"z": 2})]


def test_a_key_whose_cast_fails_is_not_missed(job):
    run_rules(job, looking_up("lookup(L.TEXT, cast(CODE as integer))"), A=A, L="K:digits(1)* TEXT | 1 one")
    assert len(job.rejects()) == 4 and not recorded(job).get("missed_keys")
