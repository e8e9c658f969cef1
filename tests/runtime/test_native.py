"""Machine code against DuckDB. `by_rule` runs both and compares them; these also see that the code did the work."""

import json
import random
import re
from datetime import date, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

from migrate import MigrateError
from migrate.runtime import columns
from migrate.runtime.native import loop, planning
from migrate.runtime.native.instructions import MOST_LINES
from tests.support.rules import Fails, by_rule

ROWS = 200
GRAMMAR = {
    "number": [
        *("I", "J", "M", "R", "BIG", "3", "0", "-7", "0.5", "200.482"),
        *(f"({{number}} {sign} {{number}})" for sign in ("+", "-", "*", "//", "%")),
        *(f"{name}({{number}} / {{number}}, 2)" for name in ("round", "trunc")),
        *(f"{name}({{number}})" for name in ("abs", "floor", "ceil", "round", "-", "try")),
        *(f"{name}({{number}}, {{number}})" for name in ("coalesce", "nullif", "greatest", "least")),
        "round({number}, 1)",
        "cast({number} as decimal(9, 2))",
        "cast({number} as integer)",
        "({day} - {day})",
        "(case when {test} then {number} when {test} then {number} end)",
        "(case when {test} then {number} else {number} end)",
    ],
    "day": [
        *("D", "yyyymmdd(YMD)", "cyymmdd(YMD - 19000000)", "yyddd(I * 101, 1940)", "make_date(1996 + J, J, I)"),
        *("({day} + I)", "add_days({day}, BIG)", "coalesce({day}, {day})", "greatest({day}, {day})"),
        "(case when {test} then {day} else {day} end)",
    ],
    "test": [
        *("B", "T = 'PTE'", "T <> ''", "T in ('É', 'PT', 'it''s a longer code')", "T is null"),
        *(f"({{number}} {sign} {{number}})" for sign in ("=", "<>", "<", "<=", ">", ">=", "is distinct from")),
        *("({test} and {test})", "({test} or {test})", "(not {test})", "(({test}) is not true)", "(({test}) is false)"),
        *("({number} between {number} and {number})", "({number} in (3, {number}))", "({number} is null)"),
        "({day} < {day})",
    ],
}


class Rules(dict):
    def __init__(self, chance, depth):
        self.chance, self.depth = chance, depth

    def __missing__(self, kind):
        forms = [form for form in GRAMMAR[kind] if ("{" in form) == (self.depth > 0)]
        return self.chance.choice(forms).format_map(Rules(self.chance, self.chance.randint(0, max(self.depth - 1, 0))))


def rows(chance):
    def column(make, of):
        return pa.array([None if chance.random() < 0.1 else make() for _ in range(ROWS)], of)

    codes = ["", "PT", "PTE", "PTEX", "pte", "É", "it's a longer code", "it's a longer cod3"]
    return {
        "I": column(lambda: chance.randint(-40, 400), pa.int16()),
        "J": column(lambda: chance.randint(-1, 13), pa.int8()),
        "M": column(lambda: Decimal(chance.randint(-2000, 2000)).scaleb(-2), pa.decimal128(7, 2)),
        "R": column(lambda: Decimal(chance.randint(-9, 9) * 125).scaleb(-3), pa.decimal128(5, 3)),
        "BIG": column(lambda: chance.randint(-(10**7), 10**7), pa.int32()),
        "YMD": column(lambda: chance.randint(1999, 2001) * 10_000 + chance.randint(100, 332), pa.int32()),
        "D": column(lambda: date(1999, 1, 1) + timedelta(chance.randrange(900)), pa.date32()),
        "B": column(lambda: chance.random() < 0.5, pa.bool_()),
        "T": column(lambda: chance.choice(codes), pa.string()),
    }


@pytest.fixture
def finished(monkeypatch):
    """For each run of a loop, whether it went to the end."""
    outcomes, run = [], columns.run_loop

    def noted(*arguments):
        outcomes.append((found := run(*arguments)) is not None)
        return found

    monkeypatch.setattr(columns, "run_loop", noted)
    return outcomes


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
def test_random_rules_give_duckdbs_values_and_faults(tmp_path, finished, seed):
    chance = random.Random(seed)
    for _ in range(25):
        rule = Rules(chance, chance.randint(1, 3))[chance.choice(["number", "number", "day", "test"])]
        try:
            by_rule(tmp_path, rule, rows(chance))
        except MigrateError as error:
            assert "fails for every row" in str(error), rule
    assert finished.count(True) > 15


