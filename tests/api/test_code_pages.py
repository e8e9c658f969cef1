import pytest

import migrate
from migrate.layout.code_pages import code_page
from tests.support.jobs import read_csv
from tests.support.pages import run_page

MAPPING = """
    sources: {A: {file: A.csv, key: ID}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: A
    records: [{record: R, fields: {ID: ID, NAME: NAME, CITY: CITY}}]
"""


def exported(folder, stored, suffix=".dat", **options):
    (folder / f"data{suffix}").write_bytes(stored)
    migrate.export(folder / f"data{suffix}", folder / "out.csv", **options)
    return [list(row.values()) for row in read_csv(folder / "out.csv")]


def dds(job, *fields):
    lines = [f"     A            {name:<10} {length:>5}{kind}" for name, length, kind in fields]
    (job.folder / "T.pf").write_text("\n".join(["     A          R REC", *lines]) + "\n")
    return job.folder / "T.pf"


@pytest.mark.slow
def test_the_manual(tmp_path, cli):
    run_page("docs/code-pages.md", tmp_path, cli)


def test_every_double_byte_type_of_dds_takes_the_sources_ccsid(job):
    layout = dds(job, ("A", 6, "A"), ("J", 6, "J"), ("E", 4, "E"), ("O", 6, "O"), ("G", 2, "G"))
    stored = bytes.fromhex("0E45620F40C1 0E456640400F C1C24040 C10E45620F40 45664040")
    assert exported(job.folder, stored, layout=layout, ccsid=5035) == [["日 A", "本", "AB", "A日", "本"]]


def test_shift_bytes_under_a_single_byte_ccsid_name_the_mixed_one(job):
    layout, stored = dds(job, ("NAME", 8, "A")), bytes.fromhex("C1400E456245660F")
    exported(job.folder, stored, layout=layout, ccsid=1027)
    (damage,) = read_csv(job.folder / "out.csv.damaged.csv")
    assert damage["value"] == "C1 40 0E 45 62 45 66 0F"
    assert damage["reason"].endswith("give the mixed `ccsid`, 939 or 5035")
    assert exported(job.folder, stored, layout=layout, ccsid=939) == [["A 日本"]]


def test_a_hebrew_dump_comes_out_in_logical_order(job):
    stored = bytes.fromhex("42514241 40 5471 4040")
    assert exported(job.folder, stored, layout=dds(job, ("CITY", 9, "A")), ccsid=424) == [["תל אביב"]]


@pytest.mark.parametrize(
    ("ccsid", "stored", "read"),
    [
        (930, "東京 A", "東京 A"),
        (937, "台北", "台北"),
        (932, "表ソ", "表ソ"),
        (949, "서울", "서울"),
        (424, "הפיח", "חיפה"),
    ],
)
def test_delimited_files(tmp_path, ccsid, stored, read):
    content = code_page(ccsid).encode(f"ONE,TWO\n{stored},X\nY,{stored}\n")
    assert exported(tmp_path, content, ".csv", ccsid=ccsid) == [[read, "X"], ["Y", read]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ccsid", "city", "before", "after"),
    [(939, "graphic(4)", "東京", "大阪"), (950, "graphic(4)", "台北", "高雄"), (424, "char(8)", "חיפה", "עכו")],
)
def test_verify_trace_and_diff_read_a_load_file_back(job, ccsid, city, before, after):
    protocol = f"{{ccsid: {ccsid}, newline: lf, records: {{R: {{ID: digits(1), NAME: char(9), CITY: {city}}}}}}}"
    job.run(MAPPING, protocol, A=f"ID,NAME,CITY\n1,A {before},{before}\n")
    first, job.out = job.out, job.folder / "second"
    job.run(MAPPING, protocol, A=f"ID,NAME,CITY\n1,A {before},{after}\n")
    assert migrate.verify(first)
    assert f"'A {before}'" in repr(migrate.trace(first, "1"))
    changes = repr(migrate.diff(first, job.out))
    assert before in changes
    assert after in changes


def test_verify_finds_a_lost_shift_in(job):
    protocol = "{ccsid: 939, newline: none, records: {R: {ID: digits(1), NAME: char(9), CITY: char(2)}}}"
    job.run(MAPPING, protocol, A="ID,NAME,CITY\n1,東京,X\n")
    (job.out / "load.txt").write_bytes((job.out / "load.txt").read_bytes().replace(b"\x0f", b"\x40"))
    assert "is not CCSID 939 text" in repr(migrate.verify(job.out))


def test_half_width_kana_keep_their_voicing_in_ascii(job):
    mapping = MAPPING.replace("NAME: NAME", "NAME: transliterate(NAME)")
    job.run(
        mapping, "records: {R: {ID: digits(1), NAME: char(20), CITY: char(1)}}", A="ID,NAME,CITY\n1,ﾊﾟﾝﾀﾞ\u3000Ａ１,\n"
    )
    assert job.lines() == ["1PANDA A1"]


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("T.sql", "CREATE TABLE T (NAME CHAR(6) FOR MIXED DATA, CITY GRAPHIC(3));"),
        ("T.cpy", "01 T.\n 05 NAME PIC X(6).\n 05 CITY PIC N(3)."),
        ("T.cpy", "01 T.\n 05 NAME PIC X(6).\n 05 CITY PIC G(3) DISPLAY-1."),
    ],
)
def test_ddl_and_copybooks(job, name, layout):
    stored = bytes.fromhex("C10E45620F40 456245664040")
    assert exported(job.folder, stored, layout=job.write(name, layout), ccsid=939) == [["A日", "日本"]]


@pytest.mark.parametrize(("ccsid", "text"), [(937, "一二人大小中上下工"), (932, "山田" + "\u3000" * 8)])
def test_pairs_are_not_taken_for_another_alphabet(job, ccsid, text):
    layout = job.write("T.yaml", "fields: {NAME: char(20)}")
    assert exported(job.folder, code_page(ccsid).encode(text) * 9, layout=layout, ccsid=ccsid) == [[text.strip()]] * 9


def test_a_draft_has_room_for_double_byte_text(job):
    (job.folder / "T.dat").write_bytes(code_page(937).encode("陳大文") + code_page(835).encode("台北"))
    layout, mapping = dds(job, ("NAME", 8, "O"), ("CITY", 2, "G")), job.folder / "draft.yaml"
    migrate.inspect(job.folder / "T.dat", layout=layout, ccsid=937, out=job.folder / "layouts", mapping=mapping)
    assert migrate.run(mapping, job.out)
    assert job.lines("t.txt")[0].split() == ["陳大文", "台北"]
