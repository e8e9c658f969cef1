"""The files and tables that a run delivered, and the lines of its load files that they were made from."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from migrate.audit.load_file import LoadReader
from migrate.audit.recorded_run import RecordedRun
from migrate.codec import Indexes
from migrate.core import MigrateError, Place, UsageError, nearest, sha256


class NoSuchLine(MigrateError):
    pass


@dataclass(frozen=True)
class RunDelivery:
    name: str  # where several records share a file or a table, FILE:RECORD
    target: int
    file: int
    load: LoadReader
    record: str | None = None  # the only one that it holds, unless it is the load file itself
    first_line: int = 1  # beyond its line of headings

    @cached_property
    def _lines(self) -> Indexes | range:
        assert self.load.recorded is not None
        if self.record and self.load.types_path:
            index = [each.name for each in self.load.protocol.records].index(self.record)
            return 1 + np.flatnonzero(np.fromfile(self.load.types_path, "<u2") == index)
        return range(1, self.load.recorded.lines + 1)

    def line_in_load(self, number: int) -> int:
        """For one of its own lines, as an editor numbers them."""
        first, count = self.first_line, len(self._lines)
        if not first <= number < first + count:
            raise NoSuchLine(f"{self.name} has {count:,} records from line {first} on, so none is in line {number:,}.")
        return int(self._lines[number - first])

    def own_line(self, line_in_load: int) -> int:
        return self.first_line + bisect_left(self._lines, line_in_load)


def deliveries_of(run: RecordedRun) -> list[RunDelivery]:
    found = []
    for target, name in enumerate(run.inputs.targets):
        loads, tables = run.loads(target), [each for each in run.result.delivered if each.target == name]
        for place, table in enumerate(tables):
            own, where = place * len(loads) // len(tables), str(table.path or table.table)
            is_shared = sum((each.path or each.table) == where for each in tables) > 1
            first = run.kind_of(target).first_line(run.target_specs[target])
            found.append(
                RunDelivery(where + f":{table.record}" * is_shared, target, own, loads[own], table.record, first)
            )
        found += [] if tables else [RunDelivery(load.name, target, own, load) for own, load in enumerate(loads)]
    return found


def require_intact_loads(run: RecordedRun) -> None:
    """What the load files hold is taken for what the target was given."""
    written = run.folder.written
    for file in run.result.files:
        path = run.folder.path / file.path
        has_its_size = path.is_file() and path.stat().st_size == file.bytes
        if not has_its_size or (file.sha256 and not written.has_stamp(path) and sha256(path) != file.sha256):
            raise MigrateError("is missing, or has changed since its run wrote it. Restore it.", Place(path))


def delivery_named(run: RecordedRun, choices: list[RunDelivery], file: str | None) -> RunDelivery:
    """`file` is what --file says."""
    names = [each.name for each in choices]
    named = [
        each
        for each in choices
        if file is None or file == each.name or Path(file).resolve() == (run.folder.path / each.name).resolve()
    ]
    if len(named) != 1:
        if shared := [name for name in names if file and name.rpartition(":")[0].endswith(Path(file).name)]:
            raise UsageError(f"{file} holds several records. Give --file one of: {', '.join(shared)}.")
        problem = f"the run wrote no {file}." if file else "the run wrote several files, so --line needs --file."
        raise UsageError(f"{problem} {nearest(file or '', names)}")
    return named[0]
