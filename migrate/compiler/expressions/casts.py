"""Casts that fail where DuckDB's would round, or read `0x1F` as a number and `27-01-01` as a date."""

from dataclasses import replace

from sqlglot import exp

from migrate.compiler.expressions.arithmetic import holds
from migrate.compiler.expressions.values import ExpressionContext, Value, cast, sql, widen
from migrate.core import MigrateError
from migrate.functions import TEXT, Family, Type, decimal, number

_DAY = r"(000[1-9]|00[1-9]\d|0[1-9]\d\d|[1-9]\d{3})-\d\d-\d\d"
_CLOCK = r"\d\d[:.]\d\d([:.]\d\d(\.\d{1,6}0*)?)?"
_TEMPORAL_TEXT = {
    Family.DATE: (_DAY, "t", "is not a date written as YYYY-MM-DD"),
    Family.TIME: (_CLOCK, "replace(left(t, 6), '.', ':') || substr(t, 7)", "is not a time written as hh:mm:ss"),
    Family.TIMESTAMP: (
        f"{_DAY}([ T-]{_CLOCK})?",
        "rtrim(left(t, 10) || ' ' || replace(substr(t, 12, 6), '.', ':') || substr(t, 18))",
        "is not a timestamp written as YYYY-MM-DD hh:mm:ss",
    ),
}
# As in Db2.
_AS_NUMBER = {
    Family.DATE: (8, "year(t) * 10000 + month(t) * 100 + day(t)"),
    Family.TIME: (6, "hour(t) * 10000 + minute(t) * 100 + second(t)"),
}


def convert(context: ExpressionContext, value: Value, to: Type, sql_type: str | None = None) -> Value:
    """`sql_type` is the SQL type that the rule named, whose range may be smaller than that of `to`."""
    source, sql_type = value.type, sql_type or to.sql
    if source.family is Family.NULL:
        return widen(value, to)
    if to.family is Family.TEXT:
        return _at_most(context, as_text(value), to.length)
    if to.exact and source.family in _AS_NUMBER:
        digits, formula = _AS_NUMBER[source.family]
        return convert(context, Value(sql(formula, t=context.keep(value)), number(digits)), to, sql_type)
    if to.family is Family.FLOAT and source.exact:
        raise MigrateError("makes a float from an exact number, which loses digits. Cast to decimal(p, s) instead.")
    if source.wide:
        raise MigrateError(f"casts {source}, which stays text: arithmetic on it could not be exact.")
    if (source.family is Family.WHOLE and sql_type == "BIGINT") or (source == to and to.family in _TEMPORAL_TEXT):
        return value
    # An integer type does not hold every number of its digits.
    if source.exact and to.exact and holds(to, source) and (sql_type.startswith("DEC") or to.digits > source.digits):
        return widen(value, to)
    if source.exact and to.family in _TEMPORAL_TEXT:
        raise MigrateError(f"casts a number to {to}. Use cyymmdd(), yyyymmdd(), hhmmss() or another date function.")
    value = context.keep(value)
    if source.family is Family.TEXT and (to.exact or to.family in _TEMPORAL_TEXT):
        return _parse(context, value, to, sql_type)
    tree = cast(value, sql_type, attempt=True)
    context.duckdb_type(tree)
    result = context.keep(Value(tree if sql_type == to.sql else cast(tree, to), to))
    if to.exact and (source.exact or source.family is Family.FLOAT):
        back = cast(result, source, attempt=True)
        fails = sql("x is distinct from back", x=value, back=back)
        return context.check(
            result, fails, f"does not fit {sql_type.lower()} exactly; round() it if that is meant", value
        )
    fails = sql("x is not null and v is null", x=value, v=result)
    return context.check(result, fails, f"cannot be cast to {sql_type.lower()}", value)


def _at_most(context: ExpressionContext, text: Value, length: int | None) -> Value:
    if length is None or (text.type.length is not None and text.type.length <= length):
        return text
    text = context.keep(text)
    fails = sql("length(rtrim(t, ' ')) > n", t=text, n=length)
    reason = f"is longer than the {length} characters that it is cast to; cut it with left() if that is meant"
    return context.check(
        Value(sql("left(t, n)", t=text, n=length), replace(text.type, length=length)), fails, reason, text
    )


def as_text(value: Value) -> Value:
    source = value.type
    if source.family is Family.TEXT:
        return Value(value.tree, replace(source, wide=False))
    if source.family is Family.DECIMAL and source.whole_digits == 0:
        value = widen(value, decimal(source.digits + 1, source.scale))  # or DuckDB writes .50
    length = source.digits + bool(source.scale) if source.exact else 10 if source.family is Family.DATE else None
    return Value(cast(value, TEXT), replace(TEXT, length=length))


def shown(value: Value) -> exp.Expr:
    """The value as a reject quotes it."""
    if value.type.family is Family.BYTES:
        return sql("hex(x)", x=value)
    return as_text(value).tree


def shown_if(fails: exp.Expr, value: Value) -> exp.Expr:
    """NULL for the rows that do not fail."""
    return sql("case when fails then coalesce(shown, '') end", fails=fails, shown=shown(value))


def _parse(context: ExpressionContext, value: Value, to: Type, sql_type: str) -> Value:
    text = context.keep(Value(sql("trim(x)", x=value), TEXT))
    if to.exact:
        decimals = rf"\d{{0,{to.scale}}}0*"
        pattern, plain = rf"[+-]?(\d+(\.{decimals})?|\.{decimals})", "t"
        reason = f"is not a number that fits {sql_type.lower()} exactly"
    else:
        pattern, plain, reason = _TEMPORAL_TEXT[to.family]
    parsed = cast(sql(plain, t=text), sql_type, attempt=True)
    tree = sql("case when regexp_full_match(t, pattern) then v end", t=text, pattern=pattern, v=parsed)
    result = context.keep(Value(tree if sql_type == to.sql else cast(tree, to), to))
    return context.check(result, sql("t <> '' and v is null", t=text, v=result), reason, value)
