"""The workers' tasks that send a portion's rows to the partitions of their entities."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes
from migrate.compiler import Entry
from migrate.core import Saved
from migrate.engine.partitions import Links, Partitions
from migrate.engine.parts import Part
from migrate.engine.staging.ordering import entities_of
from migrate.engine.staging.parents import Parents, Share
from migrate.engine.staging.portions import Portion
from migrate.runtime import KeyHashes, RuntimeContext, StagedRows, hashes, places_among, rows_of

FEW_PARENTS = 3  # so few get every child of their key. The children of more are set aside, to be linked together


@dataclass(frozen=True)
class Matching:
    """What all portions of a child source have in common."""

    entry: int
    rows: int  # in the source
    parents: Saved[Parents]
    share: Share
    checks_key: bool
    folder: Path  # for scratch files


@dataclass
class Matched:
    """What came of one portion."""

    hashes: KeyHashes | None = None  # of its own unique keys
    two_parents: list[Indexes] = field(default_factory=list)  # the rows that have several
    # Rows that are set aside, by the first row of their batch. Their `parents` are those of the index.
    orphans: dict[int, Saved[StagedRows]] = field(default_factory=dict)
    crowded: dict[int, Saved[StagedRows]] = field(default_factory=dict)


def regroup_driving_rows(context: RuntimeContext, portion: Portion, partitions: Partitions, order: Path) -> Part:
    def batches() -> Iterator[Links]:
        for first, stored in portion.numbered():
            entities, places = entities_of(order, first, len(stored)), np.arange(len(stored))
            yield Links(stored, places, first + places, entities, entities, np.full(len(stored), -1))

    return partitions.write(context.program.root, portion.number, batches())


def match_children(
    context: RuntimeContext, portion: Portion, partitions: Partitions, matching: Matching, part: int
) -> tuple[Part, Matched]:
    entry, matched = context.program.entry(matching.entry), Matched()
    if matching.checks_key:
        matched.hashes = KeyHashes(matching.folder / f"hashes-{entry.number}-{part}", portion.first)
    return partitions.write(entry, part, _links(context, entry, portion, matching, matched)), matched


def link_orphans(matches: list[Matched], first_entity: int) -> Iterator[Links]:
    """Each is an entity. They are numbered in the order of the source, whichever share found them."""
    for batch in sorted({batch for matched in matches for batch in matched.orphans}):
        found = [matched.orphans[batch].read() for matched in matches if batch in matched.orphans]
        rows = np.concatenate([each.rows for each in found])
        stored, places = pa.concat_batches([each.stored for each in found]), np.argsort(rows)
        yield Links(
            stored, places, rows[places], first_entity + np.arange(len(rows)), rows[places], np.full_like(rows, -1)
        )
        first_entity += len(rows)


def _links(
    context: RuntimeContext, entry: Entry, portion: Portion, matching: Matching, matched: Matched
) -> Iterator[Links]:
    assert entry.own_key is not None
    level, parents = entry.rows, matching.parents.mapped
    key = [level.columns[name] for name in context.program.schemas[level.source].key if matched.hashes]
    for batch in portion.scan(context, level, [entry.own_key, *key]):
        keys, staged = batch.column(entry.own_key, level), batch.staged[level]
        if matched.hashes:
            matched.hashes.add(hashes(context, [batch.column(column, level) for column in key]))
        first, found, own = int(staged.rows[0]), parents.index.find(keys), matching.share.holds(context, keys)
        counts = parents.counts(found)
        for name, kept, chosen in (
            ("orphans", matched.orphans, counts == 0),
            ("crowded", matched.crowded, counts > FEW_PARENTS),
        ):
            if len(places := np.flatnonzero(own & chosen)):
                rows, path = first + places, matching.folder / f"{name}-{entry.number}-{matching.share.number}-{first}"
                kept[first] = Saved(path, StagedRows(rows_of(staged.stored, places), rows, rows, rows, found[places]))
                own &= ~chosen
        places = np.flatnonzero(own)
        found, ids = found[places], (rows := first + places)
        if parents.sharing:
            matched.two_parents += [] if entry.shared else [rows[counts[places] > 1]]
            (members, starts), (each, nth) = parents.sharing, places_among(counts[places])
            places, rows, found = places[each], rows[each], members[starts[found[each]] + nth]
            ids = rows + nth * matching.rows
        entities, parent_ids = parents.links.take(found, axis=0).T
        yield Links(staged.stored, places, rows, entities, ids, parent_ids)
