"""Puts a specification's fields in their records, and finds its gaps and overlaps."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from migrate.core import MigrateError, Mistake, Mistakes, Place
from migrate.layout.code_pages import record_code_page
from migrate.layout.fields import Field, Holds, Kind
from migrate.layout.options import check_record
from migrate.layout.records import Layout, Protocol
from migrate.layout.specification.cells import BLANKS, ZEROS, span
from migrate.layout.specification.fields import constant, read_field
from migrate.layout.specification.headings import words
from migrate.layout.specification.rows import Row, SpecificationSheet, read_sheet
from migrate.layout.specification.valid_values import valid_values


def read_specification(
    sheets: Sequence[SpecificationSheet], encoding: str, skip: Collection[str] = ()
) -> tuple[Protocol, list[Mistake]]:
    """The protocol, and what its reader should look at. A gap becomes a filler; an overlap is an error."""
    mistakes, notes = Mistakes(), Mistakes()
    by_record: dict[str, list[Row]] = defaultdict(list)
    totals: dict[str, list[tuple[int, Place]]] = defaultdict(list)
    passed_over: set[str] = set()
    for sheet in sheets:
        content = read_sheet(sheet, skip, mistakes, notes)
        if new := [heading for heading in content.other_columns if heading not in passed_over]:
            notes.add(f"passed over each column headed {' or '.join(map(repr, new))}.", Place(sheet.file))
        passed_over.update(new)
        for row in content.rows:
            by_record[_record_name(row.record)].append(row)
        for name, length, place in content.lengths:
            totals[_record_name(name)].append((length, place))
    if not by_record:
        raise MigrateError("has a specification's header, but no fields under it. Add them.", Place(sheets[0].file))
    records = [_record(name, rows, mistakes, notes) for name, rows in by_record.items()]
    for record in records:
        for length, place in totals[record.name]:
            if record.fields and length != record.length:
                problem = f"{record.name} should take {length} bytes, but its fields end at {record.length}."
                mistakes.add(f"{problem} Correct one, or add a filler.", place)
    if mistakes.found:
        mistakes.found += notes.found
        mistakes.raise_any()
    lengths = Counter(record.length for record in records)
    usual, count = lengths.most_common(1)[0]
    for record in records:
        if record.length != usual and count > 1 and 2 * count > len(records):
            notes.add(
                f"{record.name} ends at {record.length}, and most records at {usual}. Is that meant?", record.place
            )
    newline: Literal["lf", "none"] = "none" if record_code_page(encoding).ebcdic else "lf"
    return Protocol(tuple(records), encoding, newline, usual if len(lengths) == 1 else None), notes.found


def _record_name(title: str) -> str:
    return "_".join(words(title)) or "RECORD"


def _record(name: str, rows: list[Row], mistakes: Mistakes, notes: Mistakes) -> Layout:
    stated: list[tuple[int | None, Field]] = []
    for row in rows:
        with mistakes.collect(row.place, f"{name}.{row['field'][:60]}".rstrip(".")):
            field = _with_default(_with_constant(read_field(row), row, notes), row, notes)
            stated.append((span(row)[0], _with_allowed(field, row, notes)))
    if len(stated) < len(rows):  # its positions would be reported wrongly
        return Layout(name, ())
    first = 0 if any(start == 0 for start, _ in stated) else 1
    if first == 0:
        notes.add(f"{name} starts at 0, so its positions were read as offsets.", rows[0].place)
    placed: list[Field] = []
    for start, field in stated:
        placed.append(replace(field, offset=start - first if start is not None else placed[-1].end if placed else 0))
    for row, field in zip(rows, placed, strict=True):
        if span(row)[1] not in (None, field.end + first - 1):
            problem = f"{field.name} ends at {field.end + first - 1}, but its end is given as {span(row)[1]}."
            mistakes.add(f"{problem} Correct one.", row.place)
    fields: list[Field] = []
    last: Field | None = None  # the field that reaches furthest
    for field in sorted(placed, key=lambda field: field.offset):
        end = last.end if last else 0
        if field.offset > end:
            where = f"between {last.name} and {field.name}" if last else f"before {field.name}"
            notes.add(
                f"gap in {name} at {_positions(end, field.offset, first)}, {where}. It is filled with blanks.",
                field.place,
            )
            fields.append(Field("FILLER", Kind.FILLER, field.offset - end, offset=end, place=field.place))
        elif last and field.offset < end:
            mistakes.add(
                f"overlap in {name} at {_positions(field.offset, min(end, field.end), first)}: {field.name} starts"
                f" before {last.name} has ended. Correct a start or a length.",
                field.place,
            )
        fields.append(field)
        last = field if field.end > end else last
    if unsettled := [field.name for row, field in zip(rows, placed, strict=True) if _lacks_empty(field, row)]:
        notes.add(
            f"{name}: the specification does not say how an empty {', '.join(unsettled)} is written, so NULL is"
            " rejected. Ask, and add `empty: blanks` or `empty: zeros` to the field or to the whole protocol.",
            rows[0].place,
        )
    record = Layout(name, tuple(_numbered(fields)), place=rows[0].place)
    check_record(record, mistakes)
    return record


def _lacks_empty(field: Field, row: Row) -> bool:
    """Whether it is called optional, and yet cannot be left out."""
    is_optional = bool(row["required"] or row["optional"]) and not field.required
    return is_optional and field.needs_rule and not field.takes_null


def _with_constant(field: Field, row: Row, notes: Mistakes) -> Field:
    if not row["value"] or field.kind is Kind.FILLER or row["value"] == field.pattern:
        return field
    value = constant(row, field)
    if value is None:
        notes.add(f"{field.name}: '{row['value'][:60]}' was not taken as its constant, so it needs a rule.", row.place)
    return replace(field, value=value, required=field.required and value is None)


def _with_default(field: Field, row: Row, notes: Mistakes) -> Field:
    """A protocol has no defaults, so NULL must not be written as blanks instead."""
    if row["default"].upper() in ("", "-", *BLANKS, *ZEROS) or field.value is not None:
        return field
    notes.add(f"{field.name} is required here: its rule must give the default, {row['default'][:60]}.", row.place)
    return replace(field, required=True, empty=None)


def _with_allowed(field: Field, row: Row, notes: Mistakes) -> Field:
    if not field.needs_rule:
        return field
    choices = row["value"] if re.search(r"[/,;|=]| or ", row["value"], re.IGNORECASE) else ""
    if not (allowed := valid_values(row["allowed"] or choices, field)):
        if row["allowed"].upper() not in ("", "-", "N/A", field.pattern.upper()):
            notes.add(f"{field.name}: '{row['allowed'][:60]}' was not taken as a list of allowed values.", row.place)
        return field
    if "" in allowed and (field.required or not field.takes_null):
        return replace(field, allowed=allowed, required=False, empty=None if field.holds is Holds.TEXT else "blanks")
    is_optional = bool(row["required"] or row["optional"]) and field.takes_null and "" not in allowed
    return replace(field, allowed=allowed, empty=field.empty or ("blanks" if is_optional else None))


def _positions(start: int, end: int, first: int) -> str:
    return f"position {start + first}" if end - start == 1 else f"positions {start + first}-{end + first - 1}"


def _numbered(fields: list[Field]) -> list[Field]:
    """A name that is used again gets the field's position."""
    uses = Counter(field.name for field in fields)
    return [
        replace(field, name=f"{field.name}_AT_{field.offset + 1}") if uses[field.name] > 1 else field
        for field in fields
    ]
