import migrate
from tests.support.servers import PASSWORD, USER


def test_each_worker_count_is_tried_on_a_sample_and_nothing_is_left(insurer, tmp_path):
    told = []
    result = migrate.bench(
        insurer.mapping, workers=2, sample=100, scratch=tmp_path, progress=lambda stage, *_: told.append(stage)
    )
    assert {"1 worker", "2 workers"} <= {stage.partition(":")[0] for stage in told}
    assert (result.source, result.rows, [trial.workers for trial in result.trials]) == ("PERSON", 3000, [1, 2])
    assert result.trials[1].sample == 2250
    for trial in result.trials:
        assert list(trial.seconds) == ["extraction", "partitioning", "rules", "writing"]
        assert 0 < trial.seconds["writing"] <= trial.seconds[trial.limiting] < trial.total
        assert 0 < trial.workload.unspreadable < 1
    assert not list(tmp_path.iterdir())


def test_a_table_is_timed_and_a_target_table_is_never_loaded(postgresql, job, cli_process):
    postgresql.execute(
        "CREATE TABLE BENCH_IN AS SELECT generate_series(1, 9000) AS N", "CREATE TABLE BENCH_OUT (N INT)"
    )
    job.write("protocol.yaml", "{encoding: ascii, records: {BENCH_OUT: {N: digits(5)}}}")
    server = f'connection: "{postgresql.odbc}", user: {USER}, password: "${{SECRET}}"'
    postgresql.execute("ALTER TABLE BENCH_IN ADD PRIMARY KEY (N)")
    mapping = f"""
        sources: {{A: {{{server}, table: BENCH_IN, range_rows: 500}}}}
        target: {{protocol: protocol.yaml, {server}}}
        from: A
        records: [{{record: BENCH_OUT, fields: {{N: N}}}}]
    """
    done = cli_process(
        "bench", job.write("mapping.yaml", mapping), "--sample", 1000, "--workers", 2, env={"SECRET": PASSWORD}
    )
    assert done.returncode == 0 and not done.stderr, done.stderr
    assert "for 9,000 rows" in done.stdout and "The limiting stage is" in done.stdout and "Not included" in done.stdout
    assert "Projection: " in done.stdout and "32 cores" in done.stdout
    assert [tuple(row) for row in postgresql.select("SELECT COUNT(*) FROM BENCH_OUT")] == [("0",)]


def test_no_new_key_is_given_out(job):
    job.write("protocol.yaml", "{encoding: ascii, records: {ROW: {N: digits(5)}}}")
    job.write("A.csv", "ID\n7\n")
    mapping = """
        sources: {A: {file: A.csv, key: ID}, KEYS: {file: keys.csv, keys_for: A}}
        target: {protocol: protocol.yaml, file: load.txt}
        from: A
        records: [{record: ROW, fields: {N: "lookup(KEYS.NEW_KEY, ID)"}}]
    """
    assert migrate.bench(job.write("mapping.yaml", mapping), workers=1).rows == 1
    assert not (job.folder / "keys.csv").exists()
