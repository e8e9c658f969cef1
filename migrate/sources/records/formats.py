"""Tells from a file's bytes what marks the ends of its records."""

import codecs
from dataclasses import replace
from pathlib import Path

from migrate.codec import Framing, RecordFormat, RecordTypes, read_bytes
from migrate.core import MigrateError, Place
from migrate.layout import END_OF_FILE, CodePage
from migrate.sources.options import SourceOptions

SAMPLE_BYTES = 2**18
EMPTY_LINES = "empty lines"

_CR, _LF, _EBCDIC_LF, _EBCDIC_NL = b"\r", b"\n", b"\x25", b"\x15"
_HEADER = 4
_TAIL_BYTES = 4096


def find_framing(path: Path, types: RecordTypes, page: CodePage, options: SourceOptions, *, compact: bool) -> Framing:
    size = path.stat().st_size
    start, end = options.skip_start or 0, size - (options.skip_end or 0)
    if start > end:
        raise MigrateError(f"has {size:,} bytes, fewer than skip_start and skip_end leave out.", Place(path))
    longest = max(kind.length for kind in types.types)
    sample = read_bytes(path, start, min(SAMPLE_BYTES + 4 * longest, end - start)).tobytes()
    mark = _byte_order_mark(path, sample) if not any(kind.raw for kind in types.types) else 0
    start, sample = start + mark, sample[mark:]
    tail = read_bytes(path, max(start, end - _TAIL_BYTES), min(_TAIL_BYTES, end - start)).tobytes()
    seen = _StartAndEnd(sample, tail, end - start, types, compact)
    newlines = [_EBCDIC_LF, _EBCDIC_NL, _LF, _CR] if page.ebcdic else [_LF, _CR]
    form = options.record_format or seen.length_words()
    newline = next((newline for newline in newlines if seen.has_lines(newline, page)), None)
    outside = {"skip_start": options.skip_start or 0, "byte order mark": mark, "skip_end": options.skip_end or 0}
    if form == "lines" or (form is None and newline):
        newline = newline or next((newline for newline in newlines if newline in sample), newlines[0])
        framing = Framing("lines", start, end - seen.after_last_line(newline, with_its_end=False), newline[0])
    else:
        framing = Framing(form or "fixed", start, end)
        if framing.format == "fixed":
            framing = replace(framing, end=end - seen.after_last_record(page))
    after = tail[len(tail) - (end - framing.end) :]
    outside["end-of-file mark"] = after.endswith(END_OF_FILE)
    outside[EMPTY_LINES if framing.format == "lines" else "line end"] = len(after) - after.endswith(END_OF_FILE)
    return replace(framing, outside=tuple((what, int(count)) for what, count in outside.items() if count))


def _byte_order_mark(path: Path, sample: bytes) -> int:
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and 0 in sample[2:6]:
        raise MigrateError("is UTF-16 text, whose widths are not the layout's. Save it as UTF-8.", Place(path))
    return len(codecs.BOM_UTF8) * sample.startswith(codecs.BOM_UTF8)


