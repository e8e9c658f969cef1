"""Layouts and protocols from YAML."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PositiveInt
from pydantic import Field as Key

from migrate.core import Entries, Located, MigrateError, Mistakes, OneOrMore, Place, Spec, Text, nearest, validate
from migrate.layout.code_pages import BINARY_CCSID, code_page, record_code_page
from migrate.layout.fields import AS_BYTES, IBM_WINDOW, MAX_RECORD_BYTES, Field
from migrate.layout.options import DEFAULTS, check_record, check_written_record, option_problems
from migrate.layout.records import DEFAULT_ENCODING, Block, Layout, Protocol
from migrate.layout.types import parse_type

MAX_FIELDS = 100_000
MAX_BLOCK_RECORDS = 100_000

Lower = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
NoneAsNull = BeforeValidator(lambda value: None if value == "none" else value)
Upper = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)


class Encoded(Spec):
    encoding: Located | None = Key(None, description="The code page by name, such as iso-8859-1.")
    ccsid: Located | None = Key(None, description="The code page by IBM's number, such as 37.")


class FieldSpec(Encoded):
    """The options that Field has too are copied to it by name."""

    type: Located = Key(description="The type, such as char(10) or packed(11:2).")
    at: PositiveInt | None = Key(
        None, description="The 1-based position that the specification states. A mismatch is an error."
    )
    start: PositiveInt | None = Key(
        None, description="The 1-based position at which the field starts, where it does not follow the one before."
    )
    occurs: PositiveInt | None = Key(None, description="How often the field is repeated, as NAME_1, NAME_2 and so on.")
    depending_on: Located | None = Key(None, description="The field that counts the items of `occurs` in each record.")
    value: str | None = Key(None, description="A constant, which also identifies the record on reading.")
    required: bool = Key(False, description="NULL and blank are rejected.")
    allowed: OneOrMore | None = Key(
        None, description="The only values that may be written. A blank is one of them only if it is listed, as ''."
    )
    empty: Annotated[Literal["zeros", "blanks"] | None, Lower] = Key(
        None, description="What a number or date holds for NULL. Without it, NULL is rejected."
    )
    sign: Annotated[Literal["leading", "trailing"] | None, NoneAsNull, Lower] = Key(
        None, description="Where + or - is written. In digits it takes a byte."
    )
    point: str | None = Key(None, description="The decimal point to write. It takes a byte.")
    align: Annotated[Literal["left", "right"] | None, Lower] = Key(
        None, description="The side that the value stands on."
    )
    pad: str | None = Key(None, description="The character that fills the rest of the field.")
    blank_when_zero: bool = Key(False, description="Zero is written as blanks.")
    signed: bool = Key(True, description="False for a number that is never negative.")
    storage: int | None = Key(None, description="The bytes of a binary number, where its digits do not imply them.")
    endian: Annotated[Literal["big", "little"], Lower] = Key(
        "big", description="The byte order of a binary number or a float."
    )
    format: Annotated[Literal["ieee", "hex", "native", "unknown"], Lower] = Key(
        "ieee", description="How it is stored: hex for a mainframe's float."
    )
    window: int = Key(IBM_WINDOW, description="The first of the hundred years that YY stands for.")
    needs: dict[str, PositiveInt] | None = Key(
        None, description="COUNTER: NUMBER. A record holds this field only if the counter has reached that number."
    )
    when: dict[str, OneOrMore] | None = Key(
        None, description="FIELD: VALUES. A record holds this field only if that one has one of these values."
    )
    nullable: bool = Key(False, description="The database allows NULL here.")
    alias: str = Key("", description="The field's other name, such as its long SQL name.")
    text: str = Key("", description="A description.")


class LayoutSpec(Encoded):
    """The keys that Layout has too are copied to it by name."""

    name: str | None = Key(None, description="The layout's name. The default is its file's.")
    text: str = Key("", description="A description.")
    table: str = Key("", description="The table that it describes.")
    system_name: str = Key("", description="That table's short name on the host.")
    members: list[str] | None = Key(None, description="That table's members.")
    rows: int | None = Key(None, description="That table's number of rows, when it was inspected.")
    key: OneOrMore | None = Key(None, description="The columns that identify a row.")
    unique: bool = Key(True, description="Whether the key is unique.")
    occurs: Annotated[Literal["full", "compact"] | None, Lower] = Key(
        None, description="Whether items past an OCCURS DEPENDING ON count take room."
    )
    length: PositiveInt | None = Key(None, description="The length of a record. What the fields leave over is filler.")
    fields: Any = Key(description="NAME: type, or NAME: {type: ..., options}, in order.")


class BlockSpec(Spec):
    records: PositiveInt = Key(description="The records in a block.")
    fill: str = Key(description="The character that fills the lines which are added.")


class ProtocolSpec(Encoded):
    name: str = Key("", description="The protocol's name.")
    text: str = Key("", description="A description.")
    newline: Annotated[Literal["lf", "crlf", "none"] | None, Lower] = Key(None, description="What ends each record.")
    length: PositiveInt | None = Key(None, description="Shorter records are padded with blanks to this many bytes.")
    block: BlockSpec | None = Key(None, description="Pads the file to a whole number of blocks with lines of `fill`.")
    positive: Annotated[Literal["F", "C"] | None, Upper] = Key(
        None, description="The sign of positive packed and zoned numbers."
    )
    closing_byte: Located | None = Key(None, description="A byte that ends the file, in hex, such as 1A.")
    empty: Annotated[Literal["zeros", "blanks"] | None, Lower] = Key(
        None, description="What NULL is in each number and date that is not required, and has no `empty` of its own."
    )
    records: dict[Located, Any] = Key(description="Each record by name, with its fields in order.")


FIELD_OPTIONS = [name for name in FieldSpec.model_fields if name in DEFAULTS]
LAYOUT_OPTIONS = [name for name in LayoutSpec.model_fields if name in Layout.__dataclass_fields__ and name != "fields"]


def read_layout(document: Any, default_name: str) -> Layout:
    mistakes = Mistakes()
    if isinstance(document, Entries) and "records" in document and "fields" not in document:
        raise MigrateError("has `records`, so it is a protocol. A layout has `fields`.", document.place)
    fields = _read_fields(document["fields"], mistakes) if _has(document, "fields") else None
    spec = validate(LayoutSpec, document, mistakes)
    options = {name: getattr(spec, name) for name in LAYOUT_OPTIONS}
    options = {name: tuple(value) if isinstance(value, list) else value for name, value in options.items()}
    options |= {"name": spec.name or default_name, "encoding": _record_encoding(spec, mistakes)}
    layout = Layout(fields=fields or (), place=spec.place, **options)
    if fields:
        layout = replace(layout, key=tuple(_key(layout, spec.key or [], mistakes)))
        if spec.length and layout.length > spec.length:
            problem = f"the fields take {layout.length} bytes, more than the length of {spec.length}."
            mistakes.add(f"{problem} Check their sizes.", spec.place)
        layout = layout.padded_to(spec.length or 0)
        check_record(layout, mistakes)
    mistakes.raise_any()
    return layout


def read_protocol(document: Any, found: Mistakes | None = None) -> Protocol:
    """Given `found`, mistakes are added to it and what could be read is returned, so that checking can go on."""
    mistakes = found or Mistakes()
    if _has(document, "fields") and not _has(document, "records"):
        raise MigrateError("has `fields`, so it is a layout. A protocol has `records`.", document.place)
    records = list(_read_records(document["records"], mistakes)) if _has(document, "records") else []
    spec = validate(ProtocolSpec, document, mistakes)
    encoding = _record_encoding(spec, mistakes) or DEFAULT_ENCODING
    if not spec.records:
        mistakes.add("records is empty. Add a record with its fields.", spec.place)
    if spec.newline is None and code_page(encoding).ebcdic:
        mistakes.add("an EBCDIC protocol must give its newline. Most have `newline: none`.", spec.place)
    if spec.length and spec.length > MAX_RECORD_BYTES:
        mistakes.add(f"length is more than a record's limit of {MAX_RECORD_BYTES:,} bytes. Correct it.", spec.place)
    for record in records:
        if spec.length and record.length > spec.length:
            problem = f"{record.name} takes {record.length} bytes, more than the protocol's length of {spec.length}."
            mistakes.add(f"{problem} Check its fields' sizes.", record.place)
    block = _block(spec.block, encoding, mistakes) if spec.block else None
    if block and not spec.length and len({record.length for record in records}) > 1:
        mistakes.add("block needs records of one length. Give the protocol a `length`.", spec.place)
    closing_byte = _closing_byte(spec.closing_byte, mistakes) if spec.closing_byte is not None else b""
    if found is None or not spec.records:
        mistakes.raise_any()
    if empty := spec.empty:
        records = [replace(each, fields=tuple(_with_empty(field, empty) for field in each.fields)) for each in records]
    protocol = Protocol(tuple(records), encoding, spec.newline or "lf", spec.length, block, spec.positive, spec.place)
    unreadable = tuple(name.upper() for name in spec.records if not protocol.find(name))
    return replace(protocol, closing_byte=closing_byte, unreadable=unreadable)


def _closing_byte(text: Text, mistakes: Mistakes) -> bytes:
    if found := re.fullmatch(r"(?:0x)?([0-9a-f]{2})|x'([0-9a-f]{2})'", text.lower()):
        return bytes.fromhex(found[1] or found[2])
    mistakes.add("closing_byte should be two hex digits, such as 1A.", text.place)
    return b""


def _with_empty(field: Field, empty: Literal["zeros", "blanks"]) -> Field:
    """A field that this does not suit, as blanks do not suit a binary number, goes on rejecting NULL."""
    filled = replace(field, empty=empty)
    must_have_value = field.value is not None or (field.allowed and "" not in field.allowed)
    return field if field.takes_null or must_have_value or any(option_problems(filled)) else filled


def _has(document: Any, key: str) -> bool:
    return isinstance(document, Entries) and key in document


def _block(spec: BlockSpec, encoding: str, mistakes: Mistakes) -> Block:
    if spec.fill not in code_page(encoding).byte_of or not spec.fill.isprintable():
        mistakes.add('fill should be one character of one byte, such as "9".', spec.place)
    if spec.records > MAX_BLOCK_RECORDS:
        mistakes.add(f"a block holds at most {MAX_BLOCK_RECORDS:,} records. Correct it.", spec.place)
    return Block(spec.records, spec.fill)


def _read_records(entries: Any, mistakes: Mistakes) -> Iterator[Layout]:
    seen = set()
    for name, body in entries.items() if isinstance(entries, Entries) else ():
        if name.upper() in seen:
            mistakes.add(f"{name} is repeated: names ignore letter case. Rename one.", name.place)
        seen.add(name.upper())
        if fields := _read_fields(body, mistakes):
            record = Layout(str(name), fields, place=name.place)
            check_record(record, mistakes)
            check_written_record(record, mistakes)
            yield record


def _read_fields(entries: Any, mistakes: Mistakes) -> tuple[Field, ...] | None:
    """None if a field's size is unknown, since all that follows from it would be reported wrongly."""
    if not isinstance(entries, Entries) or not entries:
        mistakes.add("there should be fields here, a `NAME: type` line for each.", entries.place)
        return None
    fields: list[Field] = []
    position, complete = 0, True
    for name, body in entries.items():
        before = len(fields)
        with mistakes.collect(name.place, name):
            spec = _field_spec(body, mistakes)
            field = _field(name, spec, spec.start - 1 if spec.start else position, mistakes)
            if complete and spec.at not in (None, field.offset + 1):
                problem = f"{name} is stated to be at {spec.at}, but the fields before it put it at {field.offset + 1}."
                mistakes.add(f"{problem} Check their sizes, or add a filler.", name.place)
                field = replace(field, offset=(spec.at or 1) - 1)  # so that one wrong size is reported once
            if len(fields) + (spec.occurs or 1) > MAX_FIELDS:
                raise MigrateError(
                    f"a record has at most {MAX_FIELDS:,} fields. Make a table that you do not need one filler."
                )
            fields += _items(field, spec)
            position = fields[-1].end
        complete &= len(fields) > before
    return tuple(fields) if complete else None


