"""What the rows of a source without a file were copied from, by which a snapshot is known to be that source's."""

import hashlib
import json
from pathlib import Path

from migrate.core import MigrateError, Place, fill, unset_variables
from migrate.layout import load_layout
from migrate.sources.options import SourceOptions
from migrate.sources.source import SnapshotOrigin, Source, open_snapshot

# For which rows are copied, and how they read.
_DECISIVE = ("table", "query", "member", "ccsid", "encoding", "layout", "plugin", "plugin_options")


def origin_of(options: SourceOptions, folder: Path) -> SnapshotOrigin:
    """Each option as written, and a checksum of what it means. The environment's values are not recorded."""
    origin = {} if options.plugin else {name: {"written": text} for name, text in _decoding(options, folder).items()}
    for name in _DECISIVE:
        if value := options.open_options() if name == "plugin_options" else getattr(options, name):
            written = _as_text(value)
            origin[name] = {"written": written}
            if not unset_variables(written):
                origin[name]["sha256"] = hashlib.sha256(_meaning(name, fill(written), folder).encode()).hexdigest()
    return origin


def _decoding(options: SourceOptions, folder: Path) -> dict[str, str]:
    """What is not given is recorded as empty, since a snapshot that lacks these may have been made with any."""
    found = {name: getattr(options, name) or "" for name in ("blank_numbers", "low_values")}
    if options.layout and not unset_variables(options.layout):
        fields = load_layout(folder / fill(options.layout)).fields
        for name in ("empty", "blank_when_zero", "align"):
            found[name] = ", ".join(f"{value} for {each.name}" for each in fields if (value := getattr(each, name)))
    return found


def _as_text(value: str | list[str] | dict[str, object]) -> str:
    if isinstance(value, dict):
        return json.dumps(value, sort_keys=True, ensure_ascii=False)
    return value.strip() if isinstance(value, str) else ", ".join(value)


def _meaning(name: str, value: str, folder: Path) -> str:
    if name == "layout":  # it may move, and its descriptions may change
        layout = load_layout(folder / value)
        fields = [f"{field.name} {field.spelling} {field.encoding or layout.encoding}" for field in layout.fields]
        return "\n".join([*fields, *layout.key])
    return value if name in ("query", "plugin", "plugin_options") or '"' in value else value.upper().replace("/", ".")


def open_saved(name: str, options: SourceOptions, folder: Path, saved: Path) -> Source:
    snapshot = open_snapshot(saved)
    if snapshot is None:
        raise MigrateError(f"holds no complete snapshot of source {name}. Run without --snapshot.", Place(saved))
    then, now = snapshot.origin or {}, origin_of(options, folder)
    for option in dict.fromkeys([*_DECISIVE, *(name for name in then if name in now)]):
        before, after = then.get(option, {}), now.get(option, {})
        compared = "sha256" if "sha256" in after else "written"
        if before.get(compared) != after.get(compared):
            was = before.get("written") or "none"
            change = f"it was {was}" if was != after.get("written") else f"{was} has changed since"
            raise MigrateError(
                f"the snapshot of source {name} in {saved} was made from another `{option}`: {change}."
                " Run without --snapshot, to copy it again.",
                options.place,
            )
    return snapshot
