"""A field, and the interface of its type. The types themselves are in `field_types`."""

import inspect
import pkgutil
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache, cached_property
from importlib import import_module
from typing import Any, Literal, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.core import MigrateError, Place
from migrate.layout.code_pages import CodePage
from migrate.layout.columns import Column

MAX_RECORD_BYTES = 2**20
MAX_DIGITS = 63  # as in Db2 for i
MAX_EXACT_DIGITS = 38
MAX_BIGINT_DIGITS = 18
MAX_BINARY_BYTES = 16
IBM_WINDOW = 1940
PREFIX = 2  # the bytes of a varying field's length
LARGEST_VARYING = 0xFFFF
MINUS = 1 << 16  # added to the value of a byte that makes its number negative

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
# A step in reading a number: a byte's place, what the number so far is multiplied by, and what each valid byte adds.
DigitStep = tuple[int, int, dict[int, int]]


class Kind(StrEnum):
    """The types that other code asks for by name, as the readers of DDS and COBOL do. A new type need not be here."""

    CHAR = "char"
    VARCHAR = "varchar"
    GRAPHIC = "graphic"
    VARGRAPHIC = "vargraphic"
    BYTES = "bytes"
    VARBYTES = "varbytes"
    FILLER = "filler"
    DIGITS = "digits"
    EDITED = "edited"
    ZONED = "zoned"
    PACKED = "packed"
    BINARY = "binary"
    FLOAT = "float"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"


class Holds(StrEnum):
    """What a field's values are. Rules, checks, drafts and verify go by this, and not by the name of its type."""

    TEXT = "text"
    BYTES = "bytes"
    NUMBER = "number"
    FLOAT = "float"
    BOOLEAN = "boolean"
    DATE = "date"
    TIME = "time"
    TIMESTAMP = "timestamp"


AS_BYTES: dict[str, str] = {Kind.CHAR: Kind.BYTES, Kind.VARCHAR: Kind.VARBYTES}  # in CCSID 65535, never converted

_ARROW_TYPES = {
    Holds.TEXT: pa.string(),
    Holds.BYTES: pa.binary(),
    Holds.FLOAT: pa.float64(),
    Holds.BOOLEAN: pa.bool_(),
    Holds.DATE: pa.date32(),
    Holds.TIME: pa.time64("us"),
    Holds.TIMESTAMP: pa.timestamp("us"),
}


@dataclass(frozen=True)
class Field:
    name: str
    kind: str  # the name of its type
    size: int = 0  # the n of char(n), or the p of packed(p:s)
    scale: int = 0
    pattern: str = ""  # of a date, time or timestamp, such as YYYY-MM-DD-hh.mm.ss.ffffff
    offset: int = 0  # 0-based, in the record
    encoding: str | None = None  # where it differs from the record's
    value: str | None = None
    required: bool = False
    allowed: tuple[str, ...] = ()  # the only values that may be written. In a layout it only describes the field
    empty: Literal["zeros", "blanks"] | None = None
    sign: Literal["leading", "trailing"] | None = None
    point: str | None = None
    align: Literal["left", "right"] | None = None
    pad: str | None = None
    text: str = ""
    alias: str = ""  # the long SQL name of a field with a short system name
    nullable: bool = False  # the database allows NULL; the record's bytes do not show it
    blank_when_zero: bool = False
    signed: bool = True  # of a zoned, packed or binary number
    storage: int | None = None  # the bytes of a binary number, where its digits do not imply them
    endian: Literal["big", "little"] = "big"
    # A float is ieee, or hex on a mainframe. A native binary has its machine's byte order. Unknown is never decoded.
    format: Literal["ieee", "hex", "native", "unknown"] = "ieee"
    window: int = IBM_WINDOW  # the first of the hundred years that YY stands for
    # A record holds the field only if each counter named here has reached its number (OCCURS DEPENDING ON) ...
    needs: tuple[tuple[str, int], ...] = ()
    # ... and each field named here has one of its values (a record format). Otherwise the field is NULL.
    when: tuple[tuple[str, tuple[str, ...]], ...] = ()
    place: Place | None = field(default=None, compare=False)
    sensitive: bool = field(default=False, compare=False)  # a mapping fills it from a sensitive column

    @property
    def type(self) -> "FieldType":
        return all_field_types()[self.kind]

    @property
    def holds(self) -> Holds:
        return self.type.holds

    @cached_property
    def width(self) -> int:
        return self.type.width(self)

    @cached_property
    def end(self) -> int:
        return self.offset + self.width

    def overlaps(self, other: "Field") -> bool:
        return self.offset < other.end and other.offset < self.end

    @property
    def number_pad(self) -> str:
        return self.pad or (" " if self.align == "left" else self.type.number_pad)

    @property
    def needs_rule(self) -> bool:
        """Of a protocol's field: it is neither a constant nor a filler."""
        return self.value is None and self.kind is not Kind.FILLER

    @property
    def has_sign(self) -> bool:
        return self.type.has_sign(self)

    @property
    def takes_null(self) -> bool:
        """Whether NULL is written, as its type's `empty` bytes. If not, it is a reject."""
        may_be_blank = self.holds in (Holds.TEXT, Holds.BYTES) and (not self.allowed or "" in self.allowed)
        return not self.required and (bool(self.empty) or may_be_blank)

    @property
    def spelling(self) -> str:
        """The type as a layout writes it."""
        argument = self.pattern or (f"{self.size}:{self.scale}" if self.scale else str(self.size or ""))
        return f"{self.kind}({argument})" if argument else str(self.kind)

    @cached_property
    def column(self) -> Column:
        """How the field reaches rules."""
        column = self.type.column(self)
        return replace(column, text=self.text, alias=self.alias, kind=str(self.kind), nullable=self.nullable)


