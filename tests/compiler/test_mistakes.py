"""Each typical mistake gives one message, at its line, with its remedy."""

import pytest

from tests.support.rules import RECORDS

MAPPING = """\
parameters: {day: 2027-01-01}
macros: {twice(x): x * 2}
sources:
  A: {key: [ID]}
  B: {key: [NO]}
  L: {file: L.csv, key: [CODE]}
target: {protocol: protocol.yaml, file: load.txt}
from: A
where: ID > 0
let:
  HALF: ID / 2
  MORE: HALF + 1
records:
  - record: P
    fields:
      V: NAME
  - record: N
    from: B
    match: {OF: ID}
    order: [NO]
    fields:
      V: round(MORE, 2)
trailer:
  - record: END
    fields:
      V: sum(N.V)
"""
SOURCES = {"A": {"ID": [1], "NAME": ["x"]}, "B": {"NO": [1], "OF": [1], "NAME": ["y"]}, "L": "CODE,TEXT\na,b\n"}
AMOUNT = "round(MORE, 2)"

MISTAKES = [
    ("V: NAME", "V: NAEM", 16, "P.V: unknown name NAEM. Did you mean NAME?"),
    ("where: ID > 0", "filter: ID > 0", 9, "unknown key filter. Did you mean where?"),
    ("order: [NO]", "Sort: [NO]", 20, "unknown key Sort. Did you mean order?"),
    ("match: {OF: ID}", "match: OF = ID", 19, "as in match: {HOLDER: ID}"),
    ("match: {OF: ID}", "match: [OF, ID]", 19, "as in match: {HOLDER: ID}"),
    ("V: NAME", "V: AS400", 16, "For constant text, write {value: AS400}"),
    ("V: NAME", "V: 'F'", 16, "Write {value: 'F'}"),
    ("V: NAME", 'V: "01"', 16, "Write {value: '01'}"),
    ("V: NAME", "V: ''", 16, "Write {value: ''}"),
    ("V: NAME", "V: 007", 16, "would lose its zeros. Write {value: '007'}"),
    ("V: NAME", "V: 2027-01-01", 16, "Write date '2027-01-01'"),
    ("V: NAME", "V:", 16, "is empty"),
    ("V: NAME", "V: NEW CUSTOMER", 16, "for constant text write {value: ...}"),
    ("V: NAME", 'V: NAME || "-"', 16, "Text stands in single quotes"),
    ("V: NAME", "V: NAME || ' #' || ID", 16, "YAML takes ` #` for the start of a comment"),
    ("V: NAME", "V: ID + #AMT", 16, "YAML takes ` #` for the start of a comment"),
    ("V: NAME", "V: 'A' || NAME", 16, "put double quotes around"),
    ("V: NAME", "V: NAME || ': ' || ID", 16, "put double quotes around"),
    ("V: NAME", "V: [NAME, ID][1]", 16, "put double quotes around"),
    ("fields:\n      V: NAME", "fields: {V: substr(NAME, 1, 1)}", 15, "YAML cuts `substr(NAME` at its comma"),
    ("order: [NO]", "order: [mod(NO, 2), NO]", 20, "YAML cuts `mod(NO` at its comma"),
    ("V: NAME", "V: NAME || ‘A’", 16, "has ‘, as a word processor writes it"),
    ("V: NAME", "V:\xa0NAME", 16, "has a no-break space"),
    ("V: NAME", "V: upper(NAME", 16, "is not valid SQL"),
    ("V: NAME", "V: uper(NAME)", 16, "unknown function uper. Did you mean upper?"),
    ("V: NAME", "V: ebcdic(NAME, 37)", 16, "leave ebcdic() out and set the protocol's `encoding`"),
    ("V: NAME", "V: upper(ebcdic(NAME, 37))", 16, "is the bytes that ebcdic() gives"),
    ("V: NAME", "V: max(ID, 2)", 16, "Use greatest() or least()"),
    ("V: NAME", "V: max(ID)", 16, "covers many rows"),
    ("V: NAME", "V: avg(N.V)", 16, "only count() and sum() can read"),
    ("V: NAME", "V: (select 1)", 16, "Put that in a source with `query`"),
    ("V: NAME", "V: row_number() over ()", 16, "Put that in a source with `query`"),
    ("V: NAME", "V: ID > 1", 16, "the rule gives true or false, and the field is char(24)"),
    ("V: NAME", "V: day", 16, "write param(day)"),
    ("V: NAME", "V: param(days)", 16, "unknown parameter days"),
    ("V: NAME", "V: twice(ID, 2)", 16, "should be twice(x)"),
    ("V: NAME", "V: L.TEXT", 16, "write lookup(L.TEXT, key)"),
    ("V: NAME", "V: N.V", 16, "only count() and sum() can read"),
    ("V: NAME", "V: lookup(L.TXT, NAME)", 16, "L has no column TXT. Did you mean TEXT?"),
    ("V: NAME", "V: lookup(L.TEXT, NAME, '')", 16, "needs a value for each column of the key: CODE"),
    ("V: NAME", "V: lookup(A.NAME, NAME)", 16, "compares text with a whole number"),
    ("V: NAME", "V: reviewed(NAME || ID, L)", 16, "must be made from just one"),
    ("V: NAME", "V: item_number()", 16, "needs an `each` or a child source"),
    ("V: NAME", "V: {value: a name of more than 24 letters}", 16, "Change the value or the field"),
    ("V: NAME", "V: repeat('ab', 13)", 16, "fails for every row"),
    ("V: NAME", "V: cyymmdd(1230229)", 16, "fails for every row: 1230229 is not a possible CYYMMDD date"),
    ("V: NAME", "V: ID + cast(param(day) as integer)", 16, "fails for every row: 2027-01-01 is not a number"),
    ("V: NAME", "V: NAME\n      W: 1", 17, "P has no field W"),
    ("V: NAME", "V: NAME\n      v: ID", 17, "names ignore letter case"),
    ("V: NAME", "V: NAME\n      V: ID", 17, "V is repeated (first on line 16)"),
    ("V: NAME", "V: NAME\n      TYPE: {value: X}", 17, "the protocol fixes what P.TYPE holds"),
    ("      V: NAME\n", "", 14, "P.V has no rule"),
    (AMOUNT, "NAME", 22, "NAME has two meanings: B.NAME and A.NAME"),
    (AMOUNT, "B.NAME", 22, "the rule gives text, and the field is digits(5:2)"),
    (AMOUNT, "null", 22, "fails for every row"),
    (AMOUNT, "1 / 3", 22, "fails for every row: 0.333333333333"),
    (AMOUNT, "sum(N.V)", 22, "depends on itself"),
    ("ID / 2", "IDD / 2", 11, "let HALF: unknown name IDD. Did you mean ID?"),
    ("ID / 2", "MORE / 2", 12, "depends on itself: let HALF needs let MORE needs let HALF"),
    ("ID / 2", "line_number()", 11, "can stand only in a field"),
    ("ID / 2", "twice(NAME)", 11, "`NAME` is text, not a number"),
    ("x * 2}", "twice(x)}\nchecks: {is even: twice(ID) > 0}", 2, "twice calls itself"),
    ("x * 2}", "x, file_number(): '1'}", 2, "file_number is a function already"),
    ("{twice(x): x * 2}", "{'both(x, X)': x}", 2, "has two arguments of one name"),
    ("A: {key", "A: {connection: 'odbc:DSN=X', table: T, password: hush, key", 4, "a password may not stand in a file"),
    ("ID > 0", "ID", 9, "where true or false is needed"),
    ("ID > 0", "NAME = X", 9, "Text stands in single quotes"),
    ("ID > 0", "count(N) > 0", 9, "Use it in a check"),
    ("from: A", "from: AA", 8, "unknown source AA. Did you mean A?"),
    ("from: B", "from: BB", 18, "unknown source BB. Did you mean B?"),
    ("from: A", "from:", 8, "`from` is empty"),
    ("record: P", "record: P\n    where: #AMT > 0", 15, "`where` is empty"),
    ("from: A\n", "", 1, "from is missing"),
    ("record: P", "record: PP", 14, "the protocol has no record PP. Did you mean P?"),
    ("record: N", "record: NN", 17, "the protocol has no record NN"),
    ("{OF: ID}", "{ID: OF}", 19, "Write {CHILD_COLUMN: PARENT_COLUMN}"),
    ("{OF: ID}", "{OF: ID, NAME: 'H'}", 19, "Write \"'H'\" for a constant"),
    ("{OF: ID}", "{OF: NAME}", 19, "compares a whole number with text"),
    ("    match: {OF: ID}\n", "", 17, "`from` needs `match"),
    ("order: [NO]", "oder: [NO]", 20, "unknown key oder. Did you mean order?"),
    ("order: [NO]", "order: [NOO]", 20, "unknown name NOO"),
    ("order: [NO]", "order: NO, OF", 20, "Write several rules as a list: [A, B]"),
    ("order: [NO]", "order: [1]", 20, "cannot sort by `1`"),
    ("order: [NO]", "expect: many", 20, "such as 0, 0+, 0-1, 1 or 1+"),
    ("record: P", "record: P\n    each: NAME", 15, "`each` should read NAME in LIST"),
    ("record: P", "record: P\n    each: X in ID", 15, "is a whole number, not a list"),
    ("sum(N.V)", "sum(N.W)", 26, "N has no field W"),
    ("sum(N.V)", "sum(NO)", 26, "Write RECORD.FIELD"),
    ("sum(N.V)", "count(Q)", 26, "the mapping writes no record Q"),
    ("sum(N.V)", "NAME", 26, "belongs to an entity"),
    ("key: [ID]", "key: [IDD]", 4, "A has no column IDD"),
    ("B: {key: [NO]}", "B: {key: [NO]}\n  Q: {query: select NAEM from A}", 6, "query Q: unknown column NAEM"),
]


