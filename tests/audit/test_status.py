import shutil
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

import migrate
from tests.support.jobs import read_csv
from tests.support.pages import run_page

PROTOCOL = "records: {ACC: {ID: digits(3), NAME: char(5), TOWN: char(9), CITY: char(9), SUM: digits(5:2)}}"
MAPPING = """
    sources:
      A: {file: A.csv, key: ID}
      TOWNS: {file: TOWNS.csv, key: CODE}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 100%
    from: A
    where: NAME <> 'filtered'
    let: {EUROS: 'cast(SUM as decimal(5, 2))'}
    reconcile: {Sums: {source: EUROS, target: sum(ACC.SUM)}}
    records:
      - record: ACC
        fields:
          ID: ID
          NAME: NAME
          TOWN: lookup(TOWNS.NAME, TOWN)
          CITY: lookup(TOWNS.NAME, TOWN)
          SUM: EUROS
"""
LONG, MISSED, NEGATIVE = "is longer than char", "is not a key of TOWNS", "is negative, and digits has no sign"


@pytest.fixture
def rehearse(job):
    def run(name, *rows, mapping=MAPPING, protocol=PROTOCOL, **options):
        job.out = job.folder / name
        rows = "".join(f"{row}\n" for row in ["ID,NAME,TOWN,SUM", *rows])
        job.run(mapping, protocol, options, A=rows, TOWNS="CODE,NAME\nP,Porto\n")
        return job.out

    return run


def trends(*runs):
    return {each.name.reason: (each.trend, each.now) for each in migrate.status(*runs).causes}


@pytest.mark.slow
def test_each_cause_is_listed_once_with_its_trend_and_values(rehearse):
    first = rehearse("r9", "1,Too long,P,1", "2,Too long,P,2", "3,Ana,X,4", "4,Bo,P,8", "5,Eva,P,16")
    second = rehearse("r10", "1,Al,X,1", "2,Too long,P,2", "3,Ana,X,4", "4,Bo,P,-8", "5,Eva,Y,16")
    third = rehearse("r11", "1,Al,X,1", "2,Di,P,2", "3,Ana,X,4", "4,Bo,P,8", "5,Eva,Y,16")

    result = migrate.status([second, first])

    assert [(run.name, run.rejected, run.held_back("Sums")) for run in result.runs] == [("r9", 3, 7), ("r10", 5, 15)]
    assert trends(first, second) == {NEGATIVE: ("new", 1), MISSED: ("growing", 3), LONG: ("shrinking", 1)}
    assert (result.causes[1].values, result.causes[2].outcomes) == ({"X": 2, "Y": 1}, {"fixed": 1})
    assert trends(first.parent) == {MISSED: ("unchanged", 3), LONG: ("fixed", 0), NEGATIVE: ("fixed", 0)}
    assert migrate.status(first, second, third).causes[0].rows == [1, 3, 3]


@pytest.mark.slow
def test_only_a_row_that_is_still_there_and_was_judged_is_fixed(rehearse):
    first = rehearse("first", "1,Ana,P,1", "2,Too long,P,1", "3,Too long,P,1")

    for name, rows, options, expected in [
        ("gone", ["1,Ana,P,1"], {}, ("gone", 0)),
        ("filtered", ["1,Ana,P,1", "2,filtered,P,1", "3,filtered,P,1"], {}, ("filtered", 0)),
        ("partly", ["1,Ana,P,1", "2,Bo,P,1"], {}, ("partly fixed", 0)),
        ("limited", ["1,Ana,P,1", "2,Bo,P,1", "3,Di,P,1"], {"limit": 2}, ("new", 2)),
        ("wider", ["2,Too long,P,1", "3,Too long,P,1"], {"protocol": PROTOCOL.replace("r(5", "r(6")}, ("unchanged", 2)),
        ("failed", ["2,Bo,P,1", "3,Too long,P,1"], {"mapping": MAPPING.replace("100%", "0")}, ("shrinking", 1)),
    ]:
        assert trends(first, rehearse(name, *rows, **options)) == {LONG: expected}, name


@pytest.mark.slow
def test_a_run_that_could_not_start_fixes_nothing(rehearse, tmp_path):
    first = rehearse("first", "2,Too long,P,1")
    shutil.copytree(first, tmp_path / "second")
    with pytest.raises(migrate.MigrateError):
        rehearse("second", "2,Bo,P,1", mapping=MAPPING.replace("ID: ID", "ID: NOTHING"))

    result = migrate.status(tmp_path, to=tmp_path / "status.html")

    assert [(run.status, run.read) for run in result.runs] == [("succeeded", 1), ("failed", None)]
    assert [(each.trend, each.rows) for each in result.causes] == [("new", [1, None])]


def test_coverage_is_that_of_check(rehearse, tmp_path):
    mapping = MAPPING.replace("NAME: NAME", "NAME: {draft: NAME}").replace(
        "CITY: lookup(TOWNS.NAME, TOWN)", "CITY: {value: ''}"
    )

    [run] = migrate.status(rehearse("first", "1,Ana,P,1", mapping=mapping)).runs

    assert run.coverage == migrate.check(tmp_path / "mapping.yaml").coverage == 0.6
    assert run.rehearsal


