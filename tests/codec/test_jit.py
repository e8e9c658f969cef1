import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import migrate

pytestmark = pytest.mark.slow

SCRIPT = """
import sys
import numpy as np
from migrate.codec.jit import kernel

@kernel
def total(numbers):
    return numbers[0] + numbers[1]

print(total(np.arange(20, 22)), "cached" if total.stats.cache_hits else "compiled")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "job.py").write_text(SCRIPT)

    def run(**variables):
        environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
        return subprocess.check_output([sys.executable, tmp_path / "job.py"], text=True, env=environment).strip()

    return run


def test_a_damaged_cache_is_made_again(run, tmp_path):
    assert run() == "41 compiled"
    for suffix in ("nbi", "nbc"):
        [path] = tmp_path.glob(f"__pycache__/*.{suffix}")
        path.write_bytes(path.read_bytes()[:60])
        assert run() == "41 compiled"
    assert run() == "41 cached"


def test_kernels_are_compiled_again_when_the_helpers_that_they_share_change(run, tmp_path):
    shutil.copytree(Path(migrate.__file__).parent, tmp_path / "migrate", ignore=shutil.ignore_patterns("__pycache__"))
    assert [run(), run()] == ["41 compiled", "41 cached"]
    with (tmp_path / "migrate/codec/memory.py").open("a") as helpers:
        helpers.write("ROWS_AHEAD += 1\n")
    assert [run(), run()] == ["41 compiled", "41 cached"]


def test_kernels_run_where_nothing_can_be_written(run, tmp_path):
    (tmp_path / "__pycache__").write_text("a file, which not even root can make a folder in")
    blocked = str(tmp_path / "__pycache__")
    assert run(HOME=blocked, XDG_CACHE_HOME=blocked) == "41 compiled"
