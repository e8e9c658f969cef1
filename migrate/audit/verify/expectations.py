"""What a mapping says of one target that can be tested on the bytes alone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from migrate.audit.entries import column_named, record_index, unknown_keys, writes_to
from migrate.audit.load_file import stored_alike
from migrate.audit.recorded_run import RecordedRun, read_table
from migrate.audit.verify.control_records import ControlRecordChecks
from migrate.audit.verify.evaluator import NotRecomputableError
from migrate.audit.verify.expected_fields import ExpectedField, expected_field, in_backticks
from migrate.audit.verify.expected_sorts import expected_sorts, fields_holding
from migrate.audit.verify.formulas import BeyondTheFileError, ExpectedTotal, FormulaInput
from migrate.audit.verify.record_order import RecordOrder
from migrate.codec import FieldEncoder, single
from migrate.layout import Field
from migrate.mapping import NUMBERINGS, ResolvedEntry

_NEVER_PASSED_OVER = {"count", "sum", *NUMBERINGS}


@dataclass(frozen=True)
class RepeatedField:
    """A field that repeats a field of the record that it is nested in."""

    entry: ResolvedEntry
    field: Field
    outer: ResolvedEntry
    outer_field: Field


class Expectations:
    def __init__(self, run: RecordedRun, target: int, root: ResolvedEntry | None = None) -> None:
        """`root` is for the entities that a delta deletes."""
        self.changes = single(read_table(run.audit.changes)["change"]) if run.result.delta else None
        gone = run.mapping.deleted if run.result.delta and root is None else None
        self.deleted = Expectations(run, target, gone) if gone else None
        scopes = root.walk()[1:] if root else run.mapping.root.walk()
        self.target, self.protocol, self._functions = target, run.protocols[target], run.inputs.functions
        self.order, self.controls = (
            RecordOrder(root or run.mapping.root, target, self.protocol),
            ControlRecordChecks(run, target),
        )
        self.unchecked = list(self._not_understood())
        self.todo: list[str] = []
        self.of_entry = {entry: list(self._fields(entry)) for entry in [*self.order.writers, *self.controls.entries]}
        self.excused: dict[tuple[int, str], set[bytes]] = defaultdict(set)
        # By record: what is expected, with the bits of the entries that expect it.
        self.of_record: dict[int, dict[ExpectedField, int]] = defaultdict(lambda: defaultdict(int))
        for entry, expected in self.of_entry.items():
            for each in expected:
                if isinstance(each.content, bytes):
                    self.excused[record_index(entry), each.field.name].add(each.content)
                if not entry.encloses:
                    self.of_record[record_index(entry)][each] |= self.order.bit(entry)
        self.of_entry |= {entry: [] for entry in self.controls.undecided}
        self.repeated_fields = [each for entry in self.order.writers for each in self._repeated_fields(entry)]
        self.sortings = [each for scope in scopes for each in expected_sorts(scope, target, self._functions)]
        if self.deleted:
            self.unchecked += self.deleted.unchecked
            for name, contents in self.deleted.excused.items():
                self.excused[name] |= contents

    def totals(self) -> set[ExpectedTotal]:
        inputs = [wanted for expected in self.of_entry.values() for each in expected for wanted in each.inputs]
        own = {each for each in inputs if isinstance(each, ExpectedTotal)}
        return own | self.deleted.totals() if self.deleted else own

    def _not_understood(self) -> Iterator[str]:
        for entry, reason in self.controls.undecided.items():
            yield f"the rules of {entry.spec.record}, since {reason}"
        for entry in self.order.root.walk():
            subject = entry.spec.source or entry.spec.record or "an entry"
            for key in unknown_keys(entry):
                yield f"the number and order of the rows of {subject}, since verify does not know the key `{key}`"

    def _fields(self, entry: ResolvedEntry) -> Iterator[ExpectedField]:
        assert entry.layout is not None
        for field, rule in entry.fields.items():
            encoder, name = FieldEncoder(replace(field, offset=0), self.protocol), f"{entry.layout.name}.{field.name}"
            if rule.form == "todo":
                self.todo.append(name)
                yield ExpectedField(field, encoder.empty, "{todo}", encoder)
                continue
            try:
                expected = expected_field(field, rule, encoder, self._functions)
                if any(map(self._spans_files, expected.inputs)):
                    raise BeyondTheFileError
                yield expected
            except NotRecomputableError as error:
                # Most fields of an entity read the sources, and are too many to name.
                if entry.encloses or not isinstance(error, BeyondTheFileError) or rule.calls() & _NEVER_PASSED_OVER:
                    self.unchecked.append(f"{name}, since {in_backticks(rule)} {error}")

    def _spans_files(self, total: FormulaInput) -> bool:
        """Nothing says which lines of another target belong to one child row."""
        return isinstance(total, ExpectedTotal) and total.scope.parent is not None and total.reaches_beyond(self.target)

    def _repeated_fields(self, entry: ResolvedEntry) -> Iterator[RepeatedField]:
        expected = {each.field for each in self.of_entry[entry]}
        for field, rule in entry.fields.items():
            if field not in expected and (column := column_named(rule)):
                found = (
                    RepeatedField(entry, field, outer, other)
                    for outer in entry.chain()[1:]
                    if writes_to(outer, self.target)
                    for other in fields_holding(outer, column)
                    if stored_alike(other, field)
                )
                yield from filter(None, [next(found, None)])
