"""A mapping that stays loaded for all who look at it. It never connects to a database."""

import threading
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from migrate.api.preview import MappingPreview
from migrate.api.project.document import Document
from migrate.api.project.folder import Project
from migrate.audit import Trace, TraceStep, trace_sample
from migrate.core import MigrateError, masking_quotes
from migrate.mapping import ResolvedEntry, SourceSpec
from migrate.runtime import Inputs, Job, Reject, load_job

SAMPLE_SIZE = 1000

RowNumber = tuple[str, int]  # a source, and a row's number from 1


@dataclass(frozen=True)
class SampleCause:
    reject: Reject  # the first of its kind
    rows: list[RowNumber]  # one for each entity


@dataclass(frozen=True)
class SampleRejects:
    size: int
    rejected: int
    causes: list[SampleCause]  # the commonest first


class LoadedMapping:
    def __init__(self, project: Project, path: Path) -> None:
        self.project, self.document = project, Document(path)
        self._lock = threading.RLock()
        self._preview: MappingPreview | None = None
        self._text = ""
        self._snapshots: dict[str, Path | None] = {}

    @property
    def inputs(self) -> Inputs:
        return Inputs(saved=lambda name: self._snapshots.get(name), opener=self._refuse_host)

    @contextmanager
    def preview(self, text: str) -> Iterator[MappingPreview]:
        """Of this text in the place of the file's. Others wait until the block ends."""
        with self._lock:
            if not self._follow_files():
                self.close()
            if self._preview is None:
                self._preview = MappingPreview(load_job(self.document.path, self.inputs, text, strict=False))
            elif text != self._text or self._preview.mistakes:  # a missing file may be there now
                self._preview.edit(text)
            self._text = text
            with masking_quotes(self._preview.job.has_sensitive_columns):
                yield self._preview
            pa.default_memory_pool().release_unused()  # what building an index took

    def stamp(self) -> Hashable:
        """It changes with the mapping's file and those that it reads, and when the project gets a file or a run."""
        job, contents = self._preview and self._preview.job, self.project.contents()
        files = [*job.protocol_files, *(file for each in job.sources.values() for file in each.files)] if job else []
        runs = [f"{run}/run.json" for run in contents.runs if self._snapshots or not job]
        return self.project.stamps([self.document.path, *files, *contents.others, *contents.protocols, *runs])

    def close(self) -> None:
        if self._preview:
            self._preview.close()
        self._preview, self._snapshots = None, {}

    def _follow_files(self) -> bool:
        """False if it must be loaded anew: there is a newer snapshot, or a file that it needs has gone."""
        try:
            if self._preview:
                self._preview.refresh()
        except MigrateError:
            return False
        return all(self._snapshot(name) == used for name, used in list(self._snapshots.items()))

    def _snapshot(self, source: str) -> Path | None:
        runs = self.project.snapshots_for(self.document.path)
        return next(filter(None, (run.finished_snapshot(source) for run in runs)), None)

    def _refuse_host(self, name: str, spec: SourceSpec, _: Path) -> None:
        if spec.connection is not None or (spec.plugin is not None and spec.file is None):
            self._snapshots[name] = self._snapshot(name)
            if self._snapshots[name] is None:
                raise MigrateError(
                    "it has no snapshot yet, and a preview leaves the host alone. Start a rehearsal, which takes one."
                )


def choose_rows(preview: MappingPreview, how: str, keys: str, count: int) -> list[RowNumber]:
    """`how` is first, random, failing or key. Commas stand between keys, and | between the parts of one."""
    if how == "key":
        words = [key.strip() for key in keys.split(",") if key.strip()]
        return [row for key in words for row in _rows_with_key(preview, key)][:count]
    sample = {"first": preview.first, "random": preview.random, "failing": preview.failing}[how](count)
    if how == "failing" and not sample.entities:
        raise MigrateError("No entity fails.")
    return [(entity.source, entity.row) for entity in sample.entities]


def _rows_with_key(preview: MappingPreview, key: str) -> list[RowNumber]:
    source = preview.source_named(None)
    if key.startswith("row ") and key[4:].isdecimal():
        return [(source, int(key[4:]))]
    is_compound = len(preview.job.program.schemas[source].key) > 1
    if not len(rows := preview.rows_with_key(key.split("|") if is_compound else [key])):
        raise MigrateError(f"No row of {source} has the key {key}.")
    return [(source, int(row) + 1) for row in rows]


def traces_of(preview: MappingPreview, rows: Sequence[RowNumber]) -> list[Trace]:
    """Of the whole entities that hold these rows."""
    numbers: dict[str, list[int]] = {}
    for source, number in rows:
        if source in preview.accounted_sources and number <= preview.row_count(source):
            numbers.setdefault(source, []).append(number)
    return [trace for source, own in numbers.items() for trace in trace_sample(preview.by_row(*own, source=source))]


def steps_of(trace: Trace, entry: ResolvedEntry) -> list[TraceStep]:
    """Those that fail come first, and those that are filtered last."""

    def order(step: TraceStep) -> tuple[bool, bool]:
        failures = [each.failure for each in step.outcomes if each.role != "column"]
        failures += [each.failure for each in step.record.fields] if step.record else []
        return not any(failures), step.fate == "filtered"

    return sorted((step for step in trace.top.walk() if step.entry_number == entry.number), key=order)


def sample_rejects(preview: MappingPreview) -> SampleRejects:
    """Always of the same entities, so that the counts change only with the rules."""
    entities, size = preview.rejects_among(SAMPLE_SIZE, seed=0), min(SAMPLE_SIZE, preview.row_count())
    causes: dict[tuple[str, ...], SampleCause] = {}
    for rejects in entities:
        for kind, reject in {(each.source, each.record, each.field, each.reason): each for each in rejects}.items():
            causes.setdefault(kind, SampleCause(reject, [])).rows.append((reject.source, reject.row))
    return SampleRejects(size, len(entities), sorted(causes.values(), key=lambda cause: -len(cause.rows)))


def names_for(job: Job, entry: ResolvedEntry) -> list[dict[str, str]]:
    """What a rule of this entry can name, each with its `label`, its `type` and a `detail`."""
    names: dict[str, dict[str, str]] = {}

    def offer(label: str, kind: str, detail: str) -> None:
        quoted = label if kind != "property" or label.replace(".", "_").isidentifier() else f'"{label}"'
        names.setdefault(label, {"label": label, "apply": quoted, "type": kind, "detail": detail})

    for outer in entry.chain():
        for rule in outer.lets.values():
            offer(str(rule.name), "variable", "let")
        if outer.item:
            offer(outer.item, "variable", "each")
        for column in outer.schema.columns if outer.schema else ():
            offer(column.long_name, "property", column.text or str(outer.spec.source))
    for schema in job.mapping.schemas.values():
        for column in schema.columns:
            offer(f"{schema.name}.{column.long_name}", "namespace", column.text)
    for macro in job.mapping.macros.values():
        offer(macro.signature.partition("(")[0], "function", str(macro.signature))
    for function in job.symbols.functions.values():
        if function.summary:
            offer(function.name, "function", function.signature)
            names[function.name]["info"] = function.summary.replace("`", "")
    return list(names.values())
