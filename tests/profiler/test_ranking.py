import pyarrow as pa
import pytest

from migrate.profiler.terms import vocabulary
from tests.support.terms import FAMILY, PEOPLE, faked, found, profiled

RARE_BUT_REAL = ["ANA OKONKWO", "KRZYSZTOF SZCZEPAŃSKI", "NGUYEN VAN AN", "XIAO LI", "MARIO SILVA", "MARY YOUNG"]
RARE_BUT_REAL += ["SR. QUORVAL", "ZELVIA KING", "DRAVIN OSTRELL", "PEDRO WEAVER", "李 明", "ИВАН ПЕТРОВ"]
JUNK = ["USO USSSSS", "TEST", "EXITING NOW", "ALSO EXITING", "NEW"]


@pytest.mark.slow
@pytest.mark.parametrize("heading", ["NAME", "C1"])
@pytest.mark.parametrize("valid", [RARE_BUT_REAL, PEOPLE + RARE_BUT_REAL], ids=["few", "many"])
def test_junk_ranks_above_every_valid_name(heading, valid):
    terms = profiled({"min_rank": 0}, **{heading: valid + JUNK}).terms
    assert {term.term for term in terms if term.rank >= 0.5} == set(JUNK)


@pytest.mark.parametrize(
    ("value", "term", "kind", "suggestion"),
    [
        ("ANA FERRIERA", "FERRIERA", "typo", "FERREIRA"),
        ("ANA CARVLHO", "CARVLHO", "typo", "CARVALHO"),
        ("ana rodrgiuess", "rodrgiuess", "typo", ""),
        ("ana rodrgiues", "rodrgiues", "typo", "rodrigues"),
        ("ANA 0LIVEIRA", "0LIVEIRA", "typo", "OLIVEIRA"),
        ("ANA TEIX EIRA", "TEIX EIRA", "typo", "TEIXEIRA"),
        ("TERESAMARTINS", "TERESAMARTINS", "typo", "TERESA MARTINS"),
        ("JOÃƒO SILVA", "JOÃƒO", "encoding", "JOÃO"),
        ("*ANA SILVA", "*", "marker", ""),
        ("ANA SILVA (VER FICHA)", "(VER FICHA)", "marker", ""),
        ("ANA SILVA NÃO USAR", "NÃO USAR", "marker", ""),
        ("ANA SILVA MOVED AWAY", "MOVED AWAY", "marker", ""),
        ("ANA XKQWZPF", "XKQWZPF", "gibberish", ""),
        ("AZERTY", "AZERTY", "gibberish", ""),
        ("KUNDE TEST 7", "KUNDE TEST 7", "test", ""),
        ("---", "---", "marker", ""),
    ],
)
def test_each_kind_of_junk_in_names(value, term, kind, suggestion):
    assert found(NAME=[*PEOPLE, *RARE_BUT_REAL, value]) == {term: (kind, suggestion)}


@pytest.mark.parametrize(
    ("locale", "phrase"),
    [
        ("en_GB", "Waiting for papers"),
        ("pt_BR", "Falta preencher"),
        ("es_ES", "Pendiente de revisar"),
        ("fr_FR", "Voir ancien dossier"),
        ("de_DE", "Bitte nicht anrufen"),
        ("it_IT", "Ancora da verificare"),
    ],
)
def test_everyday_words_are_no_name_in_six_languages(locale, phrase):
    assert found(F1=[*faked(locale, "name", 500), phrase]) == {phrase: ("nonsense", "")}


def test_a_note_in_an_unknown_language_is_found_by_recurring():
    names = faked("en_US", "first_name", 600), faked("en_US", "last_name", 600)[::-1]
    people = [f"{given} {family}" for given, family in zip(*names, strict=True)]
    noted = [f"{person} AMEFARIKI" for person in people[:6]]
    people += [f"{given} KORWIN-WIELOPOLSKA" for given in names[0][:20]]
    assert found(NAME=people + noted + ["HAKUNA JINALAKE"] * 5).keys() == {"AMEFARIKI", "HAKUNA JINALAKE"}


@pytest.mark.slow
def test_a_near_copy_is_likelier_a_name_among_many_rare_ones():
    def rank(others):
        terms = profiled({"min_rank": 0}, NAME=[*PEOPLE[:400], *others, "ANA ALMEIDAS"]).terms
        return next((term.rank for term in terms if term.term == "ALMEIDAS"), 0)

    assert rank([]) > rank(faked("pt_BR", "name", 200) + faked("gu_IN", "name", 50) + faked("is_IS", "name", 2000))


