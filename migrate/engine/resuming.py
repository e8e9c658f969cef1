"""Whether a run may go on from what an earlier attempt left in its folder."""

import hashlib
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from migrate.core.errors import MigrateError, Place
from migrate.core.files import Stamp, sha256, stamp_of
from migrate.core.threads import cores
from migrate.rules.job import Job
from migrate.sources.environment import fill
from migrate.store.folder import RunFolder
from migrate.store.result import RunResult

# These lead to rows or files that have checksums of their own, and a password may well be corrected.
_ONLY_REACHING = {"file", "layout", "table", "query", "member", "connection", "user", "password", "jar", "driver"}
AFRESH = "Run without --resume to start afresh."


def fingerprint(job: Job, limit: int | None, version: str) -> dict[str, str]:
    """All that decides the output and is quick to check. The sources' checksums follow."""
    found = {
        "the release of migrate": version,
        "--limit": "none" if limit is None else str(limit),
        "the mapping": sha256(job.path),
    }
    found |= {f"the protocol {spec.protocol}": sha256(job.folder / spec.protocol) for spec in job.targets}
    found |= {f"parameter {name}": value for name, value in job.parameters.items()}
    for name, spec in job.spec.sources.items():
        if spec.step is not None:
            found[f"the list of steps that source {name} reads"] = job.sources[name].facts().get("steps", "")
        for option, value in spec:
            if option not in _ONLY_REACHING and "${" in str(value):
                found[f"`{option}` of source {name}"] = hashlib.sha256(fill(str(value)).encode()).hexdigest()
    handed = sorted(f"{each.target}.{each.layout.name}" for each in job.program.handovers)
    found["the list of records that later steps read"] = " ".join(handed)
    return found | {f"function {name}": code for name, code in job.functions.items()}


def file_checksums(job: Job) -> dict[str, dict[Path, str]]:
    paths = list({path for source in job.sources.values() for path in source.files})
    with ThreadPoolExecutor(max(cores() - 1, 1)) as threads:
        sums = dict(zip(paths, threads.map(sha256, paths), strict=True))
    return {name: {path: sums[path] for path in source.files} for name, source in job.sources.items()}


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
    return hashlib.sha256(" ".join(checksums).encode()).hexdigest()
