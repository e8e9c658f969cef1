"""The causes of rejects that one run has and the other lacks."""

from dataclasses import dataclass

import duckdb
import pyarrow as pa

from migrate.audit.recorded_run import RecordedRun
from migrate.audit.reject_lines import REJECTS, reject_batches, unguarded
from migrate.core.spreadsheet import as_text

SAMPLES = 5
MOST_CAUSES = 1000

_CAUSE = "source, record, field, reason"


@dataclass(frozen=True)
class RejectChange:
    source: str
    record: str
    field: str
    reason: str
    count: int
    keys: list[str]  # the first few


def changed_rejects(
    database: duckdb.DuckDBPyConnection, before: RecordedRun, after: RecordedRun
) -> tuple[list[RejectChange], list[RejectChange]]:
    """Those that are fixed, and those that are new."""
    for name, run in {"earlier": before, "later": after}.items():
        database.from_arrow(pa.Table.from_batches([], REJECTS)).create(name)
        for batch in reject_batches(run.folder.rejects, kind="cause"):
            database.from_arrow(pa.Table.from_batches([batch])).insert_into(name)
    rekeyed = [*map(as_text, before.keyed_otherwise(after))]
    return _only_in(database, "earlier", "later", rekeyed), _only_in(database, "later", "earlier", rekeyed)


def _only_in(database: duckdb.DuckDBPyConnection, one: str, other: str, rekeyed: list[str]) -> list[RejectChange]:
    # A row without a key goes by its number, which may shift, so its value stands for it.
    lines = (
        f"SELECT {_CAUSE}, CASE WHEN key = 'row ' || row THEN value ELSE key END AS key"
        " FROM {} WHERE NOT list_contains($rekeyed, source)"
    )
    # Where the keys cannot be compared, causes are paired by value: in the same row first, and then in any.
    by_value = (
        f"SELECT {_CAUSE}, value, key, row_number() OVER (PARTITION BY {_CAUSE}, value ORDER BY row) AS nth"
        f" FROM {{}} ANTI JOIN {{}} USING ({_CAUSE}, value, row) WHERE list_contains($rekeyed, source)"
    )
    found = database.execute(
        f"SELECT {_CAUSE}, count(*), min(key, {SAMPLES}) FROM ("
        f"({lines.format(one)} EXCEPT ALL {lines.format(other)}) UNION ALL"
        f" SELECT {_CAUSE}, key FROM ({by_value.format(one, other)})"
        f" ANTI JOIN ({by_value.format(other, one)}) USING ({_CAUSE}, value, nth)"
        f") GROUP BY {_CAUSE} ORDER BY 5 DESC, {_CAUSE} LIMIT {MOST_CAUSES}",
        {"rekeyed": rekeyed},
    ).fetchall()
    return [
        RejectChange(
            unguarded(source), unguarded(record), unguarded(field), unguarded(reason), count, [*map(unguarded, keys)]
        )
        for source, record, field, reason, count, keys in found
    ]
