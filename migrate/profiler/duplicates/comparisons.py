"""How two rows are compared: for each field, the levels of agreement from the closest down.

The conditions are Splink's, in which `name_l` and `name_r` are a field of the two rows. The parts of an address make
one comparison, since they agree together and would otherwise count several times.
"""

from dataclasses import dataclass

import pyarrow as pa

ELSE = "ELSE"
# Places among the levels, which rule pairs in or out.
EQUAL, MISTYPED_NAME, SAME_STREET, SAME_TOWN, NEAR_BIRTH = 0, 1, 2, 4, 3


@dataclass(frozen=True)
class Level:
    condition: str
    among_duplicates: float  # the share that is expected before the data is seen
    agrees: bool = True
    counted: str = ""  # the field that is equal. A rare value of it says more than a common one
    # What it says of two people who could be relatives: above 0 for one person, below 0 for two.
    personal: float = 0
    broad: bool = False  # many rows agree so, even in a small table


@dataclass(frozen=True)
class Comparison:
    name: str
    missing: str
    levels: tuple[Level, ...]


def _either_null(field: str) -> str:
    return f"{field}_l IS NULL OR {field}_r IS NULL"


def _equal(field: str) -> str:
    return f"{field}_l = {field}_r"


def _within(field: str, edits: str = "1") -> str:
    """The lengths are tested first, since that is much quicker."""
    close = f"abs(length({field}_l) - length({field}_r)) <= {edits}"
    return f"CASE WHEN {close} THEN damerau_levenshtein({field}_l, {field}_r) <= {edits} ELSE false END"


def _mistyped(field: str) -> str:
    """One typo in a short word, and more in a long one."""
    edits = f"least((greatest(length({field}_l), length({field}_r)) + 9) // 10, 2)"
    alike = f"jaro_similarity({field}_l, {field}_r) > 0.7"
    return f"CASE WHEN {alike} THEN {_within(field, edits)} ELSE false END"


