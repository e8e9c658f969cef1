"""Function calls: macros, declared functions, those that depend on their arguments' types, then DuckDB's."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial

import duckdb
from sqlglot import exp

from migrate.compiler.expressions.casts import as_text, convert, shown
from migrate.compiler.expressions.duckdb_guards import guarded_arguments
from migrate.compiler.expressions.inline import InlineContext, InlineFailure, LambdaContext
from migrate.compiler.expressions.operands import OperandTranslator
from migrate.compiler.expressions.special_forms import SpecialForm, part_of_duration
from migrate.compiler.expressions.values import ExpressionContext, Value, call, cast, sql, tree_of, widen
from migrate.core import MigrateError, nearest
from migrate.database import first_line
from migrate.functions import (
    COUNT,
    NULL,
    TEXT,
    ColumnFunction,
    DuckDBFunction,
    Family,
    Function,
    Length,
    SqlFunction,
    Type,
    TypedFunction,
    deletion,
    duckdb_names,
    number,
)
from migrate.layout import code_page
from migrate.mapping import named_arguments, parse, quote

_VARYING = frozenset(
    "ago currval gen_random_uuid get_block_size get_current_time get_current_timestamp getvariable in_search_path "  # noqa: SIM905
    "nextval now platform rand random session_user setseed setval sleep_ms stats today transaction_timestamp "
    "txid_current user uuid uuidv4 uuidv7 vector_type version write_log".split()
)


def varies(what: str) -> str:
    return f"`{what}` varies between runs, and the same rows must give the same bytes. Pass a parameter: param(name)."


def _call(translator: OperandTranslator, tree: exp.Anonymous) -> Value:
    name, symbols = tree.name.lower(), translator.symbols
    if name in symbols.macros:
        return translator.value(symbols.macros[name].written_out(tree))
    function = symbols.functions.get(name)
    if isinstance(function, TypedFunction):
        return _typed_call(translator, function, tree)
    if name in _VARYING or name.startswith(("current_", "pg_")) or (name == "age" and len(tree.expressions) == 1):
        raise MigrateError(varies(quote(tree)))
    if isinstance(function, SpecialForm):
        if len(tree.expressions) not in function.counts:
            raise MigrateError(
                f"`{quote(tree)}` has the wrong number of arguments. Write {name}({function.arguments})."
            )
        if value := function.translate(translator, tree):
            return value
    return _duckdb_call(
        translator, function if isinstance(function, DuckDBFunction) else DuckDBFunction(name=name), tree
    )


def _typed_call(translator: OperandTranslator, function: TypedFunction, tree: exp.Anonymous) -> Value:
    context, arguments, table = translator.context, list(tree.expressions), None
    if isinstance(function, ColumnFunction) and function.prepare:
        if not arguments or not isinstance(arguments[-1], exp.Column):
            raise MigrateError(f"`{quote(tree)}` should be {function.signature}.")
        table = arguments.pop().name
    given = {name: parse(default) for name, default in function.defaults.items()}
    positional = [argument for argument in arguments if not isinstance(argument, exp.PropertyEQ)]
    given.update(zip(function.parameters, positional, strict=False))
    given.update(named_arguments(tree))
    if isinstance(function, ColumnFunction) and function.takes_target_encoding and "encoding" not in given:
        if (encoding := context.target_encoding()) is None:
            raise MigrateError(
                f"`{quote(tree)}` has no one target's encoding to go by. Add it, as in encoding := 'utf-8'."
            )
        given["encoding"] = exp.Literal.string(encoding)
    if isinstance(function, ColumnFunction) and function.optional:
        stays = {name: to for name, to in function.parameters.items() if name in given or name not in function.optional}
        function = replace(function, parameters=stays, apply=partial(function.apply, given=tuple(stays)))
    if len(arguments) > len(function.parameters) or given.keys() != function.parameters.keys():
        raise MigrateError(f"`{quote(tree)}` should be {function.signature}. {function.summary}")
    values = {name: context.keep(_argument(translator, given[name], to)) for name, to in function.parameters.items()}
    # As they were written: a constant that has been widened is one no longer.
    written = [Value(given[name].unnest(), value.type) for name, value in values.items()]
    function = replace(function, returns=_sized(function, function.returns, written))
    if isinstance(function, ColumnFunction):
        _check_choices(function, values, tree)
        if function.by_code_page:
            function = replace(function, apply=partial(function.apply, encoding=values["text"].type.traits.encoding))
        return context.apply(function, list(values.values()), table)
    assert isinstance(function, SqlFunction)
    return _sql_call(context, function, values)


def _sql_call(context: ExpressionContext, function: SqlFunction, values: dict[str, Value]) -> Value:
    if function.quicker and not isinstance(context, InlineContext):
        described = {part.name: getattr(function, part.name) for part in fields(TypedFunction)}
        return context.apply(ColumnFunction(**described, apply=function.quicker), list(values.values()), None)
    if function.check_constants:
        function.check_constants({name: value.literal for name, value in values.items() if value.literal is not None})
    stated = [value for value in values.values() if value.literal is None] or list(values.values())[:1]
    quoted = stated[0] if len(stated) == 1 else Value(call("concat_ws", ", ", *map(shown, stated)), TEXT)
    for name, (step_type, formula) in function.steps.items():
        values[name] = context.keep(Value(sql(formula, **values), step_type))
    result = Value(sql(function.sql, **values), function.returns)
    if function.check_sql:
        context.duckdb_type(sql(function.check_sql, **values))
    if function.fails is None:
        return result
    result = context.keep(result)
    return context.check(result, sql(function.fails, result=result, **values), function.reason, quoted)


def _check_choices(function: ColumnFunction, values: dict[str, Value], tree: exp.Anonymous) -> None:
    if function.takes_target_encoding and (encoding := values["encoding"].literal) is not None:
        code_page(encoding)
    for name, allowed in function.choices.items():
        if (given := values[name].literal) is not None and given.strip().lower() not in allowed:
            listed = ", ".join(filter(None, allowed))
            raise MigrateError(f"`{quote(tree)}` cannot take the {name} {given}. Choose from {listed}.")


def _argument(translator: OperandTranslator, tree: exp.Expr, to: Type) -> Value:
    if to is NULL:  # a user's function takes anything
        return translator.value(tree)
    value = translator.readable(tree)
    have = value.type
    if to.family is Family.TEXT and (have.exact or have.family is Family.TEXT):
        return as_text(value)
    if have.family in (to.family, Family.NULL) and to.family is not Family.DECIMAL:
        return widen(value, to)
    if have.family is Family.TEXT or (have.exact and to.exact):
        return convert(translator.context, value, to)
    if have.family is Family.TIMESTAMP and to.family is Family.DATE:
        value = translator.context.keep(value)
        fails = sql("x <> cast(x as date)", x=value)
        return translator.context.check(Value(cast(value, to), to), fails, "has a time of day; cast it to date", value)
    raise MigrateError(f"`{quote(tree)}` is {have}, where {to} is needed.")


def _duckdb_call(translator: OperandTranslator, function: DuckDBFunction, tree: exp.Anonymous) -> Value:
    name = tree.name.lower()
    if not name.isidentifier():
        raise MigrateError(f"`{quote(tree)}` is not a function.")
    values: list[Value] = []
    for argument in tree.expressions:
        if isinstance(argument, exp.Lambda):
            values.append(_lambda(translator, argument, values, name))
        elif isinstance(argument, exp.PropertyEQ):
            named = translator.value(argument.expression)
            values.append(Value(exp.PropertyEQ(this=argument.this.copy(), expression=tree_of(named)), named.type))
        else:
            values.append(translator.value(argument) if function.reads_bytes else translator.readable(argument))
    if len(values) == 1 and (part := part_of_duration(translator, tree, values[0])):
        return part
    values = guarded_arguments(translator, function, values, tree)
    # DuckDB has many functions that take INTEGER, and will not narrow a BIGINT or DECIMAL for them.
    narrowed = [cast(v, "INTEGER") if v.type.exact and not v.type.scale and not v.literal else v for v in values]
    try:
        try:
            result = translator.typed(call(name, *values), values, tree)
        except duckdb.BinderException:
            result = translator.typed(call(name, *narrowed), values, tree)
    except duckdb.CatalogException:
        known = [*sorted(duckdb_names()), *translator.symbols.functions, *translator.symbols.macros]
        raise MigrateError(f"unknown function {name}. {nearest(name, known)}") from None
    except duckdb.BinderException as error:
        raise MigrateError(_misused(tree, values, error)) from None
    if name == "regexp_replace" and (deleted := _deleted(translator, values)):
        result = deleted
    of = _sized(function, result.type, values)
    if of.family is Family.WHOLE and function.digits:
        of = number(function.digits)
    elif of.family is Family.TEXT and values:
        of = replace(of, untyped=values[0].type.untyped)
    return Value(result.tree, of)


def _deleted(translator: OperandTranslator, values: list[Value]) -> Value | None:
    if isinstance(translator.context, InlineContext) or [value.literal for value in values[2:]] != ["", "g"]:
        return None
    function = deletion(values[1].literal or "")
    return translator.context.apply(function, [as_text(values[0])], None) if function else None


def _misused(tree: exp.Anonymous, values: list[Value], error: Exception) -> str:
    if "volatile" in str(error):
        return varies(quote(tree))
    if "aggregate" in str(error).lower() or "window" in str(error).lower():
        remedy = "Use greatest() or least() within a row, or else a source with `query`."
        return f"`{quote(tree)}` covers many rows, which in a rule only count() and sum() can. {remedy}"
    if "No function matches" not in str(error):
        return f"`{quote(tree)}` makes no sense to DuckDB: {first_line(error)}."
    given = ", ".join(str(value.type) for value in values) or "no arguments"
    remedy = "Nothing is converted on its own: use digits(), a cast, or a date function such as yyyymmdd()."
    return f"`{quote(tree)}`: {tree.name} cannot take {given}. {remedy}"


def _lambda(translator: OperandTranslator, tree: exp.Lambda, before: list[Value], function: str) -> Value:
    item = before[0].type.item if before else None
    if item is None:
        raise MigrateError(f"`{quote(tree)}` must follow a list.")
    if "reduce" in function and item.exact:
        raise MigrateError(f"{function} could round or overflow. Use list_sum(), or a source with `query`.")
    names = [variable.name for variable in tree.expressions]
    types = [item, item, COUNT] if "reduce" in function else [item, COUNT]
    outer = translator.context
    translator.context = inner = LambdaContext(outer, dict(zip(names, types, strict=False)))
    try:
        if "reduce" in function:  # its variables are not the list's items alone, so a failure must throw
            body, failures = translator.value(inner.with_variables(tree.this)), list[InlineFailure]()
        else:
            body, failures = inner.collected(lambda: translator.value(inner.with_variables(tree.this)))
    finally:
        translator.context = outer
    for failure in failures:
        found = outer.keep(
            Value(call("list_min", call("list_transform", before[0], inner.as_lambda(failure.guarded))), TEXT)
        )
        outer.check(found, sql("f is not null", f=found), failure.reason or "", found)
    return Value(inner.as_lambda(body.tree), body.type)


def _sized(function: Function, result: Type, arguments: list[Value]) -> Type:
    """The result's type, with the length that the declaration promises for these arguments."""
    if result.family is not Family.TEXT or not arguments:
        return result
    if function.length is Length.WITHIN_ARGUMENT:
        return replace(result, length=arguments[0].type.length)
    place = function.length_argument
    given = arguments[place].literal if place is not None and place < len(arguments) else None
    return replace(result, length=int(given)) if given and given.isdecimal() else result


