"""The main stage of a run: every slice evaluated and written, and each finished slice noted for --resume."""

import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import Any

import numpy as np

from migrate.codec import to_numpy
from migrate.core import MigrateError
from migrate.engine.accounting import Ledger
from migrate.engine.outcomes import DeltaSetup, Placement, SliceResult, WriteResult
from migrate.engine.output import GroupCounter, LoadFiles
from migrate.engine.partitions import Partitions, Slice
from migrate.engine.projection import MAIN_STAGE
from migrate.engine.resuming import AFRESH
from migrate.engine.slice_evaluation import WorkerSetup
from migrate.engine.timeline import Timeline
from migrate.engine.workers import Schedule, TaskQueue, Work, Worker, tasks
from migrate.runtime import RuntimeContext
from migrate.store import Journal

_MOST_WAITING_CHECKPOINTS = 32


class Coordinator:
    def __init__(
        self, loads: list[LoadFiles], ledger: Ledger, journal: Journal, timeline: Timeline, sources_known: Future[None]
    ) -> None:
        """`sources_known` ends once run.json has the sources' checksums, without which no slice may be taken over."""
        self.sources_known = sources_known
        self.loads, self.ledger, self.journal, self.timeline = loads, ledger, journal, timeline
        self.parts: list[list[Any]] = []  # of each slice that wrote records, for later steps of a plan
        self._groups = GroupCounter()
        self._reached = -sys.maxsize  # the entity that the finished slices end before
        self._broken = False

    def replay(self) -> int:
        """Takes over the slices that an earlier attempt finished, and says how many they are."""
        count = 0
        for count, (piece, evaluated, tally, evidence) in enumerate(self.journal.entries(), 1):  # noqa: B007
            placements = self._allocate(evaluated)
            self._note(piece, evaluated, placements, tally)
            if self._evidence(evaluated, placements) != evidence:
                raise MigrateError(f"the unfinished load file has changed since {piece} were written. {AFRESH}")
        return count

    def write(
        self,
        context: RuntimeContext,
        partitions: Partitions,
        workers: list[Worker],
        staging: TaskQueue,
        limit: int | None,
        delta: DeltaSetup | None = None,
    ) -> None:
        setup = tasks.save_setup(
            partitions.folder, WorkerSetup(context, partitions, self.ledger.queried.watched, delta)
        )
        total = sum(len(piece) for piece in partitions.slices)
        done = total - sum(len(work.piece) for work in self._remaining(partitions, limit))
        works = self._remaining(partitions, limit)  # no list, which would keep every outcome to the end
        checkpoints: deque[Future[None]] = deque()
        finished = Schedule(setup, workers, self._allocate, self.timeline, staging.occupied()).finished(works)
        # A file's SHA-256 cannot be shared out, and limits a run with many cores. So its thread does nothing else.
        hashing, committing = ThreadPoolExecutor(1, "migrate-hash"), ThreadPoolExecutor(1, "migrate-commit")
        with hashing, committing, closing(finished):
            for work in finished:
                assert work.evaluated and work.write_result and work.placements is not None
                self._note(work.piece, work.evaluated, work.placements, work.write_result)
                evidence = hashing.submit(
                    self.timeline.own_task, "hash", self._evidence, work.evaluated, work.placements
                )
                checkpoints.append(committing.submit(self.timeline.own_task, "flush", self._commit, work, evidence))
                while checkpoints and (checkpoints[0].done() or len(checkpoints) > _MOST_WAITING_CHECKPOINTS):
                    checkpoints.popleft().result()
                done += len(work.piece)
                self.timeline.progress(MAIN_STAGE, done, total)
            for future in checkpoints:
                future.result()

    def _remaining(self, partitions: Partitions, limit: int | None) -> Iterator[Work]:
        for piece in partitions.slices:
            first = max(piece.first, self._reached)
            cut = piece.end if limit is None or piece.top else min(max(limit, first), piece.end)
            if first < cut:
                yield Work(Slice(piece.top, first, cut))
            if max(first, cut) < piece.end:
                yield Work(Slice(piece.top, cut, piece.end), passed_over=True)

    def _allocate(self, evaluated: SliceResult) -> list[Placement]:
        if (written := evaluated.written) is None:
            return []
        if written.entities[0] >= 0:
            groups = self._groups.number(written)
        else:  # deleted entities come with the numbers of their groups
            groups = to_numpy(written.groups[0]) if written.groups else np.zeros(len(written.entities), np.int64)
        return [load.allocator.place(written, groups) for load in self.loads]

    def _note(self, piece: Slice, evaluated: SliceResult, placements: list[Placement], tally: WriteResult) -> None:
        self._reached = piece.end
        self.ledger.add(evaluated)
        self.ledger.add_records(tally)
        if parts := evaluated.comparison.parts if evaluated.comparison else tally.parts:
            self.parts.append(parts)
        if evaluated.written:
            for load, placement in zip(self.loads, placements, strict=True):
                load.note(evaluated.written, placement, tally)

    def _evidence(self, evaluated: SliceResult, placements: list[Placement]) -> list[object]:
        pairs = zip(self.loads, placements, strict=False)
        return [load.evidence(evaluated.written, placement) for load, placement in pairs if evaluated.written]

    def _commit(self, work: Work, evidence: Future[list[object]]) -> None:
        """The journal must have no gaps, so once one slice fails to go into it, none may follow."""
        if not self._broken:
            self._broken = True
            self.sources_known.result()
            for load, placement in zip(self.loads, work.placements or (), strict=False):
                load.flush(placement)
            self.journal.append((work.piece, work.evaluated, work.write_result, evidence.result()))
            self._broken = False
