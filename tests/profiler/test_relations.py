import random
from decimal import Decimal

import pyarrow as pa
import pytest

from migrate.profiler.relations.finder import StructureFinder
from migrate.profiler.table import read_table
from migrate.sources.open import open_frame
from migrate.sources.options import SourceOptions
from scripts.evaluate_relations import score


def structure(**tables):
    with StructureFinder() as finder:
        for name, columns in tables.items():
            finder.add(read_table(open_frame(name, pa.table(columns), SourceOptions())))
        return finder.structure()


def relations(**tables):
    found = structure(**tables).relations
    return {(r.child, "|".join(r.child_columns), r.parent, "|".join(r.parent_columns)): r for r in found}


def keys(**columns):
    return [("|".join(key.columns), key.repeats) for key in structure(T=columns).keys["T"]]


def drawn(values, count, seed=1):
    return random.Random(seed).choices(list(values), k=count)


CUSTOMERS = sorted(random.Random(0).sample(range(1000, 9000), 200))
LINES = [(order, line) for order in range(5001, 5301) for line in range(1, order % 5 + 2)]


def test_a_nearly_unique_number_is_a_better_key_than_a_unique_address():
    numbers = [*range(1, 198), 5, 5, 9]
    assert keys(A=numbers, B=[f"user{n}@example.org" for n in range(200)]) == [("A", 3), ("B", 0)]


def test_a_composite_key_and_its_repeats():
    orders, lines = zip(*LINES, LINES[3], LINES[70], strict=True)
    assert keys(A=orders, B=lines, C=drawn(range(1, 9), len(orders)))[0] == ("A|B", 2)


def test_a_line_number_that_is_seldom_needed_is_part_of_the_key():
    assert keys(A=[*range(400), *range(10)], B=[1] * 400 + [2] * 10)[0] == ("A|B", 0)


def test_a_key_of_four_columns():
    rows = [(a, b, c, d) for a in "XY" for b in (2020, 2021, 2022) for c in range(1, 13) for d in ("AA", "BB")]
    assert keys(**dict(zip("ABCD", zip(*rows, strict=True), strict=True)))[0] == ("A|B|C|D", 0)


def test_zero_blank_and_null_name_no_parent_and_text_meets_numbers():
    references = [*(f"{n:07}" for n in drawn(CUSTOMERS, 500)), "0000000", "   ", None, "0099999", "0000007", "0099999"]
    found = relations(P={"K": CUSTOMERS}, C={"N": range(506), "R": references})
    assert list(found) == [("C", "R", "P", "K")]
    [each] = found.values()
    assert (each.rows, each.orphans, each.without) == (503, 3, 3)
    assert [(sample.value, sample.count, sample.row) for sample in each.samples] == [
        ("0099999", 2, 504),
        ("0000007", 1, 505),
    ]
    assert "text is compared as a number" in each.evidence


def test_zero_is_a_parent_where_one_has_it():
    [each] = relations(P={"K": [0, *CUSTOMERS]}, C={"R": [0, 0, *drawn(CUSTOMERS, 500)]}).values()
    assert (each.rows, each.orphans, each.without) == (502, 0, 0)


def test_two_texts_are_compared_as_text():
    codes = [f"{n:06}" for n in CUSTOMERS]
    [each] = relations(P={"K": codes}, C={"R": [*drawn(codes, 500), codes[0] + "  ", codes[0].lstrip("0")]}).values()
    assert (each.rows, each.orphans) == (502, 1)


def test_small_numbers_that_only_contain_each_other_are_no_relation():
    tables = {f"T{size}": {"K": range(1, size + 1), "V": drawn("XYZ", size)} for size in (6, 9, 20, 21, 50, 300)}
    counts = random.Random(2).choices(range(1, 31), [0.8**n for n in range(30)], k=2000)
    facts = {"N": range(1, 2001), "A": drawn(range(1, 13), 2000), "B": counts, "C": drawn((0, 1), 2000)}
    assert list(relations(F=facts | {"R": drawn(range(1, 51), 2000)}, **tables)) == [("F", "R", "T50", "K")]


@pytest.mark.parametrize("orphans", [[51], [51, 52, 53], list(range(51, 63)) * 3, list(range(900, 960))])
def test_orphans_do_not_hide_a_relation(orphans):
    [each] = relations(P={"K": range(1, 51)}, C={"R": drawn(range(1, 51), 1000) + orphans}).values()
    assert each.orphans == len(orphans)


def test_a_composite_relation_counts_combinations_that_are_missing():
    shipped = [*drawn(LINES, 600), (5005, 4), (5005, 4), (9999, 1), (0, 0)]
    orders, lines = zip(*LINES, strict=True)
    found = relations(
        H={"K": range(5001, 5301)},
        L={"A": orders, "B": lines},
        S={"N": range(604), "Y": [line for _, line in shipped], "X": [order for order, _ in shipped]},
    )
    assert {name: (each.orphans, each.without) for name, each in found.items()} == {
        ("L", "A", "H", "K"): (0, 0),
        ("S", "X|Y", "L", "A|B"): (3, 1),
    }
    assert found["S", "X|Y", "L", "A|B"].samples[0].value == "5005|4"


