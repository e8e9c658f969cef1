"""A code table from its first old value to the load."""

import openpyxl
import pyarrow as pa
import pytest

import migrate
from tests.support.pages import run_page

PROTOCOL = """
    records:
      R: {ID: char(2), CLASS: {type: char(3), allowed: [EC, BU, '007']}}
"""
MAPPING = """
    sources:
      A: {file: A.csv, key: [ID]}
      CLASSES: {file: codes.xlsx, sheet: Classes, key: [OLD]}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 100%
    from: A
    where: CLASS <> 'gone'
    records:
      - record: R
        fields:
          ID: ID
          CLASS: lookup(CLASSES.NEW, CLASS)
"""


def extract(job, *values):
    job.write("A.csv", "ID,CLASS\n" + "".join(f"{number},{value}\n" for number, value in enumerate(values, 10)))


def codes(job, mapping=MAPPING, protocol=PROTOCOL, **options):
    job.write("protocol.yaml", protocol)
    return migrate.codes(job.write("mapping.yaml", mapping), **options)


def rows(job, sheet="Classes"):
    cells = openpyxl.load_workbook(job.folder / "codes.xlsx")[sheet].values
    return [tuple("" if cell is None else cell for cell in row) for row in cells]


def type_in(job, column, **answers):
    book = openpyxl.load_workbook(job.folder / "codes.xlsx")
    for row in book.active.iter_rows(min_row=2):
        if (old := row[0].value or "blank") in answers:
            book.active[f"{column}{row[0].row}"] = answers[old]
    book.save(job.folder / "codes.xlsx")


