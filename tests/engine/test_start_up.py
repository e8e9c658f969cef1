"""Each of these libraries takes a tenth of a second or more to load, in every process."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow


def loaded_by(code, libraries, folder=None):
    told = f"{code}\nimport sys\nprint(*sorted(sys.modules.keys() & {set(libraries)}))"
    return subprocess.run([sys.executable, "-c", told], cwd=folder, capture_output=True, text=True, check=True).stdout


def test_a_worker_loads_only_what_it_needs():
    code = "from migrate.engine.workers.process import load_tasks; load_tasks()"
    assert loaded_by(code, ["pandas", "pydantic", "sqlglot"]).split() == []


def test_a_run_with_rejects_needs_no_pandas(job):
    job.write("A.dat", "1\nx\n")
    job.write("B.csv", "K,V\n1,2\n3,4\n")
    job.write("layout.yaml", "encoding: ascii\nfields: {N: char(1)}")
    job.write("protocol.yaml", "records: {R: {N: digits(1)}}")
    mapping = """
        sources: {A: {file: A.dat, layout: layout.yaml}, B: {file: B.csv, key: K}}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 1
        from: A
        records: [{record: R, fields: {N: cast(N as int)}}]
    """
    job.write("mapping.yaml", mapping)
    assert loaded_by("import migrate; assert migrate.run('mapping.yaml', 'out')", ["pandas"], job.folder).split() == []
