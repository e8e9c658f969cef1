"""Rows that share much and are still not one: relatives, namesakes, branches and sister companies.

The model takes the fields as independent, so a shared surname, address and telephone would outweigh any difference.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec import Mask, is_true, is_valid, single
from migrate.profiler.duplicates.candidates import MISSING, CandidatePairs, by_level
from migrate.profiler.duplicates.comparisons import (
    EQUAL,
    MISTYPED_NAME,
    NEAR_BIRTH,
    SAME_STREET,
    SAME_TOWN,
    Comparison,
)

_SHARED_BY_RELATIVES = 0.15
_MOSTLY, _OFTEN, _HARDLY_EVER = 0.5, 0.1, 0.05


@dataclass(frozen=True)
class Verdicts:
    """Each has a slot for every pair."""

    possible: Mask
    apart: Mask  # not only unproven, but contradicted
    by_name_alone: Mask  # companies with one name, and nothing else to compare


def rule_out(records: pa.Table, comparisons: list[Comparison], pairs: CandidatePairs) -> Verdicts:
    evidence = _Evidence(records, comparisons, pairs)
    is_person = is_true(single(records["is_person"]))
    people = is_person[pairs.left] & is_person[pairs.right]
    (one_person, two_people), (one_company, two_companies) = evidence.of_people(), evidence.of_companies()
    apart = np.where(people, two_people, two_companies)
    return Verdicts(np.where(people, one_person, one_company) & ~apart, apart, ~people & evidence.name_alone)


class _Evidence:
    def __init__(self, records: pa.Table, comparisons: list[Comparison], pairs: CandidatePairs) -> None:
        self.never = np.zeros(len(pairs.left), np.bool_)
        self.levels: dict[str, NDArray[np.int8]] = defaultdict(lambda: np.full(len(pairs.left), MISSING, np.int8))
        self.agrees: dict[str, Mask] = defaultdict(lambda: self.never)
        self.personal = {}
        for comparison, found in zip(comparisons, pairs.levels, strict=True):
            self.levels[comparison.name] = found
            self.agrees[comparison.name] = by_level([level.agrees for level in comparison.levels], found) > 0
            personal = by_level([level.personal for level in comparison.levels], found)
            self.personal[comparison.name] = personal.astype(np.float16)
        self.identifiers = [name for name in self.personal if name.startswith("identifier")]
        details = ["birth", "address", "phone", "email", *self.identifiers]
        self.same_name = self.at_most("name", MISTYPED_NAME)
        self.agreeing_details = np.sum([self.agrees[name] for name in details], axis=0, dtype=np.int8)
        self.name_alone = self.same_name & np.all([self.levels[name] == MISSING for name in details], axis=0)
        has_street = is_valid(single(records["street"]))
        self.both_streets = has_street[pairs.left] & has_street[pairs.right]
        self.same_town = self.levels["address"] == SAME_TOWN

    def at_most(self, name: str, level: int) -> Mask:
        return np.isin(self.levels[name], range(level + 1))

    def of_people(self) -> tuple[Mask, Mask]:
        """Whether they may be one, and whether they are two, by what relatives do not share."""
        said = dict(self.personal)
        if self._are_births_careless():
            said["birth"] = np.where(self.levels["birth"] == NEAR_BIRTH, -0.25, said["birth"])
        others = np.sum([each for name, each in said.items() if name not in self.identifiers], axis=0)
        for name in self.identifiers:
            # A number that people with other names and births also have is a household's or a contract's.
            equal = self.levels[name] == EQUAL
            if np.count_nonzero(equal & (others < 0)) > _SHARED_BY_RELATIVES * np.count_nonzero(equal):
                said[name] = np.minimum(said[name], 0)
            # One that differs even where all else agrees numbers the rows, not the people.
            if self._differs(name, among=others >= min(others.max(), 2)) > _MOSTLY:
                said[name] = np.maximum(said[name], 0)
        for_one = np.sum([np.maximum(each, 0) for each in said.values()], axis=0)
        for_two = np.sum([np.maximum(-each, 0) for each in said.values()], axis=0)
        # A name alone may be a namesake's if anything else differs, and an address alone a lodger's.
        neighbours = self.same_town & ~self.both_streets & self.at_most("birth", NEAR_BIRTH)
        uncontested = self.name_alone & (self.levels["name"] == EQUAL) & (self.personal.get("given", 0) >= 1)
        supported = (self.agreeing_details > 0) | neighbours | uncontested
        namesakes = self.both_streets & ~supported
        return supported & ((for_one > 0) | self.agrees["name"]), namesakes | ((for_two > 0) & (for_two >= for_one))

    def of_companies(self) -> tuple[Mask, Mask]:
        """Two addresses are two branches, unless the company has plainly moved."""
        same_number = np.any([self.never, *(self.levels[name] == EQUAL for name in self.identifiers)], axis=0)
        same_contact = self.agrees["phone"] | self.agrees["email"] | same_number
        moved = self.same_name & (same_contact | (self.levels["address"] == SAME_STREET))
        apart = self.both_streets & (self.levels["address"] >= SAME_STREET) & ~moved
        for name in self.identifiers:
            if self._differs(name, among=~self.never) <= _HARDLY_EVER:
                apart |= (self.personal[name] < 0) & ~same_number & (self.levels["name"] != EQUAL)
        supported = self.agreeing_details + (self.agrees["name"] | (self.levels["address"] == EQUAL)) > 1
        return supported | self.name_alone | (self.same_name & self.same_town), apart

    def _are_births_careless(self) -> bool:
        """Whether rows that are surely one person often have dates a few years apart."""
        same_mark = np.any([self.levels[name] == EQUAL for name in ["email", *self.identifiers]], axis=0)
        births = self.levels["birth"][same_mark & self.same_name & self.agrees["given"]]
        return bool(np.count_nonzero(births == NEAR_BIRTH) > 3 + _OFTEN * np.count_nonzero(births != MISSING))

    def _differs(self, identifier: str, among: Mask) -> float:
        """In what share of the pairs with one name and address. It takes a few to show anything."""
        alike = among & (self.levels["name"] == EQUAL) & (self.levels["address"] <= EQUAL)
        alike &= self.levels[identifier] != MISSING
        return int(np.count_nonzero(alike & (self.personal[identifier] < 0))) / (int(np.count_nonzero(alike)) + 5)
