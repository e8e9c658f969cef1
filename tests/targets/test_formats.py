"""CSV dialects, workbooks, and SQLite and DuckDB files, each read by another reader than verify's."""

import csv
import sqlite3
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal

import duckdb
import openpyxl
import pytest

import migrate
from migrate.report.terminal.run import show_run
from migrate.report.terminal.verify import show_verification
from migrate.targets import workbook

PROTOCOL = """
encoding: utf-8
records:
  PER:
    ID: digits(3)
    NAME: char(40)
    BORN: {type: date(DD/MM/YYYY), empty: blanks}
    DUE: {type: "digits(21:2)", sign: leading, empty: blanks}
  END: {ROWS: digits(3), DUE: {type: "digits(22:2)", sign: leading}}
"""
BIG = Decimal("1234567890123456789.01")
PEOPLE = {
    "ID": [1, 2, 3, 4],
    "NAME": ['Zoë; "Z"', "007", None, "=1+1"],
    "BORN": [date(1980, 2, 29), date(1899, 12, 31), None, date(9999, 12, 31)],
    "DUE": [Decimal("-0.10"), BIG, None, Decimal("9999999999999.99")],
}
ROWS = list(zip(*PEOPLE.values(), strict=True))
TOTAL = sum(filter(None, PEOPLE["DUE"]))


def run(job, target, people=PEOPLE, protocol=PROTOCOL):
    mapping = f"""
        sources: {{A: {{key: ID}}}}
        target: {{protocol: protocol.yaml, {target}}}
        max_rejects: 2
        from: A
        records: [{{record: PER, fields: {{ID: ID, NAME: NAME, BORN: BORN, DUE: DUE}}}}]
        trailer: [{{record: END, fields: {{ROWS: count(PER), DUE: sum(PER.DUE)}}}}]
    """
    result = job.run(mapping, protocol, A=people)
    assert result and migrate.verify(job.out), result.problems
    return result


def one_record(job, file, fields, **columns):
    protocol = f"encoding: utf-8\nrecords:\n  R: {{{fields}}}\n"
    rules = ", ".join(f"{name}: {name}" for name in columns)
    mapping = f"""
        sources: {{A: {{key: K}}}}
        target: {{protocol: protocol.yaml, file: {file}}}
        max_rejects: 2
        from: A
        records: [{{record: R, fields: {{{rules}}}}}]
    """
    return job.run(mapping, protocol, A={"K": range(len(next(iter(columns.values())))), **columns})


def key_in_line(job, file, line):
    return migrate.trace(job.out, line=line, file=file).traces[0].top.key


def causes(job):
    return [(each["key"], each["record"], each["field"], each["value"]) for each in job.rejects()]


def test_a_csv_dialect(job):
    dialect = r"separator: ';', newline: crlf, encoding: cp1252, header: false, null: \N, dates: pattern"
    run(job, f"file: '{{record}}.txt', csv: {{{dialect}}}")
    assert (job.out / "PER.txt").read_bytes().startswith(b'1;"Zo\xeb; ""Z""";29/02/1980;-0.10\r\n')
    with (job.out / "PER.txt").open(encoding="cp1252", newline="") as file:
        assert list(csv.reader(file, delimiter=";"))[1:3] == [["2", "007", "31/12/1899", str(BIG)], ["3", *[r"\N"] * 3]]
    assert key_in_line(job, "PER.txt", 2) == "2"


@pytest.mark.parametrize(
    ("dialect", "separator", "encoding"),
    [
        ("separator: tab, encoding: utf-8-sig", "\t", "utf-8-sig"),
        ("separator: '-', encoding: 37", "-", "cp037"),
        ("separator: '.', encoding: utf-16", ".", "utf-16"),
    ],
)
def test_no_separator_or_encoding_breaks_a_value(job, dialect, separator, encoding):
    run(job, f"file: '{{record}}.csv', csv: {{{dialect}}}")
    with (job.out / "PER.csv").open(encoding=encoding, newline="") as file:
        expected = [list(PEOPLE), *(["" if value is None else str(value) for value in row] for row in ROWS)]
        assert list(csv.reader(file, delimiter=separator)) == expected


def test_what_a_dialect_cannot_hold_is_rejected_and_left_out_of_the_totals(job):
    people = PEOPLE | {"NAME": ["Łukasz", "NULL", None, "fine"]}
    run(job, "file: '{record}.csv', csv: {null: NULL, encoding: iso-8859-1}", people)
    assert causes(job) == [("1", "PER", "NAME", "Łukasz"), ("2", "PER", "NAME", "NULL")]
    assert job.lines("PER.csv")[1] == "3,NULL,NULL,NULL" and job.lines("END.csv")[1] == "2,9999999999999.99"


@pytest.mark.parametrize("file", ["load.csv", "load.xlsx"])
def test_a_row_that_readers_would_pass_over_is_rejected(job, file):
    assert one_record(job, file, "V: char(3)", V=["a", None]) and job.ledger()["A"] == (2, 1, 0, 1)


@pytest.mark.parametrize(
    ("target", "mistake"),
    [
        ("file: a.csv, csv: {separator: ab}", "one character"),
        ("file: a.csv, csv: {separator: ';', null: 'a;b'}", "cannot hold the separator"),
        ("file: a.csv, csv: {encoding: klingon}", "not a known encoding"),
        ("file: a.csv, csv: {encoding: ascii, separator: '¦'}", "ascii lacks the character"),
        ("file: a.xlsx, csv: {header: false}", "does not apply to an Excel workbook"),
    ],
)
def test_a_dialect_that_cannot_work_is_a_mistake(job, target, mistake):
    with pytest.raises(migrate.MigrateError, match=mistake):
        run(job, target)


