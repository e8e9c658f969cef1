"""How a rule spells a column's name. It loads no parser."""

import re

STARTS_A_VALUE = frozenset(["CASE", "NOT", "NULL", "TRUE", "FALSE", "WHEN", "LAMBDA"])  # so it is never read as a name


def name_in_rule(name: str, *, is_keyword: bool = False) -> str:
    is_plain = re.fullmatch(r"[^\W\d][\w$#@]*", name) and not is_keyword and name.upper() not in STARTS_A_VALUE
    return name if is_plain else '"{}"'.format(name.replace('"', '""'))
