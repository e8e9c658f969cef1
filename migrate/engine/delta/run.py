"""A delta from start to end: what the target holds, what is gone from it, and what it holds afterwards."""

import json
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import replace

import numpy as np
import pyarrow as pa

from migrate.audit import (
    REFUSALS_TAKEN,
    RunChain,
    State,
    as_type,
    compared_bytes,
    find_keys,
    held_amounts,
    holdings_table,
    key_columns,
    numbers,
    proof_of,
    read_table,
    save_table,
    with_column,
    with_key_types,
)
from migrate.codec import Indexes, format_values, is_true, is_valid, single, take, texts, to_arrow
from migrate.core import MigrateError, Place, as_text, masked
from migrate.engine.accounting import Ledger, QueriedRows, balances_of, csv_lines
from migrate.engine.delta.deleted_rows import deleted_rows
from migrate.engine.delta.gone import Untied, driving_keys, rejected_upstream, untied_in
from migrate.engine.delta.ledger import DeltaLedger
from migrate.engine.delta.refusals import refuse_shifted_keys
from migrate.engine.outcomes import DeltaSetup
from migrate.engine.partitions import Partitions, Slice
from migrate.runtime import Job, RuntimeContext
from migrate.sources import Source
from migrate.store import AuditFiles, Delta, RunFolder, RunResult

_UNTIED = b"untied"
_CUT_EXTRACT = "An extract that was cut short looks like that. If it is whole, run again with --confirm-deletes."


def is_suspicious(lost: int, of: int, least: int) -> bool:
    """More than half, or more than a tenth unless that is a handful."""
    return 2 * lost > of > 1 or (10 * lost > of and lost > least)


