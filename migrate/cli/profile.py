from pathlib import Path
from typing import Annotated, Any

import typer

from migrate.cli.source_options import with_source_options


@with_source_options
def profile(
    source: Annotated[
        str, typer.Argument(metavar="SOURCE", help="A file, a folder of files, a jdbc: URL or an odbc: string.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the reports and the review.")],
    column: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Profile only this column.")] = None,
    min_rank: Annotated[
        str | None, typer.Option(metavar="R", help="Keep terms ranked R or higher. Without a cut-off, R is 0.5.")
    ] = None,
    max_drop: Annotated[
        str | None,
        typer.Option(metavar="PERCENT", help="Stop at the first term more than this far below the one before it."),
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Columns, cut-offs, and terms known to be good or bad.")
    ] = None,
    review: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An earlier review, outside DIR, whose decisions to keep.")
    ] = None,
    duplicates: Annotated[
        bool, typer.Option("--duplicates", help="Also find the same person or company in several rows.")
    ] = False,
    **options: Any,
) -> None:
    """Describe a table or a whole library: its columns, keys and relations, and suspect values to review.

    With a folder, or with --table 'LIB.*', it profiles every table, and finds their keys and relations. --layout then
    names the folder of the layouts, if they do not lie beside the data.

    Example: migrate profile PERSON.dat --layout PERSON.pf --ccsid 37 --out profile
    """
    import migrate
    from migrate.profiler import LibraryProfile
    from migrate.report import show_library, show_profile, showing_progress

    with showing_progress() as progress:
        result = migrate.profile(
            source,
            out,
            column=column or (),
            min_rank=min_rank,
            max_drop=max_drop,
            settings=settings,
            review=review,
            duplicates=duplicates,
            progress=progress,
            **options,
        )
    if isinstance(result, LibraryProfile):
        show_library(result)
        raise typer.Exit(0 if result else 1)
    show_profile(result, result.review, result.folder)
