"""YAML in which every scalar is text and remembers where it stood."""

import re
from pathlib import Path
from typing import Any, Self

import yaml

from migrate.core.errors import MigrateError, Mistakes, Place, unreadable

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 64
MAX_VALUES = 1_000_000  # with aliases expanded
MAX_REPEATED_CHARACTERS = 250_000  # that aliases add to the keys and values

# In the indentation, or after a key's colon, where YAML would take it for part of a name.
_NO_BREAK_SPACE = re.compile(rb"^[ -]*(?:\w+:)?\xc2\xa0", re.MULTILINE)


class Text(str):
    place: Place
    quoted: bool

    @classmethod
    def at(cls, value: str, place: Place, *, quoted: bool = False) -> Self:
        text = cls(value)
        text.place, text.quoted = place, quoted
        return text


class Items(list[Any]):
    place: Place


class Entries(dict[Text, Any]):
    place: Place


def load_yaml(path: Path) -> Any:
    """Read a file into Entries, Items and Text."""
    return parse_yaml(read_yaml_file(path), path)


def read_yaml_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise MigrateError(f"is larger than {MAX_BYTES // 2**20} MiB. Is it really a YAML file?", Place(path))
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def parse_yaml(content: bytes | str, path: Path | str) -> Any:
    builder = _DocumentBuilder(path)
    saved = content if isinstance(content, bytes) else content.encode(errors="replace")
    if found := _NO_BREAK_SPACE.search(saved):
        place = Place(path, saved.count(b"\n", 0, found.end()) + 1)
        raise MigrateError("has a no-break space, as text copied from a web page may. Type a plain space.", place)
    try:
        for event in yaml.parse(content, Loader=yaml.CBaseLoader):
            builder.take(event)
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, path) from None
    except yaml.reader.ReaderError as error:
        line = content[: error.position].count(b"\n") + 1 if isinstance(content, bytes) else None
        raise MigrateError(f"is not UTF-8 text ({error.reason}). Save it as UTF-8.", Place(path, line)) from None
    builder.mistakes.raise_any()
    if builder.document is None:
        raise MigrateError("is empty. Check that it was saved.", Place(path))
    return builder.document


def quoted_yaml(text: str) -> str:
    """In double quotes, on one line."""

    def escaped(character: str) -> str:
        if character in '"\\\n':
            return "\\" + character.replace("\n", "n")
        if character.isprintable():
            return character
        return f"\\u{ord(character):04x}" if character <= "\uffff" else f"\\U{ord(character):08x}"

    return f'"{"".join(map(escaped, text))}"'


def _syntax_error(error: yaml.MarkedYAMLError, path: Path | str) -> MigrateError:
    mark = error.problem_mark or error.context_mark
    began = f" ({error.context}, from line {error.context_mark.line + 1})" if error.context_mark else ""
    return MigrateError(
        f"is not valid YAML: {error.problem}{began}. Indent with spaces, not tabs, and put double quotes around a"
        " whole value that starts with a quote or one of @ [ { * & % or that contains ': ' or ' #'.",
        Place(path, mark.line + 1, mark.column + 1) if mark else Place(path),
    )


class _DocumentBuilder:
    """Builds from parser events, so that depth and alias expansion are bounded before they cost anything."""

    def __init__(self, path: Path | str) -> None:
        self.path = path
        self.mistakes = Mistakes()
        self.document: Any = None
        self.open: list[tuple[Items, bool, str | None, int, int]] = []
        self.anchors: dict[str | None, tuple[Any, int, int]] = {}  # each with its values and characters
        self.values = self.characters = self.repeated_characters = 0

    def take(self, event: Any) -> None:
        place = Place(self.path, event.start_mark.line + 1, event.start_mark.column + 1)
        if getattr(event, "tag", None):
            self.mistakes.add("a value that starts with ! needs double quotes around it.", place)
        if isinstance(event, yaml.ScalarEvent):
            self.values += 1
            self.characters += len(event.value)
            text = Text.at(event.value, place, quoted=event.style in ("'", '"'))
            self.anchors[event.anchor] = text, 1, len(text)
            self._add(text, place)
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise MigrateError(f"*{event.anchor} names no earlier anchor. If it is text, quote it.", place)
            value, values, characters = self.anchors[event.anchor]
            self.values += values
            self.characters += characters
            self.repeated_characters += characters
            if self.repeated_characters > MAX_REPEATED_CHARACTERS:
                raise MigrateError(
                    f"its aliases, up to this *{event.anchor}, repeat more than {MAX_REPEATED_CHARACTERS:,} characters."
                    " Name a long rule once with `let`, or split the file.",
                    place,
                )
            self._add(value, place)
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.open) == MAX_DEPTH:
                raise MigrateError(f"is nested more than {MAX_DEPTH} deep. Check its brackets.", place)
            items = Items()
            items.place = place
            is_mapping = isinstance(event, yaml.MappingStartEvent)
            self.open.append((items, is_mapping, event.anchor, self.values, self.characters))
            self.values += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            items, is_mapping, anchor, values_before, characters_before = self.open.pop()
            value = self._entries(items) if is_mapping else items
            self.anchors[anchor] = value, self.values - values_before, self.characters - characters_before
            self._add(value, items.place)

    def _add(self, value: Any, place: Place) -> None:
        if self.values > MAX_VALUES:
            raise MigrateError(f"holds more than {MAX_VALUES:,} values. Split it.", place)
        if self.open:
            self.open[-1][0].append(value)
        elif self.document is None:
            self.document = value
        elif value != "":
            raise MigrateError("a second YAML document starts here. Remove the --- line.", place)

    def _entries(self, items: Items) -> Entries:
        entries = Entries()
        entries.place = items.place
        seen: dict[str, Text] = {}
        for key, value in zip(items[::2], items[1::2], strict=True):
            if not isinstance(key, Text):
                self.mistakes.add("a key must be a name. Quote a value that starts with { or [.", key.place)
            elif key == "<<" and isinstance(value, Entries):
                entries.update({name: merged for name, merged in value.items() if name not in seen})
            elif key in seen:
                self.mistakes.add(f"{key} is repeated (first on line {seen[key].place.line}). Keep one.", key.place)
            else:
                seen[key] = key
                entries[key] = value
        return entries
