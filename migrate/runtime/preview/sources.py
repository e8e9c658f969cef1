"""A job's sources as a preview reads them: each is copied once if it must be, and no file of the user's is written."""

import re
from collections.abc import Callable, Hashable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, to_arrow
from migrate.compiler import (
    Fetch,
    Find,
    FunctionCall,
    ListItems,
    LookupTable,
    Node,
    SeriesItems,
    SourceColumn,
    SourceRows,
    Sql,
)
from migrate.core import Saved, stamp_of
from migrate.mapping import source_with_parameters
from migrate.runtime.context import RuntimeContext
from migrate.runtime.derived import CrossReference, DerivedSource, FollowedQueries, LineageFile, QuerySource
from migrate.runtime.job import Job
from migrate.runtime.lookup_tables import build_lookup, whole_table
from migrate.runtime.lookups import Lookup
from migrate.runtime.preview.cache import Cache, Made
from migrate.runtime.sql_runner import SqlRunner
from migrate.runtime.unique_keys import check_unique_key
from migrate.sources import Extraction, FixedSource, Source, rows_among

_MEMORY = 2**28  # for the rows of one evaluation, and for one query
_TEXT_OR_NODE = re.compile(r"'[^']*'|\bn\d+\b")


class SourceCopy:
    """A source that gives the same rows each time, and any of them by its number."""

    def __init__(self, source: Source, folder: Path, lineage: LineageFile | None = None) -> None:
        self.source, self.lineage, self._path = source, lineage, folder / "rows.arrow"

    @cached_property
    def count(self) -> int:
        return sum(map(len, self.source.stored() if self._is_plain else self._batches))

    def rows_at(self, rows: Indexes) -> pa.RecordBatch | None:
        """In this order. None if there are none."""
        if not len(rows):
            return None
        wanted, places = np.unique(rows, return_inverse=True)
        found = self.source.stored_at(wanted) if self._is_plain else rows_among(self._batches, wanted)
        return pa.concat_batches(list(found)).take(to_arrow(places))

    @property
    def _is_plain(self) -> bool:
        return isinstance(self.source, FixedSource) and self.source.reader.is_plain

    @cached_property
    def _batches(self) -> list[pa.RecordBatch]:
        """Mapped from a file that is not compressed, so only the rows that are asked for are read."""
        batches = iter(self.source.stored())
        if (first := next(batches, None)) is None:
            return []
        with pa.ipc.new_file(str(self._path), first.schema) as writer:
            writer.write(first)
            for batch in batches:
                writer.write(batch)
        reader = pa.ipc.open_file(pa.memory_map(str(self._path)))
        return [reader.get_batch(number) for number in range(reader.num_record_batches)]


def file_stamps(source: Source) -> tuple[object, ...]:
    return stamps([*source.files, *([source.path] if isinstance(source, CrossReference) else [])])


def stamps(paths: list[Path]) -> tuple[object, ...]:
    """They change when a file is written."""
    return tuple(stamp_of(path)[:2] if path.exists() else None for path in paths)


def inputs_of(job: Job, name: str) -> list[str]:
    """The sources that a source is made from."""
    source = job.sources[name]
    if isinstance(source, QuerySource):
        return list(source.selection.reads)
    return [source.of] if isinstance(source, DerivedSource) else []


