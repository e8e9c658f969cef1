"""Layouts from the file descriptions (FDF) that IBM's Data Transfer writes beside the data."""

import re
from dataclasses import replace
from pathlib import Path

from migrate.core import MigrateError, Place
from migrate.layout.fields import Field, Kind
from migrate.layout.offsets import end_to_end
from migrate.layout.options import check_record, option_problems
from migrate.layout.records import Layout
from migrate.layout.source_text import SourceMistakes, member_name, read_source_lines, readable, require_decoded
from migrate.layout.types import digits_in, parse_type

_DOS_RANDOM, _BASIC_RANDOM, _NO_CONVERSION, _DOS_RANDOM_2 = 2, 4, 6, 8
# The data types of each type of file that is binary. The others are text or cells.
_BINARY_FILES = {
    _DOS_RANDOM: {1: Kind.CHAR, 3: Kind.BYTES, 4: Kind.BINARY},
    _BASIC_RANDOM: {1: Kind.CHAR, 3: Kind.BYTES, 7: Kind.BINARY},
    _NO_CONVERSION: {3: Kind.BYTES, 4: Kind.BINARY, 10: Kind.CHAR, 11: Kind.ZONED, 12: Kind.PACKED},
    _DOS_RANDOM_2: {1: Kind.CHAR, 3: Kind.BYTES, 4: Kind.BINARY, 5: Kind.ZONED, 6: Kind.PACKED},
}
_TEXT_FILE = {1: Kind.CHAR, 2: Kind.EDITED, 3: Kind.CHAR, 9: Kind.EDITED}
_BINARY_WIDTHS = (1, 2, 3, 4, 8)
_POINTS = {"1": ".", "2": ",", "3": None, "*": None}  # None leaves it to the PC that made the file

_FILE_TYPE = re.compile(r"PCFT +([0-9]{1,2})( .*)?", re.IGNORECASE)
_OPTIONS = re.compile(r"PCFO +(?:[0-9*]+ *, *){4}([123*])( .*)?", re.IGNORECASE)
_FIELD = re.compile(r"PCFL +(\S+) +([0-9]{1,2}) +([0-9]{1,5})(?:/([0-9]{1,2}))?( .*)?", re.IGNORECASE)


def read_fdf(path: Path, encoding: str | None = None) -> Layout:
    mistakes = SourceMistakes()
    file_type, point, entries = None, None, []
    for number, line in enumerate(read_source_lines(path, encoding), 1):
        if entry := _FIELD.fullmatch(line):
            entries.append((entry, Place(path, number)))
        elif file_type is None and (entry := _FILE_TYPE.fullmatch(line)):
            file_type = int(entry[1])
        elif point is None and (entry := _OPTIONS.fullmatch(line)):
            point = _POINTS[entry[1]]
        elif line and not re.match(r"\*|PCFDF\b", line.lstrip(), re.IGNORECASE):
            problem = (
                f"cannot read {readable(line)[:40]}. An FDF has one PCFT, one PCFO, and lines like PCFL AMT 2 7/2."
            )
            mistakes.add(problem, Place(path, number))
    mistakes.raise_any()
    if file_type is None or not entries:
        raise MigrateError("needs a PCFT line, and a PCFL line for each field. Check that it is complete.", Place(path))
    fields = []
    for entry, place in entries:
        with mistakes.collect(place, readable(entry[1])):
            name, text = require_decoded(entry[1], place).upper(), readable(entry[5] or "").strip()
            field = _field(file_type, int(entry[2]), int(entry[3]), int(entry[4] or 0), point)
            fields.append(replace(field, name=name, text=text, place=place))
    layout = Layout(member_name(path), end_to_end(fields), from_db2=True, place=Place(path, 1))
    check_record(layout, mistakes)
    mistakes.raise_any()
    return layout


def _field(file_type: int, data_type: int, width: int, scale: int, point: str | None) -> Field:
    kind = _BINARY_FILES.get(file_type, _TEXT_FILE).get(data_type)
    if kind is None or (kind is Kind.BINARY and width not in _BINARY_WIDTHS):
        raise MigrateError(
            f"data type {data_type} of {width} bytes is not read in a file of type {file_type}. Transfer the data as"
            " text or CSV. If this field is text already, change its type to 1."
        )
    size = digits_in(kind, width)
    field = parse_type(f"{kind}({size}:{scale})" if scale else f"{kind}({size})")
    if kind is Kind.BINARY:
        storage = None if width == field.width else width
        field = replace(field, storage=storage, endian="big" if file_type == _NO_CONVERSION else "little")
    elif kind is Kind.EDITED and scale:
        if point is None and scale == 3:  # with other decimals, the wrong mark is damage
            raise MigrateError(
                "1,250 could be 1250 or 1.25, and the FDF leaves the decimal mark to the PC. End its PCFO line with 1"
                " for a period or 2 for a comma, as in PCFO 1,1,5,1,2."
            )
        field = replace(field, point=point or ".")
    if problem := next(option_problems(field), None):
        raise MigrateError(problem)
    return field
