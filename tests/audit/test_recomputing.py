"""verify's own evaluator: it agrees with a sound translator, and disagrees with a broken one."""

import json
import random
from decimal import Decimal

import pyarrow as pa
import pytest

import migrate
from migrate.audit import entries
from migrate.compiler.expressions.translator import Translator
from migrate.mapping.dialect import parse
from migrate.mapping.resolved import ResolvedEntry

KEYED = """
    parameters: {day: 2027-01-31, fee: "1.5"}
    macros: {"twice(x)": x + x}
    sources: {A: {file: A.csv, key: [N, D, W, T, DAY]}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: A
    let: {HALF: D / 2}
"""
RULES = r"""
    N + D - 1.005; -N * D; W * W - N; W % 97; N % 7; D % 0.7; N % -7; N // 7; D // -3; D / 7; W / 3; HALF + twice(N)
    round(D / 7, 2); round(D, 1); round(W, -3); trunc(D, 1); trunc(N / -3); floor(D); ceil(D / 3); abs(D); sign(D)
    mod(N, 3); divide(N, 3); try(D / (N % 3)); greatest(N, D, null); least(nullif(N % 2, 0), D, skip_nulls := false)
    coalesce(nullif(N % 3, 0), D); try(coalesce(cast(T as int), 5)); coalesce(try_cast(T as decimal(6, 2)), 5)
    case when N % 3 = 0 then 0 else 10 // (N % 3) end; case N % 3 when 0 then 'a' when 1 then T end; if(N > 0, D, 1)
    decode(nullif(N % 2, 0), null, 'even', 1, 'odd'); try(case when N < 0 then error('no') else N end)
    try(cast(D as int)); try(smallint(N)); try(decimal(D, 4, 1)); cast(D as decimal(9, 3)); try(cast(T as char(3)))
    cast(N between -5 and 500 and not D < 0 or T in ('a ', 'b') as varchar); char(T not like '_b%'); char(T ilike 'A%')
    char(nullif(N % 2, 0) is not distinct from 1); char((nullif(N % 2, 0) > 0) is not true); char(N not in (1, 2))
    char(nullif(T, 'a') is not null); char(DAY >= '2024-02-29'); char(T < 'b'); char(DAY <> date '2024-02-29')
    digits(D); digits(cast(N as decimal(9, 0))); digits(line_number()); T || N || D; concat(T, nullif(T, 'a'), 1)
    concat_ws('-', nullif(T, 'a'), nullif(T, 'a')); 90000000 + entity_number(); lpad(line_number(), 8, '0')
    left(T, 2); left(T, -1); right(T, 2); right(T, -1); right(T, abs(N) % 3); substr(T, 2); substr(T, 2, 2)
    substr(T, -2); substr(T, -9, 7); substring(T from 2 for 1); length(T); trim(T) || '.'; ltrim(T, ' a')
    trim(leading '0' from T); strip(T, TRAILING, '0'); try(lpad(T, 4, '0')); try(rpad(T, 6, 'xy')); upper(T); lower(T)
    replace(T, 'a', 'xx'); translate(T, old := 'ab0', new := 'X'); split_part(T, '.', 2); split_part(T, '.', -1)
    repeat(T, 2); strpos(T, 'b'); position('b' in T); locate('b', T); ascii(T); char(contains(T, 'b'))
    regexp_replace(T, '[0-9]', '#', '')
    regexp_replace(T, '^(.)(.)', '\2\1', ''); regexp_replace(T, '[^0-9]', '', 'g')
    char(regexp_full_match(T, 'a|ab')); char(regexp_like(T, '[0-9]')); char(starts_with(T, 'a'))
    DAY + 30; DAY - 1 MONTH; DAY + interval 1 year; add_months(DAY, N % 25); add_days(DAY, -N % 400); days(DAY)
    DAY - date '2020-01-01'; year(DAY) * 100 + month(DAY); extract(day from DAY); int(DAY); dayofweek_iso(DAY)
    last_day(DAY); strftime(DAY, '%d/%m/%y %j'); varchar_format(DAY, 'YYYYMMDD'); cast(DAY as timestamp)
    try(yyyymmdd(N)); try(cyymmdd(N)); try(ddmmyy(N, 1940)); try(yyddd(N, 1940)); try(hhmmss(N)); try(hhmm(N))
    try(make_date(2024, N % 14, N % 32)); try(cast(T as date)); cast(param(day) as date) + 1 MONTH
    cast(param(fee) as decimal(5, 2)) * N; strptime(param(day), '%Y-%m-%d'); cast('2024-01-01-10.00.00.50' as timestamp)
    hour(cast('06:30:00' as time)); padded(cast('a' as char(3))) || T
"""
TEXTS = ["a", "ab", " Ab c", "007", "-1.50", "+.5", "12.", "1.005", "2024-02-29", "2023-02-29", "çé", "1e3", "b"]


