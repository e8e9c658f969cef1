"""Files that tell of runs, and so hold some of their values."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from migrate.core import Place, UsageError, replacing, start_of, writing_to
from migrate.store import readers_of


def readers_for(path: Path, folders: Iterable[Path]) -> int:
    """The mode bits that let nobody read the file who cannot read those runs."""
    return readers_of([record for folder in folders if (record := folder / "run.json").is_file()], path.parent)


@contextmanager
def writing_about_runs(path: Path, folders: Iterable[Path], mark: str) -> Iterator[Path]:
    """Yields a path to write to. It replaces only a file of the same kind, which has `mark` near its start."""
    with writing_to(path, "Choose another --to."):
        if path.is_file() and (start := start_of(path)) and mark.encode() not in start:
            raise UsageError("was not written by this command. Choose another --to.", Place(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, readers_for(path, folders)) as unfinished:
            yield unfinished
