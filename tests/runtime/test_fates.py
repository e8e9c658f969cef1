"""What becomes of each source row."""

import pytest

from tests.support.rules import causes, run_rules

A = "ID:digits(3)* ST AMT:digits(5:2) | 1 A 1.00 | 2 D bad | 3 A bad | 4 A -"
PARENTS = "ID:digits(3)* ST | 1 A | 2 D | 3 A"
CHILDREN = "NO:digits(3)* OF:digits(3) ST | 11 1 A | 12 1 X | 21 2 A | 31 3 A | 32 3 X | 91 9 A | 92 9 X"
FAMILY = """
from: A
where: ST <> 'D'
checks: {not three: ID <> 3}
records:
  - {record: P, fields: {V: ID}}
  - {record: C, from: B, match: {OF: ID}, where: B.ST <> 'X', fields: {V: NO}}
"""


def one_record(rule, more=""):
    return f"from: A\n{more}\nrecords:\n  - record: P\n    fields:\n      V: {rule}\n"


def test_where_comes_first_damaged_or_not(job):
    assert run_rules(job, one_record("AMT", "where: ST <> 'D'"), A=A) == ["P1.00", "P"]
    assert job.ledger() == {"A": (4, 2, 1, 1)}
    [reject] = job.rejects()
    assert (reject["key"], reject["record"], reject["field"], reject["value"]) == ("3", "P", "V", "bad")
    assert reject["reason"].startswith("AMT is damaged")


@pytest.mark.parametrize("where", ["AMT > 0 and ST <> 'D'", "ST <> 'D' and AMT > 0"])
def test_a_where_that_is_null_or_fails_rejects_unless_another_part_is_false(job, where):
    assert run_rules(job, one_record("ID", f"where: {where}"), A=A) == ["P1"]
    assert job.ledger() == {"A": (4, 1, 1, 2)}
    damaged, null = causes(job)
    assert damaged.startswith("A 3 where bad: AMT is damaged")
    assert null.startswith("A 4 where : makes `where` NULL")


def test_on_a_record_without_from_null_skips_and_a_failure_rejects(job):
    mapping = """
    from: A
    records:
      - {record: P, fields: {V: ID}}
      - {record: C, where: AMT > 0, fields: {V: AMT}}
    """
    assert run_rules(job, mapping, A=A) == ["P1", "C1.00", "P4"]
    assert job.ledger() == {"A": (4, 2, 0, 2)}


def test_a_let_that_nothing_reads_still_rejects_and_is_one_cause(job):
    lets = "let:\n  UNREAD: 1 // (ID - 1)\n  HALF: AMT / 2\n  MORE: HALF + AMT"
    assert run_rules(job, one_record("ID", lets), A=A) == ["P4"]
    assert [cause.split(":")[0] for cause in causes(job)] == ["A 1 UNREAD 1", "A 2 HALF bad", "A 3 HALF bad"]


def test_a_let_is_not_evaluated_for_a_filtered_row_and_where_can_read_it(job):
    more = "let: {LIVE: ST <> 'D', Q: 6 // (ID - 2), SAME: Q}\nwhere: LIVE"
    assert run_rules(job, one_record("SAME", more), A=PARENTS) == ["P-6", "P6"]
    assert job.ledger() == {"A": (3, 2, 1, 0)}


def test_a_check_that_is_false_or_null_rejects_and_each_is_a_cause(job):
    checks = "checks:\n  is live: ST = 'A'\n  has an amount: try(AMT) > 0"
    assert run_rules(job, one_record("ID", checks), A=A) == ["P1"]
    assert [(line["key"], line["reason"]) for line in job.rejects()] == [
        ("2", "fails the check: is live"),
        ("2", "fails the check: has an amount"),
        ("3", "fails the check: has an amount"),
        ("4", "fails the check: has an amount"),
    ]


@pytest.mark.parametrize(
    ("rule", "lines"),
    [
        ("ID", ["P1", "P2", "P3", "P4"]),
        ("try(AMT)", ["P1.00", "P", "P", "P"]),
        ("coalesce(try(AMT * 2), 0)", ["P2.00", "P0.00", "P0.00", "P0.00"]),
        ("coalesce(AMT, 0)", ["P1.00", "P0.00"]),
        ("case when ID in (1, 2) then AMT end", ["P1.00", "P", "P"]),
        ("case when AMT is null then 'none' end", ["P", "Pnone"]),
        ("try(AMT) || AMT", ["P1.001.00", "P"]),
        ("list_transform([1], x -> AMT)[1]", ["P1.00", "P"]),
    ],
)
def test_a_damaged_value_rejects_just_where_it_is_read(job, rule, lines):
    assert run_rules(job, one_record(rule), A=A) == lines
    assert job.ledger() == {"A": (4, len(lines), 0, 4 - len(lines))}


