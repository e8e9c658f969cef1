"""From tables and a protocol to the outline of a mapping."""

from collections import Counter
from collections.abc import Mapping, Sequence

from migrate.drafting.agreement import Wanted
from migrate.drafting.matching import Matcher
from migrate.drafting.nesting import driving_table, nest
from migrate.drafting.outline import DraftEntry, Outline, Suggestion
from migrate.drafting.scopes import DraftScope
from migrate.drafting.suggesting import NOTHING_FOUND, Suggester
from migrate.drafting.tables import DraftTable
from migrate.drafting.totals import asks_for_total, line_numbers, total_for
from migrate.drafting.words import concept_of
from migrate.layout import Layout, Protocol
from migrate.mapping import Commented, flow_yaml, scalar_yaml

_FIELDS_OF_A_DELETION = 3
_OF_HEADERS = {"HEADER", "START"}
_OF_TRAILERS = {"TRAILER", "END", "TOTAL", "CONTROL", concept_of("SUMMARY")}


class Planner:
    def __init__(self, tables: Sequence[DraftTable], protocol: Protocol, source_names: Sequence[str]) -> None:
        self._tables, self._records = tables, protocol.records
        self._matcher = Matcher(tables, protocol)
        self._suggester = Suggester(self._matcher, protocol, source_names)
        self._every_record = line_numbers(self._matcher)
        self._table_of: dict[str, DraftTable] = {}
        self._summaries: set[str] = set()  # records that total others
        for record in self._records:
            if not self._is_for_deleting(record):
                self._classify(record)
        self._main: dict[DraftTable, Layout] = {}
        for record in self._records:
            if record.name in self._table_of and record.name not in self._summaries:
                self._main.setdefault(self._table_of[record.name], record)
        for table, record in self._main.items():
            self._matcher.call(table, record)

    def outline(self, root: DraftScope | None = None, placed: Mapping[DraftTable, DraftScope] | None = None) -> Outline:
        """A mapping that exists gives its driving source, and the scopes that it has."""
        fields: Counter[DraftTable] = Counter()
        for name, own in self._table_of.items():
            fields[own] += len(self._matcher.wanted[name]) * (name not in self._summaries)
        root = root or DraftScope(driving_table(+fields) if +fields else self._tables[0])
        scopes = nest(root, list(fields), placed)
        top = DraftEntry(None, root)
        outline, holders = Outline(root.table.name, top.records, every_record=self._every_record), {root.table: top}
        first = min((at for at, each in enumerate(self._records) if each in self._main.values()), default=0)
        for at, record in enumerate(self._records):
            table = self._table_of.get(record.name)
            if self._is_for_deleting(record):
                outline.left_out[record.name] = "it seems to tell of a deleted entity. Write its entry under `deleted`"
            elif table is None and (at < first or record.name in self._summaries):
                (outline.header if at < first else outline.trailer).append(DraftEntry(record))
            elif table is None:
                top.records.append(DraftEntry(record, root, remark="no source was found for it"))
            elif table not in scopes:
                why = f"its rows come from {table.name}, which is no child of {root.table.name}"
                outline.left_out[record.name] = f"{why}. Draft a second mapping from that source"
            elif table is not root.table and self._main.get(table) is record:
                _holder(scopes[table], holders).record = record
            else:
                _holder(scopes[table], holders).records.append(DraftEntry(record, scopes[table]))
        for entry in top.walk():
            if entry.record:
                entry.fields = self.from_columns(entry, self.wanted(entry.record))
        for entry in reversed(outline.entries):
            if entry.record:
                holder = holders[entry.scope.table] if entry.scope else top
                entry.fields = self.with_totals(entry, self.wanted(entry.record), list(holder.walk()))
        return outline

    def wanted(self, record: Layout) -> list[Wanted]:
        """Without the fields that `every_record` fills."""
        return [each for each in self.all_wanted(record) if each.field.name.upper() not in self._every_record]

    def all_wanted(self, record: Layout) -> list[Wanted]:
        return self._matcher.wanted[record.name]

    def from_columns(self, entry: DraftEntry, fields: Sequence[Wanted]) -> dict[str, Suggestion]:
        assert entry.record and entry.scope
        if entry.record.name in self._summaries:
            fields = [each for each in fields if not (asks_for_total(each) or each.field.scale)]
        return self._suggester.suggest(
            entry, fields, is_main=self._main.get(entry.scope.table) is entry.record or entry.steps_in
        )

    def with_totals(
        self, entry: DraftEntry, fields: Sequence[Wanted], around: Sequence[DraftEntry]
    ) -> dict[str, Suggestion]:
        """Its suggestions so far, and totals over those of the entries `around` that are further in."""
        assert entry.record
        is_summary = entry.scope is None or entry.record.name in self._summaries
        covered = [each for each in around if each.record and each.record.name not in self._summaries]
        covered = [each for each in covered if each is not entry and (is_summary or each.scope is not entry.scope)]
        found = {}
        for wanted in fields:
            suggestion = entry.fields.get(wanted.field.name, NOTHING_FOUND)
            suggestion = self._every_record.get(wanted.field.name.upper(), suggestion)
            if suggestion.form == "todo" and (is_summary or asks_for_total(wanted)):
                suggestion = total_for(wanted, covered, self._matcher, of_file=entry.scope is None) or suggestion
            if suggestion is NOTHING_FOUND and {"I", "U"} <= set(wanted.field.allowed) <= {"I", "U", "D"}:
                suggestion = Suggestion("draft", "change()", "its codes are those of a delta")
            found[wanted.field.name] = suggestion
        return found

    def _is_for_deleting(self, record: Layout) -> bool:
        is_named = "DELETED" in self._matcher.glossary.phrase(record.name)
        return is_named and len(self.wanted(record)) <= _FIELDS_OF_A_DELETION

    def _classify(self, record: Layout) -> None:
        """A record is about a table's rows, or totals those below each of them, or is about the whole file."""
        table, matches = self._matcher.table_for(record)
        fields = self.wanted(record)
        name = {*self._matcher.glossary.phrase(record.name), *self._matcher.glossary.phrase(record.text)}
        plain = [each for each in matches if not asks_for_total(each.wanted) and not each.wanted.field.scale]
        is_named = table is not None and self._matcher.is_called(table, record) >= 0.5
        is_weak = not is_named and 2 * len(plain) <= len(fields)
        is_last = record is self._records[-1] and len(self._records) > 1
        has_totals = any(map(asks_for_total, fields))
        mostly_totals = 2 * sum(map(asks_for_total, fields)) > len(fields)
        if (name & _OF_TRAILERS and (is_weak or has_totals) and len(self._records) > 1) or (
            is_last and is_weak and mostly_totals
        ):
            self._summaries.add(record.name)
            keys = [each.reading.column for each in plain if not each.reading.lookup]
            owners = [column.table for column in keys if column is column.table.identifier]
            owners += [link.parent_table for column in keys for link in column.table.parents if column in link.child]
            table = next(iter(owners), None)
        elif (
            record is self._records[0] and len(self._records) > 1 and is_weak and (name & _OF_HEADERS or len(plain) < 2)
        ):
            table = None
        if table:
            self._table_of[record.name] = table


def _holder(scope: DraftScope, holders: dict[DraftTable, DraftEntry]) -> DraftEntry:
    """The entry that steps into the scope's table."""
    if scope.table not in holders:
        assert scope.parent
        entry = holders[scope.table] = DraftEntry(
            None, scope, steps_in=True, keys={"from": scalar_yaml(scope.table.name)}
        )
        if link := scope.link:
            pairs = zip(link.child, link.parent, strict=True)
            match = {
                own.column.long_name: scalar_yaml(scope.parent.value_for(other, own, link)) for own, other in pairs
            }
            entry.keys["match"] = Commented(flow_yaml(match), link.evidence)
        _holder(scope.parent, holders).records.append(entry)
    return holders[scope.table]
