import json

import pyarrow.parquet as pq
import pytest
from python_calamine import CalamineWorkbook

import migrate
from tests.support.audited import CUSTOMER_ROWS, ORDER_ROWS, run_orders
from tests.support.jobs import read_csv


def rejected_rows(out, source):
    return sorted({int(line["row"]) for line in read_csv(out / "rejects.csv") if line["source"] == source})


def test_rows_are_whole_and_damaged_values_keep_their_bytes(reference_job, tmp_path, cli):
    out = reference_job / "out"

    assert cli("export", out, "--rejected", "person", "--to", tmp_path / "rows.csv").returncode == 0

    rows = read_csv(tmp_path / "rows.csv")
    assert [int(row["REJECT_ROW"]) for row in rows] == rejected_rows(out, "PERSON")
    assert all(row["CHGUSR"] and row["REJECT_REASON"] for row in rows)
    damaged = [row for row in rows if "BALANCE is damaged" in row["REJECT_REASON"]]
    assert {row["BALANCE"] for row in damaged} == {"x'404040404040'"}


def test_a_dump_gives_its_own_records_back(reference_job, tmp_path):
    dump, out = (reference_job / "POLICY.dat").read_bytes(), reference_job / "out"

    result = migrate.export(out, tmp_path / "POLICY.dat", rejected="POLICY")

    rows = rejected_rows(out, "POLICY")
    assert result.written == len(rows)
    assert (tmp_path / "POLICY.dat").read_bytes() == b"".join(dump[41 * (row - 1) : 41 * row] for row in rows)


def test_lines_keep_their_ends_and_whatever_made_them_too_long(job):
    job.write("a.yaml", "name: A\nencoding: ascii\nfields: {V: digits(2)}")
    (job.folder / "A.txt").write_bytes(b"11\r\nxx\r\n22\r\n333\r\n44\r\n")
    mapping = """
        sources: {A: {file: A.txt, layout: a.yaml}}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 2
        from: A
        records: [{record: R, fields: {V: V}}]
    """
    assert job.run(mapping, "records: {R: {V: digits(2)}}")

    assert migrate.export(job.out, job.folder / "again.txt", rejected="A")
    assert (job.folder / "again.txt").read_bytes() == b"xx\r\n333\r\n"


@pytest.mark.slow
def test_a_repaired_file_can_be_run(job):
    out = run_orders(job, ORDERS=ORDER_ROWS + "51,5,1O.00\n52,5\n")
    assert migrate.export(out, job.folder / "rows.csv", rejected="ORDERS")
    rows = read_csv(job.folder / "rows.csv")
    assert [row["AMOUNT"] for row in rows] == ["2.00", "3.00", "1O.00", ""]
    assert "52" in rows[3]["REJECT_UNREADABLE"]

    run_orders(job, ORDERS=(job.folder / "rows.csv").read_text().replace("1O.00", "10.00").replace(",,,", "52,5,1.00,"))

    assert "O05101000" in job.lines()


@pytest.mark.slow
def test_each_format_has_the_values_unchanged_and_a_workbook_has_only_text(job):
    out = run_orders(job, CUSTOMER=CUSTOMER_ROWS.replace("A name too long", "=1+1+1+1+1+1"))
    for suffix in "xlsx", "jsonl", "parquet":
        assert migrate.export(out, job.folder / f"rows.{suffix}", rejected="CUSTOMER").written == 1

    sheet = (
        CalamineWorkbook.from_path(job.folder / "rows.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    assert sheet[1] == ["4", "=1+1+1+1+1+1", "4", "CUS.NAME: is longer than char(10)"]
    assert json.loads((job.folder / "rows.jsonl").read_text())["NAME"] == "=1+1+1+1+1+1"
    assert pq.read_table(job.folder / "rows.parquet")["NAME"].to_pylist() == ["=1+1+1+1+1+1"]


@pytest.mark.parametrize("name", ["<r>Smith & Sons</r>", "<r><t>Someone else</t></r>"])
def test_text_that_looks_like_a_workbooks_own_markup_stays_text(job, name):
    out = run_orders(job, CUSTOMER=CUSTOMER_ROWS.replace("A name too long", name))
    migrate.export(out, job.folder / "rows.xlsx", rejected="CUSTOMER")

    sheet = CalamineWorkbook.from_path(job.folder / "rows.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1][1] == name


@pytest.mark.slow
def test_no_rejects_give_a_header_alone(job):
    assert migrate.export(run_orders(job, CUSTOMER="ID,NAME\n1,Ana\n"), job.folder / "rows.csv", rejected="CUSTOMER")

    assert (job.folder / "rows.csv").read_text() == "ID,NAME,REJECT_ROW,REJECT_REASON\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "to", "problem"),
    [
        ("CUSTOMR", "rows.csv", "Did you mean CUSTOMER?"),
        ("CUSTOMER", "ORDERS.csv", "is an input of the run"),
        ("CUSTOMER", "out/rejects.csv", "a file of its own"),
        ("CUSTOMER", "out/differences.csv", "a file of its own"),
        ("CUSTOMER", "rows.dat", "should end in .csv"),
    ],
)
def test_what_is_refused(job, source, to, problem):
    with pytest.raises(migrate.MigrateError, match=problem):
        migrate.export(run_orders(job), job.folder / to, rejected=source)
