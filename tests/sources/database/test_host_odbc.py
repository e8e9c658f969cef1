"""ODBC's SQL and decoding, on the test host. IBM's ODBC driver is not at hand, so JTOpen stands behind pyodbc's API."""

from datetime import date
from decimal import Decimal

import pytest

from migrate import MigrateError
from migrate.database.connection import Access
from migrate.database.properties import odbc_defaults
from migrate.sources.open import open_argument
from tests.support.extracting import read
from tests.support.ibm_i import UNMAPPED

jaydebeapi = pytest.importorskip("jaydebeapi")
jpype = pytest.importorskip("jpype")
pyodbc = pytest.importorskip("pyodbc", exc_type=ImportError)

pytestmark = pytest.mark.filterwarnings("ignore:.*is deprecated")

PYTHON_TYPES = {2: Decimal, 3: Decimal, 4: int, 91: date, -2: bytes, -3: bytes}


class Cursor:
    """Like pyodbc's, it gives None for a mapping error, and tells neither CCSIDs nor packed from zoned."""

    def __init__(self, connection):
        self._connection, self._about = connection, connection.getMetaData()

    def execute(self, sql, *parameters):
        try:
            statement = self._connection.prepareStatement(sql)
        except jpype.JException as error:
            raise pyodbc.Error(error.getSQLState(), error.getMessage()) from None
        for index, parameter in enumerate(parameters, 1):
            statement.setString(index, parameter)
        return self._holding(statement.executeQuery())

    def tables(self, table, schema):
        return self._holding(self._about.getTables(None, schema, table, None))

    def columns(self, table, schema):
        return self._holding(self._about.getColumns(None, schema, table, "%"))

    def primaryKeys(self, table, schema):
        return self._holding(self._about.getPrimaryKeys(None, schema, table))

    def statistics(self, table, schema, unique):
        return self._holding(self._about.getIndexInfo(None, schema, table, unique, True))

    def fetchall(self, size=None):
        rows, self._rows = self._rows, []
        return rows

    fetchmany = fetchall

    def close(self):
        self._rows = []

    def _holding(self, results):
        about = results.getMetaData()
        kinds = {n: PYTHON_TYPES.get(about.getColumnType(n), str) for n in range(1, about.getColumnCount() + 1)}
        self.description = [
            (about.getColumnLabel(n), kind, None, None, about.getPrecision(n), about.getScale(n), True)
            for n, kind in kinds.items()
        ]
        self._rows = []
        while results.next():
            cells = [results.getBytes(n) if kind is bytes else results.getString(n) for n, kind in kinds.items()]
            self._rows.append([cell if cell is None or isinstance(cell, str) else bytes(cell) for cell in cells])
        return self


class Connection:
    autocommit = True

    def __init__(self, connection):
        self._connection = connection

    def getinfo(self, topic):
        return "DB2/400 SQL" if topic == pyodbc.SQL_DBMS_NAME else '"'

    def cursor(self):
        return Cursor(self._connection)

    def commit(self):
        pytest.fail("A source only reads.")


@pytest.mark.parametrize("where", [{"table": "SALES.T"}, {"query": "SELECT * FROM SALES.T"}])
def test_odbc_gives_what_jdbc_gives(host, where):
    columns = {"Z": "NUMERIC(2,0)", "P": "DECIMAL(3,1) NOT NULL", "D": "DATE", "C": "CHAR(3) CCSID 273"}
    rows = [
        (b"\xc1\xf2", "1.5", "1582-10-10", b"\xc1\0\xc2"),
        (None, b"\x40\x40", None, None),
        (UNMAPPED, "-0.1", "2021-02-30", "§"),
    ]
    host.create("T", columns, rows)
    values, damage = read(host.url, blank_numbers="zero", **where, **host.options)
    assert values[:2] == [(None, Decimal("1.5"), date(1582, 10, 10), "A\0B"), (None, 0, None, None)]
    assert sorted(line[:2] for line in damage) == [(1, "Z"), (3, "D"), (3, "Z")]

    open_argument(host.url, **where, **host.options).close()  # sets the driver's port
    signed_on = [host.options["user"], host.options["password"]]
    with jaydebeapi.connect("com.ibm.as400.access.AS400JDBCDriver", host.url, signed_on) as connection:
        assert read(Connection(connection.jconn), blank_numbers="zero", **where) == (values, damage)


def test_ibm_s_driver_is_told_not_to_cut_text_at_a_zero_byte():
    driver = "IBM i Access ODBC Driver"
    assert odbc_defaults("DSN=HOST", driver, Access.READ)["ALLOWUNSCHAR"] == "1"
    with pytest.raises(MigrateError, match="ALLOWUNSCHAR=0 is refused"):
        odbc_defaults("DSN=HOST;AllowUnsChar=0", driver, Access.READ)
