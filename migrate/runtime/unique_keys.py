"""The unique keys of sources whose rows have no fate, and so cannot be rejected."""

import logging
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np

from migrate.codec import Indexes, format_values, is_valid
from migrate.core import MigrateError, masked
from migrate.runtime.context import RuntimeContext
from migrate.runtime.rejects import format_keys
from migrate.runtime.scanning import KeyHashes, hashes, numbered, picked, repeated_rows, shares_to_search
from migrate.sources import Source

log = logging.getLogger("migrate")


def check_unique_key(context: RuntimeContext, source: Source, reported: Collection[int], folder: Path) -> None:
    """A row that is repeated exactly changes no value, so it only gives a warning."""
    schema, hashed = source.schema, KeyHashes(folder / "hashes")
    for rows in source.rows(list(schema.key)):
        if len(rows):
            hashed.add(hashes(context, rows.values.columns))
    shares, repeated = shares_to_search([hashed], context.memory), 0
    alike = [np.empty(0, np.int64), *(repeated_rows([hashed], share, shares) for share in range(shares))]
    for (key, *_), found in _by_key(source, np.setdiff1d(np.concatenate(alike), list(reported))).items():
        if len(found) > 1:
            one, other = [numbers[0] for numbers in found.values()][:2]
            columns = context.program.key_label(schema.name)
            raise MigrateError(
                f"rows {one:,} and {other:,} of {schema.name} have the same unique key {columns}"
                f" ({masked(key, schema.has_sensitive_key)})."
                " Keep one, or add a column to its `key`. If the key may repeat, add `unique: false`."
            )
        repeated += sum(len(numbers) - 1 for numbers in found.values())
    if repeated:
        log.warning(
            "%s has %d duplicate row%s, equal in every column to another.", schema.name, repeated, "s" * (repeated > 1)
        )


def _by_key(source: Source, wanted: Indexes) -> dict[tuple[str, ...], dict[tuple[str, ...], list[int]]]:
    """Row numbers by key, as it is shown and then by its parts, and by the row's values. NULL equals no key."""
    found: dict[tuple[str, ...], dict[tuple[str, ...], list[int]]] = defaultdict(lambda: defaultdict(list))
    names = list(dict.fromkeys([*source.schema.key, *source.names]))
    for rows, stored in picked(numbered(source), wanted):
        columns = source.decoder(stored, names).values.columns
        key = columns[: len(source.schema.key)]
        whole = np.logical_and.reduce([*map(is_valid, key)])
        for row, known, shown, *values in zip(
            rows.tolist(),
            whole,
            format_keys(replace(source.schema, sensitive=()), key, rows),
            *map(format_values, columns),
            strict=True,
        ):
            if known:
                found[(shown, *values[: len(key)])][tuple(values)].append(row + 1)
    return found
