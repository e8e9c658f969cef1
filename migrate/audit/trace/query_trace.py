"""A row's way through queries, from what the run kept of them."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from migrate.audit.kept_sources import KeptSources
from migrate.audit.recorded_run import RecordedRun
from migrate.audit.reject_lines import causes_of
from migrate.audit.trace.replay import made_from, row_steps
from migrate.audit.trace.result import Trace, TraceStep
from migrate.codec import Indexes
from migrate.runtime import LineageFile
from migrate.store import damaged


class QueryTracer:
    def __init__(self, run: RecordedRun, kept: KeptSources, most: int) -> None:
        self.run, self.kept, self.most = run, kept, most

    def forward(self, name: str, row: int) -> tuple[Trace, dict[str, Indexes]]:
        """Of a row that only queries read. With it come the rows that it went into, where those have fates."""
        rows = np.array([row])
        made = {query: each.forward({name: rows}) for query, each in self._lineages.items() if name in each.sources}
        [step] = self._steps(name, rows)
        told = [
            f"it goes into {len(own):,} row{'s' * (len(own) > 1)} of {query}"
            if len(own)
            else f"query {query} leaves it out"
            for query, own in made.items()
        ]
        step.why = ", and ".join(told)
        causes = causes_of(self.run.folder.rejects, name, rows) if step.fate == "rejected" else []
        return Trace(step, causes), {query: own for query, own in made.items() if query in self.run.accounted_sources}

    def inputs(self, step: TraceStep) -> list[TraceStep]:
        """The rows that a row of a query was made from, unless the mapping steps into them."""
        if step.row is None or (lineage := self._lineages.get(step.source)) is None:
            return []
        steps = []
        for name, rows in made_from(lineage, step.row).items():
            if name in self.run.accounted_sources and name not in self.run.inputs.entries.values():
                steps += self._steps(name, rows[: self.most], f"it goes into this row of {step.source}")
                step.omitted += len(rows[self.most :])
        return steps

    def _steps(self, name: str, rows: Indexes, why: str = "") -> list[TraceStep]:
        stored = self.kept.rows(name, rows) if len(rows) else None
        fates = [fate.name.lower() for fate in self.run.fates(name, rows)]
        return row_steps(name, self.kept.any_rows.get(name), stored, rows, fates, why)

    @cached_property
    def _lineages(self) -> dict[str, LineageFile]:
        found = {}
        for name in self.run.inputs.sources:
            if (path := self.run.audit.lineage(name)).exists():
                try:
                    found[name] = LineageFile(path)
                except (OSError, pa.ArrowException):
                    raise damaged(path) from None
        return found
