"""A table on IBM i, read through the real JTOpen, gives what its dump gives."""

import random
from datetime import date, time
from decimal import Decimal

import pytest

import migrate
from migrate import MigrateError
from migrate.layout.load import load_layout
from migrate.sources.open import open_argument
from tests.support.extracting import extract, read, values_and_damage
from tests.support.ibm_i import UNMAPPED, column

x = bytes.fromhex

# Each SQL type with the same field in a layout, and a value whose bytes are then spoilt at random.
TYPES = {
    "DECIMAL(7,2)": ("packed(7:2)", "-123.45"),
    "DECIMAL(4,0)": ("packed(4)", 1234),
    "DECIMAL(31,9)": ("packed(31:9)", "1234567890123456789012.123456789"),
    "DECIMAL(45,2)": ("packed(45:2)", "-" + "7" * 43 + ".01"),
    "NUMERIC(4,0)": ("zoned(4)", -1234),
    "NUMERIC(20,3)": ("zoned(20:3)", "12345678901234567.891"),
    "SMALLINT": ("binary(4)", 9999),
    "INTEGER(9,2)": ("binary(9:2)", "-0.05"),
    "BIGINT": ("binary(18)", -(2**63)),
    "REAL": ("float(4)", "inf"),
    "DOUBLE": ("float(8)", 0.1),
    "DATE": ("date(YYYY-MM-DD)", "1582-10-10"),
    "TIME": ("time(hh.mm.ss)", "24.00.00"),
    "TIMESTAMP(0)": ("timestamp(YYYY-MM-DD-hh.mm.ss)", "2021-02-28-23.59.59"),
    "TIMESTAMP": ("timestamp(YYYY-MM-DD-hh.mm.ss.ffffff)", "9999-12-31-23.59.59.999999"),
    "TIMESTAMP(12)": ("timestamp(YYYY-MM-DD-hh.mm.ss.ffffffffffff)", "2020-02-29-00.00.00.000001000000"),
    "CHAR(6)": ("char(6)", "Müll"),
    "CHAR(6) CCSID 273": ("char(6), ccsid: 273", "§ß"),
    "CHAR(8) CCSID 424": ("char(8), ccsid: 424", x("4142434040F1F240")),
    "CHAR(6) CCSID 1208": ("char(6), ccsid: 1208", "é€"),
    "CHAR(8) CCSID 5026": ("char(8), ccsid: 5026", x("C10E456245660F")),
    "VARCHAR(9)": ("varchar(9)", "a b "),
    "VARCHAR(9) CCSID 937": ("varchar(9), ccsid: 937", x("0E4C414C420F")),
    "GRAPHIC(3) CCSID 300": ("graphic(3), ccsid: 300", x("45624566")),
    "GRAPHIC(3) CCSID 13488": ("graphic(3), ccsid: 13488", "日本"),
    "VARGRAPHIC(4) CCSID 1200": ("vargraphic(4), ccsid: 1200", "😀a"),
    "CHAR(3) FOR BIT DATA": ("bytes(3)", x("00FF40")),
    "VARBINARY(4)": ("varbytes(4)", x("0001")),
}


