import random
from collections import Counter, defaultdict
from decimal import Decimal, localcontext

import pyarrow as pa
import pytest

import migrate
from migrate.engine.accounting import reconciliation as balances
from migrate.engine.budget import Budget
from migrate.engine.staging.partitioning import Staging
from tests.support.jobs import read_csv

PROTOCOL = """
    records:
      PER: {TYPE: {type: char(1), value: P}, ID: digits(4), CODE: char(2)}
      POL: {TYPE: {type: char(1), value: L}, NO: digits(5), CODE: char(2)}
      INS: {TYPE: {type: char(1), value: I}, AMOUNT: {type: digits(38:2), sign: leading, point: ".", empty: zeros}}
"""
MAPPING = """
    sources: {PERSON: {key: ID}, POLICY: {key: NO}}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 100%
    from: PERSON
    where: GONE = 0
    TOP
    records:
      - {record: PER, fields: {ID: ID, CODE: PERSON.CODE}}
      - record: POL
        from: POLICY
        match: {HOLDER: MATCH}
        where: CANCELLED = 0
        OWN
        fields: {NO: NO, CODE: POLICY.CODE}
        records:
          - {record: INS, each: "N in generate_series(1, 2)", fields: {AMOUNT: RULE}}
"""
SOUND = "case when N = 1 then 1.25 else PREMIUM - 1.25 end"
RECONCILE = "reconcile: {Premiums: {source: PREMIUM, target: sum(INS.AMOUNT)}}"
AT_THE_TOP = "reconcile: {Premiums: {source: POLICY.PREMIUM, target: sum(INS.AMOUNT)}}"


def mapping(top="", own=RECONCILE, rule=SOUND, match="ID"):
    return MAPPING.replace("TOP", top).replace("OWN", own).replace("RULE", rule).replace("MATCH", match)


def tables(persons, policies, digits=11):
    """Rows of (ID, GONE, CODE, FAMILY) and (NO, HOLDER, CANCELLED, CODE, PREMIUM). A code of three letters rejects."""
    person = dict(zip(["ID", "GONE", "CODE", "FAMILY"], map(list, zip(*persons, strict=True)), strict=True))
    names = ["NO", "HOLDER", "CANCELLED", "CODE", "PREMIUM"]
    policy = dict(zip(names, map(list, zip(*policies, strict=True)), strict=True))
    amounts = [amount and Decimal(amount) for amount in policy["PREMIUM"]]
    return {"PERSON": person, "POLICY": policy | {"PREMIUM": pa.array(amounts, pa.decimal128(digits, 2))}}


PERSONS = [(1, 0, "a", 7), (2, 0, "a", 7), (3, 1, "a", 8), (4, 0, "bad", 9)]
POLICIES = [
    (10, 1, 0, "a", "100.01"),
    (11, 1, 1, "a", "20.00"),
    (12, 2, 0, "a", "3.00"),
    (13, 3, 0, "a", "0.40"),
    (14, 4, 0, "a", "5000.00"),
    (15, 99, 0, "a", "60000.00"),
]
SMALL = tables(PERSONS, POLICIES)


def figures(result):
    [each] = result.reconciliations
    return [f"{amount:f}" for amount in (each.total, each.written, each.filtered, each.rejected, each.target)]


def differences(job):
    return read_csv(job.out / "differences.csv")


def in_the_file(job):
    return sum(Decimal(line[1:]) for line in job.lines() if line[0] == "I")


