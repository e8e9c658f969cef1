"""What a delimited file and a worksheet have in common: rows of text cells, of any length."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.codec.arrays import Bytes, Indexes, Mask
from migrate.codec.spelling import offsets_of
from migrate.core.errors import Mistakes, Place
from migrate.sources.cells.scan import BARE, QUOTED

HEAD_ROWS = 200


@dataclass(frozen=True)
class Line:
    number: int  # as an editor or Excel shows it
    cells: list[str]
    quoted: list[bool]
    fault: str  # why the row has no cells


@dataclass(frozen=True)
class Cells:
    """Some rows. Row r holds the cells from `starts[r]` up to `starts[r + 1]`."""

    text: pa.Array  # without trailing blanks
    kinds: Bytes
    starts: Indexes
    numbers: Indexes
    faults: Mapping[int, str]  # by row
    broken: Mapping[int, tuple[str, str]]  # the value and reason of each BROKEN cell
    written: Callable[[int], str]  # gives a row's text as it stood in the file

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def filled(self) -> Mask:
        offsets = offsets_of(self.text)
        return np.asarray((offsets[1:] > offsets[:-1]) | (self.kinds != BARE))

    def holding(self) -> Mask:
        """The rows that hold anything."""
        holding: Mask = np.diff(np.concatenate([[0], np.cumsum(self.filled, dtype=np.int32)])[self.starts]) > 0
        holding[list(self.faults)] = True
        return holding

    def lines(self, limit: int | None = None) -> Iterator[Line]:
        """Without the empty ones."""
        for row in np.flatnonzero(self.holding())[:limit].tolist():
            start, end = self.starts[row : row + 2].tolist()
            values = self.text[start:end].to_pylist()
            if self.broken:
                values = [self.broken.get(cell, (value,))[0] for cell, value in enumerate(values, start)]
            quoted = (self.kinds[start:end] == QUOTED).tolist()
            yield Line(int(self.numbers[row]), values, quoted, self.faults.get(row, ""))


class Sheet(ABC):
    path: Path
    head: list[Line]  # the first HEAD_ROWS rows that hold anything
    separator = ""

    @abstractmethod
    def batches(self) -> Iterator[Cells]: ...

    @abstractmethod
    def facts(self) -> dict[str, Any]: ...

    def whole_lines(self) -> list[Line]:
        """Every row that holds anything, of a small table that no row may be missing from."""
        lines, mistakes = [line for cells in self.batches() for line in cells.lines()], Mistakes()
        for line in lines:
            if line.fault:  # its advice is for a source, which has options
                problem = f"this line {line.fault.partition(';')[0]}. Correct its quotes."
                mistakes.add(problem, Place(self.path, line.number))
        mistakes.raise_any()
        return lines
