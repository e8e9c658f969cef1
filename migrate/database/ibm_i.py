"""What Db2 for i adds: the QSYS2 catalog, and members."""

import itertools
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

from migrate.core import MigrateError
from migrate.database.columns import Code, SqlColumn
from migrate.database.connection import Connection, Product
from migrate.database.errors import DriverError
from migrate.database.table import CatalogTable
from migrate.layout import BINARY_CCSID, BYTES_KINDS, Kind

log = logging.getLogger("migrate")

_OF_TABLE = "TABLE_SCHEMA = ? AND TABLE_NAME = ?"
_SIGNS_OF_CHANGE = (
    "LAST_CHANGE_TIMESTAMP",
    "INSERT_OPERATIONS",
    "UPDATE_OPERATIONS",
    "DELETE_OPERATIONS",
    "REORGANIZE_OPERATIONS",
)
_OPERATION_COUNT = re.compile(r" \d+(?= |\d{4}-|$)")  # in a stamp, where the next partition's date may follow
_NUMBER_CODES = {"DECIMAL": Code.DECIMAL, "NUMERIC": Code.NUMERIC}
_alias_numbers = itertools.count(1)

CatalogRow = dict[str, str]


@dataclass(frozen=True)
class Member:
    name: str
    rows: int
    deleted: int  # these keep their record numbers
    stamp: str  # differs once the member has changed; empty where the catalog does not say
    is_partition: bool


class UnlistedMembers(MigrateError):
    """A read could miss one of the file's members."""


def _unlisted(table: CatalogTable, problem: str) -> UnlistedMembers:
    return UnlistedMembers(
        f"{table} {problem}, and SQL would read only the first. List them with DSPFD TYPE(*MBRLIST). If there is one,"
        f" read it with the query SELECT * FROM {table}. Otherwise read an alias for each, made with"
        f" CREATE ALIAS LIBRARY.NAME FOR {table} (MEMBER)."
    )


def same_stamp(then: str, now: str) -> bool:
    """The counts of operations start afresh at an IPL, so counts of zero show no change."""
    return now in (then, _OPERATION_COUNT.sub(" 0", then))


class HostCatalog:
    """Its views differ by release and by authority, so whole rows are read, and what is missing is done without."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @cached_property
    def _exists(self) -> bool:
        if self._connection.product is Product.IBM_I:
            return True
        return any(self._connection.metadata("tables", schema, "%") for schema in ("QSYS2", "qsys2"))

    def _read(self, view: str, condition: str, *values: str | None, needed: bool = False) -> list[CatalogRow] | None:
        if not self._exists:
            return None
        read = self._connection.records if needed else self._connection.records_if_allowed
        found = read(f"SELECT * FROM {view} WHERE {condition}", [value or "" for value in values])
        return None if found is None else [{name: (text or "").strip() for name, text in row.items()} for row in found]

    def long_name(self, library: str, system_name: str) -> tuple[str, str] | None:
        found = self._read("QSYS2.SYSTABLES", "SYSTEM_TABLE_SCHEMA = ? AND SYSTEM_TABLE_NAME = ?", library, system_name)
        return (found[0]["TABLE_SCHEMA"], found[0]["TABLE_NAME"]) if found else None

    def source_files(self, library: str | None) -> set[str]:
        files = self._read("QSYS2.SYSTABLES", "TABLE_SCHEMA = ?", library) or []
        return {file["TABLE_NAME"] for file in files if file.get("FILE_TYPE") == "S"}

    def members(self, table: CatalogTable) -> list[Member] | None:
        # SQL reads a file's first member and says nothing of the others, so on a real host this must not fail.
        needed = self._connection.product is Product.IBM_I
        found = self._read("QSYS2.SYSPARTITIONSTAT", _OF_TABLE, table.schema, table.name, needed=needed)
        if found == []:  # as for a program-described file, which only recent releases list
            found = self._read("QSYS2.SYSMEMBERSTAT", _OF_TABLE, table.schema, table.name) or []
        return None if found is None else sorted(map(_member, found), key=lambda member: member.name)

    def enrich(self, table: CatalogTable) -> CatalogTable:
        if not self._exists:
            return table
        file = self._file(table)
        table = replace(
            table,
            is_view=table.is_view or file.get("TABLE_TYPE") in ("L", "V", "A"),
            text=file.get("TABLE_TEXT") or file.get("LONG_COMMENT") or table.text,
            system_name=file.get("SYSTEM_TABLE_NAME", ""),
            columns=self._columns(table),
        )
        if file.get("TABLE_TYPE") == "L":
            log.warning("%s is a logical file: it may omit rows and members of its physical file.", table)
        if table.is_view or table.key:
            return table
        return self._with_dds_key(table, file.get("SYSTEM_TABLE_SCHEMA") or table.schema)

    def with_members(self, table: CatalogTable) -> CatalogTable:
        """Raises UnlistedMembers if a read could miss one."""
        files = self._read("QSYS2.SYSFILES", _OF_TABLE, table.schema, table.name)  # older releases lack it
        count = int(files[0].get("NUMBER_MEMBERS") or 0) if files else 0
        if table.is_view:
            if count > 1:
                raise _unlisted(table, f"is a logical file with {count} members")
            if not files and self._file(table).get("TABLE_TYPE") == "L":
                raise _unlisted(table, "is a logical file, whose members this catalog does not list")
            return table
        members = self.members(table)
        if members is None or (not members and count == 1):
            return table
        if len(members) < count or (not members and self._has_a_member(table)):
            raise _unlisted(table, "has members that the catalog does not list")
        names = None if any(member.is_partition for member in members) else tuple(member.name for member in members)
        return replace(table, members=names, rows=sum(member.rows for member in members))

    def _file(self, table: CatalogTable) -> CatalogRow:
        return (self._read("QSYS2.SYSTABLES", _OF_TABLE, table.schema, table.name) or [{}])[0]

    def _has_a_member(self, table: CatalogTable) -> bool:
        """This also raises the host's own error for a file that it keeps from this user."""
        try:
            self._connection.value(f"SELECT COUNT(*) FROM {self._connection.quoted(table.schema, table.name)}")
        except DriverError as error:
            if error.state != "42704" and "SQL0204" not in error.message:
                raise
            return False
        return True

    def column_entries(self, table: CatalogTable) -> list[CatalogRow]:
        where = _OF_TABLE, table.schema, table.name
        return self._read("QSYS2.SYSCOLUMNS2", *where) or self._read("QSYS2.SYSCOLUMNS", *where) or []

    def _columns(self, table: CatalogTable) -> tuple[SqlColumn, ...]:
        entries = {entry["COLUMN_NAME"]: entry for entry in self.column_entries(table)}
        known = [(column, entries.get(column.name) or entries.get(column.name.upper())) for column in table.columns]
        return tuple(_enriched(column, entry) if entry else column for column, entry in known)

    def _with_dds_key(self, table: CatalogTable, library: str | None) -> CatalogTable:
        """A DDS key only orders the records, unless the file says UNIQUE."""
        file = library, table.system_name or table.name
        where = "DBKLIB = ? AND DBKFIL = ?"
        parts = self._read("QSYS.QADBKATR", where, *file) or self._read("QSYS.QADBKFLD", where, *file) or []
        names = {column.system_name or column.name: column.name for column in table.columns}
        key = [part["DBKFLD"] for part in sorted(parts, key=lambda part: int(part["DBKPOS"]))]
        if not key or not names.keys() >= set(key):
            return table
        if files := self._read("QSYS2.SYSFILES", _OF_TABLE, table.schema, table.name):
            unique = files[0].get("ACCESS_PATH_TYPE") == "KEYED UNIQUE"
        else:
            references = self._read("QSYS.QADBXREF", "DBXLIB = ? AND DBXFIL = ?", *file) or [{}]
            unique = references[0].get("DBXUNQ") == "U"
        return replace(table, key=tuple(dict.fromkeys(names[name] for name in key)), unique=unique)


