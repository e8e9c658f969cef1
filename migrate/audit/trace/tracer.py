"""One source row's way to its bytes or its reject, and one line's way back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.audit.deliveries import NoSuchLine
from migrate.audit.kept_sources import KeptSources
from migrate.audit.load_file import LoadReader
from migrate.audit.recorded_run import Places, RecordedRun, having, numbers, read_table
from migrate.audit.reject_lines import causes_of
from migrate.audit.trace.finding_rows import (
    LoadLine,
    RowLink,
    line_of,
    links_of,
    rows_with_key,
    trace_keys,
)
from migrate.audit.trace.query_trace import QueryTracer
from migrate.audit.trace.replay import ALL_STEPS, MOST_STEPS, UNDER_A_FILTERED_ROW, row_steps
from migrate.audit.trace.result import RecordTrace, Trace, TraceResult, TraceStep
from migrate.audit.trace.run_replay import EntityLines, RunReplay
from migrate.codec import FILL, Indexes, format_values, single, to_arrow, to_numpy
from migrate.compiler import REGISTRY, ChangeCode, FunctionCall, Program, compile_mapping, symbol_table_of
from migrate.core import MigrateError, Mistakes
from migrate.database import connect_for_types
from migrate.functions import AvailableFunctions
from migrate.mapping import rule_yaml
from migrate.runtime import Evaluation, Reject, RuntimeContext, SqlRunner, StagedRows, with_lookups
from migrate.store import LINKS, Fate

_ONLY_RECORDED = "So the rules are not shown: only what the run recorded."


class Tracer:
    def __init__(self, run: RecordedRun, functions: AvailableFunctions, scratch: Path, *, everything: bool) -> None:
        self.run, self.functions, self.scratch = run, functions, scratch
        self.most = ALL_STEPS if everything else MOST_STEPS
        # DuckDB starts on another core while the row is looked for: once to compile the rules, once to evaluate them.
        starting = ThreadPoolExecutor(1)
        starting.submit(connect_for_types)
        self._sql = SqlRunner()
        self._started = starting.submit(lambda: self._sql.database)
        starting.shutdown(wait=False)
        self.kept = KeptSources(run, list(run.inputs.sources))
        self._queries = QueryTracer(run, self.kept, self.most)
        self.result = TraceResult(notices=self.kept.notices)
        if not run.result:
            self.result.notices.append("The run failed, so it left no load file to show lines from.")

    def by_key(self, words: Sequence[str], source: str | None) -> None:
        run = self.run

        def trace(name: str, key: list[str]) -> bool:
            deleted = self._deleted_with(key) if name == run.driving else []
            has_rows = self._trace_rows(name, rows_with_key(run, name, self.kept, key))
            for entity in deleted:
                self._trace_deleted(entity)
            return has_rows or bool(deleted)

        names = [run.accounted(source)] if source else run.accounted_sources
        problems = trace_keys(words, {name: run.inputs.schema_of(name) for name in names}, run.driving, trace)
        self.result.problems += [*problems, *(() if self.result.traces else self.kept.lost.values())]

    def by_row(self, row: int, source: str | None) -> None:
        name = self.run.accounted(source or self.run.driving)
        self._trace_rows(name, np.array([row - 1]))
        if not self.result.traces:
            self.result.problems.append(f"{name} has {self.run.result.sources[name].read:,} rows, and no row {row:,}.")

    def by_line(self, number: int, file: str | None) -> None:
        try:
            line = line_of(self.run, file, number)
        except NoSuchLine as error:
            self.result.problems.append(str(error))
            return
        places = self.run.places(line.target)
        starts, ends = places["line"], places["line"] + places["lines"]
        before = np.flatnonzero((places["file"] == line.file) & (starts <= line.number))
        if len(before) and line.number < ends[before[-1]]:
            self._trace(int(places["entity"][before[-1]]), line)
        else:
            self._trace_control_record(line, places, before)

    def _trace_rows(self, name: str, rows: Indexes) -> bool:
        """Whether there are such rows. One that only queries read is followed by the rows that it went into."""
        rows = rows[(rows >= 0) & (rows < self.run.result.sources[name].read)]
        if name in self.run.inputs.entries.values():
            links = links_of(self.run, name, rows)
            for link in links[: self.most]:
                self._trace(link.entity, link)
            self.result.omitted += len(links[self.most :])
            return bool(len(rows))
        for row in rows[: self.most].tolist():
            trace, made = self._queries.forward(name, row)
            self.result.traces.append(trace)
            for query, own in made.items():
                self._trace_rows(query, own)
        self.result.omitted += len(rows[self.most :])
        return bool(len(rows))

    def _trace(self, entity: int, focus: RowLink | LoadLine) -> None:
        if entity < 0:
            self._trace_deleted(entity)
            return
        run = self.run
        links = {entry: having(run.links(entry), "entity", [entity]) for entry in run.inputs.entries}
        used = {entry: name for entry, name in run.inputs.entries.items() if len(links[entry])}
        found = {entry: self.kept.rows(name, numbers(links[entry], "row")) for entry, name in used.items()}
        stored = {entry: rows for entry, rows in found.items() if rows is not None}
        if lost := [self.kept.lost[name] for entry, name in used.items() if entry not in stored]:
            self._add_problems([*lost, _ONLY_RECORDED])
        written, limit = self._written(entity), run.result.limit
        beyond = limit is not None and entity >= limit and len(links[0])
        if not lost and self._context and not beyond:
            top = self._replayed(self._context, links, stored, written, focus)
        else:
            top = self._as_recorded(entity, links, stored, written, focus)
            top.why = f"it lies beyond --limit {limit}" if beyond else ""
        top.steps[:0] = self._queries.inputs(top)
        self.result.traces.append(Trace(top, self._causes(links)))

    def _deleted_with(self, key: list[str]) -> list[int]:
        if self.run.result.delta is None:
            return []
        places = self.run.places(0)
        deleted = places.take(np.flatnonzero(places["entity"] < 0))
        keys = zip(*(format_values(single(column)) for column in deleted.keys), strict=True)
        return [entity for entity, own in zip(deleted["entity"].tolist(), keys, strict=True) if list(own) == key]

    def _trace_deleted(self, entity: int) -> None:
        key = self.run.key_shown(self._place(0, entity))
        top = TraceStep(self.run.driving, key=key, fate="deleted", why="it was delivered, and is gone or filtered now")
        for target, own in self._written(entity).items():
            top.steps += [
                self._record(target, own.file, line, *held) for line, held in enumerate(own.lines, own.first_line)
            ]
        self.result.traces.append(Trace(top))

    def _add_problems(self, problems: list[str]) -> None:
        self.result.problems += [each for each in dict.fromkeys(problems) if each not in self.result.problems]

    @cached_property
    def _context(self) -> RuntimeContext | None:
        """None if the rules cannot be evaluated again, which is then among the problems."""
        run, sources = self.run, self.kept.sources
        if needed := self.functions.missing(run.inputs.functions):
            self._add_problems([_how_to_give(run, needed), *self.kept.lost.values(), _ONLY_RECORDED])
            return None
        self._started.result()
        program = _compile(run, self.functions)
        read = {table.source for table in program.lookups}
        read |= {node.source for node in program.nodes if isinstance(node, FunctionCall) and node.source}
        if read - sources.keys():
            self._add_problems([*self.kept.lost.values(), _ONLY_RECORDED])
            return None
        self.result.notices += self.kept.lost.values()
        decoders = {name: source.decoder for name, source in self.kept.any_rows.items()}
        conflicts = {
            batch["entry"][0].as_py(): (to_numpy(batch["row"]), batch["reason"].to_pylist())
            for batch in (read_table(run.audit.conflicts).to_batches() if run.audit.conflicts.exists() else [])
            if len(batch)
        }
        return with_lookups(RuntimeContext(program, decoders, self._sql, conflicts=conflicts), sources, self.scratch)

    def _replayed(
        self,
        context: RuntimeContext,
        links: dict[int, pa.Table],
        stored: dict[int, pa.RecordBatch],
        written: dict[int, EntityLines],
        focus: RowLink | LoadLine,
    ) -> TraceStep:
        entries = {entry.number: entry for entry in context.program.source_entries}
        top = next(entry for number, entry in entries.items() if len(links[number]))
        staged = {
            entry.rows: StagedRows(stored.get(number), *(numbers(links[number], name) for name in LINKS.names))
            for number, entry in entries.items()
        }
        evaluation = Evaluation(context, top.rows, staged)
        if self.run.result.delta and written:
            place = np.searchsorted(self.run.places(0)["entity"], staged[top.rows].entities[0])
            change = read_table(self.run.audit.changes)["change"][place]
            for node in [node for node in context.program.nodes if isinstance(node, ChangeCode)]:
                evaluation.supply(node, pa.repeat(change, evaluation.frame(node.level).size))
        replay = RunReplay(evaluation, top, self.kept.any_rows, written, self.most)
        if isinstance(focus, RowLink):
            path = replay.focus_on_row(entries[focus.entry], focus.id)
        else:
            path = replay.focus_on_line(focus.target, focus.number)
        step = replay.steps(path)
        for number, entry in entries.items() if path is None or (path.entry is top and path.with_nested) else ():
            if top in entry.chain():
                unreached = replay.unreached(entry)
                if isinstance(focus, RowLink) and path is None:
                    unreached = unreached[(staged[entry.rows].ids[unreached] == focus.id) & (number == focus.entry)]
                for each in self._rows(number, links, stored, unreached, step):
                    each.fate, each.why = "filtered", UNDER_A_FILTERED_ROW
        for each in step.walk():
            if each.source and each.row:
                [recorded] = self.run.fates(each.source, np.array([each.row - 1]))
                if recorded is Fate.UNCHANGED and each.fate == "written":
                    each.fate, each.why = "unchanged", "the target holds these records already"
                elif recorded < Fate[each.fate.upper()] or (
                    each is step and top.parent is None and self._differs_unexplained(each, recorded)
                ):
                    replay.disagreements.append(f"{each.source} row {each.row:,} was {recorded.name.lower()}")
                elif recorded > Fate[each.fate.upper()]:
                    each.why = f"the ledger counts it as {recorded.name.lower()}, for its use elsewhere"
        self.result.problems += [
            f"The rules no longer give what the run did: {each}. Has a file or a Python function changed?"
            for each in replay.disagreements[:3]
        ]
        return step

    def _differs_unexplained(self, step: TraceStep, recorded: Fate) -> bool:
        """Whether a driving row's fate differs from the ledger's, with no other use of the row to explain that."""
        return recorded != Fate[step.fate.upper()] and [*self.run.inputs.entries.values()].count(step.source) == 1

    def _as_recorded(
        self,
        entity: int,
        links: dict[int, pa.Table],
        stored: dict[int, pa.RecordBatch],
        written: dict[int, EntityLines],
        focus: RowLink | LoadLine,
    ) -> TraceStep:
        holder = TraceStep()
        for entry, table in links.items():
            self._rows(entry, links, stored, np.arange(len(table)), holder)
        top = holder.steps[0]
        top.steps, top.omitted = holder.steps[1:], holder.omitted
        if not (top.key or self.run.inputs.schema_of(self.run.driving).has_sensitive_key):
            keys = self._place(0, entity).keys
            top.key = "|".join(format_values(key.combine_chunks())[0] for key in keys if len(key))
        for target, own in written.items():
            lines = list(enumerate(own.lines, own.first_line))
            if isinstance(focus, LoadLine):
                lines = [each for each in lines if (target, each[0]) == (focus.target, focus.number)]
            top.steps += [self._record(target, own.file, line, *held) for line, held in lines[: self.most]]
            top.omitted += len(lines[self.most :])
        return top

    def _rows(
        self,
        entry: int,
        links: dict[int, pa.Table],
        stored: dict[int, pa.RecordBatch],
        which: Indexes,
        under: TraceStep,
    ) -> list[TraceStep]:
        """Adds steps that have only the rows' values and recorded fates."""
        name, shown = self.run.inputs.entries[entry], which[: self.most]
        rows, held = (
            numbers(links[entry], "row")[shown],
            stored[entry].take(to_arrow(shown)) if entry in stored else None,
        )
        fates = [fate.name.lower() for fate in self.run.fates(name, rows)]
        steps = row_steps(name, self.kept.any_rows.get(name), held, rows, fates)
        under.steps += steps
        under.omitted += len(which) - len(shown)
        return steps

    def _record(self, target: int, file: str, line: int, kind: int, content: bytes) -> TraceStep:
        protocol = self.run.protocols[target]
        layout = protocol.records[kind]
        record = RecordTrace.of(layout).found_at(file, line, content, layout, protocol.encoding)
        return TraceStep(entry=layout.name, fate="written", record=record)

    def _place(self, target: int, entity: int) -> Places:
        return Places(having(self.run.places(target).table, "entity", [entity]))

    def _written(self, entity: int) -> dict[int, EntityLines]:
        written = {}
        for target in range(len(self.run.inputs.targets) if self.run.result else 0):
            if len(place := self._place(target, entity)) and place["lines"][0]:
                load = self.run.loads(target)[place["file"][0]]
                try:
                    lines = _lines(load, *place.extent)
                    written[target] = EntityLines(load.name, int(place["line"][0]), lines)
                except MigrateError as error:
                    self.result.problems.append(str(error))
        return written

    def _causes(self, links: dict[int, pa.Table]) -> list[Reject]:
        found: list[Reject] = []
        for name in dict.fromkeys(self.run.inputs.entries.values()):
            rows = np.concatenate(
                [numbers(links[n], "row") for n, each in self.run.inputs.entries.items() if each == name]
            )
            if Fate.REJECTED in self.run.fates(name, rows):
                try:
                    found += causes_of(self.run.folder.rejects, name, rows)
                except MigrateError as error:
                    self.result.notices.append(str(error))
        return found

    def _trace_control_record(self, line: LoadLine, places: Places, before: Indexes) -> None:
        """The line is in the gap after those entities of its file."""
        assert line.load.recorded is not None
        own = places.take(np.flatnonzero(places["file"] == line.file))
        gap = [each[len(before) : len(before) + 1] for each in own.gaps(line.load.recorded)]
        kind, content = _lines(line.load, *gap)[line.number - int(gap[0][0])]
        if kind == FILL:
            self.result.traces.append(
                Trace(TraceStep(entry=f"Line {line.number}", fate="written", why="it pads the last block"))
            )
            return
        step = self._record(line.target, line.load.name, line.number, kind, content)
        step.why = "it is a header or trailer, which comes from no one source row"
        writers = [
            each for each in self.run.mapping.control_entries if each.target and each.target.number == line.target
        ]
        writers = [each for each in writers if each.layout and each.layout.name == step.entry]
        rules = {field.name: rule for field, rule in writers[0].fields.items()} if len(writers) == 1 else {}
        for each in step.record.fields if step.record else ():
            if rule := rules.get(each.name):
                each.rule = " ".join(rule.text.split()) if rule.form == "sql" else rule_yaml(rule.text, rule.form)
        self.result.traces.append(Trace(step))


