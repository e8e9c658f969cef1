import json
import re

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from migrate import MigrateError
from migrate.compiler.expressions.special_forms.catalog import REGISTRY
from tests.support.pages import ROOT

MANUAL = (ROOT / "docs/cleaning.md").read_text(encoding="utf-8")
NAMES = [
    [cell.strip() for cell in line.split("|")[1:-1]]
    for line in re.search(r"^\| Name .*?\n.*?\n(.*?)\n\n", MANUAL, re.MULTILINE | re.DOTALL)[1].splitlines()
]


def outcome(name, values, *options):
    function = REGISTRY[name]
    options = [
        *options,
        *(1 if option == "surnames" else "" for option in list(function.parameters)[1 + len(options) :]),
    ]
    columns = (pa.array(option if isinstance(option, list) else [option] * len(values)) for option in options)
    return function.apply(pa.array(["", *values], pa.string())[1:], *columns)


def call(name, value, *options):
    result = outcome(name, [value], *options)
    assert result.failures is None or result.failures.to_pylist() == [None]
    return result.values[0].as_py()


@pytest.mark.parametrize("line", NAMES, ids=lambda line: line[0])
def test_the_manuals_names(line):
    assert [call(name, line[0]) for name in ("title", "given_names", "surname", "proper_case")] == line[1:]


@pytest.mark.parametrize(
    ("name", "options", "parts"),
    [
        ("PROF.DR.SILVA", [""], ("PROF DR", "", "SILVA")),
        ("DR ª ANA SÁ", [""], ("DRA", "ANA", "SÁ")),
        ("MR & MRS SMITH", [""], ("MR & MRS", "", "SMITH")),
        ("DR. ENG", [""], ("DR", "", "ENG")),
        ("DON SMITH", [""], ("", "DON", "SMITH")),
        ("DON JUAN PÉREZ", ["es"], ("DON", "JUAN", "PÉREZ")),
        ("M. DUPONT", [""], ("", "M.", "DUPONT")),
        ("M. DUPONT", ["FR"], ("M", "", "DUPONT")),
        ("BEN SMITH", [""], ("", "BEN", "SMITH")),
        ("THANH DO", [""], ("", "THANH", "DO")),
        ("SR. DE SOUSA", [""], ("SR", "", "DE SOUSA")),
        ("Ute van der Berg", [""], ("", "Ute", "van der Berg")),
        ("JOHN KING, JR.", [""], ("", "JOHN", "KING, JR.")),
        ("JOHN SMITH, DDS", [""], ("", "JOHN", "SMITH, DDS")),
        ("John Smith D.M.D.", [""], ("", "John", "Smith D.M.D.")),
        ("DR. ANN B. LEE, JR., M.D., FACOG", [""], ("DR", "ANN B.", "LEE, JR., M.D., FACOG")),
        ("ANN LEE, MD,PHD", [""], ("", "ANN", "LEE, MD,PHD")),
        ("JOHN SMITH, DO", [""], ("", "JOHN", "SMITH, DO")),
        ("JOHN SMITH JR, MBA", [""], ("", "JOHN", "SMITH JR, MBA")),
        ("SMITH, JOHN, DDS", [""], ("", "JOHN", "SMITH, DDS")),
        ("SMITH, JOHN JR", [""], ("", "JOHN", "SMITH, JR")),
        ("SMITH, JR., JOHN", [""], ("", "JOHN", "SMITH, JR.")),
        ("SMITH JR, JOHN", [""], ("", "JOHN", "SMITH JR")),
        ("SMITH, JD", [""], ("", "JD", "SMITH")),
        ("DE LA CRUZ, MA", [""], ("", "MA", "DE LA CRUZ")),
        ("GARCÍA LÓPEZ, M.A.", ["es", 2], ("", "M.A.", "GARCÍA LÓPEZ")),
        ("GARCÍA LÓPEZ, JUAN V", [""], ("", "JUAN V", "GARCÍA LÓPEZ")),
        ("PAUL MBA", [""], ("", "PAUL", "MBA")),
        ("JOSÉ ORTEGA Y GASSET", [""], ("", "JOSÉ", "ORTEGA Y GASSET")),
        ("ANA MARÍA DE LA CRUZ VEGA", ["es", 2], ("", "ANA MARÍA", "DE LA CRUZ VEGA")),
        ("ANA VEGA", ["es", 2], ("", "ANA", "VEGA")),
        ("ANA M. VEGA", ["es", 2], ("", "ANA M.", "VEGA")),
        (" ", [""], ("", "", "")),
        (None, [""], (None, None, None)),
    ],
)
def test_splitting(name, options, parts):
    assert (
        call("title", name, options[0]),
        call("given_names", name, *options),
        call("surname", name, *options),
    ) == parts