def _member(entry: CatalogRow) -> Member:
    # The time alone can lag while a program has the member open.
    signs = _SIGNS_OF_CHANGE if entry.get("UPDATE_OPERATIONS") else ()
    return Member(
        entry.get("SYSTEM_TABLE_MEMBER") or entry.get("TABLE_PARTITION", ""),
        int(entry.get("NUMBER_ROWS") or 0),
        int(entry.get("NUMBER_DELETED_ROWS") or 0),
        " ".join(entry[sign] for sign in signs if entry.get(sign)),
        bool(entry.get("PARTITION_TYPE")),
    )


def _enriched(column: SqlColumn, entry: CatalogRow) -> SqlColumn:
    heading = " ".join(entry.get("COLUMN_HEADING", "").split())
    column = replace(
        column,
        system_name=entry.get("SYSTEM_COLUMN_NAME", ""),
        text=entry.get("COLUMN_TEXT") or entry.get("LONG_COMMENT") or column.text or heading * (heading != column.name),
        ccsid=entry.get("CCSID") or None,
    )
    stored_as = entry.get("DATA_TYPE", "")
    if column.kind in (Kind.PACKED, Kind.ZONED) and stored_as in _NUMBER_CODES:
        return replace(column, code=_NUMBER_CODES[stored_as], type_name=stored_as)
    if column.kind is Kind.BINARY:  # DDS gives binary numbers decimals, which the driver may not report
        return replace(column, scale=int(entry.get("NUMERIC_SCALE") or column.scale))
    if stored_as in ("GRAPHIC", "VARG") and column.kind not in BYTES_KINDS:
        return replace(column, type_name=stored_as)
    if stored_as in ("CHAR", "VARCHAR") and column.ccsid == BINARY_CCSID:
        code = Code.BINARY if stored_as == "CHAR" else Code.VARBINARY
        return replace(column, code=code, type_name=f"{stored_as} FOR BIT DATA")
    return column


@contextmanager
def reading(connection: Connection, table: CatalogTable, member: str | None) -> Iterator[str]:
    """The name to select from. A member is reached through an alias in QTEMP, which only this connection sees."""
    name = connection.quoted(table.schema, table.name)
    if member is None:
        yield name
        return
    alias = f"QTEMP.MIG{next(_alias_numbers):07}"
    connection.execute(f"CREATE ALIAS {alias} FOR {name} ({connection.quoted(member)})")
    try:
        yield alias
    finally:
        with suppress(DriverError):
            connection.execute(f"DROP ALIAS {alias}")
