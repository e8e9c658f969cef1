"""The records that a step keeps for later steps of its plan, each with the keys of the source rows behind it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from migrate.codec import BATCH_BYTES, Indexes, Rows, decode, pack, take, texts, to_arrow, unpack
from migrate.compiler import Entry, Program, Record, SourceColumn, StepOutput
from migrate.core import MigrateError, Place, nearest
from migrate.engine.slice_evaluation import SliceEvaluation
from migrate.layout import Column, Layout, Schema
from migrate.runtime import NOT_WRITTEN
from migrate.sources import Extraction, Part, Source, finish_snapshot, open_snapshot, write_part
from migrate.store import AuditFiles, file_name

if TYPE_CHECKING:
    from migrate.engine.output.load_files import LoadFiles
    from migrate.store import RunFolder


def step_output_of(program: Program, name: str) -> StepOutput:
    """`name` is RECORD, or TARGET.RECORD."""
    written = {f"{program.targets[each.target].name}.{each.layout.name}": each for each in program.records}
    found = [full for full, each in written.items() if name.upper() in (full.upper(), each.layout.name.upper())]
    if not found:
        raise MigrateError(f"writes no record {name}. {nearest(name, [each.layout.name for each in program.records])}")
    if len(found) > 1:
        raise MigrateError(f"writes {name} to several targets. Choose from: {', '.join(found)}.")
    target, layout = written[found[0]].target, written[found[0]].layout
    records = [each for each in program.records if each.target == target and each.layout.name == layout.name]
    gone = [entry.record for entry in program.deleted.walk()] if program.deleted else []
    records = [each for each in records if each not in gone]
    if not records:
        raise MigrateError(f"writes {name} only for deleted entities, which no later step can read.")
    entries = {entry.record: entry for entry in program.root.walk() if entry.record in records and entry.record}
    if len(entries) < len(records):  # a header or trailer has no source row
        return StepOutput(target, layout, replace(layout.schema, key=(), unique=False), {})
    columns = list(layout.schema.columns)
    keys: dict[Record, dict[str, SourceColumn]] = {record: {} for record in entries}
    names: dict[tuple[str, str], str] = {}
    for record, entry in entries.items():
        for holder in reversed([each for each in entry.chain() if each.source]):
            schema = program.schemas[holder.rows.source]
            for column in filter(None, map(schema.find, schema.key)):
                if not _repeats_parent(program, holder, column.name):
                    identity = schema.name, column.name
                    names[identity] = names.get(identity) or _name_key(column, schema, entries, columns)
                    keys[record][names[identity]] = holder.rows.columns[column.name]
    key = tuple(name for name in names.values() if all(name in own for own in keys.values()))
    unique = len(entries) == 1 and all(_once_per_key(program, each) for each in entries[records[0]].chain())
    sensitive = [name for (source, column), name in names.items() if program.schemas[source].is_sensitive(column)]
    schema = Schema(layout.name, tuple(columns), key, unique and bool(key), layout.schema.sensitive)
    return StepOutput(target, layout, schema.with_sensitive(sensitive), keys)


def _repeats_parent(program: Program, entry: Entry, column: str) -> bool:
    """Whether `match` makes a child's key column equal to its parent's key column of the same name."""
    if entry.parent is None or column not in program.schemas[entry.parent.holder.rows.source].key:
        return False
    return any(
        own.upper() == column.upper() == theirs.strip().rpartition(".")[2].upper()
        for own, theirs in entry.match.items()
    )


def _name_key(column: Column, source: Schema, entries: Mapping[Record, Entry], columns: list[Column]) -> str:
    """A field of the key's name stands for it only if it is a plain copy: it may well hold the new key instead."""
    taken = {each.name.upper(): each for each in columns}
    if (field := taken.get(column.name.upper())) and (field.type, field.untyped) == (column.type, column.untyped):
        values = [next((rule.value for rule in each.fields if rule.name == field.name), None) for each in entries]
        if all(_is_column(value, source.name, column.name) for value in values):
            return field.name
    name = column.name
    while name.upper() in taken:
        name = f"{source.name}_{name}"
    columns.append(replace(column, name=name))
    return name


def _is_column(node: object, source: str, column: str) -> bool:
    return isinstance(node, SourceColumn) and (getattr(node.level, "source", None), node.column) == (source, column)


def _once_per_key(program: Program, entry: Entry) -> bool:
    if entry.source:
        return program.schemas[entry.rows.source].unique
    return entry.parent is not None and entry.candidates is entry.parent.level  # it has no `each`


def write_parts(slice_evaluation: SliceEvaluation, work: Path) -> list[Part]:
    """In a worker, once the slice's records are complete."""
    return [
        write_part(
            work / _folder_name(each), slice_evaluation.piece.first, each.schema, _slice_rows(slice_evaluation, each)
        )
        for each in slice_evaluation.program.step_outputs
    ]


