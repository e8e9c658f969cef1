import subprocess
from decimal import Decimal

import pytest

import migrate
from migrate.layout.copybook.writer import protocol_copybook
from migrate.layout.fields import Field, Kind
from migrate.layout.load import load_layout, load_protocol
from migrate.layout.records import Layout, Protocol
from tests.support.members import cobol, run_cobol

EVERY_TYPE = """
encoding: iso-8859-1
length: 200
records:
  END:
    IF:       {type: char(3), value: "E'D", text: "A long description that will not fit on one line of COBOL, ação"}
    A_NAME_THAT_IS_FAR_TOO_LONG_FOR_COBOL_1: digits(5)
    A_NAME_THAT_IS_FAR_TOO_LONG_FOR_COBOL_2: {type: digits(7:2), sign: trailing}
    CUST#:    {type: digits(7:2), sign: leading, point: "."}
    CUST$:    {type: digits(7:2), point: ","}
    GAP:      filler(3)
    ZONED:    {type: zoned(5:5), sign: leading}
    SMALL:    packed(3:5)
    LARGE:    {type: packed(4:-2), signed: false}
    WIDE:     packed(63)
    COUNT:    binary(9:2)
    TINY:     {type: binary(2), storage: 1}
    RATE:     float(8)
    DAY:      date(YYYYMMDD)
    WHEN:     timestamp(YYYY-MM-DD-hh.mm.ss)
    NOTE:     varchar(10)
    NAME:     graphic(4)
    RAW:      bytes(2)
  "9":
    ÅR:       char(1)
"""


def program(working_storage, procedure, environment="", files=""):
    return cobol(f"""
        IDENTIFICATION DIVISION. PROGRAM-ID. MAIN.
        {environment}
        DATA DIVISION.
        {files}
        WORKING-STORAGE SECTION.
        {working_storage}
        PROCEDURE DIVISION.
        {procedure}
        STOP RUN.
    """)


@pytest.fixture
def copybook(tmp_path):
    def write(protocol):
        (tmp_path / "load.yaml").write_text(protocol, encoding="utf-8")
        assert migrate.inspect(tmp_path / "load.yaml", out=tmp_path).files == [tmp_path / "load.cpy"]
        return tmp_path / "load.cpy"

    return write


@pytest.mark.slow
def test_every_type_compiles_to_the_protocols_length(copybook, tmp_path):
    text = copybook(EVERY_TYPE).read_text(encoding="ascii")
    assert max(map(len, text.splitlines())) <= 72
    source = program("COPY 'load.cpy'.", "DISPLAY LENGTH OF REC-END-RECORD\nDISPLAY LENGTH OF REC-9-RECORD")
    assert run_cobol(tmp_path, source) == ["200", "200"]


def test_the_copybook_reads_back_with_the_same_positions(copybook, tmp_path):
    read = load_layout(copybook(EVERY_TYPE))
    written = load_protocol(tmp_path / "load.yaml").records[0]
    assert {field.offset for field in written.fields} <= {field.offset for field in read.fields}
    for name in ("ZONED", "SMALL", "LARGE", "COUNT"):
        ours, theirs = written.named(name), read.named(f"REC_END_{name}")
        assert (ours.offset, ours.spelling, ours.sign, ours.signed) == (
            theirs.offset,
            theirs.spelling,
            theirs.sign,
            theirs.signed,
        )


@pytest.mark.slow
def test_no_name_is_a_reserved_word(tmp_path):
    listed = subprocess.run(["cobc", "-std=ibm", "--list-reserved"], capture_output=True, text=True, check=True).stdout
    pairs = [line.split()[0].split("-", 1) for line in listed.splitlines() if "Yes" in line and "-" in line.split()[0]]
    records = tuple(Layout(record, (Field(field, Kind.CHAR, 1),)) for record, field in pairs)
    (tmp_path / "load.cpy").write_text(protocol_copybook(Protocol(records, "ascii")))
    assert len(pairs) > 100 and run_cobol(tmp_path, program("COPY 'load.cpy'.", "DISPLAY 'OK'")) == ["OK"]


PROTOCOL = """
{}
newline: none
length: 40
records:
  DTL:
    KIND:   {{type: digits(1), value: 1}}
    PACKED: packed(12:2)
    ZONED:  zoned(9:3)
    BINARY: binary(9)
    SIGNED: {{type: digits(9:3), sign: trailing}}
"""
MAPPING = """
sources:
  ROWS: {file: rows.csv, layout: rows.yaml}
target: {protocol: load.yaml, file: load.dat}
from: ROWS
records:
  - record: DTL
    fields: {PACKED: A, ZONED: B, BINARY: C, SIGNED: B}
"""
FILE = "ENVIRONMENT DIVISION. INPUT-OUTPUT SECTION. FILE-CONTROL.\nSELECT LOADED ASSIGN 'out/load.dat' SEQUENTIAL."
TOTALS = "01 DONE PIC 9 VALUE 0.\n01 TOTALS.\n05 TOTAL PIC S9(15)V999 OCCURS 4 VALUE 0.\n01 SHOWN PIC -(15)9.999."
ADD_UP = """
    OPEN INPUT LOADED
    PERFORM UNTIL DONE = 1
    READ LOADED AT END MOVE 1 TO DONE NOT AT END
    {}
    ADD DTL-PACKED TO TOTAL(1) ADD DTL-ZONED TO TOTAL(2)
    ADD DTL-BINARY TO TOTAL(3) ADD DTL-SIGNED TO TOTAL(4)
    END-READ END-PERFORM
    CLOSE LOADED
    PERFORM VARYING DONE FROM 1 BY 1 UNTIL DONE > 4
    MOVE TOTAL(DONE) TO SHOWN DISPLAY SHOWN END-PERFORM
"""
# GnuCOBOL's own characters are ASCII, so the program converts the bytes that hold characters, as a transfer would.
CHARACTERS = "0123456789{ABCDEFGHI}JKLMNOPQR+-"
CONVERT = "\n".join(
    f"INSPECT DTL-RECORD({span}) CONVERTING\nX'{part.encode('cp037').hex()}' TO '{part}'"
    for span in ("9:9", "22:10")
    for part in (CHARACTERS[:10], CHARACTERS[10:20], CHARACTERS[20:])
)


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["ccsid: 37\npositive: C", "ccsid: 37\npositive: F", "encoding: ascii"])
def test_gnucobol_reads_a_load_file_through_the_copybook_and_reaches_the_same_totals(copybook, tmp_path, encoding):
    rows = [(Decimal(n**3 * 7919) / 100, Decimal(-n * 104729) / 1000, n**3) for n in range(-150, 250)]
    (tmp_path / "rows.csv").write_text("A,B,C\n" + "".join(f"{a},{b},{c}\n" for a, b, c in rows))
    (tmp_path / "rows.yaml").write_text("fields: {A: packed(12:2), B: packed(9:3), C: packed(9)}")
    (tmp_path / "mapping.yaml").write_text(MAPPING)
    copybook(PROTOCOL.format(encoding))
    assert migrate.run(tmp_path / "mapping.yaml", out=tmp_path / "out")
    procedure = ADD_UP.format(CONVERT if "ccsid" in encoding else "")
    source = program(TOTALS, procedure, FILE, "FILE SECTION. FD LOADED.\nCOPY 'load.cpy'.")
    packed, zoned, binary = map(sum, zip(*rows, strict=True))
    assert list(map(Decimal, run_cobol(tmp_path, source, "-fsign=EBCDIC"))) == [packed, zoned, binary, zoned]
