"""Calls that DuckDB would answer with a wrong value rather than an error."""

import re

import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from migrate.codec import texts
from migrate.compiler.expressions.db2_idioms import ESCAPE_OR_CLASS
from migrate.compiler.expressions.operands import OperandTranslator
from migrate.compiler.expressions.values import ExpressionContext, Value, sql, tree_of
from migrate.core import MigrateError
from migrate.functions import DuckDBFunction, Family
from migrate.mapping import quote

_SEARCH_LISTS = frozenset(["list_contains", "array_contains", "contains", "list_has", "list_position"])
_WORD = r"\pL\pM\pN_"


def guarded_arguments(
    translator: OperandTranslator, function: DuckDBFunction, values: list[Value], tree: exp.Anonymous
) -> list[Value]:
    """The arguments to call the function with."""
    name = tree.name.lower()
    if name in ("substr", "substring") and len(values) > 1 and values[1].literal == "0":
        raise MigrateError(f"`{quote(tree)}` starts at 0, which loses a character. Positions start at 1.")
    if name in ("printf", "format") and any(value.type.family is Family.DECIMAL for value in values):
        raise MigrateError(f"{name} passes a decimal through a float, which loses digits. Cast it to varchar.")
    if name in _SEARCH_LISTS and len(values) == 2 and values[0].type.item:
        translator.alike([Value(values[0].tree, values[0].type.item), values[1]], tree)
    if ("regexp" in name or name.endswith("_regex")) and len(values) > 1 and values[1].tree.is_string:
        pattern = ESCAPE_OR_CLASS.sub(_with_all_letters, values[1].tree.name)
        try:  # Arrow has the same engine. DuckDB would complain only once it met a row.
            pc.match_substring_regex(texts([""]), pattern)
        except pa.ArrowInvalid as error:
            raise MigrateError(f"`{quote(tree)}` has a faulty pattern: {str(error).split(': ', 1)[-1]}.") from None
        return [values[0], Value(tree_of(pattern), values[1].type), *values[2:]]
    bounded = zip(values[1:], function.least, strict=False)
    checked = [_at_least(translator.context, value, least, name) for value, least in bounded]
    return [*values[:1], *checked, *values[1 + len(checked) :]]


def _at_least(context: ExpressionContext, value: Value, least: int, name: str) -> Value:
    """DuckDB would count from the other end. A constant may ask for that."""
    if value.literal is not None or not value.type.exact or isinstance(value.tree, exp.Neg | exp.PropertyEQ):
        return value
    value = context.keep(value)
    reason = f"cannot be the {'start' if least else 'length'} of {name}(), which is {least} or more"
    return context.check(value, sql("n < least", n=value, least=least), reason, value)


def _with_all_letters(found: re.Match[str]) -> str:
    r"""DuckDB's \w misses accented letters, so removing \W would remove them from names."""
    part = found[0]
    if part.startswith("["):
        return re.sub(r"\\.", lambda escape: _WORD if escape[0] == r"\w" else escape[0], part)
    return {r"\w": f"[{_WORD}]", r"\W": f"[^{_WORD}]"}.get(part, part)
