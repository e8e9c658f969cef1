"""A sensitive value is sought in every file and all output, and may be only in the load and in snapshot/."""

import io
import json
import zipfile
from contextlib import suppress
from decimal import Decimal

import pyarrow as pa
import pytest

import migrate
from migrate.layout.columns import Column, Schema
from migrate.mapping.dialect import parse
from migrate.mapping.sensitive_queries import sensitive_in_query
from tests.support.pages import run_page

SECRET = "7391"  # in every sensitive value, and in nothing else


def spellings(secret):
    stored = [secret.encode(encoding) for encoding in ("ascii", "cp037", "utf-16-le")]
    return [*stored, *(each.hex(*gap).upper().encode() for each in stored[:2] for gap in ((), (" ",)))]


def contents(path):
    yield (data := path.read_bytes())
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as book:
            yield from map(book.read, book.namelist())
    with suppress(pa.ArrowInvalid):
        for row in pa.ipc.open_file(io.BytesIO(data)).read_all().to_pylist():
            yield from (value if isinstance(value, bytes) else str(value).encode() for value in row.values())


def holders(folder):
    """The top-level names under which a secret lies."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    wanted = [each for digit in "0123456789X" for each in spellings(f"Q{SECRET}{digit}")]
    found = [path for path in files if any(each in data for data in contents(path) for each in wanted)]
    return {path.relative_to(folder).parts[0] for path in found}


@pytest.fixture
def command(cli, tmp_path, monkeypatch):
    """Fails if the output holds a secret."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        done = cli(*arguments, env={"COLUMNS": "300"})
        said = done.stdout + done.stderr
        assert not any(each in said.encode() for each in spellings(f"Q{SECRET}")), said
        return said

    return run


PERSON = "name: PERSON\nfields: {SSN: char(7), NAME: char(8), CARD: char(9), PIN: zoned(6)}\n"
PEOPLE = [
    ("Q739101", "ANA", "Q739111", "123456"),
    ("Q739102", "BO", "Q73912345", "123456"),  # too long
    ("Q739103", "CY", "Q739131", "Q7391X"),  # damaged
    ("Q739104", "DI", "Q739141", "123456"),  # no such bank
    ("Q739105", "TEST", "Q739151", "123456"),
    ("Q739106", "EVE", "Q739111", "123456"),
    ("Q739106", "EVA", "Q739111", "123456"),
]
PROTOCOL = """
    records:
      PER: {T: {type: char(1), value: P}, ID: char(7), NAME: char(8), CARD: char(7), BANK: char(4),
            PIN: digits(6), NEW: digits(3)}
      POL: {T: {type: char(1), value: L}, HOLDER: char(7), NO: digits(2), NOTE: char(8), PART: char(7)}
"""
MAPPING = """
    sources:
      PERSON: {file: person.dat, layout: person.yaml, ccsid: 37, key: [SSN], sensitive: [SSN, CARD, PIN]}
      POLICY: {file: policy.csv, key: [NO], footer: 0}
      BANKS: {file: banks.csv, key: [CARD]}
      NOTES: {query: "select SSN as WHO, concat(CARD, 'n') as NOTE from PERSON where NAME <> 'EVA'", key: [WHO]}
      KEYS: {file: keys/keys.csv, keys_for: PERSON}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 100%
    from: PERSON
    let: {SHORT: trim(CARD)}
    checks: {has a card: "SHORT <> ''"}
    records:
      - record: PER
        fields:
          ID: SSN
          NAME: NAME
          CARD: SHORT
          BANK: lookup(BANKS.BANK, left(SHORT, 7))
          PIN: PIN
          NEW: lookup(KEYS.NEW_KEY, SSN)
      - from: POLICY
        match: {HOLDER: SSN}
        records:
          - record: POL
            each: PART in [PERSON.CARD]
            fields: {HOLDER: HOLDER, NO: POLICY.NO, NOTE: "left(lookup(NOTES.NOTE, HOLDER), 8)", PART: "left(PART, 7)"}
"""