def by_hand(persons, policies, column, limit, alone):
    """Each policy's amount by its fate, and the amount in the load file."""
    copies, kept = Counter(person[0] for person in persons), sorted(persons)[:limit]
    fates, target = defaultdict(set), 0
    for person in persons:
        own = [policy for policy in policies if policy[1] == person[column]]
        bad = person[2] == "bad" or copies[person[0]] > 1
        bad = bad or (not alone and any(code == "bad" and not cancelled for _, _, cancelled, code, _ in own))
        for number, _, cancelled, code, premium in own:
            passed = cancelled or person[1] or person not in kept
            fate = "filtered" if passed else "rejected" if bad or code == "bad" else "written"
            fates[number].add(fate)
            target += Decimal(premium or 0) * (fate == "written")
    sums = Counter()
    for number, _, cancelled, _, premium in policies:
        found = fates[number] or {"filtered" if cancelled else "rejected"}
        sums[next(fate for fate in ("rejected", "written", "filtered") if fate in found)] += Decimal(premium or 0)
    return [sum(sums.values()), sums["written"], sums["filtered"], sums["rejected"], target]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("top", "shared", "alone", "limit", "workers"),
    [
        (False, False, False, None, 1),
        (False, False, True, 70, 2),
        (False, True, False, None, 1),
        (True, False, False, 70, 1),
        (True, False, True, None, 1),
        (True, True, True, 70, 2),
    ],
)
def test_figures_agree_with_plain_python(job, monkeypatch, top, shared, alone, limit, workers):
    monkeypatch.setattr(Budget, "entities_per_partition", lambda *_: 16)
    chance = random.Random(str((top, shared, alone)))

    def seldom(usual, rare):
        return rare if chance.random() < 0.12 else usual

    persons = [(n, seldom(0, 1), seldom("a", "bad"), chance.randrange(60)) for n in range(100)]
    persons += [(5, 0, "a", 61), (9, 0, "a", 62)] * (not shared)
    persons = [(n, 0 if n in (5, 9) else gone, *rest) for n, gone, *rest in persons]
    policies = [
        (n, chance.randrange(110), seldom(0, 1), seldom("a", "bad"), seldom(f"{chance.randint(-9999, 99999)}e-2", None))
        for n in range(400)
    ]
    chance.shuffle(persons)
    own = [RECONCILE] * (not top) + ["shared: true"] * shared + ["reject: row"] * alone
    rule = SOUND.replace("PREMIUM", "paid")
    own = "\n        ".join([*own, 'let: {paid: "coalesce(PREMIUM, 0)"}'])
    text = mapping(AT_THE_TOP * top, own, rule, "FAMILY" if shared else "ID")
    result = job.run(text, PROTOCOL, {"limit": limit, "workers": workers}, **tables(persons, policies))

    assert result, result.problems
    expected = by_hand(persons, policies, 3 if shared else 0, limit, alone)
    assert list(map(Decimal, figures(result))) == expected
    assert all(expected) and in_the_file(job) == expected[-1]
    assert bool(result.reconciliations[0].repeated) == shared


@pytest.mark.slow
def test_a_lost_cent_fails_the_run_and_every_row_is_listed(job):
    many = tables([(n, 0, "a", 0) for n in range(300)], [(n, n, 0, "a", f"7.0{n % 2}") for n in range(300)])
    result = job.run(mapping(rule='"trunc(PREMIUM / 2, 2)"'), PROTOCOL, **many)
    assert not result and not (job.out / "load.txt").exists()
    assert "150 rows of POLICY: 1 has 7.01 and its records 7.00;" in result.problems[0]
    assert [line["entity"] for line in differences(job)] == [str(n) for n in range(1, 300, 2)]
    assert {line["difference"] for line in differences(job)} == {"-0.01"}

    assert job.run(mapping(), PROTOCOL, **many)
    assert not (job.out / "differences.csv").exists()


def test_differences_that_cancel_out_still_fail(job):
    rule = f"({SOUND}) + case when NO = 10 then 0.01 else -0.01 end"
    result = job.run(mapping(rule=rule), PROTOCOL, **SMALL)
    assert not result and result.reconciliations[0].difference == 0
    assert [(line["key"], line["entity"], line["row"]) for line in differences(job)] == [
        ("10", "1", "1"),
        ("12", "2", "3"),
    ]


def test_an_amount_that_the_partitions_lose_fails_the_run(job, monkeypatch):
    real = Staging.source_totals
    monkeypatch.setattr(Staging, "source_totals", lambda *given: [total + Decimal("0.01") for total in real(*given)])
    assert "0.01 of its total of 65123.42 has no fate" in job.run(mapping(), PROTOCOL, **SMALL).problems[0]


def test_a_target_total_that_is_out_fails_the_run(job, monkeypatch):
    monkeypatch.setattr(balances, "differ", lambda one, _: [False] * len(one))
    result = job.run(mapping(rule="PREMIUM"), PROTOCOL, **SMALL)
    assert "the target's 206.02 is out by 103.01" in result.problems[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "balance",
    [
        "{source: POLICY.PREMIUM, target: sum(INS.AMOUNT)}",
        "{source: sum(POLICY.PREMIUM), target: sum(INS.AMOUNT)}",
        "{source: premium, target: INS.AMOUNT}",
    ],
)
def test_the_top_level_takes_a_childs_amount(job, balance):
    text = mapping(f"reconcile: {{Premiums: {balance}}}", "")
    assert figures(job.run(text, PROTOCOL, **SMALL)) == ["65123.41", "103.01", "20.40", "65000.00", "103.01"]
    assert not job.run(text.replace("1.25 end", "1.26 end"), PROTOCOL, **SMALL)
    assert [(line["source"], line["key"]) for line in differences(job)] == [("PERSON", "1"), ("PERSON", "2")]


