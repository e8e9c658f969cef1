"""A run's verdict for a mail or a chat: names and counts only.

Problems, reasons, amounts, parameters and the labels of a plan's items can all hold data, so none is in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from migrate.report.wording import counted, duration
from migrate.store import COUNTS, RunResult, accounted_ledgers

if TYPE_CHECKING:
    from migrate.store import PlanResult


@dataclass(frozen=True)
class VerdictMessage:
    title: str
    body: str
    succeeded: bool = False


def message_of(result: "RunResult | PlanResult", mapping: Path, out: Path) -> VerdictMessage:
    verdict = "succeeded" if result else "failed"
    if result and result.rehearsal:
        verdict += ", as a rehearsal"
    lines = [f"The run in {out.absolute().name} {verdict}, after {duration(result.seconds)}."]
    lines += _run_lines(result) if isinstance(result, RunResult) else _plan_lines(result)
    if result.limit is not None:
        lines.append(f"Only the first {counted(result.limit, 'row')} were taken.")
    if result.problems:
        lines.append(f"{counted(len(result.problems), 'problem')}: see report.html in the run's folder.")
    return VerdictMessage(f"migrate: {mapping.name} {verdict}", "\n".join(lines), bool(result))


def message_of_stop(mapping: Path, out: Path, *, interrupted: bool) -> VerdictMessage:
    what = "was interrupted" if interrupted else "could not start"
    body = f"The run in {out.absolute().name} {what}. See what the command printed."
    return VerdictMessage(f"migrate: {mapping.name} failed: it {what}", body)


def _counts(ledger: object) -> str:
    return ", ".join(f"{count:,} {fate}" for fate in COUNTS if (count := getattr(ledger, fate, None)) is not None)


def _run_lines(result: RunResult) -> Iterator[str]:
    yield from (f"{name}: {_counts(each)}" for name, each in accounted_ledgers(result).items())
    for each in result.reconciliations:
        yield f"{each.name}: {'reconciles' if each else 'does not reconcile'}"
    if (delta := result.delta) is not None:
        yield f"Delta: {delta.new:,} new, {delta.changed:,} changed, {delta.deleted:,} deleted, {delta.held:,} held"


def _plan_lines(result: "PlanResult") -> Iterator[str]:
    for name, step in result.steps.items():
        items = f" ({sum(map(bool, step.items.values())):,} of {len(step.items):,} items)" if step.items else ""
        yield f"Step {name} {step.status}{items}" + f": {_counts(step)}" * (step.read is not None)
