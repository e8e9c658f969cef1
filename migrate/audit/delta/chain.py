"""A full run and the deltas that followed it."""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.audit.deliveries import require_intact_loads
from migrate.audit.delta.compared_fields import compared_bytes
from migrate.audit.delta.entity_lines import EntityChunk, digests_of, read_entities
from migrate.audit.delta.holdings import find_keys, holdings_table, key_codes, key_columns, with_column, with_key_types
from migrate.audit.recorded_run import RecordedRun, numbers, read_table
from migrate.audit.refusals import refused_places
from migrate.codec import Indexes, decode, single, to_arrow
from migrate.core import MigrateError, Place
from migrate.layout import Schema
from migrate.store import EarlierRun, RunFolder, RunResult, damaged, path_from, read_feedback
from migrate.targets import with_nulls


class RunChain:
    def __init__(self, base: Path) -> None:
        """Raises MigrateError if no delta can follow that run."""
        result = RunFolder(base).read()
        if not result:
            why = next(iter(result.problems), "")
            problem = f"holds a run that {result.status}, so it cannot be a base. Name the last run that was loaded."
            raise MigrateError(f"{problem} Its cause: {why}" if why else problem, Place(base))
        if result.limit is not None:
            problem = (
                f"holds a run that was limited by --limit {result.limit}, so it cannot be a base. Name a whole run."
            )
            raise MigrateError(problem, Place(base))
        self.runs = [
            *(earlier_run(each, base) for each in (result.delta.earlier if result.delta else [])),
            RecordedRun(base),
        ]
        self.base = self.runs[-1]
        self.schema: Schema = self.base.inputs.schema_of(self.base.driving)
        if not (self.schema.key and self.schema.unique):
            problem = f"holds a run whose driving source {self.schema.name} had no unique key, so it cannot be a base."
            raise MigrateError(f"{problem} Give that source a `key`, and make a full run.", Place(base))

    @property
    def fingerprint(self) -> dict[str, str]:
        """For --resume."""
        feedback = " ".join(read_feedback(run.result).digest for run in self.runs)
        return {"--since": identity_of(self.base.result), "the feedback on the earlier runs": feedback}

    def described(self, folder: Path) -> list[EarlierRun]:
        """For the run.json of a delta in that folder."""
        paths = {run: run.folder.path.resolve() for run in self.runs}
        return [
            EarlierRun(path=str(path), nearby=path_from(folder, path), identity=identity_of(run.result))
            for run, path in paths.items()
        ]

    def check_files(self) -> None:
        """What the load files hold is taken for what the target holds."""
        for run in self.runs:
            require_intact_loads(run)

    @cached_property
    def refused(self) -> list[Indexes]:
        """For each run, the lines of its places that the target refused, also if they were sent again."""
        return [refused_places(run) for run in self.runs]

    @cached_property
    def holdings(self) -> pa.Table:
        """The entities that the target holds: those that the runs delivered, unless it refused them."""
        return self.taken_back(self.refused)[0]

    def taken_back(self, refused: list[Indexes]) -> tuple[pa.Table, list[pa.Array]]:
        """The holdings without those refusals, and the keys that wait to be sent again."""
        table = self.delivered_entities
        types, names = [values.type for values in key_columns(table)], table.column_names
        waiting = table.slice(0, 0)
        for number, places in enumerate(refused):
            if number and (len(places) or len(waiting)):
                changes = with_key_types(read_table(self.runs[number].audit.changes), types).select(names)
                waiting = _without(waiting, changes)
                waiting = pa.concat_tables([waiting, changes.take(to_arrow(places))])
            elif len(places):
                keys = [single(column) for column in self.runs[0].places(0).take(places).keys]
                first = with_key_types(holdings_table(0, places, places, places, keys), types)
                waiting = with_column(first, "run", pa.nulls(len(first), pa.int64()))
        if len(waiting):
            before = waiting.filter(pc.is_valid(waiting["run"]))
            before = with_column(before, "resend", pa.repeat(True, len(before)))
            table = pa.concat_tables([_without(table, waiting), before]).combine_chunks()
        return table, key_columns(waiting)

    @cached_property
    def delivered_entities(self) -> pa.Table:
        """The holdings as the last run left them."""
        base = self.base
        if base.result.delta:
            return read_table(base.audit.holdings).combine_chunks()
        types = [column.type for column in self.schema.key_columns]
        keys = [single(column) for column in base.places(0).keys] or [pa.nulls(0, of) for of in types]
        if len(keys) != len(types):
            raise damaged(base.audit.places(0))
        if len(pc.unique(key_codes(keys))) < len(keys[0]):
            problem = (
                "holds a run that wrote several entities with an empty key, so it has no unique key to compare by."
            )
            raise MigrateError(f"{problem} Reject them with a check, and make a full run.", Place(base.folder.path))
        return holdings_table(0, np.arange(len(keys[0])), *digests_of(base, compared_bytes(base.mapping)), keys)

    def by_run(self, rows: pa.Table) -> Iterator[tuple[RecordedRun, Indexes, Indexes]]:
        """For each run that sent some of these holdings: which rows, and their rising places in it."""
        runs, places = numbers(rows, "run"), numbers(rows, "place")
        for number, run in enumerate(self.runs):
            if len(own := np.flatnonzero(runs == number)):
                own = own[np.argsort(places[own], kind="stable")]
                yield run, own, places[own]

    def delivered(
        self, rows: pa.Table, target: str, record: str | None = None
    ) -> Iterator[tuple[str, Indexes, pa.RecordBatch]]:
        """The records of these holdings: the record's name, the row that each belongs to, and the fields."""
        for run, own, places in self.by_run(rows):
            for found in read_entities(run, target_number(run, target), places, partial(_decoded, record)):
                yield from ((name, own[entities], values) for name, entities, values in found)


def _decoded(record: str | None, part: EntityChunk) -> list[tuple[str, Indexes, pa.RecordBatch]]:
    protocol, flags, owners, found = part.load.protocol, part.null_flags(), part.entities[part.owners], []
    for index, layout in enumerate(protocol.records):
        is_wanted = layout.schema.columns and (record or layout.name).upper() == layout.name.upper()
        if is_wanted and len(rows := part.chunk.rows_of(index)):
            matrix = part.chunk.records(rows, layout.length)[0]
            values = decode(matrix, replace(layout, encoding=protocol.encoding), blank_numbers="null").values
            found.append(
                (layout.name, owners[rows], values if flags is None else with_nulls(values, layout, flags[rows]))
            )
    return found


def _without(table: pa.Table, others: pa.Table) -> pa.Table:
    return table.filter(to_arrow(find_keys(key_columns(table), key_columns(others)) < 0))


def target_number(run: RecordedRun, name: str) -> int:
    """The only target of a mapping may have any name."""
    names = [each.upper() for each in run.inputs.targets]
    return names.index(name.upper()) if len(names) > 1 else 0


def identity_of(result: RunResult) -> str:
    return hashlib.sha256(json.dumps([result.checksums, result.fingerprint], sort_keys=True).encode()).hexdigest()


def earlier_run(described: EarlierRun, delta: Path) -> RecordedRun:
    for path in Path(os.path.normpath(delta.resolve() / described.nearby)), Path(described.path):
        if (result := RunFolder(path).earlier()) and identity_of(result) == described.identity:
            return RecordedRun(path)
    problem = f"holds a delta that follows the run in {described.path}, which is gone or holds another run now."
    raise MigrateError(f"{problem} Restore that folder.", Place(delta))
