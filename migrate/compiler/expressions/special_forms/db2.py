"""Db2's own functions."""

import re
from dataclasses import replace

from sqlglot import exp

from migrate.compiler.expressions.casts import convert
from migrate.compiler.expressions.operands import OperandTranslator
from migrate.compiler.expressions.operators import operand
from migrate.compiler.expressions.special_forms.declaration import MANY, SpecialForm, Translate, whole_constant
from migrate.compiler.expressions.values import Value, call, sql, tree_of
from migrate.core import MigrateError
from migrate.functions import (
    BIGINT,
    DATE,
    TEXT,
    TIME,
    TIMESTAMP,
    Family,
    Function,
    Length,
    Nulls,
    Sign,
    Type,
    decimal,
    number,
)
from migrate.mapping import named_arguments, quote

_FORMAT_PARTS = {"YYYY": "%Y", "YY": "%y", "MM": "%m", "DDD": "%j", "DD": "%d", "HH24": "%H", "HH12": "%I", "HH": "%I"}
_FORMAT_PARTS |= {"MI": "%M", "SS": "%S", "FF6": "%f", "FF3": "%g", "NNNNNN": "%f", "AM": "%p", "PM": "%p"}
_FORMAT_PART = re.compile(f"{'|'.join(_FORMAT_PARTS)}|.", re.DOTALL)
_STYLES = {
    Family.DATE: {"ISO": "%Y-%m-%d", "JIS": "%Y-%m-%d", "USA": "%m/%d/%Y", "EUR": "%d.%m.%Y"},
    Family.TIME: {"ISO": "%H.%M.%S", "JIS": "%H:%M:%S", "USA": "%I:%M %p", "EUR": "%H.%M.%S"},
}
# By the digits of a date's, a time's and a timestamp's duration.
_DURATION_PARTS = {
    8: {"year": "n // 10000", "month": "n // 100 % 100", "day": "n % 100"},
    6: {"hour": "n // 10000", "minute": "n // 100 % 100", "second": "n % 100"},
    20: {
        "year": "n // 10000000000",
        "month": "n // 100000000 % 100",
        "day": "n // 1000000 % 100",
        "hour": "n // 10000 % 100",
        "minute": "n // 100 % 100",
        "second": "n // 1 % 100",
        "microsecond": "n % 1 * 1000000 // 1",
    },
}


