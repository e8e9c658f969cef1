import pytest

from migrate.engine.projection import Workload
from migrate.report.throughput import projection_of
from migrate.store.result import RunResult, Span


def recorded(hashing=0.1, **changes):
    """One second to compile, one to extract, and ten slices."""
    stages = [
        Span(name="extract", start=1, seconds=1, cpu=0.1),
        Span(name="partition", start=2, seconds=9, cpu=0.5),
        Span(name="rules and writing", start=11, seconds=50, cpu=1),
        Span(name="finish", start=61, seconds=0.5, cpu=0.2),
    ]
    each = {"regroup": 0.8, "rules": 5, "write": 1, "hash": hashing}
    tasks = [Span(name=name, start=2, seconds=7, cpu=cpu) for name, cpu in each.items()] * 10
    return RunResult(**{"stages": stages, "tasks": tasks, "problems": [], **changes})


def test_what_workers_share_is_divided_and_the_rest_is_not():
    workload = Workload.of(recorded())
    assert workload.seconds(1) == pytest.approx(3 + 8 + 62)
    assert workload.seconds(8) == pytest.approx(3 + 1 + 62 / 8)
    assert workload.seconds(32) == pytest.approx(3 + 0.25 + 6 + 1)
    assert workload.unspreadable == pytest.approx(10 / 73)


def test_no_number_of_cores_shortens_the_checksum_of_a_load_file():
    workload = Workload.of(recorded(hashing=2))
    assert workload.seconds(8) == pytest.approx(3 + 1 + 6 + 20)
    assert projection_of(workload) == (
        "8 cores 30 s (3.1x one core), 32 cores 29.2 s (3.1x one core)."
        " 32% cannot be spread over cores, mostly the load file's checksum."
    )


def test_a_sample_is_scaled_up_in_its_main_stage_only():
    assert Workload.of(recorded(), scale=10, elsewhere=100).seconds(1) == pytest.approx(103 + 8 + 620)


@pytest.mark.parametrize("changes", [{"resumed": 3}, {"problems": ["The disk is full."]}, {"stages": []}])
def test_a_run_that_did_only_part_of_the_work_gives_none(changes):
    assert Workload.of(recorded(**changes)) is None


def test_the_report_calls_it_a_projection(job):
    mapping = """
        sources: {A: {key: [ID]}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        records: [{record: R, fields: {ID: ID}}]
    """
    assert job.run(mapping, "records: {R: {ID: digits(1)}}", A={"ID": [1]})
    page = (job.out / "report.html").read_text()
    assert "A projection, not a measurement" in page and "8 cores" in page and "32 cores" in page
