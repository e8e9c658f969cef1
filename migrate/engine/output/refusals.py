"""From the rows that a target refuses to the entities that are rejected for them."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, single, to_numpy
from migrate.compiler import Target
from migrate.core import MigrateError, masked
from migrate.engine.accounting import keep_conflicts
from migrate.engine.output.offsets import OutputFile
from migrate.runtime import RuntimeContext, in_order, merged
from migrate.store import AuditFiles, Journal
from migrate.targets import Refusal

MOST_WRITINGS = 10

log = logging.getLogger("migrate")


class EntitiesRefused(Exception):
    def __init__(self, refusals: list[tuple[int, Refusal]]) -> None:
        self.refusals = refusals  # each with its entity


def entities_of_rows(audit: AuditFiles, target: Target, file: OutputFile, record: str) -> Indexes:
    """For each record of that type in the file. Each header and trailer has a negative number of its own."""
    assert file.types_path is not None
    index = [each.name for each in target.protocol.records].index(record)
    lines = 1 + np.flatnonzero(np.fromfile(file.types_path, "<u2") == index)
    files, entities, firsts, counts = _columns(audit.places(target.number), "file", "entity", "line", "lines")
    own = (files == file.number) & (counts > 0)
    entities, firsts, counts = (np.append(0, column[own]) for column in (entities, firsts, counts))
    before = np.searchsorted(firsts, lines, "right") - 1
    return np.where(lines < firsts[before] + counts[before], entities[before], -lines)


def with_entities(
    refusals: Sequence[Refusal], audit: AuditFiles, target: Target, file: OutputFile
) -> list[tuple[int, Refusal]]:
    entities = {record: entities_of_rows(audit, target, file, record) for record in {each.record for each in refusals}}
    records = target.protocol.records
    sensitive = {(record.name, field.name) for record in records for field in record.fields if field.sensitive}
    found = [
        (
            int(entities[each.record][each.row]),
            replace(each, value=masked(each.value, (each.record, each.field) in sensitive)),
        )
        for each in refusals
    ]
    for entity, refusal in found:
        if entity < 0:
            raise MigrateError(
                f"target {target.name}: {refusal}. That record is a header or trailer, which has no entity to reject."
                " Correct its rules, or the target."
            )
    return found


class RefusedRows:
    """The rows of the driving source whose entities the targets have refused so far. A resumed run knows them too."""

    def __init__(self, journal: Journal, audit: AuditFiles) -> None:
        self._journal, self._audit = journal, audit

    def add(self, refusals: list[tuple[int, Refusal]]) -> None:
        if len(list(self._journal.entries())) + 1 >= MOST_WRITINGS:
            raise MigrateError(
                f"the load was written {MOST_WRITINGS} times, each time without the entities that were refused, and"
                f" others still are: {refusals[0][1]}. If that is for a number from entity_number() or line_number(),"
                " the next entity takes that number. Change the rule, or clear the rows that are in its way."
            )
        rows, entities = _columns(self._audit.links(0), "row", "entity")
        chosen = np.isin(entities, [entity for entity, _ in refusals])
        row_of = dict(zip(entities[chosen].tolist(), rows[chosen].tolist(), strict=True))
        log.info("Entities that a target refuses: %d. The load is written again without them.", len(row_of))
        self._journal.append([(row_of[entity], refusal) for entity, refusal in refusals])

    def rejected_in(self, context: RuntimeContext) -> RuntimeContext:
        """They fail as conflicts do, and are kept with those for trace."""
        causes: dict[int, list[tuple[str, str, str, str]]] = defaultdict(list)
        reasons: dict[int, str] = {}
        for entry in self._journal.entries():
            for row, each in entry:
                causes[row].append((each.record, each.field, each.value, each.reason))
                reasons.setdefault(row, str(replace(each, value="")))
        if not reasons:
            return context
        conflicts = merged(context.conflicts, in_order({0: reasons}))
        keep_conflicts(conflicts, self._audit)
        return replace(context, conflicts=conflicts, refusals=dict(causes))


def _columns(path: Path, *names: str) -> list[Indexes]:
    with pa.OSFile(str(path)) as file:
        table = pa.ipc.open_file(file).read_all()
    return [to_numpy(single(table[name])) for name in names]
