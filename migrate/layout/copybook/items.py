"""A copybook's data description entries, as a tree."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from migrate.core import MigrateError, Place, nearest
from migrate.layout.copybook.dates import date_type
from migrate.layout.copybook.sentences import Word, read_sentences
from migrate.layout.source_text import SourceMistakes

MAX_ENTRIES = 65_535
MAX_OCCURS = 32_767
FILLER = "FILLER"

_DEEPEST_LEVEL = 49
_INDEPENDENT_LEVEL = 77
_LEVELS_WITHOUT_STORAGE = (66, 78, 88)
_USAGES = {
    "DISPLAY": "DISPLAY",
    "DISPLAY-1": "DISPLAY-1",
    "NATIONAL": "NATIONAL",
    "COMP": "COMP",
    "BINARY": "BINARY",
    "COMP-0": "BINARY",
    "COMP-4": "BINARY",
    "COMP-5": "COMP-5",
    "COMP-3": "PACKED-DECIMAL",
    "PACKED-DECIMAL": "PACKED-DECIMAL",
    "COMP-1": "COMP-1",
    "COMP-2": "COMP-2",
    "INDEX": "INDEX",
}
_BINARY_USAGES = ("COMP", "BINARY", "COMP-5")
_DECIMAL_POINTS = {"COMMA": ",", "PERIOD": "."}
_COMPILER_USAGES = ("COMP-6", "COMP-N", "COMP-X", "POINTER", "PROCEDURE-POINTER", "FUNCTION-POINTER")
_NAME = re.compile(r"(?=.*[^\W\d])[\w:$#@][\w:$#@-]{0,99}")


@dataclass(eq=False)
class DataItem:
    level: int
    name: str
    place: Place
    picture: str = ""
    usage: str = ""
    sign: str = ""  # LEADING or TRAILING
    separate: bool = False
    synchronized: bool = False
    blank_when_zero: bool = False
    justified: bool = False
    format: str = ""  # of ILE COBOL's dates and times, as a layout's type
    like: tuple[str, ...] = ()  # it is stored as this item, named with the groups that qualify it
    longer_by: int = 0  # than the item that it is like
    decimal_point: str = ""  # what the copybook states for all its pictures
    redefines: str = ""
    occurs: int | None = None
    counter: tuple[str, ...] = ()  # DEPENDING ON this name, and the groups that qualify it
    conditions: list[list[Word]] = field(default_factory=list, repr=False)  # of each level 88, what follows its name
    parent: "DataItem | None" = field(default=None, repr=False)
    children: list["DataItem"] = field(default_factory=list, repr=False)

    @property
    def lineage(self) -> list["DataItem"]:
        """Itself, then its groups from the inside out."""
        return [self, *(self.parent.lineage if self.parent else [])]

    @property
    def is_varying(self) -> bool:
        """A binary length and a text, both at level 49, are how Db2 declares a VARCHAR."""
        if [child.level for child in self.children] != [_DEEPEST_LEVEL] * 2:
            return False
        length, text = self.children
        is_plain = not any(child.occurs or child.redefines for child in self.children)
        return is_plain and length.usage in _BINARY_USAGES and text.picture[:1] in ("X", "G", "N")

    def walk(self) -> Iterator["DataItem"]:
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def dimensions(self) -> int:
        """How many subscripts it takes."""
        return sum(bool(group.occurs) for group in self.lineage)


def read_records(path: Path, encoding: str | None = None) -> list[DataItem]:
    """The 01 levels. Entries that stand under none make one record."""
    mistakes = SourceMistakes()
    records: list[DataItem] = []
    last: DataItem | None = None
    decimal_point = ""
    for count, sentence in enumerate(read_sentences(path, encoding)):
        if count == MAX_ENTRIES:
            raise MigrateError(f"has more than {MAX_ENTRIES:,} entries. Keep one record in it.", sentence[0].place)
        _refuse_programs(sentence)
        with mistakes.collect(sentence[0].place):
            if sentence[0].text in ("SPECIAL-NAMES", "DECIMAL-POINT"):
                decimal_point = _decimal_point(sentence) or decimal_point
                continue
            if sentence[0].text in ("FD", "SD") and records:
                raise MigrateError("starts another file's records. Give each file a copybook of its own.")
            item = _item(sentence)
            if item is None:
                if last and sentence[0].text == "88":
                    last.conditions.append(sentence[2:])
                continue
            if item.level in (1, _INDEPENDENT_LEVEL):
                records.append(item)
            else:
                if last is None:
                    records.append(last := DataItem(1, FILLER, item.place))
                _attach(item, last)
            last = item
    mistakes.raise_any()
    if not records:
        raise MigrateError("has no entries. A copybook has lines such as `05 NAME PIC X(20).`", Place(path))
    for item in (item for record in records for item in record.walk()):
        item.decimal_point = decimal_point
    return records


def first_comp(items: list[DataItem]) -> DataItem | None:
    """The first whose usage is COMP alone, which compilers store differently."""
    found = (item if item.usage == "COMP" else first_comp(item.children) for item in items if not item.is_varying)
    return next(filter(None, found), None)


def _decimal_point(sentence: list[Word]) -> str:
    words = [word.text for word in sentence if word.text not in ("SPECIAL-NAMES", "IS")]
    if words and (len(words) != 2 or words[0] != "DECIMAL-POINT" or words[1] not in _DECIMAL_POINTS):
        raise MigrateError("of SPECIAL-NAMES, only DECIMAL-POINT IS COMMA is read. Remove the other clauses.")
    return _DECIMAL_POINTS[words[1]] if words else ""


def _refuse_programs(sentence: list[Word]) -> None:
    if any(word.text == "DIVISION" for word in sentence[1:2]) and not sentence[0].text.isdigit():
        raise MigrateError("is a whole program. Copy the record's entries into a file of their own.", sentence[0].place)


def _attach(item: DataItem, last: DataItem) -> None:
    if last.level == _INDEPENDENT_LEVEL:
        raise MigrateError(f"{item.name} follows level 77, which has no parts. Put it under a level 01.")
    parent = next(group for group in last.lineage if group.level < item.level)
    item.parent = parent
    item.usage = item.usage or parent.usage
    parent.children.append(item)


def _item(sentence: list[Word]) -> DataItem | None:
    first, *rest = sentence
    text = " ".join(word.text for word in sentence)
    if first.text == "COPY" or re.match(r"EXEC SQL INCLUDE (?!SQLCA\b)", text):
        raise MigrateError(f"{text[:60]} takes entries from another member. Paste them here in its place.")
    if first.text in ("FD", "SD") and re.search(r"\b(CODE-SET|PIC|PICTURE)\b(?!-)", text):
        raise MigrateError("holds CODE-SET or lacks its period. Remove this entry, and give the source its `ccsid`.")
    if first.text in ("FD", "SD") or re.match("EXEC SQL (DECLARE|BEGIN DECLARE|END DECLARE|INCLUDE SQLCA) ?", text):
        if first.text == "EXEC" and re.search(r" \d\d? \S+ PIC ", text):
            raise MigrateError("this SQL has no END-EXEC. Add it.")
        return None
    level = int(first.text) if re.fullmatch("[0-9]{1,2}", first.text) else 0
    if level in _LEVELS_WITHOUT_STORAGE:
        if lost := next((word for word in rest if word.text in ("PIC", "PICTURE", "OCCURS")), None):
            raise MigrateError(f"level {level} has no {lost.text}. Is the period missing from this entry?")
        return None
    if not (1 <= level <= _DEEPEST_LEVEL or level == _INDEPENDENT_LEVEL):
        raise MigrateError(f"{first.text[:40]} is not a level number. An entry starts with 01 to 49, 66, 77 or 88.")
    words = _EntryWords(rest)
    item = DataItem(level, words.name() if words.at_name() else FILLER, first.place)
    while words.left:
        place = words.left[0].place
        try:
            _read_clause(item, words)
        except MigrateError as error:
            raise MigrateError(f"{item.name}: {error}", place) from None
    if sum(map(bool, (item.picture, item.format, item.like))) > 1:
        raise MigrateError(f"{item.name}: PICTURE, FORMAT and LIKE each say what it holds. Keep one.")
    return item


class _EntryWords:
    def __init__(self, words: list[Word]) -> None:
        self.left = deque(words)

    def peek(self) -> str:
        return self.left[0].text.replace("COMPUTATIONAL", "COMP") if self.left else ""

    def take(self, wanted: str) -> str:
        if not self.left:
            raise MigrateError(f"the entry ends where {wanted} should follow. Complete it.")
        return self.left.popleft().text

    def skip(self, *optional: str) -> bool:
        """Pass those of the words that are there, in their order."""
        before = len(self.left)
        for text in optional:
            if self.peek() == text:
                self.left.popleft()
        return len(self.left) < before

    def at_clause(self) -> bool:
        return not self.left or self.peek() in ("USAGE", *_CLAUSES, *_USAGES, *_COMPILER_USAGES)

    def at_name(self) -> bool:
        """Only ILE COBOL reserves these words, so elsewhere they can name an item."""
        following = self.left[1].text if len(self.left) > 1 else ""
        if self.peek() in ("FORMAT", "INDICATOR", "INDICATORS", "INDIC", "VOLATILE"):
            return following not in ("OF", "DATE", "TIME", "TIMESTAMP")
        return not self.at_clause()

    def name(self) -> str:
        name = self.take("a name")
        if not _NAME.fullmatch(name):
            raise MigrateError(f"{name[:40]} is not a name. Is a period missing before it?")
        return name

    def qualified_name(self) -> tuple[str, ...]:
        names = [self.name()]
        while self.skip("OF", "IN"):
            names.append(self.name())
        return tuple(names)

    def count(self) -> int:
        text = self.take("a count")
        if not re.fullmatch("[0-9]{1,18}", text) or int(text) > MAX_OCCURS:
            raise MigrateError(f"OCCURS takes a number up to {MAX_OCCURS:,}, not {text[:40]}. Give the largest count.")
        return int(text)


def _read_clause(item: DataItem, words: _EntryWords) -> None:
    words.skip("USAGE", "IS")
    word = words.peek()
    if word in _USAGES:
        words.take("a usage")
        if item.usage not in ("", _USAGES[word]):
            raise MigrateError("has two usages. Keep one.")
        item.usage = _USAGES[word]
    elif word in _CLAUSES:
        _CLAUSES[word](item, words)
    elif word in _COMPILER_USAGES:
        raise MigrateError(f"the size of {word} differs between compilers. Describe its bytes as PIC X(n).")
    elif word in ("TYPE", "TYPEDEF"):
        raise MigrateError(f"{word}, a clause of ILE COBOL, is not read. Write the type's entries where it is used.")
    elif word.isdigit():
        raise MigrateError(f"{word[:40]} is not a clause. Is the period missing from the entry before it?")
    else:
        raise MigrateError(
            f"{words.take('a clause')[:40]} is not a clause. {nearest(word[:40], [*_CLAUSES, *_USAGES])}"
        )


def _picture(item: DataItem, words: _EntryWords) -> None:
    words.skip("PIC", "PICTURE", "IS")
    if item.picture:
        raise MigrateError("has two pictures. Keep one.")
    item.picture = words.take("a picture")
    if words.peek().startswith("("):  # PIC X (10)
        item.picture += words.take("a length")


def _redefines(item: DataItem, words: _EntryWords) -> None:
    words.skip("REDEFINES")
    item.redefines = words.name()


def _occurs(item: DataItem, words: _EntryWords) -> None:
    words.skip("OCCURS")
    if item.occurs:
        raise MigrateError("has OCCURS twice. Put the inner table in a group of its own.")
    least = item.occurs = words.count()
    is_range = words.skip("TO")
    if is_range:
        item.occurs = words.count()
    words.skip("TIMES")
    if words.skip("DEPENDING"):
        words.skip("ON")
        item.counter = words.qualified_name()
    elif is_range:
        raise MigrateError(f"OCCURS {least} TO {item.occurs} needs DEPENDING ON and the field with the count. Add it.")
    if item.occurs < max(least, 1):
        raise MigrateError(f"OCCURS at most {item.occurs} times leaves no room for an item. Correct the count.")


def _table_names(item: DataItem, words: _EntryWords) -> None:
    words.skip("ASCENDING", "DESCENDING", "INDEXED", "KEY", "IS", "BY")
    while not words.at_clause():
        words.qualified_name()


def _sign(item: DataItem, words: _EntryWords) -> None:
    words.skip("SIGN", "IS")
    item.sign = words.take("LEADING or TRAILING")
    if item.sign not in ("LEADING", "TRAILING"):
        raise MigrateError(f"SIGN is LEADING or TRAILING, not {item.sign[:40]}. Correct it.")
    item.separate = words.skip("SEPARATE", "CHARACTER")


def _value(item: DataItem, words: _EntryWords) -> None:
    words.skip("VALUE", "VALUES", "IS", "ARE", "ALL")
    words.take("a value")
    while words.skip("&"):
        words.take("a value")


def _synchronized(item: DataItem, words: _EntryWords) -> None:
    item.synchronized = words.skip("SYNC", "SYNCHRONIZED", "LEFT", "RIGHT")


def _blank_when_zero(item: DataItem, words: _EntryWords) -> None:
    item.blank_when_zero = words.skip("BLANK", "WHEN", "ZERO", "ZEROS", "ZEROES")


def _justified(item: DataItem, words: _EntryWords) -> None:
    item.justified = words.skip("JUST", "JUSTIFIED", "RIGHT")


def _like(item: DataItem, words: _EntryWords) -> None:
    words.skip("LIKE")
    item.like = words.qualified_name()
    if change := re.fullmatch(r"\(([-+]?[0-9]{1,7})\)", words.peek()):
        words.take("a length")
        item.longer_by = int(change[1])


def _format(item: DataItem, words: _EntryWords) -> None:
    words.skip("FORMAT", "OF")
    kind = words.take("DATE, TIME or TIMESTAMP")
    words.skip("IS")
    literal = words.left.popleft().written[1:-1] if words.peek().startswith(("'", '"')) else ""
    size = words.count() if words.skip("SIZE", "IS") else None
    if words.skip("LOCALE"):
        raise MigrateError("LOCALE leaves its form to the host. Write the format as a literal, or use PIC X(n).")
    item.format = date_type(kind, literal, size)


def _without_effect(item: DataItem, words: _EntryWords) -> None:
    words.skip("EXTERNAL", "GLOBAL", "VOLATILE")


def _indicator(item: DataItem, words: _EntryWords) -> None:
    words.skip("INDICATOR", "INDICATORS", "INDIC")
    words.take("its number")


_CLAUSES: dict[str, Callable[[DataItem, _EntryWords], None]] = {
    **dict.fromkeys(["PIC", "PICTURE"], _picture),
    "REDEFINES": _redefines,
    "OCCURS": _occurs,
    **dict.fromkeys(["SIGN", "LEADING", "TRAILING"], _sign),
    **dict.fromkeys(["VALUE", "VALUES"], _value),
    **dict.fromkeys(["ASCENDING", "DESCENDING", "INDEXED"], _table_names),
    **dict.fromkeys(["SYNC", "SYNCHRONIZED"], _synchronized),
    "BLANK": _blank_when_zero,
    **dict.fromkeys(["JUST", "JUSTIFIED"], _justified),
    "LIKE": _like,
    "FORMAT": _format,
    **dict.fromkeys(["INDICATOR", "INDICATORS", "INDIC"], _indicator),
    **dict.fromkeys(["EXTERNAL", "GLOBAL", "VOLATILE"], _without_effect),
}
