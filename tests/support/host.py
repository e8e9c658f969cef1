"""A stand-in for an IBM i: Derby with a QSYS2-shaped catalog, behind StandInDriver.java. Import `host` and `derby`."""

import itertools
import os
import subprocess
import zipfile
from functools import cache
from pathlib import Path

import pytest

from tests.support.servers import PASSWORD, USER, wait_until

_NAMES = "TABLE_SCHEMA VARCHAR(128), TABLE_NAME VARCHAR(128)"
_CATALOG = {
    "QSYS2.SYSTABLES": f"{_NAMES}, SYSTEM_TABLE_SCHEMA CHAR(10), SYSTEM_TABLE_NAME CHAR(10), TABLE_TYPE CHAR(1),"
    " FILE_TYPE CHAR(1), TABLE_TEXT VARCHAR(50)",
    "QSYS2.SYSCOLUMNS2": f"{_NAMES}, COLUMN_NAME VARCHAR(128), SYSTEM_COLUMN_NAME CHAR(10), DATA_TYPE VARCHAR(10),"
    " CCSID INTEGER, COLUMN_TEXT VARCHAR(50)",
    "QSYS2.SYSPARTITIONSTAT": f"{_NAMES}, SYSTEM_TABLE_MEMBER CHAR(10), PARTITION_TYPE CHAR(1), NUMBER_ROWS BIGINT,"
    " NUMBER_DELETED_ROWS BIGINT, UPDATE_OPERATIONS BIGINT",
    "QSYS2.SYSFILES": f"{_NAMES}, ACCESS_PATH_TYPE VARCHAR(14)",
    "QSYS.QADBKATR": "DBKLIB CHAR(10), DBKFIL CHAR(10), DBKFLD CHAR(10), DBKPOS INTEGER",
}
_libraries = itertools.count(1)


@cache
def _install(derby):
    derby.execute(*(f"CREATE TABLE {name} ({columns})" for name, columns in _CATALOG.items()))
    classes, jar = derby.folder / "classes", derby.folder / "standin.jar"
    source = Path(__file__).with_name("StandInDriver.java")
    subprocess.run(["javac", "-cp", derby.jar, "-d", classes, source], check=True)
    with zipfile.ZipFile(jar, "w") as archive:
        for file in classes.iterdir():
            archive.write(file, file.name)
    return jar


def literal(value):
    return "NULL" if value is None else "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


class Host:
    """Each has a library of its own."""

    def __init__(self, derby, folder):
        self.derby, self.folder, self.library = derby, folder, f"LIB{next(_libraries)}"
        self.jar = f"{_install(derby)}{os.pathsep}{derby.jar}"
        self.url = f"jdbc:standin:{folder}|{derby.url}"
        self.options = {"user": USER, "password": PASSWORD, "jar": self.jar}
        self.fail()

    def create(
        self, name, columns, rows=(), *, members=None, key=(), unique=False, system_name=None, kind="PD", text=""
    ):
        """`columns` maps a name to its type, or to (type, system name, text). Rows hold SQL literals.

        A member's rows may be a dict by record number.
        """
        members = {name[:10]: rows} if members is None else members
        columns = {
            column: (about, column, None) if isinstance(about, str) else about for column, about in columns.items()
        }
        definition = ", ".join(f'"{column}" {about[0]}' for column, about in columns.items())
        system_name = system_name or name
        # The file's own name reaches its first member.
        tables = {name: next(iter(members.values()), ())}
        tables |= {f"{name}({member})": held for member, held in members.items() if len(members) > 1}
        for table, held in tables.items():
            self.derby.execute(f'CREATE TABLE {self.library}."{table}" ({definition}, "RRN#" INTEGER)')
            numbered = held.items() if isinstance(held, dict) else enumerate(held, 1)
            self.derby.insert(f'{self.library}."{table}"', [(*row, number) for number, row in numbered])
        self._list("QSYS2.SYSTABLES", [(name, self.library, system_name, *kind, text)])
        self._list("QSYS2.SYSCOLUMNS2", [(name, column, *_described(*about)) for column, about in columns.items()])
        self._list("QSYS2.SYSPARTITIONSTAT", [(name, m, " ", len(r), _deleted(r), 0) for m, r in members.items()])
        self._list("QSYS2.SYSFILES", [(name, "KEYED UNIQUE" if unique else "KEYED FIFO")])
        self._list("QSYS.QADBKATR", [(system_name, column, place) for place, column in enumerate(key, 1)])
        return f"{self.library}.{name}"

    def _list(self, view, rows):
        self.derby.insert(view, [map(literal, (self.library, *row)) for row in rows])

    def fail(self, **orders):
        """when: text in a statement; state, message: its error; row: where to fail, or else to hold; times."""
        (self.folder / "faults.properties").write_text("".join(f"{name}={value}\n" for name, value in orders.items()))
        (self.folder / "journal.txt").write_text("")

    def wait_until_held(self):
        wait_until((self.folder / "held").exists)

    def journal(self, containing=""):
        return [line for line in (self.folder / "journal.txt").read_text().splitlines() if containing in line]


def _described(sql_type, system_name, text):
    stored_as = sql_type.split("(")[0].split()[0]
    return system_name, stored_as, 65535 if "BIT DATA" in sql_type else 37 if "CHAR" in stored_as else None, text


def _deleted(rows):
    return max(rows) - len(rows) if isinstance(rows, dict) else 0


@pytest.fixture
def host(derby, tmp_path_factory):
    return Host(derby, tmp_path_factory.mktemp("host"))
