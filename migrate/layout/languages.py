"""Tells the kinds of description apart: by suffix, or else by what the file starts with."""

import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Literal

from migrate.core import WORKBOOK_SUFFIXES, MigrateError, Place, start_of

Compiler = Literal["mainframe", "ibm-i"]  # of COBOL: COMP is binary on the one, and packed on the other

TABLE_SUFFIXES = (".csv", ".tsv", ".del", *WORKBOOK_SUFFIXES, ".parquet", ".jsonl")


_SAMPLE_BYTES = 2**16


class Language(StrEnum):
    DDS = "DDS"
    COBOL = "COBOL"
    SQL = "SQL"
    FDF = "FDF"


_SUFFIXES = {
    **dict.fromkeys([".pf", ".pf38", ".dds"], Language.DDS),
    **dict.fromkeys([".cpy", ".cob", ".cbl", ".cblle", ".cobol", ".copy", ".copybook"], Language.COBOL),
    **dict.fromkeys([".sql", ".ddl", ".table"], Language.SQL),
    ".fdf": Language.FDF,
}
_MARGIN = r"^(\d{12}|\d{4}\.\d\d )?"  # a member's sequence number and date
_RECORD_FORMAT = rf"{_MARGIN}.{{6}} {{10}}R \S{{1,10}}( *$| {{17}})"
_TELLING_LINES = {
    Language.FDF: r"\APCFDF\b",
    Language.DDS: _RECORD_FORMAT,
    Language.COBOL: r"^.{0,19}?[ \t]*+\d\d?[ \t]++[\w:-]++[ \t]++PIC(TURE)?[ \t]",
    Language.SQL: r"^(\d{12})?[ \t]*+CREATE[ \t]++(OR[ \t]++REPLACE[ \t]++)?TABLE\s",
}


@dataclass(frozen=True)
class OtherSource:
    """A kind of source text or description that gives no layout."""

    name: str
    suffixes: str
    telling_line: str = ""
    is_dds: bool = False  # its line tells only in a file that has a record format
    describes_table: bool = False
    remedy: str = "Use the DDS, copybook, CREATE TABLE or column listing of the file that holds the data."

    @property
    def problem(self) -> str:
        return f"is {self.name}, which cannot be read as a layout. {self.remedy}"


_LIST_COLUMNS = "Run DSPFFD with OUTPUT(*OUTFILE), and save that file as CSV with its column names."
_DDS_CODE = rf"{_MARGIN}.{{6}}[^*\n]"
_COBOL_STATEMENTS = OtherSource(
    "a copybook of COBOL statements",
    "",
    r"^(.{6} |[ \t])[ \t]*+(MOVE +\S+ +TO|SET +\S+ +TO|PERFORM|EVALUATE|END-IF)\b",
)
_LEVEL_NUMBER = r"^(.{6} )?[ \t]*+\d\d?[ \t]++[\w:-]"
_OTHERS = (
    OtherSource(
        "a logical file",
        ".lf .lf38",
        rf"{_DDS_CODE}[^'\n]{{37,72}}\b[PJ]FILE\(",
        is_dds=True,
        remedy="Use the source of its physical file.",
    ),
    OtherSource(
        "the DDS of a printer file",
        ".prtf .prtf38 .rlu",
        rf"{_DDS_CODE}[^'\n]{{37,72}}\b(SPACE|SKIP)[AB]\(",
        is_dds=True,
    ),
    OtherSource(
        "the DDS of a display file",
        ".dspf .dspf38 .mnudds",
        rf"{_DDS_CODE}([^'\n]{{37,72}}\b(DSPSIZ\(|SFLCTL\(|DSPATR\(|C[AF]\d\d\b)"
        r"|.{30}[BIO ][ \d]{2}\d[ \d]{2}\d)",
        is_dds=True,
    ),
    OtherSource(
        "a printout of DSPFFD",
        "",
        r"^.{0,80}Display File Field Description\b|\bDSPFFD\b.{0,130}\n(.*\n){0,3}.*\*PRINT"
        r"|^ *Field Level Information *$",
        describes_table=True,
        remedy=_LIST_COLUMNS,
    ),
    OtherSource(
        "a printout of DSPFD",
        "",
        r"^.{0,80}Display File Description\b|^ *DSPFD Command Input",
        describes_table=True,
        remedy=_LIST_COLUMNS,
    ),
    OtherSource(
        "an FDFX description from Access Client Solutions",
        ".fdfx",
        r"^\[Data Description\]",
        describes_table=True,
        remedy=f"Transfer the data as CSV with its column names. For their types: {_LIST_COLUMNS}",
    ),
    OtherSource("a Data Transfer request", ".dtf .dtt .dtfx .dttx .tto .tfr", r"\ATR(TO|FR)PC *$"),
    OtherSource(
        "RPG source",
        ".rpg .rpgle .sqlrpg .sqlrpgle .rpgleinc .rpginc .rpg36 .rpg38 .rpt",
        rf"{_MARGIN}(\*\*FREE *$|[ \t]*+(DCL-(F|S|DS|PR|PROC)|CTL-OPT)[ \t].*;"
        r"|.{5}F[\w$#@ ]{8,10}[IOUC][PSFRTD ].{15,28}(DISK|WORKSTN|PRINTER)\b"
        r"|[ \d]{5}I {37}[PBLR ][ \d]{3}\d[ \d]{3}\d[ \d][A-Z$#@]"
        r"|[ \d]{5}D[\w$#@ ]{15}[E ][SU ]DS( |$)|[ \d]{5}C {11,}(\S+ +)?(BEGSR|EXSR|SETON|EVAL|Z-ADD|MOVEL)\b)",
    ),
    OtherSource(
        "CL source",
        ".cl .clp .clle .clp38 .ocl .ocl36",
        rf"{_MARGIN}[ \t]*+(\w+:[ \t]*+)?(ENDPGM[ \t]*$|PGM[ \t]+PARM\(|DCL[ \t]+(VAR\()?&\w"
        r"|(CRTPF|DCLF|OVRDBF) +FILE\()",
    ),
    OtherSource("the source of a command", ".cmd .cmdsrc", rf"{_MARGIN} *+(\w+: *+)?(CMD +PROMPT|PARM +KWD)\("),
    OtherSource("the source of a panel, menu or binder", ".pnlgrp .menu .mnucmd .bnd .bnddir .msgf", r"^ *:PNLGRP\b"),
    OtherSource("a COBOL program", ".sqlcbl .sqlcblle .cbl36 .cbl38", r"^.{0,24}\bPROCEDURE +DIVISION\b"),
    OtherSource(
        "a PL/I declaration",
        ".pli .pl1",
        r"^ *(DCL|DECLARE) +1 +\w+.*, *$",
        describes_table=True,
    ),
    OtherSource("JCL", ".jcl", r"^//[\w$#@]* +(JOB|EXEC|DD) "),
    OtherSource(
        "SQL that creates no table",
        ".view .index .sqlprc .sqludf .sqltrg .sqlseq .sqlalias",
        r"^(\d{12})?[ \t]*+CREATE +(OR +REPLACE +)?(VIEW|(UNIQUE +)?INDEX|PROCEDURE|FUNCTION|TRIGGER) +[\w\"]",
    ),
)


