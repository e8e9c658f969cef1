from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrate.codec.encoding import blank, fill_record, line_end, template
from migrate.core.errors import MigrateError
from migrate.core.located_yaml import parse_yaml
from migrate.layout.fields import Field, Kind
from migrate.layout.records import Layout
from migrate.layout.yaml_reader import read_layout, read_protocol
from migrate.layout.yaml_writer import layout_yaml, protocol_yaml

LAYOUT = """
name: ORDERS
key: [cust#]
unique: false
ccsid: 273
occurs: compact
members: [Y1, Y2]
length: 60
fields:
  CUST#:  packed(9,0)
  KIND:   {type: CHAR(1), text: "C: company, P: person", ccsid: 500}
  RAW:    {type: char(2), ccsid: 65535}
  NAME:   {type: char(10), at: 9, when: {KIND: [C, P]}}
  NUMBER: {type: zoned(4:-2), start: 9, signed: false, when: {KIND: N}}
  N:      {type: binary(2), storage: 1, start: 19}
  ITEM:   {type: date(*EUR), occurs: 2, depending_on: N}
"""
PROTOCOL = """
encoding: cp037
newline: crlf
length: 20
positive: c
block: {records: 10, fill: "9"}
records:
  NO:
    TYPE:   {type: char(2), value: 01}
    AMOUNT: {type: "packed(3,1)", sign: none}
    GAP:    {type: filler(2), pad: "*"}
    RATE:   {type: digits(3, 1), point: ".", sign: leading, value: -1.50}
    DAY:    {type: date(YY-MM), value: 39-12}
    MARK:   {type: bytes(2), value: x'00FF'}
"""


def layout(text):
    return read_layout(parse_yaml(text, "l.yaml"), "l")


def protocol(text):
    return read_protocol(parse_yaml(text, "p.yaml"))


def mistakes(reader, text):
    with pytest.raises(MigrateError) as raised:
        reader(text)
    return str(raised.value).splitlines()


def test_a_layout():
    orders = layout(LAYOUT)
    assert [(field.name, field.spelling, field.offset) for field in orders.fields] == [
        ("CUST#", "packed(9)", 0),
        ("KIND", "char(1)", 5),
        ("RAW", "bytes(2)", 6),
        ("NAME", "char(10)", 8),
        ("NUMBER", "zoned(4:-2)", 8),
        ("N", "binary(2)", 18),
        ("ITEM_1", "date(DD.MM.YYYY)", 19),
        ("ITEM_2", "date(DD.MM.YYYY)", 29),
        ("FILLER@40", "filler(21)", 39),
    ]
    assert (orders.key, orders.schema.unique, orders.encoding) == (("CUST#",), False, "273")
    assert orders.find("item_2").needs == (("N", 2),)
    assert layout(layout_yaml(orders)) == orders
    assert layout("key: A\nfields: {A: char(1)}").schema.unique


def test_a_protocol():
    loaded = protocol(PROTOCOL)
    expected = "01".encode("cp037") + b"\x00\x0c" + "**-01.539-12".encode("cp037") + b"\x00\xff"
    assert template(loaded.find("no"), loaded) == expected
    assert (blank(loaded), line_end(loaded), fill_record(loaded)) == (b"\x40", b"\x0d\x25", b"\xf9" * 20 + b"\x0d\x25")
    assert protocol(protocol_yaml(loaded)) == loaded


def test_a_protocol_is_ascii_lines_unless_it_says_otherwise():
    plain = protocol("records: {A: {X: char(1)}}")
    assert (plain.encoding, plain.newline) == ("ascii", "lf")
    assert "must give its newline" in mistakes(protocol, "ccsid: 37\nrecords: {A: {X: char(1)}}")[0]


@pytest.mark.slow
@given(st.text(st.characters(codec="utf-8"), min_size=1).filter(str.strip) | st.sampled_from(["~", "a:", "- a"]))
def test_any_name_and_text_load_back(text):
    only = Field(text, Kind.CHAR, 1, text=text, value=text)
    original = Layout(text, (only,), key=(text,), text=text)
    assert layout(layout_yaml(original)) == original
    assert layout(layout_yaml(replace(original, members=()))).members == ()


