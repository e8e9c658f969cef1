"""What goes wrong at night: crashes, changes under a run, and jobs at the limits."""

import gc
import os
import shutil
import signal
import subprocess
import sys
from functools import partial, update_wrapper

import pytest

import migrate
from migrate.engine.budget import Budget
from migrate.engine.outcomes import SliceResult
from migrate.engine.workers.pool import WorkerLost, local_workers
from tests.support.insurer import little
from tests.support.pages import ROOT

PROTOCOL = "{encoding: ascii, records: {ROW: {N: digits(10)}}}"
ROWS = """
    sources: {A: {file: A.csv, key: [ID]%s}}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 1
    from: A
    records: [{record: ROW, %s}]
"""


def interrupted(mapping, out, **options):
    def progress(stage, done, total):
        if stage == "rules and writing" and total and done > total // 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        migrate.run(mapping, out, memory=little(), workers=1, progress=progress, **options)
    assert not list(out.glob("*.txt"))


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "kills", "disks"), [("mapping", 4, 1), ("plan", 2, 1)])
def test_the_fault_script(kind, kills, disks):
    options = f"--job {kind} --kills {kills} --full-disks {disks} --persons 2000".split()
    done = subprocess.run([sys.executable, ROOT / "scripts" / "faults.py", *options], capture_output=True, text=True)
    assert done.returncode == 0 and f"{kills + disks} of {kills + disks} right" in done.stdout, (
        done.stdout + done.stderr
    )


def test_resume_takes_over_finished_partitions_whatever_the_workers(insurer, tmp_path):
    interrupted(insurer.mapping, tmp_path)
    with (tmp_path / ".work" / "journal").open("ab") as journal:
        journal.write(b"\x40\0\0\0\0\0\0\0half an entry")
    result = migrate.run(insurer.mapping, tmp_path, resume=True, workers=2)
    assert result.resumed and insurer.gave_the_right_bytes(tmp_path)
    assert migrate.run(insurer.mapping, tmp_path, resume=True).started == result.started


def test_resume_with_nothing_saved_starts_afresh(insurer, tmp_path):
    assert migrate.run(insurer.mapping, tmp_path / "new", resume=True)
    assert insurer.gave_the_right_bytes(tmp_path / "new")


def test_resume_refuses_whatever_has_changed(insurer, tmp_path, monkeypatch):
    project, out = shutil.copytree(insurer.folder, tmp_path / "project"), tmp_path / "out"
    mapping = project / "mapping.yaml"
    mapping.write_text(mapping.read_text().replace("POLICY.dat", "${DATA}").replace("ccsid: 37}", 'ccsid: "${PAGE}"}'))
    shutil.copy(project / "POLICY.dat", project / "OTHER.dat")
    monkeypatch.setenv("DATA", "POLICY.dat")
    monkeypatch.setenv("PAGE", "37")
    interrupted(mapping, out)

    def refusal(**options):
        with pytest.raises(migrate.MigrateError, match="cannot be resumed") as raised:
            migrate.run(mapping, out, resume=True, **options)
        return str(raised.value)

    assert "parameter cutover has changed" in refusal(set={"cutover": "2030-01-01"})
    assert "--limit has changed" in refusal(limit=0)
    for variable, value, told in ("DATA", "OTHER.dat", "files for source POLICY"), ("PAGE", "500", "`ccsid` of source"):
        with monkeypatch.context() as changed:
            changed.setenv(variable, value)
            assert told in refusal()
    for name, told in ("mapping.yaml", "the mapping"), ("protocol.yaml", "the protocol"), ("titles.csv", "titles.csv"):
        before = (project / name).read_bytes()
        (project / name).write_bytes(before + b"\n")
        assert told in refusal()
        (project / name).write_bytes(before)
    assert migrate.run(mapping, out, resume=True).resumed and insurer.gave_the_right_bytes(out)


def test_resume_notices_an_unfinished_file_that_was_altered(insurer, tmp_path):
    interrupted(insurer.mapping, tmp_path)
    with next((tmp_path / ".work" / "load").glob("*.partial")).open("rb+") as file:
        file.seek(5000)
        file.write(b"\0")
    assert "has changed since" in migrate.run(insurer.mapping, tmp_path, resume=True).problems[0]