def functions_for(
    run: RecordedRun, given: Mapping[str, Callable[..., Any]], files: Iterable[Path]
) -> AvailableFunctions:
    """A run's folder may be anyone's, so no file of functions is run unless the user names it."""
    mistakes, functions = Mistakes(), AvailableFunctions(REGISTRY)
    functions.add_given(given, mistakes)
    mistakes.raise_any()
    functions.run_files_again(files, run.result.python_code)
    return functions


def _how_to_give(run: RecordedRun, needed: list[str]) -> str:
    problem = f"The run used Python functions that its folder cannot keep: {', '.join(needed)}."
    if files := [each.name for each in run.result.python_code if each.kind == "file"]:
        return f"{problem} To run their code, add {' '.join(f'--python-functions {file}' for file in files)}."
    return f"{problem} Give them to migrate.trace(..., functions={{{', '.join(f'{name!r}: ...' for name in needed)}}})."


def _compile(run: RecordedRun, functions: AvailableFunctions) -> Program:
    """The release that made the run has accepted its rules, even those that are refused now."""
    mistakes = Mistakes()
    symbols = replace(symbol_table_of(run.mapping, functions, mistakes), accepted=True)
    program = compile_mapping(run.mapping, symbols, mistakes)
    mistakes.raise_any()
    return program


def _lines(load: LoadReader, *extent: Indexes) -> list[tuple[int, bytes]]:
    chunk = load.ranges(*extent)
    data = chunk.data.tobytes()
    spans = zip(chunk.types.tolist(), chunk.starts.tolist(), chunk.lengths.tolist(), strict=True)
    return [(kind, data[start : start + length]) for kind, start, length in spans]