class Codec(Protocol):
    """The compiled loops that a type may use. The codec passes them in, so that a layout loads without Numba."""

    @property
    def page(self) -> CodePage: ...
    @property
    def positive(self) -> Literal["F", "C"] | None: ...

    def read_text(self, records: Bytes, field: Field) -> tuple[pa.Array, Bytes]: ...
    def read_bytes(self, records: Bytes, field: Field) -> tuple[pa.Array, Bytes]: ...
    def read_float(self, records: Bytes, field: Field) -> tuple[pa.Array, Bytes]: ...
    def read_temporal(self, records: Bytes, field: Field) -> tuple[pa.Array, Bytes]: ...
    def write_text(self, values: pa.Array, field: Field, out: Bytes) -> Bytes: ...
    def write_bytes(self, values: pa.Array, field: Field, out: Bytes) -> Bytes: ...
    def write_float(self, values: pa.Array, field: Field, out: Bytes) -> Bytes: ...
    def write_temporal(self, values: pa.Array, field: Field, out: Bytes) -> Bytes: ...
    def text_array(self, values: list[str]) -> pa.Array: ...

    def filled(self, field: Field, character: str) -> bytes:
        """The field's width of this character."""

    def read_digits(self, records: Bytes, field: Field) -> tuple[pa.Array, Bytes]:
        """A number, by the `digit_steps` of its type."""

    def read_printed_number(self, records: Bytes, field: Field, *, has_thousands: bool) -> tuple[pa.Array, Bytes]:
        """A number that is padded, and signed at either end."""

    def write_digits(
        self, values: pa.Array, size: int, scale: int, out: Bytes, at: int, zero: int
    ) -> tuple[Mask, Bytes]:
        """A byte for each digit, counted from `zero`. Returns which values are negative, and the faults."""

    def pack_digits(self, digits: Bytes, negative: Mask, plus: int, out: Bytes, at: int) -> None:
        """Two digits to a byte, with the sign in the place of the last."""

    def as_128_bits(self, digits: Bytes) -> NDArray[np.int64]:
        """Each row of digits as two words, the low one first."""

    def scaled_text(self, whole: pa.Array, scale: int) -> pa.Array:
        """Whole numbers as decimal text, with the point moved."""


