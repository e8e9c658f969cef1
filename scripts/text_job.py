"""A job that is heavy in text rules: made-up customers whose names, addresses, phones and e-mail are cleaned.

Words are drawn as real ones occur: a few very often, and a long tail of rare ones. `copy.yaml` delivers the same
columns with no rule, to compare with.
"""

import random
from importlib import import_module
from itertools import accumulate

# By the source's code: Faker's locale, the ISO code, the forms of a postal code, and kinds of street.
COUNTRIES = {
    "POR": ("pt_PT", "PT", ["1###-###", "4######"], ["RUA {} {}", "AV. {} {}", "R. DE {} {}", "PRAÇA {} {}"]),
    "SPA": ("es_ES", "ES", ["28###", "E-41###"], ["CALLE {} {}", "C/ DE LA {} {}", "AVDA. {} {}"]),
    "GER": ("de_DE", "DE", ["#####", "D-#####"], ["{}STR. {}", "{}WEG {}", "AN DER {} {}"]),
    "FRA": ("fr_FR", "FR", ["#####", "## ###"], ["{1} RUE {0}", "{1} AV. DE {0}", "{1}, BD {0}"]),
    "GBR": ("en_GB", "GB", ["SW# #AA", "m##bc"], ["{1} {0} ROAD", "{1} {0} ST.", "{1}  {0} LANE"]),
    "USA": ("en_US", "US", ["#####", "#####-####"], ["{1} {0} AVE", "{1} N {0} ST.", "{1} {0} BLVD"]),
}
TITLES = ["", "", "", "", "", "", "DR. ", "DRA ", "MR ", "MRS. ", "PROF. DR. ", "ENG. ", "SR.", "DOUTOR "]
PARTICLES = ["", "", "", "", "", "", "", "DE ", "DA ", "DOS ", "VON ", "DE LA ", "O'", "MC"]
SUFFIXES = [""] * 30 + [" JR", " III", ", MD"]
PHONES = ["+## ### ### ###", "(###) ###-####", "00## #########", "###.###.####", "#########", "### ## ## ## EXT ##", ""]
DOMAINS = ["EXAMPLE.COM", "Example.org", "mail.example.net", "post.example"]

COLUMNS = {"NAME": 70, "STREET": 50, "CITY": 30, "ZIP": 10, "COUNTRY": 3, "PHONE": 20, "MOBILE": 20, "EMAIL": 60}
RULES = {
    "TITLE": (12, "title(NAME)"),
    "GIVEN": (50, "proper_case(given_names(NAME))"),
    "SURNAME": (40, "proper_case(surname(NAME))"),
    "SORT_NAME": (70, "upper(strip_accents(surname(NAME) || ', ' || given_names(NAME)))"),
    "ASCII_NAME": (70, "transliterate(NAME)"),
    "STREET": (60, r"proper_case(replace(regexp_replace(STREET, '^AV(DA)?\.', 'AVENIDA'), 'STR.', 'STRASSE'))"),
    "HOUSE": (6, "regexp_extract(STREET, '[0-9]+[A-Z]?')"),
    "CITY": (30, "proper_case(trim(CITY))"),
    "POSTCODE": (10, "postal_code(ZIP, lookup(COUNTRIES.ISO, COUNTRY))"),
    "COUNTRY": (2, "lookup(COUNTRIES.ISO, COUNTRY)"),
    "PHONE": (16, "regexp_replace(regexp_replace(split_part(PHONE, 'EXT', 1), '[^0-9+]', '', 'g'), '^00', '+')"),
    "EXTENSION": (4, "trim(split_part(PHONE, 'EXT', 2))"),
    "MOBILE": (16, "regexp_replace(MOBILE, '[^0-9+]', '', 'g')"),
    "EMAIL": (60, r"case when regexp_full_match(trim(EMAIL), '[^@ ]+@[^@ ]+\.\w+') then lower(trim(EMAIL)) end"),
    "DOMAIN": (20, "lower(split_part(EMAIL, '@', 2))"),
    "LABEL": (90, r"concat_ws(', ', regexp_replace(STREET, '\s+', ' ', 'g'), upper(trim(CITY)))"),
}


