import json
import re
import shlex
from pathlib import Path

import pytest

from migrate import MigrateError
from migrate.sources.options import SourceOptions
from tests.support.pages import ROOT
from tests.support.reading import read, read_text

PAGE = (ROOT / "docs/sources.md").read_text(encoding="utf-8")
CELLS = re.findall(r"^\| `(\w+\(\S+\))` \| `(.+)` \| (.+) \|$", PAGE, re.MULTILINE)

DOUBTS = re.findall(r"^\| .+ \| `(.+? / .+?)`(?: with `key: (\w+)`)? \| `(\w+): (\w+)` \|$", PAGE, re.MULTILINE)

DDS = """\
     A          R CUSREC
     A            ID             5S 0
     A            NOTES         10A
"""


def test_every_option_is_listed():
    table = PAGE.partition("## Options")[2].partition("\n## ")[0]
    assert [name for name in SourceOptions.model_fields if f"`{name}`" not in table] == []


@pytest.mark.parametrize(("kind", "cell", "shown"), CELLS)
def test_a_cell_reads_as_the_page_says(tmp_path, kind, cell, shown):
    result = read_text(tmp_path, f"K;V\nx;{cell}\n", {"K": "char(1)", "V": kind})
    if shown.startswith("`"):
        assert (f"`{result.column('V')[0]}`", result.damage) == (shown, [])
    else:
        assert result.damage[0][3].startswith(shown)


@pytest.mark.parametrize(("lines", "key", "option", "value"), DOUBTS)
def test_a_doubt_is_settled_by_the_option_that_the_page_names(tmp_path, lines, key, option, value):
    content, key = lines.replace(" / ", "\n") + "\n", key or None
    with pytest.raises(MigrateError, match=f"`{option}: {value}`"):
        read_text(tmp_path, content, key=key)
    assert read_text(tmp_path, content, key=key, **{option: value}).rows


def test_the_message_about_an_encoding(tmp_path):
    page = (ROOT / "docs/code-pages.md").read_text(encoding="utf-8")
    with pytest.raises(MigrateError, match=re.escape(re.search(r"^    (people.csv:.*)", page, re.MULTILINE)[1])):
        read_text(tmp_path, "ID,NAME\n1,Ann\n2,Inês\n".encode("cp1252"), name="people.csv")


def test_the_export_examples(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("CUSTOMER.pf").write_text(DDS)
    Path("customers.txt").write_text('7,"Call back"\n')
    assert cli(*shlex.split(re.search(r"^    migrate (export .*)", PAGE, re.MULTILINE)[1])).returncode == 0
    assert read("customers.parquet").rows == [(7, "Call back")]
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert json.loads(Path("customers.jsonl").read_text()) == {"ID": 7}
