"""Names that a rule can use."""

import re
from collections.abc import Collection
from itertools import count

from sqlglot.dialects.duckdb import DuckDB

from migrate.functions import fold
from migrate.mapping import name_in_rule


def source_name(name: str, taken: Collection[str] = (), longest: int = 60) -> str:
    """Of capitals, digits and _, and not among `taken`, which are in capitals."""
    name = re.sub("[^A-Z0-9_]", "_", fold(name))
    name = name if re.match("[A-Z_]", name) else f"T_{name}"
    suffixes = (f"_{number}" * (number > 1) for number in count(1))
    return next(each for suffix in suffixes if (each := name[: longest - len(suffix)] + suffix) not in taken)


def in_rule(name: str) -> str:
    """In quotes, if it is a keyword or has odd characters."""
    is_keyword = name.lower() in DuckDB.Generator.RESERVED_KEYWORDS or name.upper() in DuckDB.Tokenizer.KEYWORDS
    return name_in_rule(name, is_keyword=is_keyword)


def qualified(owner: str, name: str) -> str:
    return f"{in_rule(owner)}.{in_rule(name)}"


def column_in_rule(source: str, name: str, *, is_ambiguous: bool = False) -> str:
    """A name in quotes has its source before it, so that the rule does not start with a quote."""
    is_plain = in_rule(name) == name and name.upper() != source.upper() and not is_ambiguous
    return name if is_plain else qualified(source, name)
