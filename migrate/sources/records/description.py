"""The layout that a fixed file is read by, once the source's options have had their say."""

from dataclasses import dataclass, replace
from pathlib import Path

from migrate.codec import RecordTypes, choice_values, field_page, is_raw
from migrate.core import MigrateError, Mistakes, Place, nearest
from migrate.layout import (
    UTF8,
    Field,
    Holds,
    Kind,
    Language,
    Layout,
    Protocol,
    code_page,
    language_of,
    load_description,
    record_code_page,
)
from migrate.sources.options import SourceOptions


@dataclass(frozen=True)
class Description:
    layout: Layout
    types: RecordTypes  # of the records in the file
    wanted: int = 0  # which of them is read
    is_load_file: bool = False
    is_of_host: bool = False  # it describes EBCDIC records, whatever the options say
    is_utf8_assumed: bool = False


def describe(name: str, path: Path, options: SourceOptions) -> Description:
    described = load_description(path, options.compiler)
    stated = _stated_encoding(described, options)
    if isinstance(described, Layout):
        if options.record:
            raise MigrateError(f"`record` picks from a protocol, and {path.name} is a layout.", options.record.place)
        described.require_known_sizes()
        if stated is None and any(map(is_raw, described.fields)):
            raise no_encoding(name, options)
        layout = _settled(replace(described, encoding=stated or UTF8), options)
        if layout.occurs != "compact":
            layout = layout.padded_to(options.record_length or 0)
        layout.require_known_byte_order()
        is_of_host = described.from_db2 and language_of(path) is not Language.FDF  # which describes a PC's file
        is_of_host &= bool(options.stated_encoding)
        is_of_host |= described.encoding is not None and code_page(described.encoding).ebcdic
        types = RecordTypes.of_layout(layout)
        if options.record_length and layout.occurs == "compact":  # they are padded to it
            types = replace(types, types=(replace(types.types[0], length=options.record_length),))
        return Description(layout, types, is_of_host=is_of_host, is_utf8_assumed=not stated)
    if options.record_length:
        raise MigrateError(f"`record_length` does not apply to a protocol. Give {path.name} a `length`.", Place(path))
    index, encoding = described.records.index(chosen_record(described, options)), str(stated)
    layout = _settled(replace(described.records[index], encoding=encoding, occurs="full"), options)
    types = RecordTypes.of_protocol(replace(described, encoding=encoding))
    if twins := types.twins(index):
        raise MigrateError(
            f"{layout.name} cannot be told from {described.records[twins[0]].name} in a file. Give each a field with"
            " its own `value`.",
            layout.place,
        )
    return Description(layout, types, index, is_load_file=True, is_of_host=code_page(described.encoding).ebcdic)


def no_encoding(name: str, options: SourceOptions) -> MigrateError:
    return MigrateError(
        f"source {name} does not say its encoding, and a wrong one would change characters unseen. Give its `ccsid`,"
        " which DSPFFD shows, or its `encoding`.",
        options.place.if_in_file,
    )


def _stated_encoding(described: Layout | Protocol, options: SourceOptions) -> str | None:
    if given := options.stated_encoding:
        try:
            record_code_page(given)
        except MigrateError as error:
            raise MigrateError(str(error), given.place) from None
        return str(given)
    if isinstance(described, Protocol) or described.encoding:
        return str(described.encoding)
    texts = [field for field in described.fields if _has_characters(field)]
    own = [field.encoding for field in texts if field.kind in (Kind.CHAR, Kind.VARCHAR)]
    if not texts:
        return "37"  # which only says what a blank is
    if own and all(own) and own[0] not in ("1200", "13488", "1208", "dbcs"):
        return str(own[0])
    return None


def chosen_record(protocol: Protocol, options: SourceOptions) -> Layout:
    names = [record.name for record in protocol.records]
    if options.record is None:
        if len(names) > 1:
            raise MigrateError(f"this source needs the `record` to read: {', '.join(names)}.", options.place)
        return protocol.records[0]
    if (record := protocol.find(options.record)) is None:
        problem = f"the protocol has no record {options.record}. {nearest(options.record, names)}"
        raise MigrateError(problem, options.record.place)
    return record


def _settled(layout: Layout, options: SourceOptions) -> Layout:
    if options.floats:
        layout = layout.with_floats(options.floats)
    ignored, mistakes = {name.upper() for name in options.ignore or ()}, Mistakes()
    for field in layout.fields:
        if field.name.upper() not in ignored and field.kind is not Kind.FILLER:
            try:
                field_page(field, str(layout.encoding))
            except MigrateError as error:
                mistakes.add(f"{error.mistakes[0].problem} To leave it behind, list it in `ignore`.", field.place)
        for chooser, choices in field.when:
            try:
                choice_values(layout.named(chooser), choices)
            except (ValueError, NotImplementedError):
                mistakes.add(f"{field.name}: {chooser} cannot be {' or '.join(choices)}. Check `when`.", field.place)
    mistakes.raise_any()
    return replace(layout, occurs=options.occurs or layout.occurs)


def _has_characters(field: Field) -> bool:
    return field.holds is Holds.TEXT or not (field.type.is_raw or field.holds is Holds.BYTES)
