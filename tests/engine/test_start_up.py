"""Each of these libraries takes a tenth of a second or more to load, in every process."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def loaded_by(code, libraries, folder=None):
    told = f"{code}\nimport sys\nprint(*sorted(sys.modules.keys() & {set(libraries)}))"
    return subprocess.run([sys.executable, "-c", told], cwd=folder, capture_output=True, text=True, check=True).stdout


def test_a_worker_loads_only_what_it_needs():
    code = "from migrate.engine.workers.serving import load_tasks; load_tasks()"
    assert loaded_by(code, ["pandas", "pydantic", "sqlglot"]).split() == []


def test_a_run_with_rejects_needs_no_pandas(job):
    job.write("A.dat", "1\nx\n")
    job.write("B.csv", "K,V\n1,2\n3,4\n")
    job.write("layout.yaml", "encoding: ascii\nfields: {N: char(1)}")
    job.write("protocol.yaml", "records: {R: {N: digits(1), C: char(1)}}")
    mapping = """
        sources: {A: {file: A.dat, layout: layout.yaml}, B: {file: B.csv, key: K}}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 1
        from: A
        records: [{record: R, fields: {N: cast(N as int), C: change()}}]
    """
    job.write("mapping.yaml", mapping)
    assert loaded_by("import migrate; assert migrate.run('mapping.yaml', 'out')", ["pandas"], job.folder).split() == []


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked only on Linux")
def test_the_command_forks_its_workers_and_replaces_one_that_dies(job, cli_process):
    job.write(
        "mine.py",
        """
        import os, pathlib, sys
        def command(row) -> str:
            if row == "1" and not (died := pathlib.Path(os.environ["DIED"])).exists():
                died.write_text(sys.argv[1])
                os._exit(1)
            return "ok"
        """,
    )
    job.write("A.csv", "ID\n1\n2\n")
    job.write("protocol.yaml", "records: {R: {V: char(2)}}")
    mapping = """
        python_functions: mine.py
        sources: {A: {file: A.csv, key: [ID]}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        records: [{record: R, fields: {V: command(ID)}}]
    """
    died = job.folder / "died"
    done = cli_process(
        "run", job.write("mapping.yaml", mapping), "--out", job.out, "--workers", 2, env={"DIED": str(died)}
    )
    assert done.returncode == 0 and job.lines() == ["ok", "ok"], done.stderr
    assert died.read_text() == "run"  # a new interpreter would not have the command's arguments
