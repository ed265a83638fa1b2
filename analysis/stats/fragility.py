"""Values that pile up at an end, and results that a few people decide."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.stats.regression import CannotFitError, Regression, regress

FEW = 2
"""A result rests on a few people if it goes without this many, who are at most a tenth of all, or without one."""
AT_A_BOUND, AT_A_VALUE, BEYOND = 1 / 3, 1 / 2, 0.1
"""A pile is this share of people at an end of the scale, or that share at a value with at most the third beyond it."""
_COARSE = 25
"""On a scale of no more steps than this, a common value that is not an end of it is no floor or ceiling."""


@dataclass(frozen=True)
class Pile:
    value: float
    people: int
    of: int
    end: str
    """`floor` or `ceiling`, or empty if everyone has one value that is not known to be either."""


def pile_in(values: ArrayLike, bounds: tuple[float, float] | None = None) -> Pile | None:
    known = np.round(np.asarray(values, float), 9)
    known = known[~np.isnan(known)]
    if len(known) < MIN_PEOPLE:
        return None
    distinct, counts = np.unique(known, return_counts=True)
    value, people = float(distinct[counts.argmax()]), int(counts.max())
    for end, bound in zip(("floor", "ceiling"), bounds or (), strict=False):
        if (there := int((known == bound).sum())) >= max(AT_A_BOUND * len(known), 3):
            return Pile(bound, there, len(known), end)
    if people == len(known):
        return Pile(value, people, people, "")
    is_coarse = np.ptp(bounds or known) / np.diff(distinct).min() <= _COARSE and (bounds or not (known % 1).any())
    below, above = (known < value).mean(), (known > value).mean()
    if is_coarse or people < AT_A_VALUE * len(known) or min(below, above) > BEYOND:
        return None
    reach_down, reach_up = value - known.min(), known.max() - value
    return Pile(value, people, len(known), "floor" if reach_down < reach_up else "ceiling")


def few_of(people: int) -> int:
    return max(1, min(FEW, people // 10))


def extremes(groups: Iterable["pd.Series[float]"]) -> list[Hashable]:
    """Those who can move a mean furthest, either way."""
    ordered = [list(group.dropna().sort_values(kind="stable").index) for group in groups]
    return list(dict.fromkeys(person for people in ordered for person in (*people[:FEW], *people[-FEW:])))


def deciding(
    p_without: Callable[[list[Hashable]], float], suspects: Sequence[Hashable], people: int, alpha: float
) -> tuple[list[Hashable], float]:
    """The few without whom a significant result is not, and its p then. Nobody, if it holds.

    At each step the suspect goes whose absence raises p most. A test that then cannot be made counts as undone.
    """
    gone: list[Hashable] = []
    for _ in range(min(few_of(people), len(suspects))):
        tried = {person: p_without([*gone, person]) for person in suspects if person not in gone}
        gone.append(max(tried, key=lambda person: math.inf if math.isnan(tried[person]) else tried[person]))
        if not tried[gone[-1]] < alpha:
            return gone, tried[gone[-1]]
    return [], math.nan


def refit_without_few(
    outcome: "pd.Series[float]",
    predictors: pd.DataFrame,
    fit: Regression,
    what: str,
    holds: Callable[[Regression], bool],
) -> tuple[list[Hashable], Regression] | None:
    """The few without whom the fit no longer `holds`, and that fit. `what` is the term, or `r2`, that they prop up.

    A term is undone by the fewest who suffice. R² has no threshold to cross, so it is given without all of the few.
    """
    gone: list[Hashable] = []
    for _ in range(most := few_of(fit.n)):
        if what not in fit.without or fit.without[what].isna().all():
            return None
        gone.append(fit.without[what].idxmin())
        try:
            fit = regress(outcome.drop(gone), predictors.drop(gone))
        except CannotFitError:
            return None
        if not holds(fit) and (what != "r2" or len(gone) == most):
            return gone, fit
    return None
