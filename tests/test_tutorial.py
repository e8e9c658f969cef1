from tests.support.pages import run_page


def test_the_tutorial(tmp_path, cli):
    run_page("docs/tutorial.md", tmp_path, cli)

    assert not (tmp_path / "first" / "customers.txt").exists()
    assert (tmp_path / "second" / "customers.txt").read_bytes().startswith(b"C001000001")
    lines = (tmp_path / "family" / "policies.txt").read_text().splitlines()
    assert sum(int(line[10:12]) for line in lines if line[0] == "H") == sum(line[0] == "P" for line in lines) > 0
