import pytest
import xlsxwriter

import migrate
from migrate import MigrateError
from migrate.layout.load import load_protocol

HEADER = "Record,Field,Start,Length,Type\n"


@pytest.fixture
def specified(tmp_path):
    def specified(content, **options):
        path = tmp_path / ("spec.csv" if isinstance(content, str) else "spec.xlsx")
        if isinstance(content, str):
            path.write_text(content, encoding="utf-8")
        else:
            with xlsxwriter.Workbook(path) as workbook:
                for name, rows in content.items():
                    sheet = workbook.add_worksheet(name)
                    for number, row in enumerate(rows):
                        sheet.write_row(number, 0, row)
        found = migrate.inspect(path, out=tmp_path / "out", **options)
        assert load_protocol(tmp_path / "out" / "spec.yaml") == found.protocol
        return found

    return specified


def shape(found):
    return {
        record.name: [(field.name, field.offset + 1, field.spelling) for field in record.fields]
        for record in found.protocol.records
    }


EXPECTED = {
    "HDR": [("TYPE", 1, "char(1)"), ("FILE_DATE", 2, "date(YYYYMMDD)")],
    "DTL": [("TYPE", 1, "char(1)"), ("AMOUNT", 2, "digits(8:2)")],
}


@pytest.mark.parametrize(
    "content",
    [
        HEADER
        + "HDR,TYPE,1,1,char\nHDR,FILE_DATE,2,8,date(YYYYMMDD)\nDTL,TYPE,1,1,char(1)\nDTL,AMOUNT,2,8,digits(8:2)",
        "Load file;;;;;;\n\nRecord type;Field name;From;To;Data type;Decimals;Format\n"
        "hdr;Type;1;1;A/N;;\n;File date;2;9;N;;YYYYMMDD\n;;;;;;\ndtl;Type;1;1;Alpha;;\n;Amount;2;9;Numeric;2;\n",
        "HDR\nField,Position,Picture\nType,1-1,X(1)\nFile date,2-9,YYYYMMDD\n"
        "DTL\nField,Position,Picture\nType,1,X\nAmount,2-9,9(6)V99",
        "Field,Length (bytes),Start,Type\nHDR\nType,1,0,AN\nFile date,8,1,Date YYYYMMDD\nTotal,9,,\n"
        'DTL\nType,1,0,C\nAmount,8,1,"N(8,2)"',
        {
            "Read me": [["This is version 3."]],
            "HDR": [
                ["Header"],
                [],
                ["Field", "Length", "Type", "Description"],
                ["Type", 1, "A"],
                ["File date", 8, "Date", "As YYYYMMDD."],
            ],
            "DTL": [["", "Name", "Start", "Len", "Type", "Dec"], ["", "Amount", 2, 8, "N", 2], ["", "Type", 1, 1, "A"]],
        },
    ],
)
def test_sheets_as_teams_write_them(specified, content):
    found = specified(content)
    assert shape(found) == EXPECTED and found.protocol.length == 9


@pytest.mark.parametrize(
    ("type_", "length", "expected"),
    [
        ("S9(5)V99 COMP-3", 4, {"spelling": "packed(7:2)", "signed": True}),
        ("Packed", 4, {"spelling": "packed(7)"}),
        ("S9(5)", 5, {"spelling": "zoned(5)", "signed": True}),
        ("9(5).99+", 9, {"spelling": "digits(7:2)", "sign": "trailing", "point": "."}),
        ("-9(5)", 6, {"spelling": "edited(6)"}),
        ("AN10", 10, {"spelling": "char(10)"}),
        ("VARCHAR(10)", 10, {"spelling": "char(10)"}),
        ("A", "1 200", {"spelling": "char(1200)"}),
        ("A", "1.5E+01", {"spelling": "char(15)"}),
        ("9", 3, {"spelling": "digits(3)"}),
        ("HHMMSS", 6, {"spelling": "time(HHMMSS)"}),
        ("binary(9)", 4, {"spelling": "binary(9)"}),
    ],
)
def test_types(specified, type_, length, expected):
    field = specified(f'{HEADER}R,F,1,{length},"{type_}"').protocol.records[0].fields[0]
    assert {name: getattr(field, name) for name in expected} == expected