@pytest.mark.parametrize(
    ("balance", "remedy"),
    [
        ("{source: PREMIUM, target: ID}", "reads no record, so it proves nothing"),
        ("{source: sum(INS.AMOUNT), target: sum(INS.AMOUNT)}", "Totals of records belong in `target`"),
        ("{source: ID + sum(POLICY.PREMIUM), target: sum(INS.AMOUNT)}", "the amount of one row of one source"),
        ("{source: POLICY.CODE, target: sum(INS.AMOUNT)}", "cast(POLICY.CODE as decimal(15, 2))"),
        ("{source: POLICY.PREMUIM, target: sum(INS.AMOUNT)}", "Did you mean PREMIUM?"),
        ("{source: PREMUIM, target: sum(INS.AMOUNT)}", "Did you mean PREMIUM?"),
        ("{source: PREMIUM, target: sum(INS.AMONT)}", "Did you mean AMOUNT?"),
    ],
)
def test_a_statement_that_makes_no_sense_gets_a_remedy(job, balance, remedy):
    assert remedy in job.mistakes(mapping(f"reconcile: {{Premiums: {balance}}}", ""), PROTOCOL, **SMALL)


def test_rows_can_be_counted(job):
    result = job.run(mapping(own="reconcile: {Policies: {source: 1, target: count(POL)}}"), PROTOCOL, **SMALL)
    assert result and figures(result) == ["6", "2", "2", "2", "2"]


def test_a_source_that_is_used_twice_is_reconciled_as_each_entry_sees_it(job):
    again = "      - {record: POL, from: POLICY, match: {HOLDER: ID}, fields: {NO: NO, CODE: POLICY.CODE}}\n"
    result = job.run(mapping() + again, PROTOCOL, **SMALL)
    assert result and figures(result) == ["65123.41", "103.01", "20.40", "65000.00", "103.01"]
    assert job.ledger()["POLICY"] == (6, 3, 1, 2)
    assert "entries at lines 9 and 17" in job.mistakes(mapping(AT_THE_TOP, "") + again, PROTOCOL, **SMALL)


def test_a_shared_row_may_be_split_among_its_parents(job):
    own = "shared: true\n        reconcile: {Shares: {source: PREMIUM * ID, target: sum(INS.AMOUNT)}}"
    text = mapping(own=own, rule="(N - 1) * PREMIUM * ID", match="FAMILY")
    result = job.run(text, PROTOCOL, **tables(PERSONS, [(10, 7, 0, "a", "1.10"), (11, 99, 0, "a", "9.00")]))
    assert result and figures(result) == ["3.30", "3.30", "0.00", "0.00", "3.30"]
    assert result.reconciliations[0].unreadable == 1  # the orphan


def test_sums_of_38_digits_stay_exact(job):
    most = "9" * 36 + ".99"
    rows = tables([(n, 0, "a", 0) for n in range(40)], [(n, n, n % 2, "a", most) for n in range(40)], 38)
    result = job.run(mapping(rule="case when N = 1 then PREMIUM end"), PROTOCOL, **rows)
    with localcontext(prec=50):
        half = f"{Decimal(most) * 20:.2f}"
        assert result, result.problems
        assert figures(result) == [f"{Decimal(most) * 40:.2f}", half, half, "0.00", half]
    assert f"{Decimal(half):,f}" in (job.out / "report.html").read_text(encoding="utf-8")


def test_damaged_amounts_are_counted_and_never_written(job):
    job.write("layout.yaml", "{key: ID, fields: {ID: digits(1), GONE: char(1), DUE: digits(5:2)}}")
    text = """
        sources: {A: {file: A.csv, layout: layout.yaml}}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 1
        from: A
        where: GONE <> 'Y'
        reconcile: {Due: {source: DUE, target: sum(INS.AMOUNT)}}
        records: [{record: INS, fields: {AMOUNT: try(DUE)}}]
    """
    result = job.run(text, PROTOCOL, A="ID,GONE,DUE\n1,N,1.50\n2,N,oops\n3,Y,oops\n4,Y,2.00\n")
    assert figures(result) == ["3.50", "1.50", "2.00", "0.00", "1.50"]
    assert result and result.reconciliations[0].unreadable == 2 and job.ledger()["A"] == (4, 1, 2, 1)


