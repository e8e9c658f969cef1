"""`migrate run` against the reference job's scripts: bench_run.py [PART...] [--rounds N].

Every figure is the median of whole processes run in turn, and every run writes into an empty folder.
"""

import argparse
import filecmp
import json
import os
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from measuring import MIGRATE, REFERENCE, compare, measure, medians, product, reference_job, verdict

from migrate.engine.projection import PROJECTED_CORES, Workload
from migrate.store.audit_files import AuditFiles, Fate
from migrate.store.folder import RunFolder

PERSON_BYTES, POLICY_BYTES, BIRTH, BALANCE, COUNTRY = 246, 41, slice(67, 71), slice(230, 236), slice(155, 158)


def script(name, mapping):
    return [sys.executable, REFERENCE / name, mapping.parent]


def same_bytes(outs, *names):
    for name in names[1:]:
        if not filecmp.cmp(outs[names[0]] / "persons.txt", outs[name] / "persons.txt", shallow=False):
            sys.exit(f"{name} and {names[0]} wrote different bytes")


def on_one_core(command):
    return ["taskset", "--cpu-list", min(os.sched_getaffinity(0)), *command]


def show_cpu(out, name):
    result, seconds = RunFolder(out).earlier(), Counter()
    for span in [*result.stages, *result.tasks]:
        seconds[span.name] += span.cpu
    print(f"  CPU of the stages and tasks of {name}:", ", ".join(f"{part} {cpu:.2f}" for part, cpu in seconds.items()))


def reference(folder, rounds):
    print("The reference job, 400,000 persons")
    mapping = reference_job(folder / "job", 400_000)
    measure(*product(mapping), folder / "first")
    commands = {
        "migrate run": product(mapping),
        **{name: script(name, mapping) for name in ("by_hand.py", "with_duckdb.py", "with_polars.py")},
        "cp of the result": ["cp", folder / "first" / "persons.txt"],
    }
    costs, outs = compare(commands, folder, rounds, "with_polars.py")
    same_bytes(outs, "by_hand.py", "migrate run", "with_polars.py")
    ours, polars = costs["migrate run"], costs["with_polars.py"]
    verdict("by_hand.py over migrate", costs["by_hand.py"].wall / ours.wall, least=4)
    verdict("migrate over with_polars.py", ours.wall / polars.wall, most=1.5)
    verdict("peak memory in GB", ours.memory / 1e9, most=2)


def million(folder, rounds):
    print("The reference job, 1,000,000 persons")
    mapping = reference_job(folder / "job", 1_000_000)
    commands = {
        "migrate run": product(mapping),
        "migrate --workers 1": product(mapping, "--workers", 1),
        "migrate on one core": on_one_core(product(mapping)),
        "migrate --limit 100": product(mapping, "--limit", 100),
        "migrate check": ["sh", "-c", 'exec "$0" check "$1"', MIGRATE, mapping],  # which takes no output folder
        **{name: script(name, mapping) for name in ("with_duckdb.py", "with_polars.py")},
    }
    costs, outs = compare(commands, folder, rounds, "with_polars.py")
    same_bytes(outs, "with_polars.py", "migrate run", "migrate --workers 1")
    verdict("migrate over with_polars.py", costs["migrate run"].wall / costs["with_polars.py"].wall, most=0.9)
    verdict("--limit 100 over check", costs["migrate --limit 100"].wall / costs["migrate check"].wall, most=1.5)
    show_cpu(outs["migrate run"], "run")
    show_cpu(outs["migrate --limit 100"], "--limit 100")


def cores(folder, rounds):
    print("The reference job, 3,000,000 persons. This needs 22 GB of free disk")
    mapping = reference_job(folder / "job", 3_000_000)
    commands = {"migrate run": product(mapping), "migrate on one core": on_one_core(product(mapping))}
    costs, outs = compare(commands, folder, rounds, "migrate on one core")
    same_bytes(outs, *commands)
    ours, alone, result = costs["migrate run"], costs["migrate on one core"], RunFolder(outs["migrate run"]).earlier()
    # A run's own clock starts after its imports.
    workload = Workload.of(result, elsewhere=measure(sys.executable, "-c", "import migrate.cli, migrate.api.run").wall)
    projected = ", ".join(f"{count}: {workload.seconds(count):.1f} s" for count in (1, 2, *PROJECTED_CORES))
    print(f"  projected for cores, from the last run's tasks: {projected}")
    print(f"  cannot be spread: {workload.unspreadable:.0%}, mostly {workload.limit}")
    verdict("the coordinator's share of the CPU time", ours.own_cpu / ours.cpu, most=0.25)
    verdict("one core over the projection for eight", workload.speed_up(8), least=5)
    verdict("one core over the default", alone.wall / ours.wall, least=1.75)
    verdict("peak memory in GB", ours.memory / 1e9, most=2)
    show_cpu(outs["migrate run"], "run")


def rejects(folder, rounds):
    print("400,000 persons, with no bad rows and with 5%")
    clean, dirty = reference_job(folder / "clean", 400_000), folder / "dirty" / "mapping.yaml"
    measure(*product(clean), folder / "first")
    for source, width in ("PERSON", PERSON_BYTES), ("POLICY", POLICY_BYTES):
        fates = np.fromfile(AuditFiles(folder / "first" / "audit").fates(source), np.uint8)
        path = clean.parent / f"{source}.dat"
        np.fromfile(path, np.uint8).reshape(-1, width)[fates != Fate.REJECTED].tofile(path)
    shutil.copytree(clean.parent, dirty.parent)
    persons = np.fromfile(dirty.parent / "PERSON.dat", np.uint8).reshape(-1, PERSON_BYTES)
    persons[0::60, BIRTH] = list(bytes.fromhex("0610230F"))
    persons[20::60, BALANCE] = 0x40
    persons[40::60, COUNTRY] = list("XXX".encode("cp037"))
    persons.tofile(dirty.parent / "PERSON.dat")
    dirty.write_text(dirty.read_text(encoding="utf-8").replace("max_rejects: 5%", "max_rejects: 6%"), encoding="utf-8")
    costs, outs = compare({"no bad rows": product(clean), "5% bad rows": product(dirty)}, folder, rounds, "no bad rows")
    print(
        "  persons rejected:",
        *(json.loads((out / "run.json").read_text())["sources"]["PERSON"]["rejected"] for out in outs.values()),
    )
    verdict("5% bad rows over none", costs["5% bad rows"].wall / costs["no bad rows"].wall, most=1.2)


def start(folder, rounds):
    print("Start-up")
    costs = medians({"help": [MIGRATE, "--help"], "bare": [sys.executable, "-c", "pass"]}, 5 * rounds)
    verdict("migrate --help over a bare Python", costs["help"].wall / costs["bare"].wall, most=25)


PARTS = {part.__name__: part for part in (reference, million, cores, rejects, start)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch), arguments.rounds)
