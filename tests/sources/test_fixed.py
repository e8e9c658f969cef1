import codecs
import pickle
import random
from decimal import Decimal

import pytest

from migrate.core.errors import MigrateError
from migrate.sources import fixed
from migrate.sources.open import argument_options, open_source

PEOPLE = "fields: {ID: digits(2), NAME: char(6)}"
ROWS = [(1, "ANA"), (2, "JOSÉ"), (3, ""), (4, "MARTIM")]
AMOUNTS = "ccsid: 37\nfields: {NAME: char(6), AMOUNT: packed(5:2)}"
COUNTED = "fields: {N: digits(1), ITEM: {type: char(2), occurs: 3, depending_on: N}, TAIL: char(3)}"
PROTOCOL = """
records:
  HEAD: {TYPE: {type: char(1), value: "1"}, NAME: char(4)}
  ITEM: {TYPE: {type: char(1), value: "6"}, AMOUNT: digits(3:1), NOTE: char(2)}
  TAIL: {TYPE: {type: char(1), value: "9"}, COUNT: digits(2)}
"""


@pytest.fixture
def source(tmp_path):
    def source(content, layout, **options):
        (tmp_path / "data.dat").write_bytes(content)
        (tmp_path / "layout.yaml").write_text(layout)
        given = argument_options(tmp_path / "data.dat", layout=tmp_path / "layout.yaml", **options)
        return open_source("data", given, tmp_path, may_be_empty=True)

    return source


def rows(source):
    return [tuple(row.values()) for batch in source.rows() for row in batch.values.to_pylist()]


def damage(source):
    return [
        (line["row"], line["column"], line["reason"]) for batch in source.rows() for line in batch.damage.to_pylist()
    ]


def lines(codec, trimmed=False):
    padded = [f"{number:02}{name}".encode(codec).ljust(8, " ".encode(codec)) for number, name in ROWS]
    return [line.rstrip(" ".encode(codec)) for line in padded] if trimmed else padded


def rdw(record, own=4):
    return (len(record) + own).to_bytes(2) + b"\0\0" + record


def test_case_16_a_transfer_in_text_mode_is_refused(source):
    sent = "SMITH ".encode("cp037") + bytes.fromhex("01234C")
    received = sent.decode("cp037").encode("latin-1")
    assert received[6:] == bytes.fromhex("01833C")
    assert rows(source(sent, AMOUNTS)) == [("SMITH", Decimal("12.34"))]
    for content in (received, received * 9, (received + b"\r\n") * 9, (received + b"\n") * 2, received * 2 + b"\n"):
        with pytest.raises(MigrateError, match=r"holds ASCII text.*FTP in text mode.*binary mode"):
            source(content, AMOUNTS)


@pytest.mark.parametrize("text", ["ABCDEF", "YYYYYY", "123456", "smiths", "A     "])
def test_ascii_is_seen_in_little_text(source, text):
    with pytest.raises(MigrateError, match="text mode"):
        source(text.encode() + bytes.fromhex("01833C"), AMOUNTS)


@pytest.mark.parametrize(("ccsid", "text"), [(875, "ΑΘΗΝΑΣ"), (37, "ÂNGELÉ"), (37, "-.-/,%"), (424, "אבגדהו")])
def test_odd_ebcdic_is_not_taken_for_ascii(source, ccsid, text):
    content = text.encode(f"cp{ccsid:03}") + b"\x01\x23\x4c"
    found, amount = rows(source(content * 3, AMOUNTS, ccsid=ccsid))[0]
    assert (sorted(found), amount) == (sorted(text), Decimal("12.34"))  # Hebrew is stored from left to right


def test_ebcdic_is_not_read_as_ascii(source):
    with pytest.raises(MigrateError, match="holds EBCDIC text, not iso-8859-1"):
        source(b"".join(lines("cp037")), PEOPLE, encoding="latin-1")


