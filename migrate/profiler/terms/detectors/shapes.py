"""Codes and numbers whose pattern of letters and digits is rare in a column that keeps to a few."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import to_numpy
from migrate.profiler.results import Role, TermKind
from migrate.profiler.table import CellTable, Groups, by_row
from migrate.profiler.terms.claims import HARMLESS, Claim, rank_of
from migrate.profiler.terms.text_column import TextColumn

_RARE = 0.02  # a shape in this share of the cells ranks 0.5
_STRAYS = 0.12  # with more than this share in rare shapes, the column has no pattern
_FEWEST_ROWS = 30
_MOST_SHAPES = 12


def shapes_of(values: pa.Array, *, cased: bool) -> pa.Array:
    """Each text with 9 for a digit and A for a letter; if `cased`, with a for a small letter."""
    if not len(values):
        return values
    values = pc.utf8_trim_whitespace(values)
    _, offsets, data = values.buffers()
    codes = np.frombuffer(data or b"", np.uint8)
    masks = np.arange(256, dtype=np.uint8)
    masks[ord("0") : ord("9") + 1], masks[ord("A") : ord("Z") + 1] = ord("9"), ord("A")
    masks[ord("a") : ord("z") + 1] = ord("a" if cased else "A")
    shapes = pa.Array.from_buffers(values.type, len(values), [None, offsets, pa.py_buffer(masks[codes])])
    if codes.max(initial=0) < 128:
        return shapes
    # A regular expression is slow for each match, so it gets only the letters outside ASCII.
    shapes = pc.replace_substring_regex(shapes, r"[^\P{Ll}a]", "a" if cased else "A")
    return pc.replace_substring_regex(shapes, r"[^\PLAa]", "A")


def odd_shapes(column: TextColumn, table: CellTable) -> Iterator[Claim]:
    if column.role is Role.NAMES or column.filled_rows < _FEWEST_ROWS or column.share(column.matching(r"\d")) < 0.3:
        return
    exact = shapes_of(column.cells.values, cased=False)
    loose = pc.replace_substring_regex(pc.replace_substring_regex(exact, "A+", "A"), r"^[-+]?9[9,.]*$|9+(,999)*", "9")
    # Numbers that others gave, as on suppliers' invoices, come in every length and form.
    commonest = np.bincount(
        to_numpy(pc.dictionary_encode(exact).indices, np.int32), column.cells.counts * column.filled
    )
    if commonest.max() < column.filled_rows / 2 and len(pc.unique(loose)) > _MOST_SHAPES:
        return
    yield from _rare(column, table, loose, _STRAYS, 0.8)
    # Length counts only where nearly all are alike, so that small amounts and early numbers are left alone.
    if column.role is Role.CODES:
        yield from _rare(column, table, exact, _RARE, 0.7, most_shapes=1)


def _rare(
    column: TextColumn,
    table: CellTable,
    shapes: pa.Array,
    strays: float,
    ceiling: float,
    most_shapes: int = _MOST_SHAPES,
) -> Iterator[Claim]:
    cells = column.cells
    encoded = pc.dictionary_encode(shapes)
    shape_of, names = to_numpy(encoded.indices, np.int32), encoded.dictionary
    counts = np.bincount(shape_of, cells.counts * column.filled)
    rare = counts < max(_RARE * column.filled_rows, 2)
    usual, usual_name = int(np.argmax(counts)), names[int(np.argmax(counts))].as_py()
    if counts[rare].sum() > strays * column.filled_rows or (~rare).sum() > most_shapes:
        return
    if column.role is not Role.CODES and any(
        names[shape].as_py().count("A") > 1 for shape in np.flatnonzero(~rare).tolist()
    ):
        return  # several words make free text, such as an address
    if "@" in usual_name:
        rare &= ~np.array(
            [name.count("@") == 1 and " " not in name and "." in name.partition("@")[2] for name in names.to_pylist()]
        )
    if set(usual_name) == {"9"} and most_shapes == 1 and _counts_upward(column):
        return
    values_of = Groups(shape_of)
    example = cells.texts[values_of[usual][np.argmax(cells.counts[values_of[usual]])]].strip()
    odd_rows = np.flatnonzero(by_row(rare[shape_of] & column.filled, cells.codes, False))
    explained = np.zeros(len(cells.values), np.bool_)
    explained[cells.codes[odd_rows[table.explained(odd_rows, cells)]]] = True
    for shape in np.flatnonzero(rare & (counts > 0)).tolist():
        values = values_of[shape][column.filled[values_of[shape]]]
        values = values[~explained[values]]
        rank = float(rank_of(np.array(3 * np.log(max(_RARE * column.filled_rows, 2) / counts[shape])), ceiling))
        name = names[shape].as_py()
        if name.startswith(usual_name) and len(name) > len(usual_name) + 1 and len(values) >= 3:
            rank = min(rank, HARMLESS)  # an optional part, such as the last four digits of a ZIP code
        reason = (
            f"Has a rare shape: {int(counts[usual]):,} cells look like {example}, and {int(counts[shape]):,} like this"
        )
        yield from (Claim(value, cells.texts[value].strip(), TermKind.SHAPE, rank, reason) for value in values.tolist())


def _counts_upward(column: TextColumn) -> bool:
    """Whether the numbers start with 1 to 9 as a quantity or a serial number does, shorter ones being smaller."""
    lengths = to_numpy(pc.utf8_length(column.cells.values))
    usual = np.argmax(np.bincount(lengths, column.cells.counts))
    return bool(
        usual <= 3
        or (len(np.unique(lengths[column.filled & (lengths < usual)])) >= 2 and not column.matching("^0").any())
    )