@dataclass(frozen=True, eq=False)
class PreviewSources(Mapping[str, Source]):
    job: Job
    cache: Cache
    sql: SqlRunner
    made_up: Mapping[str, Source] = field(default_factory=dict)  # in the place of the job's own
    _versions: dict[str, Hashable] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Source:
        return self.copy(name).source

    def __iter__(self) -> Iterator[str]:
        return iter(self.job.sources)

    def __len__(self) -> int:
        return len(self.job.sources)

    def copy(self, name: str) -> SourceCopy:
        return self.cached(name, "copy", None, partial(self._copy, name))

    def cached(self, name: str, subject: Hashable, version: Hashable, make: Callable[[Path], Made]) -> Made:
        """Something that is made from one source. What made-up rows give does not push out what real ones gave."""
        return self.cache.get((name, subject, self.is_made_up(name)), (self.version(name), version), make)

    def is_made_up(self, name: str) -> bool:
        return name in self.made_up or any(map(self.is_made_up, inputs_of(self.job, name)))

    def version(self, name: str) -> Hashable:
        """Equal, from one edit to the next, if the source's rows are."""
        if name in self.made_up:
            return self.made_up[name]
        if name not in self._versions:
            source, [spec] = self.job.sources[name], [s for n, s in self.job.spec.sources.items() if n == name]
            query = (source.selection.sql, source.must_follow) if isinstance(source, QuerySource) else None
            inputs = tuple(map(self.version, inputs_of(self.job, name)))
            options = repr([*source_with_parameters(spec, self.job.parameters)])
            self._versions[name] = options, file_stamps(source), query, inputs
        return self._versions[name]

    def node_version(self, node: Node) -> Hashable:
        """Equal, from one edit to the next, if the node's values are. Nodes get other names with each edit."""
        made_from = list(node.prerequisites)
        own: Hashable = None
        if isinstance(node, SourceColumn):
            assert isinstance(node.level, SourceRows)
            own = node.level.source, node.column
        elif isinstance(node, Sql):
            places = {each.name: f"${place}" for place, each in enumerate(made_from)}
            own = _TEXT_OR_NODE.sub(lambda found: places.get(found[0], found[0]), node.sql)
        elif isinstance(node, Find | Fetch):
            own = self.version(node.table.source), node.column if isinstance(node, Fetch) else None
            made_from.append(node.table.key)
        elif isinstance(node, FunctionCall):
            own = node.function.name, node.column, node.source and self.version(node.source)
        if isinstance(level := node.level, ListItems):
            made_from.append(level.items)
        elif isinstance(level, SeriesItems):
            made_from, own = [*made_from, level.first, level.bound, level.step], (own, level.inclusive)
        return type(node).__name__, node.type.sql, own, *map(self.node_version, made_from)

    @cached_property
    def queries(self) -> FollowedQueries:
        lineages = {name: found for name in self.job.query_uses.queries if (found := self.copy(name).lineage)}
        return FollowedQueries(self.job.query_uses, self.job.program, self, lineages)

    @cached_property
    def context(self) -> RuntimeContext:
        """With its lookup tables, but without the conflicts of any entry."""
        program, duplicates = self.job.program, self.queries.duplicates()
        read = [*(entry.rows.source for entry in program.source_entries), *(each.source for each in program.lookups)]
        decoders = {name: self[name].decoder for name in read}
        context = RuntimeContext(program, decoders, self.sql, _MEMORY, conflicts=duplicates.conflicts)
        lookups = {table: self._lookup(context, table) for table in program.lookups}
        for name in self.job.query_uses.only_keyed:
            reported = frozenset(duplicates.made_from_them.get(name, ()))
            self.cached(name, "unique", reported, partial(check_unique_key, context, self[name], reported))
        calls = [node for node in program.nodes if isinstance(node, FunctionCall) and node.function.prepare]
        return replace(context, lookups=lookups, prepared={node: self._prepared(node) for node in calls if node.source})

    def _lookup(self, context: RuntimeContext, table: LookupTable) -> Saved[Lookup]:
        def make(folder: Path) -> Saved[Lookup]:
            return Saved(folder / "lookup", build_lookup(context, table, self[table.source]))

        rows, _ = context.conflicts.get(table.conflict_number, (np.empty(0), []))
        version = tuple(table.columns), rows.tobytes()
        return self.cached(table.source, ("lookup", self.node_version(table.key)), version, make)

    def _prepared(self, call: FunctionCall) -> object:
        name, prepare = call.source, call.function.prepare
        assert name and prepare
        return self.cached(name, ("function", call.function.name), None, lambda _: prepare(whole_table(self[name])))

    def _copy(self, name: str, folder: Path) -> SourceCopy:
        source, lineage = self.made_up.get(name) or self.job.sources[name], folder / "lineage.arrow"
        if isinstance(source, DerivedSource):
            source = copy(source)  # the job's own must keep its inputs and its file
            source.read_from({each: self[each] for each in inputs_of(self.job, name)}, folder / "spill", _MEMORY)
        if isinstance(source, QuerySource):
            source.lineage_path = lineage
        elif isinstance(source, CrossReference):
            source.rehearse_in(folder / source.path.name)
        copied = source.snapshot(Extraction(folder / "snapshot"))
        source.close()  # the host is held no longer than the copy takes
        return SourceCopy(copied, folder, LineageFile(lineage) if lineage.exists() else None)
