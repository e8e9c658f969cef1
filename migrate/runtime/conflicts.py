"""Rows that clash across entities: two with one unique key, or a child with two parents.

Only rows that `where` keeps can clash, so the entities of the suspects are evaluated as far as that.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from migrate.codec import Indexes, format_values, is_valid, take
from migrate.compiler import Entry, Program
from migrate.runtime.context import Conflicts
from migrate.runtime.evaluation import Evaluation

# A suspect that `where` keeps, once for each parent: its row, that parent's row (-1 for none), and its own key.
# A key with a NULL in it is empty.
KeptSuspect = tuple[int, int, tuple[str, ...]]
FindKept = Callable[[Entry, Indexes], Iterable[KeptSuspect]]  # among these rows of an entry's source


@dataclass
class Suspects:
    """The rows that clash if `where` keeps them."""

    same_key: dict[str, Indexes] = field(default_factory=dict)  # by source: they may share a unique key
    two_parents: dict[int, list[Indexes]] = field(default_factory=dict)  # by entry
    # Those among them that are linked to only some of the parents that `where` keeps.
    contested: dict[int, set[int]] = field(default_factory=dict)


def duplicate_reason(program: Program, source: str) -> str:
    return f"is a duplicate: another row has the same unique key {program.key_label(source)}"


def find_conflicts(
    program: Program, kept: FindKept, suspects: Suspects, entries: list[Entry] | None = None
) -> Conflicts:
    """Among all entries, unless some are named. Parents come before their children."""
    entries, nobody = entries or program.source_entries, np.empty(0, np.int64)
    two_parents = {entry: np.concatenate([nobody, *rows]) for entry, rows in suspects.two_parents.items()}
    reasons: dict[int, dict[int, str]] = defaultdict(dict)
    by_key: dict[tuple[str, tuple[str, ...]], set[int]] = defaultdict(set)
    parents: dict[tuple[int, int], list[int]] = defaultdict(list)  # by entry and row
    for entry in entries:
        source = entry.rows.source
        doubtful = np.union1d(suspects.same_key.get(source, nobody), two_parents.get(entry.number, nobody))
        for row, parent, key in kept(entry, doubtful) if len(doubtful) else ():
            parents[entry.number, row].append(parent)
            if key and program.schemas[source].unique:
                by_key[source, key].add(row)
    for (source, _), rows in by_key.items():
        if len(rows) > 1:
            reason = duplicate_reason(program, source)
            for entry in entries:
                if entry.source == source:
                    reasons[entry.number].update(dict.fromkeys(rows, reason))
    clashing = {(entry, row) for entry, found in reasons.items() for row in found}
    for entry in entries:
        if entry.parent is None:
            continue
        holder, contested = entry.parent.holder, suspects.contested.get(entry.number, set())
        reason = f"matches more than one {holder.source} row. If that is meant, add `shared: true`"
        for row in two_parents.get(entry.number, nobody).tolist():
            if len(own := parents[entry.number, row]) > (0 if row in contested else 1):
                # Under parents that clash themselves it is not at fault, and only goes along with them.
                if not all((holder.number, parent) in clashing for parent in own):
                    reasons[entry.number].setdefault(row, reason)
                clashing.add((entry.number, row))
    return in_order(reasons)


def in_order(reasons: Mapping[int, Mapping[int, str]]) -> Conflicts:
    """From each entry's reasons by row."""
    return {
        entry: (np.array(sorted(found), np.int64), [found[row] for row in sorted(found)])
        for entry, found in reasons.items()
        if found
    }


def merged(*all_conflicts: Conflicts) -> Conflicts:
    """A row has the reason that the last gives it."""
    reasons: dict[int, dict[int, str]] = defaultdict(dict)
    for conflicts in all_conflicts:
        for entry, (rows, found) in conflicts.items():
            reasons[entry].update(zip(rows.tolist(), found, strict=True))
    return in_order(reasons)


def kept_of_source(program: Program, kept: FindKept, source: str, rows: Indexes) -> Indexes:
    """Those of a source's rows that the `where` of some entry keeps."""
    entries = [entry for entry in program.source_entries if entry.source == source and len(rows)]
    return np.array([row for entry in entries for row, *_ in kept(entry, rows)], np.int64)


def kept_in(evaluation: Evaluation, entry: Entry, suspects: Indexes) -> Iterator[KeptSuspect]:
    kept = evaluation.ancestor_rows(entry.level, entry.rows)
    rows = evaluation.source_rows(entry.rows)
    parents = np.full(len(kept), -1)
    if entry.rows is not evaluation.top and entry.parent:
        above = entry.parent.holder.rows
        parents = evaluation.source_rows(above)[evaluation.ancestor_rows(entry.level, above)]
    chosen = np.isin(rows[kept], suspects)
    kept, parents = kept[chosen], parents[chosen]
    names = evaluation.context.program.schemas[entry.rows.source].key
    columns = [take(evaluation.column(entry.rows.columns[name], entry.rows), kept) for name in names]
    whole = np.logical_and.reduce([np.ones(len(kept), np.bool_), *map(is_valid, columns)])
    parts = [format_values(values) for values in columns]
    for place, row in enumerate(rows[kept].tolist()):
        yield row, int(parents[place]), tuple(part[place] for part in parts) if whole[place] else ()