def test_degrees_keep_their_capitals():
    names = {"JOHN SMITH, DDS", "ANN LEE JR, PH.D.", "JOHN SMITH, DO", "MD RAHMAN"}
    assert {call("proper_case", name) for name in names} == {
        "John Smith, DDS",
        "Ann Lee Jr, Ph.D.",
        "John Smith, DO",
        "Md Rahman",
    }


WORDS = [
    "DR.",
    "SR",
    "ENG",
    "DE",
    "LA",
    "Y",
    "E",
    "JR",
    "ANA",
    "SÁ,",
    "BEN",
    "D.",
    "&",
    "MED.",
    "KING",
    "DDS",
    "MA",
    "",
]


@pytest.mark.slow
@given(
    st.lists(st.lists(st.sampled_from(WORDS), max_size=7).map(" ".join), min_size=1),
    st.sampled_from(["", "pt"]),
    st.integers(1, 3),
)
def test_no_word_is_lost_and_rows_do_not_touch_each_other(names, language, surnames):
    titles = outcome("title_as_typed", names, language).values.to_pylist()
    givens, lasts = (outcome(part, names, language, surnames).values.to_pylist() for part in ("given_names", "surname"))
    for name, *parts in zip(names, titles, givens, lasts, strict=True):
        assert sorted(" ".join(parts).replace(",", "").split()) == sorted(name.replace(",", "").split())
    assert lasts[-1] == call("surname", names[-1], language, surnames)


def test_the_language_may_come_from_a_column():
    result = outcome("title", ["D. ANA SÁ"] * 4, ["pt", "", "xx", "es"])
    assert result.values.to_pylist() == ["D", "", None, "DON"]
    assert result.failures[2].as_py().startswith("cannot take language 'xx'")


def test_many_spellings_of_one_title():
    typed = ["DRA", "Dra.", "DRª", "Dr.ª", "DOUTORA", "dotora", "D.R.A.", " Doctora "]
    assert set(outcome("standard_title", typed).values.to_pylist()) == {"DRA"}
    assert call("standard_title", "Almirante") == "Almirante"


@pytest.mark.parametrize(
    "cased", ["dos Velmares", "Al Green", "Thanh Do", "Rui d'Eça", "O'Brien's Pub 12B", "İpek Ünal", "Sig.ra Weiß"]
)
def test_proper_case(cased):
    assert call("proper_case", "ß".join(part.upper() for part in cased.split("ß"))) == cased


def test_proper_case_trusts_mixed_case():
    assert call("proper_case", "IAN MacLeod") == "Ian MacLeod"


@pytest.mark.parametrize(
    ("typed", "language", "cased"),
    [
        ("LOUIS xiv MCKAY mc Mc XI VIV x", "", "Louis XIV McKay Mc Mc Xi Viv X"),
        ("IRMAK ismail", "tr", "Irmak İsmail"),
        ("ALI KILIÇ", "tr", "Alı Kılıç"),
        ("eBay iNES de SÁ", "", "eBay iNES de Sá"),
    ],
)
def test_words_of_plain_letters_have_their_exceptions_too(typed, language, cased):
    assert call("proper_case", typed, language) == cased


def test_a_column_is_split_anew_for_other_options_and_other_columns():
    surname, names = REGISTRY["surname"].apply, pa.array(["ANA CRUZ VEGA"])
    language, one, two = pa.array(["es"]), pa.array([1]), pa.array([2])
    calls = [(names, one), (names, two), (pa.array(["RUI SÁ"]), two), (names, one)]
    found = [surname(column, language, count).values[0].as_py() for column, count in calls]
    assert found == ["VEGA", "CRUZ VEGA", "SÁ", "VEGA"]


def test_transliteration():
    result = outcome("transliterate", ["ÆRØ  Жанна", "plain", None, "JOS\ufffd", "Mu\u0308ller"], "de")
    assert result.values.to_pylist() == ["AERO  Zhanna", "plain", None, None, "Mueller"]
    assert [bool(reason) for reason in result.failures.to_pylist()] == [False, False, False, True, False]
    assert result.events.null_count == 3


@pytest.mark.parametrize(
    ("code", "country", "written"),
    [
        ("1000 001", "prt", "1000-001"),
        ("e16an", "UK", "E1 6AN"),
        ("D-10115", "DE", "10115"),
        ("021341234", "US", "02134-1234"),
        ("02134", "USA", "02134"),
        ("1234ab", "NL", "1234 AB"),
        ("k1a0b1", "CA", "K1A 0B1"),
        ("0150", "NOR", "0150"),
        ("", "PT", ""),
        (None, "PT", None),
    ],
)
def test_postal_codes(code, country, written):
    assert call("postal_code", code, country) == written


