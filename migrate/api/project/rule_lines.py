"""A mapping's entries and rules as lists to choose from, and the change of one rule in its text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from migrate.core import MigrateError, Mistake, parse_yaml
from migrate.layout import Field
from migrate.mapping import (
    KeyPath,
    ResolvedEntry,
    ResolvedMapping,
    ResolvedRule,
    YamlEditor,
    entry_path,
    flow_yaml,
    rule_yaml,
)

_KEYS = {"each": "each", "where": "where", "let": "let", "check": "checks", "field": "fields"}
_UNNAMED = ("each", "where")
_FORM = re.compile(r"\{\s*(value|todo|draft)\s*:.*\}", re.DOTALL)
_COMMENT = re.compile(r"\}\s+#\s*(.*)")


@dataclass(frozen=True)
class RuleLine:
    """A rule, or a field that the protocol fixes."""

    entry: str
    role: str  # each, where, let, check or field
    name: str
    path: KeyPath
    text: str = ""  # as a person types it. Empty where it is still to be written
    status: str = "new"  # or rule, constant, blank, draft, to do, missing, protocol
    note: str = ""  # why it is suggested, or still to do
    field: Field | None = None
    mistakes: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.entry}/{self.role}/{self.name}"

    @property
    def is_open(self) -> bool:
        """Whether it waits for a person."""
        return self.status in ("draft", "to do", "missing") or bool(self.mistakes)

    @property
    def is_shared(self) -> bool:
        return self.path[0] == "every_record"


@dataclass(frozen=True)
class EntryOutline:
    id: str  # its title, numbered if that repeats. An edit elsewhere does not change it
    entry: ResolvedEntry
    path: KeyPath
    lines: Sequence[RuleLine]

    @property
    def depth(self) -> int:
        return len(self.entry.chain()) - 1

    @property
    def needs_a_run(self) -> bool:
        """A preview has no headers, trailers or deleted entities."""
        return bool(self.entry.encloses) or self.path[:1] == ("deleted",)

    def count(self, *statuses: str) -> int:
        return sum(line.role == "field" and line.status in statuses for line in self.lines)

    @property
    def covered(self) -> int:
        return self.count("rule", "constant")

    @property
    def needed(self) -> int:
        return self.count("rule", "constant", "blank", "draft", "to do", "missing")

    def new_line(self, role: str, name: str) -> RuleLine:
        if role not in _UNNAMED and not name.strip():
            raise MigrateError("Give the new rule a name.")
        path = (*self.path, _KEYS[role], *([] if role in _UNNAMED else [name.strip()]))
        same = (line for line in self.lines if (line.role, line.name.upper()) == (role, str(path[-1]).upper()))
        return next(same, RuleLine(self.id, role, str(path[-1]), path))


def outline(mapping: ResolvedMapping, mistakes: Sequence[Mistake], text: str) -> list[EntryOutline]:
    """In the order of the load file."""
    entries = [*mapping.header, *mapping.group_header, *mapping.root.walk(), *mapping.group_trailer, *mapping.trailer]
    entries += mapping.deleted_entries[1:]
    found, seen, lines = [], Counter[str](), text.split("\n")
    for entry in entries:
        title = str(entry.spec.record or entry.spec.source or "Records")
        title = f"{title} rows" if entry is mapping.root else title
        title = f"{title} if deleted" if entry in mapping.deleted_entries else title
        seen[title] += 1
        name, path = title if seen[title] == 1 else f"{title} ({seen[title]})", entry_path(entry, mapping)
        path = ("deleted", *path[1:]) if entry in mapping.deleted_entries else path
        found.append(EntryOutline(name, entry, path, list(_lines(name, entry, path, mapping, mistakes, lines))))
    return found


def with_rule(text: str, line: RuleLine, typed: str) -> str:
    """The mapping's text with that one rule changed. Unless it is a field's, an empty one is removed."""
    editor, typed = YamlEditor(text), typed.strip()
    if typed:
        editor.set(line.path, _as_yaml(typed))
    elif line.role == "field":
        raise MigrateError("Write a rule, or {value: ''} for blanks, or {todo: why}.")
    else:
        editor.remove(line.path)
    return editor.text


def without_fields(text: str, lines: Iterable[RuleLine]) -> str:
    """The mapping's text with those fields left to do."""
    editor = YamlEditor(text)
    for line in lines:
        editor.set(line.path, rule_yaml("", "todo"))
    return editor.text


def _as_yaml(typed: str) -> str:
    if not _FORM.fullmatch(typed):
        return rule_yaml(typed)
    form = parse_yaml(typed, Path("rule"))
    [(name, value), *more] = form.items()
    if more or not isinstance(value, str):
        raise MigrateError(f'Put double quotes around a value with a comma or a bracket: {{{name}: "A, B"}}.')
    return flow_yaml({name: rule_yaml(value)})


def _lines(
    name: str,
    entry: ResolvedEntry,
    path: KeyPath,
    mapping: ResolvedMapping,
    mistakes: Sequence[Mistake],
    text: list[str],
) -> Iterator[RuleLine]:
    shared = set(map(str.upper, mapping.spec.every_record)) - set(map(str.upper, entry.spec.fields))

    def line_of(rule: ResolvedRule) -> RuleLine:
        own: KeyPath = (*path, _KEYS[rule.role], *([] if rule.role in _UNNAMED else [str(rule.name)]))
        if rule.role == "field" and rule.name.upper() in shared:
            own = "every_record", str(rule.name)
        comment = _COMMENT.search(text[(rule.text.place.line or 1) - 1]) if rule.draft else None
        note = rule.text if rule.form == "todo" else comment[1].strip() if comment else ""
        typed = {"sql": rule.text.strip(), "value": rule_yaml(rule.text, "value"), "todo": ""}[rule.form]
        typed = str(entry.spec.each).strip() if rule.role == "each" else typed  # with its `NAME in`
        problems = tuple(each.problem for each in mistakes if _is_about(each, rule))
        status = "missing" if rule.status == "rule" and not rule.text.strip() else rule.status
        return RuleLine(name, rule.role, str(own[-1]), own, typed, status, str(note), mistakes=problems)

    yield from map(line_of, [rule for role in ("each", "where", "let", "check") for rule in entry.rules_for(role)])
    for field in entry.layout.fields if entry.layout else ():
        fixed = RuleLine(name, "field", field.name, path, field.value or "", "protocol")
        yield replace(line_of(entry.fields[field]) if field in entry.fields else fixed, field=field)


def _is_about(mistake: Mistake, rule: ResolvedRule) -> bool:
    """Several rules may stand in one line."""
    place, own = mistake.place, rule.text.place
    if place is None or place not in (rule.place, own):
        return False
    is_at_its_text = bool(rule.text) and place == own and place.column == own.column
    return is_at_its_text or bool(re.search(rf"(?<!\w){re.escape(rule.about)}(?!\w)", mistake.problem))
