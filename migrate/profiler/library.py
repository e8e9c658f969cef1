"""The profile of a whole library, and its keys.csv and relations.csv."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from migrate.core import Mistake
from migrate.profiler.files import write_csv
from migrate.profiler.profiling import Profile
from migrate.profiler.relations import Key, Relation
from migrate.profiler.results import ColumnProfile
from migrate.profiler.statistics import ColumnContents
from migrate.sources import InputAccount, LibraryTable


@dataclass(frozen=True)
class TableSummary:
    """What is kept in memory of a table's profile."""

    name: str
    text: str
    origin: str
    layout: Path | None
    folder: Path  # of its own reports
    rows: int
    unreadable: int
    columns: tuple[ColumnProfile, ...]
    contents: dict[str, ColumnContents]
    keys: tuple[Key, ...]
    terms: int
    account: InputAccount
    looks_sensitive: dict[str, str]
    duplicates: int | None  # groups. None unless they were sought
    redefined: tuple[str, ...]

    @classmethod
    def of(cls, table: LibraryTable, profile: Profile, folder: Path, account: InputAccount) -> "TableSummary":
        about = table.name, table.text, table.origin, table.layout, folder
        found = profile.columns, profile.contents, profile.all_keys, len(profile.terms)
        groups = None if profile.duplicates is None or profile.duplicates.obstacle else len(profile.duplicates.groups)
        return cls(
            *about,
            profile.rows,
            profile.unreadable,
            *found,
            account,
            profile.looks_sensitive,
            groups,
            profile.redefined,
        )

    @property
    def damaged(self) -> int:
        return self.unreadable + sum(column.damaged for column in self.columns)


@dataclass(frozen=True)
class LibraryProfile:
    """True unless something that may hold rows could not be read."""

    name: str
    folder: Path
    tables: tuple[TableSummary, ...]
    relations: tuple[Relation, ...]
    passed_over: dict[str, list[Path]]  # by the reason
    failures: tuple[Mistake, ...]

    def __bool__(self) -> bool:
        return not self.failures

    def columns_that_are(self, what: str) -> Iterator[tuple[TableSummary, ColumnProfile]]:
        """Empty, or constant. Those of an empty table do not count."""
        for table in self.tables:
            yield from (
                (table, each) for each in table.columns if table.rows and table.contents[each.name].is_all == what
            )


def write_keys(path: Path, library: LibraryProfile) -> None:
    lines = ([table.name, "|".join(key.columns), key.repeats] for table in library.tables for key in table.keys)
    write_csv(path, ["table", "columns", "repeats"], lines)


def write_relations(path: Path, library: LibraryProfile) -> None:
    def line(each: Relation) -> list[object]:
        sides = each.child, "|".join(each.child_columns), each.parent, "|".join(each.parent_columns)
        return [*sides, each.rows, each.orphans, "; ".join(each.evidence)]

    header = ["child", "child_columns", "parent", "parent_columns", "rows", "orphans", "evidence"]
    write_csv(path, header, map(line, library.relations))
