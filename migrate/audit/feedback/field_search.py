"""Finds the lines of a run's load files in which a field has one of some values."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.audit.deliveries import RunDelivery
from migrate.audit.entries import column_named, record_of
from migrate.audit.feedback.error_table import plain
from migrate.audit.load_file import Records
from migrate.audit.recorded_run import RecordedRun
from migrate.audit.refusals import places_of_lines
from migrate.codec import Indexes, format_values, is_true, texts
from migrate.layout import NUMBER_KINDS, Field

# The columns of an array of hits, which has a row for each line that was found, in the order of PLACE.
PLACE, DELIVERY, LINE, FIELD = range(4)
NO_HITS = np.empty((0, 4), np.int64)


@dataclass(frozen=True)
class WrittenField:
    target: int
    record: int  # in the target's protocol
    name: str  # RECORD.FIELD
    field: Field
    column: str  # the long name of the source's column, if the rule is just that
    is_key: bool  # that column is part of its source's key
    is_entity_key: bool  # it is the whole key of the driving source


def written_fields(run: RecordedRun) -> list[WrittenField]:
    found: dict[tuple[int, str], WrittenField] = {}
    for entry in run.mapping.entries:
        for field, rule in entry.fields.items() if entry.layout and not entry.encloses else ():
            assert entry.layout is not None
            read, name = column_named(rule), f"{entry.layout.name}.{field.name}"
            key = read.schema.key if read and read.column.name in read.schema.key else ()
            is_whole = len(key) == 1 and read is not None and read.entry.parent is None
            own = WrittenField(
                *record_of(entry), name, field, read.column.long_name if read else "", bool(key), is_whole
            )
            found.setdefault((own.target, name), own)
    return list(found.values())


def fields_called(name: str, fields: list[WrittenField]) -> list[WrittenField]:
    """A field goes by its own name, by the name of the column that it is a copy of, or as the `key`."""
    wanted = plain(name)
    return (
        [each for each in fields if wanted in (plain(each.name), plain(each.field.name))]
        or [each for each in fields if wanted and wanted == plain(each.column)]
        or [each for each in fields if each.is_entity_key and wanted in ("KEY", "ENTITY")]
    )


def _load_records(run: RecordedRun, delivery: RunDelivery, records: Collection[int]) -> Iterator[tuple[int, Records]]:
    """All those of these types, in portions."""
    for chunk in delivery.load.chunks():
        for record in records:
            if len(rows := chunk.rows_of(record)):
                yield record, Records.of(chunk, rows, run.protocols[delivery.target], record)


def search(
    run: RecordedRun, deliveries: list[RunDelivery], fields: list[WrittenField], cells: Iterable[str]
) -> dict[str, Indexes]:
    """The hits of each cell. A spreadsheet drops leading zeros, so they count only where some text has the same."""
    wanted = sorted(set(cells) - {""})
    loose = _without_zeros(texts(wanted))
    found: dict[str, dict[str | None, list[tuple[int, int, int, int]]]] = defaultdict(lambda: defaultdict(list))
    for number, delivery in enumerate(deliveries):
        names = [each.name for each in delivery.load.protocol.records]
        own = {
            index: each
            for index, each in enumerate(fields)
            if each.target == delivery.target and delivery.record in (None, names[each.record])
        }
        for record, records in _load_records(run, delivery, {each.record for each in own.values()}) if own else ():
            for index, each in own.items():
                if each.record == record:
                    values = pc.utf8_trim_whitespace(texts(format_values(records.values(each.field))))
                    rows = np.flatnonzero(is_true(pc.is_in(bare := _without_zeros(values), loose)))
                    lines = records.lines[rows]
                    places = places_of_lines(run, delivery.target, delivery.file, lines)
                    hits = zip(places.tolist(), lines.tolist(), bare.take(rows).to_pylist(), strict=True)
                    for (place, line, key), value in zip(hits, values.take(rows).to_pylist(), strict=True):
                        exact = None if each.field.kind in NUMBER_KINDS else value
                        found[key][exact] += [(place, number, line, index)] * (place >= 0)

    def hits_of(cell: str, key: str) -> Indexes:
        spellings = [cell, None] if cell in found[key] else list(found[key])
        return np.array(sorted(hit for each in spellings for hit in found[key].get(each, ())), np.int64).reshape(-1, 4)

    return {cell: hits_of(cell, key) for cell, key in zip(wanted, loose.to_pylist(), strict=True)}


def _without_zeros(values: pa.Array) -> pa.Array:
    values = pc.replace_substring_regex(values, r"^(-?)0*(\d+(\.\d+)?)$", r"\1\2")
    return pc.replace_substring_regex(values, r"^(-?\d+)(?:\.0+|(\.\d*[1-9])0*)$", r"\1\2")
