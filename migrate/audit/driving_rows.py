"""The driving rows of written entities, with their keys as people may see them."""

from dataclasses import dataclass

import numpy as np

from migrate.audit.recorded_run import RecordedRun, having
from migrate.codec import Indexes, single
from migrate.core import MASK
from migrate.runtime import format_keys


@dataclass(frozen=True)
class SourceRow:
    source: str
    key: str
    row: int | None  # from 1. An entity that a delta deletes has none


def driving_rows(run: RecordedRun, places: Indexes) -> list[SourceRow]:
    """For these rows of `run.places`."""
    own = run.places(0).take(places)
    links = having(run.links(0), "entity", own["entity"])
    row_of = dict(zip(links["entity"].to_pylist(), links["row"].to_pylist(), strict=True))
    rows = np.array([row_of.get(entity, -1) for entity in own["entity"].tolist()], np.int64)
    keys = format_keys(run.inputs.schema_of(run.driving), [*map(single, own.keys)], rows)
    if run.inputs.schema_of(run.driving).has_sensitive_key:  # a deleted entity has no row number to go by
        keys = [MASK if row < 0 else key for key, row in zip(keys, rows.tolist(), strict=True)]
    return [SourceRow(run.driving, key, row + 1 or None) for key, row in zip(keys, rows.tolist(), strict=True)]