def _digits(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    value = operand(translator, tree.expressions[0])
    if not value.type.exact:
        raise MigrateError(f"`{quote(tree)}` needs an exact number, not {value.type}.")
    # The zeros in front are taken off first, because DuckDB writes one before the point.
    plain = sql("ltrim(replace(cast(x as varchar), '.', ''), '-0')", x=value)
    return Value(call("lpad", plain, value.type.digits, "0"), replace(TEXT, length=value.type.digits))


def _strip(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    text, *rest = tree.expressions
    sides = {"B": "trim", "BOTH": "trim", "L": "ltrim", "LEADING": "ltrim", "T": "rtrim", "TRAILING": "rtrim"}
    side = rest[0].name.upper() if rest else "BOTH"
    if side not in sides:
        raise MigrateError(f"`{quote(tree)}` should name the side: BOTH, LEADING or TRAILING.")
    return translator.value(call(sides[side], text, *rest[1:]))


def _cast_to(to: Type, sql_type: str | None = None) -> Translate:
    return lambda translator, tree: convert(translator.context, translator.readable(tree.expressions[0]), to, sql_type)


def _decimal(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    subject, *sizes = tree.expressions
    digits, scale = [*(whole_constant(translator, size) for size in sizes), 0][:2]
    if not 0 <= scale <= digits:
        raise MigrateError(f"`{quote(tree)}` has more decimals than digits.")
    return convert(translator.context, translator.readable(subject), decimal(digits, scale))


def _char(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    value, option = translator.readable(tree.expressions[0]), "".join(each.name for each in tree.expressions[1:])
    if len(tree.expressions) == 1 or option.isdecimal():
        return convert(translator.context, value, replace(TEXT, length=int(option) if option else None))
    if pattern := _STYLES.get(value.type.family, {}).get(option.upper()):
        return _formatted(value, pattern)
    raise MigrateError(f"`{quote(tree)}` should give a length or, for a date or time, ISO, USA, EUR or JIS.")


def _timestamp(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    if len(tree.expressions) == 1:
        return convert(translator.context, translator.readable(tree.expressions[0]), TIMESTAMP)
    day, clock = (translator.readable(part) for part in tree.expressions)
    context = translator.context
    return Value(sql("d + t", d=convert(context, day, DATE), t=convert(context, clock, TIME)), TIMESTAMP)


def _pattern(tree: exp.Anonymous) -> str:
    """Db2's format as strftime's."""
    given = tree.expressions[1].unnest()
    parts = _FORMAT_PART.findall(given.name.upper())
    if not (given.is_string and parts) or any(part not in _FORMAT_PARTS and part not in " -./,:;'" for part in parts):
        raise MigrateError(f"`{quote(tree)}` needs a constant format of separators and {', '.join(_FORMAT_PARTS)}.")
    return "".join(_FORMAT_PARTS.get(part, part) for part in parts)


def _formatted(value: Value, pattern: str) -> Value:
    timestamp = sql("date '2000-01-01' + t", t=value) if value.type == TIME else value.tree
    return Value(call("strftime", timestamp, pattern), TEXT)


def _to_char(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    value = translator.readable(tree.expressions[0])
    if value.type not in (DATE, TIME, TIMESTAMP):
        remedy = "For a number, use digits(), lpad() or a digits field; make a date of it with yyyymmdd() or the like."
        raise MigrateError(f"`{quote(tree)}` formats dates and times, not {value.type}. {remedy}")
    return _formatted(value, _pattern(tree))


def _to_date(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    pattern = _pattern(tree)
    read = translator.value(call("strptime", tree.expressions[0], pattern))
    return read if re.search("%[HIMS]", pattern) else Value(sql("cast(t as date)", t=read), DATE)


def _translate(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    text, *rest = tree.expressions
    named = named_arguments(tree) or dict(zip(("old", "new"), rest, strict=False))
    if named.keys() != {"old", "new"}:
        raise MigrateError(f"`{quote(tree)}` should be translate(text, old := 'ab', new := 'AB').")
    values = [translator.text(part) for part in (text, named["old"], named["new"])]
    return Value(call("translate", *values), values[0].type)


def part_of_duration(translator: OperandTranslator, tree: exp.Anonymous, value: Value) -> Value | None:
    """year(), month() and the like take a duration's digits apart, as in Db2."""
    formula = _DURATION_PARTS.get(value.type.digits, {}).get(tree.name.lower())
    if not (formula and value.type.traits.duration):
        return None
    return translator.value(sql(formula, n=translator.known(value, tree.expressions[0])))


def _decode(translator: OperandTranslator, tree: exp.Anonymous) -> Value | None:
    subject, *rest = tree.expressions
    if len(rest) < 2:
        return None
    known = translator.known(translator.context.keep(translator.value(subject)), subject)
    branches = [
        exp.If(this=exp.NullSafeEQ(this=known.copy(), expression=tree_of(sought)), true=result.copy())
        for sought, result in zip(rest[::2], rest[1::2], strict=False)
    ]
    return translator.value(exp.Case(ifs=branches, default=rest[-1].copy() if len(rest) % 2 else None))


def _same_as(template: str) -> Translate:
    return lambda translator, tree: translator.value(sql(template, **dict(zip("abc", tree.expressions, strict=False))))


def _refused(name: str, difference: str) -> SpecialForm:
    def refuse(_: OperandTranslator, tree: exp.Anonymous) -> Value:
        raise MigrateError(f"`{quote(tree)}` is unclear: {difference}")

    return SpecialForm(name=name, arguments="x", counts=MANY, translate=refuse)


FUNCTIONS: list[Function] = [
    SpecialForm(
        name="digits",
        arguments="x",
        counts=[1],
        translate=_digits,
        summary="As many digits as the number's type has, with no sign or point.",
        examples={"digits(cast(-37.5 as decimal(7, 2)))": "0003750"},
    ),
    SpecialForm(
        name="strip",
        arguments="text[, side[, character]]",
        counts=[1, 2, 3],
        translate=_strip,
        summary="The side is BOTH, LEADING or TRAILING, or its first letter.",
        examples={"strip('00120', LEADING, '0')": "120"},
        length=Length.WITHIN_ARGUMENT,
    ),
    SpecialForm(
        name="translate",
        arguments="text, old := x, new := y",
        counts=[3],
        translate=_translate,
        summary="Replaces each old character by the new one in its place, or drops it if there is none."
        " Db2 takes the new characters first, so a call without the names is a mistake where it could be Db2's.",
        examples={"translate('1.234,5', old := ',.', new := '.')": "1234.5"},
        length=Length.WITHIN_ARGUMENT,
    ),
    SpecialForm(
        name="decimal",
        aliases=("dec", "zoned"),
        arguments="x, digits[, places]",
        counts=[2, 3],
        translate=_decimal,
        summary="A cast, as are `int`, `integer`, `smallint`, `bigint`, `date` and `time`. Like every cast,"
        " they fail rather than cut or round. A date becomes the number YYYYMMDD, and a time HHMMSS.",
        examples={"decimal('12.5', 5, 2)": "12.50"},
        sign=Sign.OF_ARGUMENT,
    ),
    *(
        SpecialForm(name=name, arguments="x", counts=[1], translate=translate, sign=Sign.OF_ARGUMENT)
        for name, translate in {
            "smallint": _cast_to(number(5), "SMALLINT"),
            "int": _cast_to(number(10), "INTEGER"),
            "integer": _cast_to(number(10), "INTEGER"),
            "bigint": _cast_to(BIGINT),
        }.items()
    ),
    SpecialForm(name="date", arguments="x", counts=[1], translate=_cast_to(DATE)),
    SpecialForm(name="time", arguments="x", counts=[1], translate=_cast_to(TIME)),
    SpecialForm(
        name="char",
        aliases=("varchar",),
        arguments="x[, length or style]",
        counts=[1, 2],
        translate=_char,
        summary="Text, unpadded. The style of a date or time is ISO, USA, EUR or JIS.",
        examples={"char(date '2019-03-07', EUR)": "07.03.2019"},
        length=Length.LIKE_ARGUMENT,
    ),
    SpecialForm(
        name="timestamp",
        arguments="x[, time]",
        counts=[1, 2],
        translate=_timestamp,
        summary="A timestamp from ISO or Db2 text, or from a date and a time.",
        examples={"timestamp('2018-09-03-07.15.42.004500')": "2018-09-03 07:15:42.0045"},
    ),
    SpecialForm(
        name="varchar_format",
        aliases=("to_char",),
        arguments="date or time, format",
        counts=[2],
        translate=_to_char,
        summary=f"A date, time or timestamp as text. The format has {', '.join(_FORMAT_PARTS)}.",
        examples={"varchar_format(date '2019-03-07', 'DD/MM/YYYY')": "07/03/2019"},
    ),
    SpecialForm(
        name="timestamp_format",
        aliases=("to_date",),
        arguments="text, format",
        counts=[2],
        translate=_to_date,
        summary="The reverse: a timestamp, or a date if the format has no time.",
        examples={"timestamp_format('07/03/2019', 'DD/MM/YYYY')": "2019-03-07"},
        nulls=Nulls.FOR_EMPTY,
    ),
    SpecialForm(
        name="decode",
        arguments="x, sought, result, ...[, otherwise]",
        counts=MANY,
        translate=_decode,
        summary="A `case` in which NULL equals NULL.",
        examples={"decode(2, 1, 'A', 2, 'B', 'Z')": "B"},
        nulls=Nulls.SKIPPED,
    ),
    SpecialForm(
        name="regexp_like",
        arguments="text, pattern",
        counts=[2],
        translate=_same_as("regexp_matches(a, b)"),
        summary="Whether some part of the text matches.",
        examples={"regexp_like('AB12', '[0-9]+')": "true"},
    ),
    SpecialForm(
        name="dayofweek_iso",
        arguments="day",
        counts=[1],
        translate=_same_as("isodow(a)"),
        summary="Monday is 1. Plain `dayofweek` differs in Db2, and is refused.",
        examples={"dayofweek_iso(date '2019-03-10')": "7"},
    ),
    SpecialForm(
        name="week_iso",
        arguments="day",
        counts=[1],
        translate=_same_as("weekofyear(a)"),
        summary="The ISO week. Plain `week` differs in Db2, and is refused.",
        examples={"week_iso(date '2019-03-10')": "10"},
    ),
    _refused("dayofweek", "Sunday is 1 in Db2 and 0 in DuckDB. Use dayofweek_iso()."),
    _refused("week", "Db2 and DuckDB number weeks differently. Use week_iso()."),
    _refused(
        "timestampdiff",
        "Db2 only estimates it, with 30 days to a month. Use date_sub('day', EARLIER, LATER), or another unit.",
    ),
]