def test_a_workbook_keeps_text_as_text_and_rounds_nothing(job):
    run(job, "file: load.xlsx")
    book = openpyxl.load_workbook(job.out / "load.xlsx")
    assert list(book["PER"].values) == [
        tuple(PEOPLE),
        (1, 'Zoë; "Z"', datetime(1980, 2, 29), -0.1),
        (2, "007", "1899-12-31", str(BIG)),
        (3, None, None, None),
        (4, "=1+1", datetime(9999, 12, 31), 9999999999999.99),
    ]
    assert book["PER"]["B5"].data_type == "s" and book["END"]["B2"].value == str(TOTAL)
    assert key_in_line(job, "load.xlsx:PER", 3) == "2"
    with pytest.raises(migrate.MigrateError, match=r"load\.xlsx:PER, load\.xlsx:END"):
        key_in_line(job, "load.xlsx", 3)


def test_a_workbooks_text_is_never_markup_and_never_cut(job):
    texts = ["<r><t>&</r>", " _x0041_", "x" * 32_767, "x" * 32_768]
    assert one_record(job, "load.xlsx", "V: char(40000)", V=texts) and migrate.verify(job.out)
    cells = [value for (value,) in openpyxl.load_workbook(job.out / "load.xlsx")["R"].values]
    assert (cells[1], cells[3], len(cells)) == (texts[0], texts[2], 4)
    assert [each["key"] for each in job.rejects()] == ["3"]


def test_more_rows_than_a_sheet_holds_need_a_split(job, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 2)
    assert "split: {records: 2}" in one_record(job, "a.xlsx", "V: digits(1)", V=[1, 2, 3]).problems[0]
    assert one_record(job, "a.xlsx, split: {records: 2}", "V: digits(1)", V=[1, 2, 3]) and migrate.verify(job.out)
    assert list(openpyxl.load_workbook(job.out / "a-002.xlsx")["R"].values) == [("V",), (3,)]


def test_an_sqlite_file_has_exact_amounts(job):
    run(job, "file: load.db, format: sqlite")
    with closing(sqlite3.connect(job.out / "load.db")) as database:
        rows = database.execute("SELECT * FROM PER").fetchall()
    assert rows == [(key, name, born and str(born), due and str(due)) for key, name, born, due in ROWS]
    assert key_in_line(job, "load.db:PER", 2) == "2"


@pytest.mark.slow
def test_a_duckdb_file_has_exact_types(job):
    run(job, "file: load.duckdb")
    with duckdb.connect(job.out / "load.duckdb", read_only=True) as database:
        assert database.sql("FROM PER").fetchall() == ROWS
        assert database.sql('FROM "END"').fetchall() == [(4, TOTAL)]


@pytest.mark.parametrize("file", ["load.xlsx", "load.sqlite", "load.duckdb", "load.csv, csv: {dates: pattern}"])
def test_every_type_of_field_is_read_back(job, file):
    fields = """T: time(hh.mm.ss), S: timestamp(YYYYMMDDhhmmssffffff), B: bytes(2), F: float(8), W: "digits(45:2)",
        N: "packed(12:9)", C: char(2)"""
    columns = {
        "T": [time(0), time(23, 59, 59), time(7, 5, 9)],
        "S": [datetime(2020, 1, 2), datetime(9999, 12, 31, 23, 59, 59), datetime(2018, 9, 3, 7, 15, 42, 4500)],
        "B": [b"\x00\xff", None, b"12"],
        "F": [1 / 3, 1e300, 0.5],
        "W": [Decimal("9" * 36 + ".25"), Decimal(0), Decimal("1.5")],
        "N": [Decimal("1E-9"), Decimal(0), Decimal(-5)],
        "C": ["", None, " a"],
    }
    assert one_record(job, file, fields, **columns) and not job.rejects()
    assert not migrate.verify(job.out).faults


@pytest.mark.parametrize("file", ["load.xlsx", "load.sqlite"])
def test_the_same_rows_give_the_same_bytes(job, file):
    assert run(job, f"file: {file}").checksums == run(job, f"file: {file}").checksums


@pytest.mark.parametrize("file", ["load.xlsx", "load.sqlite", "load.duckdb"])
def test_verify_finds_the_changed_row(job, file):
    run(job, f"file: {file}")
    path = job.out / file
    if path.suffix == ".xlsx":
        book = openpyxl.load_workbook(path)
        book["PER"]["B3"] = 7
        book.save(path)
    else:
        with closing((sqlite3 if path.suffix == ".sqlite" else duckdb).connect(path)) as database:
            database.execute("UPDATE PER SET NAME = '7' WHERE ID = 2")
            database.commit()
    assert migrate.verify(job.out).faults[0].problem.endswith("first in row 2")
    path.write_bytes(b"damaged")
    assert [fault.kind for fault in migrate.verify(job.out).faults] == ["record", "record", "checksum"]


def test_the_terminal_names_each_table_of_a_file(job, capsys):
    show_run(run(job, "file: load.sqlite"))
    show_verification(migrate.verify(job.out))
    said = capsys.readouterr().out

    assert "load.sqlite, PER" in said and "load.sqlite, END" in said and "The records of load.sqlite: 5 lines" in said
