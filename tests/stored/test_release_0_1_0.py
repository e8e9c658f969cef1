"""What users stored with release 0.1.0 (commit 1eba426) opens in every later one. Never write these files again.

That release ran `mapping.yaml` into `run/` and `plan.yaml` into `plan/`. Its source BRANCH was a table in H2.
"""

import shutil
from pathlib import Path

import pytest

import migrate
from tests.support.jobs import read_csv


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(Path(__file__).with_name("release_0_1_0"), tmp_path / "project")


@pytest.mark.parametrize("folder", ["run", "plan", "plan/towns"])
def test_it_verifies(project, folder):
    assert migrate.verify(project / folder)


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["run", "plan/customers"])
def test_it_traces(project, folder):
    written, rejected = (migrate.trace(project / folder, key) for key in (5, 3))
    assert written and rejected
    assert [record.line for record in written.traces[0].records] == [7, 8]
    assert [cause.field for cause in rejected.traces[0].causes] == ["OPENED"]
    assert migrate.trace(project / folder, line=8).traces[0].top.key == "5"


def test_a_step_that_read_a_query_traces(project):
    assert migrate.trace(project / "plan/towns", "PORTO").traces[0].top.fate == "written"


def test_its_rejected_rows_export(project):
    migrate.export(project / "run", project / "repair.csv", rejected="CUSTOMER")
    assert [row["CUSNO"] for row in read_csv(project / "repair.csv")] == ["3", "6"]


@pytest.mark.slow
def test_its_snapshot_review_and_keys_give_the_same_load(project):
    keys = (project / "keys.csv").read_bytes()
    assert migrate.run(project / "mapping.yaml", project / "again", snapshot=project / "run")
    assert (project / "again/load.txt").read_bytes() == (project / "run/load.txt").read_bytes()
    assert (project / "keys.csv").read_bytes() == keys
    assert migrate.diff(project / "run", project / "again")


@pytest.mark.slow
def test_a_diff_from_it_shows_a_change(project):
    orders = project / "orders.csv"
    orders.write_text(orders.read_text().replace("103,2,9.50", "103,2,9.75"))
    assert migrate.run(project / "mapping.yaml", project / "again", snapshot=project / "run")
    assert migrate.diff(project / "run", project / "again").changed.keys == ["2"]


@pytest.mark.slow
def test_its_plan_runs_again_from_its_snapshot(project):
    assert migrate.run(project / "plan.yaml", project / "again", snapshot=project / "plan")
    for load in "customers/load.txt", "towns/towns.csv":
        assert (project / "again" / load).read_bytes() == (project / "plan" / load).read_bytes()
    changes = migrate.diff(project / "plan", project / "again")
    assert changes.steps["customers"]
    assert changes.steps["towns"].same == 2


@pytest.mark.slow
@pytest.mark.parametrize(("mapping", "folder"), [("mapping.yaml", "run"), ("plan.yaml", "plan")])
def test_its_folder_takes_a_new_run(project, mapping, folder):
    assert migrate.run(project / mapping, project / folder, snapshot=project / folder)
    assert migrate.verify(project / folder)
    assert not [*project.rglob("*.kept-*"), *project.rglob("*.previous")]


def test_its_review_keeps_its_decisions(project):
    import openpyxl

    data, layout, out = project / "CUSTOMER.dat", project / "CUSTOMER.pf", project / "profile"
    migrate.profile(data, out=out, layout=layout, ccsid=37, review=project / "review.xlsx")
    decided = {row[1]: row[2] for row in openpyxl.load_workbook(out / "review.xlsx").active.values}
    assert (decided["ASDFGH"], decided["SANTSO"]) == ("reject", "replace")
