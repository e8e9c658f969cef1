"""What one person has typed and not yet saved, beside a mapping's file that others may change."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass
from difflib import unified_diff

from migrate.api.project.document import Conflict
from migrate.api.project.editable_text import EditableText
from migrate.api.project.examples import with_example
from migrate.api.project.loaded_mapping import LoadedMapping, RowNumber, traces_of
from migrate.api.project.rule_lines import EntryOutline, RuleLine, outline, with_rule
from migrate.core import MigrateError


@dataclass(frozen=True)
class TypedRule:
    base: RuleLine  # as it was when the typing began
    text: str


class MappingEdits:
    def __init__(self, mapping: LoadedMapping) -> None:
        self.mapping, self.document = mapping, mapping.document
        self.saved = ""
        self.entries: list[EntryOutline] = []  # of the saved text. Empty if that is too broken
        self.typed: dict[str, TypedRule] = {}
        self.typed_yaml: str | None = None
        self._yaml_base = ""
        self._lines: dict[str, RuleLine] = {}
        self._outlined: Hashable = None

    def stamp(self) -> Hashable:
        """It changes with the mapping's file, those that it reads, and the project's runs."""
        return self.mapping.stamp()

    def reload(self) -> None:
        self.saved = self.document.read()
        if (self.saved, self.stamp()) == self._outlined:
            return
        try:
            with self.mapping.preview(self.saved) as preview:
                self.entries = outline(preview.job.mapping, preview.mistakes, self.saved)
        except MigrateError:
            self.entries = []  # the mistakes show when the text is evaluated
        self._lines = {line.id: line for entry in self.entries for line in entry.lines}
        self._outlined = self.saved, self.stamp()

    @property
    def has_unsaved(self) -> bool:
        return self.typed_yaml is not None or any(each.text != each.base.text for each in self.typed.values())

    @property
    def version(self) -> str:
        return hashlib.sha256(self.saved.encode()).hexdigest()

    def lines_of(self, entry: EntryOutline) -> list[RuleLine]:
        """With the typed rules that the file does not have. If it lacks their entry too, they show in every one."""
        known = {each.id for each in self.entries}
        extra = [each.base for name, each in self.typed.items() if name not in self._lines]
        return [*(line for line in extra if line.entry == entry.id or line.entry not in known), *entry.lines]

    def base_of(self, line: RuleLine) -> RuleLine:
        return self.typed[line.id].base if line.id in self.typed else line

    def text_of(self, line: RuleLine) -> str:
        return self.typed[line.id].text if line.id in self.typed else line.text

    def saved_text_of(self, line: RuleLine) -> str | None:
        return self._lines[line.id].text if line.id in self._lines else None

    def conflicts(self, line: RuleLine | None) -> bool:
        """Whether the file has changed under what was typed for that rule, or for the whole YAML."""
        if line is None:
            return self.typed_yaml is not None and self._yaml_base != self.saved
        if (typed := self.typed.get(line.id)) is None:
            return False
        return self.saved_text_of(line) not in (None if typed.base.status == "new" else typed.base.text, typed.text)

    def trial(self, line: RuleLine | None) -> str:
        """The file's text, if what was typed for that rule or for the whole YAML were saved."""
        if line is None:
            return self.saved if self.typed_yaml is None else EditableText(self._yaml_base).restored(self.typed_yaml)
        return with_rule(self.saved, self._placed(line), self.text_of(line)) if line.id in self.typed else self.saved

    def add(self, entry: EntryOutline, role: str, name: str) -> RuleLine:
        if (line := entry.new_line(role, name)).status == "new":
            self.typed.setdefault(line.id, TypedRule(line, ""))
        return line

    def type_rule(self, base: RuleLine, text: str) -> None:
        if text.strip() == base.text and base.status != "new":
            self.typed.pop(base.id, None)
        else:
            self.typed[base.id] = TypedRule(base, text.strip())

    def save_rule(self, base: RuleLine, text: str) -> None:
        """Saving a draft as it stands accepts it. A rule that has a mistake is not saved."""
        self.reload()
        if text.strip() == base.text and not base.is_open:
            self.discard(base)
            return
        self.typed[base.id] = TypedRule(base, text.strip())
        if self.conflicts(base):
            raise Conflict(f"{base.name} was changed elsewhere, so nothing was saved.")
        with self.mapping.preview(changed := self.trial(base)) as preview:
            entries = outline(preview.job.mapping, preview.mistakes, changed)
        if any(line.mistakes for entry in entries for line in entry.lines if line.id == base.id):
            raise MigrateError(f"{base.name} has a mistake, so it was not saved. To leave it for later: {{todo: why}}")
        self.document.save(changed, over=self.saved)
        self.discard(base)
        self.reload()

    @property
    def yaml_base(self) -> str:
        return self.saved if self.typed_yaml is None else self._yaml_base

    @property
    def yaml_text(self) -> str:
        return EditableText(self.saved).shown if self.typed_yaml is None else self.typed_yaml

    @property
    def changes_elsewhere(self) -> list[str]:
        before, now = (EditableText(text).shown.splitlines() for text in (self._yaml_base, self.saved))
        return list(unified_diff(before, now, lineterm="", n=1))[2:]

    def type_yaml(self, base: str, text: str) -> None:
        self._yaml_base, self.typed_yaml = base, None if text == EditableText(base).shown else text

    def save_yaml(self) -> None:
        if self.typed_yaml is not None:
            self.document.save(self.trial(None), over=self._yaml_base)
            self.discard(None)

    def save_over(self, line: RuleLine | None, version: str) -> None:
        """Settles a conflict for what was typed, if the file is still the `version` that the person saw."""
        self.reload()
        if version != self.version:
            raise Conflict(f"{self.document.path.name} has changed again, so nothing was saved.")
        if line is None:
            self.document.save(self.trial(None), over=self.saved)
            self.discard(None)
        else:
            self.save_rule(self._placed(line), self.text_of(line))

    def discard(self, line: RuleLine | None) -> None:
        if line is None:
            self.typed_yaml = None
        else:
            self.typed.pop(line.id, None)

    def save_example(self, name: str, row: RowNumber, entry: EntryOutline) -> None:
        if self.has_unsaved:
            raise MigrateError("Save the rules that you have typed first, since the example keeps what they give.")
        with self.mapping.preview(self.saved) as preview:
            changed = with_example(self.saved, name, preview, traces_of(preview, [row])[0], entry.entry)
        self.document.save(changed, over=self.saved)

    def _placed(self, line: RuleLine) -> RuleLine:
        """Where it stands in the file now."""
        if line.id in self._lines:
            return self._lines[line.id]
        entry = next((each for each in self.entries if each.id == line.entry), None)
        if entry is None or line.role == "field":
            raise Conflict(f"The mapping no longer has {line.entry}.{line.name}. Copy your text, and then discard it.")
        return entry.new_line(line.role, line.name)