def run_keyed(job, rules, rows):
    fields = {f"F{place}": rule for place, rule in enumerate(rules)}
    mapping = KEYED + f"    records: [{{record: R, fields: {json.dumps({k: f'({v})' for k, v in fields.items()})}}}]"
    protocol = json.dumps({"encoding": "iso-8859-1", "records": {"R": dict.fromkeys(fields, "char(44)")}})
    result = job.run(mapping, protocol, A=rows)
    assert result, job.rejects()[:3]
    return migrate.verify(job.out)


def made_up(count):
    chance = random.Random(15)
    whole = [0, 1, -1, 20240229, 1240229, 311299, 24366, 240000, 2400, 930]
    whole += [chance.randrange(-(10 ** chance.randrange(1, 7)), 10**6) for _ in range(count - len(whole))]
    amounts = [Decimal(chance.choice([5, 50, 100]) * chance.randrange(-999, 999)).scaleb(-2) for _ in whole]
    return {
        "N": pa.array(whole, pa.int32()),
        "D": pa.array(amounts, pa.decimal128(7, 2)),
        "W": pa.array([chance.randrange(-(10**18), 10**18) for _ in whole], pa.decimal128(18, 0)),
        "T": [TEXTS[row % len(TEXTS)] for row in range(count)],
        "DAY": pa.array([19782 - chance.randrange(3) * chance.randrange(60) for _ in whole], pa.date32()),
    }


@pytest.mark.slow
def test_it_agrees_with_the_run_on_all_that_it_knows(job):
    rules = [rule.strip() for line in RULES.strip().splitlines() for rule in line.split("; ")]

    result = run_keyed(job, rules, made_up(200))

    assert {rules[int(fault.field[1:])]: fault.problem for fault in result.faults} == {}
    assert result.unchecked == []


def test_what_it_does_not_know_is_named(job):
    result = run_keyed(job, ["md5(T)", "levenshtein(T, 'a') + count(R)", "list_sum([1, 2])"], made_up(12))

    assert result
    assert result.unchecked == [
        f"R.F{place}, since `({rule})` uses {name}(), which verify cannot work out by itself"
        for place, (rule, name) in enumerate(
            [("md5(T)", "md5"), ("levenshtein(T, 'a') + count(R)", "levenshtein"), ("list_sum([1, 2])", "list_sum")]
        )
    ]


TOTALLED = """
    sources: {A: {file: A.csv}}
    target: {protocol: protocol.yaml, file: load.txt}
    from: A
    records: [{record: R, fields: {N: N, D: D, T: T, DAY: DAY}}]
    trailer: [{record: END, fields: {V: %s}}]
"""
TOTALLED_PROTOCOL = """
    records:
      R: {K: {type: char(1), value: R}, N: digits(3), D: digits(5:2), T: char(4), DAY: date(YYYYMMDD)}
      END: {K: {type: char(1), value: E}, V: char(30)}
"""
ROWS = "N,D,T,DAY\n17,10.55,ab,2024-01-31\n25,0.45,Cd,2024-02-29\n40,7.00,12,2023-12-01\n"
# A rule, a part of it, and what a broken translator takes that part for.
BREAKS = [
    ("sum(R.N) % 10", None, "sum(R.N) // 10"),
    ("sum(R.N) // 10", None, "round(sum(R.N) / 9.5)"),
    ("sum(R.D) / 7", None, "round(sum(R.D) / 7, 12)"),
    ("count(R) + 1", None, "count(R) - 1"),
    ("sum(R.N - 1)", "R.N - 1", "R.N + 1"),
    ("sum(R.N * R.D)", "R.N * R.D", "R.N + R.D"),
    ("sum(-R.N)", "-R.N", "R.N"),
    ("sum(round(R.D, 1))", "round(R.D, 1)", "trunc(R.D, 1)"),
    ("sum(floor(R.D))", "floor(R.D)", "ceil(R.D)"),
    ("sum(abs(R.N - 20))", "abs(R.N - 20)", "R.N - 20"),
    ("sum(greatest(R.N, 20))", "greatest(R.N, 20)", "least(R.N, 20)"),
    ("sum(coalesce(nullif(R.N, 17), 1))", "nullif(R.N, 17)", "R.N"),
    ("sum(case when R.N > 20 then 1 else 0 end)", "case when R.N > 20 then 1 else 0 end", "1"),
    ("sum(try_cast(R.T as int))", "try_cast(R.T as int)", "try_cast(left(R.T, 1) as int)"),
    ("count(R) filter (where R.N < 25)", "R.N < 25", "R.N <= 25"),
    ("count(R) filter (where R.N between 17 and 25)", "R.N between 17 and 25", "R.N = 17"),
    ("count(R) filter (where R.T in ('ab', 'Cd'))", "R.T in ('ab', 'Cd')", "R.T = 'ab'"),
    ("count(R) filter (where R.N > 20 and R.D > 1)", "R.N > 20 and R.D > 1", "R.N > 20 or R.D > 1"),
    ("count(R) filter (where not R.T like 'a%')", "R.T like 'a%'", "R.T = 'a%'"),
    ("count(R) filter (where upper(R.T) = 'AB')", "upper(R.T)", "lower(R.T)"),
    ("sum(year(R.DAY + 1 MONTH))", "R.DAY + 1 MONTH", "R.DAY + 30"),
    ("right(char(sum(R.N)), 1)", None, "left(char(sum(R.N)), 1)"),
    ("lpad(line_number(), 4, '0')", None, "rpad(line_number(), 4, '0')"),
    ("count(R) || 'x'", None, "'x' || count(R)"),
]


