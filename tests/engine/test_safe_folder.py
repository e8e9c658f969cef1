"""A run's folder loses nobody's files, and leaks nothing."""

import json
import os
import stat

import pyarrow as pa
import pytest

import migrate
from migrate.sources.snapshot import read_part
from tests.support.jobs import read_csv

PROTOCOL = "records: {R: {ID: digits(2), NAME: char(5)}}"
PEOPLE = "ID,NAME,CARD\n1,Ana,4111-0001\n2,Bartolomeu,4111-0002\n3,Eva,4111-0003\n"
MAPPING = """
sources:
  P: {file: P.csv, key: ID}
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 2
from: P
records: [{record: R, fields: {ID: ID, NAME: NAME}}]
"""
DUMP = MAPPING.replace("file: P.csv", "file: P.dat, layout: layout.yaml")
ROWS = [("01", "Ana", "4111-0001"), ("02", "Bartolomeu", "4111-0002"), ("03", "Eva", "4111-0003")]


def write_dump(job, rows=ROWS, end=""):
    job.write("layout.yaml", "ccsid: 37\nfields: {ID: zoned(2), NAME: char(10), CARD: char(9)}")
    (job.folder / "P.dat").write_bytes("".join(f"{n}{name:10}{card}{end}" for n, name, card in rows).encode("cp037"))


def put(path, text="mine"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def files_holding(folder, text):
    def content(path):
        if path.name.startswith("part-"):
            return repr([batch.to_pylist() for batch in read_part(path)]).encode()
        return path.read_bytes()

    spellings = text.encode(), text.encode("cp037"), text.encode("cp037").hex(" ").upper().encode()
    return [path.name for path in folder.rglob("*") if path.is_file() and any(map(content(path).count, spellings))]


@pytest.mark.parametrize(
    "name", ["load.txt", "report.html", "rejects.csv", "differences.csv", "run.json", "audit/a.pdf", "snapshot/P/a"]
)
def test_a_folder_with_someones_file_in_the_way_is_refused(job, name):
    mine = put(job.out / name, '{"format": 1, "steps": []}')
    assert "that no run wrote" in job.mistakes(MAPPING, PROTOCOL, P=PEOPLE)
    assert mine.read_text() == '{"format": 1, "steps": []}'
    assert [path for path in job.out.rglob("*") if path.is_file()] == [mine]


@pytest.mark.slow
def test_files_put_into_a_runs_folder_outlive_later_runs(job):
    assert job.run(MAPPING, PROTOCOL, P=PEOPLE)
    names = ["audit/sign-off.txt", "snapshot/P/notes.txt", "snapshot/OLD.dat", "notes.txt", "load.txt.previous"]
    mine = [put(job.out / name) for name in names]
    assert job.run(MAPPING)
    assert all(path.read_text() == "mine" for path in mine)
    job.mistakes(MAPPING.replace("NAME: NAME", "NAME: NOPE"))
    assert job.run(MAPPING)
    assert [path.read_bytes() for path in job.out.rglob("*") if path.is_file()].count(b"mine") == len(mine)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["load.txt", "rejects.csv", "report.html", "differences.csv", "run.json"])
@pytest.mark.parametrize("after_a_mistake", [False, True])
def test_a_file_that_someone_changed_is_kept(job, name, after_a_mistake, caplog):
    assert job.run(MAPPING, PROTOCOL, P=PEOPLE)
    put(job.out / name, "my remarks")
    if after_a_mistake:
        job.mistakes(MAPPING.replace("NAME: NAME", "NAME: NOPE"))
    assert job.run(MAPPING)
    [kept] = files_holding(job.out, "my remarks")
    assert f"is kept as {kept}" in caplog.text
    assert job.lines() == ["01Ana", "03Eva"]


def test_a_part_of_a_split_target_takes_nobodys_name(job):
    mine = put(job.out / "load-002.txt")
    result = job.run(MAPPING.replace("load.txt}", "load.txt, split: {records: 1}}"), PROTOCOL, P=PEOPLE)
    assert "load-002.txt is a file that no run wrote" in result.problems[0]
    assert mine.read_text() == "mine"
    assert not (job.out / "load-001.txt").exists()


