"""A protocol and a mapping that carry every value of a layout across as it is."""

from dataclasses import dataclass, replace

import pyarrow as pa
from sqlglot.expressions import Literal

from migrate.core import MigrateError
from migrate.drafting.naming import column_in_rule, source_name
from migrate.drafting.origins import RowOrigin
from migrate.drafting.outline import DraftEntry, DraftSource, Outline, Suggestion, mapping_yaml
from migrate.layout import (
    GRAPHIC_KINDS,
    MAX_RECORD_BYTES,
    NUMBER_KINDS,
    TEXT_KINDS,
    UTF8,
    CodePage,
    Field,
    Holds,
    Kind,
    Layout,
    Protocol,
    TimeUnit,
    end_to_end,
    parse_pattern,
    text_code_page,
)
from migrate.mapping import block_yaml, scalar_yaml

_LATIN_1 = "iso-8859-1"
_WIDEST_CHARACTER = 4  # in UTF-8
_FLOAT_TEXT = 24  # -1.7976931348623157e+308
_TEMPORAL_PATTERNS = {Holds.DATE: "YYYY-MM-DD", Holds.TIME: "hh:mm:ss", Holds.TIMESTAMP: "YYYY-MM-DD-hh.mm.ss"}


@dataclass(frozen=True)
class OneToOne:
    source: DraftSource
    protocol: Protocol
    outline: Outline
    ignored: dict[str, list[str]]  # columns, by the reason

    def mapping_yaml(self, protocol_file: str) -> str:
        name = self.outline.driving
        target = {"protocol": scalar_yaml(protocol_file), "file": f"{name.lower()}.txt"}
        heading = f"A draft: each column of {name} goes to a field of the same name."
        return mapping_yaml(heading, {name: self.source}, {"target": target}, self.outline)


def plan_yaml(mappings: dict[str, str]) -> str:
    return "\n".join(
        [*block_yaml({"steps": {step: {"mapping": scalar_yaml(file)} for step, file in mappings.items()}}), ""]
    )


def draft_one_to_one(layout: Layout, origin: RowOrigin) -> OneToOne:
    """The draft for no target. Its rules are no guesses, so none is a `draft`."""
    name = source_name(layout.name)
    kept, left_out = _choose(layout, origin)
    if not kept:
        raise MigrateError(f"{layout.name} has no column to draft a mapping for.", layout.place)
    pages = [_page(field, origin) for field in kept if field.kind in TEXT_KINDS]
    is_latin = all(page and page.within_latin_1 for page in pages)
    fields = within_limit([field_for(field, origin, is_latin=is_latin) for field in kept])
    protocol = Protocol((Layout(name, fields),), _LATIN_1 if is_latin else UTF8)
    ignored = list(
        dict.fromkeys([*origin.options.get("ignore", []), *(name for names in left_out.values() for name in names)])
    )
    source = origin.options | ({"ignore": ignored} if ignored else {})
    conditional = [field for field in kept if field.when]
    choosers = {chooser.upper() for field in conditional for chooser, _ in field.when}
    rules = {field.name: _rule(name, field, origin) for field in kept}
    for field in kept:
        if (
            not field.when
            and field.name.upper() not in choosers
            and (test := _redefinition_test(name, field, conditional, layout))
        ):
            rules[field.name] = f"case when {test} then null else {rules[field.name]} end"
    entry = DraftEntry(protocol.records[0], fields={field: Suggestion("sql", rule) for field, rule in rules.items()})
    return OneToOne(DraftSource(source, origin.needs_ccsid), protocol, Outline(name, [entry]), left_out)


def _redefinition_test(source: str, field: Field, conditional: list[Field], layout: Layout) -> str:
    """The test for the records in which other fields take this one's bytes. Empty if there are none."""
    formats = dict.fromkeys(other.when for other in conditional if other.overlaps(field))
    return " or ".join(
        " and ".join(_has_value(source, layout.named(chooser), values) for chooser, values in when) for when in formats
    )