def test_postal_codes_that_do_not_fit_or_cannot_be_checked():
    result = outcome("postal_code", ["1000", "X 12", "8013", "1000001"], ["PT", "NAM", "ES", None])
    assert result.failures.to_pylist() == ["is not a postal code of PT", None, "is not a postal code of ES", None]
    assert [result.values[row].as_py() for row in (1, 3)] == ["X 12", "1000001"]
    assert result.events.null_count == 2


MAPPING = """
    sources: {T: {file: T.csv, key: ID}, REVIEW: {file: REVIEW.csv}}
    target: {protocol: protocol.yaml, file: load.txt}
    max_rejects: 100%
    from: T
    records: [{record: R, fields: {NAME: "reviewed(NAME, REVIEW)"}}]
"""
PROTOCOL = "encoding: utf-8\nrecords: {R: {NAME: char(30)}}"
HEADER = "column,term,decision,replacement,match\n"


def test_an_option_by_name(job):
    mapping = MAPPING.replace("reviewed(NAME, REVIEW)", "transliterate(NAME, keep := 'Ç')")
    assert job.run(mapping, PROTOCOL, T={"ID": [1], "NAME": ["GONÇALVES SÁ"]}, REVIEW=HEADER)
    assert job.lines() == ["GONÇALVES SA"]


def test_an_empty_review_changes_nothing(job):
    assert job.run(MAPPING, PROTOCOL, T={"ID": [1], "NAME": ["TEST"]}, REVIEW=HEADER)
    assert job.lines() == ["TEST"]


def test_decisions_are_applied_and_counted(job):
    review = """NAME,SLIVA,Replace,SILVA,
        NAME,SILVA,replace,NEVER TWICE,whole value
        name, NEW, reject,, whole value
        NAME,TEST,reject,,anywhere
        NAME,TEST VALLEY,keep,,
        ,DUP,replace,,
        NAME,*,replace,,
        NAME,DR,replace,DR.,
        CITY,ANA,reject,,
        NAME,RUI,,,
    """
    cleaned = {
        "ANA SLIVA": "ANA SILVA",
        "SLIVA": "SILVA",
        "RUI SLIVAS": "RUI SLIVAS",
        "NEW": None,
        "JOHN NEW": "JOHN NEW",
        "ANA TEST": None,
        "ANA TESTA": "ANA TESTA",
        "TEST VALLEY": "TEST VALLEY",
        "ANA (DUP) SÁ": "ANA SÁ",
        "*ANA - DUP": "ANA",
        "DR ANA": "DR. ANA",
        "DR. RUI": "DR. RUI",
    }
    rows = {"ID": list(range(len(cleaned))), "NAME": list(cleaned)}
    assert job.run(MAPPING, PROTOCOL, T=rows, REVIEW=HEADER + re.sub(r"\n +", "\n", review))
    assert job.lines() == [name for name in cleaned.values() if name]
    assert [line["value"] for line in job.rejects()] == ["NEW", "ANA TEST"]
    events = json.loads((job.out / "run.json").read_text(encoding="utf-8"))["events"]
    assert {event["event"]: event["count"] for event in events} == {
        "SLIVA replaced by SILVA": 2,
        "DUP removed": 1,
        "* removed; DUP removed": 1,
        "DR replaced by DR.": 1,
    }


def test_mistakes_in_a_review_stop_the_run(job):
    review = "NAME,A,rejct,,\nNAME,B,keep,,\nNAME,B,reject,,\nNAME,C,,SEA,\nNAME,,keep,,\nNAME,D,keep,,start\n"
    assert not job.run(MAPPING, PROTOCOL, T={"ID": [1], "NAME": ["A"]}, REVIEW=HEADER + review)
    for said in ("Did you mean reject?", "decides otherwise", "but no decision", "but no term", "Write whole value"):
        assert said in (job.out / "run.json").read_text(encoding="utf-8")


def test_a_typo_is_not_taken_out_for_want_of_a_replacement():
    reviewed = REGISTRY["reviewed"]
    line = {"column": "A", "term": "GIPSON", "decision": "replace", "replacement": "", "suggestion": "", "kind": "typo"}

    def applied(**cells):
        decisions = reviewed.prepare(pa.Table.from_pylist([line | cells]))
        return reviewed.apply(pa.array(["ANN GIPSON"]), decisions, column="A").values.to_pylist()

    with pytest.raises(MigrateError, match="would be lost"):
        applied()
    assert (applied(replacement="GIBSON"), applied(kind="")) == (["ANN GIBSON"], ["ANN"])


@pytest.mark.slow
def test_thousands_of_decisions():
    terms = [f"TERM{number}Ç" for number in range(20_000)]
    review = pa.table({"column": ["A"] * len(terms), "term": terms, "decision": ["reject"] * len(terms)})
    reviewed = REGISTRY["reviewed"]
    result = reviewed.apply(pa.array(["X TERM19999Ç", "TERM5", None]), reviewed.prepare(review), column="A")
    assert [bool(reason) for reason in result.failures.to_pylist()] == [True, False, False]