@pytest.mark.parametrize(("rule", "part", "taken_for"), BREAKS, ids=[each[1] or each[0] for each in BREAKS])
def test_a_broken_translator_does_not_verify(job, monkeypatch, rule, part, taken_for):
    sound, broken = Translator.value, parse(part or rule)
    with monkeypatch.context() as patch:
        patch.setattr(
            Translator,
            "value",
            lambda self, tree, *more: sound(self, parse(taken_for) if tree == broken else tree, *more),
        )
        assert job.run(TOTALLED % json.dumps(rule), TOTALLED_PROTOCOL, A=ROWS)
        faults = migrate.verify(job.out).faults

    assert [(fault.record, fault.field) for fault in faults] == [("END", "V")]


def test_letters_with_no_capital_stay_as_they_are(job):
    rule = json.dumps("count(R) filter (where upper(R.T) = 'AßÉ')")
    assert job.run(TOTALLED % rule, "    encoding: iso-8859-1" + TOTALLED_PROTOCOL, A=ROWS.replace("ab", "aßé"))

    assert (job.out / "load.txt").read_bytes().split()[-1] == b"E1"
    assert migrate.verify(job.out)


def test_a_key_that_verify_does_not_know_fails_no_load(job, monkeypatch):
    """`where` stands for a key of a later release, which leaves records out."""
    mapping = TOTALLED.replace("record: R,", "record: R, where: N <> '25',")
    assert job.run(mapping % "count(R)", TOTALLED_PROTOCOL, A=ROWS)
    monkeypatch.setattr(entries, "_UNDERSTOOD_KEYS", entries._UNDERSTOOD_KEYS - {"where"})
    monkeypatch.setattr(ResolvedEntry, "where", None)

    result = migrate.verify(job.out)

    assert result
    assert result.unchecked == ["the number and order of the rows of R, since verify does not know the key `where`"]


def test_sums_stay_exact_beyond_64_bits(job):
    protocol = TOTALLED_PROTOCOL.replace("N: digits(3)", "N: digits(18)")
    assert job.run(TOTALLED % "sum(R.N) * 1.5", protocol, A="N,D,T,DAY\n" + f"{'9' * 18},1,a,2024-01-01\n" * 20)

    assert job.lines()[-1] == "E29999999999999999970.0"
    assert migrate.verify(job.out).recomputed == ["END.V"]
    assert migrate.verify(job.out)


@pytest.mark.parametrize("where", ["param(mode) = 'a'", "list_contains(string_split(param(mode), ','), 'a')"])
@pytest.mark.parametrize("mode", ["a", "b"])
def test_a_trailer_that_a_parameter_switches(job, where, mode):
    mapping = (TOTALLED % "count(R)").replace("record: END,", f'record: END, where: "{where}",')
    assert job.run(f"    parameters: {{mode: {mode}}}" + mapping, TOTALLED_PROTOCOL, A=ROWS)

    result = migrate.verify(job.out)

    assert result
    assert len(job.lines()) == 3 + (mode == "a")
    assert len(result.unchecked) == where.startswith("list")
