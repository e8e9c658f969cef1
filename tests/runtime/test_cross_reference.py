import subprocess
import sys
from datetime import date
from decimal import Decimal

import pytest

import migrate

PROTOCOL = "encoding: utf-8\nrecords: {R: {NEW: digits(4), NAME: char(5)}}"
MAPPING = """
sources:
  KEYS: {file: keys.csv, keys_for: A, first_key: 100}
  A: {file: A.csv, key: ID}
target: {protocol: protocol.yaml, file: load.txt}
max_rejects: 1
from: A
records: [{record: R, fields: {NEW: "lookup(KEYS.NEW_KEY, ID)", NAME: NAME}}]
"""


def run(job, *rows, mapping=MAPPING, **options):
    return job.run(mapping, PROTOCOL, options, A="".join(f"{row}\n" for row in ["ID,NAME", *rows]))


def kept(job):
    return (job.folder / "keys.csv").read_text(encoding="utf-8-sig").replace('"', "").splitlines()


@pytest.mark.slow
def test_keys_hold_through_new_gone_rejected_and_returning_rows(job):
    assert run(job, "05,e", "03,c", "09,far too long")
    assert job.lines() == ["0100c", "0101e"]
    assert all("keys.csv did not exist" in (job.out / name).read_text() for name in ("run.json", "report.html"))
    assert run(job, "01,a", "05,e")
    assert job.lines() == ["0103a", "0101e"]
    assert not run(job, "02,too long", "04,too long")
    assert run(job, "00,z", "07,g", limit=1)
    result = run(job, "09,i", "03,c", "02,b", "07,g")
    assert job.lines() == ["0104b", "0100c", "0107g", "0102i"]
    assert kept(job) == ["ID,NEW_KEY", "03,100", "05,101", "09,102", "01,103", "02,104", "04,105", "00,106", "07,107"]
    assert job.ledger()["KEYS"] == (8,) and result.sources["KEYS"].facts["keys_added"] == 0


@pytest.mark.slow
def test_a_lower_first_key_reuses_none_and_a_higher_one_jumps(job):
    assert run(job, "1,a") and run(job, "2,b", mapping=MAPPING.replace("100", "1"))
    assert run(job, "3,c", mapping=MAPPING.replace("100", "500"))
    assert kept(job)[1:] == ["1,100", "2,101", "3,500"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "keys",
    [
        ["", " 7", "7", "07", 'a"b', "a,b", "a;b", "=1", "é", "É", "NULL", "two\nlines", "1E+5"],
        [-1, 0, 9, 10, 10**17],
        [Decimal("-0.50"), Decimal("1.05"), Decimal("1.50"), Decimal("10.00"), Decimal("100.00")],
        [date(1999, 12, 31), date(2000, 1, 1)],
    ],
)
def test_any_key_is_found_again(job, keys):
    seen = []
    for some in keys[1:], keys, keys:
        assert job.run(MAPPING, PROTOCOL, A={"ID": [*some, None], "NAME": [str(keys.index(k)) for k in some] + [""]})
        seen.append(set(job.lines()))
        assert job.ledger()["A"] == (len(some) + 1, len(some), 0, 1)
    assert seen[0] < seen[1] == seen[2] and job.ledger()["KEYS"] == (len(keys),)


