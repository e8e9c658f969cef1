"""Damaged source gives a layout that loads back from its YAML, or a message. Never anything else."""

import random

import pytest

from migrate import MigrateError
from migrate.core.located_yaml import parse_yaml
from migrate.layout.load import load_layout
from migrate.layout.specification.protocol import read_specification
from migrate.layout.specification.rows import SpecificationSheet
from migrate.layout.yaml_reader import read_layout, read_protocol
from migrate.layout.yaml_writer import layout_yaml, protocol_yaml
from tests.support.members import cobol, dds, record

ROUNDS = 1000
SAMPLES = {
    "A.pf": "\n".join(
        [
            dds(keywords="UNIQUE CCSID(37)"),
            record(keywords="TEXT('It''s +"),
            dds(keywords="long')"),
            dds("ID", 9, "P", 2, "ALIAS(X) COLHDG('A' 'B')"),
            dds("NAME", 20, "A", "", "VARLEN(5) CCSID(1208)"),
            dds("DAY", "", "L", "", "DATFMT(*MDY) DATSEP('-')"),
            dds("MORE", "+2", "", "-1", "REFFLD(REC/ID *SRC)", refers="R"),
            dds("RATE", 9, "F", 2, "FLTPCN(*DOUBLE)"),
            dds("ID", role="K"),
        ]
    ),
    "A.cpy": cobol("""
        01 R.
        05 N PIC 9(2) COMP-3 VALUE 1.
        88 ONE VALUE 'A' THRU 'B'.
        05 G OCCURS 0 TO 3 TIMES DEPENDING ON N OF R INDEXED BY I.
        10 A PIC S9(3)V99 SIGN LEADING SEPARATE.
        10 B REDEFINES A PIC ZZ9.9-.
        10 FILLER PIC X(2) OCCURS 2.
        05 C PIC SVPP9 USAGE IS BINARY SYNC.
        05 D COMP-2.
        05 F FORMAT DATE '%d.%m.@Y'.
        05 H LIKE N (+2).
        05 V.
        49 L PIC S9(4) COMP.
        49 T PIC X(5).
        05 E PIC 9(3) BLANK WHEN ZERO.
    """),
    "A.sql": """
        CREATE TABLE L/T (ID FOR COLUMN I DECIMAL(9, 2) NOT NULL DEFAULT 0, "N" VARCHAR(20) CCSID 37 /* x */,
          S TIMESTAMP(3), B CHAR(2) FOR BIT DATA, F FLOAT(24), CONSTRAINT L.K PRIMARY KEY (ID));
        ALTER TABLE L/T ADD UNIQUE (N); CREATE UNIQUE INDEX X ON L.T (S DESC);
        LABEL ON COLUMN L/T (ID TEXT IS 'It''s'); COMMENT ON COLUMN L.T.N IS 'x';
    """,
    "A.fdf": "PCFDF\nPCFT 6\nPCFO 1,1,5,1,1\nPCFL A 10 5 (text)\nPCFL B 4 2/1\nPCFL C 12 3/2\nPCFL D 11 4",
    "A.csv": "WHFLDE,WHFTXT,WHFLDT,WHFOBO,WHFLDB,WHFLDD,WHFLDP,WHCSID,WHFMT,WHVARL\n"
    "A,(a),A,1,5,0,0,37,,Y\nB,,P,6,3,5,2,0,,N\nC,,L,9,8,0,0,37,*DMY,N\nD,,Z,17,26,0,0,37,,N\nE,,F,43,8,9,0,0,,N",
}
PIECES = [*"0159 \n\t.,'\"()*+-/RKPVS²é\0", "99999999999", "  ", "9(99)"]


def damaged(text, chance):
    for _ in range(chance.randint(1, 3)):
        at, words = chance.randrange(len(text) or 1), text.split() or [""]
        piece = chance.choice([chance.choice(PIECES), chance.choice(PIECES), f"{chance.choice(words)} ", ""])
        text = text[:at] + piece + text[at + chance.choice([0, 1, len(piece), 9]) :]
    return text


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_source(tmp_path, name):
    chance, path, outcomes = random.Random(name), tmp_path / name, set()
    for text in [SAMPLES[name], *(damaged(SAMPLES[name], chance) for _ in range(ROUNDS))]:
        path.write_text(text, encoding="utf-8")
        try:
            layout = load_layout(path)
        except MigrateError as error:
            assert text != SAMPLES[name] and all(mistake.place for mistake in error.mistakes), text
            outcomes.add("refused")
        else:
            assert read_layout(parse_yaml(layout_yaml(layout), "saved"), "") == layout, text
            outcomes.add("read")
    assert outcomes == {"read", "refused"}


@pytest.mark.slow
def test_a_damaged_specification(tmp_path):
    rows = [
        ["Record", "Field", "Start", "Length", "Type", "Format", "Decimals", "Sign", "Default", "Notes"],
        ["R", "A", "1", "8", "N", "S9(5)V99 SIGN LEADING SEPARATE", "2", "Y", "zeros", "Owed, in cents"],
        ["", "B", "9-16", "8", "Date", "DD/MM/YY", "", "", "", "blanks if none"],
        ["", "C", "17", "7", "N(7,2)", "ZZ9.99-", "", "T", "", ""],
        ["", "Filler", "24", "3", "Packed", "", "0", "", "", ""],
    ]
    chance, outcomes = random.Random(13), set()
    for round_ in range(ROUNDS):
        lines = [list(row) for row in rows]
        for row in chance.sample(lines, 2 * bool(round_)):
            at = chance.randrange(len(row))
            row[at] = chance.choice([damaged(f"{row[at]} 9 ", chance), chance.choice(chance.choice(rows)), ""])
        try:
            protocol, _ = read_specification([SpecificationSheet("S", "s.csv", list(enumerate(lines, 1)))], "ascii")
        except MigrateError as error:
            assert round_ and all(mistake.place for mistake in error.mistakes), lines
            outcomes.add("refused")
        else:
            assert read_protocol(parse_yaml(protocol_yaml(protocol), "saved")) == protocol, lines
            outcomes.add("read")
    assert outcomes == {"read", "refused"}


@pytest.mark.parametrize("name", ["A.pf", "A.cpy", "A.sql"])
@pytest.mark.parametrize("unit", ["'", "(", "9", " ", "/*", "05 A ", "\n"])
def test_long_runs_do_not_hang(tmp_path, name, unit):
    sample = SAMPLES[name]
    (tmp_path / name).write_text(sample[: sample.index("(")] + unit * 30_000)
    with pytest.raises(MigrateError):
        load_layout(tmp_path / name)
