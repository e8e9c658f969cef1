"""What `diff` gives back."""

from dataclasses import dataclass, field
from decimal import Decimal

from migrate.audit.diff.changed_records import Change
from migrate.audit.diff.changed_rejects import RejectChange
from migrate.audit.diff.changed_rules import RuleChange


@dataclass(frozen=True)
class EntityKeys:
    count: int = 0
    keys: list[str] = field(default_factory=list)  # the first few


@dataclass(frozen=True)
class CountChange:
    name: str  # such as "PERSON read", "POL records" or a file's name
    before: int | None
    after: int | None


@dataclass(frozen=True)
class TotalChange:
    """One figure of a reconciliation, whether or not it changed."""

    name: str
    part: str  # such as "rejected" or "in the target"
    before: Decimal | None
    after: Decimal | None


@dataclass
class DiffResult:
    """True if nothing changed."""

    same: int = 0
    added: EntityKeys = EntityKeys()
    gone: EntityKeys = EntityKeys()
    changed: EntityKeys = EntityKeys()
    moved: EntityKeys = EntityKeys()  # those that now follow one that they came before, or are in another value's file
    changes: list[Change] = field(default_factory=list)  # in changed entities, headers and trailers
    counts: list[CountChange] = field(default_factory=list)
    totals: list[TotalChange] = field(default_factory=list)  # but for those of sensitive amounts
    rejects_fixed: list[RejectChange] = field(default_factory=list)
    rejects_filtered: list[RejectChange] = field(default_factory=list)  # their rows are now filtered
    rejects_gone: list[RejectChange] = field(default_factory=list)  # their rows are no longer in the source
    rejects_unknown: list[RejectChange] = field(default_factory=list)  # one of those three, but no key tells which
    rejects_new: list[RejectChange] = field(default_factory=list)
    rules: list[RuleChange] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    steps: dict[str, "DiffResult"] = field(default_factory=dict)  # of two runs of a plan

    def __bool__(self) -> bool:
        entities = any(each.count for each in (self.added, self.gone, self.changed, self.moved))
        ended = self.rejects_fixed, self.rejects_filtered, self.rejects_gone, self.rejects_unknown
        lists = self.changes, self.counts, *ended, self.rejects_new, self.rules
        totals = any(each.before != each.after for each in self.totals)
        return not (entities or totals or any(lists)) and all(self.steps.values())
