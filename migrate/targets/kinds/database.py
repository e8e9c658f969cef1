"""Tables of a database, reached by JDBC or ODBC."""

from collections.abc import Sequence

from migrate.core import MigrateError
from migrate.targets.delivery import Delivery, FinishedLoad, Loaded
from migrate.targets.kinds.kind import TargetKind
from migrate.targets.options import TargetOptions
from migrate.targets.refusals import Refused


class DatabaseTables(TargetKind):
    name, called = "database", "database tables"
    options = frozenset(
        {"protocol", "connection", "tables", "user", "password", "jar", "driver", "retries", "existing"}
    )

    def check(self, delivery: Delivery) -> None:
        from migrate.targets.database import check_tables

        check_tables(delivery)

    def try_out(self, delivery: Delivery, load: FinishedLoad, earlier: Sequence[TargetOptions]) -> None:
        may_await_parents = any(other.connection == delivery.options.connection for other in earlier)
        try:
            _load(delivery, load, trial=True, heeds_foreign_keys=not may_await_parents)
        except Refused:
            raise
        except MigrateError:
            return  # the earlier targets may put it right, and else `commit` reports it

    def commit(self, delivery: Delivery, load: FinishedLoad) -> Loaded:
        return _load(delivery, load)


def _load(delivery: Delivery, load: FinishedLoad, *, trial: bool = False, heeds_foreign_keys: bool = True) -> Loaded:
    from migrate.targets.database import load_tables
    from migrate.targets.tables import record_batches

    batches = record_batches(load.path, delivery.protocol, load.types_path)
    return load_tables(delivery, load, batches, trial=trial, heeds_foreign_keys=heeds_foreign_keys)
