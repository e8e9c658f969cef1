import csv
import re
import shutil

import openpyxl
import pytest

import migrate
from tests.support.audited import ORDERS, run_orders
from tests.support.pages import ROOT, run_page

PROTOCOL = """
    records:
      PER:
        TYPE: {type: char(1), value: P}
        ID: digits(3)
        TITLE: char(4)
        GIVEN: char(10)
        SURNAME: {type: char(10), at: 19}
      NOTE: {TYPE: {type: char(1), value: N}, TEXT: char(9)}
"""
MAPPING = """
    parameters: {mark: x}
    sources:
      PERSON: {file: PERSON.csv, key: ID, ignore: [USER]}
      TITLES: {file: TITLES.csv, key: OLD}
    target: {protocol: protocol.yaml, file: load.txt}
    from: PERSON
    records:
      - record: PER
        fields:
          ID: ID
          TITLE: lookup(TITLES.NEW, TITLE, otherwise := '')
          GIVEN: GIVEN
          SURNAME: SURNAME
"""


@pytest.fixture
def write(job):
    def write(*changes):
        job.write("PERSON.csv", "ID,TITLE,GIVEN,SURNAME,USER\n1,DR.,Ada,Velm,x\n2,SR.,Ivo,Quor,y\n")
        job.write("TITLES.csv", "OLD,NEW\nDR.,DR\nSR.,MR\n")
        protocol, mapping = PROTOCOL, MAPPING
        for old, new in changes:
            assert old in protocol + mapping
            protocol, mapping = protocol.replace(old, new), mapping.replace(old, new)
        job.write("protocol.yaml", protocol)
        return job.write("mapping.yaml", mapping)

    return write


def test_a_sound_mapping_passes_and_nothing_is_written(write, job, capsys):
    path = write()
    before = set(job.folder.iterdir())
    result = migrate.check(str(path))
    assert result and result.coverage == 1 and not (result.narrow or result.unread or result.todo)
    assert result.mappings[0].unwritten_records == ["NOTE"]
    assert set(job.folder.iterdir()) == before and capsys.readouterr() == ("", "")


def test_all_mistakes_come_at_once_even_with_a_faulty_protocol(write, cli):
    path = write(
        ("GIVEN: char(10)", "GIVEN: char(8)"),
        ("TEXT: char(9)", "TEXT: chr(9)"),
        ("GIVEN: GIVEN", "GIVEN: GIVN"),
        ("ID: ID", "ID: ID = '1'"),
        ("    records:\n      - ", "    records:\n      - {record: NOTE, fields: {TEXT: GIVEN}}\n      - "),
    )
    result = migrate.check(path)
    assert not result and result.coverage is None
    places = [(mistake.place.file.name, mistake.place.line) for mistake in result.mistakes]
    assert places == [("mapping.yaml", 11), ("mapping.yaml", 13), ("protocol.yaml", 7), ("protocol.yaml", 8)]
    done = cli("check", path)
    assert done.returncode == 1 and "Did you mean GIVEN?" in done.stderr and "4 mistakes" in done.stderr
    with pytest.raises(migrate.MigrateError) as raised:
        migrate.run(path, path.parent / "out")
    assert raised.value.mistakes == result.mistakes


def test_first_rehearsal_a_lost_surname(write, cli):
    done = cli("check", write(("SURNAME: SURNAME", "SURNAME: GIVEN")))
    assert done.returncode == 0 and "no rule reads" in done.stdout and "PERSON SURNAME" in " ".join(done.stdout.split())
    assert "PER.SURNAME has no rule" in migrate.check(write(("SURNAME: SURNAME", ""))).mistakes[0].problem


def test_first_rehearsal_empty_titles(write, cli, job):
    done = cli("run", write(("NEW, TITLE,", "NEW, rtrim(TITLE, '.'),")), "--out", job.out)
    for told in done.stdout, (job.out / "report.html").read_text(encoding="utf-8"):
        assert "Empty in every record: PER.TITLE" in told and "2 lookups missed in TITLES: DR (1), SR (1)" in told


def test_first_rehearsal_misplaced_bytes(write):
    [mistake] = migrate.check(write(("TITLE: char(4)", "TITLE: char(6)"))).mistakes
    assert "SURNAME is stated to be at 19, but the fields before it put it at 21" in mistake.problem


def test_coverage_lists_what_is_still_to_do(write, cli):
    path = write(("GIVEN: GIVEN", 'GIVEN: {todo: "ask [red]Ana"}'))
    assert migrate.check(path).coverage == 0.75
    printed = " ".join(cli("check", path).stdout.split())
    assert "PER.GIVEN ask [red]Ana" in printed and "75% of fields have rules (3 of 4)" in printed


def test_columns_count_as_read_through_queries_and_conditions(write):
    query = "      NAMES: {query: 'select ID, SURNAME as LAST, 1 as SPARE from PERSON', key: ID}\n      TITLES:"
    changes = ("      TITLES:", query), ("SURNAME: SURNAME", "SURNAME: lookup(NAMES.LAST, ID)")
    path = write(*changes, (", ignore: [USER]", ""), ("from: PERSON", "from: PERSON\n    where: USER <> 'z'"))
    assert [(use.source, use.column) for use in migrate.check(path).unread] == [("NAMES", "SPARE")]


