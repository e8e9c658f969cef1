"""The rows of each kind of level."""

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, is_true, is_valid, take, to_arrow, to_numpy
from migrate.compiler import ITEM_BITS, KeptRows, ListItems, RowSet, SeriesItems, SourceRows
from migrate.runtime.faults import NO_FAULTS, Faults
from migrate.runtime.indexes import added_to_parents, by_bucket, index_of, places_among, rows_of, sort_order
from migrate.runtime.node_values import NodeValues
from migrate.runtime.row_sets import Frame

MAX_ITEMS_PER_ENTITY = 1_000_000


def frame_of(evaluation: NodeValues, level: RowSet) -> Frame:
    if isinstance(level, SourceRows):
        return _source_frame(evaluation, level)
    if isinstance(level, KeptRows):
        return _kept_frame(evaluation, level)
    assert isinstance(level, ListItems | SeriesItems)
    return _list_frame(evaluation, level) if isinstance(level, ListItems) else _series_frame(evaluation, level)


def identities(evaluation: NodeValues, level: RowSet) -> Indexes:
    """What child rows call the level's rows, whichever of them `where` has kept."""
    frame = evaluation.frame(level)
    if isinstance(level, SourceRows):
        ids = evaluation.staged[level].ids
        return ids if frame.picks is None else ids[frame.picks]
    assert level.parent is not None
    above = identities(evaluation, level.parent)[frame.up]
    return above if frame.places is None else (above << ITEM_BITS) + frame.places


def _source_frame(evaluation: NodeValues, level: SourceRows) -> Frame:
    staged = evaluation.staged[level]
    if level is evaluation.top or level.parent is None:
        return Frame(len(staged.rows), stored=staged.stored)
    above = identities(evaluation, level.parent)
    parents = index_of(to_arrow(above))[0].find(to_arrow(staged.parents))
    picks, _ = by_bucket(parents, len(above))
    evaluation.spend(len(picks))
    return Frame(len(picks), parents[picks], picks, staged.stored and rows_of(staged.stored, picks))


def _kept_frame(evaluation: NodeValues, level: KeptRows) -> Frame:
    above = level.parent
    assert above is not None
    size = evaluation.frame(above).size
    if evaluation.keep_all:
        return Frame(size, np.arange(size), whole=True)
    considered, passed = np.ones(size, np.bool_), np.ones(size, np.bool_)
    for rule in level.conditions:
        assert rule.value is not None
        values = evaluation.column(rule.value, above)
        true = is_true(values)
        passed &= true
        considered &= true | ~is_valid(values) | evaluation.faults_at(rule.failure_points, above).mask(size)
    # A source's row whose `where` fails is kept, to be rejected with its children.
    kept = np.flatnonzero(considered if isinstance(above, SourceRows) else passed)
    if above is not evaluation.top and (level.order or isinstance(above, SourceRows)):
        kept = _sorted(evaluation, level, above, kept)
    whole = len(kept) == size and bool((kept[1:] > kept[:-1]).all())
    return Frame(len(kept), kept, whole=whole, considered=considered)


def _sorted(evaluation: NodeValues, level: KeptRows, above: RowSet, kept: Indexes) -> Indexes:
    frame, nodes = evaluation.frame(above), list(level.order)
    assert frame.up is not None
    schema = evaluation.context.program.schemas[above.source] if isinstance(above, SourceRows) else None
    if isinstance(above, SourceRows) and schema:
        nodes += [(above.columns[name], False) for name in schema.key]
    keys = [(take(evaluation.column(node, above), kept), descends) for node, descends in nodes]
    parents = frame.up[kept]
    if (parents[1:] != parents[:-1]).all() or (keys and _rising(parents, *keys[0])):
        return kept
    if schema and frame.stored and not (schema.unique and all(not key.null_count for key, _ in keys)):
        names = [name for name in schema.names if name not in schema.key]
        rest = evaluation.context.decoders[schema.name](frame.stored.take(to_arrow(kept)), names).values
        if schema.unique:  # duplicates keep the source's order, whether or not the slice has a key that is NULL
            is_whole = np.logical_and.reduce([is_valid(key) for key, _ in keys[len(level.order) :]])
            rest = rest.take(to_arrow(np.arange(len(kept)), ~is_whole))
        keys += [(values, False) for values in rest.columns]
    return kept[sort_order([(to_arrow(parents), False), *keys])]


def _rising(parents: Indexes, values: pa.Array, descends: bool) -> bool:
    """Child rows often arrive in the order of a number, and then need no sort."""
    if values.type != pa.int64() or values.null_count or descends:
        return False
    numbers = to_numpy(values)
    return bool(((parents[1:] != parents[:-1]) | (numbers[1:] > numbers[:-1])).all())


def _list_frame(evaluation: NodeValues, level: ListItems) -> Frame:
    assert level.parent is not None
    lists = evaluation.column(level.items, level.parent)
    ends = np.asarray(to_numpy(lists.offsets, np.int32), np.int64) if len(lists) else np.zeros(1, np.int64)
    counts, refused = _bounded(evaluation, level.parent, np.diff(ends) * is_valid(lists))
    up, places = places_among(counts)
    items = take(lists.values, added_to_parents(ends, up, places))
    return Frame(len(up), up, places=places, items=items, refused=refused)


def _series_frame(evaluation: NodeValues, level: SeriesItems) -> Frame:
    assert level.parent is not None
    columns = [evaluation.column(node, level.parent) for node in (level.first, level.bound, level.step)]
    first, bound, step = (to_numpy(values) for values in columns)
    known = is_valid(columns[0]) & is_valid(columns[1]) & is_valid(columns[2]) & (step != 0)
    # The rule has refused series that are too long, so only an empty one can wrap around here.
    if by_ones := bool((step == 1).all()):
        onward, steps = bound >= first, bound - first - (not level.inclusive)
    else:
        onward = np.where(step > 0, bound >= first, bound <= first)
        steps = (bound - first - (0 if level.inclusive else np.sign(step))) // np.where(known, step, 1)
    counts, refused = _bounded(evaluation, level.parent, (steps + 1) * (known & onward))
    up, places = places_among(counts)
    items = added_to_parents(first, up, places if by_ones else places * step[up])
    return Frame(len(up), up, places=places, items=to_arrow(items), refused=refused)


def _bounded(evaluation: NodeValues, above: RowSet, counts: Indexes) -> tuple[Indexes, Faults]:
    refused = NO_FAULTS
    if counts.sum() > MAX_ITEMS_PER_ENTITY:
        entities = evaluation.ancestor_rows(above, evaluation.top)
        totals = np.bincount(entities, counts).astype(np.int64)
        rows = np.flatnonzero(totals[entities] > MAX_ITEMS_PER_ENTITY)
        firsts = rows[np.unique(entities[rows], return_index=True)[1]]
        reason = f"items are more than the {MAX_ITEMS_PER_ENTITY:,} that one `each` may give an entity"
        refused = Faults.alike(firsts, [str(total) for total in totals[entities[firsts]]], reason)
        counts[rows] = 0
    evaluation.spend(int(counts.sum()))
    return counts, refused