def words(chance, common, rare):
    """Draws from the common words and from so many rare ones, each made of the halves of two common ones."""
    common = sorted({word.upper() for word in common if len(word) < 14 and max(word.upper()) <= "ÿ"})
    chance.shuffle(common)
    halves = zip(chance.choices(common, k=rare), chance.choices(common, k=rare), strict=True)
    pool = common + [first[:4] + second[-4:] for first, second in halves]
    weights = list(accumulate(1 / rank for rank in range(10, len(pool) + 10)))
    return lambda: chance.choices(pool, cum_weights=weights)[0]


def customers(chance, country, count):
    locale, _, postal_codes, streets = COUNTRIES[country]
    provider = import_module(f"faker.providers.person.{locale}").Provider
    given, surname = words(chance, provider.first_names, 2_000), words(chance, provider.last_names, 30_000)
    city, pick = words(chance, provider.last_names, 3_000), chance.choice

    def digits(forms):
        return "".join(pick("0123456789") if each == "#" else each for each in pick(forms))

    for _ in range(count):
        first, last = given(), pick(PARTICLES) + surname()
        middle = pick(["", "", given() + " ", surname() + " ", given()[0] + ". "])
        name = f"{last}, {first}" if chance.random() < 0.05 else f"{pick(TITLES)}{first} {middle}{last}{pick(SUFFIXES)}"
        street = pick(streets).format(surname(), f"{chance.randint(1, 300)}{pick(['', '', '', 'B'])}")
        postal_code = digits(postal_codes) if chance.random() < 0.99 else "UNKNOWN"
        email = pick(["", "NONE", *[f"{first}.{last}{digits(['', '##'])}@{pick(DOMAINS)}".replace(" ", "")] * 6])
        town = pick(["", "", " ", "ST. ", "SAN "]) + city()
        yield (
            pick([name, name, name.title()]),
            street,
            town,
            postal_code,
            country,
            digits(PHONES),
            digits(PHONES),
            email,
        )


def write_mapping(folder, name, rules):
    types = "".join(f"\n    {field}: char({width})" for field, (width, _) in rules.items())
    fields = "".join(f"\n      {field}: |-\n        {rule}" for field, (_, rule) in rules.items())
    (folder / f"{name}-protocol.yaml").write_text(f"encoding: latin-1\nrecords:\n  ROW:\n    ID: digits(9){types}\n")
    lookups = "  COUNTRIES: {file: countries.csv, key: [LEGACY]}\n" * (rules is RULES)
    (folder / f"{name}.yaml").write_text(
        f"sources:\n  CUSTOMER: {{file: CUSTOMER.dat, layout: CUSTOMER.yaml}}\n{lookups}"
        f"target: {{protocol: {name}-protocol.yaml, file: customers.txt}}\n"
        f"max_rejects: 5%\nfrom: CUSTOMER\nrecords:\n  - record: ROW\n    fields:\n      ID: ID{fields}\n"
    )
    return folder / f"{name}.yaml"


def text_job(folder, rows):
    """Returns the mapping that cleans, and the one that copies."""
    chance = random.Random(1)
    made = [row for country in COUNTRIES for row in customers(chance, country, -(-rows // len(COUNTRIES)))][:rows]
    lines = [
        f"{number:09}" + "".join(value.ljust(width)[:width] for value, width in zip(row, COLUMNS.values(), strict=True))
        for number, row in zip(chance.sample(range(1, rows + 1), rows), made, strict=True)
    ]
    chance.shuffle(lines)
    folder.mkdir(parents=True)
    (folder / "CUSTOMER.dat").write_bytes("".join(lines).encode("cp037"))
    columns = "".join(f"\n  {name}: char({width})" for name, width in COLUMNS.items())
    (folder / "CUSTOMER.yaml").write_text(f"name: CUSTOMER\nccsid: 37\nkey: [ID]\nfields:\n  ID: zoned(9){columns}\n")
    codes = "".join(f"{code},{iso}\n" for code, (_, iso, *_) in COUNTRIES.items())
    (folder / "countries.csv").write_text(f"LEGACY,ISO\n{codes}")
    copies = {name: (width, name) for name, width in COLUMNS.items()}
    return write_mapping(folder, "mapping", RULES), write_mapping(folder, "copy", copies)
