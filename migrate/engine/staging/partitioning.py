"""Sends every source row to the partition of its entity, in bounded memory and whatever order the rows are in.

Workers read, match and regroup the rows. This process does what needs all keys at once: it sorts the driving source's,
and indexes the parents'.
"""

import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import AbstractContextManager
from dataclasses import replace
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from migrate.codec import Indexes
from migrate.compiler import Entry, Item
from migrate.core import Saved
from migrate.engine.accounting import QueriedRows, balances_of, exact_sum, keep_conflicts, kept_suspects
from migrate.engine.budget import Budget
from migrate.engine.partitions import Partitions
from migrate.engine.parts import Part, count_links
from migrate.engine.staging import linking
from migrate.engine.staging.crowds import Crowds, TooManyPairs
from migrate.engine.staging.ordering import (
    DrivingKeys,
    EntityOrder,
    entities_of,
    has_further_columns,
    read_keys,
    read_ties,
)
from migrate.engine.staging.parents import BYTES_PER_PARENT, ParentKeys, Parents, Share, index_parents, read_parent_keys
from migrate.engine.staging.portions import PORTIONS_PER_WORKER, Portion, add_up, batches_for, portions_of
from migrate.engine.workers import TaskQueue, tasks
from migrate.runtime import (
    Conflicts,
    KeptSuspect,
    KeyHashes,
    RuntimeContext,
    SqlRunner,
    StagedRows,
    Suspects,
    find_conflicts,
    kept_of_source,
    merged,
    repeated_rows,
    shares_to_search,
)
from migrate.sources import Source
from migrate.store import AuditFiles

Outcome = TypeVar("Outcome")

_MOST_SLICES_IN_A_TASK = 16


