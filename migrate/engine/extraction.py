"""The first stage of a run: every source is fixed in a form that can be read again."""

import shutil

from migrate.engine.budget import Budget
from migrate.engine.timeline import Timeline
from migrate.rules.derived import DerivedSource
from migrate.rules.job import Job
from migrate.sources.source import Extraction, Source
from migrate.store.folder import RunFolder
from migrate.store.result import RunResult, SourceLedger


def extract(job: Job, folder: RunFolder, budget: Budget, timeline: Timeline, result: RunResult) -> dict[str, Source]:
    copies: dict[str, Source] = {}
    for name, source in job.sources.items():
        copied = 0

        def progress(rows: int, name: str = name) -> None:
            nonlocal copied
            copied += rows
            timeline.progress(f"extract {name}", copied, None)

        if isinstance(source, DerivedSource):
            source.read_from(copies, folder.work / "spill", max(budget.staging, 2**27))
        if source.origin is None:  # only a database's copy is worth resuming: a file may have changed since
            shutil.rmtree(folder.snapshot(name), ignore_errors=True)
        copies[name] = source.snapshot(Extraction(folder.snapshot(name), budget.workers, progress))
    for source in job.sources.values():
        source.close()  # the host is held no longer than the copy takes
    only_queried = job.only_queried
    for name in job.spec.sources:
        result.sources[str(name)] = SourceLedger(
            key=list(copies[name].schema.key), facts=copies[name].facts(), only_queried_by=only_queried.get(name)
        )
    return copies
