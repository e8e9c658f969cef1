import re
import shlex

import pytest

import migrate
from tests.support.pages import ROOT, sections

pytestmark = pytest.mark.slow


@pytest.mark.slow
def test_the_demo_has_rejects_and_reconciles(tmp_path):
    result = migrate.demo(tmp_path)

    assert result
    assert result.sources["PERSON"].rejected > 0
    assert [bool(each) for each in result.reconciliations] == [True]
    assert migrate.demo(tmp_path).checksums == result.checksums


@pytest.mark.slow
def test_a_file_that_the_user_changed_is_not_overwritten(tmp_path):
    (tmp_path / "mapping.yaml").write_text("mine")

    with pytest.raises(migrate.MigrateError, match="would overwrite"):
        migrate.demo(tmp_path)

    assert [path.name for path in tmp_path.iterdir()] == ["mapping.yaml"]


def test_the_commands_that_the_demo_suggests_are_the_tutorials_and_work_without_its_edits(cli, tmp_path):
    tutorial = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    done = cli("demo", cwd=tmp_path)
    commands = [line.strip() for line in done.stdout.splitlines() if line.startswith("  migrate ")]

    assert commands and commands == [line for line in tutorial.splitlines() if line in commands]
    assert re.findall(r"^(\w[\w ]*)\n  migrate ", done.stdout, re.MULTILINE) == sections("docs/tutorial.md")[1:]
    for command in commands:
        assert cli(*shlex.split(command)[1:], cwd=tmp_path).returncode == 0, command
