import runpy

import pytest

from tests.support.pages import ROOT, run_page


@pytest.mark.slow
@pytest.mark.parametrize("page", ["docs/mappings.md", "docs/db2.md", "docs/library.md", "docs/python-functions.md"])
def test_the_examples_run(page, tmp_path, cli):
    run_page(page, tmp_path, cli)


def test_the_function_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts" / "make_function_page.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run scripts/make_function_page.py"
