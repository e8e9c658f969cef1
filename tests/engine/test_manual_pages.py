import pytest

from tests.support.pages import run_page, sections

PAGES = ["docs/plans.md", "docs/recipes.md", "docs/targets.md"]


@pytest.mark.slow
@pytest.mark.parametrize(("page", "section"), [(page, section) for page in PAGES for section in sections(page)])
def test_the_examples_run(page, section, tmp_path, cli):
    run_page(page, tmp_path, cli, section)


def test_the_examples_of_running_run(tmp_path, cli_process):
    run_page("docs/running.md", tmp_path, cli_process)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("section", "file", "good", "bad", "left"),
    [
        ("A running balance", "movements.csv", "40.00", "4O.00", ["A2     7.10    7.10"]),
        ("The rate that was valid on a date", "rates.csv", "0.9275", "n/a", ["1 091.50", "3 023.64"]),
    ],
)
def test_a_bad_value_in_a_recipe_rejects_only_what_rests_on_it(job, cli, section, file, good, bad, left):
    run_page("docs/recipes.md", job.folder, cli, section)
    job.write(file, (job.folder / file).read_text().replace(good, bad))
    mapping = (job.folder / "mapping.yaml").read_text().replace("max_rejects: 1\n", "")
    assert job.run(mapping + "max_rejects: 100%\n") and job.lines() == left
