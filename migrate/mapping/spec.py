"""A mapping file, as it is written."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PlainValidator, WithJsonSchema

from migrate.core import Located, MigrateError, Mistake, OneOrMore, Spec, Text
from migrate.sources import SourceOptions
from migrate.targets import TargetOptions

_SCALAR = {"type": ["string", "number", "boolean", "null"]}

RuleForm = Literal["sql", "value", "todo"]
CONTROL_ENTRY_KEYS = frozenset(["record", "to", "where", "let", "checks", "fields", "remaining_fields"])


@dataclass(frozen=True)
class RuleSpec:
    """A rule in one of its three forms."""

    form: RuleForm
    text: Text
    draft: bool = False  # it stands in {draft: ...}: a suggestion that no person has accepted


@dataclass(frozen=True)
class Expectation:
    least: int
    most: int | None
    text: str

    def allows(self, count: int) -> bool:
        return self.least <= count and (self.most is None or count <= self.most)


_WrittenLimit = str | int | dict[Literal["draft"], str | int]


@dataclass(frozen=True)
class RejectLimit:
    amount: Decimal = Decimal(0)
    percent: bool = False
    draft: bool = False  # a suggestion, which makes the run a rehearsal

    def __str__(self) -> str:
        return f"{self.amount}{'%' if self.percent else ''}"

    def allows(self, rejected: int, read: int) -> bool:
        return rejected * 100 <= self.amount * read if self.percent else rejected <= self.amount


def _written(given: Any) -> RuleSpec:
    if isinstance(given, Text):
        return RuleSpec("sql", given)
    if isinstance(given, dict) and len(given) == 1:
        [(form, text)] = given.items()
        if form in ("value", "todo") and isinstance(text, Text):
            return RuleSpec("value" if form == "value" else "todo", text)
        if form == "draft" and (suggested := _written(text)).form != "todo":
            return replace(suggested, draft=True)
    raise ValueError(
        "should be a rule, {value: X}, {draft: RULE} or {todo: why}."
        " Put double quotes around a rule that starts with [, or that has a comma and stands within { }"
    )


def _expectation(given: Any) -> Expectation:
    found = re.fullmatch(r"(\d{1,12})(\+|-(\d{1,12}))?", str(given).replace(" ", ""))
    if not found or int(found[3] or found[1]) < int(found[1]):
        raise ValueError("should be a number of rows, such as 0, 0+, 0-1, 1 or 1+")
    return Expectation(int(found[1]), None if found[2] == "+" else int(found[3] or found[1]), found[0])


def reject_limit(given: Any) -> RejectLimit:
    if isinstance(given, dict) and list(given) == ["draft"]:
        return replace(reject_limit(given["draft"]), draft=True)
    found = re.fullmatch(r"(\d+)|(\d+(?:\.\d+)?) *%", str(given).strip())
    if not found or Decimal(found[2] or 0) > 100:
        raise ValueError("should be a count, such as 20, or a share, such as 0.5%")
    return RejectLimit(Decimal(found[1] or found[2]), percent=bool(found[2]))


def _match(given: Any) -> Any:
    if not isinstance(given, dict):
        raise ValueError("should pair each of the child's columns with the parent's, as in match: {HOLDER: ID}")
    return given


def _empty_as(empty: Any) -> BeforeValidator:
    """A key with nothing after it, as when all its lines are commented out."""
    return BeforeValidator(lambda given: empty if given == "" else given)


_VALUE = {"type": "object", "additionalProperties": False, "properties": {"value": _SCALAR}}
_FORM = _VALUE | {"properties": {"value": _SCALAR, "todo": _SCALAR, "draft": {"anyOf": [_SCALAR, _VALUE]}}}
RuleText = Annotated[RuleSpec, PlainValidator(_written), WithJsonSchema({"anyOf": [_SCALAR, _FORM]})]
NamedRules = Annotated[dict[Located, RuleText], _empty_as({})]
Expect = Annotated[Expectation, PlainValidator(_expectation, json_schema_input_type=str | int)]


class ParameterSpec(Spec):
    default: Located | None = Field(None, description="Its value, unless --set gives another.")
    allowed: list[Located] | None = Field(None, description="The only values that it may have.")


def _parameter(given: Any) -> Any:
    return {"default": given} if isinstance(given, str) else given


Parameter = Annotated[ParameterSpec, BeforeValidator(_parameter, json_schema_input_type=ParameterSpec | str | float)]


class SourceSpec(SourceOptions):
    expect: Expect | None = Field(None, description="How many rows the source must have: 0, 0+, 0-1, 1 or 1+.")
    lookup: bool | None = Field(
        None, description="True for a table of codes that queries only look values up in: its unused rows are filtered."
    )
    step: Located | None = Field(None, description="The step of the plan whose records are this source's rows.")
    keys_for: Located | None = Field(None, description="The source whose rows get new keys, which are kept in `file`.")
    survivors_for: Located | None = Field(None, description="The source whose duplicates the review in `file` merges.")
    first_key: Annotated[int, Field(ge=0, lt=10**18)] | None = Field(None, description="The first new key.")

    @property
    def is_query(self) -> bool:
        return self.query is not None and self.connection is None

    @property
    def derived_from(self) -> Text | None:
        """The source for each of whose keys it has a row."""
        return self.keys_for or self.survivors_for

    def allow_only(self, options: Collection[str], kind: str) -> None:
        if stray := [name for name, value in self if value is not None and name not in options]:
            raise MigrateError(Mistake(f"`{name}` does not apply to {kind}. Remove it.") for name in stray)

    def options(self) -> SourceOptions:
        options = SourceOptions.model_construct(**{name: getattr(self, name) for name in SourceOptions.model_fields})
        options._place = self.place
        return options


class ReconcileSpec(Spec):
    source: Located = Field(description="The amount of one source row, such as POLICY.PREMIUM.")
    target: Located = Field(description="The total that it must equal, such as sum(INS.AMOUNT).")


def _one_or_more_rows(given: Any) -> Any:
    return [given] if isinstance(given, dict) else given


ExampleRows = Annotated[
    list[dict[Located, Located]],
    BeforeValidator(_one_or_more_rows, json_schema_input_type=list[dict[str, Any]] | dict[str, Any]),
]


class ExampleSpec(Spec):
    other_words = {"given": "rows", "expect": "values", "gives": "values", "rejected": "reject", "rejects": "reject"}

    rows: dict[Located, ExampleRows] = Field(
        description="Made-up rows by source: one row or a list, with only the columns that matter."
    )
    values: dict[Located, ExampleRows] = Field(
        {}, description="By record, the values that its fields must get: one record, or a list of all of them."
    )
    reject: Located | None = Field(
        None, description="The rows must be rejected, with these words in the field's name or the reason."
    )
    filtered: bool = Field(False, description="A `where` must leave a row out.")


class ScopeSpec(Spec):
    """What a mapping's top level and its entries have in common."""

    other_words = {
        **dict.fromkeys(["filter", "if", "when", "condition"], "where"),
        **dict.fromkeys(["sort", "sort_by", "order_by"], "order"),
        **dict.fromkeys(["on", "join"], "match"),
        **dict.fromkeys(["for_each", "foreach", "repeat"], "each"),
        "source": "from",
        "children": "records",
        **dict.fromkeys(["other_fields", "others", "rest", "remaining"], "remaining_fields"),
        "group_by": "group",
        **dict.fromkeys(["functions", "python"], "python_functions"),
    }

    where: Located | None = Field(None, description="Rows for which this is false are filtered.")
    order: OneOrMore = Field([], description="Rules to sort by, each with an optional desc.")
    let: NamedRules = Field({}, description="Named values, for the rules here and further in.")
    checks: Annotated[dict[Located, Located], _empty_as({})] = Field(
        {}, description="Named conditions. One that is false or NULL rejects."
    )
    reconcile: dict[Located, ReconcileSpec] = Field(
        {}, description="Named amounts of a source that must equal a total of records."
    )
    records: Annotated[list["EntrySpec"], _empty_as([])] = Field(
        [], description="The entries that write records for each of these rows, in order."
    )