class _StartAndEnd:
    def __init__(self, sample: bytes, tail: bytes, size: int, types: RecordTypes, compact: bool) -> None:
        self.sample, self.tail, self.size = sample, tail, size
        self.length = None if compact else types.length
        self.longest = max(kind.length for kind in types.types)
        self.blank = bytes([types.blank])
        self.raw = max(kind.raw for kind in types.types)
        self.is_whole = self.length is not None and size % self.length == 0

    def length_words(self) -> RecordFormat | None:
        """Each word gives the place of the next, which other bytes do not do by chance."""
        blocks = [(at, end) for at, end in self._chain(0, self.size, 0) if at + 2 * _HEADER <= len(self.sample)]
        blocked = [self._chain(at + _HEADER, end, 0) for at, end in blocks]
        chains: dict[RecordFormat, list[tuple[int, int]]] = {
            "bdw": [record for block in blocked for record in block] if all(blocked) else [],
            "rdw": self._chain(0, self.size, 0),
            "rdw-exclusive": self._chain(0, self.size, _HEADER),
        }
        return next((form for form, chain in chains.items() if self._are_records(chain)), None)

    def _are_records(self, chain: list[tuple[int, int]]) -> bool:
        """Runs of zeros make a chain too, and so do fixed records that start with their own length."""
        lengths = [end - at for at, end in chain]
        likely = sum(0 < length - _HEADER <= self.longest for length in lengths)
        if self.is_whole:
            return likely == len(lengths) > 1 and set(lengths) != {self.length}
        return 2 * likely > len(lengths)

    def _chain(self, at: int, end: int, added: int) -> list[tuple[int, int]]:
        found: list[tuple[int, int]] = []
        while at < end and (at + _HEADER <= len(self.sample) or len(self.sample) == self.size):
            length = int.from_bytes(self.sample[at : at + 2]) + added
            is_word = length >= _HEADER and self.sample[at + 2 : at + _HEADER] == b"\0\0"
            is_cut = end == self.size and (at + _HEADER > end or (is_word and at + length > end))
            if is_cut and len(found) > 2:  # the reader will say so
                break
            if not is_word or at + length > end:
                return []
            found.append((at, at + length))
            at += length
        return found

    def has_lines(self, newline: bytes, page: CodePage) -> bool:
        if newline not in self.sample:
            return False
        if self._is_evenly_lined(newline) or self._is_evenly_lined(_CR + newline):
            return True
        lines = self.sample.removesuffix(END_OF_FILE).removesuffix(newline).split(newline)
        is_ended = self.tail.removesuffix(END_OF_FILE).endswith(newline)
        are_short, are_many = self._are_short(lines), len(lines) > 2
        if self.raw:  # the byte may be part of a number
            is_uneven = are_short and are_many and not self.is_whole and not page.ebcdic
            return is_ended and (is_uneven or self._follows_raw_bytes(newline))
        if page.ebcdic:
            return are_short and (is_ended or are_many)
        all_fit = max(map(len, lines)) <= self.longest + len(_CR)
        return all_fit or (is_ended and len(lines) > 1) or (are_short and (is_ended or are_many or not self.is_whole))

    def _follows_raw_bytes(self, newline: bytes) -> bool:
        """Whether each record has a line end in or after its last texts, where a dump has none."""
        at, count = 0, 0
        while at < len(self.sample) - (self.longest + 2 if len(self.sample) < self.size else len(END_OF_FILE)):
            at = self.sample.find(newline, at + self.raw, at + self.longest + len(_CR + newline)) + 1
            if not at:
                return False
            count += 1
        return count > 1 or not self.is_whole or self.sample.endswith(_CR + newline)

    def _are_short(self, lines: list[bytes]) -> bool:
        """Most bytes are in lines of about a record, which a few stray line ends do not bring about."""
        short = sum(len(line) + 1 for line in lines if len(line) < 2 * self.longest)
        return 2 * short > min(len(self.sample), self.size)

    def _is_evenly_lined(self, line_end: bytes) -> bool:
        if self.length is None:
            return False
        stride = self.length + len(line_end)
        places = range(self.length, len(self.sample) - len(line_end) + 1, stride)
        size = self.size - self.after_last_line(line_end[-1:])
        fits = len(places) > (2 * self.is_whole if size % stride in (0, self.length) else 2)  # the last may be cut
        return fits and all(self.sample.startswith(line_end, at) for at in places)

    def after_last_line(self, newline: bytes, *, with_its_end: bool = True) -> int:
        """The bytes of empty lines and of an end-of-file mark."""
        kept = self.tail
        if kept.endswith(newline + END_OF_FILE) or (kept.endswith(END_OF_FILE) and not self.raw):
            kept = kept[:-1]
        while not self.raw:
            kept = kept.rstrip(_CR + newline)
            before, found, last = kept.rpartition(newline)
            if not found or last.strip(self.blank) or len(last) >= self.longest:  # a full line of blanks is a record
                break
            kept = before
        has_no_line = not kept and len(self.tail) == self.size
        if with_its_end or has_no_line or self.raw:
            return len(self.tail) - len(kept)
        return len(self.tail) - max(self.tail.find(newline, len(kept)) + 1, len(kept))

    def after_last_record(self, page: CodePage) -> int:
        """The bytes that a transfer or an editor adds to records with no line ends."""
        endings = [END_OF_FILE] if page.ebcdic else [END_OF_FILE, _CR + _LF, _LF]
        for ending in endings if self.length and not self.is_whole else ():
            if self.tail.endswith(ending) and (self.size - len(ending)) % (self.length or 1) == 0:
                return len(ending)
        return 0
