"""A plan with every step's mapping compiled, and the order that follows from what they read and write."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path
from typing import Self

from migrate.compiler import Program, StepOutput
from migrate.core import MigrateError, Mistakes, Place, UsageError, fill, nearest, sha256
from migrate.engine import StepSource, check_targets, resuming, step_output_of
from migrate.mapping import SourceSpec
from migrate.plans.items import NamedValues
from migrate.plans.steps import Expansion, Step, find_steps
from migrate.plans.tables import Copy, SharedTables, TableName, tables_written, title_of
from migrate.runtime import CrossReference, Inputs, Job, bind_without_sources, load_job
from migrate.sources import Source, is_connection, keyed, open_source
from migrate.store import RunFolder, read_plan

_STEP_OPTIONS = {"step", "record", "key", "unique", "ignore", "expect"}


class _NothingToRead(Exception):
    """A source reads a step that does not run."""


def open_plan(path: Path, inputs: Inputs, out: RunFolder, saved: RunFolder | None, resume: bool) -> "Plan":
    """For a run into `out`. `saved` is the folder that --snapshot names."""
    resumed = read_plan(out.path) if resume else None
    earlier = read_plan(saved.path) if saved else resumed
    if saved and earlier is None:
        if saved.result_file.exists():
            saved.read()  # says so if it is damaged, or from a later release
        raise UsageError("is not the folder of a plan's run, so --snapshot cannot use it.", Place(saved.path))
    known = {
        name: {label: item.values for label, item in step.items.items()}
        for name, step in (earlier.steps.items() if earlier is not None else ())
        if step.items
    }
    return Plan(path, inputs, out, saved, resumed is not None and resumed.started is not None, known)


class Plan:
    """Raises MigrateError with the mistakes of every step. Only the rows of a `for_each` are read."""

    def __init__(
        self,
        path: Path,
        inputs: Inputs,
        out: RunFolder,
        saved: RunFolder | None,
        resume: bool,
        known: Mapping[str, dict[str, NamedValues]],
    ) -> None:
        """`known` has the `for_each` rows of an earlier run."""
        self.path, self.inputs, self.out = path, inputs, out
        self._mistakes = Mistakes()
        expansion = Expansion(path, inputs.parameters, known, self._mistakes)
        self.parameters, self.steps = expansion.parameters | expansion.overrides, expansion.steps
        self.jobs: dict[Step, Job] = {}  # closed: they only describe
        self.copies: dict[Step, list[Copy]] = defaultdict(list)
        self.tables = SharedTables(out, saved, resume)
        self._writers: dict[TableName, list[Step]] = defaultdict(list)
        self._key_writers: dict[Path, list[Step]] = defaultdict(list)  # of each cross-reference file
        self._checksum = cache(sha256)  # many steps read the same files
        self._compiling: list[Step] = []
        self._faulty: dict[Step, MigrateError] = {}
        for step in self.steps:
            if step.mapping_spec and any(target.connection for target in step.mapping_spec.named_targets.values()):
                for table in tables_written(bind_without_sources(step.mapping, step.parameters)):
                    self._writers[table].append(step)
        for step in self.steps:
            with self._mistakes.collect():
                self._compile(step)
            for name in step.spec.after:
                with self._mistakes.collect(name.place, "after"):
                    step.after.update(find_steps(name, self.steps))
        self._check_given_sources()
        self._follow_cross_references()
        with self._mistakes.collect():
            self.steps = self._in_order()
        self._mistakes.raise_any()
        for step, job in self.jobs.items():
            job.program.step_outputs = list(step.step_outputs.values())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for copy in self.tables.copies.values():
            copy.source.close()

    def folder(self, step: Step) -> RunFolder:
        return replace(self.out, path=self.out.path / step.folder)

    def load(self, step: Step) -> Job:
        """A step is compiled again when its turn comes, so that its record tells of the files as they then are."""
        assert step.mapping_spec is not None
        specs = {name.upper(): spec for name, spec in step.mapping_spec.sources.items()}
        given = {
            name: data
            for name, data in self.inputs.sources.items()
            if name.upper() in specs and not (is_connection(data) and specs[name.upper()].connection)  # see _open_table
        }
        inputs = replace(
            self.inputs,
            parameters=step.parameters,
            sources=given,
            opener=lambda name, spec, folder: self._open(step, name, spec, folder),
        )
        job = load_job(step.mapping, inputs)
        job.program.step_outputs = [_step_output(job.program, *identity) for identity in step.step_outputs]
        return job

    def fingerprint(self, step: Step, limit: int | None, version: str) -> dict[str, str]:
        job = self.jobs[step]
        sums = {name: {path: self._checksum(path) for path in source.files} for name, source in job.sources.items()}
        return resuming.fingerprint(job, limit, version) | resuming.of_files(sums)

    def _compile(self, step: Step) -> None:
        if step in self._compiling:
            raise _circle([*self._compiling[self._compiling.index(step) :], step])
        if step.mapping_spec and step not in self.jobs and step not in self._faulty and not step.skipped:
            self._compiling.append(step)
            found = Mistakes()
            with (
                found.collect(step.group.place, f"step {step.group}"),
                suppress(_NothingToRead),
                self.load(step) as job,
            ):
                check_targets(job, self.folder(step))
                self.jobs[step] = job
                self._note_files(step, job)
            self._compiling.pop()
            if found.found:
                self._faulty[step] = MigrateError(found.found)
        if step in self._faulty:
            raise self._faulty[step]

    def _open(self, step: Step, name: str, spec: SourceSpec, folder: Path) -> Source | None:
        if spec.step is not None:
            return self._open_step(step, name, spec)
        if spec.connection is not None:
            return self._open_table(step, name, spec, folder)
        if spec.file:
            path = (folder / fill(spec.file)).resolve()
            for other in self.steps:
                if path.is_relative_to(self.folder(other).path.resolve()):
                    raise MigrateError(
                        f"{spec.file} is in the folder of step {other.name}. Read what that step writes as"
                        f" {{step: {other.name}, record: RECORD}}, or choose another --out."
                    )
        return None

    def _open_step(self, step: Step, name: str, spec: SourceSpec) -> Source:
        assert spec.step is not None
        spec.allow_only(_STEP_OPTIONS, "a step's records")
        if spec.record is None:
            raise MigrateError(f"needs a `record`: which of those that step {spec.step} writes.")
        named = find_steps(spec.step, self.steps)
        for writer in named:
            self._compile(writer)
        # Rows of a `for_each` that the plan allows to be skipped just add no records.
        writers = [each for each in named if not (each.skipped and each.skip_ok)] or named
        step.reads.update(writers)
        if idle := [each for each in writers if each not in self.jobs]:
            if step in self._compiling:
                step.skipped = f"it reads step {idle[0].name}, which does not run."
            raise _NothingToRead
        step_outputs = []
        for writer in writers:
            with_name = Mistakes()
            with with_name.collect(spec.record.place, f"step {writer.group}"):
                step_outputs.append(step_output_of(self.jobs[writer].program, spec.record))
            with_name.raise_any()
            if _columns(step_output := step_outputs[-1]) != _columns(step_outputs[0]):
                raise MigrateError(f"{writer.name} and {writers[0].name} give {spec.record} different columns.")
            if step in self._compiling:
                writer.step_outputs[step_output.target, step_output.layout.name] = step_output
                _note(writer.outputs, "records", f"{step_output.layout.name} of {writer.name}")
                _note(step.inputs, "records", f"{step_output.layout.name} of {writer.name}")
        whole = "/" not in spec.step
        runs = {each.name: (self.folder(each), each.values if whole else {}) for each in writers}
        source = StepSource(step_outputs[0], runs)
        return keyed(source, name, spec.options())

    def _open_table(self, step: Step, name: str, spec: SourceSpec, folder: Path) -> Source | None:
        given = {each.upper(): data for each, data in self.inputs.sources.items()}.get(name.upper())
        options = spec.options() if given is None else spec.options().model_copy(update={"connection": given})
        written = [table for table in self._writers if table.is_read_by(spec)]
        for table in written:
            step.reads.update(each for each in self._writers[table] if each.group is not step.group)
            _note(step.inputs, "table", str(table))
        if written:  # what it holds depends on when it is read, so neither a shared copy nor --snapshot will do
            return open_source(name, options, folder)
        source = self.tables.open(name, spec, options, folder)
        self.copies[step].append(source.copy)
        source.copy.follows_load |= self._follows_load(step, spec, source.copy)
        _note(step.inputs, "copy", title_of(spec))
        return source

    def _follows_load(self, step: Step, spec: SourceSpec, copy: Copy) -> bool:
        """A source may lead to a loaded table by another spelling or through a view. Then `after` says so."""
        earlier, waiting = set[Step](), [step]
        while waiting:
            for name in waiting.pop().spec.after:
                with suppress(MigrateError):  # it is reported with the plan's other mistakes
                    waiting += set(find_steps(name, self.steps)) - earlier
                    earlier.update(waiting)
        return any(
            table.may_be_read_by(spec) or (copy.source.is_derived and table.is_on(str(spec.connection)))
            for table, writers in self._writers.items()
            if earlier.intersection(writers)
        )

    def _note_files(self, step: Step, job: Job) -> None:
        for name, spec in job.spec.sources.items():
            for path in job.sources[name].files[:1] if spec.file else ():
                _note(step.inputs, "file", str(path.resolve()))
            if isinstance(source := job.sources[name], CrossReference):
                self._key_writers[source.path].append(step)
                _note(step.outputs, "file", str(source.path))
        for table, writers in self._writers.items():
            if step in writers:
                _note(step.outputs, "table", str(table))

    def _follow_cross_references(self) -> None:
        """A step that reads such a file as any other waits for those that add keys to it."""
        for step in self.jobs:
            for kind, name in step.inputs:
                key_writers = self._key_writers.get(Path(name), []) if kind == "file" else []
                step.reads.update([] if step in key_writers else key_writers)

    def _check_given_sources(self) -> None:
        declared = [str(name) for step in self.steps if step.mapping_spec for name in step.mapping_spec.sources]
        for name in self.inputs.sources:
            if name.upper() not in map(str.upper, declared):
                self._mistakes.add(f"no step has a source {name}. {nearest(name, declared)}")

    def _in_order(self) -> list[Step]:
        """As written, where the data allows. Steps that write one table or file then take turns in that order."""
        written = {step: number for number, step in enumerate(self.steps)}
        graph = TopologicalSorter({step: sorted(step.waits_for, key=written.__getitem__) for step in self.steps})
        try:
            graph.prepare()
        except CycleError as cycle:
            raise _circle(cycle.args[1][::-1]) from None
        order: list[Step] = []
        ready: list[Step] = []
        while ready := sorted([*ready, *graph.get_ready()], key=written.__getitem__):
            order.append(ready.pop(0))
            graph.done(order[-1])
        same_table = [
            {step for other, steps in self._writers.items() if other.may_be(table) for step in steps}
            for table in self._writers
        ]
        for same in [*same_table, *map(set, self._key_writers.values())]:
            turns = [step for step in order if step in same]
            for earlier, later in pairwise(turns):
                later.after_end_of.add(earlier)
        return order


def _step_output(program: Program, target: int, record: str) -> StepOutput:
    return step_output_of(program, f"{program.targets[min(target, len(program.targets) - 1)].name}.{record}")


def _columns(step_output: StepOutput) -> list[tuple[str, object]]:
    return [(column.name, column.type) for column in step_output.schema.columns]


def _note(data_sets: list[tuple[str, str]], kind: str, name: str) -> None:
    if (kind, name) not in data_sets:
        data_sets.append((kind, name))


def _circle(steps: list[Step]) -> MigrateError:
    """Told from the step that stands first in the plan, so that it reads the same wherever it was noticed."""
    start = min(range(len(steps) - 1), key=lambda place: steps[place].group.place.line or 0)
    names = [step.name for step in [*steps[start:-1], *steps[: start + 1]]]
    problem = f"the steps form a cycle: {' waits for '.join(names)}. Remove an `after`, or a source that reads a step."
    return MigrateError(problem, steps[start].group.place)
