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


def written(specified, tmp_path, text, value):
    """The load file's line for one value."""
    field = specified(text).protocol.records[0].fields[0].name
    (tmp_path / "a.csv").write_text(f"ID,V\n1,{value}\n")
    (tmp_path / "m.yaml").write_text(
        "sources: {A: {file: a.csv, key: ID}}\ntarget: {protocol: out/spec.yaml, file: load.txt}\nfrom: A\n"
        f"records: [{{record: SPEC, fields: {{{field}: V}}}}]"
    )
    assert migrate.run(tmp_path / "m.yaml", out=tmp_path / "run", workers=1)
    return (tmp_path / "run" / "load.txt").read_text().removesuffix("\n")


@pytest.mark.parametrize(
    ("type_", "format_", "value", "expected"),
    [
        ("N", "S9(4)V99 SIGN LEADING SEPARATE", "87.5", "+008750"),
        ("N", "PIC S9(4)V9(2) SIGN IS TRAILING SEPARATE CHARACTER.", "-87.5", "008750-"),
        ("N", "S9(4)V99 SIGN LEADING", "-87.5", "}08750"),
        ("N", "2 implied decimals, leading sign", "-87.5", "-008750"),
        ("Numeric", "6,2", "87.5", "008750"),
        ("N", "-9(4).99", "87.5", " 0087.50"),
        ("AN", "ZZZ9,99-", "-87.5", "  87,50-"),
        ("N", "###0.00", "87.5", "  87.50"),
        ("N", "left justified", "87", "87    "),
        ("A", "Right justified, zero filled", "K7", "0000K7"),
    ],
)
def test_a_format_is_applied(specified, tmp_path, type_, format_, value, expected):
    text = f'Field,Length,Type,Format\nF,{len(expected)},{type_},"{format_}"'
    assert written(specified, tmp_path, text, value) == expected


@pytest.mark.parametrize(
    ("headings", "cells", "expected"),
    [
        ("Sign,Dec", "T,2", {"spelling": "digits(7:2)", "sign": "trailing"}),
        ("Justify,Pad", "R,space", {"spelling": "digits(8)", "pad": " "}),
        ("Format,Picture", "unsigned,9(5)V999", {"spelling": "digits(8:3)"}),
        ("Usage", "COMP-3", {"spelling": "packed(15)"}),
        ("Default", "zeros", {"empty": "zeros"}),
        ("Default", "17", {"required": True}),
        ("Nullable", "no", {"required": True}),
        ("Description", "Net price (2 implied decimals)", {"spelling": "digits(8:2)"}),
        ("Description", "Due on DDMMYYYY; zeros if none", {"spelling": "date(DDMMYYYY)", "empty": "zeros"}),
        ("Description,Decimals", "Price in cents,2", {"spelling": "digits(8:2)"}),
        ("Notes,Seq. No,PK", "Cost centre in per cent; cannot be negative,1,Y", {"spelling": "digits(8)"}),
        ("Notes / Comments,Reviewed by", "Sign-on count ohne Vorzeichen,Ann", {"spelling": "digits(8)"}),
        ("Description,Source field,No", "It is zero filled as usual,PRICE,1", {"spelling": "digits(8)"}),
    ],
)
def test_other_columns_are_applied(specified, headings, cells, expected):
    field = specified(f"Field,Length,Type,{headings}\nF,8,N,{cells}").protocol.records[0].fields[0]
    assert {name: getattr(field, name) for name in expected} == expected


@pytest.mark.parametrize(
    ("headings", "cells", "words"),
    [
        ("Format", "N,amount x 100", "format amount x 100 is unknown"),
        ("Format", "N,9(6)V99 COMP", "is unknown"),
        ("Format", "N,signed", "does not say how"),
        ("Format", 'N,"$Z,ZZ9.9"', "no field writes"),
        ("Format", "N,X(8)", "both 'number' and 'text'"),
        ("Format", "Packed,YYYYMMDD", "disagree"),
        ("Format", '"N(8,2)",9(5)V999', "decimals do not suit|disagree"),
        ("Format", "A,X(7)", "takes 7 bytes"),
        ("Format,Decimals", "N,9(6)V99,0", "0 decimals do not suit"),
        ("Format,Sign", "N,S9(8),N", "sign does not suit"),
        ("Format", "Decimal,", "how many decimals"),
        ("Required", "N,Ja", "required cell, Ja, is unknown"),
        ("End", "N,9", "its end is given as 9"),
        ("Notes", "N,Price in cents", "it says 'cents'"),
        ("Notes", "N,Valor em cêntimos", "it says 'cêntimos'"),
        ("Notes", "N,Betrag in Cent", "it says 'Cent'"),
        ("Notes", "N,2 Nachkommastellen", "it says 'Nachkommastellen'"),
        ("Notes", "N,2 casas decimais", "it says 'decimais'"),
        ("Notes", "N,Amount * 100", "100'"),
        ("Notes", "N,12.5 yazılır 00001250", "it says '12.5"),
        ("Notes", "N,mit Vorzeichen", "it says 'Vorzeichen'"),
        ("Notes", "N,Datum TTMMJJJJ", "it says 'TTMMJJJJ'"),
        ("Notes", "A,Must be right justified here", "it says 'Must be right"),
        ("Notes", "N,Ends in a minus if we owe it", "it says 'minus'"),
        ("Factor", "N,100", "column 'Factor' is unknown"),
        ("Bytes", "N,5", "column 'Bytes' is unknown or repeats"),
        ("Notes", "N,,x100", "column 'column 5'"),
    ],
)
def test_a_cell_that_is_not_applied_is_an_error(specified, headings, cells, words):
    with pytest.raises(MigrateError, match=words):
        specified(f"Field,Length,Type,{headings}\nF,8,{cells}")


