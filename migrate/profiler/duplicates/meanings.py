"""Which columns say who a row is. A heading that speaks decides; where it is cryptic, values and neighbours do."""

from collections.abc import Callable, Collection
from enum import StrEnum

from migrate.profiler.duplicates.addresses import has_street_type
from migrate.profiler.duplicates.column_sample import ColumnSample
from migrate.profiler.duplicates.details import SEXES
from migrate.profiler.duplicates.names import GENERATIONS, is_company, known_names, name_words
from migrate.profiler.table import CellTable


class Meaning(StrEnum):
    FULL_NAME = "full name"
    GIVEN_NAME = "given name"
    MIDDLE_NAME = "middle name"
    SURNAME = "surname"
    SUFFIX = "suffix"
    COMPANY = "company name"
    BIRTH = "date of birth"  # one column; or year, month and day; or the year alone
    SEX = "sex"
    IDENTIFIER = "identifier"
    STREET = "street"
    HOUSE = "house number"
    POSTCODE = "postal code"
    TOWN = "town"
    PHONE = "telephone"
    EMAIL = "e-mail"


Meanings = dict[Meaning, list[ColumnSample]]

_GIVEN = r"FIRST|GIVEN|FORENAME|\bFNAME|FR?STNA?M|VORNAME|PRENOM|VOORNAAM|PROPRIO|\bINIT"
_MIDDLE = r"MIDDLE|MID ?NA?M|\bMNAME|\bMI\b"
_SURNAME = r"LAST ?NA?M|\bLAST *$|SURNA?M|\bLNAME|LSTNA?M|FAMILY|NACHNAME|APELL?IDO|SOBRENOME|COGNOME|ACHTERNAAM"
_NAME = r"NAM|NOM|NAAM"
_COMPANY = r"COMPANY|FIRM|RAZAO|RAZON|RAISON|RAGIONE|BUSINESS|ORGANI[SZ]|EMPRESA"
_NO_PARTY = r"USER|LOGIN|FILE|COUNTRY|COUNTY|STATE|PROVINC|REGION|STATUS|TYPE|DESCR|NOTE|COMMENT|REMARK|TITLE"
BIRTH_HEADINGS = r"BIRTH|BORN|DOB|BRTH|BDATE|BDAY|NASC|NACIM|NAISS|GEB"
_OTHER_DATE = r"CREAT|CHANG|UPDAT|MODIF|SINCE|OPEN|START|REGIST|HIRE|JOIN|ENTER|LAST|DEATH|EXPIR"
_IDENTIFIER = (
    r"TAX|SSN|SOC(IAL)? ?SEC|NATIONAL|PASSPORT|FISCAL|STEUER|\b(VAT|NIF|NIPC|CPF|CNPJ|DNI|NINO|BSN|EIN|SIRE[NT])"
)
_AMOUNT = r"AMOUNT|AMT|BALANCE|LIMIT|SALARY|TOTAL|PRICE|TIME|LATITUDE|LONGITUDE"
_STREET = r"ADDR|ADRES|STREET|STRASSE|MORADA|ENDERE|DIRECC|INDIRIZZO|\b(RUA|RUE|CALLE)\b"
_POSTCODE = r"ZIP|POST ?(AL|CO?DE?|LEIT)|\b(PLZ|CEP|CAP|CP|PCODE)\b"
_TOWN = r"(?<!ETHNI)CITY|CTY|TOWN|SUBURB|CIDADE|CIUDAD|VILLE|STADT|CITTA|LOCALI|PLAATS|\b(WOHN)?ORT\b"
_PHONE = r"PHO?N|TEL|MOBIL|CELL|FAX|HANDY"
_POSTCODE_SHAPE = r"(?i)\d{3,5}|\d{4,5}-\d{3,4}|\d{2,3}[- ]\d{2,3}|\d{4} ?[A-Z]{2}|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d]"
_PHONE_SHAPE = r"(?!\d{3}-\d\d-\d{4}$|\d+-\w$)(?=(\D*\d){7})[+(]?\d+([-/ ()]+\d+)+"
_LATEST_TYPICAL_BIRTH = 2000


