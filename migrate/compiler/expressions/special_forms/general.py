"""Failures, parameters, NULL, rounding and series."""

from dataclasses import replace

from sqlglot import exp

from migrate.compiler.expressions import arithmetic
from migrate.compiler.expressions.branches import coalesce
from migrate.compiler.expressions.casts import as_text, convert
from migrate.compiler.expressions.operands import OperandTranslator
from migrate.compiler.expressions.operators import calculate, operand
from migrate.compiler.expressions.special_forms.declaration import MANY, SpecialForm, Translate, whole_constant
from migrate.compiler.expressions.values import Value, call, cast, sql, tree_of, widen
from migrate.core import MigrateError
from migrate.functions import BIGINT, NULL, TEXT, UNTYPED, Family, Function, Length, Nulls, Sign, Type, list_of
from migrate.mapping import quote, value_of_parameter

MAX_ITEMS = 1_000_000


def _rounding(name: str) -> Translate:
    def translate(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
        subject, *rest = tree.expressions
        places = whole_constant(translator, rest[0]) if rest else 0
        inner = subject.unnest()
        if isinstance(inner, exp.Div) and name in ("round", "trunc"):
            # The next digit alone decides a rounding half away from zero, so the quotient needs no more.
            value = translator.value(inner, lambda: calculate(translator, inner, max(places + (name == "round"), 0)))
        else:
            value = operand(translator, subject)
        if value.type.exact:
            return arithmetic.to_places(name, value, places)
        return translator.typed(call(name, value, *([places] if rest else [])), [value], tree)

    return translate


def _absolute(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    value = operand(translator, tree.expressions[0])
    if value.type.exact:
        return Value(call("abs", widen(value, value.type)), value.type)
    return translator.typed(call("abs", value), [], tree)


def _operator(kind: type[exp.Binary]) -> Translate:
    return lambda translator, tree: translator.value(
        kind(this=tree_of(tree.expressions[0]), expression=tree_of(tree.expressions[1]))
    )


def _extreme(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    arguments = list(tree.expressions)
    option = arguments.pop() if isinstance(arguments[-1], exp.PropertyEQ) else None
    if option and not (arguments and option.name.lower() == "skip_nulls" and type(option.expression) is exp.Boolean):
        raise MigrateError(f"`{quote(tree)}` should end in a value, or in skip_nulls := true or false.")
    values, both = translator.alike([translator.value(argument) for argument in arguments], tree)
    if option is None or option.expression.this:
        return Value(call(tree.name.lower(), *(widen(value, both) for value in values)), both)
    values = [translator.context.keep(widen(value, both)) for value in values]
    known = exp.and_(*(sql("x is not null", x=value) for value in values))
    return Value(sql("case when known then v end", known=known, v=call(tree.name.lower(), *values)), both)


def _nullif(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    value = translator.context.keep(translator.value(tree.expressions[0]))
    (a, b), _ = translator.compared([translator.known(value, tree.expressions[0]), tree.expressions[1]], tree)
    return Value(sql("case when a = b then null else v end", a=a, b=b, v=widen(value, value.type)), value.type)


def _parameter(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    text = value_of_parameter(tree.expressions[0].name, translator.symbols.parameters)
    return Value(tree_of(text), replace(UNTYPED, length=len(text)))


def _error(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    message = translator.text(tree.expressions[0])
    quoted = translator.value(tree.expressions[1]) if len(tree.expressions) > 1 else None
    reason = message.literal or "the rule called error()"
    quoted = quoted or (Value(tree_of(""), TEXT) if message.literal else message)
    return translator.context.check(Value(exp.Null(), NULL), exp.true(), reason, quoted)


def series_bounds(translator: OperandTranslator, tree: exp.Expr) -> tuple[Value, Value, Value] | None:
    """The first item, the bound and the step of generate_series or range, if they are whole numbers."""
    context = translator.context
    values = [translator.value(argument) for argument in tree.expressions]
    if not all(value.type.exact or value.type is NULL for value in values):
        return None
    values = [value if value.type.family is Family.WHOLE else convert(context, value, BIGINT) for value in values]
    zero, one = arithmetic.constant("0"), arithmetic.constant("1")
    first, bound, step = {1: [zero, *values, one], 2: [*values, one], 3: values}[len(values)]
    first, bound, step = context.keep(first), context.keep(bound), context.keep(step)
    known = step.literal == "1" and max(first.type.digits, bound.type.digits) < len(str(MAX_ITEMS)) - 1
    if known:
        return first, bound, step
    too_many = sql(
        "s = 0 or (cast(b as hugeint) - a) // nullif(s, 0) >= most", a=first, b=bound, s=step, most=MAX_ITEMS
    )
    bounded = Value(sql("case when t then null else cast(b as bigint) end", t=too_many, b=bound), bound.type)
    return first, context.check(bounded, too_many, f"makes a list of more than {MAX_ITEMS:,} items", bound), step


def series_item(first: Value, bound: Value) -> Type:
    return max(first.type, bound.type, key=lambda each: each.digits)


def _series(translator: OperandTranslator, tree: exp.Anonymous) -> Value | None:
    bounds = series_bounds(translator, tree)
    if bounds is None:
        return None
    whole = [cast(value, BIGINT) for value in bounds]
    return Value(call(tree.name.lower(), *whole), list_of(series_item(*bounds[:2])))


def _concat(translator: OperandTranslator, tree: exp.Anonymous) -> Value | None:
    values = [translator.readable(argument) for argument in tree.expressions]
    if any(value.type.family is Family.LIST for value in values):
        return None
    texts = [as_text(value) for value in values]
    # concat_ws puts its first argument between the others.
    pieces = texts[1:] + texts[:1] * (len(texts) - 2) if tree.name.lower() == "concat_ws" else texts
    lengths = [piece.type.length for piece in pieces]
    length = None if None in lengths else sum(filter(None, lengths))
    return Value(call(tree.name.lower(), *texts), replace(TEXT, length=length))


def _try(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    return translator.context.attempt(lambda: translator.value(tree.expressions[0]))


def _try_strptime(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    return translator.context.attempt(lambda: translator.value(call("strptime", *tree.expressions)))


FUNCTIONS: list[Function] = [
    SpecialForm(
        name="try",
        arguments="x",
        counts=[1],
        translate=_try,
        summary="NULL where `x` fails or reads a damaged value.",
        examples={"try(yyyymmdd(20230229))": None},
        length=Length.LIKE_ARGUMENT,
        sign=Sign.OF_ARGUMENT,
        nulls=Nulls.MADE,
    ),
    SpecialForm(
        name="error",
        arguments="reason[, value]",
        counts=[1, 2],
        translate=_error,
        summary="Fails, for a reason of your own. Use it in a `case`.",
        nulls=Nulls.SKIPPED,
    ),
    SpecialForm(
        name="param",
        arguments="name",
        counts=[1],
        translate=_parameter,
        summary="A parameter of the mapping, as text.",
        nulls=Nulls.SKIPPED,
    ),
    SpecialForm(
        name="round",
        arguments="x[, places]",
        counts=[1, 2],
        translate=_rounding("round"),
        summary="Half away from zero.",
        examples={"round(2.675 / 1, 2)": "2.68"},
        sign=Sign.OF_ARGUMENT,
    ),
    SpecialForm(
        name="trunc",
        aliases=("truncate",),
        arguments="x[, places]",
        counts=[1, 2],
        translate=_rounding("trunc"),
        summary="Cuts towards zero.",
        examples={"trunc(8.70 / 2, 2)": "4.35"},
        sign=Sign.OF_ARGUMENT,
    ),
    SpecialForm(
        name="floor",
        arguments="x",
        counts=[1],
        translate=_rounding("floor"),
        summary="Rounds down to a whole number.",
        examples={"floor(-1.5)": "-2"},
        sign=Sign.OF_ARGUMENT,
    ),
    SpecialForm(
        name="ceil",
        aliases=("ceiling",),
        arguments="x",
        counts=[1],
        translate=_rounding("ceil"),
        summary="Rounds up to a whole number.",
        examples={"ceil(1.2)": "2"},
        sign=Sign.OF_ARGUMENT,
    ),
    SpecialForm(
        name="abs",
        arguments="x",
        counts=[1],
        translate=_absolute,
        summary="The number without its sign.",
        examples={"abs(-1.5)": "1.5"},
    ),
    SpecialForm(
        name="mod",
        arguments="x, y",
        counts=[2],
        translate=_operator(exp.Mod),
        summary="The same as `x % y`.",
        examples={"mod(7, 4)": "3"},
        sign=Sign.OF_ARGUMENT,
    ),
    SpecialForm(
        name="divide",
        arguments="x, y",
        counts=[2],
        translate=_operator(exp.IntDiv),
        summary="The same as `x // y`.",
        examples={"divide(7, 2)": "3"},
        sign=Sign.OF_ARGUMENT,
    ),
    SpecialForm(
        name="coalesce",
        aliases=("value", "ifnull", "nvl"),
        arguments="x, ...",
        counts=MANY,
        translate=coalesce,
        summary="The first that is not NULL.",
        examples={"value(null, 'B')": "B"},
        length=Length.LIKE_ARGUMENT,
        sign=Sign.OF_ARGUMENT,
        nulls=Nulls.FIRST_KNOWN,
    ),
    SpecialForm(
        name="nullif",
        arguments="x, y",
        counts=[2],
        translate=_nullif,
        summary="NULL where `x` equals `y`, and otherwise `x`.",
        examples={"nullif(0, 0)": None},
        length=Length.LIKE_ARGUMENT,
        sign=Sign.OF_ARGUMENT,
        nulls=Nulls.MADE,
    ),
    SpecialForm(
        name="greatest",
        arguments="x, ...[, skip_nulls := true]",
        counts=MANY,
        translate=_extreme,
        summary="The largest. With `skip_nulls := false`, one NULL makes the result NULL, as in Db2.",
        examples={"greatest(1, null, skip_nulls := false)": None},
        nulls=Nulls.SKIPPED,
    ),
    SpecialForm(
        name="least",
        arguments="x, ...[, skip_nulls := true]",
        counts=MANY,
        translate=_extreme,
        summary="The smallest, in the same way.",
        examples={"least(1, null)": "1"},
        sign=Sign.OF_ARGUMENT,
        nulls=Nulls.SKIPPED,
    ),
    SpecialForm(
        name="generate_series",
        arguments="first, last[, step]",
        counts=[1, 2, 3],
        translate=_series,
        summary="A list of whole numbers, for `each`.",
        examples={"generate_series(1, 3)": "[1, 2, 3]"},
    ),
    SpecialForm(
        name="range",
        arguments="first, last[, step]",
        counts=[1, 2, 3],
        translate=_series,
        summary="The same without `last`.",
        examples={"range(1, 3)": "[1, 2]"},
    ),
    SpecialForm(
        name="concat",
        arguments="text, ...",
        counts=MANY,
        translate=_concat,
        summary="The texts joined. Unlike `||`, it passes over NULL.",
        examples={"concat('A', null, 'B')": "AB"},
        length=Length.LIKE_ARGUMENT,
        nulls=Nulls.SKIPPED,
    ),
    SpecialForm(
        name="concat_ws",
        arguments="separator, text, ...",
        counts=MANY,
        translate=_concat,
        summary="The same with a separator between them.",
        examples={"concat_ws('-', 'A', null, 'B')": "A-B"},
        nulls=Nulls.SKIPPED,
    ),
    SpecialForm(
        name="try_strptime", arguments="text, format", counts=[2], translate=_try_strptime, nulls=Nulls.FOR_EMPTY
    ),
]