@pytest.mark.parametrize("extra", [b"\0", b"\x40", b"\n", b"\x25"])
def test_case_17_a_remainder_is_refused(source, extra):
    with pytest.raises(MigrateError, match="4 records of 8 bytes, with a remainder of 1"):
        source(b"".join(lines("cp037")) + extra, PEOPLE, ccsid=37)


@pytest.mark.parametrize(
    ("occurs", "content"), [("compact", "1AAEND0FIN3AABBCCXYZ"), ("full", "1AA????END0??????FIN3AABBCCXYZ")]
)
def test_case_19_counted_items(source, occurs, content):
    assert rows(source(content.encode("cp037"), COUNTED, ccsid=37, occurs=occurs)) == [
        (1, "AA", None, None, "END"),
        (0, None, None, None, "FIN"),
        (3, "AA", "BB", "CC", "XYZ"),
    ]


def test_a_bad_count(source):
    full = source(b"4AABBCCEND", COUNTED, encoding="ascii")
    assert rows(full) == [(4, None, None, None, "END")]
    assert damage(full)[0] == (0, "ITEM_1", "depends on N, which is damaged or out of range")
    for content, words in (
        (b"1AAEND4AABBCCEND", "out of range"),
        (b"1AAEND2AABBEN", "cut short"),
        (b"1AAEND2", "cut short"),
    ):
        with pytest.raises(MigrateError, match=f"record 2, at byte 6, .*{words}"):
            rows(source(content, COUNTED, encoding="ascii", occurs="compact"))
    variable = source(rdw(b"1AAEND") + rdw(b"2AAEND") + rdw(b"0END"), COUNTED, encoding="ascii")
    assert rows(variable) == [(1, "AA", None, None, "END"), (None,) * 5, (0, None, None, None, "END")]
    assert damage(variable) == [(1, None, "has a length that disagrees with its OCCURS DEPENDING ON count")]


def test_counted_items_inside_counted_items(source):
    layout = """
    occurs: compact
    fields:
      N: digits(1)
      M_1: {type: digits(1), needs: {N: 1}}
      X_1: {type: char(1), occurs: 2, depending_on: M_1, needs: {N: 1}}
      M_2: {type: digits(1), needs: {N: 2}}
      X_2: {type: char(1), occurs: 2, depending_on: M_2, needs: {N: 2}}
      END: char(1)
    """
    nested = source(b"21a2bc.10!0?", layout, encoding="ascii")
    assert rows(nested) == [(2, 1, "a", None, 2, "b", "c", "."), (1, 0, *[None] * 5, "!"), (0, *[None] * 6, "?")]
    assert damage(nested) == []


@pytest.mark.parametrize("trimmed", [False, True])
@pytest.mark.parametrize(
    ("codec", "newline", "ending"),
    [
        *(("utf-8", b"\n", ending) for ending in (b"", b"\n", b"\n\n  \n", b"\n\x1a")),
        *(("latin-1", b"\r\n", ending) for ending in (b"", b"\r\n", b"\r\n\r\n", b"\r\n\x1a")),
        ("latin-1", b"\r", b"\r"),
        *(("cp037", newline, newline) for newline in (b"\x25", b"\x15", b"\r\x25", b"\r\n")),
    ],
)
def test_case_20_lines_as_they_are_saved(source, codec, newline, ending, trimmed):
    text = source(newline.join(lines(codec, trimmed)) + ending, PEOPLE, encoding=codec)
    assert (rows(text), damage(text), text.facts()["record_format"]) == (ROWS, [], "lines")


@pytest.mark.parametrize("content", [b"01ANA\n", b"01ANA\r\n", b"01ANA  \n", b"01ANA   \n", b"01ANA     \n"])
def test_a_single_line(source, content):
    assert rows(source(content, PEOPLE, encoding="ascii")) == [(1, "ANA")]


