"""The options of the commands that load a mapping."""

from pathlib import Path
from typing import Annotated

import typer

from migrate.core import UsageError

MappingOrPlan = Annotated[Path, typer.Argument(metavar="MAPPING_OR_PLAN", help="A mapping or a plan, in YAML.")]
Parameters = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Give a parameter a value.")]
Snapshot = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Take database tables from this earlier run's copy.")
]
Memory = Annotated[
    str | None,
    typer.Option(metavar="SIZE", help="The most for all processes, such as 2GB. Default: half the machine's."),
]


def parameters(assignments: list[str] | None) -> dict[str, str]:
    for assignment in assignments or []:
        if "=" not in assignment:
            raise UsageError(f"--set {assignment} should be --set NAME=VALUE.")
    return dict(assignment.split("=", 1) for assignment in assignments or [])
