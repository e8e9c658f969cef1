"""Which options suit which types, and the checks that span a record's fields."""

from collections.abc import Iterator
from dataclasses import fields
from itertools import pairwise

from migrate.core import Mistakes, nearest
from migrate.layout.code_pages import DBCS, code_page
from migrate.layout.fields import MAX_RECORD_BYTES, Field, Kind
from migrate.layout.kind_sets import NUMBER_KINDS, TEMPORAL_KINDS, TEXT_KINDS
from migrate.layout.records import Layout

DEFAULTS = {option.name: option.default for option in fields(Field)}

# Each type lists those of these that suit it.
_OF_SOME_TYPES = (
    *("sign", "point", "align", "pad", "blank_when_zero", "signed"),
    *("storage", "endian", "format", "window", "empty", "required"),
)


def option_problems(field: Field) -> Iterator[str]:
    for option in _OF_SOME_TYPES:
        if getattr(field, option) != DEFAULTS[option] and option not in field.type.options:
            yield f"{option} does not apply to {field.spelling}. Remove it."
    if "format" in field.type.options and field.format not in (DEFAULTS["format"], "unknown", *field.type.formats):
        yield f"format: {field.format} does not apply to {field.spelling}. Remove it."
    yield from field.type.problems(field)
    if field.pad is not None and len(field.pad) != 1:
        yield 'pad should be one character in quotes, such as "0" or " ".'
    elif field.kind in NUMBER_KINDS and field.pad and field.pad in "123456789+-.,":
        yield f"padding a number with {field.pad} would change its value. Pad with zeros, blanks or *."
    elif field.kind in NUMBER_KINDS and field.align == "left" and field.pad == "0":
        yield "zeros after a number would change its value. Remove pad or align."
    if field.allowed and field.kind is Kind.FILLER:
        yield f"allowed does not apply to {field.spelling}. Remove it."
    if field.required and field.empty:
        yield "a required field is never empty. Remove required or empty."
    if field.empty == "blanks" and field.blank_when_zero:
        yield "blanks cannot stand for both zero and NULL. Remove empty or blank_when_zero."
    if field.empty == "blanks" and field.type.blanks_are_a_value:
        yield f"blanks in {field.spelling} would be read as a number. Use empty: zeros."
    if not 1 <= field.window <= 9900:
        yield "window should be the first of the hundred years that YY stands for, such as 1940."


def check_written_record(record: Layout, mistakes: Mistakes) -> None:
    """Beyond `check_record`, for a record of a protocol."""
    in_order = sorted(record.fields, key=lambda field: field.offset)
    for before, field in pairwise(in_order):
        # A field that its `at` has moved back is among the mistakes already.
        if field.offset < before.end and all(known.place != field.place for known in mistakes.found):
            mistakes.add(f"{field.name} overlaps {before.name}, and would write over it. Check `start`.", field.place)
    for field in record.fields:
        if field.needs or field.when:
            mistakes.add("depending_on, needs and when apply only to a layout. Remove this one.", field.place)
        if field.encoding and field.encoding != DBCS:
            with mistakes.collect(field.place, field.name):
                code_page(field.encoding)


def check_record(layout: Layout, mistakes: Mistakes) -> None:
    named: dict[str, Field] = {}
    for field in layout.fields:
        if named.setdefault(field.name.upper(), field) is not field:
            mistakes.add(f"{field.name} is repeated: names ignore letter case. Rename one.", field.place)
    columns = [field.name for field in layout.column_fields]
    for field in layout.fields:
        for name, _ in (*field.needs, *field.when):
            other = named.get(name.upper())
            if other is None:
                mistakes.add(f"there is no field {name}. {nearest(name, columns)}", field.place)
            elif name not in dict(field.needs):
                if other.kind not in TEXT_KINDS | NUMBER_KINDS | TEMPORAL_KINDS or other is field:
                    mistakes.add(f"{name} cannot choose a record format. Name a text or number field.", field.place)
            elif other.kind not in NUMBER_KINDS or other.scale or other.column.wide or other.end > field.offset:
                mistakes.add(f"the counter {name} should be a whole number that comes before its items.", field.place)
    if layout.length > MAX_RECORD_BYTES:
        problem = f"{layout.name} takes {layout.length:,} bytes; the most is {MAX_RECORD_BYTES:,}."
        mistakes.add(f"{problem} Check its fields' sizes.", layout.place)
