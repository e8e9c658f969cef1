"""The terminal view of a check."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rich.console import Group

from migrate.report.tables import table
from migrate.report.terminal import console, counted, printable
from migrate.rules.checking.result import CheckResult, MappingCheck, in_words


def show_check(result: CheckResult) -> None:
    if result.mistakes:
        screen = console(stderr=True)
        for mistake in result.mistakes:
            screen.print(printable(mistake), style="red", soft_wrap=True)
        screen.print(f"\n{counted(len(result.mistakes), 'mistake')}. The mapping cannot run.", style="bold red")
        return
    screen = console()
    for steps, mapping in _distinct(result.mappings):
        if mapping.step:
            more = f" and {len(steps) - 1:,} more" * (len(steps) > 1)
            screen.print(printable(f"Step {steps[0]}{more} ({mapping.mapping.name})"), style="bold underline")
        screen.print(*_findings(mapping))
        if mapping.unwritten_records:
            names = ", ".join(mapping.unwritten_records)
            screen.print(printable(f"Records of the protocol that are never written: {names}"), "", sep="\n")
        screen.print(_coverage(mapping), end="\n\n" if mapping.step else "\n")
    for step, reason in result.skipped.items():
        screen.print(printable(f"Step {step} was not checked: {reason}"), style="yellow", soft_wrap=True)
    if result.sheet:
        screen.print(printable(f"Wrote {result.sheet}"), soft_wrap=True)
    screen.print("No mistakes.", style="green")


def show_schemas(files: dict[str, Path]) -> None:
    screen = console()
    screen.print(table("Wrote", ["For", "Schema"], list(files.items())))
    screen.print("To use one, start the YAML file with its path from there, such as:")
    screen.print(printable(f"# yaml-language-server: $schema={files['mapping'].as_posix()}"), soft_wrap=True)


def _distinct(mappings: list[MappingCheck]) -> Iterator[tuple[list[str], MappingCheck]]:
    """The items of a `for_each` mostly have the same findings, which are then shown once."""
    alike = defaultdict(list)
    for each in mappings:
        alike[each.mapping, *each.narrow, *each.unread, *each.keyless, *each.todo].append(each)
    return (([each.step for each in group], group[0]) for group in alike.values())


def _findings(mapping: MappingCheck) -> list[Group]:
    narrow, unread = defaultdict(list), defaultdict(list)
    for finding in mapping.narrow:
        narrow[f"{finding.record}.{finding.field}", finding.type].append(finding)
    for use in mapping.unread:
        unread[use.source].append(use.column)
    return [
        table(
            "Fields that can be too narrow (a value that does not fit is rejected)",
            ["Field", "Type", "Because"],
            [(*field, in_words(findings)) for field, findings in narrow.items()],
        ),
        table(
            "Source columns that no rule reads (map them, or list them in `ignore`)",
            ["Source", "Columns"],
            [(source, ", ".join(columns)) for source, columns in unread.items()],
        ),
        table(
            "Sources with no `key` (duplicates pass, and rejects go by row number)",
            ["Source"],
            [(name,) for name in mapping.keyless],
        ),
        table(
            "Sources that only queries read (rows that a query drops are in no ledger; step into them with `from`)",
            ["Source", "Read by"],
            [(name, ", ".join(queries)) for name, queries in mapping.only_queried.items()],
        ),
        table("Still to do", ["Field", "Why"], [(f"{use.record}.{use.field}", use.rule) for use in mapping.todo]),
    ]


def _coverage(mapping: MappingCheck) -> str:
    needed = mapping.needing_rules
    done = needed - len(mapping.todo)
    share = min(round(100 * done / needed), 99) if done < needed else 100
    return f"Coverage: {share}% of fields have rules ({done:,} of {needed:,})."
