from pathlib import Path
from typing import Annotated

import typer


def demo(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder for the project.")] = Path("demo"),
) -> None:
    """Write an example project with invented data, and run it.

    Example: migrate demo
    """
    import migrate
    from migrate.report import show_next_steps, show_run, showing_progress

    with showing_progress() as progress:
        result = migrate.demo(folder, progress=progress)
    show_run(result)
    if result:
        show_next_steps(folder)
    raise typer.Exit(0 if result else 1)
