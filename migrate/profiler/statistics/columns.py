"""The facts of each column."""

import re
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Indexes, is_true, take, to_numpy
from migrate.functions import fold
from migrate.profiler.results import ColumnProfile, Role, ValueCount
from migrate.profiler.statistics.dates import NO_DATE, guess_date
from migrate.profiler.table import ColumnCells, matching
from migrate.profiler.terms import PLACEHOLDERS, TextColumn, shapes_of, titles_as_typed

_SHOWN = 10
_SENTINELS_AMONG = 200  # the commonest values, beside the least and the greatest
_FILLER = re.compile(
    r"-?9{3,}([.,]9+|\.0+)?|0{3,}|X{3,}|Z{3,}|\W+|(0001|1753|1900|1940)-01-01.*|(9999|2039)-12-31.*|(00 ?)+"
)


def describe(cells: ColumnCells, text: TextColumn | None, unreadable: int) -> ColumnProfile:
    filled = np.flatnonzero(cells.filled)
    values, counts = take(cells.values, filled), cells.counts[filled]
    date = guess_date(cells)
    ends = _ends(cells, values, filled)
    minimum, maximum = cells.texts_of(ends) or (None, None)
    printed = None if pa.types.is_large_binary(values.type) else values.cast(pa.large_string())
    lengths = to_numpy(pc.binary_length(values) if printed is None else pc.utf8_length(printed))
    return ColumnProfile(
        name=cells.column.name,
        text=cells.column.text,
        type=_type_name(cells),
        role=text.role if text else None,
        nulls=len(cells.codes) - int(cells.counts.sum()) - cells.damaged - unreadable,
        blanks=int(cells.counts.sum()) - cells.filled_rows,
        indented=int(cells.counts[text.matching(r"^\s+\S")].sum()) if text else 0,
        damaged=cells.damaged,
        damage=cells.damage,
        distinct=len(cells.values),
        minimum=minimum,
        maximum=maximum,
        longest=cells.texts_of(filled[[np.argmax(lengths)]])[0] if len(filled) else None,
        length=int(lengths.max(initial=0)),
        commonest=commonest(cells, np.arange(len(cells.values)), _SHOWN),
        shapes=() if printed is None else _shapes(printed, counts),
        sentinels=_sentinels(cells, filled, ends, is_date=date is not None),
        titles=_titles(text) if text and text.filled_rows and text.role is not Role.CODES else {},
        date=date,
    )


def _type_name(cells: ColumnCells) -> str:
    kind = cells.column.type
    if pa.types.is_decimal(kind):
        return f"decimal({kind.precision}:{kind.scale})"
    names = {"string": "text", "binary": "bytes", "int64": "integer", "double": "float", "bool": "boolean"}
    name = "decimal" if cells.column.wide else names.get(str(kind)) or re.sub(r"\d*\[.*", "", str(kind))
    return f"{name}({cells.column.size})" if cells.column.size and not cells.column.wide else name


def _ends(cells: ColumnCells, values: pa.Array, places: Indexes) -> Indexes:
    """The places of the least and the greatest value; none if no value can be ordered."""
    numbers = pc.utf8_trim_whitespace(values) if cells.is_text or cells.column.wide else None
    if numbers is not None and matching(numbers, r"^-?[0-9]+(\.[0-9]+)?$").all():
        values = numbers.cast(pa.float64())  # in a file that declares no types, 9 comes before 10
    bounds, ends = pc.min_max(values), []
    for name, pick in (("min", min), ("max", max)):
        if len(tied := places[is_true(pc.equal(values, bounds[name]))]):
            # Long numbers that differ can be equal as floats.
            ends.append(pick(tied, key=lambda place: Decimal(cells.texts[place])) if len(tied) > 1 else tied[0])
    return np.array(ends, np.int64)


def commonest(cells: ColumnCells, places: Indexes, most: int) -> tuple[ValueCount, ...]:
    top = places[np.argsort(-cells.counts[places], kind="stable")[:most]]
    return tuple(
        ValueCount(text or "", int(count)) for text, count in zip(cells.texts_of(top), cells.counts[top], strict=True)
    )


def _shapes(values: pa.Array, counts: Indexes) -> tuple[ValueCount, ...]:
    shapes = pc.dictionary_encode(shapes_of(values, cased=True))
    totals = np.bincount(to_numpy(shapes.indices, np.int32), counts)
    top = np.argsort(-totals, kind="stable")[:_SHOWN].tolist()
    return tuple(ValueCount(shapes.dictionary[shape].as_py(), int(totals[shape])) for shape in top)


def _sentinels(cells: ColumnCells, filled: Indexes, ends: Indexes, *, is_date: bool) -> tuple[ValueCount, ...]:
    """Values that stand for no value."""
    common = dict.fromkeys([*commonest(cells, filled, _SENTINELS_AMONG), *commonest(cells, ends, 2)])
    usual = float(np.median(cells.counts)) if common else 0

    def stands_for_nothing(tally: ValueCount) -> bool:
        value = fold(tally.value.strip())
        if is_date and value.isdecimal():
            return int(value) in NO_DATE
        if re.fullmatch(r"0|-1|-?[09]+([.,][09]+)?", value):  # also a plain number, unless it is oddly common
            odd = tally.count > 3 * usual and len(cells.values) > _SHOWN
            return odd and (value in ("0", "-1") or bool(_FILLER.fullmatch(value)))
        return bool(_FILLER.fullmatch(value)) or (len(value) > 1 and tuple(re.findall(r"\w+", value)) in PLACEHOLDERS)

    return tuple(filter(stands_for_nothing, common))[:_SHOWN]


def _titles(text: TextColumn) -> dict[str, tuple[ValueCount, ...]]:
    titles = {}
    for title, spellings in sorted(titles_as_typed(text).items()):
        tallies = (ValueCount(typed, int(text.cells.counts[values].sum())) for typed, values in spellings.items())
        titles[title] = tuple(sorted(tallies, key=lambda tally: -tally.count))
    return titles
