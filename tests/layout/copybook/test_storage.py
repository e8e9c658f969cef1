import json
import random
from decimal import Decimal

import pytest

import migrate
from migrate import MigrateError
from migrate.layout.copybook.reader import read_copybook
from tests.support.members import cobol, run_cobol


@pytest.fixture
def read(tmp_path):
    def read(text, *, raw=False, **options):
        (tmp_path / "BOOK.cpy").write_text(text if raw else cobol(text), encoding="utf-8")
        return read_copybook(tmp_path / "BOOK.cpy", **options)

    return read


@pytest.fixture
def decode(read, tmp_path):
    def decode(text, data, **options):
        read(text)
        (tmp_path / "data").write_bytes(data.encode("cp037") if isinstance(data, str) else data)
        assert migrate.export(
            tmp_path / "data", to=tmp_path / "o.jsonl", layout=tmp_path / "BOOK.cpy", ccsid=37, **options
        )
        return [json.loads(line, parse_float=Decimal) for line in (tmp_path / "o.jsonl").read_text().splitlines()]

    return decode


def positions(layout):
    return {name: layout.named(name).offset for name in layout.schema.names}


def test_case_18_scaling_positions(decode):
    rows = decode("01 R.\n05 SMALL PIC SVPP9(3) COMP-3.\n05 LARGE PIC S9(3)PP COMP-3.", bytes.fromhex("482C 482C"))
    assert rows == [{"SMALL": Decimal("0.00482"), "LARGE": 48200}]


@pytest.mark.parametrize(("occurs", "data"), [("compact", "1AAEND3BBCCDDFIN"), ("full", "1AA????END3BBCCDDFIN")])
def test_case_19_occurs_depending_on(decode, occurs, data):
    book = "01 R.\n05 N PIC 9(1).\n05 ITEM PIC X(2) OCCURS 0 TO 3 TIMES DEPENDING ON N.\n05 TAIL PIC X(3)."
    assert decode(book, data, occurs=occurs) == [
        {"N": 1, "ITEM_1": "AA", "ITEM_2": None, "ITEM_3": None, "TAIL": "END"},
        {"N": 3, "ITEM_1": "BB", "ITEM_2": "CC", "ITEM_3": "DD", "TAIL": "FIN"},
    ]


@pytest.mark.parametrize(
    ("clauses", "stored", "value"),
    [
        ("PIC S9(3)", "12L", -123),
        ("PIC S9(3) SIGN LEADING", "J23", -123),
        ("PIC S9V99 SIGN IS LEADING SEPARATE CHARACTER", "-123", Decimal("-1.23")),
        ("PIC S999 TRAILING SEPARATE", "123-", -123),
        ("PIC 9(3) BLANK WHEN ZERO", "   ", 0),
        ("PIC ZZ,ZZ9.99-", " 1,234.50-", Decimal("-1234.50")),
        ("PIC ZZ.ZZ9,99", " 1.234,50", Decimal("1234.50")),
        ("PIC $$$9.99CR", " $12.30CR", Decimal("-12.30")),
        ("PIC ---9", "  -7", -7),
        ("PIC ZZZZ", "    ", 0),
        ("PIC 99/99/99", "07/03/19", "07/03/19"),
        ("PIC -", "-", "-"),
        ("PIC Z(64)", "7".rjust(64), "7".rjust(64)),
        ("PIC 999-99", "012-34", "012-34"),
        ("PIC 99.99.99", "07.03.19", "07.03.19"),
        ("PIC 9(4) COMP-5", bytes.fromhex("FFFE"), 65534),
        ("USAGE IS COMPUTATIONAL-4 PIC S9(3)V9", bytes.fromhex("FFFE"), Decimal("-0.2")),
        ("PIC X(5) JUSTIFIED RIGHT", "  A 1", "A 1"),
        ("PIC ZZZ.ZZ9", " 41.007", 41007),
        ("PIC ZZZ,ZZ9", " 41,007", 41007),
        ("PIC ZZ9.999", " 41.007", Decimal("41.007")),
        ('FORMAT DATE "%d.%m.@Y"', "29.02.2024", "2024-02-29"),
        ("FORMAT OF TIME IS '%H:%M:%S'", "23:05:09", "23:05:09"),
        ("FORMAT TIMESTAMP SIZE 19", "2024-02-29-23.05.09", "2024-02-29T23:05:09"),
        ("PIC 1 INDICATOR 12", "1", "1"),
        ("PIC N(2)", "añ".encode("utf-16-be"), "añ"),
    ],
)
def test_values(decode, clauses, stored, value):
    end = "." if isinstance(stored, str) else b"K"
    assert decode(f"01 R.\n05 F {clauses}.\n05 E PIC X.", stored + end) == [{"F": value, "E": "."}]


