from datetime import date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import migrate
from migrate import MigrateError
from migrate.layout.code_pages import code_page
from migrate.layout.load import load_layout
from tests.support.jobs import read_csv
from tests.support.members import cobol, dds, record
from tests.support.servers import PASSWORD, USER

ORDERS = "\n".join(
    [
        dds(keywords="UNIQUE"),
        record(keywords="TEXT('Orders [red]')"),
        dds("ORD#", 3, "S", 0),
        dds("DESC", 3),
        dds("@AMT", 5, "P", 2, "ALWNULL"),
        dds("ORDERS", 4, "B", 0),
        dds("DATE", "", "L", "", "DATFMT(*EUR)"),
        dds("NO", 2, "H"),
        dds("ORD#", role="K"),
    ]
)
ORDER = "007ç€ß".encode("cp1140") + bytes.fromhex("12345D 8000") + "07.03.2019".encode("cp037") + b"\0\xff"


def run_draft(found, tmp_path):
    """The load file's records, read back through the drafted protocol, as text."""
    mapping = found.mapping
    assert migrate.run(mapping, out=tmp_path / "run")
    (load_file,) = (tmp_path / "run").glob("*.txt")
    assert migrate.export(load_file, to=tmp_path / "back.csv", layout=mapping.with_suffix(".protocol.yaml"))
    return read_csv(tmp_path / "back.csv")


@pytest.fixture
def orders(tmp_path):
    (tmp_path / "source").mkdir()
    (tmp_path / "source" / "ORDERS.pf").write_text(ORDERS)
    (tmp_path / "source" / "orders.DAT").write_bytes(ORDER)
    return tmp_path / "source" / "ORDERS.pf"


def test_the_command_writes_a_layout_that_equals_its_source(cli, orders, tmp_path):
    done = cli("inspect", orders, "--out", tmp_path / "layouts")
    assert done.returncode == 0 and "Orders [red]" in done.stdout
    assert load_layout(tmp_path / "layouts" / "ORDERS.yaml") == load_layout(orders)


def test_a_folder_goes_on_past_a_bad_member(cli, orders, tmp_path):
    orders.with_name("BAD.pf").write_text(record() + "\n" + dds("A"))
    orders.with_name("BYNAME.lf").write_text(record(keywords="PFILE(ORDERS)"))
    orders.with_name("book.txt").write_text(cobol("01 R.\n05 A PIC X."))
    orders.with_name("all.sql").write_text(
        'CREATE TABLE A.T (X INT); CREATE TABLE B.T (Y INT); CREATE TABLE "../U" (Z INT)'
    )
    done = cli("inspect", orders.parent, "--out", tmp_path / "layouts")
    assert done.returncode == 1 and "BAD.pf:2: A: has no length" in done.stderr
    written = {path.stem for path in (tmp_path / "layouts").iterdir()}
    assert written == {"ORDERS", "BOOK", "T", "T_2", "_._U"}
    chosen = migrate.inspect(orders.parent, ["ord*", "B.T"], out=tmp_path / "chosen")
    assert chosen and [layout.schema.names[0] for layout in chosen.layouts] == ["ORD#", "Y"]
    with pytest.raises(MigrateError, match=r"no table ORDRS\. Did you mean ORDERS"):
        migrate.inspect(orders, "ORDRS", out=tmp_path / "none")


def test_edited_files_are_not_lost(orders, tmp_path):
    out, mapping = tmp_path / "out", tmp_path / "mapping.yaml"
    migrate.inspect(orders, out=out, mapping=mapping)
    migrate.inspect(orders, out=out, mapping=mapping)
    assert [path.name for path in out.iterdir()] == ["ORDERS.yaml"]
    (out / "ORDERS.yaml").write_text("edited")
    assert "ORDERS.yaml.1.bak" in migrate.inspect(orders, out=out).notes[0].problem
    assert (out / "ORDERS.yaml.1.bak").read_text() == "edited"
    mapping.write_text("weeks of work")
    with pytest.raises(MigrateError, match="does not replace a mapping"):
        migrate.inspect(orders, out=out, mapping=mapping)
    assert mapping.read_text() == "weeks of work"


@pytest.mark.parametrize(
    "arguments", [["--compiler", "ibm-i"], ["--when", "nonsense"], ["--record-format", "nonsense"], []]
)
def test_wrong_usage(cli, orders, tmp_path, arguments):
    assert cli("inspect", orders, *arguments, *(["--out", tmp_path] if arguments else [])).returncode == 2


