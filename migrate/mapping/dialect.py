"""Parses rules in DuckDB's dialect, leaving every call as it was typed."""

import re
import sys
from collections.abc import Collection
from typing import Any, ClassVar

import sqlglot
from sqlglot import exp
from sqlglot.dialects.duckdb import DuckDB
from sqlglot.generator import Generator as PlainGenerator
from sqlglot.generators.duckdb import DuckDBGenerator
from sqlglot.parsers.duckdb import DuckDBParser
from sqlglot.tokenizer_core import Token, TokenType

from migrate.core import MigrateError
from migrate.mapping.numbering import NUMBERINGS
from migrate.mapping.quoting import STARTS_A_VALUE

MAX_RULE_CHARACTERS = 200_000
UNITS = ("YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE", "SECOND", "MICROSECOND")

_STACK_FRAMES = 20_000  # rules are parsed and translated by recursion, within their own stated limits
_KEYWORD_CALLS = ("CAST", "TRY_CAST", "EXTRACT", "TRIM", "SUBSTRING", "POSITION")
_DB2_CASTS = ("BIGINT", "CHAR", "DATE", "DEC", "DECIMAL", "INT", "INTEGER", "SMALLINT", "TIME", "TIMESTAMP", "VARCHAR")
_WORD_ARGUMENTS = {
    **dict.fromkeys(["param", *NUMBERINGS], 0),
    **dict.fromkeys(["strip", "char", "varchar"], 1),
}
_NEED_NO_BRACKETS = (
    *(exp.Column, exp.Literal, exp.Null, exp.Boolean, exp.Paren, exp.Anonymous, exp.Cast, exp.Case, exp.Array),
    *(exp.Lambda, exp.PropertyEQ, exp.Star),
)
_PIECE = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)|'(?:[^']|'')*'|"(?:[^"]|"")*"|(?P<date>\d{4}-\d\d-\d\d\b)"""
    r"|(?P<now>current\s+(?:date|time|timestamp)\b)|(?P<word>[\w$#@§£¥]+)|!?~+\*?|\S",
    re.DOTALL | re.IGNORECASE,
)
_IBM_CHARACTER = re.compile("[$#@§£¥]")
_BEFORE_A_VALUE = frozenset(
    "( [ , . : + - * / % = < > | AND AS BETWEEN BY CASE CONCAT DISTINCT ELSE FROM HAVING ILIKE JOIN LIKE NOT ON OR "  # noqa: SIM905
    "QUALIFY SELECT THEN WHEN WHERE".split()
)
_KEYWORD_FOLLOWS = re.compile(r"\s*(\(|'|by\b)", re.IGNORECASE)
_CUT_BY_YAML = " YAML takes ` #` for the start of a comment: if the rule has one, put double quotes around all of it."


