"""`migrate draft`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from migrate.api.arguments import counting_rows, in_callers_terms, listed
from migrate.api.codes import codes
from migrate.core import MigrateError, Mistake, Place, UsageError
from migrate.drafting import (
    Drafter,
    DraftResult,
    protocol_beside,
    read_sources,
    read_target,
    with_settings_of,
)
from migrate.engine import Progress
from migrate.mapping import CODES_WORKBOOK


@in_callers_terms()
def draft(
    sources: str | Path | Sequence[str | Path],
    *more: str | Path,
    target: str | Path,
    out: str | Path,
    target_table: str | Sequence[str] = (),
    target_encoding: str | int | None = None,
    target_user: str | None = None,
    target_jar: str | Path | None = None,
    skip: str | Sequence[str] = (),
    progress: Progress | None = None,
    **options: Any,
) -> DraftResult:
    """Write a mapping from `sources` to `target`: a protocol, a specification sheet or the target's tables.

    `sources` are files, folders, or a connection and its tables, and `options` are their source options.
    `target_table` chooses tables or sheets of the target, and `skip` passes over parts of a specification.
    If `out` exists, it keeps all that it has, and gets what the target has gained.
    """
    named = [*listed(sources), *listed(more)]
    mapping, encoding = Path(out), None if target_encoding is None else str(target_encoding)
    if mapping.is_dir() or mapping.suffix.lower() not in (".yaml", ".yml"):
        raise UsageError("--out should name the mapping's file, such as mapping.yaml.", Place(mapping))
    signing_on = {"user": target_user, "jar": target_jar}
    specification = read_target(str(target), listed(target_table), encoding, listed(skip), **signing_on)
    if specification.file is None and (saved := protocol_beside(mapping)).exists():
        specification = with_settings_of(saved, specification, keeps_encoding=encoding is None)
    others = [Path(target), mapping.with_name(CODES_WORKBOOK)]
    read = read_sources(named, options, others, lambda stage: counting_rows(stage, progress))
    result = Drafter(read, specification, mapping).write()
    if result.code_tables:
        try:  # no value is listed as a trial CCSID read it
            codes(
                mapping, sources={each.name: each.no_rows() for each in read.tables if each.name in result.needs_ccsid}
            )
        except MigrateError as error:
            problem = (
                f"{CODES_WORKBOOK} lacks its new sheets. Run `migrate codes` after you mend this: {error.mistakes[0]}"
            )
            result.notes.append(Mistake(problem))
    return result
