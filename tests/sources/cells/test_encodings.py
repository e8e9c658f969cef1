import pytest

from migrate import MigrateError
from migrate.layout import text_files
from migrate.layout.code_pages import code_page
from migrate.sources.cells import delimited
from tests.support.reading import read_text

TEXT = "ID,NAME\n1,Ann\n2,Inês Araújo\n"
ROWS = [("1", "Ann"), ("2", "Inês Araújo")]


def test_windows_1252_is_refused_until_it_is_stated(tmp_path):
    with pytest.raises(MigrateError, match=r"data.csv:3: is not UTF-8.*'2,Inês Araújo'.*`encoding: windows-1252`"):
        read_text(tmp_path, TEXT.encode("cp1252"))
    assert read_text(tmp_path, TEXT.encode("cp1252"), encoding="windows-1252").rows == ROWS
    assert read_text(tmp_path, TEXT.encode("cp1252"), encoding="utf-8").rows == [ROWS[0], ("2", None)]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_without_its_mark_is_refused_until_it_is_stated(tmp_path, encoding):
    with pytest.raises(MigrateError, match=f"`encoding: {encoding}`"):
        read_text(tmp_path, TEXT.encode(encoding))
    assert read_text(tmp_path, TEXT.encode(encoding), encoding=encoding).rows == ROWS


def test_a_byte_order_mark_outranks_the_option(tmp_path):
    assert read_text(tmp_path, TEXT.encode("utf-8-sig"), encoding="windows-1252").rows == ROWS


@pytest.mark.parametrize("step", [1, -1])
def test_the_order_of_the_rows_does_not_decide(tmp_path, monkeypatch, step):
    monkeypatch.setattr(text_files, "_BLOCK_BYTES", 64)
    plain, bad, sound = [b"1,Ann\n"] * 40, [b"2,D\x92Arcy\n"], ["3,Inês\n".encode()] * 9
    result = read_text(tmp_path, b"ID,NAME\n" + b"".join((bad + plain + sound)[::step]))
    assert (result.column("NAME").count("Inês"), [line[2] for line in result.damage]) == (9, [r"D\x92Arcy"])
    with pytest.raises(MigrateError, match="D’Arcy"):
        read_text(tmp_path, b"ID,NAME\n" + b"".join((bad + plain)[::step]))


def test_a_byte_that_the_stated_encoding_lacks_damages_its_cell(tmp_path):
    result = read_text(tmp_path, b"A,B\n\xe9,\x81\n", encoding="windows-1252")
    assert (result.rows, result.damage) == ([("é", None)], [(1, "B", r"\x81", "has a byte that is not cp1252 text")])


@pytest.mark.parametrize("name", ["parts.csv", "parts.txt"])
def test_text_that_was_never_set_is_no_sign_of_a_binary_file(tmp_path, name):
    content, fields = (
        b'"P1","\0\0\0\0\0\0\0\0",3\r\n"P2","NUT     ",4\r\n',
        {"K": "char(2)", "T": "char(8)", "N": "zoned(3)"},
    )
    assert read_text(tmp_path, content, fields, name).rows == [("P1", "\0" * 8, 3), ("P2", "NUT", 4)]
    assert read_text(tmp_path, content, fields, name, low_values="blank").column("T") == ["", "NUT"]


@pytest.mark.parametrize("block", [5, 6, 2**20])
@pytest.mark.parametrize("encoding", ["939", "1399", "shift_jis"])
def test_double_byte_text_survives_any_block_boundary(tmp_path, monkeypatch, encoding, block):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block)
    content = code_page(encoding).encode("ID|NAME\n1|山田ポ表ソ\n2|A東京\n")  # in Shift-JIS, ポ ends with a bar's byte
    assert read_text(tmp_path, content, encoding=encoding).rows == [("1", "山田ポ表ソ"), ("2", "A東京")]


def test_double_byte_text_under_a_single_byte_ccsid_is_damaged(tmp_path):
    [(_, _, _, reason)] = read_text(tmp_path, code_page(939).encode("ID,NAME\n1,山田\n"), ccsid=37).damage
    assert "give the mixed `ccsid`" in reason


def test_hebrew_is_turned_cell_by_cell(tmp_path):
    content = code_page(424).encode(f"ID,A,B\n-12.5,{'שלום'[::-1]},{'חיפה'[::-1]}\n")
    assert read_text(tmp_path, content, ccsid=424).rows == [("-12.5", "שלום", "חיפה")]


def test_a_refusal_tells_of_two_encodings_in_one_file(tmp_path):
    with pytest.raises(MigrateError, match="it may mix two encodings"):
        read_text(tmp_path, TEXT.encode() + "3,Zoë\n".encode("cp1252"))


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize("block", [7, 2**20])
def test_the_first_line_that_is_not_utf8_is_named_within_the_part_that_is_read(tmp_path, monkeypatch, end, block):
    monkeypatch.setattr(text_files, "_BLOCK_BYTES", block)
    path = tmp_path / "data"
    path.write_bytes(b"\xff" + end.join([b"1,Ana", b"2,Rui", b"3,Eva", b"4,Jos\xe9", b"\xff"]))

    text_files.refuse_other_encoding(path, "", part=range(1, 20))
    with pytest.raises(MigrateError, match=r"data:4: is not UTF-8.*'4,José'"):
        text_files.refuse_other_encoding(path, "", part=range(1, 99))