def _slice_rows(slice_evaluation: SliceEvaluation, step_output: StepOutput) -> Iterator[Rows]:
    if not step_output.keys:
        return
    evaluation, lines = slice_evaluation.evaluation, slice_evaluation.positions[step_output.target][0]
    layout = replace(
        step_output.layout, encoding=slice_evaluation.program.targets[step_output.target].protocol.encoding
    )
    entities = np.full(len(lines.sizes), NOT_WRITTEN)
    entities[slice_evaluation.written] = (np.cumsum(lines.sizes) - lines.sizes)[slice_evaluation.written]
    starts = lines.starts(entities)
    batches, places = [], []
    for record, keys in step_output.keys.items():
        rows = np.flatnonzero(slice_evaluation.written_rows(record.level, record.reject_scope))
        columns = _read_back(evaluation.encoded(record)[rows], layout)
        for column in step_output.schema.columns[len(columns) :]:
            node = keys.get(column.name)
            values = take(evaluation.column(node, record.level), rows) if node else pa.nulls(len(rows))
            columns.append(values.cast(column.type))
        batches.append(pa.RecordBatch.from_arrays(columns, step_output.schema.names))
        places.append(starts[record][rows])
    whole, order = pa.concat_batches(batches), np.argsort(np.concatenate(places), kind="stable")
    step = max(len(whole) * BATCH_BYTES // max(whole.nbytes, BATCH_BYTES), 1)
    for first in range(0, len(whole), step):
        yield Rows(whole.take(to_arrow(order[first : first + step])))


def _read_back(records: np.ndarray, layout: Layout) -> list[pa.Array]:
    """The values as the load file has them. A number that `todo` left blank is NULL."""
    rows = decode(records, layout, blank_numbers="null")
    for damage in rows.damage.slice(0, 1).to_pylist():
        raise MigrateError(f"{layout.name}.{damage['column']} {damage['reason']}, so no later step can read it.")
    return list(rows.values.columns)


def finish_step_outputs(
    program: Program, parts: list[list[Part]], loads: "list[LoadFiles]", folder: "RunFolder"
) -> None:
    """`parts` has a list for each slice."""
    for number, step_output in enumerate(program.step_outputs):
        unfinished, own = folder.work / _folder_name(step_output), [each[number] for each in parts]
        if not step_output.keys:
            own = [write_part(unfinished, 0, step_output.schema, _control_rows(step_output, loads[step_output.target]))]
        snapshot = finish_snapshot(StepSource(step_output, {}), unfinished, own)
        snapshot.snapshot(Extraction(_kept_in(folder, step_output)))


def _control_rows(step_output: StepOutput, load: "LoadFiles") -> Iterator[Rows]:
    from migrate.targets import record_batches

    for file in load.allocator.files:
        for _, batch in record_batches(file.path, load.target.protocol, file.types_path, [step_output.layout.name]):
            yield Rows(batch)


def _kept_in(folder: "RunFolder", step_output: StepOutput) -> Path:
    return AuditFiles(folder.audit).private(_folder_name(step_output), bool(step_output.schema.sensitive))


def _folder_name(step_output: StepOutput) -> str:
    return f"records-{step_output.target}-{file_name(step_output.layout.name)}"


class StepSource(Source):
    def __init__(self, step_output: StepOutput, runs: dict[str, tuple["RunFolder", dict[str, str]]]) -> None:
        """By step: its folder, and its values of `for_each`, which become columns."""
        self.step_output, self.runs, self.decoder = step_output, runs, unpack
        self._added = [
            name for _, values in list(runs.values())[:1] for name in values if not step_output.schema.find(name)
        ]
        added = [Column(name, pa.string(), untyped=True) for name in self._added]
        self.schema = replace(step_output.schema, columns=(*step_output.schema.columns, *added))
        self.declared_fields = step_output.layout.fields

    def stored(self) -> Iterator[pa.RecordBatch]:
        for folder, values in self.runs.values():
            snapshot = open_snapshot(_kept_in(folder, self.step_output))
            if snapshot is None or snapshot.schema.names != self.step_output.schema.names:
                problem = (
                    f"has not kept its {self.step_output.layout.name} records as they are now. Run that step again."
                )
                raise MigrateError(problem, Place(folder.path))
            snapshot.verify()
            for rows in snapshot.rows():
                first: Indexes = np.zeros(len(rows), np.int64)
                columns = [*rows.values.columns, *(take(texts([values[name]]), first) for name in self._added)]
                yield pack(Rows(pa.RecordBatch.from_arrays(columns, self.schema.names)))

    def facts(self) -> dict[str, str]:
        return {"format": "step", "steps": ", ".join(self.runs), "record": self.step_output.layout.name}