@pytest.mark.parametrize(
    ("rule", "values", "wanted"),
    [
        ("A + 1", pa.array([1, 10**18]), [2, 10**18 + 1]),
        ("A // -1", pa.array([1, -(2**63) + 1]), [-1, 2**63 - 1]),
        ("A * A", pa.array([Decimal(2), Decimal(2**32)], pa.decimal128(10, 0)), [4, 2**64]),
        ("-A", pa.array([Decimal(1), Decimal(2**64 + 5)], pa.decimal128(30, 0)), [-1, -(2**64) - 5]),
    ],
)
def test_what_is_beyond_64_bits_is_exact_all_the_same(tmp_path, finished, rule, values, wanted):
    assert by_rule(tmp_path, rule, {"A": values}) == wanted
    assert True not in finished


def test_a_branch_that_is_not_taken_does_not_give_up(tmp_path, finished):
    rows = {"A": pa.array([Decimal(2), Decimal(2**32)], pa.decimal128(10, 0))}
    assert by_rule(tmp_path, "case when A < 10 then A * A else 0 end", rows) == [4, 0]
    assert finished == [True]


def test_a_row_fails_without_duckdb(tmp_path, finished):
    rows = {"A": pa.array([Decimal("0.50")] * 2, pa.decimal128(2, 2)), "N": pa.array([0, 3], pa.int16())}
    assert by_rule(tmp_path, "round(A / N, 2)", rows) == [Fails("division by zero"), Decimal("0.17")]
    assert finished == [True]


def test_a_number_with_no_room_for_a_leading_zero_is_quoted_alike(tmp_path):
    rows = {"A": pa.array([Decimal(0)], pa.decimal128(38, 38)), "B": [True]}
    assert by_rule(tmp_path, "case when B then error('is odd', A) else 1 end", rows) == [Fails("is odd")]


def test_a_rule_that_would_take_long_to_compile_is_left_to_duckdb(tmp_path, finished):
    codes = ", ".join(f"'C{number}'" for number in range(1000))
    assert by_rule(tmp_path, f"T in ({codes})", {"T": ["C999", "C1000"]}) == [True, False]
    assert not finished


@pytest.mark.slow
def test_many_rules_are_compiled_as_several_short_loops(tmp_path, finished, monkeypatch):
    texts, compiled = [], loop.compiled
    monkeypatch.setattr(loop, "compiled", lambda text: texts.append(text) or compiled(text))
    rule = " + ".join(f"(yyyymmdd(YMD + {days}) - yyyymmdd(YMD))" for days in range(8))
    found = by_rule(tmp_path, rule, {"YMD": pa.array([20240101, 0, 20240125], pa.int32())})
    assert (found[0], finished) == (28, [True])
    functions = texts[0].split("define ")[1:]
    assert len(functions) > 1
    assert max(text.count("\n") for text in functions) < 2 * MOST_LINES


def test_rules_of_one_shape_share_a_loop(job, finished, monkeypatch):
    monkeypatch.setattr(planning, "LEAST_ROWS", 0)
    monkeypatch.setattr(planning, "LEAST_BYTES", 0)
    monkeypatch.setattr(planning, "MOST_LINES", 30)
    texts, compiled = [], loop.compiled
    monkeypatch.setattr(loop, "compiled", lambda text: texts.append(text) or compiled(text))
    mapping = """
    sources: {A: {key: [ID]}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: A
    records: [{record: R, fields: {P: X * 2, Q: Y * 2, S: Y * 3}}]
    """
    protocol = "records: {R: {P: digits(2), Q: digits(2), S: digits(2)}}"
    columns = {"ID": [1, 2], "X": pa.array([1, 2], pa.int16()), "Y": pa.array([10, 20], pa.int16())}
    assert job.run(mapping, protocol, {"workers": 1}, A=columns)
    assert (job.lines(), finished) == (["022030", "044060"], [True])
    assert texts[-1].count("define ") == 2


