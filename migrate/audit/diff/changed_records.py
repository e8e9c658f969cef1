"""Pairs the records that two runs wrote for the same entities, and compares them field by field."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from migrate.audit.diff.record_sets import ComparedTarget, RecordSet, hashed
from migrate.audit.load_file import Records, shown, stored_alike
from migrate.codec import Bytes, Indexes, Mask, to_numpy
from migrate.layout import NUMBER_KINDS, Field, Kind, Layout, code_page
from migrate.targets import as_exported, nulls_by_field

SAMPLES = 3
_MIX = np.int64(0x2545F4914F6CDD1D)


@dataclass(frozen=True)
class ChangeSample:
    key: str  # of the entity; for a header or trailer, the file's name
    before: str | None
    after: str | None
    line_before: int | None
    line_after: int | None


@dataclass
class Change:
    target: str
    record: str
    field: str  # empty for whole records, and for their order
    what: str  # changed, added, gone or reordered
    count: int
    samples: list[ChangeSample]


KeyOf = Callable[[int], str]


class TargetComparison:
    def __init__(self, target: str, before: ComparedTarget, after: ComparedTarget) -> None:
        self.target, self.sides = target, (before, after)
        self.types = {name: _RecordComparison(name, before, after) for name in after.layouts | before.layouts}

    def compare(
        self, before: dict[str, RecordSet], after: dict[str, RecordSet], owners: int, key_of: KeyOf
    ) -> tuple[list[Change], Mask]:
        """The changes, and which owners have any."""
        changes, changed = [], np.zeros(owners, np.bool_)
        size = sum(len(each.owners) for each in after.values())
        came_from, owner_at = np.full(size, -1), np.zeros(size, np.int64)
        for name, kind in self.types.items():
            if name in before or name in after:
                sets = [
                    each.get(name) or RecordSet.empty(layout)
                    for each, layout in zip((before, after), kind.layouts, strict=True)
                ]
                pairs, found = kind.compare(sets, owners, key_of)
                came_from[sets[1].places[pairs[1]]], owner_at[sets[1].places] = sets[0].places[pairs[0]], sets[1].owners
                for change, of_owners in found:
                    changes.append(replace(change, target=self.target))
                    changed[of_owners] = True
        paired = np.flatnonzero(came_from >= 0)
        if len(moved := np.unique(owner_at[paired[1:][np.diff(came_from[paired]) < 0]])):
            samples = [ChangeSample(key_of(owner), None, None, None, None) for owner in moved[:SAMPLES].tolist()]
            changes.append(Change(self.target, "", "", "reordered", len(moved), samples))
            changed[moved] = True
        return changes, changed


class _RecordComparison:
    def __init__(self, name: str, before: ComparedTarget, after: ComparedTarget) -> None:
        known = after.layouts.get(name) or before.layouts[name]
        self.layouts = [
            replace(side.layouts.get(name, known), encoding=side.protocol.encoding) for side in (before, after)
        ]
        numbering = before.numbering.get(name, set()) | after.numbering.get(name, set())
        pairs = [(self.layouts[0].find(each.name), each) for each in self.layouts[1].fields]
        self.fields = [_masked_alike(one, other) for one, other in pairs if one and one.name.upper() not in numbering]
        self.ignored = [each for each in self.layouts[1].fields if each.name.upper() in numbering]
        alike = {(code_page(side.protocol.encoding), side.protocol.positive) for side in (before, after)}
        self.as_bytes = [len(alike) == 1 and stored_alike(*pair) for pair in self.fields]
        self.in_place = all(self.as_bytes) and self.layouts[0].fields == self.layouts[1].fields
        # A key whose rule has changed says nothing of which record is which.
        self.identity = dict(before.identity.get(name, {}).items() & after.identity.get(name, {}).items())

    def compare(
        self, sets: list[RecordSet], owners: int, key_of: KeyOf
    ) -> tuple[list[Indexes], list[tuple[Change, Indexes]]]:
        """The rows of each side that are paired, and each change with the owners that have it."""
        matrices, spans = self._comparable(sets)
        if np.array_equal(sets[0].owners, sets[1].owners) and np.array_equal(matrices[0], matrices[1]):
            return [np.arange(len(sets[0].owners))] * 2, []
        pairs, name, found = self._pairs(sets, matrices, spans, owners), self.layouts[1].name, []
        unequal = matrices[0][pairs[0]] != matrices[1][pairs[1]]
        seen = unequal.any(axis=0)
        for fields, span in zip(self.fields, spans, strict=True):
            if seen[span].any():
                rows = [each[unequal[:, span].any(axis=1)] for each in pairs]
                samples = [
                    ChangeSample(
                        key_of(int(sets[1].owners[other])),
                        self._shown(0, sets[0], one, fields[0]),
                        self._shown(1, sets[1], other, fields[1]),
                        int(sets[0].lines[one]),
                        int(sets[1].lines[other]),
                    )
                    for one, other in zip(rows[0][:SAMPLES], rows[1][:SAMPLES], strict=True)
                ]
                found.append(
                    (Change("", name, fields[1].name, "changed", len(rows[1]), samples), sets[1].owners[rows[1]])
                )
        for side, what in enumerate(("gone", "added")):
            if len(alone := _others(len(sets[side].owners), pairs[side])):
                samples = [self._alone(side, sets[side], row, key_of) for row in alone[:SAMPLES]]
                found.append((Change("", name, "", what, len(alone), samples), sets[side].owners[alone]))
        return pairs, found

    def _comparable(self, sets: list[RecordSet]) -> tuple[list[Bytes], list[slice]]:
        """Each side's records as bytes that are equal just where the values are, and each field's columns."""
        nulls = [nulls_by_field(layout, each.null_flags) for layout, each in zip(self.layouts, sets, strict=True)]
        if self.in_place and not any(nulls):
            for records in sets:
                for each in self.ignored:
                    records.matrix[:, each.offset : each.end] = 0
            return [records.matrix for records in sets], [slice(each.offset, each.end) for _, each in self.fields]
        columns: list[list[Bytes]] = [[records.matrix[:, :0]] for records in sets]
        for fields, as_bytes in zip(self.fields, self.as_bytes, strict=True):
            parts = [records.matrix[:, each.offset : each.end] for records, each in zip(sets, fields, strict=True)]
            for side, part in enumerate(parts if as_bytes else self._coded(sets, fields)):
                is_null = nulls[side].get(fields[side].name, np.zeros(len(part), np.bool_))
                columns[side].append(np.column_stack([part, is_null]) if any(nulls) else part)
        edges = np.cumsum([part.shape[1] for part in columns[0]]).tolist()
        return [np.concatenate(parts, axis=1) for parts in columns], list(map(slice, edges[:-1], edges[1:]))

    def _coded(self, sets: list[RecordSet], fields: tuple[Field, Field]) -> list[Bytes]:
        """A field that the two runs store differently, as a number for each of its values."""
        if Kind.FILLER in (each.kind for each in fields):
            return [records.matrix[:, :0] for records in sets]
        values = [
            Records(layout, str(layout.encoding), records.matrix, records.lines, records.lines).values(each)
            for layout, records, each in zip(self.layouts, sets, fields, strict=True)
        ]
        if all(each.kind in NUMBER_KINDS and not each.column.wide for each in fields):
            values = [each.cast(pa.decimal256(76, max(0, *(field.scale for field in fields)))) for each in values]
        elif values[0].type != values[1].type:
            values = [as_exported(each) for each in values]
        codes = to_numpy(pa.concat_arrays(values).dictionary_encode("encode").indices, np.int32)
        return np.split(codes.view(np.uint8).reshape(-1, 4), [len(values[0])])

    def _pairs(self, sets: list[RecordSet], matrices: list[Bytes], spans: list[slice], owners: int) -> list[Indexes]:
        """In turn, if an entity has as many as before with the same keys; else equal records, then equal keys."""
        keyed = [span for (_, each), span in zip(self.fields, spans, strict=True) if each.name.upper() in self.identity]
        keys = [
            hashed(np.concatenate([matrix[:, :0], *(matrix[:, span] for span in keyed)], axis=1)) for matrix in matrices
        ]
        steady = np.equal(*(np.bincount(each.owners, minlength=owners) for each in sets))
        pairs = [np.flatnonzero(steady[each.owners]) for each in sets]
        steady[sets[0].owners[pairs[0][keys[0][pairs[0]] != keys[1][pairs[1]]]]] = False
        pairs = [np.flatnonzero(steady[each.owners]) for each in sets]
        for by_content in True, False:
            left = [_others(len(each.owners), rows) for each, rows in zip(sets, pairs, strict=True)]
            codes = [
                _nth(
                    (hashed(matrices[side][rows]) if by_content else keys[side][rows]) + sets[side].owners[rows] * _MIX
                )
                for side, rows in enumerate(left)
            ]
            found = np.intersect1d(codes[0], codes[1], return_indices=True)[1:]
            pairs = [np.append(rows, own[new]) for rows, own, new in zip(pairs, left, found, strict=True)]
        order = np.argsort(pairs[1], kind="stable")
        return [rows[order] for rows in pairs]

    def _shown(self, side: int, records: RecordSet, row: int, field: Field) -> str:
        if nulls_by_field(self.layouts[side], records.null_flags[row : row + 1]).get(field.name, False):
            return "NULL"
        return shown(field, str(self.layouts[side].encoding), records.matrix[row, field.offset : field.end].tobytes())

    def _alone(self, side: int, records: RecordSet, row: int, key_of: KeyOf) -> ChangeSample:
        layout: Layout = self.layouts[side]
        numbering = {each.name for each in self.ignored}
        fields = [each for each in layout.fields if each.needs_rule and each.name not in numbering]
        masked = {each.name.upper() for other in self.layouts for each in other.fields if each.sensitive}
        fields = [replace(each, sensitive=each.name.upper() in masked) for each in fields]
        text = " ".join(f"{each.name}={self._shown(side, records, row, each)}" for each in fields)
        key, line = key_of(int(records.owners[row])), int(records.lines[row])
        return ChangeSample(key, None, text, None, line) if side else ChangeSample(key, text, None, line, None)


def _masked_alike(one: Field, other: Field) -> tuple[Field, Field]:
    sensitive = one.sensitive or other.sensitive
    return replace(one, sensitive=sensitive), replace(other, sensitive=sensitive)


def _others(count: int, rows: Indexes) -> Indexes:
    left = np.ones(count, np.bool_)
    left[rows] = False
    return np.flatnonzero(left)


def _nth(codes: Indexes) -> Indexes:
    """Codes that also tell the first of several equal ones from the second."""
    order = np.argsort(codes, kind="stable")
    earlier = np.empty(len(codes), np.int64)
    earlier[order] = np.arange(len(codes)) - np.searchsorted(codes[order], codes[order])
    return codes + earlier
