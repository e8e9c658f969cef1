"""Ties a parsed mapping to the schemas of its sources and the protocols of its targets. It opens nothing."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from migrate.core import MigrateError, Mistake, Mistakes, Text, closest, nearest
from migrate.layout import Field, Layout, Protocol, Schema
from migrate.mapping.dialect import parse
from migrate.mapping.names import meanings_in, no_such_column, resolve_names, schema_named
from migrate.mapping.parameters import target_with_parameters
from migrate.mapping.parsing import ParsedMapping
from migrate.mapping.quoting import name_in_rule
from migrate.mapping.reconciliation import amount_of_row, owner_of_amount, total_of_records
from migrate.mapping.resolved import (
    Encloses,
    ResolvedEntry,
    ResolvedMapping,
    ResolvedReconciliation,
    ResolvedRule,
    ResolvedTarget,
    RuleRole,
)
from migrate.mapping.sensitivity import with_sensitive_columns, with_sensitive_fields
from migrate.mapping.shape_checks import has_clear_rows
from migrate.mapping.spec import EntrySpec, ReconcileSpec, RuleSpec

_EACH = re.compile(r"\s*([^\W\d][\w$#@]*)\s+in\s*(?=[\s\[(])\s*(.+?)\s*", re.IGNORECASE | re.DOTALL)
_DIRECTION = re.compile(r"\s*(.+?)(?:\s+(asc|desc))?\s*", re.IGNORECASE | re.DOTALL)
# A name that starts with @ cannot be written in YAML without quotes.
_LOOKS_CONSTANT = re.compile(r"\s*([^\W\d][\w$#@]*|[+-]?[\d.]+)?\s*")
_UNREAD_PROTOCOL = Protocol((), "ascii")


def bind(parsed: ParsedMapping, schemas: Mapping[str, Schema], protocols: Sequence[Protocol | None]) -> ResolvedMapping:
    """It raises nothing: the result lists its mistakes, those of `parsed` included.

    `schemas` go by source, and `protocols` in the order of the targets. Leave out a source that could not be opened,
    and give None for a protocol that could not be read. What needs them is then faulty, with no further mistake.
    """
    mapping = _Binder(parsed, schemas, protocols).mapping
    if not any(schema.sensitive for schema in schemas.values()):
        return mapping
    # What is sensitive follows from the rules, and the rules refer to schemas and fields that must say so.
    schemas = with_sensitive_columns(mapping)
    marked = with_sensitive_fields(mapping, schemas)
    return _Binder(parsed, schemas, [own and each for own, each in zip(protocols, marked, strict=True)]).mapping


class _Binder:
    """The entries come first, and then their rules, since a total can reach from any entry into any other."""

    def __init__(
        self, parsed: ParsedMapping, schemas: Mapping[str, Schema], protocols: Sequence[Protocol | None]
    ) -> None:
        self.spec = spec = parsed.spec
        self.mistakes = Mistakes()
        self.schemas = {name.upper(): schema for name, schema in schemas.items()}
        self.targets = tuple(_targets(parsed, protocols))
        layouts = [layout for target in self.targets for layout in target.protocol.records]
        self._field_names = {field.name.upper(): field.name for layout in layouts for field in layout.fields}
        self._unfilled: dict[ResolvedEntry, tuple[list[ResolvedRule], list[ResolvedReconciliation]]] = {}

        root, group = self._entry(spec.driving_entry, None, None), spec.group
        header = self._control_entries(spec.header, "file")
        group_header = self._control_entries(group.header if group else [], "group")
        group_trailer = self._control_entries(group.trailer if group else [], "group")
        trailer = self._control_entries(spec.trailer, "file")
        deleted = self._entry(spec.deleted_entry, None, None) if spec.deleted_entry else None
        splits: dict[ResolvedTarget, ResolvedRule] = {}
        found: list[Mistake] = []
        self.mapping = ResolvedMapping(
            spec, parsed.parameters, parsed.macros, self.schemas, self.targets, root,
            header, group_header, group_trailer, trailer, deleted, splits, found,
        )  # fmt: skip

        # SQL reserves some words that rules may use as names.
        columns = (name for schema in schemas.values() for each in schema.columns for name in (each.name, each.alias))
        lets = (name for entry in self._unfilled for name in entry.spec.let)
        self._names = {name.upper() for name in [*columns, *lets, *spec.record_names, *spec.sources, *spec.parameters]}
        for entry, (rules, reconciliations) in self._unfilled.items():
            rules += self._rules(entry)
            reconciliations += [self._reconciliation(entry, *each) for each in entry.spec.reconcile.items()]
        for target in self.targets:
            if target.spec.split and target.spec.split.by:
                splits[target] = self._rule("split", root, target.spec.split.by)
                if splits[target].sensitive:
                    problem = "split: the names of the files would show a sensitive value. Split by another column."
                    self.mistakes.add(problem, splits[target].place)
        self._check_every_record()
        found += parsed.with_mistakes(self.mistakes.found)

    def _control_entries(self, specs: list[EntrySpec], encloses: Encloses) -> tuple[ResolvedEntry, ...]:
        return tuple(self._entry(spec.as_control_entry(), None, encloses) for spec in specs)

    def _entry(self, spec: EntrySpec, parent: ResolvedEntry | None, encloses: Encloses | None) -> ResolvedEntry:
        schema = target = layout = None
        if spec.source and spec.source.strip():
            with self.mistakes.collect(spec.source.place, "from"):
                schema = schema_named(spec.source, self.spec, self.schemas)
        each = _EACH.fullmatch(spec.each or "")
        if spec.each and spec.each.strip() and not each:
            problem = "`each` should read NAME in LIST, such as: each: N in generate_series(1, 12)"
            self.mistakes.add(problem, spec.each.place)
        if spec.record and spec.record.strip():
            with self.mistakes.collect():
                target = self._target(
                    spec.record, [spec, *(outer.spec for outer in (parent.chain() if parent else []))]
                )
                layout = self._layout(spec.record, target)
        is_clear = parent is None or has_clear_rows(spec, [outer.spec for outer in parent.chain()])
        faulty = not is_clear or (spec.source is not None and not schema) or (spec.each is not None and not each)
        children: list[ResolvedEntry] = []
        rules: list[ResolvedRule] = []
        reconciliations: list[ResolvedReconciliation] = []
        entry = ResolvedEntry(
            len(self._unfilled), spec, parent, encloses, schema, each[1] if each else None, target, layout, faulty,
            children, rules, reconciliations,
        )  # fmt: skip
        self._unfilled[entry] = rules, reconciliations
        children += [self._entry(child, entry, None) for child in spec.records]
        return entry

    def _target(self, record: Text, chain: list[EntrySpec]) -> ResolvedTarget:
        if not self.targets or any(spec.lacks("to") for spec in chain):
            raise MigrateError([])
        if name := next((spec.to for spec in chain if spec.to), None):
            for target in self.targets:
                if target.name.upper() == name.upper():
                    return target
            raise MigrateError(f"unknown target {name}. {nearest(name, self.spec.named_targets)}", name.place)
        able = [target for target in self.targets if target.protocol.find(record)]
        if len(able) > 1:
            choices = " or ".join(f"`to: {target.name}`" for target in able)
            raise MigrateError(f"several targets have a record {record}. Add {choices}.", chain[0].place)
        return (able or self.targets)[0]

    def _layout(self, record: Text, target: ResolvedTarget) -> Layout:
        protocols = [each.protocol for each in self.targets]
        layout = target.protocol.find(record)
        if any(record.upper() in each.unreadable or (each is _UNREAD_PROTOCOL and not layout) for each in protocols):
            raise MigrateError([])  # the protocol's mistakes are listed already
        if layout is None:
            known = [each.name for each in target.protocol.records]
            raise MigrateError(f"the protocol has no record {record}. {nearest(record, known)}", record.place)
        return layout

    def _rules(self, entry: ResolvedEntry) -> Iterator[ResolvedRule]:
        spec, parent = entry.spec, entry.parent
        if parent and spec.each and (each := _EACH.fullmatch(spec.each)):
            yield self._rule("each", parent, _part_of(spec.each, each, 2), Text.at(each[1], spec.each.place), "each")
        if parent and spec.source:
            yield from self._match(entry, parent)
        if spec.where and spec.where.strip():
            yield self._rule("where", entry, spec.where)
        if entry is self.mapping.root and self.spec.group:
            yield from self._sort_keys("group", entry, self.spec.group.by)
        yield from self._sort_keys("order", entry, spec.order)
        for name, written in spec.let.items():
            yield self._rule("let", entry, written, name, f"let {name}")
        for name, text in spec.checks.items():
            yield self._rule("check", entry, text, name, f"check `{name}`")
        if entry.layout:
            yield from self._fields(entry, entry.layout)

    def _sort_keys(self, role: RuleRole, entry: ResolvedEntry, texts: Iterable[Text]) -> Iterator[ResolvedRule]:
        for text in texts:
            found = _DIRECTION.fullmatch(text)
            rule = self._rule(role, entry, _part_of(text, found, 1) if found else text)
            yield replace(rule, descending=bool(found and (found[2] or "").lower() == "desc"))

    def _match(self, entry: ResolvedEntry, parent: ResolvedEntry) -> Iterator[ResolvedRule]:
        schema = entry.schema
        for name, text in entry.spec.match.items():
            column = schema.find(name.removeprefix(f"{schema.name}.")) if schema else None
            rule = self._parsed("match", parent, text, name, "match")
            if schema and not column:  # the two sides may be swapped, so the other would be no further mistake
                problem = no_such_column(schema, name, "Write {CHILD_COLUMN: PARENT_COLUMN}. ")
                self.mistakes.add(f"match: {problem}", name.place)
            yield self._resolved(replace(rule, name=column.name)) if column else replace(rule, faulty=True)

    def _fields(self, entry: ResolvedEntry, layout: Layout) -> Iterator[ResolvedRule]:
        spec, names = entry.spec, [field.name for field in layout.fields]
        given = {name.upper(): (name, rule) for name, rule in [*self.spec.every_record.items(), *spec.fields.items()]}
        misspelt = {closest(name, names) for name in self.spec.every_record if name.upper() not in self._field_names}
        for name in spec.fields:
            if (field := layout.find(name)) is None:
                self.mistakes.add(f"{layout.name} has no field {name}. {nearest(name, names)}", name.place)
                misspelt.add(closest(name, names))
            elif not field.needs_rule:
                self.mistakes.add(f"the protocol fixes what {layout.name}.{name} holds. Remove this rule.", name.place)
        for field in (field for field in layout.fields if field.needs_rule):
            about = f"{layout.name}.{field.name}"
            if field.name.upper() in given:
                name, written = given[field.name.upper()]
                yield self._rule("field", entry, written, Text.at(field.name, name.place), about)
                continue
            if remaining := _remaining_rule(entry, field):
                yield self._rule("field", entry, remaining, Text.at(field.name, remaining.text.place), about)
                continue
            if not (
                field.name in misspelt
                or (spec.remaining_fields and any(outer.faulty for outer in entry.chain()))
                or spec.lacks("remaining_fields")
                or spec.lacks("fields", field.name)
                or self.spec.lacks("every_record", field.name)
            ):
                remedy = "Write one, or {value: ''} for blanks, or {todo: why}."
                self.mistakes.add(f"{about} has no rule. {remedy}", spec.place)
            yield ResolvedRule(
                "field", field.name, "sql", Text.at("", spec.place), spec.place, about, entry, faulty=True
            )

    def _reconciliation(self, entry: ResolvedEntry, name: Text, spec: ReconcileSpec) -> ResolvedReconciliation:
        about = f"reconcile `{name}`"
        source, target = (self._parsed("reconcile", entry, text, name, about) for text in (spec.source, spec.target))
        if tree := source.tree:
            source = replace(source, tree=None, faulty=True)
            with self.mistakes.collect(name.place, about):
                tree = amount_of_row(tree, self.spec)
                source = replace(source, tree=tree, entry=owner_of_amount(tree, entry), faulty=False)
        if target.tree:
            target = replace(target, tree=total_of_records(target.tree, self.spec))
        return ResolvedReconciliation(str(name), self._resolved(source), self._resolved(target))

    def _rule(
        self, role: RuleRole, entry: ResolvedEntry, written: RuleSpec | Text, name: Text | None = None, about: str = ""
    ) -> ResolvedRule:
        return self._resolved(self._parsed(role, entry, written, name, about))

    def _parsed(
        self, role: RuleRole, entry: ResolvedEntry, written: RuleSpec | Text, name: Text | None, about: str
    ) -> ResolvedRule:
        form, text = (written.form, written.text) if isinstance(written, RuleSpec) else ("sql", written)
        place = (text if name is None else name).place
        rule = ResolvedRule(role, role if name is None else str(name), form, text, place, about or role, entry)
        if isinstance(written, RuleSpec) and written.draft:
            rule = replace(rule, draft=True)
        with self.mistakes.collect(place, rule.about):
            if (form == "todo" or rule.draft) and role != "field":
                raise MigrateError(f"only a field can be {{{'draft' if rule.draft else form}: ...}}.")
            if form != "sql":
                return rule
            if text.quoted and _LOOKS_CONSTANT.fullmatch(text):
                constant = f"{{value: '{text}'}}" if role in ("field", "let") else f"\"'{text}'\""
                raise MigrateError(
                    f"YAML drops the quotes of '{text}', so it would not be text."
                    f" Write {constant} for a constant, or leave the quotes out."
                )
            return replace(rule, tree=parse(text, self._names))
        return replace(rule, faulty=True)

    def _resolved(self, rule: ResolvedRule) -> ResolvedRule:
        rule, mistakes = resolve_names(rule, self.mapping)
        self.mistakes.found += mistakes
        return rule

    def _check_every_record(self) -> None:
        protocols = [target.protocol for target in self.targets]
        if protocols and not any(protocol.unreadable or protocol is _UNREAD_PROTOCOL for protocol in protocols):
            for name in self.spec.every_record:
                if name.upper() not in self._field_names:
                    problem = f"no record has a field {name}. {nearest(name, self._field_names.values())}"
                    self.mistakes.add(problem, name.place)


def _remaining_rule(entry: ResolvedEntry, field: Field) -> RuleSpec | None:
    """What `remaining_fields` stands for. It is a rule like any other, so that coverage and diff see each field."""
    for choice in entry.spec.remaining_fields:
        place = replace(choice.place, column=None)
        if choice == "blank":
            return RuleSpec("value", Text.at("", place))
        if choice != "same_name":
            return RuleSpec("todo", Text.at("one of the remaining fields", place))
        if any(meanings_in(outer, "", field.name.upper()) for outer in entry.chain()):
            return RuleSpec("sql", Text.at(name_in_rule(field.name), place))
    return None


def _targets(parsed: ParsedMapping, protocols: Sequence[Protocol | None]) -> Iterator[ResolvedTarget]:
    for number, ((name, written), protocol) in enumerate(
        zip(parsed.spec.named_targets.items(), protocols, strict=True)
    ):
        spec = target_with_parameters(written, parsed.parameters)
        yield ResolvedTarget(number, name, spec, protocol or _UNREAD_PROTOCOL)


def _part_of(text: Text, found: re.Match[str], group: int) -> Text:
    column = text.place.column and text.place.column + text.quoted + found.start(group)
    return Text.at(found[group], replace(text.place, column=column))
