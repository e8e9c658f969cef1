"""Expressions that cannot be taken apart into steps: those in a lambda or a query."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import duckdb
from sqlglot import exp

from migrate.compiler.expressions.casts import shown_if
from migrate.compiler.expressions.values import ExpressionContext, Value, call, cast, sql, tree_of
from migrate.core import MigrateError
from migrate.database import first_line
from migrate.functions import ColumnFunction, Family, Type, list_of
from migrate.mapping import quote, render

SEPARATOR = "\x1f"  # between the three parts of a failure's note: the value, the reason, and the row if it is known
BEYOND_TRY = "beyond_try"  # marks SQL that DuckDB's TRY refuses, such as an aggregate

_MAX_REPEATED_PARTS = 3_000
_THROWN = re.compile("«(.*)»", re.DOTALL)
_NEED_A_RULE = ("lookup", "count", "sum")


@dataclass(frozen=True)
class InlineFailure:
    found: exp.Expr  # text where the row fails, else NULL: the value to quote or, with no reason, the whole note
    reason: str | None = None
    guards: tuple[exp.Expr, ...] = ()

    @property
    def guarded(self) -> exp.Expr:
        return sql("case when g then f end", g=exp.and_(*self.guards), f=self.found) if self.guards else self.found

    @property
    def note(self) -> exp.Expr:
        rest = f"{SEPARATOR}{self.reason}{SEPARATOR}"
        return self.guarded if self.reason is None else sql("f || rest", f=self.guarded, rest=rest)


def first_note(failures: list[InlineFailure]) -> exp.Expr:
    return call("coalesce", *(failure.note for failure in dict.fromkeys(failures)))


def throwing(failures: list[InlineFailure]) -> exp.Expr:
    """NULL, unless there is a failure. A cast throws here, because TRY refuses error(). Its message carries ours."""
    return sql("cast('«' || note || '»' as boolean)", note=first_note(failures))


def or_throw(value: Value, failures: list[InlineFailure]) -> Value:
    tree = sql("case when t then null else v end", t=throwing(failures), v=value) if failures else value.tree
    return Value(tree, value.type)


def explain(error: Exception) -> str:
    if not (found := _THROWN.search(str(error).split("\nLINE ")[0])) or found[1].count(SEPARATOR) < 2:
        return first_line(error)
    value, reason, row = found[1].rsplit(SEPARATOR, 2)
    return f"{reason} ({value}, in {row})" if row else f"{value} {reason}".strip()


class InlineContext(ExpressionContext):
    """A failure throws, unless it is being collected."""

    def __init__(self) -> None:
        self._failures: list[InlineFailure] | None = None
        self._guards: tuple[exp.Expr, ...] = ()

    @contextmanager
    def _failing_into(self, failures: list[InlineFailure] | None) -> Iterator[None]:
        outer = self._failures, self._guards
        self._failures, self._guards = failures, ()
        try:
            yield
        finally:
            self._failures, self._guards = outer

    def collected(self, translate: Callable[[], Value]) -> tuple[Value, list[InlineFailure]]:
        failures: list[InlineFailure] = []
        with self._failing_into(failures):
            return translate(), failures

    def strictly(self, translate: Callable[[], Value]) -> Value:
        with self._failing_into(None):
            return translate()

    def failing(self, value: Value, failures: list[InlineFailure]) -> Value:
        if self._failures is None:
            return or_throw(value, failures)
        self._failures += [replace(failure, guards=(*self._guards, *failure.guards)) for failure in failures]
        return value

    def keep(self, value: Value) -> Value:
        if next(islice(value.tree.walk(), _MAX_REPEATED_PARTS, None), None):
            raise MigrateError(
                "nests too many functions for a query or a lambda. Work it out in steps: WITH, or `let`."
            )
        return value

    def check(self, value: Value, fails: exp.Expr, reason: str, shown: Value) -> Value:
        return self.failing(value, [InlineFailure(shown_if(fails, shown), reason)])

    @contextmanager
    def only_when(self, condition: exp.Expr) -> Iterator[None]:
        outer, self._guards = self._guards, (*self._guards, tree_of(condition))
        try:
            yield
        finally:
            self._guards = outer

    def attempt(self, translate: Callable[[], Value]) -> Value:
        value, failures = self.collected(translate)
        tree = sql("case when f is null then v end", f=first_note(failures), v=value) if failures else value.tree
        refused = any(node.meta_get(BEYOND_TRY) for node in tree.walk())
        return Value(tree if refused else call("try", tree), value.type)

    def apply(self, function: ColumnFunction, arguments: list[Value], table: str | None) -> Value:
        raise MigrateError(
            f"{function.name}() cannot be used in a lambda or a query. Call it in a rule, or use `each`."
        )


class ConstantContext(InlineContext):
    """For what must be known before any row is read. `why` says so to the user."""

    def __init__(self, database: duckdb.DuckDBPyConnection, why: str) -> None:
        super().__init__()
        self.database, self.why = database, why

    def name(self, column: exp.Column) -> Value:
        raise MigrateError(f"reads {quote(column)}, but {self.why}.")

    def special(self, tree: exp.Expr) -> Value | None:
        if isinstance(tree, exp.Anonymous) and tree.name.lower() in _NEED_A_RULE:
            raise MigrateError(f"reads `{quote(tree)}`, but {self.why}.")
        return None

    def duckdb_type(self, tree: exp.Expr) -> Any:
        return self.database.sql(f"SELECT {render(call('try', tree))}").types[0]

    def evaluate(self, value: Value) -> Any:
        try:
            return self.database.sql(f"SELECT {render(value.tree)}").fetchall()[0][0]
        except duckdb.Error as error:
            raise MigrateError(f"fails: {explain(error)}.") from None


class LambdaContext(InlineContext):
    def __init__(self, outer: ExpressionContext, variables: dict[str, Type]) -> None:
        super().__init__()
        self.outer = outer
        self.depth: int = outer.depth + 1 if isinstance(outer, LambdaContext) else 0
        self.variables = {
            name.upper(): Value(exp.column(f"item_{self.depth}_{place}"), of)
            for place, (name, of) in enumerate(variables.items())
        }

    def with_variables(self, body: exp.Expr) -> exp.Expr:
        """sqlglot parses a lambda's variables as bare identifiers. Make columns of them."""
        holder = exp.Paren(this=body.copy())
        for word in list(holder.find_all(exp.Identifier)):
            is_member = isinstance(word.parent, exp.Dot) and word.arg_key == "expression"
            is_label = isinstance(word.parent, exp.Column | exp.Lambda) and word.arg_key != "this"
            is_name = isinstance(word.parent, exp.Column | exp.PropertyEQ) and word.arg_key == "this"
            if word.name.upper() in self.variables and not (is_member or is_label or is_name):
                word.replace(exp.Column(this=word.copy()))
        return holder

    def as_lambda(self, body: exp.Expr) -> exp.Expr:
        names = [exp.to_identifier(value.tree.name) for value in self.variables.values()]
        return exp.Lambda(this=tree_of(body), expressions=names, colon=True)

    def name(self, column: exp.Column) -> Value:
        if not column.table and column.name.upper() in self.variables:
            return self.variables[column.name.upper()]
        return self.outer.name(column)

    def special(self, tree: exp.Expr) -> Value | None:
        if isinstance(tree, exp.Anonymous) and tree.name.lower() in _NEED_A_RULE:
            raise MigrateError(f"`{quote(tree)}` cannot stand in a lambda. Name it with `let`, or use `each`.")
        return self.outer.special(tree) if isinstance(tree, exp.Anonymous) and not tree.expressions else None

    def duckdb_type(self, tree: exp.Expr) -> Any:
        for value in self.variables.values():
            bound = exp.Lambda(this=tree_of(tree), expressions=[exp.to_identifier(value.tree.name)], colon=True)
            items = list_of(value.type) if value.type.family is not Family.NULL else "VARCHAR[]"
            tree = call("list_extract", call("list_transform", cast(exp.Array(), items), bound), 1)
        return self.outer.duckdb_type(tree)
