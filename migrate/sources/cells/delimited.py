"""CSV and its kin: CPYTOIMPF, Db2 DEL, and text with tabs, semicolons or bars."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.codec import to_arrow
from migrate.core import MigrateError, Place, Text, start_of
from migrate.layout import (
    UTF8,
    DoubleBytePage,
    code_page,
    encoding_of,
    faults,
    looks_ebcdic,
    refuse_other_encoding,
    utf8_blocks,
)
from migrate.sources.cells import scan
from migrate.sources.cells.separators import SEPARATORS, looks_binary
from migrate.sources.cells.sheet import HEAD_ROWS, Cells, Sheet, SheetLine
from migrate.sources.source import PassedOver

_BLOCK_BYTES = 4 * 2**20
_HEAD_BLOCK_BYTES = 2**13
_INTERPRETED_BYTES = 2**17  # up to here, plain Python is done before Numba has started
_SEPARATOR_LINE = re.compile(rb'"?sep=(.)"?(?:\r\n?|\n)', re.IGNORECASE)  # Excel's own hint
_STATE_ENCODING = (
    "If that is right, give `encoding: windows-1252`. Otherwise give the file's own `encoding` or `ccsid`;"
    " `encoding: utf-8` rejects just the values that are not UTF-8."
)
_SAVE_AS_UTF8 = "Save the file as UTF-8 (in Excel, as CSV UTF-8) or as a workbook."
_NO_LINE_END = "The last line has no line end, so a cut inside its last cell would not show."
_FAULTS = {
    scan.STRAY_QUOTE: "has a quote inside quotes that is not escaped; see the source option `escape`",
    scan.OPEN_QUOTE: "has a quote that is not closed",
}


@dataclass(frozen=True)
class Dialect:
    separator: str | None  # None: find it
    quote: str | None
    escape: str | None
    multiline: bool = True


class DelimitedSheet(Sheet):
    def __init__(self, path: Path, encoding: Text | None, dialect: Dialect, *, is_source: bool) -> None:
        """Only a source has options, so the advice for another file differs."""
        self.path = path
        self._encoding = encoding_of(path, encoding)
        page = None if self._encoding.startswith("utf") else code_page(self._encoding)
        self._visual_page = page if page and page.visual else None
        start, last = next(utf8_blocks(path, self._encoding, 2 * _HEAD_BLOCK_BYTES))
        _refuse_other_content(path, start, binary_is_possible=not dialect.separator)
        if self._encoding == UTF8 and not (encoding or start_of(path, 3) == codecs.BOM_UTF8):
            refuse_other_encoding(path, _STATE_ENCODING if is_source else _SAVE_AS_UTF8, allow_stray_bytes=is_source)
        hint = _SEPARATOR_LINE.match(start)
        self._hint_bytes = hint.end() if hint else 0
        self.passed_over = (PassedOver("Excel's sep= line", 1, "line", "line 1"),) if hint else ()
        self.separator = dialect.separator or (hint[1].decode("latin-1") if hint else "")
        self.separator = self.separator or self._find_separator(start, last, dialect)
        self._dialect = replace(dialect, separator=self.separator)
        self.head = []
        for scanned, cells in enumerate(self._batches(_HEAD_BLOCK_BYTES, scan.scan)):
            self.head += cells.lines(HEAD_ROWS - len(self.head))
            if len(self.head) >= (HEAD_ROWS if scanned < 8 else 20 if scanned < 64 else 2):  # wide rows, or empty ones
                break

    def batches(self) -> Iterator[Cells]:
        small = self.path.stat().st_size <= _INTERPRETED_BYTES
        return self._batches(_BLOCK_BYTES, scan.scan if small else _compiled_scan())

    def count_lines(self) -> int:
        count, before = 0, b"\n"
        for block, _ in utf8_blocks(self.path, self._encoding, _BLOCK_BYTES):
            data = np.frombuffer(before + block, np.uint8)
            feeds, returns = data == ord("\n"), data == ord("\r")
            count += int(np.count_nonzero(returns[1:] | (feeds[1:] & ~returns[:-1])))
            before = block[-1:] or before
        return count + (before not in b"\r\n")

    def facts(self) -> dict[str, Any]:
        return {"format": "csv", "encoding": self._encoding, "separator": self.separator}

    def _find_separator(self, start: bytes, last: bool, dialect: Dialect) -> str:
        def agreeing_rows(separator: str) -> float:
            if separator.encode() not in start:
                return 0
            trial = replace(dialect, separator=separator)
            lines = list(self._split(start, last, 1, trial, scan.scan)[0].lines(HEAD_ROWS))
            return _agreeing_rows(lines) if lines else start.count(separator.encode())

        best = max(SEPARATORS, key=agreeing_rows)
        return best if agreeing_rows(best) else ","

    def _batches(self, size: int, kernel: Callable[..., tuple[int, int]]) -> Iterator[Cells]:
        held, line, skip, wanted = bytearray(), 1 + bool(self._hint_bytes), self._hint_bytes, 0
        for block, last in utf8_blocks(self.path, self._encoding, size):
            held += block[skip:]
            skip = 0
            if len(held) < wanted and not last:
                continue
            if last and held and held[-1] not in b"\r\n":
                self.ends_mid_line, self.notes = True, (_NO_LINE_END,)
            splitter = kernel if len(held) <= _INTERPRETED_BYTES else _compiled_scan()
            cells, used, line = self._split(bytes(held), last, line, self._dialect, splitter)
            del held[:used]
            wanted = min(2 * len(held), scan.MAX_ROW_BYTES + 2)  # a long row is not scanned again for every block
            if len(held) > scan.MAX_ROW_BYTES + 1:
                problem = f"has a row of more than {scan.MAX_ROW_BYTES // 2**20} MiB. Is it really delimited text?"
                raise MigrateError(problem, Place(self.path, line))
            if len(cells):
                yield cells

    def _split(
        self, block: bytes, last: bool, line: int, dialect: Dialect, kernel: Callable[..., tuple[int, int]]
    ) -> tuple[Cells, int, int]:
        """The block's complete rows, the bytes that they took, and the number of the next line."""
        data = np.frombuffer(block, np.uint8)
        most_rows = int(np.count_nonzero(data == 10) + np.count_nonzero(data == 13)) + 1
        text, ends = np.empty(len(data), np.uint8), np.empty(len(data) + 3, np.int32)
        kinds, rows = np.empty(len(data) + 2, np.uint8), np.empty((most_rows + 1, 4), np.int64)
        ends[0] = 0
        marks = [ord(mark) if mark else scan.NO_BYTE for mark in (dialect.separator, dialect.quote, dialect.escape)]
        content = block if kernel is scan.scan else data
        count, cell_count = kernel(content, last, dialect.multiline, *marks, text, ends, kinds, rows)
        starts, offsets, lines, states = rows[: count + 1].T
        values = pa.Array.from_buffers(pa.string(), cell_count, [None, pa.py_buffer(ends), pa.py_buffer(text)])
        kinds = kinds[:cell_count]
        broken = {} if block.isascii() else _undecodable(values, self._encoding)
        if broken:
            kinds[list(broken)] = scan.BROKEN
            values = values.take(to_arrow(np.arange(cell_count), kinds != scan.BROKEN)).fill_null("")
        if self._visual_page:
            from migrate.codec import to_logical

            values = to_logical(values, self._visual_page)

        def written(row: int) -> str:
            return block[offsets[row] : offsets[row + 1]].rstrip(b"\r\n").decode(errors="backslashreplace")

        broken_rows = {row: _FAULTS[states[row]] for row in np.flatnonzero(states[:count]).tolist()}
        cells = Cells(values, kinds, starts, lines[:count] + line, np.diff(lines), broken_rows, broken, written)
        return cells, int(offsets[count]), line + int(lines[count])


