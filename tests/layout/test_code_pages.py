import json
import re

import pytest

from migrate.core.errors import MigrateError
from migrate.layout.code_pages import code_page, record_code_page
from migrate.layout.double_byte import double_byte_pages
from tests.support.fields import Damaged, field, read, write
from tests.support.jtopen_text import converted
from tests.support.pages import ROOT

CCSIDS = [*(37, 273, 277, 278, 280, 284, 285, 290, 297, 425, 500, 870, 871, 875), *(1025, 1026, 1047, 1153)]
CCSIDS += range(1140, 1150)


@pytest.fixture(scope="module")
def jtopen():
    characters = converted({ccsid: [bytes([byte]) for byte in range(256)] for ccsid in CCSIDS})
    return characters, converted(characters)


@pytest.mark.parametrize("ccsid", CCSIDS)
def test_all_256_bytes_agree_with_jtopen(jtopen, ccsid):
    characters, bytes_back = (answers[ccsid] for answers in jtopen)
    stored = [bytes([byte, 0xF1]) for byte in range(256)]
    no_text = [each in "\x0e\x0f" or (each == "\x1a" and byte != 0x3F) for byte, each in enumerate(characters)]
    expected = [Damaged() if bad else f"{character}1" for character, bad in zip(characters, no_text, strict=True)]
    assert read(field("char(2)"), stored, str(ccsid)) == expected
    written = write(field("char(1)"), characters, str(ccsid))
    for character, ours, theirs in zip(characters, written, bytes_back, strict=True):
        is_control = character < " " or "\x7f" <= character < "\xa0"
        if character == "\0":
            assert ours.startswith("ends in zero bytes")
        elif is_control:
            assert ours == "has a control character"
        else:
            assert ours == theirs


@pytest.mark.parametrize("ccsid", ["037", "500", "875", "1026", "1140"])
def test_python_agrees_where_it_has_the_page(ccsid):
    stored = bytes(range(256)).replace(b"\x0e\x0f", b"")
    assert code_page(ccsid).decode(stored, "replace").replace("\ufffd", "\x1a") == stored.decode(f"cp{ccsid}")


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("CCSID 37", [37, "037", "cp037", "IBM-037", "CCSID 37", "ebcdic-cp-us", "IBM00037"]),
        ("iso-8859-1", [819, "Latin-1", "ISO-8859-1"]),
        ("cp1252", [1252, "windows-1252"]),
        ("CCSID 943", [932, 943, "cp932", "Shift_JIS", "sjis", "windows-31j", "ms932"]),
        ("CCSID 936", [936, 1386, "GBK", "gb2312"]),
        ("CCSID 949", ["cp949", "EUC-KR"]),
        ("CCSID 950", [950, "Big5"]),
        ("utf-8", [1208, "UTF8"]),
        ("utf-16-be", [1200, 13488]),
    ],
)
def test_names(name, spellings):
    assert {code_page(spelling).name for spelling in spellings} == {name}


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (300, "CCSID 300 is double-byte only"),
        ("dbcs", "only a field"),
        (65535, "never convert"),
        ("EBCDIC", "many code pages"),
        ("iso-2022-jp", "several bytes"),
        ("utf-32", "several bytes"),
        (1200, "only a field"),
        *((name, "not a known encoding") for name in ("klingon", "", "base64", "rot13", "a\0", 99999)),
    ],
)
def test_refused_by_name(name, words):
    with pytest.raises(MigrateError, match=words):
        record_code_page(name)


def test_the_manual_lists_every_table():
    tables = (ROOT / "docs/code-pages.md").read_text(encoding="utf-8").partition("\n## ")[0]
    runs = re.findall(r"(\d+)(?: to (\d+))?", tables)
    listed = {str(ccsid) for first, last in runs for ccsid in range(int(first), int(last or first) + 1)}
    assert {*json.loads((ROOT / "migrate/layout/ebcdic.json").read_bytes()), *double_byte_pages()} <= listed