FIELDS = [["Field", "Length", "Type"], ["A", 3, "N"], ["B", 2, "A"]]


@pytest.mark.parametrize(
    ("sheets", "skip", "listed"),
    [
        ({"R": [*FIELDS, ["All amounts have 2 implied decimals."]]}, "row 4", "rows 4"),
        ({"R": [*FIELDS[:2], ["Discount"], FIELDS[2]]}, "row 3", "rows 3"),
        ({"R": [["Z", 4, "N"], *FIELDS]}, "row 1", "rows 1"),
        ({"R": [[*row, cell] for row, cell in zip(FIELDS, ["Unit", "kg", ""], strict=True)]}, "Unit", "headed 'Unit'"),
        ({"R": FIELDS, "Trailer": [["Feld", "Länge", "Typ"], ["C", 5, "N"]]}, "Trailer", "sheets Trailer"),
    ],
)
def test_what_may_matter_stops_until_it_is_skipped(specified, sheets, skip, listed):
    with pytest.raises(MigrateError, match=f"--skip '{skip}'"):
        specified(sheets)
    found = specified(sheets, skip=skip)
    assert shape(found) == {"R": [("A", 1, "digits(3)"), ("B", 4, "char(2)")]}
    assert any(listed in note.problem for note in found.notes)


def test_a_filler_is_what_its_description_says(specified):
    found = specified("Field,Length,Type,Notes\nFiller,2,N,Spaces\nFiller,2,A,Always zeros")
    assert [field.pad for field in found.protocol.records[0].fields] == [None, "0"]


def test_a_total_is_checked(specified):
    with pytest.raises(MigrateError, match="should take 6 bytes, but its fields end at 5"):
        specified({"R": [*FIELDS, ["Record length", 6]]})


def test_a_specification_has_an_encoding_of_its_own(tmp_path):
    (tmp_path / "spec.csv").write_bytes(f"{HEADER}R,Année,1,4,N".encode("cp1252"))
    with pytest.raises(MigrateError, match=r"spec.csv:2: .*Année.*--description-encoding"):
        migrate.inspect(tmp_path / "spec.csv", out=tmp_path)
    protocol = migrate.inspect(tmp_path / "spec.csv", out=tmp_path, description_encoding="windows-1252").protocol
    assert (protocol.encoding, protocol.records[0].fields[0].name) == ("ascii", "ANNEE")


def test_the_encoding_is_the_load_files(specified):
    protocol = specified(HEADER + "R,Größe,1,3,A", ccsid=273).protocol
    assert (protocol.encoding, protocol.newline, protocol.records[0].fields[0].name) == ("273", "none", "GROSSE")


def test_data_with_similar_headings_is_not_a_specification(tmp_path):
    (tmp_path / "parts.csv").write_text("Name,Type,Length\nBolt,M8,40\n")
    assert migrate.inspect(tmp_path / "parts.csv", out=tmp_path).layouts[0].rows == 1
    (tmp_path / "fields.csv").write_text("Name,Type,Length\nBolt,A,40\n")
    assert migrate.inspect(tmp_path / "fields.csv", out=tmp_path, specification=True).protocol.length == 40


def test_a_column_that_many_sheets_pass_over_is_named_once(specified):
    rows = [["No.", "Field", "Length", "Type"], [1, "A", 1, "char"]]
    notes = [note.problem for note in specified({"ONE": rows, "TWO": rows}).notes]
    assert [note for note in notes if "No." in note] == ["passed over each column headed 'No.'."]