@pytest.mark.parametrize("row", ["{}(*ISO),", "{},*ISO"])
def test_a_format_that_several_types_have_keeps_the_rows_type(specified, row):
    kinds = ["date", "time", "timestamp"]
    found = specified("Field,Length,Type,Format\n" + "".join(f"{kind},,{row.format(kind)}\n" for kind in kinds))
    assert [field.kind for field in found.protocol.records[0].fields] == kinds


def test_constants_fillers_and_required_fields(specified):
    found = specified(
        "Field,Length,Type,Value,Mandatory\nKind,2,A,'01',Y\nSex,1,A,M/F,Y\nReserved,3,N,,\nFiller,2,A,spaces,\nFiller,1,,,"
    )
    kind, sex, zeros, blanks, last = found.protocol.records[0].fields
    assert (kind.value, sex.value, sex.required) == ("01", None, True)
    assert [(field.spelling, field.pad) for field in (zeros, blanks, last)] == [
        ("filler(3)", "0"),
        ("filler(2)", None),
        ("filler(1)", None),
    ]
    assert "spec.csv:3: SEX: 'M/F' was not taken" in str(found.notes[0])


def test_a_gap_is_reported_and_filled(specified):
    found = specified(HEADER + "R,A,1,3,A\nR,B,6,2,N")
    assert shape(found) == {"R": [("A", 1, "char(3)"), ("FILLER", 4, "filler(2)"), ("B", 6, "digits(2)")]}
    assert "spec.csv:3: gap in R at positions 4-5, between A and B" in str(found.notes[0])


def test_overlaps_are_all_reported_with_the_gaps_and_nothing_is_written(specified, tmp_path):
    with pytest.raises(MigrateError) as raised:
        specified(HEADER + "R,A,1,9,A\nR,B,3,2,N\nR,C,9,2,N\nS,D,2,1,A")
    assert [
        (mistake.place.line, mistake.problem.partition(":")[0].partition(",")[0]) for mistake in raised.value.mistakes
    ] == [
        (3, "overlap in R at positions 3-4"),
        (4, "overlap in R at position 9"),
        (5, "gap in S at position 1"),
    ]
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ("R,F,1,8,Date", "needs its format"),
        ("R,F,1,8,Amount", "how many decimals"),
        ('R,F,1,9,"N(8,2)"', "takes 8 bytes, but its length is 9"),
        ("R,F,1-5,4,A", "are 5 bytes"),
        ("R,F,one,4,A", "not a whole number"),
        ("R,F,1,,A", "no length"),
        ("R,F,1,4,", "no type"),
        ("R,,1,4,A", "no field name"),
        ("R,F,1,4,Whatever", "is unknown"),
    ],
)
def test_mistakes_name_their_row(specified, row, words):
    with pytest.raises(MigrateError, match=f"spec.csv:2: .*{words}"):
        specified(HEADER + row)


def test_the_encoding_is_the_load_files(specified):
    protocol = specified(HEADER + "R,Größe,1,3,A", ccsid=273).protocol
    assert (protocol.encoding, protocol.newline, protocol.records[0].fields[0].name) == ("273", "none", "GROSSE")


def test_data_with_similar_headings_is_not_a_specification(tmp_path):
    (tmp_path / "parts.csv").write_text("Name,Type,Length\nBolt,M8,40\n")
    assert migrate.inspect(tmp_path / "parts.csv", out=tmp_path).layouts[0].rows == 1
    (tmp_path / "fields.csv").write_text("Name,Type,Length\nBolt,A,40\n")
    assert migrate.inspect(tmp_path / "fields.csv", out=tmp_path, specification=True).protocol.length == 40
