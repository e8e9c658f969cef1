"""A mapping with every entry tied to its source, target and record, and every name in a rule to what it means."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from sqlglot import exp

from migrate.core import Mistake, Place, Text
from migrate.layout import Column, Field, Layout, Protocol, Schema
from migrate.mapping.dialect import is_total, positional_arguments, render
from migrate.mapping.macros import Macro
from migrate.mapping.numbering import NUMBERINGS, Counted, Restart
from migrate.mapping.spec import EntrySpec, MappingSpec, RuleForm, SourceSpec
from migrate.targets import TargetOptions

RuleStatus = Literal["rule", "constant", "blank", "draft", "to do"]
RuleRole = Literal["field", "let", "check", "where", "each", "order", "match", "group", "split", "total", "reconcile"]
Encloses = Literal["file", "group"]
NameKey = tuple[str, ...]


@dataclass(frozen=True)
class ColumnReference:
    """A column of the row that `entry` takes from its source."""

    entry: "ResolvedEntry"
    schema: Schema = field(compare=False)
    column: Column


@dataclass(frozen=True)
class LetReference:
    entry: "ResolvedEntry"
    name: str  # in capitals

    @property
    def rule(self) -> "ResolvedRule":
        return self.entry.lets[self.name]


@dataclass(frozen=True)
class ItemReference:
    """The item of the `each` of `entry`."""

    entry: "ResolvedEntry"


@dataclass(frozen=True)
class MemberReference:
    """In A.B, the member B of the struct A."""

    struct: "Reference"
    looked_up: "LookupReference | None" = None  # where A is a let that finds a row, its column B


@dataclass(frozen=True)
class FieldReference:
    """In a total, a field of the record that `entry` writes."""

    entry: "ResolvedEntry"
    field: Field


@dataclass(frozen=True)
class DeliveredReference:
    """In `deleted`, a field as an earlier run delivered it."""

    target: "ResolvedTarget"
    layout: Layout = field(compare=False)
    writers: tuple["ResolvedEntry", ...] = field(compare=False)
    field: Field


@dataclass(frozen=True)
class ChangeReference:
    """change()."""


@dataclass(frozen=True)
class SourceReference:
    """A whole source, as some functions take one."""

    schema: Schema


@dataclass(frozen=True)
class LookupReference:
    schema: Schema
    column: Column


@dataclass(frozen=True)
class RowLookupReference:
    """lookup(SOURCE, key...), which is the whole of a let. Other rules read LET.COLUMN."""

    schema: Schema


@dataclass(frozen=True)
class ParameterReference:
    name: str  # in lower case
    value: str


@dataclass(frozen=True)
class NumberingReference:
    """line_number(), or another number that counts after rejects."""

    counted: Counted
    restart: Restart


@dataclass(frozen=True)
class ItemNumberReference:
    """item_number(), among the items or child rows of `entry`."""

    entry: "ResolvedEntry"


@dataclass(frozen=True)
class TotalReference:
    """count() or sum()."""

    scope: "ResolvedEntry"  # each row of it has its own total; of a header or trailer, each file or group does
    # For each entry whose records it covers, the total's argument and filter as that entry reads them.
    addends: tuple["ResolvedRule", ...]
    argument: exp.Expr | None = field(compare=False)  # what each record adds. None adds 1
    condition: exp.Expr | None = field(compare=False)  # which records add anything


Reference = (
    ColumnReference
    | LetReference
    | ItemReference
    | MemberReference
    | FieldReference
    | DeliveredReference
    | ChangeReference
    | SourceReference
    | LookupReference
    | RowLookupReference
    | ParameterReference
    | NumberingReference
    | ItemNumberReference
    | TotalReference
    | Macro
)


def name_key(tree: exp.Expr) -> NameKey:
    """Equal for a name and its copies, so that a meaning is also found from a macro that was written out."""
    if isinstance(tree, exp.Column):
        return "name", tree.db.upper(), tree.table.upper(), tree.name.upper()
    if is_total(tree):
        return "total", render(tree)
    if not isinstance(tree, exp.Anonymous):
        return ()
    if (called := tree.name.lower()) in ("lookup", "param", *NUMBERINGS):
        first = next(iter(positional_arguments(tree)), tree)
        return called, first.text("table").upper(), first.name.upper()
    return "call", called


@dataclass(frozen=True, eq=False, repr=False)
class ResolvedRule:
    role: RuleRole
    name: str  # of the field, let, check, item or `reconcile`; of a `match`, the child's column; else the role
    form: RuleForm
    text: Text  # without the `desc` of an `order`, or the `NAME in` of an `each`
    place: Place  # of its key, if it has a name
    about: str  # how a message names it
    entry: "ResolvedEntry"  # in which its names were looked up. For `each` and `match`, that is the one above
    tree: exp.Expr | None = None  # None unless it is SQL that can be parsed. Copy it before you change it
    # Also those in the macros that it calls, but not those in a let or a total: they are rules of their own.
    meanings: Mapping[NameKey, Reference] = field(default_factory=dict)
    # It has a mistake, or needs a source or protocol that has. The names that could be resolved still are.
    faulty: bool = False
    descending: bool = False
    draft: bool = False  # a suggestion: it runs as its `form` says, but no person has accepted it

    def meaning(self, tree: exp.Expr) -> Reference | None:
        """Of a name, or of a call of lookup(), param(), a total, a numbering or a macro, in this rule."""
        return self.meanings.get(name_key(tree))

    @cached_property
    def columns(self) -> list[ColumnReference | LookupReference]:
        """All that its value is made from."""
        return columns_behind(self.meanings.values())

    @property
    def status(self) -> RuleStatus:
        """A field is covered by a rule or a constant."""
        if self.draft or self.form == "todo":
            return "draft" if self.draft else "to do"
        constant = self.text if self.form == "value" else self.tree.name if isinstance(self.tree, exp.Literal) else None
        if constant is not None:
            return "constant" if constant.strip() else "blank"
        return "blank" if self.text.strip().lower() == "null" else "rule"

    @property
    def sensitive(self) -> bool:
        """Whether its value is masked wherever it is shown."""
        return any(each.schema.is_sensitive(each.column.name) for each in self.columns)

    def reads(self) -> list[Reference]:
        """All that its value is made from."""
        return _meanings_behind(self.meanings.values())

    def calls(self) -> set[str]:
        """The functions and macros that it calls, also by way of macros and lets, in lower case."""
        trees, rules = [], [self]
        for rule in rules:
            trees += [rule.tree, *(each.body for each in rule.meanings.values() if isinstance(each, Macro))]
            lets = [each.rule for each in rule.meanings.values() if isinstance(each, LetReference)]
            rules += [let for let in lets if let not in rules]
        return {call.name.lower() for tree in trees if tree for call in tree.find_all(exp.Anonymous)}


def columns_behind(meanings: Iterable[Reference | None]) -> list[ColumnReference | LookupReference]:
    return [each for each in _meanings_behind(meanings) if isinstance(each, ColumnReference | LookupReference)]


def _meanings_behind(meanings: Iterable[Reference | None]) -> list[Reference]:
    """These, and what they read by way of lets, items, totals and the fields of records."""
    waiting, followed = list(meanings), set[ResolvedRule | None]([None])
    for meaning in waiting:
        rules: Sequence[ResolvedRule | None] = ()
        match meaning:
            case DeliveredReference():
                rules = [writer.fields.get(meaning.field) for writer in meaning.writers]
            case MemberReference(struct, looked_up):
                waiting += [struct, looked_up]
            case LetReference():
                rules = [meaning.rule]
            case ItemReference(entry):
                rules = [entry.each]
            case FieldReference(entry, written):
                rules = [entry.fields.get(written)]
            case TotalReference():
                rules = meaning.addends
        waiting += [each for rule in rules if rule and rule not in followed for each in rule.meanings.values()]
        followed.update(rules)
    return [meaning for meaning in waiting if meaning]


@dataclass(frozen=True)
class ResolvedReconciliation:
    name: str
    source: ResolvedRule  # the amount of one row of its `entry`, which may be further in. A sum() around it is gone
    target: ResolvedRule  # a bare RECORD.FIELD has its sum() around it


@dataclass(frozen=True, eq=False, repr=False)
class ResolvedTarget:
    number: int
    name: str
    spec: TargetOptions  # with the parameters filled into the names of its file and tables
    protocol: Protocol  # with no records, if it could not be read


@dataclass(frozen=True, eq=False, repr=False)
class ResolvedEntry:
    """The driving source, an entry of `records`, or a header or trailer."""

    number: int  # its place in ResolvedMapping.entries
    spec: EntrySpec  # for the keys that hold no names, such as `expect`
    parent: "ResolvedEntry | None"
    encloses: Encloses | None  # of a header or trailer
    schema: Schema | None  # of its `from`
    item: str | None  # the name that its `each` gives
    target: ResolvedTarget | None
    layout: Layout | None  # of its record
    faulty: bool  # a mistake leaves it unknown which rows it has
    children: Sequence["ResolvedEntry"]
    rules: Sequence[ResolvedRule]  # that stand in it
    reconciliations: Sequence[ResolvedReconciliation]

    def chain(self) -> list["ResolvedEntry"]:
        """This entry and those around it, outwards."""
        return [self, *(self.parent.chain() if self.parent else [])]

    def walk(self) -> list["ResolvedEntry"]:
        return [self, *(entry for child in self.children for entry in child.walk())]

    def rules_for(self, role: RuleRole) -> list[ResolvedRule]:
        return [rule for rule in self.rules if rule.role == role]

    @property
    def repeats(self) -> bool:
        """Whether it can have several rows under one row of the entry around it."""
        expect = self.spec.expect
        return bool(self.schema or self.each) and not (expect and expect.most is not None and expect.most < 2)

    @property
    def where(self) -> ResolvedRule | None:
        return next(iter(self.rules_for("where")), None)

    @property
    def each(self) -> ResolvedRule | None:
        return next(iter(self.rules_for("each")), None)

    @cached_property
    def lets(self) -> Mapping[str, ResolvedRule]:
        """By name, in capitals."""
        return {rule.name.upper(): rule for rule in self.rules_for("let")}

    @cached_property
    def fields(self) -> Mapping[Field, ResolvedRule]:
        """Each field that the protocol leaves open, in order. One that lacks a rule has an empty, faulty one."""
        return {self.layout.named(rule.name): rule for rule in self.rules_for("field")} if self.layout else {}


@dataclass(frozen=True, eq=False, repr=False)
class ResolvedMapping:
    spec: MappingSpec
    parameters: Mapping[str, str]  # by lower-case name
    macros: Mapping[str, Macro]
    schemas: Mapping[str, Schema]  # of the sources that could be opened, by their names in capitals
    targets: Sequence[ResolvedTarget]
    root: ResolvedEntry  # its rules include the `by` of `group`
    # Also those that a `where` over the parameters switches off.
    header: Sequence[ResolvedEntry]
    group_header: Sequence[ResolvedEntry]
    group_trailer: Sequence[ResolvedEntry]
    trailer: Sequence[ResolvedEntry]
    deleted: ResolvedEntry | None  # holds the entries of `deleted`, as `root` holds those of `records`
    splits: Mapping[ResolvedTarget, ResolvedRule]  # the `by` of each `split`
    mistakes: Sequence[Mistake]

    @property
    def control_entries(self) -> list[ResolvedEntry]:
        """The headers and trailers."""
        return [*self.header, *self.group_header, *self.group_trailer, *self.trailer]

    @property
    def deleted_entries(self) -> list[ResolvedEntry]:
        return self.deleted.walk() if self.deleted else []

    @cached_property
    def entries(self) -> Sequence[ResolvedEntry]:
        return [*self.root.walk(), *self.control_entries, *self.deleted_entries]

    def source_spec(self, name: str) -> SourceSpec:
        return next(spec for own, spec in self.spec.sources.items() if own.upper() == name.upper())

    def rules(self) -> Iterator[ResolvedRule]:
        for entry in self.entries:
            yield from entry.rules
            yield from (rule for each in entry.reconciliations for rule in (each.source, each.target))
        yield from self.splits.values()

    @property
    def drafts(self) -> list[ResolvedRule]:
        return [rule for rule in self.rules() if rule.draft]

    @property
    def todo(self) -> list[ResolvedRule]:
        return [rule for rule in self.rules() if rule.form == "todo"]

    def rules_and_addends(self) -> Iterator[ResolvedRule]:
        """The rules, and what each of their totals reads in the entries that it covers."""
        for rule in self.rules():
            yield rule
            for total in (each for each in rule.meanings.values() if isinstance(each, TotalReference)):
                yield from total.addends

    @cached_property
    def column_labels(self) -> Mapping[tuple[str, str], str]:
        """For messages, by source and column: which of its two names the rules call it by, or else its long name."""
        written = {
            (meaning.schema.name, key[-1])
            for rule in self.rules_and_addends()
            for key, each in rule.meanings.items()
            for meaning in [each.looked_up if isinstance(each, MemberReference) else each]
            if isinstance(meaning, ColumnReference | LookupReference)
        }
        written |= {
            (entry.schema.name, name.upper()) for entry in self.entries if entry.schema for name in entry.spec.match
        }
        labels = {}
        for schema in self.schemas.values():
            for column in (column for column in schema.columns if column.alias):
                used = [name for name in (column.name, column.alias) if (schema.name, name.upper()) in written]
                labels[schema.name, column.name] = used[0] if len(used) == 1 else column.long_name
        return labels

    def label(self, source: str, column: str) -> str:
        return self.column_labels.get((source, column), column)