@pytest.mark.slow
def test_the_mapping_itself_is_sound(job):
    assert job.run(MAPPING, RECORDS, **SOURCES)
    assert job.lines() == ["Px", "N00150+", "E1.50"]


@pytest.mark.parametrize(("right", "wrong", "line", "message"), MISTAKES)
def test_mistake(job, right, wrong, line, message):
    [found] = job.mistakes(MAPPING.replace(right, wrong, 1), RECORDS, **SOURCES).splitlines()
    assert found.startswith(f"mapping.yaml:{line}: ")
    assert message in found


def test_all_mistakes_come_at_once_in_reading_order(job, cli):
    mapping = MAPPING.replace("V: NAME", "V: NAEM").replace("sum(N.V)", "now()")
    mapping = mapping.replace("order:", "oder:").replace("A: {", "A: {file: A.csv, ").replace("ID / 2", "1 +")
    job.write("protocol.yaml", RECORDS), job.write("A.csv", "ID,NAME\n1,x\n"), job.write("L.csv", SOURCES["L"])
    done = cli("run", job.write("mapping.yaml", mapping), "--out", job.out)
    assert done.returncode == 1
    lines = [int(line.split("mapping.yaml:")[1].split(":")[0]) for line in done.stderr.splitlines() if ".yaml:" in line]
    assert lines == [5, 9, 11, 16, 20, 26]
    assert not (job.out / "load.txt").exists()
