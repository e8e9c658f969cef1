"""Writes the .dat files as a binary transfer of the physical files would give them.

    python invent_data.py [PERSONS]

Every person is invented. So is the dirt: typos, test entries, impossible dates, damaged numbers, orphans, and
persons who were entered twice.
"""

import random
import sys
from datetime import date, timedelta
from pathlib import Path

GIVEN = ["JOÃO", "JOSÉ", "ANTÓNIO", "MANUEL", "RUI", "PEDRO", "MIGUEL", "TIAGO", "MARIA", "ANA", "INÊS", "SOFIA"]
GIVEN += ["RITA", "TERESA", "BEATRIZ", "HELENA", "CATARINA", "FRANCISCO", "MARGARIDA", "DUARTE"]
FAMILY = ["SILVA", "SANTOS", "FERREIRA", "PEREIRA", "OLIVEIRA", "COSTA", "RODRIGUES", "MARTINS", "SOUSA", "GONÇALVES"]
FAMILY += ["FERNANDES", "ALMEIDA", "RIBEIRO", "CARVALHO", "TEIXEIRA", "SIMÕES", "ARAÚJO", "MAGALHÃES", "DOS REIS"]
RARE_BUT_REAL = ["OKAFOR", "NAKAMURA", "KOWALCZYK", "LINDQVIST", "CHATTERJEE"]
JUNK = ["TEST", "TEST TEST", "USO USSSSS", "EXITING NOW", "ALSO EXITING", "NEW", "ASDFGH", "XXXX", "NAO USAR"]
TITLES = ["SR.", "SR", "SRA.", "D.", "DR.", "DRA.", "ENG.", "ENGª", "PROF.", "", ""]
STREETS = ["RUA DAS FLORES", "AV. DA REPÚBLICA", "PRAÇA DO COMÉRCIO", "TRAV. DO POÇO", "RUA DE SANTA CATARINA"]
CITIES = ["LISBOA", "PORTO", "COIMBRA", "ÉVORA", "SETÚBAL", "GUIMARÃES", "BRAGANÇA"]
ABROAD = {"ESP": ("MADRID", "28013"), "FRA": ("LYON", "69002"), "GBR": ("LEEDS", "LS1 4AP"), "NOR": ("OSLO", "0150")}
PRODUCTS = {"AUTO": "MOTOR", "VIDA": "LIFE", "CASA": "HOME", "SAU": "HEALTH", "PPR": "PENSION SAVINGS"}
# Where some fields lie in a PERSON record.
NAME, SEX_TO_TAXID, STREET, PHONES = slice(16, 66), slice(66, 80), slice(80, 120), slice(158, 190)
STATUS, PERSON_LENGTH = slice(5, 6), 246


def char(text, width):
    return text.ljust(width).encode("cp037")


def zoned(number, digits):
    return f"{number:0{digits}}".encode("cp037")


def packed(number, digits):
    return bytes.fromhex(f"{abs(number):0{digits}}{'D' if number < 0 else 'F'}")


