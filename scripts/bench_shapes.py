"""`migrate run` on jobs of other shapes than the reference job's: bench_shapes.py [PART...] [--rounds N] [--rows N].

Every figure is the median of whole processes run in turn, and every run writes into an empty folder.
"""

import argparse
import filecmp
import sys
import tempfile
from pathlib import Path

from measuring import compare, product, verdict
from text_job import text_job
from wide_job import COLUMNS, wide_job

PEER = Path(__file__).with_name("wide_with_polars.py")


def wide(folder, rows, rounds):
    print(f"One table of {COLUMNS} columns and {rows:,} rows, 5% rejects, EBCDIC and packed output")
    mapping = wide_job(folder / "job", rows)
    commands = {"migrate run": product(mapping), PEER.name: [sys.executable, PEER, mapping.parent]}
    costs, outs = compare(commands, folder, rounds, PEER.name)
    if not filecmp.cmp(*(out / "wide.dat" for out in outs.values()), shallow=False):
        sys.exit(f"migrate and {PEER.name} wrote different bytes")
    print(f"  {rows * COLUMNS / costs['migrate run'].wall / 1e6:.1f} million fields a second")
    verdict(f"migrate over {PEER.name}", costs["migrate run"].wall / costs[PEER.name].wall, most=1)


def text(folder, rows, rounds):
    print(f"{rows:,} customers whose names, addresses, phones and e-mail are cleaned")
    cleaning, copying = text_job(folder / "job", rows)
    costs, _ = compare(
        {"text rules": product(cleaning), "a plain copy": product(copying)}, folder, rounds, "a plain copy"
    )
    print(f"  {rows / costs['text rules'].wall:,.0f} rows a second")


PARTS = {part.__name__: part for part in (wide, text)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of: {', '.join(PARTS)}")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rows", type=int, default=400_000)
    arguments = parser.parse_args()
    for name in arguments.parts or PARTS:
        with tempfile.TemporaryDirectory() as scratch:
            PARTS[name](Path(scratch), arguments.rows, arguments.rounds)
