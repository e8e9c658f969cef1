"""Mistakes in a mapping's shape: keys that do not go together, and names that differ only in case."""

from collections.abc import Iterable
from itertools import pairwise, takewhile

from migrate.core import Mistake, Mistakes, Text
from migrate.mapping.spec import CONTROL_ENTRY_KEYS, EntrySpec, MappingSpec

MAX_NESTING = 16

_NO_RECORD = "`record` is missing. Name the protocol's record that this entry writes."
_NEVER_EMPTY = {"from": "source", "record": "record", "to": "to", "each": "each", "where": "where"}


def check_commas(document: object, mistakes: Mistakes) -> None:
    """Within { } or [ ], YAML cuts a rule at each comma, and the pieces would be a dozen other mistakes."""
    if isinstance(document, dict | list):
        parts = [part for pair in document.items() for part in pair] if isinstance(document, dict) else document
        plain = [part for part in parts if isinstance(part, Text) and not part.quoted]
        for start, later in pairwise(part for part in plain if part.count("(") != part.count(")")):
            if start.count("(") > start.count(")") and start.place == later.place:
                problem = f"YAML cuts `{start}` at its comma. Put double quotes around the whole rule."
                mistakes.found.append(Mistake(problem, start.place, garbles_line=True))
                break
        for part in parts:
            check_commas(part, mistakes)


def check_shape(spec: MappingSpec, mistakes: Mistakes) -> None:
    if (spec.target is None) == (not spec.targets) and not (spec.lacks("target") or spec.lacks("targets")):
        mistakes.add("a mapping needs `target`, or `targets` for several, and not both.", spec.place)
    for names in spec.sources, spec.parameters, spec.targets, spec.every_record, spec.let:
        _distinct(names, mistakes)
    _filled_in(spec, mistakes)
    for entry in [*spec.records, *(spec.deleted or [])]:
        _check_entry(entry, [spec.driving_entry], mistakes)
    for entry in (entry for top in spec.deleted or [] for entry in top.walk() if entry.source):
        mistakes.add("a deleted entity has no child rows, so `from` does not apply. Remove it.", entry.place)
    for entry in spec.control_entries:
        _distinct(entry.fields, mistakes)
        _check_remaining_fields(entry.remaining_fields, mistakes)
        _filled_in(entry, mistakes)
        if entry.record is None and not entry.lacks("record"):
            mistakes.add(_NO_RECORD, entry.place)
        for name in sorted(entry.model_fields_set - CONTROL_ENTRY_KEYS):
            key = "from" if name == "source" else name
            mistakes.add(f"a header or trailer is one record, so `{key}` does not apply. Remove it.", entry.place)


def has_clear_rows(entry: EntrySpec, around: list[EntrySpec]) -> bool:
    """Whether its keys say which rows it has. `around` are the entries that hold it, outwards."""
    return not any([*map(entry.lacks, ["from", "match", "each"]), *_row_problems(entry, around).values()])


def _row_problems(entry: EntrySpec, around: list[EntrySpec]) -> dict[str, object]:
    lists = sum(bool(outer.each) for outer in takewhile(lambda outer: not outer.source, around))
    return {
        f"records are nested more than {MAX_NESTING} deep.": len(around) == MAX_NESTING + 1,
        "`from` and `each` cannot share an entry. Put one in the `records` of the other.": entry.source and entry.each,
        "`from` needs `match: {CHILD_COLUMN: PARENT_COLUMN}`.": entry.source and not entry.match,
        "only one `each` can stand between a source and its child source.": entry.source and lists > 1,
    }


def _check_entry(entry: EntrySpec, around: list[EntrySpec], mistakes: Mistakes) -> None:
    _distinct(entry.fields, mistakes)
    _distinct(entry.let, mistakes)
    _check_remaining_fields(entry.remaining_fields, mistakes)
    needs_source = {"match": entry.match, "shared": entry.shared, "reject": entry.reject == "row"}
    problems = {
        **_row_problems(entry, around),
        "`order` needs a `from` or an `each`.": entry.order and not (entry.source or entry.each),
        "`reconcile` belongs to the mapping, or to an entry with `from`.": entry.reconcile and not entry.source,
        _NO_RECORD: not entry.record
        and (
            entry.fields
            or entry.remaining_fields
            or not (entry.source or entry.records or entry.checks or entry.expect)
        ),
        **{f"`{key}` needs a `from`.": given and not entry.source for key, given in needs_source.items()},
    }
    for problem, found in problems.items() if _filled_in(entry, mistakes) and entry.is_whole else ():
        if found:
            mistakes.add(problem, entry.place)
    for child in entry.records:
        _check_entry(child, [entry, *around], mistakes)


def _check_remaining_fields(choices: list[Text], mistakes: Mistakes) -> None:
    if choices and choices not in (["same_name"], ["blank"], ["todo"], ["same_name", "blank"], ["same_name", "todo"]):
        problem = "`remaining_fields` should be blank, todo, same_name, [same_name, blank] or [same_name, todo]."
        mistakes.add(problem, choices[0].place)


def _filled_in(spec: EntrySpec | MappingSpec, mistakes: Mistakes) -> bool:
    given = {key: getattr(spec, name, None) for key, name in _NEVER_EMPTY.items()}
    empty = {key: text for key, text in given.items() if text is not None and not text.strip()}
    for key, text in empty.items():
        mistakes.add(f"`{key}` is empty. Fill it in or remove it. A value that starts with # needs quotes.", text.place)
    return not empty


def _distinct(names: Iterable[Text], mistakes: Mistakes) -> None:
    seen: dict[str, Text] = {}
    for name in names:
        if (first := seen.setdefault(name.upper(), name)) is not name:
            mistakes.add(f"{name} repeats {first} of line {first.place.line}: names ignore letter case.", name.place)
