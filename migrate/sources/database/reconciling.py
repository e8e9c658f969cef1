"""Proves that a copy is the table: by counts, by the server's signs of change, and by a checksum of all values."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Self

from migrate.codec import Rows, pack
from migrate.database import CatalogTable, ColumnBinding, Connection, Product
from migrate.sources.database.ranges import Range

if TYPE_CHECKING:
    import duckdb

_COUNTS_A_QUERY = 200


@dataclass
class RangeTotals:
    """What was read of one range, or of a query."""

    checksum: int | None = None  # None where it is not needed
    rows: int = 0
    nulls: Counter[str] = field(default_factory=Counter)  # without the damaged values

    @classmethod
    def of(cls, batches: Iterable[Rows]) -> Self:
        totals = cls(checksum=0)
        deque(totals.counting(batches), maxlen=0)
        return totals

    def counting(self, batches: Iterable[Rows]) -> Iterator[Rows]:
        for rows in batches:
            self.rows += len(rows)
            self.nulls.update({name: rows.values[name].null_count for name in rows.values.schema.names})
            self.nulls.subtract(rows.damage["column"].to_pylist())
            if self.checksum is not None:
                self.checksum += checksum(rows)
            yield rows

    def difference(self, later: "RangeTotals") -> str:
        if later.rows != self.rows:
            return f"it had {self.rows:,} rows and has {later.rows:,}"
        return "" if later.checksum == self.checksum else "a second reading gave other values"


def checksum(rows: Rows) -> int:
    """The sum of a hash of each row with its damage, so neither the order of rows nor the size of batches matters."""
    packed = pack(rows)
    names = [f"C{number}" for number in range(packed.num_columns)]
    # As text, since DuckDB's own hash of a long decimal is the same for 0 and -1.
    values = ", ".join(f"CAST({name} AS VARCHAR)" for name in names)
    with _hashing_database().cursor() as cursor:
        [(total,)] = cursor.from_arrow(packed.rename_columns(names)).aggregate(f"SUM(hash(hash({values})))").fetchall()
    return int(total or 0)


@cache
def _hashing_database() -> "duckdb.DuckDBPyConnection":
    import duckdb

    return duckdb.connect(config={"threads": 1})


def row_stamp(connection: Connection, table: CatalogTable, name: str) -> str:
    """PostgreSQL gives each row the number of the transaction that last wrote it. A foreign table's rows have none."""
    if connection.product is not Product.POSTGRESQL or table.is_view:
        return ""
    number = "CAST(CAST(T.xmin AS TEXT) AS BIGINT)"
    foreign = "T.tableoid IN (SELECT ftrelid FROM pg_catalog.pg_foreign_table)"
    stamp = f"CASE WHEN BOOL_OR({foreign}) THEN '' ELSE CAST(COALESCE(SUM({number}), 0) AS TEXT) END"
    found = connection.records_if_allowed(f"SELECT {stamp} AS STAMP FROM {name} T")
    return (found[0]["STAMP"] or "") if found else ""


def write_counter(connection: Connection, table: CatalogTable) -> str | None:
    """H2 counts the writes to its own tables, but only since it opened the database."""
    if connection.product is not Product.H2 or table.is_view:
        return None
    sql = (
        "SELECT LAST_MODIFICATION FROM INFORMATION_SCHEMA.TABLES"
        " WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND TABLE_CLASS LIKE '%.MVTable'"
    )
    found = connection.records_if_allowed(sql, [table.schema or "", table.name])
    return found[0]["LAST_MODIFICATION"] if found else None


def false_nulls(
    connection: Connection, name: str, piece: Range, bindings: Sequence[ColumnBinding], totals: RangeTotals
) -> list[str]:
    differences = []
    for first in range(0, len(bindings), _COUNTS_A_QUERY):
        some = bindings[first : first + _COUNTS_A_QUERY]
        selected = ", ".join(
            f"SUM(CASE WHEN {connection.quoted(binding.column.name)} IS NULL THEN 1 ELSE 0 END) AS N{number}"
            for number, binding in enumerate(some)
        )
        found = connection.records(f"SELECT {selected} FROM {name} T{piece.condition()}", piece.parameters)[0]
        for binding, counted in zip(some, found.values(), strict=True):
            if (theirs := int(counted or 0)) != (ours := totals.nulls[binding.field.name]):
                differences.append(f"{binding.field.name} has {theirs} NULLs on the server and {ours} in the copy")
    return differences
