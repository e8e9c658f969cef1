"""A column's definition as the field that Db2 for i stores."""

from dataclasses import replace

from migrate.core.errors import MigrateError, nearest
from migrate.layout.code_pages import BINARY_CCSID
from migrate.layout.ddl.statements import Tokens
from migrate.layout.fields import AS_BYTES, GRAPHIC_KINDS, Field, Kind
from migrate.layout.types import parse_type

_UNICODE_GRAPHIC = "1200"
_MAX_SINGLE_PRECISION = 24
_DEFAULT_FRACTION_DIGITS = 6

# Longer spellings come first. Each has the type that it makes, and its size where none is given.
_SIZED = {
    ("CHARACTER", "VARYING"): (Kind.VARCHAR, None),
    ("CHAR", "VARYING"): (Kind.VARCHAR, None),
    ("GRAPHIC", "VARYING"): (Kind.VARGRAPHIC, None),
    ("BINARY", "VARYING"): (Kind.VARBYTES, None),
    ("CHARACTER",): (Kind.CHAR, 1),
    ("CHAR",): (Kind.CHAR, 1),
    ("VARCHAR",): (Kind.VARCHAR, None),
    ("GRAPHIC",): (Kind.GRAPHIC, 1),
    ("VARGRAPHIC",): (Kind.VARGRAPHIC, None),
    ("BINARY",): (Kind.BYTES, 1),
    ("VARBINARY",): (Kind.VARBYTES, None),
    ("DECIMAL",): (Kind.PACKED, 5),
    ("DEC",): (Kind.PACKED, 5),
    ("NUMERIC",): (Kind.ZONED, 5),
    ("NUM",): (Kind.ZONED, 5),
}
_NATIONAL = {
    ("NATIONAL", "CHARACTER", "VARYING"): (Kind.VARGRAPHIC, None),
    ("NATIONAL", "CHAR", "VARYING"): (Kind.VARGRAPHIC, None),
    ("NCHAR", "VARYING"): (Kind.VARGRAPHIC, None),
    ("NVARCHAR",): (Kind.VARGRAPHIC, None),
    ("NATIONAL", "CHARACTER"): (Kind.GRAPHIC, 1),
    ("NATIONAL", "CHAR"): (Kind.GRAPHIC, 1),
    ("NCHAR",): (Kind.GRAPHIC, 1),
}
_UNSIZED = {
    "SMALLINT": "binary(4)",
    "INTEGER": "binary(9)",
    "INT": "binary(9)",
    "BIGINT": "binary(18)",
    "REAL": "float(4)",
    "DOUBLE": "float(8)",
    "DATE": "date(*ISO)",
    "TIME": "time(*ISO)",
    "BOOLEAN": "char(1)",
    "ROWID": "varbytes(40)",
}
_TYPE_WORDS = (*dict.fromkeys(words[0] for words in _SIZED | _NATIONAL), *_UNSIZED, "FLOAT", "TIMESTAMP")
# What follows one of these may be spelt like a type, as in DEFAULT CURRENT DATE.
_BEFORE_A_NAME = ("CHANGE", "CONSTRAINT", "CURRENT", "DEFAULT", "REFERENCES", "WITHOUT")
_NOT_IN_RECORDS = ("BLOB", "CLOB", "DATALINK", "DBCLOB", "DECFLOAT", "LONG", "NCLOB", "XML")
_CCSID_NAMES = {"UNICODE": "1208", "ASCII": "819", "EBCDIC": None}  # of Db2 for z/OS


def read_column(tokens: Tokens) -> tuple[Field, str]:
    """The field, and PRIMARY or UNIQUE if the column alone is such a key."""
    place, name = tokens.place, tokens.name()
    try:
        alias = tokens.name() if tokens.skip("FOR", "COLUMN") or tokens.skip("FOR") else ""
        field = replace(_type(tokens), name=name, alias=alias, nullable=True, place=place)
        return _with_clauses(field, tokens)
    except MigrateError as error:
        raise MigrateError(f"{name}: {error.mistakes[0].problem}", place) from None


def _type(tokens: Tokens) -> Field:
    for words, (kind, default) in (_SIZED | _NATIONAL).items():
        if tokens.skip(*words) and not tokens.at("LARGE"):
            sizes = _sizes(tokens) or ([default] if default else [])
            if not sizes:
                raise MigrateError(f"{' '.join(words)} needs a length. Add it in brackets.")
            field = parse_type(f"{kind}({':'.join(map(str, sizes))})")
            if field.scale > field.size:
                raise MigrateError(f"{field.size} digits cannot have {field.scale} decimals. Correct them.")
            is_graphic = kind in GRAPHIC_KINDS
            return replace(field, encoding=_UNICODE_GRAPHIC if words in _NATIONAL else "dbcs" if is_graphic else None)
    word = tokens.take("a type", "word", "name")
    if word in _UNSIZED:
        return parse_type(_UNSIZED[word])
    if word == "FLOAT":
        return parse_type("float(4)" if 0 < sum(_sizes(tokens)) <= _MAX_SINGLE_PRECISION else "float(8)")
    if word == "TIMESTAMP":
        digits = min((_sizes(tokens) or [_DEFAULT_FRACTION_DIGITS])[0], 99)
        return parse_type(f"timestamp(YYYY-MM-DD-hh.mm.ss.{'f' * digits}".rstrip(".") + ")")
    if word in (*_NOT_IN_RECORDS, "LARGE"):
        raise MigrateError(
            f"{word} has no form in a record that can be read. Read the table from its database or, for a delimited"
            " export, write VARCHAR(n) in its place."
        )
    raise MigrateError(f"{word} is not a Db2 type. {nearest(word, _TYPE_WORDS)}")


def _sizes(tokens: Tokens) -> list[int]:
    return [part.number() for part in tokens.bracketed()] if tokens.at("(") else []


def _with_clauses(field: Field, tokens: Tokens) -> tuple[Field, str]:
    key = ""
    while tokens:
        if tokens.at("("):
            tokens.bracketed()
        elif tokens.skip("NOT", "NULL"):
            field = replace(field, nullable=False)
        elif tokens.skip("PRIMARY", "KEY"):
            key = "PRIMARY"
        elif tokens.skip("UNIQUE"):
            key = key or "UNIQUE"
        elif tokens.skip("FOR", "BIT", "DATA"):
            field = _with_ccsid(field, BINARY_CCSID)
        elif tokens.skip("CCSID"):
            named = next((name for name in _CCSID_NAMES if tokens.skip(name)), None)
            field = _with_ccsid(field, _CCSID_NAMES[named] if named else str(tokens.number()))
        elif tokens.skip("WITH", "TIME", "ZONE"):
            raise MigrateError("a timestamp with a time zone cannot be read. Write VARCHAR(n) in its place.")
        elif any(tokens.skip(word) for word in _BEFORE_A_NAME):
            if any(map(tokens.at, _TYPE_WORDS)):
                tokens.name()
        elif second := next((word for word in _TYPE_WORDS if tokens.at(word)), None):
            raise MigrateError(f"has a second type, {second}. Is a comma missing before the next column?")
        else:
            tokens.take("a clause")
    return field, key


def _with_ccsid(field: Field, ccsid: str | None) -> Field:
    if ccsid == BINARY_CCSID and field.kind in AS_BYTES:
        return replace(field, kind=AS_BYTES[field.kind])
    return field if ccsid == BINARY_CCSID else replace(field, encoding=ccsid or field.encoding)