class Inventor(random.Random):
    def one_in(self, count):
        return self.randrange(count) == 0

    def day(self, first_year, last_year):
        first = date(first_year, 1, 1)
        return int(f"{first + timedelta(self.randrange((last_year - first_year) * 365)):%Y%m%d}")

    def mistyped(self, word):
        at = self.randrange(1, len(word) - 1)
        return self.choice([word[:at] + word[at + 1] + word[at] + word[at + 2 :], word[:at] + word[at] + word[at:]])

    def name(self):
        if self.one_in(250):
            return self.choice(JUNK)
        surname = self.choice(RARE_BUT_REAL if self.one_in(500) else FAMILY)
        surname = self.mistyped(surname) if self.one_in(250) and " " not in surname else surname
        return " ".join([*self.sample(GIVEN, self.randint(1, 2)), surname])

    def phone(self):
        parts = [self.randint(200, 999) for _ in range(3)]
        return self.choice(["{}{}{}", "{} {} {}", "+351 {}-{}-{}"]).format(*parts)

    def person(self, number):
        country = self.choice(list(ABROAD)) if self.one_in(12) else "PRT"
        city, postcode = ABROAD.get(country) or (self.choice(CITIES), str(self.randint(1_000_000, 9_999_999)))
        birth = 0 if self.one_in(30) else 610230 if self.one_in(800) else self.day(1930, 2006) - 19_000_000
        return b"".join(
            [
                packed(number, 9),
                char("D" if self.one_in(50) else "A", 1),
                char("DOTOR" if self.one_in(200) else self.choice(TITLES), 10),
                char(self.name(), 50),
                char("?" if self.one_in(100) else self.choice("MF"), 1),
                packed(birth, 7),
                zoned(self.randint(100_000_000, 299_999_999), 9),
                char(f"{self.choice(STREETS)}, {self.randint(1, 400)}", 40),
                char(self.mistyped(city) if self.one_in(500) else city, 25),
                char("S/CP" if self.one_in(600) else postcode, 10),
                char("XXX" if self.one_in(1000) else country, 3),
                char(self.phone(), 16),
                char(self.phone() if self.one_in(2) else "", 16),
                char(f"Cliente.{number}@Example.PT" if self.one_in(2) else "", 40),
                char("", 6) if self.one_in(1500) else packed(self.randint(-500_000, 2_000_000), 11),
                char(self.choice(["QPGMR", "BATCH01"]), 10),
            ]
        )

    def again(self, record, other):
        """The person of `record`, as a clerk entered them once more under the number of `other`."""
        twin = bytearray(other[:5] + record[5:190] + other[190:])
        name, street = (record[part].decode("cp037").rstrip() for part in (NAME, STREET))
        for change in self.sample(["name", "street", "phones"], self.randint(1, 2)):
            if change == "name" and len(words := name.split()) > 2:
                twin[NAME] = char(" ".join([words[0], *words[2:]]), 50)
            elif change == "street":
                twin[STREET] = char(street.replace("AV.", "AVENIDA"), 40) if "AV." in street else other[STREET]
            else:
                twin[PHONES] = char(record[PHONES].decode("cp037")[:16].replace(" ", ""), 32)
        return bytes(twin)

    def relative(self, record, other):
        """Another person, who shares the surname, the address and the telephones."""
        given, surname = self.choice(GIVEN), record[NAME].decode("cp037").split()[-1]
        return other[: NAME.start] + char(f"{given} {surname}", 50) + other[SEX_TO_TAXID] + record[80:190] + other[190:]

    def claim(self, number, policy):
        return b"".join(
            [
                packed(number, 7),
                char("4999999999", 10) if self.one_in(300) else policy[:10],
                zoned(self.day(2015, 2026), 8),
                packed(self.randint(2_000, 900_000), 9),
                char(self.choice("OPPPR"), 1),
                char("", 8),
            ]
        )

    def policy(self, number, holder):
        in_escudos = self.one_in(5)
        cents = self.randint(1_000_000, 60_000_000) if in_escudos else self.randint(5_000, 300_000)
        return b"".join(
            [
                zoned(number, 10),
                packed(999_999 if self.one_in(2000) else holder, 9),
                char(self.choice(["AUTO", "VIDA", "CASA", "SAU"]), 4),
                zoned(20231301 if self.one_in(4000) else self.day(1995, 2026), 8),
                packed(cents, 11),
                char("PTE" if in_escudos else "EUR", 3),
                zoned(0 if self.one_in(4000) else self.choice([1, 2, 4, 12]), 2),
                self.randrange(12).to_bytes(2, "big"),
                char("Y" if self.one_in(20) else "N", 1),
            ]
        )


def invent(persons=5000):
    """The content of each file, by its name."""
    inventor = Inventor(400)
    numbers = list(range(1_000_001, 1_000_001 + persons))
    holders = inventor.choices(numbers, k=3 * persons)
    people = list(map(inventor.person, numbers))
    policies = [inventor.policy(4_000_000_001 + place, holder) for place, holder in enumerate(holders)]
    for place in range(persons // 2, persons, 40):
        made = inventor.relative if inventor.one_in(5) else inventor.again
        people[place] = made(people[inventor.randrange(persons // 2)], people[place])
    claims = (
        inventor.claim(70_001 + place, policy)
        for place, policy in enumerate(inventor.choices(policies, k=persons // 2))
    )
    return {
        "PERSON.dat": b"".join(people),
        "POLICY.dat": b"".join(policies),
        "CLAIM.dat": b"".join(claims),
        "PRODUCT.dat": b"".join(char(code, 4) + char(text, 20) for code, text in PRODUCTS.items()),
    }


def weekend(friday):
    """The files that a cut-over adds to Friday's: the errors of the target's loader, and Sunday's extract."""
    inventor, persons = Inventor(401), friday["PERSON.dat"]
    people = [bytearray(persons[at : at + PERSON_LENGTH]) for at in range(0, len(persons), PERSON_LENGTH)]
    for person in people[10::250]:
        person[STREET] = char(f"{inventor.choice(STREETS)}, {inventor.randint(401, 500)}", 40)
    for person in people[20::1000]:
        person[STATUS] = char("D", 1)
    people += [inventor.person(1_000_001 + len(people) + place) for place in range(10)]
    return {
        "weekend/errors.csv": b"PERSON,Message\n1000002,The tax number is in use\n1000007,The account is locked\n",
        "weekend/PERSON.dat": b"".join(people),
        "weekend/POLICY.dat": friday["POLICY.dat"],
    }


if __name__ == "__main__":
    for name, content in invent(*map(int, sys.argv[1:])).items():
        Path(__file__).with_name(name).write_bytes(content)