@pytest.mark.slow
def test_a_new_run_leaves_nothing_of_the_earlier_one(job):
    write_dump(job)
    both = DUMP.replace("sources:", "sources:\n  Q: {file: P.csv}").replace("load.txt", "load.csv")
    assert job.run(both, PROTOCOL, P=PEOPLE)
    assert job.run(MAPPING.replace("P:", "S:").replace("from: P", "from: S"))
    fresh = migrate.run(job.folder / "mapping.yaml", job.folder / "fresh").folder
    assert {path.relative_to(job.out) for path in job.out.rglob("*")} == {
        path.relative_to(fresh) for path in fresh.rglob("*")
    }


@pytest.mark.skipif(os.name != "posix", reason="needs mode bits")
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
@pytest.mark.parametrize("mapping", [MAPPING, DUMP])
def test_nothing_is_more_readable_than_the_source(job, mode, mapping):
    write_dump(job)
    for path in job.write("P.csv", PEOPLE), job.folder / "P.dat":
        path.chmod(mode)
    before = os.umask(0o022)
    try:
        assert job.run(mapping, PROTOCOL)
    finally:
        os.umask(before)
    files = [path for path in job.out.rglob("*") if path.is_file() and path.name not in (".lock", "written.json")]
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {mode}


@pytest.mark.skipif(os.name != "posix", reason="needs mode bits")
def test_a_closed_folder_around_the_source_counts(job):
    put(job.folder / "vault/P.csv", PEOPLE).parent.chmod(0o700)
    assert job.run(MAPPING.replace("P.csv", "vault/P.csv"), PROTOCOL)
    assert not any((job.out / name).stat().st_mode & 0o077 for name in ("snapshot", "audit", "rejects.csv", "load.txt"))


@pytest.mark.skipif(os.name != "posix", reason="needs mode bits")
def test_the_copy_of_a_frame_is_its_owners_alone(job):
    assert job.run(MAPPING, PROTOCOL, P={"ID": [1], "NAME": ["Ana"]})
    assert not (job.out / "snapshot/P/part-00000.arrow").stat().st_mode & 0o077


@pytest.mark.parametrize("mapping", [MAPPING, DUMP])
def test_an_ignored_column_reaches_no_file(job, mapping):
    write_dump(job)
    assert job.run(mapping.replace("key: ID", "key: ID, ignore: CARD"), PROTOCOL, P=PEOPLE + "4,Rui,4111-0004,x\n")
    assert files_holding(job.out, "Bartolomeu")
    assert files_holding(job.out, "4111-000") == []
    assert [each.name for each in migrate.trace(job.out, 1).traces[0].top.outcomes] == ["ID", "NAME"]


@pytest.mark.parametrize(("ignored", "user"), [("NAME", "R.NAME"), ("ID", "R.ID")])
def test_a_rule_cannot_read_an_ignored_column(job, ignored, user):
    mistakes = job.mistakes(MAPPING.replace("key: ID", f"ignore: {ignored}"), PROTOCOL, P=PEOPLE)
    assert f"{ignored} is in `ignore`, and is needed by {user}" in mistakes


@pytest.mark.parametrize(
    "spelling",
    [
        "connection: 'jdbc:as400://H;user=ME;password=Zebra''42'",
        'connection: "jdbc:as400://H;user=ME;\\\n      PASS\\\n      WORD=Zebra"',
        'connection: "odbc:DSN=H;\\x50WD={Zebra;42}"',
        "connection: |\n      odbc:DSN=H;\n      PWD=Zebra",
        "connection: jdbc:as400://H;user=ME;\n      password=Zebra",
        "<<: {connection: 'jdbc:as400://OLD;password=Zebra'}\n    connection: jdbc:as400://H",
        "connection: jdbc:as400://H  # sign on as ME/Zebra",
        "# connection: jdbc:as400://H;password=\n    #   Zebra\n    unique: true",
        "connection: *host",
    ],
)
def test_no_spelling_of_a_password_is_kept(job, spelling):
    mapping = MAPPING.replace("{file: P.csv, key: ID}", f"\n    key: ID\n    {spelling}")
    mapping = "parameters: {host: &host 'jdbc:as400://H;password=Zebra'}" + mapping if "*" in spelling else mapping
    assert job.run(mapping, PROTOCOL, P={"ID": [1], "NAME": ["Ana"]})
    assert files_holding(job.out, "Zebra") == []
    assert migrate.verify(job.out) and migrate.trace(job.out, 1)


