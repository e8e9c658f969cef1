"""The proof of a delta: the base, with the delta applied, is a full run now with the held entities."""

from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import partial

import numpy as np
import pyarrow as pa

from migrate.audit.delta import (
    REFUSALS_TAKEN,
    EntityChunk,
    RunChain,
    State,
    compared_bytes,
    digests_of,
    earlier_run,
    find_keys,
    key_columns,
    read_entities,
    reads_change,
    target_number,
    with_key_types,
)
from migrate.audit.recorded_run import RecordedRun, numbers, read_table
from migrate.audit.verify.evaluator import ExactSums, Numbers
from migrate.audit.verify.findings import Fault
from migrate.audit.verify.formulas import ExpectedTotal
from migrate.audit.verify.reconciled_totals import reconciled_totals
from migrate.codec import Indexes, Mask, format_values, single, to_numpy
from migrate.core import MigrateError, masked
from migrate.layout import Field
from migrate.mapping import ResolvedMapping
from migrate.store import Delta, DeltaProof, MaskedAmount


def held_amounts(
    chain: RunChain, holdings: pa.Table, mapping: ResolvedMapping, functions: Collection[str]
) -> dict[int, Numbers]:
    """By the number of each reconciliation that the earlier runs' files can answer: the amount of each entity."""
    found = {}
    for number, (_, total) in enumerate(reconciled_totals(mapping, functions)):
        if isinstance(total, ExpectedTotal):
            sums = ExactSums(len(holdings), total.scale)
            if all(_add_amounts(sums, total, mapping, *each) for each in chain.by_run(holdings)):
                found[number] = sums.result()
    return found


def _add_amounts(
    sums: ExactSums, total: ExpectedTotal, mapping: ResolvedMapping, run: RecordedRun, rows: Indexes, places: Indexes
) -> bool:
    """False if the run had not the fields that the total reads now."""
    for record, formulas in total.addends.items():
        target = mapping.targets[record[0]]
        number = target_number(run, target.name)
        protocol = run.protocols[number]
        if (layout := protocol.find(target.protocol.records[record[1]].name)) is None:
            return False
        for field in (each for formula in formulas if formula for each in formula.inputs if isinstance(each, Field)):
            if (then := layout.find(field.name)) is None or (then.name, then.holds) != (field.name, field.holds):
                return False
        add = partial(_amounts, total, record, protocol.records.index(layout))
        for entities, amounts in read_entities(run, number, places, add):
            sums.add(amounts, rows[entities])
    return True


def _amounts(total: ExpectedTotal, record: tuple[int, int], index: int, part: EntityChunk) -> tuple[Indexes, Numbers]:
    sums, (records, owners) = ExactSums(len(part.entities), total.scale), part.records(index)
    if len(records):
        total.add(sums, record, records, owners)
    return part.entities, sums.result()


def proof_of(
    name: str | None, in_base: Numbers | Indexes, removed: Mask, held: Mask, added: Decimal | int, full: Decimal | int
) -> DeltaProof:
    """`in_base` has the amount, or the number of records, of each entity of the base."""
    amounts = in_base if isinstance(in_base, Numbers) else Numbers.whole(in_base)
    kind = MaskedAmount if isinstance(added, MaskedAmount) else Decimal

    def total(which: Mask | slice) -> Decimal:
        return kind(f"{int(amounts.units[which].sum())}e{-amounts.scale}")

    figures = {"base": total(slice(None)), "removed": total(removed), "held": total(held)}
    return DeltaProof(name=name, added=kind(added), full=kind(full), **figures)


