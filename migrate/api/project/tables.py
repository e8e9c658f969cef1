"""Pages of rows and of query results, as text for people. Only one batch of a table is in memory at a time."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa

from migrate.api.project.loaded_mapping import LoadedMapping
from migrate.audit import reject_batches, rejects_of
from migrate.codec import format_values
from migrate.core import masked, scratch_folder
from migrate.engine import Room, Tables, library_tables, run_query
from migrate.runtime import Reject
from migrate.sources import argument_options, open_library
from migrate.store import Cause, RunFolder

PAGE_ROWS = 100
QUERY_ROWS = 500
_QUERY_MEMORY = 2**29


@dataclass(frozen=True)
class ShownCell:
    text: str | None  # of a damaged value, what is stored: bytes are in hex
    damage: str = ""


@dataclass(frozen=True)
class RowPage:
    names: list[str]
    rows: dict[int, list[ShownCell]]  # by their numbers, from 1
    has_more: bool
    notes: tuple[str, ...] = ()


@contextmanager
def folder_tables(folder: Path, ccsid: str) -> Iterator[Tables]:
    with open_library(argument_options(folder, ccsid=ccsid or None)) as library:
        yield library_tables(library)


@contextmanager
def source_tables(mapping: LoadedMapping) -> Iterator[Tables]:
    """As the preview has them, so that a database's are snapshots."""
    with mapping.preview(mapping.document.read()) as preview:
        sources = preview.sources
        yield Tables({name: partial(sources.__getitem__, name) for name in sources}, [], preview.job.symbols)


def table_page(tables: Tables, name: str, after: int, *, only_damaged: bool) -> RowPage:
    """`after` is the number of the last row that is passed over."""
    found: dict[int, list[ShownCell]] = {}
    with closing(tables.openers[name]()) as source:
        schema, first = source.schema, 0
        names = [each for each in schema.names if each not in source.ignored]
        for stored in source.stored():
            start, first = max(after - first, 0), first + len(stored)
            if start >= len(stored):
                continue
            rows = source.decoder(stored.slice(start, None if only_damaged else PAGE_ROWS + 1), names)
            places = np.unique(rows.damage["row"].to_numpy()) if only_damaged else np.arange(len(rows))
            places = places[: PAGE_ROWS + 1 - len(found)]
            damage = rows.damage.filter(pa.array(np.isin(rows.damage["row"].to_numpy(), places))).to_pylist()
            damaged = {(each["row"], each["column"]): ShownCell(each["value"], each["reason"]) for each in damage}
            for place, cells in zip(places.tolist(), _cells(rows.values.take(places)), strict=True):
                named = zip(names, cells, strict=True)
                row = [(own, damaged.get((place, own), cell)) for own, cell in named]
                whole = [(None, damaged[place, None])] if (place, None) in damaged else []
                found[first - len(stored) + start + place + 1] = [
                    ShownCell(cell.text and masked(cell.text, schema.is_sensitive(own)), cell.damage)
                    for own, cell in whole or row
                ]
            if len(found) > PAGE_ROWS:
                break
    return RowPage(list(map(schema.long_name, names)), dict(islice(found.items(), PAGE_ROWS)), len(found) > PAGE_ROWS)


def query_page(tables: Tables, query: str) -> RowPage:
    with scratch_folder() as spill:
        result = run_query(query, tables, Room(spill, _QUERY_MEMORY), None, None, lambda _: None, QUERY_ROWS + 1)
    assert result.table is not None
    names, damaged = result.table.column_names, {(d.row, d.column): ShownCell(d.value, d.reason) for d in result.damage}
    batches = result.table.slice(0, QUERY_ROWS).to_batches()
    rows = {
        number: [damaged.get((number, name), cell) for name, cell in zip(names, cells, strict=True)]
        for number, cells in enumerate(chain.from_iterable(map(_cells, batches)), 1)
    }
    return RowPage(names, rows, len(result.table) > QUERY_ROWS, result.notes)


def rejects_with_cause(run: Path, cause: Cause) -> list[Reject]:
    """The first page of them."""
    lines = (
        line for batch in reject_batches(RunFolder(run).rejects, source=cause.source) for line in rejects_of(batch)
    )
    wanted = cause.record, cause.field, cause.reason
    return list(islice((line for line in lines if (line.record, line.field, line.reason) == wanted), PAGE_ROWS))


def _cells(batch: pa.RecordBatch) -> Iterator[tuple[ShownCell, ...]]:
    def column(values: pa.Array) -> list[ShownCell]:
        known = values.is_valid().to_pylist()
        return [
            ShownCell(text if is_known else None) for text, is_known in zip(format_values(values), known, strict=True)
        ]

    return zip(*map(column, batch.columns), strict=True)
