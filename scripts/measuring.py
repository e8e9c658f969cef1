"""Times whole processes, with all that they start."""

import os
import shutil
import statistics
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import astuple, dataclass
from pathlib import Path

import psutil

REFERENCE = Path(__file__).resolve().parents[2] / "shared" / "reference"
MIGRATE = Path(sys.executable).with_name("migrate")


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    own_cpu: float  # of the command's own process, without those that it started
    memory: float  # the most that all processes held at one moment, in bytes


def measure(*command):
    """The disk is flushed first, so that no program pays for the writes of the one before."""
    os.sync()
    before, started, peak, ended = os.times(), time.perf_counter(), 0, threading.Event()
    process = subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL)

    def watch():
        nonlocal peak
        while not ended.wait(0.1):
            with suppress(psutil.Error):
                parent = psutil.Process(process.pid)
                peak = max(peak, sum(each.memory_info().rss for each in [parent, *parent.children(recursive=True)]))

    watcher = threading.Thread(target=watch)
    watcher.start()
    os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # its own times can be read until it is waited for
    wall, own = time.perf_counter() - started, psutil.Process(process.pid).cpu_times()
    status, after = process.wait(), os.times()
    ended.set()
    watcher.join()
    if status:
        sys.exit(f"{' '.join(map(str, command))} exited with {status}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Cost(wall, cpu, own.user + own.system, peak)


def medians(commands, rounds, before=lambda name: None):
    """Runs the commands in turn, once to warm up and then `rounds` times."""
    costs = {name: [] for name in commands}
    for _ in range(rounds + 1):
        for name, command in commands.items():
            before(name)
            costs[name].append(measure(*command))
    return {
        name: Cost(*map(statistics.median, zip(*map(astuple, taken[1:]), strict=True))) for name, taken in costs.items()
    }


def compare(commands, folder, rounds, against):
    """Each command is given its own output folder as its last argument."""
    outs = {name: folder / f"out-{number}" for number, name in enumerate(commands)}

    def empty(name):
        shutil.rmtree(outs[name], ignore_errors=True)
        outs[name].mkdir()

    costs = medians({name: [*command, outs[name]] for name, command in commands.items()}, rounds, empty)
    base = costs[against]
    print(f"  {'':22}{'wall':>16}{'CPU':>16}{'peak memory':>19}")
    for name, cost in costs.items():
        times = "".join(
            f"{own:8.2f} s{own / other:5.2f}x" for own, other in [(cost.wall, base.wall), (cost.cpu, base.cpu)]
        )
        print(f"  {name:22}{times}{cost.memory / 1e9:10.2f} GB{cost.memory / max(base.memory, 1):5.2f}x")
    return costs, outs


def verdict(what, ratio, *, most=None, least=None):
    met, target = (ratio <= most, f"at most {most}") if most else (ratio >= least, f"at least {least}")
    print(f"  {what}: {ratio:.2f}, against {target}: {'met' if met else 'MISSED'}")


def product(mapping, *options):
    return [MIGRATE, "run", mapping, *options, "--out"]


def quickest(work, repeats):
    """The seconds of the quickest of several calls in this process, and what the last one returned."""
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - started)
    return min(seconds), result


def reference_job(folder, persons):
    subprocess.run([sys.executable, REFERENCE / "make_data.py", folder, str(persons)], check=True)
    return folder / "mapping.yaml"
