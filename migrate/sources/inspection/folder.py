"""Sorts the files of a folder: each is read, listed as passed over, or a failure."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from migrate.core import Mistake, Place, folder_entries
from migrate.layout import TABLE_SUFFIXES, describes_tables, member_name, other_source
from migrate.sources.inspection.result import InspectResult

DATA_SUFFIXES = (".dat", ".bin", ".ebc", ".del", ".csv")
NOT_ASKED_FOR = "not asked for"

# Hidden files, documents, and what `migrate` itself reads and writes.
_NO_TABLE = re.compile(
    r"\..*|(README|LICEN[CS]E|NOTICE|Makefile|Thumbs\.db|desktop\.ini).*|.*\.(md|mk|ya?ml|ya?ml\.\d+\.bak)",
    re.IGNORECASE,
)


def list_folder(folder: Path, skip: Sequence[str], found: InspectResult) -> tuple[list[Path], list[Path]]:
    """The members that describe tables, and the entries that are not known to hold none."""
    members, unknown = [], []
    for path in folder_entries(folder):
        if is_named(path, skip):
            found.pass_over(path, "named by --skip")
        elif _NO_TABLE.fullmatch(path.name):
            found.pass_over(path, "hidden, a document or YAML")
        elif path.is_dir() and not any(file.is_file() and describes_tables(file) for file in path.rglob("*")):
            found.pass_over(path, "a folder without descriptions")
        elif path.is_file() and describes_tables(path):
            members.append(path)
        elif path.is_file() and (other := other_source(path)) and not other.describes_table:
            found.pass_over(path, other.name)
        else:
            unknown.append(path)
    return members, unknown


def account_for(unknown: list[Path], tables: Collection[str], patterns: Sequence[str], found: InspectResult) -> None:
    """`tables` has the names of the tables and members that were found, in capitals."""
    for path in unknown:
        other = other_source(path) if path.is_file() else None
        if patterns and not is_named(path, patterns):
            found.pass_over(path, NOT_ASKED_FOR)
        elif path.is_file() and path.stem.upper() in tables:
            found.pass_over(path, f"{other.name if other else 'the data'} of a table that a member describes")
        else:
            if other:
                problem = other.problem
            elif path.is_dir() or path.suffix.lower() in TABLE_SUFFIXES:
                problem = f"is {'a folder' if path.is_dir() else 'data or a specification'}. Inspect it by itself."
            else:
                problem = "is no description that can be read. If it is one, transfer it as text, with its suffix."
            found.failures.append(Mistake(f"{problem} To pass it over, give --skip '{path.name}'.", Place(path)))


def is_named(path: Path, patterns: Sequence[str]) -> bool:
    names = (path.name.upper(), member_name(path), str(path).upper())
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in map(str.upper, patterns) for name in names)
