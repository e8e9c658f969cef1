"""The index in which a child entry's rows find their parents. Filtered parents are in it too."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, Mask, is_valid, to_arrow
from migrate.compiler import Entry, SourceRows
from migrate.core import Saved
from migrate.engine.partitions import Partitions
from migrate.runtime import (
    Evaluation,
    KeyIndex,
    RangeIndex,
    RuntimeContext,
    StagedRows,
    by_bucket,
    hashes,
    identities,
    index_of,
    spread,
)

BYTES_PER_PARENT = 96  # its key, id and entity, and its share of the hash table


@dataclass(frozen=True)
class ParentKeys:
    keys: pa.Array
    entities: Indexes
    ids: Indexes


@dataclass(frozen=True)
class Share:
    """Parents that do not fit in memory are taken a share at a time, each with a pass over the children."""

    number: int
    among: int

    def holds(self, context: RuntimeContext, keys: pa.Array) -> Mask:
        if self.among == 1 or not len(keys):
            return np.ones(len(keys), np.bool_)
        found: Mask = spread(hashes(context, [keys]), self.among) == self.number
        return found


@dataclass(frozen=True)
class Parents:
    """A key goes by the first parent that has it."""

    index: KeyIndex | RangeIndex
    links: Indexes  # each one's entity and id, side by side, since children reach for them in no order
    # Unless all keys differ: the parents in the order of their keys, and where those of each key start.
    sharing: tuple[Indexes, Indexes] | None

    def counts(self, found: Indexes) -> Indexes:
        """How many parents have each key that the index has found, or not found."""
        if self.sharing is None:
            return (found >= 0).view(np.int8)
        starts = self.sharing[1]
        return np.where(found < 0, 0, starts[found + 1] - starts[found])


def index_parents(context: RuntimeContext, parts: Iterable[ParentKeys], share: Share) -> Parents:
    keys, links = [], []
    for part in parts:
        found, own = part.keys, np.stack([part.entities, part.ids], axis=1)
        if not (wanted := is_valid(found) & share.holds(context, found)).all():
            found, own = found.filter(to_arrow(wanted)), own[wanted]
        keys.append(found if found.type == pa.int64() else found.cast(pa.large_binary()))
        links.append(own)
    index, firsts = index_of(pa.concat_arrays(keys) if keys else pa.nulls(0))
    sharing = None if (firsts == np.arange(len(firsts))).all() else by_bucket(firsts, len(firsts))
    return Parents(index, np.concatenate([np.empty((0, 2), np.int64), *links]), sharing)


def read_parent_keys(
    context: RuntimeContext, partitions: Partitions, child: int, path: Path
) -> Saved[list[ParentKeys]]:
    """A worker's task, for parents below the driving source: their keys may read the rows above them."""
    entry, found = context.program.entry(child), []
    assert entry.parent is not None and entry.parent_key is not None
    level = entry.parent.level
    for top, staged in rows_with_ancestors(entry.parent, partitions):
        survey = Evaluation(context, top, staged, keep_all=True, only=[entry.parent_key])
        entities = staged[top].entities[survey.ancestor_rows(level, top)]
        found.append(ParentKeys(survey.column(entry.parent_key, level), entities, identities(survey, level)))
    return Saved(path, found)


def rows_with_ancestors(
    entry: Entry, partitions: Partitions
) -> Iterator[tuple[SourceRows, dict[SourceRows, StagedRows]]]:
    """An entry's staged rows with all above them, a slice at a time, each with the level that they start from."""
    above = entry.chain()
    for piece in partitions.slices:
        if top := next((each for each in above if each.number == piece.top), None):
            yield top.rows, partitions.load(piece, above[: above.index(top) + 1])
