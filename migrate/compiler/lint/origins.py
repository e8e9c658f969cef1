"""Follows a rule, as it was typed, back to the values that it passes on.

The compiled SQL will not do for this: its guards make NULLs that no written row ever has.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from migrate.compiler.lint.job import LoadedJob
from migrate.core import MigrateError
from migrate.functions import Family, Function, Length, Nulls, Sign, Type, of_column
from migrate.layout import (
    DBCS,
    GRAPHIC_KINDS,
    TEMPORAL_KINDS,
    TEXT_KINDS,
    UTF8,
    Column,
    DoubleBytePage,
    Field,
    Schema,
    code_page,
)
from migrate.mapping import (
    ColumnReference,
    ItemReference,
    LetReference,
    LookupReference,
    Macro,
    MemberReference,
    ResolvedEntry,
    ResolvedRule,
    quote,
)
from migrate.sources import FixedSource

_UNDECLARED = Function(name="", nulls=Nulls.UNKNOWN)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod)


@dataclass(frozen=True)
class ValueOrigin:
    """A column, or the part of a rule that makes a NULL, with what is left of it in the rule's value."""

    name: str
    length: int = 0
    whole_digits: int = 0
    negative: bool = False
    null: bool = False
    double_bytes: int = 0  # how many double-byte characters it can hold


@dataclass(frozen=True)
class _TestedRule:
    rule: ResolvedRule
    # Names that a condition looks at first. It is trusted to deal with NULL and, if it asks how large, with the sign.
    tested: frozenset[str] = frozenset()
    bounded: frozenset[str] = frozenset()

    def testing(self, tests: list[exp.Expr]) -> Self:
        bounds = [test for test in tests if not isinstance(test, exp.Is | exp.NEQ)]
        return replace(self, tested=self.tested | _names_in(tests), bounded=self.bounded | _names_in(bounds))


class ValueOrigins:
    def __init__(self, job: LoadedJob) -> None:
        self._symbols, self._label, sources = job.symbols, job.mapping.label, job.sources
        self._fields = {(name, field.name): field for name, each in sources.items() for field in each.declared_fields}
        self._encodings = {
            name: each.layout.encoding for name, each in sources.items() if isinstance(each, FixedSource)
        }
        self._tests: dict[ResolvedEntry, list[exp.Expr]] = defaultdict(list)
        for rule in job.mapping.rules():
            if rule.role in ("where", "check") and rule.tree:
                self._tests[_row_giver(rule.entry)] += _value_tests(rule.tree)
        self._known: dict[ResolvedRule, list[ValueOrigin]] = {}

    def of(self, rule: ResolvedRule) -> list[ValueOrigin]:
        if rule not in self._known:
            within = _TestedRule(rule).testing([test for entry in rule.entry.chain() for test in self._tests[entry]])
            self._known[rule] = list(dict.fromkeys(self._follow(rule.tree, within))) if rule.tree else []
        return self._known[rule]

    def _follow(self, tree: exp.Expr, within: _TestedRule) -> Iterator[ValueOrigin]:
        if isinstance(tree, exp.Column):
            null, negative = (tree.name.upper() not in names for names in (within.tested, within.bounded))
            for origin in self._named(tree, within.rule):
                yield replace(origin, negative=origin.negative and negative, null=origin.null and null)
        elif isinstance(tree, exp.Null):
            yield ValueOrigin("the rule", null=True)
        elif isinstance(tree, exp.Case | exp.If):
            yield from self._branches(tree, within)
        elif isinstance(tree, exp.Anonymous):
            yield from self._call(tree, within)
        elif isinstance(tree, exp.Paren | exp.Cast | exp.Trim):
            yield from self._follow(tree.this, within)
            if isinstance(tree, exp.TryCast):
                yield ValueOrigin(quote(tree), null=True)
        elif isinstance(tree, (*_ARITHMETIC, exp.Neg, exp.DPipe, exp.Array)):
            for part in tree.iter_expressions():
                yield from self._follow(part, within)

    def _branches(self, tree: exp.Case | exp.If, within: _TestedRule) -> Iterator[ValueOrigin]:
        branches = tree.args.get("ifs") or [tree]
        inside = within.testing([test for branch in branches for test in _value_tests(branch.this)])
        for branch in branches:
            yield from self._follow(branch.args["true"], inside)
        if otherwise := tree.args.get("default") or tree.args.get("false"):
            yield from self._follow(otherwise, inside)
        else:
            yield ValueOrigin("a `case` with no `else`", null=True)

    def _call(self, tree: exp.Anonymous, within: _TestedRule) -> Iterator[ValueOrigin]:
        meaning, arguments = within.rule.meaning(tree), tree.expressions
        function = self._symbols.function_of(tree) or _UNDECLARED
        if isinstance(meaning, Macro):
            yield from self._follow(meaning.written_out(tree), within)
        elif isinstance(meaning, LookupReference):
            yield self._column(meaning.schema, meaning.column)
        elif function.nulls is Nulls.FIRST_KNOWN:
            for argument in arguments:
                last = argument is arguments[-1]
                yield from (replace(each, null=each.null and last) for each in self._follow(argument, within))
        elif arguments:
            yield from (_through(function, origin) for origin in self._follow(arguments[0], within))
            may_be_empty = not _names_in(arguments[:1]) <= within.tested
            null = function.nulls is Nulls.MADE or (function.nulls is Nulls.FOR_EMPTY and may_be_empty)
            sizes = function.stated_length, function.stated_digits
            if (own := ValueOrigin(quote(tree), *sizes, function.sign is Sign.EITHER, null)) != ValueOrigin(own.name):
                yield own

    def _named(self, column: exp.Column, rule: ResolvedRule) -> list[ValueOrigin]:
        match rule.meaning(column):
            case ColumnReference(_, schema, stored):
                return [self._column(schema, stored)]
            case MemberReference(_, LookupReference(schema, stored)):
                return [self._column(schema, stored)]
            case ItemReference(entry) if entry.each:
                return [replace(origin, null=False) for origin in self.of(entry.each)]
            case LetReference() as let:
                return self.of(let.rule)
        return []

    def _column(self, schema: Schema, column: Column) -> ValueOrigin:
        """A key is taken to be positive, though most are declared with a sign."""
        field, is_key, of = self._fields.get((schema.name, column.name)), column.name in schema.key, of_column(column)
        null = field is not None and (field.nullable or field.kind in TEMPORAL_KINDS or bool(field.needs or field.when))
        negative = of.exact and (field is None or field.has_sign)
        double_bytes = _double_bytes(field, self._encodings.get(schema.name)) if field else 0
        name = f"{schema.name}.{self._label(schema.name, column.name)}"
        return ValueOrigin(
            name, _length(of), of.whole_digits, negative and not is_key, null and not is_key, double_bytes
        )