def test_a_draft_from_dds_runs_as_it_is(orders, tmp_path):
    found = migrate.inspect(orders, out=tmp_path / "layouts", mapping=tmp_path / "jobs" / "m.yaml", ccsid=1140)
    assert run_draft(found, tmp_path) == [
        {"ORD#": "7", "DESC": "ç€ß", "@AMT": "-123.45", "ORDERS": "-32768", "DATE": "2019-03-07", "NO": "00FF"}
    ]


def test_a_draft_from_a_copybook_reads_each_byte_once(tmp_path):
    book = "01 R.\n05 A PIC X(2).\n05 B REDEFINES A PIC S999 COMP-3.\n05 N PIC 9.\n05 1ST PIC S9 OCCURS 2 DEPENDING N."
    (tmp_path / "book.cpy").write_text(cobol(book))
    (tmp_path / "rows").write_bytes("ok1J ".encode("cp037"))
    found = migrate.inspect(
        tmp_path / "rows", layout=tmp_path / "book.cpy", ccsid=37, out=tmp_path, mapping=tmp_path / "m.yaml"
    )
    assert "ignores B" in found.notes[0].problem
    assert run_draft(found, tmp_path) == [{"A": "ok", "N": "1", "1ST_1": "-1", "1ST_2": ""}]


def test_a_draft_reads_redefined_bytes_as_their_record_has_them(tmp_path):
    book = "01 R.\n05 T PIC X.\n05 NOTE PIC X(2).\n05 FEE REDEFINES NOTE.\n10 DUE PIC S999 COMP-3."
    (tmp_path / "book.cpy").write_text(cobol(book))
    (tmp_path / "book.dat").write_bytes("F".encode("cp037") + b"\x01\x2d" + "Nok".encode("cp037"))
    found = migrate.inspect(tmp_path / "book.cpy", when="FEE:T=F", ccsid=37, out=tmp_path, mapping=tmp_path / "m.yaml")
    assert run_draft(found, tmp_path) == [{"T": "F", "NOTE": "", "DUE": "-12"}, {"T": "N", "NOTE": "ok", "DUE": ""}]


def test_a_draft_shows_the_likely_ccsids_and_waits_for_one(tmp_path):
    (tmp_path / "T.pf").write_text("\n".join([record(), dds("N", 3, "S", 0), dds("TOWN", 8)]))
    towns = ["Odense"] * 300 + ["Århus", "Næstved", "Køge"]
    (tmp_path / "T.dat").write_bytes(code_page(277).encode("".join(f"{n:03}{town:8}" for n, town in enumerate(towns))))
    found = migrate.inspect(tmp_path / "T.pf", out=tmp_path, mapping=(mapping := tmp_path / "m.yaml"))
    readings = {line.split()[0].strip(",:"): line for line in found.notes[0].problem.splitlines()[1:]}
    assert "Næstved" in readings["277"] and "N{stved" in readings["37"] and "Odense" not in readings["37"]
    with pytest.raises(MigrateError, match="Give its `ccsid`"):
        migrate.run(mapping, out=tmp_path / "run")
    mapping.write_text(mapping.read_text().replace("# ccsid: NUMBER", "ccsid: 277"))
    assert [row["TOWN"] for row in run_draft(found, tmp_path)] == towns


