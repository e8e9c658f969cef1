"""The links between a draft's tables, from the relations that the profiler finds."""

from collections.abc import Iterator

from migrate.drafting.tables import DraftColumn, DraftTable, Link, repeated_rows
from migrate.profiler import Relation, joined_columns, name_agreement, spread_over, text_agreement

_FEW_ROWS = 20
_SURE_BY_NAME = 5.0  # log odds


def link_tables(tables: list[DraftTable], relations: list[Relation]) -> None:
    by_name = {table.name: table for table in tables}
    for each in relations:
        child, parent = by_name[each.child], by_name[each.parent]
        evidence = "; ".join(dict.fromkeys([each.evidence[0], each.evidence[-1]]))
        found = Link(child.named(each.child_columns), parent.named(each.parent_columns), evidence)
        for link in _directions(found) if child is not parent else ():
            link.child[0].table.parents.append(link)
    for table in tables:
        if not table.parents:
            table.parents += _links_by_name(table, tables)
    _spread_sensitive(tables, relations)


def _spread_sensitive(tables: list[DraftTable], relations: list[Relation]) -> None:
    """Both sides hold the same values, and a draft may read either. Not every relation is a link, nor the reverse."""
    pairs = (pair for table in tables for link in table.parents for pair in zip(link.child, link.parent, strict=True))
    joined = joined_columns(relations) + [{(each.table.name, each.name) for each in pair} for pair in pairs]
    related = spread_over({(table.name, name) for table in tables for name in table.sensitive}, joined)
    for table in tables:
        table.sensitive += sorted(related.get(table.name, set()) - {*table.sensitive})


def _directions(link: Link) -> list[Link]:
    """Where each row has one partner, either table can be the parent, unless that would make orphans."""
    if repeated_rows(link.child).any():
        return [link]
    back = Link(link.parent, link.child, "each row has one partner at most", is_reversed=True)
    is_own_key = link.child == link.child[0].table.key_columns
    if is_own_key and back.share_without_parent > 0.5 and not _named_alike(link.child[0], link.parent[0])[0]:
        return []  # two tables that number their rows alike
    least = min(link.share_without_parent, back.share_without_parent)
    return [each for each in (link, back) if each.share_without_parent <= least + 0.02]


def _named_alike(child: DraftColumn, parent: DraftColumn) -> tuple[float, str]:
    own, other = (each.table.namings[each.name] for each in (child, parent))
    return max(name_agreement(own, other), text_agreement(own, other))


def _links_by_name(child: DraftTable, tables: list[DraftTable]) -> Iterator[Link]:
    """For rows that are too few to show a relation."""
    for parent in (each for each in tables if each is not child and min(each.rows, child.rows) < _FEW_ROWS):
        if len(key := parent.key_columns) != 1:
            continue
        for column in (each for each in child.columns if (each,) != child.key_columns):
            weight, evidence = _named_alike(column, key[0])
            if weight >= _SURE_BY_NAME and column.column.type == key[0].column.type:
                link = Link((column,), key, f"{evidence}; the rows are too few to confirm it")
                if not parent.rows or link.share_without_parent < 0.5:
                    yield link
