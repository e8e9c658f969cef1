"""What every terminal view shares: consoles on which users' text stays text."""

from collections.abc import Iterable
from textwrap import wrap

from rich.console import Console

from migrate.report.wording import printable

# The styles of a command's last line.
SUCCEEDED, FAILED = "bold green", "bold red"


def console(*, stderr: bool = False) -> Console:
    """Markup is off, so `[red]` in a value is printed as typed. Style with `rich.text.Text`."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(screen: Console, text: str, style: str = "") -> None:
    """A terminal gets it wrapped between words, and a file or a pipe as one line, which can be searched for."""
    lines = [line := printable(text)]
    if screen.is_terminal and len(line) > screen.width:
        indent = " " * (len(line) - len(line.lstrip(" ")) + 2)
        lines = wrap(line, screen.width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
    screen.print("\n".join(lines), style=style, soft_wrap=True)


def offer(screen: Console, text: str) -> None:
    """A line to copy, such as a command, is never broken."""
    screen.print(printable(f"  {text}"), soft_wrap=True)


def show_notes(screen: Console, notes: Iterable[object]) -> None:
    for note in notes:
        for line in f"Note: {note}".split("\n"):
            say(screen, line, "yellow")


def show_problems(problems: Iterable[object], verdict: str = "") -> None:
    screen = console(stderr=True)
    for problem in problems:
        say(screen, str(problem), "red")
    if verdict:
        say(screen, verdict, FAILED)
