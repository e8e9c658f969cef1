"""Loads into Db2 for i, through the real JTOpen and the test host."""

from datetime import date, datetime, time
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from migrate import MigrateError
from migrate.core.located_yaml import parse_yaml
from migrate.database import pool as server_module
from migrate.layout.yaml_reader import read_protocol
from migrate.targets.database.load import check_tables
from migrate.targets.refusals import Refused
from tests.support.loading import delivery_to, load_batches


def protocol_of(field_type="char(20)", encoding="utf-8"):
    text = f"encoding: {encoding}\nnewline: none\nrecords:\n  R:\n    V: {field_type}\n"
    return read_protocol(parse_yaml(text, "protocol.yaml"))


def target_of(host, table="SALES.T", **options):
    return {"connection": host.url, "tables": {"R": table}, **host.options, **options}


@pytest.fixture
def load(host, tmp_path):
    def load(values, field_type="char(20)", encoding="utf-8", **options):
        protocol = protocol_of(field_type, encoding)
        batch = pa.record_batch({"V": pa.array(values, protocol.records[0].schema.columns[0].type)})
        return load_batches(
            target_of(host, **options), protocol, [("R", batch)], tmp_path, lambda _: np.arange(len(values))
        )

    return load


def held(host, table="SALES.T"):
    return [value for (value,) in host.execute(f"SELECT V FROM {table}")]


@pytest.mark.parametrize(
    ("sql_type", "field_type", "value", "stored"),
    [
        ("CHAR(4)", "char(9)", "é", "51404040"),
        ("CHAR(2) CCSID 273", "char(9)", "Ä@", "4AB5"),
        ("VARCHAR(4) CCSID 1208", "char(9)", "éé", "C3A9C3A9"),
        ("CHAR(8) CCSID 939", "char(9)", "A日本", "C10E456245660F40"),
        ("GRAPHIC(3) CCSID 300", "char(9)", "日本", "456245664040"),
        ("VARGRAPHIC(2) CCSID 1200", "char(9)", "😀", "D83DDE00"),
        ("CHAR(4) CCSID 424", "char(9)", "אבג", "43424140"),
        ("CLOB(20)", "char(9)", "abc", "818283"),
        ("DECIMAL(4,2)", "digits(5:2)", Decimal("12.30"), "01230F"),
        ("NUMERIC(3,0)", "packed(3)", -12, "F0F1D2"),
        ("INTEGER(9,2)", "packed(5:2)", Decimal("12.34"), "000004D2"),
        ("SMALLINT(4,3)", "packed(4:3)", Decimal("-0.001"), "FFFF"),
        ("DATE", "date(YYYYMMDD)", date(1931, 8, 14), "F1F9F3F160F0F860F1F4"),
        ("TIME", "time(hhmmss)", time(7, 5, 9), "F0F74BF0F54BF0F9"),
        (
            "TIMESTAMP(0)",
            "timestamp(YYYYMMDDhhmmss)",
            datetime(2000, 1, 2),
            "2000-01-02-00.00.00".encode("cp037").hex(),
        ),
        ("VARCHAR(3) FOR BIT DATA", "bytes(2)", b"\x00\xff", "00FF"),
    ],
)
def test_values_are_stored_as_the_hosts_own_programs_would(host, load, sql_type, field_type, value, stored):
    host.create("T", {"V": sql_type})
    load([value, None], field_type)
    assert host.execute("SELECT HEX(V) FROM SALES.T") == [(stored.upper(),), (None,)]


@pytest.mark.parametrize(
    ("sql_type", "text", "reason"),
    [
        ("VARCHAR(10) CCSID 1208", "éééééé", "takes 12 bytes in utf-8, which is more than 10"),
        ("CHAR(5) CCSID 939", "日本", "takes 6 bytes in CCSID 939"),
        ("GRAPHIC(1) CCSID 1200", "😀", "takes 4 bytes"),
        ("CHAR(9)", "5 €", "has a character that CCSID 37 lacks"),
    ],
)
def test_text_is_measured_as_the_column_stores_it(host, load, sql_type, text, reason):
    host.create("T", {"V": sql_type})
    with pytest.raises(MigrateError, match=rf"row 2: R\.V '{text}' {reason}"):
        load(["", text])
    assert held(host) == []


def test_text_goes_into_ccsid_65535_in_the_protocols_ebcdic(host, load):
    host.create("T", {"V": "CHAR(3) CCSID 65535"})
    with pytest.raises(MigrateError, match=r"CCSID 65535.*encoding: 37"):
        load(["Ä@"])
    with pytest.raises(MigrateError, match="takes 4 bytes"):
        load(["four"], encoding=273)
    load(["Ä@", "", None], encoding=273)
    assert held(host) == [b"\x4a\xb5\x40", b"\x40\x40\x40", None]


def test_null_text_is_refused_where_the_column_has_no_nulls(host, load):
    host.create("T", {"V": "CHAR(2) NOT NULL"})
    with pytest.raises(Refused) as refused:
        load(["", None])
    assert [(each.row, "NOT NULL" in each.reason) for each in refused.value.refusals] == [(1, True)]


def test_a_missing_journal_is_found_before_any_row(host):
    host.create("T", {"V": "CHAR(2)"}, journaled=False)
    with pytest.raises(MigrateError, match=r"SALES\.T cannot be loaded.*STRJRNPF"):
        check_tables(delivery_to(target_of(host), protocol_of()))


@pytest.mark.parametrize("existing", ["refuse", "keep", "replace"])
def test_rows_in_a_later_member_are_not_overlooked(host, load, existing):
    host.create("T", {"V": "CHAR(3)"}, members={"A": [], "B": [("old",)], "C": []})
    with pytest.raises(MigrateError, match=r"holds 1 rows outside its first member.*CREATE ALIAS"):
        load(["new"], existing=existing)
    host.execute("CREATE ALIAS SALES.THIRD FOR SALES.T (C)")
    load(["new"], table="SALES.THIRD", existing=existing)
    assert (held(host), held(host, "SALES.THIRD")) == ([], ["new"])


def test_a_failed_load_is_rolled_back(host, load):
    host.create("T", {"V": "CHAR(3)"}, [("old",)], key=["V"], unique=True)
    with pytest.raises(MigrateError, match="SQL0803"):
        load(["one", "two", "one"], existing="replace")
    assert held(host) == ["old"]


def test_a_load_whose_link_is_cut_goes_in_once(host, load, monkeypatch, caplog):
    monkeypatch.setattr(server_module, "FIRST_WAIT", 0.01)
    host.create("T", {"V": "VARCHAR(9)"})
    texts = [f"row {number}" for number in range(300)]
    host.cut('FROM "SALES"."T" T', after_rows=100)  # as the load is read back
    for _ in range(2):
        load(texts)
    assert held(host) == texts
    assert "08S01" in caplog.text and caplog.text.count("holds this load already") == 1
