from tests.support.pages import run_page


def test_the_examples_of_the_page(tmp_path, cli_process):
    run_page("docs/audit.md", tmp_path, cli_process)
