"""Brings a mapping up to a changed specification. It only adds: fields, records, sources and comments."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from migrate.core import MigrateError, Place
from migrate.drafting.naming import source_name
from migrate.drafting.outline import DraftEntry, Outline
from migrate.drafting.planning import Planner
from migrate.drafting.scopes import DraftScope
from migrate.drafting.tables import DraftTable, Link
from migrate.layout import Field, Layout, Protocol
from migrate.mapping import KeyPath, ParsedMapping, ResolvedEntry, YamlEditor, bind, entry_path

_GONE = "is no longer in the specification. Remove this rule, or give it to the field that takes its place."


@dataclass
class Changes:
    outline: Outline  # of what is added. The entries that were there have only their new fields
    additions: list[tuple[KeyPath, DraftEntry]] = field(default_factory=list)  # new entries, each after its list
    extended: list[tuple[KeyPath, DraftEntry]] = field(default_factory=list)
    flags: list[tuple[KeyPath, str, str]] = field(default_factory=list)  # with the field's name, and the remark

    def apply(self, editor: YamlEditor) -> None:
        for path, entry in self.extended:
            for name, suggestion in entry.fields.items():
                reason = "; ".join(filter(None, ["new in the specification", suggestion.reason]))
                editor.set((*path, "fields", name), replace(suggestion, reason=reason).yaml())
        for path, entry in self.additions:
            editor.append(path, entry.yaml())
        for path, name, remark in self.flags:
            editor.comment(path, f"{name} {remark}")


def adopt_names(tables: Sequence[DraftTable], parsed: ParsedMapping, folder: Path) -> None:
    """A table that the mapping has already goes by the mapping's name for it, and without what that ignores."""
    names = {name.upper(): str(name) for name in parsed.spec.sources}
    by_place = {
        ((folder / spec.file).resolve() if spec.file else str(spec.table).replace('"', ""), spec.sheet): str(name)
        for name, spec in reversed(parsed.spec.sources.items())
    }
    found = {}
    for table in tables:
        file, own = table.options.get("file"), str(table.options.get("table", "")).replace('"', "")
        if name := by_place.get((Path(file).resolve() if file else own, table.options.get("sheet"))):
            found[table] = name
    for table in tables:
        taken = {name.upper() for name in found.values()}
        if table not in found:
            found[table] = (
                names.get(table.name, table.name)
                if table.name not in taken
                else source_name(table.name, {*taken, *names})
            )
        table.name = found[table]
        if spec := next((spec for name, spec in parsed.spec.sources.items() if name == table.name), None):
            table.ignored = frozenset(map(str.upper, spec.ignore or ()))


