"""The layout that a fixed file is read by, once the source's options have had their say."""

from dataclasses import replace
from pathlib import Path

from migrate.codec.decode import choice_values
from migrate.codec.pages import field_page
from migrate.codec.record_types import RecordTypes
from migrate.core.errors import MigrateError, Mistakes, nearest
from migrate.layout.code_pages import record_code_page
from migrate.layout.fields import BYTES_KINDS, Kind
from migrate.layout.load import load_description
from migrate.layout.records import Layout, Protocol
from migrate.sources.options import SourceOptions

_WITHOUT_TEXT = {Kind.PACKED, Kind.BINARY, Kind.FLOAT, *BYTES_KINDS}


def describe(name: str, path: Path, options: SourceOptions) -> tuple[Layout, RecordTypes, int]:
    """The layout, the types of record in the file, and which of them is wanted."""
    described = load_description(path, options.compiler)
    encoding = _encoding(name, described, options)
    if isinstance(described, Layout):
        if options.record:
            raise MigrateError(f"`record` picks from a protocol, and {path.name} is a layout.", options.record.place)
        layout = _settled(replace(described, encoding=encoding), options)
        return layout, RecordTypes.of_layout(layout), 0
    index = _wanted(name, described, options)
    layout = _settled(replace(described.records[index], encoding=encoding, occurs="full"), options)
    types = RecordTypes.of_protocol(replace(described, encoding=encoding))
    if twins := types.twins(index):
        raise MigrateError(
            f"{layout.name} cannot be told from {described.records[twins[0]].name} in a file. Give each a field with"
            " its own `value`.",
            layout.place,
        )
    return layout, types, index


def _encoding(name: str, described: Layout | Protocol, options: SourceOptions) -> str:
    if given := options.stated_encoding:
        try:
            record_code_page(given)
        except MigrateError as error:
            raise MigrateError(str(error), given.place) from None
        return str(given)
    if isinstance(described, Protocol) or described.encoding:
        return str(described.encoding)
    texts = [field for field in described.fields if field.kind not in _WITHOUT_TEXT]
    own = [field.encoding for field in texts if field.kind in (Kind.CHAR, Kind.VARCHAR)]
    if not texts:
        return "37"  # which only says what a blank is
    if own and all(own) and own[0] not in ("1200", "13488", "1208", "dbcs"):
        return str(own[0])
    raise MigrateError(
        f"source {name} does not say its encoding, and a wrong one would change characters unseen. Give its `ccsid`"
        " (DSPFFD shows it; often 37) or its `encoding` (such as utf-8).",
        options.place if options.place.line else None,
    )


def _wanted(name: str, protocol: Protocol, options: SourceOptions) -> int:
    names = [record.name for record in protocol.records]
    if options.record is None:
        if len(names) > 1:
            raise MigrateError(f"source {name} needs the `record` to read: {', '.join(names)}.", options.place)
        return 0
    if (record := protocol.find(options.record)) is None:
        problem = f"the protocol has no record {options.record}. {nearest(options.record, names)}"
        raise MigrateError(problem, options.record.place)
    return names.index(record.name)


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
