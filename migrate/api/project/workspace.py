"""All that is open of one project, which every tab shares."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from migrate.api.arguments import listed
from migrate.api.draft import draft
from migrate.api.project.folder import Project
from migrate.api.project.loaded_mapping import LoadedMapping
from migrate.api.project.tasks import Tasks, named_parts
from migrate.api.status import status
from migrate.audit import NOTES
from migrate.core import MigrateError, load_yaml
from migrate.layout import YAML_SUFFIXES


class Workspace:
    def __init__(self, project: Project) -> None:
        self.project, self.tasks = project, Tasks(project)
        self._mappings: dict[Path, LoadedMapping] = {}
        self._lock = threading.Lock()

    def mapping(self, name: str) -> LoadedMapping:
        if (path := self.project.path(name)).suffix.lower() not in YAML_SUFFIXES:
            raise MigrateError(f"{name} is not a mapping. Choose a YAML file.")
        with self._lock:
            return self._mappings.setdefault(path, LoadedMapping(self.project, path))

    def close(self) -> None:
        for mapping in self._mappings.values():
            mapping.close()

    def sensitive_columns(self) -> list[str]:
        """Those of any mapping. If one cannot be read and may name some, that is an error."""
        names = (name for source in self._sources(must_know="sensitive") for name in listed(source.get("sensitive")))
        return list(dict.fromkeys(names))

    def usual_ccsid(self) -> str:
        return next((str(source["ccsid"]) for source in self._sources() if "ccsid" in source), "")

    def profile_page(self, mapping: str, table: str) -> str:
        """A profile's folder has the name of the table's file."""
        names = {table.upper()}
        with suppress(MigrateError, LookupError, TypeError):
            names.add(Path(load_yaml(self.project.path(mapping))["sources"][table]["file"]).stem.upper())
        folders = [folder for folder in self.project.contents().profiles if Path(folder).name.upper() in names]
        return f"{folders[0]}/profile.html" if folders else ""

    def python_files(self, mapping: str) -> list[Path]:
        """Those of its functions, which a trace of its runs needs."""
        path = self.project.path(mapping)
        with suppress(MigrateError, AttributeError):
            return [path.parent / name for name in listed(load_yaml(path).get("python_functions"))]
        return []

    def start_profile(self, ccsid: str, *, duplicates: bool) -> None:
        options = {"ccsid": ccsid or None, "sensitive": self.sensitive_columns() or None, "duplicates": duplicates}
        self.tasks.start("profile", ".", "profile", {"out": "profile", **options})

    def draft(self, sources: list[str], target: str, name: str, ccsid: str) -> str:
        """Returns the new mapping's name."""
        if not sources:
            raise MigrateError("Tick the files that hold the data.")
        if (out := self.project.path(name)).exists() or out.suffix.lower() not in YAML_SUFFIXES:
            raise MigrateError("Give the mapping a name that no file has, and that ends in .yaml.")
        paths = [self.project.path(source) for source in sources if source != target]
        draft(paths, target=self.project.path(target), out=out, ccsid=ccsid or None)
        return self.project.name(out)

    def write_trend(self, run: str) -> str:
        """Over the runs of the same mapping or plan as that one. Returns the page's name."""
        subjects = {name: _subject_of(result) for name, result in self.project.results().items()}
        runs = [self.project.path(name) for name in reversed(subjects) if subjects[name] == subjects.get(run)]
        page, notes = self.project.own_file("trend.html"), self.project.path(Path(run).parent / NOTES)
        status(*runs, to=page, notes=notes)
        return self.project.name(page)

    def _sources(self, must_know: str = "") -> Iterator[dict[str, Any]]:
        for path in map(self.project.path, self.project.contents().mappings):
            try:
                document = load_yaml(path)
            except MigrateError:
                if must_know and must_know.encode() in path.read_bytes():
                    raise
            else:
                yield from named_parts(document.get("sources") if isinstance(document, dict) else None)


def _subject_of(result: object) -> str:
    return Path(getattr(result, "mapping", None) or getattr(result, "plan", "")).name
