"""The columns that a record's rules can read: its own table's, its ancestors', and those that a lookup finds."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from migrate.drafting.naming import column_in_rule, qualified
from migrate.drafting.tables import DraftColumn, DraftTable, Link
from migrate.profiler import Form


@dataclass(frozen=True)
class Reading:
    """A column, and the link by which it is looked up if it is not in scope."""

    column: DraftColumn
    lookup: Link | None = None


@dataclass(frozen=True, eq=False)
class DraftScope:
    table: DraftTable
    parent: "DraftScope | None" = None
    link: Link | None = None  # to the parent
    other_names: Collection[str] | None = ()  # in capitals, that rules see here. None if they are not known

    @cached_property
    def chain(self) -> list["DraftScope"]:
        """Outwards."""
        return [self, *(self.parent.chain if self.parent else [])]

    @cached_property
    def lookups(self) -> list[Link]:
        """A table is looked up from the innermost table that refers to it."""
        reached, found = {scope.table for scope in self.chain}, []
        for scope in self.chain:
            found += [link for link in scope.table.parents if link.parent_table not in reached and link.has_one_parent]
            reached |= {link.parent_table for link in found}
        return found

    def tables(self) -> Iterator[tuple[DraftTable, Link | None]]:
        yield from ((scope.table, None) for scope in self.chain)
        yield from ((link.parent_table, link) for link in self.lookups)

    def simplest(self, reading: Reading) -> Reading:
        """A key needs no lookup, and a child's copy of its parent's key is that key."""
        column, link = reading.column, reading.lookup
        if link and column not in link.parent:
            return reading
        column = link.child[link.parent.index(column)] if link else column
        for scope in self.chain:
            if scope.link and column in scope.link.child:
                column = scope.link.parent[scope.link.child.index(column)]
        return Reading(column)

    def name_of(self, column: DraftColumn) -> str:
        name = column.column.long_name
        is_ambiguous = self.other_names is None or self._uses[name.upper()] > 1
        return column_in_rule(column.table.name, name, is_ambiguous=is_ambiguous)

    def value_for(self, column: DraftColumn, other: DraftColumn, link: Link) -> str:
        """The column as it can be compared with the other side of the link."""
        name = self.name_of(column)
        if column in link.read_as_numbers:
            return f"cast({name} as bigint)"
        if column.cells.is_text == other.cells.is_text or column.column.untyped or other.column.untyped:
            return name
        if column.cells.is_text:
            return f"cast({name} as {'date' if other.form is Form.DATE else 'bigint'})"
        sizes = set(map(len, other.cells.texts))
        return f"lpad(cast({name} as varchar), {max(sizes)}, '0')" if len(sizes) == 1 else f"cast({name} as varchar)"

    def rule_for(self, reading: Reading) -> str:
        if (link := reading.lookup) is None:
            return self.name_of(reading.column)
        keys = ", ".join(self.value_for(own, other, link) for own, other in zip(link.child, link.parent, strict=True))
        rule = f"lookup({qualified(link.parent_table.name, reading.column.column.long_name)}, {keys})"
        test = _test_for_a_key(link)
        return f"case when {self.name_of(link.child[0])} {test} then {rule} end" if test else rule

    @cached_property
    def _uses(self) -> Counter[str]:
        columns = (column for scope in self.chain for column in scope.table.cells.schema.columns)
        names = (name for column in columns for name in {column.name.upper(), column.alias.upper()})
        return Counter([*names, *(self.other_names or ())])


def _test_for_a_key(link: Link) -> str:
    """A row whose key is empty, or a zero that no parent has, looks nothing up. Empty if there is no such row."""
    key = link.child[0].cells
    if "0" in key.texts and "0" not in link.parent[0].cells.texts:
        return "not in ('', '0')" if key.is_text else "<> 0"
    if key.filled_rows < len(key.codes):
        return "<> ''" if key.is_text else "is not null"
    return ""