def _field_spec(body: Any, mistakes: Mistakes) -> FieldSpec:
    if isinstance(body, Text):
        return FieldSpec.model_construct(type=body)
    if not isinstance(body, Entries):
        raise MigrateError("should be a type, or {type: ..., options}.")
    return validate(FieldSpec, _with_whole_type(body), mistakes)


def _with_whole_type(body: Entries) -> Entries:
    """YAML cuts {type: digits(11,2)} at the comma, and makes a key of the rest."""
    whole = Entries()
    whole.place, before = body.place, Text()
    for key, value in body.items():
        if before == "type" and isinstance(whole[before], Text) and value == "" and re.fullmatch(r"-?\d+ *\)", key):
            whole[before] = Text.at(f"{whole[before]},{key}", key.place)
        else:
            whole[key], before = value, key
    return whole


def _field(name: Text, spec: FieldSpec, offset: int, mistakes: Mistakes) -> Field:
    if not name.strip():
        raise MigrateError("a field needs a name. Add one.")
    options: dict[str, Any] = {option: getattr(spec, option) for option in FIELD_OPTIONS} | {
        "allowed": tuple(dict.fromkeys(value.rstrip(" ") for value in spec.allowed or ())),
        "needs": tuple((spec.needs or {}).items()),
        "when": tuple((chooser, tuple(map(str, values))) for chooser, values in (spec.when or {}).items()),
        "encoding": _encoding(spec, mistakes),
    }
    field = replace(parse_type(spec.type, str(name)), offset=offset, place=name.place, **options)
    if field.encoding == BINARY_CCSID and field.kind in AS_BYTES:
        field = replace(field, kind=AS_BYTES[field.kind], encoding=None)
    if spec.allowed is not None and not spec.allowed:
        mistakes.add(f"{name}: allowed is empty. List the values, as in [A, B], or remove it.", name.place)
    for problem in option_problems(field):
        mistakes.add(f"{name}: {problem}", name.place)
    return field


