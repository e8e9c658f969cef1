import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrate import MigrateError
from migrate.sources.cells import delimited
from tests.support.reading import read_text

CLEAN = 'ID,NAME,CODE\n001,José Conceição,NA\n002,"Smith, Ann",NO\n003,Zoë,\n'
ROWS = [("001", "José Conceição", "NA"), ("002", "Smith, Ann", "NO"), ("003", "Zoë", "")]


def separated(separator):
    return "".join(separator.join(row) + "\n" for row in [("ID", "NAME", "CODE"), *ROWS])


SAVED = {
    "clean": CLEAN,
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "bars": separated("|"),
    "Excel's hint": "sep=~\r\n" + separated("~"),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "UTF-16 and 0x1A": CLEAN.encode("utf-16") + b"\x1a",
    "CR LF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "0x1A": CLEAN + "\x1a",
    "title": "Customers\n\n" + CLEAN,
    "padded titles": "Customers;;\nExported:;2024-01-31;\n;;\n" + separated(";"),
    "title with a comma": "Customers, all\n" + separated(";"),
    "empty rows": "\n" + CLEAN.replace("\n002", "\n\n,,\n  \n002") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "stray header": CLEAN.replace("ID,NAME,CODE", " id ,Name\u00a0,code "),
    "blank after separators": separated("; "),
    "trailing blanks": CLEAN.replace("Zoë", "Zoë   ").replace('Ann"', 'Ann  " '),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    result = read_text(tmp_path, content)
    assert ([name.upper() for name in result.names], result.rows, result.damage) == (["ID", "NAME", "CODE"], ROWS, [])


def test_facts_say_how_it_was_read(tmp_path):
    facts = read_text(tmp_path, ("Title\n" + separated(";") + ";;\n").encode("cp1252"), encoding="cp1252").facts
    assert facts == {
        "format": "csv",
        "encoding": "cp1252",
        "separator": ";",
        "header": 2,
        "empty_cells": "blank",
        "empty_rows": 1,
    }


def test_a_ragged_row_is_damaged_in_its_place(tmp_path):
    result = read_text(tmp_path, "A,B\n#1,a\n2\n3,c,d\n4,d,\n5,e\n6,f\n7,g\n")
    assert result.rows[:5] == [("#1", "a"), (None, None), (None, None), (None, None), ("5", "e")]
    assert result.damage == [
        (2, None, "line 3: 2", "has 1 cell, not 2"),
        (3, None, "line 4: 3,c,d", "has 3 cells, not 2"),
        (4, None, "line 5: 4,d,", "has 3 cells, not 2"),
    ]


@pytest.mark.parametrize(
    ("content", "ragged"),
    [
        ("A,B\nx,y,z\np,q,r\n", 2),
        ("A,B\nx,y,z\n", 1),
        ("A,B,C\nx,y\n", 1),
        ("A,B\nx\ny\nz\n", 3),
        ("A\nx\ny,z\nw\n", 1),
    ],
)
def test_the_header_stands_however_many_rows_are_ragged(tmp_path, content, ragged):
    result = read_text(tmp_path, content)
    assert (result.names[0], len(result.rows), len(result.damage)) == ("A", content.count("\n") - 1, ragged)


def test_a_bad_quote_costs_only_its_own_row(tmp_path):
    result = read_text(
        tmp_path, 'A,B\n1,"open\n2,"fine"\n3,"JOE "THE MAN" RAY"\n4,5" PIPE\n5,"two\nlines"\n6,"end\n7,x\n'
    )
    assert result.column("B") == [None, "fine", None, '5" PIPE', "two\nlines", None, "x"]
    assert [(row, reason[:22]) for row, _, _, reason in result.damage] == [
        (1, "has a quote that is no"),
        (3, "has a quote inside quo"),
        (6, "has a quote that is no"),
    ]


@pytest.mark.parametrize(
    ("line", "options"),
    [
        ('1,"A ""B"" C"', {}),
        (r'1,"A \"B\" C"', {"escape": "\\"}),
        ('1,"A "B" C"', {"escape": "none"}),
        ("1,'A \"B\" C'", {"quote": "'"}),
        ('1,A "B" C', {"quote": "none"}),
    ],
)
def test_quotes_inside_text(tmp_path, line, options):
    assert read_text(tmp_path, f"ID,T\n{line}\n", **options).rows == [("1", 'A "B" C')]


def test_cpytoimpf_tells_null_from_blank(tmp_path):
    fields = {"ID": "zoned(5)", "NAME": "char(8)", "DUE": "packed(7:2)"}
    content = '1     ,"Ann     ",.50     \r\n2     ,,\r\n3     ," ",-12.00  \r\n,,\r\n'
    for name in ("data.csv", "data.txt", "data.del", "DATA"):
        rows = read_text(tmp_path, content, fields, name).rows
        assert [tuple(map(str, row)) for row in rows] == [
            ("1", "Ann", "0.50"),
            ("2", "None", "None"),
            ("3", "", "-12.00"),
            ("None", "None", "None"),
        ]


def test_empty_cells_can_be_stated(tmp_path):
    assert read_text(tmp_path, "A,B\nx,\n", empty_cells="null").rows == [("x", None)]
    assert read_text(tmp_path, 'A,B\n"x",\n', empty_cells="blank").rows == [("x", "")]


@pytest.mark.parametrize("line_end", [b"\x25", b"\x0d\x25", b"\x15"])
def test_ebcdic_needs_its_ccsid(tmp_path, line_end):
    content = CLEAN.encode("cp037").replace(b"\x25", line_end)
    assert read_text(tmp_path, content, ccsid=37).rows == ROWS
    with pytest.raises(MigrateError, match="seems to be EBCDIC"):
        read_text(tmp_path, content)


def test_a_first_row_of_data_is_never_taken_for_the_header(tmp_path):
    with pytest.raises(MigrateError, match=r"data.csv:1: this line holds 17.*header: false"):
        read_text(tmp_path, "17,Ann\n18,Bob\n")
    assert read_text(tmp_path, "17,Ann\n", header=False).names == ["COLUMN1", "COLUMN2"]
    assert read_text(tmp_path, "17,Ann\n18,Bob\n", header=1).rows == [("18", "Bob")]
    assert read_text(tmp_path, "ITEM,2023,2024\nx,1,2\n").names == ["ITEM", "2023", "2024"]


def test_rows_are_never_skipped_as_titles(tmp_path):
    remarks = "CODE,\nA,\nB,check this\nC,\nD,\n"
    with pytest.raises(MigrateError, match="the header could be this line, or line 3"):
        read_text(tmp_path, remarks)
    assert read_text(tmp_path, remarks, key="code", ignore="COLUMN2").column("CODE") == list("ABCD")
    assert len(read_text(tmp_path, "FULL NAME\nAnn Lee\n\nTEST\nBob Ray\n").rows) == 3
    with pytest.raises(MigrateError, match="header is line 3, and this line could be a row"):
        read_text(tmp_path, "Customer list\n\nNAME\nAnn Lee\n")


def test_a_column_with_no_name_is_kept(tmp_path):
    assert read_text(tmp_path, ",NAME\n0,Ann\n1,Bob\n").names == ["COLUMN1", "NAME"]


def test_a_layout_finds_its_columns_by_name(tmp_path):
    fields = {"ID": "zoned(3)", "NAME": "{type: char(5), text: Customer name}"}
    result = read_text(tmp_path, "Report\nnote,customer name,id\nx,Ann,007\n", fields)
    assert (result.names, result.rows) == (["ID", "NAME", "note"], [(7, "Ann", "x")])
    assert read_text(tmp_path, "Nr,Who\n7,Ann\n", fields, header=True).rows == [(7, "Ann")]


def test_packed_bytes_are_not_taken_for_separators_and_line_ends(tmp_path):
    fields = {"NAME": "char(12)", "A": "packed(1)", "B": "packed(1)"}
    name = "Ann Lee".ljust(12).encode("cp037")
    dump = (name + b"\x4f\x4f" + name + b"\x1f\x0d") * 2  # 4F is a bar, and 0D is CR
    assert read_text(tmp_path, dump, fields, "data.dat", ccsid=37).column("A") == [4, 1, 4, 1]


def test_a_text_file_that_may_be_either_kind(tmp_path):
    fields = {"A": "char(3)", "B": "char(3)", "C": "char(6)"}
    with pytest.raises(MigrateError, match="could be fixed-width text"):
        read_text(tmp_path, "a,b,c\nd,e,f\n".replace("a,b,c", "x,y,z"), fields, "data.txt", encoding="ascii")
    assert read_text(tmp_path, "A;B;C\rd\0;é;f\r", fields, "data.txt").rows == [("d\0", "é", "f")]
    assert read_text(tmp_path, '"d","e","f"\n'.encode("cp037"), fields, "data.txt", ccsid=37).rows == [("d", "e", "f")]
    assert len(read_text(tmp_path, "a,bcdefghijklm,nopqrstuv", fields, "data.txt", encoding="ascii").rows) == 2
    assert read_text(tmp_path, "001abcX, Y\n", fields, "data.txt", encoding="ascii").rows == [("001", "abc", "X, Y")]


@pytest.mark.parametrize(
    ("content", "fields", "message"),
    [
        ("", None, "is empty"),
        ("A,a\n1,2\n", None, "columns 1 and 2 are both a"),
        (b"\x00\x01\x02,\n", None, "is not text"),
        (b"\x1f\x8b\x08\x00", None, "compressed with gzip"),
        ('A,"B\n1,2\n', None, "data.csv:1: this line has a quote that is not closed"),
        ("ID,NAEM\n1,x\n", {"ID": "char(1)", "NAME": "char(1)"}, "lacks the layout's field NAME. Did you mean NAEM"),
        ("1,2,3\n", {"ID": "char(1)", "NAME": "char(1)"}, "rows have 3 cells, but the layout has 2 fields"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause(tmp_path, content, fields, message):
    with pytest.raises(MigrateError, match=message):
        read_text(tmp_path, content, fields)


@pytest.mark.slow
def test_an_endless_row_is_refused(tmp_path):
    with pytest.raises(MigrateError, match="row of more than 16 MiB"):
        read_text(tmp_path, "A,B\n" + "x" * 17 * 2**20)


CELL = st.text('ab ,;"\r\né€', max_size=6)


@pytest.mark.slow
@given(
    rows=st.lists(st.tuples(CELL, CELL), max_size=8), block=st.integers(3, 40), ending=st.sampled_from(["\n", "\r\n"])
)
def test_cells_survive_any_block_boundary(tmp_path_factory, rows, block, ending):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator=ending).writerows([("X", "Y"), *rows])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_BLOCK_BYTES", block)
        result = read_text(tmp_path_factory.mktemp("blocks"), text.getvalue(), header=1)
    assert (result.rows, result.damage) == ([(a.rstrip(" "), b.rstrip(" ")) for a, b in rows], [])


@pytest.mark.slow
@given(noise=st.text('a ,"\r\n\\', max_size=60), block=st.integers(3, 40))
def test_compiled_and_plain_scans_agree_on_noise(tmp_path_factory, noise, block):
    folder, options = tmp_path_factory.mktemp("noise"), {"header": 1, "separator": ",", "footer": 0, "multiline": True}
    plain = read_text(folder, f"A,B\n{noise}", **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "_INTERPRETED_BYTES", 0)
        patch.setattr(delimited, "_BLOCK_BYTES", block)
        assert read_text(folder, f"A,B\n{noise}", **options) == plain
