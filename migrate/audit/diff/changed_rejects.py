"""The causes of rejects that one run has and the other lacks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa

from migrate.audit.kept_sources import KeptSources
from migrate.audit.recorded_run import RecordedRun
from migrate.audit.reject_lines import REJECTS, reject_batches, unguarded
from migrate.codec import Bytes, format_values, single
from migrate.core import as_text, scratch_folder
from migrate.database import connect
from migrate.runtime import NOT_A_KEY
from migrate.sources import Source
from migrate.store import Fate, subject_of

SAMPLES = 5
MOST_CAUSES = 1000

_JOIN_BYTES = 256 * 2**20
_CAUSE = "source, record, field, reason"
LISTED_ONCE = f"(starts_with(reason, '{NOT_A_KEY}') OR contains(reason, ' is damaged: '))"


@dataclass(frozen=True)
class RejectChange:
    source: str
    record: str
    field: str
    reason: str
    count: int
    keys: list[str]  # the first few


@dataclass
class RejectChanges:
    """A cause that is no longer listed is fixed only if its row is still there, and is not filtered."""

    new: list[RejectChange]
    fixed: list[RejectChange]
    filtered: list[RejectChange]
    gone: list[RejectChange]
    unknown: list[RejectChange]  # fixed, filtered or gone: the later run's rows cannot be told by their keys


@contextmanager
def comparison_database() -> Iterator[duckdb.DuckDBPyConnection]:
    with scratch_folder() as spill, connect(threads=2, memory=_JOIN_BYTES, spill=spill) as database:
        yield database


def load_causes(database: duckdb.DuckDBPyConnection, table: str, run: RecordedRun) -> None:
    """Release 0.1.0 listed a damaged value or a missed key under every rule that read it. Only the first is kept."""
    database.execute(f"DROP TABLE IF EXISTS {table}")
    database.from_arrow(pa.Table.from_batches([], REJECTS)).create(table)
    for batch in reject_batches(run.folder.rejects, kind="cause"):
        database.from_arrow(pa.Table.from_batches([batch])).insert_into(table)
    database.execute(
        f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {LISTED_ONCE}"
        " QUALIFY row_number() OVER (PARTITION BY source, row, value, reason ORDER BY rowid) > 1)"
    )


def compare_rejects(database: duckdb.DuckDBPyConnection, before: RecordedRun, after: RecordedRun) -> RejectChanges:
    """Leaves each cause that only one run has in the table `new` or `ended`."""
    for name, run in {"earlier": before, "later": after}.items():
        load_causes(database, name, run)
    schemas = [run.inputs.schema_of(name) for run in (before, after) for name in run.accounted_sources]
    masked_keys = list(dict.fromkeys(schema.name for schema in schemas if schema.has_sensitive_key))
    for source in masked_keys:
        _restore_keys(database, source, {"earlier": before, "later": after})
    rekeyed = [*map(as_text, before.keyed_otherwise(after))]
    _make_only_in(database, "new", "later", "earlier", rekeyed)
    _make_only_in(database, "ended", "earlier", "later", rekeyed)
    for table in "new", "ended":
        database.execute(
            f"UPDATE {table} SET shown = 'row ' || row"
            " WHERE list_contains($keys, source) OR (key = 'row ' || row AND list_contains($values, source))",
            {
                "keys": [*map(as_text, masked_keys)],
                "values": [as_text(each.name) for each in schemas if each.sensitive],
            },
        )
    for [source] in database.sql("SELECT DISTINCT source FROM ended").fetchall():
        _follow_rows(database, unguarded(source), before, after)
    ended = (_counted(database, "ended", outcome) for outcome in ("fixed", "filtered", "gone", "unknown"))
    return RejectChanges(_counted(database, "new", ""), *ended)


def changed_reject_keys(database: duckdb.DuckDBPyConnection) -> Iterator[tuple[str, str, str, str]]:
    """After `compare_rejects`, all that it counted: what happened, the source, the key and the cause."""
    found = database.execute(
        f"SELECT 'new' AS outcome, {_CAUSE}, row, shown FROM new"
        f" UNION ALL SELECT outcome, {_CAUSE}, row, shown FROM ended ORDER BY ALL"
    )
    while lines := found.fetchmany(10_000):
        for outcome, source, record, field, reason, _, key in lines:
            cause = ": ".join(filter(None, [subject_of(*map(unguarded, (record, field, reason))), unguarded(reason)]))
            yield f"reject {outcome}", unguarded(source), unguarded(key), cause


def _restore_keys(database: duckdb.DuckDBPyConnection, name: str, runs: dict[str, RecordedRun]) -> None:
    """rejects.csv has a row's number for its sensitive key, and numbers shift. The runs' copies have the keys."""
    found = {}
    for table, run in runs.items():
        listed = database.execute(f"SELECT DISTINCT row FROM {table} WHERE source = ?", [as_text(name)]).fetchall()
        if len(rows := np.array([row for [row] in listed], np.int64)) and run.inputs.sources[name].key:
            kept = KeptSources(run, [name])
            if (stored := kept.rows(name, rows - 1)) is None:
                return
            source = kept.any_rows[name]
            keys = _as_listed(source.decoder(stored, list(source.schema.key)).values.columns)
            found[table] = pa.table({"row": rows, "key": keys})
    for table, restored in found.items():
        database.register("restored", restored)
        database.execute(
            f"UPDATE {table} SET key = restored.key FROM restored"
            f" WHERE source = ? AND {table}.row = restored.row AND trim(restored.key, '|') <> ''",
            [as_text(name)],
        )


def _make_only_in(database: duckdb.DuckDBPyConnection, table: str, one: str, other: str, rekeyed: list[str]) -> None:
    # A row without a key goes by its number, which may shift, so its value stands for it. Where the keys cannot be
    # compared, all causes are paired by value. They are paired in the same row first, and then in any.
    lines = (
        f"(SELECT {_CAUSE}, row, key, key <> 'row ' || row AND NOT list_contains($rekeyed, source) AS keyed,"
        " CASE WHEN keyed THEN key ELSE value END AS mark FROM {})"
    )
    left = (
        f"(SELECT *, row_number() OVER (PARTITION BY {_CAUSE}, mark ORDER BY row) AS nth"
        f" FROM {lines} ANTI JOIN {lines} USING ({_CAUSE}, mark, row))"
    )
    database.execute(
        f"CREATE OR REPLACE TABLE {table} AS SELECT *, CASE WHEN key = 'row ' || row THEN mark ELSE key END AS shown,"
        f" '' AS outcome FROM {left.format(one, other)}"
        f" ANTI JOIN {left.format(other, one)} USING ({_CAUSE}, mark, nth)",
        {"rekeyed": rekeyed},
    )


def _follow_rows(database: duckdb.DuckDBPyConnection, name: str, before: RecordedRun, after: RecordedRun) -> None:
    """Gives each cause that has ended its outcome."""
    then, now = before.result.sources[name], after.result.sources.get(name)

    def settle(outcome: str, where: str = "true") -> None:
        query = f"UPDATE ended SET outcome = {outcome} WHERE source = $source AND outcome = '' AND {where}"
        database.execute(query, {"source": as_text(name)})

    if now is None or now.written is None:
        return settle("'gone'")
    outcome = f"CASE fate WHEN {Fate.FILTERED} THEN 'filtered' ELSE 'fixed' END"
    if then.checksums and sorted(then.checksums.values()) == sorted(now.checksums.values()):
        fates = after.all_fates(name)
        database.register("fates", pa.table({"row": np.arange(1, len(fates) + 1), "fate": np.asarray(fates)}))
        return settle(f"(SELECT {outcome} FROM fates WHERE fates.row = ended.row)")
    database.execute("CREATE OR REPLACE TABLE present (key VARCHAR, fate UTINYINT)")
    source = KeptSources(after, [name]).sources.get(name) if now.key else None
    for keys, fates in _keys_of(source, after.all_fates(name)) if source else _recorded_keys(after, name):
        database.register("keys", pa.table({"key": pa.array(keys, pa.string()), "fate": fates}))
        database.execute("INSERT INTO present FROM keys SEMI JOIN ended USING (key)")
    found = "(SELECT key, max(fate) AS fate FROM present GROUP BY key)"
    settle(f"(SELECT {outcome} FROM {found} f WHERE f.key = ended.key)", "keyed AND key IN (SELECT key FROM present)")
    if source or (name == after.driving and not now.filtered):
        settle("'gone'", "keyed")
    # Rows with no key to go by count as fixed where the ledger has lost none.
    none_lost = now.read - (now.filtered or 0) >= then.read - (then.filtered or 0)
    settle("'fixed'" if none_lost else "'unknown'", "NOT keyed")
    return settle("'unknown'")


def _keys_of(source: Source, fates: Bytes) -> Iterator[tuple[list[str], Bytes]]:
    first = 0
    for rows in source.rows(list(source.schema.key)):
        yield _as_listed(rows.values.columns), np.asarray(fates[first : first + len(rows)])
        first += len(rows)


def _recorded_keys(run: RecordedRun, name: str) -> Iterator[tuple[list[str], Bytes]]:
    """Without the source, only the keys of written entities and of rejects are known."""
    if run.inputs.schema_of(name).has_sensitive_key and (kept := KeptSources(run, [name]).rejected.get(name)):
        yield from _keys_of(kept, np.full(len(kept.numbers), Fate.REJECTED, np.uint8))
    for batch in reject_batches(run.folder.rejects, source=name):
        yield batch["key"].to_pylist(), np.full(len(batch), Fate.REJECTED, np.uint8)
    if name == run.driving and (keys := run.places(0).keys):
        yield _as_listed([*map(single, keys)]), np.full(len(keys[0]), Fate.WRITTEN, np.uint8)


def _as_listed(key: list[pa.Array]) -> list[str]:
    """As rejects.csv has them."""
    return [as_text("|".join(parts)) for parts in zip(*map(format_values, key), strict=True)]


def _counted(database: duckdb.DuckDBPyConnection, table: str, outcome: str) -> list[RejectChange]:
    found = database.execute(
        f"SELECT {_CAUSE}, count(*), min(shown, {SAMPLES}) FROM {table} WHERE outcome = $outcome"
        f" GROUP BY {_CAUSE} ORDER BY 5 DESC, {_CAUSE} LIMIT {MOST_CAUSES}",
        {"outcome": outcome},
    ).fetchall()
    return [
        RejectChange(
            unguarded(source), unguarded(record), unguarded(field), unguarded(reason), count, [*map(unguarded, keys)]
        )
        for source, record, field, reason, count, keys in found
    ]
