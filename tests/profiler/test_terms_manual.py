import pytest

from tests.support.pages import run_page


@pytest.mark.slow
def test_the_page_on_suspect_terms(tmp_path, cli):
    run_page("docs/suspect-terms.md", tmp_path, cli)
    assert "José                  Santos" in (tmp_path / "cleaned/names.txt").read_text(encoding="latin-1")
    assert "SANTSO replaced by SANTOS" in (tmp_path / "cleaned/run.json").read_text(encoding="utf-8")
