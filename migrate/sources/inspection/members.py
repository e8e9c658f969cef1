"""Layouts from source text: one member, or a folder of them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

from migrate.core import MigrateError, Mistake, Mistakes, Place, UsageError, folder_entries, nearest, start_of
from migrate.layout import (
    ENCODING_REMEDY,
    LOST_LETTER,
    Compiler,
    DescribedTable,
    Formats,
    Language,
    Layout,
    copybook_name,
    described_tables,
    describes_tables,
    first_comp,
    language_of,
    load_layout,
    looks_ebcdic,
    member_name,
    other_source,
    read_copybook,
    read_records,
    record_code_page,
)
from migrate.sources.file_types import kind_of_file
from migrate.sources.inspection.folder import DATA_SUFFIXES, NOT_ASKED_FOR, account_for, list_folder
from migrate.sources.inspection.result import InspectResult
from migrate.sources.open import columns_named
from migrate.sources.options import SourceOptions

# The source options that a layout can say itself.
IN_LAYOUT = ("ccsid", "encoding", "key", "unique", "floats", "occurs", "compiler")

_STORED_AS = {"mainframe": "binary, as on a mainframe", "ibm-i": "packed, as on IBM i"}


@dataclass(frozen=True)
class MemberOptions:
    source: SourceOptions
    formats: Formats
    mapping: Path | None  # the draft, beside which the data may be
    encoding: str | None  # of the members themselves
    skip: Sequence[str]


def record_formats(when: Sequence[str]) -> Formats:
    formats: dict[str, tuple[str, tuple[str, ...]]] = {}
    for condition in when:
        if not (parts := re.fullmatch(r"([^:=]+):([^:=]+)=(.*)", condition)):
            raise UsageError(f"`when` is {condition}. Write GROUP:FIELD=VALUE, such as COMPANY:SEGMENT-ID=C.")
        group, chooser = parts[1].strip().upper(), parts[2].strip().upper()
        earlier, values = formats.get(group, (chooser, ()))
        if earlier != chooser:
            raise UsageError(f"`when` has both {earlier} and {chooser} choose {group}. Keep one.")
        formats[group] = chooser, (*values, parts[3])
    return formats


def inspect_members(path: Path, patterns: Sequence[str], options: MemberOptions) -> InspectResult:
    """Among `patterns`, the path of another member stands for that member: a shell makes such a list of `*.pf`."""
    found, failures = InspectResult(), Mistakes()
    others = [] if path.is_dir() or options.source.layout else [name for name in patterns if _is_member(Path(name))]
    patterns = [name for name in patterns if name not in others]
    members, unknown = list_folder(path, options.skip, found) if path.is_dir() else ([path, *map(Path, others)], [])
    tables: list[DescribedTable] = []
    for member in dict.fromkeys(members):
        with failures.collect():
            if not (own := list(_tables(member, options, found))):
                found.pass_over(member, "SQL that creates no table")
            tables += own
    names = [table.name for table in tables]
    for pattern in patterns:
        if not any(_matches(pattern, table.schema, table.name) for table in tables):
            failures.add(f"holds no table {pattern}. {nearest(pattern, names)}", Place(path))
    for table in tables:
        member = Path(table.place.file)
        if any(_matches(pattern, table.schema, table.name) for pattern in options.skip):
            found.pass_over(member / table.name, "named by --skip")
        elif not patterns or any(_matches(pattern, table.schema, table.name) for pattern in patterns):
            with failures.collect():
                found.layouts.append(_with_options(table.read(), options.source))
                found.notes += _notes(found.layouts[-1])
        else:
            is_own_member = table.name.upper() == member_name(member)
            found.pass_over(member if is_own_member else member / table.name, NOT_ASKED_FOR)
    account_for(unknown, {name.upper() for name in (*names, *(member.stem for member in members))}, patterns, found)
    found.failures = list(dict.fromkeys(failures.found + found.failures))
    if not found.layouts:
        problem = "holds no DDS, copybook, CREATE TABLE statement, FDF or column listing. Name a source that does."
        raise MigrateError(found.failures or problem, Place(path))
    return found


def _is_member(path: Path) -> bool:
    """A word without a suffix is a table's name, even if a file has that name too."""
    return bool(path.suffix) and path.is_file() and (describes_tables(path) or other_source(path) is not None)


