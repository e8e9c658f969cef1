"""Refuses a file whose text is not in its encoding: ASCII where its layout says EBCDIC, the reverse, or UTF-8.

A transfer in text mode translates packed fields too, often into other valid numbers, so nothing later would notice.
"""

import codecs
import re
from pathlib import Path

import numpy as np

from migrate.codec import Bytes, Framing, is_raw, read_bytes
from migrate.core import MigrateError, Place
from migrate.layout import SHIFT_IN, SHIFT_OUT, DoubleBytePage, Kind, Layout, code_page
from migrate.sources.records.formats import SAMPLE_BYTES

_ASCII_BLANK_AND_DIGITS = list(b" 0123456789")
_ASCII_LETTERS = [byte for byte in range(128) if chr(byte).isalpha()]
_EBCDIC_BLANK, _EBCDIC_DIGITS = 0x40, slice(0xF0, 0xFA)
_LAST_LATIN = "ɏ"


def check_alphabet(path: Path, records: Bytes, layout: Layout) -> None:
    page = code_page(layout.encoding or "ascii")
    is_text = np.zeros(layout.length, np.bool_)
    for field in layout.fields:
        is_text[field.offset + 2 * (field.kind is Kind.VARCHAR) : field.end] |= field.kind is not Kind.FILLER
    for field in layout.fields:  # where fields overlap, the bytes may be either's
        if (is_raw(field) and field.kind is not Kind.VARCHAR) or _is_other_alphabet(field.encoding, page.ebcdic):
            is_text[field.offset : field.end] = False
    text = records[:, is_text].reshape(-1)
    counts = np.bincount(text, minlength=256)
    counts[0] = 0
    if isinstance(page, DoubleBytePage) and _has_pairs(text, counts, page):
        return
    if page.ebcdic and _is_ascii(counts, page.characters):
        raw = any(is_raw(field) for field in layout.fields)
        raise MigrateError(
            f"holds ASCII text, but its layout says EBCDIC ({page.name}). It was probably sent by FTP in text mode"
            + (
                ", which also changes packed and binary fields. Transfer it again in binary mode."
                if raw
                else ". Transfer it again in binary mode, or give the encoding that it has now."
            ),
            Place(path),
        )
    if not page.ebcdic and _is_ebcdic(counts):
        raise MigrateError(f"holds EBCDIC text, not {page.name}. Give its `ccsid`, which DSPFFD shows.", Place(path))


def refuse_utf8(path: Path, framing: Framing, layout: Layout) -> None:
    """Accented letters in a single-byte encoding are hardly ever valid UTF-8 by chance."""
    page = code_page(str(layout.encoding))
    if page.ebcdic or not page.characters or any(field.encoding for field in layout.fields):
        return
    start = read_bytes(path, framing.start, min(SAMPLE_BYTES, framing.end - framing.start)).tobytes()
    try:
        text, _ = codecs.utf_8_decode(start)
    except UnicodeDecodeError:
        return
    letters = re.findall("[^\0-\x7f]", text)
    if len(letters) > 2 * any(map(is_raw, layout.fields)):  # a few numbers may look so
        letter = letters[0]
        raise MigrateError(
            f"is UTF-8, not {page.name}: its {letter} would read as {page.decode(letter.encode(), 'replace')}."
            + (
                " If it was sent in text mode, its packed and binary fields have changed too: transfer it again in"
                " binary mode. Otherwise give `encoding: utf-8`."
                if any(map(is_raw, layout.fields))
                else " Give `encoding: utf-8`."
            ),
            Place(path),
        )


def _has_pairs(text: Bytes, counts: np.ndarray, page: DoubleBytePage) -> bool:
    """Double-byte characters can look like either alphabet. A PC's wide blank is 81 40."""
    if page.ebcdic:
        return bool(counts[SHIFT_OUT] and counts[SHIFT_IN])
    return bool(2 * counts[0x81] >= counts[_EBCDIC_BLANK]) and "\ufffd" not in page.decode(text.tobytes(), "replace")


def _is_other_alphabet(encoding: str | None, ebcdic: bool) -> bool:
    try:
        return encoding is not None and code_page(encoding).ebcdic != ebcdic
    except MigrateError:  # an ignored column
        return True


def _is_ascii(counts: np.ndarray, characters: str) -> bool:
    """Read as EBCDIC, ASCII is all control characters and accented letters."""
    odd = [byte for byte in _ASCII_LETTERS if "\x7f" < characters[byte] <= _LAST_LATIN]
    as_ascii = counts[_ASCII_BLANK_AND_DIGITS].sum() + counts[odd].sum()
    as_ebcdic = counts[_EBCDIC_BLANK] + counts[0x80:].sum()
    return bool(as_ascii > 2 * as_ebcdic and counts[0x20:0x7F].sum() > 0.7 * counts.sum())


def _is_ebcdic(counts: np.ndarray) -> bool:
    if counts[_ASCII_BLANK_AND_DIGITS].sum() > 0.02 * counts.sum() or counts.sum() < 8:
        return False
    blanks, digits = counts[_EBCDIC_BLANK], counts[_EBCDIC_DIGITS].sum()
    return bool(
        (blanks > 0.1 * counts.sum() and counts[0x80:].sum() > 0.1 * counts.sum()) or digits > 0.6 * counts.sum()
    )
