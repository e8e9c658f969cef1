"""All that the engine and verify need to know of a kind of target."""

from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from migrate.layout import Layout
from migrate.targets.delivery import Delivery, FinishedLoad, Loaded
from migrate.targets.options import TargetOptions

if TYPE_CHECKING:
    from migrate.targets.read_back import ReadBack

FILE_OPTIONS = frozenset({"protocol", "file", "format", "split"})


class TargetKind:
    """`write`, `try_out` and `commit` raise Refused for rows that the target does not take."""

    name: str
    called: str  # in messages
    suffixes: tuple[str, ...] = ()
    options: frozenset[str] = FILE_OPTIONS
    # False if the fixed-width file is itself what is delivered.
    writes_tables = True
    # True if each record gets a file of its own, even where `file` has no {record}.
    has_file_per_record = False

    @property
    def has_files(self) -> bool:
        """If not, its tables are committed somewhere outside the run's folder."""
        return "file" in self.options

    def file_pattern(self, file: str, records: int) -> str:
        """With {record} where the name of each record goes."""
        if not self.has_file_per_record or records < 2 or "{record}" in file:
            return file
        path = PurePosixPath(file)
        return str(path.with_name(f"{path.stem}-{{record}}{path.suffix}"))

    def check(self, delivery: Delivery) -> None:
        """Raises MigrateError for what can be known before any row is read."""

    def write(self, delivery: Delivery, load: FinishedLoad, paths: Mapping[str, Path]) -> dict[str, int]:
        """For tables in files. `paths` and the counts of rows are by record. Records may share a path."""
        raise NotImplementedError

    def try_out(self, delivery: Delivery, load: FinishedLoad, earlier: Sequence[TargetOptions]) -> None:
        """Finds what `commit` would refuse, before the `earlier` targets are committed. Nothing is kept."""

    def commit(self, delivery: Delivery, load: FinishedLoad) -> Loaded:
        """For a kind without files. All rows are loaded, or none."""
        raise NotImplementedError

    def first_line(self, options: TargetOptions) -> int:
        """The number that a table's first row has for those who open it."""
        return 1

    def read_back(self, options: TargetOptions, path: Path, layout: Layout) -> "ReadBack | None":
        """For verify. None if only the file's checksum can be checked."""
        return None


class FixedTarget(TargetKind):
    name, called = "fixed", "a fixed-width file"
    writes_tables = False
