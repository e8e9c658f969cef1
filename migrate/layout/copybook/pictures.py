"""What an elementary item's PICTURE, USAGE and SIGN mean in bytes."""

import re
from dataclasses import replace

from migrate.core.errors import MigrateError
from migrate.layout.copybook.items import Item
from migrate.layout.fields import MAX_EXACT_DIGITS, Field, Kind
from migrate.layout.languages import Compiler
from migrate.layout.records import MAX_RECORD_BYTES
from migrate.layout.types import MAX_DIGITS

MAX_PICTURE_LENGTH = 255

_SYMBOL = re.compile(r"(CR|DB|[AXNG9SVPZB0E/,.+*$£€-])(?:\(0*([1-9][0-9]{0,8})\))?")
_PLAIN_NUMBER = re.compile("S?(9*V?9*|V?P+9+|9+P+V?)")
_EDITED_NUMBER = re.compile("[9Z*+$,.V-]+(CR|DB)?")


def elementary_field(item: Item, compiler: Compiler) -> Field:
    if item.usage in ("COMP-1", "COMP-2", "INDEX"):
        if item.picture:
            raise MigrateError(f"{item.usage} takes no picture. Remove one of them.")
        if item.usage == "INDEX":
            return Field(item.name, Kind.BINARY, 9)
        size = 4 if item.usage == "COMP-1" else 8
        return Field(item.name, Kind.FLOAT, size, format="ieee" if compiler == "ibm-i" else "unknown")
    if not item.picture:
        raise MigrateError("has neither a picture nor items under it. Add a PIC clause.")
    symbols = _symbols(item.picture)
    present, width = {symbol for symbol, _ in symbols}, sum(len(symbol) * count for symbol, count in symbols)
    if width > MAX_RECORD_BYTES:
        raise MigrateError(f"PIC {item.picture} is longer than a record's limit of {MAX_RECORD_BYTES:,} bytes.")
    if present & set("AXNG"):
        return _text(item, present, width)
    if width > 2 * MAX_DIGITS:
        raise MigrateError(f"PIC {item.picture} has more than {MAX_DIGITS} digits. Describe it as PIC X(n).")
    picture = "".join(symbol * count for symbol, count in symbols)
    field = _number(item, picture, compiler) if present <= set("S9VP") else _edited(item, picture)
    is_blank_when_zero = item.blank_when_zero or "9" not in present
    return replace(field, blank_when_zero=is_blank_when_zero and field.kind in (Kind.ZONED, Kind.EDITED))


def _symbols(picture: str) -> list[tuple[str, int]]:
    if len(picture) > MAX_PICTURE_LENGTH or _SYMBOL.sub("", picture):
        raise _invalid(picture)
    return [(symbol, int(count or 1)) for symbol, count in _SYMBOL.findall(picture)]


def _invalid(picture: str) -> MigrateError:
    return MigrateError(f"PIC {picture[:40]} is not a valid picture. Write it like X(10), S9(7)V99 or ZZ9.99-.")


def _text(item: Item, present: set[str], width: int) -> Field:
    if item.usage not in ("", "DISPLAY", "DISPLAY-1", "NATIONAL"):
        raise MigrateError(f"PIC {item.picture} is text, which cannot be {item.usage}. Remove the usage or use 9s.")
    if present <= set("AX9B0/") and item.usage in ("", "DISPLAY"):
        return Field(item.name, Kind.CHAR, width)
    if present <= set("GNB0/"):
        is_national = "N" in present and item.usage != "DISPLAY-1"
        return Field(item.name, Kind.GRAPHIC, width, encoding="1200" if is_national else "dbcs")
    raise _invalid(item.picture)


def _number(item: Item, picture: str, compiler: Compiler) -> Field:
    digits = picture.count("9")
    if not digits or not _PLAIN_NUMBER.fullmatch(picture):
        raise _invalid(item.picture)
    signed, positions = picture.startswith("S"), picture.lstrip("SV")
    scale = len(positions) if positions.startswith("P") else len(picture.partition("V")[2]) - picture.count("P")
    usage = item.usage
    if usage == "COMP":
        usage = "PACKED-DECIMAL" if compiler == "ibm-i" else "BINARY"
    most = MAX_EXACT_DIGITS if usage == "BINARY" else MAX_DIGITS
    if digits + picture.count("P") > most:
        raise MigrateError(f"PIC {item.picture} has more than {most} digits. Describe it as PIC X(n).")
    if usage in ("BINARY", "PACKED-DECIMAL"):
        if item.separate:
            raise MigrateError(f"a {item.usage} number has no separate sign. Remove the SIGN clause.")
        return Field(item.name, Kind.BINARY if usage == "BINARY" else Kind.PACKED, digits, scale, signed=signed)
    _require_display(item)
    # A group's SIGN clause reaches only its signed numbers.
    clause = next((holder for holder in (item.lineage if signed else [item]) if holder.sign), item)
    is_leading = clause.sign == "LEADING"
    if clause.separate:
        return Field(item.name, Kind.DIGITS, digits, scale, sign="leading" if is_leading else "trailing")
    return Field(
        item.name, Kind.ZONED, digits, scale, signed=signed or is_leading, sign="leading" if is_leading else None
    )


def _edited(item: Item, picture: str) -> Field:
    _require_display(item)
    if item.sign:
        raise MigrateError(f"PIC {item.picture} is edited, and shows its own sign. Remove the SIGN clause.")
    if overpunched := re.fullmatch(r"S(9*)\.(9+)", picture):  # not standard, but written by some generators
        return Field(item.name, Kind.ZONED, picture.count("9"), len(overpunched[2]), point=".")
    if "S" in picture or picture.count("V") > 1:
        raise _invalid(item.picture)
    width = len(re.sub("[VP]", "", picture))
    if not width:
        raise _invalid(item.picture)
    # Dates, account numbers and the like, with marks between their digits, stay as they are written.
    if not _EDITED_NUMBER.fullmatch(picture) or re.search("[9Z][+-]+[9Z]", picture):
        return Field(item.name, Kind.CHAR, width)
    point = "V" if "V" in picture else _decimal_mark(picture)
    if point is None or width > MAX_DIGITS or not re.search(r"[9Z*]|\$\$|\+\+|--", picture):
        return Field(item.name, Kind.CHAR, width)
    is_trailing = picture.endswith(("CR", "DB")) or (picture[-1] in "+-" and picture.count(picture[-1]) == 1)
    decimals = re.sub("(CR|DB|[+-])$", "", picture) if is_trailing else picture
    return Field(
        item.name,
        Kind.EDITED,
        width,
        len(re.sub("[,.]", "", decimals.partition(point)[2])),
        point=None if point == "V" or point not in picture else point,
        sign="trailing" if is_trailing else None,
    )


def _decimal_mark(picture: str) -> str | None:
    """DECIMAL-POINT IS COMMA stands in the program, so the picture's own shape has to tell. None if it cannot."""
    grouped = r"[^.,]*(\{0}[9Z*$+-]{{3}})*(\{1}[^.,]*|[+-]|CR|DB)?"
    return next((point for group, point in (",.", ".,") if re.fullmatch(grouped.format(group, point), picture)), None)


def _require_display(item: Item) -> None:
    if item.usage not in ("", "DISPLAY"):
        raise MigrateError(
            f"PIC {item.picture} cannot be read as {item.usage}. Describe its bytes as PIC X(n) or N(n)."
        )
