"""Names, titles, postal codes and review decisions."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from migrate.codec import repeated, take, to_numpy
from migrate.functions.cleaning import names
from migrate.functions.cleaning.decisions import apply_decisions, read_decisions
from migrate.functions.cleaning.name_words import LANGUAGES
from migrate.functions.cleaning.names import NamePart
from migrate.functions.cleaning.postal_codes import postal_codes
from migrate.functions.cleaning.transliteration import CONVENTIONS, transliterate
from migrate.functions.declarations import ColumnFunction, Function, Outcome
from migrate.functions.results import Length
from migrate.functions.types import BIGINT, TEXT

_CHOICES: dict[str, Collection[Any] | None] = {"language": ("", *LANGUAGES), "surnames": (1, 2, 3)}


def _with_options(
    function: Callable[..., Outcome | pa.Array],
    choices: dict[str, Collection[Any] | None],
    values: pa.Array,
    *options: pa.Array,
    **constants: str,
) -> Outcome:
    """Call `function` once for each set of options in use. They are mostly constants, but may come from a column."""
    encoded = [pc.dictionary_encode(option, null_encoding="encode") for option in options]
    groups = np.zeros(len(values), np.int64)
    for option in encoded:
        groups = groups * len(option.dictionary) + to_numpy(option.indices, np.int32)

    def outcome_of(some: pa.Array, first_row: int) -> Outcome:
        chosen = {name: option[first_row].as_py() for name, option in zip(choices, options, strict=True)}
        return _call(partial(function, **constants), choices, some, chosen)

    if not groups.any():
        return outcome_of(values, 0) if len(values) else Outcome(values)
    order, outcomes = np.argsort(groups, kind="stable"), []
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        outcome, nothing = outcome_of(take(values, rows), int(rows[0])), pa.nulls(len(rows), pa.string())
        outcomes.append([nothing if part is None else part.cast(pa.string()) for part in vars(outcome).values()])
    back = np.argsort(order, kind="stable")
    return Outcome(*(take(pa.concat_arrays(parts), back) for parts in zip(*outcomes, strict=True)))


def _call(
    function: Callable[..., Outcome | pa.Array],
    choices: dict[str, Collection[Any] | None],
    values: pa.Array,
    chosen: dict[str, Any],
) -> Outcome:
    if chosen.get("language"):
        chosen["language"] = chosen["language"].strip().lower()
    for name, allowed in choices.items():
        if chosen[name] is None or (allowed is not None and chosen[name] not in allowed):
            listed = f". Choose from {', '.join(map(repr, allowed))}" if allowed else ""
            reason = f"cannot take {name} {'NULL' if chosen[name] is None else repr(chosen[name])}{listed}"
            return Outcome(pa.nulls(len(values), pa.string()), repeated(reason, len(values)))
    result = function(values, **chosen)
    return result if isinstance(result, Outcome) else Outcome(result)


def _of_text(
    name: str,
    summary: str,
    examples: dict[str, str | None],
    function: Callable[..., Outcome | pa.Array],
    length: Length = Length.LIKE_ARGUMENT,
    **choices: Collection[Any] | None,
) -> ColumnFunction:
    return ColumnFunction(
        name=name,
        parameters={"text": TEXT} | {option: BIGINT if option == "surnames" else TEXT for option in choices},
        defaults={option: "1" if option == "surnames" else "''" for option in choices},
        returns=TEXT,
        summary=summary,
        examples=examples,
        length=length,
        apply=partial(_with_options, function, choices),
        choices={option: list(map(str, allowed)) for option, allowed in choices.items() if allowed},
    )


FUNCTIONS: list[Function] = [
    _of_text(
        "title",
        "The honorific titles that open a full name, in their standard spelling.",
        {"title('DOUTOR ZELVIA KING')": "DR", "title('DRAVIN OSTRELL')": "", "title('D. ANA SÁ', 'pt')": "D"},
        partial(names.name_part, part=NamePart.TITLE, standard=True),
        Length.UNKNOWN,
        language=_CHOICES["language"],
    ),
    _of_text(
        "title_as_typed",
        "The same words, unchanged.",
        {"title_as_typed('Prof. Doutor Ana Sá')": "Prof. Doutor"},
        partial(names.name_part, part=NamePart.TITLE),
        Length.UNKNOWN,
        language=_CHOICES["language"],
    ),
    _of_text(
        "given_names",
        "The words of a full name that are neither title nor surname.",
        {"given_names('DR. ZELVIA KING')": "ZELVIA", "given_names('SR. QUORVAL')": ""},
        partial(names.name_part, part=NamePart.GIVEN),
        language=_CHOICES["language"],
        surnames=_CHOICES["surnames"],
    ),
    _of_text(
        "surname",
        "The last surname of a full name, or the last few, with particles, suffixes and degrees.",
        {
            "surname('ORLINA DOS VELMARES')": "DOS VELMARES",
            "surname('JOHN SMITH, DDS')": "SMITH, DDS",
            "surname('ANA DE LA CRUZ VEGA', 'es', 2)": "DE LA CRUZ VEGA",
        },
        partial(names.name_part, part=NamePart.SURNAME),
        language=_CHOICES["language"],
        surnames=_CHOICES["surnames"],
    ),
    _of_text(
        "standard_title",
        "A column of titles in their standard spelling. Other words stay as typed.",
        {"standard_title('Engª')": "ENG.ª", "standard_title('Dotor')": "DR"},
        names.standard_titles,
        Length.UNKNOWN,
        language=_CHOICES["language"],
    ),
    replace(
        _of_text(
            "proper_case",
            "A name or address in mixed case, with its particles small.",
            {
                "proper_case('ORLINA DOS VELMARES')": "Orlina dos Velmares",
                "proper_case('ANN MCKAY-O''NEIL')": "Ann McKay-O'Neil",
                "proper_case('IŞIL İPEK', 'tr')": "Işıl İpek",
            },
            names.proper_case,
            language=_CHOICES["language"],
        ),
        by_code_page=True,
    ),
    _of_text(
        "transliterate",
        "Text in ASCII, but for the characters in `keep`. The languages de, da and no have spellings of their own.",
        {
            "transliterate('Łódź')": "Lodz",
            "transliterate('MÜLLER', 'de')": "MUELLER",
            "transliterate('ÇÃ', '', 'Ç')": "ÇA",
        },
        transliterate,
        Length.LIKE_ARGUMENT_IN_ASCII,
        language=tuple(CONVENTIONS),
        keep=None,
    ),
    ColumnFunction(
        name="postal_code",
        parameters={"code": TEXT, "country": TEXT},
        returns=TEXT,
        summary="A postal code as its country, given by ISO code, writes it. One that does not fit the country fails.",
        examples={"postal_code('1000001', 'PRT')": "1000-001", "postal_code('sw1a1aa', 'GB')": "SW1A 1AA"},
        length=Length.UNKNOWN,
        apply=postal_codes,
    ),
    ColumnFunction(
        name="reviewed",
        parameters={"text": TEXT},
        returns=TEXT,
        summary="A column with a review's decisions applied. Each change is counted, and a rejected term fails.",
        examples={},
        apply=apply_decisions,
        prepare=read_decisions,
        by_column=True,
    ),
]
