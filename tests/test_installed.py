"""The package as users get it, away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import urllib.request

import pytest

from tests.support.pages import ROOT

pytestmark = pytest.mark.slow


def uv(*arguments):
    if not shutil.which("uv"):
        pytest.skip("needs uv")
    subprocess.run(["uv", "--quiet", *map(str, arguments)], check=True, cwd=ROOT)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_demo_runs(origin, tmp_path):
    if origin == "wheel":
        uv("build", "--out-dir", tmp_path / "dist")
        [package] = (tmp_path / "dist").glob("*.whl")
        package = f"{package}[workbench]"
    else:
        package = f"git+{ROOT.as_uri()}"
    locked = ["--frozen", "--no-dev", "--extra", "workbench", "--no-emit-project", "--no-hashes"]
    uv("export", *locked, "-o", tmp_path / "locked.txt")
    uv("venv", "--python", sys.executable, tmp_path / "venv")
    uv("pip", "install", "--python", tmp_path / "venv", "--constraint", tmp_path / "locked.txt", package)
    command = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin") / "migrate"

    done = subprocess.run([command, "demo"], cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert (tmp_path / "demo" / "out" / "persons.txt").read_bytes().startswith(b"HDR000000001AS400")
    assert "migrate workbench demo" in done.stdout
    opening = [command, "workbench", "demo", "--no-browser"]
    with subprocess.Popen(opening, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            said = server.stdout.readline()
            if origin == "git":
                assert "The workbench is an extra" in said
            else:
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                page = direct.open(re.search(r"http\S+", said)[0]).read().decode()
                assert "panel.js" in page and "--accent" in page
        finally:
            server.terminate()
