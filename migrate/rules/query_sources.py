"""Sources that are SQL over the mapping's other sources."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from graphlib import CycleError, TopologicalSorter
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa

from migrate.codec.arrays import is_valid, take, texts, to_arrow
from migrate.core.errors import MigrateError, Mistakes, Place
from migrate.layout.columns import Column, Schema
from migrate.rules.derived import BATCH_ROWS, DerivedSource
from migrate.rules.mapping import SourceSpec
from migrate.rules.selects.names import Output, note_column, value_column
from migrate.rules.selects.recursion import limit_recursion, passed_limit
from migrate.rules.selects.translation import (
    Selection,
    SourceColumns,
    parse_query,
    source_table,
    tables_named,
    translate_query,
)
from migrate.rules.sql.inline import SEPARATOR, explain
from migrate.rules.sql.translator import Vocabulary
from migrate.rules.types import Family, arrow_type
from migrate.sources.open import keyed
from migrate.sources.source import Source
from migrate.sources.stored import assemble, damage_at, unpack

_OPTIONS = {"query", "key", "unique", "ignore", "expect"}


def open_queries(
    specs: Mapping[str, SourceSpec],
    opened: Mapping[str, Source],
    declared: list[str],
    vocabulary: Vocabulary,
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
                translate = partial(translate_query, tree, [sources[each].schema for each in read], vocabulary, ignored)
                sources[name] = keyed(QuerySource(name, translate, place), name, spec.options())
    return {name: source for name, source in sources.items() if name not in opened}


class QuerySource(DerivedSource):
    def __init__(self, name: str, translate: Callable[[SourceColumns], Selection], place: Place) -> None:
        """`translate` takes the columns that hold damaged values."""
        self.selection, self.place, self.decoder, self._translate = translate(()), place, unpack, translate
        self.schema = Schema(name, tuple(map(_column, self.selection.outputs)))
        names = [name.upper() for name in self.schema.names]
        if twice := [name for name in self.schema.names if names.count(name.upper()) > 1]:
            raise MigrateError(f"has two columns called {twice[0]}. Leave one out, or rename it with AS.")

    def facts(self) -> dict[str, Any]:
        return {"query_over": ", ".join(self.selection.reads)}

    def stored(self) -> Iterator[pa.RecordBatch]:
        """One thread over sorted rows: what a query leaves open, such as which row is first, is the same each time."""
        with self._database() as database:
            try:
                damaged, rows_read = [], 0
                for number, (name, columns) in enumerate(self.selection.reads.items()):
                    count, noted = _load(database, source_table(number), self._inputs[name], columns)
                    damaged += [(name, column) for column in noted]
                    rows_read += count
                limit_recursion(database, rows_read)
                database.execute("SET lock_configuration = true")
                selection = self._translate(damaged) if damaged else self.selection
                query = selection.sql
                if selection.recurs:  # DuckDB would hold its whole result, and only a table can go to disk
                    database.execute(f"CREATE TABLE result AS {query}")
                    query = "FROM result"
                yield from map(self._packed, database.sql(query).to_arrow_reader(BATCH_ROWS))
            except (duckdb.Error, OSError, pa.ArrowException) as error:
                problem = f"query {self.schema.name} fails: {passed_limit(error) or explain(error)}."
                if isinstance(error, duckdb.DataError):
                    problem += " To read such a value as NULL, put try() around it; to leave its row out, use `where`."
                raise MigrateError(problem, self.place) from None

    def _packed(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """A value with a note beside it is damaged, so it rejects the entities that read it."""
        columns, damage = [], []
        for place, column in enumerate(self.schema.columns):
            values = batch[value_column(place)].cast(column.type)
            if note_column(place) in batch.schema.names and (noted := is_valid(batch[note_column(place)])).any():
                rows = np.flatnonzero(noted)
                notes = [note.rsplit(SEPARATOR, 2) for note in take(batch[note_column(place)], rows).to_pylist()]
                found, reasons, _ = zip(*notes, strict=True)
                damage.append(damage_at(rows, column.name, texts(found), reasons))
                values = values.take(to_arrow(np.arange(len(batch)), ~noted))
            columns.append(values)
        return assemble(self.schema, columns, damage)


def _load(database: duckdb.DuckDBPyConnection, table: str, source: Source, read: list[str]) -> tuple[int, list[str]]:
    """Returns the number of rows, and the columns in which values are damaged. Each of those has a column of notes."""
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
        first += len(rows)
    noted = [name for name in read if name in damaged]
    notes_of = "(SELECT min(note) FROM notes WHERE notes.row = arrived.row AND name = ?) AS "
    columns = [*map(value_column, places.values()), *(notes_of + note_column(places[name]) for name in noted)]
    database.execute(f"CREATE TABLE {table} AS SELECT {', '.join(columns)} FROM arrived ORDER BY ALL", noted)
    database.execute("DROP TABLE arrived; DROP TABLE notes")
    return first, noted


def _insert(database: duckdb.DuckDBPyConnection, table: str, columns: list[pa.Array]) -> None:
    names = [value_column(place) for place in range(len(columns))]
    database.from_arrow(pa.Table.from_arrays(columns, names)).insert_into(table)


def _note(source: str, row: int, column: str | None, value: str | None, reason: str) -> str:
    subject = f"{source}.{column}" if column else f"a row of {source}"
    return SEPARATOR.join([value or "", f"{subject} cannot be read: {reason}", f"row {row + 1:,} of {source}"])


def _column(output: Output) -> Column:
    name, of = output.name, output.type
    if of.family in (Family.LIST, Family.OTHER):
        raise MigrateError(f"its column {name} is {of}. Make rows of a list with unnest(), or text with string_agg().")
    of = replace(of, family=Family.TEXT, untyped=True) if of.family is Family.NULL else of
    size = of.digits if of.family is Family.WHOLE else of.length
    return Column(name, arrow_type(of), size, untyped=of.untyped, wide=of.wide)
