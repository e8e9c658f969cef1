import pytest

import migrate
from migrate.layout.code_pages import code_page
from tests.support.members import dds, record
from tests.support.terms import faked, found, profiled

GIVEN, FAMILY = faked("en_US", "first_name", 800), faked("en_US", "last_name", 800, seed=2)
NAMES = list(map(" ".join, zip(GIVEN, FAMILY, strict=True)))


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["en_US", "de_DE", "pt_BR", "fr_FR", "it_IT", "es_ES"])
def test_roles_go_by_values(locale):
    roles = {"name": "names", "last_name": "names", "street_address": "places", "postcode": "codes"}
    roles |= {"country": "places"} | ({} if locale == "fr_FR" else {"company": "companies"})
    columns = {f"F{number}": faked(locale, what, 300) for number, what in enumerate(roles)}
    assert dict(zip(roles, (column.role for column in profiled(**columns).columns), strict=True)) == roles


def test_values_outweigh_a_heading():
    towns = ["Lisboa", "Porto", "Braga", "Coimbra", "Setúbal", "Aveiro", "Viseu", "Guimarães", "Leiria", "Faro"] * 80
    columns = profiled(NAME=towns, COUNTRY_MANAGER=NAMES, CUSTOMER=["NY", "NJ", "AL", "MA"] * 200).columns
    assert [column.role for column in columns] == ["places", "names", "codes"]


def test_institutions_that_are_named_after_people_are_no_people():
    profile = profiled(NAME=[*(f"Bib. Pop. {name}" for name in NAMES), "Bib. Pop. 9 de Julio"])
    assert (profile.columns[0].role, profile.terms) == ("companies", ())


def test_a_street_may_be_named_after_a_school():
    assert profiled(F1=["RUA DA ESCOLA 1", "AV. DO BRASIL 20", "RUA NOVA 3"] * 9).columns[0].role == "places"


def test_a_company_among_people_is_no_nonsense():
    assert found(NAME=[*NAMES, "Northeast Medical Center", "Quick Cleaning Services"]) == {}


@pytest.mark.parametrize("form", ["{0} {1}", "{1} {0}", "{1}, {0}"])
def test_swapped_names_in_a_value(form):
    names = [form.format(*name) for name in zip(GIVEN, FAMILY, strict=True)]
    swapped, either_way = form.format("Johnson", "Jennifer"), form.format("Scott", "Thomas")
    assert found(F1=[*names, swapped, either_way]) == {swapped: ("swapped", "")}


def test_swapped_columns_mark_only_their_row_and_stay_out_of_the_review():
    terms = profiled(F1=["Johnson", *GIVEN], F2=["Jennifer", *FAMILY]).terms
    assert [(term.term, term.kind, list(term.rows), term.decidable) for term in terms] == [
        ("Johnson", "swapped", [0], False),
        ("Jennifer", "swapped", [0], False),
    ]


@pytest.mark.parametrize(
    ("valid", "placeholder"),
    [
        (NAMES, "REFUSED"),
        (FAMILY, "HOMEOWNER"),
        (faked("en_US", "job", 800), "Refused"),
        (faked("pt_BR", "city", 800), "NÃO INFORMADO"),
        ([str(2125550000 + 37 * number) for number in range(800)], "0000000000"),
        ([f"212-555-{number:04}" for number in range(800)], "111-111-1111"),
        (["NY", "NJ", "CT", "PA"] * 200, "99"),
        (["Married", "Single", "Divorced"] * 200, "REFUSED"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_placeholder_is_found_however_common(valid, placeholder):
    assert found(F1=[*valid, *[placeholder] * 300]) == {placeholder: ("marker", "")}


@pytest.mark.parametrize(
    "values",
    [
        [str(number) for number in range(10_000, 23_000)],
        [f"{number:07}" for number in range(500)] + ["0000000"] * 200,
        [f"{number}.50" for number in range(100, 600)] + ["999.99"] * 200,
        [str(number) for number in range(100)] * 5,
        ["Full", "Partial", "None"] * 100,
    ],
    ids=["serial numbers", "padded amounts", "prices", "small numbers", "categories"],
)
def test_ordinary_values_are_no_placeholders(values):
    assert found(F1=values) == {}


@pytest.mark.parametrize(
    ("locale", "text", "typo", "meant"),
    [
        ("en_US", "Waiting for the replacment", "replacment", "replacement"),
        ("en_US", "Customer did not recieve it", "recieve", "receive"),
        ("de_DE", "Die Rechnnug fehlt", "Rechnnug", "Rechnung"),
        ("fr_FR", "Le remboursment est fait", "remboursment", "remboursement"),
    ],
)
def test_a_misspelt_everyday_word_needs_no_right_one_beside_it(locale, text, typo, meant):
    assert found(NOTE=[*faked(locale, "sentence", 300), text]) == {typo: ("typo", meant)}


@pytest.mark.parametrize(
    ("right", "read", "words"),
    [
        (273, 37, ["Rücksitz", "Gehäuse", "groß", "Öltank"]),
        (297, 37, ["Société", "Générale", "Hélène", "François"]),
        (284, 500, ["MUÑOZ", "IBAÑEZ", "PEÑA"]),
        (277, 37, ["SØREN", "JØRGEN", "KJÆR"]),
        (1025, 37, ["Иван", "Петров", "Москва"]),
    ],
)
def test_text_in_the_wrong_ccsid(tmp_path, right, read, words):
    (tmp_path / "T.pf").write_text("\n".join([record(), dds("TEXT", 12)]))
    (tmp_path / "t.dat").write_bytes(b"".join(code_page(right).encode(word.ljust(12)) for word in words * 20))

    def terms(ccsid):
        return migrate.profile(tmp_path / "t.dat", tmp_path / str(ccsid), layout=tmp_path / "T.pf", ccsid=ccsid).terms

    wrong = terms(read)
    assert [term.kind for term in wrong] == ["encoding"] * len(words)
    assert all(f"CCSID {right}" in term.reason for term in wrong)
    assert {term.suggestion for term in wrong} - {""} <= set(words)
    assert terms(right) == ()


def test_a_wrong_ccsid_is_found_in_an_export_too():
    assert found(F1=["M}nchen", "Berlin", "Hamburg"] * 9) == {"M}nchen": ("encoding", "München")}


def test_signs_that_are_meant_are_no_wrong_ccsid():
    texts = ["Paid [cash]", "C:\\temp\\data", "Call #4", "Thanks!", "ana@example.org", "Żółć", "US$5", "{name}"]
    assert "encoding" not in {kind for kind, _ in found(F1=texts * 9).values()}
