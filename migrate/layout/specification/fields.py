"""One row of a specification as a field."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal

from migrate.core.errors import MigrateError
from migrate.layout.copybook.items import Item
from migrate.layout.copybook.pictures import elementary_field
from migrate.layout.fields import NUMBER_KINDS, TEMPORAL_KINDS, VARYING_KINDS, Field, Kind
from migrate.layout.options import option_problems
from migrate.layout.specification.rows import Row, words
from migrate.layout.types import parse_type

_WORDS_FOR = {
    Kind.CHAR: "A AN ANS X C ALPHA ALFA ALPHANUM ALPHANUMERIC ALPHABETIC CHAR CHARACTER STRING TEXT VARCHAR VARCHAR2",
    Kind.DIGITS: "N 9 NUM NUMERIC NUMBER INT INTEGER DEC DECIMAL AMOUNT MONEY CURRENCY DIGITS",
    Kind.ZONED: "Z ZD ZONED ZONEDDECIMAL",
    Kind.PACKED: "P PD PACKED PACKEDDECIMAL COMP3",
    Kind.BINARY: "BINARY",
    Kind.FILLER: "FILLER BLANK BLANKS SPACES",
    Kind.DATE: "DATE DT",
    Kind.TIME: "TIME TM",
    Kind.TIMESTAMP: "TIMESTAMP DATETIME",
}
_KINDS = {word: kind for kind, spellings in _WORDS_FOR.items() for word in spellings.split()}
_FILLER_NAME = re.compile(r"(FILLER|RESERVED|UNUSED|BLANKS?|SPACES|NOT_USED)(_?\d+)?")
_PICTURE = re.compile(r"(?:PIC(?:TURE)? +)?([-+SX9V(][-+X9V.()0-9]*)(?: +(COMP-3|PACKED-DECIMAL|BINARY))?\.?")
_SIZED_TYPE = re.compile(r"([A-Z][A-Z /-]*?|9|COMP-?3|VARCHAR2) *(?:\(? *([0-9]{1,7})(?: *[,.:] *([0-9]{1,2}))? *\)?)?")
_YES = ("Y", "YES", "M", "MANDATORY", "R", "REQUIRED", "TRUE", "X", "1")
_BLANKS, _ZEROS = ("BLANK", "BLANKS", "SPACE", "SPACES"), ("ZERO", "ZEROS", "ZEROES")


def stated_start(row: Row) -> int | None:
    return _span(row)[0]


def read_field(row: Row) -> Field:
    """Its offset is left to the caller."""
    name = "_".join(words(row["field"]))
    width = _width(row)
    is_filler = bool(_FILLER_NAME.fullmatch(name))
    if is_filler and width and not (row["type"] or row["format"]):
        return Field(name, Kind.FILLER, width, place=row.place)
    field = _typed(row, width)
    if width not in (None, field.width):
        raise MigrateError(
            f"its type, {field.spelling}, takes {field.width} bytes, but its length is {width}. Correct one."
            " A sign or a point that is written is shown by a picture, such as +9(7).99."
        )
    if is_filler or field.kind is Kind.FILLER:
        zeros = row["value"].upper() in _ZEROS or (field.kind is Kind.DIGITS and row["value"].upper() not in _BLANKS)
        if not row["value"] or row["value"].upper() in _BLANKS + _ZEROS:
            return Field(name or "FILLER", Kind.FILLER, field.width, pad="0" if zeros else None, place=row.place)
    if not name:
        raise MigrateError("has no field name. Add one, or call it FILLER.")
    text = " ".join(row["text"].split()) if row["text"] != row["field"] else ""
    field = replace(field, name=name, text=text, required=row["required"].upper() in _YES, place=row.place)
    if problem := next(option_problems(field), None):
        raise MigrateError(problem)
    return field


def constant(row: Row, field: Field) -> str | None:
    """The row's value, unless it reads as a remark or a choice."""
    value = row["value"]
    if quoted := re.fullmatch("['\"‘“]([^'\"‘“’”]*)['\"’”]", value):
        value = quoted[1]
    elif value.upper() in _BLANKS + _ZEROS:
        value = "" if value.upper() in _BLANKS else "0" * (field.width if field.kind is Kind.CHAR else 1)
    elif re.search(r"\w *([/,;|=]| or ) *\w", value, re.IGNORECASE):
        return None
    if field.kind in NUMBER_KINDS:
        # With an implied point, 100 could be a hundred or one.
        return value if re.fullmatch("0+" if field.scale else "[0-9]+", value) and len(value) <= field.size else None
    return value if field.kind is Kind.CHAR and len(value) <= field.size else None


def _number(row: Row, column: str) -> int | None:
    if row[column] in ("", "-"):
        return None
    text = unicodedata.normalize("NFKC", row[column])
    if re.fullmatch(r"[1-9][0-9]{0,2}[,. '][0-9]{3}", text):  # a count has no decimals, so these are thousands
        return int(re.sub("[^0-9]", "", text))
    if re.fullmatch(r"[0-9]{1,7}([.,][0-9]{1,9})?([eE]\+?0?[0-6])?", text):
        number = Decimal(text.replace(",", "."))
        if number == int(number):
            return int(number)
    raise MigrateError(f"its {column}, {row[column][:40]}, is not a whole number. Correct it.")