def column_meanings(table: CellTable, key: Collection[str]) -> Meanings:
    """Empty if no column holds names."""
    samples = [ColumnSample(cells, position) for position, cells in enumerate(table.columns)]
    # A key of words, such as a name, still says who the row is.
    search = _MeaningSearch([each for each in samples if each.values and (each.name not in key or each.is_words)])
    search.find_details()
    search.find_streets()
    if not search.find_names():
        return {}
    search.find_places()
    search.find_identifiers()
    return search.found


class _MeaningSearch:
    """Each step takes its columns from those that are left."""

    def __init__(self, columns: list[ColumnSample]) -> None:
        self.left = columns
        self.found: Meanings = {}

    def take(self, meaning: Meaning, test: Callable[[ColumnSample], object], most: int = 1) -> list[ColumnSample]:
        taken = self.found.get(meaning, [])
        for column in [column for column in self.left if test(column)][: max(0, most - len(taken))]:
            self.assign(meaning, column)
        return self.found.get(meaning, [])

    def assign(self, meaning: Meaning, *columns: ColumnSample) -> None:
        self.found.setdefault(meaning, []).extend(columns)
        self.left = [column for column in self.left if column not in columns]

    def is_near(self, column: ColumnSample, distance: int, *meanings: Meaning) -> bool:
        others = (other for meaning in meanings for other in self.found.get(meaning, []))
        return any(abs(column.position - other.position) <= distance for other in others)

    def find_details(self) -> None:
        self.take(Meaning.EMAIL, lambda column: column.matching(r"\S+@\S+") > 0.5, 2)
        self.take(Meaning.SEX, lambda column: column.is_headed(r"\b\w{0,3}SEX[EO]?\b|GENDER|GESCHL"))
        self.take(Meaning.SEX, _holds_sexes)
        self.take(Meaning.SUFFIX, lambda column: column.share(lambda words: words[0] in GENERATIONS) > 0.8)
        self.take(Meaning.POSTCODE, lambda column: column.is_headed(_POSTCODE) and column.matching(r".*\d.*") > 0.5)
        self._find_birth()
        self.left = [column for column in self.left if not column.years or column.is_headed(_IDENTIFIER)]
        self.take(Meaning.PHONE, _holds_phones, 4)
        self.take(Meaning.TOWN, lambda column: column.is_words and column.is_headed(_TOWN))

    def _find_birth(self) -> None:
        if self.take(Meaning.BIRTH, lambda column: column.years and column.is_headed(BIRTH_HEADINGS)):
            return
        if dates := [column for column in self.left if _are_births(column.years) and not column.is_headed(_OTHER_DATE)]:
            self.assign(Meaning.BIRTH, min(dates, key=lambda column: column.years[len(column.years) // 2]))
            return
        for three in zip(self.left, self.left[1:], self.left[2:], strict=False):
            if parts := _birth_in_parts(three):
                self.assign(Meaning.BIRTH, *parts)
                return
        years = [each for each in self.left if each.is_between(1850, 2030) and not each.is_headed(_OTHER_DATE)]
        self.take(
            Meaning.BIRTH, lambda each: each in years and (each.is_headed(BIRTH_HEADINGS) or _are_births(each.numbers))
        )

    def find_streets(self) -> None:
        self.take(Meaning.STREET, _holds_streets, 3)
        self.take(
            Meaning.HOUSE,
            lambda column: (
                self.is_near(column, 1, Meaning.STREET)
                and column.matching(r"\d{1,5} ?[A-Za-z]?") > 0.8
                and (column.usual_length[1] < 0.9 or column.usual_length[0] < 4 or column.is_headed(f"{_STREET}|HOUSE"))
                and self.found[Meaning.STREET][0].matching(r"(?s)\d+ .*|.* \d+") < 0.5
            ),
        )

    def find_names(self) -> bool:
        """A table may name both a company and a person. It is about the one that comes first."""
        texts = [column for column in self.left if column.is_words and not column.is_headed(_NO_PARTY)]
        has_people = Meaning.BIRTH in self.found or Meaning.SEX in self.found
        parts = _name_parts(texts)
        rest = [column for column in texts if column not in parts.values()]
        named = [column for column in rest if _holds_names(column)]
        named = named or ([] if parts else [column for column in rest if _may_hold_names(column)])
        if parts and (has_people or not named or min(part.position for part in parts.values()) < named[0].position):
            for meaning, column in parts.items():
                self.assign(meaning, column)
        elif named:
            people = [column for column in named if _holds_people(column)]
            column = people[0] if people and has_people else named[0]
            is_person = column in people or (has_people and column.share(is_company) < 0.5)
            self.assign(Meaning.FULL_NAME if is_person else Meaning.COMPANY, column)
        self.left = [column for column in self.left if column not in named and column not in parts.values()]
        return bool(parts or named)

    def find_places(self) -> None:
        self.take(
            Meaning.POSTCODE,
            lambda column: (
                self.is_near(column, 4, Meaning.STREET, Meaning.TOWN)
                and column.matching(_POSTCODE_SHAPE) > 0.8
                and (column.usual_length[1] > 0.7 or column.matching(r"\d+") < 0.5)
                and not column.is_headed(_AMOUNT)
            ),
        )
        # The town is the text nearest to the postal code or the street. A state's code is too short.
        anchors = [meaning for meaning in (Meaning.POSTCODE, Meaning.STREET, Meaning.BIRTH) if meaning in self.found]
        texts = [
            column
            for column in self.left
            if column.is_words
            and column.usual_length[0] > 3
            and not column.is_headed(_NO_PARTY)
            and self.is_near(column, 2, *anchors)
        ]
        if texts and Meaning.TOWN not in self.found:
            anchor = self.found[anchors[0]][-1]
            self.assign(Meaning.TOWN, min(texts, key=lambda column: abs(column.position - anchor.position)))

    def find_identifiers(self) -> None:
        self.take(Meaning.IDENTIFIER, lambda column: column.is_headed(_IDENTIFIER) and _may_identify(column), 3)
        self.take(Meaning.IDENTIFIER, lambda column: _may_identify(column) and column.usual_length[1] > 0.7, 3)


def _are_births(years: list[int]) -> bool:
    """They lie further back and further apart than the dates on which rows were entered."""
    tenth = len(years) // 10
    return bool(years) and years[len(years) // 2] < _LATEST_TYPICAL_BIRTH and years[-tenth - 1] - years[tenth] >= 20


def _birth_in_parts(three: tuple[ColumnSample, ...]) -> tuple[ColumnSample, ...]:
    """As year, month and day, if that is what the columns are."""
    month, day, year = sorted(three, key=lambda column: (not column.is_between(1, 12), not column.is_between(1, 31)))
    is_date = (
        month.is_between(1, 12) and day.is_between(1, 31) and (year.is_between(1850, 2030) or year.is_between(0, 99))
    )
    by_values = _are_births(year.numbers) and _fills(month, 12) and _fills(day, 31) and not year.is_headed(_OTHER_DATE)
    return (year, month, day) if is_date and (year.is_headed(BIRTH_HEADINGS) or by_values) else ()


def _fills(column: ColumnSample, highest: int) -> bool:
    return len(set(column.numbers)) >= min(0.8 * highest, len(column.numbers) / 3) > 3


def _holds_sexes(column: ColumnSample) -> bool:
    """Or titles that show them."""
    women = column.share(lambda words: SEXES.get("".join(words)) == "F")
    men = column.share(lambda words: SEXES.get("".join(words)) == "M")
    return min(women, men) > 0.2 and women + men > 0.7


def _holds_phones(column: ColumnSample) -> bool:
    if column.is_headed(_PHONE):
        return column.matching(r"(\D*\d){6}.*") > 0.5
    is_postcode = column.matching(_POSTCODE_SHAPE) > 0.8
    return column.matching(_PHONE_SHAPE) > 0.3 and not is_postcode and not column.is_headed(_IDENTIFIER)


def _holds_streets(column: ColumnSample) -> bool:
    if not column.cells.is_text or column.matching(r"(?s).*[^\W\d_]{2}.*") < 0.6:
        return False
    if column.is_headed(_STREET):
        return True
    numbered = column.matching(r"(?s)\d+\w?,? .*[^\W\d_]{3}.*|.*[^\W\d_]{3}.* \d+\w?")
    # DR and ST also open the names of people.
    typed = column.share(lambda words: has_street_type(words[1:] if words[0] in ("DR", "ST") else words))
    return max(numbered, typed) > 0.5 and not column.is_headed(f"{_NAME}|{_COMPANY}|{_NO_PARTY}")


def _name_parts(texts: list[ColumnSample]) -> dict[Meaning, ColumnSample]:
    """The columns of a name that is kept in parts, if it is."""

    def first(pattern: str) -> ColumnSample | None:
        return next((column for column in texts if column.is_headed(pattern)), None)

    def known(column: ColumnSample, part: str) -> float:
        return column.share(lambda words: words[-1] in known_names(part))

    given, surname, middle = first(_GIVEN), first(_SURNAME), first(_MIDDLE)
    short = [column for column in texts if column.share(lambda words: len(words) == 1) > 0.5 and column is not middle]
    # The F or L of a short heading, as in CMFNAM. FULLNAME and STAFFNAME have one too.
    given = given or next((each for each in short if each.is_headed(r"FNA?ME?\b")), None)
    surname = surname or next((each for each in short if each.is_headed(r"(?<!UL)LNA?ME?\b")), None)
    if not given:
        likely = (each for each in short if known(each, "names") > max(0.4, known(each, "surnames")))
        given = next((column for column in likely if column is not surname), None)
    if surname and not given:
        beside = [each for each in texts if abs(each.position - surname.position) == 1 and each is not middle]
        given = next((each for each in beside if each.is_headed(_NAME) and each.share(is_company) < 0.1), None)
    if given and not surname:
        beside = [each for each in texts if each is not middle and 0 < abs(each.position - given.position) <= 2]
        beside = [each for each in beside if each.is_headed(_NAME) or (each in short and each.usual_length[0] > 2)]
        surname = max(beside, key=lambda each: known(each, "surnames") - known(each, "names") / 2, default=None)
    if given and surname and not middle:
        beside = [each for each in short if each.position == given.position + 1 and each is not surname]
        middle = next((each for each in beside if each.usual_length[0] == 1 or known(each, "names") > 0.5), None)
    parts = {Meaning.GIVEN_NAME: given, Meaning.MIDDLE_NAME: middle, Meaning.SURNAME: surname}
    return {meaning: column for meaning, column in parts.items() if column} if surname else {}


def _holds_names(column: ColumnSample) -> bool:
    return column.is_headed(f"{_NAME}|{_COMPANY}") or column.share(is_company) > 0.2 or _holds_people(column)


def _may_hold_names(column: ColumnSample) -> bool:
    return column.variety > 0.3 and column.share(lambda words: 1 < len(words) < 9) > 0.4


def _holds_people(column: ColumnSample) -> bool:
    """Also where many of the rows are companies."""
    names = [
        name_words(value) for value, words in zip(column.values, column.words, strict=True) if not is_company(words)
    ]
    given = known_names("names")
    people = sum(1 < len(words) < 7 and not given.isdisjoint(words[:2] + words[-1:]) for words in names)
    # Names that no list has still have the shape of names, which those of companies seldom keep to.
    shaped = sum(1 < len(words) < 4 and "".join(words).isalpha() for words in names)
    if column.is_headed(_NAME) and not column.is_headed(_COMPANY) and shaped > max(50, 0.95 * len(column.values)):
        return True
    return people > max(0.6 * len(names), 0.15 * len(column.values))


def _may_identify(column: ColumnSample) -> bool:
    if column.is_headed(_AMOUNT) or column.matching(r"-?\d+[.,]\d+|.*\d:\d\d.*") > 0.2:
        return False
    return column.is_code and column.usual_length[0] >= 6 and column.variety > 0.2