class Redraft:
    """`earlier` is the protocol that the mapping was written for, where that is still known."""

    def __init__(
        self,
        text: str,
        parsed: ParsedMapping,
        tables: Sequence[DraftTable],
        protocols: list[Protocol | None],
        earlier: Protocol | None,
    ) -> None:
        self._text, self._earlier = text, earlier
        [self._protocol] = filter(None, protocols)
        schemas = {table.name: replace(table.cells.schema, name=table.name) for table in tables}
        self._mapping = bind(parsed, schemas, protocols)
        self._tables = {table.name.upper(): table for table in tables}
        self._planner = Planner(tables, self._protocol, list(parsed.spec.sources))
        self._entries = {
            each: DraftEntry(each.layout, self._scope(each), bool(each.spec.source)) for each in self._mapping.entries
        }

    def changes(self) -> Changes:
        root = self._entries[self._mapping.root].scope
        if root is None:
            name = self._mapping.spec.source
            raise MigrateError(f"is driven by {name}, which is not among the sources. Name it too.", name.place)
        changes = Changes(Outline(root.table.name, []))
        for resolved, entry in self._entries.items():
            changes.flags += self._flags(resolved)
            if entry.record and (new := self._new_fields(resolved)):
                self._extend(resolved, entry, new)
                changes.extended.append((entry_path(resolved, self._mapping), entry))
        known = {field.name.upper() for record in self._protocol.records for field in record.fields}
        for name in self._mapping.spec.every_record if len(self._mapping.targets) == 1 else ():
            if name.upper() not in known:
                changes.flags.append((("every_record", name), name, _GONE))
        self._add_records(root, changes)
        changes.outline.records = [entry for _, entry in [*changes.extended, *changes.additions]]
        return changes

    def _scope(self, entry: ResolvedEntry) -> DraftScope | None:
        """None for a header or trailer, and where no source that was read is in scope."""
        scope = None
        for each in reversed(entry.chain()):
            if table := self._tables.get((each.spec.source or "").upper()):
                scope = DraftScope(table, scope, _link_of(each, table, scope))
        if scope is None:
            return None
        names = {name.upper() for each in entry.chain() for name in [*each.spec.let, each.item or ""]}
        is_known = all(each.schema for each in entry.chain() if each.spec.source)
        return replace(scope, other_names=names if is_known else None)

    def _new_fields(self, entry: ResolvedEntry) -> set[str]:
        return {
            field.name
            for field, rule in entry.fields.items()
            if rule.faulty and not rule.text and field.name.upper() not in map(str.upper, entry.spec.fields)
        }

    def _extend(self, resolved: ResolvedEntry, entry: DraftEntry, new: set[str]) -> None:
        """The other fields take part, so that a new one does not get a column that is theirs."""
        assert entry.record
        fields = self._planner.all_wanted(entry.record)
        if entry.scope:
            entry.fields = self._planner.from_columns(DraftEntry(entry.record, entry.scope, steps_in=True), fields)
        holder = next((each for each in resolved.chain() if each.spec.source), self._mapping.root)
        around = [self._entries[each] for each in holder.walk() if self._entries[each].scope]
        found = self._planner.with_totals(entry, fields, around)
        entry.fields = {name: suggestion for name, suggestion in found.items() if name in new}

    def _flags(self, entry: ResolvedEntry) -> Iterator[tuple[KeyPath, str, str]]:
        path, record = entry_path(entry, self._mapping), entry.spec.record
        if record and not self._protocol.find(record) and len(self._mapping.targets) == 1:
            yield (*path, "record"), record, "is no longer in the specification. Remove this entry, or rename it."
        if (layout := entry.layout) is None:
            return
        before = self._earlier.find(layout.name) if self._earlier else None
        for name in entry.spec.fields:
            now, was = layout.find(name), before.find(name) if before else None
            if now is None:
                yield (*path, "fields", name), f"{layout.name}.{name}", _GONE
            elif now not in entry.fields:
                yield (*path, "fields", name), f"{layout.name}.{name}", "now has a fixed value. Remove this rule."
            elif was and _described(was) != _described(now):
                remark = f"was {_described(was)}, and is now {_described(now)}. Check its rule."
                yield (*path, "fields", name), f"{layout.name}.{name}", remark

    def _add_records(self, root: DraftScope, changes: Changes) -> None:
        steps: dict[DraftTable, ResolvedEntry] = {}
        for resolved, entry in self._entries.items():
            if entry.scope and resolved.schema:
                steps.setdefault(entry.scope.table, resolved)
        if not any(map(self._is_new, self._protocol.records)):
            return
        placed = {table: scope for table, resolved in steps.items() if (scope := self._entries[resolved].scope)}
        planned = self._planner.outline(root, placed)
        shared = {name.upper() for name in self._mapping.spec.every_record}
        for entry in planned.entries:
            names = [each.field.name for each in self._planner.all_wanted(entry.record)] if entry.record else []
            entry.fields = {
                name: entry.fields.get(name) or planned.every_record[name.upper()]
                for name in names
                if name.upper() not in shared
            }

        def add(entry: DraftEntry) -> None:
            assert entry.scope
            if (there := steps.get(entry.scope.table)) is None:
                if any(self._is_new(each.record) for each in entry.walk()):
                    assert entry.scope.parent
                    holder = steps[entry.scope.parent.table]
                    changes.additions.append(((*entry_path(holder, self._mapping), "records"), entry))
                return
            if self._is_new(entry.record):
                own = replace(entry, records=[], keys={} if entry.steps_in else entry.keys)
                changes.additions.append(((*entry_path(there, self._mapping), "records"), own))
            for inner in entry.records:
                add(inner)

        for entry in planned.records:
            add(entry)
        for key, entries in ("header", planned.header), ("trailer", planned.trailer):
            changes.additions += [((key,), entry) for entry in entries if self._is_new(entry.record)]
        left_out = planned.left_out.items()
        changes.outline.left_out = {name: why for name, why in left_out if self._is_new(self._protocol.find(name))}

    def _is_new(self, record: Layout | None) -> bool:
        """An entry that a person has made a comment is left out on purpose."""
        if record is None or (self._earlier and self._earlier.find(record.name)):
            return False
        return not re.search(rf"""record: *["']?{re.escape(record.name)}(?![\w$#@-])""", self._text, re.IGNORECASE)


def _link_of(entry: ResolvedEntry, table: DraftTable, parent: DraftScope | None) -> Link | None:
    """The relation that its `match` follows."""
    matched = {rule.name for rule in entry.rules_for("match")}
    links = (link for link in table.parents if parent and link.parent_table is parent.table)
    return next((link for link in links if {column.name for column in link.child} == matched), None)


def _described(field: Field) -> str:
    allowed = f", one of {' '.join(field.allowed)}" if field.allowed else ""
    return f"{field.spelling}{', required' * field.required}{allowed}"


def target_number(parsed: ParsedMapping, protocol: Path, mapping: Path) -> int:
    """Which of the mapping's targets the specification is for."""
    files = [(mapping.parent / target.protocol).resolve() for target in parsed.spec.named_targets.values()]
    if len(files) != 1 and protocol.resolve() not in files:
        raise MigrateError("has no single `target`. Give --target the protocol of one of its targets.", Place(mapping))
    return files.index(protocol.resolve()) if len(files) > 1 else 0