@pytest.mark.parametrize("end", ["", "\r\n"])
def test_rejected_rows_outlive_their_dump(job, end):
    write_dump(job, end=end)
    assert job.run(DUMP, PROTOCOL)
    write_dump(job, ROWS[2:])
    migrate.export(job.out, job.folder / "repair.dat", rejected="P")
    assert (job.folder / "repair.dat").read_bytes().decode("cp037") == f"02Bartolomeu4111-0002{end}"
    migrate.export(job.out, job.folder / "repair.csv", rejected="P")
    [row] = read_csv(job.folder / "repair.csv")
    assert (row["NAME"], row["REJECT_ROW"]) == ("Bartolomeu", "2")
    rejected, written = migrate.trace(job.out, 2), migrate.trace(job.out, 1)
    assert rejected and rejected.traces[0].top.outcomes[1].value == "'Bartolomeu'"
    assert "The run kept only its rejected rows" in written.problems[0]


def test_a_lost_dump_with_no_rejects_exports_no_rows(job):
    write_dump(job, ROWS[:1])
    assert job.run(DUMP, PROTOCOL)
    (job.folder / "P.dat").unlink()
    assert migrate.export(job.out, job.folder / "repair.csv", rejected="P").written == 0


def test_what_is_passed_over_is_in_the_record_and_the_report(job):
    write_dump(job)
    (job.folder / "P.dat").write_bytes(bytes(7) + (job.folder / "P.dat").read_bytes())
    assert job.run(DUMP.replace("key: ID", "key: ID, skip_start: 7"), PROTOCOL)
    account = json.loads((job.out / "run.json").read_text())["sources"]["P"]["account"]
    assert (account["size"], account["rows"], [each["count"] for each in account["passed_over"]]) == (70, 63, [7])
    assert "70 bytes = 63 in rows + 7 passed over" in (job.out / "report.html").read_text()


def test_a_file_of_no_bytes_needs_expect(job):
    write_dump(job, [])
    assert "P.dat: is empty" in job.mistakes(DUMP, PROTOCOL)
    assert job.run(DUMP.replace("key: ID", "key: ID, expect: 0+"))


@pytest.mark.parametrize("name", ["load.xls", "load.JSON", "load.db", "load.csv.gz"])
def test_a_suffix_does_not_lie(job, name):
    assert "add `format: fixed`" in job.mistakes(MAPPING.replace("load.txt", name), PROTOCOL, P=PEOPLE)
    assert job.run(MAPPING.replace("load.txt", f"{name}, format: fixed"))


@pytest.mark.slow
@pytest.mark.parametrize("workers", [1, 2])
def test_null_text_reaches_tables_as_null(job, workers):
    import pyarrow.parquet as pq

    fields = [f"T{n}" for n in range(9)]
    protocol = f"records: {{H: {{A: char(1), B: char(1)}}, R: {{{', '.join(f'{f}: varchar(3)' for f in fields)}}}}}"
    mapping = f"""
        sources: {{P: {{key: ID}}}}
        targets:
          one: {{protocol: protocol.yaml, file: "{{record}}.parquet"}}
        header: [{{record: H, fields: {{A: "nullif('', '')", B: {{value: ''}}}}}}]
        from: P
        records: [{{record: R, fields: {{{", ".join(f"{f}: {'NAME' if f == 'T8' else 'ID'}" for f in fields)}}}}}]
    """
    names = [None, "", "Ana", None]
    assert job.run(mapping, protocol, {"workers": workers}, P={"ID": [1, 2, 3, 4], "NAME": pa.array(names)})
    table = pq.read_table(job.out / "R.parquet").to_pydict()
    assert (table["T8"], table["T0"]) == (names, ["1", "2", "3", "4"])
    assert pq.read_table(job.out / "H.parquet").to_pylist() == [{"A": None, "B": ""}]
    assert migrate.verify(job.out)
    assert job.run(mapping.replace("parquet", "csv"), P={"ID": [1, 2], "NAME": names[:2]})
    assert [line[-3:] for line in job.lines("R.csv")[1:]] == ['1",', ',""']
