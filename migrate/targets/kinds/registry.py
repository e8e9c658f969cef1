"""Every kind of target, and which one a mapping's keys ask for. Nothing is opened here."""

import re
from pathlib import PurePosixPath

from migrate.core import MigrateError, expand, fill
from migrate.targets.kinds.database import DatabaseTables
from migrate.targets.kinds.file_per_record import CsvTarget, ParquetTarget
from migrate.targets.kinds.kind import FixedTarget, TargetKind
from migrate.targets.kinds.plugin import PluginFile, PluginService
from migrate.targets.kinds.shared_files import DuckDbTarget, SqliteTarget, WorkbookTarget
from migrate.targets.options import TargetOptions

TARGET_KINDS: dict[str, TargetKind] = {
    kind.name: kind()
    for kind in (
        FixedTarget,
        CsvTarget,
        ParquetTarget,
        WorkbookTarget,
        SqliteTarget,
        DuckDbTarget,
        DatabaseTables,
        PluginFile,
        PluginService,
    )
}

# A name that ends in one of these would mislead.
_OTHER_FORMATS = {
    *(".xlsm", ".xlsb", ".xls", ".ods", ".tsv", ".tab", ".psv", ".json", ".jsonl", ".ndjson", ".xml"),
    *(".yaml", ".yml", ".html", ".htm", ".pdf", ".doc", ".docx", ".sql", ".db"),
    *(".dbf", ".mdb", ".accdb", ".pq", ".avro", ".orc", ".arrow", ".feather", ".savf"),
    *(".zip", ".gz", ".tgz", ".tar", ".bz2", ".xz", ".zst", ".7z", ".pgp", ".gpg"),
}


def target_kind(options: TargetOptions) -> TargetKind:
    """The mapping's parameters are already filled into `file`."""
    kind = TARGET_KINDS[_kind_name(options)]
    options.refuse_written_secrets()
    for key in TargetOptions.model_fields:
        if getattr(options, key) is None or key in kind.options:
            continue
        if key == "plugin_options":
            raise MigrateError("`plugin_options` needs a `plugin`. Add one, or remove it.")
        if key in DatabaseTables.options and options.plugin is None:
            raise MigrateError(f"`{key}` needs a `connection`. Add one, or remove it.")
        raise MigrateError(f"`{key}` does not apply to {kind.called}. Remove it.")
    return kind


def _kind_name(options: TargetOptions) -> str:
    if options.plugin is not None:
        return PluginService.name if options.file is None else PluginFile.name
    if options.connection is not None:
        return DatabaseTables.name
    if options.file is None:
        raise MigrateError("needs a `file`, or a `connection` with `tables`.")
    if options.format:
        return options.format
    suffix = PurePosixPath(fill(options.file)).suffix.lower()
    by_suffix = {suffix: kind.name for kind in TARGET_KINDS.values() for suffix in kind.suffixes}
    if options.csv and suffix not in by_suffix and suffix not in _OTHER_FORMATS - {".tsv", ".tab", ".psv"}:
        return CsvTarget.name
    if suffix in _OTHER_FORMATS:
        *some, last = ".txt", ".dat", *by_suffix
        raise MigrateError(
            f"`file: {options.file}` would hold fixed-width records, which is not what {suffix} says. End the name in"
            f" {', '.join(some)} or {last}, or give the `format`. If the loader wants fixed-width records under"
            " this name, add `format: fixed`."
        )
    return by_suffix.get(suffix, FixedTarget.name)


def target_file(name: str, options: TargetOptions) -> str:
    """The file's path in the run's folder, with {value} and {part} where `split` needs them."""
    kind, split = target_kind(options), options.split
    if not kind.has_files:
        return f"{name}.load"
    path = PurePosixPath(expand(options).file or "")
    if path.is_absolute() or ".." in path.parts or not path.name or re.search(r"[\\:\0]", str(path)):
        raise MigrateError(f"`file: {options.file}` should be a name inside the run's folder, which --out chooses.")
    if split and not (split.by or split.records or split.size):
        raise MigrateError("`split` needs `by`, `records` or `size`.")
    needed = ["value"] * bool(split and split.by) + ["part"] * bool(split and (split.records or split.size))
    found = set(re.findall(r"\{(\w*)\}", str(path)))
    if unknown := sorted(found - {*needed, *["record"] * kind.writes_tables}):
        raise MigrateError(
            f"`file` has {{{unknown[0]}}}, which is no parameter, and nothing that the target is split by."
        )
    for key in needed:
        if key not in found:
            path = path.with_name(f"{path.stem}-{{{key}}}{path.suffix}")
    return str(path)
