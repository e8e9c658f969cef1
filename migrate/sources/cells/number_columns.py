"""Whether a column that no layout gives a type holds numbers, and how they are spelt."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import Indexes, is_valid, only, to_arrow
from migrate.layout import MAX_EXACT_DIGITS, Field, Kind
from migrate.sources.cells.numbers import MARKS
from migrate.sources.cells.parsing import matching
from migrate.sources.cells.typed_cells import trimmed, typed


def _spelling(point: str, group: str) -> str:
    """007 and +351 are codes, whose zeros and sign a number would lose."""
    whole = rf"0|[1-9]\d*|[1-9]\d{{0,2}}({group}\d{{3}})+"
    digits = rf"({whole}|(\d*|{whole}){point}\d+)"
    return rf"-?{digits}|{digits}-|\+\d*{point}\d+"


@dataclass
class NumberSurvey:
    """Give it all the cells of a column."""

    stated: str | None = None  # the `decimal` option
    filled: int = 0
    _misfits: Counter[str] = field(default_factory=Counter)  # by decimal mark
    _first_misfit: dict[str, str] = field(default_factory=dict)
    _scale: Counter[str] = field(default_factory=Counter)
    _whole: Counter[str] = field(default_factory=Counter)

    def add(self, cells: pa.Array, counts: Indexes | None = None) -> None:
        """`counts` says for how many rows each cell stands."""
        cells = trimmed(cells.cast(pa.string()))
        weights = is_valid(cells) * (1 if counts is None else counts)
        self.filled += int(weights.sum())
        for mark, (point, group) in MARKS.items():
            fits = matching(cells, _spelling(point, group))
            if len(others := np.flatnonzero(weights * ~fits)):
                self._misfits[mark] += int(weights[others].sum())
                self._first_misfit.setdefault(mark, cells[int(others[0])].as_py())
            numbers = cells.filter(to_arrow(fits))
            for most, other_part in (self._whole, rf"{point}.*|\D"), (self._scale, rf"^[^{point}]*|\D"):
                digits = pc.binary_length(pc.replace_substring_regex(numbers, other_part, ""))
                most[mark] = max(most[mark], pc.max(digits).as_py() or 0)

    @property
    def mark(self) -> str:
        return self.stated or min(MARKS, key=lambda mark: self._misfits[mark])

    @property
    def misfits(self) -> int:
        """The rows that are filled, but with no number."""
        return self._misfits[self.mark]

    @property
    def first_misfit(self) -> str:
        return self._first_misfit.get(self.mark, "")

    @property
    def is_ambiguous(self) -> bool:
        """As where 1.234 could be a thousand, and no other value tells."""
        is_tie = self._misfits["point"] == self._misfits["comma"]
        return is_tie and not self.stated and any(self._scale.values())

    def as_field(self, name: str) -> Field | None:
        """One that holds every number. None if there is no number, or no sure way to read them."""
        scale = self._scale[self.mark]
        digits = max(self._whole[self.mark], 1) + scale
        if self.misfits == self.filled or self.is_ambiguous or digits > MAX_EXACT_DIGITS:
            return None
        return Field(name, Kind.PACKED, digits, scale)

    def read(self, cells: pa.Array, field: Field) -> pa.Array:
        """NULL for a blank, and for what is no number."""
        cells = trimmed(cells.cast(pa.string()))
        cells = only(cells, matching(cells, _spelling(*MARKS[self.mark])))
        return typed(cells, field, self.mark, np.zeros(len(cells), np.bool_))[0]
