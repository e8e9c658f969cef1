"""How likely each pair of rows is one person or company, by the model of Fellegi and Sunter.

How duplicates differ is learnt by expectation maximisation. Splink's own has no prior, so on a table with few
duplicates it can learn what households look like, or underflow. Here each share starts from what is usual and moves as
far as the pairs can move it, and never reaches zero.
"""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from migrate.codec import Mask
from migrate.profiler.duplicates.blocking import value_numbers
from migrate.profiler.duplicates.candidates import CandidatePairs, by_level
from migrate.profiler.duplicates.comparisons import Comparison
from migrate.profiler.duplicates.lookalikes import rule_out
from migrate.profiler.terms import Floats

_ROUNDS = 20
_PRIOR_PAIRS = 30  # the usual shares count as much as this many duplicates
_UNSEEN_ROWS = 1_000  # a small table is taken as part of a larger one, or no value in it would be rare
_FIRST_DUPLICATES_PER_ROW = 0.05
_HOPELESS = 1e-6
_COMPANY_NAME_ALONE = 200  # the odds that it gains where the rows hold nothing else: a firm chooses a name of its own


@dataclass(frozen=True)
class Scores:
    probability: Floats
    apart: Mask  # two people or branches, however much else they share


def score_pairs(records: pa.Table, comparisons: list[Comparison], pairs: CandidatePairs) -> Scores:
    verdicts = rule_out(records, comparisons, pairs)
    chance = np.ones(len(pairs.left))
    for comparison, shares, levels in zip(comparisons, pairs.by_chance, pairs.levels, strict=True):
        chance *= _by_chance(records, comparison, shares, levels, pairs)
    chance[verdicts.by_name_alone] /= _COMPANY_NAME_ALONE
    kept = np.flatnonzero(verdicts.possible)
    probability = np.zeros(len(pairs.left))
    probability[kept] = _learn(comparisons, [found[kept] for found in pairs.levels], chance[kept], len(records))
    return Scores(probability, verdicts.apart)


def _by_chance(
    records: pa.Table, comparison: Comparison, shares: list[float], levels: NDArray[np.int8], pairs: CandidatePairs
) -> Floats:
    """How often two rows that are not duplicates would agree as each pair does."""
    rows = len(records)
    chance = np.ones(len(levels))
    for place, (level, share) in enumerate(zip(comparison.levels, shares, strict=True)):
        at = levels == place
        unseen = 0 if level.broad else _UNSEEN_ROWS
        if level.counted:
            numbers = value_numbers(records[level.counted])
            others = np.bincount(numbers)[numbers[pairs.left[at]]] - 1
            chance[at] = others / (np.count_nonzero(numbers) - 1 + unseen)
        elif level.agrees or level.broad:
            chance[at] = max(share * rows / (rows + unseen), 1 / (rows + unseen))
        else:
            chance[at] = max(share, 0.5)
    return chance


def _learn(comparisons: list[Comparison], levels: list[NDArray[np.int8]], chance: Floats, rows: int) -> Floats:
    usual = [np.array([level.among_duplicates for level in comparison.levels]) for comparison in comparisons]
    all_pairs = (rows + _UNSEEN_ROWS) ** 2 / 2
    shares, duplicates = usual, _FIRST_DUPLICATES_PER_ROW * rows
    result, places = np.zeros(len(chance)), np.arange(len(chance))
    for _ in range(_ROUNDS):
        odds = (duplicates + _PRIOR_PAIRS) / all_pairs / chance
        for share, found in zip(shares, levels, strict=True):
            odds *= by_level(share, found, missing=1)
        hopeful = odds > _HOPELESS
        places, chance, levels = places[hopeful], chance[hopeful], [found[hopeful] for found in levels]
        probability = odds[hopeful] / (1 + odds[hopeful])
        duplicates = float(probability.sum())
        counts = [
            np.bincount(found + 1, probability, len(prior) + 1)[1:] + _PRIOR_PAIRS * prior
            for found, prior in zip(levels, usual, strict=True)
        ]
        shares = [count / count.sum() for count in counts]
    result[places] = probability
    return result
