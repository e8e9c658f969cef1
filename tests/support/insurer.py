"""The example project with invented data, and what an undisturbed run makes of it."""

import shutil
import sys

import pytest

import migrate
from tests.support.jobs import run_script
from tests.support.pages import ROOT

EXAMPLE = ROOT / "mappings" / "insurer"


def little():
    """About the least memory that a run accepts in this process, which makes many partitions."""
    return "710MiB" if "jpype" in sys.modules else "510MiB"


class Insurer:
    def __init__(self, folder, persons):
        self.folder = shutil.copytree(EXAMPLE, folder / "project")
        run_script(self.folder / "invent_data.py", persons)
        self.mapping, self.right = self.folder / "mapping.yaml", folder / "right"
        assert migrate.run(self.mapping, self.right)

    def gave_the_right_bytes(self, out):
        names = [path.name for path in self.right.glob("*.txt")]
        return names and all(
            (out / name).read_bytes() == (self.right / name).read_bytes() for name in [*names, "rejects.csv"]
        )


@pytest.fixture(scope="module")
def insurer(tmp_path_factory):
    return Insurer(tmp_path_factory.mktemp("insurer"), 3000)