@pytest.mark.parametrize("proof", ["05 A PIC Z9,99.", "05 A PIC X(5).\nDECIMAL-POINT IS COMMA."])
def test_the_decimal_point_holds_for_the_whole_copybook(decode, proof):
    (row,) = decode(f"01 R.\n05 RATE PIC Z9,999.\n05 UNITS PIC 99.999.\n{proof}", " 3,25020.500 1,50")
    assert (row["RATE"], row["UNITS"]) == (Decimal("3.25"), 20500)


def test_a_stated_period_settles_a_picture(decode):
    assert decode("DECIMAL-POINT IS PERIOD.\n01 R.\n05 N PIC Z9,999.", " 3,250") == [{"N": 3250}]


@pytest.mark.parametrize("options", [{}, {"compiler": "ibm-i"}])
def test_a_level_49_pair_is_a_varchar(decode, options):
    book = "01 R.\n10 TOWN.\n49 TOWN-LEN PIC S9(4) COMP.\n49 TOWN-TEXT PIC X(6).\n10 E PIC X."
    data = b"\0\6" + "LISBON.".encode("cp037") + b"\0\3" + "ULMBON.".encode("cp037")
    assert [row["TOWN"] for row in decode(book, data, **options)] == ["LISBON", "ULM"]


def test_like_takes_the_storage_of_an_earlier_item(read):
    layout = read("01 R.\n05 A PIC S9(3)V99 COMP-3.\n05 B LIKE A (+2).\n05 C FORMAT DATE.\n05 FORMAT LIKE C OF R.")
    assert [field.spelling for field in layout.fields] == ["packed(5:2)", "packed(7:2)", *["date(YYYY-MM-DD)"] * 2]


def test_the_layout_says_which_numbers_are_unsigned(read):
    pictures = ["9(3)", "9(3) COMP-3", "9(3) BINARY", "ZZ9", "S9(3)", "S9(3) COMP-3", "S9(3) BINARY", "--9"]
    layout = read("01 R.\n" + "".join(f"05 F{n} PIC {picture}.\n" for n, picture in enumerate(pictures)))
    assert [field.signed for field in layout.fields] == [False] * 4 + [True] * 4


def test_comp_5_outside_ebcdic_needs_its_byte_order(read, tmp_path):
    read("01 R.\n05 N PIC S9(4) COMP-5.\n05 T PIC X(4).")
    (tmp_path / "data").write_bytes(b"\7\0Oslo")
    (saved,) = migrate.inspect(tmp_path / "BOOK.cpy", encoding="ascii", out=tmp_path).files
    with pytest.raises(MigrateError, match="N is COMP-5"):
        migrate.export(tmp_path / "data", layout=saved, to=tmp_path / "o.jsonl")
    saved.write_text(saved.read_text().replace("format: native", "endian: little"))
    assert migrate.export(tmp_path / "data", layout=saved, to=tmp_path / "o.jsonl")
    assert json.loads((tmp_path / "o.jsonl").read_text()) == {"N": 7, "T": "Oslo"}


def test_a_float_needs_its_format(decode):
    book, hundred = "01 R.\n05 F COMP-1.", bytes.fromhex("42640000")
    with pytest.raises(MigrateError, match="floats"):
        decode(book, hundred)
    assert decode(book, hundred, floats="hex") == [{"F": 100}]
    assert decode(book, hundred, floats="ieee") == [{"F": 57}]


