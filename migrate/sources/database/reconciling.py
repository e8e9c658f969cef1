"""Proves that a copy is the table: by counts, by the server's signs of change, and by totals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Context, Decimal

import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec.rows import Rows
from migrate.layout.fields import NUMBER_KINDS
from migrate.sources.database.link import Link, Product
from migrate.sources.database.ranges import Range
from migrate.sources.database.table import CatalogTable
from migrate.sources.database.wire import Wire

_EXACT = Context(prec=100)
_SUM_DIGITS = 31  # the most that every Db2 has
_MOST_DIGITS_SUMMED = 21
_TOTALS_A_QUERY = 200


@dataclass(frozen=True)
class Totals:
    """The columns that are checked, beyond the count of rows."""

    summed: tuple[Wire, ...]
    nulls_counted: tuple[Wire, ...]

    @classmethod
    def needed(cls, link: Link, wires: Sequence[Wire], has_stamp: bool) -> "Totals":
        """Sums stand in for a stamp of the last change. A real host is spared them: one damaged number fails a sum."""
        stamp_is_enough = has_stamp and link.product in (Product.IBM_I, Product.POSTGRESQL)
        numbers = [wire for wire in wires if wire.column.kind in NUMBER_KINDS and wire.column.sized]
        summed = [wire for wire in numbers if not stamp_is_enough and wire.column.field.size <= _MOST_DIGITS_SUMMED]
        return cls(tuple(summed), tuple(wire for wire in wires if link.hides_mapping_errors and wire.column.nullable))


@dataclass
class Tally:
    """What was read of one range."""

    rows: int = 0
    sums: dict[str, Decimal] = field(default_factory=dict)
    nulls: Counter[str] = field(default_factory=Counter)
    damaged: Counter[str] = field(default_factory=Counter)

    def count(self, rows: Rows, totals: Totals) -> None:
        self.rows += len(rows)
        self.damaged.update(rows.damage["column"].to_pylist())
        for wire in totals.nulls_counted:
            self.nulls[wire.field.name] += rows.values[wire.field.name].null_count
        for wire in totals.summed:
            name, values = wire.field.name, rows.values[wire.field.name]
            if wire.digits[0] > 12 and values.type == pa.int64():
                values = values.cast(pa.decimal128(20, 0))  # Arrow's whole sums wrap
            self.sums[name] = _EXACT.add(self.sums.get(name, 0), pc.sum(values).as_py() or 0)


def row_stamp(link: Link, name: str) -> str:
    """PostgreSQL gives each row the number of the transaction that last wrote it."""
    if link.product is not Product.POSTGRESQL:
        return ""
    found = link.records_if_allowed(f"SELECT SUM(CAST(CAST(T.xmin AS TEXT) AS BIGINT)) AS STAMP FROM {name} T")
    return (found[0]["STAMP"] or "0") if found else ""


def write_counter(link: Link, table: CatalogTable) -> str | None:
    """H2 counts a table's writes, but only since it started. While the count stands still, sums can add nothing."""
    if link.product is not Product.H2 or table.is_view:
        return None
    sql = "SELECT LAST_MODIFICATION FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?"
    found = link.records_if_allowed(sql, [table.schema or "", table.name])
    return found[0]["LAST_MODIFICATION"] if found else None


def changed_sums(link: Link, name: str, piece: Range, totals: Totals, tally: Tally) -> list[str]:
    wires = [wire for wire in totals.summed if not tally.damaged[wire.field.name]]
    differences = []
    for wire, theirs in zip(wires, _aggregate(link, name, piece, [_sum(link, wire) for wire in wires]), strict=True):
        if theirs != (ours := tally.sums.get(wire.field.name, Decimal(0))):
            differences.append(f"{wire.field.name} sums to {theirs:f} on the server and {ours:f} in the copy")
    return differences


def false_nulls(link: Link, name: str, piece: Range, totals: Totals, tally: Tally) -> list[str]:
    wires = totals.nulls_counted
    counts = [f"SUM(CASE WHEN {link.quoted(wire.column.name)} IS NULL THEN 1 ELSE 0 END)" for wire in wires]
    differences = []
    for wire, theirs in zip(wires, _aggregate(link, name, piece, counts), strict=True):
        if theirs != (ours := tally.nulls[wire.field.name] - tally.damaged[wire.field.name]):
            differences.append(f"{wire.field.name} has {theirs} NULLs on the server and {ours} in the copy")
    return differences


def _sum(link: Link, wire: Wire) -> str:
    value = link.quoted(wire.column.name)
    if link.product in (Product.H2, Product.POSTGRESQL):  # their sums widen by themselves
        return f"SUM({value})"
    return f"SUM(CAST({value} AS DECIMAL({_SUM_DIGITS}, {wire.field.scale})))"


def _aggregate(link: Link, name: str, piece: Range, expressions: Sequence[str]) -> list[Decimal]:
    values: list[Decimal] = []
    for first in range(0, len(expressions), _TOTALS_A_QUERY):
        some = expressions[first : first + _TOTALS_A_QUERY]
        selected = ", ".join(f"{expression} AS N{number}" for number, expression in enumerate(some))
        found = link.records(f"SELECT {selected} FROM {name} T{piece.condition()}", piece.parameters)[0]
        values += [Decimal((text or "0").replace(",", ".")) for text in found.values()]
    return values
