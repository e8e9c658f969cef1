"""Sources that are SQL over the mapping's other sources."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from migrate.codec import assemble, damage_at, is_valid, only, single, take, texts, to_arrow, to_numpy, unpack
from migrate.compiler import (
    ID,
    LINKS,
    SEPARATOR,
    Lineage,
    LineageStep,
    Origin,
    QueryColumn,
    Selection,
    SourceColumns,
    SymbolTable,
    explain,
    limit_recursion,
    note_column,
    parse_query,
    passed_limit,
    source_table,
    tables_named,
    translate_query,
    value_column,
)
from migrate.core import MigrateError, Mistakes, Place, from_data, masked
from migrate.functions import Family, column_of
from migrate.layout import Column, Schema
from migrate.mapping import SourceSpec
from migrate.runtime.derived.lineage_file import write_lineage
from migrate.runtime.derived.source import BATCH_ROWS, DerivedSource
from migrate.sources import Source, cell_column, keyed

_OPTIONS = {"query", "key", "unique", "ignore", "sensitive", "expect", "lookup"}


def open_queries(
    specs: Mapping[str, SourceSpec],
    opened: Mapping[str, Source],
    declared: list[str],
    symbols: SymbolTable,
    mistakes: Mistakes,
) -> dict[str, Source]:
    """Each after the queries that it reads."""
    sources, needs = dict(opened), {}
    names = {name.upper() for source in opened.values() for name in [*source.schema.names, *declared]}
    for name, spec in specs.items():
        with mistakes.collect(spec.query.place if spec.query else spec.place, f"query {name}"):
            with mistakes.collect(spec.place, f"query {name}"):
                spec.allow_only(_OPTIONS, "a query over other sources")
            tree = parse_query(str(spec.query), names)
            needs[name] = tree, tables_named(tree, declared)
    try:
        order = list(TopologicalSorter({name: read for name, (_, read) in needs.items()}).static_order())
    except CycleError as cycle:
        circle = cycle.args[1]
        mistakes.add(f"queries cannot read each other in a circle: {', '.join(circle)}.", specs[circle[0]].place)
        return {}
    for name in order:
        if name in needs and all(read in sources for read in needs[name][1]):
            (tree, read), spec = needs[name], specs[name]
            place = spec.query.place if spec.query else spec.place
            with mistakes.collect(place, f"query {name}"):
                ignored = [(each, column) for each in read for column in sources[each].ignored]
                schemas, origins = [sources[each].schema for each in read], {n: _origin(n, sources[n]) for n in read}
                translate = partial(translate_query, tree, schemas, symbols, ignored, origins)
                sources[name] = keyed(QuerySource(name, translate, place), name, spec.options())
    return {name: source for name, source in sources.items() if name not in opened}


def _origin(name: str, source: Source) -> Origin:
    own = frozenset([name])
    return replace(source.selection.origin, reads=own) if isinstance(source, QuerySource) else Origin(own, own)


class QuerySource(DerivedSource):
    lineage_path: Path | None = None  # where a run wants to know what each row was made from
    must_follow = False  # otherwise rows are followed only if a unique key is repeated
    was_followed = False

    def __init__(self, name: str, translate: Callable[[SourceColumns, bool], Selection], place: Place) -> None:
        """`translate` takes the columns that hold damaged values, and whether to follow rows."""
        self.selection, self.place, self.decoder, self._translate = translate((), True), place, unpack, translate
        self.schema = Schema(name, tuple(map(_column, self.selection.outputs)))
        self.cells = {output.name: output.cells for output in self.selection.outputs}
        names = [name.upper() for name in self.schema.names]
        if twice := [name for name in self.schema.names if names.count(name.upper()) > 1]:
            raise MigrateError(f"has two columns called {twice[0]}. Leave one out, or rename it with AS.")

    def facts(self) -> dict[str, Any]:
        return {"query_over": ", ".join(self.selection.reads)}

    def stored(self) -> Iterator[pa.RecordBatch]:
        """One thread over sorted rows: what a query leaves open, such as which row is first, is the same each time."""
        with self._database() as database:
            try:
                yield from map(self._packed, database.sql(self._prepare(database)).to_arrow_reader(BATCH_ROWS))
            except (duckdb.Error, OSError, pa.ArrowException) as error:
                problem = f"query {self.schema.name} fails: {passed_limit(error) or from_data(explain(error))}."
                if isinstance(error, duckdb.DataError):
                    problem += " To read such a value as NULL, put try() around it; to leave its row out, use `where`."
                raise MigrateError(problem, self.place) from None

    def _prepare(self, database: duckdb.DuckDBPyConnection) -> str:
        """Loads the sources, and returns the SQL that gives the result."""
        damaged: list[tuple[str, str]] = []
        ids, repeats, end = {}, [], 0
        database.execute("CREATE TABLE unreadable (row BIGINT, reason VARCHAR, value VARCHAR)")
        for number, (name, columns) in enumerate(self.selection.reads.items()):
            source = self._inputs[name]
            ids[name], noted = _load(database, source_table(number), source, columns, end)
            damaged, end = [*damaged, *((name, column) for column in noted)], ids[name].stop
            repeats += _repeats(database, source_table(number), source.schema) if self.lineage_path else []
        limit_recursion(database, end)
        database.execute("SET lock_configuration = true")
        self.was_followed = self.lineage_path is not None and (self.must_follow or bool(repeats))
        selection = self.selection if self.was_followed and not damaged else self._translate(damaged, self.was_followed)
        if self.lineage_path and self.was_followed:
            steps = {**selection.lineage.steps, "result": LineageStep.with_links("result", selection.sql)}
            for name, step in steps.items():
                made = _make_step(database, name, step.rows, end)
                end = made.stop
            lines = [
                *(("repeated", query) for query in repeats),
                *_lineage_lines(database, selection.lineage, steps.values()),
            ]
            write_lineage(self.lineage_path, database, ids, made, lines)
            return f"SELECT * EXCLUDE ({LINKS}) FROM result_rows"
        if selection.recurs:  # DuckDB would hold its whole result, and only a table can go to disk
            database.execute(f"CREATE TABLE result AS {selection.sql}")
            return "FROM result"
        return selection.sql

    @property
    def _reads_sensitive(self) -> bool:
        """A note can come from any column of a row, whichever value it stands beside."""
        return any(self._inputs[name].schema.sensitive for name in self.selection.reads)

    def _packed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """A value with a note beside it is damaged, so it rejects the entities that read it."""
        columns, damage, sensitive = [], [], self._reads_sensitive
        for place, column in enumerate(self.schema.columns):
            values = batch[value_column(place)].cast(column.type)
            if note_column(place) in batch.schema.names and (noted := is_valid(batch[note_column(place)])).any():
                rows = np.flatnonzero(noted)
                notes = [note.rsplit(SEPARATOR, 2) for note in take(batch[note_column(place)], rows).to_pylist()]
                found, reasons, _ = zip(*notes, strict=True)
                shown = [masked(each, sensitive) for each in found]
                damage.append(damage_at(rows, column.name, texts(shown), reasons))
                values = only(values, ~noted)
            columns.append(values)
        return assemble(self.schema, columns, damage)


def _repeats(database: duckdb.DuckDBPyConnection, table: str, schema: Schema) -> list[str]:
    """SQL for the rows that share a unique key, if any do."""
    if not schema.unique:
        return []
    key = ", ".join(value_column(schema.names.index(name)) for name in schema.key)
    keys = f"SELECT {key}, min({ID}) AS first FROM {table} GROUP BY ALL HAVING count(*) > 1"
    database.execute(f"CREATE TABLE {table}_repeats AS SELECT {ID}, first FROM {table} JOIN ({keys}) USING ({key})")
    found = database.sql(f"FROM {table}_repeats LIMIT 1").fetchall()
    return [f"SELECT *, NULL, NULL FROM {table}_repeats"] if found else []


def _make_step(database: duckdb.DuckDBPyConnection, name: str, query: str, first: int) -> range:
    """Returns the ids of its rows."""
    database.execute(f"CREATE TABLE {name}_rows AS {query}")
    database.execute(f"CREATE VIEW {name} AS SELECT *, rowid + {first} AS {ID} FROM {name}_rows")
    [(count,)] = database.sql(f"SELECT count(*) FROM {name}_rows").fetchall()
    return range(first, first + count)


def _lineage_lines(
    database: duckdb.DuckDBPyConnection, lineage: Lineage, steps: Iterable[LineageStep]
) -> Iterator[tuple[str, str]]:
    yield "unreadable", "SELECT row, NULL, reason, value FROM unreadable"
    for number, search in enumerate(lineage.searches):
        table = f"unmatched_{number}"
        database.execute(
            f"CREATE TABLE {table} AS SELECT id, NULL, ?, value FROM ({search.unmatched}) AS t(id, value)",
            [search.columns],
        )
        for excused in search.excused if database.sql(f"FROM {table} LIMIT 1").fetchall() else ():
            database.execute(f"DELETE FROM {table} WHERE id IN ({excused})")
        yield "unmatched", f"FROM {table}"
    for step in steps:
        links = f"SELECT {ID}, unnest({LINKS}) AS other FROM ({step.links})"
        yield "made_from", f"SELECT *, NULL, NULL FROM ({links}) WHERE other NOT NULL"


def _load(
    database: duckdb.DuckDBPyConnection, table: str, source: Source, read: list[str], start: int
) -> tuple[range, list[str]]:
    """Returns the ids of its rows, and the columns in which values are damaged. Each of those has a column of notes."""
    schema = source.schema
    places = {name: schema.names.index(name) for name in [*schema.key, *read] or schema.names[:1]}
    fields = [("row", pa.int64()), *((value_column(place), schema.columns[place].type) for place in places.values())]
    database.from_arrow(pa.Table.from_batches([], pa.schema(fields))).create("arrived")
    database.execute("CREATE TABLE notes (row BIGINT, name VARCHAR, note VARCHAR)")
    first, damaged = 0, set()
    for rows in source.rows(list(places)):
        numbers = to_arrow(np.arange(first, first + len(rows)))
        _insert(database, "arrived", [numbers, *rows.values.columns])
        notes = [
            (first + row, name, _note(schema.name, first + row, column, value, reason))
            for row, column, value, reason in zip(*(part.to_pylist() for part in rows.damage.columns), strict=True)
            for name in ([column] if column else read)
        ]
        if notes:
            at, names, spelt = zip(*notes, strict=True)
            _insert(database, "notes", [to_arrow(np.array(at)), texts(names), texts(spelt)])
            damaged |= set(names)
        if len(whole := rows.damage.filter(rows.damage["column"].is_null())):
            at_ids = to_arrow(start + first + to_numpy(single(whole["row"])))
            _insert(database, "unreadable", [at_ids, single(whole["reason"]), single(whole["value"])])
        first += len(rows)
    noted = [name for name in read if name in damaged]
    notes_of = "(SELECT min(note) FROM notes WHERE notes.row = arrived.row AND name = ?) AS "
    columns = [*map(value_column, places.values()), *(notes_of + note_column(places[name]) for name in noted)]
    columns.append(f"row + {start} AS {ID}")
    database.execute(f"CREATE TABLE {table} AS SELECT {', '.join(columns)} FROM arrived ORDER BY ALL", noted)
    database.execute("DROP TABLE arrived; DROP TABLE notes")
    return range(start, start + first), noted


def _insert(database: duckdb.DuckDBPyConnection, table: str, columns: list[pa.Array]) -> None:
    names = [value_column(place) for place in range(len(columns))]
    database.from_arrow(pa.Table.from_arrays(columns, names)).insert_into(table)


def _note(source: str, row: int, column: str | None, value: str | None, reason: str) -> str:
    subject = f"{source}.{column}" if column else f"a row of {source}"
    return SEPARATOR.join([value or "", f"{subject} cannot be read: {reason}", f"row {row + 1:,} of {source}"])


def _column(output: QueryColumn) -> Column:
    name, of = output.name, output.type
    if of.family in (Family.LIST, Family.OTHER):
        raise MigrateError(f"its column {name} is {of}. Make rows of a list with unnest(), or text with string_agg().")
    if output.cells:
        return cell_column(name)
    of = replace(of, family=Family.TEXT, untyped=True) if of.family is Family.NULL else of
    return column_of(name, of)
