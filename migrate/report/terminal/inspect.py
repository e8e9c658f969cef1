"""The terminal view of an inspection."""

import shlex
from collections.abc import Sequence

from rich.console import Group

from migrate.core import MigrateError
from migrate.layout import Layout
from migrate.report.terminal.screen import SUCCEEDED, console, offer, say, show_notes, show_problems
from migrate.report.terminal.tables import table_of_columns
from migrate.report.wording import counted, first_of
from migrate.sources import InspectResult


def show_inspection(found: InspectResult) -> None:
    screen = console()
    protocol, files = found.protocol, found.files
    screen.print(
        _summary("Record", protocol.records, protocol.length) if protocol else _summary("Layout", found.layouts)
    )
    for reason, paths in found.passed_over.items():
        say(screen, f"Passed over ({reason}): {', '.join(path.name for path in paths)}")
    show_notes(screen, found.notes)
    written = files[0] if len(files) == 1 else f"{len(files)} layouts to {files[0].parent}"
    say(screen, f"Wrote {written}", SUCCEEDED if found else "")
    if found.mapping:
        drafted = "a mapping" if len(files) == 1 else f"a plan of {len(files)} mappings"
        lacking = first_of([str(path) for path in found.needs_ccsid], 5) if found.needs_ccsid else ""
        say(screen, f"Drafted {drafted}. {f'Fill in the `ccsid` in {lacking}, and then' if lacking else 'Next,'} try:")
        offer(screen, f"migrate run {shlex.quote(str(found.mapping))} --out OUT")
    if found.failures:
        lines = str(MigrateError(found.failures)).split("\n")
        show_problems(lines, f"{counted(len(found.failures), 'mistake')}, so not everything was read.")


def _summary(kind: str, layouts: Sequence[Layout], length: int | None = None) -> Group:
    columns: dict[str, list[object]] = {
        kind: [layout.name for layout in layouts],
        "Fields": [len(layout.schema.columns) for layout in layouts],
        "Bytes": [length or layout.length for layout in layouts],
        "Rows": [layout.rows for layout in layouts],
        "Members": [", ".join(layout.members or ()) if len(layout.members or ()) > 1 else "" for layout in layouts],
        "Key": [
            ", ".join(layout.key) + (" (not unique)" if layout.key and not layout.unique else "") for layout in layouts
        ],
        "Text": [layout.text for layout in layouts],
    }
    return table_of_columns(f"{kind}s", columns)
