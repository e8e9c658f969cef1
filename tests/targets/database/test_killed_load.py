import json
import os
import subprocess
import sys
from contextlib import closing

import pytest

from tests.support.servers import PASSWORD, USER, wait_until

ROWS = 12_000
PROTOCOL = """
encoding: utf-8
records:
  HDR: {TYPE: {type: char(1), value: H}}
  ROW: {TYPE: {type: char(1), value: R}, ID: digits(6), AMOUNT: digits(9:2)}
"""
MAPPING = """
sources:
  S: {{file: rows.csv}}
target:
  protocol: protocol.yaml
  connection: "{connection}"
  user: {user}
  password: "${{SECRET}}"
  tables: {{ROW: {table}, HDR: none}}
max_rejects: 1
header: [{{record: HDR}}]
from: S
records:
  - record: ROW
    fields: {{ID: ID, AMOUNT: AMOUNT}}
"""


@pytest.mark.parametrize("way", ["url", "odbc"])
def test_a_load_that_is_killed_halfway_and_run_again_ends_with_the_right_rows(postgresql, cli_process, tmp_path, way):
    table, out = f"halfway_{way}", tmp_path / "out"
    # No key, so nothing but the loader keeps a row from going in twice. The trigger waits at the middle row.
    postgresql.execute(
        f"CREATE TABLE {table} (id integer, amount numeric(9,2))",
        f"CREATE FUNCTION hold_{way}() RETURNS trigger LANGUAGE plpgsql"
        " AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END'",
        f"CREATE TRIGGER hold BEFORE INSERT ON {table} FOR EACH ROW WHEN (NEW.id = {ROWS // 2 + 1})"
        f" EXECUTE FUNCTION hold_{way}()",
    )
    lines = [f"{number:06},{number}.25\n" for number in range(1, ROWS + 1)]
    (tmp_path / "rows.csv").write_text("".join(["ID,AMOUNT\n", *lines, "999999,1.005\n"]))
    (tmp_path / "protocol.yaml").write_text(PROTOCOL)
    mapping = tmp_path / "mapping.yaml"
    mapping.write_text(MAPPING.format(connection=getattr(postgresql, way), user=USER, table=table))

    command = [sys.executable, "-m", "migrate", "run", mapping, "--out", out, "--workers", "1"]
    with closing(postgresql.connect()) as holder:
        holder.createStatement().execute("SELECT pg_advisory_lock(1)")
        with subprocess.Popen(command, env={**os.environ, "SECRET": PASSWORD}) as process:
            waiting = "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
            wait_until(lambda: process.poll() is not None or postgresql.select(waiting))
            process.kill()
    assert process.returncode == -9
    assert postgresql.select(f"SELECT pg_relation_size('{table}') > 0, count(*) FROM {table}") == [("t", "0")]

    for _ in range(2):
        done = cli_process("run", mapping, "--out", out, "--workers", 1, env={"SECRET": PASSWORD})
        assert done.returncode == 0, done.stdout + done.stderr
        assert postgresql.select(f"SELECT * FROM {table} ORDER BY 1") == [
            (f"{n}", f"{n}.25") for n in range(1, ROWS + 1)
        ]
    assert "holds this load already" in done.stderr
    ledger = json.loads((out / "run.json").read_text())["sources"]["S"]
    assert (ledger["written"], ledger["rejected"]) == (ROWS, 1)