@pytest.mark.slow
def test_a_key_of_two_columns_from_a_query_and_a_query_over_the_keys(job):
    mapping = """
        sources:
          JOINED: {query: "select NEW_KEY, NAME from LIVE join KEYS on LIVE.ID = KEYS.ID and LIVE.CO = KEYS.CO"}
          KEYS: {file: "keys-{site}.csv", keys_for: live}
          LIVE: {query: "select * from A where NAME <> 'gone'", key: [CO, ID]}
          A: {file: A.csv}
        parameters: {site: north}
        target: {protocol: protocol.yaml, file: load.txt}
        from: JOINED
        records: [{record: R, fields: {NEW: NEW_KEY, NAME: NAME}}]
    """
    assert job.run(mapping, PROTOCOL, A="CO,ID,NAME\n2,1,c\n1,1,gone\n1,2,b\n")
    assert job.lines() == ["0001b", "0002c"]
    assert (job.folder / "keys-north.csv").read_text() == 'CO,ID,NEW_KEY\n"1","2",1\n"2","1",2\n'


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_that_people_saved_keeps_its_keys_and_their_notes(job, encoding):
    (job.folder / "keys.csv").write_text("Note;new_key;id\r\nvérifié;0007;005\r\n\r\n;3;1\r\n", encoding=encoding)
    mapping = MAPPING.replace("100", "1, encoding: windows-1252" if encoding == "cp1252" else "1")
    for _ in range(2):
        assert job.run(mapping, PROTOCOL, A={"ID": [1, 2, 5], "NAME": ["a", "b", "e"]})
    assert job.lines() == ["0003a", "0008b", "0007e"]
    assert kept(job) == ["id,new_key,Note", "1,3,", "005,7,vérifié", "2,8,"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("ID,NEW_KEY\n1,100\n", "has the key '1' where the source has '001', as if a spreadsheet"),
        ("ID,NEW_KEY\n1.23457E+11,100\n", "has the key '1.23457E+11', as if a spreadsheet"),
        ("ID,NEW_KEY\n001,100\n002,100\n", "gives the new key 100 to both 001 and 002"),
        ("ID,NEW_KEY\n001,100\n001,101\n", "has more than one line for key 001"),
        ("ID,NEW_KEY\n001,\n", "gives key 001 the new key '', which is not a whole number"),
        ("ID,NEW_KEY\n001,100\n=======\n", "line 3: ======= has 1 cell, not 2"),
        ("ID,NEW_KEY\n7,999999999999999999\n", "has run out of new keys"),
    ],
)
def test_a_damaged_file_fails_the_run_and_stays_as_it_is(job, content, message):
    job.write("keys.csv", content)
    result = run(job, "001,a")
    assert not result and message in result.problems[0] and "keys.csv" in result.problems[0]
    assert (job.folder / "keys.csv").read_text() == content


@pytest.mark.slow
@pytest.mark.parametrize(
    ("left", "message"),
    [
        ("1,100\n2,101\n", "has lost 1 line, though it held 3 keys up to 102"),
        ("1,100\n3,102\n", "has lost 1 line,"),
        ("", "has lost 3 lines"),
        ("1,100\n2,101\n3,10", "has no line with the new key 102"),
        ("1,100\n2,101\n8,900\n", "has lost 1 line,"),
    ],
)
def test_lost_lines_fail_every_run_until_the_file_is_restored(job, left, message):
    assert run(job, "1,a", "2,b", "3,c")
    whole = (job.folder / "keys.csv").read_text()
    job.write("keys.csv", f"ID,NEW_KEY\n{left}")
    for _ in range(2):
        result = run(job, "4,d")
        assert not result and message in result.problems[0] and "delete keys.csv.tally" in result.problems[0]
        assert (job.folder / "keys.csv").read_text() == f"ID,NEW_KEY\n{left}"
    job.write("keys.csv", whole)
    assert run(job, "4,d") and job.lines() == ["0103d"]


@pytest.mark.slow
def test_a_deleted_file_is_a_first_run_only_once_its_tally_is_deleted_too(job):
    assert run(job, "1,a")
    (job.folder / "keys.csv").unlink()
    assert "keys.csv: is gone, though it held 1 key up to 100" in job.mistakes(MAPPING, A="ID,NAME\n2,b\n")
    assert not migrate.check(job.folder / "mapping.yaml")
    (job.folder / "keys.csv.tally").unlink()
    job.out = job.folder / "another"
    assert run(job, "2,b") and job.lines() == ["0100b"]


@pytest.mark.parametrize("tally", [None, '{"keys": 1, "highest": 100}\r\n'])
def test_a_missing_or_older_tally_catches_up_though_no_key_is_added(job, tally):
    job.write("keys.csv", "ID,NEW_KEY\n7,5\n1,100\n2,101\n")
    if tally:
        job.write("keys.csv.tally", tally)
    assert run(job, "1,a")
    assert (job.folder / "keys.csv.tally").read_text() == '{"keys":3,"highest":101}\n'


