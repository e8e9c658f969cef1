import decimal
import pickle
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrate.codec.encoding import FieldEncoder
from migrate.core.errors import MigrateError
from migrate.layout.code_pages import code_page
from migrate.layout.records import Protocol
from tests.support.fields import Damaged, field, hexes, read, write

EXACT = decimal.Context(prec=200)


def scaled(unscaled, scale):
    return Decimal(unscaled).scaleb(-scale, EXACT)


def test_case_13_blank_and_broken_packed_fields_are_damaged():
    stored = hexes("0012345C", "40404040", "001A345C")
    amount = field("packed(7:2)")
    assert read(amount, stored, "37") == [Decimal("123.45"), Damaged("blank_numbers"), Damaged("not a valid packed")]
    assert read(amount, stored, "37", blank_numbers="zero") == [Decimal("123.45"), 0, Damaged()]
    assert read(amount, stored, "37", blank_numbers="null") == [Decimal("123.45"), None, Damaged()]


def test_case_14_signs_and_the_spare_half_byte():
    assert read(field("packed(5:2)"), hexes("12345F", "12345B"), "37") == [Decimal("123.45"), Decimal("-123.45")]
    assert read(field("packed(6:2)"), hexes("0123456C", "9123456C"), "37") == [Decimal("1234.56"), Damaged()]


@pytest.mark.parametrize(("spelling", "number"), [("packed(3:5)", Decimal("0.00482")), ("packed(3:-2)", 48200)])
def test_case_18_scaling_beyond_the_digits(spelling, number):
    assert read(field(spelling), hexes("482C"), "37") == [number]
    assert write(field(spelling), [number], "37", "C") == hexes("482C")


def test_case_22_nothing_is_cut_or_rounded():
    assert write(field("char(6)"), ["WAREHOUSE"]) == ["is longer than char(6)"]
    assert write(field("digits(5:2)"), [Decimal("1000.00"), Decimal("1.005"), Decimal("999.990")]) == [
        "is too large for digits(5:2)",
        "has more decimals than digits(5:2)",
        b"99999",
    ]


@pytest.mark.parametrize(
    ("sign", "written"),
    [("trailing", b"0003750-"), ("leading", b"-0003750"), (None, "is negative, and digits(7:2) has no sign")],
)
def test_case_24_signs(sign, written):
    assert write(field("digits(7:2)", sign=sign), [Decimal("-37.50")]) == [written]


@pytest.mark.parametrize(
    ("spelling", "options", "encoding", "positive", "written"),
    [
        ("packed(3)", {}, "37", None, hexes("123F", "123D")),
        ("packed(3)", {}, "37", "C", hexes("123C", "123D")),
        ("zoned(3)", {}, "37", None, hexes("F1F2F3", "F1F2D3")),
        ("zoned(3)", {}, "37", "C", hexes("F1F2C3", "F1F2D3")),
        ("zoned(3)", {"sign": "leading"}, "37", "C", hexes("C1F2F3", "D1F2F3")),
        ("zoned(3)", {}, "ascii", None, [b"12C", b"12L"]),
        ("zoned(3)", {}, "ascii", "F", [b"123", b"12L"]),
        ("zoned(4:1)", {"point": "."}, "ascii", None, [b"123.{", b"123.}"]),
        ("binary(4)", {}, "37", None, hexes("007B", "FF85")),
        ("binary(9)", {"endian": "little"}, "37", None, hexes("7B000000", "85FFFFFF")),
        ("digits(6:1)", {"sign": "leading", "point": ",", "pad": " "}, "ascii", None, [b"  +123,0", b"  -123,0"]),
        ("digits(5)", {"sign": "trailing", "align": "left"}, "ascii", None, [b"123+  ", b"123-  "]),
        ("digits(5)", {"sign": "trailing", "pad": "*"}, "ascii", None, [b"**123+", b"**123-"]),
        ("edited(7:2)", {"point": "."}, "ascii", None, [b" 123.00", b"-123.00"]),
        ("edited(6)", {"pad": "0"}, "ascii", None, [b"000123", b"-00123"]),
        ("edited(6)", {"sign": "trailing"}, "ascii", None, [b"  123 ", b"  123-"]),
    ],
)
def test_known_bytes(spelling, options, encoding, positive, written):
    number = field(spelling, **options)
    assert write(number, [123, -123], encoding, positive) == written
    assert read(number, written, encoding) == [123, -123]