class RuleDialect(DuckDB):
    INDEX_OFFSET = 0  # or sqlglot would shift subscripts, and shift them back only where it knows their type

    class Tokenizer(DuckDB.Tokenizer):
        # To DuckDB all text types are one. Db2 pads a CHAR, and no VARCHAR.
        KEYWORDS: ClassVar[dict[str, TokenType]] = DuckDB.Tokenizer.KEYWORDS | {
            "CHAR": TokenType.CHAR,
            "CHARACTER": TokenType.CHAR,
        }

    class Parser(DuckDBParser):
        # sqlglot would rewrite calls that it knows, and change what some of them mean.
        FUNCTIONS: ClassVar[dict[str, Any]] = {}
        FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
            name: DuckDBParser.FUNCTION_PARSERS[name] for name in _KEYWORD_CALLS
        }
        # It would also drop the length of char(3).
        TYPE_CONVERTERS: ClassVar[dict[Any, Any]] = {
            kind: convert for kind, convert in DuckDBParser.TYPE_CONVERTERS.items() if kind != exp.DataType.Type.TEXT
        }

        def _warn_unsupported(self) -> None:
            """It would log a statement that it cannot read. The translator refuses every statement."""

        def _parse_types(self, check_func: bool = False, *arguments: Any, **options: Any) -> exp.Expr | None:
            """Db2's casts are calls. Trying each as a type first would double the work at each level of nesting."""
            is_call = check_func and bool(self._next) and self._next.token_type is TokenType.L_PAREN
            if is_call and self._curr.text.upper() in _DB2_CASTS:
                return None
            return super()._parse_types(check_func, *arguments, **options)

        def _parse_factor(self, parse_mod: bool = True) -> exp.Expr | None:
            """Db2's labelled durations: DUE + 1 MONTH."""
            added = bool(self._prev) and self._prev.token_type in (TokenType.PLUS, TokenType.DASH)
            factor = super()._parse_factor(parse_mod=parse_mod)
            if added and factor and self._match_texts({*UNITS, *(f"{unit}S" for unit in UNITS)}):
                return exp.Interval(this=factor, unit=exp.var(self._prev.text.upper()))
            return factor

    class Generator(DuckDBGenerator):
        # DuckDB's generator would drop or rewrite these, for the sake of SQL from other dialects.
        MULTI_ARG_DISTINCT = True
        TYPE_MAPPING: ClassVar[dict[Any, str]] = DuckDBGenerator.TYPE_MAPPING | {exp.DataType.Type.CHAR: "CHAR"}
        bracket_sql = PlainGenerator.bracket_sql
        join_sql = PlainGenerator.join_sql

        def ignorenulls_sql(self, expression: exp.IgnoreNulls) -> str:
            inner = self.sql(expression, "this")
            is_argument = isinstance(expression.parent, exp.Anonymous)
            return f"{inner} IGNORE NULLS" if is_argument else f"{inner.removesuffix(')')} IGNORE NULLS)"

        def respectnulls_sql(self, expression: exp.RespectNulls) -> str:
            return self.sql(expression, "this")


DIALECT = RuleDialect(version="2.0")
_KEYWORDS = {"IF", "INTERVAL", "LAMBDA", "MAP", "UNION", "USER"} | {
    word.split()[0] for word, kind in DuckDB.Tokenizer.KEYWORDS.items() if kind not in DuckDBParser.TYPE_TOKENS
}


def parse(text: str, names: Collection[str] = ()) -> exp.Expr:
    """One expression or query. `names` are the upper-case column names, which may be keywords."""
    if len(text) > MAX_RULE_CHARACTERS:
        raise MigrateError(f"is longer than {MAX_RULE_CHARACTERS:,} characters. Put long lists in a lookup table.")
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _STACK_FRAMES))
    prepared = _prepared(text, names)
    try:
        trees = [tree for tree in DIALECT.parser().parse(_tokens(prepared), prepared) if tree is not None]
    except sqlglot.ParseError as error:
        found = error.errors[0] if error.errors else {}
        near = f" near `{found['highlight']}`" if found.get("highlight") else ""
        cut = _CUT_BY_YAML if not found.get("end_context", "").strip() else ""
        cut = " Write several rules as a list: [A, B]." if found.get("highlight") == "," and "(" not in text else cut
        raise MigrateError(f"is not valid SQL{near}. Check its brackets, commas and keywords.{cut}") from None
    except RecursionError:
        raise MigrateError("has brackets nested too deeply. Name parts of it with `let`.") from None
    except (AttributeError, IndexError, TypeError, ValueError):  # how sqlglot fails on some malformed text
        raise MigrateError("is not valid SQL. Check its brackets, commas and keywords.") from None
    if not trees:
        raise MigrateError(f"is empty. Write a rule, or {{value: ''}} for blanks.{_CUT_BY_YAML}")
    if len(trees) > 1 or isinstance(trees[0], exp.Alias | exp.Block):
        raise MigrateError("is not one expression. An operator may be missing; for constant text write {value: ...}.")
    return trees[0]


def _tokens(text: str) -> list[Token]:
    try:
        tokens = DIALECT.tokenize(text)
    except sqlglot.TokenError:
        raise MigrateError(f"is not valid SQL: a quote or a comment is never closed.{_CUT_BY_YAML}") from None
    if tokens and tokens[0].token_type in DIALECT.tokenizer_class.COMMANDS:
        raise MigrateError(f"starts with {tokens[0].text}, so it is a statement. Only expressions and SELECT can run.")
    return tokens


