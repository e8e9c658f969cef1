"""How a run's time and memory grow: bench_scale.py [PART...].

The part `persons` needs 16 GB of free disk, and gives it back.
"""

import argparse
import json
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from bench_run import POLICY_BYTES
from measuring import MIGRATE, measure, product, reference_job, verdict
from wide_job import wide_job

from migrate.store.audit_files import AuditFiles, Fate

HOLDER = slice(10, 15)


def run(mapping, out, *options):
    shutil.rmtree(out, ignore_errors=True)
    return measure(*product(mapping, *options), out)


def show(name, cost):
    print(f"  {name:34}{cost.wall:8.1f} s{cost.cpu:8.1f} s of CPU{cost.memory / 1e9:7.2f} GB")


def persons(folder):
    print("The reference job at 400,000 and 4,000,000 persons")
    small, large = reference_job(folder / "small", 400_000), reference_job(folder / "large", 4_000_000)
    before = [run(small, folder / "out") for _ in range(3)][1:]
    big = run(large, folder / "out")
    costs = [*before, run(small, folder / "out")]
    wall, cpu = (statistics.median(getattr(cost, part) for cost in costs) for part in ("wall", "cpu"))
    show("400,000", min(costs, key=lambda cost: abs(cost.wall - wall)))
    show("4,000,000", big)
    verdict("time for ten times the persons", big.wall / wall, most=11)
    verdict("CPU for ten times the persons", big.cpu / cpu, most=11)
    verdict("peak memory in GB", big.memory / 1e9, most=2)


def children(folder):
    print("One person with 100,000 policies, among 50,000 persons")
    mapping, out = reference_job(folder / "job", 50_000), folder / "out"
    protocol, data = mapping.with_name("protocol.yaml"), mapping.with_name("POLICY.dat")
    text = protocol.read_text(encoding="utf-8")
    protocol.write_text(text.replace("POLICIES: digits(3)", "POLICIES: digits(6)"), encoding="utf-8")
    plain = run(mapping, out)
    sound = np.flatnonzero(np.fromfile(AuditFiles(out / "audit").fates("POLICY"), np.uint8) == Fate.WRITTEN)
    policies = np.fromfile(data, np.uint8).reshape(-1, POLICY_BYTES)
    others = sound[(policies[sound, HOLDER] != policies[sound[0], HOLDER]).any(axis=1)]
    policies[others[: 100_000 - (len(sound) - len(others))], HOLDER] = policies[sound[0], HOLDER]
    policies.tofile(data)
    skewed = run(mapping, out)
    show("spread evenly", plain)
    show("100,000 under one person", skewed)
    with (out / "persons.txt").open("rb") as file:
        most = max(int(line[21:27]) for line in file if line.startswith(b"END"))
    if most != 100_000 or json.loads((out / "run.json").read_bytes())["sources"]["POLICY"]["written"] != len(sound):
        sys.exit(f"the largest person was written with {most:,} policies")
    measure(MIGRATE, "verify", out)
    verdict("time against the even spread", skewed.wall / plain.wall, most=2)


def budget(folder):
    print("The resident memory of all processes together, against --memory")
    jobs = {
        "400,000 persons": reference_job(folder / "job", 400_000),
        "200 columns": wide_job(folder / "wide", 200_000),
    }
    for name, mapping in jobs.items():
        for megabytes, workers in (550, 1), (1100, 2), (1600, 2):
            cost = run(mapping, folder / "out", "--memory", f"{megabytes}MB", "--workers", workers)
            show(f"{name}, {megabytes} MB", cost)
            verdict("share of the budget", cost.memory / megabytes / 1e6, most=1)


PARTS = {part.__name__: part for part in (children, budget, persons)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    chosen = parser.parse_args().parts or PARTS
    if unknown := [name for name in chosen if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]}. Choose from: {', '.join(PARTS)}.")
    for name in chosen:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch))
