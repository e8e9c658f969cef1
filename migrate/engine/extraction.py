"""The first stage of a run: every source is fixed in a form that can be read again, with how it was described."""

import codecs
import shutil
from collections.abc import Mapping
from functools import reduce

import numpy as np
import pyarrow as pa

from migrate.codec.arrays import Indexes, texts, to_arrow
from migrate.engine.budget import Budget
from migrate.engine.timeline import Timeline
from migrate.layout.load import YAML_SUFFIXES
from migrate.layout.yaml_writer import layout_yaml
from migrate.rules.cross_reference import CrossReference
from migrate.rules.job import Job
from migrate.rules.mapping import SourceSpec, TargetSpec
from migrate.rules.nodes import Applied
from migrate.rules.query_sources import QuerySource
from migrate.sources.environment import expand
from migrate.sources.fixed import FixedSource
from migrate.sources.snapshot import column_entry
from migrate.sources.source import Extraction, Source
from migrate.store.audit_files import CONFLICTS, AuditFiles
from migrate.store.folder import RunFolder
from migrate.store.result import RunResult, SourceLedger
from migrate.store.run_inputs import RunInputs, SeenFile, SeenSource


def extract(job: Job, folder: RunFolder, budget: Budget, timeline: Timeline, result: RunResult) -> dict[str, Source]:
    copies: dict[str, Source] = {}
    for name, source in job.sources.items():
        copied = 0

        def progress(rows: int, name: str = name) -> None:
            nonlocal copied
            copied += rows
            timeline.progress(f"extract {name}", copied, None)

        if isinstance(source, QuerySource | CrossReference):
            source.read_from(copies, folder.work / "spill", max(budget.staging, 2**27))
        if source.origin is None:  # only a database's copy is worth resuming: a file may have changed since
            shutil.rmtree(folder.snapshot(name), ignore_errors=True)
        copies[name] = source.snapshot(Extraction(folder.snapshot(name), budget.workers, progress))
    for source in job.sources.values():
        source.close()  # the host is held no longer than the copy takes
    for name in job.spec.sources:
        result.sources[str(name)] = SourceLedger(
            key=list(copies[name].schema.key), facts=copies[name].facts(), only_queried_by=job.only_queried.get(name)
        )
    return copies


def keep_description(job: Job, audit: AuditFiles) -> None:
    """The mapping, protocols and layouts as they are now, since they will have changed when the run is audited."""
    text = job.path.read_bytes()
    specs: list[SourceSpec | TargetSpec] = [*job.spec.sources.values(), *job.targets]
    if connections := [spec.connection for spec in specs if isinstance(spec.connection, str)]:
        from migrate.sources.database.address import hide_secrets

        utf16 = text.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        text = reduce(hide_secrets, connections, text.decode("utf-16" if utf16 else "utf-8")).encode()
    audit.mapping.write_bytes(text)
    for number, path in enumerate(job.protocol_files):
        audit.protocol(number).write_bytes(path.read_bytes())
    called = {node.function.name for node in job.program.nodes if isinstance(node, Applied)}
    inputs = RunInputs(
        sources={str(name): _seen(job.sources[name], spec, audit) for name, spec in job.spec.sources.items()},
        entries={entry.number: entry.rows.source for entry in job.program.source_entries},
        targets=[target.name for target in job.program.targets],
        functions=[name for name in job.functions if name in called],
    )
    audit.inputs.write_text(inputs.model_dump_json(indent=1, exclude_none=True) + "\n", encoding="utf-8")


def _seen(source: Source, spec: SourceSpec, audit: AuditFiles) -> SeenSource:
    schema = source.schema
    seen = SeenSource(
        columns=[column_entry(column) for column in schema.columns],
        key=schema.key,
        unique=schema.unique,
        files=[SeenFile.of(path, audit.folder.parent) for path in source.files if path.is_file()],
    )
    if isinstance(source, FixedSource):
        given = expand(spec.options())
        layout = source.files[1]
        # DDS and copybooks can draw on other files, so what was made of them is kept.
        text = layout.read_bytes() if layout.suffix.lower() in YAML_SUFFIXES else layout_yaml(source.layout).encode()
        audit.layout(schema.name).write_bytes(text)
        values = {name: value for name, value in given if value is not None and name not in ("file", "layout")}
        seen.options = {name: value if isinstance(value, list) else str(value) for name, value in values.items()}
    return seen


def keep_conflicts(conflicts: Mapping[int, tuple[Indexes, list[str]]], audit: AuditFiles) -> None:
    if conflicts:
        with pa.ipc.new_file(str(audit.conflicts), CONFLICTS) as writer:
            for entry, (rows, reasons) in conflicts.items():
                columns = [to_arrow(np.full(len(rows), entry)), to_arrow(rows), texts(reasons)]
                writer.write(pa.RecordBatch.from_arrays(columns, schema=CONFLICTS))