class EntrySpec(ScopeSpec):
    record: Located | None = Field(None, description="The protocol's record that this entry writes.")
    to: Located | None = Field(None, description="The target that this record goes to.")
    source: Located | None = Field(None, alias="from", description="A child source to step into, with `match`.")
    match: Annotated[dict[Located, Located], BeforeValidator(_match)] = Field(
        {}, description="CHILD_COLUMN: PARENT_COLUMN, for values that must be equal."
    )
    shared: bool = Field(False, description="Whether several parents may match one child row.")
    reject: Literal["entity", "row"] = Field(
        "entity", description="What a failure here rejects: the whole entity, or this row alone."
    )
    each: Located | None = Field(None, description="NAME in LIST: repeats the entry for each item.")
    expect: Expect | None = Field(None, description="How many rows there must be: 0, 0+, 0-1, 1 or 1+.")
    fields: NamedRules = Field({}, description="For each field: SQL, {value: X}, {draft: RULE} or {todo: why}.")
    remaining_fields: OneOrMore = Field(
        [], description="For the fields that have no rule: blank, todo, same_name, or a list such as [same_name, todo]."
    )

    def walk(self) -> list["EntrySpec"]:
        return [self, *(entry for child in self.records for entry in child.walk())]

    def as_control_entry(self) -> "EntrySpec":
        """With only the keys that apply to a header or trailer."""
        defaults = {key: EntrySpec.model_fields[key].default for key in self.model_fields_set - CONTROL_ENTRY_KEYS}
        return self.model_copy(update=defaults)