def test_the_sheet_keeps_text_as_text(write, job):
    path = write(("GIVEN: GIVEN", "GIVEN: {value: =1+1}"), ("ID: digits(3)", "ID: {type: digits(3), text: '@SUM(1)'}"))
    assert migrate.check(path, sheet=job.folder / "rules.xlsx").sheet.is_file()
    book = openpyxl.load_workbook(job.folder / "rules.xlsx")
    assert {cell.data_type for sheet in book for row in sheet.rows for cell in row} == {"s", "n"}
    names, *rows = book["Fields"].values
    lines = {row[1]: dict(zip(names, row, strict=True)) for row in rows}
    assert lines["GIVEN"]["Rule"] == "=1+1"
    assert [lines["TITLE"][name] for name in ("Position", "End", "Type", "Source columns")] == [
        *(5, 8, "char(4)"),
        "PERSON.TITLE, TITLES.NEW",
    ]
    assert {row[1]: row[4] for row in book["Source columns"].values if row[0] == "PERSON"} == {
        **dict.fromkeys(["ID", "TITLE", "SURNAME"], "read"),
        **{"GIVEN": "unread", "USER": "ignored"},
    }

    migrate.check(path, sheet=job.folder / "rules.csv")
    with (job.folder / "rules.csv").open(encoding="utf-8-sig", newline="") as file:
        lines = {line["Field"]: line for line in csv.DictReader(file)}
    assert (lines["GIVEN"]["Rule"], lines["ID"]["Description"]) == ("'=1+1", "'@SUM(1)")


def test_wrong_usage(write, job, cli):
    path = write()
    titles = (job.folder / "TITLES.csv").read_bytes()
    for options in ("--sheet", job.folder / "TITLES.csv"), ("--sheet", "x.doc"):
        assert cli("check", path, *options).returncode == 2
    assert (job.folder / "TITLES.csv").read_bytes() == titles
    with pytest.raises(migrate.MigrateError, match="Did you mean mark"):
        migrate.check(path, set={"marc": 1})
    with pytest.raises(migrate.MigrateError, match="cannot be read"):
        migrate.check(job.folder / "none.yaml")


def test_a_load_file_may_not_take_a_name_of_the_run(write):
    assert not migrate.check(write(("load.txt", "differences.csv")))


def test_every_step_of_a_plan_is_checked(tmp_path, cli):
    project = shutil.copytree(ROOT / "mappings" / "three_steps", tmp_path / "project")
    result = migrate.check(project / "plan.yaml", sheet=tmp_path / "rules.csv")
    assert result and [each.step for each in result.mappings] == ["persons", "policies", "claims"]
    assert not any(each.unwritten_records for each in result.mappings)
    assert (tmp_path / "rules.csv").read_text(encoding="utf-8-sig").startswith("Step,Record,Field")
    for name in "persons.yaml", "claims.yaml":
        with (project / name).open("a", encoding="utf-8") as file:
            file.write("max_reject: 1\n")
    done = cli("check", project / "plan.yaml")
    assert done.returncode == 1 and "persons.yaml:" in done.stderr and "claims.yaml:" in done.stderr


def test_a_for_each_that_breaks_its_expect_is_a_mistake(write, job):
    write()
    plan = job.write("plan.yaml", "steps: {all: {mapping: mapping.yaml, for_each: {file: marks.csv, expect: 2}}}")
    job.write("marks.csv", "mark\na\nb\n")
    assert [each.step for each in migrate.check(plan).mappings] == ["all/a", "all/b"]
    job.write("marks.csv", "mark\na\n")
    assert "where 2 is expected" in migrate.check(plan).mistakes[0].problem


@pytest.mark.slow
def test_the_demo_passes_with_few_findings(tmp_path):
    migrate.demo(tmp_path)
    result = migrate.check(tmp_path / "mapping.yaml")
    assert result and result.coverage == 1
    fields = {finding.field for finding in result.narrow}
    assert {"SURNAME", "PREMIUM"} <= fields and len(fields) < 10 and not fields & {"LINE", "PERSON", "POLICIES"}


def test_the_manual(tmp_path, cli_process):
    run_page("docs/checking.md", tmp_path, cli_process)


@pytest.mark.slow
def test_the_manual_of_reconciliation(tmp_path, cli):
    run_page("docs/reconciliation.md", tmp_path, cli)


def test_sources_without_a_key_are_named(write, cli):
    assert migrate.check(write()).mappings[0].keyless == []
    path = write(("key: ID, ", ""))
    assert migrate.check(path).mappings[0].keyless == ["PERSON"]
    assert "Sources with no `key`" in cli("check", path).stdout


@pytest.mark.parametrize(("kind", "text"), [("protocol", PROTOCOL), ("layout", "fields: {ID: digits(3)}")])
def test_another_kind_of_file_is_one_mistake(job, kind, text):
    [mistake] = migrate.check(job.write("other.yaml", text)).mistakes
    assert mistake.problem.startswith(f"is a {kind}, not a mapping")


@pytest.mark.slow
def test_a_key_that_lets_duplicates_pass_is_a_finding(job, cli):
    run_orders(job, ORDERS.replace("key: NO}", "key: NO, unique: false}"))

    assert migrate.check(job.folder / "mapping.yaml").mappings[0].not_unique == ("ORDERS",)
    assert "key is not unique" in cli("check", job.folder / "mapping.yaml").stdout


@pytest.mark.slow
@pytest.mark.parametrize("total", ["count(ORDERS)", "sum(ORDERS.AMOUNT)"])
def test_a_total_of_a_source_points_to_its_record(job, total):
    run_orders(job)

    [mistake] = migrate.check(job.write("mapping.yaml", ORDERS.replace("count(CUS)", total))).mistakes

    assert "ORD" in re.findall(r"\w+", mistake.problem.partition(". ")[2])
