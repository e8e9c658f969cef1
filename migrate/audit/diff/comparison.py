"""What changed between two runs."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import duckdb
import numpy as np
import pyarrow as pa

from migrate.audit.delta import target_number
from migrate.audit.diff.changed_records import SAMPLES, Change, TargetComparison
from migrate.audit.diff.changed_rejects import changed_reject_keys, compare_rejects, comparison_database
from migrate.audit.diff.changed_rules import changed_rules, incomparable_functions
from migrate.audit.diff.held_entities import compare_holdings
from migrate.audit.diff.record_sets import ComparedTarget
from migrate.audit.diff.result import CountChange, DiffResult, EntityKeys, TotalChange
from migrate.audit.driving_rows import driving_rows
from migrate.audit.load_file import chunk_ranges
from migrate.audit.recorded_run import RecordedRun, numbers
from migrate.codec import Indexes, Mask, to_arrow
from migrate.core import map_ahead
from migrate.store import COUNTS, OWN_FOLDERS

KEYS_SHOWN = 10
_KEYS_AT_ONCE = 100_000
_PARTS = {"total": "in the source", "filtered": "filtered", "rejected": "rejected", "unchanged": "unchanged"}
_PARTS |= {"written": "written", "target": "in the target"}

# Takes lines of what happened, the source, the key, and a reject's cause.
KeySink = Callable[[Iterable[tuple[str, str, str, str]]], None]


def diff_runs(before: RecordedRun, after: RecordedRun, keys: KeySink | None) -> DiffResult:
    before.mask_as(after)
    after.mask_as(before)
    result, runs = DiffResult(rules=changed_rules(before, after)), (before, after)
    then, now = map(_counts, runs)
    result.counts = [
        CountChange(name, then.get(name), now.get(name)) for name in then | now if then.get(name) != now.get(name)
    ]
    result.totals = _totals(before, after)
    result.notices += _changed_sources(before, after)
    result.notices += [
        f"The code of the Python function {name} is not compared: the runs took its checksum in different ways."
        for name in incomparable_functions(before, after)
    ]
    result.notices += [
        f"{name} has another key now, so its rejects are paired by value." for name in before.keyed_otherwise(after)
    ]
    comparisons = _comparisons(before, after) if before.result and after.result else []
    if not (before.result and after.result):
        result.notices.append("A failed run has no load files, so records are not compared.")
    with comparison_database() as database:
        rejects = compare_rejects(database, before, after)
        result.rejects_new, result.rejects_fixed, result.rejects_gone = rejects.new, rejects.fixed, rejects.gone
        result.rejects_filtered, result.rejects_unknown = rejects.filtered, rejects.unknown
        if keys:
            keys(changed_reject_keys(database))
        pairs = _same_entities(database, runs, comparisons, result.notices)
    has_row = (
        (before.places(0)["entity"][pairs[0]] >= 0) & (after.places(0)["entity"][pairs[1]] >= 0)
        if len(pairs[0])
        else slice(None)
    )
    pairs = [rows[has_row] for rows in pairs]  # a deleted entity's records are no version of it
    changed, moved = np.zeros(len(pairs[0]), np.bool_), np.diff(pairs[0], prepend=-1) < 0
    for comparison in comparisons:
        changed |= _compare_entities(comparison, after, pairs, result)
        _compare_controls(comparison, result)
        moved |= _in_other_files(comparison, runs, pairs)
        mixed = dict.fromkeys(name for side in comparison.sides for name in side.mixed)
        result.notices += [
            f"{name} is made with a line, entity or group number, so it is not compared." for name in mixed
        ]
    if before.result.delta or after.result.delta:
        if holdings := compare_holdings(before, after):
            result.notices.append(
                "Entities are those that the target holds after each run. Fields are compared where both wrote them."
            )
            result.same = holdings[0]
            for what, found in holdings[1].items():
                setattr(result, what, EntityKeys(len(found), found[:KEYS_SHOWN]))
                if keys:
                    keys((what, after.driving, key, "") for key in found)
            return result
        result.notices.append("Of a delta, only the entities in its own files are compared.")
    result.same = int((~changed).sum())
    gone, added = (
        np.flatnonzero(np.bincount(rows, minlength=len(run.places(0))) == 0)
        for run, rows in zip(runs, pairs, strict=True)
    )
    kinds = {"added": added, "gone": gone, "changed": pairs[1][changed], "moved": pairs[1][moved]}
    for what, entities in kinds.items():
        run = before if what == "gone" else after
        setattr(result, what, _listed(run, entities))
        if keys:
            keys((what, run.driving, key, "") for key in _every_key(run, entities))
    return result


def _totals(before: RecordedRun, after: RecordedRun) -> list[TotalChange]:
    hidden = {each.name for run in (before, after) for each in run.result.reconciliations if each.sensitive}
    then, now = (
        {
            (each.name, part): amount
            for each in run.result.reconciliations
            for figure, part in _PARTS.items()
            if each.name not in hidden and (amount := getattr(each, figure)) is not None
        }
        for run in (before, after)
    )
    return [TotalChange(*which, then.get(which), now.get(which)) for which in now | then]


def _every_key(run: RecordedRun, entities: Indexes) -> Iterator[str]:
    for first in range(0, len(entities), _KEYS_AT_ONCE):
        yield from (each.key for each in driving_rows(run, entities[first : first + _KEYS_AT_ONCE]))


def _counts(run: RecordedRun) -> dict[str, int]:
    result, several = run.result, len(run.inputs.targets) > 1
    counts = {f"{name} {count}": getattr(each, count) for name, each in result.sources.items() for count in COUNTS}
    counts |= {f"{f'{each.target}: ' * several}{each.record} records": each.count for each in result.records}
    counts |= {f"lines of {file.path}": file.lines for file in result.files if not file.path.startswith(OWN_FOLDERS)}
    return {name: count for name, count in counts.items() if count is not None}


def _changed_sources(before: RecordedRun, after: RecordedRun) -> list[str]:
    def differs(name: str) -> bool:
        """The runs' copies of its rows tell best, since one workbook may hold several sources."""
        then, now = (run.result.fingerprint.get(f"the rows of source {name}") for run in (before, after))
        files = [sorted(run.result.sources[name].checksums.values()) for run in (before, after)]
        return files[0] != files[1] and not (then and then == now)

    changed = [name for name in before.result.sources if name in after.result.sources and differs(name)]
    return [f"The runs read different data or layouts for {', '.join(changed)}."] if changed else []


