import csv

import pytest
import xlsxwriter

import migrate
from migrate import MigrateError
from migrate.layout.load import load_layout
from tests.support.members import dds, record

SOURCE = [
    dds(keywords="UNIQUE"),
    record(),
    dds("ID", 6, "P", 0, "TEXT('Number')"),
    dds("NOTE", 9, "A", "", "VARLEN ALWNULL CCSID(273)"),
    dds("RATE", 4, "B", 2),
    dds("DUE", "", "L", "", "DATFMT(*DMY) DATSEP('.')"),
    dds("SEEN", "", "Z"),
    dds("TITLE", 3, "G", "", "CCSID(1200)"),
    dds("HASH", 2, "A", "", "CCSID(65535)"),
    dds("AREA", 15, "F", 0, "FLTPCN(*DOUBLE)"),
    dds("SUM", 5, "S", 2),
]
OUTFILE = """WHFILE,WHLIB,WHFTYP,WHRLEN,WHFLDE,WHFOBO,WHFLDB,WHFLDD,WHFLDP,WHFTXT,WHFLDT,\
WHCSID,WHFMT,WHSEP,WHVARL,WHNULL
"T         ",L,P,72,"ID        ",1,4,6,0,Number,P,0,,,N,N
T,L,P,72,NOTE,5,11,0,0,,A,273,,,Y,Y
T,L,P,72,RATE,16,2,4,2,,B,0,,,N,N
T,L,P,72,DUE,18,8,0,0,,L,273,*DMY,.,N,N
T,L,P,72,SEEN,26,26,0,0,,Z,273,,,N,N
T,L,P,72,TITLE,52,6,0,0,,G,1200,,,N,N
T,L,P,72,HASH,58,2,0,0,,A,65535,,,N,N
T,L,P,72,AREA,60,8,15,0,,F,0,,,N,N
T,L,P,72,SUM,68,5,5,2,,S,0,,,N,N
"""
CATALOG = """COLUMN_NAME,TABLE_NAME,ORDINAL_POSITION,DATA_TYPE,LENGTH,NUMERIC_SCALE,IS_NULLABLE,CCSID,COLUMN_TEXT,\
DATE_FORMAT,DATE_SEPARATOR
SUM,T,9,NUMERIC,5,2,N,-,-,-,-
ID,T,1,DECIMAL,6,0,N,-,Number,-,-
NOTE,T,2,VARCHAR,9,-,Y,273,-,-,-
RATE,T,3,SMALLINT,4,2,N,-,-,-,-
DUE,T,4,DATE,4,-,N,273,-,DMY,.
SEEN,T,5,TIMESTMP,10,-,N,273,-,-,-
TITLE,T,6,GRAPHIC,3,-,N,"1,200",-,-,-
HASH,T,7,CHAR,2,-,N,65535,-,-,-
AREA,T,8,FLOAT,8,-,N,-,-,-,-
"""


@pytest.mark.parametrize("listing", [OUTFILE, CATALOG], ids=["outfile", "catalog"])
@pytest.mark.parametrize("name", ["columns.csv", "columns.txt", "columns.xlsx"])
def test_a_listing_gives_the_layout_of_its_dds(tmp_path, listing, name):
    (tmp_path / "T.pf").write_text("\n".join(SOURCE))
    rows = list(csv.reader(listing.splitlines()))
    if name.endswith("xlsx"):
        with xlsxwriter.Workbook(tmp_path / name, {"strings_to_numbers": True}) as workbook:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    else:
        tabbed = "".join("\t".join(row).lower() + "\r\n" for row in rows[:1]) + "\r\n".join(map("\t".join, rows[1:]))
        (tmp_path / name).write_text(listing if name.endswith("csv") else tabbed, newline="")
    assert load_layout(tmp_path / name) == load_layout(tmp_path / "T.pf")
    assert migrate.inspect(tmp_path / name, out=tmp_path).layouts == [load_layout(tmp_path / "T.pf")]


def test_a_listing_of_a_library(tmp_path):
    path = tmp_path / "all.csv"
    path.write_text("WHFILE,WHFTYP,WHFLDE,WHFLDT,WHFLDB\nA,P,X,A,1\nA1,L,X,A,1\nB,P,Y,A,2\n")
    found = migrate.inspect(path, out=tmp_path)
    assert [layout.name for layout in found.layouts] == ["A", "B"]
    assert found.passed_over == {"no physical file": [path / "A1"]}
    assert migrate.inspect(path, out=tmp_path, file_type="csv").layouts[0].rows == 3
    with pytest.raises(MigrateError, match="describes 3 tables"):
        load_layout(path)


@pytest.mark.parametrize(
    ("listing", "before", "after", "words"),
    [
        (OUTFILE, "T,L,P,72,RATE,16,2,4,2,,B,0,,,N,N\n", "", "DUE has the WHFOBO 18"),
        (OUTFILE, "T,L,P,72,SUM,68,5,5,2,,S,0,,,N,N\n", "", "a record has 72 bytes"),
        (OUTFILE, "WHFMT", "OTHER", "with WHFMT too"),
        (OUTFILE, "WHFLDP", "OTHER", "has no WHFLDP"),
        (CATALOG, "RATE,T,3,SMALLINT,4,2,N,-,-,-,-\n", "", "DUE has the ORDINAL_POSITION 4"),
        (CATALOG, "NUMERIC_SCALE", "OTHER", "has no NUMERIC_SCALE"),
        (CATALOG, "VARCHAR", "CLOB", "CLOB has no form"),
        (CATALOG, "Number", "No, or ID", "has 12 cells"),
    ],
)
def test_an_incomplete_listing_is_refused(tmp_path, listing, before, after, words):
    (tmp_path / "T.csv").write_text(listing.replace(before, after))
    with pytest.raises(MigrateError, match=words):
        load_layout(tmp_path / "T.csv")
