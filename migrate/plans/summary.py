"""A plan's run.json, made from the state of each step."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from migrate.plans.steps import Step
from migrate.store import OWN_FOLDERS, DataSet, PlanResult, RunResult, StepResult, accounted_ledgers, total_counts

_OWN_FILE = re.compile(r"(?<=See )(rejects|differences)\.csv")


def copy_run(state: StepResult, result: RunResult) -> None:
    state.status, state.skip_ok = result.status, False
    state.problems = [_OWN_FILE.sub(lambda found: f"{state.folder}/{found[0]}", line) for line in result.problems]
    state.started, state.seconds, state.stages = result.started or state.started, result.seconds, result.stages
    state.files = [f"{state.folder}/{path}" for path in result.checksums if not path.startswith(OWN_FOLDERS)]
    state.only_queried, state.rehearsal = result.only_queried, result.rehearsal
    state.reconciliations = [each.model_copy(update={"differences": []}) for each in result.reconciliations]
    state.delta = result.delta
    for count, rows in total_counts(accounted_ledgers(result).values()).items():
        setattr(state, count, rows)


def names_of(steps: Iterable[Step], everything: list[Step]) -> list[str]:
    """In the plan's order. All the rows of a `for_each` go by the step's name."""
    wanted = set(steps)
    partly = {step.group for step in everything if step not in wanted}
    return list(dict.fromkeys(s.name if s.group in partly else str(s.group) for s in everything if s in wanted))


def record_steps(result: PlanResult, states: Mapping[Step, StepResult]) -> None:
    groups: dict[str, dict[str | None, StepResult]] = defaultdict(dict)
    for step, state in states.items():
        groups[str(step.group)][step.label] = state
    result.steps = {
        name: items[None] if None in items else _summed(name, {str(label): each for label, each in items.items()})
        for name, items in groups.items()
    }


def _summed(name: str, items: dict[str, StepResult]) -> StepResult:
    statuses = {item.status for item in items.values()}
    whole = StepResult(folder=name, mapping=next(iter(items.values())).mapping, items=items)
    whole.status = "failed" if "failed" in statuses else "skipped"
    if all(items.values()):
        whole.status, whole.skip_ok = ("succeeded", False) if "succeeded" in statuses else ("skipped", True)
    whole.problems = [f"{label} {item.status}." for label, item in items.items() if not item]
    return whole.model_copy(update=total_counts(items.values()))


def critical_path(states: Mapping[Step, StepResult]) -> list[str]:
    """The chain of waiting steps that took longest: no machine finishes the plan sooner without speeding these."""
    longest: dict[Step, tuple[float, list[str]]] = {}
    for step, state in states.items():
        seconds, chain = max((longest[other] for other in step.waits_for), default=(0, []))
        longest[step] = seconds + state.seconds, [*chain, step.name] if state.started else chain
    return max(longest.values(), default=(0, []))[1]


def data_sets(states: Mapping[Step, StepResult]) -> list[DataSet]:
    found: dict[tuple[str, str], DataSet] = {}

    def data_set(kind: str, name: str) -> DataSet:
        return found.setdefault((kind, name), DataSet.model_validate({"kind": kind, "name": name}))

    for step, state in states.items():
        for kind, name in step.inputs if state.started else ():
            data_set(kind, name).read_by.append(step.name)
        for kind, name in [*step.outputs, *(("load file", path) for path in state.files)]:
            data_set(kind, name).written_by += [step.name] if state.status == "succeeded" else []
    return list(found.values())
