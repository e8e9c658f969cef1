from decimal import Decimal

import pytest

import migrate

MAPPING = """
    sources:
      C: {file: C.csv, key: ID}
      P: {file: P.csv, key: NO}
      M: {file: R.csv, survivors_for: C}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 9
    from: C
    where: STATE = 'A' and lookup(M.SURVIVES, ID)
    records:
      - {record: C, fields: {NAME: NAME}}
      - from: M
        match: {SURVIVOR: C.ID}
        records:
          - {record: P, from: P, match: {HOLDER: M.ID}, fields: {NO: NO}}
"""
PROTOCOL = "records: {C: {NAME: char(3)}, P: {NO: char(3)}}"
POLICIES = "NO,HOLDER\np1,1\np2,2\np3,3\n"
ALL = "1,a,A 2,b,A 3,c,A"


def inputs(customers, decisions, headings="group,key,decision"):
    return {
        "C": "\n".join(["ID,NAME,STATE", *customers.split(), ""]),
        "P": POLICIES,
        "R": "\n".join([headings, *decisions.split(), ""]),
    }


@pytest.mark.slow
def test_children_follow_the_survivor_and_every_row_has_a_fate(job):
    job.run(MAPPING, PROTOCOL, **inputs(ALL, "1,1,merge 1,3,Survivor 1,2,separate"))

    assert job.lines() == ["b", "p2", "c", "p1", "p3"]
    assert job.ledger() == {"C": (3, 2, 1, 0), "P": (3, 3, 0, 0), "M": (3, 3, 0, 0)}
    assert migrate.verify(job.out)


@pytest.mark.slow
def test_only_a_decision_merges(job):
    job.run(MAPPING, PROTOCOL, **inputs(ALL, "1,1,survivor 1,2, 2,3,"))

    assert job.lines() == ["a", "p1", "b", "p2", "c", "p3"]


@pytest.mark.slow
def test_a_rejected_survivor_takes_the_groups_children_with_it(job):
    job.run(MAPPING, PROTOCOL, **inputs("1,long,A 2,b,A 3,c,A", "1,1,survivor 1,2,merge"))

    assert job.lines() == ["c", "p3"]
    assert job.ledger()["P"] == (3, 1, 0, 2)


@pytest.mark.slow
def test_a_filtered_survivor_stops_the_run_until_another_is_chosen(job):
    customers = "1,a,D 2,b,A 3,c,A"
    result = job.run(MAPPING, PROTOCOL, **inputs(customers, "1,1,survivor 1,2,merge"))

    assert not result
    assert "R.csv:2: 2 is merged into 1, but the mapping's `where` filters 1 and keeps 2" in result.problems[0]
    job.run(MAPPING, PROTOCOL, **inputs(customers, "1,1,merge 1,2,survivor"))
    assert job.lines() == ["b", "p1", "p2", "c", "p3"]


@pytest.mark.slow
def test_a_group_may_be_filtered_whole(job):
    job.run(MAPPING, PROTOCOL, **inputs("1,a,D 2,b,D 3,c,A", "1,1,survivor 1,2,merge"))

    assert job.lines() == ["c", "p3"]
    assert job.ledger()["P"] == (3, 1, 2, 0)


@pytest.mark.slow
def test_the_last_row_of_a_group_stays_when_its_survivor_has_gone(job):
    result = job.run(MAPPING, PROTOCOL, **inputs(ALL, "1,9,survivor 1,2,merge"))

    assert job.lines() == ["a", "p1", "b", "p2", "c", "p3"]
    assert result.sources["M"].account.notes == ("R.csv has decisions for keys that C does not have: 9.",)


@pytest.mark.slow
def test_several_rows_without_their_survivor_stop_the_run_until_one_is_chosen(job):
    result = job.run(MAPPING, PROTOCOL, **inputs(ALL, "1,9,survivor 1,2,merge 1,3,merge"))

    assert "the survivor 9 is no longer in C. Choose merge for it, and survivor for one of 2, 3" in result.problems[0]
    job.run(MAPPING, PROTOCOL, **inputs(ALL, "1,9,merge 1,2,survivor 1,3,merge"))
    assert job.lines() == ["a", "p1", "b", "p2", "p3"]


@pytest.mark.parametrize(
    ("decisions", "mistake"),
    [
        ("1,1,survivor 1,2,survivor", "R.csv:3: group 1 has two survivors"),
        ("1,1,merge 1,2,merge", "group 1 has no survivor"),
        ("1,1,survivor 1,2,merge 1,2,separate", "2 is separate here, and merge in line 3"),
        ("1,1,survivor 1,2,merge 2,3,survivor 2,2,merge", "2 is merged into both 1 and 3"),
        ("1,1,survivor 1,2,merge 2,2,survivor 2,3,merge", "2 is merged here, and is the survivor of group 2"),
        ("1,1,survivor 1,2,merg", "'merg' is no decision"),
        ("1,,survivor", "a decision but no key"),
        (",1,merge", "a decision but no group"),
    ],
)
def test_decisions_that_cannot_be_followed(job, decisions, mistake):
    assert mistake in job.mistakes(MAPPING, PROTOCOL, **inputs(ALL, decisions))


def test_decisions_by_another_key_are_refused(job):
    given = inputs(ALL, "1,1,survivor,TAXNO 1,2,merge,TAXNO", "group,key,decision,key columns")

    assert "goes by the key TAXNO, but the key of C is ID" in job.mistakes(MAPPING, PROTOCOL, **given)


def test_children_cannot_be_left_behind(job):
    direct = (
        MAPPING.split("      - from: M")[0] + "      - {record: P, from: P, match: {HOLDER: ID}, fields: {NO: NO}}\n"
    )

    assert "`from: M` and `match: {SURVIVOR: C.ID}`" in job.mistakes(direct, PROTOCOL, **inputs(ALL, "1,1,survivor"))


def test_a_key_of_several_typed_columns_is_found_by_value(job):
    mapping = """
        sources:
          C: {key: [FIRM, ID]}
          M: {file: R.csv, survivors_for: C}
        target: {protocol: protocol.yaml, file: load.txt}
        from: C
        records:
          - record: C
            fields:
              NAME: FIRM || lookup(M.SURVIVOR_ID, FIRM, ID)
    """
    customers = {"FIRM": ["A", "A", "B"], "ID": [Decimal(7), Decimal(8), Decimal(8)]}
    job.run(
        mapping, "records: {C: {NAME: char(3)}}", C=customers, R="group,key,decision\n1,A|007,survivor\n1,A|8,merge\n"
    )

    assert job.lines() == ["A7", "A7", "B8"]


def test_a_second_child_cannot_be_left_behind_either(job):
    both = MAPPING + "      - {from: Q, match: {HOLDER: ID}}\n"
    mapping = both.replace("      M: {", "      Q: {file: P.csv, key: NO}\n      M: {")

    assert "the Q rows of a merged C row" in job.mistakes(mapping, PROTOCOL, **inputs(ALL, "1,1,survivor"))


@pytest.mark.slow
def test_children_may_follow_through_a_query(job):
    moved = "      Q: {key: NO, query: 'select NO, SURVIVOR from P left join M on HOLDER = M.ID'}\n    target:"
    mapping = MAPPING.split("      - from: M")[0].replace("    target:", moved)
    mapping += "      - {record: P, from: Q, match: {SURVIVOR: ID}, fields: {NO: NO}}\n"
    job.run(mapping, PROTOCOL, **inputs(ALL, "1,1,survivor 1,3,merge"))

    assert job.lines() == ["a", "p1", "p3", "b", "p2"]
