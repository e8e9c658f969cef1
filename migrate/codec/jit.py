"""Compiles kernels with Numba, and keeps them between runs wherever that is possible."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

import numba
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])


_kernels: list[Any] = []
_SHARED_HELPERS = crc32(Path(__file__).with_name("memory.py").read_bytes())


class _Cache(FunctionCache):  # type: ignore[misc]
    """Numba's own cache raises when a file of it is cut short or cannot be written."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            # Numba would first import its whole compiler, for a third of a second. Compiled code needs only this.
            rtsys.initialize(context)
            return self._load_overload(signature, context)
        except Exception:  # damaged bytes can make unpickling raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(Exception):
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, generator: Any) -> Any:
        return *super()._index_key(signature, generator), _SHARED_HELPERS


def kernel(function: Function) -> Function:
    """For loops over arrays and numbers. Indexes are not checked.

    The cache notices changes only to the kernel's own file and to `memory.py`, so its helpers belong in one of them.
    """
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    with suppress(RuntimeError):  # no folder can be written
        compiled._cache = _Cache(function)
        _kernels.append(compiled)
    return cast(Function, compiled)


def load_kernels() -> None:
    """Those that earlier runs compiled, for a process that has time to spare before it needs them."""
    for compiled in _kernels:
        with suppress(Exception):  # it is loaded, or compiled again, when it is called
            for signature, *_ in compiled._cache._cache_file._load_index():
                compiled.compile(signature)


def helper(function: Function) -> Function:
    """For a function that kernels call."""
    return cast(Function, register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)(function))


def readonly(array: NDArray[Any]) -> NDArray[Any]:
    """Arrow's buffers may or may not be writable, and Numba would compile a kernel for each."""
    view = array.view()
    view.flags.writeable = False
    return view
