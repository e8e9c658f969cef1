"""Which records are written, in which order, and what names and totals mean."""

import random

import pytest

from tests.support.rules import causes, run_rules

PARENTS = "ID:digits(3)* NAME | 1 ANA | 2 RUI | 3 EVA"
CHILDREN = "NO:digits(3)* OF:digits(3) AMT:digits(5:2) | 12 1 2.50 | 11 1 1.00 | 13 1 0.00 | 21 2 4.00"


def with_children(entry, after=""):
    return f"""
from: A
records:
  - {{record: P, fields: {{V: ID}}}}
  - {{from: B, match: {{OF: ID}}, {entry}}}
{after}"""


@pytest.mark.parametrize(
    ("order", "keys"),
    [
        ("[]", "1 2 3 4 5 10"),
        ("NAME", "4 3 10 1 2 5"),
        ("[NAME desc]", "5 2 1 3 10 4"),
        ("[N, ID desc]", "5 4 10 2 1 3"),
        ("[N desc]", "1 2 10 4 5 3"),
        ("[LOW, -ID]", "1 4 10 3 2 5"),
    ],
)
def test_entities_come_in_order_and_text_sorts_by_code_point(job, order, keys):
    table = "ID:digits(3)* NAME N:digits(1) | 10 Z 2 | 2 É 2 | 1 a 3 | 3 Z - | 5 ö 1 | 4 B 1"
    mapping = f"from: A\norder: {order}\nlet: {{LOW: lower(NAME)}}\nrecords: [{{record: P, fields: {{V: ID}}}}]"
    assert run_rules(job, mapping, A=table) == [f"P{key}" for key in keys.split()]


@pytest.mark.slow
def test_keyless_rows_give_the_same_bytes_in_any_arrival_order(job):
    chance, results = random.Random(1), []
    parents = [f"{number} x x x x {number % 3}" for number in range(8)] + ["- x x x x 1", "- x x x x 0"]
    children = [f"{chance.randrange(8)} {chance.choice('abB9')} {chance.randrange(3)}" for _ in range(60)]
    mapping = """
    from: A
    order: [T1]
    records:
      - {record: P, fields: {V: "concat(ID, LAST)"}}
      - {record: C, from: B, match: {OF: ID}, order: [N desc], fields: {V: N || T || item_number()}}
    """
    for _ in range(3):
        chance.shuffle(parents)
        chance.shuffle(children)
        a, b = " | ".join(["ID:digits(1) T1 T2 T3 T4 LAST", *parents]), " | ".join(["OF:digits(1) T N", *children])
        results.append(run_rules(job, mapping, A=a, B=b))
    assert results[0] == results[1] == results[2]
    assert len(results[0]) == 70
    assert results[0][-2:] == ["P0", "P1"]


@pytest.mark.parametrize(
    ("more", "lines"),
    [
        ("", "P1 C11:1 C12:2 C13:3 P2 C21:1 P3"),
        ("order: [AMT desc],", "P1 C12:1 C11:2 C13:3 P2 C21:1 P3"),
        ("where: NO <> 11,", "P1 C12:1 C13:2 P2 C21:1 P3"),
        ("where: NAME = 'RUI',", "P1 P2 C21:1 P3"),
        ("expect: 0+,", "P1 C11:1 C12:2 C13:3 P2 C21:1 P3"),
        ("expect: 0,", "P3"),
        ("expect: 0-1,", "P2 C21:1 P3"),
        ("expect: 1,", "P2 C21:1"),
        ("expect: 1+,", "P1 C11:1 C12:2 C13:3 P2 C21:1"),
        ("expect: 1, where: AMT > 2,", "P1 C12:1 P2 C21:1"),
    ],
)
def test_child_rows(job, more, lines):
    mapping = with_children(f"record: C, {more} fields: {{V: NO || ':' || item_number()}}")
    assert run_rules(job, mapping, A=PARENTS, B=CHILDREN) == lines.split()


@pytest.mark.parametrize(
    ("entry", "lines"),
    [
        ("each: \"X in [NAME, '', 'z']\", where: X <> ''", "CRUI:1 Cz:3"),
        ('each: "X in generate_series(1, ID)"', "C1:1 C2:2"),
        ('each: "X in generate_series(ID, 1)"', ""),
        ('each: "X in range(7, ID, -3)"', "C7:1 C4:2"),
        ('each: "X in generate_series(1, nullif(ID, 2))"', ""),
        ("each: \"X in string_split(NAME, 'U')\", order: [X]", "CI:2 CR:1"),
        ('each: "X in [ID / 4, null]"', "C0.500000000000:1 C"),
        ('each: "x in wrap(NAME, ID)"', "CRU:1 CI:2"),
        ('each: "X in [1, 2]", expect: 1', None),
    ],
)
def test_each(job, entry, lines):
    mapping = f"from: A\nwhere: ID = 2\nrecords: [{{record: C, {entry}, fields: {{V: X || ':' || item_number()}}}}]"
    assert run_rules(job, mapping, A=PARENTS) == (lines or "").split()
    assert job.ledger()["A"][3] == (lines is None)


