"""Floors and ceilings, and results that rest on a few influential participants."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from crowdtrial.analysis.stats.bootstrap import MIN_PEOPLE
from crowdtrial.analysis.stats.regression import CannotFitError, Regression, regress

MAX_INFLUENTIAL = 2
"""A result rests on a few people if it goes without this many, who are at most a tenth of all, or without one."""
SHARE_AT_A_BOUND = 1 / 3
"""An end of the scale is a floor or a ceiling if this share of the people are at it."""
SHARE_AT_A_VALUE = 1 / 2
"""People pile up at any other value if this share of the people are at it, and at most `SHARE_BEYOND` are beyond it."""
SHARE_BEYOND = 0.1
_NEAR_CHANCE = 0.02
_COARSE_STEPS = 25
"""On a scale of no more steps than this, a common value that is not an end of it is no floor or ceiling."""


@dataclass(frozen=True)
class FloorOrCeiling:
    value: float
    people: int
    of: int
    end: str
    """This is `floor` or `ceiling`, or empty for any other value that most people have."""


def floor_or_ceiling(
    values: ArrayLike, bounds: tuple[float, float] | None = None, chance: float | None = None
) -> FloorOrCeiling | None:
    """Return the value at which people's values pile up, if there is one.

    Only the `bounds` of the scale are a floor or a ceiling, and so is the score that doing nothing gets by `chance`.
    """
    known = np.round(np.asarray(values, float), 9)
    known = known[~np.isnan(known)]
    if len(known) < MIN_PEOPLE:
        return None
    for end, bound in zip(("floor", "ceiling"), bounds or (), strict=False):
        at_bound = int((known == bound).sum())
        if at_bound >= max(SHARE_AT_A_BOUND * len(known), 3):
            return FloorOrCeiling(bound, at_bound, len(known), end)

    distinct, counts = np.unique(known, return_counts=True)
    mode = float(distinct[counts.argmax()])
    at_mode = int(counts.max())
    end = "floor" if chance is not None and mode <= chance + _NEAR_CHANCE else ""
    if at_mode == len(known):
        return FloorOrCeiling(mode, at_mode, at_mode, end)
    steps = np.ptp(bounds or known) / np.diff(distinct).min()
    is_scale = bounds is not None or not (known % 1).any()
    if is_scale and steps <= _COARSE_STEPS:
        return None
    share_beyond = min((known < mode).mean(), (known > mode).mean())
    if at_mode < SHARE_AT_A_VALUE * len(known) or share_beyond > SHARE_BEYOND:
        return None
    return FloorOrCeiling(mode, at_mode, len(known), end)


def extremes(groups: Iterable["pd.Series[float]"]) -> list[Hashable]:
    """Return the people who can move a group's mean furthest, either way."""
    found: list[Hashable] = []
    for group in groups:
        ordered = list(group.dropna().sort_values(kind="stable").index)
        found += ordered[:MAX_INFLUENTIAL] + ordered[-MAX_INFLUENTIAL:]
    return list(dict.fromkeys(found))


def influential_participants(
    p_without: Callable[[list[Hashable]], float], candidates: Sequence[Hashable], people: int, alpha: float
) -> tuple[list[Hashable], float]:
    """Return the few without whom a significant result is not, and its p then. The list is empty if it holds.

    Each step removes the candidate whose absence raises p most. A test that can no longer be made counts as undone.
    """
    removed: list[Hashable] = []
    for _ in range(min(_most_removed(people), len(candidates))):
        remaining = [person for person in candidates if person not in removed]
        p_values = [p_without([*removed, person]) for person in remaining]
        worst = int(np.argmax(np.nan_to_num(p_values, nan=math.inf)))
        removed.append(remaining[worst])
        if math.isnan(p_values[worst]) or p_values[worst] >= alpha:
            return removed, p_values[worst]
    return [], math.nan


def refit_without_few(
    outcome: "pd.Series[float]",
    predictors: pd.DataFrame,
    fit: Regression,
    statistic: str,
    holds: Callable[[Regression], bool],
) -> tuple[list[Hashable], Regression] | None:
    """Return the few without whom the fit no longer `holds`, and that fit. `statistic` is a term, or `r2`.

    A term is undone by the fewest who suffice. R² has no threshold to cross, so it is given without all of the few.
    """
    removed: list[Hashable] = []
    most = _most_removed(fit.n)
    for _ in range(most):
        if statistic not in fit.without or fit.without[statistic].isna().all():
            return None
        removed.append(fit.without[statistic].idxmin())
        try:
            fit = regress(outcome.drop(removed), predictors.drop(removed))
        except CannotFitError:
            return None
        if not holds(fit) and (statistic != "r2" or len(removed) == most):
            return removed, fit
    return None


def _most_removed(people: int) -> int:
    return max(1, min(MAX_INFLUENTIAL, people // 10))
