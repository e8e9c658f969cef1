"""Starts a large job's workers at the start of a command, so that they are ready when the mapping is."""

from contextlib import suppress
from pathlib import Path

from migrate.core import MigrateError, load_yaml, parse_size
from migrate.engine.budget import Budget, is_small
from migrate.engine.workers.processes import start_early


def head_start(mapping: Path, workers: int | None, limit: int | None, memory: str | None) -> None:
    """Only a guess from the sizes of the mapping's files. Mistakes are for the run to report."""
    with suppress(MigrateError, OSError, LookupError, TypeError, AttributeError, ValueError):
        files = [
            mapping.parent / source["file"] for source in load_yaml(mapping)["sources"].values() if "file" in source
        ]
        is_large = not is_small(sum(file.stat().st_size for file in files), limit)
        budget = Budget.of(None if memory is None else parse_size(memory, "--memory"), workers)
        if (workers or is_large) and budget.workers > 1:
            start_early(budget.workers)