_SWAPPED = "given_l = name_r OR name_l = given_r OR given_l || name_l = given_r || name_r"
# MARIA JOSÉ and MARIA INÊS are sisters, and so are DANIEL and DANIELA brother and sister.
_OTHER_MIDDLE = (
    "NOT contains(middle_l, middle_r[1]) AND NOT contains(middle_r, middle_l[1]) AND all_words_l <> all_words_r"
)
_OTHER_SEX = (
    "rtrim(given_l, 'AO') = rtrim(given_r, 'AO') AND (suffix(given_l, 'A') <> suffix(given_r, 'A'))"
    " AND (is_known_l AND is_known_r OR length(given_l) = length(given_r))"
)
_LIKE_GIVEN = (
    "least(length(given_l), length(given_r)) > 1"
    f" AND (jaro_winkler_similarity(given_l, given_r) > 0.86 OR {_mistyped('given')})"
)
_GIVEN = Comparison(
    "given",
    _either_null("given"),
    (
        Level(f"({_equal('given')} AND {_OTHER_MIDDLE}) OR ({_OTHER_SEX})", 0.005, False, personal=-1),
        Level(f"{_equal('given')} AND length(given_l) > 1", 0.75, counted="given", personal=1),
        Level(
            "least(length(given_l), length(given_r)) = 1 AND given_l[1] = given_r[1]", 0.045, personal=0.25, broad=True
        ),
        Level(f"{_SWAPPED} OR {_equal('all_words')}", 0.03, personal=1),
        Level("list_contains(formal_l, given_r) OR list_contains(formal_r, given_l)", 0.03, personal=0.75),
        # MARIO and MARCO may be brothers, and STEVEN and STEPHEN one man.
        Level(f"CASE WHEN is_known_l AND is_known_r THEN {_LIKE_GIVEN} END", 0.02, personal=-0.25),
        Level(_LIKE_GIVEN, 0.09, personal=0.75),
        Level(ELSE, 0.03, False, personal=-1),
    ),
)
_SAME_DIGITS = "regexp_replace(name_l, '[^0-9]', '', 'g') = regexp_replace(name_r, '[^0-9]', '', 'g')"
_NAME = Comparison(
    "name",
    _either_null("name"),
    (
        Level(_equal("name"), 0.65, counted="name"),
        Level(f"{_equal('all_words')} OR {_SWAPPED} OR ({_mistyped('name')} AND {_SAME_DIGITS})", 0.15),
        Level(
            "list_contains(words_l, name_r) OR list_contains(words_r, name_l)"
            " OR (least(length(name_l), length(name_r)) > 3 AND (contains(name_l, name_r) OR contains(name_r, name_l)))"
            " OR (given_l IS NULL AND (list_has_all(words_l, words_r) OR list_has_all(words_r, words_l)))",
            0.1,
        ),
        Level("list_has_any(rare_words_l, rare_words_r) OR jaro_winkler_similarity(name_l, name_r) > 0.88", 0.05),
        Level(ELSE, 0.05, False),
    ),
)
_SAME_AREA = f"coalesce({_equal('postcode')}, false) OR coalesce({_equal('town')}, false)"
# Every town has a High Street.
_NO_OTHER_AREA = (
    f"({_SAME_AREA} OR coalesce({_within('postcode')}, false) OR coalesce({_mistyped('town')}, false)"
    " OR coalesce(contains(town_l, town_r) OR contains(town_r, town_l), false)"
    f" OR (({_either_null('postcode')}) AND ({_either_null('town')})))"
)
_LIKE_STREET = (
    f"({_mistyped('street')} OR prefix(street_l, street_r) OR prefix(street_r, street_l)"
    " OR list_has_any(street_words_l, street_words_r))"
)
_ADDRESS = Comparison(
    "address",
    " AND ".join(f"({_either_null(field)})" for field in ("street", "postcode", "town")),
    (
        Level(f"CASE WHEN {_equal('building')} THEN {_NO_OTHER_AREA} END", 0.65, counted="building"),
        Level(
            f"CASE WHEN {_equal('house')} THEN {_LIKE_STREET}"
            f" WHEN {_either_null('house')} THEN {_LIKE_STREET} AND {_NO_OTHER_AREA} END",
            0.1,
        ),
        Level(f"CASE WHEN {_LIKE_STREET} THEN {_NO_OTHER_AREA} END", 0.07),
        Level(_equal("postcode"), 0.05, counted="postcode", broad=True),
        Level(_equal("town"), 0.05, False, counted="town", broad=True),
        Level(ELSE, 0.08, False),
    ),
)
_BIRTH = Comparison(
    "birth",
    _either_null("birth"),
    (
        Level(_equal("birth"), 0.88, counted="birth", personal=1),
        Level(
            f"length(birth_l) > 4 AND ({_within('birth')} OR birth_l = birth_r[1:4] || birth_r[7:8] || birth_r[5:6])",
            0.08,
            personal=0.5,
        ),
        Level(
            "length(birth_l) > 4 AND (birth_l[1:6] = birth_r[1:6] OR birth_l[5:8] = birth_r[5:8]"
            " OR birth_l[1:4] || birth_l[7:8] = birth_r[1:4] || birth_r[7:8])",
            0.015,
        ),
        Level(
            "abs(try_cast(birth_l[1:4] AS INTEGER) - try_cast(birth_r[1:4] AS INTEGER)) < 13", 0.01, False, personal=-1
        ),
        Level(ELSE, 0.015, False, personal=-1),
    ),
)
_SEX = Comparison(
    "sex",
    _either_null("sex"),
    (Level(_equal("sex"), 0.98, False, counted="sex", broad=True), Level(ELSE, 0.02, False, personal=-0.75)),
)
_GENERATION = Comparison(
    "generation",
    _either_null("generation"),
    (Level(_equal("generation"), 0.98, False, broad=True), Level(ELSE, 0.02, False, personal=-1)),
)


def _identifier(field: str) -> Comparison:
    # Relatives who were entered together have numbers that follow each other.
    mistyped = f"{_within(field)} AND left({field}_l, -1) <> left({field}_r, -1)"
    levels = (
        Level(_equal(field), 0.8, counted=field, personal=1.5),
        Level(mistyped, 0.07, personal=1),
        Level(ELSE, 0.13, False, personal=-1),
    )
    return Comparison(field, _either_null(field), levels)


def _contact(field: str) -> Comparison:
    other = f"last_{field}"
    shared = f"{_equal(other)} OR {field}_l = {other}_r OR {other}_l = {field}_r"
    same_user = "split_part(email_l, '@', 1) = split_part(email_r, '@', 1) AND strpos(email_l, '@') > 8"
    near = (
        f"{same_user} OR {_within(field, '3')} AND left(email_l, 3) = left(email_r, 3)"
        if field == "email"
        else _within(field)
    )
    personal = 0.75 if field == "email" else 0  # some couples share one
    levels = (
        Level(_equal(field), 0.65, counted=field, personal=personal),
        Level(shared, 0.05, personal=personal),
        Level(near, 0.07, personal=personal),
        Level(ELSE, 0.23, False),
    )
    return Comparison(field, _either_null(field), levels)


def comparisons_for(records: pa.Table) -> list[Comparison]:
    filled = [field for field in records.column_names if records[field].null_count < len(records) - 1]
    fixed = {"name": _NAME, "given": _GIVEN, "birth": _BIRTH, "sex": _SEX, "generation": _GENERATION}
    return [
        *(comparison for field, comparison in fixed.items() if field in filled),
        *([_ADDRESS] if {"street", "postcode", "town"}.intersection(filled) else []),
        *(_contact(field) for field in ("phone", "email") if field in filled),
        *(_identifier(field) for field in filled if field.startswith("identifier")),
    ]
