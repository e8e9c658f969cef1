"""Rules that can be worked out again from a load file alone: from its lines, its totals and its entities' keys."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlglot import exp

from migrate.audit.entries import record_of
from migrate.audit.load_file import Records
from migrate.audit.verify.evaluator import (
    ExactSums,
    NotRecomputableError,
    Values,
    array_of,
    evaluate,
    numbers,
    to_text,
    values_of,
)
from migrate.codec import Indexes, is_true
from migrate.layout import MAX_EXACT_DIGITS, NUMBER_KINDS, TEMPORAL_KINDS, TEXT_KINDS, Column, Field
from migrate.mapping import (
    ChangeReference,
    ColumnReference,
    FieldReference,
    LetReference,
    Macro,
    NumberingReference,
    ParameterReference,
    ResolvedEntry,
    ResolvedRule,
    TotalReference,
    render,
    value_arguments,
)

_NUMBERING = Column("", pa.int64(), 12)
_MOST_PARTS = 20_000  # of a rule, with its lets and macros written out


class BeyondTheFileError(NotRecomputableError):
    """The rule reads a source's column or a lookup, or calls a Python function, as most rules do."""

    def __init__(self) -> None:
        super().__init__("needs more than the load file holds")


@dataclass(frozen=True)
class KeyPart:
    place: int  # in the driving source's key


@dataclass(frozen=True)
class ExpectedTotal:
    scope: ResolvedEntry
    records: frozenset[tuple[int, int]]  # by target and index
    sql: str
    scale: int = field(compare=False)
    # For each of those records, what it adds, and its filter.
    addends: Mapping[tuple[int, int], tuple["Formula", "Formula | None"]] = field(compare=False)

    def reaches_beyond(self, target: int) -> bool:
        return any(each != target for each, _ in self.records)

    def add(self, sums: ExactSums, record: tuple[int, int], records: Records, into: Indexes) -> None:
        """Records that go `into` -1 are left out."""

        def supply(wanted: Field) -> Values:
            values = records.values(wanted)
            return pc.utf8_rtrim(values, " ") if wanted.kind in TEXT_KINDS else values_of(values)

        amount, condition = self.addends[record]
        if condition:
            into = np.where(is_true(array_of(condition.evaluate(supply, len(records)))), into, -1)
        sums.add(numbers(amount.evaluate(supply, len(records))), into)


FormulaInput = NumberingReference | ChangeReference | KeyPart | ExpectedTotal | Field


@dataclass(frozen=True)
class Formula:
    sql: str
    inputs: tuple[FormulaInput, ...]
    tree: exp.Expr = field(compare=False)
    columns: tuple[Column, ...] = field(compare=False)  # the inputs, under the names that the tree has for them

    @property
    def bare_input(self) -> FormulaInput | None:
        """The input that is the whole formula."""
        return self.inputs[0] if isinstance(self.tree, exp.Column) else None

    @property
    def literal(self) -> str | None:
        is_literal = isinstance(self.tree.this if isinstance(self.tree, exp.Neg) else self.tree, exp.Literal)
        return str(to_text(self.sample())[0].as_py()) if is_literal else None

    def evaluate(self, supply: Callable[[Any], Values], count: int) -> Values:
        """NULL where it fails."""
        return evaluate(self.tree, self.columns, [supply(each) for each in self.inputs], count)

    def sample(self) -> Values:
        """One value of its type: a constant's own, or else the one for inputs that are all NULL."""
        return evaluate(self.tree, self.columns, [values_of(pa.nulls(1, each.type)) for each in self.columns], 1)


def formula_of(rule: ResolvedRule, python_functions: Collection[str]) -> Formula:
    """Raises NotRecomputableError, with the reason."""
    return _Builder(rule, python_functions).formula(rule.tree)


