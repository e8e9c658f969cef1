import json

import pytest
import xlsxwriter

import migrate
from migrate.report.terminal.plan import show_plan
from migrate.report.terminal.run import show_run

PROTOCOL = "records: {R: {PAY: digits(4:2), NOTE: char(3)}}"
ROWS = "ID,PAY\n1,12.50\n2,700.25\n3,1.00\n"
MAPPING = """
    sources: {A: {file: A.csv, key: [ID]}}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 1
    from: A
    reconcile: {pay: {source: "cast(PAY as decimal(9,2))", target: R.PAY}}
    records: [{record: R, fields: {PAY: PAY, NOTE: %s}}]
"""
REHEARSALS = [("{todo: ask}", {}, "{todo}"), ("{draft: ID}", {}, "draft"), ("ID", {"limit": 2}, "--limit")]


def told(result, capsys):
    show_run(result)
    return [
        capsys.readouterr().out,
        *((result.folder / name).read_text("utf-8") for name in ("run.json", "report.html")),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("rule", "options", "why"), REHEARSALS)
def test_a_rehearsal_says_so_and_final_refuses_it(job, capsys, rule, options, why):
    refusal = job.mistakes(MAPPING % rule, PROTOCOL, options | {"final": True}, A=ROWS)
    assert "--final refuses a rehearsal" in refusal and why in refusal
    assert not (job.out / "load.txt").exists()

    result = job.run(MAPPING % rule, PROTOCOL, options, A=ROWS)
    terminal, recorded, page = told(result, capsys)
    assert result and "Succeeded as a rehearsal" in terminal and why in json.loads(recorded)["rehearsal"][0]
    assert "This is a rehearsal" in page and "Signature" not in page and "Sign-off" not in page

    assert "--final refuses" in job.mistakes(MAPPING % rule, PROTOCOL, options | {"final": True, "resume": True})


def test_a_final_run_may_have_rejects_and_shows_their_money(job, capsys):
    result = job.run(MAPPING % "ID", PROTOCOL, {"final": True}, A=ROWS)
    terminal, recorded, page = told(result, capsys)
    assert result and json.loads(recorded)["final"] and "rehearsal" not in json.loads(recorded)
    assert "pay: 13.50 written and balanced; 700.25 rejected." in terminal
    assert page.count("13.50 in the target; 700.25 rejected") == 2  # in the verdict, and above the signatures
    assert "Signature" in page and "The load lacks 1 rejected row" in page


@pytest.mark.slow
def test_a_step_that_reads_a_rehearsal_is_one(job, capsys):
    job.write("A.csv", ROWS)
    job.write("protocol.yaml", PROTOCOL)
    job.write("whole.yaml", MAPPING % "ID")
    job.write("open.yaml", MAPPING % "{todo: ask}")
    job.write("reader.yaml", (MAPPING % "NOTE").replace("file: A.csv, key: [ID]", "step: open, record: R"))
    plan = job.write(
        "plan.yaml", "steps:\n" + "".join(f"  {n}: {{mapping: {n}.yaml}}\n" for n in ("whole", "open", "reader"))
    )
    with pytest.raises(migrate.MigrateError, match=r"open.yaml:6: R.NOTE is still \{todo\}"):
        migrate.run(plan, job.out, final=True)
    assert not list(job.out.rglob("load.txt"))

    result = migrate.run(plan, job.out)
    show_plan(result)
    terminal = capsys.readouterr().out
    assert "Succeeded as a rehearsal" in terminal and "Step whole: pay: 13.50 written and balanced" in terminal
    assert result.rehearsal == ["in step open, 1 field is still {todo}"]
    assert "This is a rehearsal" in (job.out / "report.html").read_text("utf-8")
    signed = [name for name in result.steps if "Signature" in (job.out / name / "report.html").read_text("utf-8")]
    assert signed == ["whole"]


@pytest.mark.slow
def test_final_fails_a_run_that_rejects_every_row(job):
    mapping = (MAPPING % "ID").replace("max_rejects: 1", "max_rejects: 100%")

    nothing = job.run(mapping.replace("100%", "100%\n    checks: {never: ID <> ID}"), PROTOCOL, {"final": True}, A=ROWS)
    assert "--final does not pass" in nothing.problems[0]
    assert job.run(mapping, PROTOCOL, {"final": True}, A=ROWS)


@pytest.mark.slow
@pytest.mark.parametrize("sheets", ["XY", "XYZ"])
def test_the_terminal_names_other_sheets_only_if_no_source_reads_one(job, capsys, sheets):
    with xlsxwriter.Workbook(job.folder / "book.xlsx") as workbook:
        for name in sheets:
            workbook.add_worksheet(name).write_column(0, 0, ["K", "1"])
    own = "".join(f"{name}: {{file: book.xlsx, sheet: {name}, key: [K]}}, " for name in "XY")
    rule = '"lookup(X.K, ID, otherwise := lookup(Y.K, ID, otherwise := ID))"'
    result = job.run((MAPPING % rule).replace("sources: {", "sources: {" + own), PROTOCOL, A=ROWS)

    assert ("other sheets" in told(result, capsys)[0]) == ("Z" in sheets)
