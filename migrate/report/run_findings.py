"""What a run delivered, what its figures prove, and what in them deserves a look."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from migrate.mapping import reject_limit
from migrate.report.delta_findings import delta_warnings, describe_proof
from migrate.report.wording import counted, first_of, shortened
from migrate.store import Delivered, Reconciliation, RunResult, accounted_ledgers, total_counts

_NAMES_SHOWN = 12
_KEYS_SHOWN = 3


@dataclass(frozen=True)
class Proof:
    holds: bool
    claim: str
    evidence: str


@dataclass(frozen=True)
class EmptyField:
    name: str  # RECORD.FIELD
    empty: int
    of: int
    intended: str  # "to do" or "constant", where the mapping gives the field no value


@dataclass(frozen=True)
class Output:
    name: str
    records: int
    bytes: int | None
    sha256: str | None
    totals: dict[str, str]


def outputs_of(result: RunResult) -> list[Output]:
    """The load file behind a table target is the run's own affair."""
    as_tables = {each.target for each in result.delivered}
    files = [each for each in result.files if each.target not in as_tables]
    tables_in = Counter(each.path for each in result.delivered)

    def name(each: Delivered) -> str:
        return f"{each.path}, {each.record}" if each.path and tables_in[each.path] > 1 else each.path or str(each.table)

    return [
        *(Output(each.path, each.lines, each.bytes, each.sha256, each.totals) for each in files),
        *(Output(name(each), each.rows, None, each.sha256, {}) for each in result.delivered),
    ]


def proofs_of(result: RunResult) -> Iterator[Proof]:
    """Each is worked out again from the figures that the page shows."""
    if accounted := accounted_ledgers(result):
        read, written, unchanged, filtered, rejected = (rows or 0 for rows in total_counts(accounted.values()).values())
        balanced = all(
            each.read == sum(filter(None, [each.written, each.unchanged, each.filtered, each.rejected]))
            for each in accounted.values()
        )
        evidence = f"{read:,} read = {written:,} written + {filtered:,} filtered + {rejected:,} rejected"
        evidence += f" + {unchanged:,} unchanged" * bool(result.delta)
        rows = f"row of {', '.join(accounted)}, and of no other source," if result.only_queried else "source row"
        yield Proof(balanced, f"Every {rows} is accounted for", evidence)
        limit = reject_limit(result.max_rejects)
        within = all(limit.allows(each.rejected or 0, each.read) for each in accounted.values())
        yield Proof(within, "Rejects are within the limit", f"max_rejects is {limit} for each source")
    else:
        yield Proof(False, "Every source row is accounted for", "the run stopped before all rows were evaluated")
    for each in result.reconciliations:
        yield Proof(bool(each), f"Amounts reconcile: {each.name}", describe_amounts(each))
    if delta := result.delta:
        for proof in delta.proofs:
            claim = f"The base with this delta applied equals a full run: {proof.name or 'records'}"
            yield Proof(bool(proof), claim, describe_proof(proof, delta))
    records = counted(sum(record.count for record in result.records), "record")
    part = f"only {', '.join(str(each.table) for each in result.committed)}" if result.committed else "nothing"
    yield Proof(bool(result), "The load was delivered whole", records if result else f"{part} was delivered")


def describe_amounts(each: Reconciliation) -> str:
    """What balances is only what was written, so what was left behind stands beside it."""
    told = [f"{each.written:,f} written", f"{each.target:,f} in the target"]
    told += [f"{counted(each.differing, 'row')} out of balance"] * bool(each.differing)
    left = [f"{each.rejected:,f} rejected", *[f"{each.filtered:,f} filtered"] * bool(each.filtered or each.sensitive)]
    left += [] if each.unchanged is None else [f"{each.unchanged:,f} unchanged"]
    left += [counted(each.unreadable, "unreadable amount")] * bool(each.unreadable)
    return f"{', '.join(told)}; {', '.join(left)}"


def empty_fields(result: RunResult) -> list[EmptyField]:
    """The emptiest first, and those that the mapping leaves blank on purpose last."""
    several = len({record.target for record in result.records}) > 1
    found = [
        EmptyField(
            f"{f'{record.target}: ' * several}{record.record}.{field}", empty, record.count, record.blank.get(field, "")
        )
        for record in result.records
        for field, empty in record.empty.items()
        if empty
    ]
    return sorted(found, key=lambda each: (each.intended == "constant", -each.empty / each.of))


def warnings_of(result: RunResult) -> Iterator[str]:
    """What fails no run, and what the target's loader would be the next to notice."""
    for name, ledger in result.sources.items():
        yield from (f"{name}: {note}" for note in (ledger.account.notes if ledger.account else ()))
        if ledger.only_queried_by:
            yield (
                f"Not accounted for: {name} ({counted(ledger.read, 'row')}) is read only by a query"
                f" ({', '.join(ledger.only_queried_by)}), and rows that a query drops are in no count."
                " To give them a fate, step into that source with `from`"
            )
    yield from delta_warnings(result.delta) if result.delta else ()
    empty = empty_fields(result)
    unintended = [each for each in empty if not each.intended]
    groups = {
        "Empty in every record": [each.name for each in unintended if each.empty == each.of],
        "Empty in most records": [each.name for each in unintended if each.of / 2 < each.empty < each.of],
        "Still to do, and written empty": [each.name for each in empty if each.intended == "to do"],
    }
    for label, names in groups.items():
        if names:
            yield f"{label}: {first_of(names, _NAMES_SHOWN)}"
    for missed in result.missed_keys:
        keys = [f"{shortened(key) or 'blank'} ({count:,})" for key, count in list(missed.keys.items())[:_KEYS_SHOWN]]
        more = ", ..." * (len(missed.keys) > _KEYS_SHOWN)
        yield f"{counted(missed.count, 'lookup')} missed in {missed.source}: {', '.join(keys)}{more}"
    for each in result.reconciliations:
        if each.unreadable:
            yield f"{each.name}: the totals lack the unreadable amounts of {counted(each.unreadable, 'row')}"
        if each.repeated:
            yield f"{each.name}: shared rows add {each.repeated:,f} to the target"