def test_an_unsigned_field_has_sign_f_and_no_negatives():
    assert write(field("packed(3)", signed=False), [1], "37", "C") == hexes("001F")
    assert write(field("zoned(2)", signed=False), [1, -1], "37", "C") == [
        b"\xf0\xf1",
        "is negative, and zoned(2) has no sign",
    ]
    assert read(field("binary(18)", signed=False, storage=8), [b"\xff" * 8]) == [2**64 - 1]


@pytest.mark.parametrize(
    ("spelling", "options", "encoding", "plain", "signed"),
    [
        ("packed(3)", {}, "37", ["123F", "123C"], ["123D", "123B"]),
        ("packed(41)", {}, "37", ["00" * 19 + "123F"], ["00" * 19 + "123D"]),
        ("zoned(3)", {}, "37", ["F1F2F3"], ["F1F2D3", "F1F2C3"]),
        ("zoned(3)", {}, "ascii", ["313233"], ["313243", "31324C", "313273"]),
        ("binary(4)", {}, "37", ["007B"], ["FF85"]),
        ("binary(4)", {"endian": "little"}, "37", ["7B00"], ["85FF"]),
    ],
)
def test_a_sign_in_an_unsigned_field_is_damage(spelling, options, encoding, plain, signed):
    number = field(spelling, signed=False, **options)
    assert {int(value) for value in read(number, hexes(*plain), encoding)} == {123}
    reason = f"has a sign, which an unsigned {spelling} cannot hold"
    assert read(number, hexes(*signed), encoding) == [Damaged(reason)] * len(signed)


@pytest.mark.parametrize(
    ("ccsid", "encoding"), [*((ccsid, "latin-1") for ccsid in (37, 273, 278, 280, 297, 500)), (1026, "cp1254")]
)
def test_signed_zeros_after_a_text_transfer_from_a_national_ccsid(ccsid, encoding):
    sent = [code_page(ccsid).decode(stored).encode(encoding) for stored in hexes("F1F2C0", "F1F2D0", "F1F2D1")]
    assert read(field("zoned(3)"), sent, encoding) == [120, -120, -121]


def test_a_letter_that_is_either_sign_is_damage():
    assert read(field("zoned(3)"), ["12æ".encode("latin-1")], "latin-1") == [Damaged("is not a valid zoned(3)")]


def test_binary_fields_are_read_in_full_and_written_within_their_digits():
    assert read(field("binary(4)"), hexes("7FFF", "8000")) == [32767, -32768]
    assert read(field("binary(18)"), [b"\x80" + bytes(7)]) == [-(2**63)]
    assert write(field("binary(4)"), [10_000]) == ["is too large for binary(4)"]
    too_large = "is too large for binary(3)"
    assert write(field("binary(3)", storage=1), [127, 128, -128, -129]) == [b"\x7f", too_large, b"\x80", too_large]
    limits = [number.to_bytes(16, signed=True) for number in (10**38 - 1, 10**38, 1 - 10**38, -(10**38))]
    assert read(field("binary(38)"), limits) == [10**38 - 1, Damaged("38 digits"), 1 - 10**38, Damaged("38 digits")]


def test_zoned_digits_are_not_guessed():
    stored = hexes("4040F1", "F1C2F3", "F1F2FA", "F1F233", "000000")
    assert read(field("zoned(3)"), stored, "37") == [
        Damaged("starts with blanks"),
        *[Damaged("not a valid")] * 3,
        Damaged("is blank"),
    ]
    assert read(field("zoned(3)"), [*stored, b"\x40\xf1\xd2"], "37", blank_numbers="zero") == [
        1,
        *[Damaged()] * 3,
        0,
        -12,
    ]
    assert read(field("zoned(3)"), [b"12s", b"12{", b"1 2"]) == [-123, 120, Damaged()]