@pytest.mark.slow
def test_owners_and_notes_outlast_runs_and_pages(rehearse, tmp_path):
    first, second = rehearse("first", "1,Too long,X,1"), rehearse("second", "1,Too long,P,1")
    notes = migrate.status(first, to=tmp_path / "status.html").notes
    book = openpyxl.load_workbook(notes)
    for row in book.active.iter_rows(min_row=2):
        row[5].value, row[6].value = f"Owner of {row[1].value or 'towns'}", "<b>Asked</b>"
    book.save(notes)

    migrate.status(second, to=tmp_path / "pages/other.html")
    result = migrate.status(first, second, to=tmp_path / "status.html")

    assert [(each.trend, each.owner) for each in result.causes] == [
        ("unchanged", "Owner of ACC.NAME"),
        ("fixed", "Owner of towns"),
    ]
    assert "&lt;b&gt;Asked" in result.page.read_text(encoding="utf-8")


def test_it_replaces_no_other_page(rehearse):
    first = rehearse("first", "1,Ana,P,1")

    with pytest.raises(migrate.MigrateError, match="was not written by this command"):
        migrate.status(first, to=first / "report.html")


@pytest.mark.slow
def test_a_run_from_before_a_column_was_sensitive_does_not_show_it(rehearse, tmp_path):
    first = rehearse("first", "1,Top secret,P,-123.45")
    second = rehearse("second", "1,Ana,P,1", mapping=MAPPING.replace("key: ID", "key: ID, sensitive: [NAME, SUM]"))

    page = migrate.status(first, second, to=tmp_path / "status.html").page.read_text(encoding="utf-8")

    assert "ACC.NAME" in page and "Top secret" not in page and "123.45" not in page
    assert migrate.diff(first, second).totals == []


@pytest.mark.slow
def test_runs_and_plans_of_release_0_1_0(tmp_path):
    project = shutil.copytree(Path(__file__).parents[1] / "stored/release_0_1_0", tmp_path / "project")
    assert migrate.run(project / "plan.yaml", project / "again", snapshot=project / "plan")
    for folder in "run", "plan":  # earlier than now, whatever the clock says
        record = project / folder / "run.json"
        record.write_text(record.read_text().replace('"started": "20', '"started": "19'))

    result = migrate.status(project / "plan", project / "again", to=tmp_path / "status.html")

    assert [(each.name.step, each.trend) for each in result.causes] == [("customers", "unchanged")] * 3
    assert result.runs[0].rejected_amounts == result.runs[1].rejected_amounts != {}
    assert migrate.status(project / "run").runs[0].coverage == 1


@pytest.mark.slow
def test_a_missed_key_that_0_1_0_listed_under_each_rule_is_one_cause(rehearse):
    first, second = (rehearse(name, "1,Ana,X,1") for name in ("first", "second"))
    heading, line = (first / "rejects.csv").read_text().splitlines(keepends=True)
    (first / "rejects.csv").write_text(heading + line + line.replace(",TOWN,", ",CITY,"))

    assert migrate.diff(first, second)
    assert trends(first, second) == {MISSED: ("unchanged", 1)}


@pytest.mark.slow
def test_diff_gives_every_key_and_the_totals(rehearse, tmp_path):
    first = rehearse("first", *(f"{key},Ana,P,1" for key in range(1, 31)), "40,Too long,P,2")
    second = rehearse("second", *(f"{key},Bo,P,1" for key in range(2, 31)), "40,Di,P,2", "41,Eva,X,4")

    result = migrate.diff(first, second, to=tmp_path / "keys.csv")

    assert [(row["change"], row["key"], row["cause"]) for row in read_csv(tmp_path / "keys.csv")] == [
        ("reject fixed", "40", "ACC.NAME: is longer than char(5)"),
        ("reject new", "41", "ACC.TOWN: is not a key of TOWNS"),
        ("added", "40", ""),
        ("gone", "1", ""),
        *(("changed", key, "") for key in sorted(map(str, range(2, 31)))),
    ]
    totals = {each.part: (each.before, each.after) for each in result.totals}
    assert (totals["rejected"], totals["in the target"]) == ((2, 4), (Decimal("30.00"), Decimal("31.00")))
    with pytest.raises(migrate.MigrateError, match="was not written by this command"):
        migrate.diff(first, second, to=first / "rejects.csv")


def test_the_page_in_a_browser(rehearse, tmp_path, open_page):
    runs = rehearse("first", "1,<img src=x>,X,1"), rehearse("second", "1,<img src=x>,P,-1")

    page = open_page(migrate.status(*runs, to=tmp_path / "status.html").page)

    assert page.locator("figure h3").all_inner_texts() == [
        "Rows",
        "Rejects",
        "Money held back: Sums",
        "Coverage",
        "Time",
    ]
    page.fill("input[type=search]", "img")
    assert page.locator("#cause-list tbody tr:visible .badge").all_inner_texts() == ["unchanged"]


@pytest.mark.parametrize("page", ["comparing-runs", "feedback"])
def test_the_examples_of_the_pages(page, tmp_path, cli_process):
    run_page(f"docs/{page}.md", tmp_path, cli_process)
