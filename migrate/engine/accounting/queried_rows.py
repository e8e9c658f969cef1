"""The rows that reach the load only through queries: their fates, their rejects and their unique keys."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from migrate.codec import Bytes, Indexes
from migrate.compiler import Program
from migrate.core import masked
from migrate.engine.accounting.rejects import lone_rejects
from migrate.engine.outcomes import CauseCount, CauseKey
from migrate.runtime import (
    Conflicts,
    FollowedQueries,
    LineageFile,
    Mark,
    QueryUses,
    RuntimeContext,
    check_unique_key,
    duplicate_reason,
    format_keys,
    numbered,
    picked,
    with_lookups,
)
from migrate.sources import Source
from migrate.store import AuditFiles, Fate

_NO_ROWS: Indexes = np.empty(0, np.int64)
_MARK_OF_FATE = np.array([0, Mark.FILTERED, Mark.WRITTEN, Mark.REJECTED], np.uint8)

Why = tuple[str, str, str, str]  # the field, value, reason and kind of a line of rejects.csv


class QueriedRows:
    def __init__(self, uses: QueryUses, program: Program, sources: Mapping[str, Source], audit: AuditFiles) -> None:
        self.uses, self.program, self.sources = uses, program, sources
        self.lineages = {
            name: LineageFile(audit.lineage(name)) for name, query in uses.queries.items() if query.was_followed
        }
        self._queries = FollowedQueries(uses, program, sources, self.lineages)
        self.watched, self._duplicates = self._queries.watched, self._queries.duplicates()
        # The marks of the queries that rules use without stepping into them.
        self._asked: dict[str, Bytes] = {}
        self.forget_lookups()

    def forget_lookups(self) -> None:
        self._asked = {name: np.zeros(self.lineages[name].rows, np.uint8) for name in self._queries.not_stepped}
        for name in self._queries.used_whole:
            self._asked[name][:] = Mark.LOOKED_UP

    def conflicts(self, kept: Callable[[str, Indexes], Indexes]) -> Conflicts:
        """The rows of queries that were made from duplicates, once `kept` can say which rows `where` keeps."""
        self._duplicates = self._queries.duplicates(kept)
        return self._duplicates.conflicts

    def with_lookups(self, context: RuntimeContext, folder: Path) -> RuntimeContext:
        """With what queries have to say of their rows. The keys of sources that have no fates are checked too."""
        context = with_lookups(replace(context, conflicts=self._duplicates.conflicts), self.sources, folder)
        for name in self.uses.only_keyed:
            check_unique_key(context, self.sources[name], self._duplicates.made_from_them.get(name, {}), folder)
        return context

    def note_lookups(self, query: str, rows: Indexes) -> None:
        """Written entities have found these rows."""
        self._asked[query][rows] = Mark.LOOKED_UP

    def settle(self, fates: Mapping[str, Bytes]) -> Iterator[tuple[str, Bytes, dict[int, Why]]]:
        """From the fates of the driving and child sources: each followed source's, and why rows are rejected."""
        marks: dict[str, dict[str, Bytes]] = defaultdict(dict)  # by source, and by the query that reads it
        for name in reversed(list(self.sources)):
            own = _MARK_OF_FATE[fates[name]] if name in fates else self._asked.get(name)
            if name in self.uses.followed:
                found, whys = self._fates(name, marks.pop(name))
                yield name, found, whys
                own = _MARK_OF_FATE[found]
            if own is not None and name in self.lineages:
                for source, passed in self.lineages[name].back(own).items():
                    if source in self.uses.followed:
                        marks[source][name] = passed

    def lines(self, name: str, whys: dict[int, Why]) -> Iterator[tuple[bytes, dict[CauseKey, CauseCount]]]:
        source, rejected = self.sources[name], np.array(sorted(whys), np.int64)
        for rows, stored in picked(numbered(source), rejected):
            key = source.decoder(stored, list(source.schema.key)).values.columns
            yield lone_rejects(name, format_keys(source.schema, key, rows), rows, [whys[row] for row in rows.tolist()])

    def _fates(self, name: str, by_query: dict[str, Bytes]) -> tuple[Bytes, dict[int, Why]]:
        """Within one query, a row that reaches the result by any way has found a partner."""
        fates = np.full(len(next(iter(by_query.values()))), Fate.FILTERED, np.uint8)
        if name in self._asked:
            fates[self._asked[name] > 0] = Fate.WRITTEN
        whys: dict[int, Why] = {}
        sensitive = self.program.schemas[name].is_sensitive(None)
        for query, marks in by_query.items():
            lineage = self.lineages[query]
            fates[marks & int(Mark.WRITTEN | Mark.LOOKED_UP) > 0] = Fate.WRITTEN
            if name not in self.uses.lookups:
                along = "", "", f"goes into a rejected row of {query}", "along"
                whys = dict.fromkeys(np.flatnonzero(marks & int(Mark.REJECTED)).tolist(), along) | whys
                reason = f"finds no partner in a join of query {query}. For a table of codes, add `lookup: true`"
                values = lineage.described(name, "unmatched")
                for row in np.flatnonzero(marks | int(Mark.LOOKED_UP) == int(Mark.UNMATCHED | Mark.LOOKED_UP)).tolist():
                    columns, value = values.get(row, ("", ""))
                    whys[row] = columns, masked(value, sensitive), reason, "cause"
            for row, (reason, value) in lineage.described(name, "unreadable").items():
                whys[row] = "", masked(value, sensitive), reason, "cause"
        duplicate = "", "", duplicate_reason(self.program, name), "cause"
        whys |= dict.fromkeys(self._duplicates.rows.get(name, _NO_ROWS).tolist(), duplicate)
        fates[list(whys)] = Fate.REJECTED
        return fates, whys