def test_a_folder_lists_or_stops_at_every_file(orders, tmp_path):
    folder, arguments = orders.parent, {"out": tmp_path / "out", "mapping": tmp_path / "m.yaml", "ccsid": 37}
    for name, text in {"PAY.rpgle": "", "README.md": "", "grants.sql": "GRANT ALL ON T TO ME;"}.items():
        (folder / name).write_text(text)
    (folder / "LINES.mbr").write_bytes(ORDERS.encode("cp037"))
    (folder / "more").mkdir()
    (folder / "more" / "A.pf").write_text(ORDERS)
    stopped = migrate.inspect(folder, **arguments)
    assert not stopped and not arguments["mapping"].exists()
    assert [failure.place.file.name for failure in stopped.failures] == ["LINES.mbr", "more"]
    for found in (
        migrate.inspect(folder, skip=["*.mbr", "more"], **arguments),
        migrate.inspect(folder, "ORDERS", **arguments),
    ):
        listed = {path for paths in found.passed_over.values() for path in paths}
        assert found and listed == set(folder.iterdir()) - {orders}


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("RPG source", "     FSTOCK   IF  E                    DISK\n     C                     READ STOCK"),
        ("RPG source", "**FREE\ndcl-s total packed(7:2);"),
        ("CL source", "             PGM\n             CALL PAY\n             ENDPGM"),
        ("a display file", "\n".join([record(), dds("NAME", 9, "A")[:37].ljust(37) + "B  4 12"])),
        ("a printer file", "\n".join([record(keywords="SKIPB(3)"), dds("NAME", 9)])),
        ("a logical file", record(keywords="PFILE(STOCK)")),
        ("a printout of DSPFFD", "5770SS1 V7R4M0    Display File Field Description   1/02/24\n Input parameters"),
        ("an FDFX description", "[Data Description]\nFieldCount=1"),
    ],
)
def test_other_source_is_named_and_not_taken_for_data(tmp_path, kind, text):
    (member := tmp_path / "MEMBER.txt").write_text(text)
    with pytest.raises(MigrateError, match=kind):
        migrate.inspect(member, out=tmp_path)
    with pytest.raises(MigrateError, match=kind):
        migrate.export(member, to=tmp_path / "out.csv")


def test_a_member_that_is_not_utf8(tmp_path):
    (member := tmp_path / "A.pf").write_bytes(
        "\n".join([record(), dds("N", 3, keywords="TEXT('Año')")]).encode("cp850")
    )
    assert "--description-encoding" in migrate.inspect(member, out=tmp_path).notes[0].problem
    assert migrate.inspect(member, out=tmp_path, description_encoding="850").layouts[0].fields[0].text == "Año"
    member.write_bytes("\n".join([record(), dds("AÑO", 3)]).encode("cp1252"))
    with pytest.raises(MigrateError, match=r"A\.pf:2: .*As Windows-1252 it reads: AÑO"):
        migrate.inspect(member, out=tmp_path)
    assert migrate.inspect(member, out=tmp_path, description_encoding="windows-1252").layouts[0].schema.names == ["AÑO"]


def test_a_draft_from_parquet_carries_nulls_and_extremes(tmp_path):
    columns = {
        "whole": ([-(2**63), None], pa.int64(), "-9223372036854775808"),
        "exact": ([Decimal("-" + "9" * 30 + ".99999999"), None], pa.decimal128(38, 8), "-" + "9" * 30 + ".99999999"),
        "wide": ([Decimal("-" + "9" * 50), None], pa.decimal256(50, 0), "-" + "9" * 50),
        "float": ([-2.2250738585072014e-308, None], pa.float64(), "-2.2250738585072014e-308"),
        "true": ([False, None], pa.bool_(), "false"),
        'a: "b" #c': ([" 日本語", None], pa.string(), " 日本語"),
        "null": ([b"\0\n", None], pa.binary(), "000A"),
        "current_date": ([date(1, 1, 1), None], pa.date32(), "0001-01-01"),
        "time": ([time(7, 15, 42, 4500), None], pa.time64("us"), "07:15:42.004500"),
        "from": ([datetime(2018, 9, 3, 7, 15, 42, 4500), None], pa.timestamp("us"), "2018-09-03T07:15:42.004500"),
    }
    table = pa.table({name: pa.array(values, kind) for name, (values, kind, _) in columns.items()})
    pq.write_table(table, tmp_path / "2024 order.parquet")
    found = migrate.inspect(tmp_path / "2024 order.parquet", out=tmp_path, mapping=tmp_path / "m.yaml")
    rows = sorted(run_draft(found, tmp_path), key=lambda row: row["whole"])
    assert rows == [dict.fromkeys(columns, ""), {name: text for name, (_, _, text) in columns.items()}]


@pytest.mark.slow
def test_cells_stay_text_and_each_sheet_gets_a_layout(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
        for name in ("Towns", "Empty", "Zips"):
            sheet = workbook.add_worksheet(name)
            if name != "Empty":
                sheet.write_column(0, 0, [f"{name} code", "00501", "Évora 1"])
    found = migrate.inspect(tmp_path / "book.xlsx", out=tmp_path / "out", mapping=tmp_path / "m.yaml")
    assert [(layout.name, layout.rows, layout.fields[0].spelling) for layout in found.layouts] == [
        ("Towns", 2, "char(8)"),
        ("Zips", 2, "char(8)"),
    ]
    assert migrate.run(found.mapping, out=tmp_path / "both")
    assert {path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "both").rglob("*s.txt")} == {
        "towns.txt": "00501   \nÉvora 1\n",
        "zips.txt": "00501   \nÉvora 1\n",
    }
    assert len(migrate.inspect(tmp_path / "book.xlsx", "zips", out=tmp_path / "out").layouts) == 1