def _items(field: Field, spec: FieldSpec) -> list[Field]:
    if spec.occurs is None:
        if spec.depending_on:
            raise MigrateError("depending_on needs occurs, the most items that there can be. Add it.")
        return [field]
    return [
        replace(
            field,
            name=f"{field.name}_{item}",
            offset=field.offset + (item - 1) * field.width,
            needs=(*field.needs, (str(spec.depending_on), item)) if spec.depending_on else field.needs,
        )
        for item in range(1, spec.occurs + 1)
    ]


def _key(layout: Layout, names: list[Text], mistakes: Mistakes) -> Iterator[str]:
    schema = layout.schema
    for name in names:
        if column := schema.find(name):
            yield column.name
        else:
            mistakes.add(f"the key {name} is not a field. {nearest(name, schema.names)}", name.place)


def _encoding(spec: Encoded, mistakes: Mistakes) -> str | None:
    if spec.encoding is not None and spec.ccsid is not None:
        mistakes.add("encoding and ccsid say the same thing. Keep one.", spec.ccsid.place)
    name = spec.ccsid if spec.encoding is None else spec.encoding
    return None if name is None else str(name)


def _record_encoding(spec: Encoded, mistakes: Mistakes) -> str | None:
    name = _encoding(spec, mistakes)
    place: Place = getattr(spec.encoding or spec.ccsid, "place", spec.place)
    with mistakes.collect(place):
        if name is not None:
            record_code_page(name)
        return name
    return None