def write_people(folder, people):
    (folder / "person.dat").write_bytes("".join(f"{a}{b:8}{c:9}{d}" for a, b, c, d in people).encode("cp037"))


@pytest.fixture
def project(job):
    (job.folder / "keys").mkdir()
    write_people(job.folder, PEOPLE)
    job.write("person.yaml", PERSON)
    job.write("policy.csv", "NO,HOLDER\n1,Q739101\n2,Q739199\n3,Q739101,x\n4,Q739102\n5,Q739101\n")
    job.write("banks.csv", "CARD,BANK\nQ739111,ONE\nQ739123,TWO\nQ739131,ONE\nQ739151,ONE\n")
    job.write("protocol.yaml", PROTOCOL)
    job.write("mapping.yaml", MAPPING)
    return job


@pytest.mark.slow
def test_a_value_is_only_in_the_load_and_the_private_copy(project, command):
    folder, options = project.folder, ["--layout", "person.yaml", "--ccsid", 37]
    options += ["--sensitive", "SSN", "--sensitive", "card", "--sensitive", "PIN"]
    assert "TEST" in command("profile", "person.dat", "--out", "profile", "--duplicates", *options)
    assert holders(folder / "profile") == set()
    assert "****" in command("export", "person.dat", "--to", "export/person.csv", *options)
    assert holders(folder / "export") == {"person.csv"}

    assert "Succeeded" in command("run", "mapping.yaml", "--out", "out")
    assert project.lines()[:2] == ["PQ739101ANA     Q739111ONE 123456001", "LQ73910101Q739111nQ739111"]
    assert holders(folder / "out") == {"load.txt", "snapshot"}
    assert [(line["key"], line["value"]) for line in project.rejects() if line["field"] == "CARD"] == [
        ("row 2", "****")
    ]
    assert migrate.verify(folder / "out")

    for place in "out", "mapping.yaml":
        assert "P*******ANA     *******" in command("trace", place, "Q739101")
        assert "'BO'" in command("trace", place, "row 2")
        assert "No row has" in command("trace", place, "Q739177")
        for row in 3, 4, 6:
            assert "rejected" in command("trace", place, "--row", row)
        for row in 2, 3:
            assert "rejected" in command("trace", place, "--row", row, "--source", "POLICY")
        assert "****" in command("sql", place, "select * from POLICY join PERSON on HOLDER = SSN")
        assert "****" in command("sql", place, "select NOTE from NOTES")
        command("sql", place, "select NAME from PERSON where cast(CARD as int) > 0")
    assert "ANA" in command("sql", "out", "select * from PER")
    assert "'ANA'" in command("trace", "out", "--line", 1)

    # The rows shift, one reject is mended, and one card changes.
    later = [("Q739100", "AL", "Q739111", "123456"), ("Q739101", "ANA", "Q739131", "123456"), *PEOPLE[1:]]
    later[3] = ("Q739103", "CY", "Q739131", "654321")
    write_people(folder, later)
    command("run", "mapping.yaml", "--out", "later")
    assert "****" in command("diff", "out", "later")
    changes = migrate.diff(folder / "out", folder / "later")
    assert changes.changed.keys == ["row 2"] and changes.added.keys == ["row 1", "row 4"]
    assert not changes.rejects_new and not changes.rejects_gone
    assert [each.keys for each in changes.rejects_fixed] == [["row 3"]]
    assert "'BO'" in command("trace", "out", "Q739102")  # its file has changed, so only the rejected rows are left

    load = folder / "out/load.txt"
    load.write_text(load.read_text().replace("PQ739101", "PQ739108").replace("LQ73910105", "XQ73910105"))
    assert "****" in command("verify", "out")