def test_try_does_not_forgive_a_let(job):
    assert run_rules(job, one_record("try(X)", "let: {X: AMT}"), A=A) == ["P1.00", "P"]


def test_a_function_of_duckdb_that_throws_rejects_only_its_row(job):
    assert run_rules(job, one_record("chr(65 + (2 - ID) * 40)"), A=A) is not None
    assert job.lines() == ["Pi", "PA"]
    assert "makes this rule fail" in job.rejects()[-1]["reason"]


def test_children_share_their_parents_fate_and_orphans_are_rejected(job):
    assert run_rules(job, FAMILY, A=PARENTS, B=CHILDREN) == ["P1", "C11"]
    assert job.ledger() == {"A": (3, 1, 1, 1), "B": (7, 1, 4, 2)}
    assert causes(job) == [
        "A 3 not three 3: fails the check: not three",
        "B 91 OF 9: is an orphan: no A row has this ID",
    ]
    assert job.rejects()[-1]["record"] == ""  # its field is a source's column
    assert [(line["key"], line["entity"]) for line in job.rejects("along")] == [("31", "3")]


def test_a_bad_child_rejects_its_whole_entity(job):
    children = "NO:digits(3)* OF:digits(3) ST | 11 1 A | bad 1 A | 13 1 X | 21 2 A | 41 bad A | 42 - A"
    assert run_rules(job, FAMILY, A="ID:digits(3)* ST | 1 A | 2 A", B=children) == ["P2", "C21"]
    assert job.ledger() == {"A": (2, 1, 0, 1), "B": (6, 1, 1, 4)}


def test_grandchildren_follow_their_own_parent(job):
    mapping = FAMILY.replace("{V: NO}}", "{V: NO}, records: [{record: G, from: D, match: {POL: NO}, fields: {V: K}}]}")
    below = "K* POL:digits(3) | a 11 | b 12 | c 21 | d 31 | e 91 | f 92 | g 77"
    assert run_rules(job, mapping, A=PARENTS, B=CHILDREN, D=below) == ["P1", "C11", "Ga"]
    assert job.ledger()["D"] == (7, 1, 3, 3)


SHARING = """
from: A
records:
  - {record: P, fields: {V: ID}}
  - {record: C, from: B, match: {TOWN: A.TOWN}, fields: {V: STREET}%s}
"""
TOWNS = {"A": "ID:digits(3)* TOWN | 1 X | 2 X | 3 Y", "B": "TOWN STREET* | X a | Y b"}


@pytest.mark.slow
def test_a_child_that_two_parents_match_needs_shared(job):
    assert run_rules(job, SHARING % "", **TOWNS) == ["P3", "Cb"]
    assert "shared: true" in causes(job)[0]
    assert job.ledger() == {"A": (3, 1, 0, 2), "B": (2, 1, 0, 1)}
    assert run_rules(job, SHARING % ", shared: true", **TOWNS) == ["P1", "Ca", "P2", "Ca", "P3", "Cb"]
    assert job.ledger() == {"A": (3, 3, 0, 0), "B": (2, 2, 0, 0)}


@pytest.mark.parametrize("alone", ["", ", reject: row"])
@pytest.mark.parametrize(("key", "blamed"), [("*", "A"), ("", "B")])
def test_rows_under_a_duplicate_are_not_blamed_for_it(job, key, blamed, alone):
    mapping = f"""
    from: A
    records:
      - {{record: P, fields: {{V: ID}}}}
      - {{from: B, match: {{HOLDER: ID}}{alone},
         records: [{{record: G, from: C, match: {{PART: NO}}, fields: {{V: N}}}}]}}
    """
    lines = run_rules(
        job, mapping, A=f"ID{key} X | 1 a | 1 b | 2 c", B="NO* HOLDER | 7 1 | 8 2", C="N* PART | 5 7 | 6 8"
    )
    assert lines == ["P1", "P1"] * bool(alone and not key) + ["P2", "G6"]
    assert {line["source"] for line in job.rejects()} == {blamed}
    assert "C" in {line["source"] for line in job.rejects("along")}
    assert job.ledger()["B"] == job.ledger()["C"] == (2, 1, 0, 1)


def test_a_filtered_parent_does_not_contend_for_a_child(job):
    assert run_rules(job, "where: ID <> 1" + SHARING % "", **TOWNS) == ["P2", "Ca", "P3", "Cb"]
    assert job.ledger() == {"A": (3, 2, 1, 0), "B": (2, 2, 0, 0)}


