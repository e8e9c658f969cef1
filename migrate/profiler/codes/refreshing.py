"""Brings a mapping's code tables up to date with its sources."""

from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path

import pyarrow as pa

from migrate.core import MigrateError, Place, stamp_of
from migrate.functions import Family
from migrate.mapping import ROWS_FOUND, ResolvedMapping
from migrate.profiler.codes.locating import Location, locate
from migrate.profiler.codes.old_values import count_old_values, finds_of
from migrate.profiler.codes.reading import grid_named, lines_of_grid, lines_of_source, read_grids
from migrate.profiler.codes.sheet import CodeSheet
from migrate.profiler.codes.tables import CodeTable, CodeTables, save
from migrate.profiler.codes.uses import filled_fields
from migrate.profiler.review import Line
from migrate.runtime import Inputs, Job, Preview, bind_without_sources, load_job

MOST_COPIED_LINES = 5_000


def code_tables(path: Path, inputs: Inputs, *, refresh: bool) -> CodeTables:
    """Without `refresh`, no row of the data is read and nothing is written."""
    grids_of, unbound = cache(read_grids), bind_without_sources(path, inputs.parameters)
    locations = locate(unbound, path.parent, inputs.sources, grids_of)
    stamps = {each.workbook: _stamp(each.workbook) for each in locations}
    stored = {
        each: lines_of_grid(grid_named(grids_of(each.workbook), each.sheet), each.key, each.answers, each.place)
        for each in locations
    }
    # The job must open before the workbook exists, and while it has lines that would stop a run.
    stand_ins = {each.source: _stand_in(each, stored[each], unbound) for each in locations if not each.read_from}
    with Preview(load_job(path, replace(inputs, sources={**inputs.sources, **stand_ins}))) as preview:
        tables, left_out = _tables(preview.job, stored)
        counted = count_old_values(preview, [each.name for each in tables if not each.is_sensitive]) if refresh else {}
    by_workbook: dict[Path, list[CodeTable]] = defaultdict(list)
    for table in tables:
        table.in_workbook = by_workbook[table.workbook]
        table.in_workbook.append(table)
        if old := counted.get(table.name):
            table.lines, table.null_rows = table.sheet.lines(old.rows, table.lines), old.null_rows
        else:
            table.lines = table.sheet.with_statuses(table.lines)
    for workbook, own in by_workbook.items() if refresh else ():
        if _stamp(workbook) != stamps[workbook]:
            raise MigrateError(
                "was saved while the rows were counted, so it is left as it is. Try again.", Place(workbook)
            )
        save(own, grids_of(workbook))
    return CodeTables(tuple(tables), left_out, path.parent, tuple(preview.job.python_code))


def _stamp(path: Path) -> object:
    return stamp_of(path)[:2] if path.exists() else None


def _stand_in(location: Location, lines: list[Line], mapping: ResolvedMapping) -> pa.Table:
    spec = mapping.source_spec(location.source)
    wanted = [*location.key, *location.answers, ROWS_FOUND, *(spec.ignore or []), *(spec.sensitive or [])]
    names = {name.upper(): str(name) for name in reversed(wanted)}.values()
    # Of two lines that a lookup could take for one, such as 7 and 007, the first is enough.
    single = {tuple(line[name].lstrip(" +0") or line[name] for name in location.key): line for line in reversed(lines)}
    return pa.table({name: pa.array([line.get(name, "") for line in single.values()], pa.string()) for name in names})


def _tables(job: Job, stored: dict[Location, list[Line]]) -> tuple[list[CodeTable], dict[str, str]]:
    tables, left_out, fields = [], {}, filled_fields(job.mapping)
    for location, typed in stored.items():
        name, finds = location.source, finds_of(job.program, location.source)
        copied = lines_of_source(job.sources[name], location.key, location.answers) if location.read_from else []
        is_sensitive = any(find.sensitive for find in finds)  # it gets an empty sheet, which is then left alone
        if (is_sensitive and (typed or location.read_from)) or (copied and job.sources[name].schema.sensitive):
            left_out[name] = "its values are sensitive"
        elif len(copied) > MOST_COPIED_LINES:
            left_out[name] = f"it has more than {MOST_COPIED_LINES:,} lines"
        else:
            types = zip(*([node.type.family for node in find.inputs[1:]] for find in finds), strict=True)
            is_number = [set(each) <= {Family.WHOLE, Family.DECIMAL} for each in types] or [False] * len(location.key)
            answers = {answer: fields[name.upper(), answer.upper()] for answer in location.answers}
            sheet = CodeSheet(location.sheet, location.key, answers, is_number)
            lines = _with(typed, copied, sheet)
            tables.append(CodeTable(name, location.workbook, sheet, lines, location.read_from, is_sensitive))
    return tables, left_out


def _with(lines: list[Line], copied: list[Line], sheet: CodeSheet) -> list[Line]:
    """The lines of the mapping's own file fill in what nobody has typed into the sheet."""
    by_subject = {sheet.subject(line): line for line in copied}
    filled = [sheet.typed_in(by_subject.get(sheet.subject(line), {})) | line for line in lines]
    known = set(map(sheet.subject, lines))
    return [*filled, *(line for line in copied if sheet.subject(line) not in known)]