def _span(row: Row) -> tuple[int | None, int | None]:
    if both := re.fullmatch(r"([0-9]{1,7}) *(?:[-–]|\.\.|to) *([0-9]{1,7})", row["start"]):
        return int(both[1]), int(both[2])
    return _number(row, "start"), _number(row, "end")


def _width(row: Row) -> int | None:
    (start, end), length = _span(row), _number(row, "length")
    spanned = None if start is None or end is None else end - start + 1
    if None not in (length, spanned) and length != spanned:
        raise MigrateError(f"positions {start} to {end} are {spanned} bytes, but its length is {length}. Correct one.")
    width = spanned if length is None else length
    if width is not None and width < 1:
        raise MigrateError("takes no bytes. Correct its length or its positions.")
    return width


def _typed(row: Row, width: int | None) -> Field:
    type_, format_ = (" ".join(row[column][:100].upper().split()) for column in ("type", "format"))
    if not (type_ or format_):
        raise MigrateError("has no type. Give one, such as A for text or N for a number.")
    stated = next((_KINDS.get(word) for word in words(f"{type_} {format_}")), None)
    for text in (row["format"], row["type"]):
        if temporal := _temporal(text, stated):
            return temporal
    named = _SIZED_TYPE.fullmatch(type_ or format_)
    kind = _KINDS.get("".join(words(named[1]))) if named else None
    for text in (format_, type_):
        picture = _PICTURE.fullmatch(text)
        is_text_like_a_number = text == format_ and type_ and kind is Kind.CHAR
        is_type_letter = len(text) == 1 and (width or type_)
        if picture and not is_type_letter and not is_text_like_a_number and not re.search(r"\([0-9]+\.", text):
            usage = "PACKED-DECIMAL" if kind is Kind.PACKED or picture[2] == "COMP-3" else picture[2] or ""
            return _with_decimals(_from_picture(Item(5, "", row.place, picture[1], usage)), row)
    if named is None or kind is None:
        with suppress(MigrateError):
            if (own := parse_type(row["type"])).kind not in VARYING_KINDS:
                return own
        raise MigrateError(
            f"the type {(type_ or format_)[:40]} is unknown. Write A, N, N(9,2), DATE with its format, or a picture."
        )
    if kind in TEMPORAL_KINDS:
        return _described_temporal(kind, row)
    size = int(named[2]) if named[2] else width and _digits_in(kind, width)
    if not size:
        raise MigrateError("has no length. Give its length, or its start and end.")
    field = _with_decimals(parse_type(f"{kind}({size}:{named[3]})" if named[3] else f"{kind}({size})"), row)
    if kind in NUMBER_KINDS and not (named[3] or row["decimals"]) and named[1] in ("AMOUNT", "MONEY", "CURRENCY"):
        raise MigrateError(
            f"{named[1]} does not say how many decimals there are. Write {named[1]}({size},2) or the like."
        )
    return field


def _digits_in(kind: Kind, width: int) -> int:
    if kind is Kind.BINARY:
        return 4 if width <= 2 else 9 if width <= 4 else 18
    return 2 * width - 1 if kind is Kind.PACKED else width


def _with_decimals(field: Field, row: Row) -> Field:
    decimals = _number(row, "decimals") or field.scale
    if decimals and (field.kind not in NUMBER_KINDS or field.scale not in (0, decimals) or decimals > field.size):
        raise MigrateError(f"{decimals} decimals do not suit its type, {field.spelling}. Correct one.")
    return replace(field, scale=decimals)


def _from_picture(item: Item) -> Field:
    field = elementary_field(item, "mainframe")
    if field.kind is Kind.ZONED and not field.signed:
        return Field("", Kind.DIGITS, field.size, field.scale)
    if field.kind is Kind.EDITED and re.fullmatch(r"\+?[^-+S]+|[^-+S]+\+", item.picture):
        sign = field.sign or ("leading" if "+" in item.picture else None)
        return Field(
            "", Kind.DIGITS, field.size - bool(sign) - bool(field.point), field.scale, sign=sign, point=field.point
        )
    return field


def _temporal(pattern: str, stated: Kind | None) -> Field | None:
    """A name such as *ISO is a pattern of every kind, so the one that the row has `stated` comes first."""
    pattern = re.sub(r"(?i)^(?:date|time|timestamp|datetime)\b *\(?(.*?)\)?$", r"\1", pattern[:100])
    for kind in sorted(TEMPORAL_KINDS, key=lambda kind: (kind is not stated, kind)):
        with suppress(MigrateError):
            return parse_type(f"{kind}({pattern.replace('HH24', 'HH')})")
    return None


def _described_temporal(kind: Kind, row: Row) -> Field:
    remarks = re.findall(r"[\w/.:-]*\w", f"{row['value']} {row['text']} {row['field']}"[:1000])
    found = {field.pattern: field for remark in remarks if (field := _temporal(remark, kind)) and field.kind is kind}
    if len(found) != 1:
        example = {Kind.DATE: "YYYYMMDD", Kind.TIME: "hhmmss"}.get(kind, "YYYYMMDDhhmmss")
        raise MigrateError(f"a {kind} needs its format. Give it in a Format column, or as the type {kind}({example}).")
    return found.popitem()[1]
