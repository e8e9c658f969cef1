"""The graph that rules are compiled to.

A level is a set of rows, each of which belongs to one row of the level above. A node is one value for each row of
a level. DuckDB evaluates the `Sql` nodes; the shape of the data is worked out with index arrays, so that no record
is ever joined or sorted.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from migrate.codec import FieldEncoder
from migrate.core import Place
from migrate.functions import ColumnFunction, Type
from migrate.layout import Layout
from migrate.mapping import Counted

Purpose = Literal[
    "field", "let", "check", "where", "each", "order", "match", "expect", "row", "total", "key", "reconcile"
]


@dataclass(eq=False, kw_only=True, repr=False)
class RowSet:
    """On its own, a level whose rows the engine supplies: the files or groups of a target."""

    parent: "RowSet | None"
    round: int = 0  # see Node

    def within(self, outer: "RowSet") -> bool:
        return self is outer or (self.parent is not None and self.parent.within(outer))


@dataclass(eq=False, kw_only=True, repr=False)
class SourceRows(RowSet):
    """A source's rows, before `where`."""

    source: str
    columns: dict[str | None, "SourceColumn"] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True, repr=False)
class ListItems(RowSet):
    items: "Node"


@dataclass(eq=False, kw_only=True, repr=False)
class SeriesItems(RowSet):
    """generate_series or range, counted out without a list being made."""

    first: "Node"
    bound: "Node"
    step: "Node"
    inclusive: bool


@dataclass(eq=False, kw_only=True, repr=False)
class KeptRows(RowSet):
    """The rows of the level above that `where` keeps, in order."""

    conditions: list["Rule"]  # the parts that `where` joins with AND
    order: list[tuple["Node", bool]] = field(default_factory=list)  # with whether each descends


@dataclass(eq=False, kw_only=True, repr=False)
class Node:
    level: RowSet
    type: Type
    inputs: tuple["Node", ...] = ()
    guard: "Node | None" = None  # the node counts only for rows where this is true
    name: str = ""
    # The SQL nodes of one level and round go to DuckDB together. A node's inputs are of no later round.
    round: int = 0
    # Known only once rejects are settled and records have their places.
    late: bool = False
    sensitive: bool = False  # made from a sensitive column, so its values are masked wherever they are shown

    @property
    def prerequisites(self) -> tuple["Node", ...]:
        return self.inputs if self.guard is None else (*self.inputs, self.guard)


def dependencies(
    nodes: Iterable[Node], step: Callable[[Node], Iterable[Node]] = lambda node: node.inputs
) -> list[Node]:
    """The nodes and all that `step` leads to from them, each once, the nearest first."""
    reached = list(dict.fromkeys(nodes))
    seen = set(reached)
    for node in reached:
        for each in step(node):
            if each not in seen:
                seen.add(each)
                reached.append(each)
    return reached


@dataclass(eq=False, kw_only=True, repr=False)
class SourceColumn(Node):
    """A source's column. With no column, it stands for the row as a whole, which may be unreadable."""

    column: str | None


@dataclass(eq=False, kw_only=True, repr=False)
class Sql(Node):
    sql: str
    text: str  # of the rule, for a failure that DuckDB throws
    routing: bool  # evaluated to send rows to partitions, apart from the rules proper
    layer: int = 0  # how many nested SELECTs deep
    reason: str | None = None  # makes it a flag: a row fails where the node is not NULL
    quotes: Node | None = None  # of a flag: the node whose value a reject shows


class Item(Node):
    """The item of an `each`."""


class ItemNumber(Node):
    pass


class ChangeCode(Node):
    """change() of an entity that is not deleted. It is I, unless the engine supplies it."""


@dataclass(eq=False, kw_only=True, repr=False)
class DeliveredField(Node):
    """A field of a deleted entity, which the engine supplies from an earlier run."""

    target: int
    record: str
    field: str


@dataclass(eq=False, kw_only=True, repr=False)
class Find(Node):
    """The row of a lookup table with the key `inputs[0]`. The other inputs are the key as it was given."""

    table: "LookupTable"
    required: bool


