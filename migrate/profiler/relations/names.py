"""What names and descriptive texts say about a column."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from migrate.functions import fold
from migrate.layout import Column, Schema

_IDENTIFYING = frozenset(
    "ID IDENT IDENTIFIER NO NR NBR NUM NUMBER NUMERO NUMMER KEY CODE CD COD CODIGO CODICE REF PK FK SK UUID".split()  # noqa: SIM905
)
_MEASURING = frozenset(
    """
    QTY QUANTITY QTD QTE QUANTIDADE CANTIDAD MENGE AMT AMOUNT VALOR IMPORTE MONTANT BETRAG PRICE PREIS PRIX PRECIO COST
    TOTAL SUM COUNT CNT ANZAHL BALANCE SALDO AGE YEAR MONTH DAY WEEK HOUR MINUTE DURATION LENGTH WEIGHT HEIGHT SIZE
    RATING SCORE PERCENT PCT DISCOUNT SALARY PREMIUM
    """.split()  # noqa: SIM905
)
_FILLERS = frozenset("OF THE DE DO DA DU DER DES TBL TABLE FILE MASTER DIM NAME".split())  # noqa: SIM905
_SHORTEST_STEM, _LONGEST_PREFIX = 3, 7
NAMES_THE_PARENT = 7.0  # log odds


def split_name(name: str) -> list[str]:
    """Its words and numbers, in plain capitals. OrderLine2 and order_line_2 give the same, and # is NO."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name.replace("#", " NO "))
    return re.findall(r"[^\W\d_]+|\d+", fold(spaced))


@cache
def _words(name: str) -> tuple[str, ...]:
    """CustomerID and customers_id both give CUSTOMER and ID."""
    return tuple(_singular(word) for word in split_name(name) if not word.isdecimal())


def _singular(word: str) -> str:
    if word.endswith("IES"):
        return re.sub(r"(?<=..)IES$", "Y", word)
    return re.sub(r"(?<=SS)ES$|(?<=..[^SU])S$", "", word)


def _subject(name: str) -> tuple[str, ...]:
    """Nothing for a name such as F0012, whose letter says nothing."""
    found = tuple(word for word in _words(name) if word not in _IDENTIFYING and word not in _FILLERS)
    return found if len("".join(found)) >= _SHORTEST_STEM else ()


def identifies(column: Column) -> bool:
    named = (_words(name) for name in (column.name, column.alias, column.text))
    return any(each and (each[-1] in _IDENTIFYING or each[0] in ("ID", "COD", "CODIGO")) for each in named)


def measures(column: Column) -> bool:
    named = _words(f"{column.name} {column.alias} {column.text}")
    return not identifies(column) and not _MEASURING.isdisjoint(named)


@dataclass(frozen=True)
class Naming:
    """A column's names, without the words that any key could have."""

    name: str
    subjects: frozenset[tuple[str, ...]]  # of its name and its alias
    stem: str  # its name without the letters that the table's columns all start with: CUST of CMCUST
    text: tuple[str, ...]
    table: tuple[str, ...]
    identifies: bool
    measures: bool


def namings(schema: Schema) -> dict[str, Naming]:
    starts = Counter(start for name in schema.names for start in _prefixes(name.upper()))
    usual = [start for start, count in starts.items() if count > max(1, 0.7 * len(schema.names))]
    shared = max(usual, key=len, default="")
    found = {}
    for column in schema.columns:
        own = column.name[len(shared) :] if column.name.upper().startswith(shared) else column.name
        is_numbered = own.strip("_").isdecimal()  # as FIELD01 and FIELD02 are
        found[column.name] = Naming(
            column.name.upper(),
            frozenset(filter(None, map(_subject, ("" if is_numbered else column.name, column.alias)))),
            "".join(_subject(own)),
            _subject(column.text),
            _subject(schema.name),
            identifies(column),
            measures(column),
        )
    return found


def _prefixes(name: str) -> list[str]:
    """A few letters, as in DDS, or whole words, as in COBOL."""
    return [name[:size] for size in range(1, len(name)) if size <= _LONGEST_PREFIX or name[size - 1] == "_"]


def text_agreement(child: Naming, parent: Naming) -> tuple[float, str]:
    """Log odds, and the evidence in words."""
    if child.text and child.text == parent.text:
        return 5.0, "same text"
    if any(subject and set(subject) <= set(child.text) for subject in (parent.text, parent.table)):
        return 3.5, "its text names the parent"
    return 0.0, ""


def name_agreement(child: Naming, parent: Naming) -> tuple[float, str]:
    """Log odds, and the evidence in words."""
    own = {"".join(subject) for subject in child.subjects} | {child.stem}
    table = "".join(parent.table)
    if child.name == parent.name and child.subjects:
        return 6.0 + 3 * (table in own), "same name"
    # ACCT_ID among ACCT_BALANCE and ACCT_LIMIT says what the table holds, whatever its file is called.
    titles = [table, *("".join(subject) for subject in parent.subjects if not parent.stem)]
    if any(title + ending in own for title in titles if title for ending in ("", "ID", "NO", "CODE", parent.stem)):
        return NAMES_THE_PARENT, "named after the parent"
    if len(child.stem) >= _SHORTEST_STEM and (child.stem == parent.stem or child.subjects & parent.subjects):
        return 5.0, "like names"
    wanted = [subject for subject in (*parent.subjects, parent.table) if subject]
    if any(subject[-len(other) :] == other for subject in child.subjects for other in wanted):
        return 4.5, "like names"
    starts = {child.stem, *(word for subject in child.subjects for word in subject)}
    if any(_abbreviates(start, other) for start in starts for other in (parent.stem, table)):
        return 2.5, "names start alike"
    return 0.0, ""


def _abbreviates(one: str, other: str) -> bool:
    size = max(_SHORTEST_STEM, (min(len(one), len(other)) + 1) // 2)
    return len(one) >= size and one[:size] == other[:size]