class DeltaChecks:
    """Applies the delta's files to those of the earlier runs, and compares that with what the run evaluated."""

    def __init__(self, run: RecordedRun, delta: Delta) -> None:
        self.run, self.delta = run, delta
        self.unchecked = [
            f"the proof for `{name}`, which the earlier runs' files cannot give" for name in delta.unproved
        ]

    def faults(self) -> list[Fault]:
        try:
            return [
                Fault("total", f"the base with the delta applied is not a full run: {each}")
                for each in self._problems()
            ]
        except MigrateError as error:
            return [Fault("count", f"the delta cannot be proved: {error}")]

    def _problems(self) -> Iterator[str]:
        run, delta = self.run, self.delta
        chain = RunChain(earlier_run(delta.earlier[-1], run.folder.path).folder.path)
        chain.check_files()
        after, changes = read_table(run.audit.holdings), read_table(run.audit.changes)
        # Feedback that came after the delta changes nothing in it.
        taken = [
            np.frombuffer(after.schema.metadata[f"{REFUSALS_TAKEN} {n}".encode()], "<i8")
            for n in range(len(chain.runs))
        ]
        types = [values.type for values in key_columns(after)]
        base, kinds = with_key_types(chain.taken_back(taken)[0], types), np.array(changes["change"].to_pylist(), "U1")
        sent = [single(column) for column in run.places(0).keys] or key_columns(changes)
        if len(sent[0]) != len(changes):
            yield f"it lists {len(changes):,} changes, and its files have {len(sent[0]):,} entities"
            return
        yield from self._name(
            sent, (find_keys(sent, key_columns(base)) < 0) != (kinds == "I"), "has the wrong change()"
        )
        removed = find_keys(key_columns(base), sent) >= 0
        stays, is_sent = find_keys(key_columns(base), key_columns(after)), find_keys(sent, key_columns(after))
        yield from self._name(key_columns(base), ~removed & (stays < 0), "is gone, and is not deleted")
        yield from self._name(sent, (is_sent < 0) != (kinds == "D"), "is deleted but not gone, or written but gone")
        known = np.isin(np.arange(len(after)), np.concatenate([stays, is_sent]))
        yield from self._name(key_columns(after), ~known, "is in neither the base nor the delta")
        digests, states = (np.append(numbers(after, name), 0) for name in ("digest", "state"))
        differs = ~removed & (digests[stays] != numbers(base, "digest"))
        yield from self._name(key_columns(base), differs, "has changed, and is not in the delta")
        comparable = kinds != "D"
        if any(reads_change(rule) for rule in run.mapping.rules() if rule.role in ("where", "each", "order")):
            comparable = kinds == "I"
            self.unchecked.append("that changed entities have a full run's records, since change() chooses them")
        on_disk, _ = digests_of(run, compared_bytes(run.mapping, with_change=False))
        written = to_numpy(single(changes["written"]).fill_null(0))
        yield from self._name(sent, comparable & (on_disk != written), "has other records than a full run gives it")
        yield from self._figures(chain, base, removed, ~removed & (states[stays] != State.CURRENT))

    def _figures(self, chain: RunChain, base: pa.Table, removed: Mask, held: Mask) -> Iterator[str]:
        """The other checks hold the delta's own amounts to its files."""
        reconciliations = self.run.result.reconciliations
        amounts = held_amounts(chain, base, self.run.mapping, self.run.inputs.functions)
        by_name = {reconciliations[number].name: each for number, each in amounts.items()}
        for recorded in [each for each in self.delta.proofs if not isinstance(each.base, MaskedAmount)]:
            in_base = numbers(base, "records") if recorded.name is None else by_name[recorded.name]
            found = proof_of(recorded.name, in_base, removed, held, recorded.added, recorded.full)
            if not found or found != recorded:
                subject = f"`{recorded.name}`" if recorded.name else "the number of records"
                yield f"{subject} is {found.applied:f}, where a full run has {found.full:f} and {found.held:f} is held"

    def _name(self, keys: list[pa.Array], wrong: Mask, problem: str) -> Iterator[str]:
        if len(rows := np.flatnonzero(wrong)):
            key = "|".join(format_values(values[rows[0] : rows[0] + 1])[0] for values in keys)
            is_sensitive = self.run.inputs.schema_of(self.run.driving).has_sensitive_key
            others = f" (and {len(rows) - 1:,} more)" * (len(rows) > 1)
            yield f"entity {masked(key, is_sensitive)}{others} {problem}"
