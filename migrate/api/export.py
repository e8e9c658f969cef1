"""`migrate export`."""

from contextlib import closing
from pathlib import Path
from typing import Any

from migrate.api.arguments import counting_rows, in_callers_terms, require_suffix
from migrate.core import Place, UsageError
from migrate.engine import ExportResult, Progress, export_source
from migrate.sources import open_argument
from migrate.store import RunFolder
from migrate.targets import TABLE_FORMATS


def export(
    source: Any,
    to: str | Path,
    *,
    rejected: str | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> ExportResult:
    """Write a file, a database table or a frame in the format that the suffix of `to` names.

    `options` are those of a source. Damaged values are listed in `FILE.damaged.csv`, and make the result false.

    With `rejected`, `source` is a run's folder, and the rows that it rejected of that source are written whole.
    """
    path = Path(to)
    if rejected is not None:
        from migrate.audit import RecordedRun
        from migrate.engine import export_rejected

        for option in (name.replace("_", "-") for name in options if options[name] is not None):
            raise UsageError(f"--rejected reads the source as the run did, so --{option} does not apply.")
        return export_rejected(RecordedRun(Path(source)), rejected, path)
    if isinstance(source, str | Path) and RunFolder(Path(source)).earlier() is not None:
        raise UsageError("is a run's folder. Name a load file in it, or give --rejected NAME.", Place(source))
    require_suffix(path, *TABLE_FORMATS)
    with in_callers_terms(), closing(open_argument(source, **options)) as opened:
        return export_source(opened, path, TABLE_FORMATS[path.suffix.lower()], counting_rows("export", progress))
