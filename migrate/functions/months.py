"""add_months over whole columns. Schedules call it for every instalment, and this is six times quicker than SQL."""

from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec import Indexes, Mask, is_valid, kernel, readonly, text_where, to_arrow, to_numpy
from migrate.functions.declarations import Outcome

OUT_OF_RANGE = "falls outside the years 1 to 9999"


@cache
def _month_starts() -> NDArray[np.int32]:
    return np.arange(np.datetime64("0001-01"), np.datetime64("10000-02")).astype("M8[D]").astype(np.int32)


def add_months(days: pa.Array, months: pa.Array) -> Outcome:
    moved, fits = np.zeros(len(days), np.int32), np.empty(len(days), np.bool_)
    _move_months(readonly(to_numpy(days, np.int32)), readonly(to_numpy(months)), _month_starts(), moved, fits)
    known = is_valid(days) & is_valid(months)
    failed = known & ~fits
    failures = text_where(OUT_OF_RANGE, failed) if failed.any() else None
    return Outcome(to_arrow(moved, known & fits, pa.date32()), failures)


@kernel
def _move_months(
    days: NDArray[np.int32], months: Indexes, starts: NDArray[np.int32], moved: NDArray[np.int32], fits: Mask
) -> None:
    """`starts` has the first day of every month in range, and the day after the last."""
    last = len(starts) - 2
    for row in range(len(days)):
        fits[row] = starts[0] <= days[row] < starts[-1] and -last <= months[row] <= last
        if fits[row]:
            # Months are never more than a few days from where months of equal length would start.
            guess = int(np.int64(np.uint64(days[row] - starts[0] + 5) * np.uint64(4800) // np.uint64(146097)))
            month = min(guess, last)
            month -= starts[month] > days[row]
            to = month + months[row]
            fits[row] = 0 <= to <= last
            if fits[row]:
                moved[row] = min(starts[to] + days[row] - starts[month], starts[to + 1] - 1)