def _comparisons(before: RecordedRun, after: RecordedRun) -> list[TargetComparison]:
    then, now = ([name.upper() for name in run.inputs.targets] for run in (before, after))
    shared = (
        [(0, 0)]
        if len(then) == len(now) == 1
        else [(then.index(name), n) for n, name in enumerate(now) if name in then]
    )
    comparisons = []
    for one, other in shared:
        tables = before.delivers_tables(one) and after.delivers_tables(other)
        sides = ComparedTarget(before, one, with_nulls=tables), ComparedTarget(after, other, with_nulls=tables)
        comparisons.append(TargetComparison(after.inputs.targets[other], *sides))
    return comparisons


def _same_entities(
    database: duckdb.DuckDBPyConnection,
    runs: tuple[RecordedRun, RecordedRun],
    comparisons: list[TargetComparison],
    notices: list[str],
) -> list[Indexes]:
    """The written entities of each run that the other has too, in the order of the later run."""
    driving = [run.inputs.sources[run.driving] for run in runs]
    keyed = len(driving[0].key) == len(driving[1].key) > 0 and runs[0].driving not in runs[0].keyed_otherwise(runs[1])
    unique = keyed and all(source.unique for source in driving)
    if not keyed:
        notices.append("The driving source has no key to go by, so entities are paired by their records, then by row.")
    for side, run in enumerate(runs):
        places = run.places(0)
        content = np.zeros(len(places), np.int64)
        for comparison in [] if unique else comparisons:
            content += comparison.sides[side].hashes()
        keys = [f"key_{place}" for place in range(len(places.keys) if keyed else 0)]
        columns = [
            to_arrow(np.arange(len(places))),
            to_arrow(content),
            places.table["entity"],
            *places.keys[: len(keys)],
        ]
        database.register("places", pa.Table.from_arrays(columns, ["n", "content", "entity", *keys]))
        database.register("links", run.links(0) if not keyed else run.links(0).slice(0, 0))
        key = ", ".join(["''", *(f"coalesce(CAST({name} AS VARCHAR), '')" for name in keys)])
        database.execute(
            f"CREATE TABLE side_{side} AS SELECT n, content, row, concat_ws(chr(31), {key}) AS key"
            " FROM places LEFT JOIN links USING (entity)"
        )
    database.execute("CREATE TABLE pairs (n_0 BIGINT, n_1 BIGINT)")
    for by in ["key"] if unique else ["key, content", "key" if keyed else "row"]:
        left, right = (
            f"(SELECT n AS n_{side}, {by}, row_number() OVER (PARTITION BY {by} ORDER BY n) AS nth"
            f" FROM side_{side} ANTI JOIN pairs ON n = n_{side})"
            for side in (0, 1)
        )
        database.execute(f"INSERT INTO pairs SELECT n_0, n_1 FROM {left} JOIN {right} USING ({by}, nth)")
    pairs = database.sql("FROM pairs ORDER BY n_1").to_arrow_table()
    return [numbers(pairs, name) for name in pairs.column_names]


