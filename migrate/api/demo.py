"""`migrate demo`."""

import runpy
from pathlib import Path

from migrate.api.run import run
from migrate.core import MigrateError, Place, writing_to
from migrate.engine import Progress
from migrate.store import RunResult

# A wheel carries the project beside this file; a checkout has it among the examples.
_HOMES = (Path(__file__).with_name("insurer"), Path(__file__).parents[2] / "mappings" / "insurer")


def demo(folder: str | Path = "demo", *, progress: Progress | None = None) -> RunResult:
    """Write the example project, with invented data, into `folder`, and run it into `folder`/out."""
    folder, project = Path(folder), next(home for home in _HOMES if home.is_dir())
    files = {path.name: path.read_bytes() for path in project.iterdir() if path.is_file()}
    inventing = runpy.run_path(str(project / "invent_data.py"))
    files |= inventing["invent"]()
    files |= inventing["weekend"](files)
    with writing_to(folder, "Name another folder."):
        for name, content in files.items():
            if (folder / name).exists() and (folder / name).read_bytes() != content:
                problem = f"has a {name} of its own, which the demo would overwrite. Name another folder."
                raise MigrateError(problem, Place(folder))
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    result = run(folder / "mapping.yaml", folder / "out", progress=progress)
    assert isinstance(result, RunResult)
    return result