def language_of(path: Path) -> Language | None:
    kind = _kind_of(path)
    return kind if isinstance(kind, Language) else None


def other_source(path: Path) -> OtherSource | None:
    kind = _kind_of(path)
    return kind if isinstance(kind, OtherSource) else None


def refuse_description(path: Path) -> None:
    """For a file that is about to be read as rows."""
    if isinstance(kind := _kind_of(path), Language):
        problem = f"is {kind} source, which holds no rows. Name the data file, and give this one as its `layout`."
    elif kind:
        problem = f"is {kind.name}, which holds no rows and cannot be read as a layout. {kind.remedy}"
    else:
        return
    raise MigrateError(f"{problem} If it is data after all, give `file_type: csv`.", Place(path))


def _kind_of(path: Path) -> Language | OtherSource | None:
    """Members copied from a host often end in .txt or .mbr, or have no suffix."""
    suffix = path.suffix.lower()
    if suffix in (*TABLE_SUFFIXES, ".yaml", ".yml"):
        return None
    if named := next((other for other in _OTHERS if suffix in other.suffixes.split()), None):
        return named
    if _SUFFIXES.get(suffix) not in (None, Language.COBOL) and suffix != ".dds":  # which displays have too
        return _SUFFIXES[suffix]
    start = first_lines(path)

    def has(line: str) -> bool:
        return bool(line and re.search(line, start, re.IGNORECASE | re.MULTILINE))

    language = _SUFFIXES.get(suffix) or next((name for name, line in _TELLING_LINES.items() if has(line)), None)
    if language is Language.COBOL and has(_COBOL_STATEMENTS.telling_line) and not has(_LEVEL_NUMBER):
        return _COBOL_STATEMENTS
    if language not in (None, Language.DDS):
        return language
    others = (other for other in _OTHERS if other.is_dds == (language is Language.DDS))
    return next((other for other in others if has(other.telling_line)), language)


def first_lines(path: Path) -> str:
    try:
        start = start_of(path, _SAMPLE_BYTES)
    except MigrateError:
        return ""
    # The telling lines are ASCII, which UTF-16 only spaces out.
    return re.sub(rb"\r\n?", b"\n", start.replace(b"\0", b"")).lstrip(b"\xef\xbb\xbf\xff\xfe").decode(errors="replace")
