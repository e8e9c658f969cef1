"""Small jobs written out in a test: `job.run(mapping, protocol, A=rows)`."""

import csv
import json
import runpy
import sys
from pathlib import Path
from textwrap import dedent
from unittest.mock import patch

import pyarrow as pa
import pytest

import migrate


def run_script(path, *arguments):
    """As `python PATH ARGUMENTS` would, but without the start of a process."""
    with patch.object(sys, "argv", [str(path), *map(str, arguments)]):
        runpy.run_path(str(path), run_name="__main__")


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


class SmallJob:
    def __init__(self, folder: Path):
        self.folder, self.out = folder, folder / "out"

    def write(self, name, text):
        (self.folder / name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")
        return self.folder / name

    def run(self, mapping, protocol=None, options=None, **sources):
        """A source is CSV text, which is saved as NAME.csv, or columns, which are given as an Arrow table."""
        if protocol is not None:
            self.write("protocol.yaml", protocol)
        frames = {name: pa.table(rows) for name, rows in sources.items() if not isinstance(rows, str)}
        for name in sources.keys() - frames.keys():
            self.write(f"{name}.csv", sources[name])
        return migrate.run(self.write("mapping.yaml", mapping), self.out, sources=frames, **(options or {}))

    def mistakes(self, *arguments, **sources):
        with pytest.raises(migrate.MigrateError) as raised:
            self.run(*arguments, **sources)
        return str(raised.value).replace(f"{self.folder}/", "")

    def lines(self, name="load.txt"):
        return [line.rstrip() for line in (self.out / name).read_text(encoding="utf-8").splitlines()]

    def rejects(self, kind="cause"):
        return [line for line in read_csv(self.out / "rejects.csv") if line["kind"] == kind]

    def ledger(self):
        """Each source's read, written, filtered and rejected, as run.json has them."""
        sources = json.loads((self.out / "run.json").read_text(encoding="utf-8"))["sources"]
        counts = ("read", "written", "filtered", "rejected")
        return {name: tuple(ledger[count] for count in counts if count in ledger) for name, ledger in sources.items()}


@pytest.fixture
def job(tmp_path):
    return SmallJob(tmp_path)
