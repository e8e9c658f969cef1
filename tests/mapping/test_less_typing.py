"""`remaining_fields`, and a lookup row that several fields read."""

import pytest

import migrate

PROTOCOL = "records: {R: {ID: char(2), NAME: char(4), CITY: char(6), CUST#: char(2)}}"
ROWS = {
    "A": "ID,NAME,BR,CUST#\n1,Ana,10,c1\n2,Rui,99,c2\n",
    "B": "NO,CITY,BOSS\n10,Porto,Eva\n",
}


def mapping(entry, top=""):
    return (
        "sources: {A: {file: A.csv, key: [ID]}, B: {file: B.csv, key: [NO]}}\n"
        f"target: {{protocol: protocol.yaml, file: load.txt}}\nmax_rejects: 9\nfrom: A\n{top}\n"
        "records:\n  - record: R\n" + "".join(f"    {line}\n" for line in entry)
    )


@pytest.mark.parametrize(
    ("remaining", "line", "todo"),
    [
        ("blank", "x", 0),
        ("todo", "x", 3),
        ("[same_name, blank]", "x Ana       c1", 0),
        ("[same_name, todo]", "x Ana       c1", 1),
    ],
)
def test_remaining_fields(job, remaining, line, todo):
    job.run(mapping(["fields: {ID: {value: x}}", f"remaining_fields: {remaining}"]), PROTOCOL, **ROWS)
    assert job.lines()[0] == line
    with migrate.preview(job.folder / "mapping.yaml") as preview:
        resolved = preview.job.mapping
    assert len(resolved.entries[1].fields) == 4
    assert len(resolved.todo) == todo
    assert migrate.verify(job.out)


@pytest.mark.slow
def test_a_row_is_found_once(job):
    entry = ["fields: {NAME: BRANCH.BOSS, CITY: upper(BRANCH.CITY)}", "remaining_fields: same_name"]
    result = job.run(mapping(entry, "let:\n  BRANCH: lookup(B, BR)"), PROTOCOL, **ROWS)
    assert job.lines() == ["1 Eva PORTO c1"]
    assert [(each["field"], each["value"]) for each in job.rejects()] == [("BRANCH", "99")]
    assert [(each.source, each.count) for each in result.missed_keys] == [("B", 1)]
    assert migrate.verify(job.out)
    assert migrate.check(job.folder / "mapping.yaml")
    assert migrate.trace(job.folder / "mapping.yaml", "1")


def test_a_row_may_be_missing(job):
    entry = ["fields:", "  NAME: coalesce(BRANCH.BOSS, '-')", "  CITY: if(BRANCH is null, 'none', BRANCH.CITY)"]
    top = "let:\n  BRANCH: lookup(B, BR, otherwise := null)\nwhere: BRANCH.BOSS is distinct from 'Max'"
    job.run(mapping([*entry, "remaining_fields: same_name"], top), PROTOCOL, **ROWS)
    assert job.lines() == ["1 Eva Porto c1", "2 -   none  c2"]


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        (["remaining_fields: same_name"], "R.CITY has no rule"),
        (["remaining_fields: [todo, blank]"], "should be blank, todo, same_name"),
        (['let: {X: "lookup(B, BR)"}', "fields: {CITY: X}"], "X is a whole row"),
        (['let: {X: "lookup(B, BR)"}', "fields: {CITY: X.CTY}"], "CITY"),
        (['let: {X: "lookup(B, BR, otherwise := 1)"}'], "no other value than `otherwise := null`"),
        (['fields: {CITY: "lookup(B, BR)"}'], "should be lookup(SOURCE.COLUMN"),
    ],
)
def test_mistakes(job, entry, problem):
    rest = [] if "remaining" in entry[0] else ["remaining_fields: blank"]
    found = job.mistakes(mapping([*entry, *rest]), PROTOCOL, **ROWS)
    assert problem in found
    assert "\n" not in found
