import json

import openpyxl
import pyarrow as pa
import pytest

import migrate
from migrate.profiler.settings import load_settings
from tests.support.jobs import read_csv
from tests.support.members import dds, record
from tests.support.pages import ROOT, run_page

PEOPLE = [f"{a} {b}" for a in ("ANA", "RUI", "TERESA", "PEDRO") for b in ("SILVA", "FERREIRA", "MARTINS")] * 40
EXAMPLES = sorted((ROOT / "profiles").glob("*.yaml"))


def people(*junk):
    return pa.table({"NAME": [*junk, *PEOPLE]})


def review_lines(out):
    header, *lines = openpyxl.load_workbook(out / "review.xlsx").active.values
    return [dict(zip(header, line, strict=True)) for line in lines]


def fill_in(out, **terms):
    book = openpyxl.load_workbook(out / "review.xlsx")
    sheet = book.active
    for row in range(2, sheet.max_row + 1):
        for name, value in terms.get(sheet.cell(row, 2).value, {}).items():
            header = [cell.value for cell in sheet[1]]
            column = header.index(name) + 1 if name in header else len(header) + 1
            sheet.cell(1, column).value, sheet.cell(row, column).value = name, value
    book.save(out / "review.xlsx")


def test_the_files(tmp_path):
    result = migrate.profile(people("TEST", "ANA FERRIERA", "TEST"), tmp_path)
    assert result
    terms = read_csv(tmp_path / "terms.csv")
    assert list(terms[0]) == ["column", "term", "rank", "kind", "count", "suggestion", "context"]
    assert [(line["term"], line["count"], line["suggestion"]) for line in terms] == [
        ("TEST", "2", ""),
        ("FERRIERA", "1", "FERREIRA"),
    ]
    assert terms[1]["context"].endswith("In: ANA FERRIERA (row 2)")
    findings = read_csv(tmp_path / "findings.csv")
    assert list(findings[0]) == ["row", "column", "value", "term", "kind", "rank", "suggestion"]
    assert [(line["row"], line["value"]) for line in findings] == [("1", "TEST"), ("2", "ANA FERRIERA"), ("3", "TEST")]
    stored = json.loads((tmp_path / "profile.json").read_text(encoding="utf-8"))
    assert (stored["rows"], stored["cut"]["kept"], stored["terms"][1]["contexts"][0]["before"]) == (483, 2, "ANA ")


def test_a_rank_from_the_file_is_a_boundary(tmp_path):
    source = people("TEST", "ANA FERRIERA")
    migrate.profile(source, tmp_path)
    lowest = read_csv(tmp_path / "terms.csv")[-1]["rank"]
    assert len(migrate.profile(source, tmp_path, min_rank=float(lowest)).terms) == 2
    assert migrate.profile(source, tmp_path, min_rank=float(lowest) + 0.0001).cut.discarded == 1
    assert [line["value"] for line in read_csv(tmp_path / "findings.csv")] == ["TEST"]


def test_options_take_the_place_of_settings(tmp_path):
    (tmp_path / "s.yaml").write_text("min_rank: 1\ncolumns: [name]\nbad: [RUI]")
    source = people("TEST")
    assert [term.term for term in migrate.profile(source, tmp_path, settings=tmp_path / "s.yaml").terms] == ["RUI"]
    assert len(migrate.profile(source, tmp_path, settings=tmp_path / "s.yaml", min_rank=0.5).terms) == 2


def test_all_mistakes_in_settings_at_once(tmp_path):
    (tmp_path / "s.yaml").write_text("min_rank: 70\nmax_dorp: 5\nroles: {NAME: people}")
    with pytest.raises(migrate.MigrateError) as raised:
        migrate.profile(people(), tmp_path, settings=tmp_path / "s.yaml")
    assert [mistake.place.line for mistake in raised.value.mistakes] == [1, 2, 3]
    assert "Did you mean max_drop?" in str(raised.value)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_example_settings_load(path):
    assert load_settings(path).model_fields_set


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--min-rank", "1.5"], "from 0 to 1"),
        (["--max-drop", "nan"], "from 0 to 100"),
        (["--column", "NAEM"], "Did you mean NAME?"),
    ],
)
def test_wrong_usage(cli, tmp_path, options, said):
    (tmp_path / "t.csv").write_text("ID,NAME\n1,ANA\n")
    done = cli("profile", tmp_path / "t.csv", "--out", tmp_path / "out", *options)
    assert (done.returncode, said in done.stderr) == (2, True)


def test_the_source_is_not_overwritten(tmp_path):
    (tmp_path / "terms.csv").write_text("ID,NAME\n1,ANA\n")
    with pytest.raises(migrate.MigrateError, match="would be overwritten"):
        migrate.profile(tmp_path / "terms.csv", tmp_path)