@pytest.mark.parametrize("tally", ["", '<<<<<<< ours\n{"keys": 1, "highest": 100}', '{"keys": 1}'])
def test_a_damaged_tally_is_not_passed_over(job, tally):
    job.write("keys.csv.tally", tally)
    assert "keys.csv.tally: cannot be read" in job.mistakes(MAPPING, PROTOCOL, A="ID,NAME\n1,a\n")


@pytest.mark.parametrize("content", ["", "OTHER,NEW_KEY\n1,100\n"])
def test_an_emptied_or_foreign_file_is_not_taken_for_a_first_run(job, content):
    job.write("keys.csv", content)
    assert "keys.csv" in job.mistakes(MAPPING, PROTOCOL, A="ID,NAME\n1,a\n")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("keys_for: A", "keys_for: AA", "unknown source AA"),
        ("keys_for: A", "keys_for: KEYS", "gives keys for a source that needs those keys"),
        ("keys_for: A, ", "", "`first_key` needs `keys_for`"),
        (", key: ID", "", "A has no key to give new keys for"),
        ("file: keys.csv", "file: keys.xlsx", "needs a `file` that ends in .csv"),
        ("file: keys.csv", "file: nowhere/keys.csv", "there is no folder"),
        ("file: keys.csv", "file: keys.csv, key: ID", "`key` does not apply"),
        ("file: keys.csv", "file: out/snapshot/keys.csv", "each run empties the folder"),
        ("file: keys.csv", "file: out/rejects.csv", "would overwrite its own input"),
    ],
)
def test_mistakes(job, old, new, message):
    (job.out / "snapshot").mkdir(parents=True)
    assert job.mistakes(MAPPING.replace(old, new), PROTOCOL, A="ID,NAME\n1,a\n").count(message) == 1
    assert not list(job.folder.rglob("keys.*"))


@pytest.mark.slow
def test_runs_at_the_same_time_share_the_file(job):
    job.write("protocol.yaml", PROTOCOL)
    job.write("mapping.yaml", MAPPING.replace("A.csv", '"{name}.csv"') + "parameters: {name: a}\n")
    for name in "ab":
        job.write(f"{name}.csv", "ID,NAME\n" + "".join(f"{name}{n},{name}\n" for n in range(3000)))
    command = [sys.executable, "-m", "migrate", "run", "mapping.yaml"]
    runs = [subprocess.Popen([*command, "--out", n, "--set", f"name={n}"], cwd=job.folder) for n in "ab"]
    assert [each.wait() for each in runs] == [0, 0]
    written = [line[:4] for name in "ab" for line in (job.folder / name / "load.txt").read_text().splitlines()]
    assert len(set(written)) == len(kept(job)) - 1 == 6000


@pytest.mark.slow
@pytest.mark.parametrize("change", ["older", "gone", "given to another"])
def test_a_file_that_went_back_with_its_tally_stops_every_run(job, change):
    assert run(job, "2,b")
    files = [job.folder / "keys.csv", job.folder / "keys.csv.tally"]
    older = [path.read_bytes() for path in files]
    assert run(job, "2,b", "3,c")
    latest = [path.read_bytes() for path in files]
    for path, content in zip(files, older, strict=True):
        path.unlink() if change == "gone" else path.write_bytes(content)
    if change == "given to another":
        job.write("A.csv", "ID,NAME\n1,a\n2,b\n")
        assert migrate.run(job.folder / "mapping.yaml", job.folder / "elsewhere")
    for _ in range(2):
        assert "the last run in this folder, which gave key" in run(job, "1,a", "2,b", "3,c").problems[0]
    for path, content in zip(files, latest, strict=True):
        path.write_bytes(content)
    assert run(job, "1,a", "2,b", "3,c")
    assert job.lines() == ["0102a", "0100b", "0101c"]


@pytest.mark.slow
def test_an_old_key_may_be_corrected_by_hand(job):
    assert run(job, "A,a")
    job.write("keys.csv", "ID,NEW_KEY\nB,100\n")
    assert run(job, "B,a")
    assert job.lines() == ["0100a"]
