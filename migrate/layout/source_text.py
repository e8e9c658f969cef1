"""The lines of a source member: DDS, a copybook, SQL or an FDF file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from migrate.core import MISTAKES_SHOWN, MigrateError, Mistakes, Place, Text, unreadable
from migrate.layout.text_files import UNDECODED, as_windows_1252, encoding_of, looks_ebcdic, utf8_blocks

MAX_SOURCE_BYTES = 8 * 2**20
LOST_LETTER = "\ufffd"
ENCODING_REMEDY = "Save it as UTF-8, or give `migrate inspect` its `--description-encoding`, such as windows-1252."

# What a member keeps in front of column 1: its sequence number and date, or the sequence number as SEU shows it.
_MEMBER_PREFIXES = (re.compile(r"\d{12}"), re.compile(r"\d{4}\.\d\d( |$)"))
# A no-break space, and SEU's colour bytes X'20' to X'3F' as a transfer in text mode leaves them.
_SHOWN_AS_BLANK = re.compile("[\xa0\x80-\x9f\x04-\x07\x14-\x17\x1a\x1b]")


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


def read_source_lines(path: Path, encoding: str | None = None) -> list[str]:
    """Each line from its column 1, without trailing blanks."""
    text = _SHOWN_AS_BLANK.sub(" ", read_source_text(path, encoding))
    if "\0" in text:
        raise MigrateError("is not text, or is UTF-16 without a byte order mark. Save it as UTF-8.", Place(path))
    lines = [line.rstrip() for line in re.split(r"\r\n|\r|\n", text)]
    for prefix in _MEMBER_PREFIXES:
        if all(prefix.match(line) for line in lines if line):
            return [prefix.sub("", line, count=1) for line in lines]
    return lines


def read_source_text(path: Path, encoding: str | None, most_bytes: int = MAX_SOURCE_BYTES) -> str:
    """A byte that is not of the encoding stays as a surrogate, since it does no harm in a comment.

    Readers pass their code through `require_decoded`, and descriptive texts through `readable`.
    """
    try:
        if path.stat().st_size > most_bytes:
            raise MigrateError(f"is larger than {most_bytes // 2**20} MiB. Is it data, not source?", Place(path))
        name = encoding_of(path, Text.at(encoding, Place(path)) if encoding else None)
        content = b"".join(block for block, _ in utf8_blocks(path, name, MAX_SOURCE_BYTES))
    except OSError as error:
        raise unreadable(path, error) from None
    if looks_ebcdic(content):
        raise MigrateError("is still EBCDIC. Transfer the member in text mode.", Place(path))
    return content.decode(errors="surrogateescape").rstrip("\x1a\0\r\n ")


def require_decoded(code: str, place: Place) -> str:
    if UNDECODED.search(code):
        reading = " ".join(as_windows_1252(code).split())[:80]
        raise MigrateError(f"is not UTF-8. As Windows-1252 it reads: {reading}. {ENCODING_REMEDY}", place)
    return code


def readable(text: str) -> str:
    return UNDECODED.sub(LOST_LETTER, text)


def member_name(path: Path) -> str:
    """Build tools name a member's file NAME-Its_description.TYPE."""
    return re.split(r"[-.]", path.name)[0].upper() or path.name.upper()
