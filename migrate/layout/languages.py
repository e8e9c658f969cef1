"""Tells DDS, COBOL and SQL source apart: by suffix, or else by what the file starts with."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Literal

Compiler = Literal["mainframe", "ibm-i"]  # of COBOL: COMP is binary on the one, and packed on the other

_SAMPLE_BYTES = 2**16


class Language(StrEnum):
    DDS = "DDS"
    COBOL = "COBOL"
    SQL = "SQL"


_SUFFIXES = {
    **dict.fromkeys([".pf", ".pf38", ".lf", ".dds"], Language.DDS),
    **dict.fromkeys([".cpy", ".cob", ".cbl", ".cblle", ".cobol", ".copy", ".copybook"], Language.COBOL),
    **dict.fromkeys([".sql", ".ddl", ".table"], Language.SQL),
}
_DATA_SUFFIXES = (
    ".csv",
    ".tsv",
    ".del",
    ".xlsx",
    ".xlsm",
    ".xlsb",
    ".xls",
    ".ods",
    ".parquet",
    ".jsonl",
    ".yaml",
    ".yml",
)
_TELLING_LINES = {
    Language.DDS: rb"^(\d{12}|\d{4}\.\d\d )?.{5}[A ] {10}R \S{1,10}( *$| {17})",
    Language.COBOL: rb"^.{0,19}?[ \t]*+\d\d?[ \t]++[\w:-]++[ \t]++PIC(TURE)?[ \t]",
    Language.SQL: rb"^(\d{12})?[ \t]*+CREATE[ \t]++(OR[ \t]++REPLACE[ \t]++)?TABLE\s",
}


def language_of(path: Path) -> Language | None:
    """Members copied from a host often end in .txt or .mbr, or have no suffix."""
    suffix = path.suffix.lower()
    if suffix in _SUFFIXES or suffix in _DATA_SUFFIXES:
        return _SUFFIXES.get(suffix)
    try:
        with path.open("rb") as file:
            start = file.read(_SAMPLE_BYTES)
    except OSError:
        return None
    # These lines are ASCII, which UTF-16 only spaces out.
    lines = start.replace(b"\0", b"").replace(b"\r", b"\n").lstrip(b"\xef\xbb\xbf\xff\xfe")
    flags = re.IGNORECASE | re.MULTILINE
    return next((language for language, line in _TELLING_LINES.items() if re.search(line, lines, flags)), None)