def test_edited_numbers():
    stored = [
        text.ljust(12).encode() for text in ("$1,234.50CR", " ***12.5", "-  .05", "7", "1,23.00", "1.234", "1 2", "-")
    ]
    numbers = [Decimal(text) for text in ("-1234.50", "12.50", "-0.05", "7")]
    assert read(field("edited(12:2)", point="."), stored) == [*numbers, *[Damaged("not a valid")] * 4]
    assert read(field("edited(9:2)", point=","), [b"1.234,50-", b"  1234.50"]) == [Decimal("-1234.5"), Damaged()]


def test_text_must_be_plain_decimal():
    good = {" 12 ": b"+01200", "-.5": b"-00050", "+3.": b"+00300", "0000012.3400": b"+01234", "-0.00": b"+00000"}
    bad = ["1e2", "0x1F", "1_0", "1,5", "1.2.3", ".", "-", "- 1", "1-", "١", "NaN", "1\t"]
    assert write(field("digits(5:2)", sign="leading"), [*good, *bad]) == [
        *good.values(),
        *["is not a number"] * len(bad),
    ]


@pytest.mark.parametrize("values", [["", None, "  "], pa.nulls(3), pa.array([None] * 3, pa.decimal128(9, 2))])
def test_null_needs_the_empty_option(values):
    assert write(field("digits(3)"), values) == ["is empty, and digits(3) has no `empty` option"] * 3
    assert write(field("digits(3)", required=True), values) == ["is required"] * 3
    assert write(field("digits(3:1)", empty="zeros", point=".", sign="trailing"), values) == [b"00.0+"] * 3
    assert write(field("packed(3)", empty="zeros"), values, "37") == [b"\x00\x0f"] * 3
    assert write(field("digits(3)", empty="blanks"), values) == [b"   "] * 3
    assert read(field("digits(3)", empty="blanks"), [b"   "]) == [None]


@pytest.mark.parametrize("spelling", ["packed(9)", "packed(30)", "packed(41)", "zoned(41)", "edited(5)", "digits(20)"])
def test_blanks_that_are_read_as_zero_are_zero(spelling):
    number = field(spelling)
    stored = [b"\x40" * number.width, bytes(number.width)]
    assert [int(value) for value in read(number, stored, "37", blank_numbers="zero")] == [0, 0]


def test_the_widest_decimals():
    values = pa.array([10**50, 2**64 + 7], pa.decimal256(60, 8))
    assert write(field("digits(18)"), values) == ["is too large for digits(18)"] * 2
    assert write(field("digits(51)"), values)[0] == b"1" + b"0" * 50


def test_blank_when_zero():
    number = field("zoned(3)", signed=False, blank_when_zero=True)
    assert write(number, [0, 7]) == [b"   ", b"007"]
    assert read(number, [b"   ", b"007"]) == [0, 7]


def test_a_float_never_reaches_an_exact_field():
    with pytest.raises(MigrateError, match=r"F is digits\(5\), which cannot hold double"):
        write(field("digits(5)"), [1.0])


def test_an_encoder_can_be_sent_to_a_worker():
    encoder = pickle.loads(pickle.dumps(FieldEncoder(field("packed(3)"), Protocol((), "37"))))
    assert encoder.constant("12") == b"\x01\x2f"
    with pytest.raises(MigrateError, match="'1234' is too large"):
        encoder.constant("1234")
    with pytest.raises(ValueError, match="cannot be written"):
        encoder.write(pa.array([1]), np.zeros((1, 2), np.uint8))


