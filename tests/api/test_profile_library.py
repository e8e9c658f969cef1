import json
import random
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import migrate
from migrate.report.terminal.library import show_library
from migrate.sources.library.opening import open_library
from migrate.sources.open import argument_options
from tests.support.jobs import read_csv
from tests.support.members import dds, record


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else "\n".join([*content, ""]).encode())
    return folder


def dump(rows):
    return "".join(rows).encode("cp037")


@pytest.fixture
def library(tmp_path):
    """No values could tell which table B refers to, or that C does at all."""
    chance = random.Random(1)
    serial = dump(f"{n:03}{'AB'[n % 2]}" for n in range(1, 61))
    references = [f"{n:04}{chance.randint(1, 9):03}{chance.randint(1, 4):03}" for n in range(1, 200)]
    return write(
        tmp_path / "data",
        {
            "ONE.dat": serial,
            "TWO.dat": serial,
            "FACTS.dat": dump([*references, "0200777000"]),
            "NONE.dat": b"",
            "QDDSSRC/FIELDS.pf": [record(), dds("PARTNO", 3, "S", 0)],
            "QDDSSRC/ONE.pf": [record(), dds("K", refers="R", keywords="REFFLD(PARTNO FIELDS)"), dds("V", 1)],
            "QDDSSRC/TWO.pf": [record(), dds("L", 3, "S", 0), dds("W", 1)],
            "QDDSSRC/NONE.pf": [record(), dds("X", 1)],
            "QDDSSRC/FACTS.pf": [
                record(),
                dds("A", 4, "S", 0),
                dds("B", refers="R", keywords="REFFLD(K ONE)"),
                dds("C", 3),
            ],
            "QDDSSRC/FACTSJ.lf": [
                record(keywords="JFILE(LIB/TWO +"),
                dds(keywords="FACTS)"),
                dds(role="J", keywords="JOIN(1 2)"),
                dds(keywords="JFLD(L OTHER)"),
                dds("OTHER", keywords="RENAME(C)"),
            ],
            "QDDSSRC/FACTSL.lf": [record(keywords="PFILE(FACTS)"), dds("B", role="K")],
            "QDDSSRC/TWOL.lf": [dds(keywords="UNIQUE"), record(keywords="PFILE(TWO)"), dds("L", role="K")],
        },
    )


def test_dds_is_evidence(library, tmp_path):
    result = migrate.profile(library, tmp_path / "out", ccsid=37)

    assert result
    first, second = read_csv(tmp_path / "out/relations.csv")
    assert list(first.values())[:6] == ["FACTS", "B", "ONE", "K", "200", "1"]
    assert list(first) == ["child", "child_columns", "parent", "parent_columns", "rows", "orphans", "evidence"]
    assert "REFFLD: both are defined by FIELDS.PARTNO" in first["evidence"] and "FACTSL" in first["evidence"]
    assert list(second.values())[:6] == ["FACTS", "C", "TWO", "L", "199", "0"]
    assert "JFLD of the logical file FACTSJ" in second["evidence"]
    assert read_csv(tmp_path / "out/keys.csv")[0] == {"table": "FACTS", "columns": "A", "repeats": "0"}
    assert [(t.name, t.rows, t.keys[0].declared) for t in result.tables if t.rows] == [
        ("FACTS", 200, False),
        ("ONE", 60, False),
        ("TWO", 60, True),
    ]
    assert json.loads((tmp_path / "out/NONE/profile.json").read_text())["rows"] == 0


@pytest.mark.slow
def test_every_file_is_read_or_listed_and_a_failure_loses_nothing_else(library, tmp_path):
    others = {"notes.txt": ["Ask Ana."], "README.md": ["x"], ".hidden": b"", "old/ONE.dat": b"1", "x.json": b"{}"}
    failing = {"LOST.dat": dump("123" * 50), "BAD.dat": b"\xf1", "BAD.pf": ["no DDS"], "cut.xlsx": b"PK\x03\x04"}
    write(library, others | failing | {"towns.csv": ["ID,TOWN", "1,Évora", "2,Faro"]})

    result = migrate.profile(library, tmp_path / "out", ccsid=37)

    assert not result
    assert [table.name for table in result.tables] == ["FACTS", "NONE", "ONE", "TWO", "towns"]
    assert {str(each.place.file).rpartition("/")[2] for each in result.failures} == {"LOST.dat", "BAD.dat", "cut.xlsx"}
    listed = {path.name for paths in result.passed_over.values() for path in paths}
    unused = {"FIELDS.pf", "FACTSJ.lf", "FACTSL.lf", "TWOL.lf"}
    assert listed == {"notes.txt", "README.md", ".hidden", "old", "x.json", *unused}
    assert len(read_csv(tmp_path / "out/relations.csv")) == 2