def test_a_hierarchy():
    managers = [None, *(random.Random(n).randint(1, min(n, 8)) for n in range(1, 40))]
    assert list(relations(E={"K": range(1, 41), "M": managers})) == [("E", "M", "E", "K")]


def test_children_belong_to_the_main_table_and_not_to_its_extension():
    found = relations(
        EXTRA={"K": CUSTOMERS, "V": drawn("AB", 200)},
        MAIN={"K": CUSTOMERS, "V": drawn("CD", 200), "W": drawn("EF", 200)},
        ORDERS={"R": drawn(CUSTOMERS, 900)},
    )
    assert list(found) == [("EXTRA", "K", "MAIN", "K"), ("ORDERS", "R", "MAIN", "K")]


def test_names_decide_where_values_cannot():
    found = relations(
        CUSMAS={"CMCUST": range(1, 101), "CMTYPE": drawn("AB", 100)},
        ITMMAS={"IMITEM": range(1, 101), "IMTYPE": drawn("CD", 100)},
        ORDHDR={"OHORDN": range(1, 901), "OHCUSN": drawn(range(1, 101), 900), "OHQTY": drawn(range(1, 9), 900)},
    )
    assert list(found) == [("ORDHDR", "OHCUSN", "CUSMAS", "CMCUST")]


def test_tables_without_rows():
    assert not relations(A={"K": pa.array([], pa.int64())}, B={"K": pa.array([None], pa.string())})


@pytest.mark.slow
@pytest.mark.parametrize("name", ["chinook", "northwind"])
@pytest.mark.parametrize(("cryptic", "least"), [(False, 0.9), (True, 0.75)])
def test_the_corpus(shared, name, cryptic, least):
    assert score(shared / "corpus" / "relations" / name, cryptic=cryptic)[0] >= least


@pytest.mark.parametrize("start", ["F", "FIELD"])
def test_names_that_are_only_numbered_say_nothing(start):
    one = {f"{start}01": range(1, 501), f"{start}02": drawn("AB", 500)}
    other = {f"{start}03": range(1, 701), f"{start}01": drawn(range(1, 9), 700), f"{start}04": drawn(range(1, 5), 700)}
    assert not relations(T01=one, T02=other)


def test_money_is_no_key_though_it_is_whole_and_never_repeats():
    assert keys(A=range(50), B=[Decimal(f"{7 * n}.00") for n in range(50)]) == [("A", 0)]


def test_the_parent_is_the_table_whose_columns_are_all_named_after_the_key():
    numbers = range(1, 51)
    found = relations(
        F1={"ACCT_ID": numbers, "ACCT_STATUS": drawn("YN", 50), "ACCT_LIMIT": drawn((500, 900), 50)},
        F2={"TOTAL_ACCT_ID": numbers, "TOTAL_TYPE": drawn("AB", 50), "TOTAL_DUE": drawn((100, 300), 50)},
        F3={"CARD_NUM": range(7000, 7200), "CARD_ACCT_ID": drawn(numbers, 200), "CARD_STATUS": drawn("YN", 200)},
    )
    assert [each for each in found if each[0] == "F3"] == [("F3", "CARD_ACCT_ID", "F1", "ACCT_ID")]


def test_a_tables_own_key_that_is_named_after_another_table_refers_to_it():
    accounts = {"ACCT_ID": range(1, 51), "ACCT_STATUS": drawn("OC", 50), "ACCT_KIND": drawn("XYZ", 50)}
    fees = {"YEARFEES_ACCT_ID": range(1, 51), "YEARFEES_DUE": drawn("YN", 50), "YEARFEES_WAY": drawn("PQ", 50)}
    notes = {"NOTE_ID": range(1, 51), "NOTE_KIND": drawn("KL", 50), "NOTE_STATE": drawn("UV", 50)}
    assert list(relations(FILE1=accounts, FILE2=fees, FILE3=notes)) == [
        ("FILE2", "YEARFEES_ACCT_ID", "FILE1", "ACCT_ID")
    ]


def test_a_long_prefix_does_not_hide_that_names_agree():
    kinds = [(f"{kind:02}", category) for kind in range(1, 6) for category in range(1, 4)]
    parent = dict(zip(("FEE_TYPE_CD", "FEE_CAT_CD"), zip(*kinds, strict=True), strict=True))
    child = {
        "POSTINGS_ID": range(900, 1000),
        "POSTINGS_TYPE_CD": drawn(["01", "03"], 100),
        "POSTINGS_CAT_CD": [1] * 100,
    }
    assert list(relations(P=parent, C=child)) == [
        ("C", "POSTINGS_TYPE_CD|POSTINGS_CAT_CD", "P", "FEE_TYPE_CD|FEE_CAT_CD")
    ]
