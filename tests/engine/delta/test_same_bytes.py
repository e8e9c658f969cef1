import signal
import subprocess
import sys

import pytest

import migrate
from tests.support.delta_model import Model

KILLED = """
import os, signal, sys, migrate
from migrate.engine.budget import Budget
from migrate.store import Journal

def append(journal, entry, really=Journal.append):
    really(journal, entry)
    if len(list(journal.entries())) == 5:
        os.kill(os.getpid(), signal.SIGKILL)

Journal.append, Budget.entities_per_partition = append, lambda *_: 15
migrate.run(sys.argv[1], sys.argv[2], since=sys.argv[3], workers=1)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="there is no SIGKILL")
def test_a_delta_gives_the_same_bytes_with_any_workers_and_after_a_kill(tmp_path):
    model, base, killed = Model(tmp_path, 7, customers=500), tmp_path / "base", tmp_path / "killed"
    migrate.run(model.mapping, base)
    for _ in range(12):
        model.mutate()

    one, three = (migrate.run(model.mapping, tmp_path / f"with-{n}", since=base, workers=n) for n in (1, 3))
    assert subprocess.run([sys.executable, "-c", KILLED, model.mapping, killed, base]).returncode == -signal.SIGKILL
    with pytest.raises(migrate.MigrateError, match="--since has changed"):
        migrate.run(model.mapping, killed, resume=True)
    resumed = migrate.run(model.mapping, killed, since=base, resume=True)

    assert resumed.resumed == 5 and one.delta.deleted > 15
    for other in three, resumed:
        assert (other.delta, other.reconciliations) == (one.delta, one.reconciliations)
        for name in "load.txt", "held.csv", "rejects.csv", "audit/holdings.arrow", "audit/fates-ORDERS.bin":
            assert (other.folder / name).read_bytes() == (one.folder / name).read_bytes(), name
