"""Public copybooks with their data, against what Cobrix and AWS's converter read from them."""

import json
import re
from decimal import Decimal

import numpy as np
import pytest

import migrate
from migrate.layout.load import load_layout

GENERATED = re.compile(r"File_Id|Record_Id|Record_Byte_Length|Seg_Id\d")


@pytest.fixture
def cobrix(shared):
    return shared / "corpus" / "copybook" / "cobrix"


@pytest.fixture
def exported(tmp_path):
    def export(folder, layout=None, **options):
        data = next(path for path in folder.iterdir() if path.suffix in (".dat", ".bin") or "EBCDIC" in path.name)
        layout = layout or next(path for path in folder.iterdir() if path.suffix in (".cob", ".cpy"))
        result = migrate.export(data, to=tmp_path / "rows.jsonl", layout=layout, **{"ccsid": 37, **options})
        return documents(tmp_path / "rows.jsonl"), result

    return export


def documents(path):
    text, decoder, found = path.read_text(encoding="utf-8"), json.JSONDecoder(parse_float=Decimal), []
    position = 0
    while position < len(text):
        document, position = decoder.raw_decode(text, position)
        found += document if isinstance(document, list) else [document]
        position += len(re.match(r"\s*", text[position : position + 9])[0])
    return found


def flattened(document, names, group="", subscript=""):
    for name, value in document.items():
        if isinstance(value, list):
            for number, item in enumerate(value, 1):
                yield from flattened(item, names, name, f"{subscript}_{number}")
        elif isinstance(value, dict):
            yield from flattened(value, names, name, subscript)
        elif not GENERATED.fullmatch(name):
            yield (name + subscript if name + subscript in names else f"{group}_{name}"), value


def like_cobrix(value):
    """It shows control characters as blanks, and trims both sides."""
    return re.sub("[\0-\x1f\x7f-\x9f]", " ", value).strip(" ") if isinstance(value, str) else value


def invariant(text):
    return re.sub("[^ -~]", " ", text)


def differences(rows, expected):
    """The fields in which any value differs. One that Cobrix left out counts as NULL or empty."""
    assert len(rows) >= len(expected) > 0
    different = set()
    for row, document in zip(rows, expected, strict=False):
        wanted = dict(flattened(document, row))
        assert wanted.keys() <= row.keys()
        for name, value in row.items():
            ours, theirs = like_cobrix(value), like_cobrix(wanted.get(name))
            if ours != theirs and not (ours == "" and theirs is None):
                different.add(name)
    return different


def test_occurs_at_full_size_with_redefines(cobrix, exported):
    rows, result = exported(cobrix / "test1")
    assert result and len(rows) == 10
    assert differences(rows, documents(cobrix / "test1" / "test1.txt")) == set()


@pytest.mark.parametrize("expected", ["test3.txt", "test3_trim_none.txt"])
def test_plain_records(cobrix, exported, expected):
    rows, result = exported(cobrix / "test3")
    assert result and len(rows) == 1000
    assert differences(rows, documents(cobrix / "test3" / expected)) == set()


def test_variable_records_with_two_formats(cobrix, exported):
    rows, _ = exported(cobrix / "test5b", record_format="rdw-exclusive")
    assert len(rows) == 1000
    expected = documents(cobrix / "test5b" / "test5b.txt")
    # Cobrix decodes the other format's bytes too, and drops what its invariant code page lacks.
    for row, document in zip(rows, expected, strict=False):
        taxpayer = document["STATIC_DETAILS"]["TAXPAYER"]
        if taxpayer["TAXPAYER_TYPE"] == "N":
            row["TAXPAYER_STR"], row["CONTACT_PERSON"] = (
                invariant(row[name]) for name in ("TAXPAYER_STR", "CONTACT_PERSON")
            )
    assert differences(rows, expected) == set()


