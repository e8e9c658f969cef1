"""Which columns a mapping looks up, and which fields they fill."""

from collections import defaultdict
from collections.abc import Iterator

from sqlglot import exp

from migrate.codec import FieldEncoder
from migrate.mapping import (
    LetReference,
    LookupReference,
    Macro,
    MemberReference,
    ResolvedMapping,
    ResolvedRule,
    named_arguments,
    row_source,
)


def looked_up_columns(mapping: ResolvedMapping) -> dict[str, list[str]]:
    """By source, in capitals. It goes by how rules are written, since a table may not exist yet."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for rule in mapping.rules():
        around = [mapping.root, *reversed(rule.entry.chain())]
        rows = {name.upper(): row_source(let) for entry in around for name, let in entry.spec.let.items()}
        for tree in filter(
            None, [rule.tree, *(each.body for each in rule.meanings.values() if isinstance(each, Macro))]
        ):
            for column in tree.find_all(exp.Column):
                call = column.parent
                is_wanted = isinstance(call, exp.Anonymous) and call.name.lower() == "lookup" and column.index == 0
                if source := column.table if is_wanted else rows.get(column.table.upper()):
                    found[source.upper()].setdefault(column.name.upper(), column.name)
    return {source: list(columns.values()) for source, columns in found.items()}


def filled_fields(mapping: ResolvedMapping) -> dict[tuple[str, str], list[FieldEncoder]]:
    """By source and column, in capitals: the fields into which a looked-up value goes unchanged."""
    found: dict[tuple[str, str], list[FieldEncoder]] = defaultdict(list)
    for entry in mapping.entries:
        for field, rule in entry.fields.items():
            for wanted in _results(rule, rule.tree):
                assert entry.target is not None
                column = wanted.schema.name.upper(), wanted.column.name.upper()
                found[column].append(FieldEncoder(field, entry.target.protocol))
    return found


def _results(rule: ResolvedRule, tree: exp.Expr | None) -> Iterator[LookupReference]:
    if tree is None:
        return
    parts: list[exp.Expr | None] = []
    match rule.meaning(tree):
        case LookupReference() as wanted:
            yield wanted
            parts = list(named_arguments(tree).values())
        case MemberReference(_, LookupReference() as wanted):
            yield wanted
        case LetReference() as let:
            yield from _results(let.rule, let.rule.tree)
        case Macro() as macro if isinstance(tree, exp.Anonymous):
            parts = [macro.written_out(tree)]
        case _:
            parts = _choices(tree)
    for part in parts:
        yield from _results(rule, part)


def _choices(tree: exp.Expr) -> list[exp.Expr | None]:
    """The parts of which it gives one."""
    if isinstance(tree, exp.Case):
        return [*tree.args["ifs"], tree.args.get("default")]
    if isinstance(tree, exp.If):
        return [tree.args["true"], tree.args.get("false")]
    if isinstance(tree, exp.Anonymous):
        taken = {"coalesce": slice(None), "ifnull": slice(None), "if": slice(1, None), "try": slice(1)}
        return list(tree.expressions[taken.get(tree.name.lower(), slice(0))])
    return [tree.this] if isinstance(tree, exp.Paren | exp.Cast | exp.Trim) else []