@pytest.mark.slow
def test_a_fresh_extract_keeps_decisions_and_shows_what_is_new(tmp_path):
    migrate.profile(people("TEST", "ANA FERRIERA", "ASDFGH", "RUI MARTNIS", "QWERTY"), tmp_path)
    fill_in(
        tmp_path,
        TEST={"decision": "reject", "Who": "claims"},
        FERRIERA={"decision": "replace", "replacement": None},
        ASDFGH={"decision": "Kepe", "note": "ask"},
    )
    before = (tmp_path / "review.xlsx").read_bytes()
    for status in ("new", "seen before"):
        migrate.profile(people("ANA FERRIERA", "TEST", "XXXXX", "RUI MARTNIS"), tmp_path)
        names = "status", "decision", "replacement", "note", "who"
        assert {line["term"]: tuple(map(line.get, names)) for line in review_lines(tmp_path)} == {
            "XXXXX": (status, None, None, None, None),
            "TEST": ("seen before", "reject", None, None, "claims"),
            "FERRIERA": ("seen before", "replace", None, None, None),
            "MARTNIS": ("seen before", None, "MARTINS", None, None),
            "ASDFGH": ("not found now", "Kepe", None, "ask", None),
        }
    assert before in [path.read_bytes() for path in (tmp_path / "earlier-reviews").iterdir()]


def test_a_decision_on_a_whole_value_does_not_hide_the_term_elsewhere(tmp_path):
    migrate.profile(people("TEST"), tmp_path / "first")
    fill_in(tmp_path / "first", TEST={"decision": "reject"})
    migrate.profile(people("TEST", "ANA SILVA TEST"), tmp_path, review=tmp_path / "first/review.xlsx")
    assert [(line["match"], line["status"], line["decision"]) for line in review_lines(tmp_path)] == [
        ("anywhere", "new", None),
        ("whole value", "seen before", "reject"),
    ]


def test_an_unreadable_review_is_left_alone(tmp_path):
    (tmp_path / "review.xlsx").write_bytes(b"PK\x03\x04 cut short")
    with pytest.raises(migrate.MigrateError, match=r"review\.xlsx"):
        migrate.profile(people("TEST"), tmp_path)
    assert (tmp_path / "review.xlsx").read_bytes() == b"PK\x03\x04 cut short"


def test_values_stay_text_in_spreadsheets(tmp_path):
    migrate.profile(people("=1+1"), tmp_path)
    assert read_csv(tmp_path / "findings.csv")[0]["value"] == "'=1+1"
    cell = openpyxl.load_workbook(tmp_path / "review.xlsx").active["B2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_the_page(tmp_path, open_page):
    migrate.profile(people("TEST", "JOÃO FERRIERA", "<img src=x onerror=alert(1)> ???"), tmp_path, min_rank=0.6)
    page = open_page(tmp_path / "profile.html")
    assert page.locator("img").count() == 0
    assert "cut after" in page.locator("svg #cut").text_content()
    page.get_by_role("searchbox").fill("joao typo")
    (row,) = page.locator("#terms > tbody > tr:visible").all()
    row.locator("summary").click()
    assert row.locator("mark").inner_text() == "FERRIERA"
    narrow = open_page(tmp_path / "profile.html", width=400)
    assert narrow.evaluate("document.documentElement.scrollWidth") <= 400


def test_the_manual(tmp_path, cli_process):
    run_page("docs/profiling.md", tmp_path, cli_process)


def test_a_key_with_a_few_duplicates_is_pointed_out(tmp_path):
    table = pa.table({"ID": [*range(198), 5, 6], "GROUP": [*range(100)] * 2, "ROW": range(200)})
    result = migrate.profile(table, tmp_path)
    assert [result.repeats(column) for column in result.columns] == [2, 0, 0]
    assert (tmp_path / "profile.html").read_text(encoding="utf-8").count("unique but for 2") == 1


def test_source_text_is_not_taken_for_rows(tmp_path):
    (tmp_path / "A.pf").write_text("\n".join([record(), dds("NAME", 3)]))
    with pytest.raises(migrate.MigrateError, match="is DDS source, which holds no rows"):
        migrate.profile(tmp_path / "A.pf", tmp_path / "out")


def test_with_nothing_suspect_nothing_is_to_decide(tmp_path, cli):
    (tmp_path / "rows.csv").write_text("N\n7\n" + "".join(f"{number}\n" for number in range(50)))

    assert cli("profile", "rows.csv", "--out", "p", cwd=tmp_path).stdout.endswith(
        "No suspect terms.\nRead p/profile.html.\n"
    )
    commonest = (tmp_path / "p" / "profile.html").read_text().partition("Commonest values")[2].partition("</table>")[0]
    assert commonest.count("<tr>") == 1  # a value that occurs once is not among the commonest
