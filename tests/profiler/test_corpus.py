import pytest

import migrate
from tests.support.jobs import read_csv


def cells(path):
    return {(line["row"], line["column"]) for line in read_csv(path)}


def flagged(shared, name, out):
    migrate.profile(shared / "corpus/dirty" / name / "dirty.csv", out)
    return cells(out / "findings.csv")


@pytest.mark.parametrize(("name", "least"), [("contacts", 0.85), ("hospital", 0.80)])
def test_f1_with_default_settings(shared, tmp_path, name, least):
    found, planted = flagged(shared, name, tmp_path), cells(shared / "corpus/dirty" / name / "errors.csv")
    assert 2 * len(found & planted) / (len(found) + len(planted)) >= least


def test_odd_but_valid_names_of_beers(shared, tmp_path):
    names = [cell for cell in flagged(shared, "beers", tmp_path) if cell[1] in ("beer_name", "style", "brewery_name")]
    assert len(names) < 0.01 * 3 * 2410