def test_lines_whose_size_is_a_whole_number_of_records(source):
    assert rows(source(b"01A\n02BC", PEOPLE, encoding="ascii")) == [(1, "A"), (2, "BC")]
    wide = source(b"01ANA".ljust(31) + b"\n" + b"02RUI".ljust(31) + b"\n", PEOPLE, encoding="ascii")
    assert rows(wide) == [(1, "ANA"), (2, "RUI")]


def test_a_stray_line_end_does_not_make_lines(source):
    dirty = source(b"01A\nB   " + b"02RUI   " * 9, PEOPLE, encoding="ascii")
    assert rows(dirty) == [(1, "A\nB"), *[(2, "RUI")] * 9]


def test_marks_at_either_end(source):
    assert rows(source(codecs.BOM_UTF8 + b"\n".join(lines("utf-8")), PEOPLE, encoding="utf-8")) == ROWS
    assert rows(source(b"".join(lines("cp037")) + b"\x1a", PEOPLE, ccsid=37)) == ROWS
    assert rows(source(b"".join(lines("utf-8")) + b"\r\n", PEOPLE, encoding="utf-8")) == ROWS
    assert rows(source(b"HEAD" + b"".join(lines("cp037")) + b"END", PEOPLE, ccsid=37, skip_start=4, skip_end=3)) == ROWS
    assert rows(source(codecs.BOM_UTF8 + b"\n".join(lines("utf-8")), PEOPLE, encoding="latin-1")) == ROWS
    with pytest.raises(MigrateError, match="is UTF-16 text"):
        source("01ANA\n".encode("utf-16"), PEOPLE, encoding="utf-8")


def test_a_long_line_is_a_damaged_row(source):
    text = source("01ANA\n02TOO LONG\n03ANTÓNIO\n04RUI      \n".encode(), PEOPLE, encoding="utf-8")
    assert rows(text) == [(1, "ANA"), (None, None), (None, None), (4, "RUI")]
    assert damage(text) == [
        (row, None, "is longer than the layout's 8 bytes, of which an accented letter takes two") for row in (1, 2)
    ]


@pytest.mark.parametrize("newline", [b"\x25", b"\r\x25", b"\r\n"])
def test_a_packed_field_may_hold_the_bytes_of_a_line_end(source, newline):
    records = ["ABCDEF".encode("cp037") + bytes.fromhex(amount) for amount in ("25250D", "00250D", "00001F")]
    amounts = [amount for _, amount in rows(source(newline.join([*records, b""]), AMOUNTS))]
    assert amounts == [Decimal("-252.50"), Decimal("-2.50"), Decimal("0.01")]


@pytest.mark.parametrize("form", ["rdw", "rdw-exclusive", "bdw"])
def test_variable_records(source, form):
    records = [rdw(line, 0 if form == "rdw-exclusive" else 4) for line in lines("cp037", trimmed=True)]
    content = rdw(b"".join(records[:3])) + rdw(records[3]) if form == "bdw" else b"".join(records)
    variable = source(content, PEOPLE, ccsid=37)
    assert (rows(variable), variable.facts()["record_format"]) == (ROWS, form)
    with pytest.raises(MigrateError, match=r"record 4, at byte .*, is cut short"):
        rows(source(content[:-1], PEOPLE, ccsid=37, record_format=form))


@pytest.mark.parametrize("numbers", [[0] * 8, [4, 0, 0, 0, 0, 0, 0, 0], [8, 0, 1, 2, 8, 0, 3, 4], [12, 0, *[0] * 6]])
def test_binary_numbers_are_not_taken_for_length_words(source, numbers):
    content = b"".join(number.to_bytes(2) for number in numbers)
    table = source(content, "fields: {N: {type: binary(4), occurs: 4}}")
    assert rows(table) == [tuple(numbers[:4]), tuple(numbers[4:])]