def test_comp_is_packed_on_ibm_i(read):
    book = "01 R.\n05 A PIC S9(5) COMP.\n05 B PIC S9(5) COMP-4."
    assert [field.spelling for field in read(book).fields] == ["binary(5)", "binary(5)"]
    assert [field.spelling for field in read(book, compiler="ibm-i").fields] == ["packed(5)", "binary(5)"]


def test_a_group_passes_on_its_usage_and_sign(read):
    layout = read("05 G COMP-3.\n10 A PIC S9(5).\n05 H SIGN LEADING SEPARATE.\n10 B PIC S99.\n10 C PIC 99.")
    assert [field.width for field in layout.fields] == [3, 3, 2]


def test_names_are_unique_and_plain(read):
    layout = read("""
        01 R.
        05 HOME. 10 CITY PIC X.
        05 WORK. 10 CITY PIC X.
        05 :TAG:-CODE PIC X OCCURS 2.
        05 TAG-CODE-2 PIC X.
        05 TWIN PIC X. 05 TWIN PIC X.
        05 PIC X. 05 FILLER-1 PIC X.
    """)
    names = [field.name for field in layout.fields]
    assert names[:3] == ["HOME_CITY", "WORK_CITY", "TAG_CODE_1"] and len(set(names)) == len(names) == 9
    assert (layout.named("TAG_CODE_2").offset, layout.named("FILLER_1").offset) == (4, 8)


def test_a_counter_inside_a_table(decode):
    book = "01 R.\n05 G OCCURS 2.\n10 N PIC 9.\n10 X PIC X OCCURS 2 DEPENDING ON N OF G."
    assert decode(book, "1A2BC", occurs="compact") == [
        {"N_1": 1, "X_1_1": "A", "X_1_2": None, "N_2": 2, "X_2_1": "B", "X_2_2": "C"}
    ]


def test_each_level_01_is_a_format_of_the_record(read):
    layout = read(
        "01 HEAD.\n05 T PIC X.\n05 A PIC X(3).\n01 LINE.\n05 FILLER PIC X.\n05 B PIC 9(5).",
        formats={"LINE": ("T", ("L",))},
    )
    assert (positions(layout), layout.length) == ({"T": 0, "A": 1, "B": 1}, 6)
    assert layout.named("B").when == (("T", ("L",)),)


@pytest.mark.parametrize(
    "text",
    [
        "01 R.\n  05 A PIC X(3). *> free format\n  05 B PIC S9(5) COMP-3.",
        "* title\n01  r.\n    05 a pic x(3) value 'a. b'.\n"
        "      88 yes values 'A' thru 'C', 'D'.\n05 b pic s9(5), comp-3.",
        f"{'000100 01 R.':72}BOOK0001\n000200* 05 OLD PIC X.\n{'000300     05 A PIC X(3).':72}BOOK0003\n"
        f"{'000400     05 B PIC S9(5)':65}COMP-3.BOOK0004",
        "       01 R.\n*CHG01     05 A PIC X(3).\n       EJECT\n\t05 B PIC S9(5)\n\t\tPACKED-\n      -    DECIMAL.",
        f"       01 R.\n           05 A PIC X(3) VALUE 'x\n      -    'y'.\n{'           05 B PIC S9(5)':74}COMP-3.",
        "           EXEC SQL DECLARE T TABLE (A CHAR(3)) END-EXEC.\n"
        "       01 R.\n           10 A PICTURE IS XXX JUST RIGHT.\n           10 B PIC S9(5) USAGE COMP-3.\n"
        "       66 C RENAMES A THRU B.",
        "000100240229       01 R.\n000200240229           05 A PIC X(3).\n"
        "000300240229           05 B PIC S9(5) COMP-3.",
    ],
)
def test_source_formats(read, text):
    layout = read(text, raw=True)
    assert [(field.name, field.spelling) for field in layout.fields] == [("A", "char(3)"), ("B", "packed(5)")]