def test_each_over_pairs_and_within_each(job):
    mapping = """
    from: A
    where: ID = 1
    records:
      - each: "T in [{kind: 'home', n: ID}, {kind: 'work', n: 2}]"
        records:
          - {record: C, each: "N in generate_series(1, T.n)", fields: {V: T.kind || N || item_number()}}
    """
    assert run_rules(job, mapping, A=PARENTS) == ["Chome11", "Cwork11", "Cwork22"]


def test_a_child_source_under_each(job):
    mapping = """
    from: A
    records:
      - record: P
        each: K in [ID, ID + 10]
        where: K <> 12
        fields: {V: K}
        records:
          - {record: C, from: B, match: {OF: K}, fields: {V: NAME || T}}
    """
    children = "OF:digits(3) T* | 11 a | 1 b | 12 c | 2 d | 40 e"
    assert run_rules(job, mapping, A="ID:digits(3)* NAME | 1 x | 2 y", B=children) == [
        "P1",
        "Cxb",
        "P11",
        "Cxa",
        "P2",
        "Cyd",
    ]
    assert job.ledger()["B"] == (5, 3, 1, 1)


@pytest.mark.slow
def test_match_on_several_columns_of_different_types_and_on_a_rule(job):
    mapping = """
    from: A
    records:
      - record: C
        from: B
        match: {B.CO: upper(A.CO), DAY: yyyymmdd(A.DAY), N: A.N}
        fields: {V: A.CO || T}
    """
    parents = "CO* DAY:digits(8)* N:digits(3) | a 20240101 1 | a 20240102 1 | b 20240101 2"
    children = (
        "CO DAY:date(YYYY-MM-DD) N:digits(5:2) T* | A 2024-01-02 1.00 x | B 2024-01-01 2.00 y | B 2024-01-01 2.01 z"
    )
    assert run_rules(job, mapping, A=parents, B=children) == ["Cax", "Cby"]
    assert job.ledger()["B"] == (3, 2, 0, 1)


def test_match_on_a_constant(job):
    mapping = """from: A\nrecords: [{record: C, from: B, match: {OF: ID, T: "'H'"}, fields: {V: OF}}]"""
    assert run_rules(job, mapping, A=PARENTS, B="OF:digits(3) T | 1 H | 2 W") == ["C1"]


def test_a_source_as_its_own_child(job):
    mapping = """
    from: A
    where: BOSS = 0
    let: {HEAD: A.NAME}
    records:
      - {record: C, from: A, match: {BOSS: ID}, where: A.BOSS <> 0, fields: {V: HEAD || A.NAME}}
    """
    assert run_rules(job, mapping, A="ID:digits(1)* BOSS:digits(1) NAME | 1 0 a | 2 1 b | 3 1 c") == ["Cab", "Cac"]
    assert job.ledger() == {"A": (3, 3, 0, 0)}


@pytest.mark.parametrize(
    ("parents", "children", "lines"),
    [
        ("ID:digits(3)*", "NO:digits(3)* OF:digits(3) AMT:digits(5:2)", ["E0 0.00"]),
        (PARENTS, "NO:digits(3)* OF:digits(3) AMT:digits(5:2)", ["P1", "P2", "P3", "E3 0.00"]),
        ("ID:digits(3)*", CHILDREN, ["E0 0.00"]),
    ],
)
def test_empty_sources(job, parents, children, lines):
    trailer = "trailer: [{record: END, fields: {V: count(*) || ' ' || sum(N.V)}}]"
    assert run_rules(job, with_children("record: N, fields: {V: AMT}", trailer), A=parents, B=children) == lines


@pytest.mark.parametrize(
    ("total", "values"),
    [
        ("count(N)", "3 1 0 4"),
        ("sum(N.V)", "3.50 4.00 0.00 7.50"),
        ("sum(N.V * 2) filter (where N.V > 1)", "5.00 8.00 0.00 13.00"),
        ("count(*) filter (where true)", "5 3 2 10"),
        ("count(N) filter (where NO > 11)", "2 1 0 3"),
        ("count(P) + count(END)", "2 2 2 6"),
    ],
)
def test_totals_cover_the_enclosing_scope(job, total, values):
    end = f"{{record: END, fields: {{V: {total}}}}}"
    mapping = with_children("record: N, fields: {V: AMT}", f"  - {end}\ntrailer: [{end}]")
    assert [line[1:] for line in run_rules(job, mapping, A=PARENTS, B=CHILDREN) if line[0] == "E"] == values.split()


