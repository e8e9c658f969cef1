"""Sends every source row to the partition of its entity, in bounded memory and whatever order the rows are in."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec.arrays import Indexes, is_valid, to_arrow
from migrate.engine.budget import Budget
from migrate.engine.conflicts import find_conflicts, keep_conflicts
from migrate.engine.ordering import EntityOrder
from migrate.engine.partitions import Links, Partitions
from migrate.engine.scan import Repeats, hashes, numbered, scan, spread
from migrate.rules.nodes import Item, SourceLevel
from migrate.rules.program import Entry
from migrate.rules.runtime.evaluation import Evaluation
from migrate.rules.runtime.frames import Staged, identities
from migrate.rules.runtime.indexes import KeyIndex, RangeIndex, by_bucket, index_of, places_among
from migrate.rules.runtime.workbench import Workbench
from migrate.sources.source import Source
from migrate.store.audit_files import AuditFiles

_BYTES_PER_PARENT = 96  # its key, id and entity, and its share of the hash table


@dataclass(frozen=True)
class _Parents:
    index: KeyIndex | RangeIndex
    links: Indexes  # each one's entity and id, side by side, since children reach for them in no order
    # Where several parents have one key: the parents in the order of the first with their key, and where each starts.
    alike: tuple[Indexes, Indexes] | None


class Staging:
    def __init__(
        self, bench: Workbench, sources: Mapping[str, Source], folder: Path, audit: AuditFiles, budget: Budget
    ) -> None:
        self.bench, self.sources, self.folder, self.audit, self.budget = bench, sources, folder, audit, budget
        self.surveyor = replace(bench.unused_copy(), memory=sys.maxsize)
        self.read: dict[str, int] = {}
        self._links: dict[int, int] = {}
        self._same_key: dict[str, Indexes] = {}  # by source: rows that may share a unique key
        self._two_parents: dict[int, list[Indexes]] = {}
        self.order = EntityOrder(bench, sources[bench.program.root.rows.source], folder, budget.staging, budget.workers)

    def stage(self, size: int | None) -> Partitions:
        """`size` is that of a resumed run's partitions."""
        root, *children = self.bench.program.source_entries
        source, order = self.sources[root.rows.source], self.order
        self.read[source.schema.name] = self._links[root.number] = order.count
        if source.schema.unique:
            self._same_key[source.schema.name] = order.tied
        stored_bytes = sum(self.sources[entry.rows.source].size() for entry in [root, *children])
        has_lists = any(isinstance(node, Item) for node in self.bench.program.nodes)
        size = size or self.budget.entities_per_partition(order.count, stored_bytes, has_lists)
        partitions = Partitions(self.folder, self.audit, size, self.budget.partition // 4)
        partitions.add(root.number, order.count)
        partitions.write(root, self._driving_rows(source))
        for entry in children:
            partitions.write(entry, self._child_rows(entry, partitions))
        two_parents = {entry: np.concatenate(rows) for entry, rows in self._two_parents.items()}
        self.bench.conflicts.update(find_conflicts(self.surveyor, partitions, self._same_key, two_parents))
        keep_conflicts(self.bench.conflicts, self.audit)
        return partitions

    def _driving_rows(self, source: Source) -> Iterator[Links]:
        entity_of = self.order.entities()
        for first, stored in numbered(source):
            entities = np.array(entity_of[first : first + len(stored)])
            rows = np.arange(first, first + len(stored))
            yield Links(stored, first, rows, entities, entities, np.full(len(stored), -1))

    def _child_rows(self, entry: Entry, partitions: Partitions) -> Iterator[Links]:
        """Parents that do not fit in memory are taken a share at a time, each with a pass over the children."""
        assert entry.parent is not None and entry.own_key is not None
        level, source = entry.rows, self.sources[entry.rows.source]
        shares = self._links[entry.parent.holder.number] * _BYTES_PER_PARENT // self.budget.staging + 1
        unique = source.schema.unique and level.source not in self._same_key
        repeats = Repeats(self.folder / "hashes", self.budget.staging) if unique else None
        key = [level.columns[name] for name in source.schema.key]
        self.read[level.source] = orphans = linked = 0
        for share in range(shares):
            parents = self._parents(entry, partitions, share, shares)
            for first, evaluation in scan(self.bench, source, level, [entry.own_key, *(key if unique else [])]):
                keys, stored = evaluation.column(entry.own_key, level), evaluation.frame(level).stored
                self.read[level.source] = first + len(keys)
                if repeats and not share:
                    repeats.add(hashes(self.bench, [evaluation.column(column, level) for column in key]))
                rows, found = np.arange(first, first + len(keys)), parents.index.find(keys)
                if shares > 1:
                    mine = spread(hashes(self.bench, [keys]), shares) == share
                    rows, found = rows[mine], found[mine]
                rows, found = self._with_every_parent(entry, parents, rows, found)
                (entities, parent_ids), alone = parents.links.take(found, axis=0).T, np.flatnonzero(found < 0)
                entities[alone] = partitions.next_entity + orphans + np.arange(len(alone))
                yield Links(stored, first, rows, entities, np.arange(linked, linked + len(rows)), parent_ids)
                orphans, linked = orphans + len(alone), linked + len(rows)
        partitions.add(entry.number, orphans)
        self._links[entry.number] = linked
        if repeats:
            self._same_key[level.source] = repeats.rows()

    def _parents(self, entry: Entry, partitions: Partitions, share: int, shares: int) -> _Parents:
        """Every row that could be a parent, filtered or not: its children share its fate either way."""
        assert entry.parent is not None and entry.parent_key is not None
        level, keys, entities, ids = entry.parent.level, [], [], []
        for top, staged in _rows_of(entry.parent, partitions):
            survey = Evaluation(self.surveyor, top, staged, keep_all=True, only=[entry.parent_key])
            found = survey.column(entry.parent_key, level)
            wanted = is_valid(found)
            if shares > 1 and len(found):
                wanted &= spread(hashes(self.bench, [found]), shares) == share
            found = found.filter(to_arrow(wanted))
            keys.append(found if found.type == pa.int64() else found.cast(pa.large_binary()))
            entities.append(staged[top].entities[survey.reach(level, top)[wanted]])
            ids.append(identities(survey, level)[wanted])
        index, firsts = index_of(pa.concat_arrays(keys) if keys else pa.nulls(0))
        alike = None if (firsts == np.arange(len(firsts))).all() else by_bucket(firsts, len(firsts))
        nobody = np.full(1, -1)  # what index -1 finds
        links = np.stack([np.concatenate([*entities, nobody]), np.concatenate([*ids, nobody])], axis=1)
        return _Parents(index, links, alike)

    def _with_every_parent(
        self, entry: Entry, parents: _Parents, rows: Indexes, found: Indexes
    ) -> tuple[Indexes, Indexes]:
        if parents.alike is None:
            return rows, found
        members, starts = parents.alike
        counts = np.where(found < 0, 1, starts[found + 1] - starts[found])
        if not entry.shared:
            self._two_parents.setdefault(entry.number, []).append(rows[counts > 1])
        each, places = places_among(counts)
        return rows[each], np.where(
            found[each] < 0, -1, members[np.minimum(starts[found[each]] + places, len(members) - 1)]
        )


def _rows_of(entry: Entry, partitions: Partitions) -> Iterator[tuple[SourceLevel, dict[SourceLevel, Staged]]]:
    """An entry's staged rows with all above them, some at a time, each with the level that they start from."""
    if entry.parent is None:  # driving rows need nothing from their partitions
        yield from ((entry.rows, {entry.rows: staged}) for staged in partitions.as_written(entry))
        return
    above = entry.chain()
    for piece in partitions.slices:
        if top := next((each for each in above if each.number == piece.top), None):
            yield top.rows, partitions.load(piece, above[: above.index(top) + 1])
