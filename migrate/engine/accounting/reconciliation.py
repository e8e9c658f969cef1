"""Reconciliation. Three figures are worked out apart, and must agree:

- the source's total, in a pass of its own over the source;
- that total by the fate of the rows, as the workers find them in their partitions;
- the target's total, from the values of the records' fields. Each row is also compared with its own records.
"""

from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal, localcontext

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Bytes, Indexes, Mask, is_valid, take, to_arrow
from migrate.compiler import Entry, Program, ReconciliationRule, RejectScope, RowSet, SourceRows
from migrate.core import as_text, masked
from migrate.engine.accounting.rejects import csv_lines
from migrate.engine.outcomes import Amounts, Compared
from migrate.runtime import Evaluation, differ, keys_of
from migrate.store import Fate

DIFFERENCE_COLUMNS = ("name", "source", "key", "source_amount", "target_amount", "difference", "row", "entity")
DIFFERENCES_KEPT = 100  # in run.json; differences.csv has them all
_DIGITS = 76  # twice those of any amount, so that no sum overflows
_FATES = (Fate.WRITTEN, Fate.FILTERED, Fate.REJECTED)


def balances_of(program: Program) -> list[tuple[Entry, ReconciliationRule]]:
    return [(entry, balance) for entry in program.source_entries for balance in entry.reconciliations]


def source_total(balance: ReconciliationRule, batches: Iterable[Evaluation]) -> Decimal:
    return exact_sum(_sum(_readable(evaluation, balance)[0]) for evaluation in batches)


def exact_sum(amounts: Iterable[Decimal]) -> Decimal:
    with localcontext(prec=_DIGITS):
        return sum(amounts, Decimal(0))


def amounts_of(
    evaluation: Evaluation,
    top: Entry,
    fates: Mapping[SourceRows, Bytes],
    written: Callable[[RowSet, RejectScope], Mask] | None,
) -> list[Amounts | None]:
    """`fates` are those of the staged rows. `written` says which rows are, where any can be."""
    found: list[Amounts | None] = []
    for entry, balance in balances_of(evaluation.context.program):
        level, node = balance.rows, balance.amount.value
        if level not in fates or node is None:
            found.append(None)
            continue
        survey = Evaluation(evaluation.context, top.rows, evaluation.staged, keep_all=True, only=[node])
        amounts, unreadable = _readable(survey, balance)
        if balance.by_parent and top.parent is not None:
            unreadable |= ~is_valid(amounts)
        picks = survey.frame(level).picks
        compared = (
            _compare(evaluation, entry, balance, written(entry.level, entry.reject_scope)) if written else Compared()
        )
        own = fates[level] if picks is None else fates[level][picks]
        found.append(Amounts(survey.source_rows(level), own, amounts, unreadable, compared))
    return found


def _readable(evaluation: Evaluation, balance: ReconciliationRule) -> tuple[pa.Array, Mask]:
    """The amounts, with NULL for each that fails, and which those are."""
    assert balance.amount.value is not None
    amounts = evaluation.column(balance.amount.value, balance.rows)
    failed = evaluation.rule_faults(balance.amount).mask(len(amounts))
    return amounts.take(to_arrow(np.arange(len(amounts)), ~failed)) if failed.any() else amounts, failed