def _has_value(source: str, chooser: Field, values: tuple[str, ...]) -> str:
    literals = (value if chooser.kind in NUMBER_KINDS else Literal.string(value.rstrip()).sql() for value in values)
    return f"{column_in_rule(source, chooser.name)} in ({', '.join(literals)})"


def _choose(layout: Layout, origin: RowOrigin) -> tuple[list[Field], dict[str, list[str]]]:
    ignored = {name.upper() for name in origin.options.get("ignore", [])}
    kept: list[Field] = []
    left_out: dict[str, list[str]] = {}
    used = bytearray(layout.length if origin.counts_bytes else 0)
    for field in layout.column_fields:
        if field.name.upper() in ignored:
            continue
        if not field.when and any(used[field.offset : field.end]):
            reason = "they redefine bytes that another field reads. Say which records hold them with --when"
        elif field.holds is Holds.FLOAT and field.format == "unknown" and "floats" not in origin.options:
            reason = "they need `floats: hex` or `floats: ieee`"
        elif origin.counts_bytes and origin.encoding and field.kind in TEXT_KINDS and not _page(field, origin):
            reason = "they are double-byte and need a mixed `ccsid`, or their encoding is not supported"
        else:
            kept.append(field)
            if origin.counts_bytes and not field.when:
                used[field.offset : field.end] = b"\1" * field.width
            continue
        left_out.setdefault(reason, []).append(field.name)
    return kept, left_out


def _page(field: Field, origin: RowOrigin) -> CodePage | None:
    if origin.encoding is None:
        return None
    try:
        return text_code_page(field.encoding, origin.encoding, graphic=field.kind in GRAPHIC_KINDS)
    except MigrateError:
        return None


def field_for(field: Field, origin: RowOrigin, *, is_latin: bool) -> Field:
    column, target = field.column, Field(field.name, Kind.CHAR, text=field.text)
    if field.holds in _TEMPORAL_PATTERNS:
        has_fraction = TimeUnit.FRACTION in parse_pattern(field.holds, field.pattern).units
        pattern = _TEMPORAL_PATTERNS[field.holds] + ".ffffff" * has_fraction
        return replace(target, kind=Kind(field.holds), pattern=pattern, empty="blanks")
    if field.holds is Holds.FLOAT:
        return replace(target, size=_FLOAT_TEXT)
    if field.holds is Holds.BOOLEAN:
        return replace(target, size=len("false"))
    if column.wide:
        return replace(target, size=column.size or 0)
    if field.kind in TEXT_KINDS:
        return replace(target, size=field.size * (1 if is_latin else _utf8_bytes(field, origin)))
    if column.type == pa.binary():
        return replace(target, size=2 * field.size)
    digits, scale = (column.size or 0, 0) if column.type == pa.int64() else (column.type.precision, column.type.scale)
    point = "." if scale else None
    return replace(target, kind=Kind.DIGITS, size=digits, scale=scale, sign="leading", point=point, empty="blanks")


def _utf8_bytes(field: Field, origin: RowOrigin) -> int:
    """The most that one unit of the field's size can take."""
    page = _page(field, origin)
    if page and page.name == UTF8 and origin.counts_bytes:
        return 1
    return page.most_utf8_bytes if page else _WIDEST_CHARACTER


def within_limit(fields: list[Field]) -> tuple[Field, ...]:
    """Large objects share what room a record has. A longer value is a reject."""
    most = max(field.width for field in fields)
    while (
        sum(min(field.width, most) if field.kind is Kind.CHAR else field.width for field in fields) > MAX_RECORD_BYTES
        and most > 1
    ):
        most //= 2
    return end_to_end(
        replace(field, size=min(field.size, most)) if field.kind is Kind.CHAR else field for field in fields
    )


def _rule(source: str, field: Field, origin: RowOrigin) -> str:
    column = column_in_rule(source, field.name)
    if field.holds in (Holds.FLOAT, Holds.BOOLEAN) or field.name in origin.booleans:
        return f"cast({column} as varchar)"
    return f"hex({column})" if field.column.type == pa.binary() else column