def plainly(kind, size, unscaled, width):
    """The bytes in CCSID 37, by other means than the product's."""
    digits, negative = f"{abs(unscaled):0{size}}", unscaled < 0
    if kind == "packed":
        return bytes.fromhex((digits + "FD"[negative]).zfill(2 * width))
    if kind == "zoned":
        return bytes.fromhex("".join(f"F{digit}" for digit in digits[:-1]) + "FD"[negative] + digits[-1])
    return unscaled.to_bytes(width, signed=True) if kind == "binary" else (digits + "+-"[negative]).encode("cp037")


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["digits", "zoned", "packed", "binary"])
def test_every_size_round_trips(kind):
    chance = random.Random(kind)
    for size in range(1, 39 if kind == "binary" else 64):
        for scale in {0, size, chance.randint(0, size), -min(2, 63 - size), min(size + 3, 63)}:
            if kind == "binary" and not 0 <= scale <= 38:
                continue
            number = field(f"{kind}({size}:{scale})", sign="trailing" if kind == "digits" else None)
            unscaled = [0, 10**size - 1, 1 - 10**size]
            unscaled += [chance.choice((1, -1)) * chance.randrange(10 ** chance.randint(1, size)) for _ in range(20)]
            numbers = [scaled(each, scale) for each in unscaled]
            stored = write(number, [f"{each:f}" for each in numbers], "37")
            assert stored == [plainly(kind, size, each, number.width) for each in unscaled]
            values = read(number, stored, "37")
            assert values == ([f"{each:f}" for each in numbers] if number.column.wide else numbers)
            assert write(number, pa.array(values, number.column.type), "37") == stored


@st.composite
def exact_arrays(draw):
    maker, digits = draw(st.sampled_from([(None, 19), (pa.decimal64, 18), (pa.decimal128, 38)]))
    scale = draw(st.integers(0, digits)) if maker else 0
    most = 10**digits - 1 if maker else 2**63 - 1
    rounder = st.builds(lambda number, zeros: number * 10**zeros, st.integers(-999, 999), st.integers(0, digits - 4))
    unscaled = draw(st.lists(st.none() | st.integers(-most - (not maker), most) | rounder, min_size=2, max_size=12))
    numbers = [each if each is None or not maker else scaled(each, scale) for each in unscaled]
    return pa.array(numbers, maker(digits, scale) if maker else pa.int64())[1:]


@pytest.mark.slow
@settings(max_examples=400)
@given(exact_arrays(), st.integers(1, 40), st.integers(0, 40))
def test_any_exact_number_fits_exactly_or_not_at_all(values, size, scale):
    number = field(f"digits({size}:{min(scale, size)})", sign="trailing", empty="blanks")
    for value, written in zip(values.to_pylist(), write(number, values, "37"), strict=True):
        unscaled = scaled(value or 0, -number.scale)
        if value is None:
            assert written == b"\x40" * number.width
        elif unscaled.copy_abs() >= 10**size:
            assert "too large" in written
        elif unscaled != int(unscaled):
            assert "more decimals" in written
        else:
            assert written == plainly("digits", size, int(unscaled), number.width)


@given(exact_arrays())
def test_numbers_reach_a_char_field_as_plain_text(values):
    expected = [("" if value is None else f"{Decimal(value):f}").ljust(45).encode() for value in values.to_pylist()]
    assert write(field("char(45)"), values) == expected


@pytest.mark.slow
@settings(max_examples=200)
@given(
    st.sampled_from(["digits", "edited"]),
    st.sampled_from([None, "leading", "trailing"]),
    st.sampled_from([None, ".", ","]),
    st.sampled_from([{}, {"pad": " "}, {"pad": "*"}, {"pad": "0"}, {"align": "left"}]),
    st.integers(0, 3),
    st.lists(st.integers(-(10**7), 10**7) | st.integers(-120, 120), min_size=1, max_size=8),
)
def test_padded_numbers_round_trip(kind, sign, point, padding, scale, unscaled):
    number = field(f"{kind}(7:{scale})", sign=sign, point=point, **padding)
    for each in unscaled:
        [written] = write(number, [scaled(each, scale)])
        if isinstance(written, bytes):
            assert read(number, [written]) == [scaled(each, scale)]
        else:
            assert abs(each) >= 10**5 or (each < 0 and kind == "digits" and not sign)


@pytest.mark.parametrize("spelling", ["packed(4:1)", "zoned(2)", "packed(20)", "packed(40:2)", "zoned(40)"])
def test_any_damaged_byte_is_seen(spelling):
    number = field(spelling)
    [good] = write(number, ["1"], "37")
    for place in {0, number.width - 1}:
        stored = [good[:place] + bytes([byte]) + good[place + 1 :] for byte in range(256)]
        readable = sum(not isinstance(value, Damaged) for value in read(number, stored, "37"))
        assert readable == (60 if place else 10)