@pytest.mark.parametrize(
    ("entries", "line", "words"),
    [
        ("05 A PIC X\n05 B PIC X.", 3, "period missing"),
        ("05 A PIC X.\n88 YES VALUE 'Y'\n05 B PIC X.", 3, "period missing"),
        ("05 A PIC X", 2, "no period"),
        ("05 A PIC X VALUE 'open.\n05 B PIC X.", 2, "quote"),
        ("05 A.", 2, "neither a picture"),
        ("05 A PIC X.\n10 B PIC X.", 2, "cannot be a part"),
        ("05 A PIC 9(0).", 2, "not a valid picture"),
        ("05 A PIC 9V9V9.", 2, "not a valid picture"),
        ("05 A PIC X(3) COMP-3.", 2, "is text"),
        ("05 A PIC 9(3) COMP3.", 2, "Did you mean COMP-3"),
        ("05 A PIC 9(3) COMP-X.", 2, "differs between compilers"),
        ("05 A PIC 9(64).", 2, "more than 63 digits"),
        ("05 A PIC X.\n05 B PIC X.\n05 C REDEFINES A PIC X.", 4, "just before it"),
        ("05 A PIC X OCCURS 5 DEPENDING ON N.", 2, "N is not in the copybook"),
        ("05 A PIC X OCCURS 5 DEPENDING ON N.\n05 N PIC 9.", 2, "must come before"),
        ("05 N PIC X.\n05 A PIC X OCCURS 5 DEPENDING ON N.", 3, "not a whole number"),
        ("05 A PIC X OCCURS 1 TO 5.", 2, "needs DEPENDING ON"),
        ("05 A PIC X OCCURS 999999999.", 2, "up to 32,767"),
        ("05 G OCCURS 30000.\n10 A PIC X OCCURS 30000.", 2, "1,048,576 bytes"),
        ("".join(f"0{n} G{n} OCCURS 2.\n" for n in range(2, 10)) + "10 A PIC X.", 9, "more than 7 deep"),
        ("05 A PIC X(3).\n05 B PIC S9(18) COMP SYNC.", 3, "compilers differ"),
        ("05 A PIC ZZ9,999.", 2, "DECIMAL-POINT IS COMMA"),
        ("05 A PIC Z9,99.\n05 B PIC Z9.99.", 3, "as its decimal point"),
        ("05 A PIC ZZ9PP.", 2, "edited and scaled"),
        ("05 A PIC 9(3) COMP-3 BINARY.", 2, "two usages"),
        ("05 A PIC X(3) SIGN LEADING SEPARATE.", 2, "SIGN applies to a number"),
        ("05 A PIC 9(3) JUSTIFIED.", 2, "applies to text"),
        ("05 A LIKE B.", 2, "not defined above"),
        ("05 A FORMAT DATE '%d %b @Y'.", 2, "%b in its format"),
        ("05 A TYPE MONEY.", 2, "ILE COBOL"),
        ("05 A.\n49 L PIC S9(9) COMP.\n49 T PIC X(9).", 2, "large object"),
        ("05 A PIC X.\nEXEC SQL INCLUDE REST END-EXEC.", 3, "Paste them"),
        ("05 A PIC X.\nFD OTHER.\n01 B PIC X.", 3, "another file"),
        ("$SET SIGN(EBCDIC)\n05 A PIC X.", 2, "compiler options"),
        ("COPY OTHER.", 2, "Paste them"),
        ("50 A PIC X.", 2, "not a level number"),
    ],
)
def test_mistakes_name_their_line(read, entries, line, words):
    with pytest.raises(MigrateError, match=f"BOOK.cpy:{line}: .*{words}"):
        read(f"01 R.\n{entries}")


def test_too_many_fields(read):
    with pytest.raises(MigrateError, match="more than 32,767 fields"):
        read("01 R.\n05 G OCCURS 200.\n10 A PIC X OCCURS 200.")


@pytest.mark.parametrize("entry", ["    05 B PIC X.", "   05 DAY PIC X.", "05 G.", "05 B   PIC X."])
def test_an_entry_in_the_margin_is_not_lost(read, entry):
    with pytest.raises(MigrateError, match=":3: is misaligned"):
        read(f"       01 R.\n           05 A PIC X.\n{entry}", raw=True)


