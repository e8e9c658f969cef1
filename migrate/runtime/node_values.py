"""The rows of each level, and the values and faults of each node. Each is worked out when it is first asked for."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np
import pyarrow as pa

from migrate.codec import Indexes, Mask, is_true
from migrate.compiler import FailurePoint, KeptRows, Node, RejectScope, RowSet, SourceRows
from migrate.functions import Family, arrow_type
from migrate.runtime.context import RuntimeContext
from migrate.runtime.faults import NO_FAULTS, Faults
from migrate.runtime.indexes import repeat
from migrate.runtime.row_sets import Frame, StagedRows
from migrate.runtime.sql_runner import TooBig

Results = Iterator[tuple[Node, pa.Array | None, Faults]]


class NodeValues(ABC):
    def __init__(
        self,
        context: RuntimeContext,
        top: RowSet,
        staged: Mapping[SourceRows, StagedRows],
        *,
        keep_all: bool = False,
        only: Iterable[Node] | None = None,
    ) -> None:
        """The rows of `top` have no parents here, so what rules read from above it is NULL.

        `keep_all` passes over every `where`. `only` names all the nodes that will be asked for, so that no other
        column is decoded.
        """
        self.context, self.top, self.staged, self.keep_all = context, top, staged, keep_all
        self.needed = None if only is None else context.program.needed_for(only)
        self.frames: dict[RowSet, Frame] = {}
        self.values: dict[tuple[Node, RowSet], pa.Array] = {}
        self.faults: dict[Node, Faults] = {}
        # The lookup source, the key and the row that asked. Several rules may ask for one key.
        # By source and level: for each lookup, the rows that missed, and their keys.
        self.misses: dict[tuple[str, RowSet], list[tuple[Indexes, list[str]]]] = defaultdict(list)
        self.events: Counter[tuple[str, str]] = Counter()  # by function and event
        self._ancestors: dict[tuple[RowSet, RowSet], Indexes] = {}
        self.bounded = True  # by the memory budget
        self._rows = self._bytes = 0

    @property
    def missed(self) -> Counter[tuple[str, str]]:
        """By lookup source and key. A row counts once, however many of its lookups miss that key."""
        counts: Counter[tuple[str, str]] = Counter()
        for (source, _), lookups in self.misses.items():
            (_, keys), *others = lookups
            if others:
                pairs = {pair for rows, own in lookups for pair in zip(rows.tolist(), own, strict=True)}
                keys = [key for _, key in pairs]
            counts.update({(source, key): count for key, count in Counter(keys).items()})
        return Counter(dict(sorted(counts.items())))

    def frame(self, level: RowSet) -> Frame:
        if level not in self.frames:
            self.frames[level] = self._find_rows(level)
        return self.frames[level]

    def source_rows(self, level: SourceRows, among: Indexes | slice = slice(None)) -> Indexes:
        """Where each row stands in its source."""
        rows, picks = self.staged[level].rows, self.frame(level).picks
        return rows[among] if picks is None else rows[picks[among]]

    def spend(self, rows: int = 0, size: int = 0) -> None:
        """Rows give an estimate. Records and long values, which it may miss, are counted in bytes apart from it."""
        self._rows, self._bytes = self._rows + rows, self._bytes + size
        used = max(self._rows * self.context.program.row_bytes, self._bytes) if self.bounded else 0
        if used > self.context.memory and (self.frame(self.top).size > 1 or used > self.context.entity_memory):
            raise TooBig

    def ancestor_rows(self, level: RowSet, outer: RowSet) -> Indexes:
        """For each row of a level, its row in a level further out."""
        if (level, outer) not in self._ancestors:
            frame = self.frame(level)
            if level is outer:
                rows = np.arange(frame.size)
            else:
                assert level.parent is not None and frame.up is not None
                rows = frame.up if level.parent is outer else self.ancestor_rows(level.parent, outer).take(frame.up)
            self._ancestors[level, outer] = rows
        return self._ancestors[level, outer]

    def column(self, node: Node, level: RowSet) -> pa.Array:
        if (node, level) not in self.values:
            if not node.level.within(self.top):
                self.values[node, level] = self.nulls(node, self.frame(level).size)
            elif level is node.level:
                self._evaluate(node)
            elif self.frame(level).whole and level.parent:
                self.values[node, level] = self.column(node, level.parent)
            else:
                self.values[node, level] = repeat(self.column(node, node.level), self.ancestor_rows(level, node.level))
        return self.values[node, level]

    def node_faults(self, node: Node) -> Faults:
        if not node.level.within(self.top):
            return NO_FAULTS
        self._evaluate(node)
        return self.faults[node]

    def faults_at(self, failure_points: Iterable[FailurePoint], level: RowSet) -> Faults:
        return self._reached(failure_points, level, self.node_faults)

    def _reached(self, points: Iterable[FailurePoint], level: RowSet, faults_of: Callable[[Node], Faults]) -> Faults:
        """The nodes' faults in those rows whose branch leads to them."""
        found = NO_FAULTS
        for point in points:
            if faults := self._seen_from(level, faults_of(point.node), point.node.level):
                found += (
                    faults.keeping(is_true(self.column(point.guard, level))[faults.rows]) if point.guard else faults
                )
        return found

    def nulls(self, node: Node, size: int) -> pa.Array:
        of = arrow_type(node.type)
        if (node.type.item or node.type).family in (Family.OTHER, Family.NULL, Family.LIST):
            of = self.context.sql.database.sql(f"SELECT CAST(NULL AS {node.type.sql})").to_arrow_table().schema.types[0]
        return pa.nulls(size, of)

    def _evaluate(self, node: Node) -> None:
        if node not in self.faults:
            for evaluated, values, faults in self._compute(node):
                self.faults[evaluated] = faults.masking(evaluated.sensitive)
                if values is not None:
                    self.values[evaluated, evaluated.level] = values

    def supply(self, node: Node, values: pa.Array) -> None:
        """For nodes that only the engine knows: numberings, and what entities hand over to their groups."""
        self.values[node, node.level], self.faults[node] = values, NO_FAULTS

    def _seen_from(self, level: RowSet, faults: Faults, at: RowSet) -> Faults:
        if level is at or not faults:
            return faults
        assert level.parent is not None
        above, frame = self._seen_from(level.parent, faults, at), self.frame(level)
        if frame.whole or not above:
            return above
        assert frame.up is not None
        if isinstance(level, KeptRows):  # it may be sorted
            return above.below(frame.up, self.frame(level.parent).size)
        return above.of_children(frame.up)

    @abstractmethod
    def dropped(self, level: RowSet, reject_scope: RejectScope | None, below: RowSet | None = None) -> Mask:
        """The rows of a level that go with a rejected row of the scope, or of the scopes above it that lie `below`."""

    @abstractmethod
    def _find_rows(self, level: RowSet) -> Frame: ...

    @abstractmethod
    def _compute(self, node: Node) -> Results:
        """The node's own results, and those of the nodes that are evaluated along with it."""
