"""A physical file's layout, with its references resolved from the source members beside it."""

from dataclasses import dataclass, field
from pathlib import Path

from migrate.core import MISTAKES_SHOWN, MigrateError, Mistakes, Place, folder_entries, nearest
from migrate.layout.dds.entries import FIELD_KEYWORDS, FILE_KEYWORDS, DdsEntry, Keyword, read_entries
from migrate.layout.dds.types import Definition, as_field, ccsid, define
from migrate.layout.fields import Field
from migrate.layout.offsets import end_to_end, is_ebcdic, shared_ccsid
from migrate.layout.records import Layout
from migrate.layout.source_text import SourceMistakes, member_name

MAX_FIELDS = 8000  # IBM i's own limit
MAX_REFERENCE_DEPTH = 32

_MEMBER_SUFFIXES = (".pf", ".pf38", ".dds", ".mbr", ".txt", "")
# The data types that each keyword can describe.
_KEYWORD_TYPES = {"DATFMT": "L", "DATSEP": "L", "TIMFMT": "T", "TIMSEP": "T", "FLTPCN": "F", "CCSID": "AGJEOH5LTZ"}


@dataclass
class _Member:
    path: Path
    file: DdsEntry
    record: DdsEntry
    keys: list[DdsEntry]
    definitions: dict[str, Definition] = field(default_factory=dict)
    faulty: set[str] = field(default_factory=set)  # already reported; fields that refer to them say nothing more
    references: dict[str, tuple[str, str]] = field(default_factory=dict)  # the file and field that define a field


def read_dds(path: Path, source_encoding: str | None = None) -> Layout:
    member = _Folder(source_encoding).read(path)
    mistakes = SourceMistakes()
    encoding = ccsid(member.file.keywords)
    fields: list[Field] = []
    for definition in member.definitions.values():
        with mistakes.collect(definition.place, definition.name):
            fields.append(as_field(definition, encoding))
    for key in member.keys:
        if key.name not in member.definitions:
            mistakes.add(f"the key {key.name} is not a field. {nearest(key.name, member.definitions)}", key.place)
    mistakes.raise_any()
    placed, shared = shared_ccsid(end_to_end(fields))
    description = member.record.keywords.get("TEXT")
    return Layout(
        member_name(path),
        placed,
        key=tuple(dict.fromkeys(key.name for key in member.keys)),
        unique=_is_unique(member),
        encoding=shared or (encoding if is_ebcdic(encoding) else None),
        text=" ".join(description.arguments).strip() if description else "",
        from_db2=True,
        place=member.record.place,
    )


def read_references(path: Path) -> dict[str, tuple[str, str]]:
    """For each field that refers to another, the file and the field at the end of its chain of references."""
    return _Folder(None).read(path).references


def _is_unique(member: _Member) -> bool:
    """With *EXCNULL, any number of rows may have NULL in the key."""
    unique = member.file.keywords.get("UNIQUE")
    may_be_null = any("ALWNULL" in member.definitions[key.name].keywords for key in member.keys)
    return unique is not None and not (may_be_null and "*EXCNULL" in unique.arguments)