def test_padding_is_not_read_as_a_binary_number(source):
    short = source(rdw(b"A\0\x07") + rdw(b"B\0"), "fields: {KIND: char(1), N: binary(4)}", encoding="ascii")
    assert (rows(short), damage(short)) == ([("A", 7), ("B", None)], [(1, "N", "lies past the end of a short record")])


def test_spanned_records_are_refused(source):
    with pytest.raises(MigrateError, match="VBS"):
        source(b"\0\x06\x01\0AB", PEOPLE, ccsid=37, record_format="rdw")


def test_record_formats_chosen_by_a_field(source):
    layout = """
    fields:
      KIND: digits(1)
      NAME: {type: char(3), when: {KIND: [1, 2]}}
      SIZE: {type: digits(3), start: 2, when: {KIND: 3}}
    """
    formats = source(b"1ANA3042?RUI", layout, encoding="ascii")
    assert rows(formats) == [(1, "ANA", None), (3, None, 42), (None, None, None)]
    assert {column for _, column, _ in damage(formats)} == {"KIND", "NAME", "SIZE"}
    with pytest.raises(MigrateError, match="KIND cannot be X"):
        source(b"", layout.replace("KIND: 3", "KIND: X"), encoding="ascii")


def test_counted_items_in_one_of_several_formats(source):
    layout = """
    fields:
      KIND: char(1)
      NAME: {type: char(4), when: {KIND: P}}
      N:    {type: digits(1), start: 2, when: {KIND: L}}
      ITEM: {type: char(2), occurs: 2, depending_on: N, when: {KIND: L}}
    """
    content = rdw(b"PRUI") + rdw(b"L1AA")
    assert rows(source(content, layout, encoding="ascii")) == [
        ("P", "RUI", None, None, None),
        ("L", None, 1, "AA", None),
    ]
    with pytest.raises(MigrateError, match="NAME lies over counted items"):
        source(content, layout + "  TAIL: char(1)", encoding="ascii")


def test_a_text_over_a_packed_number_may_hold_its_sign(source):
    layout = "ccsid: 37\nfields: {N: packed(3), RAW: {type: char(2), start: 1}, NOTE: char(1)}"
    both = source(b"\x12\x0f\x0e", layout)
    assert (rows(both), [column for _, column, _ in damage(both)]) == ([(120, "\x12\x0f", None)], ["NOTE"])


def test_a_layouts_constant_is_checked(source):
    marked = source(b"D1H2", "fields: {TYPE: {type: char(1), value: D}, N: digits(1)}", encoding="ascii")
    assert (rows(marked), damage(marked)) == (
        [("D", 1), (None, None)],
        [(1, None, "has the constants of no known record")],
    )


def test_a_ccsid_for_each_column(source):
    fields = "A: char(1), B: {type: char(1), ccsid: 273}, C: graphic(1), D: {type: char(2), ccsid: dbcs}"
    layout = f"ccsid: 37\nfields: {{{fields}}}"
    content = b"\x7c\x7c" + "漢".encode("utf-16-be") + b"\x0e\x0f"
    with pytest.raises(MigrateError, match=r"layout.yaml:2: D: is double-byte text.*`ignore`"):
        source(content, layout)
    assert rows(source(content, layout, ignore="D")) == [("@", "§", "漢")]


def test_without_an_encoding_only_utf8_is_read(source):
    assert rows(source(b"\n".join(lines("utf-8")), PEOPLE)) == ROWS
    with pytest.raises(MigrateError, match=r"data.dat:2: is not UTF-8.*'02JOSÉ'.*`encoding: windows-1252`"):
        rows(source(b"\n".join(lines("cp1252")), PEOPLE))
    for content, layout in ((b"".join(lines("cp037")), PEOPLE), (b"SMITH \x01\x23\x4c", AMOUNTS.partition("\n")[2])):
        with pytest.raises(MigrateError, match="does not say its encoding"):
            source(content, layout)


