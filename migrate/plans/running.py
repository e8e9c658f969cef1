"""Runs a plan: several steps at a time on the same workers, each as soon as what it needs has succeeded."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING

from migrate.core import VERSION, MigrateError, Mistakes, Place, UsageError
from migrate.engine import (
    UNFINISHED,
    Budget,
    RunSettings,
    explain,
    is_small,
    local_workers,
    resuming,
    shown_parameter,
    why_a_rehearsal,
)
from migrate.plans import summary
from migrate.plans.plan import Plan
from migrate.plans.steps import Step, find_steps
from migrate.runtime import Job
from migrate.sources import delete_snapshot
from migrate.store import PlanResult, RunFolder, RunResult, StepResult, limit_reason, read_plan, set_steps_aside

if TYPE_CHECKING:
    from migrate.audit import RunChain

MOST_AT_ONCE = 4
_STOPPING_SECONDS = 3  # for interrupted steps to record how far they came

# Runs one compiled mapping in its folder, with its report.
RunStep = Callable[[Job, RunFolder, RunSettings, float], RunResult]

log = logging.getLogger("migrate")


class PlanRun:
    def __init__(
        self,
        plan: Plan,
        settings: RunSettings,
        only: Sequence[str],
        run_step: RunStep,
        began: float,
        bases: Mapping[Step, "RunChain"],
    ) -> None:
        """`bases` has the run that each step of a delta follows."""
        self.bases = bases
        self.plan, self.folder, self.settings, self.run_step, self.began = plan, plan.out, settings, run_step, began
        try:
            self.selected = {step for name in only for step in find_steps(name, plan.steps)} or set(plan.steps)
        except MigrateError as error:
            raise UsageError(error.mistakes) from None
        self.result = PlanResult(
            folder=self.folder.path,
            problems=[UNFINISHED],
            version=VERSION,
            plan=str(plan.path.resolve()),
            parameters={name: shown_parameter(value) for name, value in plan.parameters.items()},
            limit=settings.limit,
            rehearsal=self._why_a_rehearsal(),
            final=settings.final,
            selected=summary.names_of(self.selected, plan.steps) if only else None,
            fingerprint={
                f"{what} in step {step.name}": code
                for step, job in plan.jobs.items()
                for what, code in resuming.places(job).items()
            },
            python_code=list(dict.fromkeys(code for job in plan.jobs.values() for code in job.python_code)),
            steps={},
            started=datetime.fromtimestamp(began, UTC),
        )
        self.states = {step: self._not_started(step) for step in plan.steps}
        self._due: set[Step] = set()
        self._outdated: set[Step] = set()  # those that read what a due step writes, directly or not
        self._continued: set[Step] = set()  # those that go on from what they had saved
        self._ended: SimpleQueue[tuple[Step, RunResult | BaseException]] = SimpleQueue()
        self._running: dict[Step, threading.Thread] = {}
        self._stopping = False

    def run(self) -> PlanResult:
        """The caller has claimed the folder. Raises MigrateError only before anything there has changed."""
        earlier = read_plan(self.folder.path)
        if earlier is not None and self.settings.resume:  # steps that had not begun would read the copies made then
            resuming.refuse_changes(earlier.fingerprint, self.result.fingerprint, self.folder)
            self.result.fingerprint = earlier.fingerprint | self.result.fingerprint
        self._compare_with_earlier(earlier)
        self.plan.tables.needed = {copy for step in self._due for copy in self.plan.copies[step]}
        self.result.nothing_done = self.settings.resume and not self._due
        settings, at_once = self._step_settings()
        try:
            self._set_earlier_files_aside(earlier)
            log.info("%s %s", "resuming" if self.settings.resume else "running", self.plan.path)
            with ExitStack() as stack:
                pool = settings.pool or stack.enter_context(local_workers(self.result.workers))
                stack.callback(self._stop_steps)
                self._run_steps(replace(settings, pool=pool), at_once)
            self._conclude()
        except KeyboardInterrupt:
            self.result.problems = ["The plan was interrupted. Continue it with --resume."]
            raise
        except OSError as error:
            self.result.problems = explain(error)
        finally:
            self._close()
        return self.result

    def _why_a_rehearsal(self) -> list[str]:
        reasons = [
            f"in step {s.group}, {why}" for s, job in self.plan.jobs.items() for why in why_a_rehearsal(job, None)
        ]
        limit = self.settings.limit
        return [*dict.fromkeys(reasons), *([] if limit is None else [f"{limit_reason(limit)} of each step"])]

    def _not_started(self, step: Step) -> StepResult:
        problem = step.failed or step.skipped or "it has not started."
        return StepResult(
            status="failed" if step.failed else "skipped",
            problems=[problem],
            skip_ok=bool(step.skipped) and step.skip_ok and all(each.skipped and each.skip_ok for each in step.reads),
            folder=step.folder,
            mapping=str(step.mapping.resolve()),
            values=step.values,
            waits_for=summary.names_of(step.waits_for, self.plan.steps) if step.waits_for else [],
        )

    def _compare_with_earlier(self, earlier: PlanResult | None) -> None:
        """Decides which steps run, and which keep what an earlier attempt achieved."""
        recorded, steps, mistakes = earlier.runs if earlier is not None else {}, self.plan.steps, Mistakes()
        for step in steps:
            asked, state = step in self.selected, recorded.get(step.name)
            if step not in self.plan.jobs:
                continue
            folder = self.plan.folder(step)
            # A step's folder counts only if the plan's own record says that the step began there.
            keeps = state is not None and state.started and (self.settings.resume or not asked)
            renewed = (step.reads & self._due) | (step.reads & self._outdated)
            before = folder.earlier() if keeps and not renewed else None
            if before is not None and (before or not asked or folder.journal.exists()):
                now = self.plan.fingerprint(step, self.settings.limit, VERSION)
                now |= self.bases[step].fingerprint if step in self.bases else {"--since": "none"}
                changed = resuming.changes(before.fingerprint, now)
                if changed and asked:
                    remedy = f"Run it afresh with --step {step.name}, and then resume."
                    problem = f"step {step.name} cannot be resumed: {changed} since it began. {remedy}"
                    mistakes.add(problem, Place(self.folder.path))
                elif not asked or (before and not self.plan.jobs[step].has_frames and resuming.is_intact(before)):
                    summary.copy_run(self.states[step], before)
                    if changed and before:
                        self.states[step].status = "skipped"
                        self.states[step].problems = [f"{changed} since it ran. Run it again."]
                    continue
                self._continued.add(step)
                self.states[step].started = before.started
            if asked:
                self._due.add(step)
            elif renewed:
                self._outdated.add(step)
                self.states[step].problems = [
                    f"it has not run since {', '.join(summary.names_of(renewed, steps))} did."
                ]
        for step in [step for step in self.plan.steps if step in self._due]:
            for other in sorted((step.reads | step.after) - self.selected, key=self.plan.steps.index):
                if not (state := self.states[other]):
                    why = f"{state.status}: {state.problems[0]}"
                    mistakes.add(f"step {step.name} needs step {other.name}, which is {why} Add --step {other.name}.")
        mistakes.raise_any()

    def _step_settings(self) -> tuple[RunSettings, int]:
        """The settings of each step, and how many run at once."""
        settings, jobs = self.settings, [self.plan.jobs[step] for step in self._due]
        sources = [source for job in jobs for source in job.sources.values()]
        small = not any(source.origin for source in sources) and is_small(
            sum(s.size() for s in sources), settings.limit
        )
        budget = settings.budget or Budget.of(settings.memory, settings.workers or (1 if small else None))
        self.result.workers = len(settings.pool) if settings.pool else budget.workers
        # What the caller gave, such as a connection, may not bear two threads.
        at_once = 1 if self.plan.inputs.sources else min(self.result.workers, MOST_AT_ONCE, max(self._width(), 1))
        at_once = min(at_once, budget.most_runs)
        return replace(settings, budget=budget.shared_by(at_once)), at_once

    def _width(self) -> int:
        """At most so many steps can run together: all but those along the longest chain, and one of these."""
        depths: dict[Step, int] = {}
        for step in self.plan.steps:
            depths[step] = (step in self._due) + max((depths[other] for other in step.waits_for), default=0)
        return len(self._due) - max(depths.values()) + 1

    def _set_earlier_files_aside(self, earlier: PlanResult | None) -> None:
        """Before any step starts, nothing is left under a final name that this run does not stand behind."""
        if earlier is None or earlier.started is None or not (self.settings.resume or self.result.selected):
            copies = [*self.folder.snapshots.glob("*/")]
        else:
            copies = [] if self.settings.resume else [c.folder for step in self._due for c in self.plan.copies[step]]
        for copy in [] if self.settings.keep_snapshot else copies:
            delete_snapshot(copy)
        if any(self.plan.copies.values()):
            self.folder.make(self.folder.snapshots)
        if earlier is None:  # a single mapping may have run here
            self.folder.set_aside()
        self.folder.discard([self.folder.report])
        kept = {state.folder for state in self.states.values() if state.started}
        known = [*(earlier.runs.values() if earlier is not None else ()), *self.states.values()]
        set_steps_aside(self.folder, [state.folder for state in known if state.folder not in kept])
        self._save()

    def _run_steps(self, settings: RunSettings, at_once: int) -> None:
        order = {step: number for number, step in enumerate(self.plan.steps)}
        graph = TopologicalSorter({step: step.waits_for for step in self.plan.steps})
        graph.prepare()
        ready: list[Step] = []
        while graph.is_active():
            for step in graph.get_ready():
                if step in self._due and not self._is_held_back(step):
                    ready.append(step)
                else:
                    graph.done(step)
            ready.sort(key=order.__getitem__)
            while ready and len(self._running) < at_once:
                self._start(ready.pop(0), settings)
            if self._running:
                with suppress(Empty):
                    graph.done(self._receive(timeout=0.2))

    def _is_held_back(self, step: Step) -> bool:
        if missing := [other for other in step.reads | step.after if not self.states[other]]:
            verb = "failed" if all(self.states[other].status == "failed" for other in missing) else "did not succeed"
            self.states[step].problems = [
                f"it needs {', '.join(summary.names_of(missing, self.plan.steps))}, which {verb}."
            ]
            log.info("step %s is skipped: %s", step.name, self.states[step].problems[0])
        return bool(missing)

    def _start(self, step: Step, settings: RunSettings) -> None:
        state = self.states[step]
        state.status, state.problems, state.started = "failed", [UNFINISHED], datetime.now(UTC)
        self._save()
        log.info("step %s starts", step.name)

        def progress(stage: str, done: int, total: int | None) -> None:
            if self._stopping:
                raise KeyboardInterrupt
            if self.settings.progress:
                self.settings.progress(f"step {step.name}: {stage}", done, total)

        rehearsed = [other for other in step.reads if self.states[other].rehearsal]
        own = replace(
            settings,
            resume=step in self._continued,
            keep_snapshot=False,
            progress=progress,
            any_rejects=settings.limit is not None and bool(step.reads),  # what it reads was cut short
            since=self.bases.get(step),
            rehearsed_inputs=tuple(summary.names_of(rehearsed, self.plan.steps)),
        )
        self._running[step] = threading.Thread(target=self._run_one, args=(step, own), daemon=True)
        self._running[step].start()

    def _run_one(self, step: Step, settings: RunSettings) -> None:
        began = time.time()
        try:
            with self.plan.load(step) as job:
                self._ended.put((step, self.run_step(job, self.plan.folder(step), settings, began)))
        except BaseException as error:
            self._ended.put((step, error))

    def _receive(self, timeout: float) -> Step:
        step, outcome = self._ended.get(timeout=timeout)
        state = self.states[step]
        self._running.pop(step).join()
        if isinstance(outcome, RunResult):
            summary.copy_run(state, outcome)
        else:  # whatever it was, the other steps go on
            log.info("step %s stopped", step.name, exc_info=None if isinstance(outcome, MigrateError) else outcome)
            state.problems = explain(outcome)
            state.seconds = round(time.time() - state.started.timestamp(), 3) if state.started else 0
        log.log(
            logging.INFO if state else logging.WARNING, "step %s %s in %.1f s", step.name, state.status, state.seconds
        )
        self._save()
        return step

    def _stop_steps(self) -> None:
        """Steps that still run stop when they next tell of their progress."""
        self._stopping, deadline = True, time.time() + _STOPPING_SECONDS
        for thread in self._running.values():
            with suppress(RuntimeError):  # it had not started
                thread.join(max(deadline - time.time(), 0))

    def _conclude(self) -> None:
        self.result.problems = [
            f"step {step.name} {'failed' if state.status == 'failed' else 'was skipped'}: {problem}"
            for step, state in self.states.items()
            if step in self.selected and not state
            for problem in state.problems
        ]
        failed = self.result.problems or any(state.status == "failed" for state in self.states.values())
        self.result.status = "succeeded" if all(self.states.values()) else "failed" if failed else "skipped"

    def _close(self) -> None:
        result = self.result
        result.critical_path, result.data_sets = summary.critical_path(self.states), summary.data_sets(self.states)
        try:
            self.folder.restrict_copies()
            self._save()
        except OSError as error:
            result.status, result.problems = "failed", result.problems or explain(error)
        log.info("the plan %s", "succeeded" if result else "failed")

    def _save(self) -> None:
        summary.record_steps(self.result, self.states)
        self.result.seconds = round(time.time() - self.began, 3)
        self.folder.write(self.result)
