"""What a run did, as run.json keeps it. Later releases must read every format that was released."""

import json
from collections.abc import Callable
from datetime import datetime
from decimal import MAX_PREC, Decimal, localcontext
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, WrapValidator, model_validator

from migrate.core import MASK, MigrateError, Place
from migrate.functions import PythonCode
from migrate.sources import InputAccount

FORMAT = 1

Status = Literal["succeeded", "failed", "skipped"]


class MaskedAmount(Decimal):
    """A total of sensitive amounts. It is stored as the mask, and so is 0 once it is read back."""

    def __format__(self, *_: Any) -> str:
        return MASK

    def __repr__(self) -> str:
        return MASK

    __str__ = __repr__


def _amount(given: Any, as_decimal: Callable[[Any], Decimal]) -> Decimal:
    return given if isinstance(given, MaskedAmount) else MaskedAmount() if given == MASK else as_decimal(given)


Amount = Annotated[Decimal, WrapValidator(_amount), PlainSerializer(lambda amount: f"{amount:f}", when_used="json")]


class Recorded(BaseModel):
    model_config = ConfigDict(defer_build=True)


def read_recorded(path: Path, latest: int) -> dict[str, Any]:
    """A JSON file of a run, unless its `format` is beyond the latest that this release knows."""
    recorded: dict[str, Any] = json.loads(path.read_bytes())
    if recorded["format"] > latest:
        raise MigrateError("was written by a later release of migrate. Upgrade.", Place(path))
    return recorded


class SourceLedger(Recorded):
    """A source that is only looked up, or only read by a query, has `read` alone."""

    read: int = 0
    written: int | None = None
    filtered: int | None = None
    rejected: int | None = None
    unchanged: int | None = None  # in a delta: as the target holds them, and so not written
    only_queried_by: list[str] | None = None  # the rows that these queries leave out are in no count
    key: list[str] = []
    facts: dict[str, Any] = {}
    account: InputAccount | None = None
    checksums: dict[str, str] = {}  # SHA-256, by path


class LoadFile(Recorded):
    """The records of one target, or of one of its parts, under the protocol."""

    target: str
    path: str  # from the run's folder. That of a table target is kept among the run's own files
    bytes: int
    lines: int
    sha256: Annotated[str, BeforeValidator(lambda given: given or "")] = ""  # verify can do without it
    totals: dict[str, str] = {}  # the fields of its header and trailer that count or sum


class Delivered(Recorded):
    """A CSV or Parquet file, or a database table."""

    target: str
    record: str
    rows: int
    path: str | None = None
    sha256: str | None = None
    table: str | None = None


class RecordCount(Recorded):
    target: str
    record: str
    count: int = 0
    empty: dict[str, int] = {}  # by field: how many of the records have no value there
    blank: dict[str, Literal["to do", "constant"]] = {}  # the fields that the mapping itself leaves empty


class RejectSample(Recorded):
    key: str
    value: str


class Cause(Recorded):
    source: str
    record: str
    field: str
    reason: str
    count: int
    samples: list[RejectSample]

    @property
    def subject(self) -> str:
        return subject_of(self.record, self.field, self.reason)


def subject_of(record: str, field: str, reason: str = "") -> str:
    """RECORD.FIELD, or whichever of them there is. A check's name is in the reason already."""
    return ".".join(filter(None, [record, "" if reason == f"fails the check: {field}" else field]))


class MissedKeys(Recorded):
    source: str
    count: int
    keys: dict[str, int]  # the commonest


class Event(Recorded):
    function: str
    event: str
    count: int


class Difference(Recorded):
    entity: str
    key: str
    source: Amount
    target: Amount

    @property
    def difference(self) -> Decimal:
        return _exact_sum(self.target, self.source.copy_negate())


class Reconciliation(Recorded):
    """True if total = written + filtered + rejected, written + repeated = target, and no row differs."""

    name: str
    source: str  # whose rows have the amount
    compared_by: str  # the source whose rows are each compared with their records: that one, or one further out
    source_rule: str
    target_rule: str
    total: Amount
    written: Amount
    filtered: Amount
    rejected: Amount
    unchanged: Amount | None = None  # in a delta
    repeated: Amount  # written beyond `written`, by rows that several parents share
    target: Amount
    unreadable: int  # rows whose amount is damaged or cannot be worked out; none of them is written
    differing: int
    differences: list[Difference]  # the first of them

    @property
    def sensitive(self) -> bool:
        return isinstance(self.total, MaskedAmount)

    @property
    def unaccounted(self) -> Decimal:
        parts = self.written, self.filtered, self.rejected, self.unchanged or Decimal(0)
        return _exact_sum(self.total, *(part.copy_negate() for part in parts))

    @property
    def difference(self) -> Decimal:
        """What the target has more than was written."""
        return _exact_sum(self.target, self.written.copy_negate(), self.repeated.copy_negate())

    @property
    def problems(self) -> list[str]:
        found, rows = [], f"{self.differing:,} row{'s' * (self.differing != 1)} of {self.compared_by}"
        if self.differing:
            first = [f"{row.key} has {row.source:f} and its records {row.target:f}" for row in self.differences[:3]]
            found.append(f"for {rows}: {'; '.join(first)}. See differences.csv.")
        elif self.difference:
            found.append(f"in total: the target's {self.target:f} is out by {self.difference:f}.")
        if self.unaccounted:
            found.append(f"with {self.source}: {self.unaccounted:f} of its total of {self.total:f} has no fate.")
        return [f"`{self.name}` does not reconcile {problem}" for problem in found]

    def __bool__(self) -> bool:
        return not self.problems


