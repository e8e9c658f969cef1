"""Errors for jobs that cannot start or go on. A bad row is a reject, never one of these."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

from migrate.core.masking import MASK

MISTAKES_SHOWN = 50
_QUOTE = re.compile("\ufdd0(.*?)\ufdd1", re.DOTALL)  # Unicode keeps these two for a program's own use


@dataclass(frozen=True)
class Place:
    file: Path | str
    line: int | None = None
    column: int | None = field(default=None, compare=False)  # from 1, for an editor. Messages name only the line

    @property
    def if_in_file(self) -> "Place | None":
        """None for an option that was given as an argument."""
        return self if self.line else None

    def __str__(self) -> str:
        return str(self.file) if self.line is None else f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Mistake:
    """`problem` says what is wrong and then what to do about it."""

    problem: str
    place: Place | None = None
    # The problem without the name of what has it. A text that serves several rules has its mistake listed once.
    cause: str = field(default="", compare=False, repr=False)
    garbles_line: bool = field(default=False, compare=False, repr=False)  # so others on that line only follow from it
    masked_problem: str = field(default="", compare=False, repr=False)  # where it quotes data: without that

    def __post_init__(self) -> None:
        if _QUOTE.search(self.problem):
            object.__setattr__(self, "masked_problem", _QUOTE.sub(MASK, self.problem))
            object.__setattr__(self, "problem", _QUOTE.sub(r"\1", self.problem))

    @classmethod
    def about(cls, subject: str, problem: str, place: Place | None) -> "Mistake":
        return cls(f"{subject}: {problem}" if subject else problem, place, problem)

    def __str__(self) -> str:
        return self.problem if self.place is None else f"{self.place}: {self.problem}"


class MigrateError(Exception):
    """One or more mistakes, each with its place."""

    def __init__(self, problem: str | Iterable[Mistake], place: Place | None = None) -> None:
        self.mistakes = (Mistake(problem, place),) if isinstance(problem, str) else tuple(problem)
        super().__init__(self.mistakes)

    def __str__(self) -> str:
        lines = [str(mistake) for mistake in self.mistakes[:MISTAKES_SHOWN]]
        if len(self.mistakes) > MISTAKES_SHOWN:
            lines.append(f"... and {len(self.mistakes) - MISTAKES_SHOWN} more")
        return "\n".join(lines)


class UsageError(MigrateError):
    """The arguments of a command make no sense. The command line exits with 2."""


class Mistakes:
    """Collects mistakes, so that the user sees them all at once."""

    def __init__(self) -> None:
        self.found: list[Mistake] = []

    def add(self, problem: str, place: Place | None = None) -> None:
        self.found.append(Mistake(problem, place))

    @contextmanager
    def collect(self, place: Place | None = None, about: str = "") -> Iterator[None]:
        """Catch the block's MigrateError. Mistakes with no place of their own get `place` and `about`."""
        try:
            yield
        except MigrateError as error:
            for mistake in error.mistakes:
                if mistake.place is None:
                    mistake = Mistake.about(about, mistake.problem, place)
                self.found.append(mistake)

    def in_order(self) -> list[Mistake]:
        """Each cause once, by file and line."""
        garbled = {each.place for each in self.found if each.garbles_line}
        causes: dict[object, Mistake] = {}
        for each in dict.fromkeys(self.found):
            column = each.place and each.place.column
            if each.garbles_line or each.place not in garbled:
                causes.setdefault((each.place, column, each.cause) if column and each.cause else each, each)
        return sorted(causes.values(), key=_reading_order)

    def raise_any(self) -> None:
        if self.found:
            raise MigrateError(self.in_order())


def _reading_order(mistake: Mistake) -> tuple[str, int]:
    return ("", 0) if mistake.place is None else (str(mistake.place.file), mistake.place.line or 0)


def from_data(text: object) -> str:
    """Marks a part of a Mistake's problem as data, where the code that quotes it cannot tell what is sensitive."""
    return f"\ufdd0{text}\ufdd1"


@contextmanager
def masking_quotes(sensitive: bool) -> Iterator[None]:
    """If the block reads sensitive data, its errors lose what they have `from_data`."""
    try:
        yield
    except MigrateError as error:
        if not (sensitive and any(each.masked_problem for each in error.mistakes)):
            raise
        raise type(error)(Mistake(each.masked_problem or each.problem, each.place) for each in error.mistakes) from None


def unreadable(path: Path, error: OSError) -> MigrateError:
    return MigrateError(f"cannot be read: {error.strerror}. Check the path.", Place(path))


@contextmanager
def writing_to(path: Path | str, remedy: str) -> Iterator[None]:
    """The block's OSError becomes an error about `path`."""
    try:
        yield
    except OSError as error:
        raise MigrateError(f"cannot be written: {error.strerror or error}. {remedy}", Place(path)) from None


def closest(name: str, valid: Iterable[str]) -> str | None:
    """The valid name of which this could be a misspelling."""
    spellings = {candidate.upper(): candidate for candidate in valid}
    return next((spellings[close] for close in get_close_matches(name.upper(), spellings, n=1)), None)


def nearest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the closest valid name, or lists the valid ones."""
    spellings = {candidate.upper(): candidate for candidate in valid}
    if close := closest(name, spellings.values()):
        return f"Did you mean {close}?"
    if not spellings:
        return "There is none to choose from."
    shown = list(spellings.values())
    return f"Choose from: {', '.join(shown[:20])}{', ...' if len(shown) > 20 else '.'}"