def _as_call(name: str, *parts: str) -> Callable[[OperandTranslator, exp.Expr], Value]:
    """A call that SQL spells with keywords."""

    def translate(translator: OperandTranslator, tree: exp.Expr) -> Value:
        arguments = [tree.args[part] for part in parts if tree.args.get(part)]
        side = {"LEADING": "l", "TRAILING": "r"}.get(str(tree.args.get("position")).upper(), "")
        plain = [argument.name if isinstance(argument, exp.Var) else argument for argument in arguments]
        return translator.value(call(side + name, *plain))

    return translate


def _dot(translator: OperandTranslator, tree: exp.Dot) -> Value:
    member = tree.expression
    if not isinstance(member, exp.Anonymous):
        return translator.value(call("struct_extract", tree.this, member.name))
    subject = exp.Column(this=tree.this.copy()) if isinstance(tree.this, exp.Identifier) else tree.this
    return translator.value(call(member.name, subject, *member.expressions))


HANDLERS: dict[type[exp.Expr], Callable[..., Value]] = {
    exp.Anonymous: _call,
    exp.Dot: _dot,
    exp.Trim: _as_call("trim", "this", "expression"),
    exp.Substring: _as_call("substring", "this", "start", "length"),
    exp.StrPosition: _as_call("strpos", "this", "substr"),
    exp.Extract: _as_call("date_part", "this", "expression"),
}
