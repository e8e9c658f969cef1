"""Sets up .venv from the lock file, with nothing but Python to start from."""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
UV = "uv>=0.9"


def program(environment, name):
    return ROOT / environment / ("Scripts" if os.name == "nt" else "bin") / name


def run(*command, **options):
    """Ends the script if the command fails."""
    if status := subprocess.run([str(part) for part in command], cwd=ROOT, **options).returncode:
        sys.exit(status)


def install(*options):
    if sys.version_info < (3, 11):  # noqa: UP036 - this is what tells the user
        sys.exit("migrate needs Python 3.11 or later.")
    if not any(program(".tools", "").glob("uv*")):
        venv.create(ROOT / ".tools", with_pip=True, clear=True)
        run(program(".tools", "python"), "-m", "pip", "install", "--quiet", UV)
    python = [] if program(".venv", "").is_dir() else ["--python", sys.executable]
    environment = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    run(program(".tools", "uv"), "sync", "--frozen", "--inexact", "--quiet", *python, *options, env=environment)
    if not any(program(".venv", "").glob("pip*")):  # uv leaves it out, and the manual installs extras with it
        run(program(".venv", "python"), "-m", "ensurepip", "--default-pip", stdout=subprocess.DEVNULL)
    # As pip would. Where Python may not write its own caches, every start would otherwise compile the sources.
    subprocess.run([program(".venv", "python"), "-m", "compileall", "-qq", "migrate"], cwd=ROOT)