def family(chance):
    """A mapping with random rules in every place that a rule can stand, its protocol, and its sources."""

    def rule(kind, *sources, numbers=()):
        def name(found):
            others = numbers if found[0] in ("I", "J", "M", "R", "BIG") else ()
            return chance.choice([*(f"{source}.{found[0]}" for source in sources), *others])

        text = re.sub(r"\b(I|J|M|R|BIG|YMD|D|B|T)\b", name, Rules(chance, chance.randint(1, 2))[kind])
        return f"try({text})" if chance.random() < 0.6 else f"({text})"

    def mostly(*sources, **options):
        return f"({rule('test', *sources, **options)}) is not false or {sources[-1]}.ID % 5 > 0"

    def record(name, *sources, numbers=(), **options):
        fields = {"X": rule("number", *sources, numbers=numbers), "Y": rule("day", *sources, numbers=numbers)}
        fields |= {"N": f"coalesce({sources[-1]}.M, 0) * 2", "L": f"(line_number() * 7 - {sources[0]}.ID) % 11"}
        return {"record": name, "fields": fields, **options}

    def frame(name, more):
        fields = {"X": "round(sum(Q.N) / (count(P) + 1), 2)", "Y": more, "N": "sum(P.N) - count(E)"}
        return [{"record": name, "fields": {**fields, "L": "line_number() % 7"}}]

    looked_up = ["lookup(K.M, A.ID // 2 + 1)", "lookup(K.I, A.J * 9, otherwise := -A.I)"]
    series = f"STEP in generate_series({chance.choice(['1, C.J // 4', 'C.J, 0, -5', '-2, A.J, coalesce(C.J, 4) + 5'])})"
    items = record("E", "A", "C", numbers=["STEP", "item_number()"], each=series, where="STEP % 3 <> 0")
    children = record("Q", "A", "C", numbers=["SHARE"], records=[items], where=mostly("A", "C"))
    children |= {"from": "C", "match": {"HOLDER": "A.ID + 1 - 1"}, "order": [rule("number", "C")]}
    children |= {"checks": {"child": mostly("A", "C")}, **chance.choice([{}, {"reject": "row"}])}
    totals = record("Z", "A", numbers=["count(E)", "sum(Q.N)", "count(Q) filter (where Q.N > 0)"])
    mapping = {
        "sources": {name: {"key": ["ID"]} for name in "ACK"},
        "target": {"protocol": "protocol.yaml", "file": "load.txt"},
        "max_rejects": "100%",
        "from": "A",
        "where": mostly("A"),
        "let": {"SHARE": rule("number", "A", numbers=looked_up)},
        "checks": {"parent": mostly("A", numbers=["SHARE"])},
        "group": {"by": "A.ID // 3", "header": frame("G", "group_number() * 2"), "trailer": frame("H", "-count(*)")},
        "records": [record("P", "A", numbers=looked_up), children, totals],
        "trailer": frame("F", "count(G) - 1"),
    }
    fields = {"X": "char(41)", "Y": "char(10)", "N": {"type": "digits(9:2)", "sign": "leading"}, "L": "char(3)"}
    protocol = {"records": {name: {"TYPE": {"type": "char(1)", "value": name}, **fields} for name in "PQEZGHF"}}
    sources = {name: rows(chance) | {"ID": pa.array(range(ROWS), pa.int16())} for name in "ACK"}
    sources["C"]["HOLDER"] = [chance.randint(0, ROWS + 10) for _ in range(ROWS)]
    return as_yaml(mapping), as_yaml(protocol), sources


def as_yaml(value):
    """A rule that is only a name must have no quotes."""
    return re.sub(r'"([\w ]+)"', r"\1", json.dumps(value, ensure_ascii=False))


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3, 5])  # which write every kind of record
def test_a_run_gives_the_same_files_either_way(job, finished, monkeypatch, seed):
    mapping, protocol, sources = family(random.Random(seed))
    outcomes = []
    monkeypatch.setattr(planning, "LEAST_ROWS", 0)
    for least_bytes in (2**60, 0):
        monkeypatch.setattr(planning, "LEAST_BYTES", least_bytes)
        assert job.run(mapping, protocol, {"workers": 1}, **sources)
        outcomes.append([job.lines(), job.lines("rejects.csv"), job.ledger()])
    assert outcomes[0] == outcomes[1]
    assert finished.count(True) > 10
    assert {line[0] for line in job.lines()} == set("PQEZGHF")
