"""Takes the values of sensitive columns out of what the profiler found. Counts and shapes stay."""

from collections.abc import Iterable
from dataclasses import replace

from migrate.core import MASK, masked
from migrate.layout import Schema
from migrate.profiler.duplicates import DuplicateRow, Duplicates
from migrate.profiler.results import ColumnProfile, Context, Damage, Term, ValueCount


def masked_column(column: ColumnProfile) -> ColumnProfile:
    date = column.date
    if date:
        evidence = date.evidence.replace(date.earliest, MASK).replace(date.latest, MASK)
        impossible = _masked_counts(date.impossible_values)
        date = replace(date, evidence=evidence, earliest=MASK, latest=MASK, impossible_values=impossible)
    return replace(
        column,
        damage=masked_damage(column.damage),
        minimum=column.minimum and MASK,
        maximum=column.maximum and MASK,
        longest=column.longest and MASK,
        commonest=_masked_counts(column.commonest),
        sentinels=_masked_counts(column.sentinels),
        titles={},
        date=date,
    )


def masked_damage(damage: Iterable[Damage]) -> tuple[Damage, ...]:
    return tuple(replace(each, value=masked(each.value or "")) for each in damage)


def masked_term(term: Term, schema: Schema) -> Term:
    """Of a column that is not sensitive itself, and is shown with the rest of its row."""

    def context(each: Context) -> Context:
        others = {name: text and masked(text, schema.is_sensitive(name)) for name, text in each.others.items()}
        return replace(each, others=others)

    return replace(term, contexts=tuple(map(context, term.contexts)))


def masked_duplicates(found: Duplicates, schema: Schema) -> Duplicates:
    key = () if any(map(schema.is_sensitive, found.key)) else found.key

    def member(each: DuplicateRow) -> DuplicateRow:
        values = {name: masked(text, schema.is_sensitive(name)) for name, text in each.values.items()}
        return replace(each, key=each.key if key else "", values=values)

    return replace(found, key=key, groups=tuple(tuple(map(member, group)) for group in found.groups))


def _masked_counts(counts: Iterable[ValueCount]) -> tuple[ValueCount, ...]:
    return tuple(replace(each, value=masked(each.value)) for each in counts)
