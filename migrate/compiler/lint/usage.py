"""Which source columns each rule reads, and so which columns none does."""

from collections import defaultdict
from collections.abc import Iterator

from migrate.compiler.lint.job import LoadedJob
from migrate.compiler.lint.result import ColumnUse
from migrate.compiler.nodes import (
    FunctionCall,
    Rule,
    SourceColumn,
    SourceRows,
    dependencies,
    made_from,
)
from migrate.core import Mistakes
from migrate.functions import Family, of_column
from migrate.layout import Column
from migrate.mapping import ResolvedMapping, is_code_table

_ColumnName = tuple[str, str]  # a source, and one of its columns


def columns_of(rule: Rule, mapping: ResolvedMapping) -> tuple[str, ...]:
    return tuple(f"{source}.{mapping.label(source, column)}" for source, column in _read_by(rule))


def _read_by(rule: Rule) -> list[_ColumnName]:
    """The columns that the rule is made from, through lets, lookups, lists and totals."""
    stored = [
        (node.level, node.column) for node in dependencies(rule.nodes, made_from) if isinstance(node, SourceColumn)
    ]
    names = [(level.source, column) for level, column in stored if column and isinstance(level, SourceRows)]
    return list(dict.fromkeys(names))


def column_uses(job: LoadedJob) -> list[ColumnUse]:
    """The records of an earlier step and a file of new keys are the migration's own, so nothing is lost in them."""
    users: dict[_ColumnName, dict[str, None]] = defaultdict(dict)
    for used, user in _users(job):
        users[used][user] = None
    uses = []
    for name, spec in job.mapping.spec.sources.items():
        source = job.sources[name]
        for column in source.schema.columns if spec.step is None and not spec.derived_from else ():
            label, used_by = job.mapping.label(name, column.name), tuple(users[name, column.name])
            if used_by or not is_code_table(source.schema):  # its counts, status and notes are for people
                uses.append(
                    ColumnUse(str(name), label, _type(column), column.text, used_by, column.name in source.ignored)
                )
    return uses


def check_ignored(job: LoadedJob, mistakes: Mistakes) -> None:
    """No copy of a source holds its ignored columns, so nothing may need them."""
    ignored = {(name, column) for name, source in job.sources.items() for column in source.ignored}
    keys = [((name, column), "key") for name, source in job.sources.items() for column in source.schema.key]
    # A function that takes a whole source takes only the columns that are left.
    users = {used: user for used, user in [*keys, *_users(job)] if not user.endswith("()")} if ignored else {}
    for name, spec in job.mapping.spec.sources.items():
        for column in [column for column in job.sources[name].ignored if (name, column) in users]:
            label = job.mapping.label(name, column)
            problem = f"source {name}: {label} is in `ignore`, and is needed by {users[name, column]}."
            mistakes.add(
                f"{problem} Remove it from one of the two.", spec.ignore[0].place if spec.ignore else spec.place
            )


def _users(job: LoadedJob) -> Iterator[tuple[_ColumnName, str]]:
    program = job.program
    for rule in sorted(program.rules, key=lambda rule: rule.role != "field"):
        if rule.role not in ("row", "total"):
            named = f"{rule.role} {rule.name}" if rule.role in ("let", "check", "reconcile") else rule.role
            yield from (
                (name, f"{rule.record}.{rule.name}" if rule.role == "field" else named) for name in _read_by(rule)
            )
    for entry in program.source_entries:
        yield from (((entry.rows.source, column), "match") for column in entry.match)
    keyed = [entry.rows.source for entry in program.source_entries] + [table.source for table in program.lookups]
    for name, selection in job.selections.items():
        reads = selection.reads
        yield from (((read, column), f"query {name}") for read in reads for column in reads[read])
    derived = [spec.derived_from for spec in job.mapping.spec.sources.values()]
    keyed += [job.mapping.schemas[name.upper()].name for name in derived if name]
    yield from (((name, column), "key") for name in keyed for column in program.schemas[name].key)
    for node in program.nodes:
        if isinstance(node, FunctionCall) and node.source:
            names = program.schemas[node.source].names
            yield from (((node.source, column), f"{node.function.name}()") for column in names)


def _type(column: Column) -> str:
    of = of_column(column)
    if of.exact:
        return f"number({of.digits}:{of.scale})" if of.scale else f"number({of.digits})"
    word = {Family.TEXT: "text", Family.BYTES: "bytes", Family.FLOAT: "float"}.get(of.family, of.family.value.lower())
    return f"{word}({column.size})" if column.size else word