def _refuse_other_content(path: Path, start: bytes, *, binary_is_possible: bool) -> None:
    if bytes(3) in (start[0:6:2], start[1:6:2]) and bytes(2) not in start[:6]:
        name = "utf-16-be" if start.startswith(b"\0") else "utf-16-le"
        problem = f"has a zero byte beside each letter, as UTF-16 has. Give `encoding: {name}`."
    elif looks_ebcdic(start[:4096]) and not _is_mostly_utf8(start):
        problem = "seems to be EBCDIC. Give its `ccsid`, such as 37, and a `layout` if its records are fixed."
    elif binary_is_possible and looks_binary(start.partition(b"\n")[0].decode("latin-1")):
        problem = (
            "is not text. If its records are fixed, give its `layout` and `file_type: fixed`; else its `separator`."
        )
    else:
        return
    raise MigrateError(problem, Place(path))


def _is_mostly_utf8(start: bytes) -> bool:
    return 10 * start.decode(errors="replace").count("\ufffd") < len(start)


@cache
def _compiled_scan() -> Callable[..., tuple[int, int]]:
    from migrate.codec import kernel

    return kernel(scan.scan)


def _agreeing_rows(lines: list[SheetLine]) -> float:
    """How well a separator splits rows alike. Not at all if it is only a stray in a file of one column."""
    split = [index for index, line in enumerate(lines) if len(line.cells) > 1]
    if not split or (split[0] and (len(split) < 2 or 2 * len(split) <= len(lines) - split[0])):
        return 0
    faulty = sum(bool(line.fault) for line in lines)
    return max(Counter(len(lines[index].cells) for index in split).values()) / (1 + faulty)


def _undecodable(values: pa.Array, encoding: str) -> dict[int, tuple[str, str]]:
    try:
        values.validate(full=True)
    except pa.ArrowInvalid:
        stored = enumerate(values.view(pa.binary()).to_pylist())
        bad = {
            cell: _shown(value, encoding)
            for cell, value in stored
            if not value.isascii() and value.decode(errors="ignore").encode() != value
        }
        return {cell: (shown, _why_undecodable(shown, encoding)) for cell, shown in bad.items()}
    return {}


def _why_undecodable(shown: str, encoding: str) -> str:
    if r"\x0e" in shown and not encoding.startswith("utf") and not isinstance(code_page(encoding), DoubleBytePage):
        from migrate.codec import text_damage

        return text_damage(code_page(encoding))[faults.SHIFT_BYTES]
    return f"has a byte that is not {encoding} text"


def _shown(value: bytes, encoding: str) -> str:
    """The text, with each bad byte as \\xNN."""
    if encoding != "utf-8":
        text = value.decode(errors="surrogatepass")
        return re.sub("[\udc00-\udcff]", lambda found: f"\\x{ord(found[0]) - 0xDC00:02x}", text)
    return value.decode(errors="backslashreplace")