def test_one_script_describes_several_tables(tmp_path):
    script = [
        "CREATE TABLE A (N NUMERIC(2), PRIMARY KEY (N));",
        "CREATE TABLE B (T CHAR(2));",
        "CREATE TABLE C (T INT);",
    ]
    write(tmp_path, {"ddl/all.sql": script, "data/LIB.A.dat": dump("010202"), "data/b.dat": dump("XY")})

    result = migrate.profile(tmp_path / "data", tmp_path / "out", layout=tmp_path / "ddl", ccsid=37)

    assert [(table.name, table.rows) for table in result.tables] == [("A", 3), ("b", 1)]
    assert result.tables[0].keys[0].repeats == 1
    assert result.passed_over == {"a layout without data": [tmp_path / "ddl/all.sql/C"]}


@pytest.mark.parametrize(("options", "said"), [({"key": "A"}, "about one table"), ({"column": "A"}, "about one table")])
def test_options_of_one_table_are_refused(library, tmp_path, options, said):
    with pytest.raises(migrate.MigrateError, match=said):
        migrate.profile(library, tmp_path / "out", **options)


def test_the_reports_do_not_go_among_the_data(library):
    with pytest.raises(migrate.MigrateError, match="is the folder of the data"):
        migrate.profile(library, library, ccsid=37)


def test_a_library_on_the_host(host, tmp_path):
    numbers = range(1000, 2000, 37)
    host.create("CUSMAS", {"CMCUST": "NUMERIC(5,0)"}, [(n,) for n in numbers], key=["CMCUST"])
    host.create("ORDHDR", {"OHCUSN": "CHAR(5)"}, [(f"{n:05}",) for n in [*numbers, *numbers, 7, 0]])
    host.create_view("SOME", "SELECT * FROM SALES.CUSMAS")

    result = migrate.profile(host.url, tmp_path, table="SALES.*", **host.options)

    assert [(each.child, each.parent, each.orphans) for each in result.relations] == [("ORDHDR", "CUSMAS", 1)]
    assert [str(path) for paths in result.passed_over.values() for path in paths] == ["SALES.SOME"]


def test_codes_sums_and_unused_columns(tmp_path):
    columns = {
        "CODE": [f"C{n % 30}" for n in range(300)],
        "AMOUNT": [Decimal("99999999999999999.99")] * 299 + [Decimal("0.01")],
        "EMPTY": [" "] * 300,
        "SAME": [7] * 300,
    }
    result = migrate.profile(pa.table(columns), tmp_path)

    assert [line["count"] for line in read_csv(tmp_path / "codes.csv")] == ["10"] * 30
    assert result.contents["AMOUNT"].sum == "29899999999999999997.02"
    assert [result.contents[name].is_all for name in columns] == [None, None, "empty", "constant"]


@pytest.mark.parametrize(
    ("cells", "options", "total", "left"),
    [
        (["1.234,50", "0,25", "-1"] * 4 + ["n/a"], {}, "4935.00", 1),
        (["1.234", "2.500"], {}, None, 0),
        (["1.234", "2.500"], {"decimal": "comma"}, "3734", 0),
    ],
)
def test_text_is_summed_only_if_its_decimal_mark_is_sure(tmp_path, cells, options, total, left):
    write(tmp_path, {"t.csv": ["N;V", *(f"{n};{cell}" for n, cell in enumerate(cells))]})
    contents = migrate.profile(tmp_path / "t.csv", tmp_path / "out", **options).contents["V"]
    assert (contents.sum, contents.not_summed) == (total, left)


def test_the_diagram_leads_to_each_table(library, tmp_path, open_page):
    write(library, {"<img src=x>#.csv": ["FACT_A,N", *(f"{n % 200 + 1},x" for n in range(600))]})
    migrate.profile(library, tmp_path / "out", ccsid=37)
    page = open_page(tmp_path / "out/profile.html")
    assert page.locator("img").count() == 0

    page.locator("svg a", has_text="ONE").hover()
    assert page.locator("svg a.near").count() == 2
    page.locator("svg a", has_text="<img").click()
    assert page.locator("h1").inner_text().strip() == "Profile of <img src=x>#"
    page.get_by_text("All tables").click()
    assert page.locator("h1").inner_text().strip() == "Profile of data"


