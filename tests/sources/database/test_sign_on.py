"""Getting into an IBM i through the real JTOpen: passwords, ports and certificates."""

import os
import re
import socket
import subprocess
import sys
from contextlib import closing

import pytest

from migrate import MigrateError
from migrate.database import jtopen_ports
from migrate.database import pool as server_module
from migrate.database.address import find_password
from tests.support.extracting import read
from tests.support.ibm_i import IbmI, jtopen
from tests.support.pages import ROOT
from tests.support.servers import PASSWORD, USER

# With TLS, a current JTOpen first asks the port mapper for one more server. It does without one that is closed.
WITHOUT_PORT_MAPPER = """
from tests.support.ibm_i import jtopen
system = jtopen("SecureAS400")("127.0.0.1")
if hasattr(system, "HOSTCNN"):
    system.setServicePort(system.HOSTCNN, {closed_port})
"""


@pytest.fixture(autouse=True)
def afresh(monkeypatch):
    monkeypatch.setattr(server_module, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(server_module, "_failed_sign_ons", {})


@pytest.fixture
def closed_port():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]


@pytest.fixture
def tls_host(tmp_path, closed_port):
    exec(WITHOUT_PORT_MAPPER.format(closed_port=closed_port))
    with closing(IbmI(tmp_path)) as host:
        yield host


def is_current():
    return hasattr(jtopen("AS400"), "HOSTCNN")


def read_one(host, value=1, **options):
    table = host.create("T", {"ID": "INTEGER"}, [(value,)])
    return read(host.url, table=table, **host.options | options)[0]


def test_each_url_reaches_the_host_at_its_own_port(host):
    with closing(IbmI()) as other:
        assert [read_one(host, 1), read_one(other, 2), read_one(host, 3)] == [[(1,)], [(2,)], [(3,)]]


def test_a_closed_port_is_retried(host, closed_port, caplog):
    with pytest.raises(MigrateError, match=r"cannot reach .*Connection refused.*08001"):
        read(f"jdbc:as400://127.0.0.1:{closed_port}", table="L.T", **host.options)
    assert "Retry 3 of 3" in caplog.text


def test_a_wrong_password_reaches_the_host_once(host):
    for _ in range(3):
        with pytest.raises(MigrateError, match=r"refused the sign-on.*Password is incorrect"):
            read_one(host, password="wr0ng", connections=8)
    assert len(host.profile.answers) == 1


@pytest.mark.parametrize(
    ("fact", "value", "message"),
    [("user", "OTHER", "not known"), ("expired", True, "expired"), ("failures", 3, "disabled")],
)
def test_a_refusal_gives_the_hosts_reason(host, fact, value, message):
    setattr(host.profile, fact, value)
    with pytest.raises(MigrateError, match=f"refused the sign-on.*{message}"):
        read_one(host)
    assert len(host.profile.answers) == 1


def test_password_level_4_needs_a_current_driver(host):
    host.profile.password_level = 4
    if is_current():
        assert read_one(host) == [(1,)]
    else:
        with pytest.raises(MigrateError, match="refused the sign-on"):
            read_one(host)


def test_a_link_that_drops_during_sign_on_is_retried(host, closed_port, monkeypatch, caplog):
    monkeypatch.setattr(jtopen_ports, "_ASK_PORT_MAPPER", closed_port)
    host.cut("SIGN ON", times=2)
    assert read_one(host) == [(1,)]
    assert "Retry 2 of 3" in caplog.text


def test_a_host_that_stays_silent_is_given_up(host, closed_port, monkeypatch):
    monkeypatch.setattr(jtopen_ports, "_ASK_PORT_MAPPER", closed_port)
    monkeypatch.setattr(server_module, "SIGN_ON_SECONDS", 0.5)
    host.hold("SIGN ON")
    with pytest.raises(MigrateError, match="did not answer a sign-on"):
        read_one(host)
    host.close()
    jtopen_ports.connect_to_port(host.url, lambda: None)  # waits for the abandoned sign-on to end
    assert host.profile.answers == []


@pytest.mark.parametrize("options", [{"password": None}, {"user": "MUCH_TOO_LONG"}])
def test_a_sign_on_that_the_driver_itself_refuses_is_explained(host, options):
    with pytest.raises(MigrateError, match="refused the sign-on"):
        read_one(host, **options)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (";tls truststore password=x", "from the environment"),
        (";additionalAuthenticationFactor=123456", "from the environment"),
        ("/db?ssl=true&sslpassword=x", "from the environment"),
        (";tls truststore password=x; Password=y", None),
        (";PWD={y}", None),
        (";accessToken=y", None),
    ],
)
def test_only_the_users_own_secret_in_a_url_takes_the_place_of_a_password(monkeypatch, settings, expected):
    monkeypatch.setenv("MIGRATE_PASSWORD", "from the environment")
    assert find_password(f"jdbc:as400://HOST{settings}", USER, "MIGRATE_PASSWORD") == expected


def test_the_password_comes_from_the_environment_though_the_url_holds_another(host, postgresql, monkeypatch):
    monkeypatch.setenv("MIGRATE_PASSWORD", PASSWORD)
    assert read(f"{postgresql.url}?sslpassword=x", query="SELECT 1 AS N", user=USER)[0] == [(1,)]
    if is_current():  # 9.4 has no such settings
        host.url += ";additionalAuthenticationFactor=123456;tls truststore password=x"
        assert read_one(host, password=None) == [(1,)]


def test_the_prompt_hides_the_urls_other_secrets(monkeypatch):
    monkeypatch.delenv("MIGRATE_PASSWORD", raising=False)
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    monkeypatch.setattr("getpass.getpass", lambda prompt: prompt)
    prompt = find_password("jdbc:as400://HOST;tls truststore password=st0re", "ME", "MIGRATE_PASSWORD")
    assert prompt == "Password for ME at jdbc:as400://HOST;tls truststore password=***: "


@pytest.mark.slow
def test_an_unknown_certificate_is_not_retried_and_the_remedy_works(tls_host, closed_port, tmp_path, caplog):
    with pytest.raises(MigrateError, match=r"TLS certificate of .* is not trusted") as raised:
        read_one(tls_host)
    assert "Retry" not in caplog.text and tls_host.profile.answers == []

    keytool, options = re.search(r"`(keytool .*)`, and set JAVA_TOOL_OPTIONS=(\S+)\.", str(raised.value)).groups()
    manual = (ROOT / "docs" / "database.md").read_text()
    assert keytool in manual and options in manual
    keytool = keytool.replace("SIGNER.crt", str(tls_host.certificate))
    subprocess.run([*keytool.split(), "-noprompt", "-storepass", "unused"], cwd=tmp_path, check=True)
    export = f"import migrate\nmigrate.export({tls_host.url!r}, table='SALES.T', to='out.csv', user={USER!r})"
    settings = {"JAVA_TOOL_OPTIONS": options, "MIGRATE_PASSWORD": PASSWORD, "PYTHONPATH": str(ROOT)}
    script = WITHOUT_PORT_MAPPER.format(closed_port=closed_port) + export
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | settings, check=True)
    assert (tmp_path / "out.csv").read_text().split() == ["ID", "1"]
