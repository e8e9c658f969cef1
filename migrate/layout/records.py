"""Layouts, which describe a source's records, and protocols, which describe a load file's."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from migrate.core import MigrateError, Mistake, Place
from migrate.layout.code_pages import code_page
from migrate.layout.columns import Schema
from migrate.layout.fields import Field, Kind

DEFAULT_ENCODING = "ascii"  # of a protocol: it refuses all that other encodings disagree on


@dataclass(frozen=True)
class Layout:
    name: str
    fields: tuple[Field, ...]
    key: tuple[str, ...] = ()
    unique: bool = True  # of the key, if there is one
    encoding: str | None = None  # a name that `code_page` knows; a CCSID is its number as text
    text: str = ""
    # Whether items past an OCCURS DEPENDING ON count take room. None leaves it to the file's record format.
    occurs: Literal["full", "compact"] | None = None
    # What a database said of the table. These only describe it.
    table: str = ""
    system_name: str = ""
    members: tuple[str, ...] | None = None
    rows: int | None = None
    from_db2: bool = field(default=False, compare=False)  # the host described it, as DDS or SQL does
    notes: tuple[Mistake, ...] = field(default=(), compare=False)  # what its description left open
    place: Place | None = field(default=None, compare=False)

    @cached_property
    def length(self) -> int:
        return max((field.end for field in self.fields), default=0)

    @property
    def column_fields(self) -> list[Field]:
        """All but the fillers."""
        return [field for field in self.fields if field.kind is not Kind.FILLER]

    @property
    def schema(self) -> Schema:
        columns = tuple(
            replace(field.column, encoding=field.encoding or self.encoding or "", from_db2=self.from_db2)
            for field in self.column_fields
        )
        sensitive = tuple(field.name for field in self.fields if field.sensitive)
        return Schema(self.name, columns, self.key, self.unique and bool(self.key), sensitive)

    def find(self, name: str) -> Field | None:
        return self._by_name.get(name.upper())

    def named(self, name: str) -> Field:
        """For a name that is known to be right."""
        return self._by_name[name.upper()]

    def padded_to(self, length: int) -> Self:
        """With a filler after its last field, if that ends sooner."""
        rest = Field(f"FILLER@{self.length + 1}", Kind.FILLER, length - self.length, offset=self.length)
        return replace(self, fields=(*self.fields, rest)) if rest.size > 0 else self

    def with_floats(self, format: Literal["ieee", "hex"]) -> Self:
        fields = (replace(field, format=format) if field.kind is Kind.FLOAT else field for field in self.fields)
        return replace(self, fields=tuple(fields))

    def require_known_sizes(self) -> None:
        """Stored records cannot be cut into fields while the size of one is unknown. Delimited text can."""
        unknown = [field for field in self.fields if field.format == "unknown" and field.kind is not Kind.FLOAT]
        if unknown:
            raise MigrateError(Mistake(unknown_form(field), field.place) for field in unknown)

    def require_known_byte_order(self) -> None:
        """Machines that write EBCDIC are big-endian. Others may be either."""
        native = [field for field in self.fields if field.format == "native"]
        if native and not code_page(str(self.encoding)).ebcdic:
            raise MigrateError(
                f"{native[0].name} is COMP-5, so outside EBCDIC the bytes 01 00 could be 1 or 256. In the layout that"
                " `migrate inspect` writes, replace `format: native` with `endian: little` (a PC) or `endian: big`.",
                native[0].place,
            )

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {field.name.upper(): field for field in reversed(self.fields)}

    @cached_property
    def most_items(self) -> dict[str, int]:
        """The highest value that each counter of an OCCURS DEPENDING ON may have, by its name in capitals."""
        needs = sorted((item, counter.upper()) for field in self.fields for counter, item in field.needs)
        return {counter: item for item, counter in needs}


def unknown_form(field: Field) -> str:
    if field.kind is Kind.BINARY:
        return (
            f"{field.name} is COMP, which is binary on a mainframe and packed on IBM i. Inspect its copybook with"
            " --compiler mainframe or --compiler ibm-i. Or let a dump decide: give it the copybook as its layout."
        )
    keyword, example = ("DATFMT", "*DMY") if field.kind is Kind.DATE else ("TIMFMT", "*HMS")
    return (
        f"Generate SQL dropped the {keyword} of {field.name} (SQL150D), so a dump may hold it in another form and size."
        f" Use the file's DDS. Or, in the layout that `migrate inspect` writes, give the format that DSPFFD shows,"
        f" such as `{field.name}: {field.kind}({example})`."
    )


@dataclass(frozen=True)
class Block:
    records: int
    fill: str


@dataclass(frozen=True)
class Protocol:
    records: tuple[Layout, ...]
    encoding: str
    newline: Literal["lf", "crlf", "none"] = "lf"
    length: int | None = None  # shorter records are padded with blanks
    block: Block | None = None
    positive: Literal["F", "C"] | None = None  # the sign of packed and zoned numbers: F, but C for an overpunch
    place: Place | None = field(default=None, compare=False)
    closing_byte: bytes = b""  # follows the last record's line end
    unreadable: tuple[str, ...] = ()  # in capitals: the records that were left out for their mistakes

    def find(self, name: str) -> Layout | None:
        return next((record for record in self.records if record.name.upper() == name.upper()), None)
