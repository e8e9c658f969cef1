"""Which columns and fields hold the values of a `sensitive` column, or values that are made from them."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from migrate.core import MigrateError
from migrate.layout import Layout, Protocol, Schema
from migrate.mapping.dialect import parse, positional_arguments
from migrate.mapping.macros import Macro
from migrate.mapping.resolved import (
    ColumnReference,
    LookupReference,
    ResolvedMapping,
    ResolvedRule,
    ResolvedTarget,
    RowLookupReference,
    columns_behind,
)
from migrate.mapping.sensitive_queries import sensitive_in_query

_ColumnKey = tuple[str, str]  # the source's name in capitals, and the column's own name
_Flow = tuple[_ColumnKey, _ColumnKey]  # the second is sensitive if the first is


def with_sensitive_columns(mapping: ResolvedMapping) -> dict[str, Schema]:
    """A column that is matched, joined or looked up with a sensitive one holds the same values."""
    schemas, flows, queries = dict(mapping.schemas), list(_flows(mapping)), dict(_queries(mapping))
    while True:
        found = [to for (source, column), to in flows if schemas[source].is_sensitive(column)]
        for name, tree in queries.items():
            outputs, joined = sensitive_in_query(tree, schemas, schemas[name].names)
            found += [*((name, column) for column in outputs), *joined]
        if not (new := [(source, column) for source, column in found if not schemas[source].is_sensitive(column)]):
            return schemas
        for source, column in new:
            schemas[source] = schemas[source].with_sensitive([column])


def with_sensitive_fields(mapping: ResolvedMapping, schemas: Mapping[str, Schema]) -> list[Protocol]:
    """The protocol of each target. A field is sensitive if any entry fills it from a sensitive column."""
    sensitive = {
        (entry.target, entry.layout.name, rule.name)
        for entry in mapping.entries
        for rule in entry.fields.values()
        if entry.layout and any(schemas[source].is_sensitive(column) for source, column in _named(rule.columns))
    }

    def marked(target: ResolvedTarget, layout: Layout) -> Layout:
        fields = (replace(each, sensitive=(target, layout.name, each.name) in sensitive) for each in layout.fields)
        return replace(layout, fields=tuple(fields))

    return [
        replace(target.protocol, records=tuple(marked(target, layout) for layout in target.protocol.records))
        for target in mapping.targets
    ]


def _named(columns: Iterable[ColumnReference | LookupReference]) -> set[_ColumnKey]:
    return {(each.schema.name.upper(), each.column.name) for each in columns}


def _equal(column: _ColumnKey, read: set[_ColumnKey], *, both_ways: bool = True) -> Iterator[_Flow]:
    """For a column that is compared with a value made from those that are `read`."""
    yield from ((each, column) for each in read)
    if both_ways and len(read) == 1:
        yield column, next(iter(read))


def _flows(mapping: ResolvedMapping) -> Iterator[_Flow]:
    for entry in mapping.entries:
        for rule in entry.rules_for("match") if entry.schema else ():
            if entry.schema and not rule.faulty:
                yield from _equal((entry.schema.name.upper(), rule.name), _named(rule.columns))
    for rule in mapping.rules_and_addends():
        yield from _lookup_flows(rule, mapping)
    for name, spec in mapping.spec.sources.items():
        own, of = mapping.schemas.get(name.upper()), mapping.schemas.get((spec.derived_from or "").upper())
        if own and of:  # it starts with the other's key, and that of survivors then has the key again
            for column, key in zip(own.names, of.key * (2 if spec.survivors_for else 1), strict=False):
                yield from _equal((name.upper(), column), {(of.name.upper(), key)})


def _lookup_flows(rule: ResolvedRule, mapping: ResolvedMapping) -> Iterator[_Flow]:
    """One table of codes may serve many columns, so it does not pass on what it has from one of them."""
    for call in _parts(rule, rule.tree) if rule.tree else ():
        if isinstance(found := rule.meaning(call), LookupReference | RowLookupReference):
            table, spec = found.schema, mapping.source_spec(found.schema.name)
            both_ways = bool(spec.sensitive or spec.derived_from or spec.step)
            for column, key in zip(table.key, positional_arguments(call)[1:], strict=False):
                read = _named(columns_behind(map(rule.meaning, _parts(rule, key))))
                yield from _equal((table.name.upper(), column), read, both_ways=both_ways)


def _parts(rule: ResolvedRule, tree: exp.Expr) -> Iterator[exp.Expr]:
    """With the macros written out."""
    for part in tree.walk(prune=lambda part: isinstance(rule.meaning(part), Macro)):
        if isinstance(macro := rule.meaning(part), Macro) and isinstance(part, exp.Anonymous):
            with suppress(MigrateError):  # the binder has listed it
                yield from _parts(rule, macro.written_out(part))
        else:
            yield part


def _queries(mapping: ResolvedMapping) -> Iterator[tuple[str, exp.Expr]]:
    names = {name.upper() for schema in mapping.schemas.values() for name in [schema.name, *schema.names]}
    for name, spec in mapping.spec.sources.items():
        if spec.is_query and name.upper() in mapping.schemas:
            with suppress(MigrateError):  # a frame stands in for it
                yield name.upper(), parse(str(spec.query), names)
