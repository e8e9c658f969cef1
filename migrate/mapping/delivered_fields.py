"""What the rules of `deleted` can read of an entity that is gone: its key, and the fields that were delivered."""

from sqlglot import exp

from migrate.core import MigrateError, nearest
from migrate.layout import Field, Kind, Layout
from migrate.mapping.dialect import quote
from migrate.mapping.resolved import ColumnReference, DeliveredReference, ResolvedEntry, ResolvedMapping


def readable_field(layout: Layout, name: str) -> Field:
    if (field := layout.find(name)) is None or field.kind is Kind.FILLER:
        raise MigrateError(f"{layout.name} has no field {name}. {nearest(name, [each.name for each in layout.fields])}")
    return field


def delivered_field(column: exp.Column, entry: ResolvedEntry, mapping: ResolvedMapping) -> DeliveredReference | None:
    """None unless the name is RECORD.FIELD. Where several targets have the record, the entry's own is meant."""
    writers = [each for each in mapping.root.walk() if each.layout and each.layout.name.upper() == column.table.upper()]
    writers = [each for each in writers if each.target is entry.target] or writers
    if not writers:
        return None
    layout, target = writers[0].layout, writers[0].target
    assert layout is not None and target is not None
    field = readable_field(layout, column.name)
    if any(outer.repeats for writer in writers for outer in writer.chain()[:-1]):
        raise MigrateError(
            f"an entity can have several {layout.name} records, so `{quote(column)}` is not one value."
            " Read a record that it has once."
        )
    return DeliveredReference(target, layout, tuple(writers), field)


def no_longer_there(column: ColumnReference, mapping: ResolvedMapping) -> MigrateError:
    records = [entry.layout.name for entry in mapping.root.walk() if entry.layout] or ["RECORD"]
    return MigrateError(
        f"a deleted entity has no source row, so {column.column.name} is unknown."
        f" Read the key of {column.schema.name}, or a field that was delivered, as {records[0]}.FIELD."
    )