def _compare(evaluation: Evaluation, entry: Entry, balance: ReconciliationRule, written: Mask) -> Compared:
    rows, root = np.flatnonzero(written), evaluation.context.program.root.rows
    nodes = [rule.value for rule in (balance.source, balance.target) if rule.value]
    both = pa.decimal256(_DIGITS, max(node.type.scale for node in nodes))
    source, target = (take(evaluation.column(node, entry.level), rows).cast(both) for node in nodes)
    unlike = np.flatnonzero(differ(source, target))
    amounts = [[amount or Decimal(0) for amount in take(values, unlike).to_pylist()] for values in (source, target)]
    real = np.array([one != other for one, other in zip(*amounts, strict=True)], np.bool_)  # NULL counts as zero
    own, entities = (evaluation.ancestor_rows(entry.level, level)[rows[unlike]] for level in (entry.rows, root))
    columns = keys_of(evaluation, root, entities), keys_of(evaluation, entry.rows, own), *amounts
    differences = [difference for difference, counts in zip(zip(*columns, strict=True), real, strict=True) if counts]
    names, numbers = (as_text(balance.name), as_text(entry.rows.source)), evaluation.source_rows(entry.rows, own[real])
    with localcontext(prec=_DIGITS + 1):
        lines = csv_lines(
            (*names, as_text(key), *_shown(balance, one, other, other - one), row + 1, as_text(entity))
            for (entity, key, one, other), row in zip(differences, numbers.tolist(), strict=True)
        )
    return Compared(_sum(target), len(differences), differences[:DIFFERENCES_KEPT], lines)


def _shown(balance: ReconciliationRule, *amounts: Decimal) -> list[str]:
    return [masked(f"{amount:f}", balance.sensitive) for amount in amounts]


def _sum(values: pa.Array, rows: Indexes | None = None) -> Decimal:
    values = values if rows is None else take(values, rows)
    if values.null_count == len(values):
        return Decimal(0)
    return Decimal(pc.sum(values.cast(pa.decimal256(_DIGITS, getattr(values.type, "scale", 0)))).as_py())


def raise_fates(known: Bytes, rows: Indexes, fates: Bytes) -> None:
    """Each row keeps the greater. NumPy is ten times as slow with the type of an unpickled array, hence the view."""
    np.maximum.at(known, rows, fates.view(np.uint8))


class BalanceSheet:
    """A row that several parents have counts once, by the ledger's rule: rejected, else written, else filtered."""

    def __init__(self, entry: Entry, balance: ReconciliationRule, rows: int, total: Decimal | None) -> None:
        self.entry, self.balance, self.total = entry, balance, total
        self.by_fate = dict.fromkeys(_FATES, Decimal(0))
        self.each_time = Decimal(0)  # the written amounts, counted for each parent that they are written under
        self.target, self.unreadable, self.differing = Decimal(0), 0, 0
        self.differences: list[tuple[str, str, Decimal, Decimal]] = []
        self._fates = np.zeros(rows, np.uint8)

    def add(self, found: Amounts) -> None:
        if self.balance.by_parent:  # then each parent has an amount of its own
            counted, before, after = np.arange(len(found.rows)), np.zeros_like(found.fates), found.fates
        else:
            rows, counted = np.unique(found.rows, return_index=True)
            before = self._fates[rows]
            raise_fates(self._fates, found.rows, found.fates)
            after = self._fates[rows]
        with localcontext(prec=_DIGITS):
            for fate in _FATES:
                self.by_fate[fate] += _sum(found.amounts, counted[after == fate])
                self.by_fate[fate] -= _sum(found.amounts, counted[before == fate])
            self.each_time += _sum(found.amounts, np.flatnonzero(found.fates == Fate.WRITTEN))
            self.target += found.compared.target
        self.unreadable += int(found.unreadable[counted[before == Fate.UNSEEN]].sum())
        self.differing += found.compared.differing
        self.differences += found.compared.differences[: DIFFERENCES_KEPT - len(self.differences)]

    def figures(self) -> dict[str, Decimal]:
        """By their names in run.json, all with the same number of decimals."""
        scale = max(rule.value.type.scale for rule in (self.balance.amount, self.balance.target) if rule.value)
        with localcontext(prec=2 * _DIGITS):
            figures = {fate.name.lower(): amount for fate, amount in self.by_fate.items()}
            figures["total"] = sum(figures.values(), Decimal(0)) if self.total is None else self.total
            figures |= {"repeated": self.each_time - figures["written"], "target": self.target}
            return {name: amount.quantize(Decimal(1).scaleb(-scale)) for name, amount in figures.items()}
