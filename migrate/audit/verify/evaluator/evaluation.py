"""Works a parsed rule out for whole columns."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from migrate.audit.verify.evaluator import operators, special_forms
from migrate.audit.verify.evaluator.arithmetic import Numbers, Rounding
from migrate.audit.verify.evaluator.casts import to_integer, to_temporal
from migrate.audit.verify.evaluator.functions import OTHER_NAMES
from migrate.audit.verify.evaluator.rows import Handler, RecordValues, call_function
from migrate.audit.verify.evaluator.values import (
    DATE,
    TIME,
    TIMESTAMP,
    Values,
    repeated,
    unknown_to_verify,
)
from migrate.codec import to_arrow
from migrate.layout import Column


def evaluate(tree: exp.Expr, columns: Sequence[Column], inputs: Sequence[Values], count: int) -> Values:
    """The rule's names are those of `columns`. NULL where it fails. Raises NotRecomputableError."""
    by_name = {column.name: (column, values) for column, values in zip(columns, inputs, strict=True)}
    return RecordValues(_HANDLERS, by_name, np.ones(count, np.bool_), np.zeros(count, np.bool_)).attempt(tree)


def _literal(rows: RecordValues, tree: exp.Literal) -> Values:
    return repeated(tree.name, len(rows)) if tree.is_string else Numbers.constant(tree.name, len(rows))


def _name(rows: RecordValues, tree: exp.Column) -> Values:
    if tree.name not in rows.inputs:
        raise unknown_to_verify(f"`{tree.name}`")
    return rows.inputs[tree.name][1]


def _call(rows: RecordValues, tree: exp.Anonymous) -> Values:
    name = OTHER_NAMES.get(tree.name.lower(), tree.name.lower())
    return _FORMS[name](rows, *tree.expressions) if name in _FORMS else call_function(rows, name, *tree.expressions)


def _keyword_call(name: str, *parts: str) -> Callable[[RecordValues, exp.Expr], Values]:
    return lambda rows, tree: call_function(rows, name, *filter(None, map(tree.args.get, parts)))


_NOTHING = exp.Literal.string("")
_COMPARISONS = {exp.EQ: "equal", exp.NEQ: "not_equal", exp.LT: "less", exp.LTE: "less_equal", exp.GT: "greater"}
_ROUNDINGS: tuple[Rounding, ...] = ("round", "trunc", "floor", "ceil")
_FORMS: dict[str, Callable[..., Values]] = {
    **{how: partial(operators.rounded, how) for how in _ROUNDINGS},
    "abs": lambda rows, subject: abs(rows.number(subject)),
    "sign": lambda rows, subject: replace(found := rows.number(subject), units=np.sign(found.units), scale=0),
    "mod": operators.remainder,
    "divide": partial(operators.divide, places=0),
    "coalesce": operators.coalesce,
    "nullif": operators.nullif,
    "decode": operators.decode,
    "greatest": partial(operators.extreme, "greater"),
    "least": partial(operators.extreme, "less"),
    "try": RecordValues.attempt,
    "error": lambda rows, *_: rows.checked(pa.nulls(len(rows)), rows.reached),
    "concat": lambda rows, *parts: special_forms.joined("replace", rows, _NOTHING, *parts),
    "concat_ws": partial(special_forms.joined, "skip"),
    "decimal": special_forms.decimal,
    **{
        name: special_forms.cast_call(to_integer, bits)
        for name, bits in {"smallint": 16, "int": 32, "bigint": 64}.items()
    },
    **{
        name: special_forms.cast_call(to_temporal, to)
        for name, to in {"date": DATE, "time": TIME, "timestamp": TIMESTAMP}.items()
    },
    "char": special_forms.char,
    "digits": special_forms.digits,
    "padded": special_forms.padded,
    "upper": partial(special_forms.change_case, "utf8_upper"),
    "lower": partial(special_forms.change_case, "utf8_lower"),
    "strip": lambda rows, text, side=_NOTHING, *characters: special_forms.trim(rows, side.name, text, *characters),
    "locate": lambda rows, sought, text, *start: call_function(rows, "strpos", text, sought, *start),
    "translate": special_forms.translate,
    "make_date": special_forms.make_date,
}
_HANDLERS: dict[type[exp.Expr], Handler] = {
    exp.Literal: _literal,
    exp.Null: lambda rows, _: pa.nulls(len(rows)),
    exp.Boolean: lambda rows, tree: to_arrow(np.full(len(rows), bool(tree.this))),
    exp.Column: _name,
    exp.Paren: lambda rows, tree: rows.value(tree.this),
    exp.Neg: lambda rows, tree: -rows.number(tree.this),
    exp.Add: operators.add,
    exp.Sub: operators.add,
    exp.Mul: lambda rows, tree: rows.number(tree.left) * rows.number(tree.right),
    exp.Div: lambda rows, tree: operators.divide(rows, tree.left, tree.right),
    exp.IntDiv: lambda rows, tree: operators.divide(rows, tree.left, tree.right, 0),
    exp.Mod: lambda rows, tree: operators.remainder(rows, tree.left, tree.right),
    exp.DPipe: lambda rows, tree: special_forms.joined("emit_null", rows, _NOTHING, tree.left, tree.right),
    **{kind: partial(operators.comparison, name) for kind, name in (_COMPARISONS | {exp.GTE: "greater_equal"}).items()},
    exp.NullSafeEQ: operators.is_same,
    exp.NullSafeNEQ: lambda rows, tree: pc.invert(operators.is_same(rows, tree)),
    exp.Between: operators.between,
    exp.In: operators.among,
    exp.Is: operators.is_,
    exp.Like: _keyword_call("like", "this", "expression"),
    exp.ILike: _keyword_call("ilike", "this", "expression"),
    exp.Not: lambda rows, tree: pc.invert(rows.condition(tree.this)),
    exp.And: operators.both,
    exp.Or: operators.either,
    exp.Case: operators.case,
    exp.If: lambda rows, tree: operators.first_that_holds(
        rows, [(tree.this, tree.args["true"])], tree.args.get("false")
    ),
    exp.Cast: special_forms.cast,
    exp.TryCast: special_forms.cast,
    exp.Anonymous: _call,
    exp.Trim: lambda rows, tree: special_forms.trim(
        rows, tree.text("position"), tree.this, *filter(None, [tree.expression])
    ),
    exp.Substring: _keyword_call("substr", "this", "start", "length"),
    exp.StrPosition: _keyword_call("strpos", "this", "substr"),
    exp.Extract: lambda rows, tree: call_function(rows, tree.this.name.lower(), tree.expression),
}
