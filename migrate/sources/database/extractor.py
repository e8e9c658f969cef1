"""Copies a table into part files, a range to each, over several connections."""

import json
import logging
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from migrate.codec import Rows, take, texts, unpack
from migrate.core import MigrateError, Place, replacing
from migrate.database import (
    Access,
    CatalogTable,
    ColumnBinding,
    Connection,
    ConnectionPool,
    HostCatalog,
    Product,
    Result,
    TableSelection,
    outcome,
    reading,
    same_stamp,
)
from migrate.layout import Kind, Schema
from migrate.sources.database.moment import MomentProof
from migrate.sources.database.ranges import Range, TableSplitter
from migrate.sources.database.reconciling import RangeTotals, false_nulls, row_stamp, write_counter
from migrate.sources.database.shared_snapshot import SharedSnapshot
from migrate.sources.options import SourceOptions
from migrate.sources.snapshot import Part, finished_part, read_part, write_part

PLAN = "ranges.json"
PLAN_FORMAT = 1

_WRITTEN = "the server shows that rows were written"

log = logging.getLogger("migrate")


@dataclass(frozen=True)
class RangeState:
    """Of a table, or of one member. `member` is None where the table's own name reaches the rows."""

    member: str | None
    rows: int
    deleted: int
    stamp: str


class Progress:
    """Reports each row once, however often its range is read."""

    def __init__(self, report: Callable[[int], None]) -> None:
        self._report = report
        self._reported: dict[int, int] = defaultdict(int)
        self._lock = threading.Lock()

    def watch(self, connection: Connection, part: int, batches: Iterable[Rows]) -> Iterator[Rows]:
        """Passes a part's batches on, unless the work is stopped."""
        count = 0
        for rows in batches:
            connection.heed_interruption()
            count += len(rows)
            with self._lock:
                if count > self._reported[part]:
                    self._report(count - self._reported[part])
                    self._reported[part] = count
            yield rows


