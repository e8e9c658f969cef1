"""The rows of a step's `for_each`, each with a label by which it can be named."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from migrate.codec import format_values
from migrate.core import Entries, MigrateError, Spec, Text, validate
from migrate.mapping import Expect, Expectation, SourceSpec, source_with_parameters, with_parameters
from migrate.plans.spec import ForEach
from migrate.sources import open_source

MAX_RUNS = 2000  # in one plan

NamedValues = dict[str, str]


@dataclass(frozen=True)
class ForEachRows:
    rows: dict[str, NamedValues]  # by label
    expect: Expectation | None = None
    listed: bool = True  # written out in the plan, so that every name must have a use


class _Expecting(Spec):
    expect: Expect | None = None


def items_of(
    for_each: ForEach, folder: Path, parameters: NamedValues, used: set[str], known: dict[str, NamedValues] | None
) -> ForEachRows:
    """`used` names the values that the step reads.

    `known` are the rows that an earlier run read. They spare a database, as its snapshot does.
    """
    given = for_each.given
    if for_each.is_source:
        spec = validate(SourceSpec, given)
        if known is not None and spec.connection:
            return ForEachRows(known, spec.expect, listed=False)
        found, key = _source_rows(spec, folder, parameters)
        if found and used & {name.lower() for name in found[0]}:  # other columns must not tell two runs apart
            found = [
                {name: value for name, value in row.items() if name.lower() in used or name in key} for row in found
            ]
        return ForEachRows(_labelled(found, key), spec.expect, listed=False)
    expect = None
    if isinstance(given, dict):
        stated = Entries({name: value for name, value in given.items() if name == "expect"})
        expect = validate(_Expecting, stated).expect
        lists = {name: values for name, values in given.items() if name != "expect"}
        if not lists or not all(isinstance(values, list) for values in lists.values()):
            raise MigrateError("needs a list for each name, as in {company: [A, B]}, or a `file` or `connection`.")
        given = [dict(zip(lists, each, strict=True)) for each in islice(product(*lists.values()), MAX_RUNS + 1)]
    if not all(isinstance(value, Text) for row in given for value in row.values()):
        raise MigrateError("each value should be a single value. Put double quotes around one that starts with {.")
    if any(row.keys() != given[0].keys() for row in given):
        raise MigrateError(f"every row needs the names that the first has: {', '.join(given[0])}.")
    rows = [{str(name): str(with_parameters(row[name], parameters)) for name in given[0]} for row in given]
    return ForEachRows(_labelled(rows, []), expect)


def _source_rows(spec: SourceSpec, folder: Path, parameters: NamedValues) -> tuple[list[NamedValues], list[str]]:
    if spec.step is not None:
        raise MigrateError("is read before any step starts, so it cannot read a step. Give it a file or a table.")
    rows: list[NamedValues] = []
    with closing(open_source("for_each", source_with_parameters(spec, parameters).options(), folder)) as source:
        if source.schema.sensitive:
            raise MigrateError("cannot be `sensitive`, since its values name folders. List the others in a file.")
        for batch in source.rows():
            for damage in batch.damage.slice(0, 1).to_pylist():
                what = " ".join(filter(None, [damage["column"], damage["reason"]]))
                raise MigrateError(f"row {len(rows) + damage['row'] + 1:,}: {what}. Repair that row.")
            columns = [map(str.strip, format_values(column)) for column in batch.values.slice(0, MAX_RUNS + 1).columns]
            rows += [dict(zip(source.names, values, strict=True)) for values in zip(*columns, strict=True)]
            if len(rows) > MAX_RUNS:
                break
        # A server gives its rows in any order.
        return sorted(rows, key=lambda row: list(row.values())) if spec.connection else rows, list(source.schema.key)


def _labelled(rows: list[NamedValues], key: list[str]) -> dict[str, NamedValues]:
    """By the key, or else by as many of the first values as tell the rows apart."""
    if len(rows) > MAX_RUNS:
        raise MigrateError(f"has more than {MAX_RUNS:,} rows. For a file of each value, use a target's `split`.")
    if not rows:
        return {}
    names = list(rows[0])
    for chosen in [key] if key and set(key) <= set(names) else [names[: end + 1] for end in range(len(names))]:
        labels = ["-".join(row[name] for name in chosen) for row in rows]
        [(label, count)] = Counter(label.casefold() for label in labels).most_common(1)
        if empty := [number for number, row in enumerate(rows, 1) if not row[chosen[0]]]:
            raise MigrateError(f"row {empty[0]:,} has no {chosen[0]}. Fill it in, or remove the row.")
        if count == 1:
            return dict(zip(labels, rows, strict=True))
    raise MigrateError(f"has {count} rows for {label.upper()}, letter case aside. Keep one.")