@pytest.mark.slow
def test_resume_knows_a_function_by_the_values_that_it_holds_too(job):
    def scaled(number: int, by=1) -> int:
        return int(number) * by

    def with_rates(rates):
        def converted(number: int) -> int:
            return scaled(number, rates["EUR"])

        return converted

    def run(function, **options):
        options["functions"] = {"f": function}
        return job.run(ROWS % ("", "fields: {N: f(ID)}"), PROTOCOL, options, A="ID\n1\n")

    for make in (
        (lambda rate: with_rates({"EUR": rate})),
        (lambda rate: update_wrapper(partial(scaled, by=rate), scaled)),
    ):
        assert run(make(2)).started == run(make(2), resume=True).started
        with pytest.raises(migrate.MigrateError, match="function f has changed"):
            run(make(3), resume=True)


@pytest.mark.slow
@pytest.mark.parametrize(("altered", "at"), [(None, 0), ("*.partial", 30), ("*.types", 4)])
def test_resume_checks_the_entities_of_a_file_with_gaps(job, altered, at):
    job.write("protocol.yaml", "{encoding: ascii, records: {HEAD: {N: digits(5)}, ROW: {N: digits(10)}}}")
    job.write("A.csv", "ID,BATCH\n" + "".join(f"{row},{row // 7:03}\n" for row in range(1000)))
    group = "    group: {by: [BATCH], header: [{record: HEAD, fields: {N: count(ROW)}}]}\n"
    mapping = job.write("mapping.yaml", ROWS % ("", "fields: {N: ID}") + group)

    def progress(stage, done, total):
        if stage == "finish":
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        migrate.run(mapping, job.out, progress=progress)
    if altered:
        with next((job.out / ".work" / "load").glob(altered)).open("rb+") as file:
            file.seek(at)
            file.write(b"\7")
    result = migrate.run(mapping, job.out, resume=True)
    assert "has changed since" in result.problems[0] if altered else result.resumed and len(job.lines()) == 1143


def test_a_source_that_changes_under_the_run_fails_it(job):
    def progress(stage, done, total):
        if stage == "partition":
            job.write("A.csv", "ID\n1\n2\n3\n")

    result = job.run(ROWS % ("", "fields: {N: ID}"), PROTOCOL, {"progress": progress}, A="ID\n1\n")
    assert "A.csv: changed while the run was reading it" in result.problems[0]


def test_two_runs_cannot_share_a_folder(job, cli_process):
    seen = []

    def progress(stage, done, total):
        if stage == "finish":
            seen.append(cli_process("run", job.folder / "mapping.yaml", "--out", job.out))

    assert job.run(ROWS % ("", "fields: {N: ID}"), PROTOCOL, {"progress": progress}, A="ID\n1\n")
    assert seen[0].returncode == 1 and "in use by another run" in seen[0].stderr
    assert job.lines() == ["0000000001"]


@pytest.mark.slow
def test_a_run_that_cannot_start_sets_the_last_good_files_aside(job):
    assert job.run(ROWS % ("", "fields: {N: ID}"), PROTOCOL, A="ID\n1\n")
    for _ in range(2):
        job.mistakes(ROWS % ("", "fields: {N: TYPO}"))
        assert [path.name for path in job.out.glob("load*")] == ["load.txt.previous"]
    assert job.run((ROWS % ("", "fields: {N: ID}")).replace("load.txt", "other.txt"))
    assert not list(job.out.glob("*.previous"))


def test_a_source_with_an_unexpected_number_of_rows_fails_the_run(job):
    result = job.run(ROWS % (", expect: 1+", "fields: {N: ID}"), PROTOCOL, A="ID\n")
    assert "has 0 rows, where 1+ is expected" in result.problems[0]


@pytest.mark.parametrize(
    "items",
    ["generate_series(1, SIZE)", "range(SIZE)", "list_reverse(range(SIZE))", "string_split(repeat(',', SIZE), ',')"],
)
def test_an_each_over_a_billion_items_rejects_its_entity(job, items):
    entry = f'each: "X in {items.replace("SIZE", "cast(SIZE as bigint)")}", fields: {{N: item_number()}}'
    assert job.run(ROWS % ("", entry), PROTOCOL, {"memory": little()}, A="ID,SIZE\n1,1000000000\n2,2\n")
    assert job.ledger()["A"] == (2, 1, 0, 1)


