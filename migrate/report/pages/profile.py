"""profile.html."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from migrate.profiler import NEW, Profile, Review
from migrate.report.pages.html import write_page
from migrate.report.wording import cut_in_words

MOST_TERMS = 2_000  # more would make the page slow; terms.csv has them all
LEFT, RIGHT, TOP, BOTTOM = 44, 744, 26, 226
_MOST_STEPS = 400


@dataclass(frozen=True)
class RankingChart:
    kept: str  # SVG points
    discarded: str
    cut: float
    ticks: list[tuple[float, int]]


def ranking_chart(ranks: tuple[float, ...], kept: int) -> RankingChart:
    """Each term is a step as high as its rank."""

    def x(terms: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * terms / max(len(ranks), 1), 1)

    def steps(start: int, end: int) -> str:
        places = np.unique(np.linspace(start, end - 1, _MOST_STEPS).round()).astype(int).tolist() if end > start else []
        heights = (round(BOTTOM - (BOTTOM - TOP) * ranks[place], 1) for place in places)
        return " ".join(f"{x(place)},{y} {x(place + 1)},{y}" for place, y in zip(places, heights, strict=True))

    step = next(size * 10**power for power in range(12) for size in (1, 2, 5) if size * 10**power * 8 >= len(ranks))
    ticks = [(x(terms), terms) for terms in range(0, len(ranks) + 1, step)]
    return RankingChart(steps(0, kept), steps(kept, len(ranks)), x(kept), ticks)


def write_profile_page(path: Path, profile: Profile, review: Review, *, in_library: bool = False) -> None:
    kinds = Counter(profile.terms[place].kind for place in profile.findings.terms.tolist())
    states = {
        (line["column"].upper(), line["term"]): line["decision"].strip() or ("new" if line["status"] == NEW else "")
        for line in ([] if review.is_first else reversed(review.lines))
    }
    write_page(
        path,
        "profile.html",
        profile=profile,
        review=review,
        in_library=in_library,
        new=review.count(NEW),
        states=states,
        terms=profile.terms[:MOST_TERMS],
        kinds=kinds.most_common(),
        cut_in_words=cut_in_words(profile),
        chart=ranking_chart(profile.ranks, profile.cut.kept),
        frame={"left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
    )
