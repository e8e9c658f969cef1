"""Plans whose steps read and write tables of a live server."""

import pytest

import migrate
from migrate.plans.tables import tables_written
from migrate.runtime.job import bind_without_sources
from tests.support.servers import PASSWORD, USER

MAPPING = """
    parameters: {tag: x, age: NEW}
    sources: {ROWS: {connection: "%(odbc)s", user: %(user)s, table: %(table)s, key: [%(key)s]}}
    target: {protocol: protocol.yaml, %(target)s}
    from: ROWS
    records: [{record: ROW, fields: {ID: ID, TEXT: TEXT || param(tag)}}]
"""


@pytest.fixture
def server(postgresql, job, monkeypatch):
    for variable in ("MIGRATE_PASSWORD", "MIGRATE_TARGET_PASSWORD"):
        monkeypatch.setenv(variable, PASSWORD)
    for table in ("PLAN_OLD", "PLAN_NEW"):
        postgresql.execute(f"DROP TABLE IF EXISTS {table}", f"CREATE TABLE {table} (ID INTEGER, TEXT VARCHAR(6))")
    postgresql.insert("PLAN_OLD", [["1", "'b'"], ["2", "'a'"]])
    job.write("protocol.yaml", "{encoding: ascii, records: {ROW: {ID: digits(1), TEXT: char(6)}}}")
    load = f'connection: "{postgresql.odbc}", user: {USER}, tables: {{ROW: "PLAN_{{age}}"}}, existing: keep'
    for name, (table, key, target) in {
        "by_id": ("PLAN_OLD", "ID", "file: load.txt"),
        "by_text": ("plan_old", "TEXT", "file: load.txt"),
        "load": ("PLAN_OLD", "ID", load),
        "back": ("public.PLAN_NEW", "TEXT", "file: load.txt"),
    }.items():
        values = {"odbc": postgresql.odbc, "user": USER, "table": table, "key": key, "target": target}
        job.write(f"{name}.yaml", MAPPING % values)
    return postgresql


def copies_made(out):
    return sum(path.read_text().count("Copying ") for path in out.glob("*/run.log"))


def test_a_table_that_several_steps_read_is_extracted_once_and_its_copy_serves_later_runs(server, job):
    rows = f'{{connection: "{server.odbc}", user: {USER}, query: SELECT TEXT AS TAG FROM PLAN_OLD}}'
    steps = f"steps: {{one: by_id.yaml, two: by_text.yaml, each: {{mapping: by_id.yaml, for_each: {rows}}}}}"
    plan = job.write("plan.yaml", steps)
    assert migrate.run(plan, job.out, workers=2)
    assert copies_made(job.out) == 1
    assert (job.lines("one/load.txt"), job.lines("two/load.txt")) == (["1bx", "2ax"], ["2ax", "1bx"])

    server.execute("UPDATE PLAN_OLD SET TEXT = TEXT || '!'")
    assert migrate.run(plan, job.folder / "again", snapshot=job.out)
    assert job.lines("../again/each/a/load.txt") == ["1ba", "2aa"]
    assert "each/a" in [each.step for each in migrate.check(plan, snapshot=job.out).mappings]
    assert migrate.run(plan, job.out, step="two", snapshot=job.out) and job.lines("two/load.txt") == ["2ax", "1bx"]
    assert migrate.run(plan, job.out, step="two") and job.lines("two/load.txt") == ["2a!x", "1b!x"]


def test_resuming_a_run_that_could_not_start_does_not_take_the_copy_of_the_one_before(server, job):
    mapping = job.folder / "by_id.yaml"
    assert migrate.run(mapping, job.out)
    with pytest.raises(migrate.MigrateError, match="unknown key typo"):
        migrate.run(job.write("faulty.yaml", mapping.read_text() + "typo: 1\n"), job.out)
    server.execute("DELETE FROM PLAN_OLD WHERE ID = 1")
    assert migrate.run(mapping, job.out, resume=True) and job.lines() == ["2ax"]


def test_writers_of_a_table_take_turns_and_its_reader_waits_for_them_all(server, job):
    plan = job.write("plan.yaml", "steps: {back: back.yaml, load: {mapping: load.yaml, for_each: {tag: [p, q]}}}")
    result = migrate.run(plan, job.out, workers=2)
    assert result, result.problems
    assert job.lines("back/load.txt") == ["2apx", "2aqx", "1bpx", "1bqx"]
    first, second = result.runs["load/p"], result.runs["load/q"]
    assert (second.started - first.started).total_seconds() >= first.seconds - 0.001
    assert [(each.written_by, each.read_by) for each in result.data_sets if each.kind == "table"] == [
        (["load/p", "load/q"], ["back"])
    ]


def test_only_the_records_that_go_to_a_database_count_as_loading_its_tables(job):
    job.write("protocol.yaml", "records: {ROW: {V: char(1)}, NOTE: {V: char(1)}}")
    mapping = """
        sources: {A: {file: a.csv}}
        targets:
          new: {protocol: protocol.yaml, connection: "odbc:DSN=NEW"}
          notes: {protocol: protocol.yaml, file: notes.txt}
        from: A
        records: [{record: ROW, to: new}, {to: notes, records: [{record: NOTE}]}]
    """
    mapping = bind_without_sources(job.write("mapping.yaml", mapping), {})
    assert list(map(str, tables_written(mapping))) == ["ROW"]
