"""The files that one task regroups rows into. Those for one partition lie together, and are read without the rest."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec import Bytes, Indexes, to_arrow
from migrate.core import MigrateError, Place
from migrate.store import LINKS

# A line for each run of rows that go to one partition. It has that partition and the part's number. Then it has the
# start and the size of the run in the file of rows, and the same in the file of links.
Runs = NDArray[np.signedinteger[Any]]
NO_RUNS: Runs = np.empty((0, 6), np.int32)
_ROWS, _LINKS = slice(2, 4), slice(4, 6)
_LINK_BYTES = 8 * len(LINKS)
_LINKS_AT_ONCE = 2**16


@dataclass(frozen=True)
class Part:
    runs: Runs
    schema: pa.Schema | None  # of its rows, if it has any


@dataclass(frozen=True)
class PartFiles:
    """Of one entry. Each run of rows is an Arrow message. Links are a matrix, with the columns of LINKS."""

    folder: Path
    entry: int

    def write(self, part: int, batches: Iterable[tuple[pa.RecordBatch, Indexes, Indexes]]) -> Part:
        """Each batch has its rows and links in the order of their partitions, and where each partition starts."""
        runs, schema = [], None
        with ExitStack() as closing:
            rows = closing.enter_context(pa.output_stream(self._path(part, "rows"), buffer_size=2**16))
            links = closing.enter_context(self._path(part, "links").open("wb"))
            for stored, linked, cuts in batches:
                if schema is None:
                    writer = closing.enter_context(pa.ipc.new_stream(rows, schema := stored.schema))
                    writer.write(stored.slice(0, 0))  # takes the schema along, so that no run does
                for partition in np.flatnonzero(np.diff(cuts)).tolist():
                    start, (first, end) = rows.tell(), cuts[partition : partition + 2].tolist()
                    writer.write(stored.slice(first, end - first))
                    in_links = links.tell() + first * _LINK_BYTES, (end - first) * _LINK_BYTES
                    runs.append((partition, part, start, rows.tell() - start, *in_links))
                links.write(linked.data)
        lines = np.array(runs, np.int64).reshape(-1, NO_RUNS.shape[1])
        return Part(lines.astype(np.int32) if lines.max(initial=0) < 2**31 else lines, schema)

    def rows(self, runs: Runs, schema: pa.Schema) -> pa.RecordBatch:
        messages = pa.ipc.MessageReader.open_stream(pa.py_buffer(self._read(runs, "rows", _ROWS)))
        return pa.concat_batches([pa.ipc.read_record_batch(message, schema) for message in messages])

    def links(self, runs: Runs) -> Indexes:
        """A line for each column."""
        return self._read(runs, "links", _LINKS).view(np.int64).reshape(-1, len(LINKS)).T

    def keep_links(self, parts: int, path: Path) -> None:
        """A worker's task: all links in one file, for the audit."""
        with pa.ipc.new_file(str(path), LINKS) as writer:
            for columns in self._all_links(parts):
                writer.write(pa.RecordBatch.from_arrays(list(map(to_arrow, columns)), schema=LINKS))

    def _all_links(self, parts: int) -> Iterator[Indexes]:
        for part in range(parts):
            with self._path(part, "links").open("rb") as file:
                while some := file.read(_LINKS_AT_ONCE * _LINK_BYTES):
                    yield np.frombuffer(some, np.int64).reshape(-1, len(LINKS)).T

    def _read(self, runs: Runs, kind: str, extents: slice) -> Bytes:
        content, done = np.empty(runs[:, extents][:, 1].sum(dtype=np.int64), np.uint8), 0
        for part, own in groupby(runs.tolist(), itemgetter(1)):
            with (path := self._path(part, kind)).open("rb") as file:
                for start, size in map(itemgetter(extents), own):
                    file.seek(start)
                    if file.readinto(content[done : done + size].data) < size:
                        raise MigrateError("was cut short during the run. Continue with --resume.", Place(path))
                    done += size
        return content

    def _path(self, part: int, kind: str) -> Path:
        return self.folder / f"part-{self.entry}-{part}.{kind}"


def count_links(runs: Runs) -> int:
    return int(runs[:, _LINKS][:, 1].sum(dtype=np.int64)) // _LINK_BYTES
