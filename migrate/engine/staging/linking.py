"""The workers' tasks that send a portion's rows to the partitions of their entities."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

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


@dataclass
class Matched:
    """What came of one portion."""

    first_orphan: int
    orphans: int = 0
    hashes: KeyHashes | None = None  # of its own unique keys
    two_parents: list[Indexes] = field(default_factory=list)  # the rows that have several
    set_aside: list[Saved[StagedRows]] = field(default_factory=list)  # their `parents` are those of the index


def regroup_driving_rows(context: RuntimeContext, portion: Portion, partitions: Partitions, order: Path) -> Part:
    def batches() -> Iterator[Links]:
        for first, stored in portion.numbered():
            entities, places = entities_of(order, first, len(stored)), np.arange(len(stored))
            yield Links(stored, places, first + places, entities, entities, np.full(len(stored), -1))

    return partitions.write(context.program.root, portion.number, batches())


def match_children(
    context: RuntimeContext, portion: Portion, partitions: Partitions, matching: Matching, part: int, first_orphan: int
) -> tuple[Part, Matched]:
    entry, matched = context.program.entry(matching.entry), Matched(first_orphan)
    if matching.checks_key:
        matched.hashes = KeyHashes(partitions.folder / f"hashes-{entry.number}-{part}", portion.first)
    batches = _links(context, entry, portion, matching, matched, partitions.folder / f"aside-{entry.number}-{part}")
    return partitions.write(entry, part, batches), matched


def _links(
    context: RuntimeContext, entry: Entry, portion: Portion, matching: Matching, matched: Matched, aside: Path
) -> Iterator[Links]:
    assert entry.own_key is not None
    level, parents = entry.rows, matching.parents.mapped
    key = [level.columns[name] for name in context.program.schemas[level.source].key if matched.hashes]
    for batch in portion.scan(context, level, [entry.own_key, *key]):
        keys, stored, rows = batch.column(entry.own_key, level), batch.frame(level).stored, batch.staged[level].rows
        if matched.hashes:
            matched.hashes.add(hashes(context, [batch.column(column, level) for column in key]))
        places, found, ids = np.arange(len(keys)), parents.index.find(keys), rows
        if matching.share.among > 1:
            places = np.flatnonzero(matching.share.holds(context, keys))
            found, rows, ids = found[places], rows[places], rows[places]
        if parents.sharing:
            members, starts = parents.sharing
            counts = np.where(found < 0, 1, starts[found + 1] - starts[found])
            if (many := counts > FEW_PARENTS).any():
                some = StagedRows(rows_of(stored, places[many]), rows[many], rows[many], rows[many], found[many])
                matched.set_aside.append(Saved(aside.with_suffix(f".{len(matched.set_aside)}"), some))
                counts[many] = 0
            matched.two_parents += [] if entry.shared else [rows[counts > 1]]
            each, nth = places_among(counts)
            places, rows, found = places[each], rows[each], found[each]
            found, ids = (
                np.where(found < 0, -1, members.take(starts[found] + nth, mode="clip")),
                rows + nth * matching.rows,
            )
        (entities, parent_ids), alone = parents.links.take(found, axis=0).T, np.flatnonzero(found < 0)
        entities[alone] = matched.first_orphan + matched.orphans + np.arange(len(alone))
        matched.orphans += len(alone)
        yield Links(stored, places, rows, entities, ids, parent_ids)