class FieldType(ABC):
    """All that is known of one type. `records` and `out` have a row of bytes for each record.

    Reading and writing also return a code of `faults` for each row, or 0 where all is well.
    """

    name: str  # as layouts spell it
    holds: Holds
    example: str  # of what stands between its parentheses, for messages, editors and tests
    largest_size = MAX_RECORD_BYTES
    options = frozenset({"required", "empty"})  # of those in `layout.options` that suit only some types
    formats: tuple[str, ...] = ()  # that its `format` option may name
    is_raw = True  # its bytes are not the record's text, and so may look like a line end
    is_varying = False  # it starts with its length, in PREFIX bytes
    is_graphic = False  # its size counts pairs of bytes
    blanks_are_a_value = False  # so they cannot stand for NULL
    number_pad = "0"

    def parse(self, argument: str) -> dict[str, Any]:
        """What stands between its parentheses, as attributes of a Field."""
        numbers = re.fullmatch(r"([0-9]{1,9})(?:\s*[:,]\s*(-?[0-9]{1,9}))?", argument)
        spelling, most = f"{self.name}({argument})", self.largest_size
        if not numbers or (numbers[2] and self.holds is not Holds.NUMBER):
            raise MigrateError(f"{spelling} has no valid size. Write it as {self.name}({self.example}).")
        size, scale = int(numbers[1]), int(numbers[2] or 0)
        if not 1 <= size <= most:
            raise MigrateError(f"the size of {spelling} must be from 1 to {most:,}.")
        if max(size - min(scale, 0), scale) > most:
            raise MigrateError(f"{spelling} stands for more than {most} digits. Check its decimals.")
        return {"size": size, "scale": scale}

    def problems(self, field: Field) -> Iterator[str]:
        """With the values of its options."""
        return iter(())

    @abstractmethod
    def width(self, field: Field) -> int: ...

    def column(self, field: Field) -> Column:
        size = field.size if self.holds in (Holds.TEXT, Holds.BYTES) else None
        return Column(field.name, _ARROW_TYPES[self.holds], size)

    def has_sign(self, field: Field) -> bool:
        return field.signed

    def declared_digits(self, field: Field) -> int:
        """The most that may be written, where that is fewer than can be read."""
        return MAX_DIGITS

    def has_digit_steps(self, field: Field) -> bool:
        """Whether it is a number whose every digit has a fixed place."""
        return False

    def digit_steps(self, field: Field, page: CodePage) -> list[DigitStep]:
        raise NotImplementedError

    @abstractmethod
    def read(self, records: Bytes, field: Field, codec: Codec) -> tuple[pa.Array, Bytes]:
        """Values of its column's type, none of them NULL: the fault NULL marks those."""

    def accepts(self, values: pa.DataType) -> bool:
        """Whether a rule's values of this type could fit. Text always may."""
        return bool(values == _ARROW_TYPES[self.holds])

    @abstractmethod
    def write(self, values: pa.Array, field: Field, codec: Codec, out: Bytes) -> Bytes:
        """What is written for a NULL does not matter."""

    @abstractmethod
    def empty(self, field: Field, codec: Codec) -> bytes:
        """What NULL becomes, by the field's `empty` option."""

    def bytes_for(self, text: str, field: Field, codec: Codec) -> bytes:
        out = np.zeros((1, field.width), np.uint8)
        self.write(codec.text_array([text]), replace(field, offset=0), codec, out)
        return out.tobytes()

    def picture(self, field: Field, encoding: str) -> list[str]:
        """Its clauses in a copybook. Empty where no picture describes the bytes in every compiler."""
        return []


def is_exact(values: pa.DataType) -> bool:
    return bool(values == pa.int64() or pa.types.is_decimal(values))


@cache
def all_field_types() -> dict[str, FieldType]:
    """By name. A type that lacks one of the abstract methods stops the program here."""
    found: dict[str, FieldType] = {}
    package = import_module(f"{__package__}.field_types")
    for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        for _, cls in inspect.getmembers(import_module(module.name), inspect.isclass):
            if issubclass(cls, FieldType) and cls.__module__ == module.name and "name" in vars(cls):
                if cls.name in found:
                    raise TypeError(f"two field types are named {cls.name}")
                found[cls.name] = cls()
    return found
