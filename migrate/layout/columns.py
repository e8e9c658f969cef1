"""What a source's rows look like to rules, whatever they were stored as."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Self

import pyarrow as pa


@dataclass(frozen=True)
class Column:
    name: str
    # One of: string, binary, int64, decimal128, float64, bool, date32, time64[us], timestamp[us].
    type: pa.DataType
    # The most digits that a whole number, or characters that a text, can have. None when unknown.
    size: int | None = None
    # A cell of a file that declares no types: text that may well hold a number or a date.
    untyped: bool = False
    # Of a cell as a file holds it: how it is read where it fills a number or date field. Empty until that is settled.
    decimal: str | None = None
    date_order: str | None = None
    # A number of more than 38 digits, kept as its exact text. Arithmetic on it is refused.
    wide: bool = False
    # It allows NULL on the host, but comes from a dump, which holds a default value in the place of each NULL.
    hides_null: bool = False
    text: str = ""
    # Its other name: the system name of an SQL column, or the ALIAS of a DDS field.
    alias: str = ""
    # How it was declared, where that is known. Rules need these to pad it, to sort it as the host does, and to notice
    # what Db2 would read differently.
    kind: str = field(default="", compare=False)
    nullable: bool = field(default=False, compare=False)
    encoding: str = field(default="", compare=False)
    from_db2: bool = field(default=False, compare=False)

    @property
    def long_name(self) -> str:
        """What its users call it: CUSTOMER_NAME rather than CUSTO00001."""
        return max(self.name, self.alias, key=len)


def arrow_schema(columns: Iterable[Column]) -> pa.Schema:
    return pa.schema([(column.name, column.type) for column in columns])


@dataclass(frozen=True)
class Schema:
    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...] = ()
    unique: bool = False
    sensitive: tuple[str, ...] = ()  # the columns whose values are masked wherever they are shown

    def is_sensitive(self, column: str | None) -> bool:
        """None is the row as a whole, as in the damage of an unreadable row."""
        return bool(self.sensitive) if column is None else column in self.sensitive

    @property
    def has_sensitive_key(self) -> bool:
        """Its rows are then named by their numbers, as `row 7`."""
        return any(name in self.sensitive for name in self.key)

    def with_sensitive(self, columns: Collection[str]) -> Self:
        """These too."""
        return replace(self, sensitive=tuple(name for name in self.names if name in columns or name in self.sensitive))

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def key_columns(self) -> list[Column]:
        return [column for column in map(self.find, self.key) if column]

    def long_name(self, name: str) -> str:
        column = self.find(name)
        return column.long_name if column else name

    def find(self, name: str) -> Column | None:
        """By its name or else its alias, in any letter case."""
        wanted = name.upper()
        named = (column for column in self.columns if column.name.upper() == wanted)
        aliased = (column for column in self.columns if column.alias and column.alias.upper() == wanted)
        return next(named, None) or next(aliased, None)
