"""What each name in a rule means."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from sqlglot import exp

from migrate.core import MigrateError, Mistake, Place, Text, closest, nearest
from migrate.layout import Schema
from migrate.mapping.delivered_fields import delivered_field, no_longer_there, readable_field
from migrate.mapping.dialect import is_total, named_arguments, positional_arguments, quote, value_arguments
from migrate.mapping.macros import Macro
from migrate.mapping.numbering import NUMBERINGS, ONLY_IN_FIELDS, Counted
from migrate.mapping.parameters import value_of_parameter
from migrate.mapping.resolved import (
    ChangeReference,
    ColumnReference,
    FieldReference,
    ItemNumberReference,
    ItemReference,
    LetReference,
    LookupReference,
    MemberReference,
    NameKey,
    NumberingReference,
    ParameterReference,
    Reference,
    ResolvedEntry,
    ResolvedMapping,
    ResolvedRule,
    RowLookupReference,
    SourceReference,
    TotalReference,
    name_key,
)
from migrate.mapping.spec import MappingSpec, RuleSpec
from migrate.mapping.totals import covered_entries, parts_of_total, unless_a_record_is_unknown

# The compiler refuses these whole, which says more than a mistake for each name in them would.
_WITHOUT_NAMES = (exp.Query, exp.Exists, exp.Window, exp.Collate, exp.DataType)
_ROW_LOOKUP = re.compile(r'\s*lookup\s*\(\s*(?:"([^"]+)"|([\w$#@]+))\s*,', re.IGNORECASE)


def resolve_names(rule: ResolvedRule, mapping: ResolvedMapping) -> tuple[ResolvedRule, list[Mistake]]:
    """The rule with its meanings. Of `mapping`, the entries must be there, but none of their rules."""
    resolver = _Resolver(rule, mapping)
    if rule.tree:
        resolver.visit(rule.tree)
    return resolver.result(), resolver.mistakes


def meanings_in(entry: ResolvedEntry, table: str, name: str) -> list[Reference]:
    """Those that the entry itself gives to a name, which is in capitals."""
    found: list[Reference] = []
    if entry.schema and table in ("", entry.schema.name.upper()) and (column := entry.schema.find(name)):
        found.append(ColumnReference(entry, entry.schema, column))
    if not table and name in map(str.upper, entry.spec.let):
        found.append(LetReference(entry, name))
    if not table and entry.item and name == entry.item.upper():
        found.append(ItemReference(entry))
    return found


def row_source(let: RuleSpec) -> str | None:
    """The source of which this let finds a whole row. It goes by the text, since the let may not be parsed yet."""
    found = _ROW_LOOKUP.match(let.text) if let.form == "sql" else None
    return (found[1] or found[2]) if found else None


def schema_named(name: str, spec: MappingSpec, schemas: Mapping[str, Schema]) -> Schema:
    if name.upper() not in map(str.upper, spec.sources):
        raise MigrateError(f"unknown source {name}. {nearest(name, spec.sources)}")
    if name.upper() not in schemas:
        raise MigrateError([])  # why it could not be opened is listed already
    return schemas[name.upper()]


class _Resolver:
    def __init__(self, rule: ResolvedRule, mapping: ResolvedMapping) -> None:
        self.rule, self.mapping, self.entry = rule, mapping, rule.entry
        self.meanings: dict[NameKey, Reference] = {}
        self.mistakes: list[Mistake] = []
        self.faulty = rule.faulty

    def result(self) -> ResolvedRule:
        return replace(self.rule, meanings=self.meanings, faulty=self.faulty)

    def visit(self, tree: exp.Expr, variables: frozenset[str] = frozenset()) -> None:
        """`variables` are those of the lambdas around it."""
        try:
            inner = list(self._resolve(tree, variables))
        except MigrateError as error:
            self.faulty, inner = True, []
            about, place = self._located(tree)
            self.mistakes += [Mistake.about(about, each.problem, place) for each in error.mistakes]
        if isinstance(tree, exp.Lambda):
            variables |= {variable.name.upper() for variable in tree.expressions}
        elif isinstance(tree, exp.Comprehension):
            self.visit(tree.args["iterator"], variables)
            variables |= {tree.expression.name.upper()}
        for part in inner:
            self.visit(part, variables)

    def _located(self, tree: exp.Expr) -> tuple[str, Place]:
        """In the rule, or else in a macro that it calls."""
        rule, word = self.rule, (tree.table or tree.name) if isinstance(tree, exp.Column) else tree.name
        if (offset := _offset_of(word, rule.text)) is not None:
            return rule.about, _place_at(offset, rule.text, rule.place)
        for macro in (meaning for meaning in self.meanings.values() if isinstance(meaning, Macro)):
            if (offset := _offset_of(word, macro.text)) is not None:
                return f"macro {macro.signature}, as {rule.about} calls it", _place_at(offset, macro.text, macro.place)
        return rule.about, rule.place

    def _resolve(self, tree: exp.Expr, variables: frozenset[str]) -> Iterator[exp.Expr]:
        """Notes the meaning of the tree itself, if it has one, and gives the parts of it that are values."""
        if isinstance(tree, exp.Dot) and isinstance(member := tree.expression, exp.Anonymous):
            subject = exp.Column(this=tree.this.copy()) if isinstance(tree.this, exp.Identifier) else tree.this.copy()
            yield exp.Anonymous(this=member.name, expressions=[subject, *member.copy().expressions])
        elif isinstance(tree, exp.Column):
            if (tree.table or tree.name.upper() not in variables) and name_key(tree) not in self.meanings:
                self.meanings[name_key(tree)] = self._name(tree)
            if _row_source_of(self.meanings.get(name_key(tree))) and not isinstance(tree.parent, exp.Is):
                raise MigrateError(f"{tree.name} is a whole row. Name one of its columns, as {tree.name}.COLUMN.")
        elif is_total(tree):
            self.meanings[name_key(tree)] = self._total(tree)
        elif isinstance(tree, exp.Anonymous):
            yield from self._call(tree)
        elif isinstance(tree, exp.PropertyEQ):
            yield tree.expression
        elif not isinstance(tree, _WITHOUT_NAMES):
            yield from tree.iter_expressions()

    def _call(self, tree: exp.Anonymous) -> list[exp.Expr]:
        called, arguments = tree.name.lower(), value_arguments(tree)
        if called == "lookup":
            self._require_rows(f"`{quote(tree)}`")
            wanted = next(iter(positional_arguments(tree)), tree)
            self.meanings[name_key(tree)] = self._lookup(tree, wanted)
            return [each for each in arguments if each is not wanted]
        if called == "param" and tree.expressions:
            name = tree.expressions[0].name
            self.meanings[name_key(tree)] = ParameterReference(
                name.lower(), value_of_parameter(name, self.mapping.parameters)
            )
        elif called in NUMBERINGS:
            self.meanings[name_key(tree)] = self._numbering(tree)
        elif called == "change" and not tree.expressions and called not in self.mapping.macros:
            if self.entry.encloses:
                raise MigrateError("change() belongs to an entity, and this record stands outside them all.")
            self.meanings[name_key(tree)] = ChangeReference()
        elif called == "item_number":
            self.meanings[name_key(tree)] = self._item_number()
        elif macro := self.mapping.macros.get(called):
            self.meanings[name_key(tree)] = macro
            return [macro.written_out(tree)]
        return arguments

    def _require_rows(self, what: str) -> None:
        if self.entry.encloses and self.rule.role == "where":
            raise MigrateError(f"reads {what}, but a header or trailer can depend only on parameters.")

    def _numbering(self, tree: exp.Anonymous) -> NumberingReference:
        counted, entry = Counted(tree.name.lower()), self.entry
        if self.rule.role != "field":
            raise MigrateError(f"{counted}() {ONLY_IN_FIELDS}")
        asked = tree.expressions[0].name.lower() if tree.expressions else NUMBERINGS[counted][0]
        restart = next((each for each in NUMBERINGS[counted] if each == asked), None)
        if restart is None or len(tree.expressions) > 1:
            choices = " or ".join(f"{counted}({each})" for each in ["", *NUMBERINGS[counted][1:]])
            raise MigrateError(f"`{quote(tree)}` should be {choices}.")
        if counted is Counted.GROUP or restart == "group":
            if self.mapping.spec.group is None:
                raise MigrateError(f"`{quote(tree)}` needs a `group` in the mapping.")
            if entry.encloses == "file":
                raise MigrateError(f"`{quote(tree)}` stands outside any group. To count groups, count their headers.")
        if counted is Counted.ENTITY and entry.encloses:
            raise MigrateError("entity_number() stands outside any entity. To count them, write count(RECORD).")
        if counted is Counted.BLOCKS and not entry.encloses:
            raise MigrateError("block_count() is known only at the end, so it can stand only in a header or trailer.")
        if counted is Counted.BLOCKS and entry.target and entry.target.protocol.block is None:
            raise MigrateError("block_count() needs a `block` in the protocol.")
        return NumberingReference(counted, restart)

    def _item_number(self) -> ItemNumberReference:
        for entry in self.entry.chain():
            if entry.parent and (entry.spec.each or entry.spec.source):
                return ItemNumberReference(entry)
        raise MigrateError(
            "item_number() needs an `each` or a child source around it. For entities, use entity_number()."
        )

    def _lookup(self, tree: exp.Anonymous, wanted: exp.Expr) -> LookupReference | RowLookupReference:
        named = named_arguments(tree)
        is_let = self.rule.role == "let" and tree is self.rule.tree and _ROW_LOOKUP.match(self.rule.text)
        if not isinstance(wanted, exp.Column) or not (wanted.table or is_let) or set(named) - {"otherwise"}:
            raise MigrateError(
                f"`{quote(tree)}` should be lookup(SOURCE.COLUMN, key...), with `otherwise := X` if wanted."
            )
        schema = schema_named(wanted.table or wanted.name, self.mapping.spec, self.mapping.schemas)
        column = schema.find(wanted.name) if wanted.table else None
        if wanted.table and column is None:
            raise MigrateError(no_such_column(schema, wanted.name))
        if not schema.key:
            raise MigrateError(f"{schema.name} has no key to look up by. Give the source a `key`.")
        if len(positional_arguments(tree)) - 1 != len(schema.key):
            key = ", ".join(map(schema.long_name, schema.key))
            raise MigrateError(f"`{quote(tree)}` needs a value for each column of the key: {key}.")
        if column:
            return LookupReference(schema, column)
        if named and not isinstance(named["otherwise"], exp.Null):
            raise MigrateError(
                "a whole row has no other value than `otherwise := null`. Use coalesce() on its columns."
            )
        return RowLookupReference(schema)

    def _member(self, struct: Reference, name: str) -> MemberReference:
        if (source := _row_source_of(struct)) is None:
            return MemberReference(struct)
        if (schema := self.mapping.schemas.get(source.upper())) is None:
            raise MigrateError([])  # the let has that mistake
        if (column := schema.find(name)) is None:
            raise MigrateError(no_such_column(schema, name))
        return MemberReference(struct, LookupReference(schema, column))

    def _total(self, tree: exp.Expr) -> TotalReference:
        self._require_rows(f"`{quote(tree)}`")
        record, argument, condition = parts_of_total(tree, self.rule, self.mapping)
        scope, writers = covered_entries(tree, record, self.rule, self.mapping)
        text, addends = Text.at(quote(tree), self.rule.text.place), []
        for writer in writers:
            addend = ResolvedRule("total", str(text), "sql", text, self.rule.place, self.rule.about, writer, tree)
            inner = _Resolver(addend, self.mapping)
            for part in filter(None, [condition, argument]):
                inner.visit(part)
            addends.append(inner.result())
            self.mistakes += inner.mistakes
            self.faulty |= inner.faulty
        return TotalReference(scope, tuple(addends), argument, condition)

    def _name(self, column: exp.Column) -> Reference:
        self._require_rows(quote(column))
        entry, table, name = self.entry, column.table.upper(), column.name.upper()
        if column.db:
            raise MigrateError(f"`{quote(column)}` has too many parts. Write COLUMN or SOURCE.COLUMN.")
        if self.rule.role == "total" and table and table == (entry.spec.record or "").upper():
            return _written_field(entry, column.name)
        meanings = [meaning for outer in entry.chain() for meaning in meanings_in(outer, table, name)]
        if len(meanings) > 1 and not table:  # of a source that is its own child, SOURCE.COLUMN is the innermost
            both = " and ".join(_in_words(meaning, column.name) for meaning in meanings)
            remedy = "Write SOURCE.COLUMN for a column, and give a let or an item a name of its own."
            raise MigrateError(f"{column.name} has two meanings: {both}. {remedy}")
        if entry.chain()[-1] is self.mapping.deleted:
            gone = [each for each in meanings if isinstance(each, ColumnReference)]
            gone = [each for each in gone if each.column.name not in each.schema.key]
            if (gone or not meanings) and (delivered := delivered_field(column, entry, self.mapping)):
                return delivered
            if gone:
                raise no_longer_there(gone[0], self.mapping)
        if meanings:
            return meanings[0]
        visible = [*entry.chain(), *([self.mapping.root] if entry.encloses else [])]
        if table and any(meanings_in(outer, "", table) for outer in visible):
            struct = exp.column(column.table)
            self.meanings[name_key(struct)] = self._name(struct)
            return self._member(self.meanings[name_key(struct)], column.name)
        if entry.encloses and (of_entities := meanings_in(self.mapping.root, table, name)):
            return of_entities[0]
        is_argument = isinstance(column.parent, exp.Anonymous) and not table
        if is_argument and name in map(str.upper, self.mapping.spec.sources):
            return SourceReference(schema_named(name, self.mapping.spec, self.mapping.schemas))
        if entry.chain()[-1] is self.mapping.deleted and not table and name in map(str.upper, self.mapping.spec.let):
            raise MigrateError(f"a deleted entity has no `let` {column.name}. Read what was delivered: RECORD.FIELD.")
        if any(_may_hide(outer, name) for outer in visible):
            raise MigrateError([])
        raise MigrateError(self._unknown(column, visible))

    def _unknown(self, column: exp.Column, visible: list[ResolvedEntry]) -> str:
        table, schemas = column.table.upper(), [outer.schema for outer in visible if outer.schema]
        if not table:
            names = column_names(schemas, column.name)
            names += [str(name) for outer in visible for name in outer.spec.let]
            names += [outer.item for outer in visible if outer.item]
            if column.name.lower() in self.mapping.parameters:
                return f"unknown name {column.name}. For the parameter, write param({column.name})."
            is_compared = column.arg_key in ("expression", "expressions") and isinstance(column.parent, exp.Predicate)
            if is_compared or (column.this.args.get("quoted") and not re.search("[$#@]", column.name)):
                return f"unknown name {quote(column)}. {nearest(column.name, names)} Text stands in single quotes."
            if isinstance(column.parent, exp.Anonymous):
                names += self.mapping.spec.sources
            constant = f" For constant text, write {{value: {column.name}}}." if column.parent is None else ""
            return f"unknown name {column.name}. {nearest(column.name, names)}{constant}"
        for schema in schemas:
            if schema.name.upper() == table:
                return no_such_column(schema, column.name)
        if table in map(str.upper, self.mapping.spec.sources):
            remedy = f"Step into it with `from`, or write lookup({quote(column)}, key)."
            return f"{column.table} is not in scope here. {remedy}"
        if table in map(str.upper, self.mapping.spec.record_names):
            return f"{quote(column)} is a field of the target, which only count() and sum() can read. Share a `let`."
        unless_a_record_is_unknown(self.mapping)
        return f"unknown source {column.table}. {nearest(column.table, [schema.name for schema in schemas])}"


def _row_source_of(meaning: Reference | None) -> str | None:
    if not isinstance(meaning, LetReference):
        return None
    return next(row_source(let) for name, let in meaning.entry.spec.let.items() if name.upper() == meaning.name)


def column_names(schemas: Iterable[Schema], like: str) -> list[str]:
    """To offer in the place of an unknown name: the long ones, unless it is closest to a short one."""
    columns = [column for schema in schemas for column in schema.columns]
    close = closest(like, [name for column in columns for name in (column.name, column.alias) if name])
    return [close if close and close in (column.name, column.alias) else column.long_name for column in columns]


def no_such_column(schema: Schema, name: str, remedy: str = "") -> str:
    return f"{schema.name} has no column {name}. {remedy}{nearest(name, column_names([schema], name))}"


def _may_hide(entry: ResolvedEntry, name: str) -> bool:
    """Whether a mistake in the entry, which is listed already, may be why a name is unknown."""
    spec = entry.spec
    is_unknown = (spec.source is not None and entry.schema is None) or (spec.each is not None and entry.item is None)
    return is_unknown or spec.lacks("from") or spec.lacks("each") or spec.lacks("let", name)


def _written_field(entry: ResolvedEntry, name: str) -> FieldReference:
    if (layout := entry.layout) is None:
        raise MigrateError([])
    return FieldReference(entry, readable_field(layout, name))


def _in_words(meaning: Reference, name: str) -> str:
    if isinstance(meaning, ColumnReference):
        return f"{meaning.schema.name}.{name}"
    return "a `let`" if isinstance(meaning, LetReference) else "the item of an `each`"


def _offset_of(word: str, text: str) -> int | None:
    found = re.search(rf"(?<![\w$#@']){re.escape(word)}(?![\w$#@])", text) if word else None
    return found.start() if found else None


def _place_at(offset: int, text: Text, key: Place) -> Place:
    """That of the text's key, unless the text stands on the same line."""
    start = text.place
    if start.column is None or start.line != key.line or "\n" in text:
        return key
    return replace(start, column=start.column + text.quoted + offset)
