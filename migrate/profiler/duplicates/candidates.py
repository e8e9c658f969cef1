"""Splink's part: it pairs the rows, compares each pair, and measures how often two rows agree by chance."""

import logging
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec import Indexes, single, to_numpy
from migrate.database import connect
from migrate.profiler.duplicates.blocking import blocking_keys
from migrate.profiler.duplicates.comparisons import Comparison
from migrate.profiler.terms import Floats

MISSING = -1
_ROWS_AT_ONCE = 50_000  # Splink's result holds both rows of each pair, so it is taken in parts
_RANDOM_PAIRS = 100_000, 1_000_000


@dataclass(frozen=True)
class CandidatePairs:
    """Pairs of rows, in order."""

    left: Indexes
    right: Indexes
    levels: list[NDArray[np.int8]]  # for each comparison, each pair's place among its levels, or MISSING
    by_chance: list[list[float]]  # for each comparison, the share of random pairs at each level


def by_level(values: Sequence[float] | Floats, levels: NDArray[np.int8], missing: float = 0) -> Floats:
    """For each pair, the value of its level."""
    return np.append(np.asarray(values, np.float64), missing)[levels]


def compare_rows(records: pa.Table, comparisons: list[Comparison]) -> CandidatePairs | None:
    """None if no two rows have a key in common."""
    from splink import DuckDBAPI, Linker

    if not (keys := blocking_keys(records)):
        return None
    settings = {
        "link_type": "dedupe_only",
        "comparisons": list(map(_as_settings, comparisons)),
        "blocking_rules_to_generate_predictions": [f"l.{key} = r.{key}" for key in keys],
    }
    rows = pa.table([np.arange(len(records), dtype=np.int32), *keys.values()], ["unique_id", *keys])
    rows = pa.table([*rows.columns, *records.columns], [*rows.column_names, *records.column_names])
    levels = [f"cast(gamma_{comparison.name} AS TINYINT)" for comparison in comparisons]
    parts, count = [], -(-len(records) // _ROWS_AT_ONCE)
    with closing(connect()) as database:
        database.from_arrow(rows).create("records")
        linker = Linker(DuckDBAPI(database).register("records"), settings, logging.ERROR, validate_settings=False)
        pairs = int(np.clip(20 * len(records), *_RANDOM_PAIRS))
        linker.training.estimate_u_using_random_sampling(pairs, seed=1, min_count_per_level=None, num_chunks=1)
        model = linker.misc.save_model_to_json()
        for part in range(count):
            found = linker.inference.predict_chunk((part + 1, count), (1, 1), warning_mode="never")
            parts.append(
                found.as_duckdbpyrelation().select(", ".join(["unique_id_l, unique_id_r", *levels])).to_arrow_table()
            )
            found.drop_table_from_database_and_remove_from_cache()
    table = pa.concat_tables(parts).sort_by([("unique_id_l", "ascending"), ("unique_id_r", "ascending")])
    left, right = (to_numpy(single(column), np.int32) for column in table.columns[:2])
    # Splink numbers the levels from the last.
    gammas = [to_numpy(single(column), np.int8) for column in table.columns[2:]]
    places = [
        np.where(gamma == MISSING, MISSING, len(comparison.levels) - 1 - gamma).astype(np.int8)
        for comparison, gamma in zip(comparisons, gammas, strict=True)
    ]
    by_chance = [
        [level.get("u_probability", 0) for level in each["comparison_levels"][1:]] for each in model["comparisons"]
    ]
    return CandidatePairs(left, right, places, by_chance)


def _as_settings(comparison: Comparison) -> dict[str, Any]:
    levels = [{"sql_condition": level.condition} for level in comparison.levels]
    missing = {"sql_condition": comparison.missing, "is_null_level": True}
    return {"output_column_name": comparison.name, "comparison_levels": [missing, *levels]}