def _tables(path: Path, options: MemberOptions, found: InspectResult) -> Iterator[DescribedTable]:
    if (tables := described_tables(path, options.encoding)) is None:
        yield DescribedTable("", member_name(path), Place(path), partial(load_layout, path))
    for table in tables or ():
        if language_of(path) is Language.COBOL:
            yield replace(table, read=partial(_copybook, path, options, found.notes))
        elif table.is_physical or tables == [table]:
            yield table
        else:
            found.pass_over(path / table.name, "no physical file")


def _notes(layout: Layout) -> list[Mistake]:
    lost = [layout.place] * (LOST_LETTER in layout.text) + [
        own.place for own in layout.fields if LOST_LETTER in own.text
    ]
    problem = f"is not UTF-8, so its descriptive texts have {LOST_LETTER} for some letters. {ENCODING_REMEDY}"
    return [*layout.notes, *(Mistake(problem, place) for place in lost[:1])]


def _matches(pattern: str, schema: str, name: str) -> bool:
    *library, table = re.split("[./]", pattern.upper().replace("%", "*"))
    in_library = not (library and schema) or fnmatchcase(schema.upper(), library[-1])
    return (in_library and fnmatchcase(name.upper(), table)) or pattern.upper() == schema.upper()


def data_of(member: Path, name: str, options: SourceOptions, mapping: Path | None) -> Path | None:
    """The file that was named with --layout. A draft otherwise looks beside the member, and then beside itself."""
    if options.layout:
        return Path(str(options.file))
    if mapping is None:
        return None
    suffixes = (*DATA_SUFFIXES, ".txt") if language_of(member) is Language.FDF else DATA_SUFFIXES
    wanted = [f"{stem}{suffix}".upper() for stem in (name, member.stem) for suffix in suffixes]
    for folder in filter(Path.is_dir, (member.parent, mapping.parent)):
        files = {file.name.upper(): file for file in folder_entries(folder)}
        if found := next((files[file] for file in wanted if files.get(file, member) != member), None):
            return found
    return member.parent / f"{name.replace('/', '_')}.dat"


def _compiler_shown(data: Path, copybook: Path, options: SourceOptions) -> Compiler | None:
    """None if there are no fixed records to go by."""
    from migrate.sources.copybook_comp import with_compiler

    # Neither floats nor letters are looked at, so what is not known of them yet must not stand in the way.
    given = {"file": str(data), "layout": str(copybook), "floats": options.floats or "ieee"}
    trial = options.model_copy(update=given)
    if not (data.is_file() and data.stat().st_size) or not kind_of_file(data, trial).has_records:
        return None
    if not options.stated_encoding:
        likely, other = ("37", "819") if looks_ebcdic(start_of(data)) else ("819", "37")
        with suppress(MigrateError):  # numbers can outweigh the text; a refusal is told in the likely one's terms
            return with_compiler(data.stem, trial.model_copy(update={"ccsid": other}), Path()).compiler
        trial = trial.model_copy(update={"ccsid": likely})
    return with_compiler(data.stem, trial, Path()).compiler


def _copybook(path: Path, given: MemberOptions, notes: list[Mistake]) -> Layout:
    options = given.source
    records, compiler = read_records(path, given.encoding), options.compiler
    if compiler is None and (item := first_comp(records)):
        data = data_of(path, copybook_name(path), options, given.mapping)
        if data and (compiler := _compiler_shown(data, path, options)):
            told = f"COMP was read as {_STORED_AS[compiler]}, since the records of {data.name} show that."
        else:
            told = "COMP is binary on a mainframe and packed on IBM i. Before this layout reads a dump, give --compiler"
            told += " ibm-i or --compiler mainframe. Or let a dump decide: name it, with this copybook as its --layout."
        notes.append(Mistake(told, item.place))
    return read_copybook(path, compiler, given.formats, given.encoding)


def _with_options(layout: Layout, options: SourceOptions) -> Layout:
    if encoding := options.stated_encoding:
        record_code_page(encoding)
        layout = replace(layout, encoding=str(encoding))
    if options.floats:
        layout = layout.with_floats(options.floats)
    if options.key:
        mistakes = Mistakes()
        layout = replace(layout, key=columns_named("key", options.key, layout.schema, mistakes), unique=True)
        mistakes.raise_any()
    unique = layout.unique if options.unique is None else options.unique
    return replace(layout, unique=unique or not layout.key, occurs=options.occurs or layout.occurs)
