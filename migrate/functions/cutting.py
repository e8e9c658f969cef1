"""Cutting text to a number of bytes, as a field or a column counts them."""

import unicodedata
from bisect import bisect_right

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import is_true, is_valid, only, take, text_where, texts, to_arrow, to_numpy
from migrate.core import MigrateError
from migrate.functions.declarations import ColumnFunction, Outcome
from migrate.functions.results import Length
from migrate.functions.types import BIGINT, TEXT
from migrate.layout import CodePage, code_page

_JOINER = "\u200d"
_MOST_BYTES = 4  # of one character in any encoding, with the shifts around it


def _left_bytes(values: pa.Array, sizes: pa.Array, encodings: pa.Array) -> Outcome:
    known = is_valid(values) & is_valid(sizes) & is_valid(encodings)
    room = to_numpy(sizes.cast(pa.int64()).fill_null(0))
    reasons = ["", "cannot be cut to fewer than 0 bytes"]
    failed = (known & (room < 0)).astype(np.int64)
    cut: dict[int, str] = {}
    for encoding in pc.unique(encodings).drop_null().to_pylist():
        rows = known & (room >= 0) & is_true(pc.equal(encodings, encoding))
        try:
            page = code_page(encoding)
        except MigrateError:
            failed[rows] = len(reasons)
            reasons.append(f"cannot be measured in {encoding}, which is no known encoding")
            continue
        most = np.where(is_true(pc.string_is_ascii(values)) & (not page.graphic), 1, _MOST_BYTES)
        long = np.flatnonzero(rows & (to_numpy(pc.utf8_length(values).cast(pa.int64()).fill_null(0)) * most > room))
        for row, text in zip(long.tolist(), take(values, long).to_pylist(), strict=True):
            if len(start := _start_of(text, int(room[row]), page)) < len(text):
                cut[row] = start
    changed = np.zeros(len(values), np.bool_)
    changed[list(cut)] = True
    result = pc.replace_with_mask(values, to_arrow(changed), texts([cut[row] for row in sorted(cut)]))
    events = text_where("cut a text", changed)
    return Outcome(only(result, known & (failed == 0)), only(take(texts(reasons), failed), failed > 0), events)


def _start_of(text: str, room: int, page: CodePage) -> str:
    """An accent that is typed apart stays with its letter."""
    if _size(text, page) <= room:
        return text
    end = bisect_right(range(min(len(text), 2 * room + 1)), room, key=lambda end: _size(text[:end], page)) - 1
    while end and (unicodedata.category(text[end]).startswith("M") or _JOINER in text[end - 1 : end + 1]):
        end -= 1
    return text[:end]


def _size(text: str, page: CodePage) -> int:
    """A character that the page lacks counts as a blank. If it stays, the field rejects it."""
    while True:
        try:
            return len(page.encode(text))
        except UnicodeEncodeError as error:
            text = text.replace(error.object[error.start : error.end], page.blank)


LEFT_BYTES = ColumnFunction(
    name="left_bytes",
    parameters={"text": TEXT, "bytes": BIGINT, "encoding": TEXT},
    returns=TEXT,
    summary="As many whole characters from the start as fit in that many bytes. Without `encoding`, the target's.",
    examples={"left_bytes('Zoë', 3, 'utf-8')": "Zo", "left_bytes('A日本', 6, '939')": "A日"},
    length=Length.WITHIN_ARGUMENT,
    length_argument=1,
    apply=_left_bytes,
    takes_target_encoding=True,
)
