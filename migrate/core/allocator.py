"""Tells the C library when to give freed memory back to the system. Only glibc is told, as only it needs that."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def keep_freed_memory(block: int, in_all: int) -> None:
    """Larger blocks go back at once, and so does what is free beyond `in_all` bytes."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, block)
        mallopt(_M_TRIM_THRESHOLD, in_all)