def test_all_mistakes_come_at_once_with_their_lines():
    text = """\
encoding: latin-11
lenght: 10
records:
  A:
    W: char(2)
    X: {type: char(3), at: 4}
    Y: {type: digits(3), at: 7, requird: true}
    Z: {type: char(1), sign: leading}
  B:
    P: pakced(5)
    Q: {type: digits(11;2)}
    R: date(YYYYMMD)
    S: {type: digits(2), empty: nothing}
"""
    expected = [
        (1, "latin-11 is not a known encoding"),
        (2, "Did you mean length?"),
        (6, "X is stated to be at 4, but the fields before it put it at 3"),
        (7, "Did you mean required?"),
        (8, "sign does not apply to char(1)"),
        (10, "Did you mean packed?"),
        (11, "(11:2)"),
        (12, "YYYYMMD is not a date pattern"),
        (13, "empty should be 'zeros' or 'blanks'"),
    ]
    found = mistakes(protocol, text)
    assert len(found) == len(expected), found
    for message, (line, words) in zip(found, expected, strict=True):
        assert message.startswith(f"p.yaml:{line}: ")
        assert words in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("just words", "should hold `name: value` lines"),
        ("name: A", "fields is missing"),
        ("fields:", "there should be fields here"),
        ("fields: [A]", "there should be fields here"),
        ("fields: {A: }", "is not a type"),
        ("fields: {A: [char(1)]}", "should be a type"),
        ("fields: {A: {text: x}}", "type is missing"),
        ("fields: {A: char}", "no valid size"),
        ("fields: {A: char(0)}", "from 1 to"),
        ("fields: {A: char(2:1)}", "no valid size"),
        ("fields: {A: packed(64)}", "from 1 to 63"),
        ("fields: {A: varchar(70000)}", "from 1 to 65,535"),
        ("fields: {A: float(5)}", "4 or 8"),
        ("fields: {A: decimal(5)}", "Use packed or digits"),
        ("fields: {A: date}", "needs a pattern"),
        ("fields: {A: time(YYYY)}", "not a time pattern"),
        ("fields: {A: char(1), a: char(1)}", "a is repeated"),
        ("key: B\nfields: {A: char(1)}", "the key B is not a field"),
        ("length: 1\nfields: {A: char(2)}", "more than the length of 1"),
        ("ccsid: 37\nencoding: utf-8\nfields: {A: char(1)}", "Keep one"),
        ("fields: {A: char(1000000), B: char(1000000)}", "the most is 1,048,576"),
        ("fields: {A: {type: char(1), occurs: 999999999}}", "at most 100,000 fields"),
        ("fields: {A: {type: char(1), occurs: 2, depending_on: N}}", "there is no field N"),
        ("fields: {A: {type: char(1), needs: {N: 1}}, N: digits(1)}", "comes before its items"),
        ("fields: {A: {type: digits(2), pad: '1'}}", "would change its value"),
        ("fields: {A: {type: digits(2), pad: '0', align: left}}", "would change its value"),
        ("fields: {A: {type: digits(2:3), point: .}}", "outside its digits"),
        ("fields: {A: {type: binary(2), empty: blanks}}", "would be read as a number"),
        ("records: {A: {X: char(1)}}", "it is a protocol"),
    ],
)
def test_a_mistake_in_a_layout(text, words):
    assert words in "\n".join(mistakes(layout, text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("length: 2\nrecords: {A: {X: char(3)}}", "A takes 3 bytes, more than the protocol's length of 2"),
        ("block: {records: 2, fill: '9'}\nrecords: {A: {X: char(3)}, B: {X: char(2)}}", "records of one length"),
        ("block: {records: 2, fill: '99'}\nrecords: {A: {X: char(3)}}", "one character"),
        ("records: {A: {X: char(1)}, a: {X: char(1)}}", "a is repeated"),
        ("records: {}", "records is empty"),
        ("records: {A: {X: {type: char(1), ccsid: 99999}}}", "99999 is not a known"),
        ("records: {A: {X: char(2), Y: {type: char(1), start: 2}}}", "Y overlaps X"),
        ("records: {A: {N: digits(1), X: {type: char(1), occurs: 2, depending_on: N}}}", "only to a layout"),
        ("fields: {X: char(1)}", "it is a layout"),
    ],
)
def test_a_mistake_in_a_protocol(text, words):
    assert words in "\n".join(mistakes(protocol, text))


def test_a_constant_must_fit():
    loaded = protocol("records:\n  A:\n    X: {type: char(2), value: ABC}\n    Y: {type: digits(2), value: x}")
    with pytest.raises(MigrateError, match=r"(?s)p.yaml:3: A.X: the value 'ABC' is longer.*p.yaml:4: A.Y"):
        template(loaded.records[0], loaded)
