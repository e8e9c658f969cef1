import csv
import io
import random
from collections import Counter
from textwrap import dedent

import pyarrow as pa
import pytest

from migrate.profiler.duplicates.addresses import address
from migrate.profiler.duplicates.details import date_digits, phone
from migrate.profiler.duplicates.names import company_name, full_name
from migrate.profiler.duplicates.search import find_duplicates
from migrate.profiler.table import read_table
from migrate.sources.open import open_argument
from tests.support.jobs import read_csv

GIVEN = [
    "JAMES",
    "MARY",
    "JOHN",
    "LINDA",
    "DAVID",
    "SUSAN",
    "PAUL",
    "KAREN",
    "MARK",
    "NANCY",
    "PETER",
    "HELEN",
    "GEORGE",
    "LAURA",
    "BRIAN",
    "EMMA",
    "KEVIN",
    "ALICE",
]
SURNAMES = "SMITH JONES BROWN MILLER DAVIS WILSON MOORE TAYLOR CLARK LEWIS HALL HILL".split()  # noqa: SIM905
HEADINGS = ["ID", "XF01", "XF02", "XF03", "XF04", "XF05", "XF06", "XF07"]


def search(headings, rows):
    columns = [pa.array([row[place] for row in rows], pa.string()) for place in range(len(headings))]
    return find_duplicates(read_table(open_argument(pa.table(columns, headings))), headings[:1])


def search_text(text):
    headings, *rows = csv.reader(io.StringIO(dedent(text).strip()))
    return search(headings, rows)


def keys(found):
    return [[member.key for member in group] for group in found.groups]


def strangers(count):
    chance = random.Random(count)
    return [
        [
            str(1000 + number),
            f"{chance.choice(GIVEN)} {chance.choice(SURNAMES)}",
            f"{chance.randint(1, 900)} {chance.choice(SURNAMES)} STREET",
            chance.choice(["LEEDS", "DERBY", "BRISTOL", "OXFORD"]),
            str(chance.randint(10_000, 99_999)),
            f"{chance.randint(1935, 1999)}{chance.randint(1, 12):02}{chance.randint(1, 28):02}",
            str(chance.randrange(10**8, 10**9)),
            f"{chance.randint(200, 999)}-{chance.randint(200, 999)}-{chance.randint(1000, 9999)}",
        ]
        for number in range(count)
    ]


# Two rows each: name, street, birth, tax number. Rows with one street also share town, postal code and telephone.
ONE = {
    "typo": ("ODILE VARNEY|5 ELM ROAD|19700102|", "ODILE VRANEY|5 ELM RD|19700102|"),
    "nickname": ("MR WILLIAM ORTON|6 ASH LANE|19510304|", "Orton, Bill|6 ASH LANE|19510304|"),
    "swapped": ("IGOR PELLETT|7 OAK ROAD|19620506|", "PELLETT IGOR|7 OAK ROAD|0|"),
    "moved": ("NORA QUILL|8 FIR ROAD|19830708|501234567", "NORA QUILL|91 YEW LANE|19830708|501234567"),
    "married": ("VERA STROUD|9 BAY ROAD|19740910|502345678", "VERA TILNEY|9 BAY ROAD|19740910|502345678"),
    "accents": ("JOSÉ DA FONSECA|RUA DO POÇO, 3|19551112|", "Dr. Jose Fonseca|R. Poco 3|19551112|"),
    "company": ("ZENITH TOOLS LTD|2 KILN ROAD|0|", "Zenith Tools, Limited|2 KILN RD|0|"),
}
TWO = {
    "spouses": ("OWEN ABNEY|11 IVY ROAD|19600101|", "RUTH ABNEY|11 IVY ROAD|19620607|"),
    "spouses without births": ("HUGH BOYLE|12 RYE ROAD|0|", "IRIS BOYLE|12 RYE ROAD|0|"),
    "one initial": ("MR J CRANE|13 FEN ROAD|0|", "MRS J CRANE|13 FEN ROAD|0|"),
    "father and son": ("CARL DUNNE|14 DAM ROAD|19500203|", "CARL DUNNE|14 DAM ROAD|19790811|"),
    "junior": ("EARL FROST SR|15 GUM ROAD|0|", "EARL FROST JR|15 GUM ROAD|0|"),
    "twins": ("LUCY GRAVES|16 HAY ROAD|19900405|603456781", "ROSE GRAVES|16 HAY ROAD|19900405|603456782"),
    "brother and sister": ("DANIEL IRWIN|17 KEY ROAD|0|", "DANIELA IRWIN|17 KEY ROAD|0|"),
    "sisters": ("MARIA INES LOBO|18 LEA ROAD|0|", "MARIA RITA LOBO|18 LEA ROAD|0|"),
    "namesakes": ("XAVIER NYQUIST|19 MEW ROAD|19450506|", "XAVIER NYQUIST|73 NOOK LANE|19810912|"),
    "namesakes without births": ("YVES OKAFOR|20 ORB ROAD|0|", "YVES OKAFOR|74 PIT LANE|0|"),
    "branches": ("QUORVAL BANK PLC|21 RIM ROAD|0|", "QUORVAL BANK PLC|75 SKY LANE|0|"),
    "placeholders": ("UNKNOWN|N/A|0|000000000", "UNKNOWN|N/A|0|000000000"),
}