@dataclass
class TableExtractor:
    pool: ConnectionPool
    snapshot: SharedSnapshot
    table: CatalogTable
    members: Sequence[str]  # those to read; none where the table has no members to choose from
    bindings: Sequence[ColumnBinding]  # of the columns to fetch
    select: Callable[[Connection, Sequence[ColumnBinding]], TableSelection]
    schema: Schema  # the table's columns, then the member's if it is wanted
    names: list[str]  # those of the schema that are copied
    options: SourceOptions
    folder: Path
    connections: int
    progress: Progress
    has_stamps: bool = field(init=False, default=False)  # which show every change
    _before: list[RangeState] = field(init=False, default_factory=list)
    _ranges: list[Range] = field(init=False, default_factory=list)
    _totals: list[RangeTotals] = field(init=False, default_factory=list)
    _is_resumed: bool = field(init=False, default=False)
    _writes: tuple[int, str | None] = field(init=False, default=(0, None))
    _false_nulls: str = field(init=False, default="")

    def parts(self) -> Generator[Part, None, None]:
        """In order. The copy is right only if this runs to its end, and `confirm` then passes."""
        self._before = self._survey()
        saved = self._saved_ranges(self._before)
        self._ranges, self._is_resumed = saved or self._new_ranges(self._before), bool(saved)
        self.has_stamps = all(state.stamp for state in self._before)
        if not saved:
            self._writes = self._count_writes()
        expected = sum(state.rows for state in self._before)
        log.info("Copying %s: %d rows in %d ranges.", self.table, expected, len(self._ranges))
        with closing(self._each("reading", self._copy)) as copied:
            for part, totals in copied:
                self._totals.append(totals)
                yield part
        self._compare_counts()
        self._compare_nulls()

    def confirm(self) -> MomentProof:
        with closing(self.pool):
            proof = self._compare_with_server()
        if self._false_nulls:  # a change would explain them better
            raise MigrateError(
                f"the ODBC driver gave NULL for values of {self.table} that it could not read:"
                f" {self._false_nulls}. Read the table through JDBC, which names the rows."
            )
        return proof

    @property
    def _comparable_bindings(self) -> list[ColumnBinding]:
        """The server cannot count the blanks that we were told to read as zero or NULL."""
        excused = self.options.blank_numbers
        return [
            binding
            for binding in self.bindings
            if binding.field.name in self.names
            and not (
                binding.column.kind in (Kind.PACKED, Kind.ZONED)
                and (excused or binding.field.empty or binding.field.blank_when_zero)
            )
        ]

    @property
    def _uses_aliases(self) -> bool:
        return len(self.table.members or ()) > 1

    @property
    def _access(self) -> Access:
        return Access.ALIAS if self._uses_aliases else Access.READ

    def _run(self, what: str, work: Callable[[Connection], Result]) -> Result:
        return self.pool.run(what, self.snapshot.around(work), self._access)

    def _survey(self) -> list[RangeState]:
        def survey(connection: Connection) -> list[RangeState]:
            listed = {member.name: member for member in HostCatalog(connection).members(self.table) or ()}
            if self.table.members is not None and tuple(listed) != self.table.members:
                raise self._changed(f"its members were {', '.join(self.table.members)} and are {', '.join(listed)}")
            states: list[RangeState] = []
            for member in self.members if self._uses_aliases or self.table.members == () else [None]:
                parts = [listed[member]] if member else listed.values()
                with reading(connection, self.table, member) as name:
                    rows = int(connection.value(f"SELECT COUNT(*) FROM {name} T") or 0)
                    stamp = row_stamp(connection, self.table, name)
                if connection.product is Product.IBM_I and not self.table.is_view and all(part.stamp for part in parts):
                    stamp = "".join(part.stamp for part in parts)
                states.append(RangeState(member, rows, sum(part.deleted for part in parts), stamp))
            return states

        return self._run(f"counting {self.table}", survey)

    def _count_writes(self) -> tuple[int, str | None]:
        """Two counts can be compared only if the connections were not closed between them."""
        writes = self._run(f"counting {self.table}", lambda connection: write_counter(connection, self.table))
        return self.pool.closings, writes

    def _identity(self) -> dict[str, object]:
        columns = [[binding.field.name, binding.field.spelling, binding.encoding] for binding in self.bindings]
        decoding = [self.options.blank_numbers, self.options.low_values]
        return {
            "server": self.pool.name,
            "table": str(self.table),
            "columns": columns,
            "names": self.names,
            "decoding": decoding,
        }

    def _new_ranges(self, states: list[RangeState]) -> list[Range]:
        def cut(connection: Connection, state: RangeState) -> list[Range]:
            with reading(connection, self.table, state.member) as name:
                splitter = TableSplitter(connection, self.table, state.member, name, self.options.range_rows)
                return splitter.cut(self.options.split, state.rows, state.deleted)

        ranges = [piece for state in states for piece in self._run(f"cutting {self.table}", partial(cut, state=state))]
        self.folder.mkdir(parents=True, exist_ok=True)
        for stale in self.folder.glob("part-*.arrow"):
            stale.unlink()
        plan = {
            "format": PLAN_FORMAT,
            **self._identity(),
            "states": [*map(asdict, states)],
            "ranges": [*map(asdict, ranges)],
        }
        with replacing(self.folder / PLAN) as path:
            path.write_text(json.dumps(plan, indent=2) + "\n", encoding="utf-8")
        return ranges

    def _saved_ranges(self, states: list[RangeState]) -> list[Range] | None:
        path, afresh = self.folder / PLAN, "Run without --resume, to copy it afresh."
        if not path.is_file() or not any(self.folder.glob("part-*.arrow")):
            return None
        try:
            plan = json.loads(path.read_bytes())
            then, ranges = (
                [RangeState(**state) for state in plan["states"]],
                [Range(**piece) for piece in plan["ranges"]],
            )
            same = plan["format"] == PLAN_FORMAT and all(
                plan[name] == value for name, value in self._identity().items()
            )
        except (ValueError, LookupError, TypeError):
            same = False
        if not same:
            raise MigrateError(f"is not from {self.table} with the columns that it has now. {afresh}", Place(path))
        if not _same(then, states):
            raise MigrateError(f"{self.table} has changed since its copy was begun: {_change(then, states)}. {afresh}")
        return ranges

    def _each(self, doing: str, work: Callable[[Connection, int, Range], Result]) -> Generator[Result, None, None]:
        """Works on several ranges at once, and yields their results in order."""
        running: deque[Future[Result]] = deque()
        try:
            for number, piece in enumerate(self._ranges):
                if len(running) == self.connections:
                    yield outcome(running[0])
                    running.popleft()
                what = f"{doing} range {number + 1} of {len(self._ranges)} of {self.table}{piece.in_brackets()}"
                task = partial(lambda number, piece, connection: work(connection, number, piece), number, piece)
                running.append(self.pool.start(what, self.snapshot.around(task), self._access))
            while running:
                yield outcome(running[0])
                running.popleft()
        finally:
            if running:
                self.pool.interrupt(list(running))

    def _copy(self, connection: Connection, number: int, piece: Range) -> tuple[Part, RangeTotals]:
        """A part takes its name only when it is whole, so a range that is read again adds no row twice."""
        totals = RangeTotals(checksum=None if self.has_stamps else 0)
        if kept := finished_part(self.folder, number):
            stored = (unpack(batch, self.names) for batch in read_part(self.folder / kept.file))
            deque(totals.counting(self.progress.watch(connection, number, stored)), maxlen=0)
            return kept, totals
        with closing(self._fetch(connection, number, piece)) as fetched:
            return write_part(self.folder, number, self.schema, totals.counting(fetched)), totals

    def _fetch(self, connection: Connection, number: int, piece: Range) -> Generator[Rows, None, None]:
        with reading(connection, self.table, piece.member) as name:
            selection = self.select(connection, self.bindings)
            sql = f"SELECT {selection.sql} FROM {name} T{piece.condition()}{piece.sorting()}"
            with closing(selection.fetch(sql, piece.parameters)) as fetched:
                for rows in self.progress.watch(connection, number, fetched):
                    yield self._with_member(rows, piece).select(self.names)

    def _with_member(self, rows: Rows, piece: Range) -> Rows:
        if self.schema.names[-1] not in set(self.names) - set(rows.values.schema.names):
            return rows
        names = take(texts([piece.member or self.members[0]]), np.zeros(len(rows), np.int64))
        return Rows(rows.values.append_column(self.schema.names[-1], names), rows.damage)

    def _compare_counts(self) -> None:
        for state in self._before:
            counted = zip(self._ranges, self._totals, strict=True)
            if (read := sum(totals.rows for piece, totals in counted if piece.member == state.member)) != state.rows:
                raise self._changed(f"{read:,} rows were read{_of(state)}, but the server counted {state.rows:,}")

    def _compare_nulls(self) -> None:
        def compare(connection: Connection, number: int, piece: Range) -> str:
            with reading(connection, self.table, piece.member) as name:
                differences = false_nulls(connection, name, piece, nullable, self._totals[number])
            return "; ".join(differences) + piece.in_brackets() if differences else ""

        nullable = [binding for binding in self._comparable_bindings if binding.column.nullable]
        hides_errors = self.pool.run("signing on", lambda connection: connection.hides_mapping_errors, self._access)
        if nullable and hides_errors:
            self._false_nulls = next(filter(None, list(self._each("counting NULLs in", compare))), "")

    def _compare_with_server(self) -> MomentProof:
        # The stamps of a resumed copy were compared with the snapshot's before it went on.
        if self.snapshot.holds and (self.has_stamps or not self._is_resumed):
            return MomentProof.SNAPSHOT
        if not _same(self._before, after := self._survey()):
            raise self._changed(_change(self._before, after))
        if self.has_stamps:
            return MomentProof.STAMPS
        (closings, writes), (closings_now, writes_now) = self._writes, self._count_writes()
        if writes is not None and closings == closings_now:
            if writes != writes_now:
                raise self._changed(_WRITTEN)
            return MomentProof.STAMPS
        log.info("Reading %s again, to compare it with its copy.", self.table)
        with closing(self._each("comparing", self._read_again)) as readings:
            for piece, first, second in zip(self._ranges, self._totals, readings, strict=True):
                if difference := first.difference(second):
                    raise self._changed(difference + piece.in_brackets())
        return MomentProof.SECOND_READING

    def _read_again(self, connection: Connection, number: int, piece: Range) -> RangeTotals:
        with closing(self._fetch(connection, number, piece)) as fetched:
            return RangeTotals.of(fetched)

    def _changed(self, how: str) -> MigrateError:
        (self.folder / PLAN).unlink(missing_ok=True)  # nothing of this copy may be resumed
        return MigrateError(f"{self.table} changed while it was being copied: {how}. Copy it again when it is quiet.")


def _same(then: list[RangeState], now: list[RangeState]) -> bool:
    return len(then) == len(now) and all(
        replace(old, stamp=new.stamp) == new and same_stamp(old.stamp, new.stamp)
        for old, new in zip(then, now, strict=True)
    )


def _of(state: RangeState) -> str:
    return f" in member {state.member}" if state.member else ""


def _change(before: list[RangeState], after: list[RangeState]) -> str:
    for then, now in zip(before, after, strict=False):
        if then.member == now.member and then.rows != now.rows:
            return f"it had {then.rows:,} rows{_of(now)} and has {now.rows:,}"
    return _WRITTEN
