import openpyxl
import pytest

import migrate
from tests.support.jobs import read_csv
from tests.support.pages import run_page

ANA, RUI, EVA = "Ana Lobo,5 Elm Road,19610314", "Rui Pinto,9 Oak Lane,19750630", "Eva Sousa,2 Ash Road,19800102"


@pytest.fixture
def profile(tmp_path):
    def run(people, out="out", **options):
        lines = [f"{key},{person},A" for key, person in people.items()]
        (tmp_path / "people.csv").write_text("\n".join(["ID,NAME,ADDRESS,BORN,STATUS", *lines]) + "\n")
        return migrate.profile(tmp_path / "people.csv", tmp_path / out, **{"duplicates": True} | options)

    return run


def answer(result, added=(), title="Duplicates", **columns):
    book = openpyxl.load_workbook(result.folder / "review.xlsx")
    sheet = book["Duplicates"]
    for name, cells in columns.items():
        headings = [cell.value for cell in sheet[1]]
        column = headings.index(name) + 1 if name in headings else sheet.cell(1, len(headings) + 1, name).column
        for row in sheet.iter_rows(min_row=2):
            if row[1].value in cells:
                sheet.cell(row[1].row, column, cells[row[1].value])
    for line in added:
        sheet.append(line)
    sheet.title = title
    book.save(result.folder / "review.xlsx")


def lines(result, *more):
    return [
        tuple(line.get(name, "") for name in ("group", "key", "decision", *more)) for line in result.review.duplicates
    ]


@pytest.mark.slow
def test_the_manuals_examples(tmp_path, cli):
    run_page("docs/duplicates.md", tmp_path, cli)


@pytest.mark.slow
def test_the_files_name_each_row_and_keep_text_as_text(profile):
    result = profile({"007": ANA, "8": RUI, "=1+<b>": ANA})

    found = read_csv(result.folder / "duplicates.csv")
    assert list(found[0]) == ["group", "row", "key", "probability"]
    assert [tuple(line.values())[:3] for line in found] == [("1", "1", "007"), ("1", "3", "'=1+<b>")]
    sheet = openpyxl.load_workbook(result.folder / "review.xlsx")["Duplicates"]
    assert [(cell.value, cell.data_type) for cell in sheet["B"][1:]] == [("007", "s"), ("=1+<b>", "s")]
    assert "=1+&lt;b&gt;" in (result.folder / "profile.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_answers_last_by_key_and_groups_with_new_rows_come_first(profile):
    first = profile({1: ANA, 2: ANA, 3: RUI, 4: RUI})
    answer(first, decision={"1": "survivor", "2": "merge"}, note={"3": "ask"}, Checker={"2": "JS"}, title="Done")

    second = profile({4: RUI, 3: RUI, 2: ANA, 1: ANA, 5: ANA})

    assert lines(second, "status", "note", "checker") == [
        ("2", "2", "merge", "seen before", "", "JS"),
        ("2", "1", "survivor", "seen before", "", ""),
        ("2", "5", "", "new", "", ""),
        ("1", "4", "", "seen before", "", ""),
        ("1", "3", "", "seen before", "ask", ""),
    ]
    assert len(list((second.folder / "earlier-reviews").iterdir())) == 1


@pytest.mark.slow
def test_a_split_group_stays_split_and_gone_or_added_lines_stay(profile):
    first = profile({1: ANA, 2: ANA, 3: ANA, 4: ANA, 9: EVA})
    decisions = {"1": "survivor", "2": "merge", "3": "survivor", "4": "merge"}
    answer(first, [("b", "9", "merge")], decision=decisions, group={"3": "B", "4": "B"})

    for _ in range(2):
        assert sorted(lines(profile({1: ANA, 3: ANA, 4: ANA, 9: EVA}), "status")) == [
            ("1", "1", "survivor", "seen before"),
            ("1", "2", "merge", "not found now"),
            ("2", "3", "survivor", "seen before"),
            ("2", "4", "merge", "seen before"),
            ("2", "9", "merge", "not found now"),
        ]


@pytest.mark.slow
def test_a_profile_without_the_search_keeps_the_decisions(profile):
    answer(profile({1: ANA, 2: ANA}), decision={"1": "survivor", "2": "merge"})

    result = profile({1: ANA, 2: ANA}, duplicates=False)

    assert lines(result) == [("1", "1", "survivor"), ("1", "2", "merge")]
    assert not (result.folder / "duplicates.csv").exists()


@pytest.mark.slow
def test_groups_of_another_folder_are_not_mixed_with_those_of_the_same_number(profile):
    answer(other := profile({3: RUI, 4: RUI}, "other"), decision={"3": "survivor", "4": "merge"})
    answer(profile({1: ANA, 2: ANA}), decision={"1": "survivor", "2": "merge"})

    for _ in range(2):
        result = profile({1: ANA, 2: ANA, 3: RUI, 4: RUI}, review=other.folder / "review.xlsx")
        assert lines(result) == [
            ("1", "1", "survivor"),
            ("1", "2", "merge"),
            ("2", "3", "survivor"),
            ("2", "4", "merge"),
        ]


@pytest.mark.slow
def test_a_key_that_looks_like_a_cells_xml_keeps_its_text(profile):
    profile({"<r>1</r>": ANA, "2": ANA})

    assert [key for _, key, _ in lines(profile({"<r>1</r>": ANA, "2": ANA}, duplicates=False))] == ["<r>1</r>", "2"]
