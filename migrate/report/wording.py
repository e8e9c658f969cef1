"""Values, counts, lists and times in words, for the terminal and the pages alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from migrate.profiler import Profile
    from migrate.sources import InputAccount

_CONTROLS = {code: f"\\x{code:02x}" for code in [*range(0x20), *range(0x7F, 0xA0)]}


def printable(value: object) -> str:
    """Spell out control characters, which a terminal would obey."""
    return str(value).translate(_CONTROLS)


def shortened(value: str, most: int = 60) -> str:
    return value if len(value) <= most else f"{value[: most - 3]}..."


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or f'{noun}s'}"


def first_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)


def first_lines(lines: Sequence[str], most: int) -> list[str]:
    return [*lines[:most], *[f"... and {len(lines) - most:,} more"] * (len(lines) > most)]


def coverage_percent(share: float) -> str:
    """Only all is 100%."""
    return f"{min(round(100 * share), 99) if share < 1 else 100}%"


def duration(seconds: float) -> str:
    if seconds < 59.95:
        return f"{round(seconds, 1 if seconds >= 1 else 2):g} s"
    minutes, rest = divmod(round(seconds), 60)
    if minutes < 60:
        return f"{minutes} min" + (f" {rest} s" if rest else "")
    return f"{minutes // 60} h" + (f" {minutes % 60} min" if minutes % 60 else "")


def describe_reading(facts: dict[str, Any]) -> str:
    """How a source was read, in one line."""

    def shown(value: Any) -> str:
        return "none" if value is False else repr(value) if len(str(value)) == 1 else str(value)

    told = {name: value for name, value in facts.items() if value or name == "header"}
    return printable(", ".join(f"{name.replace('_', ' ')} {shown(value)}" for name, value in told.items()))


def describe_account(account: "InputAccount") -> str:
    """How the size of an input divides, in one line. Empty for one that is only rows."""
    reasons = [each.what + f" ({each.where})" * bool(each.where) for each in account.passed_over]
    passed = [
        f"{counted(each.count, each.unit)}: {why}" for each, why in zip(account.passed_over, reasons, strict=True)
    ]
    told = [f"Passed over {'; '.join(passed)}."] if passed else []
    if account.size is not None:
        parts = {"in rows": account.rows, "in the header": account.header}
        parts["passed over"] = account.size - account.rows - account.header
        shares = " + ".join(f"{count:,} {where}" for where, count in parts.items() if count or where == "in rows")
        total = f"{counted(account.size, account.unit)} = {shares}"
        is_one_part = [(each.count, each.unit) for each in account.passed_over] == [
            (parts["passed over"], account.unit)
        ]
        told = [f"{total}: {reasons[0]}."] if is_one_part else [f"{total}.", *told]
    return printable(" ".join(told))


def cut_in_words(profile: "Profile") -> str:
    cut = profile.cut
    if not (cut.kept or cut.discarded):
        return "No suspect terms."
    discarded = f"{cut.discarded:,} discarded: {cut.reason}" if cut.discarded else "none discarded"
    return f"{counted(cut.kept, 'suspect term')} in {counted(len(profile.findings), 'cell')}; {discarded}."
