"""Cuts a table into ranges that together hold each row once."""

from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from migrate.core import MigrateError
from migrate.database import CatalogTable, Connection, SqlColumn
from migrate.layout import NUMBER_KINDS, TEXT_KINDS

# An old host may scan the whole file for each range, so a larger table gets larger ranges, not more.
USUAL_RANGE_ROWS, USUAL_MOST_RANGES = 50_000, 32
MAX_RANGES = 10_000
RECORD_NUMBER = "RRN(T)"


@dataclass(frozen=True)
class Range:
    """Saved with an unfinished snapshot, so that a resumed run cuts the table in the same places."""

    label: str = ""
    member: str | None = None
    where: str = ""
    parameters: tuple[str, ...] = ()
    order: str = ""

    def condition(self) -> str:
        return f" WHERE {self.where}" if self.where else ""

    def sorting(self) -> str:
        return f" ORDER BY {self.order}" if self.order else ""

    def in_brackets(self) -> str:
        """For messages: " (member Y1, records 1 to 250)"."""
        place = ", ".join(filter(None, [self.member and f"member {self.member}", self.label]))
        return f" ({place})" if place else ""


@dataclass(frozen=True)
class TableSplitter:
    connection: Connection
    table: CatalogTable
    member: str | None
    name: str  # to select from
    range_rows: int | None

    def cut(self, split: str | None, rows: int, deleted: int) -> list[Range]:
        if split == "rrn" or (split is None and self.table.members and self._has_record_numbers()):
            if self.table.members is None:
                raise MigrateError(f"{self.table} has no record numbers of its own. Remove split: rrn.")
            return self._by_record_number(rows + deleted)
        key = [column for name in self.table.key for column in self.table.columns if column.name == name]
        can_split = bool(key) and key[0].kind in NUMBER_KINDS | TEXT_KINDS and not key[0].boolean
        if split == "key" and not can_split:
            raise MigrateError(f"{self.table} has no key that starts with a number or text. Remove split: key.")
        if split == "none" or not key:
            return [Range(member=self.member)]
        # Qualified, since the select list may hold the same name as text.
        order = ", ".join(f"T.{self.connection.quoted(column.name)}" for column in key)
        return self._by_key(key[0], order, rows) if can_split else [Range(member=self.member, order=order)]

    def _size(self, rows: int) -> int:
        size = self.range_rows or max(USUAL_RANGE_ROWS, -(-rows // USUAL_MOST_RANGES))
        if rows > size * MAX_RANGES:
            raise MigrateError(f"range_rows: {size} cuts {self.table} into more than {MAX_RANGES:,} ranges. Raise it.")
        return size

    def _has_record_numbers(self) -> bool:
        return self.connection.records_if_allowed(f"SELECT {RECORD_NUMBER} FROM {self.name} T WHERE 1 = 0") is not None

    def _by_record_number(self, slots: int) -> list[Range]:
        """The last range is open, since the catalog's counts only estimate the highest number."""
        size = self._size(slots)
        *starts, last = range(1, max(slots, 1) + 1, size)
        bounds = [(f"{start} to {start + size - 1}", f"BETWEEN {start} AND {start + size - 1}") for start in starts]
        bounds.append((f"from {last}", f">= {last}"))
        return [
            Range(f"records {label}", self.member, f"{RECORD_NUMBER} {test}", order=RECORD_NUMBER)
            for label, test in bounds
        ]

    def _by_key(self, column: SqlColumn, order: str, rows: int) -> list[Range]:
        """The server picks the boundaries, since only it knows how its text sorts."""
        name, size = f"T.{self.connection.quoted(column.name)}", self._size(rows)
        bounds: list[str] = []
        while (len(bounds) + 1) * size < rows:
            after, parameters = _compare(name, ">", bounds[-1], column) if bounds else (f"{name} IS NOT NULL", ())
            skip = f"OFFSET {size - bool(bounds)} ROWS FETCH FIRST 1 ROWS ONLY"
            found = self.connection.records_if_allowed(
                f"SELECT {name} AS BOUND FROM {self.name} T WHERE {after} ORDER BY {name} {skip}", parameters
            )
            if not found or (bound := _bound(found[0]["BOUND"], column)) is None:
                break
            bounds.append(bound)
        ranges = []
        for low, high in zip([None, *bounds], [*bounds, None], strict=True):
            limits = [(test, bound) for test, bound in ((">=", low), ("<", high)) if bound is not None]
            tests = [_compare(name, test, bound, column) for test, bound in limits]
            where = " AND ".join(sql for sql, _ in tests)
            if low is None and high is not None and column.nullable:
                where += f" OR {name} IS NULL"
            label = " and ".join(f"{column.name} {test} {bound.rstrip()}" for test, bound in limits)
            ranges.append(Range(label, self.member, where, sum((values for _, values in tests), ()), order))
        return ranges


def _bound(text: str | None, column: SqlColumn) -> str | None:
    if text is None or column.kind in TEXT_KINDS:
        return text
    try:
        number = Decimal(text.replace(",", "."))
    except InvalidOperation:
        return None
    return format(number, "f") if number.is_finite() else None


def _compare(name: str, test: str, bound: str, column: SqlColumn) -> tuple[str, tuple[str, ...]]:
    return (f"{name} {test} ?", (bound,)) if column.kind in TEXT_KINDS else (f"{name} {test} {bound}", ())
