"""What the names in a SELECT stand for. Our SQL names columns by place, so no user's name reaches it."""

import re
from dataclasses import dataclass, field, replace

from sqlglot import exp

from migrate.compiler.expressions import InlineFailure, Value
from migrate.core import MigrateError, nearest
from migrate.functions import Type
from migrate.mapping import quote

DUCKDB_TYPE = "duckdb_type"  # marks SQL whose type is known, so that it can be left out when asking for another's
_SLOT = "slot"


def value_column(place: int) -> str:
    return f"c{place}"


def note_column(place: int) -> str:
    """Beside a column that may be damaged: a failure's note where it is."""
    return f"d{place}"


@dataclass(frozen=True)
class QueryColumn:
    """A column of a source or a query."""

    name: str
    type: Type
    fallible: bool = False
    alias: str = ""
    origin: tuple[str, str] | None = None  # the source and its column
    ignored: bool = False  # so that `*` leaves it out
    cells: tuple[tuple[str, str], ...] = ()  # the columns of files without a layout that it hands on unchanged


@dataclass(frozen=True)
class Slot:
    """A column as one SELECT sees it."""

    table: str
    output: QueryColumn
    value: Value
    failures: list[InlineFailure]
    hidden: bool = False  # by USING: it is reached only through its table's name

    def is_called(self, name: str) -> bool:
        return name.upper() in (self.output.name.upper(), self.output.alias.upper())


@dataclass
class Names:
    outer: "Names | None" = None
    slots: list[Slot] = field(default_factory=list)
    # From WITH, each with its name in SQL.
    tables: dict[str, tuple[str, list[QueryColumn]]] = field(default_factory=dict)

    def table(self, name: str) -> tuple[str, list[QueryColumn]] | None:
        return self.tables.get(name.upper()) or (self.outer.table(name) if self.outer else None)

    def add(self, table: str, in_sql: str, outputs: list[QueryColumn]) -> None:
        for place, output in enumerate(outputs):
            column = exp.column(value_column(place), in_sql)
            note = exp.column(note_column(place), in_sql)
            column.meta[DUCKDB_TYPE], note.meta[DUCKDB_TYPE] = output.type.sql, "VARCHAR"
            self.slots.append(Slot(table, output, Value(column, output.type), [InlineFailure(note)] * output.fallible))

    def reference(self, place: int) -> exp.Column:
        """To one slot, whatever others share its name."""
        column = exp.column(self.slots[place].output.name)
        column.meta[_SLOT] = place
        return column

    def places(self, name: str, table: str = "") -> list[int]:
        """Within one table, a column's own name goes before another column's alias."""
        called = {place: self.slots[place] for place in self._visible(table) if self.slots[place].is_called(name)}
        own = {place: slot.table for place, slot in called.items() if slot.output.name.upper() == name.upper()}
        return [place for place, slot in called.items() if place in own or slot.table not in own.values()]

    def find(self, column: exp.Column) -> Slot | None:
        """Among this SELECT's own tables."""
        if (place := column.meta_get(_SLOT)) is not None:
            return self.slots[int(place)]
        found = [self.slots[place] for place in self.places(column.name, column.table)]
        if len(found) > 1:
            choices = " or ".join(f"{slot.table or 'TABLE'}.{column.name}" for slot in found[:2])
            raise MigrateError(f"{column.name} has two meanings. Write {choices}.")
        return found[0] if found else None

    def find_outside(self, column: exp.Column) -> Slot | None:
        return (self.outer.find(column) or self.outer.find_outside(column)) if self.outer else None

    def hide(self, place: int) -> None:
        self.slots[place] = replace(self.slots[place], hidden=True)

    def expand(self, item: exp.Expr) -> list[exp.Expr]:
        """The columns that `*` or COLUMNS() stands for. Any other item stands for itself."""
        if isinstance(item, exp.Anonymous) and item.name.lower() == "columns" and len(item.expressions) == 1:
            item = item.expressions[0]
            if item.is_string:
                return self._matching(item.name)
        star, table = (item.this, item.table) if isinstance(item, exp.Column) else (item, "")
        if not isinstance(star, exp.Star):
            return [item]
        shown = [place for place in self._visible(table) if not self.slots[place].output.ignored]
        columns: dict[int, exp.Expr] = {place: self.reference(place) for place in shown}
        if not columns or star.args.get("ilike"):
            raise MigrateError(f"`{quote(item)}` stands for no column. Check the table's name, or list the columns.")
        for renamed in star.args.get("rename") or []:
            columns |= {place: columns[place].as_(renamed.alias) for place in self._listed(renamed.this, columns)}
        for replaced in star.args.get("replace") or []:
            columns |= dict.fromkeys(self._listed(exp.column(replaced.alias), columns), replaced)
        left_out = [place for name in star.args.get("except_") or [] for place in self._listed(name, columns)]
        return [column for place, column in columns.items() if place not in left_out]

    def unknown(self, column: exp.Expr, others: list[str]) -> MigrateError:
        names = [slot.output.name for slot in self.slots]
        if self.outer and self.outer.slots:
            return self.outer.unknown(column, [*names, *others])
        return MigrateError(f"unknown column {quote(column)}. {nearest(column.name, [*names, *others])}")

    def _visible(self, table: str) -> list[int]:
        return [
            place
            for place, slot in enumerate(self.slots)
            if (slot.table.upper() == table.upper() if table else not slot.hidden)
        ]

    def _listed(self, column: exp.Expr, among: dict[int, exp.Expr]) -> list[int]:
        places = [place for place in among if self.slots[place].is_called(column.name)]
        if not (places := [p for p in places if column.text("table").upper() in ("", self.slots[p].table.upper())]):
            raise self.unknown(column, [])
        return places

    def _matching(self, pattern: str) -> list[exp.Expr]:
        try:
            places = [place for place in self._visible("") if re.search(pattern, self.slots[place].output.name)]
        except re.error as error:
            raise MigrateError(f"COLUMNS('{pattern}') is no regular expression: {error}.") from None
        if not places:
            raise MigrateError(f"COLUMNS('{pattern}') matches no column. Letter case counts there.")
        return [self.reference(place) for place in places]