def test_a_draft_for_an_export_with_its_create_table(shared, tmp_path):
    script = shared / "corpus/exports/qcustcdt/QCUSTCDT.sql"
    rows = run_draft(migrate.inspect(script, out=tmp_path, mapping=tmp_path / "m.yaml"), tmp_path)
    assert sum(Decimal(row["BALDUE"]) for row in rows) == Decimal("5937.75")


def test_a_draft_for_mainframe_data_padded_with_low_values(shared, tmp_path):
    folder = shared / "corpus/copybook/aws-vb"
    data, copybook = folder / "COBVBFM2.EBCDIC.txt", folder / "COBVBFM2.cpy"
    rows = run_draft(
        migrate.inspect(data, layout=copybook, ccsid=37, out=tmp_path, mapping=tmp_path / "m.yaml"), tmp_path
    )
    assert len(rows) == 20 and (rows[0]["OUT_NAME_1"], rows[0]["OUT_NAME_2"]) == ("NAME NUMBE000000001", "")


TABLE = """
    CREATE TABLE DRAFTS.ITEMS (ID INT NOT NULL PRIMARY KEY, "ORDER" BIGINT, "AMT#" DECIMAL(23, 2), NAME VARCHAR(3),
    BORN DATE, SEEN TIMESTAMP, RATE DOUBLE PRECISION, PAID BOOLEAN)
"""
EXTREMES = {
    "ID": "-2147483647",
    "ORDER": "-9223372036854775807",
    "AMT#": "-987654321098765432109.87",
    "NAME": "€€€",
    "BORN": "1931-08-14",
    "SEEN": "2018-09-03T07:15:42.004500",
    "RATE": "-0.1",
    "PAID": "false",
}


@pytest.mark.server
@pytest.mark.parametrize("name", ["h2", "postgresql"])
def test_a_draft_from_a_database_runs_as_it_is(request, monkeypatch, tmp_path, name):
    server = request.getfixturevalue(name)
    server.execute("CREATE SCHEMA DRAFTS", TABLE)
    server.insert("DRAFTS.ITEMS", [[f"'{value}'" for value in EXTREMES.values()], [0, *["NULL"] * 7]])
    monkeypatch.setenv("MIGRATE_PASSWORD", PASSWORD)
    source, options = (server.url, {"jar": server.jar}) if name == "h2" else (server.odbc, {})
    found = migrate.inspect(source, "drafts.*", out=tmp_path, mapping=tmp_path / "m.yaml", user=USER, **options)
    rows = [{column.upper(): value for column, value in row.items()} for row in run_draft(found, tmp_path)]
    assert rows == [EXTREMES, dict.fromkeys(EXTREMES, "") | {"ID": "0"}]


def test_a_password_in_the_connection_is_not_written(postgresql, tmp_path):
    postgresql.execute("CREATE TABLE SECRETS (A INT)")
    source = f"{postgresql.odbc};UID={USER};PWD={{{PASSWORD.replace('}', '}}')}}}"
    found = migrate.inspect(source, table="secrets", out=tmp_path, mapping=tmp_path / "m.yaml")
    assert "PWD=${MIGRATE_PASSWORD}" in found.mapping.read_text()
    assert not any("s3cret" in path.read_text() for path in tmp_path.iterdir())


def test_several_members_as_a_shell_lists_them(orders, tmp_path):
    for name in ("LINES", "UNASKED"):
        orders.with_name(f"{name}.pf").write_text(ORDERS)
    found = migrate.inspect(orders, [str(orders.with_name("LINES.pf"))], out=tmp_path / "out")
    assert found and [layout.name for layout in found.layouts] == ["ORDERS", "LINES"]


def test_a_missing_reference_file_is_reported_once(tmp_path):
    member = tmp_path / "A.pf"
    member.write_text("\n".join([dds(keywords="REF(DICT)"), record(), dds("B", refers="R"), dds("C", refers="R")]))
    with pytest.raises(MigrateError, match=r"Put DICT\.pf beside it") as raised:
        migrate.inspect(member, out=tmp_path / "out")
    assert len(raised.value.mistakes) == 1


