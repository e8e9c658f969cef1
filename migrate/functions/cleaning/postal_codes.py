"""Postal codes in each country's own form."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import is_true, take, text_where, texts, to_arrow, to_numpy
from migrate.functions.declarations import Outcome

_THREE, _FOUR, _FIVE, _SIX = (f"([0-9]{{{digits}}})" for digits in (3, 4, 5, 6))
_THREE_TWO = "([0-9]{3})([0-9]{2})"
_ZIP = "([0-9]{5})([0-9]{4})?"
_BRITISH = "([A-Z]{1,2}[0-9][A-Z0-9]?|GIR)([0-9][A-Z]{2})"
# Countries by their ISO codes, then any prefix in use on old envelopes. The code's parts, and what stands between.
_FORMS = [
    ("PT PRT P", "([1-9][0-9]{3})([0-9]{3})", "-"),
    ("BR BRA", "([0-9]{5})([0-9]{3})", "-"),
    ("PL POL", "([0-9]{2})([0-9]{3})", "-"),
    ("JP JPN", "([0-9]{3})([0-9]{4})", "-"),
    ("US USA, PR PRI", _ZIP, "-"),
    ("GB GBR UK, JE JEY, GG GGY, IM IMN", _BRITISH, " "),
    ("CA CAN CDN", "([A-Z][0-9][A-Z])([0-9][A-Z][0-9])", " "),
    ("NL NLD", "([1-9][0-9]{3})([A-Z]{2})", " "),
    ("IE IRL", "([A-Z][0-9][0-9W])([A-Z0-9]{4})", " "),
    ("MT MLT", "([A-Z]{3})([0-9]{4})", " "),
    ("SE SWE S, CZ CZE, SK SVK, GR GRC", _THREE_TWO, " "),
    ("ES ESP E", "((?:0[1-9]|[1-4][0-9]|5[0-2])[0-9]{3})", ""),
    ("AR ARG", "([A-Z][0-9]{4}[A-Z]{3}|[0-9]{4})", ""),
    ("IS ISL, FO FRO", _THREE, ""),
    ("AT AUT A, BE BEL B, CH CHE, DK DNK, NO NOR N, LU LUX L, LI LIE FL, HU HUN H, BG BGR, SI SVN, CY CYP", _FOUR, ""),
    ("LV LVA, AU AUS, NZ NZL, ZA ZAF, PH PHL, TN TUN, MZ MOZ, CV CPV", _FOUR, ""),
    ("DE DEU D, FR FRA F, IT ITA I, FI FIN, MC MCO, HR HRV, EE EST, LT LTU, RS SRB, UA UKR, TR TUR", _FIVE, ""),
    ("MX MEX, UY URY, PE PER, MA MAR, DZ DZA, KR KOR, TH THA, MY MYS, ID IDN", _FIVE, ""),
    ("RO ROU, RU RUS, CN CHN, IN IND, SG SGP, CO COL, EC ECU", _SIX, ""),
    ("CL CHL, IL ISR", "([0-9]{7})", ""),
]
COUNTRIES = {
    code: (country.split(), parts, between)
    for countries, parts, between in _FORMS
    for country in countries.split(", ")
    for code in country.split()
    if len(code) > 1
}


def postal_codes(codes: pa.Array, countries: pa.Array) -> Outcome:
    """A blank code, and one of a country whose form is not known, stay as they are."""
    codes = codes.cast(pa.string())
    by_country = pc.dictionary_encode(pc.utf8_upper(pc.utf8_trim_whitespace(countries)), null_encoding="encode")
    country_of = to_numpy(by_country.indices, np.int32)
    filled = is_true(pc.match_substring_regex(codes, r"\S"))
    pieces, places = [codes], np.arange(len(codes))
    reasons: list[str] = []
    reason_of, unchecked = np.full(len(codes), -1), filled.copy()
    for number, country in enumerate(by_country.dictionary.to_pylist()):
        if country not in COUNTRIES:
            continue
        prefixes, parts, between = COUNTRIES[country]
        rows = np.flatnonzero(filled & (country_of == number))
        distinct = pc.dictionary_encode(take(codes, rows))
        written, fits = _written(distinct.dictionary, prefixes, parts, between)
        places[rows] = sum(map(len, pieces)) + to_numpy(distinct.indices, np.int32)
        pieces.append(written)
        reason_of[rows[~is_true(fits.take(distinct.indices))]] = len(reasons)
        reasons.append(f"is not a postal code of {country}")
        unchecked[rows] = False
    failures = texts(reasons).take(to_arrow(reason_of, reason_of >= 0))
    events = text_where("not checked: the country's form is unknown", unchecked)
    return Outcome(take(pa.concat_arrays(pieces), places), failures, events)


def _written(codes: pa.Array, prefixes: list[str], parts: str, between: str) -> tuple[pa.Array, pa.Array]:
    packed = pc.ascii_upper(codes)
    for gap in " -.\u00a0":
        packed = pc.replace_substring(packed, gap, "")
    # The prefix is taken off only where the code does not fit with it: E1 6AN and GU1 1AA keep their letters.
    pattern = f"^(?:{'|'.join(prefixes)})??{parts}$"
    written = pc.replace_substring_regex(packed, pattern, rf"\1{between}\2" if between else r"\1")
    return pc.utf8_rtrim(written, "-"), pc.match_substring_regex(packed, pattern)
