"""Where a database is and who signs on, with the password kept out of everything that is shown."""

import getpass
import os
import re
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from migrate.core import MigrateError, is_variable

HIDDEN = "***"

_SECRET_NAME = r"[\w .]*(?:password|pwd|secret|token|authenticationfactor)\w*"
# In a URL's query a value ends at &. Elsewhere it ends at a semicolon, and ODBC's may stand in braces.
# Before an @ it follows //user: or, for Oracle, user/.
_SECRETS = re.compile(
    rf"[?&]{_SECRET_NAME}=([^&]+)|[;:]{_SECRET_NAME}\s*=\s*(\{{(?:[^}}]|\}}\}})*\}}|[^;]+)"
    r"|//[^/:;@]+:([^;?]+)@|oracle:\w+:[^/:@]+/(.+)@",
    re.IGNORECASE,
)

# A key store's password, or a second factor, does not take the place of the user's password.
_OTHER_SECRET = re.compile(r"[?&;:]\s*\w[\w .]*(?:password|pwd|authenticationfactor)\w*\s*=", re.IGNORECASE)


def redact(text: str) -> str:
    """A connection string without its passwords."""

    def hide(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return text[found.start() : start] + HIDDEN + text[end : found.end()]

    return _SECRETS.sub(hide, text)


def hide_secrets(text: str, connection: str) -> str:
    """Any text, such as a mapping, without the passwords that are written out in `connection`."""
    for found in _SECRETS.finditer(connection):
        if not is_variable(found[found.lastindex or 0]):
            text = text.replace(found[0], redact(found[0]))
    return text


@dataclass(frozen=True, repr=False)
class Address:
    connection: str
    user: str | None = None
    password: str | None = None
    jars: tuple[Path, ...] = field(default=(), compare=False)
    driver: str | None = field(default=None, compare=False)  # a JDBC driver's class

    def __post_init__(self) -> None:
        if not self.connection.lower().startswith(("jdbc:", "odbc:")):
            raise MigrateError("connection should start with jdbc: or odbc:, as in jdbc:as400://HOST or odbc:DSN=NAME.")

    def __repr__(self) -> str:
        return redact(self.connection)

    def scrub(self, message: str) -> str:
        """Drivers quote the connection string in their errors."""
        secrets = [self.password, *(found[found.lastindex or 0] for found in _SECRETS.finditer(self.connection))]
        for secret in filter(None, secrets):
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, message)
        return message


def find_password(connection: str, user: str | None, variable: str) -> str | None:
    """For a connection that was given none: from the environment, else from the person at the terminal."""
    if any(not _OTHER_SECRET.match(found[0]) for found in _SECRETS.finditer(connection)):
        return None
    if variable in os.environ:
        return os.environ[variable]
    has_user = user or re.search(r"[;:?&]\s*(user|uid)\s*=", connection, re.IGNORECASE)
    return ask_password(redact(connection), user) if has_user and sys.stdin and sys.stdin.isatty() else None


@cache
def ask_password(connection: str, user: str | None) -> str:
    try:
        return getpass.getpass(f"Password for {f'{user} at ' if user else ''}{connection}: ")
    except EOFError:
        raise MigrateError(f"no password was typed for {connection}. Type it, or give the option password.") from None