def test_a_source_used_twice_counts_each_row_once(job):
    mapping = """
    from: A
    checks: {not three: ID <> 3}
    records:
      - {record: C, from: B, match: {PAYER: ID}, where: NO < 4, fields: {V: NO}}
      - {record: G, from: B, match: {PAYEE: ID}, where: NO < 3 or NO = 4, fields: {V: NO}}
    """
    payments = "NO:digits(3)* PAYER:digits(3) PAYEE:digits(3) | 1 1 2 | 2 1 3 | 3 2 3 | 4 3 1 | 5 1 1"
    assert run_rules(job, mapping, A=PARENTS, B=payments) == ["C1", "C2", "G4", "C3", "G1"]
    assert job.ledger()["B"] == (5, 3, 1, 1)


def test_rows_that_share_a_unique_key_are_all_rejected(job):
    parents = "ID:digits(3)* ST | 1 A | 1 B | 2 A | 2 D | 4 A | 5 A"
    children = "NO:digits(3)* OF:digits(3) ST | 11 1 A | 21 2 A | 7 4 A | 7 5 A"
    assert run_rules(job, FAMILY, A=parents, B=children) == ["P2", "C21"]
    assert job.ledger() == {"A": (6, 1, 1, 4), "B": (4, 1, 0, 3)}
    assert sum("duplicate" in cause for cause in causes(job)) == 4


@pytest.mark.parametrize(("limit", "lines"), [(0, []), (1, ["P1", "C11"])])
def test_rows_beyond_the_limit_and_their_children_are_filtered(job, limit, lines):
    children = "NO:digits(3)* OF:digits(3) ST | 31 3 A | 11 1 A | 21 2 A"
    assert run_rules(job, FAMILY, {"limit": limit}, A="ID:digits(3)* ST | 3 A | 2 A | 1 A", B=children) == lines
    assert job.ledger() == dict.fromkeys("AB", (3, limit, 3 - limit, 0))


@pytest.mark.parametrize(
    ("limit", "succeeds"), [("0", False), ("1", False), ("2", True), ("49.9%", False), ("50%", True)]
)
def test_max_rejects(job, limit, succeeds):
    assert (run_rules(job, one_record("AMT", f"max_rejects: {limit}"), A=A) is not None) == succeeds
    assert (job.out / "load.txt").exists() == succeeds
    assert len(job.rejects()) == 2
    assert (job.out / "report.html").exists()


def test_an_impossible_date_rejects_and_zero_is_no_date(job):
    table = "ID:digits(1)* D:digits(7) | 1 980704 | 2 1240229 | 3 1230229 | 4 0"
    assert run_rules(job, one_record("cyymmdd(D)"), A=table) == ["P1998-07-04", "P2024-02-29", "P"]
    assert causes(job) == ["A 3 V 1230229: is not a possible CYYMMDD date"]


def test_nothing_is_cut_or_rounded(job):
    table = "ID:digits(1)* T N:digits(7:3) | 1 WAREHOUSE 1 | 2 A 1000.00 | 3 A 1.005 | 4 A 999.99"
    mapping = "from: A\nrecords: [{record: R, fields: {T: T, N: N}}]"
    assert run_rules(job, mapping, protocol="records: {R: {T: char(6), N: digits(5:2)}}", A=table) == ["A     99999"]
    assert [cause.split(":")[0] for cause in causes(job)] == ["A 1 T WAREHOUSE", "A 2 N 1000.000", "A 3 N 1.005"]


def test_a_total_that_does_not_fit_fails_the_run(job):
    mapping = """
    from: A
    records: [{record: D, fields: {N: N}}]
    trailer: [{record: T, fields: {TOTAL: sum(D.N)}}]
    """
    protocol = "records: {D: {N: digits(5:2)}, T: {TOTAL: digits(5:2)}}"
    assert run_rules(job, mapping, protocol=protocol, A="ID:digits(1)* N:digits(5:2) | 1 600.00 | 2 600.00") is None
    assert not (job.out / "load.txt").exists()
    assert "1200.00" in (job.out / "run.json").read_text()


def test_a_letter_that_upper_takes_out_of_the_encoding_is_a_reject(job):
    protocol = "encoding: latin-1\nrecords: {P: {V: char(5)}}"
    assert run_rules(job, one_record("upper(T)"), protocol=protocol, A="T* | a | ÿ") == ["A"]
    assert job.rejects()[0]["value"] == "Ÿ"
