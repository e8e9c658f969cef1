"""Tells Linux what is being written. These are only hints: the flush before each checkpoint makes the bytes safe."""

import ctypes
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from io import FileIO

_LEAST_BYTES = 2**20
_KEEP_SIZE, _START_WRITING = 1, 2  # FALLOC_FL_KEEP_SIZE and SYNC_FILE_RANGE_WRITE
_sending = ThreadPoolExecutor(1, "migrate-send")  # it waits whenever the disk's queue is full


@contextmanager
def filling(file: FileIO, start: int, end: int) -> Iterator[None]:
    """Room that is reserved at once is cheaper to fill. And each worker sends its own bytes on their way to the disk.

    `os` has neither call. Its `posix_fallocate` writes zeros where the file system cannot reserve.
    """
    if sys.platform != "linux" or end - start < _LEAST_BYTES:
        yield
        return
    libc, extent = ctypes.CDLL(None), (ctypes.c_int64(start), ctypes.c_int64(end - start))
    libc.fallocate(file.fileno(), _KEEP_SIZE, *extent)
    yield
    own = os.dup(file.fileno())
    _sending.submit(libc.sync_file_range, own, *extent, _START_WRITING).add_done_callback(lambda _: os.close(own))