def test_a_child_that_is_rejected_alone_leaves_its_parent_out_of_balance(job):
    text = mapping("reconcile: {Owed: {source: FAMILY, target: sum(INS.AMOUNT)}}", "reject: row")
    policies = [(10, 1, 0, "a", "7.00"), (11, 2, 0, "a", "4.00"), (12, 2, 0, "bad", "3.00")]
    assert not job.run(text, PROTOCOL, **tables(PERSONS, policies))
    assert [(line["key"], line["difference"]) for line in differences(job)] == [("2", "-3.00")]


def test_an_empty_source_balances(job):
    empty = {name: pa.table(columns).slice(0, 0) for name, columns in SMALL.items()}
    result = job.run(mapping(), PROTOCOL, **empty)
    assert result and figures(result) == ["0.00"] * 5


def test_a_grandchild_and_its_orphans_are_reconciled_from_the_top(job):
    text = """
        sources: {A: {key: ID}, B: {key: NO}, C: {}}
        target: {protocol: protocol.yaml, file: load.txt}
        max_rejects: 100%
        from: A
        reconcile: {Claims: {source: C.PAID, target: sum(INS.AMOUNT)}}
        records:
          - from: B
            match: {HOLDER: ID}
            where: NO <> 11
            records: [{record: INS, from: C, match: {POLICY: NO}, fields: {AMOUNT: PAID}}]
    """
    claims = {"POLICY": [10, 10, 11, 12, 13], "PAID": [1, 2, 40, 500, 6000]}
    result = job.run(text, PROTOCOL, A={"ID": [1]}, B={"NO": [10, 11, 12], "HOLDER": [1, 1, 9]}, C=claims)
    assert result and figures(result) == ["6543.00", "3.00", "40.00", "6500.00", "3.00"]


@pytest.mark.slow
def test_a_resumed_run_lists_each_difference_once(job, monkeypatch):
    def interrupt(stage, done, _):
        if stage == "rules and writing" and done >= 64:
            raise KeyboardInterrupt

    monkeypatch.setattr(Budget, "entities_per_partition", lambda *_: 16)
    many = tables([(n, 0, "a", 0) for n in range(100)], [(n, n, 0, "a", "7.01") for n in range(100)])
    text = mapping(rule='"trunc(PREMIUM / 2, 2)"')
    with pytest.raises(KeyboardInterrupt):
        job.run(text, PROTOCOL, {"progress": interrupt}, **many)
    result = job.run(text, PROTOCOL, {"resume": True}, **many)
    assert result.resumed and figures(result) == ["701.00", "701.00", "0.00", "0.00", "700.00"]
    assert [line["key"] for line in differences(job)] == list(map(str, range(100)))


@pytest.mark.slow
@pytest.mark.parametrize("place", ["top", "entry"])
@pytest.mark.parametrize(("rule", "fields"), [("AMOUNT", ["V"]), ("try(AMOUNT)", ["Sums"])])
def test_a_damaged_amount_is_one_cause(job, place, rule, fields):
    job.write("child.yaml", "fields: {OWNER: char(1), AMOUNT: digits(3)}")
    balance = {"top": "{}", "entry": "{}", place: "{Sums: {source: B.AMOUNT, target: sum(R.V)}}"}
    mapping = f"""
        sources: {{A: {{file: A.csv, key: ID}}, B: {{file: B.csv, layout: child.yaml}}}}
        target: {{protocol: protocol.yaml, file: load.txt}}
        max_rejects: 1
        from: A
        reconcile: {balance["top"]}
        records: [{{record: R, from: B, match: {{OWNER: ID}}, reconcile: {balance["entry"]}, fields: {{V: {rule}}}}}]
    """
    protocol = "records: {R: {V: {type: digits(3), empty: zeros}}}"

    result = job.run(mapping, protocol, A="ID\n1\n2\n", B="OWNER,AMOUNT\n1,5\n2,x\0\n")

    assert [line["field"] for line in job.rejects()] == [cause.field for cause in result.causes] == fields
    assert job.rejects()[0]["value"] == "x\\x00"
    assert migrate.trace(job.out, 2)
