"""The counts of a run's ledgers."""

from collections.abc import Collection

from migrate.store.plan_result import StepResult
from migrate.store.result import RunResult, SourceLedger

COUNTS = ("read", "written", "unchanged", "filtered", "rejected")


def accounted_ledgers(result: RunResult) -> dict[str, SourceLedger]:
    """Of the sources whose rows have fates. There are none if the run stopped before it had evaluated all rows."""
    return {name: ledger for name, ledger in result.sources.items() if ledger.written is not None}


def total_counts(ledgers: Collection[SourceLedger | StepResult]) -> dict[str, int | None]:
    """None for a count that none of them has."""
    known = {count: [rows for each in ledgers if (rows := getattr(each, count)) is not None] for count in COUNTS}
    return {count: sum(rows) if rows else None for count, rows in known.items()}