def _prepared(text: str, names: Collection[str]) -> str:
    """Quotes the names that the parser would misread, and respells what Db2 spells differently."""
    before = "("

    def respell(found: re.Match[str]) -> str:
        nonlocal before
        piece, word, after = found[0], found[0].upper(), found.end()
        if found["comment"]:
            return piece
        _refuse_misleading(found)
        is_value = before in _BEFORE_A_VALUE and (before, word) not in (("*", "FROM"), ("DISTINCT", "FROM"))
        is_dotted = before == "." or text.startswith(".", after)
        is_name = word in names and is_value and word not in STARTS_A_VALUE and not _KEYWORD_FOLLOWS.match(text, after)
        if found["now"]:
            piece = "_".join(word.split())
        elif found["word"] and (_IBM_CHARACTER.search(word) or (word in _KEYWORDS and (is_dotted or is_name))):
            piece = word = f'"{piece}"'
        elif word == "CONCAT" and not is_value and not text.startswith("(", after):
            piece = "||"
        before = word
        return piece

    return _PIECE.sub(respell, text)


def _refuse_misleading(found: re.Match[str]) -> None:
    piece = found[0]
    if found["date"]:
        raise MigrateError(f"{piece} without quotes is a subtraction. Write date '{piece}'.")
    if piece in ("~", "!~", "~*", "!~*"):
        raise MigrateError(f"`{piece}` is unclear. Write regexp_full_match(), or regexp_matches() for part of a text.")
    if piece in "‘’“”–—−":
        raise MigrateError(f"has {piece}, as a word processor writes it. SQL needs plain quotes and a plain minus.")
    is_hex_text = piece in ("x", "X") and found.string.startswith("'", found.end())
    if is_hex_text or re.fullmatch("0[xX][0-9a-fA-F]+|0[bB][01]+", piece):
        raise MigrateError(
            "has a hexadecimal constant, which depends on a code page. Write chr(N), or ebcdic(X) = unhex('C1')."
        )


def as_operand(tree: exp.Expr) -> exp.Expr:
    """So that it can stand inside any other expression."""
    return tree if isinstance(tree, _NEED_NO_BRACKETS) else exp.Paren(this=tree)


def is_total(tree: exp.Expr) -> bool:
    called = tree.this if isinstance(tree, exp.Filter) else tree
    return isinstance(called, exp.Anonymous) and called.name.lower() in ("count", "sum")


def positional_arguments(call: exp.Expr) -> list[exp.Expr]:
    return [each for each in call.expressions if not isinstance(each, exp.PropertyEQ)]


def named_arguments(call: exp.Expr) -> dict[str, exp.Expr]:
    """Those that are written as NAME := VALUE, by lower-case name."""
    return {each.name.lower(): each.expression for each in call.expressions if isinstance(each, exp.PropertyEQ)}


def value_arguments(call: exp.Anonymous) -> list[exp.Expr]:
    """Without those that are words of the call's own, as in strip(NAME, BOTH) and line_number(group)."""
    word_at = _WORD_ARGUMENTS.get(call.name.lower())
    return [each for at, each in enumerate(call.expressions) if at != word_at or not isinstance(each, exp.Column)]


def render(tree: exp.Expr) -> str:
    unsupported = sqlglot.ErrorLevel.IGNORE
    return DIALECT.generator(comments=False, normalize_functions="lower", unsupported_level=unsupported).generate(tree)


def canonical_text(tree: exp.Expr) -> str:
    """What tells rules apart. Spacing and the letter case of names do not count. That of constant text does."""

    def in_capitals(part: exp.Expr) -> exp.Expr:
        if isinstance(part, exp.Identifier):
            return exp.Identifier(this=part.name.upper(), quoted=not part.name.isidentifier())
        return exp.Var(this=part.name.upper()) if isinstance(part, exp.Var) else part

    return render(tree.transform(in_capitals))


def quote(tree: exp.Expr) -> str:
    """A part of a rule, for a message."""
    text = render(tree)
    return text if len(text) <= 80 else f"{text[:77]}..."
