"""A server's refusal of a row, in words that are the same for every row that breaks that constraint.

Servers quote the row's values in their messages, so only the names are taken from them.
"""

import re
from dataclasses import dataclass

from migrate.database.errors import DriverError

_NOT_NULL, _UNIQUE, _FOREIGN_KEY = "NOT NULL", "UNIQUE", "FOREIGN KEY"
_CONSTRAINTS = {  # by SQLSTATE
    "23502": _NOT_NULL,
    "23505": _UNIQUE,
    "23P01": "EXCLUDE",
    **dict.fromkeys(("23503", "23506"), _FOREIGN_KEY),
    **dict.fromkeys(("23513", "23514", "44000"), "CHECK"),
}
_BAD_VALUES = {"22001": "is too long for its column", "22003": "is too large for its column"}
_NAME = re.compile(
    r"""constraint ["']([^"']+)["']"""  # PostgreSQL and Derby
    r"|identified by '([^']+)'"  # Derby's unique indexes
    r'|violation: "([^\s":]+)'  # H2
    r"|referential constraint (\S+) in"  # Db2 for i
)
_COLUMN = re.compile(r"""column or variable ([^\s.]+)|[Cc]olumn ["']([^"']+)["']""")
_DB2_MESSAGE = re.compile(r"\bSQL\d{4}\b")


@dataclass(frozen=True)
class Violation:
    constraint: str  # its kind, or empty where the server does not tell
    description: str
    column: str = ""

    @property
    def is_duplicate(self) -> bool:
        return self.constraint in (_UNIQUE, "EXCLUDE")

    @property
    def lacks_parent(self) -> bool:
        return self.constraint == _FOREIGN_KEY


def violation_of(error: DriverError) -> Violation | None:
    """None unless a row is at fault, so that the load can go on without it."""
    if not error.state.startswith(("22", "23", "44")):
        return None
    message, constraint = error.message.partition(" Detail: ")[0], _CONSTRAINTS.get(error.state, "")
    codes = ", ".join([*_DB2_MESSAGE.findall(message)[:1], f"SQLSTATE {error.state}"])
    column = _first(_COLUMN, message) if error.state in ("23502", *_BAD_VALUES) else ""
    if error.state.startswith("22"):
        problem = f"a value {_BAD_VALUES.get(error.state, 'does not suit the type of its column')}"
    elif name := "" if constraint == _NOT_NULL else _first(_NAME, message):
        problem = " ".join(filter(None, ["it breaks the", constraint, "constraint", name]))
    else:
        problem = " ".join(filter(None, ["it breaks a", constraint, "constraint", column and f"on {column}"]))
    return Violation(constraint, f"{problem} ({codes})", column)


def _first(pattern: re.Pattern[str], message: str) -> str:
    found = pattern.search(message)
    return next(filter(None, found.groups())) if found else ""
