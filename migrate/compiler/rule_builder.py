"""Gives each name of a rule the value of what the binder found it to mean."""

from dataclasses import replace

from sqlglot import exp

from migrate.compiler.builder import NodeBuilder
from migrate.compiler.expressions import Value, call, tree_of
from migrate.compiler.graph import value_of
from migrate.compiler.lookups import column_of_row, lookup, lookup_row
from migrate.compiler.nodes import ChangeCode, DeliveredField, ItemNumber, Numbering, PartialAggregate, Rule, Same
from migrate.compiler.scopes import Scope, made
from migrate.compiler.totals import total, written_value
from migrate.core import MigrateError
from migrate.functions import COUNT, TEXT, UNTYPED, number, of_column
from migrate.mapping import (
    ChangeReference,
    ColumnReference,
    DeliveredReference,
    FieldReference,
    ItemNumberReference,
    ItemReference,
    LetReference,
    LookupReference,
    MemberReference,
    NumberingReference,
    ResolvedEntry,
    ResolvedRule,
    RowLookupReference,
    SourceReference,
    TotalReference,
    canonical_text,
    quote,
    too_early_for_total,
    total_in_where,
)


def tree_of_rule(resolved: ResolvedRule) -> exp.Expr:
    return made(None if resolved.faulty else resolved.tree).copy()


