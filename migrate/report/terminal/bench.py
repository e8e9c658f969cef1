"""The terminal view of a bench."""

from migrate.engine import BenchResult, Timing
from migrate.report.terminal.screen import SUCCEEDED, console, say
from migrate.report.terminal.tables import Figure, table
from migrate.report.throughput import projection_of
from migrate.report.wording import counted, duration

_TOO_QUICK = 0.02  # seconds that tell nothing of a pace
_REMEDIES = {
    "extraction": "More workers help only as far as the host and the line keep up; a file is parsed by one process.",
    "partitioning": "More cores shorten it, apart from sorting the keys.",
    "rules": "More cores, or a cluster, shorten it.",
    "writing": "More cores shorten it until the disk is the limit.",
}


def show_bench(result: BenchResult) -> None:
    screen, best = console(), result.best
    headings = ["Workers", *map(str.capitalize, best.seconds), "Limited by", "Full run"]
    rows = [
        (trial.workers, *_rates(trial, result.rows), trial.limiting, Figure(duration(trial.total)))
        for trial in result.trials
    ]
    screen.print(table(f"Rows of {result.source} a second, with all that belongs to them", headings, rows))
    share = best.seconds[best.limiting] / max(best.total, 0.001)
    say(screen, f"The limiting stage is {best.limiting}, with {share:.0%} of the time. {_REMEDIES[best.limiting]}")
    if projection := projection_of(best.workload):
        say(screen, f"Projection: {projection}")
    for part in result.left_out:
        say(screen, f"Not included: {part}.", "yellow")
    for code in result.python_code:
        say(screen, f"Ran Python code: {code}")
    work = f"{counted(result.rows, 'row')} with {counted(best.workers, 'worker')} on {counted(result.cores, 'core')}"
    say(screen, f"Projected full run: {duration(best.total)} for {work}, from a sample of {best.sample:,}.", SUCCEEDED)


def _rates(trial: Timing, rows: int) -> list[int | Figure]:
    return [Figure("at once") if seconds < _TOO_QUICK else round(rows / seconds) for seconds in trial.seconds.values()]
