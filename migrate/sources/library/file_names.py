"""What the names of a data file and of a layout say about whether the two belong together."""

import re
from pathlib import Path

from migrate.layout import member_name
from migrate.sources.file_types import type_by_suffix

DUMP_SUFFIXES = (".dat", ".bin", ".ebc", ".dta", ".data", ".raw", ".savf", ".zip", ".gz")
TEXT_SUFFIXES = ("", ".txt", ".mbr", ".asc", ".unl")
_DATA_SET_KIND = re.compile(r"(\.(PS|SEQ|DATA?|VSAM|[KE]SDS|G\d{4}V\d\d))+$", re.IGNORECASE)  # as z/OS names end
_LAYOUT_KIND = re.compile(r"\.(PF|DDS|CPY|COPY|COB|CBL|SQL|DDL|FDF)$", re.IGNORECASE)  # as in CUST.pf.txt


def table_names(data: Path) -> tuple[str, ...]:
    """CUST.dat, CUST-2024.dat, LIB.CUST.dat and PROD.CUST.DATA.PS all go with CUST.pf. The likeliest comes first."""
    return data.stem, telling_name(data), data.stem.rpartition(".")[2], data.suffix[1:], member_name(data)


def telling_name(data: Path) -> str:
    """The last part of its name that says more than what kind of file it is."""
    return _without_kind(data).rpartition(".")[2]


def only_start_alike(data: Path, layout: Path) -> bool:
    """As LIB.ORDERS.dat and LIB.CUST.pf do. A date is no other name, so CUST-2024.dat fits CUST-Customers.pf."""
    names = _without_kind(data), _LAYOUT_KIND.sub("", layout.stem)
    for own, other in zip(*(re.findall(r"[-.][^-.]*", name.upper()) for name in names), strict=False):
        if own != other:
            return own[0] == other[0] and (_has_letters(own) or not _has_letters(other))
    return False


def _without_kind(data: Path) -> str:
    is_kind = data.suffix.lower() in (*DUMP_SUFFIXES, *TEXT_SUFFIXES) or type_by_suffix(data)
    return _DATA_SET_KIND.sub("", data.stem if is_kind else data.name)


def _has_letters(part: str) -> bool:
    return any(map(str.isalpha, part))