EntryList = Annotated[list[EntrySpec], _empty_as([])]


def _entries_or_none(given: Any) -> Any:
    if isinstance(given, str) and given != "none":
        raise ValueError("should list the entries to write for a deleted entity, or be `none` if the target keeps it")
    return None if given == "none" else given


DeletedEntries = Annotated[
    list[EntrySpec] | None, BeforeValidator(_entries_or_none, json_schema_input_type=list[EntrySpec] | Literal["none"])
]


class GroupSpec(Spec):
    by: OneOrMore = Field(description="Rules whose values all entities of a group have in common.")
    header: EntryList = Field([], description="Records at the start of each group.")
    trailer: EntryList = Field([], description="Records at the end of each group.")


class MappingSpec(ScopeSpec):
    parameters: Annotated[dict[Located, Parameter], _empty_as({})] = Field(
        {}, description="Names with their defaults. Rules read them with param(name), and --set overrides them."
    )
    macros: dict[Located, Located] = Field({}, description="Rules with arguments: name(a, b): rule.")
    python_functions: OneOrMore = Field(
        [], description="Python files whose functions rules can call. Running or checking the mapping runs their code."
    )
    sources: dict[Located, SourceSpec] = Field(description="The files, tables and queries that rules read, by name.")
    target: TargetOptions | None = Field(None, description="The load file or the tables to write.")
    targets: dict[Located, TargetOptions] = Field(
        {}, description="Several targets by name, which are published together."
    )
    max_rejects: Annotated[RejectLimit, PlainValidator(reject_limit, json_schema_input_type=_WrittenLimit)] = Field(
        RejectLimit(), description="A count, or a share of each source's rows. Past it the run fails. The default is 0."
    )
    every_record: NamedRules = Field({}, description="Rules for each record that has a field of this name.")
    header: EntryList = Field([], description="Records at the start of the file.")
    group: GroupSpec | None = Field(None, description="Batches of entities, each with a header and a trailer.")
    source: Located = Field(
        alias="from",
        description="The driving source. Each of its rows, with all below it, is written or rejected whole.",
    )
    deleted: DeletedEntries = Field(
        None, description="With --since: entries for each entity that was delivered and is gone or filtered, or none."
    )
    trailer: EntryList = Field([], description="Records at the end of the file.")
    examples: Annotated[dict[Located, ExampleSpec], _empty_as({})] = Field(
        {}, description="Made-up rows with what they must give, by name. `check` runs them."
    )

    @property
    def named_targets(self) -> dict[str, TargetOptions]:
        """A mapping's one `target` goes by that word."""
        named = {str(name): target for name, target in self.targets.items()}
        return named or ({"target": self.target} if self.target else {})

    @cached_property
    def driving_entry(self) -> EntrySpec:
        """The top level, as the entry that holds all the others."""
        shared = {key: getattr(self, key) for key in ScopeSpec.model_fields}
        entry = EntrySpec.model_construct(source=self.source, **shared)
        entry._place, entry._left_out = self.place, self._left_out
        return entry

    @cached_property
    def deleted_entry(self) -> EntrySpec | None:
        """`deleted`, as one entry that holds the others."""
        if self.deleted is None:
            return None
        entry = EntrySpec.model_construct(source=self.source, records=self.deleted)
        entry._place = self.place
        return entry

    @property
    def keeps_deleted(self) -> bool:
        """Whether it says `deleted: none`."""
        return self.deleted is None and "deleted" in self.model_fields_set

    @cached_property
    def record_names(self) -> list[str]:
        """Those that entries write, each once."""
        tops = [*self.records, *(self.deleted or [])]
        entries = [*(entry for top in tops for entry in top.walk()), *self.control_entries]
        return list(dict.fromkeys(str(entry.record) for entry in entries if entry.record))

    @property
    def control_entries(self) -> list[EntrySpec]:
        """The headers and trailers, of files and of groups."""
        return [*self.header, *self.trailer, *([*self.group.header, *self.group.trailer] if self.group else [])]
