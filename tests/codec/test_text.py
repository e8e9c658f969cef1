import unicodedata
from datetime import date

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from migrate.core.errors import MigrateError
from tests.support.fields import Damaged, field, hexes, read, write

TEXTS = st.lists(
    st.text(st.sampled_from("abc XYZ~09  éÇ€Ω漢😀\n\x7f\x85") | st.characters(codec="utf-8"), max_size=24), min_size=2
)


def plainly(text, codec, width, right):
    """The bytes, or None if there are none."""
    try:
        content, blank = text.rstrip(" ").encode(codec), " ".encode(codec)
    except UnicodeEncodeError:
        return None
    if len(content) > width or any(unicodedata.category(character) == "Cc" for character in text):
        return None
    padding = blank * ((width - len(content)) // len(blank))
    return padding + content if right else content + padding


@pytest.mark.parametrize("codec", ["ascii", "latin-1", "cp1252", "cp037", "cp1140", "utf-8", "utf-16-be"])
@given(TEXTS, st.integers(1, 20), st.booleans())
def test_text_round_trips_or_does_not_fit(codec, texts, size, right):
    graphic = codec == "utf-16-be"
    text = field(f"graphic({size})" if graphic else f"char({size})", encoding=codec, align="right" if right else None)
    for value, written in zip(texts[1:], write(text, pa.array(texts)[1:]), strict=True):
        assert (written if isinstance(written, bytes) else None) == plainly(value, codec, text.width, right)
        if isinstance(written, bytes):
            assert read(text, [written]) == [value.strip(" ") if right else value.rstrip(" ")]


@pytest.mark.slow
@pytest.mark.parametrize("codec", ["utf-8", "utf-16-be", "cp1252"])
@settings(max_examples=100)
@given(
    st.lists(
        st.lists(
            st.sampled_from(b" \0A\x80\x81\x8f\x90\x9f\xa0\xbf\xc0\xc2\xd8\xdc\xe0\xed\xf0\xf4\xf5"),
            min_size=4,
            max_size=4,
        ),
        min_size=30,
    )
)
def test_any_bytes_are_read_as_python_reads_them(codec, stored):
    def expected(content):
        try:
            return content.decode(codec).rstrip(" ")
        except UnicodeDecodeError:
            return Damaged("text")

    stored = [*map(bytes, stored), "😀".encode("utf-16-be"), "😀".encode()]
    assert read(field("char(4)", encoding=codec), stored) == [expected(content) for content in stored]


@pytest.mark.parametrize(("kind", "codec", "unit"), [("varchar", "cp037", 1), ("vargraphic", "utf-16-be", 2)])
@given(st.lists(st.text("ab é", max_size=9), min_size=1))
def test_varying_text_round_trips(kind, codec, unit, texts):
    stored = write(field(f"{kind}(9)"), texts, "37")
    assert stored == [len(text).to_bytes(2) + text.ljust(9).encode(codec) for text in texts]
    assert read(field(f"{kind}(9)"), stored, "37") == [text.rstrip(" ") for text in texts]


def test_the_tail_of_a_varying_field_is_not_read():
    stored = hexes("0001C1C2C3", "0004C1C2C3", "4040404040")
    assert read(field("varchar(3)"), stored, "37") == ["A", Damaged("length"), Damaged("length")]


@given(st.lists(st.binary(max_size=7), min_size=2))
def test_bytes_round_trip(values):
    fitting = [value for value in values[1:] if len(value) <= 5]
    stored = write(field("varbytes(5)"), pa.array(values)[1:])
    assert stored.count("is longer than varbytes(5)") == len(values) - 1 - len(fitting)
    assert read(field("varbytes(5)"), [each for each in stored if isinstance(each, bytes)]) == fitting
    padded = [value.ljust(5, b"\0") for value in fitting]
    assert write(field("bytes(5)"), pa.array(fitting, pa.binary())) == padded
    assert read(field("bytes(5)"), padded) == padded


def test_text_that_ends_in_zero_bytes_is_told_of_low_values():
    short, long, inside = write(field("char(3)"), ["a\0", "a\0\0\0\0", "a\0b"])
    assert "`low_values: blank`" in short and long == short and inside == "has a control character"


def test_reasons():
    assert write(field("char(3)", required=True), ["a\tb", "€", "abcd", " ", None, "abc   "], "latin-1") == [
        "has a control character",
        "has a character that iso-8859-1 lacks",
        "is longer than char(3)",
        "is required",
        "is required",
        b"abc",
    ]


def test_padding_and_null():
    assert write(field("char(4)", align="right", pad="0"), ["7", None]) == [b"0007", b"    "]
    assert write(field("char(4)", empty="zeros"), ["7", "", None]) == [b"7   ", b"0000", b"0000"]
    with pytest.raises(MigrateError, match="pad should take one byte in utf-8"):
        write(field("char(4)", pad="é"), ["a"], "utf-8")


def test_other_arrow_types():
    for values in (
        pa.array(["a"], pa.large_string()),
        pa.array(["a"], pa.string_view()),
        pa.array(["a"]).dictionary_encode(),
    ):
        assert write(field("char(2)"), values) == [b"a "]
    assert write(field("char(10)"), [date(2020, 1, 2)]) == [b"2020-01-02"]
    assert write(field("digits(20)"), pa.array([2**64 - 1], pa.uint64())) == [b"18446744073709551615"]
    with pytest.raises(MigrateError, match="cannot hold binary"):
        write(field("char(2)"), [b"a"])


def test_only_blanks_are_dropped_unless_asked():
    stored = [b" a\t\0 \0"]
    assert read(field("char(6)"), stored) == [" a\t\0 \0"]
    assert read(field("char(6)"), stored, low_values="blank") == [" a\t"]


def test_host_double_bytes_do_not_pass_for_unicode():
    assert read(field("graphic(2)"), hexes("45414040", "6F220020"), "37") == [Damaged("double-byte EBCDIC"), "漢"]