class Staging(AbstractContextManager["Staging"]):
    def __init__(
        self,
        context: RuntimeContext,
        sources: Mapping[str, Source],
        folder: Path,
        audit: AuditFiles,
        budget: Budget,
        queue: TaskQueue,
    ) -> None:
        # A task's rows are few enough, and cannot be halved as a slice's can.
        self.context = replace(context, sql=SqlRunner(sys.maxsize), memory=sys.maxsize)
        self.sources, self.folder, self.audit, self.budget, self.queue = sources, folder, audit, budget, queue
        self.program, self.root = context.program, context.program.root
        self.conflicts: Conflicts = {}
        self.read: dict[str, int] = {}
        self._portions: dict[str, list[Portion]] = {}
        self._sizes = {entry.rows.source: sources[entry.rows.source].size() for entry in self.program.source_entries}
        self._scratch = folder / "scratch"  # what is not needed once all rows are staged
        self._scratch.mkdir()
        self._setup, self._order = tasks.save_setup(self._scratch, self.context), self._scratch / "entities"
        self._keys: list[Future[tuple[Saved[list[DrivingKeys]], KeyHashes]]] = []
        self._suspects = Suspects()
        self._regrouping: list[Future[Part]] | None = None

    def stage(self, size: int | None, queried: QueriedRows, while_sorting: Callable[[int], None]) -> Partitions:
        """`size` is that of a resumed run's partitions.

        `while_sorting` is told the number of entities, and may give the workers other tasks.
        """
        order, tied = self._read_keys()
        while_sorting(count := self.read[self.root.rows.source])
        order.write(self._order)
        stored_bytes = sum(self._sizes[entry.rows.source] for entry in self.program.source_entries)
        has_lists = any(isinstance(node, Item) for node in self.program.nodes)
        size = size or self.budget.entities_per_partition(count, stored_bytes, has_lists)
        while True:
            partitions = Partitions(self.folder, size, count)
            is_unique = self.program.schemas[self.root.rows.source].unique
            self._suspects = Suspects({self.root.rows.source: tied} if is_unique else {})
            try:
                self._regroup(partitions)
                break
            except TooManyPairs as error:
                size = error.size
        kept = partial(self._kept, partitions)
        through_queries = queried.conflicts(partial(kept_of_source, self.program, kept))
        direct = find_conflicts(self.program, kept, self._suspects)
        self.conflicts = {**self.context.conflicts, **merged(through_queries, direct)}
        keep_conflicts(self.conflicts, self.audit)
        return partitions

    def keep_links(self, partitions: Partitions) -> list[Future[None]]:
        """The rules need not wait for these tasks."""
        return [
            self.queue.submit(
                "links",
                f"the links of {entry.source}",
                partitions.files(entry).keep_links,
                partitions.parts[entry.number],
                self.audit.links(entry.number),
            )
            for entry in self.program.source_entries
        ]

    def source_totals(self) -> list[Decimal | None]:
        """Of each reconciled amount, in a pass of its own. None for one that depends on the row's parent."""
        totals = [
            None
            if balance.by_parent
            else [self._submit("total", add_up, each, number) for each in self._portions[balance.rows.source]]
            for number, (_, balance) in enumerate(balances_of(self.program))
        ]
        return [None if parts is None else exact_sum(_results(parts)) for parts in totals]

    def __exit__(self, *_: object) -> None:
        tasks.forget_everywhere(self.queue.workers, self._setup)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _read_keys(self) -> tuple[EntityOrder, Indexes]:
        """Also gives the rows whose keys may be the same."""
        self._keys = [self._submit("keys", read_keys, each, self._scratch) for each in self._portions_of(self.root)]
        order = EntityOrder(self.context, self._scratch, self.budget.staging, self.budget.workers)
        for batch in self._driving_keys():
            order.add_keys(batch.order)
        tied = self._repeats(self.root, [hashed for _, hashed in _results(self._keys)])
        if has_further_columns(self.program.schemas[self.root.rows.source]):
            ties = [
                self._submit("keys", read_ties, portion, own, self._scratch)
                for portion in self._portions_of(self.root)
                if len(own := tied[slice(*np.searchsorted(tied, [portion.first, portion.first + portion.rows]))])
            ]
            for columns in (columns for saved in _results(ties) for columns in saved.read()):
                order.add_ties(*columns)
        return order, tied

    def _driving_keys(self) -> Iterator[DrivingKeys]:
        return (batch for saved, _ in _results(self._keys) for batch in saved.read())

    def _regroup(self, partitions: Partitions) -> None:
        partitions.add_entities(self.root.number, partitions.driving)
        self._regrouping = [
            self._submit("regroup", linking.regroup_driving_rows, portion, partitions.only([]), self._order)
            for portion in self._portions_of(self.root)
        ]
        for entry in self.program.source_entries[1:]:
            self._match(entry, partitions)
        self._await_driving_rows(partitions)

    def _await_driving_rows(self, partitions: Partitions) -> None:
        """Their own children need only their keys, and are matched meanwhile."""
        if self._regrouping is not None:
            partitions.add_parts(self.root, list(_results(self._regrouping)))
            self._regrouping = None

    def _match(self, entry: Entry, partitions: Partitions) -> None:
        assert entry.parent is not None
        source, parent_keys = entry.rows.source, self._parent_keys(entry, partitions)
        holder, portions = entry.parent.holder, self._portions_of(entry)
        candidates = partitions.driving if holder is self.root else count_links(partitions.runs[holder.number])
        shares = candidates * BYTES_PER_PARENT // self.budget.staging + 1
        checks_key = self.program.schemas[source].unique and source not in self._suspects.same_key
        parts: list[Part] = []
        matches: list[linking.Matched] = []
        next_id = linking.FEW_PARENTS * self.read[source]
        for share in (Share(number, shares) for number in range(shares)):
            path = self._scratch / f"parents-{entry.number}-{share.number}-{partitions.size}"
            parents, hashing = (
                Saved(path, index_parents(self.context, parent_keys(), share)),
                checks_key and not matches,
            )
            matching = linking.Matching(entry.number, self.read[source], parents, share, hashing, self._scratch)
            running = [
                self._submit("regroup", linking.match_children, portion, partitions.only([]), matching, part)
                for part, portion in enumerate(portions, len(parts))
            ]
            parts += [part for part, _ in _results(running)]
            matches += [matched for _, matched in _results(running)]
            if crowded := [rows for _, matched in _results(running) for rows in matched.crowded.values()]:
                links = self._crowds(entry, parents, crowded, partitions).links(next_id)
                parts.append(partitions.write(entry, len(parts), links))
                next_id += count_links(parts[-1].runs)
        orphans = partitions.write(entry, len(parts), linking.link_orphans(matches, partitions.next_entity))
        partitions.add_entities(entry.number, count_links(orphans.runs))
        partitions.add_parts(entry, [*parts, orphans])
        self._suspects.two_parents.setdefault(entry.number, []).extend(
            rows for matched in matches for rows in matched.two_parents
        )
        if checks_key:
            self._suspects.same_key[source] = self._repeats(entry, [each.hashes for each in matches if each.hashes])

    def _crowds(
        self, entry: Entry, parents: Saved[Parents], children: list[Saved[StagedRows]], partitions: Partitions
    ) -> Crowds:
        self._await_driving_rows(partitions)
        most_links = max(self.budget.partition // (4 * self.program.row_bytes), 1)
        crowds = Crowds(self.context, entry, parents.mapped, children, self._suspects, most_links)
        crowds.thin_out(partitions)
        return crowds

    def _parent_keys(self, entry: Entry, partitions: Partitions) -> Callable[[], Iterator[ParentKeys]]:
        """They are read again for each share."""

        def of_driving_rows() -> Iterator[ParentKeys]:
            first = 0
            for keys in (batch.for_children[entry.number] for batch in self._driving_keys()):
                entities = entities_of(self._order, first, len(keys))
                yield ParentKeys(keys, entities, entities)
                first += len(keys)

        if entry.parent is self.root:
            return of_driving_rows
        self._await_driving_rows(partitions)
        reading = [
            self._submit("keys", read_parent_keys, some, entry.number, self._scratch / f"keys-{entry.number}-{number}")
            for number, some in enumerate(self._groups(partitions))
        ]
        return lambda: (keys for saved in _results(reading) for keys in saved.read())

    def _repeats(self, entry: Entry, hashes: list[KeyHashes]) -> Indexes:
        """The rows whose hash another row has too, in order."""
        shares = shares_to_search(hashes, self.budget.partition, len(self.queue.workers))
        about = f"the keys of {entry.rows.source}"
        found = [self.queue.submit("keys", about, repeated_rows, hashes, share, shares) for share in range(shares)]
        return np.sort(np.concatenate([np.empty(0, np.int64), *_results(found)]))

    def _kept(self, partitions: Partitions, entry: Entry, suspects: Indexes) -> Iterator[KeptSuspect]:
        found = [self._submit("keys", kept_suspects, some, entry.number, suspects) for some in self._groups(partitions)]
        return (suspect for some in _results(found) for suspect in some)

    def _groups(self, partitions: Partitions) -> list[Partitions]:
        slices = partitions.slices
        step = min(len(slices) // (PORTIONS_PER_WORKER * len(self.queue.workers)) + 1, _MOST_SLICES_IN_A_TASK)
        return [partitions.only(slices[start : start + step]) for start in range(0, len(slices), step)]

    def _portions_of(self, entry: Entry) -> list[Portion]:
        if (name := entry.rows.source) not in self._portions:
            batches = batches_for(
                self.queue.workers, self.sources[name], self._scratch / f"source-{entry.number}.arrow"
            )
            self._portions[name] = portions_of(name, batches, self._sizes[name], self.budget.workers)
            self.read[name] = sum(batch.rows for batch in batches)
        return self._portions[name]

    def _submit(
        self, name: str, function: Callable[..., Outcome], rows: Portion | Partitions, *arguments: Any
    ) -> Future[Outcome]:
        about = str(rows if isinstance(rows, Portion) else rows.slices[0])
        return self.queue.submit(name, about, tasks.with_setup, self._setup, function, rows, *arguments)


def _results(futures: Iterable[Future[Outcome]]) -> Iterator[Outcome]:
    return (future.result() for future in futures)
