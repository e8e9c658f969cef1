"""A text file's content as UTF-8, a block at a time."""

import codecs
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from migrate.core import MigrateError, Place, Text, from_data, start_of
from migrate.layout.code_pages import UTF8, UTF16, code_page, record_code_page

END_OF_FILE = b"\x1a"  # from DOS, and still written by PC transfers

UNDECODED = re.compile("[\udc80-\udcff]")  # the bytes that `surrogateescape` keeps
_UTF16_LE = "utf-16-le"
_MARKS = {
    codecs.BOM_UTF8: UTF8,
    codecs.BOM_UTF32_LE: "utf-32-le",  # it starts like the mark of UTF-16
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: _UTF16_LE,
    codecs.BOM_UTF16_BE: UTF16,
}
_BLOCK_BYTES = 2**20
_SHOWN = 30  # characters on either side of a bad byte
_SOUND_PER_BAD_BYTE = 3  # other encodings give a valid UTF-8 character by chance, but far less often


def encoding_of(path: Path, stated: Text | None) -> str:
    """A byte order mark outranks what is stated: the file was saved again since."""
    start = start_of(path, 4)
    if marked := [name for mark, name in _MARKS.items() if start.startswith(mark)]:
        return marked[0]
    if not stated:
        return UTF8
    spelling = re.sub("[-_]", "", stated.lower())
    if spelling in ("utf16le", "1202") or (spelling == "utf16" and not start.startswith(b"\0")):
        return _UTF16_LE
    try:
        return UTF16 if code_page(stated).name == UTF16 else record_code_page(stated).name
    except MigrateError as error:
        raise MigrateError(str(error), stated.place) from None


def refuse_other_encoding(
    path: Path, remedy: str, *, allow_stray_bytes: bool = False, part: range | None = None
) -> None:
    """Refuses a file, or a `part` of its bytes, that is not UTF-8. Stray bytes are a few bad ones among many sound."""
    part = range(path.stat().st_size) if part is None else part

    def texts(errors: str) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(UTF8)(errors)
        with path.open("rb") as file:
            file.seek(part.start)
            while block := file.read(min(_BLOCK_BYTES, part.stop - file.tell())):
                yield decoder.decode(block)
        yield decoder.decode(b"", final=not allow_stray_bytes)  # half a character at the very end may show a cut

    with suppress(UnicodeDecodeError):
        deque(texts("strict"), maxlen=0)  # much quicker than counting
        return
    sound = bad = 0
    for text in texts("surrogateescape"):
        lost = len(text.encode(errors="replace")) - len(text.encode(errors="ignore"))
        bad += lost
        sound += len(text) - len(text.encode("ascii", "ignore")) - lost
    if bad * _SOUND_PER_BAD_BYTE > sound * allow_stray_bytes:
        line, shown = _first_bad_line(texts("surrogateescape"))
        mixed = " Other text in it is sound UTF-8, and would be garbled: it may mix two encodings." * bool(sound)
        raise MigrateError(
            f"is not UTF-8. As Windows-1252, this line has {from_data(repr(shown))}.{mixed} {remedy}", Place(path, line)
        )


def _first_bad_line(texts: Iterator[str]) -> tuple[int, str]:
    """Its number, and the part of it around the bad byte."""
    number, before = 1, ""
    while not (found := UNDECODED.search(text := next(texts))):
        number, before = number + (text.count("\n") or text.count("\r")), (before + text)[-_SHOWN:]
    head = text[: found.start()]
    start = re.split("[\r\n]", (before + head)[-_SHOWN:])[-1]
    end = re.split("[\r\n]", text[found.start() : found.end() + _SHOWN])[0]
    return number + (head.count("\n") or head.count("\r")), as_windows_1252(start + end).strip()


def as_windows_1252(text: str) -> str:
    """Of text that was not UTF-8 after all."""
    return text.encode(errors="surrogateescape").decode("cp1252", "replace")


def holds_nothing(path: Path) -> bool:
    """No bytes, or only what a transfer writes around them: a byte order mark, a line end or an end mark."""
    if path.stat().st_size > 16:
        return False
    content = path.read_bytes().removesuffix(END_OF_FILE).decode(encoding_of(path, None), "replace")
    return not content.strip("\ufeff\r\n\x1a")


def looks_ebcdic(start: bytes) -> bool:
    plain = sum(map(start.count, b" ,;\t\n0123456789"))
    return sum(map(start.count, " ,;\n0123456789".encode("cp037"))) > 4 * plain


def utf8_blocks(path: Path, encoding: str, size: int) -> Iterator[tuple[bytes, bool]]:
    """Each block, and whether it is the last. A byte that means nothing in `encoding` stays invalid."""
    blocks = filter(None, _converted(path, encoding, size))
    held = next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    for block in blocks:
        yield held, False
        held = block
    yield held.removesuffix(END_OF_FILE), True


def _converted(path: Path, encoding: str, size: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(size), b"")
        if encoding == UTF8:
            yield from blocks
        elif encoding in _MARKS.values():
            try:
                for text in codecs.iterdecode(blocks, encoding, "surrogatepass"):
                    yield text.encode(errors="surrogatepass")
            except UnicodeDecodeError as error:
                if error.object[error.start :] != END_OF_FILE:
                    raise MigrateError(f"has half of a {encoding} character. Copy it again.", Place(path)) from None
        else:
            page = code_page(encoding)
            decoder = page.incremental_decoder("surrogateescape")
            for block in chain(blocks, [b""]):
                text = decoder.decode(block, final=not block)
                yield (text.replace("\x85", "\n") if page.ebcdic else text).encode(errors="surrogatepass")
