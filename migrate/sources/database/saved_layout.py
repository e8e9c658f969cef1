"""Holds a saved layout against the table as it is today."""

from collections.abc import Sequence
from dataclasses import replace

from migrate.codec import field_page
from migrate.core import MigrateError, Mistakes
from migrate.database import ColumnBinding, SqlColumn, can_be_decoded, declared_text
from migrate.layout import (
    BYTES_KINDS,
    NUMBER_KINDS,
    TEMPORAL_KINDS,
    TEXT_KINDS,
    DoubleBytePage,
    Field,
    Kind,
    Layout,
    code_page,
)

_REMEDY = "Inspect the table again, or correct the layout."


def plain_bindings(columns: Sequence[SqlColumn], ccsid: str | None) -> list[ColumnBinding]:
    """With no layout, `ccsid` declares that every column of CCSID 65535 is text: a graphic one, if it has pairs."""
    if ccsid:
        code_page(ccsid)  # refuses an unknown one
    bindings = []
    for column in columns:
        text = ColumnBinding(
            column, replace(column.field, kind=column.text_kind, size=column.size or column.field.size), ccsid
        )
        is_text = ccsid and column.bit_data and can_be_decoded(declared_text(text))
        bindings.append(
            text if is_text else ColumnBinding(column, column.field, _mixed_encoding(column, columns, None, ccsid))
        )
    return bindings


def matched_bindings(
    layout: Layout, table: str, columns: Sequence[SqlColumn], ccsid: str | None
) -> list[ColumnBinding]:
    """In the layout's order and under its names, which may be the system names."""
    mistakes, bindings = Mistakes(), []
    by_name = {name.upper(): column for column in columns for name in (column.system_name, column.name) if name}
    unmatched = list(columns)
    for field in layout.column_fields:
        column = by_name.get(field.name.upper()) or by_name.get(field.alias.upper())
        place = field.place or layout.place
        if column not in unmatched:
            mistakes.add(f"{field.name} is in the layout, but {table} has no such column. {_REMEDY}", place)
            continue
        unmatched.remove(column)
        encoding = field.encoding or ccsid or layout.encoding
        if not _agree(field, column):
            now = column.field.spelling
            mistakes.add(f"{field.name} is {field.spelling} in the layout, but {now} in {table}. {_REMEDY}", place)
        elif column.kind not in BYTES_KINDS or field.kind in BYTES_KINDS:
            bindings.append(
                ColumnBinding(column, _as_read(field, column), _mixed_encoding(column, columns, field.encoding, ccsid))
            )
        elif encoding is None:
            mistakes.add(f"{field.name} has CCSID 65535 in {table}. Give the field the ccsid of its text.", place)
        else:
            bindings.append(ColumnBinding(column, field, encoding))
            with mistakes.collect(place):
                field_page(declared_text(bindings[-1]), encoding)
    for column in unmatched:
        problem = f"{table} has a column {column.name} {column.field.spelling} that the layout lacks. {_REMEDY}"
        mistakes.add(problem, layout.place)
    mistakes.raise_any()
    return bindings


def _mixed_encoding(column: SqlColumn, columns: Sequence[SqlColumn], own: str | None, ccsid: str | None) -> str | None:
    """The catalog's CCSID stands, except that programs put double-byte text in columns that are not declared for it.

    The source's `ccsid` says so only where it cannot be meant for a column of CCSID 65535.
    """
    stated = own or (ccsid if ccsid and not any(each.bit_data for each in columns) else None)
    if not (stated and column.ccsid) or column.kind not in (Kind.CHAR, Kind.VARCHAR):
        return None
    try:
        mixed, single = code_page(stated), code_page(column.ccsid)
    except MigrateError:
        return None
    is_mixed = isinstance(mixed, DoubleBytePage) and mixed.ebcdic
    return stated if is_mixed and single.ebcdic and not isinstance(single, DoubleBytePage) else None


def _agree(field: Field, column: SqlColumn) -> bool:
    """Whether both describe the same values. How they are stored is the server's affair."""
    actual = column.field
    if actual.kind in NUMBER_KINDS:
        if field.kind not in NUMBER_KINDS or not column.sized:
            return field.kind in NUMBER_KINDS
        if actual.kind is Kind.BINARY and field.kind is Kind.BINARY:
            return (field.width, field.scale) == (actual.width, actual.scale)
        return (field.size, field.scale) == (actual.size, actual.scale)
    if actual.kind in TEMPORAL_KINDS:
        # As text, a time keeps hour 24 and a timestamp all twelve decimals.
        return field.kind is actual.kind or (actual.kind is not Kind.DATE and field.kind in TEXT_KINDS)
    if actual.kind is Kind.FLOAT:
        return field.kind is Kind.FLOAT and field.size == actual.size
    alike = field.kind in TEXT_KINDS or (field.kind in BYTES_KINDS and actual.kind in BYTES_KINDS)
    size = actual.size if field.kind in BYTES_KINDS else column.size if column.is_bytes else actual.size
    return alike and (field.size == size or not column.sized)


def _as_read(field: Field, column: SqlColumn) -> Field:
    if column.kind in TEMPORAL_KINDS and field.kind in TEXT_KINDS:
        return replace(field, size=max(field.size, len(column.field.pattern) + len(".ffffff+00:00")))
    return replace(field, signed=True) if column.kind is Kind.BINARY else field
