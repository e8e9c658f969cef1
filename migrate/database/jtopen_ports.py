"""A port in a jdbc:as400 URL, which JTOpen 9.4 ignores, and later versions ignore when they cancel a statement."""

import re
import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from migrate.core import MigrateError
from migrate.database.errors import DriverError
from migrate.database.jvm import java

_USUAL_PORTS = (8471, 9471)  # of the database server, without and with TLS
_DATABASE, _SIGN_ON, _ASK_PORT_MAPPER = 4, 7, -1  # constants of JTOpen's class AS400
_HOST_AND_PORT = re.compile(r"jdbc:as400:(?://)?(?:\[([^\]]+)\]|([^:/;]+))(?::([^/;]*))?", re.IGNORECASE)

# The driver keeps one set of ports for each host name, for the whole process.
_connecting: dict[str, threading.Lock] = defaultdict(threading.Lock)
_ports_set: dict[str, int] = {}


def connect_to_port(url: str, connect: Callable[[], Any]) -> Any:
    """The port is the database server's. The driver needs the sign-on server too: there, or by the port mapper."""
    found = _HOST_AND_PORT.match(url)
    if not found:
        return connect()
    host = found[1] or found[2]
    with _connecting[host]:
        if not found[3]:
            _forget_port(host)
            return connect()
        port = _ports_set[host] = _port_number(found[3])
        _set_port(host, _DATABASE, port)
        if port not in _USUAL_PORTS:
            _set_port(host, _SIGN_ON, port)
            try:
                return connect()
            except DriverError as error:
                if error.state != "08001" or "dropped" not in error.message:
                    raise
        _set_port(host, _SIGN_ON, _ASK_PORT_MAPPER)
        return connect()


def _port_number(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**16:
        raise MigrateError("the URL has no valid port after its host. Write it as in jdbc:as400://HOST:8471.")
    return int(text)


def _systems(host: str) -> list[Any]:
    return [java().JClass(f"com.ibm.as400.access.{name}")(host) for name in ("AS400", "SecureAS400")]


def _set_port(host: str, service: int, port: int) -> None:
    for system in _systems(host):
        system.setServicePort(service, port)


def _forget_port(host: str) -> None:
    """That of an earlier URL, and none that the user's own program has set."""
    if port := _ports_set.pop(host, None):
        for service in (_DATABASE, _SIGN_ON):
            if _systems(host)[0].getServicePort(service) == port:
                _set_port(host, service, _ASK_PORT_MAPPER)