def planted(cases):
    for case, lines in cases.items():
        for number, (name, street, birth, tax) in enumerate(line.split("|") for line in lines):
            home = random.Random(street[:3] if street[0].isdigit() else case)
            postcode, line = (
                str(home.randint(10_000, 99_999)),
                f"555-{home.randint(200, 999)}-{home.randint(1000, 9999)}",
            )
            yield [f"{case} {number}", name, street, "LEEDS", postcode, birth, tax, "" if street == "N/A" else line]


@pytest.fixture(scope="module")
def people():
    return [*strangers(600), *planted(ONE), *planted(TWO)]


@pytest.mark.slow
def test_one_person_is_grouped_and_relatives_and_namesakes_are_not(people):
    assert keys(search(HEADINGS, people)) == [[f"{case} 0", f"{case} 1"] for case in ONE]


@pytest.mark.slow
def test_cryptic_columns_are_known_by_their_values(people):
    meanings = "full name", "street", "town", "postal code", "date of birth", "identifier", "telephone"

    assert search(HEADINGS, people).compared == dict(zip(HEADINGS[1:], meanings, strict=True))


@pytest.mark.slow
def test_the_same_rows_give_the_same_groups_and_probabilities(people):
    assert search(HEADINGS, people) == search(HEADINGS, people)


@pytest.mark.slow
def test_a_table_of_households_has_no_duplicates():
    rows = strangers(300)
    others = strangers(301)
    for row, other in zip(list(rows), others, strict=False):
        given = GIVEN[GIVEN.index(row[1].split()[0]) - 1]
        rows.append([f"{row[0]}0", f"{given} {row[1].split()[1]}", *row[2:5], *other[5:7], row[7]])

    assert search(HEADINGS, rows).groups == ()


@pytest.mark.slow
def test_an_initial_does_not_join_two_relatives():
    found = search_text("""
        ID,NAME,ADDRESS,PHONE
        1,John Varney,5 Elm Road,0113 496 0123
        2,J. Varney,5 Elm Road,0113 496 0123
        3,Judith Varney,5 Elm Road,0113 496 0123
    """)

    assert keys(found) in ([["1", "2"]], [["2", "3"]])


@pytest.mark.slow
def test_a_name_and_a_birth_in_parts():
    found = search_text("""
        ID,VORNAME,NACHNAME,GEBJAHR,GEBMON,GEBTAG
        1,Jürgen,Krämer,1961,3,14
        2,Heike,Vogel,1975,11,30
        3,JURGEN,KRAMER,1961,03,14
    """)

    assert keys(found) == [["1", "3"]]


