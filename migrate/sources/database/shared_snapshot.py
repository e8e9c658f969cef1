"""PostgreSQL's exported snapshot, in which every connection sees the database as of one moment."""

import logging
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager

from migrate.database import Connection, ConnectionPool, DriverError, Result, outcome

# TRUNCATE and some forms of ALTER TABLE give a table a new file, which an older snapshot sees as empty.
# A foreign table's rows are on another server.
_TABLES_OUTSIDE = """
SELECT COUNT(*) FROM pg_catalog.pg_locks L LEFT JOIN pg_catalog.pg_class C ON C.oid = L.relation
WHERE L.pid = pg_backend_pid() AND L.locktype = 'relation' AND (C.oid IS NULL OR C.relkind = 'f'
  OR C.relkind IN ('r', 'm') AND C.relfilenode <> 0 AND C.relfilenode <> pg_relation_filenode(C.oid))
"""

log = logging.getLogger("migrate")


class SharedSnapshot:
    """Once it is lost, work goes on outside it, and the copies must be compared with the server."""

    def __init__(self, name: str = "") -> None:
        self._name = name

    @property
    def holds(self) -> bool:
        """Whether all work so far was done inside it."""
        return bool(self._name)

    def around(self, work: Callable[[Connection], Result]) -> Callable[[Connection], Result]:
        def work_inside(connection: Connection) -> Result:
            self._enter(connection)
            result = work(connection)
            if self.holds and connection.value("SELECT current_setting('migrate.snapshot', true)") != self._name:
                self._lose("a refused statement ended its transaction.")
            if self.holds and connection.value(_TABLES_OUTSIDE) != "0":
                self._lose("a table is foreign, or was truncated or rewritten.")
            return result

        return work_inside

    def _enter(self, connection: Connection) -> None:
        if not (name := self._name):
            return
        try:
            # One statement, since the ODBC driver sets a savepoint before each but the first.
            connection.execute(
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;"
                f" SET TRANSACTION SNAPSHOT '{name}'; SET LOCAL migrate.snapshot = '{name}'"
            )
        except DriverError as error:
            if error.lost:
                raise
            connection.rollback()
            self._lose(str(error))

    def _lose(self, reason: str) -> None:
        self._name = ""
        log.info("The server's snapshot is lost, so the copies will be compared with the server: %s", reason)


@contextmanager
def exported_snapshot(pool: ConnectionPool) -> Iterator[SharedSnapshot]:
    """It lasts as long as the transaction that exported it, so one connection does nothing else."""
    name: Future[str] = Future()
    finished = threading.Event()

    def hold(connection: Connection) -> None:
        found = connection.records_if_allowed("SELECT pg_export_snapshot() AS NAME")
        name.set_result((found[0]["NAME"] or "") if found else "")
        finished.wait()

    holding = pool.start("taking a snapshot", hold)
    try:
        while not name.done():
            if wait([holding], timeout=0.005).done:
                outcome(holding)  # raises what stopped it
        yield SharedSnapshot(name.result())
    finally:
        finished.set()
        wait([holding], timeout=1)
