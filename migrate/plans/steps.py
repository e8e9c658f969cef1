"""A plan's steps with their parameters, and with one for each row of a `for_each`. No mapping is compiled yet."""

import re
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from migrate.compiler import REGISTRY, ConstantContext, StepOutput, SymbolTable, Translator
from migrate.core import NOWHERE, MigrateError, Mistakes, Text, load_yaml, nearest, read_yaml_file, validate
from migrate.database import connect_for_types
from migrate.mapping import PLACEHOLDER, MappingSpec, parameter_values, parse, parse_mapping, with_parameters
from migrate.plans.items import MAX_RUNS, ForEachRows, NamedValues, items_of
from migrate.plans.spec import PlanSpec, StepSpec
from migrate.runtime import is_plan
from migrate.store import OWN_NAMES

_STEP_NAME = re.compile(r"[\w#$@]([\w#$@ .-]{0,98}[\w#$@-])?")
_MOST_LABEL_BYTES = 200


@dataclass(eq=False, repr=False)
class Step:
    """One run of one mapping."""

    group: Text  # the name in the plan
    spec: StepSpec
    mapping: Path
    mapping_spec: MappingSpec | None = None  # None if it has mistakes, or the step is not to run
    label: str | None = None  # of a `for_each` row
    values: NamedValues = field(default_factory=dict)
    parameters: NamedValues = field(default_factory=dict)
    skipped: str = ""  # why it does not run
    failed: str = ""
    skip_ok: bool = False

    # Compiling finds the rest.
    reads: set["Step"] = field(default_factory=set)  # whose records or tables
    after: set["Step"] = field(default_factory=set)  # which must succeed first
    after_end_of: set["Step"] = field(default_factory=set)  # which must only have ended: they write the same thing
    step_outputs: dict[tuple[int, str], StepOutput] = field(default_factory=dict)  # by target and record
    inputs: list[tuple[str, str]] = field(default_factory=list)  # data sets: kind and name
    outputs: list[tuple[str, str]] = field(default_factory=list)

    @property
    def name(self) -> str:
        return str(self.group) if self.label is None else f"{self.group}/{self.label}"

    @property
    def folder(self) -> str:
        """From the plan's."""
        if self.label is None:
            return str(self.group)
        return f"{self.group}/" + re.sub(
            r"[^\w#$@-]", lambda found: quote(found[0], "").replace(".", "%2E"), self.label
        )

    @property
    def waits_for(self) -> set["Step"]:
        return self.reads | self.after | self.after_end_of


def find_steps(name: str, steps: list[Step]) -> list[Step]:
    """A step's name stands for all its `for_each` rows."""
    found = [step for step in steps if name.casefold().rstrip("/") in (step.name.casefold(), step.group.casefold())]
    if not found:
        names = [step.name if "/" in name else step.group for step in steps]
        raise MigrateError(f"the plan has no step {name}. {nearest(name, names)}")
    return found