@pytest.mark.parametrize(
    ("settings", "content"),
    [
        ("", b"1BANK\n6015AB\n6200\n902\n"),
        ("newline: none", b"1BANK6015AB6200  902"),
        ("length: 7\nblock: {records: 5, fill: '9'}", b"1BANK  \n6015AB \n6200   \n902    \n9999999"),
        ("ccsid: 37\nnewline: none\nlength: 6", "1BANK 6015AB6200  902   ".encode("cp037")),
    ],
)
def test_a_load_file_is_a_source(source, settings, content):
    assert rows(source(content, settings + PROTOCOL, record="item")) == [("6", Decimal("1.5"), "AB"), ("6", 20, "")]
    assert rows(source(content, settings + PROTOCOL, record="TAIL")) == [("9", 2)]


def test_mistakes_with_a_load_file(source):
    assert damage(source(b"6015AB\n7???\n", PROTOCOL, record="ITEM")) == [
        (1, None, "has the constants of no known record")
    ]
    with pytest.raises(MigrateError, match="record 2, at byte 6, has the constants of no record"):
        rows(source(b"6015AB7???", "newline: none" + PROTOCOL, record="ITEM"))
    with pytest.raises(MigrateError, match="needs the `record` to read: HEAD, ITEM, TAIL"):
        source(b"", PROTOCOL)
    with pytest.raises(MigrateError, match="Did you mean ITEM"):
        source(b"", PROTOCOL, record="ITEN")
    with pytest.raises(MigrateError, match="ITEM cannot be told from TAIL"):
        source(b"", PROTOCOL.replace('"9"', '"6"'), record="ITEM")


@pytest.mark.parametrize("form", ["fixed", "lines", "rdw"])
def test_batches_are_bounded_and_can_be_decoded_elsewhere(source, monkeypatch, form):
    monkeypatch.setattr(fixed, "BATCH_BYTES", 24)
    frame = {"fixed": bytes, "lines": lambda line: line + b"\n", "rdw": rdw}[form]
    people = source(b"".join(map(frame, lines("latin-1"))), PEOPLE, encoding="latin-1")
    batches, decoder = list(people.stored()), pickle.loads(pickle.dumps(people.decoder))
    assert [len(batch) for batch in batches] == [3, 1]
    assert decoder(batches[0].slice(1), ["NAME"]).values.to_pydict() == {"NAME": ["JOSÉ", ""]}
    assert len(decoder(batches[0], [])) == 3
    assert len(decoder(batches[0].slice(0, 0), ["ID", "NAME"])) == 0


def test_an_empty_file_has_no_rows(source):
    assert rows(source(b"", PEOPLE, ccsid=37)) == rows(source(b"\r\n", PEOPLE, encoding="ascii")) == []


def test_a_file_that_changes_is_refused(source, tmp_path):
    people = source(b"01ANA   ", PEOPLE, encoding="ascii")
    (tmp_path / "data.dat").write_bytes(b"01ANA   02RUI   ")
    with pytest.raises(MigrateError, match="changed while it was read"):
        rows(people)


@pytest.mark.slow
def test_any_bytes_give_rows_or_a_message(source):
    chance, outcomes = random.Random(1), set()
    for _ in range(400):
        content = bytes(chance.choices(b"\0\0\0\x04\x06\x08\n\r 0123169A\x25\x40\xf1\xc1\x1a", k=chance.randrange(40)))
        layout, options = chance.choice(
            [(PEOPLE, {}), (AMOUNTS, {}), (COUNTED, {"occurs": "compact"}), (PROTOCOL, {"record": "ITEM"})]
        )
        form = chance.choice([None, "fixed", "lines", "rdw", "rdw-exclusive", "bdw"])
        try:
            for batch in source(
                content, layout, encoding=chance.choice(["37", "utf-8"]), record_format=form, **options
            ).rows():
                batch.values.validate(full=True)
                outcomes.add("rows")
        except MigrateError:
            outcomes.add("message")
    assert outcomes == {"rows", "message"}
