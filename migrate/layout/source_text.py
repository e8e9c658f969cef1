"""The lines of a source member: DDS, a copybook or SQL."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from migrate.core.errors import MISTAKES_SHOWN, MigrateError, Mistakes, Place, unreadable
from migrate.layout.text_files import encoding_of, utf8_blocks

MAX_SOURCE_BYTES = 8 * 2**20

_NOT_TEXT = "is not text in UTF-8, UTF-16 or Windows-1252. If it is still EBCDIC, transfer the member in text mode."
# What a member keeps in front of column 1: its sequence number and date, or the sequence number as SEU shows it.
_MEMBER_PREFIXES = (re.compile(r"\d{12}"), re.compile(r"\d{4}\.\d\d( |$)"))


class SourceMistakes(Mistakes):
    """Stops at as many as are shown. A file of another kind has one on every line, and advice takes time to find."""

    def add(self, problem: str, place: Place | None = None) -> None:
        super().add(problem, place)
        self._stop_at_many()

    @contextmanager
    def collect(self, place: Place | None = None, about: str = "") -> Iterator[None]:
        with super().collect(place, about):
            yield
        self._stop_at_many()

    def _stop_at_many(self) -> None:
        if len(self.found) >= MISTAKES_SHOWN:
            self.raise_any()


def read_source_lines(path: Path) -> list[str]:
    """Each line from its column 1, without trailing blanks."""
    text = _read_text(path).rstrip("\x1a\0\r\n ").replace("\xa0", " ")
    if "\0" in text:
        raise MigrateError(_NOT_TEXT, Place(path))
    lines = [line.rstrip() for line in re.split(r"\r\n|\r|\n", text)]
    for prefix in _MEMBER_PREFIXES:
        if all(prefix.match(line) for line in lines if line):
            return [prefix.sub("", line, count=1) for line in lines]
    return lines


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size <= MAX_SOURCE_BYTES:
            blocks = utf8_blocks(path, encoding_of(path, None), MAX_SOURCE_BYTES)
            return b"".join(block for block, _ in blocks).decode(errors="replace")
    except OSError as error:
        raise unreadable(path, error) from None
    except MigrateError:  # its advice is for data, which can be given a CCSID
        raise MigrateError(_NOT_TEXT, Place(path)) from None
    raise MigrateError(f"is larger than {MAX_SOURCE_BYTES // 2**20} MiB. Is it data, not source?", Place(path))


def member_name(path: Path) -> str:
    """Build tools name a member's file NAME-Its_description.TYPE."""
    return re.split(r"[-.]", path.name)[0].upper() or path.name.upper()
