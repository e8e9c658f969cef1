"""What users stored with release 0.2.0 opens in every later one. Never write these files again.

That release ran `mapping.yaml` into `friday/`, and the target refused customer 5. Then customer 2 changed, 3 was
deleted and 4 got too long a name. `sunday/` is the delta. `customers.csv` is as it was on Sunday.
"""

import shutil
from pathlib import Path

import pytest

import migrate


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(Path(__file__).with_name("release_0_2_0"), tmp_path / "project")


@pytest.mark.parametrize("folder", ["friday", "sunday"])
def test_it_verifies_and_traces(project, folder):
    assert migrate.verify(project / folder)
    assert migrate.trace(project / folder, 2).traces[0].top.fate == "written"


def test_its_feedback_and_code_table_give_the_same_delta(project):
    assert migrate.run(project / "mapping.yaml", project / "again", since=project / "friday")
    assert (project / "again/load.txt").read_bytes() == (project / "sunday/load.txt").read_bytes()


def test_its_delta_is_the_base_of_another(project):
    lines = (project / "customers.csv").read_text().replace("Ivo Maria Melo", "Ivo M Melo").splitlines(keepends=True)
    (project / "customers.csv").write_text("".join(lines[:-1]))

    assert migrate.run(project / "mapping.yaml", project / "night", since=project / "sunday")
    assert [line[:18] for line in (project / "night/load.txt").read_text().splitlines()] == [
        "BATN",
        "DELD0006Ana Reis  ",
        "BATS",
        "CUSU0004Ivo M Melo",
        "END000100004000",
    ]


def test_its_notes_show_in_the_status(project):
    migrate.status([project / "friday", project / "sunday"], to=project / "status.html")
    assert "The name is to be shortened" in (project / "status.html").read_text()


def test_its_merges_still_hold(project):
    (project / "keys.yaml").write_text("records: {R: {KEY: digits(1)}}")
    (project / "merged.yaml").write_text(
        """
        sources:
          CUSTOMER: {file: customers.csv, key: CUSNO}
          MERGES: {file: review.xlsx, survivors_for: CUSTOMER}
        target: {protocol: keys.yaml, file: load.txt}
        from: CUSTOMER
        records: [{record: R, fields: {KEY: "lookup(MERGES.SURVIVOR, CUSNO)"}}]
        """
    )
    assert migrate.run(project / "merged.yaml", project / "merged")
    assert (project / "merged/load.txt").read_text().split() == list("123451")