@pytest.mark.parametrize("name", ["ORDER", "SELECT", "NULL"])
def test_a_draft_keeps_a_name_that_is_a_keyword(orders, tmp_path, name):
    member = orders.rename(orders.with_stem(name))
    orders.with_name("orders.DAT").rename(member.with_suffix(".dat"))
    found = migrate.inspect(member, ccsid=1140, out=tmp_path / "out", mapping=tmp_path / "draft.yaml")
    assert run_draft(found, tmp_path)[0]["DESC"] == "ç€ß"
    assert (tmp_path / "run" / f"{name.lower()}.txt").exists()


def test_a_key_may_be_given_by_its_alias(tmp_path):
    (tmp_path / "A.pf").write_text("\n".join([record(), dds("CUST", 3, keywords="ALIAS(CUSTOMER)")]))
    assert migrate.inspect(tmp_path / "A.pf", out=tmp_path, key="customer").layouts[0].key == ("CUST",)


def test_a_draft_for_an_export_whose_suffix_does_not_tell(tmp_path):
    (tmp_path / "A.pf").write_text("\n".join([record(), dds("ID", 3, "S", 0), dds("NAME", 5)]))
    (tmp_path / "a.txt").write_text('7,"Ann"\n')
    found = migrate.inspect(tmp_path / "a.txt", layout=tmp_path / "A.pf", out=tmp_path, mapping=tmp_path / "m.yaml")
    assert run_draft(found, tmp_path) == [{"ID": "7", "NAME": "Ann"}]


def test_comp_that_nothing_decides_is_not_read(tmp_path):
    (tmp_path / "book.cpy").write_text(cobol("01 R.\n05 N PIC S9(3) COMP."))
    (tmp_path / "rows").write_bytes(b"\x00\x5f")
    assert "--compiler" in migrate.inspect(tmp_path / "book.cpy", out=tmp_path).notes[0].problem
    with pytest.raises(MigrateError, match="N is COMP"):
        migrate.export(tmp_path / "rows", layout=tmp_path / "BOOK.yaml", to=tmp_path / "out.csv")
    migrate.inspect(tmp_path / "book.cpy", out=tmp_path, compiler="mainframe")
    assert migrate.export(tmp_path / "rows", layout=tmp_path / "BOOK.yaml", to=tmp_path / "out.csv")
    assert read_csv(tmp_path / "out.csv") == [{"N": "95"}]


def test_a_draft_from_an_ibm_i_copybook(tmp_path):
    (tmp_path / "book.cpy").write_text(cobol("01 R.\n05 N PIC S9(3) COMP."))
    (tmp_path / "book.dat").write_bytes(b"\x00\x5f")
    found = migrate.inspect(tmp_path / "book.cpy", out=tmp_path, mapping=tmp_path / "m.yaml", compiler="ibm-i")
    assert run_draft(found, tmp_path) == [{"N": "5"}]


def test_a_copybook_of_statements_is_passed_over_in_a_folder(tmp_path):
    (folder := tmp_path / "cpy").mkdir()
    (folder / "REC.cpy").write_text("      * MOVE A TO B\n       01 R.\n          05 N PIC 9(4).\n")
    (folder / "EDIT.cpy").write_text("000100 EDIT-DATE.\n000200     SET BAD TO TRUE\n000300     PERFORM TELL.\n")

    assert migrate.inspect(folder, out=tmp_path / "out")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["REC.yaml"]
    with pytest.raises(migrate.MigrateError, match="copybook of COBOL statements"):
        migrate.inspect(folder / "EDIT.cpy", out=tmp_path / "out")


def test_an_optional_number_or_date_with_no_spelling_for_empty_is_pointed_out(tmp_path):
    rows = "DUE,8,YYYYMMDD,N,\nFEE,5,N,N,\nTAX,5,N,N,Zeros\nSUM,5,N,Y,\nNOTE,5,A,N,\n"
    (tmp_path / "spec.csv").write_text("Field,Length,Type,Required,Default\n" + rows)
    notes = " ".join(map(str, migrate.inspect(tmp_path / "spec.csv", out=tmp_path / "out").notes))

    assert "an empty DUE, FEE is written" in notes and "`empty: blanks`" in notes
