"""One row of a listing as the field that IBM i stores."""

from dataclasses import replace

from migrate.core import MigrateError, nearest
from migrate.layout.dds import Definition, Keyword, as_field
from migrate.layout.fields import Field, Kind
from migrate.layout.listing.rows import ListedColumn
from migrate.layout.types import WHOLE_SECONDS, digits_in, parse_type, timestamp_of_width

# The catalog's types, as the DDS types that are stored alike.
_DDS_TYPES = {
    **dict.fromkeys(["CHAR", "CHARACTER", "VARCHAR"], "A"),
    **dict.fromkeys(["GRAPHIC", "VARG", "VARGRAPHIC"], "G"),
    **dict.fromkeys(["BINARY", "VARBIN", "VARBINARY"], "5"),
    **dict.fromkeys(["SMALLINT", "INTEGER", "BIGINT"], "B"),
    **dict.fromkeys(["TIMESTMP", "TIMESTAMP"], "Z"),
    "DECIMAL": "P",
    "NUMERIC": "S",
    "FLOAT": "F",
    "DATE": "L",
    "TIME": "T",
}
_INTEGER_DIGITS = {"SMALLINT": 4, "INTEGER": 9, "BIGINT": 18}
_NUMBERS = {"P": Kind.PACKED, "S": Kind.ZONED, "B": Kind.BINARY}
_YES = ("Y", "YES")


def outfile_field(row: ListedColumn) -> Field:
    """A row of DSPFFD's outfile. WHFLDB counts the two bytes of a varying length too."""
    type_, width, is_varying = row["WHFLDT"].upper(), row.needed("WHFLDB"), row["WHVARL"].upper() in _YES
    if len(type_) != 1 or type_ not in "APSBFHLTZ5GJEO":
        raise MigrateError(f"the type {type_[:10]} has no form in a record that can be read. Use the database.")
    keywords = {"ALIAS": row.name("WHALI2", "WHALIS"), "TEXT": row["WHFTXT"], "CCSID": _ccsid(row, "WHCSID", type_)}
    keywords |= {"COLHDG": " ".join(filter(None, (row[f"WHCHD{line}"] for line in (1, 2, 3))))}
    keywords |= _format(type_, row["WHFMT"], row.cells.get("WHSEP", ""))
    length, decimals = (width - 2 * is_varying) // (2 if type_ == "G" else 1), None
    if type_ in _NUMBERS:
        decimals = row.needed("WHFLDP")
        most = digits_in(_NUMBERS[type_], width)
        length = row.number("WHFLDD") or most
        length = min(length, most) if type_ == "B" else length
    flags = {"VARLEN": is_varying, "ALWNULL": row["WHNULL"].upper() in _YES}
    field = _stored(row, row.name("WHFLDE", "WHFLDI"), type_, length, decimals, keywords, flags)
    if field.width != width:
        raise MigrateError(
            f"takes {width} bytes, and {field.spelling} takes {field.width}. List the columns again, with WHFMT too."
        )
    return field


def catalog_field(row: ListedColumn) -> Field:
    """A row of SYSCOLUMNS. Its LENGTH of an integer, a date or a time is not what a record holds."""
    word, name = row["DATA_TYPE"].upper(), row.name("COLUMN_NAME")
    if word not in _DDS_TYPES:
        raise MigrateError(
            f"{word[:40]} has no form in a record that can be read. Read the table from its database or, for a"
            f" delimited export, write VARCHAR in its place. {nearest(word[:40], _DDS_TYPES)}"
        )
    type_, short_name = _DDS_TYPES[word], row.name("SYSTEM_COLUMN_NAME")
    keywords = {"ALIAS": short_name * (short_name != name), "CCSID": _ccsid(row, "CCSID", type_)}
    keywords |= {"TEXT": row["COLUMN_TEXT"], "COLHDG": " ".join(row["COLUMN_HEADING"].split())}
    keywords |= _format(
        type_, row[f"{word}_FORMAT"], row.cells.get(f"{word}_SEPARATOR", "") * bool(row[f"{word}_FORMAT"])
    )
    length, decimals = 0, None
    if type_ == "Z":
        fraction = row.number("DATETIME_PRECISION")
        if fraction is None and row.number("LENGTH") not in (None, 10, 26):  # the two lengths of six decimals
            raise MigrateError("has no DATETIME_PRECISION. List the columns again, with that one.")
        length = len(WHOLE_SECONDS) + (7 if fraction is None else fraction + bool(fraction))
    elif type_ == "B":
        length, decimals = _INTEGER_DIGITS[word], row.number("NUMERIC_SCALE")
    elif type_ in "PS":
        length, decimals = row.number("LENGTH") or row.needed("NUMERIC_PRECISION"), row.needed("NUMERIC_SCALE")
    elif type_ not in "LT":
        length = row.number("CHARACTER_MAXIMUM_LENGTH") or row.needed("LENGTH")
    flags = {"VARLEN": word.startswith("VAR"), "ALWNULL": row["IS_NULLABLE"].upper() in _YES}
    return _stored(row, name, type_, length, decimals, keywords, flags)


def _ccsid(row: ListedColumn, column: str, type_: str) -> str:
    """Listings give numbers a CCSID too, and 0 for none."""
    number = row.number(column) if type_ in "AGJEO" else None
    return str(number or "")


def _format(type_: str, name: str, separator: str) -> dict[str, str]:
    if type_ not in "LT" or not name:
        return {}
    prefix = "DAT" if type_ == "L" else "TIM"
    return {f"{prefix}FMT": f"*{name.upper().lstrip('*')}", f"{prefix}SEP": separator.replace("&", " ")[:1]}


def _stored(
    row: ListedColumn,
    name: str,
    type_: str,
    length: int,
    decimals: int | None,
    keywords: dict[str, str],
    flags: dict[str, bool],
) -> Field:
    if not name:
        raise MigrateError("has no column name. List the columns again.")
    given = {word: Keyword(word, (value,), row.place) for word, value in keywords.items() if value}
    given |= {word: Keyword(word, (), row.place) for word, is_set in flags.items() if is_set}
    definition = Definition(name, type_, None if type_ in "LTZ" else length, decimals, given, row.place)
    if type_ == "F":  # listed in bytes, where DDS gives digits
        return replace(as_field(replace(definition, length=1), None), size=parse_type(f"float({length})").size)
    field = as_field(definition, None)
    return replace(field, pattern=timestamp_of_width(length).pattern) if type_ == "Z" else field