class Expansion:
    def __init__(
        self, path: Path, given: Mapping[str, str], known: Mapping[str, dict[str, NamedValues]], mistakes: Mistakes
    ) -> None:
        """`given` comes from --set, and `known` has the `for_each` rows of an earlier run."""
        self.path, self.known, self.mistakes = path, known, mistakes
        self.spec = validate(PlanSpec, load_yaml(path), mistakes)
        own = {name.lower() for name in self.spec.parameters}
        self.parameters = parameter_values(
            self.spec.parameters, {name: value for name, value in given.items() if name.lower() in own}, mistakes
        )
        self.overrides = {name.lower(): value for name, value in given.items() if name.lower() not in own}
        self._settable: set[str] = set(own)
        self._mapping_specs: dict[Path, MappingSpec | None] = {}
        self._check_names()
        self.steps: list[Step] = []
        for name, spec in self.spec.steps.items():
            self.steps += self._expand(name, spec)
            if len(self.steps) > MAX_RUNS:
                raise MigrateError(f"the plan has more than {MAX_RUNS:,} steps and rows. Split it.", name.place)
        for unused in sorted(self.overrides.keys() - self._settable) if all(self._mapping_specs.values()) else []:
            mistakes.add(f"there is no parameter {unused} to set. {nearest(unused, sorted(self._settable))}", NOWHERE)

    def _check_names(self) -> None:
        if not self.spec.steps:
            self.mistakes.add("a plan needs a step.", self.spec.place)
        seen: dict[str, Text] = {}
        for name in self.spec.steps:
            if not _STEP_NAME.fullmatch(name):
                self.mistakes.add(f"{name} cannot name a step's folder. Use letters, digits, - and _.", name.place)
            elif name.lower().removesuffix(".previous") in OWN_NAMES:
                self.mistakes.add(f"the plan keeps a file of its own as {name}. Choose another name.", name.place)
            elif (first := seen.setdefault(name.casefold(), name)) is not name:
                self.mistakes.add(f"{name} repeats {first}: names ignore letter case.", name.place)

    def _expand(self, name: Text, spec: StepSpec) -> list[Step]:
        whole = Step(name, spec, self.path.parent / spec.mapping, skip_ok=spec.skip_ok)
        if spec.for_each is None:
            return [self._prepared(whole, listed=False)]
        items: ForEachRows | None = None
        with self.mistakes.collect(getattr(spec.for_each.given, "place", name.place), "for_each"):
            items = items_of(spec.for_each, self.path.parent, self.parameters, self._used(whole), self.known.get(name))
        if items is None:
            return [whole]
        if items.expect and not items.expect.allows(len(items.rows)):
            whole.failed = f"its for_each has {len(items.rows):,} rows, where {items.expect.text} is expected."
        elif not items.rows:
            whole.skipped, whole.skip_ok = "its for_each has no rows.", spec.skip_ok or items.expect is not None
        if whole.failed or whole.skipped:
            self._settable |= {name.lower() for name in getattr(self._mapping_spec(whole), "parameters", ())}
            return [whole]
        steps = [
            Step(name, spec, whole.mapping, label=label, values=row, skip_ok=spec.skip_ok)
            for label, row in items.rows.items()
        ]
        if any(len(step.folder.encode()) > _MOST_LABEL_BYTES + len(name) for step in steps):
            self.mistakes.add("for_each: its first values are too long to name folders. Give it a `key`.", name.place)
        return [self._prepared(step, items.listed) for step in steps]

    def _prepared(self, step: Step, listed: bool) -> Step:
        spec, row = step.spec, {name.lower(): value for name, value in step.values.items()}
        scope, mapping_spec = self.parameters | row, self._mapping_spec(step)
        if spec.when is not None:
            with self.mistakes.collect(spec.when.place, "when"), closing(connect_for_types()) as database:
                context = ConstantContext(database, "`when` can read only parameters, as param(NAME)")
                condition = Translator(context, SymbolTable(REGISTRY, {}, scope)).condition(parse(spec.when))
                step.skipped = "" if context.evaluate(condition) else f"`{spec.when}` is not true."
        if mapping_spec is None:
            return step
        declared = {name.lower() for name in mapping_spec.parameters}
        used = self._used(step) & row.keys()
        stated: NamedValues = {}
        for name, value in spec.set.items():
            named = {each.lower() for each in PLACEHOLDER.findall(value)}
            for unknown in sorted(named - scope.keys()):
                problem = f"{{{unknown}}} is no parameter of the plan, and not in for_each. {nearest(unknown, scope)}"
                self.mistakes.add(problem, value.place)
            if name.lower() not in declared:
                problem = f"{spec.mapping} has no parameter {name}. {nearest(name, mapping_spec.parameters)}"
                self.mistakes.add(problem, name.place)
            stated[name.lower()] = str(with_parameters(value, scope))
        for unused in sorted(row.keys() - used) if listed or not used else []:
            problem = f"for_each: {spec.mapping} has no parameter {unused}. {nearest(unused, mapping_spec.parameters)}"
            self.mistakes.add(problem, step.group.place)
        # What differs from row to row cannot be set for all of them.
        varying = row.keys() | {
            name.lower() for name, value in spec.set.items() if with_parameters(value, row) != value
        }
        self._settable |= declared - varying
        values = scope | stated | {name: value for name, value in self.overrides.items() if name not in varying}
        step.parameters = {name: value for name, value in values.items() if name in declared}
        step.mapping_spec = None if step.skipped else mapping_spec
        return step

    def _used(self, step: Step) -> set[str]:
        """The names under which a value of `for_each` has an effect."""
        names = [name for value in step.spec.set.values() for name in PLACEHOLDER.findall(value)]
        names += re.findall(r"param\W+(\w+)", step.spec.when or "", re.IGNORECASE)
        return {name.lower() for name in [*names, *getattr(self._mapping_spec(step), "parameters", ())]}

    def _mapping_spec(self, step: Step) -> MappingSpec | None:
        if step.mapping not in self._mapping_specs:
            self._mapping_specs[step.mapping] = None
            with self.mistakes.collect(step.spec.mapping.place, f"step {step.group}"):
                if not step.mapping.is_file():
                    raise MigrateError(f"there is no file {step.mapping}. Paths start from the plan's folder.")
                if is_plan(step.mapping):
                    raise MigrateError(f"{step.spec.mapping} is a plan, not a mapping. Move its steps into this one.")
                self._mapping_specs[step.mapping] = parse_mapping(read_yaml_file(step.mapping), step.mapping).spec
        return self._mapping_specs[step.mapping]
