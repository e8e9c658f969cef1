import pytest

import migrate
from migrate import MigrateError
from migrate.layout.ddl.tables import read_tables
from migrate.layout.load import load_layout


@pytest.fixture
def script(tmp_path):
    def write(text):
        (tmp_path / "T.sql").write_text(text, encoding="utf-8")
        return tmp_path / "T.sql"

    return write


@pytest.mark.parametrize(
    ("declared", "spelling"),
    [
        ("CHAR", "char(1)"),
        ("character varying (20) allocate(5)", "varchar(20)"),
        ("VARCHAR(50 OCTETS) WITH DEFAULT 'a,b)'", "varchar(50)"),
        ("CHAR(4) FOR BIT DATA", "bytes(4)"),
        ("VARCHAR(4) CCSID 65535", "varbytes(4)"),
        ("VARGRAPHIC(9) CCSID 1200", "vargraphic(9)"),
        ("NCHAR(3)", "graphic(3)"),
        ("DEC", "packed(5)"),
        ("DECIMAL(11, 2) CHECK (C > 0)", "packed(11:2)"),
        ("NUMERIC(63) DEFAULT -1", "zoned(63)"),
        ("DECIMAL(5, 2) NOT NULL WITH DEFAULT -1.5E+1 CONSTRAINT L.C CHECK (C > 0)", "packed(5:2)"),
        ("INT DEFAULT NULL REFERENCES L/P (ID) ON DELETE SET NULL", "binary(9)"),
        ("CHAR(2) DEFAULT X'4040' IMPLICITLY HIDDEN", "char(2)"),
        ("CHAR(2) WITH DEFAULT FOR BIT DATA", "bytes(2)"),
        ("GRAPHIC(2) CCSID 65535", "bytes(4)"),
        ("VARCHAR(18) ALLOCATE(18) CCSID 37 GENERATED ALWAYS AS (USER)", "varchar(18)"),
        ("SMALLINT", "binary(4)"),
        ("BIGINT GENERATED ALWAYS AS IDENTITY (START WITH 1, NO CYCLE)", "binary(18)"),
        ("FLOAT(24)", "float(4)"),
        ("DOUBLE PRECISION", "float(8)"),
        ("DATE DEFAULT CURRENT DATE", "date(YYYY-MM-DD)"),
        ("TIMESTAMP(0) WITHOUT TIME ZONE", "timestamp(YYYY-MM-DD-hh.mm.ss)"),
        ("TIMESTAMP FOR EACH ROW ON UPDATE AS ROW CHANGE TIMESTAMP", "timestamp(YYYY-MM-DD-hh.mm.ss.ffffff)"),
    ],
)
def test_types(script, declared, spelling):
    layout = load_layout(script(f"create table t (c {declared}, date time)"))
    assert [(field.name, field.spelling) for field in layout.fields] == [("C", spelling), ("DATE", "time(hh.mm.ss)")]


