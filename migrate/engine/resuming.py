"""Whether a run may go on from what an earlier attempt left in its folder."""

import hashlib
from collections.abc import Iterable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

from migrate.core import MigrateError, Place, Stamp, fill, sha256, stamp_of, unset_variables
from migrate.engine.accounting import shown_parameter
from migrate.layout import Field
from migrate.mapping import SourceSpec
from migrate.runtime import Job
from migrate.store import RunFolder, RunResult
from migrate.targets import TargetOptions

# What says where a table is. A password may well be corrected.
_PLACE = ("connection", "user", "table", "tables", "query", "member")
# The others lead to files that have checksums of their own, or decide nothing.
_ONLY_REACHING = {*_PLACE, "file", "layout", "password", "jar", "driver", "plugin_options"}
AFRESH = "Run without --resume to start afresh."


def fingerprint(job: Job, limit: int | None, version: str) -> dict[str, str]:
    """All that decides the output and is quick to check. The sources' checksums follow."""
    found = {
        "the release of migrate": version,
        "--limit": "none" if limit is None else str(limit),
        "the mapping": sha256(job.path),
    }
    found |= {f"the protocol {spec.protocol}": sha256(job.folder / spec.protocol) for spec in job.targets}
    found |= {f"parameter {name}": shown_parameter(value) for name, value in job.parameters.items()}
    for name, spec in job.spec.sources.items():
        if spec.step is not None:
            found[f"the list of steps that source {name} reads"] = job.sources[name].facts().get("steps", "")
        for option, value in spec:
            if option not in _ONLY_REACHING and "${" in str(value):
                found[f"`{option}` of source {name}"] = _checksum(fill(str(value)))
        # A layout can draw on other files. A table's is known only while it is reached, and its snapshot is compared.
        if (source := job.sources[name]).origin is None:
            found[f"the layout of source {name}"] = _checksum(repr([source.schema, _placeless(source.declared_fields)]))
    for target in job.program.targets:
        fields = [_placeless(record.fields) for record in target.protocol.records]
        found[f"a field of target {target.name}"] = _checksum(repr(fields))
        found[f"`file` of target {target.name}"] = target.file
    handed = sorted(f"{each.target}.{each.layout.name}" for each in job.program.step_outputs)
    found["the list of records that later steps read"] = " ".join(handed)
    found |= {f"the Python {each.kind} {each.short_name}": each.version for each in job.python_code}
    return found | places(job) | {f"function {name}": code for name, code in job.functions.items()}


def places(job: Job) -> dict[str, str]:
    """Where the databases are, and the options of plug-ins, with the environment filled in.

    A finished copy needs no variable to be set.
    """
    specs: dict[str, SourceSpec | TargetOptions] = {f"source {name}": spec for name, spec in job.spec.sources.items()}
    specs |= {f"target {target.name}": spec for target, spec in zip(job.program.targets, job.targets, strict=True)}
    found = {}
    for name, spec in specs.items():
        if spec.plugin and not unset_variables(written := str(spec.open_options())):
            found[f"`plugin_options` of {name}"] = _checksum(fill(written))
        for option, value in spec if spec.connection else ():
            if option in _PLACE and value is not None:
                from migrate.database import redact

                if not unset_variables(written := redact(str(value))):
                    found[f"`{option}` of {name}"] = _checksum(redact(fill(written)))
    return found


def file_checksums(job: Job, sums: Mapping[Path, Future[str]]) -> dict[str, dict[Path, str]]:
    return {name: {path: sums[path].result() for path in source.files} for name, source in job.sources.items()}


def of_files(checksums: dict[str, dict[Path, str]]) -> dict[str, str]:
    found = {f"{path.name} of source {name}": code for name, sums in checksums.items() for path, code in sums.items()}
    return found | {
        f"the choice of files for source {name}": ", ".join(path.name for path in sums)
        for name, sums in checksums.items()
        if sums
    }


def stamps(job: Job) -> dict[Path, Stamp]:
    """By which a file is known not to have changed between its checksum and its last reading."""
    return {path: stamp_of(path) for source in job.sources.values() for path in source.files}


def changes(then: dict[str, str], now: dict[str, str]) -> str:
    """Compares what both attempts recorded: the first may have died before it knew all. Empty if nothing changed."""
    changed = [what for what, code in now.items() if then.get(what, code) != code]
    return f"{', '.join(changed)} {'has' if len(changed) == 1 else 'have'} changed" if changed else ""


def refuse_changes(then: dict[str, str], now: dict[str, str], folder: RunFolder) -> None:
    if changed := changes(then, now):
        raise MigrateError(f"cannot be resumed: {changed} since that run began. {AFRESH}", Place(folder.path))


def is_intact(result: RunResult) -> bool:
    files = [(result.folder / path, code) for path, code in result.checksums.items()]
    return all(path.is_file() and sha256(path) == code for path, code in files)


def of_parts(checksums: Iterable[str]) -> str:
    return _checksum(" ".join(checksums))


def _placeless(fields: Iterable[Field]) -> list[Field]:
    """A field's place depends on the folder in which the command is typed."""
    return [replace(field, place=None) for field in fields]


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
