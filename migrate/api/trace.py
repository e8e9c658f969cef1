"""`migrate trace`."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from migrate.api.arguments import at_least, listed
from migrate.api.preview import preview
from migrate.audit import PreviewTracer, RecordedRun, Tracer, TraceResult, functions_for
from migrate.core import UsageError, masking_quotes, scratch_folder
from migrate.layout import YAML_SUFFIXES


def trace(
    run: str | Path,
    *key: object,
    source: str | None = None,
    row: int | None = None,
    line: int | None = None,
    file: str | Path | None = None,
    all: bool = False,
    functions: Mapping[str, Callable[..., Any]] | None = None,
    python_functions: str | Path | Sequence[str | Path] = (),
    set: Mapping[str, object] | None = None,
    snapshot: str | Path | None = None,
    sources: Mapping[str, Any] | None = None,
) -> TraceResult:
    """Follow a source row, by its `key` or `row` number, to its records or its reject; or a `line` back to its rows.

    `run` is a run's folder, or a mapping. A mapping is traced straight from its sources: with no key, its first rows.
    `source` names a child source, and `file` one of several load files. `all` leaves nothing out of long lists.
    `functions` are the Python functions that rules call, and `python_functions` the files of them that a run used.
    `set`, `snapshot` and `sources` go with a mapping.
    """
    words = [str(part) for each in key for part in (each if isinstance(each, list | tuple) else [each])]
    path = Path(run)
    is_mapping = path.is_file() or (not path.exists() and path.suffix.lower() in YAML_SUFFIXES)
    asked = [bool(words), row is not None, line is not None].count(True)
    if asked > 1 or not (asked or is_mapping):
        raise UsageError("Give one thing to trace: a KEY, --row N or --line N.")
    if (file is not None and line is None) or (source is not None and line is not None):
        raise UsageError("--file goes with --line, and --source with a KEY or --row.")
    if is_mapping and line is not None:
        raise UsageError("--line needs a run's folder, since a mapping has no load file yet.")
    if is_mapping and python_functions:
        raise UsageError("--python-functions goes with a run's folder. A mapping names its own files.")
    if not is_mapping and (set or snapshot or sources):
        raise UsageError("--set, --snapshot and `sources` go with a mapping. A run is traced as it ran.")
    at_least(1, row=row, line=line)
    with ExitStack() as stack:
        tracer: Tracer | PreviewTracer
        if is_mapping:
            loaded = preview(path, set=set, snapshot=snapshot, sources=sources, functions=functions)
            stack.enter_context(masking_quotes(loaded.job.has_sensitive_columns))
            tracer = PreviewTracer(stack.enter_context(loaded), everything=all)
        else:
            recorded = RecordedRun(path)
            scratch = stack.enter_context(scratch_folder())
            available = functions_for(recorded, functions or {}, map(Path, listed(python_functions)))
            tracer = Tracer(recorded, available, scratch, everything=all)
        if row is not None:
            tracer.by_row(row, source)
        elif words:
            tracer.by_key(words, source)
        elif isinstance(tracer, PreviewTracer):
            tracer.first_few(source)
        elif line is not None:
            tracer.by_line(line, None if file is None else str(file))
    tracer.result.problems = list(dict.fromkeys(tracer.result.problems))
    return tracer.result
