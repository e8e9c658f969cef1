"""A table or a query as a source."""

import logging
import re
from collections import Counter
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from migrate.codec import Rows, unpack
from migrate.core import MigrateError, Mistakes, nearest, scratch_folder
from migrate.database import (
    CatalogTable,
    CellDecoder,
    ColumnBinding,
    Connection,
    ConnectionPool,
    Product,
    TableSelection,
    describe,
    find_table,
    gives_bytes,
    selecting_from,
    whole_table,
)
from migrate.layout import Kind, Layout, Schema, load_layout
from migrate.sources.database.extractor import Progress, TableExtractor
from migrate.sources.database.moment import MomentProof, common_snapshot, prove_one_moment
from migrate.sources.database.query_columns import query_columns
from migrate.sources.database.query_extractor import QueryExtractor
from migrate.sources.database.query_members import refuse_several_members
from migrate.sources.database.saved_layout import matched_bindings, plain_bindings
from migrate.sources.database.shared_snapshot import SharedSnapshot
from migrate.sources.options import SourceOptions
from migrate.sources.snapshot import read_part
from migrate.sources.source import Extraction, InputAccount, Snapshot, Source, complete_snapshot, finish_snapshot

MOST_CONNECTIONS_UNASKED = 4  # the host is shared
STREAMING_CONNECTIONS = 2

log = logging.getLogger("migrate")

_SELECT = re.compile(r"(\s|\(|--[^\n]*\n|/\*.*?\*/)*+(SELECT|WITH|VALUES)\b", re.IGNORECASE | re.DOTALL)


