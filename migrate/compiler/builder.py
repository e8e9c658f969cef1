"""Makes the nodes of one rule, and notes each place where it can fail. What its names stand for is left open."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from migrate.codec import field_page
from migrate.compiler.expressions import ExpressionContext, Translator, Value, call, cast, shown_if, sql, tree_of, widen
from migrate.compiler.expressions import shown as as_shown
from migrate.compiler.graph import NodeType, sources_of, value_of
from migrate.compiler.nodes import Failed, FailurePoint, FunctionCall, Node, Rule, SourceColumn, SourceRows, Sql
from migrate.compiler.scopes import Compilation
from migrate.core import MigrateError
from migrate.functions import BOOLEAN, NULL, TEXT, ColumnFunction
from migrate.layout import code_page
from migrate.mapping import quote, render


@dataclass
class _Branch:
    """The rows for which part of a rule counts. Its node is made only if something in the branch needs it."""

    outer: "_Branch | None"
    condition: exp.Expr | None = None
    node: Node | None = None
    known: dict[object, Value] = field(default_factory=dict)  # read already, so it cannot fail anew
    forgiving: bool = False  # the inside of try()

    def find(self, what: object) -> Value | None:
        branch: _Branch | None = self
        while branch and what not in branch.known:
            branch = None if branch.forgiving else branch.outer
        return branch.known[what] if branch else None


class NodeBuilder(ExpressionContext):
    def __init__(self, compilation: Compilation, rule: Rule, *, routing: bool = False) -> None:
        """A `routing` rule sends rows to partitions, before the rules proper are evaluated."""
        self.compilation, self.rule, self.routing = compilation, rule, routing
        self.graph = compilation.graph
        self.translator = Translator(self, compilation.symbols)
        self._branch = _Branch(None)

    def name(self, column: exp.Column) -> Value:
        raise MigrateError(f"`{quote(column)}` cannot stand here.")

    def special(self, tree: exp.Expr) -> Value | None:
        return None

    def target_encoding(self) -> str | None:
        protocols, rule = [target.protocol for target in self.compilation.targets], self.rule
        of_field = {
            field_page(each, protocol.encoding).name
            for protocol in protocols
            if rule.role == "field" and (record := protocol.find(rule.record))
            for each in record.fields
            if each.name == rule.name
        }
        encodings = of_field or {code_page(protocol.encoding).name for protocol in protocols}
        return encodings.pop() if len(encodings) == 1 else None

    def node(self, value: Value) -> Node:
        """A node that the engine can read the value from."""
        if isinstance(value.tree, exp.Column) and value.tree.name in self.graph.nodes:
            node = self.graph.nodes[value.tree.name]
        else:
            node = self._sql(cast(value, value.type) if value.trivial else value.tree, value)
        self.graph.pinned.add(node)
        return node

    def add(self, node: NodeType) -> NodeType:
        self.rule.failure_points.append(FailurePoint(self.graph.add(node)))
        return node

    def guard(self) -> Node | None:
        inner = self._branch
        pending, branch = [], inner
        while branch.outer and branch.node is None:
            pending.append(branch)
            branch = branch.outer
        node = branch.node
        for branch in reversed(pending):
            if branch.condition is not None:
                self._branch = _Branch(None, node=node)
                node = self._sql(branch.condition, Value(branch.condition, BOOLEAN))
            branch.node = node
        self._branch = inner
        return node

    def read(self, node: Node) -> Value:
        """A source's value, which may be damaged."""
        if self._branch.find(node) is None:
            guard = self.guard()
            self.graph.pinned.update(filter(None, [guard]))
            self.rule.failure_points.append(FailurePoint(node, guard))
            self._branch.known[node] = value_of(node)
        return value_of(node)

    def once(self, what: object, make: Callable[[], Value]) -> Value:
        """Made again only in a branch that cannot see the earlier one."""
        if (known := self._branch.find(what)) is None:
            known = self._branch.known[what] = self.keep(make())
        return known

    def require(self, condition: Value, fails: str, reason: str) -> None:
        """Fail on a condition, and quote the columns that it was made from."""
        condition = self.keep(condition)
        read = [column for node in self.graph.read_by(condition.tree) for column in sources_of(node)]
        visible = [column for column in read if self.rule.level.within(column.level)][:8]
        parts = [call("concat", f"{self._label(column)}=", as_shown(value_of(column))) for column in visible]
        shown = (
            value_of(visible[0]) if len(visible) == 1 else Value(call("concat_ws", ", ", *parts or [tree_of("")]), TEXT)
        )
        self.check(condition, sql(fails, c=condition), reason, shown)

    def _label(self, column: SourceColumn) -> str:
        assert isinstance(column.level, SourceRows)
        return self.compilation.mapping.label(column.level.source, str(column.column))

    def duckdb_type(self, tree: exp.Expr) -> Any:
        return self.graph.duckdb_type(tree)

    def keep(self, value: Value) -> Value:
        return value if value.trivial else value_of(self._sql(value.tree, value))

    def check(self, value: Value, fails: exp.Expr, reason: str, shown: Value) -> Value:
        flag = shown_if(fails, shown)
        node = self._sql(flag, Value(flag, TEXT))
        node.reason = reason
        if isinstance(shown.tree, exp.Column):
            node.quotes = self.graph.nodes[shown.tree.name]
        return value

    @contextmanager
    def only_when(self, condition: exp.Expr) -> Iterator[None]:
        outer = self._branch
        self._branch = _Branch(outer, condition)
        try:
            yield
        finally:
            self._branch = outer

    def attempt(self, translate: Callable[[], Value]) -> Value:
        self.guard()  # made first, since a failure in the branch's own condition is not forgiven
        outer, failure_points = self._branch, self.rule.failure_points
        self._branch, self.rule.failure_points = _Branch(outer, forgiving=True), []
        try:
            value = self.keep(translate())
            forgiven = tuple(self.rule.failure_points)
        finally:
            self._branch, self.rule.failure_points = outer, failure_points
        if not forgiven or value.type is NULL:
            return value
        inputs = tuple(node for point in forgiven for node in (point.node, point.guard) if node)
        failed = self.graph.add(Failed(level=self.rule.level, type=BOOLEAN, inputs=inputs, failure_points=forgiven))
        tree = sql("case when failed then null else v end", failed=value_of(failed), v=widen(value, value.type))
        return Value(tree, value.type)

    def apply(self, function: ColumnFunction, arguments: list[Value], table: str | None) -> Value:
        inputs = tuple(self.node(argument) for argument in arguments)
        columns = sources_of(inputs[0]) if inputs else []
        if function.by_column and len(columns) != 1:
            raise MigrateError(f"{function.name}() goes by column, so its first argument must be made from just one.")
        source = table and self.compilation.schema(table).name
        applied = FunctionCall(
            level=self.rule.level,
            type=function.returns,
            inputs=inputs,
            guard=self.guard(),
            function=function,
            source=source,
            column=columns[0].column if len(columns) == 1 else None,
        )
        return value_of(self.add(applied))

    def _sql(self, tree: exp.Expr, value: Value) -> Sql:
        # DuckDB gives constants the smallest type that holds them, and the runtime relies on ours.
        typed = cast(tree, value.type) if value.type is NULL or value.type.exact else tree
        node = Sql(
            level=self.rule.level,
            type=value.type,
            inputs=self.graph.read_by(tree),
            guard=self.guard(),
            sql=render(typed),
            text=self.rule.text,
            routing=self.routing,
        )
        return self.add(node)