class RuleBuilder(NodeBuilder):
    def __init__(self, scope: Scope, resolved: ResolvedRule, rule: Rule, *, routing: bool = False) -> None:
        super().__init__(scope.compilation, rule, routing=routing)
        self.scope, self.scopes = scope, scope.compilation.scopes
        self._reading = [resolved]  # and then the lets that are being written out in it

    def value(self) -> Value:
        resolved = self._reading[-1]
        if resolved.form == "value":
            return Value(tree_of(str(resolved.text)), replace(UNTYPED, length=len(resolved.text)))
        return self.translator.value(tree_of_rule(resolved))

    def name(self, column: exp.Column) -> Value:
        match self._reading[-1].meaning(column):
            case FieldReference(entry, field):
                return written_value(self, self.scopes[entry], field)
            case DeliveredReference(target, layout, _, field):
                level, of = self.scopes[self.scope.entry.chain()[-1]].level, of_column(field.column)
                node = DeliveredField(level=level, type=of, target=target.number, record=layout.name, field=field.name)
                node.sensitive = field.sensitive
                return value_of(self.graph.add(node))
            case MemberReference(LetReference(entry) as let, LookupReference(_, stored)):
                if self.scope.entry.encloses and not entry.encloses:
                    return self._of_entities(self._reading[-1], column)
                return column_of_row(self, self._let(let), stored)
            case MemberReference():
                return self.translator.value(call("struct_extract", exp.column(column.table), column.name))
            case ColumnReference(entry) | LetReference(entry) if self.scope.entry.encloses and not entry.encloses:
                return self._of_entities(self._reading[-1], column)
            case ColumnReference(entry, _, stored):
                return self.read(self.graph.stored(self.scopes[entry].source_rows, stored))
            case LetReference() as let:
                return self._let(let)
            case ItemReference(entry):
                return value_of(made(self.scopes[entry].item))
            case SourceReference(schema):
                raise MigrateError(f"{schema.name} is a source, not a value. Name one of its columns.")
        return super().name(column)

    def special(self, tree: exp.Expr) -> Value | None:
        meaning = None if isinstance(tree, exp.Column) else self._reading[-1].meaning(tree)
        if isinstance(meaning, TotalReference):
            return self._total(tree, meaning)
        if self.scope.entry.encloses and self.rule.role != "total" and (key := self._group_key(tree)):
            return self._of_entities(key, tree_of_rule(key))
        match meaning:
            case LookupReference():
                return lookup(self, tree, meaning)
            case RowLookupReference(schema):
                return lookup_row(self, tree, schema)
            case ItemNumberReference(entry):
                return self._item_number(self.scopes[entry])
            case ChangeReference():
                return self._change()
            case NumberingReference(counted, restart):
                record = self.scope.record
                node = Numbering(
                    level=record.level, type=COUNT, late=True, counted=counted, restart=restart, record=record.number
                )
                return value_of(self.graph.add(node))
        return None

    def _change(self) -> Value:
        root = self.compilation.root
        if self.scope.entry.chain()[-1] is not root.entry:
            return self.translator.value(tree_of("D"))
        if self._comes_before(root.entry) or self.rule.role == "key":
            raise MigrateError("change() is known only for a written entity, so it cannot choose, sort or group rows.")
        return value_of(self.graph.add(ChangeCode(level=root.level, type=replace(TEXT, length=1))))

    def _comes_before(self, entry: ResolvedEntry) -> bool:
        """Whether this rule helps to decide which rows the entry has, and so precedes its lets and records."""
        return self.routing or (self.rule.role == "where" and entry is self.scope.entry)

    def _let(self, let: LetReference) -> Value:
        if self._comes_before(let.entry):
            return self.once(let, lambda: self._written_out(let.rule))
        rule, value = made(self.scopes[let.entry].lets.get(let.name))
        self.rule.needs |= {rule, *rule.needs}
        return value

    def _written_out(self, let: ResolvedRule) -> Value:
        value = None
        if let not in self._reading:  # or it depends on itself, which is listed already
            self._reading.append(let)
            with self.compilation.at(let.place, let.about):
                value = self.value()
            self._reading.pop()
        return made(value)

    def _total(self, tree: exp.Expr, meaning: TotalReference) -> Value:
        if self._comes_before(meaning.scope):
            raise too_early_for_total(tree) if self.routing else total_in_where(tree)
        writers = {}
        for addend in meaning.addends:
            if writer := self.scopes.get(addend.entry):
                rule = Rule("total", addend.name, addend.name, writer.level, record=writer.record_name)
                writers[writer] = RuleBuilder(writer, addend, rule)
        return total(self, tree, meaning, writers)

    def _item_number(self, scope: Scope) -> Value:
        if not scope.entry.each and self._comes_before(scope.entry):
            raise MigrateError("item_number() counts child rows after `where` and `order`, so it cannot be used here.")
        level = scope.candidates if scope.entry.each else scope.level
        return value_of(self.graph.add(ItemNumber(level=level, type=number(7))))

    def _group_key(self, tree: exp.Expr) -> ResolvedRule | None:
        """As in SQL, a header or trailer may repeat a rule of `by`, though the columns in that rule vary."""
        entry, mapping = self.scope.entry, self.compilation.mapping
        keys = [*mapping.splits.values(), *(mapping.root.rules_for("group") if entry.encloses == "group" else [])]
        if not keys or isinstance(tree, exp.Column):
            return None
        names = {column.name.upper() for column in tree.find_all(exp.Column)}
        if not names or not names.isdisjoint(entry.lets):
            return None
        return next((key for key in keys if key.tree and canonical_text(key.tree) == canonical_text(tree)), None)

    def _of_entities(self, resolved: ResolvedRule, tree: exp.Expr) -> Value:
        """A header or trailer can use what all of its entities have in common."""
        scope, root, text = self.scope, self.compilation.root, quote(tree)
        target = scope.target
        if scope.entry.encloses == "file" and scope.entry.target not in self.compilation.mapping.splits:
            raise MigrateError(
                f"{text} belongs to an entity, and this record stands outside them all. Use a parameter."
            )
        reader = RuleBuilder(root, resolved, Rule("key", text, text, root.level, record=scope.record_name))
        entities = reader.node(reader.translator.value(tree))
        root.register(reader.rule)
        partial = PartialAggregate(
            level=target.groups, type=entities.type, late=True, entities=entities, how="same", text=text
        )
        partial.kept_as = canonical_text(tree)
        target.partial_aggregates.append(self.graph.add(partial))
        if scope.entry.encloses == "group":
            return value_of(partial)
        return value_of(self.add(Same(level=target.files, type=partial.type, inputs=(partial,), text=text)))