class DatabaseSource(Source):
    is_live = True

    def __init__(self, options: SourceOptions, folder: Path) -> None:
        self.decoder = unpack
        self._options = options
        self.proof: MomentProof | None = None
        self._query = options.query.strip().rstrip(";") if options.query else None
        self.files = (folder / options.layout,) if options.layout else ()
        layout = load_layout(self.files[0]) if self.files else None
        if self._query:
            _check_query(self._query, options)
        self._pool = ConnectionPool(options, folder)
        try:
            self._table, self._product = self._pool.run(f"describing {options.table or 'the query'}", self._describe)
            self._members = self._chosen_members()
            self._set_columns(layout)
            self._pool.run(f"describing {self._table}", self._choose_selection)
        except BaseException:
            self.close()
            raise
        if self._table.members == ():
            log.warning("%s has no member, and so no rows.", self._table)

    def _describe(self, connection: Connection) -> tuple[CatalogTable, str]:
        if self._query is None:
            return describe(connection, find_table(connection, str(self._options.table))), connection.product_name
        refuse_several_members(connection, self._query)
        return CatalogTable(
            None, "the query", is_view=True, columns=query_columns(connection, self._query)
        ), connection.product_name

    def _chosen_members(self) -> tuple[str, ...]:
        members, mistakes = self._table.members or (), Mistakes()
        wanted = {name.upper(): name for name in self._options.member or ()}
        if not wanted or "*ALL" in wanted:
            return members
        for name in wanted.keys() - set(members):
            mistakes.add(f"{self._table} has no member {name}. {nearest(name, members)}", wanted[name].place)
        mistakes.raise_any()
        return tuple(member for member in members if member in wanted)

    def _set_columns(self, layout: Layout | None) -> None:
        table, ccsid = self._table, self._options.stated_encoding
        if repeated := [name for name, count in Counter(c.name.upper() for c in table.columns).items() if count > 1]:
            raise MigrateError(f"{table} has several columns named {', '.join(repeated)}. Name them apart with AS.")
        if not table.columns:
            raise MigrateError("the driver cannot tell the query's columns. Make it a view, and read that as a table.")
        member = table.member_field
        wants_member = len(table.members or ()) > 1 or bool(self._options.member)
        if layout and table.members is not None and layout.find(member.name):
            wants_member = True
            layout = replace(layout, fields=tuple(f for f in layout.fields if f.name.upper() != member.name))
        bindings = (
            matched_bindings(layout, str(table), table.columns, ccsid)
            if layout
            else plain_bindings(table.columns, ccsid)
        )
        names = {binding.column.name: binding.field.name for binding in bindings}
        key, unique = tuple(names[name] for name in table.key if name in names), table.unique
        if layout and layout.key:
            key, unique = layout.key, layout.unique
        if key and len(self._members) > 1 and member.name not in key:
            key = (member.name, *key)
        from_db2 = Product.named(self._product) in (Product.IBM_I, Product.DB2)
        columns = [
            replace(binding.result, from_db2=from_db2, encoding=binding.encoding or binding.column.ccsid or "")
            for binding in bindings
        ]
        if wants_member and table.members is not None:
            columns.append(member.column)
        self._bindings, self.declared_fields = bindings, tuple(binding.field for binding in bindings)
        self.schema = Schema(table.name, tuple(columns), key, unique and bool(key))

    def _choose_selection(self, connection: Connection) -> None:
        name = connection.quoted(self._table.schema, self._table.name)
        bindings = self._in_query_order(self._bindings)
        self._host_gives_bytes = gives_bytes(
            connection, bindings, self._query or whole_table(connection, name, bindings)
        )
        self._notes: tuple[str, ...] = ()
        if self._table.members == ():
            self._notes = (f"{self._table} has no member, and so no rows.",)
            return
        if connection.product is Product.IBM_I and not self._host_gives_bytes:
            self._notes = (
                f"The host refused HEX() on {self._table}, so a damaged number may be listed without its bytes.",
            )
        decimals = {
            binding.field.name
            for binding in bindings
            if binding.column.kind in (Kind.PACKED, Kind.ZONED) and binding.column.sized
        }
        if self._options.blank_numbers and connection.product is not Product.IBM_I:
            problem = f"`blank_numbers` does not apply to {self._product}, whose numbers cannot be blank. Remove it."
            raise MigrateError(problem, self._options.place)
        if self._options.blank_numbers and (unseen := decimals - self._select(connection, bindings).in_hex):
            raise MigrateError(
                f"`blank_numbers` needs the stored bytes of {', '.join(sorted(unseen))}, which the host does not give"
                f" for {self._table}. Remove it, or read a table or a view through JDBC.",
                self._options.place,
            )

    def _select(self, connection: Connection, bindings: Sequence[ColumnBinding]) -> TableSelection:
        decoder = CellDecoder(self._options.blank_numbers, self._options.low_values)
        return TableSelection(connection, bindings, decoder, host_gives_bytes=self._host_gives_bytes)

    def _in_query_order(self, bindings: Sequence[ColumnBinding]) -> list[ColumnBinding]:
        positions = {column.name: position for position, column in enumerate(self._table.columns)}
        return sorted(bindings, key=lambda binding: positions[binding.column.name])

    @property
    def _wanted_bindings(self) -> list[ColumnBinding]:
        """A SELECT needs one column, even if all are ignored."""
        return [binding for binding in self._bindings if binding.field.name not in self.ignored] or self._bindings[:1]

    @property
    def is_derived(self) -> bool:
        """A view or a query, whose rows can come from any table of the server."""
        return self._table.is_view

    def stored(self) -> Iterator[pa.RecordBatch]:
        """A range is spooled until it is whole, so that a lost connection never repeats a row."""
        with (
            scratch_folder() as spool,
            closing(self),
            common_snapshot([self._server]) as shared,
        ):
            extractor = self._extractor(Extraction(spool, STREAMING_CONNECTIONS), shared, None, alone=True)
            with closing(extractor.parts()) as parts:
                for part in parts:
                    yield from read_part(spool / part.file)
                    (spool / part.file).unlink()
            [self.proof] = prove_one_moment([extractor], shared)

    def snapshot(self, extraction: Extraction) -> Source:
        return self.snapshot_together({self: extraction})[self]

    @classmethod
    def snapshot_together(cls, extractions: Mapping[Self, Extraction]) -> dict[Source, Snapshot]:
        """No copy is marked complete, for --resume or --snapshot to trust, until all are known to be of one moment."""
        extractors: list[TableExtractor | QueryExtractor] = []
        parts = []
        with ExitStack() as stack:
            for source in extractions:
                stack.callback(source.close)
            shared = stack.enter_context(common_snapshot([source._server for source in extractions]))
            for source, extraction in extractions.items():
                kept = complete_snapshot(source, replace(extraction, progress=lambda rows: None))
                if extractors:
                    extractors[-1].pool.close()
                extractors.append(source._extractor(extraction, shared, kept, alone=len(extractions) == 1))
                parts.append(list(extractors[-1].parts()))
            for source, proof in zip(extractions, prove_one_moment(extractors, shared), strict=True):
                source.proof = proof
        return {
            source: finish_snapshot(source, extraction.folder, copied)
            for (source, extraction), copied in zip(extractions.items(), parts, strict=True)
        }

    @property
    def _server(self) -> tuple[ConnectionPool, Product]:
        return self._pool, Product.named(self._product)

    def _extractor(
        self, extraction: Extraction, shared: SharedSnapshot, kept: Snapshot | None, *, alone: bool
    ) -> TableExtractor | QueryExtractor:
        progress = Progress(extraction.progress)
        if self._query is not None:
            is_own_moment = alone and Product.named(self._product) is Product.POSTGRESQL
            return QueryExtractor(
                self._pool,
                shared,
                self._query,
                self._fetch_query,
                self.schema,
                extraction.folder,
                progress,
                kept,
                is_own_moment,
            )
        connections = self._options.connections or min(extraction.workers, MOST_CONNECTIONS_UNASKED)
        return TableExtractor(
            self._pool,
            shared,
            self._table,
            self._members,
            self._wanted_bindings,
            self._select,
            self.schema,
            self.names,
            self._options,
            extraction.folder,
            1 if self._pool.is_borrowed else connections,
            progress,
        )

    def _fetch_query(self, connection: Connection) -> Generator[Rows, None, None]:
        bindings = self._in_query_order(self._bindings)
        if self._host_gives_bytes:
            selection = self._select(connection, self._wanted_bindings)
            sql = selecting_from(
                str(self._query), [connection.quoted(binding.column.name) for binding in bindings], selection.sql
            )
        else:
            selection = self._select(connection, bindings)
            sql = connection.query_for(str(self._query), selection.sql)
        with closing(selection.fetch(sql)) as fetched:
            yield from (rows.select(self.names) for rows in fetched)

    def account(self) -> InputAccount:
        return InputAccount(notes=self._notes)

    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"connection": self._pool.name, "server": self._product}
        if self._query is None:
            facts["table"] = str(self._table)
        if self._table.members is not None:
            facts["members"] = list(self._members)
        if self.proof:
            facts["moment_proved_by"] = self.proof.value
        return facts | {"retries": self._pool.retried}

    def close(self) -> None:
        self._pool.close()


def _check_query(query: str, options: SourceOptions) -> None:
    mistakes = Mistakes()
    place = options.query.place.if_in_file if options.query else None
    if not _SELECT.match(query):
        mistakes.add("`query` must be a SELECT: nothing is written to a source.", place)
    for name in ("member", "split", "range_rows", "connections"):
        if getattr(options, name):
            mistakes.add(f"`{name}` applies to a table, and a query is read in one piece. Remove it.", place)
    mistakes.raise_any()
