"""A number for all that an entity writes. Runs keep these, so the arithmetic must never change."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
from llvmlite import ir
from numba import uint64
from numba.extending import intrinsic
from numpy.typing import NDArray

from migrate.codec import Bytes, Indexes, address_of, kernel, load8, prefetch, readonly, to_numpy

_WORD = 8
_ROWS_AHEAD = 8  # the records of one type lie too far apart for the processor to fetch them by itself

Uint64s = NDArray[np.uint64]


@dataclass(frozen=True)
class ComparedBytes:
    """Which bytes count in the records of one target. By record: 255 for each that does, and 0 for the others."""

    name: str  # of the target, if there are several
    own: Mapping[str, bytes]
    enclosing: Mapping[str, bytes]  # the headers and trailers that show values of their entities


class Digests:
    def __init__(self, count: int) -> None:
        self.values: Uint64s = np.zeros(count, np.uint64)

    def add_lines(
        self, label: str, mask: bytes, data: Bytes, starts: Indexes, owners: Indexes, positions: Indexes
    ) -> None:
        """Records of one type, each with its entity and its line in that entity."""
        data = data.reshape(-1)
        if (length := len(mask)) < _WORD:
            padded = np.zeros((len(starts), _WORD), np.uint8)
            padded[:, :length] = data[starts[:, None] + np.arange(length)]
            data, starts, mask = padded.reshape(-1), _WORD * np.arange(len(starts)), mask.ljust(_WORD, b"\0")
        arrays = (readonly(np.ascontiguousarray(each)) for each in (data, starts, owners, positions))
        _add_records(*arrays, _words(label, mask), self.values)  # type: ignore[call-arg]

    def add_rows(self, label: str, mask: bytes, matrix: Bytes, rows: Indexes, owners: Indexes) -> None:
        """Records whose position does not count."""
        self.add_lines(label, mask, matrix, rows * matrix.shape[1], owners, np.zeros(len(rows), np.int64))

    def add_null_flags(self, label: str, flags: Bytes, owners: Indexes, positions: Indexes) -> None:
        """A line without NULL text adds nothing, as in a target that has no such flags."""
        for byte in range(flags.shape[1]):
            rows = np.flatnonzero(flags[:, byte])
            starts = rows * flags.shape[1] + byte
            self.add_lines(f"{label} nulls {byte}", b"\xff", flags, starts, owners[rows], positions[rows])

    def add_texts(self, label: str, texts: pa.Array, owners: Indexes) -> None:
        """One for each of these entities, of which few differ."""
        coded = texts.fill_null("").dictionary_encode()
        numbers = np.array([_number(f"{label} {text}") for text in coded.dictionary.to_pylist()], np.uint64)
        self.values[owners] += numbers[to_numpy(coded.indices, np.int32)]


def _number(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")


@lru_cache(1024)
def _words(label: str, mask: bytes) -> Uint64s:
    """For each pair of words in a record: where each starts, its mask, and its salt. The last ones may overlap."""
    count = -(-len(mask) // (2 * _WORD)) * 2
    offsets = [min(place * _WORD, len(mask) - _WORD) for place in range(count)]
    rows = [
        (at, int.from_bytes(mask[at : at + _WORD], "little"), _number(f"{label} {n}")) for n, at in enumerate(offsets)
    ]
    return np.array(rows, np.uint64).reshape(-1, 6)


def _fold_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    wide, word = ir.IntType(128), ir.IntType(64)
    product = builder.mul(*(builder.zext(each, wide) for each in arguments))
    return builder.xor(builder.trunc(product, word), builder.trunc(builder.lshr(product, wide(64)), word))


# The two halves of a product, one over the other. Each bit of it depends on all bits of both words.
_fold = intrinsic(lambda context, one, other: (uint64(uint64, uint64), _fold_code))


@kernel
def _add_records(
    data: Bytes, starts: Indexes, owners: Indexes, positions: Indexes, words: Uint64s, digests: Uint64s
) -> None:
    for row in range(len(starts)):
        at, total = address_of(data) + starts[row], uint64(0)
        ahead = address_of(data) + starts[min(row + _ROWS_AHEAD, len(starts) - 1)]
        prefetch(ahead)
        prefetch(ahead + 64)
        for pair in range(len(words)):
            one = uint64(load8(at + np.int64(words[pair, 0]))) & words[pair, 1]
            other = uint64(load8(at + np.int64(words[pair, 3]))) & words[pair, 4]
            total += _fold(one ^ words[pair, 2], other ^ words[pair, 5])
        position = _fold(uint64(positions[row]) ^ words[0, 2], words[0, 5])
        digests[uint64(owners[row])] += _fold(total, position)
