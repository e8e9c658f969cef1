"""Which rows an entry has, and in what order: from, match, each, where, order, expect, group and split."""

from collections.abc import Iterable

from sqlglot import exp

from migrate.codec import template
from migrate.compiler.builder import NodeBuilder
from migrate.compiler.expressions import as_text, series_bounds, series_item, sql
from migrate.compiler.graph import value_of
from migrate.compiler.lookups import key_of, key_type
from migrate.compiler.nodes import (
    Addend,
    FailurePoint,
    Item,
    KeptRows,
    ListItems,
    Node,
    Purpose,
    Record,
    RejectScope,
    RowConflict,
    RowSet,
    Rule,
    SeriesItems,
    SourceRows,
)
from migrate.compiler.rule_builder import RuleBuilder, tree_of_rule
from migrate.compiler.scopes import Scope, made
from migrate.compiler.totals import sum_node
from migrate.core import MigrateError
from migrate.functions import COUNT, NULL, Family
from migrate.mapping import ResolvedRule, canonical_text, quote, render


def compile_rows(scope: Scope) -> None:
    """Those before `where`."""
    entry, outer = scope.entry, scope.parent
    if entry.encloses:
        scope.rows = scope.target.files if entry.encloses == "file" else scope.target.groups
        scope.rejected_with = scope.target.reject_scope
        return
    above = outer.level if outer else None
    if entry.spec.source is not None:
        scope.rows = SourceRows(parent=above, round=above.round if above else 0, source=made(entry.schema).name)
    elif entry.spec.each is not None:
        scope.item = _item(scope, made(entry.each))
        scope.rows = scope.item.level
    else:
        scope.rows = above
    if outer is None or entry.spec.reject == "row":
        scope.rejected_with = RejectScope(scope.candidates, outer.reject_scope if outer else None)
    else:
        scope.rejected_with = outer.reject_scope


def _item(scope: Scope, each: ResolvedRule) -> Item:
    outer = made(scope.parent)
    builder = RuleBuilder(
        outer, each, Rule("each", each.name, str(each.text), outer.level, each.place, scope.record_name)
    )
    tree = tree_of_rule(each)
    function = tree.name.lower() if isinstance(tree, exp.Anonymous) and 0 < len(tree.expressions) < 4 else None
    level: RowSet
    if function in ("generate_series", "range") and (bounds := series_bounds(builder.translator, tree)):
        first, bound, step = nodes = [builder.node(value) for value in bounds]
        level = SeriesItems(parent=outer.level, first=first, bound=bound, step=step, inclusive=function != "range")
        of = series_item(*bounds[:2])
    else:
        value = builder.translator.value(tree)
        if value.type.item is None:
            raise MigrateError(f"`{quote(tree)}` is {value.type}, not a list. Write [A, B] or generate_series(1, N).")
        nodes = [builder.node(value)]
        level, of = ListItems(parent=outer.level, items=nodes[0]), value.type.item
    level.round = max(outer.level.round, *(node.round for node in nodes))
    builder.rule.decides = level
    outer.register(builder.rule)
    return builder.graph.add(Item(level=level, type=of))


def compile_match(scope: Scope) -> None:
    compilation, outer, rows = scope.compilation, made(scope.parent), scope.source_rows
    own = NodeBuilder(compilation, Rule("match", "match", "", rows), routing=True)
    above = NodeBuilder(compilation, Rule("match", "match", "", outer.level), routing=True)
    owns, aboves, types = [], [], []
    for name, rule in zip(scope.entry.spec.match, scope.entry.rules_for("match"), strict=True):
        aboves.append(RuleBuilder(outer, rule, above.rule, routing=True).value())
        owns.append(value_of(own.graph.stored(rows, made(scope.entry.schema).find(rule.name))))
        types.append(key_type(owns[-1].type, aboves[-1].type, f"`{name}: {rule.text}`"))
        _kept_value(outer, "match", rule, f"match {name}")
    scope.keys = own.node(key_of(own, owns, types)), above.node(key_of(above, aboves, types))


def compile_kept_rows(scope: Scope) -> None:
    """Those after `where`, and the record that is written for each."""
    entry, records = scope.entry, scope.compilation.records
    keeps_all = entry.encloses or not (entry.schema or entry.where or entry.spec.order)
    scope.kept_rows = level = scope.candidates if keeps_all else _kept_rows(scope)
    if entry.layout:
        target, number = scope.target, len(records)
        blank = template(entry.layout, target.protocol)
        scope.written = Record(number, entry.number, entry.layout, target.number, level, scope.reject_scope, blank)
        records += [scope.written] if scope.has_rows else []


def _kept_rows(scope: Scope) -> KeptRows:
    level = KeptRows(parent=scope.candidates, conditions=[])
    if where := scope.entry.where:
        with scope.compilation.at(where.place, where.about):
            _compile_where(scope, where, level)
    if scope.parent:
        level.order = _sort_keys(scope, [(rule, rule.descending) for rule in scope.entry.rules_for("order")])
    keys = [*(rule.value for rule in level.conditions), *(node for node, _ in level.order)]
    failure_points = [point.node for rule in level.conditions for point in rule.failure_points]
    level.round = max([scope.candidates.round, *(node.round for node in [*keys, *failure_points] if node)])
    return level


