"""Real database servers on loopback."""

import json
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from migrate.database.jvm import java

JARS = Path("/usr/share/java")
USER, PASSWORD = "app", "s3cret;{x}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def target_of(server, url, tables, **more):
    """A mapping's `target`. The test puts the password into TARGET_PASSWORD."""
    options = server.options | {"password": "${TARGET_PASSWORD}"} | more
    return json.dumps({"protocol": "protocol.yaml", "connection": url, "tables": tables, **options})


def literal(value):
    return "NULL" if value is None else "'" + value.replace("'", "''") + "'" if isinstance(value, str) else str(value)


class DatabaseServer:
    account = None

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.log = folder / "server.log"

    @property
    def options(self):
        """For a library call."""
        return {"user": USER, "password": PASSWORD, "jar": str(self.jar)}

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command(), cwd=self.folder, stdout=log, stderr=log, user=self.account)
        wait_until(self._answers)

    def _answers(self):
        assert self.process.poll() is None, self.log.read_text()
        try:
            self.connect().close()
        except java().JException:
            return False
        return True

    def kill(self):
        server = psutil.Process(self.process.pid)
        server.suspend()  # so that it starts no more children
        for process in [*server.children(), server]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.process.wait()

    def connect(self):
        """Past the code under test: a plain java.sql.Connection."""
        jpype = java(self.jar)
        properties = jpype.JClass("java.util.Properties")()
        properties.putAll({"user": USER, "password": PASSWORD})
        return jpype.JClass(self.driver)().connect(self.url, properties)

    def execute(self, *statements):
        with closing(self.connect()) as connection:
            for statement in statements:
                connection.createStatement().execute(statement)

    def select(self, query):
        with closing(self.connect()) as connection:
            results, rows = connection.createStatement().executeQuery(query), []
            while results.next():
                rows.append(tuple(results.getString(n + 1) for n in range(results.getMetaData().getColumnCount())))
            return rows

    def insert(self, table, rows):
        """`rows` hold SQL literals."""
        rows = [f"({', '.join(map(str, row))})" for row in rows]
        self.execute(*(f"INSERT INTO {table} VALUES {', '.join(rows[n : n + 100])}" for n in range(0, len(rows), 100)))


class Derby(DatabaseServer):
    jar, driver = JARS / "derbyclient.jar", "org.apache.derby.jdbc.ClientDriver"

    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"jdbc:derby://127.0.0.1:{self.port}/host;create=true"
        settings = {
            "connection.requireAuthentication": "true",
            "authentication.provider": "BUILTIN",
            f"user.{USER}": PASSWORD,
            "system.durability": "test",
            "locks.waitTimeout": "1",
        }
        (folder / "derby.properties").write_text("".join(f"derby.{name}={value}\n" for name, value in settings.items()))

    def command(self):
        jars = os.pathsep.join(str(JARS / name) for name in ("derby.jar", "derbynet.jar"))
        start = f"org.apache.derby.drda.NetworkServerControl start -h 127.0.0.1 -p {self.port} -noSecurityManager"
        return [
            "java",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-Duser.timezone=UTC",
            "-cp",
            jars,
            *start.split(),
        ]


class H2(DatabaseServer):
    jar, driver = JARS / "h2.jar", "org.h2.Driver"

    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"jdbc:h2:tcp://127.0.0.1:{self.port}/host;MODE=DB2;WRITE_DELAY=0"

    def command(self):
        start = f"org.h2.tools.Server -tcp -tcpPort {self.port} -ifNotExists -baseDir ."
        return ["java", "-XX:TieredStopAtLevel=1", "-Dh2.bindAddress=127.0.0.1", "-cp", self.jar, *start.split()]


class PostgreSQL(DatabaseServer):
    jar, driver = JARS / "postgresql.jar", "org.postgresql.Driver"

    def __init__(self, folder):
        super().__init__(folder)
        self.url = f"jdbc:postgresql://127.0.0.1:{self.port}/postgres"
        self.odbc = f"odbc:DRIVER={{PostgreSQL Unicode}};SERVER=127.0.0.1;PORT={self.port};DATABASE=postgres"
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        (folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.account = pwd.getpwnam("nobody").pw_uid
            for path in (folder, folder / "password"):
                shutil.chown(path, self.account)
        settings = f"-D data -U {USER} --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        initdb = [self.programs / "initdb", *settings.split()]
        subprocess.run(initdb, cwd=folder, user=self.account, check=True, capture_output=True)

    def command(self):
        return [self.programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]

    def stop(self):
        self.process.send_signal(3)  # at once, but it frees its shared memory
        self.process.wait()


@contextmanager
def running(kind):
    # Not under pytest's own folders, which another account cannot enter.
    with tempfile.TemporaryDirectory(prefix="migrate-test-") as folder:
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            getattr(server, "stop", server.kill)()


@pytest.fixture(scope="session")
def derby():
    with running(Derby) as server:
        yield server


@pytest.fixture(scope="session")
def h2():
    with running(H2) as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with running(PostgreSQL) as server:
        yield server


@pytest.fixture(params=["derby", "h2", "postgresql", "postgresql odbc"])
def database(request):
    """Each server, with each way to connect to it."""
    server = request.getfixturevalue(request.param.split()[0])
    return server, server.odbc if "odbc" in request.param else server.url
