"""Limits on WITH RECURSIVE, which DuckDB would let run for ever. Sequences count, and throw at their ends."""

import re

import duckdb
from sqlglot import exp

from migrate.rules.sql.dialect import parse

MAX_ROUNDS = 100_000
MAX_ROWS = 10_000_000
MAX_ROWS_PER_ROW_READ = 100  # where that allows more


def counting(table: str) -> exp.Where:
    """For the recursive part of `table`, which is a name of ours. DuckDB evaluates the subquery once in each round."""
    return exp.Where(this=parse(f"(select nextval('rounds') + count(*) from {table}) > 0 and nextval('made_rows') > 0"))


def limit_recursion(database: duckdb.DuckDBPyConnection, rows_read: int = 0) -> None:
    database.execute(f"CREATE TEMP SEQUENCE rounds MAXVALUE {MAX_ROUNDS}")
    database.execute(f"CREATE TEMP SEQUENCE made_rows MAXVALUE {max(MAX_ROWS, MAX_ROWS_PER_ROW_READ * rows_read)}")


def passed_limit(error: Exception) -> str | None:
    """What to tell the user, if the error is that of a limit."""
    if not (found := re.search(r'maximum value of sequence "(?:made_)?(rounds|rows)" \((\d+)\)', str(error))):
        return None
    return (
        f"WITH RECURSIVE has not ended after {int(found[2]):,} {found[1]}."
        " End it with a `where`, and check whether rows refer to each other in a circle"
    )
