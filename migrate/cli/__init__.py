"""The command line: arguments in, one api call, a view out.

A command's module imports the api and the views inside its function, which keeps `migrate --help` quick.
"""

import gc
import io
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from migrate.cli.bench import bench
from migrate.cli.check import check
from migrate.cli.codes import codes
from migrate.cli.demo import demo
from migrate.cli.diff import diff
from migrate.cli.draft import draft
from migrate.cli.export import export
from migrate.cli.feedback import feedback
from migrate.cli.help import Command, CommandsByPhase
from migrate.cli.inspect import inspect
from migrate.cli.interruption import ending_on_signals
from migrate.cli.profile import profile
from migrate.cli.run import run
from migrate.cli.schemas import schemas
from migrate.cli.sql import sql
from migrate.cli.status import status
from migrate.cli.trace import trace
from migrate.cli.verify import verify
from migrate.cli.workbench import workbench
from migrate.core import VERSION, MigrateError, UsageError

app = typer.Typer(
    cls=CommandsByPhase,
    help="Moves data off an AS/400 into load files, and accounts for every row.\n\n"
    "To begin, run `migrate demo`. It prints the commands of a whole migration, from the first look to the last"
    " delta. `migrate COMMAND --help` gives a command's options and an example.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["--help", "-h"]},
    pretty_exceptions_enable=False,  # its tracebacks show local variables, passwords among them
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"migrate {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the release and exit.")
    ] = False,
) -> None:
    pass


_PHASES: dict[str, list[Callable[..., None]]] = {
    "Start": [demo, workbench],
    "Understand": [inspect, profile, sql, export],
    "Map": [draft, codes, schemas],
    "Rehearse": [check, run, bench, status],
    "Cut over (with run --final, and then run --since)": [feedback],
    "Prove": [verify, trace, diff],
}
for _phase, _commands in _PHASES.items():
    for _command in _commands:
        # Typer would cut a summary short, to one line.
        _summary = str(_command.__doc__).partition("\n")[0]
        app.command(cls=Command, short_help=_summary, rich_help_panel=_phase)(_command)


def main() -> None:
    # Nothing here multiplies matrices, and starting BLAS threads slows every process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # imports make many objects and no garbage; the default looks for it at every 700
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with ending_on_signals():
            app(prog_name="migrate")
    except MigrateError as error:
        from migrate.report import show_problems

        show_problems(str(error).split("\n"))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        if error.filename is None:
            raise
        from migrate.report import show_problems

        show_problems([f"{error.filename}: {error.strerror}. Check the path."])
        sys.exit(1)
    finally:
        gc.freeze()  # or the interpreter would search all that it has loaded, only to exit
