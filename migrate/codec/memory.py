"""What kernels read and write memory with. Nothing here checks an address."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from migrate.codec.jit import helper

EACH_BYTE = 0x0101010101010101


def _memory(bits: int) -> tuple[Any, Any]:
    """Loads and stores at any address, aligned or not. Like Arrow, this takes the machine to be little-endian."""
    word = ir.IntType(bits)

    def load_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loaded = builder.load(builder.inttoptr(arguments[0], word.as_pointer()), align=1)
        return builder.zext(loaded, ir.IntType(64))

    def store_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(builder.trunc(arguments[1], word), builder.inttoptr(arguments[0], word.as_pointer()), align=1)

    load = intrinsic(lambda context, address: (types.int64(types.int64), load_code))
    store = intrinsic(lambda context, address, value: (types.void(types.int64, types.int64), store_code))
    return load, store


load1, store1 = _memory(8)
load2, store2 = _memory(16)
load4, store4 = _memory(32)
load8, store8 = _memory(64)


def _copy_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    pointer = ir.VectorType(ir.IntType(8), 16).as_pointer()
    to, source = (builder.inttoptr(address, pointer) for address in arguments)
    builder.store(builder.load(source, align=1), to, align=1)


copy16 = intrinsic(lambda context, to, source: (types.void(types.int64, types.int64), _copy_code))


def _zero_bytes(count: str) -> Any:
    def code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.lshr(getattr(builder, count)(arguments[0], ir.IntType(1)(0)), ir.IntType(64)(3))

    return intrinsic(lambda context, word: (types.int64(types.int64), code))


# How many bytes of a loaded word are zero, at its start and at its end.
zeros_at_start, zeros_at_end = _zero_bytes("cttz"), _zero_bytes("ctlz")


def _prefetch_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
    call = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
    function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], call)
    builder.call(function, [builder.inttoptr(arguments[0], pointer), flag(0), flag(3), flag(1)])


# A column's bytes lie too far apart for the processor to fetch them ahead by itself. Any address is harmless.
prefetch = intrinsic(lambda context, address: (types.void(types.int64), _prefetch_code))
ROWS_AHEAD = 24


@helper
def address_of(array: NDArray[Any]) -> int:
    return np.int64(array.ctypes.data)  # type: ignore[return-value]


@helper
def fill(at: int, count: int, pattern: int) -> None:
    """`pattern` repeats every two bytes."""
    if count >= 8:
        while count > 8:
            store8(at, pattern)
            at, count = at + 8, count - 8
        store8(at + count - 8, pattern)
    else:
        for index in range(count):
            store1(at + index, pattern >> 8 * index)


@helper
def copy(to: int, source: int, count: int) -> None:
    if count >= 16:
        while count > 16:
            copy16(to, source)
            to, source, count = to + 16, source + 16, count - 16
        copy16(to + count - 16, source + count - 16)
    else:
        for index in range(count):
            store1(to + index, load1(source + index))
