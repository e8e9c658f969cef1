"""Seeded damage to rules, queries and mappings: each must run, or be refused with a message."""

import random
import re
from contextlib import suppress
from pathlib import Path

import pytest

from migrate import MigrateError
from tests.compiler.test_expressions import MACROS, ROW
from tests.compiler.test_mistakes import MAPPING, SOURCES
from tests.compiler.test_queries import TABLES, VOCABULARY
from tests.support.queries import by_query
from tests.support.rules import RECORDS, by_rule, cases

RULES = [rule for rule, _ in cases(Path(__file__).with_name("expressions.txt"))]
QUERIES = [query for query, _ in cases(Path(__file__).with_name("queries.txt")) if "recursive" not in query]
_PIECE = re.compile(r"'[^'\n]*'|[\w$#@]+|\s+|.")
_ODD = ["null", "''", "*", "()", "[]", "{}", "-1", "0", "1.5", "true", "9" * 20, "x := 1", "x -> x", "'\\'", "²"]


def mutated(chance, text, donors):
    pieces = _PIECE.findall(text)
    for _ in range(chance.choice([1, 1, 2])):
        words = [place for place, piece in enumerate(pieces) if piece[:1].isalnum() or piece[:1] == "'"] or [0]
        place = chance.choice(words) if chance.random() < 0.7 else chance.randrange(len(pieces))
        donor = chance.choice(donors)
        names = re.findall(r"\w+", donor) or [""]
        pieces[place] = chance.choice(["", chance.choice(_ODD), *chance.choices(names, k=3), f"({donor})", donor])
    return "".join(pieces)


def survives(attempt, text):
    try:
        with suppress(MigrateError):
            attempt()
    except Exception as error:
        error.add_note(text)
        raise


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_rules(tmp_path, seed):
    chance = random.Random(seed)
    for _ in range(60):
        rule = mutated(chance, chance.choice(RULES), RULES)
        survives(lambda rule=rule: by_rule(tmp_path, rule, ROW, **MACROS), rule)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_queries(job, seed):
    job.write("D.csv", "N,KIND,AMT\n1,A,1.00\n2,A,2.x0\n")
    job.write("D.yaml", "{name: D, fields: {N: digits(3), KIND: char(1), AMT: digits(5:2)}}")
    chance = random.Random(seed)
    for _ in range(40):
        query = mutated(chance, chance.choice(QUERIES), QUERIES)
        survives(lambda query=query: by_query(job.folder, query, VOCABULARY, **TABLES), query)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_mappings(job, seed):
    chance, lines = random.Random(seed), MAPPING.splitlines()
    donors = [*lines, "each: X in [ID, 2]", "count(*)", "item_number()", "line_number()", "lookup(L.TEXT, NAME)"]
    for _ in range(40):
        changed, place = list(lines), chance.randrange(len(lines))
        indent = " " * chance.choice([0, 2, 4, 6, len(lines[place]) - len(lines[place].lstrip())])
        other = indent + chance.choice(donors).lstrip()
        changed[place] = chance.choice(
            [*[mutated(chance, lines[place], donors)] * 4, "", other, f"{other}\n{lines[place]}"]
        )
        text = "\n".join(changed)
        survives(lambda text=text: job.run(text, RECORDS, **SOURCES), text)
