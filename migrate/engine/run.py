"""A run from start to end: extract, stage, evaluate and write, add headers and trailers, deliver."""

import errno
import logging
import shutil
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import duckdb
import pyarrow as pa

from migrate.compiler import Program
from migrate.core import VERSION, MigrateError, Place, cores, masking_quotes, sha256, was_written_since
from migrate.database import first_line
from migrate.engine import resuming
from migrate.engine.accounting import (
    Ledger,
    QueriedRows,
    keep_description,
    keep_rejected_rows,
    shown_parameter,
)
from migrate.engine.budget import Budget, is_small
from migrate.engine.coordinator import Coordinator
from migrate.engine.output import EntitiesRefused, LoadFiles, RefusedRows, committed_tables, deliver, expected_files
from migrate.engine.partitions import Partitions
from migrate.engine.projection import MAIN_STAGE
from migrate.engine.rehearsal import why_a_rehearsal
from migrate.engine.staging import Staging, audit_files_of, extract, lasting_copies, refuse_filtered_survivors
from migrate.engine.timeline import Progress, Timeline
from migrate.engine.workers import TaskQueue, Worker, local_workers, tasks
from migrate.runtime import Job, RuntimeContext, SqlRunner, TooBig, loops_to_compile, with_machine_code
from migrate.sources import Source
from migrate.store import Journal, RunFolder, RunResult
from migrate.targets import TARGET_KINDS

if TYPE_CHECKING:
    from migrate.audit import RunChain
    from migrate.engine.delta import DeltaRun

UNFINISHED = "The run has not finished. If it is no longer going, continue it with --resume."

log = logging.getLogger("migrate")


@dataclass(frozen=True)
class RunSettings:
    workers: int | None = None
    memory: int | None = None
    limit: int | None = None
    resume: bool = False
    keep_snapshot: bool = False  # the snapshot that the run reads is in its own folder
    pool: list[Worker] | None = None  # workers that are running already, in the place of the run's own
    progress: Progress | None = None
    budget: Budget | None = None  # in the place of `memory` and `workers`, where the pool is shared or elsewhere
    since: "RunChain | None" = None  # the caller has checked that the mapping can follow it
    confirm_deletes: bool = False
    final: bool = False  # the caller has refused a rehearsal
    rehearsed_inputs: tuple[str, ...] = ()  # the steps that it reads, and that are rehearsals
    any_rejects: bool = False  # for a step that reads what --limit has cut short, and so finds parents missing
    sample: Callable[[Partitions], Partitions] | None = None  # for `bench`: only these are written, and none delivered


def run_job(job: Job, folder: RunFolder, settings: RunSettings, began: float) -> RunResult:
    """The caller has claimed the folder. Raises MigrateError only before the run has changed anything there."""
    run = _Run(job, folder, settings, began)
    earlier = folder.earlier() if settings.resume else None
    if earlier is not None and earlier.fingerprint:
        now = run.result.fingerprint | resuming.of_files(run.checksums())
        resuming.refuse_changes(earlier.fingerprint, now, folder)
        if earlier and not job.has_frames and resuming.is_intact(earlier):
            log.info("the run had finished already")
            return earlier.model_copy(update={"nothing_done": True})
    return run.go(earlier if earlier is not None and earlier.fingerprint else None)


