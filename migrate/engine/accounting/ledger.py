"""The fate of every source row, and the counts that the report shows."""

from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path
from typing import TypeVar

import numpy as np

from migrate.compiler import Program, Record
from migrate.core import MigrateError
from migrate.engine.accounting.queried_rows import QueriedRows
from migrate.engine.accounting.reconciliation import DIFFERENCE_COLUMNS, BalanceSheet, balances_of, raise_fates
from migrate.engine.accounting.rejects import COLUMNS, csv_lines
from migrate.engine.outcomes import SAMPLES, CauseCount, CauseKey, SliceResult, WriteResult
from migrate.store import (
    AuditFiles,
    Cause,
    Difference,
    Event,
    Fate,
    MaskedAmount,
    MissedKeys,
    Reconciliation,
    RecordCount,
    RejectSample,
    RunResult,
)

# rejects.csv has every line; these bound what the report lists.
MOST_CAUSES = 1000
MOST_EVENTS = 10_000
MISSED_KEYS_SHOWN = 100
_MISSED_KEYS_COUNTED = 100_000

Key = TypeVar("Key", str, tuple[str, str])


class Ledger:
    def __init__(
        self, program: Program, read: dict[str, int], totals: list[Decimal | None], folder: Path, queried: QueriedRows
    ) -> None:
        """`totals` has each reconciled amount, as it adds up in its source."""
        self.program, self.rejects, self.queried = program, folder / "rejects.csv", queried
        self.fates = {source: np.zeros(count, np.uint8) for source, count in read.items()}
        self.causes: dict[CauseKey, CauseCount] = {}
        self.missed: dict[str, Counter[str]] = defaultdict(Counter)
        self.misses: Counter[str] = Counter()
        self.events: Counter[tuple[str, str]] = Counter()
        self.write_result = WriteResult()
        self.sheets = [
            BalanceSheet(entry, balance, read[balance.rows.source], total)
            for (entry, balance), total in zip(balances_of(program), totals, strict=True)
        ]
        self.differences = folder / "differences.csv"  # made when the first is found
        self.rejects.write_bytes(csv_lines([COLUMNS]))

    def add(self, evaluated: SliceResult) -> None:
        for source, rows, fates in evaluated.fates:
            if source in self.fates:
                raise_fates(self.fates[source], rows, fates)
            else:
                self.queried.note_lookups(source, rows)
        self._list_rejects(evaluated.rejects, evaluated.causes)
        for (source, missed), count in evaluated.missed.items():
            self.misses[source] += count
            if missed in self.missed[source] or len(self.missed[source]) < _MISSED_KEYS_COUNTED:
                self.missed[source][missed] += count
        self.events.update(evaluated.events)
        for sheet, amounts in zip(self.sheets, evaluated.amounts, strict=True):
            if amounts:
                sheet.add(amounts)
                self._list_differences(amounts.compared.lines)

    def _list_rejects(self, lines: bytes, causes: dict[CauseKey, CauseCount]) -> None:
        with self.rejects.open("ab") as file:
            file.write(lines)
        for key, tally in causes.items():
            if key in self.causes or len(self.causes) < MOST_CAUSES:
                total = self.causes.setdefault(key, CauseCount())
                total.count += tally.count
                total.samples += tally.samples[: SAMPLES - len(total.samples)]

    def _list_differences(self, lines: bytes) -> None:
        if lines:
            with self.differences.open("ab") as file:
                file.write(lines if file.tell() else csv_lines([DIFFERENCE_COLUMNS]) + lines)

    def add_records(self, write_result: WriteResult) -> None:
        self.write_result.counts.update(write_result.counts)
        self.write_result.empty.update(write_result.empty)

    def close(self, result: RunResult, audit: AuditFiles) -> None:
        for source, fates, whys in self.queried.settle(self.fates):
            self.fates[source] = fates
            for lines, causes in self.queried.lines(source, whys):
                self._list_rejects(lines, causes)
        for source, fates in self.fates.items():
            counts = {fate: int(np.count_nonzero(fates == int(fate))) for fate in Fate}
            if counts[Fate.UNSEEN]:
                raise MigrateError(
                    f"{counts[Fate.UNSEEN]:,} rows of {source} are not accounted for. Report this fault."
                )
            source_ledger = result.sources[source]
            source_ledger.written, source_ledger.filtered, source_ledger.rejected = (
                counts[Fate.WRITTEN],
                counts[Fate.FILTERED],
                counts[Fate.REJECTED],
            )
            fates.tofile(audit.fates(source))
        result.causes = [
            Cause(
                **dict(zip(("source", "record", "field", "reason"), key, strict=True)),
                count=tally.count,
                samples=[RejectSample(key=key, value=value) for key, value in tally.samples],
            )
            for key, tally in sorted(self.causes.items(), key=lambda item: (-item[1].count, item[0]))
        ]
        result.missed_keys = [
            MissedKeys(source=source, count=self.misses[source], keys=dict(_commonest(keys)[:MISSED_KEYS_SHOWN]))
            for source, keys in sorted(self.missed.items())
        ]
        events = _commonest(self.events)[:MOST_EVENTS]
        result.events = [Event(function=function, event=event, count=count) for (function, event), count in events]
        result.reconciliations = [_reconciliation(sheet) for sheet in self.sheets]

    def record_counts(self) -> list[RecordCount]:
        """Entries that write the same record are counted together."""
        found: dict[tuple[int, str], RecordCount] = {}
        for record in sorted(self.program.records, key=self._protocol_order):
            target, name, count = (
                self.program.targets[record.target],
                record.layout.name,
                self.write_result.counts[record.number],
            )
            counted = found.setdefault((record.target, name), RecordCount(target=target.name, record=name))
            counted.count += count
            for field in record.layout.fields:
                if field.value is None and field.kind != "filler":
                    blank = field.name in record.todo or not record.constants.get(field.name, "?").strip()
                    empty = count if blank else self.write_result.empty[record.number, field.name]
                    counted.empty[field.name] = counted.empty.get(field.name, 0) + empty
                    if blank:
                        counted.blank[field.name] = "to do" if field.name in record.todo else "constant"
        return list(found.values())

    def _protocol_order(self, record: Record) -> tuple[int, int]:
        return record.target, self.program.targets[record.target].protocol.records.index(record.layout)


def _reconciliation(sheet: BalanceSheet) -> Reconciliation:
    amount = MaskedAmount if sheet.balance.sensitive else Decimal
    return Reconciliation(
        name=sheet.balance.name,
        source=sheet.balance.rows.source,
        compared_by=sheet.entry.rows.source,
        source_rule=sheet.balance.source.text,
        target_rule=sheet.balance.target.text,
        **{name: amount(figure) for name, figure in sheet.figures().items()},
        unreadable=sheet.unreadable,
        differing=sheet.differing,
        differences=[
            Difference(entity=e, key=key, source=amount(a), target=amount(b)) for e, key, a, b in sheet.differences
        ],
    )


def _commonest(counts: Counter[Key]) -> list[tuple[Key, int]]:
    return sorted(counts.items(), key=lambda item: (-item[1], item[0]))