@dataclass(eq=False, kw_only=True, repr=False)
class Fetch(Node):
    table: "LookupTable"
    column: str


@dataclass(eq=False, kw_only=True, repr=False)
class FunctionCall(Node):
    function: ColumnFunction
    source: str | None
    column: str | None


@dataclass(frozen=True)
class FailurePoint:
    """A place where a rule can fail: one of the node's faults, in a row where the guard is true."""

    node: Node
    guard: Node | None = None


@dataclass(eq=False, kw_only=True, repr=False)
class Failed(Node):
    failure_points: tuple[FailurePoint, ...]


@dataclass(frozen=True)
class Addend:
    level: RowSet
    value: Node | None = None  # none counts rows
    filter: Node | None = None
    reject_scope: "RejectScope | None" = None  # leaves out the rows that were rejected on their own


@dataclass(eq=False, kw_only=True, repr=False)
class Total(Node):
    addends: tuple[Addend, ...]


@dataclass(eq=False, kw_only=True, repr=False)
class Same(Node):
    """The value that `inputs[0]` has in all rows below."""

    text: str


@dataclass(eq=False, kw_only=True, repr=False)
class PartialAggregate(Node):
    """For each group, the sum or the one value of a node of its entities, which the workers hand over."""

    entities: Node
    deleted: Node | None = None  # of a sum: what each deleted entity adds
    how: Literal["sum", "same"]
    text: str  # for messages
    kept_as: str = ""  # of the one value: the name under which a later delta finds it


@dataclass(eq=False, kw_only=True, repr=False)
class Numbering(Node):
    counted: Counted
    restart: Literal["run", "file", "group"]
    record: int


@dataclass(eq=False, kw_only=True, repr=False)
class RowConflict(Node):
    """Fails the rows that clash with others, which may be in any partition."""

    entry: int


def made_from(node: Node) -> Iterable[Node]:
    """Its inputs, and the nodes of other levels whose values it passes on."""
    match node:
        case Fetch():
            return *node.inputs, node.table.columns[node.column]
        case PartialAggregate():
            return [node.entities]
        case Item(level=ListItems(items=items)):
            return [items]
        case Item(level=SeriesItems(first=first, bound=bound, step=step)):
            return first, bound, step
    return node.inputs


@dataclass(eq=False, repr=False)
class Rule:
    role: Purpose
    name: str  # of the field, let or check
    text: str
    level: RowSet
    place: Place | None = None
    record: str = ""
    value: Node | None = None
    failure_points: list[FailurePoint] = field(default_factory=list)
    # The lets that it reads. Where one of them failed, this rule's own failure is no further cause.
    needs: set["Rule"] = field(default_factory=set)
    encoder: FieldEncoder | None = None  # of a field, which is written into `output`
    output: "Record | None" = None
    decides: RowSet | None = None  # the level whose rows a `where` or an `each` decides

    @property
    def nodes(self) -> list[Node]:
        """Its value, and those at which it can fail."""
        return [*filter(None, [self.value]), *(point.node for point in self.failure_points)]

    @property
    def late(self) -> bool:
        return any(node.late for node in self.nodes)


@dataclass(eq=False, repr=False)
class RejectScope:
    """What is rejected as a whole: an entity, or a child row with `reject: row`."""

    level: RowSet
    parent: "RejectScope | None"
    rules: list[Rule] = field(default_factory=list)


@dataclass(eq=False, repr=False)
class Record:
    """One entry's record."""

    number: int
    entry: int  # its number in the resolved mapping
    layout: Layout
    target: int
    level: RowSet
    reject_scope: RejectScope
    template: bytes  # with the constants in place
    fields: list[Rule] = field(default_factory=list)
    constants: dict[str, str] = field(default_factory=dict)  # by field name
    todo: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class LookupTable:
    number: int
    level: SourceRows
    key: Node
    key_columns: list[SourceColumn]
    columns: dict[str, SourceColumn] = field(default_factory=dict)

    @property
    def source(self) -> str:
        return self.level.source

    @property
    def conflict_number(self) -> int:
        """Conflicts go by the numbers of entries. Those of lookup tables count down from -1."""
        return -1 - self.number