class _Run:
    def __init__(self, job: Job, folder: RunFolder, settings: RunSettings, began: float) -> None:
        self.job, self.folder, self.settings = job, folder, settings
        self.budget = settings.budget or Budget.of(settings.memory, settings.workers)
        self.audit = audit_files_of(job, folder)
        self.result = RunResult(
            folder=folder.path,
            problems=[UNFINISHED],
            version=VERSION,
            mapping=str(job.path.resolve()),
            parameters={name: shown_parameter(value) for name, value in job.parameters.items()},
            limit=settings.limit,
            rehearsal=why_a_rehearsal(job, settings.limit, settings.rehearsed_inputs),
            final=settings.final,
            max_rejects=str(job.spec.max_rejects),
            fingerprint=resuming.fingerprint(job, settings.limit, VERSION),
            python_code=job.python_code,
            started=datetime.fromtimestamp(began, UTC),
        )
        self.delta: DeltaRun | None = None
        if settings.since:
            from migrate.engine import delta

            self.delta = delta.DeltaRun(job, settings.since, folder, self.audit)
        self.result.fingerprint |= settings.since.fingerprint if settings.since else {"--since": "none"}
        self.timeline = Timeline(self.result, began, settings.progress)
        self.background = ThreadPoolExecutor(3, "migrate-background")
        self.hashing = ThreadPoolExecutor(cores(), "migrate-checksum")
        self.stamps = resuming.stamps(job)
        self._sums: dict[Path, Future[str]] = {}
        self.ledger: Ledger | None = None

    def checksums(self) -> dict[str, dict[Path, str]]:
        self._take_checksums(None)
        return resuming.file_checksums(self.job, self._sums)

    def _take_checksums(self, queue: TaskQueue | None) -> None:
        """One worker alone is better left to the rows."""
        paths = [path for path in self.stamps if path not in self._sums]
        if queue and len(queue.workers) > 1 and queue.workers[0].all_see([path.resolve() for path in paths]):
            self._sums |= {path: queue.submit("checksum", str(path), sha256, path.resolve()) for path in paths}
        else:
            self._sums |= {
                path: self.hashing.submit(self.timeline.own_task, "checksum", sha256, path) for path in paths
            }

    def go(self, earlier: RunResult | None) -> RunResult:
        result, folder = self.result, self.folder
        result.fingerprint = {**(earlier.fingerprint if earlier is not None else {}), **result.fingerprint}
        result.delivered = earlier.committed if earlier is not None else []
        emptied: Future[None] | None = None
        settled = False  # whether going on from here could change the verdict
        try:
            kept = [*folder.snapshots.glob("*/")] if self.settings.keep_snapshot else lasting_copies(self.job, folder)
            trash = folder.clear(expected_files(self.job, folder), resume=earlier is not None, kept=kept)
            emptied = self.background.submit(shutil.rmtree, trash, ignore_errors=True)
            folder.write(result)
            log.info("%s %s", "resuming" if earlier is not None else "running", self.job.path)
            with ExitStack() as stack, masking_quotes(self.job.has_sensitive_columns):
                result.problems = self._work(stack)
            settled = True
        except KeyboardInterrupt:
            result.problems = ["The run was interrupted. Continue it with --resume."]
            raise
        except (MigrateError, OSError, duckdb.Error, TooBig, MemoryError) as error:
            result.problems = explain(error)
        finally:
            result.status = "failed" if result.problems else "succeeded"
            result.problems += committed_tables(result) if result.problems else []
            if emptied:
                emptied.result()
            self._close(settled)
        return result

    def _work(self, stack: ExitStack) -> list[str]:
        """The reasons for which the run fails, if it does."""
        job, result, work = self.job, self.result, self.folder.work
        reading_base = self.background.submit(self.delta.read_base) if self.delta else None
        with self.timeline.stage("extract"):
            keep_description(job, self.audit)
            sources = extract(job, self.folder, self.budget, self.timeline, result)
        workers = self.settings.pool or stack.enter_context(local_workers(self._worker_count(sources)))
        result.workers = len(workers)
        with self.timeline.stage("partition"):
            staged = work / "staged"
            shutil.rmtree(staged, ignore_errors=True)
            staged.mkdir()
            (work / "load").mkdir(exist_ok=True)
            decoders = {name: source.decoder for name, source in sources.items()}
            program = with_machine_code(job.program, sum(source.size() for source in sources.values()))
            memory = self.budget.partition
            context = RuntimeContext(program, decoders, SqlRunner(memory), memory, entity_memory=self.budget.spare)
            queried = QueriedRows(job.query_uses, job.program, sources, self.audit)
            context = queried.with_lookups(context, staged)
            refuse_filtered_survivors(context, job.sources, sources)
            loads = [LoadFiles(context, target, work / "load", self.audit) for target in job.program.targets]
            # A resumed run must number its entities as before, so it stages as before.
            shape = Journal(work / "shape")
            size, budget = next(iter(list(shape.entries())), (None, self.budget))
            queue = stack.enter_context(TaskQueue(workers[: self.budget.stagers], self.timeline))
            with Staging(context, sources, staged, self.audit, budget, queue) as staging:
                partitions = staging.stage(size, queried, partial(self._while_sorting, queue, program))
                totals = staging.source_totals()
                keeping_links = staging.keep_links(partitions)
            context = replace(context, conflicts=staging.conflicts)
            pa.default_memory_pool().release_unused()
            self._count_sources(sources, staging.read)
            sources_known = self.background.submit(self._record_checksums)
            stack.callback(wait, [sources_known])
            if size is None:
                shape.append((partitions.size, budget))
            left_of_staging = [sources_known, *keeping_links]
            if self.settings.sample:  # these cover all rows, and the time of a sample's main stage is scaled up
                wait(left_of_staging)
        if problems := self._unexpected_counts():
            return problems
        in_delta = None
        if self.delta and reading_base:
            with self.timeline.stage("compare"):
                self.delta.match(context, sources, queried, staging.read, reading_base)
                if problems := self.delta.problems(staging.read, confirmed=self.settings.confirm_deletes):
                    return problems
                partitions, in_delta = self.delta.prepare(partitions)
        refused, sample = RefusedRows(Journal(work / "refused"), self.audit), self.settings.sample
        may_refuse = any(TARGET_KINDS[target.format].writes_tables for target in job.program.targets)
        while True:
            with self.timeline.stage(MAIN_STAGE):
                kind = self.delta.ledger_type if self.delta else Ledger
                self.ledger = kind(job.program, staging.read, totals, staged, queried)
                writing = Coordinator(loads, self.ledger, Journal(self.folder.journal), self.timeline, sources_known)
                result.resumed += writing.replay()
                slices = sample(partitions) if sample else partitions
                writing.write(refused.rejected_in(context), slices, workers, queue, self.settings.limit, in_delta)
                for task in left_of_staging:
                    task.result()
            if sample:
                return []
            with self.timeline.stage("finish"):
                stopping = None if may_refuse else self.background.submit(self._let_go, stack, partitions)
                try:
                    return self._finish(loads, self.ledger, writing, sources)
                except EntitiesRefused as error:
                    self._forget_writing(queried)
                    refused.add(error.refusals)
                    loads = [LoadFiles(context, target, work / "load", self.audit) for target in job.program.targets]
                finally:
                    if stopping:
                        stopping.result()

    def _let_go(self, workers: ExitStack, partitions: Partitions) -> None:
        """Of what is needed no longer, while the run finishes."""
        workers.close()
        partitions.delete()

    def _forget_writing(self, queried: QueriedRows) -> None:
        """The journal first, so that no moment leaves one without the files that it describes."""
        work = self.folder.work
        self.folder.journal.unlink(missing_ok=True)
        for written in [work / "load", *work.glob("records-*/"), *self.audit.folder.glob("records-*/")]:
            shutil.rmtree(written)
        (work / "load").mkdir()
        queried.forget_lookups()

    def _finish(
        self, loads: list[LoadFiles], ledger: Ledger, writing: Coordinator, sources: dict[str, Source]
    ) -> list[str]:
        result, finished = self.result, []
        ledger.close(result, self.audit)
        keep_rejected_rows(sources, result, self.audit)
        problems = [*self._too_many_rejects(), *(line for each in result.reconciliations for line in each.problems)]
        problems += self.delta.finish(ledger, result) if self.delta else []
        for load in loads:
            load.close()
            try:
                files, control_records = load.finish()
            except MigrateError as error:
                problems += explain(error)
            else:
                ledger.add_records(control_records)
                finished += [
                    (load.target, file, record) for file, record in zip(load.allocator.files, files, strict=True)
                ]
        result.records = ledger.record_counts()
        if not problems and self.job.program.step_outputs:
            from migrate.engine.output import finish_step_outputs

            finish_step_outputs(self.job.program, writing.parts, loads, self.folder)
        if not problems:
            deliver(self.job, self.folder, finished, result)
        return problems

    def _worker_count(self, sources: dict[str, Source]) -> int:
        small = is_small(sum(source.size() for source in sources.values()), self.settings.limit)
        return 1 if self.settings.workers is None and small else self.budget.workers

    def _while_sorting(self, queue: TaskQueue, program: Program, entities: int) -> None:
        """The workers take checksums. They compile the rules too, where each is sure to have rows enough for that."""
        self._take_checksums(queue)
        limit = entities if self.settings.limit is None else self.settings.limit
        if loops := loops_to_compile(program, min(entities, limit) // self.result.workers):
            for _ in queue.workers:
                queue.submit("warm-up", "compiling the rules", tasks.warm_up, loops)

    def _count_sources(self, sources: dict[str, Source], read: dict[str, int]) -> None:
        result, now = self.result, {}
        for name, source in sources.items():
            source_ledger = result.sources[name]
            source_ledger.read = read[name] if name in read else sum(len(stored) for stored in source.stored())
            source_ledger.account = source.account()
            if not source_ledger.account.adds_up:
                raise MigrateError(f"source {name} was not all accounted for. This is a fault of migrate: report it.")
            if parts := getattr(source, "parts", None):
                source_ledger.checksums = {f"snapshot/{name}/{part.file}": part.sha256 for part in parts}
                now[f"the rows of source {name}"] = resuming.of_parts(part.sha256 for part in parts)
        self._refuse_changed_files()
        resuming.refuse_changes(result.fingerprint, now, self.folder)
        result.fingerprint |= now

    def _record_checksums(self) -> None:
        """The rules do not wait for them."""
        result, checksums = self.result, self.checksums()
        self._refuse_changed_files()
        for name, sums in checksums.items():
            source_ledger = result.sources[name]
            source_ledger.checksums = {
                str(path.resolve()): code for path, code in sums.items()
            } | source_ledger.checksums
        result.fingerprint |= resuming.of_files(checksums)
        self.folder.write(result)

    def _refuse_changed_files(self) -> None:
        for path in [path for path, stamp in self.stamps.items() if was_written_since(path, stamp)]:
            raise MigrateError("changed while the run was reading it. Run again when it is complete.", Place(path))

    def _unexpected_counts(self) -> list[str]:
        return [
            f"{spec.place}: source {name} has {self.result.sources[name].read:,} rows,"
            f" where {spec.expect.text} is expected."
            for name, spec in self.job.spec.sources.items()
            if spec.expect and not spec.expect.allows(self.result.sources[name].read)
        ]

    def _too_many_rejects(self) -> list[str]:
        limit, driving = self.job.spec.max_rejects, self.job.program.root.rows.source
        rows = self.result.sources[driving]
        if self.settings.final and rows.rejected and rows.rejected + (rows.filtered or 0) == rows.read:
            return [f"Every row of {driving} was rejected or filtered, which --final does not pass. See rejects.csv."]
        return [
            f"{source_ledger.rejected:,} of {source_ledger.read:,} rows of {name} were rejected,"
            f" and max_rejects is {limit}. See rejects.csv."
            for name, source_ledger in self.result.sources.items()
            if source_ledger.rejected
            and not self.settings.any_rejects
            and not limit.allows(source_ledger.rejected, source_ledger.read)
        ]

    def _close(self, settled: bool) -> None:
        result, folder = self.result, self.folder
        self.hashing.shutdown(cancel_futures=True)
        self.background.shutdown(cancel_futures=True)
        try:
            if self.ledger:
                folder.publish_report(self.ledger.rejects, folder.rejects)
                if self.ledger.differences.exists():
                    folder.publish_report(self.ledger.differences, folder.differences)
            # Staged rows are made again by a resumed run, and their room may be what the report needs.
            shutil.rmtree(folder.work / "staged", ignore_errors=True)
            folder.restrict_copies()
            result.seconds = round(time.time() - self.timeline.began, 3)
            folder.write(result)
        except OSError as error:
            folder.withdraw()
            result.status, result.files, result.delivered = "failed", [], result.committed
            result.problems = result.problems or explain(error) + committed_tables(result)
            settled = False
            with suppress(OSError):
                folder.write(result)
        for problem in result.problems:
            log.info("%s", problem)
        log.info("the %s %s", "rehearsal" if result.rehearsal else "run", result.status)
        if settled:
            shutil.rmtree(folder.work, ignore_errors=True)


def explain(error: BaseException) -> list[str]:
    if isinstance(error, MigrateError):
        return str(error).split("\n")
    if isinstance(error, TooBig | MemoryError | duckdb.OutOfMemoryException):
        return ["The run ran out of memory. Raise --memory or lower --workers, and continue with --resume."]
    if isinstance(error, duckdb.Error):
        return [f"The rows could not be sorted: {first_line(error)}. Put that right, and continue with --resume."]
    if not isinstance(error, OSError):
        return [f"{type(error).__name__}: {error}. This is a fault of migrate: report it, with run.log."]
    cause = "the disk is full" if error.errno in (errno.ENOSPC, errno.EDQUOT) else error.strerror or str(error)
    where = f"{Path(error.filename)}: " if error.filename else ""
    return [f"{where}a file could not be written or read: {cause}. Put that right, and continue with --resume."]