@pytest.mark.slow
def test_a_run_from_before_the_column_was_sensitive_is_masked_in_a_diff(project, command):
    project.write("open.yaml", MAPPING.replace(", sensitive: [SSN, CARD, PIN]", ""))
    assert migrate.run(project.folder / "open.yaml", project.folder / "open")
    assert {"rejects.csv", "run.json", "report.html", "audit"} <= holders(project.folder / "open")
    write_people(project.folder, PEOPLE[1:2])
    command("run", "mapping.yaml", "--out", "out")
    assert "row 1" in command("diff", "open", "out")


SMALL = """
    sources:
      A: {file: A.csv, key: [ID], sensitive: [%s]}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 100%%
    from: A
    records: [{record: R, fields: {X: %s}}]
"""


@pytest.mark.slow
def test_a_later_step_masks_what_it_reads(job, command):
    job.write("A.csv", "ID,V\nQ739101,Q739111\n")
    job.write("protocol.yaml", "records: {R: {X: char(7)}, S: {X: char(2), Y: char(2)}}")
    job.write("one.yaml", SMALL % ("ID, V", "V"))
    job.write(
        "two.yaml",
        """
        sources: {B: {step: one, record: R}}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 1
        from: B
        records: [{record: S, fields: {X: X, Y: ID}}]
        """,
    )
    job.write("plan.yaml", "steps: {one: {mapping: one.yaml}, two: {mapping: two.yaml}}")
    assert "Succeeded" in command("run", "plan.yaml", "--out", "out")
    assert holders(job.out / "one") == {"load.txt", "snapshot"}
    assert holders(job.out / "two") == {"snapshot"}
    assert "****" in command("trace", "out/two", "--row", 1)


@pytest.mark.slow
def test_tables_and_trailers(job, command):
    job.write("A.csv", "ID,V,N\n1,Q739111,5\n2,Q739112,6\n")
    job.write("protocol.yaml", "records: {R: {X: char(7)}}")
    job.write("mapping.yaml", (SMALL % ("V", "V")).replace("load.txt", "load.csv"))
    for _ in range(2):  # the second clears the first away
        assert "Succeeded" in command("run", "mapping.yaml", "--out", "out")
        assert holders(job.out) == {"load.csv", "snapshot"} and migrate.verify(job.out)
    assert not list(job.out.rglob("*kept*"))
    trailer = "    trailer: [{record: T, fields: {SUM: sum(R.X), N: count(R)}}]"
    result = job.run(SMALL % ("N", "N") + trailer, "records: {R: {X: digits(2)}, T: {SUM: digits(3), N: digits(1)}}")
    assert job.lines()[-1] == "0112" and result.files[0].totals == {"T.SUM": "****", "T.N": "2"}


def test_fields_over_the_same_bytes_are_masked(job, command):
    lines = ["01 A", "05 CARD PIC X(7)", "05 ALSO REDEFINES CARD PIC X(7)", "05 TOWN PIC X(4)"]
    (job.folder / "A.cpy").write_text("".join(f"       {line}.\n" for line in lines))
    (job.folder / "A.dat").write_bytes("Q739111FAROQ739112BEJA".encode("cp037"))
    assert "FARO" in command(
        "sql", "A.dat", "select * from A", "--layout", "A.cpy", "--ccsid", 37, "--sensitive", "CARD"
    )


@pytest.mark.slow
def test_duplicates_are_found_and_masked(job, command):
    names = [
        f"{a} {b}" for a in ("ANA", "RUI", "EVA", "LUIS", "INES") for b in ("SOUSA", "LIMA", "REIS", "MOTA", "PAIS")
    ]
    rows = [f"{name},Q7391{n:02}@mail.example,{n + 1} RUA NOVA" for n, name in enumerate(names)]
    job.write(
        "A.csv", "SSN,NAME,EMAIL,ADDRESS\n" + "".join(f"Q7391{n:02},{row}\n" for n, row in enumerate(rows + rows[:1]))
    )
    found = migrate.profile("A.csv", "out", duplicates=True, key=["SSN"], sensitive=["SSN", "EMAIL"]).duplicates
    assert [[member.row for member in group] for group in found.groups] == [[1, 26]]
    assert holders(job.out) == set()


