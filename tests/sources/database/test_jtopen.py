"""The real JTOpen jar: its reading of our properties, and its decimals."""

import random
from decimal import Decimal

import numpy as np
import pytest

from migrate import MigrateError
from migrate.codec.decoding import decode
from migrate.database import jvm
from migrate.database.connection import Access
from migrate.database.properties import jtopen_properties, odbc_defaults
from migrate.layout.fields import Field, Kind
from migrate.layout.records import Layout
from tests.support.extracting import read
from tests.support.ibm_i import jtopen

URL = "jdbc:as400://127.0.0.1"  # for what needs no connection


@pytest.mark.slow
@pytest.mark.parametrize("access", Access)
def test_the_driver_takes_every_default_as_meant(access):
    defaults = jtopen_properties(URL, access, {})
    properties = jvm.java().JClass("java.util.Properties")()
    properties.putAll(defaults)
    parsed = {entry.name: entry for entry in jtopen("AS400JDBCDriver")().getPropertyInfo(URL, properties)}
    for name, value in defaults.items():
        assert parsed[name].value == value
        assert not parsed[name].choices or value in parsed[name].choices
    assert (defaults["date format"], defaults["access"] == "read only") == ("iso", access is Access.READ)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("date format=*ISO", r"would ignore date format=\*ISO. Did you mean iso"),
        ("translate binary=yes", "would ignore"),
        ("block size=1000", "would ignore"),
        ("socket timeout=1h", "whole number"),
        ("dateformat=iso", "no property dateformat. Did you mean date format"),
        ("date format=mdy", "century"),
        ("time format=usa", "seconds"),
        ("translate binary=true", "binary columns"),
        ("big decimal=false", "float"),
        ("ignore warnings=01004", "damaged"),
        ("password=half;rest", "no '='"),
    ],
)
def test_an_override_that_is_ignored_or_harmful_is_refused(host, setting, message):
    with pytest.raises(MigrateError, match=message):
        read(f"{host.url};{setting}", table="L.T", **host.options)


def test_a_sound_override_wins():
    assert "block size" not in jtopen_properties(f"{URL}/LIB; block size=64;secure=true;", Access.READ, {})


def test_ibm_odbc_keywords():
    driver = "IBM i Access ODBC Driver"
    added = odbc_defaults("DSN=HOST;blocksize=64", driver, Access.READ)
    assert (added["CONNTYPE"], added["DFT"], added["DEC"], "BLOCKSIZE" in added) == ("2", "5", "0", False)
    with pytest.raises(MigrateError, match="TRANSLATE=1 is refused"):
        odbc_defaults("DSN=HOST;Translate=1", driver, Access.READ)
    with pytest.raises(MigrateError, match="could not be undone"):
        odbc_defaults("DSN=HOST;CMT=0", driver, Access.WRITE)


def test_a_missing_jar_says_how_to_get_it(host, monkeypatch):
    monkeypatch.setattr(jvm, "_JAR_FOLDERS", ())
    monkeypatch.setitem(jvm._DRIVERS, "as400", ("com.ibm.NotLoaded", "jt400*.jar"))
    monkeypatch.setattr(jvm, "JTOPEN", "com.ibm.NotLoaded")
    with pytest.raises(MigrateError, match=r"jt400\.jar was not found.*libjt400-java"):
        read(host.url, table="L.T")


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "name"), [(Kind.PACKED, "AS400PackedDecimal"), (Kind.ZONED, "AS400ZonedDecimal")])
@pytest.mark.parametrize(("digits", "scale"), [(1, 0), (6, 2), (18, 0), (19, 4), (31, 9), (38, 38), (63, 2)])
def test_a_dump_holds_the_numbers_that_jtopen_wrote(kind, name, digits, scale):
    chance, converter = random.Random(digits), jtopen(name)(digits, scale)
    wholes = [0, 10**digits - 1, 1 - 10**digits, *(chance.randrange(1 - 10**digits, 10**digits) for _ in range(50))]
    numbers = [Decimal(f"{whole}E-{scale}") for whole in wholes]
    big_decimal = jvm.java().JClass("java.math.BigDecimal")
    stored = b"".join(bytes(converter.toBytes(big_decimal(str(number)))) for number in numbers)
    layout = Layout("T", (Field("N", kind, digits, scale),), encoding="37")
    rows = decode(np.frombuffer(stored, np.uint8).reshape(len(numbers), -1), layout)
    assert [Decimal(value) for value in rows.values["N"].to_pylist()] == numbers
