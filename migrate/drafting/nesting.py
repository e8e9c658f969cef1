"""Which table drives a draft, and under which parent each other table stands."""

from collections.abc import Mapping

from migrate.drafting.scopes import DraftScope
from migrate.drafting.tables import DraftTable, Link

_MOST_WITHOUT_PARENT = 0.3  # they would be rejected as orphans
_MOST_STEPS = 3  # through tables that have no record


def driving_table(fields: Mapping[DraftTable, int]) -> DraftTable:
    """The one under which the most fields can be written. `fields` are in the order of the records."""
    return max(fields, key=lambda table: sum(fields.get(each, 0) for each in nest(DraftScope(table), list(fields))))


def nest(
    root: DraftScope, tables: list[DraftTable], placed: Mapping[DraftTable, DraftScope] | None = None
) -> dict[DraftTable, DraftScope]:
    """A scope for each of the tables that descends from the root, and for those between."""
    scopes = {root.table: root, **(placed or {})}

    def place(table: DraftTable, seen: frozenset[DraftTable]) -> DraftScope | None:
        if table not in scopes:
            links = [link for link in table.parents if link.parent_table not in seen | {table} and _nests(link)]
            in_order = [link for link in links if not _upsets_the_order(link, tables)]
            wanted = [link for link in in_order if link.parent_table in scopes or link.parent_table in tables]
            for some in [wanted, in_order, links] if len(seen) < _MOST_STEPS else [wanted]:
                found = [
                    DraftScope(table, up, link) for link in some if (up := place(link.parent_table, seen | {table}))
                ]
                if found:
                    scopes[table] = max(found, key=lambda scope: _preference(scope, tables))
                    break
        return scopes.get(table)

    for table in tables:
        place(table, frozenset())
    return scopes


def _nests(link: Link) -> bool:
    return link.share_without_parent <= _MOST_WITHOUT_PARENT


def _upsets_the_order(link: Link, tables: list[DraftTable]) -> bool:
    """An account that has one card should not stand under it, if the protocol has the account first."""
    child, parent = link.child[0].table, link.parent_table
    return link.is_reversed and child in tables and parent in tables[tables.index(child) :]


def _preference(scope: DraftScope, tables: list[DraftTable]) -> tuple[bool, int, int]:
    """A line belongs to its order, whose key is part of its own. Otherwise to the record just before it."""
    assert scope.link
    earlier = tables[: tables.index(scope.table)] if scope.table in tables else []
    place = earlier.index(scope.link.parent_table) if scope.link.parent_table in earlier else -1
    return set(scope.link.child) <= set(scope.table.key_columns), place, len(scope.chain)