def hand_made(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(path)


@pytest.mark.slow
def test_two_extracts_and_untidy_answers(job):
    extract(job, "a", "a", "b", "c", "d", "e", "f", "gone")
    job.write("protocol.yaml", PROTOCOL)
    assert "Write it with `migrate codes" in job.mistakes(MAPPING)
    codes(job)
    assert rows(job)[:2] == [("OLD", "rows found", "NEW", "status", "notes"), ("a", 2, "", "new", "")]
    [drop_down] = openpyxl.load_workbook(job.folder / "codes.xlsx").active.data_validations.dataValidation
    assert drop_down.formula1 == '"EC,BU,007"'
    job.run(MAPPING)
    assert job.lines() == []

    type_in(job, "C", a="EC", b="Ec", c="???", e=7, f="BU")
    type_in(job, "E", d="ask Ana")
    job.run(MAPPING)
    assert job.lines() == ["10EC", "11EC", "16BU"]

    type_in(job, "G", a="in a column without a heading")
    extract(job, "a", "b", "c", "d", "e", "g", "g")
    codes(job)
    assert rows(job)[1:] == [
        ("g", 2, "", "new", "", ""),
        ("b", 1, "Ec", "'Ec' is not allowed. Is it EC?", "", ""),
        ("c", 1, "???", "unanswered: '???' is no answer", "", ""),
        ("d", 1, "", "unanswered", "ask Ana", ""),
        ("e", 1, "7", "'7' is not allowed. Did Excel make a number of 007?", "", ""),
        ("a", 1, "EC", "answered", "", "in a column without a heading"),
        ("f", "", "BU", "not found now", "", ""),
    ]
    job.run(MAPPING)
    assert job.lines() == ["10EC"]
    assert len(job.rejects()) == 6

    type_in(job, "C", b="EC", c="BU", d="BU", e="007", g="EC")
    assert codes(job).table("classes").open_lines == []
    job.run(MAPPING)
    assert job.lines() == ["10EC", "11EC", "12BU", "13BU", "14007", "15EC", "16EC"]
    assert migrate.verify(job.out)
    assert migrate.check(job.folder / "mapping.yaml")


@pytest.mark.slow
def test_no_answer_is_a_miss_also_without_allowed(job):
    mapping, protocol = (
        MAPPING.replace("NEW, CLASS", "NEW, CLASS, otherwise := 'ZZ'"),
        "records: {R: {ID: char(2), CLASS: char(4)}}",
    )
    extract(job, "a", "b", "c", "d", "e", "")
    codes(job, mapping, protocol)
    type_in(job, "C", a="???", b="(blank)", c="#N/A", e="too long", blank="NONE")
    assert "does not fit CLASS" in codes(job, mapping, protocol).table("CLASSES").open_lines[-1]["status"]
    result = job.run(mapping)
    assert job.lines() == ["10ZZ", "11", "12ZZ", "13ZZ", "15NONE"]
    assert result.missed_keys[0].count == 3


@pytest.mark.slow
def test_odd_old_values_come_back_as_they_were(job):
    odd = ["007", "7", " x", "=1+1", "1-2", "TRUE", "ç\x01", "_x0041_", "Total", "a\nb", "1E3"]
    source = {"ID": [str(number) for number in range(10, 10 + len(odd))], "CLASS": odd}
    table = codes(job, sources={"A": pa.table(source)}).table("CLASSES")
    table.answer({value: {"NEW": "EC"} for value in odd})
    assert {line["status"] for line in codes(job, sources={"A": pa.table(source)}).tables[0].lines} == {"answered"}
    job.run(MAPPING, A=source)
    assert len(job.lines()) == len(odd)


@pytest.mark.slow
def test_a_csv_table_is_copied_and_left_alone(job):
    mapping = MAPPING.replace("codes.xlsx, sheet: Classes", "classes.csv").replace(
        "NEW, CLASS", "STATUS, cast(CLASS as int)"
    )
    written = job.write("classes.csv", "OLD,STATUS,Meaning\n001,EC,cheap\n002,,\n009,BU,\n").read_bytes()
    extract(job, 1, 2, 3)
    for _ in range(2):
        table = codes(job, mapping).table("CLASSES")
    assert table.read_from.read_bytes() == written
    assert rows(job, "CLASSES") == [
        ("OLD", "rows found", "STATUS", "answer status", "notes", "Meaning"),
        ("2", 1, "", "unanswered", "", ""),
        ("3", 1, "", "unanswered", "", ""),
        ("1", 1, "EC", "answered", "", "cheap"),
        ("009", "", "BU", "not found now", "", ""),
    ]
    table.answer({"3": {"STATUS": "BU"}})
    job.run(mapping.replace("classes.csv", "codes.xlsx, sheet: CLASSES"))
    assert job.lines() == ["10EC", "12BU"]


def test_a_workbook_made_by_hand_keeps_its_answers_and_other_sheets(job):
    lines = [["Classes of travel"], ["old", "new", "Notes"], ["a", "EC", "sure"], ["b", "EC"], ["b", "BU"]]
    hand_made(job.folder / "codes.xlsx", Classes=lines, Readme=[["Fill in by Friday"]])
    before = (job.folder / "codes.xlsx").read_bytes()
    extract(job, "a", "b")
    codes(job)
    assert [row[2:] for row in rows(job)[1:]] == [
        ("EC", "listed twice: keep one line", ""),
        ("BU", "listed twice: keep one line", ""),
        ("EC", "answered", "sure"),
    ]
    assert rows(job, "Readme") == [("Fill in by Friday",)]
    assert [copy.read_bytes() for copy in (job.folder / "earlier-codes").iterdir()] == [before]
    assert not job.run(MAPPING)


def test_a_workbook_with_other_work_in_it_is_not_written(job):
    hand_made(job.folder / "ours.xlsx", Classes=[["OLD", "NEW"], ["a", "EC"]], Budget=[[1, 2]])
    before = (job.folder / "ours.xlsx").read_bytes()
    extract(job, "a")
    assert codes(job, MAPPING.replace("codes.xlsx", "ours.xlsx")).tables[0].read_from.read_bytes() == before


@pytest.mark.slow
def test_a_long_drop_down_and_a_row_with_two_answers(job):
    allowed = [f"C{number:03}" for number in range(200)]
    protocol = f"records: {{R: {{CLASS: {{type: char(4), allowed: {allowed}}}, TEXT: char(5)}}}}"
    mapping = """
        sources:
          A: {file: A.csv, key: [ID]}
          B: {file: B.csv}
          CLASSES: {file: codes.xlsx, sheet: Classes, key: [OLD, SIZE]}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 100%
        from: A
        records:
          - record: R
            from: B
            match: {OF: ID}
            reject: row
            let:
              FOUND: lookup(CLASSES, CLASS, SIZE)
            fields:
              CLASS: case when SIZE = 'x' then 'C000' else coalesce(FOUND.NEW, 'C001') end
              TEXT: FOUND.LABEL || lookup(CLASSES.LABEL, CLASS, SIZE)
    """
    extract(job, "a")
    job.write("B.csv", "OF,SIZE\n10,s\n10,s\n10,m\n99,l\n")
    table = codes(job, mapping, protocol).tables[0]
    table.answer({("a", "s"): {"NEW": "C007", "LABEL": "x"}, ("a", "m"): {"NEW": "C008"}})
    assert [(line["rows found"], line["status"]) for line in table.lines] == [
        ("2", "answered"),
        ("1", "LABEL: unanswered"),
    ]
    assert [row[0] for row in rows(job, "drop-downs")] == allowed
    job.run(mapping)
    assert job.lines() == ["C007xx", "C007xx"]


@pytest.mark.slow
def test_sensitive_old_values_are_not_listed(job):
    extract(job, "secret")
    mapping = MAPPING.replace("key: [ID]", "key: [ID], sensitive: [CLASS]")
    assert codes(job, mapping).table("CLASSES").lines == []

    workbook = openpyxl.load_workbook(job.folder / "codes.xlsx")
    assert workbook["Classes"].max_row == 1
    workbook["Classes"].append(["secret", None, "EC"])
    workbook.save(job.folder / "codes.xlsx")
    assert list(codes(job, mapping).left_out) == ["CLASSES"]
    assert job.run(mapping).sources["A"].written == 1


def test_a_query_cannot_read_unanswered_lines(job):
    extract(job, "a")
    codes(job)
    query = "      Q: {query: 'select A.ID, NEW as CLASS from A join CLASSES on OLD = CLASS'}\n    target:"
    mapping = MAPPING.replace("    target:", query).replace("from: A", "from: Q")
    assert "reads the code table CLASSES" in job.mistakes(mapping)


@pytest.mark.parametrize(
    ("source", "problem"),
    [("codes.xlsx", "Give each source in it only `file`, `sheet`"), ("codes.xlsx, sheet: a/b", "cannot name a sheet")],
)
def test_mistakes(job, source, problem):
    extract(job, "a")
    with pytest.raises(migrate.MigrateError, match=problem):
        codes(job, MAPPING.replace("codes.xlsx, sheet: Classes", source))


def test_the_manual_page(tmp_path, cli_process):
    run_page("docs/code-tables.md", tmp_path, cli_process)
