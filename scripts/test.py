"""Installs all that the tests need, then runs the linters and the tests. Arguments go to pytest.

With --quick it installs no extra and no Debian package, and runs only ruff and the quick tests.
"""

import os
import shutil
import subprocess
import sys

from environment import ROOT, install, program, run


def install_debian_packages():
    """The database servers, drivers, compilers and browser that the tests run against."""
    wanted = (ROOT / "scripts" / "debian-packages.txt").read_text().split()
    if not shutil.which("apt-get"):
        print(f"There is no apt-get. Install the like of these yourself, or use --quick: {' '.join(wanted)}")
        return
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *wanted]
    installed = subprocess.run(query, capture_output=True, text=True).stdout.splitlines()
    if missing := [package for package in wanted if f"{package} installed" not in installed]:
        as_root = [] if os.geteuid() == 0 else ["sudo"]
        print(f"Installing {' '.join(missing)}", flush=True)
        run(*as_root, "apt-get", "update", "-qq")
        run(*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "-qq", *missing)


if "--quick" in sys.argv:
    install()
else:
    install("--all-extras")
    install_debian_packages()
    run(program(".venv", "mypy"))
    run(program(".venv", "lint-imports"))
run(program(".venv", "ruff"), "check")
run(program(".venv", "ruff"), "format", "--check")
# The test of the installed package builds it with uv.
path = os.pathsep.join([str(program(".venv", "")), str(program(".tools", "")), os.environ["PATH"]])
run(program(".venv", "pytest"), "-n", "2", "--dist", "loadfile", *sys.argv[1:], env={**os.environ, "PATH": path})
