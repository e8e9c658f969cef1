"""The rows and the money of the entities that the target refused."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import MAX_PREC, Decimal, localcontext

import numpy as np

from migrate.audit.delta import read_entities
from migrate.audit.load_file import Records
from migrate.audit.recorded_run import RecordedRun, having, numbers
from migrate.audit.verify import ExactSums, ExpectedTotal, NotRecomputableError, array_of, formula_of
from migrate.codec import Indexes
from migrate.mapping import ResolvedRule
from migrate.store import Fate, RefusedAmount


def records_of(run: RecordedRun, target: int, places: Indexes) -> Iterator[tuple[int, Records, Indexes]]:
    """The records of these entities, in portions: their type, they, and their owners among `places`."""
    for part in read_entities(run, target, places, lambda part: part):
        for index in np.unique(part.chunk.types[part.chunk.types >= 0]).tolist():
            records, owners = part.records(index)
            yield index, records, part.entities[owners]


def refused_rows(run: RecordedRun, places: Indexes) -> dict[str, int]:
    """A row that is shared counts once, if any entity that it was written for is refused."""
    entities, rows = run.places(0)["entity"][places], dict[str, list[Indexes]]()
    for entry, source in run.inputs.entries.items():
        rows.setdefault(source, []).append(numbers(having(run.links(entry), "entity", entities[entities >= 0]), "row"))
    fates = {source: run.all_fates(source)[np.unique(np.concatenate(own))] for source, own in rows.items()}
    return {source: int((own == Fate.WRITTEN).sum()) for source, own in fates.items()}


def refused_amounts(run: RecordedRun, places: Indexes) -> list[RefusedAmount]:
    """Each reconciliation's target total, over the records of these entities."""
    found, places = [], places[run.places(0)["entity"][places] >= 0]  # a deletion carries no money of the source
    stated = [each for entry in run.mapping.root.walk() for each in entry.reconciliations]
    for rule, recorded in zip(stated, run.result.reconciliations, strict=False):
        found.append(RefusedAmount(name=recorded.name))
        with suppress(NotRecomputableError), localcontext(prec=MAX_PREC):
            if not recorded.sensitive:
                found[-1].amount = _total(run, rule.target, places) + recorded.target * 0  # with its decimals
    return found


def _total(run: RecordedRun, rule: ResolvedRule, places: Indexes) -> Decimal:
    formula = formula_of(rule, run.inputs.functions)
    sums = {each: ExactSums(len(places), each.scale) for each in formula.inputs if isinstance(each, ExpectedTotal)}
    if len(sums) < len(formula.inputs):
        raise NotRecomputableError("reads more than totals")
    if not len(places):
        return Decimal(0)
    for target in {target for total in sums for target, _ in total.records}:
        for record, records, owners in records_of(run, target, places):
            for total, own in sums.items():
                if (target, record) in total.records:
                    total.add(own, (target, record), records, owners)
    amounts = array_of(formula.evaluate(lambda total: sums[total].result(), len(places)))
    return sum((Decimal(each or 0) for each in amounts.to_pylist()), Decimal(0))
