import numpy as np
import pytest

from migrate.profiler.settings import ProfileSettings
from migrate.profiler.terms.ranking import suspect_terms
from migrate.profiler.terms.roles import guess_role
from migrate.profiler.terms.text_column import TextColumn
from tests.support.terms import cell_table, faked, found, profiled

AMERICANS = faked("en_US", "name", 1500)
EVERYTHING = {"min_rank": 0}


def filled(**columns):
    return {term: suggestion for term, (_, suggestion) in found(EVERYTHING, **columns).items() if suggestion}


@pytest.mark.slow
def test_people_who_share_a_postal_code_stay_themselves():
    households = [name for name in AMERICANS[:40] for _ in range(8)]
    names = [*households, *["SILVA, RUI"] * 8, "SILVA, ANA", *["SILVA, MARIO"] * 8, "SILVA, MARIA"]
    codes = [*(number // 8 for number in range(320)), *[98] * 9, *[99] * 9]
    assert not [term for term in found(EVERYTHING, NAME=names, ZIP=codes) if "SILVA" in term or "MARIA" in term]


@pytest.mark.slow
def test_a_branch_keeps_its_tax_number():
    companies = [f"FIRMA {number} LTDA" for number in range(30)] * 10
    numbers = [f"12.345.{number + 600}/0001-90" for number in range(30)] * 10
    numbers[7] = numbers[7].replace("0001", "0002")
    assert found(EVERYTHING, COMPANY=companies, TAX=numbers) == {}


def test_a_rare_state_is_no_typo():
    states = ["NY"] * 900 + ["NJ"] * 97 + ["NM", "NC", "NV"]
    assert found(EVERYTHING, F1=states, F2=[1] * 900 + [2] * 97 + [1] * 3) == {}


def test_no_initial_suffix_or_house_number_is_lost():
    names = [*AMERICANS, "RobertJ Smith", "John MillerJr", "MICHAELT JONES", "MaryAnn Smith"]
    assert filled(NAME=names) == {"RobertJ": "Robert J", "MillerJr": "Miller Jr"}
    streets = [f"{number} AVENUE" for number in range(10, 90)] * 3
    assert filled(F1=[*streets, "7AVENUE"]) == {"7AVENUE": "7 AVENUE"}


def test_a_surname_near_a_common_one_is_not_replaced():
    names = [*AMERICANS, *(f"{given} Gibson" for given in faked("en_US", "first_name", 60))]
    assert filled(NAME=[*names, "Mary Gipson", "Paul Traylor", "Chalres Smith"]) == {"Chalres": "Charles"}


def test_a_typo_between_two_words_has_no_replacement():
    assert found(MAKE=["VOLKS"] * 300 + ["VOLVO"] * 200 + ["HONDA"] * 300 + ["VOLKO"]).get("VOLKO", ("", ""))[1] == ""


def test_a_guess_is_still_shown_in_the_reason():
    _, term = profiled(STATUS=["Active"] * 300 + ["Closed"] * 200 + ["Actvie", "Closer"]).terms
    assert (term.suggestion, "near-copy of Closed" in term.reason) == ("", True)


@pytest.mark.slow
def test_rows_with_the_same_postal_code_expose_a_misspelt_town_but_not_another_town():
    towns = faked("de_DE", "city", 60) * 5
    codes = list(range(60)) * 5
    terms = found(F1=[*towns, *["Oberkrumbach"] * 4, "Oberkrumbaxh", towns[0]], F2=[*codes, *[77] * 6])
    assert terms == {"Oberkrumbaxh": ("typo", "Oberkrumbach")}


def test_rows_of_one_person_expose_a_typo_but_not_a_nickname():
    pairs = ["Anne Holloway", "Anne Hollaway", "Robert Hall", "Bob Hall", "Mario Rossi", "Maria Rossi"]
    table = cell_table(NAME=[*pairs, *AMERICANS])
    column = TextColumn(table.columns[0])
    column.role = guess_role(column)

    def likely(groups):
        terms = suspect_terms([column], table, ProfileSettings(), groups)
        return {term.term: term.suggestion for term in terms if term.rank >= 0.5}

    assert likely(None) == {}
    assert likely(np.array([0, 0, 1, 1, 2, 2] + [-1] * len(AMERICANS))) == {"Hollaway": "Holloway"}


@pytest.mark.parametrize(
    "harmless", ['Robert "Scooter" Smith', "Perry (Rick) Miller", "John/Alice Brown", "Ann Lee, DMD", "Tom Mc Cabe"]
)
def test_harmless_variants_rank_below_the_cut(harmless):
    assert found(NAME=[*AMERICANS, "Tom McCabe", harmless, "Ann Lee ???"]).keys() == {"???"}


def test_errors_rank_above_abbreviations_and_letter_case():
    towns = ["BROOKLYN"] * 2000 + ["QUEENS"] * 500 + ["BKLYN", "Brooklyn", "BROOKLUN"]
    assert [term.term for term in profiled(F1=towns).terms] == ["BROOKLUN", "Brooklyn"]


def test_the_long_form_of_a_postal_code_is_no_error():
    codes = [str(10001 + number) for number in range(900)] + ["100192925", "112493609", "606072101", "1375"]
    assert found(ZIP=codes) == {"1375": ("shape", "")}


def test_numbers_that_others_gave_have_no_shape_to_break():
    numbers = [str(7**power)[: 2 + power % 7] + str(power) for power in range(900)]
    others = ["A-1", "1/22", "1 - 2", "2B3", "A1B2", "1.2.3/A", "jan.22", "A 1", "1A", "1-2-3", "A:1", "1 2 3", "A/1"]
    assert found(INVOICE=numbers + others) == {}


def test_a_town_gains_no_accent():
    assert filled(TOWN=["Münster"] * 200 + ["Munster"]) == {}


@pytest.mark.slow
def test_a_name_or_a_rare_word_in_prose_is_not_replaced():
    notes = faked("fr_FR", "sentence", 300) + ["Un espace culturel"] * 30
    assert filled(NOTE=[*notes, "La mission de Blaye", "Un lieu cultuel", "Développment du lieu"]) == {
        "Développment": "Développement"
    }


def test_a_regional_spelling_is_no_typo():
    assert found(NOTE=[*faked("en_US", "sentence", 300), "The behaviour of the organisation"]) == {}