def _compile_where(scope: Scope, where: ResolvedRule, level: KeptRows) -> None:
    """Each part of an AND stands alone, so that a row which one part rules out is filtered whatever the others read."""
    tree = tree_of_rule(where).unnest()
    for part in list(tree.flatten()) if isinstance(tree, exp.And) else [tree]:
        rule = Rule("where", "where", render(part), scope.candidates, where.place, scope.record_name)
        builder = RuleBuilder(scope, where, rule)
        condition = builder.keep(builder.translator.condition(part))
        if scope.entry.schema:
            builder.require(condition, "c is null", f"makes `where` NULL, neither true nor false: {quote(part)}")
        rule.value, rule.decides = builder.node(condition), level
        scope.register(rule)
        level.conditions.append(rule)


def _sort_keys(scope: Scope, order: Iterable[tuple[ResolvedRule, bool]]) -> list[tuple[Node, bool]]:
    keys = []
    for key, descends in order:
        with scope.compilation.at(key.place, key.about):
            rule = Rule("order", "order", str(key.text), scope.candidates, key.place)
            builder = RuleBuilder(scope, key, rule, routing=True)
            value = builder.value()
            if value.literal is not None or value.type.family in (Family.LIST, Family.OTHER):
                raise MigrateError(f"cannot sort by `{key.text}`. Name a column, or write a rule that gives one value.")
            keys.append((builder.node(value), descends))
    return keys


def _kept_value(scope: Scope, role: Purpose, resolved: ResolvedRule, name: str) -> Node:
    """A value by which rows are ordered, matched or grouped. A row for which it fails is rejected."""
    rule = Rule(role, name, str(resolved.text), scope.level, resolved.place)
    builder = RuleBuilder(scope, resolved, rule)
    rule.value = builder.node(builder.value())
    scope.register(rule)
    return rule.value


def compile_entity_order(root: Scope) -> None:
    """Groups come first, in the direction that `order` gives their keys, if it names them."""
    compilation, by, order = root.compilation, root.entry.rules_for("group"), root.entry.rules_for("order")
    descending = {canonical_text(rule.tree) for rule in order if rule.tree and rule.descending}
    keys = [(rule, rule.descending or bool(rule.tree and canonical_text(rule.tree) in descending)) for rule in by]
    compilation.order = _sort_keys(root, [*keys, *((rule, rule.descending) for rule in order)])
    for rule in by:
        with compilation.at(rule.place, rule.about):
            compilation.group_keys.append(_kept_value(root, "key", rule, "group"))


def compile_split(root: Scope, by: ResolvedRule) -> None:
    rule = Rule("key", "split", str(by.text), root.level, by.place)
    builder = RuleBuilder(root, by, rule)
    text = builder.keep(as_text(builder.value()))
    unfit = r"c is null or length(c) > 100 or not regexp_full_match(c, '[\pL\pN_-][\pL\pN_. -]*')"
    builder.require(text, unfit, "cannot be part of a file's name")
    rule.value = builder.node(text)
    root.register(rule)
    [target] = [target for target, own in root.compilation.mapping.splits.items() if own is by]
    root.compilation.targets[target.number].split_value = rule.value


def compile_source_row(scope: Scope) -> None:
    """What rejects a source's row apart from its rules: damage, a repeated key, or a sort key that fails."""
    graph, rows, schema = scope.compilation.graph, scope.source_rows, made(scope.entry.schema)
    for name in schema.key:
        graph.stored(rows, schema.find(name))
    conflict = graph.add(RowConflict(level=rows, type=NULL, entry=scope.entry.number))
    failure_points = [FailurePoint(graph.stored(rows, None)), FailurePoint(conflict)]
    scope.register(Rule("row", "", "", scope.level, failure_points=failure_points))
    for rule in scope.entry.rules_for("order"):
        with scope.compilation.at(rule.place, rule.about):
            _kept_value(scope, "order", rule, "order")


def compile_expect(scope: Scope) -> None:
    entry, outer = scope.entry, scope.parent
    expect = entry.spec.expect
    if expect is None or outer is None or (expect.least == 0 and expect.most is None) or not scope.has_rows:
        return
    what = entry.schema.name if entry.schema else scope.record_name or "its"
    rule = Rule("expect", "expect", expect.text, outer.level, entry.spec.place, scope.record_name)
    builder = NodeBuilder(scope.compilation, rule)
    rule.value = builder.add(sum_node(outer.level, COUNT, [Addend(scope.level)]))
    count, most = value_of(rule.value), 2**62 if expect.most is None else expect.most
    fails = sql("n < least or n > most", n=count, least=expect.least, most=most)
    builder.check(count, fails, f"is the number of {what} rows, where {expect.text} is expected", count)
    outer.register(rule)