def test_a_dump_with_any_suffix_needs_its_layout_and_the_remedy_works(tmp_path):
    copybook = ["       01 R.", "          05 NO PIC 9(4)."]
    folder = write(tmp_path / "data", {"PROD.BANK.ACCT.PS": dump(["0001", "0002"]), "CVACT01Y.cpy": copybook})
    with pytest.raises(migrate.MigrateError, match=r"ACCT\.PS: has no layout\. Call its layout ACCT\.pf, \.cpy"):
        migrate.profile(folder, tmp_path / "out", ccsid=37)

    (folder / "CVACT01Y.cpy").rename(folder / "ACCT.cpy")
    assert [(each.name, each.rows) for each in migrate.profile(folder, tmp_path / "out", ccsid=37).tables] == [
        ("ACCT", 2)
    ]


@pytest.mark.slow
def test_the_library_says_where_duplicates_were_found(tmp_path, capsys):
    names = ["Ana Sousa", "Rui Matos", "Eva Lind", "Luc Petit", "Tom Baker", "Ida Berg", "Ana Sousa"]
    people = [f"{n},{name},{name.replace(' ', '.').lower()}@example.org" for n, name in enumerate(names)]
    folder = write(tmp_path / "data", {"P.csv": ["ID,NAME,EMAIL", *people], "RATE.csv": ["N,RATE", "1,2.5", "2,3.5"]})
    show_library(migrate.profile(folder, tmp_path / "out", duplicates=True))

    assert "companies: P 1." in " ".join(capsys.readouterr().out.split())
    assert "Groups of duplicates" in (tmp_path / "out" / "profile.html").read_text("utf-8")


@pytest.mark.slow
def test_a_column_that_refers_to_a_sensitive_one_is_masked_too(tmp_path):
    numbers = [f"Q{n * 7919}X" for n in range(1000, 1030)]
    people = ["SSN,AGE", *(f"{number},{n % 7}" for n, number in enumerate(numbers))]
    policies = ["NO,HOLDER,KIND", *(f"{n},{numbers[n % 30]},OPEN{n % 2}" for n in range(120))]
    folder = write(tmp_path / "data", {"PERSON.csv": people, "POLICY.csv": policies})
    migrate.profile(folder, tmp_path / "out", sensitive="SSN")

    shown = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*.*"))
    assert b"OPEN1" in shown and not any(number.encode() in shown for number in numbers)


def test_the_layout_of_a_parquet_file_is_listed_as_passed_over(tmp_path):
    folder = write(tmp_path / "data", {"T.yaml": ["fields: {ID: digits(3)}"]})
    pq.write_table(pa.table({"ID": [1, 2]}), folder / "T.parquet")

    with open_library(argument_options(folder)) as library:
        assert list(library.passed_over.values()) == [[folder / "T.yaml"]]
        assert [table.layout for table in library.tables] == [None]


def test_a_dump_without_a_layout_is_told_which_copybooks_fit_its_bytes(tmp_path):
    def copybook(*pictures):
        return ["       01 R.", *(f"          05 F{at} PIC {each}." for at, each in enumerate(pictures))]

    copybooks = {"A1.cpy": copybook("9(4)", "X(3)"), "B1.cpy": copybook("X(3)", "9(4)"), "C1.cpy": copybook("9(9)")}
    folder = write(tmp_path / "data", {"PROD.ACCT.DATA.PS": dump([f"{n:04}ANA" for n in range(20)]), **copybooks})
    with pytest.raises(migrate.MigrateError, match=r"Call its layout ACCT\.pf.* Its bytes fit A1\.cpy\.$"):
        migrate.profile(folder, tmp_path / "out", ccsid=37)

    (folder / "A1.cpy").rename(folder / "ACCT.cpy")
    [table] = migrate.profile(folder, tmp_path / "out", ccsid=37).tables
    assert (table.name, table.rows) == ("ACCT", 20)


def test_damage_under_a_redefines_comes_with_advice_that_ends_it(cli, tmp_path):
    items = ["01 R.", "05 KIND PIC X.", "05 NOTE.", "10 WORDS PIC X(4).", "05 SALE REDEFINES NOTE.", "10 SUM PIC 9(4)."]
    folder = write(
        tmp_path / "data", {"MIX.dat": dump(["NCALL", "S0012"] * 5), "MIX.cpy": [" " * 11 + each for each in items]}
    )

    def says():
        done = cli("profile", folder, "--ccsid", "37", "--out", tmp_path / "out")
        assert done.returncode == 0
        return done.stdout

    assert "MIX: Other fields redefine the bytes of SUM" in says()
    cli("inspect", folder / "MIX.cpy", "--when", "NOTE:KIND=N", "--when", "SALE:KIND=S", "--out", folder)
    assert "redefine the bytes" not in says()
