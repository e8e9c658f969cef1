"""Writes a draft's files, or adds to a mapping that is there."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from migrate.core import MigrateError, Mistake, Place, parse_yaml, read_yaml_file, replacing, writing_to
from migrate.drafting.origins import relative_to
from migrate.drafting.outline import DraftSource, Outline, mapping_yaml
from migrate.drafting.planning import Planner
from migrate.drafting.reading import Sources
from migrate.drafting.redrafting import Redraft, adopt_names, target_number
from migrate.drafting.rejects import reject_percent
from migrate.drafting.specification import Specification
from migrate.drafting.tables import DraftTable
from migrate.layout import Protocol, load_protocol, protocol_yaml, read_protocol
from migrate.mapping import CODES_WORKBOOK, Commented, YamlEditor, YamlPart, flow_yaml, parse_mapping, scalar_yaml
from migrate.profiler import suggest_sensitive
from migrate.sources import InspectionFiles

_TOLERABLE_PERCENT = 10  # of rejects. A higher limit must not reach a final run unless a person accepts it
_HEADING = """A draft. Each `draft` rule is a suggestion, with its reason. To accept one, write the rule alone.
Check `from`, `match`, `each` and `where` too. No row is filtered until you add a `where`."""


@dataclass(frozen=True)
class DraftedField:
    record: str  # empty for a rule of `every_record`
    field: str
    form: str  # draft or todo
    rule: str  # or why there is none
    reason: str


@dataclass
class DraftResult:
    mapping: Path
    protocol: Path
    is_new: bool = True  # otherwise it was there, and `fields` are those that were added
    fields: list[DraftedField] = field(default_factory=list)
    nesting: dict[str, str] = field(default_factory=dict)  # for each record, the sources around it, as PERSON > POLICY
    flagged: list[str] = field(default_factory=list)  # rules that a changed specification calls into question
    code_tables: list[str] = field(default_factory=list)  # new sheets of the workbook
    needs_ccsid: list[str] = field(default_factory=list)  # sources. The draft does not run until a person gives it
    notes: list[Mistake] = field(default_factory=list)

    @property
    def drafts(self) -> list[DraftedField]:
        return [each for each in self.fields if each.form == "draft"]

    @property
    def todo(self) -> list[DraftedField]:
        return [each for each in self.fields if each.form == "todo"]


def protocol_beside(mapping: Path) -> Path:
    return mapping.with_name(f"{mapping.stem}.protocol.yaml")


class Drafter:
    def __init__(self, sources: Sources, specification: Specification, mapping: Path) -> None:
        self._sources, self._specification, self._mapping = sources, specification, mapping
        self._files, self._protocol = InspectionFiles(), specification.protocol
        self.result = DraftResult(mapping, specification.file or protocol_beside(mapping), notes=[*specification.notes])
        self._protocol_file = relative_to(mapping.parent, {"file": self.result.protocol})["file"]
        if specification.file is None:
            text = f"empty: {specification.empty}\n" * bool(specification.empty) + protocol_yaml(self._protocol)
            self.result.protocol = self._files.add(mapping.parent, mapping.stem, ".protocol.yaml", text)
            self._protocol_file = self.result.protocol.name
            self._protocol = read_protocol(parse_yaml(text, self.result.protocol))

    def write(self) -> DraftResult:
        self.result.is_new = not self._mapping.exists()
        text = self._first_draft() if self.result.is_new else self._later_draft()
        self.result.notes += self._files.write()
        with writing_to(self._mapping, "Choose another --out."):
            self._mapping.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._mapping.resolve()) as partial:
                partial.write_bytes(text.encode())
        return self.result

    def _first_draft(self) -> str:
        tables = self._sources.tables
        outline = Planner(tables, self._protocol, [table.name for table in tables]).outline()
        sources = self._declared(outline, ())
        if unused := [table.name for table in tables if table.name not in sources]:
            self.result.notes.append(Mistake(f"No field was found for the columns of {', '.join(unused)}."))
        file = "{record}.csv" if self._specification.is_of_tables else "load.txt"
        target = flow_yaml({"protocol": scalar_yaml(self._protocol_file), "file": scalar_yaml(file)})
        to_load = "a draft writes files. To load the tables, give `connection` in the place of `file`"
        settings: dict[str, YamlPart] = {"target": Commented(target, to_load) if "{" in file else target}
        if percent := reject_percent(outline):
            limit = f"{percent}%" if percent <= _TOLERABLE_PERCENT else flow_yaml({"draft": f"{percent}%"})
            settings["max_rejects"] = Commented(limit, "what this draft needs. Lower it as you mend the causes")
            self.result.notes.append(Mistake(f"The draft allows {percent}% of rejects. Lower `max_rejects` as you go."))
        self._report(outline)
        return mapping_yaml(_HEADING, sources, settings, outline)

    def _later_draft(self) -> str:
        saved, folder = read_yaml_file(self._mapping), self._mapping.parent
        parsed = parse_mapping(saved, self._mapping)
        try:
            text = saved.decode()
        except UnicodeDecodeError:
            raise MigrateError("is not UTF-8 text. Save it as UTF-8.", Place(self._mapping)) from None
        number = target_number(parsed, self.result.protocol, self._mapping)
        targets, earlier = list(parsed.spec.named_targets.values()), None
        was = folder / targets[number].protocol
        is_same_file = was.resolve() == self.result.protocol.resolve()
        if not (is_same_file and self._specification.file):
            with suppress(MigrateError):
                earlier = load_protocol(was)
        adopt_names(self._sources.tables, parsed, folder)
        protocols: list[Protocol | None] = [self._protocol if at == number else None for at in range(len(targets))]
        changes, editor = Redraft(text, parsed, self._sources.tables, protocols, earlier).changes(), YamlEditor(text)
        changes.apply(editor)
        for name, source in self._declared(changes.outline, parsed.spec.sources).items():
            line = flow_yaml(source.yaml())
            editor.set(("sources", name), line, "add its `ccsid`, which DSPFFD shows" * source.needs_ccsid)
        if not is_same_file:
            path = ("targets", *parsed.spec.targets) if parsed.spec.targets else ("target",)
            editor.set((*path, "protocol"), scalar_yaml(self._protocol_file))
        self.result.flagged = [f"{name} {remark}" for _, name, remark in changes.flags]
        self._report(changes.outline)
        return editor.text

    def _declared(self, outline: Outline, known: Iterable[str]) -> dict[str, DraftSource]:
        """The sources that the outline reads, without those that the mapping has."""
        found, names = {}, {name.upper() for name in known}
        for table, key in dict(self._used(outline)).items():
            if table.name.upper() not in names:
                found_out = {"key": key, "sensitive": table.sensitive}
                options = table.options | {name: value for name, value in found_out.items() if value}
                looks = tuple(name for name in suggest_sensitive(table.cells) if name not in table.sensitive)
                if layout := self._sources.layouts.get(table):
                    options["layout"] = self._files.add(self._mapping.parent / "layouts", table.name, ".yaml", layout)
                found[table.name] = DraftSource(relative_to(self._mapping.parent, options), table.needs_ccsid, looks)
                self.result.needs_ccsid += [table.name] * table.needs_ccsid
                self.result.notes += self._sources.notes[table]
        self.result.code_tables = list(
            dict.fromkeys(each.code_table for each in outline.suggestions if each.code_table)
        )
        for name in self.result.code_tables:
            found[name] = DraftSource({"file": CODES_WORKBOOK, "sheet": name, "key": ["OLD"]})
        return found

    def _used(self, outline: Outline) -> Iterator[tuple[DraftTable, list[str]]]:
        """Each with the key that it needs, where it does not declare that itself."""
        driving = next(table for table in self._sources.tables if table.name == outline.driving)
        scopes = [each for entry in outline.entries if entry.scope for each in reversed(entry.scope.chain)]
        matched = {
            scope.link.parent_table: scope.link.parent for scope in scopes if scope.link and scope.link.has_one_parent
        }
        for table in [driving, *(scope.table for scope in scopes)]:
            yield table, [] if table.cells.schema.key else [each.name for each in matched.get(table) or table.sure_key]
        for link in (each.reading.lookup for each in outline.suggestions if each.reading and each.reading.lookup):
            key = [column.name for column in link.parent]
            yield link.parent_table, [] if tuple(key) == link.parent_table.cells.schema.key else key

    def _report(self, outline: Outline) -> None:
        rules = [
            ("", outline.every_record),
            *((each.record.name, each.fields) for each in outline.entries if each.record),
        ]
        self.result.fields = [
            DraftedField(record, name, each.form, each.text, each.reason)
            for record, own in rules
            for name, each in own.items()
        ]
        for entry in outline.entries:
            if entry.record:
                chain = reversed(entry.scope.chain) if entry.scope else ()
                self.result.nesting[entry.record.name] = " > ".join(scope.table.name for scope in chain)
        self.result.notes += self._sources.notes[None]
        for record, why in outline.left_out.items():
            self.result.notes.append(Mistake(f"{record} is left out: {why}."))
