"""What has been compiled so far, of the whole mapping and of each entry."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from migrate.compiler.constants import try_constants
from migrate.compiler.expressions import SymbolTable, Value
from migrate.compiler.graph import Graph
from migrate.compiler.nodes import Item, LookupTable, Node, Record, RejectScope, RowSet, Rule, SourceRows
from migrate.compiler.program import ReconciliationRule, Target
from migrate.core import MigrateError, Mistakes, Place
from migrate.layout import Field, Schema
from migrate.mapping import ONLY_IN_FIELDS, ResolvedEntry, ResolvedMapping, schema_named

_Part = TypeVar("_Part")


def made(part: _Part | None) -> _Part:
    """A part is missing if it has a mistake. That is listed already, so whatever needs the part gives up in silence."""
    if part is None:
        raise MigrateError([])
    return part


@dataclass(eq=False, repr=False)
class Compilation:
    mapping: ResolvedMapping
    symbols: SymbolTable
    mistakes: Mistakes
    targets: list[Target]
    graph: Graph = field(default_factory=Graph)
    scopes: dict[ResolvedEntry, "Scope"] = field(default_factory=dict)  # without the headers that are switched off
    lookups: dict[tuple[str, ...], LookupTable] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    order: list[tuple[Node, bool]] = field(default_factory=list)
    group_keys: list[Node] = field(default_factory=list)

    @property
    def root(self) -> "Scope":
        return self.scopes[self.mapping.root]

    @contextmanager
    def at(self, place: Place, about: str) -> Iterator[None]:
        """Lists the block's mistake. No rule may be left out of a program that counts as having none."""
        with self.mistakes.collect(place, about):
            try:
                yield
            except MigrateError as error:
                if error.mistakes or self.mistakes.found:
                    raise
                raise MigrateError("needs a source or a protocol that is missing.") from None

    def schema(self, name: str) -> Schema:
        return schema_named(name, self.mapping.spec, self.mapping.schemas)


@dataclass(eq=False, repr=False)
class Scope:
    compilation: Compilation
    entry: ResolvedEntry
    parent: "Scope | None"

    # Its rows, before `where`
    rows: RowSet | None = None
    rejected_with: RejectScope | None = None
    item: Item | None = None
    keys: tuple[Node, Node] | None = None  # of a child source: its own, and its parent's
    # After `where`
    kept_rows: RowSet | None = None
    written: Record | None = None

    lets: dict[str, tuple[Rule, Value]] = field(default_factory=dict)
    fields: dict[Field, tuple[Rule | None, Value]] = field(default_factory=dict)
    reconciliations: list[ReconciliationRule] = field(default_factory=list)
    rules: list[Rule] = field(default_factory=list)  # those that are evaluated for its rows

    @property
    def candidates(self) -> RowSet:
        return made(self.rows)

    @property
    def source_rows(self) -> SourceRows:
        rows = self.candidates
        assert isinstance(rows, SourceRows)
        return rows

    @property
    def level(self) -> RowSet:
        return made(self.kept_rows)

    @property
    def reject_scope(self) -> RejectScope:
        return made(self.rejected_with)

    @property
    def record(self) -> Record:
        return made(self.written)

    @property
    def record_name(self) -> str:
        return str(self.entry.spec.record or "")

    @property
    def target(self) -> Target:
        return self.compilation.targets[made(self.entry.target).number]

    @property
    def has_rows(self) -> bool:
        """False if a mistake leaves its rows unknown. Its rules may still be compiled, to find their own mistakes."""
        if self.kept_rows is None or self.entry.faulty:
            return False
        return self.parent is None or (self.parent.has_rows and (self.entry.schema is None or self.keys is not None))

    def register(self, rule: Rule) -> None:
        if rule.late and not self.entry.encloses and rule.role not in ("field", "total"):
            raise MigrateError(f"it totals a field that {ONLY_IN_FIELDS}")
        try_constants(self.compilation.graph, rule)
        self.rules.append(rule)
