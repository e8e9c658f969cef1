"""Types as layouts spell them, such as packed(11:2)."""

import re

from migrate.core import MigrateError, nearest
from migrate.layout.fields import MAX_BINARY_BYTES, MAX_DIGITS, Field, Kind, all_field_types

WHOLE_SECONDS = "YYYY-MM-DD-hh.mm.ss"

_FROM_SQL = {"decimal": "packed or digits", "numeric": "zoned or digits", "int": "binary", "integer": "binary"}


def parse_type(text: str, name: str = "") -> Field:
    """A field of that type, with no options."""
    parts = re.fullmatch(r"\s*(\w+)\s*(?:\((.*)\))?\s*", text)
    if not parts:
        raise MigrateError(f"'{text}' is not a type. Write one such as char(10), digits(11:2) or date(YYYYMMDD).")
    word, argument = parts[1].lower(), (parts[2] or "").strip()
    if (found := all_field_types().get(word)) is None:
        remedy = f"Use {_FROM_SQL[word]}." if word in _FROM_SQL else nearest(word, all_field_types())
        raise MigrateError(f"{parts[1]} is not a type. {remedy}")
    return Field(name, found.name, **found.parse(argument))


def type_examples() -> list[str]:
    return [f"{name}({each.example})" if each.example else str(name) for name, each in all_field_types().items()]


def timestamp_of_width(width: int) -> Field:
    """As Db2 stores one. The bytes past the seconds are a period and their fraction."""
    fraction = "f" * min(width - len(WHOLE_SECONDS) - 1, MAX_DIGITS)
    return parse_type(f"timestamp({WHOLE_SECONDS}{f'.{fraction}' if fraction else ''})")


def digits_in(kind: str, width: int) -> int:
    """The size of a field that takes so many bytes."""
    if kind is Kind.BINARY:
        return len(str(2 ** (8 * min(width, MAX_BINARY_BYTES) - 1))) - 1
    return 2 * width - 1 if kind is Kind.PACKED else width
