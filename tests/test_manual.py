import re

import pytest

from tests.support.pages import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")

    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


@pytest.mark.slow
def test_the_readmes_mapping_runs_on_the_demos_data(cli, tmp_path):
    cli("demo", tmp_path)
    [mapping] = re.findall(r"```yaml\n(.*?)```", PAGES[0].read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "mapping.yaml").write_text(mapping, encoding="utf-8")
    (tmp_path / "protocol.yaml").write_text(
        "encoding: iso-8859-1\nrecords:\n"
        "  PER: {NUMBER: digits(9), SURNAME: char(30), TOTAL: digits(11:2),"
        " BORN: {type: date(YYYYMMDD), empty: zeros}}\n"
        "  POL: {NUMBER: digits(10), PREMIUM: digits(9:2)}\n"
    )

    assert cli("run", "mapping.yaml", "--out", "out", cwd=tmp_path).returncode == 0
