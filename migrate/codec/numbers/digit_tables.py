"""The steps by which a type reads its numbers, as the tables that the kernel takes."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from migrate.codec.arrays import Bytes, Indexes
from migrate.codec.jit import readonly
from migrate.codec.numbers import kernels as kernels
from migrate.codec.numbers.kernels import INVALID
from migrate.layout import CodePage, DigitStep, Field, digit_values

_FIELDS_KEPT = 2048


@dataclass(frozen=True)
class DigitTable:
    places: Indexes
    bases: Indexes
    tables: NDArray[np.int32]

    @classmethod
    def of(cls, steps: list[DigitStep]) -> "DigitTable":
        tables = np.full((len(steps), 256), INVALID, np.int32)
        for table, (_, _, values) in zip(tables, steps, strict=True):
            table[list(values)] = list(values.values())
        return cls(
            np.array([step[0] for step in steps], np.int64), np.array([step[1] for step in steps], np.int64), tables
        )

    def read(self, records: Bytes, words: int = 1) -> tuple[NDArray[np.int64], Bytes]:
        """A row of 64-bit words for each record, and the faults."""
        numbers, found = np.empty((len(records), words), np.int64), np.zeros(len(records), np.uint8)
        wide = words == 2 and math.prod(self.bases.tolist()) > 2**63
        kernels.read_numbers(readonly(records), self.places, self.bases, self.tables, wide, numbers, found)
        return numbers, found


@lru_cache(_FIELDS_KEPT)
def digit_run(places: range, zero: int) -> DigitTable:
    return DigitTable.of([(place, 10, digit_values(zero)) for place in places])


@lru_cache(_FIELDS_KEPT)
def digit_table(field: Field, page: CodePage) -> DigitTable:
    steps = field.type.digit_steps(field, page)
    return DigitTable.of(steps + [(field.offset, 10, dict.fromkeys(range(256), 0))] * -field.scale)