class _Builder:
    """Writes a rule's lets, macros and parameters out, and puts an input in the place of each other name."""

    def __init__(self, rule: ResolvedRule, python_functions: Collection[str]) -> None:
        self._rule, self._python_functions = rule, python_functions
        self._in_total = rule.role == "total"
        self._columns: dict[FormulaInput, Column] = {}
        self._parts = 0

    def formula(self, written: exp.Expr | None) -> Formula:
        tree = self._whole_rule(self._rule, written).unnest()
        formula = Formula(render(tree), tuple(self._columns), tree, tuple(self._columns.values()))
        formula.sample()  # shows whether the evaluator knows all of it
        return formula

    def _whole_rule(self, rule: ResolvedRule, tree: exp.Expr | None) -> exp.Expr:
        if rule.form == "value":
            return exp.Literal.string(str(rule.text))
        if tree is None or rule.faulty or not all(map(self._is_in_the_file, rule.meanings.values())):
            raise BeyondTheFileError
        return self._written_out(rule, tree)

    def _is_in_the_file(self, meaning: object) -> bool:
        if isinstance(meaning, ColumnReference):
            is_key = meaning.entry.parent is None and meaning.column.name in meaning.schema.key
            return is_key and not self._in_total
        if isinstance(meaning, TotalReference | NumberingReference | ChangeReference):
            return not self._in_total
        return isinstance(meaning, LetReference | ParameterReference | FieldReference | Macro)

    def _written_out(self, rule: ResolvedRule, tree: exp.Expr) -> exp.Expr:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise BeyondTheFileError
        match rule.meaning(tree):
            case LetReference() as let:
                return exp.Paren(this=self._whole_rule(let.rule, let.rule.tree))
            case Macro() as macro if isinstance(tree, exp.Anonymous):
                return self._written_out(rule, macro.written_out(tree))
            case ParameterReference(value=value):
                return exp.Literal.string(value)
            case ColumnReference(schema=schema, column=column):
                digits = column.type.precision if pa.types.is_decimal(column.type) else column.size
                return self._input(KeyPart(schema.key.index(column.name)), replace(column, size=digits))
            case FieldReference() as reference if _reads_back(reference, tree):
                return self._input(reference.field, Column("", reference.field.column.type))
            case FieldReference():
                raise BeyondTheFileError
            case NumberingReference() as numbering:
                return self._input(numbering, _NUMBERING)
            case ChangeReference() as change:
                return self._input(change, Column("", pa.string(), 1))
            case TotalReference() as reference:
                total = self._total(reference, tree)
                return self._input(total, Column("", pa.decimal128(MAX_EXACT_DIGITS, total.scale)))
        if isinstance(tree, exp.Anonymous):
            return self._call(rule, tree)
        return type(tree)(**{key: self._part(rule, part) for key, part in tree.args.items()})

    def _part(self, rule: ResolvedRule, part: Any) -> Any:
        if isinstance(part, list):
            return [self._part(rule, each) for each in part]
        return self._written_out(rule, part) if isinstance(part, exp.Expr) else part

    def _call(self, rule: ResolvedRule, tree: exp.Anonymous) -> exp.Expr:
        name = tree.name.lower()
        if name in self._python_functions:
            raise BeyondTheFileError
        values = {id(each) for each in value_arguments(tree)}
        arguments = [self._part(rule, each) if id(each) in values else exp.var(each.name) for each in tree.expressions]
        return exp.Anonymous(this=name, expressions=arguments)

    def _input(self, wanted: FormulaInput, column: Column) -> exp.Expr:
        return exp.column(self._columns.setdefault(wanted, replace(column, name=f"c{len(self._columns)}")).name)

    def _total(self, total: TotalReference, tree: exp.Expr) -> ExpectedTotal:
        addends = {
            record_of(rule.entry): (
                _Builder(rule, self._python_functions).formula(total.argument or exp.Literal.number(1)),
                _Builder(rule, self._python_functions).formula(total.condition) if total.condition else None,
            )
            for rule in total.addends
        }
        scale = max((numbers(amount.sample()).scale for amount, _ in addends.values()), default=0)
        return ExpectedTotal(total.scope, frozenset(addends), render(tree), scale, addends)


def _reads_back(reference: FieldReference, name: exp.Expr) -> bool:
    """Whether a field's bytes give back the value that the run totalled."""
    field, rule = reference.field, reference.entry.fields.get(reference.field)
    if field.kind not in TEXT_KINDS:
        return field.kind in NUMBER_KINDS | TEMPORAL_KINDS and not (rule and rule.form == "todo")
    as_number = isinstance(name.parent, exp.Cast) and name.parent.to.is_type(*exp.DataType.NUMERIC_TYPES)
    plain = field.pad in (None, " ") and field.align != "right"
    return field.empty != "zeros" and (plain or (as_number and field.align == "right" and field.pad in (None, "0")))