def test_what_other_statements_add(script):
    first, second = (
        table.layout()
        for table in read_tables(
            script("""
                /* CREATE TABLE NOT_THIS (A INT); */
                CREATE OR REPLACE TABLE SHOP/ORDERS FOR SYSTEM NAME ORD (
                    ORDER_NUMBER FOR COLUMN ORD# INT NOT NULL, -- the key
                    "Note" CHAR(5) CCSID 1208, CODE CHAR(2) CCSID 273) RCDFMT R
                CREATE TABLE SHOP.LINES (A INT, B INT NOT NULL, C CHAR(1) CCSID 273, D CHAR(1), UNIQUE (A));
                ALTER TABLE SHOP.ORDERS ADD CONSTRAINT SHOP.PK PRIMARY KEY (ORD#);
                CREATE UNIQUE INDEX SHOP.PARTIAL ON SHOP.LINES (C) WHERE B > 0;
                CREATE UNIQUE INDEX SHOP.WHOLE ON SHOP.LINES (B DESC);
                LABEL ON TABLE SHOP.ORDERS IS 'Orders';
                LABEL ON COLUMN SHOP.ORDERS (ORDER_NUMBER IS 'Order     no', CODE IS 'Code');
                LABEL ON COLUMN SHOP.ORDERS.ORDER_NUMBER TEXT IS 'The order''s number';
            """)
        )
    )
    assert (first.name, first.text, first.key, first.encoding) == ("ORDERS", "Orders", ("ORDER_NUMBER",), "273")
    assert [(field.name, field.alias, field.nullable, field.encoding, field.text) for field in first.fields] == [
        ("ORDER_NUMBER", "ORD#", False, None, "The order's number"),
        ("Note", "", True, "1208", ""),
        ("CODE", "", True, None, "Code"),
    ]
    assert (second.key, second.encoding, second.named("C").encoding) == (("B",), None, "273")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("CREATE TABLE T (A INT,\nB DECIMEL(5))", "B: DECIMEL is not a Db2 type. Did you mean DECIMAL"),
        ("CREATE TABLE T (Z INT,\nA INT B CHAR(1))", "comma missing"),
        ("CREATE TABLE T (A INT,\nB CLOB(1M))", "from its database"),
        ("CREATE TABLE T (A INT,\nB INT UNSIGNED)", "UNSIGNED is not a known Db2 clause"),
        ("CREATE TABLE T (A INT,\nB SMALLINT(4, 2))", "takes no size"),
        ("CREATE TABLE T (A INT,\nB CHAR(4 CODEUNITS32))", "does not tell its bytes"),
        ("CREATE TABLE T (A INT,\nB CHAR(9) FIELDPROC L/MASK)", "masks"),
        ("CREATE TABLE T (A INT)\nEDITPROC SQUEEZE", "EDITPROC is not a known"),
        ("CREATE TABLE T FOR SYSTEM NAME S (A INT NOT NULL);\nALTER TABLE S ALTER A DROP NOT NULL", "changes a"),
        ("CREATE TABLE T (A INT PRIMARY KEY);\nALTER TABLE T DROP PRIMARY KEY", "or a key"),
        ("CREATE TABLE T (A INT,\na INT)", "repeated"),
        ("CREATE TABLE T (A INT,\nPRIMARY KEY (B))", "no column B"),
        ("CREATE TABLE T\n(A INT", "not closed"),
        ("CREATE TABLE T\nLIKE OTHER", "another table"),
        ("CREATE TABLE T (A INT);\nALTER TABLE T ADD B INT", "adds a column"),
        ("CREATE TABLE T (A INT, B INT);\nALTER TABLE T DROP B", "changes a column"),
        ("CREATE TABLE T (A INT);\nCREATE TABLE U (A INT)", "describes 2 tables"),
    ],
)
def test_mistakes_name_their_line(script, text, words):
    with pytest.raises(MigrateError, match=f"T.sql:2: .*{words}"):
        load_layout(script(text))


def test_commands_and_changes_that_concern_no_value(script):
    layout = load_layout(
        script("""
            cl: CPYF FROMFILE(OLD/*ALL) TEXT('a; b');
            CL:CLRLIB LIB(WORK/*X)
            CREATE TABLE L.T (A INT NOT NULL, B CHAR(2)) CCSID 500 RCDFMT R NOT VOLATILE UNIT ANY KEEP IN MEMORY NO;
            ALTER TABLE L.T ALTER COLUMN A RESTART WITH 70 ALTER B SET DEFAULT 'x';
            ALTER TABLE L.T ADD CONSTRAINT L.F FOREIGN KEY (B) REFERENCES L.U (B) ON DELETE NO ACTION ADD UNIQUE (A);
        """)
    )
    assert (layout.schema.names, layout.encoding, layout.key) == (["A", "B"], "500", ("A",))


def test_a_format_that_generate_sql_dropped(script, tmp_path):
    path = script("""CREATE TABLE L.T (
        BORN DATE NOT NULL ,
        --  SQL150D   10   DATFMT in column BORN ignored.
        N NUMERIC(2, 0) NOT NULL ) ;
        --  SQL150D   10   EDTCDE in column N ignored.
    """)
    (tmp_path / "t.dat").write_bytes("31/01/9907".encode("cp037") * 6)  # five records, if it were *ISO
    (tmp_path / "t.csv").write_text("1999-01-31,7\n")
    (note,) = migrate.inspect(path, out=tmp_path).notes
    assert "DATFMT of BORN" in note.problem
    assert migrate.export(tmp_path / "t.csv", layout=path, to=tmp_path / "text.csv")
    for layout in (path, saved := tmp_path / "T.yaml"):
        with pytest.raises(MigrateError, match="dropped the DATFMT of BORN"):
            migrate.export(tmp_path / "t.dat", layout=layout, ccsid=37, to=tmp_path / "out.csv")
    saved.write_text(saved.read_text().replace("{type: date(YYYY-MM-DD), format: unknown}", "date(*DMY)"))
    assert migrate.export(tmp_path / "t.dat", layout=saved, ccsid=37, to=tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == ["1999-01-31,7"] * 6


def test_the_corpus(shared):
    customers = load_layout(shared / "corpus/exports/qcustcdt/QCUSTCDT.sql")
    assert (len(customers.fields), customers.length, customers.encoding) == (11, 60, "297")
    assert customers.named("BALDUE").spelling == "zoned(6:2)"
    assert len(load_layout(shared / "corpus/exports/db2-del/FLIGHTS_TEST.ddl").fields) == 19
