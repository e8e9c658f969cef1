import re

MAPPING = """
    sources: {A: {file: A.csv, key: ID}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: A
    records: [{record: ACC, fields: {ID: ID}}]
"""


def test_the_summary_and_the_status_tell_the_final_run_from_a_complete_rehearsal(job, cli):
    assert job.run(MAPPING, "records: {ACC: {ID: digits(3)}}", A="ID\n1\n")

    done = cli("run", "mapping.yaml", "--out", "friday", "--final", cwd=job.folder)
    status = cli("status", job.out, "friday", cwd=job.folder).stdout

    assert "This is a final run." in done.stdout
    assert re.search(r"\n\w+ +succeeded .*\nfriday +final ", status)
    page = (job.folder / "status.html").read_text(encoding="utf-8")
    assert re.search(r"2 runs (on [\d-]+|from ([\d-]+) to (?!\2)[\d-]+)\. The latest started at", page)