def _exact_sum(*amounts: Decimal) -> Decimal:
    with localcontext(prec=MAX_PREC):
        total = sum(amounts, Decimal(0))
    return MaskedAmount(total) if total and isinstance(amounts[0], MaskedAmount) else total


class EarlierRun(Recorded):
    path: str  # absolute
    nearby: str  # from the delta's folder, for when the two have been moved together
    identity: str  # changes if another run takes the folder


class DeltaProof(Recorded):
    """For the records, or one reconciled amount. True if base - removed + added = full + held."""

    name: str | None = None  # of the reconciliation
    base: Amount
    removed: Amount  # what the changed and deleted entities had in the base
    added: Amount
    full: Amount  # what a full run would write now
    held: Amount  # with the entities that `deleted: none` leaves in the target

    @property
    def applied(self) -> Decimal:
        return _exact_sum(self.base, self.removed.copy_negate(), self.added)

    def __bool__(self) -> bool:
        return self.applied == _exact_sum(self.full, self.held)


class Delta(Recorded):
    """What a run with --since did, in entities."""

    earlier: list[EarlierRun]  # the full run first, and the base last
    new: int = 0
    changed: int = 0
    deleted: int = 0
    held: int = 0
    unchanged: int = 0
    resent: int = 0  # of the new, changed and deleted: those that the target had refused
    kept: int | None = None  # with `deleted: none`: all that are gone and stay in the target
    proofs: list[DeltaProof] = []
    unproved: list[str] = []  # the reconciliations whose amounts are not known for the base


class Span(Recorded):
    name: str
    start: float  # seconds into the run
    seconds: float
    cpu: float | None = None  # seconds, of the one thread that did it
    worker: str | None = None


def limit_reason(limit: int) -> str:
    return f"--limit takes only the first {limit:,} row{'s' * (limit != 1)}"


class Verdict(Recorded):
    """How every run.json begins, a mapping's or a plan's."""

    format: int = FORMAT
    status: Status = "failed"
    problems: list[str] = []
    rehearsal: list[str] = Field(default=[], exclude_if=lambda reasons: not reasons)  # why nobody may accept its load
    final: bool = False  # it was run with --final
    folder: Path = Field(default=Path(), exclude=True)
    version: str = ""
    # What --resume compares: SHA-256 of the mapping and each protocol and source file, and the settings.
    fingerprint: dict[str, str] = {}
    python_code: list[PythonCode] = []  # the user's files and packages of functions that were run
    nothing_done: bool = Field(default=False, exclude=True)  # --resume found the run finished


class RunResult(Verdict):
    """True if the run succeeded."""

    mapping: str = ""
    parameters: dict[str, str] = {}
    limit: int | None = None
    max_rejects: str = "0"
    sources: dict[str, SourceLedger] = {}
    files: list[LoadFile] = []
    delivered: list[Delivered] = []
    records: list[RecordCount] = []
    causes: list[Cause] = []
    missed_keys: list[MissedKeys] = []
    events: list[Event] = []
    reconciliations: list[Reconciliation] = []
    delta: Delta | None = None
    started: datetime | None = None
    seconds: float = 0
    workers: int = 1
    resumed: int = 0  # partitions that an earlier attempt had finished
    stages: list[Span] = []
    tasks: list[Span] = []

    @model_validator(mode="after")
    def _rehearsal_of_0_1_0(self) -> Self:
        """That release recorded only the facts."""
        if not self.rehearsal:
            todo = any("to do" in record.blank.values() for record in self.records)
            self.rehearsal = ["some fields are still {todo}"] * todo
            self.rehearsal += [] if self.limit is None else [limit_reason(self.limit)]
        return self

    @property
    def only_queried(self) -> list[str]:
        return [name for name, source_ledger in self.sources.items() if source_ledger.only_queried_by]

    @property
    def committed(self) -> list[Delivered]:
        """The tables that hold the load, even if the run then failed."""
        return [each for each in self.delivered if each.table]

    @property
    def checksums(self) -> dict[str, str]:
        """The SHA-256 of each file that the run delivered, by its path from the run's folder."""
        tables = {each.path: each.sha256 for each in self.delivered if each.path and each.sha256}
        return {each.path: each.sha256 for each in self.files} | tables

    def __bool__(self) -> bool:
        return self.status == "succeeded"