def random_picture(chance):
    whole, decimals = chance.randint(1, 12), chance.randint(1, 6)
    number = chance.choice([f"9({whole})", f"9({whole})V9({decimals})", f"VPP9({decimals})", f"9({whole})PP"])
    return chance.choice(
        [
            f"PIC X({chance.randint(1, 30)})",
            f"PIC {chance.choice(['S', ''])}{number} {chance.choice(['', 'COMP-3', 'PACKED-DECIMAL'])}",
            f"PIC S9({whole})V9({decimals}) {chance.choice(['COMP', 'COMP-4', 'BINARY'])}",
            f"PIC 9({whole}) COMP",
            f"PIC 9({whole + 2}) COMP-5",  # GnuCOBOL keeps one or two digits in one byte, and IBM in two
            f"PIC S{number} SIGN {chance.choice(['LEADING', 'TRAILING'])} {chance.choice(['SEPARATE', ''])}",
            chance.choice(
                ["COMP-1", "COMP-2", "PIC ZZ,ZZ9.99-", "PIC +9(5).99", "PIC $$$9CR", "PIC 99/99", "PIC XBXX"]
            ),
        ]
    )


def random_group(chance, level, numbers, fields, subscripts=(), *, aligned=False):
    """Entries of one group. `fields` gets each elementary item's name, and its last subscripts."""
    for _ in range(chance.randint(1, 4)):
        name = f"F{next(numbers)}"
        count = chance.choice([0, 0, 0, 2, 3])
        occurs, inner = (f"OCCURS {count}", (*subscripts, count)) if count else ("", subscripts)
        if level < 5 and chance.random() < 0.35:
            yield f"{level:02} {name} {occurs}."
            yield from random_group(chance, level + 1, numbers, fields, inner, aligned=aligned and not count)
        else:
            synchronized = aligned and chance.random() < 0.5
            picture = f"PIC S9({chance.randint(1, 9)}) COMP SYNC" if synchronized else random_picture(chance)
            yield f"{level:02} {name} {occurs}\n{picture}."
            fields.append((name, inner))
            if not count and not synchronized and chance.random() < 0.2:
                yield f"{level:02} {name}R REDEFINES {name} PIC X."
                fields.append((f"{name}R", inner))


@pytest.mark.slow
def test_gnucobol_agrees_on_lengths_and_offsets(read, tmp_path):
    chance, numbers = random.Random(5), iter(range(10**6))
    books, statements, ours = [], [], []
    for index in range(60):
        fields = []
        books.append("\n".join([f"01 R{index}.", *random_group(chance, 2, numbers, fields, aligned=index % 4 == 0)]))
        layout = read(books[-1])
        statements.append(f"DISPLAY 0 ' ' LENGTH OF R{index}\nSET BASE-AT TO ADDRESS OF R{index}")
        ours.append((0, layout.length))
        for name, subscripts in fields:
            item = f"{name}({' '.join(map(str, subscripts))})" if subscripts else name
            statements.append(f"SET ITEM-AT TO ADDRESS OF {item}\nPERFORM MEASURE\nDISPLAY GAP ' ' LENGTH OF {item}")
            field = layout.named("_".join([name, *map(str, subscripts)]))
            ours.append((field.offset, field.width))
    program = "\n".join(
        [
            "IDENTIFICATION DIVISION. PROGRAM-ID. MAIN.\nDATA DIVISION. WORKING-STORAGE SECTION.",
            "01 BASE-AT POINTER. 01 BASE-N REDEFINES BASE-AT BINARY-DOUBLE.",
            "01 ITEM-AT POINTER. 01 ITEM-N REDEFINES ITEM-AT BINARY-DOUBLE.\n01 GAP PIC 9(9).",
            *books,
            "PROCEDURE DIVISION.",
            *statements,
            "STOP RUN.\nMEASURE. COMPUTE GAP = ITEM-N - BASE-N.",
        ]
    )
    theirs = [tuple(map(int, line.split())) for line in run_cobol(tmp_path, cobol(program))]
    assert len(ours) > 300 and ours == theirs
