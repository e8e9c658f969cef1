"""Looking at files, noticing that one has changed, and giving one its name only when it is complete and on disk."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from migrate.core.errors import unreadable

START_BYTES = 2**15  # enough to tell what kind of file it is


def start_of(path: Path, size: int = START_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise unreadable(path, error) from None


def folder_entries(folder: Path) -> list[Path]:
    """In the same order on every machine."""
    try:
        return sorted(folder.iterdir())
    except OSError as error:
        raise unreadable(folder, error) from None


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` if the block succeeds."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        if mode is not None:
            partial.unlink(missing_ok=True)
            partial.touch(mode & 0o666)
        yield partial
        publish(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Windows cannot delete a file that is still mapped, which must not fail the command."""
    with TemporaryDirectory(prefix="migrate-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def publish(written: Path, final: Path) -> None:
    flush(written)
    written.replace(final)
    if os.name == "posix":  # the new name lives in the folder, which must be flushed too
        folder = os.open(final.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Stamp(NamedTuple):
    """Stored in a run's audit/inputs.json, as a list in this order."""

    size: int
    written: int  # in nanoseconds
    touched: int  # the last change of any kind, even of owner or links; no program can set it back


def stamp_of(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError as error:
        raise unreadable(path, error) from None
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def was_written_since(path: Path, then: Stamp) -> bool:
    """A backup that links the file, or a change of its owner, must not stop a run that is reading it."""
    now = stamp_of(path)
    return (now.size, now.written) != (then.size, then.written)
