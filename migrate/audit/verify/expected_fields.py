"""What one field should hold, and the comparison of its bytes with that."""

import dataclasses
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from migrate.audit import kernels
from migrate.audit.load_file import Records, shown
from migrate.audit.verify.evaluator import NotRecomputableError, Values, array_of, quoted, to_text
from migrate.audit.verify.findings import FaultKind, Findings
from migrate.audit.verify.formulas import ExpectedTotal, Formula, FormulaInput, KeyPart, formula_of
from migrate.codec import Bytes, FieldEncoder
from migrate.core import MigrateError, masked
from migrate.layout import Field, Holds
from migrate.mapping import NumberingReference, ResolvedRule
from migrate.sources import option_for, trimmed, typed

_KINDS: dict[type, FaultKind] = {ExpectedTotal: "total", NumberingReference: "numbering", KeyPart: "key"}
_ISO = {Holds.DATE: "YYYY-MM-DD", Holds.TIME: "hh:mm:ss", Holds.TIMESTAMP: "YYYY-MM-DD hh:mm:ss"}


@dataclass(frozen=True)
class ExpectedField:
    """A field's content: the same bytes in every record, or those of a formula."""

    field: Field
    content: bytes | Formula
    text: str
    encoder: FieldEncoder = dataclasses.field(compare=False)

    @property
    def inputs(self) -> tuple[FormulaInput, ...]:
        return self.content.inputs if isinstance(self.content, Formula) else ()

    @property
    def kind(self) -> FaultKind:
        return next((kind for of, kind in _KINDS.items() if any(isinstance(x, of) for x in self.inputs)), "field")

    def check(self, records: Records, supply: Callable[[Any], Values], into: Findings) -> None:
        wanted, unfit = np.empty((len(records), self.field.width), np.uint8), {}
        if isinstance(self.content, bytes):
            wanted[:] = np.frombuffer(self.content, np.uint8)
        else:
            try:
                values = _for_field(self.content, self.content.evaluate(supply, len(records)), self.field)
            except NotRecomputableError as error:
                into.unchecked.add(f"{records.layout.name}.{self.field.name}, since {self.text} {error}")
                return
            unfit = {row: values[row : row + 1] for row in self.encoder.write(values, wanted).rows.tolist()}

        def problem(row: int) -> str:
            encoding = str(records.layout.encoding)
            right = quoted(unfit[row]) if row in unfit else shown(self.field, encoding, wanted[row].tobytes())
            right = masked(right, self.field.sensitive)
            return f"is {records.shown(self.field, row)}, but {self.text} gives {right or 'no value'}"

        compare(records, self.field, wanted, list(unfit), self.kind, problem, into)


def expected_field(
    field: Field, rule: ResolvedRule, encoder: FieldEncoder, python_functions: Collection[str]
) -> ExpectedField:
    """Raises NotRecomputableError, with the reason."""
    formula = formula_of(rule, python_functions)
    if (literal := formula.literal) is not None:
        try:
            return ExpectedField(field, encoder.constant(literal), "the mapping", encoder)
        except MigrateError:
            raise _no_content() from None
    sample = _for_field(formula, formula.sample(), field)
    if not encoder.accepts(sample.type):
        raise _no_content()
    if formula.inputs:
        return ExpectedField(field, formula, in_backticks(rule), encoder)
    if encoder.write(sample, content := np.empty((1, field.width), np.uint8)):
        raise _no_content()
    return ExpectedField(field, content.tobytes(), "the mapping", encoder)


def in_backticks(rule: ResolvedRule) -> str:
    return f"`{' '.join(rule.text.split())}`"


def _no_content() -> NotRecomputableError:
    return NotRecomputableError("gives no value that verify can write into that field")


def _for_field(formula: Formula, values: Values, field: Field) -> pa.Array:
    array = array_of(values)
    if field.holds is Holds.TEXT:
        return to_text(array) if pa.types.is_temporal(array.type) else array
    keys = [each for of, each in zip(formula.inputs, formula.columns, strict=True) if isinstance(of, KeyPart)]
    are_cells = array.type == pa.string() and keys and all(each.decimal is not None for each in keys)
    if not are_cells or field.holds not in {Holds.NUMBER, Holds.FLOAT, *_ISO}:
        return array
    # A cell of a file without a layout is read with the decimal mark or date order that the run settled for it.
    convention = max(getattr(each, option_for(field) or "date_order") for each in keys)
    plain = Field(field.name, field.kind, field.size, field.scale, _ISO.get(field.holds, ""), storage=field.storage)
    return typed(trimmed(array), plain, convention, np.zeros(len(array), np.bool_))[0]


def compare(
    records: Records,
    field: Field,
    wanted: Bytes,
    also_wrong: list[int],
    kind: FaultKind,
    problem: Callable[[int], str],
    findings: Findings,
) -> None:
    differs = np.empty(len(records), np.bool_)
    kernels.flag_differing(records.matrix, field.offset, wanted, differs)
    differs[also_wrong] = True

    def describe(row: int) -> tuple[int, str]:
        return int(np.argmax(records.matrix[row, field.offset : field.end] != wanted[row])), problem(row)

    findings.add_fields(kind, records, field, np.flatnonzero(differs), describe)