def _compare_entities(
    comparison: TargetComparison, after: RecordedRun, pairs: list[Indexes], result: DiffResult
) -> Mask:
    one, other = comparison.sides

    def compare(which: Indexes) -> tuple[list[Change], Mask]:
        earlier, later = pairs[0][which], pairs[1][which]
        key_of = partial(_key_among, after, later)
        return comparison.compare(one.entities(earlier), other.entities(later), len(which), key_of)

    changed = [np.empty(0, np.bool_)]
    sizes = np.maximum(one.places["bytes"][pairs[0]], other.places["bytes"][pairs[1]])
    for changes, own in map_ahead(compare, chunk_ranges(sizes)):
        _merge(changes, result)
        changed.append(own)
    return np.concatenate(changed)


def _compare_controls(comparison: TargetComparison, result: DiffResult) -> None:
    one, other = comparison.sides
    then, now = (side.places.by_file(len(side.loads)) for side in comparison.sides)
    earlier = {load.name: number for number, load in enumerate(one.loads)}
    for number, load in enumerate(other.loads):
        if (same := 0 if len(one.loads) == len(other.loads) == 1 else earlier.get(load.name)) is not None:
            sets = one.control_records(same, then[same]), other.control_records(number, now[number])
            _merge(comparison.compare(*sets, 1, lambda _: load.name)[0], result)  # noqa: B023 - used at once


def _in_other_files(comparison: TargetComparison, runs: tuple[RecordedRun, RecordedRun], pairs: list[Indexes]) -> Mask:
    """Where a target is split by size, the file that an entity falls into shifts like its line."""
    splits = [run.target_specs[target_number(run, comparison.target)].split for run in runs]
    if not all(split and split.by and not (split.records or split.size) for split in splits):
        return np.zeros(len(pairs[0]), np.bool_)
    one, other = comparison.sides
    later = {load.name: number for number, load in enumerate(other.loads)}
    files = np.array([*(later.get(load.name, -2) for load in one.loads), -1])
    moved: Mask = files[one.places["file"][pairs[0]]] != other.places["file"][pairs[1]]
    return moved


def _merge(changes: list[Change], result: DiffResult) -> None:
    known = {(each.target, each.record, each.field, each.what): each for each in result.changes}
    for change in changes:
        if earlier := known.get((change.target, change.record, change.field, change.what)):
            earlier.count += change.count
            earlier.samples += change.samples[: SAMPLES - len(earlier.samples)]
        else:
            result.changes.append(change)


def _listed(run: RecordedRun, entities: Indexes) -> EntityKeys:
    return EntityKeys(
        len(entities), [_key_among(run, entities, each) for each in range(min(len(entities), KEYS_SHOWN))]
    )


def _key_among(run: RecordedRun, entities: Indexes, which: int) -> str:
    return run.key_shown(run.places(0).take(entities[which : which + 1]))
