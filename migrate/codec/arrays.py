"""Arrow arrays to NumPy and back, without copies.

Arrow's own converters import pandas where it is installed, which costs each process a quarter of a second.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ends = NDArray[np.int32]  # of each text in its data, after a first entry for the start
Indexes = NDArray[np.int64]
Mask = NDArray[np.bool_]


def single(values: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        return (
            values.chunk(0) if values.num_chunks == 1 else pa.concat_arrays(values.chunks or [pa.nulls(0, values.type)])
        )
    return values


def to_arrow(values: NDArray[Any], valid: Mask | None = None, as_type: pa.DataType | None = None) -> pa.Array:
    """Numbers or Booleans as an array; `as_type` names a type that is stored like them, such as date32."""
    data = np.packbits(values, bitorder="little") if values.dtype == np.bool_ else np.ascontiguousarray(values)
    arrow_type = as_type or pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(arrow_type, len(values), [bitmap(valid), pa.py_buffer(data.reshape(-1))])


def bitmap(valid: Mask | None) -> pa.Buffer | None:
    return None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))


def to_numpy(values: pa.Array, dtype: Any = np.int64) -> NDArray[Any]:
    """The stored numbers of a fixed-width array. Those under a NULL are arbitrary."""
    if not len(values):
        return np.empty(0, dtype)
    return np.frombuffer(values.buffers()[1], dtype, len(values), values.offset * np.dtype(dtype).itemsize)


def is_valid(values: pa.Array) -> Mask:
    if values.null_count in (0, len(values)):
        return np.full(len(values), values.null_count == 0)
    return _bits(values, 0)


def is_true(values: pa.Array) -> Mask:
    """NULL counts as not true."""
    if values.null_count == len(values):
        return np.zeros(len(values), np.bool_)
    return _bits(values, 1) & _bits(values, 0) if values.null_count else _bits(values, 1)


def _bits(values: pa.Array, buffer: int) -> Mask:
    packed = np.frombuffer(values.buffers()[buffer], np.uint8, offset=values.offset // 8)
    first = values.offset % 8
    return np.unpackbits(packed, count=first + len(values), bitorder="little")[first:].view(np.bool_)


def texts(values: Sequence[str | None]) -> pa.Array:
    encoded = [None if value is None else value.encode(errors="backslashreplace") for value in values]
    return byte_strings(encoded).view(pa.string())


def repeated(text: str | None, count: int) -> pa.Array:
    return texts([text]).take(to_arrow(np.zeros(count, np.int8)))


def text_where(text: str, chosen: Mask) -> pa.Array:
    """NULL in the other rows."""
    return texts([text]).take(to_arrow(np.zeros(len(chosen), np.int8), chosen))


def byte_strings(values: Sequence[bytes | None]) -> pa.Array:
    """`pa.array` would import pandas, which takes a sixth of a second."""
    valid = np.array([value is not None for value in values]) if None in values else None
    filled = [value or b"" for value in values]
    ends = np.fromiter(accumulate(map(len, filled), initial=0), np.int32, len(values) + 1)
    return pa.Array.from_buffers(
        pa.binary(), len(values), [bitmap(valid), *map(pa.py_buffer, (ends, b"".join(filled)))]
    )


def take(values: pa.Array, rows: Indexes) -> pa.Array:
    return values.take(to_arrow(rows))
