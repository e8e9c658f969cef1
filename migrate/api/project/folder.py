"""What a project's folder holds. No path that leaves it is given out."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from migrate.core import MigrateError, Place, stamp_of
from migrate.layout import YAML_SUFFIXES
from migrate.sources import argument_options, open_library
from migrate.store import PlanResult, RunFolder, RunResult, read_run

PAGES = ("report.html", "profile.html", "trend.html")

_DEEPEST = 3
_START_BYTES = 2**20
# By their text, so that a file whose YAML is broken is still listed.
_KINDS = {"mappings": "sources|from", "plans": "steps", "protocols": "records"}


@dataclass
class Contents:
    """Each by its path from the project's folder."""

    mappings: list[str] = field(default_factory=list)
    plans: list[str] = field(default_factory=list)
    protocols: list[str] = field(default_factory=list)
    runs: list[str] = field(default_factory=list)  # the newest first
    profiles: list[str] = field(default_factory=list)
    workbooks: list[str] = field(default_factory=list)
    others: list[str] = field(default_factory=list)  # data and layouts


class Project:
    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise MigrateError("is not a folder. Name the folder of a project, or make an empty one.", Place(folder))
        self.folder = folder.resolve()

    def path(self, name: str | Path) -> Path:
        """With links followed."""
        if "\0" in str(name) or not (path := (self.folder / name).resolve()).is_relative_to(self.folder):
            raise MigrateError(f"{name} lies outside the project's folder. Use the command line for it.")
        return path

    def name(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def own_file(self, name: str) -> Path:
        """One that the workbench keeps for itself, and git leaves alone."""
        self.path(".workbench").mkdir(0o700, exist_ok=True)
        self.path(".workbench/.gitignore").write_text("*\n", encoding="utf-8")
        return self.path(f".workbench/{name}")

    def page(self, name: str) -> Path:
        if (path := self.path(name)).name not in PAGES or not path.is_file():
            raise MigrateError(f"{name} is not a report of this project.")
        return path

    def contents(self) -> Contents:
        found, runs = Contents(), {}
        for path in self._files():
            with suppress(OSError):
                if path.name == "run.json":
                    runs[self.name(path.parent)] = path.stat().st_mtime_ns
                elif path.name == "profile.html":
                    found.profiles.append(self.name(path.parent))
                else:
                    getattr(found, _kind_of(path)).append(self.name(path))
        found.runs = sorted(runs, key=runs.__getitem__, reverse=True)
        return found

    def result(self, run: str) -> RunResult | PlanResult:
        return read_run(self.path(run))

    def results(self) -> dict[str, RunResult | PlanResult]:
        """Of the runs that can be read, the newest first."""
        found = {}
        for run in self.contents().runs:
            with suppress(MigrateError):
                found[run] = self.result(run)
        return found

    def data_files(self) -> list[str]:
        """Those at the top of the folder that hold tables."""
        with suppress(MigrateError), open_library(argument_options(self.folder)) as library:
            return list(dict.fromkeys(Path(table.origin.partition(", sheet ")[0]).name for table in library.tables))
        return []

    def library_page(self) -> str:
        """The profile that has the diagram."""
        folders = [folder for folder in self.contents().profiles if (self.folder / folder / "relations.csv").exists()]
        return f"{folders[0]}/profile.html" if folders else ""

    def stamps(self, names: Iterable[str | Path]) -> tuple[object, ...]:
        """They change when one of those files is written."""
        found: list[object] = []
        for name in names:
            with suppress(MigrateError):
                found.append((name, stamp_of(self.folder / name)))
        return tuple(found)

    def shortened(self, message: str) -> str:
        """With its paths told from the project's folder."""
        return message.replace(f"{self.folder}{os.sep}", "")

    def snapshots_for(self, mapping: Path) -> list[RunFolder]:
        """The folders of its runs, the newest first."""
        folders = [RunFolder(self.path(run)) for run in self.contents().runs]
        return [each for each in folders if (run := each.earlier()) is not None and self.mapping_of(run) == mapping]

    def mapping_of(self, run: RunResult) -> Path | None:
        """The project may have moved since the run."""
        parts = Path(run.mapping).parts
        paths = (self.folder.joinpath(*parts[start:]).resolve() for start in range(len(parts)))
        return next((path for path in paths if path.is_relative_to(self.folder) and path.is_file()), None)

    def _files(self) -> Iterator[Path]:
        for folder, folders, names in os.walk(self.folder):
            here = Path(folder)
            is_run = "run.json" in names and here != self.folder
            is_last = is_run or len(here.relative_to(self.folder).parts) == _DEEPEST
            folders[:] = [] if is_last else sorted(set(filter(_is_visible, folders)) - {"earlier-reviews"})
            paths = [here / name for name in (["run.json"] if is_run else sorted(filter(_is_visible, names)))]
            yield from (path for path in paths if path.is_file() and path.resolve().is_relative_to(self.folder))


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$", "__"))


def _kind_of(path: Path) -> str:
    if path.suffix.lower() not in YAML_SUFFIXES:
        return "workbooks" if path.suffix.lower() == ".xlsx" else "others"
    with path.open("rb") as file:
        text = file.read(_START_BYTES).decode("utf-8-sig", "replace")
    starts = r"""(?m)(?:^|\A\s*\{[\s\S]*?)["']?"""
    return next((kind for kind, key in _KINDS.items() if re.search(rf"""{starts}(?:{key})["']?\s*:""", text)), "others")