def _through(function: Function, origin: ValueOrigin) -> ValueOrigin:
    """What is left of a function's first argument in its result."""
    number = origin if function.sign is Sign.OF_ARGUMENT else ValueOrigin(origin.name)
    length = origin.length if function.keeps_length else 0
    double_bytes = origin.double_bytes if length and function.length is not Length.LIKE_ARGUMENT_IN_ASCII else 0
    null = origin.null and function.nulls in (Nulls.PASSED_ON, Nulls.FOR_EMPTY)
    return replace(number, length=length, double_bytes=double_bytes, null=null)


def _row_giver(entry: ResolvedEntry) -> ResolvedEntry:
    """An entry with no rows of its own has those of the entry around it, so its checks hold for all of them."""
    has_own_rows = entry.schema or entry.each or entry.where
    return entry if has_own_rows or entry.parent is None else _row_giver(entry.parent)


def _double_bytes(field: Field, record_encoding: str | None) -> int:
    if field.kind in GRAPHIC_KINDS:
        return field.size
    try:
        page = code_page(field.encoding if field.encoding not in (None, DBCS) else record_encoding or UTF8)
    except MigrateError:  # only a driver can read it
        return 0
    return field.size // 2 - page.ebcdic if field.kind in TEXT_KINDS and isinstance(page, DoubleBytePage) else 0


def _length(of: Type) -> int:
    return (of.length or 0) if of.family is Family.TEXT else 0


def _value_tests(condition: exp.Expr) -> list[exp.Expr]:
    """The parts of a condition that can rule out NULL, zero or a negative value."""
    tests = condition.find_all(exp.Is, exp.Between, exp.In, exp.EQ, exp.NEQ, exp.GT, exp.GTE, exp.LT, exp.LTE)
    return [test for test in tests if any(not isinstance(part, exp.Column) for part in test.iter_expressions())]


def _names_in(trees: list[exp.Expr]) -> set[str]:
    return {column.name.upper() for tree in trees for column in tree.find_all(exp.Column)}
