import pytest

from tests.support.pages import run_page, sections


@pytest.mark.slow
def test_the_tutorial(tmp_path, cli_process):
    run_page("docs/tutorial.md", tmp_path, cli_process)

    assert (
        (tmp_path / "demo" / "sunday" / "persons.txt").read_bytes().splitlines()[1].startswith(b"DEL000000002001000021")
    )


def test_the_tutorial_has_the_phases_of_the_help(cli):
    headings = [line.split(" (")[0].rstrip(":") for line in cli("--help").stdout.splitlines() if line[:1].isalpha()]

    assert headings[headings.index("Start") :][:6] == sections("docs/tutorial.md")