class _Folder:
    """Reads each member once, however many fields refer to it."""

    def __init__(self, encoding: str | None) -> None:
        self.encoding = encoding
        self.referenced: dict[str, _Member | MigrateError] = {}
        self.reading: list[str] = []

    def read(self, path: Path) -> _Member:
        member, fields = _arrange(path, read_entries(path, self.encoding))
        mistakes = SourceMistakes()
        self.reading.append(member_name(path))
        if shared := member.record.keywords.get("FORMAT"):
            with mistakes.collect(shared.place, "FORMAT"):
                file = _arguments(shared, 1, "FORMAT(library/file)")[0]
                member.definitions = self._beside(member, file, shared.place, "FORMAT").definitions
        for entry in fields:
            with mistakes.collect(entry.place, entry.name):
                self._add(member, entry)
        self.reading.pop()
        mistakes.raise_any()
        return member

    def _add(self, member: _Member, entry: DdsEntry) -> None:
        if entry.name in member.definitions:
            raise MigrateError(f"is already a field (line {member.definitions[entry.name].place.line}). Rename one.")
        member.faulty.add(entry.name)
        referenced = None
        if entry.refers:
            holder, name = self._reference(member, entry)
            if name in holder.faulty and name != entry.name:
                return
            if name not in holder.definitions:
                where = "above it" if holder is member else f"in {holder.path.name}"
                raise MigrateError(
                    f"refers to {name}, which is not defined {where}. {nearest(name, holder.definitions)}"
                )
            referenced = holder.definitions[name]
            member.references[entry.name] = holder.references.get(name, (member_name(holder.path), name))
        elif "REFFLD" in entry.keywords:
            raise MigrateError("has REFFLD but no R in column 29. Add the R.")
        definition = define(entry, referenced)
        for keyword in entry.keywords:
            if definition.type not in _KEYWORD_TYPES.get(keyword, definition.type):
                raise MigrateError(
                    f"{keyword} does not apply to type {definition.type}. Correct column 35, or remove it."
                )
        member.definitions[entry.name] = definition
        member.faulty.remove(entry.name)

    def _reference(self, member: _Member, entry: DdsEntry) -> tuple[_Member, str]:
        """The member that holds the field which `entry` refers to, and that field's name."""
        file, record, name = "*SRC", "", entry.name
        if default := member.file.keywords.get("REF"):
            file, record = (*_arguments(default, 2, "REF(library/file format)"), "")[:2]
        if reference := entry.keywords.get("REFFLD"):
            qualified, *named_file = _arguments(reference, 2, "REFFLD(format/field library/file)")
            if named_file:
                file, record = named_file[0], ""
            named_record, _, name = qualified.rpartition("/")
            record = named_record or record
        holder = member if file == "*SRC" else self._beside(member, file, entry.place, entry.name)
        if record and record != holder.record.name:
            raise MigrateError(
                f"refers to the format {record}, but {holder.path.name} has {holder.record.name}. Correct it."
            )
        return holder, name

    def _beside(self, member: _Member, qualified: str, place: Place, about: str) -> _Member:
        """A file that cannot be read is reported once, at the first `place` that refers to it."""
        name = qualified.rpartition("/")[2]
        if name == self.reading[-1]:
            return member
        if name in self.reading:
            raise MigrateError(f"references go in a circle: {' -> '.join([*self.reading, name])}. Break it.")
        if len(self.reading) == MAX_REFERENCE_DEPTH:
            raise MigrateError(f"references pass through more than {MAX_REFERENCE_DEPTH} files. Shorten the chain.")
        if name not in self.referenced:
            mistakes = Mistakes()
            with mistakes.collect(place, about):
                self.referenced[name] = self.read(_find_member(name, member.path))
            if mistakes.found:
                self.referenced[name] = MigrateError(mistakes.found[:MISTAKES_SHOWN])
        found = self.referenced[name]
        if isinstance(found, MigrateError):
            raise MigrateError(found.mistakes)
        return found


def _arguments(keyword: Keyword, most: int, form: str) -> tuple[str, ...]:
    if not 1 <= len(keyword.arguments) <= most:
        raise MigrateError(f"{keyword.name}({' '.join(keyword.arguments)}) is not valid. Write {form}.", keyword.place)
    return keyword.arguments


def _find_member(name: str, referrer: Path) -> Path:
    """Members of one library are saved alike, so the referrer's own suffix comes first."""
    named = [path for path in folder_entries(referrer.parent) if member_name(path) == name and path.is_file()]
    for suffix in (referrer.suffix.lower(), *_MEMBER_SUFFIXES):
        found = [path for path in named if path.suffix.lower() == suffix]
        found = [path for path in found if path.stem.upper() == name] or found
        if len(found) > 1:
            raise MigrateError(
                f"refers to the file {name}, which could be {found[0].name} or {found[1].name}. Keep one."
            )
        if found:
            return found[0]
    raise MigrateError(
        f"refers to the file {name}, whose source is not in this folder. Put {name}{referrer.suffix} beside it."
    )


def _arrange(path: Path, entries: list[DdsEntry]) -> tuple[_Member, list[DdsEntry]]:
    file, *named = entries
    if not named or named[0].role != "R":
        raise MigrateError(
            "has no record format before its fields. DDS starts with R in column 17 and a name in column 19.",
            named[0].place if named else Place(path),
        )
    record, *rest = named
    fields = [entry for entry in rest if not entry.role]
    keys = [entry for entry in rest if entry.role == "K"]
    mistakes = SourceMistakes()
    after_keys = False
    for entry in rest:
        after_keys |= entry.role == "K"
        if entry.role == "R":
            mistakes.add(
                "is a second record format, and a physical file has one. Is this another kind of DDS?", entry.place
            )
        elif after_keys and not entry.role:
            mistakes.add(f"the field {entry.name} follows the keys. Move it up, or put K in column 17.", entry.place)
    for entry in entries:
        for keyword in entry.keywords.values():
            if keyword.name in FILE_KEYWORDS and entry is not file:
                mistakes.add(f"{keyword.name} applies to the file. Move it above the R line.", keyword.place)
            elif keyword.name in FIELD_KEYWORDS and (entry is file or entry.role):
                mistakes.add(f"{keyword.name} applies to a field. Move it below that field's line.", keyword.place)
            elif keyword.name == "CCSID" and entry.role:
                mistakes.add("CCSID applies to the file or a field. Move it above the R line.", keyword.place)
            elif keyword.name == "FORMAT" and entry is not record:
                mistakes.add("FORMAT applies to the record format. Move it to the R line.", keyword.place)
    if bool(fields) == ("FORMAT" in record.keywords):
        mistakes.add("the record format needs either fields or FORMAT(file). Give one of them.", record.place)
    if len(fields) > MAX_FIELDS:
        mistakes.add(
            f"has more than the {MAX_FIELDS:,} fields that a physical file can have.", fields[MAX_FIELDS].place
        )
    mistakes.raise_any()
    return _Member(path, file, record, keys), fields