def test_a_function_cannot_quote_the_value(job):
    def strict(text: str) -> str:
        raise ValueError(f"{text} is wrong")

    options = {"functions": {"strict": strict}}
    job.run(SMALL % ("V", "strict(V)"), "records: {R: {X: char(7)}}", options, A="ID,V\n1,Q739111\n")
    assert [(line["key"], line["reason"]) for line in job.rejects()] == [("1", "makes strict() fail")]


@pytest.mark.slow
def test_totals_are_masked_and_still_compared(job):
    mapping = SMALL % ("V", "%s") + "    reconcile: {pay: {source: 'cast(V as decimal(9,2))', target: R.X}}"
    protocol, rows = "records: {R: {X: digits(7:2)}}", "ID,V\n1,6543.21\n2,876543.21\n"
    result = job.run(mapping.replace("%s", "V"), protocol, A=rows)
    assert result and result.reconciliations[0].rejected == Decimal("876543.21") and migrate.verify(job.out)
    assert not job.run(mapping.replace("%s", '"cast(V as decimal(9,2)) * 0"'), protocol, A=rows)
    for name in "run.json", "report.html", "differences.csv", "run.log":
        assert "543.21" not in (job.out / name).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("ID,V\n1,Q739111\n2,Q739112\nTotal,Q739113\n", "looks like a total"),
        ("ID,V\n1,Q739111\n2,Q739112 \udce9\n", "UTF-8"),
    ],
)
def test_a_message_about_a_file_does_not_quote_it(tmp_path, command, rows, words):
    (tmp_path / "A.csv").write_text(rows, errors="surrogateescape")
    assert words in command("export", "A.csv", "--to", "B.csv", "--sensitive", "V")


@pytest.mark.parametrize(
    ("sensitive", "let", "rule"),
    [
        ("V", "lookup(B, K)", "FOUND.V"),
        ("K", "lookup(B, K)", "FOUND.N"),
        ("K", "number_of(K)", "FOUND"),
        ("K", "sum(lookup(B.N, K) * length(R.X))", "ID"),
    ],
)
def test_every_form_of_lookup_is_followed(job, command, sensitive, let, rule):
    mapping = f"""
        macros: {{"number_of(k)": "lookup(B.N, k)"}}
        sources: {{A: {{file: a.csv, key: ID}}, B: {{file: b.csv, key: K, sensitive: [{sensitive}]}}}}
        target: {{protocol: protocol.yaml, file: load.txt}}
        from: A
        let: {{FOUND: "{let}"}}
        records: [{{record: R, fields: {{X: {rule}}}}}]
    """
    key, value = ("Q739111", "a") if sensitive == "K" else ("a", "Q739111")
    tables = {"A": {"ID": [1], "K": [key]}, "B": {"K": [key], "V": [value], "N": [5]}}
    assert job.run(mapping, "records: {R: {X: char(7)}}", **tables)
    assert "****" in command("trace", job.out, "1")


def test_names_of_files_cannot_be_masked(job):
    mapping = (SMALL % ("V", "V")).replace("file: load.txt", "file: load.txt, split: {by: V}")
    assert "would show a sensitive value" in job.mistakes(mapping, "records: {R: {X: char(7)}}", A="ID,V\n1,a\n")


@pytest.mark.slow
def test_a_library_masks_the_column_in_every_table(job, command):
    (job.folder / "data").mkdir()
    job.write("data/A.csv", "SSN,N\n" + "".join(f"Q7391{n:02},{n % 3}\n" for n in range(40)))
    job.write("data/B.csv", "NO,SSN\n" + "".join(f"{n + 500},Q7391{n % 42:02}\n" for n in range(90)))
    job.write("data/C.csv", "CODE,TEXT\na,b\n")
    assert "no table has a column SNN" in command("profile", "data", "--out", "out", "--sensitive", "SNN")
    assert "1 relation" in command("profile", "data", "--out", "out", "--sensitive", "SSN")
    assert holders(job.out) == set()


