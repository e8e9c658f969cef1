"""A user's query, as the table of another SELECT."""

from collections.abc import Sequence
from itertools import accumulate

from sqlglot import exp, parse_one, tokenize
from sqlglot.errors import SqlglotError, TokenError
from sqlglot.optimizer.normalize_identifiers import normalize_identifiers
from sqlglot.tokenizer_core import Token, TokenType

_DIALECT = "oracle"  # the nearest that sqlglot has to Db2: names in upper case, with $, # and @

_NAME = "MIGRATE_ROWS"
_DEPTH = {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}
_LAST_CLAUSES = (
    ("FOR", "READ"),
    ("FOR", "FETCH"),
    ("OPTIMIZE", "FOR"),
    *(("WITH", level) for level in ("NC", "UR", "CS", "RS", "RR")),
)


def selecting_from(query: str, columns: Sequence[str], items: str, where: str = "") -> str:
    """In Db2 for i's SQL, which allows WITH only at the start. The rows keep the query's order."""
    tokens = _outside_parentheses(query)
    types = [token.token_type for token in tokens]
    start = tokens[types.index(TokenType.SELECT)].start if TokenType.SELECT in types else 0
    opening = f"{query[:start]}," if types[:1] == [TokenType.WITH] and start else "WITH"
    end = _start_of_last_clauses(query, tokens)
    return (
        f"{opening} {_NAME} ({', '.join(columns)}) AS ({query[start if opening != 'WITH' else 0 : end]}\n)"
        f" SELECT {items} FROM {_NAME} T{f' WHERE {where}' if where else ''}"
        f"{' ORDER BY ORDER OF T' if TokenType.ORDER_BY in types else ''} {query[end:]}"
    ).rstrip()


def parse_query(query: str) -> exp.Expr | None:
    """With its names as the host reads them. None where sqlglot does not know its syntax."""
    try:
        statement = query[: _start_of_last_clauses(query, _outside_parentheses(query))]
        return normalize_identifiers(parse_one(statement, _DIALECT), _DIALECT)
    except SqlglotError:
        return None


def _outside_parentheses(query: str) -> list[Token]:
    try:
        tokens = tokenize(query, _DIALECT)
    except TokenError:
        return []
    depths = accumulate(_DEPTH.get(token.token_type, 0) for token in tokens)
    return [token for token, depth in zip(tokens, depths, strict=True) if depth == 0]


def _start_of_last_clauses(query: str, tokens: Sequence[Token]) -> int:
    """FOR READ ONLY, OPTIMIZE FOR and WITH UR belong to a whole statement."""
    words = [query[token.start : token.end + 1].upper() for token in tokens]
    for at in range(1, len(words)):
        if tuple(words[at : at + 2]) in _LAST_CLAUSES:
            return tokens[at].start
    return len(query)
