"""What a column's values look like, which says how likely it is to identify anything."""

from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.profiler.table import ColumnCells, matching

_SAMPLE = 2_000
_LONGEST_CODE = 40


class Form(Enum):
    WHOLE = auto()  # numbers without a fraction
    CODE = auto()
    WORDS = auto()
    DATE = auto()
    AMOUNT = auto()


def form_of(cells: ColumnCells) -> Form:
    kind = cells.values.type
    if pa.types.is_temporal(kind):
        return Form.DATE
    if pa.types.is_integer(kind):
        return Form.WHOLE
    if pa.types.is_large_binary(kind):
        return Form.CODE
    step = len(cells.values) // _SAMPLE + 1
    values = pc.utf8_trim_whitespace(cells.values[::step].cast(pa.large_string()))
    # The root keeps one placeholder in half of the rows from deciding.
    weights = np.sqrt(cells.counts[::step]) * matching(values, ".")

    def share(pattern: str) -> float:
        return float(weights[matching(values, pattern)].sum() / max(weights.sum(), 1))

    whole, fractions = share(r"^[-+]?\d+(\.0*)?$"), share(r"^[-+]?[\d.,]*[.,]\d*[1-9]\d*-?$")
    if whole + fractions > 0.8:
        return Form.AMOUNT if fractions > 0.1 and not (cells.is_text and cells.column.kind) else Form.WHOLE
    if share(r"^(\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4}|\d\d:\d\d)") > 0.8:
        return Form.DATE
    return Form.WORDS if share(rf"\pL{{2}}\s+\pL|@|.{{{_LONGEST_CODE}}}|^\pL\p{{Ll}}{{3,}}$") > 0.3 else Form.CODE