def test_companies_may_have_a_name_alone():
    found = search_text("ID,COMPANY\n1,Acme Tools Inc.\n2,Borel Services\n3,ACME TOOLS\n4,Acme Foods Inc.")

    assert keys(found) == [["1", "3"]]


@pytest.mark.parametrize(
    ("text", "obstacle"),
    [
        ("ID,NAME,ADDRESS", "no column holds the names"),
        ("ID,AMOUNT\n1,10.50\n2,10.50", "no column holds the names"),
        ("ID,NAME\n1,Mary Smith\n2,Mary Smith", "no column tells namesakes apart"),
        ("ID,NAME,ADDRESS\n1,Mary Smith,5 Elm Road", ""),
        ("ID,NAME,ADDRESS\n1,Mary Smith,5 Elm Road\n2,,\n3,?,-", ""),
        ("ID,NAME,ADDRESS\n1,Mary Smith,5 Elm Road\n2,Paul Jones,9 Oak Lane", ""),
    ],
)
def test_too_little_to_go_by_gives_no_groups(text, obstacle):
    found = search_text(text)

    assert found.groups == ()
    assert found.obstacle.startswith(obstacle) and bool(found.obstacle) == bool(obstacle)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [2, 60])
def test_a_table_of_one_person(rows):
    found = search(HEADINGS, [[str(number), *strangers(1)[0][1:]] for number in range(rows)])

    assert [len(group) for group in found.groups] == [rows]


@pytest.mark.slow
def test_odd_values_break_nothing():
    chance = random.Random(1)
    odd = [
        None,
        "",
        " ",
        "'",
        "²",
        "٣٤",
        "李 明",
        "\0",
        "SR",
        "JR, ",
        "()",
        "9" * 5000,
        "A " * 300,
        "1-1-1",
        "APT",
        "DE LA",
    ]
    rows = [
        [row[0], *(chance.choice(odd) if chance.random() < 0.15 else cell for cell in row[1:])]
        for row in strangers(300)
    ]
    rows += planted({"typo": ONE["typo"]})

    assert ["typo 0", "typo 1"] in keys(search(HEADINGS, rows))


@pytest.mark.parametrize(
    ("plain", "one", "other"),
    [
        (lambda text: address("", text)[:2], "1834 N. Lawndale Avenue, Apt 4", "1834 LAWNDALE"),
        (lambda text: address("", text)[:2], "Hauptstraße 12", "HAUPTSTR. 12"),
        (lambda text: address("", text)[:2], "12 West Fifth Street", "12 W 5th St"),
        (lambda text: full_name(text, False), "Dr. Ann O'Neil, PhD", "ONEIL, ANN"),
        (company_name, "The Smith & Sons Mfg. Co.", "SMITH AND SONS MANUFACTURING"),
        (phone, "+44 (113) 496-0123 ext. 7", "0113 4960123"),
        (lambda text: date_digits(text, "CYYMMDD"), "610314", "14-Mar-1961"),
    ],
)
def test_spellings_that_make_no_difference(plain, one, other):
    assert plain(one) and plain(one) == plain(other)


@pytest.mark.slow
def test_childcare_sites(shared):
    folder = shared / "corpus/duplicates/childcare"
    truth = {line["ID"]: line["GROUP"] for line in read_csv(folder / "groups.csv")}
    found = keys(find_duplicates(read_table(open_argument(folder / "sites.csv")), ["ID"]))

    def pairs(sizes):
        return sum(size * (size - 1) // 2 for size in sizes)

    right = sum(pairs(Counter(truth[key] for key in group).values()) for group in found)
    assert 2 * right / (pairs(map(len, found)) + pairs(Counter(truth.values()).values())) > 0.94
