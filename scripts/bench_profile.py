"""`migrate profile` against the reference job by hand, and against itself on ten times the rows and terms."""

import csv
import random
import sys
import tempfile
from functools import partial
from pathlib import Path

import pyarrow as pa
from measuring import MIGRATE, REFERENCE, measure, quickest, reference_job

import migrate
from migrate.compiler.expressions.special_forms.catalog import REGISTRY
from migrate.profiler.terms import vocabulary

PERSONS = 400_000


def against_by_hand(folder):
    job = reference_job(folder / "job", PERSONS).parent
    by_hand = measure(sys.executable, REFERENCE / "by_hand.py", job, folder / "expected")
    source = job / "PERSON.dat", "--layout", job / "PERSON.pf", "--ccsid", 37
    profile = measure(MIGRATE, "profile", *source, "--out", folder / "profile")
    print(f"by_hand.py                {by_hand.wall:6.1f} s")
    print(f"profile of PERSON         {profile.wall:6.1f} s  {profile.memory / 2**30:.2f} GiB")
    print(f"  ratio                   {profile.wall / by_hand.wall:6.2f}  (the aim is under 1)")


def write_people(path, rows):
    """One distinct word for every four rows, made of halves of real names, and a slip in one name in a hundred."""
    chance = random.Random(rows)
    real = sorted(name for name in vocabulary.names().weights if name.isascii() and name.isalpha() and len(name) > 5)
    words = set()
    while len(words) < rows // 4:
        words.add(chance.choice(real)[:4] + chance.choice(real)[-4:])
    words = chance.sample(sorted(words), len(words))
    common = chance.choices(words, [1 / (place + 3) for place in range(len(words))], k=rows)
    names = [f"{given} {words[row % len(words)]}" for row, given in enumerate(common)]
    names = [name[:2] + name[3:] if chance.random() < 0.01 else name for name in names]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([("ID", "NAME"), *enumerate(names)])
    return names


def scaling(folder):
    """The best of three in one process, so that loading the vocabulary does not flatter the ratio."""
    best = []
    for rows in (PERSONS // 10, PERSONS):
        names = write_people(folder / "people.csv", rows)
        best.append(quickest(lambda: migrate.profile(folder / "people.csv", tempfile.mkdtemp(dir=folder)), 3)[0])
        terms = len({word for name in names for word in name.split()})
        print(f"{rows:>7,} rows, {terms:>7,} terms {best[-1]:4.1f} s")
    print(f"  ratio                   {best[1] / best[0]:6.1f}  (the aim is under 15)")
    return names


def cleaning(names):
    for name in ("title", "surname", "proper_case", "transliterate"):
        function = REGISTRY[name]
        options = [pa.repeat(1 if option == "surnames" else "", len(names)) for option in function.defaults]
        seconds, _ = quickest(partial(function.apply, pa.array(names), *options), 1)
        print(f"{name + '()':<26}{len(names) / seconds / 1e6:6.2f} M rows/s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        against_by_hand(Path(scratch))
        cleaning(scaling(Path(scratch)))