@pytest.mark.parametrize(
    ("query", "outputs", "sensitive"),
    [
        ("select * from P", "ID SSN NAME", "SSN"),
        ("select ID, upper(SSN), count(SSN) from P group by all", "ID A B", "A"),
        ("select p.NAME, q.SSN as S from P p, Q q", "NAME S", ""),
        ("select HOLDER from Q join P on trim(Q.HOLDER) = P.SSN", "HOLDER", "HOLDER"),
        ("select HOLDER from Q where HOLDER in (select SSN from P)", "HOLDER", "HOLDER"),
        ("with t as (select SSN as A, ID from P) select u.A as B, ID from t u", "B ID", "B"),
        ("with t(A, B) as (select SSN, ID from P) select A from t", "A", "A"),
        ("select * from (select HOLDER as H from Q union all select SSN from P)", "H", "H"),
        ("select * from (select ID, lower(SSN) from P)", "ID lower", "lower"),
        ("select (select count(*) from P where P.SSN = Q.HOLDER) as N from Q", "N", ""),
        ("select X from P, unnest([SSN]) as t(X)", "X", "X"),
        ("select * rename (SSN as NAME2) from P", "ID NAME2 NAME", "NAME2"),
    ],
)
def test_a_column_is_followed_through_a_query(query, outputs, sensitive):
    def schema(name, columns, *masked):
        return Schema(name, tuple(Column(each, pa.string()) for each in columns.split()), sensitive=masked)

    schemas = {"P": schema("P", "ID SSN NAME", "SSN"), "Q": schema("Q", "HOLDER SSN")}
    assert sensitive_in_query(parse(query, ()), schemas, outputs.split())[0] == sensitive.split()


@pytest.mark.slow
def test_the_profiler_suggests_columns(tmp_path):
    columns = {
        "F1": (["4111111111111111", "5500 0000 0000 0004", "340000000000009"], "card numbers"),
        "F2": (["GB82 WEST 1234 5698 7654 32", "DE89370400440532013000", "n/a"], "bank accounts"),
        "F3": (["a@b.example", "", "c.d@e.example"], "e-mail addresses"),
        "F4": (["078-05-1120", "219-09-9999", "123-45-6789"], "tax or social security numbers"),
        "F5": (["+351 21 123 4567", "(212) 555-0100", "212-555-0101"], "telephone numbers"),
        "CUSNIF": (["123456789", "501964843", "999999990"], "tax or social security numbers"),
        "CUSDOB": (["0650412", "1010203", "0991231"], "dates of birth"),
        "USRPWD": (["hunter2", "abc123", "letmein"], "passwords"),
        "TRAN_CARD_NUM": (["0500024453765741", "9680294154603691", "0927987108636231"], "card numbers"),
        "CARD_CVV_CD": (["747", "567", "028"], "card security codes"),
        "CARD_ACCT_ID": (["00000000050", "00000000027", "00000000002"], None),
        "EFT_ACCOUNT_ID": (["0053581756", "0069194009", "0006465789"], "bank accounts"),
        "GOVT_ISSUED_ID": (["49368437", "506210371", "52419303"], "tax or social security numbers"),
        "PWD_CHG_DATE": (["20240101", "20240202", "20240303"], None),
        "ORDER_NO": (["4111111111111112", "4111111111111113", "4111111111111114"], None),
        "HOTEL": (["1000001", "1000002", "1000003"], None),
        "BIRTHPLACE": (["Porto", "Faro", "Braga"], None),
        "TAX_AMOUNT": (["12345.60", "23456.70", "34567.80"], None),
    }
    migrate.profile(pa.table({name: values for name, (values, _) in columns.items()}), tmp_path)
    found = json.loads((tmp_path / "profile.json").read_bytes())["looks_sensitive"]
    assert found == {name: what for name, (_, what) in columns.items() if what}


@pytest.mark.slow
def test_the_manual(tmp_path, cli):
    run_page("docs/sensitive.md", tmp_path, cli)
