"""Rules against Python's own exact arithmetic, on seeded random operands."""

import math
import random
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

from migrate import MigrateError
from tests.support.queries import by_query
from tests.support.rules import Fails, by_rule

ROWS = 120
NAMES = "ABCD"


class NoValue(Exception):
    """The rule must fail."""


def cut(number, places):
    return Fraction(math.trunc(number * Fraction(10) ** places)) / Fraction(10) ** places


def rounded(number, places):
    half = Fraction(1, 2) / Fraction(10) ** places
    return cut(number + (half if number > 0 else -half), places)


def quotient(left, right):
    if right == 0:
        raise NoValue
    return left / right


def fitted(number, digits, scale):
    if cut(number, scale) != number or abs(number) >= 10 ** (digits - scale):
        raise NoValue
    return number


class Formula:
    """A random rule, with its value in Python. `largest` is the most digits that a step took for the last row."""

    def __init__(self, chance, scales):
        self.chance, self.scales, self.largest = chance, scales, 0

    def make(self, depth):
        text, scale, work = self._leaf() if depth == 0 else self.chance.choice([self._binary, self._unary])(depth - 1)

        def measured(row):
            value = work(row)
            self.largest = max(self.largest, len(str(abs(math.trunc(value)))) + scale)
            return value

        return text, scale, measured

    def _leaf(self):
        if self.chance.random() < 0.25:
            text = self.chance.choice(["3", "7", "100", "0.07", "200.482", "1.5", "0.0001", "1234567890123456789.5"])
            return text, len(text.partition(".")[2]), lambda row: Fraction(text)
        name = self.chance.choice(NAMES)
        return name, self.scales[name], lambda row: row[name]

    def _binary(self, depth):
        (a, a_scale, left), (b, b_scale, right) = self.make(depth), self.make(self.chance.randint(0, depth))
        both, places, asked = max(a_scale, b_scale), max(12, a_scale), self.chance.randint(-1, 6)
        template, scale, work = self.chance.choice(
            [
                ("({} + {})", both, lambda x, y: x + y),
                ("({} - {})", both, lambda x, y: x - y),
                ("({} * {})", a_scale + b_scale, lambda x, y: x * y),
                ("({} / {} + 0)", places, lambda x, y: cut(quotient(x, y), places)),
                ("({} // {})", 0, lambda x, y: cut(quotient(x, y), 0)),
                ("({} % {})", both, lambda x, y: x - y * cut(quotient(x, y), 0)),
                (f"round({{}} / {{}}, {asked})", max(asked, 0), lambda x, y: rounded(quotient(x, y), asked)),
                (f"trunc({{}} / {{}}, {asked})", max(asked, 0), lambda x, y: cut(quotient(x, y), asked)),
                ("greatest({}, {})", both, max),
                ("(case when {} < {} then 1 else 0 end)", 0, lambda x, y: Fraction(x < y)),
            ]
        )

        def aligned(row):
            x, y = left(row), right(row)
            room = max(both, scale + 1 + b_scale if "/" in template else 0)
            self.largest = max(self.largest, *(len(str(abs(math.trunc(each)))) + room for each in (x, y)))
            return work(x, y)

        return template.format(a, b), scale, aligned

    def _unary(self, depth):
        (a, scale, inner), places = self.make(depth), self.chance.randint(-2, 5)
        kept, digits = min(max(places, 0), scale), self.chance.choice([6, 15, 18, 19, 30, 38])
        to = abs(places)
        text, scale, work = self.chance.choice(
            [
                (f"round({a}, {places})", kept, lambda x: rounded(x, places)),
                (f"trunc({a}, {places})", kept, lambda x: cut(x, places)),
                (f"floor({a})", 0, lambda x: Fraction(math.floor(x))),
                (f"ceil({a})", 0, lambda x: Fraction(math.ceil(x))),
                (f"abs({a})", scale, abs),
                (f"(-{a})", scale, lambda x: -x),
                (f"cast({a} as decimal({digits}, {to}))", to, lambda x: fitted(x, digits, to)),
                (f"cast(cast({a} as varchar) as decimal({digits}, {to}))", to, lambda x: fitted(x, digits, to)),
            ]
        )
        return text, scale, lambda row: work(inner(row))


def operands(chance):
    columns, scales = {}, {}
    for name in NAMES:
        digits = chance.choice([1, 3, 5, 9, 11, 15, 17, 18, 19, 23, 31, 38])
        scales[name] = min(chance.choice([0, 0, 2, 2, 5, 9]), digits)
        sizes = [chance.choice([digits, chance.randint(0, digits)]) for _ in range(ROWS)]
        whole = [chance.choice([10**size - 1, 10**size // 2, *[chance.randrange(10**size)] * 3]) for size in sizes]
        values = [Decimal(f"{chance.choice('+-')}{each}e-{scales[name]}") for each in whole]
        as_integers = scales[name] == 0 and digits <= 18 and chance.random() < 0.5
        columns[name] = list(map(int, values)) if as_integers else pa.array(values, pa.decimal128(digits, scales[name]))
    return pa.table(columns), scales


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_a_result_is_exact_or_the_row_fails(tmp_path, seed):
    chance, exact = random.Random(seed), 0
    for _ in range(10):
        table, scales = operands(chance)
        formula = Formula(chance, scales)
        text, _, work = formula.make(chance.randint(1, 3))
        try:
            found = by_rule(tmp_path, text, table)
        except MigrateError as error:
            assert "decimal places" in str(error) or "fails for every row" in str(error), text
            continue
        for row, value in zip(table.to_pylist(), found, strict=True):
            formula.largest = 0
            try:
                wanted = work({name: Fraction(each) for name, each in row.items()})
            except NoValue:
                assert isinstance(value, Fails), (text, row)
                continue
            if isinstance(value, Fails):
                assert formula.largest > 38, (text, row, value)
            else:
                assert Fraction(value) == wanted, (text, row)
                exact += 1
    assert exact > 3 * ROWS


@pytest.mark.parametrize("seed", range(3))
def test_totals_and_averages_of_a_query(tmp_path, seed):
    chance = random.Random(seed)
    amounts = [Decimal(chance.randrange(-(10**17), 10**17)).scaleb(-2) for _ in range(ROWS)]
    table = {"K": [number % 7 for number in range(ROWS)], "A": pa.array(amounts, pa.decimal128(17, 2))}
    query = "select sum(A), avg(A), round(sum(A * 0.23) / 12, 2) from T group by K order by K"
    for key, row in enumerate(by_query(tmp_path, query, T=table)[1:]):
        total, count = sum(map(Fraction, amounts[key::7])), len(amounts[key::7])
        assert list(map(Fraction, row)) == [total, cut(total / count, 12), rounded(total * 23 / 1200, 2)]
