"""A rule as it was written, with the value that each of its parts was translated to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sqlglot import exp

from migrate.compiler.expressions.values import Value, tree_of
from migrate.functions import Family, Function, Nulls, Traits
from migrate.mapping import render

AROUND_A_CALL = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
_CLOSED = (exp.Var, exp.Trim, exp.Substring, exp.Extract, exp.StrPosition, exp.If, *AROUND_A_CALL)  # need no brackets


def bare_call(tree: exp.Expr) -> exp.Expr:
    """Without OVER, FILTER and the like."""
    return bare_call(tree.this) if isinstance(tree, AROUND_A_CALL) else tree


def called_name(tree: exp.Expr) -> str:
    return call.name.lower() if isinstance(call := bare_call(tree), exp.Anonymous) else ""


@dataclass(frozen=True, eq=False)
class RulePart:
    tree: exp.Expr
    value: Value
    operands: Sequence["RulePart"] = ()  # in the order in which they were translated
    function: Function | None = None  # that it calls

    @cached_property
    def name(self) -> str:
        """Of the function that it calls, if any."""
        return called_name(self.tree)

    @property
    def nulls(self) -> Nulls:
        return self.function.nulls if self.function else Nulls.UNKNOWN

    @property
    def family(self) -> Family:
        return self.value.type.family

    @property
    def traits(self) -> Traits:
        return self.value.type.traits

    @property
    def text(self) -> str | None:
        """Of a constant text."""
        return self.value.literal if self.family is Family.TEXT else None

    @property
    def sql(self) -> str:
        """As it can stand beside an operator."""
        return render(self.tree if isinstance(self.tree, _CLOSED) else tree_of(self.tree))
