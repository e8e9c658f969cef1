"""`migrate status`."""

from collections.abc import Iterable
from pathlib import Path

from migrate.api.arguments import listed, require_suffix
from migrate.api.outputs import readers_for, writing_about_runs
from migrate.audit import NOTES, StatusResult, apply_notes, follow_runs, write_notes
from migrate.core import UsageError
from migrate.report import STATUS_MARK, write_status_page
from migrate.store import restrict


def status(
    *runs: str | Path | Iterable[str | Path], to: str | Path | None = None, notes: str | Path | None = None
) -> StatusResult:
    """Follow the figures and the root causes of rejects through these runs' folders, or folders of them.

    `to` names an HTML page to write. Then the workbook of owners and `notes` is brought up to date too; by default it
    is status-notes.xlsx, beside the latest run's folder.
    """
    given = [Path(path) for each in runs for path in listed(each)]
    folders = list(dict.fromkeys(folder.resolve() for path in given for folder in _runs_in(path)))
    if not folders:
        raise UsageError("Name the folder of at least one run.")
    require_suffix(to, ".html", ".htm")
    require_suffix(notes, ".xlsx")
    result = follow_runs(folders)
    home, here = result.runs[-1].folder.parent, Path.cwd()
    result.notes = Path(notes) if notes else (home.relative_to(here) if home.is_relative_to(here) else home) / NOTES
    lines = apply_notes(result.causes, result.notes)
    if to is not None:
        with writing_about_runs(Path(to), folders, STATUS_MARK) as unfinished:
            try:
                result.notes.parent.mkdir(parents=True, exist_ok=True)
                write_notes(result.notes, lines)
                restrict(result.notes, readers_for(result.notes, folders))
            except OSError as error:
                result.notices.append(f"{result.notes} cannot be written: {error.strerror}. Close it, or give --notes.")
            write_status_page(result, unfinished)
        result.page = Path(to)
    return result


def _runs_in(path: Path) -> list[Path]:
    """The folder itself, unless it is no run's and holds some."""
    inside = [] if (path / "run.json").exists() else sorted(each.parent for each in path.glob("*/run.json"))
    return inside or [path]
