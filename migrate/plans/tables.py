"""The database tables of a plan: which steps read and write each, and the one copy that their readers share."""

import hashlib
import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from migrate.core import MigrateError, fill
from migrate.database import redact
from migrate.engine import copy_live_tables
from migrate.mapping import ResolvedMapping, SourceSpec
from migrate.sources import (
    Extraction,
    Snapshot,
    Source,
    SourceOptions,
    is_connection,
    keyed,
    open_snapshot,
    open_source,
    origin_of,
)
from migrate.store import RunFolder


@dataclass(frozen=True)
class TableName:
    server: str
    parts: tuple[str, ...]  # its library, if that was given, and its name

    @classmethod
    def of(cls, connection: str, table: str) -> "TableName":
        parts = re.split(r"[./]", fill(table).upper().replace('"', "").strip())
        return cls(_server(connection), tuple(parts[-2:]))

    def may_be(self, other: "TableName") -> bool:
        """A name without its library could be in any."""
        shortest = min(len(self.parts), len(other.parts))
        return self.server == other.server and self.parts[-shortest:] == other.parts[-shortest:]

    def is_on(self, connection: str) -> bool:
        return self.server == _server(connection)

    def is_read_by(self, spec: SourceSpec) -> bool:
        if spec.connection is None or not self.is_on(spec.connection):
            return False
        names = [spec.table] if spec.table else re.findall(r'[\w#$@"]+(?:[./][\w#$@"]+)?', spec.query or "")
        return any(self.may_be(TableName.of(spec.connection, name)) for name in names)

    def may_be_read_by(self, spec: SourceSpec) -> bool:
        """The connection may be another spelling of this table's, unless the two name different JDBC drivers."""
        other = _server(str(spec.connection))
        drivers = {address.split(":")[1] for address in (self.server, other) if address.startswith("jdbc:")}
        return len(drivers) < 2 and replace(self, server=other).is_read_by(spec)

    def __str__(self) -> str:
        return ".".join(self.parts)


def _server(connection: str) -> str:
    """Properties follow a JDBC address, and say how to connect rather than where."""
    address = fill(connection).strip().lower()
    return re.split(r"[;?](?!databasename)", address)[0].rstrip("/") if address.startswith("jdbc:") else address


def tables_written(mapping: ResolvedMapping) -> list[TableName]:
    found = []
    for target in mapping.targets:
        if (connection := target.spec.connection) is not None:
            records = [entry.layout.name for entry in mapping.entries if entry.layout and entry.target is target]
            tables = {record.upper(): record for record in records}
            tables |= {record.upper(): table for record, table in (target.spec.tables or {}).items()}
            found += [TableName.of(connection, each) for each in tables.values() if each.lower() != "none"]
    return list(dict.fromkeys(found))


def title_of(spec: SourceSpec) -> str:
    members = f" ({', '.join(spec.member)})" if spec.member else ""
    return " ".join(str(spec.table or spec.query).split()) + members


@dataclass(eq=False)
class Copy:
    """A table, or a query, that is extracted once for all the steps that read it."""

    source: Source
    folder: Path
    open_live: Callable[[], Source]
    follows_load: bool = False  # it may show what a step loads, so it is copied in its turn
    finished: bool = False
    unread: set[str] | None = None

    def read_by(self, reader: Source) -> None:
        """It leaves behind the columns that all its readers ignore."""
        self.unread = set(reader.ignored) if self.unread is None else self.unread & set(reader.ignored)
        self.source.ignored = tuple(name for name in self.source.schema.names if name in self.unread)


class SharedTables:
    def __init__(self, out: RunFolder, saved: RunFolder | None, resume: bool) -> None:
        self.out, self.saved, self.resume = out, saved, resume
        self.copies: dict[str, Copy] = {}
        self.needed: set[Copy] = set()  # by the steps that are to run
        self._lock = threading.Lock()
        self._failure: MigrateError | None = None

    def open(self, name: str, spec: SourceSpec, options: SourceOptions, folder: Path) -> "SharedTable":
        # Taken from the options as they are written, so that --snapshot needs neither the host nor its variables.
        origin = origin_of(options, folder)
        given = {key: each for key, each in origin.items() if each["written"]}
        written = {key: each.get("sha256") if key == "layout" else each["written"] for key, each in given.items()}
        written |= {"table": str(spec.table).upper().replace("/", ".")} if spec.table and '"' not in spec.table else {}
        written |= {"connection given for": name.upper()} if is_connection(options.connection) else {}
        identity = json.dumps([redact(str(spec.connection)), spec.user, written])
        label = re.sub(r"\W+", "_", spec.table or "QUERY")[-40:]
        key = f"{label}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}".upper()
        if key not in self.copies:
            own = self.out.snapshot(key)
            kept = self.saved.snapshot(key) if self.saved else None
            kept = kept or (self.out.finished_snapshot(key) if self.resume else None)
            plain = options.model_copy(update={"key": None, "unique": None, "ignore": None, "sensitive": None})
            with closing(open_source(name, plain, folder, kept)) as source:  # it connects again when its turn comes
                self.copies[key] = Copy(source, own, lambda: open_source(name, plain, folder))
        shared = SharedTable(self.copies[key], self)
        keyed(shared, name, options)
        shared.copy.read_by(shared)
        return shared

    def finish(self, copy: Copy, extraction: Extraction) -> None:
        """The first step to need a table copies them all, so that no step delivers before their moment is proved."""
        with self._lock:
            if copy.finished:
                return
            if copy.follows_load or self.saved:
                with closing(copy.source):
                    copy.source.snapshot(replace(extraction, folder=copy.folder))
                copy.finished = True
            elif self._failure:
                raise self._failure
            else:
                try:
                    self._copy_together(copy, extraction)
                except MigrateError as error:
                    self._failure = error
                    raise

    def _copy_together(self, first: Copy, extraction: Extraction) -> None:
        early = [copy for copy in self.copies.values() if not copy.follows_load]
        due = [copy for copy in early if copy is first or copy in self.needed]
        if not all(isinstance(copy.source, Snapshot) for copy in due):
            # What an earlier attempt finished must still be true, to be of the same moment as the rest.
            for copy in [copy for copy in early if isinstance(copy.source, Snapshot)]:
                with closing(copy.open_live()) as live:
                    live.ignored, copy.source = copy.source.ignored, live
                due += [] if copy in due else [copy]
        extractions = {copy.source: replace(extraction, folder=copy.folder) for copy in due}
        copied = copy_live_tables(extractions)
        for copy in due:
            if copy.source not in copied:
                copy.source.snapshot(extractions[copy.source])
            copy.finished = True


class SharedTable(Source):
    def __init__(self, copy: Copy, tables: SharedTables) -> None:
        self._tables = tables
        self.copy, source = copy, copy.source
        self.schema, self.decoder, self.files, self.origin = source.schema, source.decoder, source.files, source.origin

    def stored(self) -> Iterator[pa.RecordBatch]:
        return self.copy.source.stored()

    def snapshot(self, extraction: Extraction) -> Source:
        """Each step's folder stands alone, so the copy is linked into it."""
        self._tables.finish(self.copy, extraction)
        snapshot = open_snapshot(self.copy.folder)
        assert snapshot is not None
        return snapshot.standing_for(self).snapshot(Extraction(extraction.folder))
