"""A value that one process leaves in a file for others, so that it need not pass through a pipe or a scheduler."""

import pickle
from functools import cached_property
from mmap import ACCESS_COPY, mmap
from pathlib import Path
from typing import Any, Generic, TypeVar, cast

Value = TypeVar("Value")

_ALIGNMENT = 64  # as Arrow likes its buffers


class Saved(Generic[Value]):
    """Arrays stand in the file as they do in memory. Only the release that wrote the file reads it."""

    def __init__(self, path: Path, value: Value) -> None:
        arrays: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL, buffer_callback=arrays.append)
        self._path, self._extents = path, list[slice]()
        with path.open("wb") as file:
            for content in [memoryview(pickled), *(array.raw() for array in arrays)]:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                self._extents.append(slice(file.tell(), file.tell() + file.write(content)))

    def __getstate__(self) -> dict[str, Any]:
        return {"_path": self._path, "_extents": self._extents}

    def read(self) -> Value:
        """A copy, which keeps no file open."""
        return self._value_in(self._path.read_bytes())

    @cached_property
    def mapped(self) -> Value:
        """All processes of a machine share its memory."""
        with self._path.open("rb") as file:
            return self._value_in(mmap(file.fileno(), 0, access=ACCESS_COPY))

    def _value_in(self, content: bytes | mmap) -> Value:
        pickled, *arrays = (memoryview(content)[extent] for extent in self._extents)
        return cast(Value, pickle.loads(pickled, buffers=arrays))
