"""The ledger of a delta. Rows are first settled as in a full run, and the written ones then divided."""

from dataclasses import replace
from decimal import MAX_PREC, Decimal, localcontext
from pathlib import Path

import numpy as np

from migrate.compiler import Program
from migrate.engine.accounting import BalanceSheet, Ledger, QueriedRows, raise_fates
from migrate.engine.outcomes import SliceComparison, SliceResult
from migrate.store import AuditFiles, Fate, MaskedAmount, RunResult


class DeltaLedger(Ledger):
    def __init__(
        self, program: Program, read: dict[str, int], totals: list[Decimal | None], folder: Path, queried: QueriedRows
    ) -> None:
        super().__init__(program, read, totals, folder, queried)
        self.comparisons: list[SliceComparison] = []
        self.full_amounts: list[Decimal] = []  # of each reconciliation, what a full run would write
        self._sent = {source: np.full(count, Fate.FILTERED, np.uint8) for source, count in read.items()}
        self._sent_sheets = [
            BalanceSheet(each.entry, each.balance, read[each.balance.rows.source], None) for each in self.sheets
        ]

    def add(self, evaluated: SliceResult) -> None:
        super().add(evaluated)
        if (comparison := evaluated.comparison) is None:
            return
        self.comparisons.append(replace(comparison, sent=None))
        if sent := comparison.sent:
            for source, rows, fates in [each for each in sent.fates if each[0] in self._sent]:
                self._sent[source][rows[fates == Fate.WRITTEN]] = Fate.WRITTEN
                raise_fates(self.fates[source], rows, fates)  # a `where` may keep a row only for change() U
            for sheet, amounts in zip(self._sent_sheets, sent.amounts, strict=True):
                if amounts:
                    sheet.add(amounts)

    def close(self, result: RunResult, audit: AuditFiles) -> None:
        super().close(result, audit)
        sent = self._sent | {source: fates for source, fates, _ in self.queried.settle(self._sent)}
        for source, fates in self.fates.items():
            unchanged, counts = (fates == Fate.WRITTEN) & (sent[source] != Fate.WRITTEN), result.sources[source]
            counts.unchanged = int(np.count_nonzero(unchanged))
            counts.written = (counts.written or 0) - counts.unchanged
            fates[unchanged] = Fate.UNCHANGED
            fates.tofile(audit.fates(source))
        for recorded, whole, own in zip(result.reconciliations, self.sheets, self._sent_sheets, strict=True):
            full, figures = whole.figures(), own.figures()
            self.full_amounts.append(full["target"])
            amount = MaskedAmount if recorded.sensitive else Decimal
            with localcontext(prec=MAX_PREC):
                recorded.unchanged = amount(full["written"] - figures["written"])
            recorded.written, recorded.repeated, recorded.target = (
                amount(figures[name]) for name in ("written", "repeated", "target")
            )
