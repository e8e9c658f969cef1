"""Several targets, split targets, and targets that are tables in files."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from migrate.engine.budget import Budget
from migrate.engine.output import offsets as layouter

PROTOCOL = """
encoding: utf-8
records:
  H: {T: {type: char(1), value: H}, V: char(9)}
  D: {ID: digits(2), NAME: char(5), AMOUNT: packed(5:2), DAY: {type: date(DDMMYYYY), empty: zeros}}
  K: {ID: digits(2)}
"""
TEXT = PROTOCOL.replace("packed(5:2)", "digits(5:2)")
ROWS = 'ID,NAME,AMOUNT,DAY\n1,Zoë,1.5,2020-02-29\n2,"a,b",20,\n3,too long,1,\n4,Zoë,0,\n'
DETAIL = "{record: D, to: main, fields: {ID: ID, NAME: NAME, AMOUNT: AMOUNT, DAY: DAY}}"
KEYS = "{record: K, to: keys, fields: {ID: ID}}"


def mapping(main="file: load.txt", keys="file: keys.txt", records=f"{DETAIL}, {KEYS}", more=""):
    return f"""
        sources: {{A: {{file: A.csv, key: ID}}}}
        targets:
          main: {{protocol: protocol.yaml, {main}}}
          keys: {{protocol: protocol.yaml, {keys}}}
        max_rejects: 1
        from: A
        records: [{records}]
        {more}
    """


def delivered(job):
    own = {"audit", "snapshot", ".work", ".lock", "run.json", "run.log", "rejects.csv", "report.html"}
    paths = [path.relative_to(job.out) for path in job.out.rglob("*") if path.is_file()]
    return sorted(path.as_posix() for path in paths if path.parts[0] not in own)


def test_an_entity_that_one_target_refuses_is_in_none(job):
    assert job.run(mapping(), TEXT, A=ROWS)
    assert job.lines("keys.txt") == ["01", "02", "04"] and len(job.lines()) == 3


def test_a_control_file_totals_the_records_of_another_target(job):
    control = "trailer: [{record: H, to: keys, fields: {V: \"count(D) || ' ' || sum(D.AMOUNT) || ' ' || count(*)\"}}]"
    assert job.run(mapping(records=DETAIL, more=control), TEXT, A=ROWS)
    assert job.lines("keys.txt") == ["H3 21.50 0"]


def test_a_control_file_may_be_split_by_value(job):
    control = "trailer: [{record: H, to: keys, fields: {V: \"ID % 2 || ' ' || count(D)\"}}]".replace("ID % 2", "ODD")
    keys = "file: keys.txt, split: {by: ODD}"
    assert job.run(
        mapping(keys=keys, records=DETAIL, more=control) + "    let: {ODD: 'cast(ID as int) % 2'}", TEXT, A=ROWS
    )
    assert job.lines("keys-1.txt") == ["H1 1"] and job.lines("keys-0.txt") == ["H0 2"]


@pytest.mark.slow
def test_if_one_target_fails_none_is_published(job):
    assert job.run(mapping(), TEXT, A=ROWS)
    assert not job.run(mapping(more="trailer: [{record: K, to: keys, fields: {ID: count(K) * 50}}]"), TEXT, A=ROWS)
    assert delivered(job) == []


@pytest.mark.slow
def test_if_the_second_file_cannot_take_its_name_the_first_gives_its_own_back(job, monkeypatch):
    replace = Path.replace

    def refusing(path, final):
        if Path(final).name == "keys.txt":
            assert (job.out / "load.txt").exists()
            raise PermissionError(13, "Permission denied", str(final))
        return replace(path, final)

    monkeypatch.setattr(Path, "replace", refusing)
    assert not job.run(mapping(), TEXT, A=ROWS) and delivered(job) == []
    monkeypatch.undo()
    assert job.run(mapping(), TEXT, {"resume": True}, A=ROWS) and delivered(job) == ["keys.txt", "load.txt"]
    assert job.lines("keys.txt") == ["01", "02", "04"]


def test_csv_and_parquet_have_the_checks_and_ledger_of_a_load_file(job):
    records = f"{DETAIL}, {DETAIL.replace('main', 'keys')}, {KEYS}"
    assert job.run(mapping("file: load.parquet", "file: 'csv/{record}.csv'", records), PROTOCOL, A=ROWS)
    assert delivered(job) == ["csv/D.csv", "csv/K.csv", "load.parquet"] and job.ledger() == {"A": (4, 3, 0, 1)}
    assert job.lines("csv/D.csv") == [
        "ID,NAME,AMOUNT,DAY",
        '1,"Zoë",1.50,2020-02-29',
        '2,"a,b",20.00,',
        '4,"Zoë",0.00,',
    ]
    assert pq.read_table(job.out / "load.parquet").to_pydict() == {
        "ID": [1, 2, 4],
        "NAME": ["Zoë", "a,b", "Zoë"],
        "AMOUNT": [Decimal("1.50"), 20, 0],
        "DAY": [date(2020, 2, 29), None, None],
    }


@pytest.mark.slow
def test_tables_do_not_depend_on_workers_or_partitions(job, monkeypatch):
    rows = "ID,NAME,AMOUNT,DAY\n" + "".join(f"{n:02},n{n % 3},{n},\n" for n in range(99))
    header = "header: [{record: H, to: main, fields: {V: sum(D.AMOUNT)}}]"
    text, sums = mapping("file: load.parquet, split: {records: 40}", "file: keys.csv", more=header), []
    for workers, size in (1, 1000), (3, 7):
        monkeypatch.setattr(Budget, "entities_per_partition", lambda *_, size=size: size)
        sums.append(job.run(text, PROTOCOL, {"workers": workers}, A=rows).checksums)
    assert sums[0] == sums[1] and len(delivered(job)) == 7
    assert pq.read_table(job.out / "load-001-H.parquet")["V"].to_pylist() == ["741.00"]


def test_empty_tables_have_their_columns(job):
    assert job.run(mapping("file: load.parquet", "file: keys.csv"), PROTOCOL, A="ID,NAME,AMOUNT,DAY\n")
    assert job.lines("keys.csv") == ["ID"] and pq.read_table(job.out / "load.parquet").shape == (0, 4)


@pytest.mark.parametrize(("positive", "sign"), [("F", "f"), ("C", "c")])
def test_ebcdic_with_groups_and_blocks(job, positive, sign):
    protocol = f"""
        ccsid: 37
        positive: {positive}
        newline: none
        length: 4
        block: {{records: 4, fill: "9"}}
        records:
          D: {{T: {{type: char(1), value: D}}, V: zoned(2)}}
          E: {{T: {{type: char(1), value: E}}, V: packed(3)}}
    """
    text = """
        sources: {A: {file: a.csv}}
        target: {protocol: protocol.yaml, file: load.dat}
        group: {by: N > 0, trailer: [{record: E, fields: {V: sum(D.V)}}]}
        from: A
        records: [{record: D, fields: {V: N}}]
    """
    assert job.run(text, protocol, A={"N": [99, -12, 25]})
    lines = ["c4f1d240", "c5012d40", f"c4f2{sign}540", f"c4f9{sign}940", f"c5124{sign}40", *["f9f9f9f9"] * 3]
    assert (job.out / "load.dat").read_bytes().hex() == "".join(lines)


@pytest.mark.slow
def test_a_split_files_header_reads_the_value_and_a_later_run_leaves_no_old_part(job):
    header = "header: [{record: H, to: main, fields: {V: 'upper(left(NAME, 1))'}}]"
    text = mapping("file: '{value}/load.txt', split: {by: 'upper(left(NAME, 1))', records: 2}", more=header)
    assert job.run(text, TEXT, A=ROWS)
    assert delivered(job) == ["A/load-001.txt", "Z/load-001.txt", "Z/load-002.txt", "keys.txt"]
    assert job.lines("Z/load-002.txt")[0] == "HZ"
    assert job.run(text, TEXT, {"limit": 1}, A=ROWS) and delivered(job) == ["Z/load-001.txt", "keys.txt"]


@pytest.mark.parametrize("value", ["../x", "a/b", "", ".x", "a:b", "x" * 101, "x\t"])
def test_a_value_that_cannot_name_a_file_rejects_its_entity(job, value):
    rows = {"ID": [1, 2], "BY": ["ok", value]}
    assert job.run(mapping(keys="file: k.txt, split: {by: A.BY}", records=KEYS), TEXT, A=rows)
    assert delivered(job) == ["k-ok.txt", "load.txt"]
    assert [line["reason"] for line in job.rejects()] == ["cannot be part of a file's name"]


@pytest.mark.parametrize(
    ("keys", "values", "message"),
    [
        ("file: '{value}', split: {by: V}", ["rejects.csv"], "keeps a file of its own as rejects.csv"),
        ("file: '{value}/k.txt', split: {by: V}", ["audit"], "keeps a file of its own as audit"),
        ("file: '{value}.txt', split: {by: V}", ["LOAD"], "the file load.txt clashes with another"),
        ("file: '{value}.yaml', format: fixed, split: {by: V}", ["mapping"], "an input of this mapping"),
        ("file: k.txt, split: {by: V}", ["a", "A"], "makes two files called k-A.txt"),
        ("file: k.txt, split: {by: V}", ["a", "b", "c", "d"], "makes more than 3 files"),
        ("file: k.txt, split: {size: 2}", ["a"], "entity 0 alone makes a file of 1 records and 3 bytes"),
    ],
)
def test_a_split_that_cannot_be_made_fails_the_run(job, monkeypatch, keys, values, message):
    monkeypatch.setattr(layouter, "MAX_FILES", 3)
    job.out = job.folder
    result = job.run(mapping(keys=keys, records=KEYS), TEXT, A={"ID": range(len(values)), "V": values})
    assert not result and message in result.problems[0]
    assert delivered(job) == ["mapping.yaml", "protocol.yaml"] and "targets" in (job.out / "mapping.yaml").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"records": KEYS.replace("to: keys, ", "")}, "Add `to: main` or `to: keys`"),
        ({"records": KEYS.replace("keys", "kees")}, "unknown target kees"),
        ({"keys": "file: LOAD.txt"}, "as another target does"),
        ({"keys": "file: load.txt/keys.txt"}, "clashes with another"),
        ({"main": "file: K.csv", "keys": "file: '{record}.csv'"}, "the file k.csv clashes with another"),
        ({"keys": "file: '{record}/run.csv'", "main": "file: run.log"}, "keeps a file of its own"),
        ({"keys": "file: ../keys.txt"}, "inside the run's folder"),
        ({"keys": "file: 'k{part}.txt'"}, "nothing that the target is split by"),
        ({"keys": "file: k.txt, split: {}"}, "`split` needs `by`, `records` or `size`"),
    ],
)
def test_mistakes(job, options, message):
    assert message in job.mistakes(mapping(**options), TEXT, A=ROWS)


def test_a_run_does_not_clear_away_an_earlier_file_that_it_reads(job):
    assert job.run(mapping(keys="file: keys.csv"), TEXT, A=ROWS)
    text = mapping(records=KEYS).replace("A.csv", "out/keys.csv")
    assert "would overwrite its own input" in job.mistakes(text, TEXT)
    assert [path.read_text() for path in job.out.glob("keys.csv*")] == ["ID\n1\n2\n4\n"]