def random_field(chance, of, value):
    """As it stands in a record."""
    prefix = 2 * of.type.startswith("VAR")
    content = bytearray(of.cell(value)[prefix:])
    if prefix and chance.random() < 0.3:
        content = bytearray(chance.randbytes(chance.randint(0, of.size) * of.unit))
    match chance.randrange(6):
        case 0:
            content = chance.randbytes(len(content))
        case 1:
            content = bytes([chance.choice(b"\x00\x40\xf0\xff")]) * len(content)
        case 2 | 3 | 4 if content:
            content[chance.randrange(len(content))] = chance.choice([*b"\x00\x0e\x0f\x40\xc1", *range(0xF0, 0xFA)])
    length = (len(content) // of.unit).to_bytes(2) if prefix else b""
    return (length + content).ljust(of.width, b"\x5c")


@pytest.mark.parametrize(
    ("seed", "route", "options"),
    [
        (1, "table", {}),
        (2, "table", {"blank_numbers": "zero", "low_values": "blank"}),
        (3, "view", {"blank_numbers": "null"}),
        (4, "query", {"blank_numbers": "zero"}),
        (5, "member", {"low_values": "keep"}),
    ],
)
def test_random_bytes_give_the_values_and_damage_of_a_dump(host, tmp_path, seed, route, options):
    chance = random.Random(seed)
    columns = {f"C{n}": column(kind + chance.choice(["", " NOT NULL"])) for n, kind in enumerate(TYPES)}
    pairs = list(zip(columns.values(), TYPES.values(), strict=True))
    records = [b"".join(of.cell(value).ljust(of.width, b"\x5c") for of, (_, value) in pairs)]
    records += [b"".join(random_field(chance, of, value) for of, (_, value) in pairs) for _ in range(300)]
    dump, layout = tmp_path / "T.dat", tmp_path / "T.yaml"
    dump.write_bytes(b"".join(records))
    fields = "".join(f"  C{n}: {{type: {spelling}}}\n" for n, (spelling, _) in enumerate(TYPES.values()))
    layout.write_text(f"ccsid: 37\nfields:\n{fields}")
    table = host.create("T", columns, members={"A": [], "B": records} if route == "member" else {"T": records})
    where = {
        "table": {"table": table, "range_rows": 120},
        "member": {"table": table, "member": "B", "ignore": "MEMBER"},
        "view": {"table": host.create_view("V", f"SELECT * FROM {table}")},
        "query": {"query": f"SELECT * FROM {table}"},
    }[route]

    values, damage = read(dump, layout=layout, record_format="fixed", **options)

    assert len({line[1] for line in damage}) > 15
    assert read(host.url, **where, **options, **host.options) == (values, sorted(damage, key=lambda line: line[0]))


def read_column(host, kind, cells, **options):
    """Its values, and what each damaged one stored."""
    table = host.create(f"T{len(host.storage.files)}", {"V": kind}, [(cell,) for cell in cells])
    values, damage = read(host.url, table=table, **options, **host.options)
    return [value for (value,) in values], [line[2] for line in damage]


def test_zoned_numbers_that_the_driver_would_mend_are_damage(host):
    cells = [x("4040F1F2"), x("C1C2C3F4"), x("F1F240F4"), x("F1F2F3D4"), None]
    assert read_column(host, "NUMERIC(4,0)", cells) == (
        [None, None, None, -1234, None],
        ["40 40 F1 F2", "C1 C2 C3 F4", "F1 F2 40 F4"],
    )


def test_numbers_that_the_driver_rejects_keep_their_bytes_and_blank_ones_can_be_read(host):
    cells = [x("404040"), x("01A34F"), x("01234C")]
    assert read_column(host, "DECIMAL(4,2)", cells) == ([None, None, Decimal("12.34")], ["40 40 40", "01 A3 4F"])
    assert read_column(host, "DECIMAL(4,2)", cells, blank_numbers="zero") == ([0, None, Decimal("12.34")], ["01 A3 4F"])


def test_dates_and_times_pass_through_no_calendar(host):
    values, stored = read_column(host, "DATE", ["1582-10-05", "1582-10-14", "2021-02-30"])
    assert (values, stored) == ([date(1582, 10, 5), date(1582, 10, 14), None], ["F2 F0 F2 F1 60 F0 F2 60 F3 F0"])
    assert read_column(host, "TIME", ["25.61.00", x("40" * 8), "07.05.09"])[0] == [None, None, time(7, 5, 9)]


@pytest.mark.parametrize(
    ("kind", "stored", "text"),
    [
        ("CHAR(6) CCSID 1208", "6162E2822020", None),
        ("GRAPHIC(3) CCSID 300", "4562FEFE4040", None),
        ("CHAR(8) CCSID 5026", "C1C2C3C4C5C60E45", None),
        ("GRAPHIC(4) CCSID 300", "4562456640404040", "日本"),
        ("CHAR(8) CCSID 424", "4043424140404040", "אבג"),
    ],
)
def test_text_is_whole_and_trimmed_or_it_is_damage(host, kind, stored, text):
    values, damage = read_column(host, kind, [x(stored)])
    assert ([value and value.strip() for value in values], damage) == (
        [text],
        [] if text else [x(stored).hex(" ").upper()],
    )


@pytest.mark.parametrize("kind", ["GRAPHIC(3)", "VARGRAPHIC(3)"])
def test_a_graphic_column_of_ccsid_65535_is_bytes_until_it_is_declared(host, tmp_path, kind):
    stored, layout = x("4562456648E7"), tmp_path / "T.yaml"
    assert read_column(host, f"{kind} CCSID 65535", [stored]) == ([stored], [])
    assert read_column(host, f"{kind} CCSID 65535", [stored], ccsid=37) == ([stored], [])
    assert read_column(host, f"{kind} CCSID 65535", [stored], ccsid=5026) == (["日本語"], [])
    for field, value in {f"{{type: {kind.lower()}, ccsid: 300}}": "日本語", "bytes(6)": stored}.items():
        layout.write_text(f"fields:\n  V: {field}\n")
        assert read_column(host, f"{kind} CCSID 65535", [stored], layout=layout) == ([value], [])


def test_the_remedy_for_shift_bytes_in_a_single_byte_column_works(host):
    cells = [x("C10E456245660F40")]
    assert read_column(host, "CHAR(8) CCSID 290", cells) == ([None], ["C1 0E 45 62 45 66 0F 40"])
    assert read_column(host, "CHAR(8) CCSID 290", cells, ccsid=5026) == (["A日本"], [])


def test_a_ccsid_for_bit_data_leaves_other_columns_alone(host):
    table = host.create("T", {"A": "CHAR(1) FOR BIT DATA", "B": "CHAR(1)"}, [(x("62"), "a")])
    assert read(host.url, table=table, ccsid=5026, **host.options) == ([("a", "a")], [])


def test_a_ccsid_that_only_the_driver_knows_is_left_to_it(host):
    assert read_column(host, "CHAR(4) CCSID 1166", [x("C1C20000")], low_values="blank") == (["AB"], [])


def test_a_decfloat_that_is_no_number_is_one_damaged_value(host):
    cells = [x("7C00000000000000"), x("7800000000000000"), "-12.34", "1E+3"]
    assert read_column(host, "DECFLOAT(16)", cells) == ([None, None, "-12.34", "1000"], ["NaN", "Infinity"])


def test_row_ids_and_distinct_types_are_described_by_what_they_hold(host, tmp_path):
    columns = {
        "ID": "ROWID",
        "PRICE": column("DECIMAL(5,2)", distinct_type="SALES.MONEY"),
        "CODE": column("CHAR(2) CCSID 273", distinct_type="SALES.CODE"),
    }
    table = host.create("T", columns, [(bytes(range(26)), "12.34", "§"), (b"\1", x("404040"), "A")])
    migrate.inspect(host.url, [table], out=tmp_path, **host.options)
    spellings = [field.spelling for field in load_layout(tmp_path / "T.yaml").fields]
    assert spellings == ["varbytes(40)", "packed(5:2)", "char(2)"]
    for where in ({"table": table, "layout": tmp_path / "T.yaml"}, {"query": f"SELECT * FROM {table}"}):
        values, damage = read(host.url, **where, **host.options)
        assert values == [(bytes(range(26)), Decimal("12.34"), "§"), (b"\1", None, "A")]
        assert [line[:3] for line in damage] == [(2, "PRICE", "40 40 40")]


def test_a_warning_about_a_block_leaves_its_nulls_alone(host):
    host.warn('"SALES"."T', 445, "01004", after_rows=1)
    assert read_column(host, "CHAR(2000)", [None] * 900) == ([None] * 900, [])


def test_a_mapping_error_is_damage_and_not_null(host):
    assert read_column(host, "DECIMAL(3,0)", [UNMAPPED, None, 1]) == ([None, None, 1], [""])


@pytest.mark.parametrize(("kind", "unit"), [("CLOB(1048576)", "é"), ("DBCLOB(99999)", "語"), ("BLOB(1048576)", b"\0")])
def test_short_values_of_a_large_object_come_with_their_rows(host, kind, unit):
    cells = [unit * count for count in (*range(50), 4000, 4001, 8000, 8001, 70_000)] + [None]
    assert read_column(host, kind, cells) == (cells, [])
    assert 0 < len(host.statements("READ LOB")) < 20


def test_one_long_text_does_not_widen_every_row(host, monkeypatch):
    monkeypatch.setattr("migrate.database.stored_cells.BATCH_BYTES", 40_000)
    values, stored = read_column(host, "VARCHAR(30000) CCSID 1208", ["a", b"\xff", "b" * 30_000, None, b"\xfe", ""])
    assert (values, stored) == (["a", None, "b" * 30_000, None, None, ""], ["00 01 FF", "00 01 FE"])


def test_a_layout_may_allow_a_number_fewer_digits_than_its_bytes_hold(host, tmp_path):
    (layout := tmp_path / "T.yaml").write_text("fields:\n  V: packed(4)\n")
    assert read_column(host, "SMALLINT", [9999, 32767, None], layout=layout) == ([9999, None, None], ["32767"])


def test_a_layout_keeps_hour_24_as_the_text_that_is_stored(host, tmp_path):
    (layout := tmp_path / "T.yaml").write_text("fields:\n  V: char(32)\n")
    assert read_column(host, "TIME", ["24.00.00"], layout=layout) == (["24.00.00"], [])


def test_a_host_that_refuses_hex_still_gives_most_bytes(host):
    host.fail("HEX(", 204)
    columns = {"N": "NUMERIC(2,0)", "D": "DATE", "M": "CHAR(3) CCSID 5026", "V": "VARGRAPHIC(2) CCSID 300"}
    rows = [(x("C1F2"), "1582-10-10", "A", x("4562")), (x("4040"), None, x("C10E45"), None)]
    options = {"table": host.create("T", columns, rows), **host.options}
    source = open_argument(host.url, **options)
    assert "without its bytes" in source.account().notes[0]
    values, damage = values_and_damage(source)
    assert values == [(None, date(1582, 10, 10), "A", "日"), (None, None, None, None)]
    assert ([line[:2] for line in damage], damage[0][2]) == ([(1, "N"), (2, "N"), (2, "M")], "C1 F2")
    with pytest.raises(MigrateError, match="`blank_numbers` needs the stored bytes of N"):
        read(host.url, blank_numbers="zero", **options)


@pytest.mark.slow
def test_blank_numbers_is_refused_where_no_number_can_be_blank():
    with pytest.raises(MigrateError, match="`blank_numbers` does not apply to H2"):
        read("jdbc:h2:mem:", query="SELECT 1 AS N", blank_numbers="zero")


@pytest.mark.parametrize("ignored", [["SECRET"], ["ID", "SECRET"]])
def test_an_ignored_column_is_never_fetched(host, tmp_path, ignored):
    table = host.create("T", {"ID": "INTEGER", "SECRET": "CHAR(4)"}, [(1, "abcd"), (2, "efgh")])
    copy = extract(host.url, tmp_path, table=table, ignore=ignored, **host.options)
    assert [batch["SECRET"].to_pylist() for batch in copy.stored()] == [[None, None]]
    assert all("1 = 0" in sql for sql in host.statements('"SECRET"'))
