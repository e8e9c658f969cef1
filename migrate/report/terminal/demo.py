"""What to try after the demo: the tutorial's commands, phase by phase."""

import shlex
from pathlib import Path

from migrate.report.terminal.screen import console, offer, say

_STEPS = {
    "Understand": ["profile DEMO --ccsid 37 --out DEMO/profile"],
    "Map": ["draft DEMO --ccsid 37 --target DEMO/protocol.yaml --out DEMO/draft.yaml", "codes DEMO/mapping.yaml"],
    "Rehearse": ["run DEMO/mapping.yaml --out DEMO/second", "status DEMO --to DEMO/status.html"],
    "Cut over": [
        "run DEMO/mapping.yaml --out DEMO/friday --final",
        "feedback DEMO/friday DEMO/weekend/errors.csv",
        "run DEMO/mapping.yaml --out DEMO/sunday --final --since DEMO/friday --set extract=weekend",
    ],
    "Prove": ["verify DEMO/sunday", "trace DEMO/friday 1000001"],
}


def show_next_steps(folder: Path) -> None:
    screen, typed = console(), shlex.quote(folder.as_posix())
    screen.print()
    say(
        screen,
        "That was a first rehearsal. Its rejects are on purpose: the data is as dirty as the real thing.",
        "bold",
    )
    say(screen, "These commands take the migration from start to end. docs/tutorial.md explains each.")
    for phase, commands in _STEPS.items():
        say(screen, phase, "bold")
        for command in commands:
            offer(screen, f"migrate {command.replace('DEMO', typed)}")
    say(screen, f"To see it in a browser: pip install '.[workbench]' in the clone, and migrate workbench {typed}")