@pytest.mark.slow
def test_a_total_may_come_before_its_records_and_stand_in_a_check(job):
    mapping = """
    from: A
    let: {TOTAL: sum(N.V)}
    checks: {is small: TOTAL < 4}
    records:
      - {record: P, fields: {V: TOTAL}}
      - record: C
        from: B
        match: {OF: ID}
        where: NO < 13 or NO > 20
        fields: {V: count(N) || '/' || TOTAL}
        records: [{record: N, each: "I in range(NO % 10)", fields: {V: AMT / 2}}]
    header: [{record: END, fields: {V: count(P) || '/' || sum(N.V)}}]
    """
    lines = run_rules(job, mapping, A=PARENTS, B=CHILDREN.replace("4.00", "8.00"))
    assert lines == ["E2/3.00", "P3.00", "C1/3.00", "N00050+", "C2/3.00", "N00125+", "N00125+", "P0.00"]


def test_numbers_count_after_rejects(job):
    mapping = """
    from: A
    checks: {not the first: ID > 1}
    every_record: {V: line_number()}
    header: [{record: END}]
    records:
      - {record: P, fields: {V: entity_number() || '/' || line_number()}}
      - {record: C}
    """
    assert run_rules(job, mapping, A=PARENTS) == ["E1", "P1/2", "C3", "P2/4", "C5"]


def test_names_ignore_letter_case_and_may_be_keywords(job):
    mapping = """
    from: order
    order: [desc desc]
    let: {From: cust# + $amt, End: From * 2}
    records:
      - record: p
        fields:
          v: Order.desc || end || "@CODE"
    """
    table = "CUST#:digits(1) $AMT:digits(1) @CODE DESC* | 1 2 x a | 3 4 y b"
    assert run_rules(job, mapping, ORDER=table) == ["Pb14y", "Pa6x"]


def test_a_column_is_found_by_its_alias(job):
    job.write("A.yaml", "{name: A, fields: {CUSNO: {type: digits(3), alias: CUSTOMER_NUMBER}}}")
    mapping = """
    sources:
      A: {file: A.csv, layout: A.yaml, key: [CUSTOMER_NUMBER]}
      Q: {query: "select customer_number as K, CUSNO * 2 as V from A", key: [K]}
    target: {protocol: protocol.yaml, file: load.txt}
    from: A
    records:
      - {record: R, fields: {V: "CUSNO || A.CUSTOMER_NUMBER || lookup(Q.V, customer_number)"}}
    """
    assert job.run(mapping, "records: {R: {V: char(5)}}", A="CUSNO\n2\n1\n")
    assert job.lines() == ["112", "224"]


def test_constants_and_fields_still_to_do(job):
    protocol = "records: {R: {A: char(3), B: digits(3), C: char(4), D: date(YYYYMMDD), E: char(2), F: digits(2)}}"
    mapping = """
    parameters: {day: 2027-01-01}
    from: A
    where: ID = 1
    records:
      - record: R
        fields: {A: {value: 010}, B: 7, C: {value: NO}, D: param(day), E: {todo: ask}, F: {todo: ask}}
    """
    assert run_rules(job, mapping, protocol=protocol, A=PARENTS) == ["010007NO  20270101  00"]
    assert run_rules(job, mapping, {"set": {"DAY": "2030-02-03"}}, protocol, A=PARENTS) == ["010007NO  20300203  00"]


def test_a_macro_is_written_out_where_it_is_called(job):
    mapping = """
    macros:
      net(gross, rate): round(gross / (1 + rate), 2)
      label(x): NAME || net(x, 0.23)
    from: A
    records: [{record: P, fields: {V: label(ID + 9)}}]
    """
    assert run_rules(job, mapping, A=PARENTS) == ["PANA8.13", "PRUI8.94", "PEVA9.76"]


def test_a_rule_that_a_parameter_switches_off_is_not_tried(job):
    mapping = """
    parameters: {day: none}
    from: A
    records: [{record: P, where: param(day) <> 'none', fields: {V: cast(param(day) as date)}}]
    """
    assert run_rules(job, mapping, A=PARENTS) == []
    assert causes(job) == []
