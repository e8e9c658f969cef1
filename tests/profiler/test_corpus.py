import pytest

import migrate
from tests.support.jobs import read_csv


def cells(path):
    return {(line["row"], line["column"]) for line in read_csv(path)}


def flagged(shared, name, out):
    migrate.profile(shared / "corpus/dirty" / name / "dirty.csv", out)
    return cells(out / "findings.csv")


@pytest.mark.slow
def test_planted_errors_in_contacts(shared, tmp_path):
    found, planted = flagged(shared, "contacts", tmp_path), cells(shared / "corpus/dirty/contacts/errors.csv")
    assert 2 * len(found & planted) / (len(found) + len(planted)) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("name", ["nyc-parking", "nyc-permits"])
def test_real_typing(shared, tmp_path, name):
    """Against the terms that have a label. A label is for a word, or for the whole value that holds it."""
    folder = shared / "corpus/dirty" / name
    labels = {(line["column"], line["term"]): line["judgement"] for line in read_csv(folder / "judged_terms.csv")}

    def label(term):
        return labels.get((term.column, term.term)) or labels.get((term.column, term.contexts[0].value))

    terms = migrate.profile(folder / "dirty.csv", tmp_path, min_rank=0).terms
    best = list(filter(None, map(label, terms[:50])))
    assert best.count("error") >= 0.8 * len(best) > 10
    assert [term.term for term in terms if term.suggestion and label(term) == "valid"] == []


@pytest.mark.slow
def test_odd_but_valid_names_of_beers(shared, tmp_path):
    names = [cell for cell in flagged(shared, "beers", tmp_path) if cell[1] in ("beer_name", "style", "brewery_name")]
    assert len(names) < 0.01 * 3 * 2410