def test_partitions_that_turn_out_too_big_are_halved(job):
    entry = 'each: "X in generate_series(1, 20000)", fields: {N: X}'
    result = job.run(ROWS % ("", entry), PROTOCOL, {"memory": little()}, A={"ID": list(range(30))})
    assert result.files[0].lines == 600_000 and sum(task.name == "write" for task in result.tasks) > 2


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced_a_bounded_number_of_times(job):
    deaths = job.folder / "deaths"

    def fatal(number: int) -> int:
        with deaths.open("a") as file:
            file.write("x")
        if deaths.stat().st_size <= 4:
            os.kill(os.getpid(), signal.SIGKILL)
        print("this is no answer to the engine")
        return number

    options = {"workers": 2, "functions": {"fatal": fatal}}
    result = job.run(ROWS % ("", "fields: {N: fatal(ID)}"), PROTOCOL, options, A={"ID": [7]})
    assert "a worker died 3 times on entities 1 to 1" in result.problems[0]
    assert job.run(ROWS % ("", "fields: {N: fatal(ID)}"), PROTOCOL, options | {"resume": True}, A={"ID": [7]})
    assert job.lines() == ["0000000007"]


@pytest.mark.slow
def test_a_worker_that_dies_amid_its_answer_is_missed_at_once():
    half_an_answer = (
        "import os, pickle, sys\n"
        "answers = sys._getframe(2).f_locals['answers']\n"
        "answers.write(pickle.dumps(bytes(10**6))[:500_000]); answers.flush(); os._exit(1)"
    )
    with local_workers(2) as (worker, _):
        first = worker.submit(os.getpid).result()
        with pytest.raises(WorkerLost):
            worker.submit(exec, half_an_answer).result(timeout=60)
        assert worker.submit(os.getpid).result() != first


def test_a_script_needs_no_main_guard(insurer, tmp_path):
    script = tmp_path / "night.py"
    script.write_text(f"import migrate\nprint('once', migrate.run({str(insurer.mapping)!r}, 'out', workers=2).status)")
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.stdout, done.stderr) == ("once succeeded\n", "")
    assert insurer.gave_the_right_bytes(tmp_path / "out")


@pytest.mark.slow
def test_long_values_count_against_the_memory_too(job):
    entry = "let: {LONG: \"repeat('x', ID)\"}, fields: {N: length(LONG)}"
    result = job.run(ROWS % ("", entry), PROTOCOL, {"memory": little()}, A={"ID": list(range(500_000, 500_100))})
    assert job.lines() == [f"{size:010}" for size in range(500_000, 500_100)]
    assert sum(task.name == "write" for task in result.tasks) > 2


def test_one_entity_that_could_fill_the_machine_is_refused_before_it_does(job):
    protocol = "{encoding: ascii, records: {ROW: {N: char(1000000)}}}"
    result = job.run(ROWS % ("", 'each: "X in range(999999)", fields: {N: X}'), protocol, A={"ID": [1]})
    assert "alone does not fit in memory" in result.problems[0]


def test_too_little_memory_is_refused_with_the_amount_needed(job):
    told = job.mistakes(ROWS % ("", "fields: {N: ID}"), PROTOCOL, {"memory": "600MB", "workers": 2}, A={"ID": [1]})
    assert "2 workers need --memory" in told


@pytest.mark.slow
def test_what_finished_partitions_gave_is_let_go(job, monkeypatch):
    monkeypatch.setattr(Budget, "entities_per_partition", lambda *_: 1)
    held = []

    def progress(stage, done, total):
        if stage == "rules and writing" and done == total:
            held.append(sum(type(each) is SliceResult for each in gc.get_objects()))

    gc.collect()
    before = sum(type(each) is SliceResult for each in gc.get_objects())
    assert job.run(ROWS % ("", "fields: {N: ID}"), PROTOCOL, {"progress": progress}, A={"ID": list(range(80))})
    assert held[0] - before < 40
