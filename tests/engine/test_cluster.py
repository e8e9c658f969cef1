"""A real Dask scheduler and workers, on loopback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import migrate
from migrate.engine.workers import cluster as cluster_module
from tests.support.insurer import little
from tests.support.pages import ROOT
from tests.support.servers import free_port, wait_until

Client = pytest.importorskip("distributed").Client

pytestmark = pytest.mark.server

PLAN = ROOT / "mappings" / "three_steps" / "plan.yaml"


class Cluster:
    def __init__(self, folder):
        self.folder, self.address, self.workers = folder, f"tcp://127.0.0.1:{free_port()}", []
        self.scheduler = self._start("scheduler", "--port", self.address.rpartition(":")[2])

    def _start(self, *arguments):
        quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [Path(sys.executable).with_name("dask"), *arguments, *quiet]
        return subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def fill(self, count=2):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < count:
            options = "--no-nanny", "--nthreads", "1", "--local-directory", self.folder
            self.workers.append(self._start("worker", self.address, *options))
        with Client(self.address, timeout=60, set_as_default=False) as client:
            wait_until(lambda: set(client.run(os.getpid, on_error="ignore").values()) == {w.pid for w in self.workers})
        return self

    def stop(self):
        for process in [*self.workers, self.scheduler]:
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("dask"))
    yield cluster
    cluster.stop()


def once_writing(act):
    done = []

    def progress(stage, rows, total):
        if stage == "rules and writing" and rows and not done:
            done.append(act())

    return progress


def test_two_workers_give_the_bytes_of_a_local_run(insurer, running, cli_process, tmp_path):
    done = cli_process("run", insurer.mapping, "--out", tmp_path, "--cluster", running.fill().address)
    assert done.returncode == 0 and not done.stderr, done.stderr
    assert insurer.gave_the_right_bytes(tmp_path) and "worker 2" in done.stdout


def staged_by(result):
    return {(task.name, task.worker is not None) for task in result.tasks if task.name in ("regroup", "checksum")}


def test_they_stage_the_rows_and_take_the_checksums(insurer, running, tmp_path):
    result = migrate.run(insurer.mapping, tmp_path, cluster=running.fill().address)
    assert staged_by(result) == {("regroup", True), ("checksum", True)}


def test_sources_that_they_cannot_see_are_copied_for_them(insurer, running, tmp_path):
    def lose_the_sources():
        from migrate.engine.workers import cluster

        cluster.stamp_of = lambda path: (path / "on another machine").stat()

    with Client(running.fill().address, set_as_default=False) as client:
        client.run(lose_the_sources)
    try:
        result = migrate.run(insurer.mapping, tmp_path, cluster=running.address)
    finally:
        for worker in running.workers:
            worker.kill()
            worker.wait()
    assert staged_by(result) == {("regroup", True), ("checksum", False)}
    assert insurer.gave_the_right_bytes(tmp_path)


def test_a_plan_runs_there_too(running, tmp_path):
    result = migrate.run(PLAN, tmp_path, cluster=running.fill().address)
    assert result and result.workers == 2
    assert len((tmp_path / "claims" / "claims.txt").read_text().split()) == 3


def test_workers_there_are_sent_a_mappings_python_file(running, job):
    job.write("mine.py", "import os\ndef process(row) -> int:\n    return os.getpid()")
    mapping = """
        python_functions: mine.py
        sources: {A: {file: A.csv, key: [ID]}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        records: [{record: P, fields: {V: process(ID)}}]
    """
    assert job.run(mapping, "records: {P: {V: digits(9)}}", {"cluster": running.fill().address}, A="ID\n1\n")
    assert int(job.lines()[0]) in [worker.pid for worker in running.workers]


def test_also_when_one_is_killed(insurer, running, tmp_path):
    progress = once_writing(running.fill().workers[0].kill)
    result = migrate.run(insurer.mapping, tmp_path, cluster=running.address, progress=progress)
    assert result and running.workers[0].poll() is not None
    assert insurer.gave_the_right_bytes(tmp_path)


@pytest.mark.parametrize(("victims", "cause"), [("workers", "has had no worker"), ("scheduler", "is gone")])
def test_a_cluster_that_is_lost_fails_the_run_and_it_resumes_here(
    insurer, running, tmp_path, monkeypatch, victims, cause
):
    monkeypatch.setattr(cluster_module, "PATIENCE_SECONDS", 1 if victims == "workers" else 30)
    processes = running.fill(1).workers if victims == "workers" else [running.fill(1).scheduler]
    progress = once_writing(lambda: [process.kill() for process in processes])
    result = migrate.run(insurer.mapping, tmp_path, cluster=running.address, memory=little(), progress=progress)
    assert cause in result.problems[0] and not list(tmp_path.glob("*.txt"))
    assert migrate.run(insurer.mapping, tmp_path, resume=True).resumed
    assert insurer.gave_the_right_bytes(tmp_path)


def test_an_address_where_nothing_answers(insurer, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with pytest.raises(migrate.MigrateError, match="no Dask scheduler answers"):
        migrate.run(insurer.mapping, tmp_path, cluster=f"tcp://127.0.0.1:{free_port()}")
    with pytest.raises(migrate.MigrateError, match="should be a scheduler's address"):
        migrate.run(insurer.mapping, tmp_path, cluster="nonsense://127.0.0.1:1")