class DeltaRun:
    ledger_type = DeltaLedger

    def __init__(self, job: Job, chain: RunChain, folder: RunFolder, audit: AuditFiles) -> None:
        self.job, self.chain, self.folder, self.audit = job, chain, folder, audit
        self.schema = job.program.schemas[job.program.root.rows.source]

    def read_base(self) -> None:
        """It needs no source, so it can go on beside the extract."""
        chain = self.chain
        chain.check_files()
        self.base, self._waiting = chain.taken_back(chain.refused)
        self._amounts = held_amounts(chain, self.base, self.job.mapping, self.job.functions)

    def match(
        self,
        context: RuntimeContext,
        sources: Mapping[str, Source],
        queried: QueriedRows,
        read: Mapping[str, int],
        reading: Future[None],
    ) -> None:
        """Finds the driving rows in the base. Deletes are written first, so that a key that moves is free again."""
        refuse_shifted_keys(self.job, sources, self.chain)
        driving = driving_keys(context, sources[self.schema.name])
        reading.result()
        try:
            self.base = base = with_key_types(self.base, [values.type for values in driving.keys])
        except pa.ArrowException:
            problem = f"holds a run with another key: it has values that the key of {self.schema.name} cannot hold."
            raise MigrateError(f"{problem} Widen the key again.", Place(self.chain.base.folder.path)) from None
        self._keys, self._in_base = driving.keys, find_keys(driving.keys, key_columns(base))
        self._has_row, is_kept = np.zeros((2, len(base) + 1), np.bool_)
        self._has_row[self._in_base], is_kept[self._in_base[driving.kept]] = True, True
        self._rejected_upstream, untied = rejected_upstream(self.job, sources, queried, read, key_columns(base))
        untied[""] = int(np.count_nonzero(driving.kept & driving.incomplete & (self._in_base < 0)))
        # A row that has been without a key since the full run is no entity that was delivered.
        known = self._untied_before()
        self._untied, self._in_doubt = untied & known, bool(untied - known)
        lacks_row = ~self._has_row[:-1]
        self._gone = ~is_kept[:-1] & ~(lacks_row & (self._rejected_upstream | self._in_doubt))
        self._newly_gone = self._gone & ~(self.job.spec.keeps_deleted & (numbers(base, "state") == State.KEPT))

    def _untied_before(self) -> Untied:
        if self.chain.base.result.delta is None:
            return untied_in(self.chain.base)
        return Untied(json.loads(read_table(self.chain.base.audit.holdings).schema.metadata[_UNTIED]))

    def problems(self, read: Mapping[str, int], *, confirmed: bool) -> list[str]:
        """Those of the deletes, before anything is written."""
        spec, gone, total = self.job.spec, int(self._gone.sum()), len(self.base)
        first = self._shown(np.flatnonzero(self._gone)[:3])
        which = f"{gone:,} of the {total:,} entities in the base {'is' if gone == 1 else 'are'} gone or filtered now"
        which += f" ({', '.join(first)}{', ...' * (gone > 3)})" if first and not self.schema.has_sensitive_key else ""
        found = []
        if gone and not (spec.deleted or spec.keeps_deleted or self._merges):
            remedy = "Add `deleted` with the entries to write for each, or `deleted: none` if the target keeps them."
            found.append(f"{spec.place}: {which}, and the mapping has no `deleted`. {remedy}")
        if not (confirmed or spec.keeps_deleted) and is_suspicious(gone, total, least=5):
            found.append(f"{which}, so the delta would delete {gone / total:.0%} of it. {_CUT_EXTRACT}")
        before, driving = self.chain.base.result.sources, self.schema.name
        remaining = min(read[driving] / max(before[self.chain.base.driving].read, 1), 1)
        for name in [name for name in read if name in before and name != driving and not (confirmed or found)]:
            then = before[name].read
            if is_suspicious(int(then * remaining) - read[name], then, least=20) and then - read[name] > 5:
                found.append(
                    f"{name} has {read[name]:,} rows, where the base had {then:,}, so the delta would delete"
                    f" the records of the others. {_CUT_EXTRACT}"
                )
        return found

    @property
    def _merges(self) -> bool:
        return self.job.spec.deleted is not None and any(str(target.existing) == "merge" for target in self.job.targets)

    def prepare(self, partitions: Partitions) -> tuple[Partitions, DeltaSetup]:
        """The slices with those of the deleted entities, and what workers need."""
        base, program, found = self.base, self.job.program, self._in_base
        mapping, folder = self.job.mapping, partitions.folder
        compared, plain = compared_bytes(mapping), compared_bytes(mapping, with_change=False)
        setup = DeltaSetup(
            folder / "base.npy",
            folder / "deleted.arrow",
            compared,
            None if plain == compared else plain,
            len(balances_of(program)),
        )
        must_go = np.append(is_true(single(base["resend"])), True)[found]
        np.save(setup.base_rows, np.stack([found >= 0, must_go, np.append(numbers(base, "digest"), 0)[found]], axis=1))
        self._deleted = base.slice(0, 0)
        if program.deleted is None or not self._gone.any():
            return partitions, setup
        rows = deleted_rows(program, self.chain, base.filter(to_arrow(self._gone)))
        save_table(rows, setup.deleted_rows)
        self._deleted, size = rows.select(base.column_names), partitions.size
        slices = [Slice(program.deleted.number, first, min(first + size, 0)) for first in range(-len(rows), 0, size)]
        return replace(partitions, slices=[*slices, *partitions.slices]), setup

    def finish(self, ledger: Ledger, result: RunResult) -> list[str]:
        """Notes what the target will hold, and gives the problems of the proof."""
        assert isinstance(ledger, DeltaLedger)
        base, audit = self.base, self.audit
        rows, digests, records, goes, plain = (
            np.concatenate(
                [
                    np.empty(0, np.bool_ if name == "goes" else np.int64),
                    *(getattr(each, name) for each in ledger.comparisons),
                ]
            )
            for name in ("rows", "digests", "records", "goes", "plain_digests")
        )
        before, keys = self._in_base[rows], [take(values, rows[goes]) for values in self._keys]
        empty = np.logical_or.reduce([~is_valid(take(values, rows)) for values in self._keys])
        if len(np.unique(find_keys(*[[take(values, rows[empty]) for values in self._keys]] * 2))) < empty.sum():
            return [
                f"several written rows of {self.schema.name} have an empty key, so no delta can tell them apart."
                " Reject them with a check."
            ]
        is_written, removed = np.zeros((2, len(base) + 1), np.bool_)
        is_written[before], removed[before[goes]] = True, True
        kept = self._gone & (not len(self._deleted))
        held, removed = ~is_written[:-1] & ~self._gone, removed[:-1] | (self._gone & ~kept)

        places = len(self._deleted) + np.arange(len(keys[0]))
        sent = holdings_table(len(self.chain.runs), places, digests[goes], records[goes], keys)
        staying = with_column(base, "state", to_arrow(np.select([held, kept], [State.HELD, State.KEPT], State.CURRENT)))
        notes = {
            f"{REFUSALS_TAKEN} {n}".encode(): each.astype("<i8").tobytes() for n, each in enumerate(self.chain.refused)
        }
        after = pa.concat_tables([staying.filter(to_arrow(~removed)), sent])
        save_table(
            after.replace_schema_metadata(notes | {_UNTIED: json.dumps(self._untied, sort_keys=True).encode()}),
            audit.holdings,
        )
        changes = self._changes(before[goes], keys, plain)
        save_table(changes, audit.changes)

        new = int(np.count_nonzero(before < 0))
        waiting = [as_type(old, now.type) for old, now in zip(self._waiting, keys, strict=True)]
        result.delta = delta = Delta(
            earlier=self.chain.described(self.folder.path),
            new=new,
            changed=len(sent) - new,
            deleted=int(self._newly_gone.sum()),
            held=int(held.sum()),
            unchanged=int(np.count_nonzero(~goes)),
            resent=int(np.count_nonzero(find_keys(key_columns(changes), waiting) >= 0)),
            kept=int(kept.sum()) if self.job.spec.keeps_deleted else None,
            proofs=[
                proof_of(
                    None, numbers(base, "records"), removed, held | kept, int(records[goes].sum()), int(records.sum())
                )
            ],
        )
        for number, (recorded, full) in enumerate(zip(result.reconciliations, ledger.full_amounts, strict=True)):
            if number in self._amounts:
                delta.proofs.append(
                    proof_of(recorded.name, self._amounts[number], removed, held | kept, recorded.target, full)
                )
            else:
                delta.unproved.append(recorded.name)
        if held.any():
            self._list_held(np.flatnonzero(held))
        return [
            f"the base with the delta applied has {each.applied:f} {f'as `{each.name}`' if each.name else 'records'},"
            f" where a full run has {each.full:f} and {each.held:f} is held. Make a full run."
            for each in delta.proofs
            if not each
        ]

    def _changes(self, before: Indexes, keys: list[pa.Array], digests: Indexes) -> pa.Table:
        """For each entity of the delta's files, in order."""
        replaced = self.base.take(to_arrow(before, before >= 0))
        for place, values in enumerate(keys):
            replaced = with_column(replaced, f"key_{place}", values)
        deleted = len(self._deleted)
        kinds = take(texts(["I", "U", "D"]), np.append(np.full(deleted, 2), before >= 0))
        written = pa.concat_arrays([pa.nulls(deleted, pa.int64()), to_arrow(digests)])
        changes = pa.concat_tables([self._deleted, replaced]).replace_schema_metadata()
        return changes.append_column("change", kinds).append_column("written", written)

    def _shown(self, entities: Indexes) -> list[str]:
        """The keys of these entities of the base."""
        columns = [format_values(take(values, entities)) for values in key_columns(self.base)]
        return [masked("|".join(parts), self.schema.has_sensitive_key) for parts in zip(*columns, strict=True)]

    def _list_held(self, held: Indexes) -> None:
        rows = np.full(len(self.base) + 1, -1)
        rows[self._in_base] = np.arange(len(self._in_base))
        reasons = np.select(
            [self._has_row[held], self._rejected_upstream[held]],
            ["is rejected now: see rejects.csv", "is rejected now, by a query or an earlier step"],
            "has no row now, but may be a rejected row whose key is unknown: repair that row",
        )
        folders = [run.folder.path.resolve().name for run in self.chain.runs]
        lines = zip(
            self._shown(held), rows[held].tolist(), reasons, numbers(self.base, "run")[held].tolist(), strict=True
        )
        listed = [
            (as_text(self.schema.name), as_text(key), row + 1 or "", why, as_text(folders[run]))
            for key, row, why, run in lines
        ]
        with self.folder.writing(self.folder.held) as partial:
            partial.write_bytes(csv_lines([("source", "key", "row", "reason", "delivered_by"), *listed]))