def test_a_columns_own_kind_of_typo_is_learnt():
    typos = {name[:2] + name[2:].replace(vowel, other, 1) for name in FAMILY[1:] for vowel in "AEI" for other in "OU"}
    typos -= {*FAMILY, *vocabulary.names().weights}
    rare = [name.upper() for name in faked("fi_FI", "name", 300)]
    terms = found(NAME=[*PEOPLE, *rare, *(f"ANA {typo}" for typo in sorted(typos))])
    assert len(typos & terms.keys()) > 0.9 * len(typos) > 15


def test_the_rest_of_the_row_counts():
    given, family = zip(*(person.split() for person in PEOPLE), strict=True)

    def rank(beside):
        terms = profiled({"min_rank": 0}, FIRST=[*given, beside], LAST=[*family, "PENDING"]).terms
        return next((term.rank for term in terms if term.term == "PENDING"), 0)

    assert rank("CLOSING") > rank("MARIA")


@pytest.mark.slow
@pytest.mark.parametrize("locale", ["en_US", "pt_PT", "de_DE"])
def test_clean_columns_are_left_alone(locale):
    kinds = ["name", "company", "street_address", "city", "postcode", "phone_number", "email", "user_name", "job"]
    profile = profiled(**{kind: faked(locale, kind, 1000) for kind in kinds})
    assert len(profile.findings) < 10


def test_categories():
    states = ["Active"] * 300 + ["Closed"] * 200 + ["Pending"] * 3 + ["ACTIVE", "Actvie", "Closer", "?"]
    assert found(STATUS=states) == {
        "ACTIVE": ("variant", "Active"),
        "Actvie": ("typo", "Active"),
        "Closer": ("typo", ""),
        "?": ("marker", ""),
    }


def test_a_rare_country_is_no_typo_among_other_rare_ones():
    assert found(COUNTRY=["Ireland"] * 500 + ["Iceland", "Peru", "Japan", "Kenya"]) == {}


def test_spellings_of_a_title():
    titles = ["DR."] * 200 + ["SRA."] * 200 + ["DOTOR", "DR", "Dr."]
    assert found(TITLE=titles) == dict.fromkeys(["DOTOR", "DR", "Dr."], ("variant", "DR."))


def test_a_foreign_postal_code_is_explained_by_its_country():
    codes = [f"{1000 + n}-{n:03}" for n in range(500)] + ["LS1 4AP", "LS2 7EY", "LS9 8AG", "S/CP"]
    assert found(ZIP=codes, COUNTRY=["PT"] * 500 + ["GB"] * 3 + ["PT"]) == {"S/CP": ("shape", "")}


def test_good_and_bad_terms_ignore_case_and_accents():
    settings = {"good": ["ferriera", "New"], "bad": ["joao silva", "§"]}
    assert found(settings, NAME=[*PEOPLE, "ANA FERRIERA", "NEW", "ANA § SILVA"]) == {
        "JOÃO SILVA": ("listed", ""),
        "§": ("listed", ""),
    }


def test_a_role_can_be_set():
    values = [*PEOPLE, "EXITING NOW"]
    assert found({"roles": {"name": "text"}}, NAME=values) == {}
    assert "EXITING NOW" in found({"roles": {"city": "names"}}, CITY=values)


def test_a_term_keeps_its_context():
    names = [*PEOPLE, "ANA FERRIERA SILVA"]
    (term,) = profiled(ID=range(100, 100 + len(names)), NAME=names, TOWN=["FARO"] * len(names)).terms
    (context,) = term.contexts
    assert (context.row, context.key, context.position) == (1601, "1700", 2)
    assert (context.before, context.after, context.others) == ("ANA ", " SILVA", {"ID": "1700", "TOWN": "FARO"})


def test_a_cell_with_two_terms_is_one_finding():
    profile = profiled(NAME=[*PEOPLE, "TEREAS FERRIERA"])
    assert (len(profile.terms), profile.findings.values, list(profile.findings.terms)) == (2, ["TEREAS FERRIERA"], [0])


@pytest.mark.parametrize("values", [[], [None, None], ["", " "], ["DR.", "SR"], ["X"]])
def test_columns_with_next_to_nothing(values):
    assert found(NAME=pa.array(values, pa.string())) == {}
