"""What several commands take alike."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from migrate.core import NOWHERE, MigrateError, Mistake, Place, UsageError


def listed(values: str | Path | Iterable[str | Path] | None) -> list[str]:
    """An option that may be repeated takes one value or several."""
    return [str(each) for each in ([values] if isinstance(values, str | Path) else values or ())]


def as_texts(parameters: Mapping[str, object] | None) -> dict[str, str]:
    return {name: str(value) for name, value in (parameters or {}).items()}


def at_least(least: int, **options: int | None) -> None:
    for name, value in options.items():
        if value is not None and value < least:
            raise UsageError(f"--{name} should be {least} or more.")


def require_suffix(path: str | Path | None, *suffixes: str) -> None:
    """Of a file to write, whose suffix says its format."""
    if path is not None and Path(path).suffix.lower() not in suffixes:
        raise UsageError(f"should end in {' or '.join(suffixes)}.", Place(path))


def counting_rows(stage: str, progress: Callable[[str, int, int | None], None] | None) -> Callable[[int], None]:
    """For a reader that tells the size of each batch."""
    done = 0

    def add(rows: int) -> None:
        nonlocal done
        done += rows
        if progress:
            progress(stage, done, None)

    return add


@contextmanager
def in_callers_terms(*folders: str | Path | None) -> Iterator[None]:
    """An error that lies in the arguments alone is wrong usage. Paths in these folders are told as they were typed."""
    try:
        yield
    except MigrateError as error:
        kind = UsageError if all(mistake.place == NOWHERE for mistake in error.mistakes) else type(error)
        typed = [Path(folder) for folder in folders if folder is not None]
        raise kind([_retold(mistake, typed) for mistake in error.mistakes]) from error.__cause__


def _retold(mistake: Mistake, folders: list[Path]) -> Mistake:
    if mistake.place is None or mistake.place == NOWHERE:
        return Mistake(mistake.problem)
    path = Path(mistake.place.file)
    for folder in folders:
        if path.is_relative_to(folder.absolute()):
            return replace(mistake, place=Place(folder / path.relative_to(folder.absolute()), mistake.place.line))
    return mistake
