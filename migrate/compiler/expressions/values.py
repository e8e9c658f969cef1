"""Typed SQL, and the means to put pieces of it together."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from sqlglot import exp

from migrate.functions import ColumnFunction, Family, Traits, Type
from migrate.mapping import as_operand, parse

_template = cache(parse)


@dataclass(frozen=True)
class Value:
    tree: exp.Expr
    type: Type

    @property
    def literal(self) -> str | None:
        """The text of a constant text or number."""
        if isinstance(self.tree, exp.Neg) and isinstance(self.tree.this, exp.Literal):
            return f"-{self.tree.this.name}"
        return self.tree.name if isinstance(self.tree, exp.Literal) else None

    @property
    def trivial(self) -> bool:
        """Cheap to repeat, and unable to fail."""
        return self.literal is not None or isinstance(self.tree, exp.Column | exp.Null | exp.Boolean)

    def having(self, traits: Traits) -> "Value":
        return self if self.type.family is Family.NULL else Value(self.tree, replace(self.type, traits=traits))


Piece = Value | exp.Expr | int | str


def tree_of(piece: Piece) -> exp.Expr:
    """SQL that can stand inside any other expression. Python text becomes a text constant."""
    if isinstance(piece, str):
        return exp.Literal.string(piece)
    if isinstance(piece, int):
        piece = exp.Literal.number(piece)
    if isinstance(piece, Value):
        # A value's SQL is never edited, so its first use needs no copy. Copies would be most of the work of compiling.
        tree = piece.tree if piece.tree.parent is None else piece.tree.copy()
    else:
        tree = piece.copy()
    return as_operand(tree)


def sql(template: str, /, **pieces: Piece) -> exp.Expr:
    """The template, which is our own SQL, with each named piece in the place of that name."""
    holder = exp.Paren(this=_template(template).copy())
    for column in list(holder.find_all(exp.Column)):
        if column.name in pieces:
            column.replace(tree_of(pieces[column.name]))
    tree: exp.Expr = holder.this.pop()
    return tree


def call(name: str, *arguments: Piece) -> exp.Expr:
    return exp.Anonymous(this=name, expressions=[tree_of(argument) for argument in arguments])


def cast(piece: Piece, to: Type | str, *, attempt: bool = False) -> exp.Expr:
    sql_type = exp.DataType(this=exp.DataType.Type.USERDEFINED, kind=to if isinstance(to, str) else to.sql)
    return (exp.TryCast if attempt else exp.Cast)(this=tree_of(piece), to=sql_type)


def widen(value: Value, to: Type) -> Value:
    """The value as a type that holds all of its own."""
    # DuckDB types a whole-number constant as INTEGER, which would overflow sooner.
    same = value.type.sql == to.sql and value.type.family is not Family.NULL and not (to.exact and value.literal)
    return Value(value.tree if same or to.family is Family.NULL else cast(value, to), to)


class ExpressionContext(ABC):
    """Where an expression stands. It decides what names mean, and what a failure does."""

    def target_encoding(self) -> str | None:
        """That in which the value will be written, if there is just one."""
        return None

    @abstractmethod
    def name(self, column: exp.Column) -> Value: ...

    @abstractmethod
    def special(self, tree: exp.Expr) -> Value | None:
        """The value of something that only this context understands, such as a lookup or an aggregate."""

    @abstractmethod
    def duckdb_type(self, tree: exp.Expr) -> Any:
        """The type that DuckDB gives the SQL. Raises duckdb.Error if it makes no sense of it."""

    @abstractmethod
    def keep(self, value: Value) -> Value:
        """The value in a form that may be repeated."""

    @abstractmethod
    def check(self, value: Value, fails: exp.Expr, reason: str, shown: Value) -> Value:
        """The value, failing for the rows where `fails` is true. A reject quotes `shown`."""

    @abstractmethod
    def only_when(self, condition: exp.Expr) -> AbstractContextManager[None]:
        """What is translated in the block counts only for rows where the condition is true."""

    @abstractmethod
    def attempt(self, translate: Callable[[], Value]) -> Value:
        """The value, or NULL for the rows where any part of it fails."""

    @abstractmethod
    def apply(self, function: ColumnFunction, arguments: list[Value], table: str | None) -> Value: ...
