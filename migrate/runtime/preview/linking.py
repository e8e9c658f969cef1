"""Gathers the rows of some entities, in the form in which a run's partitions hold them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes
from migrate.compiler import Entry, SourceRows
from migrate.core import MigrateError
from migrate.runtime.conflicts import KeptSuspect, Suspects, find_conflicts, kept_in, kept_of_source, merged
from migrate.runtime.context import Conflicts, RuntimeContext
from migrate.runtime.evaluation import Evaluation
from migrate.runtime.level_rows import identities
from migrate.runtime.preview.sources import PreviewSources
from migrate.runtime.row_sets import NO_ROWS, StagedRows
from migrate.runtime.sql_runner import TooBig

Staged = dict[SourceRows, StagedRows]
Outcome = TypeVar("Outcome")

_PIECE_ROWS = 10_000

# Of all the entities that hold these rows of an entry's source, and perhaps of others.
Evaluations = Callable[[Entry, Indexes], Iterable[Evaluation]]


class Linker(ABC):
    def __init__(self, sources: PreviewSources) -> None:
        self.sources, self.program = sources, sources.job.program

    def stage(self, top: Entry, rows: Indexes, entries: Iterable[Entry] | None = None) -> Staged:
        """The rows of `top` are the driving source's, or orphans. `entries` may name only some of those below it."""
        places = np.arange(len(rows))
        staged = {entry.rows: NO_ROWS for entry in top.walk() if entry.source}
        staged[top.rows] = StagedRows(self.sources.copy(top.rows.source).rows_at(rows), rows, places, places, places)
        for entry in [each for each in entries or top.walk() if each.source and each is not top]:
            survey = self.survey(top, staged, entry)
            staged[entry.rows] = self._linked(entry, survey, *self._pairs(entry, survey))
        return staged

    def _linked(self, entry: Entry, survey: Evaluation, parents: Indexes, children: Indexes) -> StagedRows:
        assert entry.parent is not None
        level, order = entry.parent.level, np.argsort(children, kind="stable")
        parents, children = parents[order], children[order]
        stored = self.sources.copy(entry.rows.source).rows_at(children)
        entities = survey.ancestor_rows(level, survey.top)[parents]
        return StagedRows(stored, children, entities, np.arange(len(children)), identities(survey, level)[parents])

    def survey(self, top: Entry, staged: Staged, entry: Entry) -> Evaluation:
        """For the keys of an entry's parents, filtered or not: their children share their fate either way."""
        assert entry.parent_key is not None
        return Evaluation(self.sources.context, top.rows, staged, keep_all=True, only=[entry.parent_key])

    def own_keys(self, entry: Entry, rows: Indexes, stored: pa.RecordBatch | None = None) -> pa.Array:
        """By which these rows of a child source find their parents."""
        assert entry.own_key is not None
        stored = self.sources.copy(entry.rows.source).rows_at(rows) if stored is None else stored
        staged = {entry.rows: StagedRows(stored, rows, rows, rows, rows)}
        return Evaluation(self.sources.context, entry.rows, staged, only=[entry.own_key]).column(
            entry.own_key, entry.rows
        )

    def with_conflicts(self, holding: Evaluations, suspects: Suspects, of_queries: Conflicts) -> RuntimeContext:
        conflicts = merged(of_queries, find_conflicts(self.program, partial(_kept, holding), suspects))
        return replace(self.sources.context, conflicts=conflicts)

    def query_conflicts(self, holding: Evaluations) -> Conflicts:
        return self.sources.queries.duplicates(partial(kept_of_source, self.program, partial(_kept, holding))).conflicts

    @abstractmethod
    def _pairs(self, entry: Entry, survey: Evaluation) -> tuple[Indexes, Indexes]:
        """Each parent, as a row of the survey, with the source row of each of its children."""


def parent_keys(survey: Evaluation, entry: Entry) -> pa.Array:
    assert entry.parent is not None and entry.parent_key is not None
    return survey.column(entry.parent_key, entry.parent.level)


def comparable(keys: pa.Array) -> pa.Array:
    return keys if keys.type == pa.int64() else keys.cast(pa.large_binary())


def in_pieces(rows: Indexes | range, work: Callable[[Indexes], Outcome], most: int = _PIECE_ROWS) -> Iterator[Outcome]:
    """A piece that would not fit in memory is halved."""
    for first in range(0, len(rows), most):
        piece = np.asarray(rows[first : first + most], np.int64)
        try:
            outcome = work(piece)
        except TooBig:
            if len(piece) == 1:
                raise MigrateError(
                    f"the entity of row {piece[0] + 1:,} is too large for a preview. Use a run."
                ) from None
            yield from in_pieces(piece, work, (len(piece) + 1) // 2)
        else:
            yield outcome


def _kept(holding: Evaluations, entry: Entry, suspects: Indexes) -> list[KeptSuspect]:
    return [kept for evaluation in holding(entry, suspects) for kept in kept_in(evaluation, entry, suspects)]
