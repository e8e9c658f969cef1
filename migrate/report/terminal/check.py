"""The terminal view of a check."""

from collections import defaultdict
from collections.abc import Iterator

from rich.console import Group

from migrate.compiler import CheckResult, MappingCheck, in_words
from migrate.report.terminal.screen import SUCCEEDED, console, say, show_problems
from migrate.report.terminal.tables import table
from migrate.report.wording import counted, coverage_percent, first_of


def show_check(result: CheckResult) -> None:
    if result.mistakes:
        verdict = "The rules and their examples do not agree." if result.examples else "The mapping cannot run."
        show_problems(result.mistakes, f"{counted(len(result.mistakes), 'mistake')}. {verdict}")
        return
    screen = console()
    for steps, mapping in _distinct(result.mappings):
        if mapping.step:
            say(screen, f"Step {first_of(steps, 1)} ({mapping.mapping.name})", "bold underline")
        for code in mapping.python_code:
            say(screen, f"Ran Python code: {code}")
        screen.print(*_findings(mapping))
        if mapping.unwritten_records:
            say(screen, f"Records of the protocol that are never written: {', '.join(mapping.unwritten_records)}")
            screen.print()
        screen.print(_coverage(mapping), end="\n\n" if mapping.step else "\n")
    for step, reason in result.skipped.items():
        say(screen, f"Step {step} was not checked: {reason}", "yellow")
    if result.missing_data:
        names = ", ".join(result.missing_data)
        say(screen, f"The data of {names} is not here, so only the layout was checked. A run needs the data.", "yellow")
    if result.examples:
        say(screen, f"{counted(result.examples, 'example')} passed.")
    if result.sheet:
        say(screen, f"Wrote {result.sheet}")
    say(screen, "No mistakes.", SUCCEEDED)


def _distinct(mappings: list[MappingCheck]) -> Iterator[tuple[list[str], MappingCheck]]:
    """The items of a `for_each` mostly have the same findings, which are then shown once."""
    alike = defaultdict(list)
    for each in mappings:
        open_fields = *each.todo, *each.drafts, *each.blanks
        alike[each.mapping, *each.narrow, *each.unread, *each.keyless, each.not_unique, open_fields].append(each)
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
            "Sources whose key is not unique (duplicates pass, unless `unique: true`)",
            ["Source"],
            [(name,) for name in mapping.not_unique],
        ),
        table(
            "Rules that Db2 reads differently (they keep their plain meaning)",
            ["Written", "As in Db2", "Plain"],
            [(each.written, each.db2, each.plain) for each in mapping.db2_differences],
        ),
        table(
            "Drafts (to accept one, write its rule without {draft: })",
            ["Field", "Rule"],
            [(f"{use.record}.{use.field}", use.rule) for use in mapping.drafts],
        ),
        table("Still to do", ["Field", "Why"], [(f"{use.record}.{use.field}", use.rule) for use in mapping.todo]),
    ]


def _coverage(mapping: MappingCheck) -> str:
    needed, done = mapping.needing_rules, mapping.having_rules
    share = coverage_percent(done / needed if needed else 1)
    others = {"Left blank": mapping.blanks, "Drafts": mapping.drafts, "To do": mapping.todo}
    counts = "".join(f" {name}: {len(uses):,}." for name, uses in others.items() if uses)
    return f"Coverage: {share} of fields have rules ({done:,} of {needed:,}).{counts}"
