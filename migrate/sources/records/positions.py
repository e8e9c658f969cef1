"""Which bytes of a record belong to which fields."""

from collections.abc import Iterable

import numpy as np

from migrate.codec import Mask
from migrate.layout import Field, Layout

_SPANS_SHOWN = 6


def bytes_of(fields: Iterable[Field], layout: Layout) -> Mask:
    covered = np.zeros(layout.length, np.bool_)
    for field in fields:
        covered[field.offset : field.end] = True
    return covered


def spans(chosen: Mask) -> list[tuple[int, int]]:
    """The start and end of each run of chosen bytes."""
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def format_positions(chosen: Mask) -> str:
    """Such as "5-8, 20", counted from 1."""
    shown = [f"{start + 1}-{end}" if end > start + 1 else str(end) for start, end in spans(chosen)]
    return ", ".join(shown[:_SPANS_SHOWN]) + ", ..." * (len(shown) > _SPANS_SHOWN)
