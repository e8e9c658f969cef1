import gc
from pathlib import Path
from typing import Annotated

import typer

from migrate.cli.job_options import MappingOrPlan, Memory, Parameters, Snapshot, parameters


def run(
    mapping: MappingOrPlan,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the load files and the run's records.")],
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="How many processes work at once. Default: one for each core.")
    ] = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Rehearse on the first N driving rows.")] = None,
    set: Parameters = None,
    snapshot: Snapshot = None,
    since: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write only what has changed since that run was loaded.")
    ] = None,
    confirm_deletes: Annotated[
        bool, typer.Option("--confirm-deletes", help="Go on with a delta that deletes a suspicious share of its base.")
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from where the run in --out stopped.")] = False,
    final: Annotated[bool, typer.Option("--final", help="Load nothing with a todo, a draft or --limit.")] = False,
    memory: Memory = None,
    cluster: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use this Dask scheduler's workers. They must see --out.")
    ] = None,
    step: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run only this step of a plan, or NAME/ITEM."),
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Send the verdict to this Apprise URL. Default: $MIGRATE_NOTIFY."),
    ] = None,
) -> None:
    """Write the load files of a mapping or a plan, and account for every row.

    Example: migrate run mapping.yaml --out rehearsal-1
    """
    gc.disable()  # imports make many objects and no garbage
    from migrate.engine import head_start

    if cluster is None:
        head_start(mapping, workers, limit, memory)

    from migrate.api.run import run as run_mapping
    from migrate.report import show_run, showing_progress
    from migrate.store import RunResult

    gc.freeze()
    gc.enable()

    with showing_progress() as progress:
        result = run_mapping(
            mapping,
            out,
            workers=workers,
            limit=limit,
            set=parameters(set),
            snapshot=snapshot,
            since=since,
            confirm_deletes=confirm_deletes,
            resume=resume,
            final=final,
            memory=memory,
            cluster=cluster,
            step=step or (),
            notify=notify or (),
            progress=progress,
        )
    if isinstance(result, RunResult):
        show_run(result)
    else:
        from migrate.report import show_plan

        show_plan(result)
    raise typer.Exit(0 if result else 1)