@pytest.mark.slow
def test_every_kind_of_number(cobrix, exported):
    rows, _ = exported(cobrix / "test6", floats="ieee")
    assert len(rows) == 100
    expected = documents(cobrix / "test6" / "test6.txt")
    # Cobrix prints a four-byte float in its fewest digits, and we print the same number in full.
    for document in expected:
        document["FLOAT_01"] = Decimal(repr(float(np.float32(document["FLOAT_01"]))))
    assert differences(rows, expected) == set()


def test_fillers_and_redefines_longer_than_their_object(cobrix, exported):
    rows, result = exported(cobrix / "test7")
    assert result and len(rows) == 1000
    rows.sort(key=lambda row: row["AMOUNT"])
    assert differences(rows, documents(cobrix / "test7" / "test7a.txt")) == set()


@pytest.mark.parametrize("page", ["037", "037_ext", "273", "500", "1140", "1141", "1148"])
def test_code_pages(cobrix, exported, page):
    rows, _ = exported(cobrix / "test9", ccsid=page.removesuffix("_ext"))
    expected = documents(cobrix / "test9" / f"test9_cp{page}.txt")
    for row, document in zip(rows, expected, strict=False):
        if row["COMPANY_NAME_NP"] is None:  # its random bytes include a shift byte, which is damage here
            del document["COMPANY_NAME_NP"]
    assert sum("COMPANY_NAME_NP" in document for document in expected) > 50
    assert differences(rows, expected) == set()


def test_bytes_to_skip_at_both_ends(cobrix, exported):
    rows, result = exported(cobrix / "test13a", skip_start=10, skip_end=12)
    assert result and len(rows) == 50
    rows.sort(key=lambda row: (row["COMPANY_ID"], row["AMOUNT"]))
    assert differences(rows, documents(cobrix / "test13a" / "test13a.txt")) == set()


def test_formats_chosen_by_a_field(cobrix, exported, tmp_path):
    when = ["COMPANY:SEGMENT-ID=C", "PERSON:SEGMENT-ID=P", "PO-BOX:SEGMENT-ID=B"]
    found = migrate.inspect(cobrix / "test16" / "test16_fix_len_segments.cob", out=tmp_path, when=when)
    rows, result = exported(cobrix / "test16", layout=found.files[0])
    assert result and len(rows) == 50
    assert differences(rows, documents(cobrix / "test16" / "test16.txt")) == set()


def test_display_numbers(cobrix, exported):
    rows, result = exported(cobrix / "test19")
    expected = documents(cobrix / "test19" / "test19.txt")
    # Cobrix reads a blank amount as 0.00, though a blank whole number as NULL. Here both are damaged.
    assert expected[5].pop("WS_AMOUNT_FRACTION") == 0
    assert not result and differences(rows, expected) == set()


def test_occurs_at_actual_size(shared, exported):
    folder = shared / "corpus" / "copybook" / "aws-vb"
    rows, result = exported(folder, record_format="rdw")
    lines = (folder / "COBVBFM2.ASCII.txt").read_text().splitlines()
    assert result and len(rows) == len(lines) == 20
    for row, line in zip(rows, lines, strict=True):
        cells = zip(row.values(), line.split("|"), strict=True)
        assert list(map(like_cobrix, row.values())) == [
            type(value)(cell.rstrip()) if cell else None for value, cell in cells
        ]


@pytest.mark.parametrize("name", ["test6", "test7", "test13a", "test16", "test19"])
def test_positions_agree_with_cobrix(cobrix, name):
    layout = load_layout(next((cobrix / name).glob("*.cob")))
    listing = next((cobrix / name).glob("*_layout.txt")).read_text()
    stated = re.findall(r"^ *\d+ (\w+) .*? (\d+) +\d+ +(\d+)$", listing, re.MULTILINE)
    starts = {(name, int(start)) for name, start, _ in stated}
    assert layout.length == max(int(start) + int(length) - 1 for _, start, length in stated)
    for name in layout.schema.names:
        assert (re.sub("^(COMPANY|PERSON)_(?=ADDRESS)", "", name), layout.named(name).offset + 1) in starts
