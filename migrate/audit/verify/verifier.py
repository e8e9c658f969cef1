"""Reads load files back from disk, and checks them."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from decimal import Decimal
from pathlib import Path

import numpy as np

from migrate.audit.load_file import LoadReader, Records
from migrate.audit.recorded_run import RecordedRun
from migrate.audit.verify.delivered_tables import table_faults
from migrate.audit.verify.delta_proof import DeltaChecks
from migrate.audit.verify.entity_checks import EntityBatch
from migrate.audit.verify.evaluator import ExactSums, Numbers
from migrate.audit.verify.expectations import Expectations
from migrate.audit.verify.file_checks import FileChecks
from migrate.audit.verify.findings import MOST_FAULTS, Fault, Findings
from migrate.audit.verify.formulas import ExpectedTotal
from migrate.audit.verify.line_map import LineMap
from migrate.audit.verify.reconciled_totals import reconciled_totals
from migrate.audit.verify.record_checks import RecordChecks
from migrate.codec import FILL, RecordChunk
from migrate.core import MigrateError, map_ahead, sha256, unreadable
from migrate.layout import Protocol
from migrate.store import Delta, PlanResult, RunFolder, accounted_ledgers


@dataclass(frozen=True)
class VerifiedFile:
    path: str
    bytes: int
    lines: int
    records: dict[str, int]
    behind: tuple[str, ...] = ()  # the tables that were made from it, where it is not delivered itself


@dataclass
class VerifyResult:
    """True if nothing is wrong."""

    files: list[VerifiedFile] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)  # the first of them
    fault_count: int = 0
    recomputed: list[str] = field(default_factory=list)  # the numbering and total fields, as RECORD.FIELD
    checksums: int = 0  # how many were compared
    unchecked: list[str] = field(default_factory=list)
    proofs: list[Delta] = field(default_factory=list)  # the deltas that were applied to their bases, and found right

    def add(self, findings: Findings) -> None:
        self.fault_count += findings.count
        self.faults += findings.faults[: MOST_FAULTS - len(self.faults)] or findings.faults[-1:]

    def add_fault(self, fault: Fault) -> None:
        self.fault_count += 1
        self.faults.append(fault)

    def __bool__(self) -> bool:
        return not self.fault_count


def verify_file(path: Path, protocol: Protocol) -> VerifyResult:
    checks, findings = RecordChecks(protocol), Findings(str(path))
    counts: Counter[int] = Counter()
    padded = False  # whether the line before was block padding

    def check(chunk: RecordChunk) -> tuple[RecordChunk, Findings]:
        chunk, found = checks.with_alike_records_told_apart(chunk), findings.for_a_part()
        checks.check(chunk, found)
        return chunk, found

    def early(line: int) -> Fault:
        return Fault("order", "is block padding, but a record follows it", findings.file, int(line))

    try:
        for chunk, found in map_ahead(check, LoadReader(path, protocol).chunks()):
            counts.update(dict(enumerate(np.bincount(chunk.types - FILL).tolist(), FILL)))
            padding = np.append(padded, chunk.types == FILL)
            found.add_each(chunk.first_line - 1 + np.flatnonzero(padding[:-1] & ~padding[1:]), early)
            padded = bool(padding[-1])
            findings.merge(found)
    except MigrateError as error:
        findings.add("record", error.mistakes[0].problem)
    if not (counts.total() or findings.count):
        findings.add("count", "is empty, as a failed transfer would leave it")
    if protocol.block and counts.total() % protocol.block.records:
        findings.add("count", f"has {counts.total():,} lines, which are not whole blocks of {protocol.block.records}")
    result = VerifyResult([_summary(str(path), path, protocol, counts.total(), counts)])
    result.unchecked.append("order, counts, numbering and totals, of which a protocol says nothing")
    result.add(findings)
    return result


def verify_run(path: Path) -> VerifyResult:
    result, recorded = VerifyResult(), RunFolder(path).read()
    if not recorded:
        why = next(iter(recorded.problems), "")
        result.add_fault(
            Fault("count", f"the run {recorded.status}, so it has no load files. {why}".strip(), str(path))
        )
        return result
    run = RecordedRun(path)
    with ThreadPoolExecutor(1) as background:
        present = {name: code for name, code in recorded.checksums.items() if (path / name).is_file()}
        checksums = {name: background.submit(_checksum, path / name) for name, code in present.items() if code}
        _Verification(run, result).check()
        if recorded.delta and result:
            proof = DeltaChecks(run, recorded.delta)
            for fault in proof.faults():
                result.add_fault(fault)
            result.unchecked += proof.unchecked
            result.proofs += [recorded.delta] * bool(result)
        for name, found in checksums.items():
            if found.result() != present[name]:
                problem = f"has the SHA-256 {found.result()}, where the run recorded {present[name]}"
                result.add_fault(Fault("checksum", problem, name))
    result.checksums = len(checksums)
    result.unchecked += [f"the checksum of {name}, which run.json lacks" for name in present if not present[name]]
    return result


def _checksum(path: Path) -> str:
    try:
        return sha256(path)
    except OSError as error:
        raise unreadable(path, error) from None


def verify_plan(plan: PlanResult) -> VerifyResult:
    result = VerifyResult()
    for name, step in plan.runs.items():
        if step.status != "succeeded":
            if step or (plan and step.status == "skipped"):  # on purpose, or not asked for
                result.unchecked.append(f"step {name}, which was skipped")
            else:
                result.add_fault(Fault("count", f"step {name} has no load files: its status is {step.status}"))
            continue
        found = verify_run(plan.folder / step.folder)
        result.files += [replace(file, path=f"{step.folder}/{file.path}") for file in found.files]
        result.faults += [replace(fault, file=f"{step.folder}/{fault.file}".rstrip("/")) for fault in found.faults]
        result.fault_count += found.fault_count
        result.checksums += found.checksums
        result.proofs += found.proofs
        result.recomputed = list(dict.fromkeys([*result.recomputed, *found.recomputed]))
        result.unchecked += [f"in step {name}, {each}" for each in found.unchecked]
    if not plan and result:
        result.add_fault(Fault("count", f"the plan failed. {plan.problems[0]}"))
    return result


def _summary(name: str, path: Path, protocol: Protocol, lines: int, counts: Counter[int]) -> VerifiedFile:
    records = {record.name: counts[index] for index, record in enumerate(protocol.records) if counts[index]}
    return VerifiedFile(name, path.stat().st_size, lines, records)


class _Verification:
    def __init__(self, run: RecordedRun, result: VerifyResult) -> None:
        self.run, self.result = run, result
        self.targets = [Expectations(run, target) for target in range(len(run.protocols))]
        self.reconciled = dict(self._reconciled())
        self.amounts = {total: ExactSums(1, total.scale) for total in self.reconciled.values()}

    def check(self) -> None:
        for name, ledger in accounted_ledgers(self.run.result).items():
            if sum(filter(None, [ledger.written, ledger.filtered, ledger.rejected, ledger.unchanged])) != ledger.read:
                problem = f"the rows of {name} that were written, filtered and rejected do not add up to those read"
                self.result.add_fault(Fault("count", problem, "run.json"))
        for expected in self.targets:
            self._check_target(expected)
        for number, total in self.reconciled.items():
            recorded = self.run.result.reconciliations[number]
            if (found := Decimal(f"{self.amounts[total].result().units[0]}e{-total.scale}")) != recorded.target:
                problem = f"{recorded.target_rule} is {found:f} on disk, where `{recorded.name}` reconciled"
                self.result.add_fault(Fault("total", f"{problem} {recorded.target:f} with {recorded.source}"))

    def _check_target(self, expected: Expectations) -> None:
        result, protocol, name = self.result, expected.protocol, self.run.inputs.targets[expected.target]
        records = RecordChecks(protocol, expected.excused)
        elsewhere = {
            total: self._elsewhere(total, expected.target)
            for total in expected.totals()
            if total.reaches_beyond(expected.target)
        }
        counts: Counter[int] = Counter()
        unchecked: set[str] = set()
        delivered = (each for each in self.run.result.delivered if each.target == name)
        tables = dict.fromkeys(each.path or str(each.table) for each in delivered)
        for line_map in self._line_maps(expected.target):
            load = line_map.load
            if not load.path.is_file():
                result.add_fault(Fault("count", "is missing", load.name))
                continue
            checks = FileChecks(expected, records, line_map, elsewhere, list(self.amounts))
            checks.run()
            result.add(checks.findings)
            summary = _summary(load.name, load.path, protocol, checks.lines, checks.counts)
            result.files.append(replace(summary, behind=tuple(tables)))
            counts, unchecked = counts + checks.counts, unchecked | checks.findings.unchecked
            for total, sums in self.amounts.items():
                sums.add(checks.sums[total].result(), np.zeros(1, np.int64))
        written = {each.record: each.count for each in self.run.result.records if each.target == name}
        for index, record in enumerate(protocol.records):
            if counts[index] != written.get(record.name, 0):
                problem = (
                    f"there are {counts[index]:,} of these records, where the run wrote {written.get(record.name, 0):,}"
                )
                result.add_fault(Fault("count", problem, record=record.name))
        for fault in table_faults(self.run, expected.target, loads_are_sound=bool(result)):
            result.add_fault(fault)
        if plugin := self.run.target_specs[expected.target].plugin:
            result.unchecked.append(f"what plug-in {plugin} made of the records of target {name}")
        elif loaded := [each.table for each in self.run.result.delivered if each.target == name and each.table]:
            result.unchecked.append(f"what the database holds now in {', '.join(loaded)}")
        result.unchecked += dict.fromkeys([*expected.unchecked, *sorted(unchecked)])
        if expected.todo:
            result.unchecked.append(
                f"the protocol's demands on {', '.join(dict.fromkeys(expected.todo))}, which are {{todo}}"
            )
        result.recomputed += dict.fromkeys(
            f"{entry.layout.name}.{each.field.name}"
            for entry, fields in expected.of_entry.items()
            for each in fields
            if entry.layout and each.kind in ("numbering", "total")
        )

    def _line_maps(self, target: int) -> Iterator[LineMap]:
        places, loads = self.run.places(target), self.run.loads(target)
        if places["file"].max(initial=-1) >= len(loads):
            raise MigrateError(
                f"run.json does not list every file that target {self.run.inputs.targets[target]} wrote."
            )
        for number, (load, own) in enumerate(zip(loads, places.by_file(len(loads)), strict=True)):
            yield LineMap(self.targets[target].controls, number, load, places, own)

    def _elsewhere(self, total: ExpectedTotal, home: int) -> Numbers:
        """Each written entity's share of a total, in the targets other than the one that states it."""
        sums = ExactSums(len(self.run.places(home)), total.scale)
        for target in {target for target, _ in total.records} - {home}:
            expected = self.targets[target]
            indexes = [index for each, index in total.records if each == target]
            for line_map in self._line_maps(target):
                with suppress(MigrateError):  # reported when that target has its turn
                    for chunk, which in line_map.chunks():
                        records = {n: Records.of(chunk, chunk.rows_of(n), expected.protocol, n) for n in indexes}
                        entities = EntityBatch(expected, line_map, chunk, which, records)
                        sums.add(entities.sums(total, {}), line_map.own[entities.entities])
        return sums.result()

    def _reconciled(self) -> Iterator[tuple[int, ExpectedTotal]]:
        """The reconciliations whose target is one total, which covers every record of its types."""
        recorded = self.run.result.reconciliations
        for number, (name, total) in enumerate(reconciled_totals(self.run.mapping, self.run.inputs.functions)):
            subject, known = f"the reconciliation `{name}`", number < len(recorded) and recorded[number].name == name
            if isinstance(total, str) or not known:
                self.result.unchecked.append(f"{subject}, whose target {total if known else 'is not a plain total'}")
            elif recorded[number].sensitive:
                self.result.unchecked.append(f"{subject}, whose totals are sensitive, and so not in run.json")
            else:
                yield number, total
