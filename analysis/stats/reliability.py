"""How well the items of a scale hang together."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri

Floats = NDArray[np.float64]
_FEWEST = 3


@dataclass(frozen=True)
class Reliability:
    """Cronbach's alpha with its interval. Whatever the data cannot give is NaN."""

    alpha: float = math.nan
    low: float = math.nan
    high: float = math.nan


def cronbach(scores: Floats, level: float = 0.05) -> Reliability:
    """Return Cronbach's (1951) alpha of people by items, with Feldt's (1965) interval, which covers 1 - `level`.

    It needs three people, two items, and totals that differ.
    """
    people, items = scores.shape
    total = scores.sum(axis=1)
    if people < _FEWEST or items < 2 or not _varies(total):
        return Reliability()
    alpha = float(items / (items - 1) * (1 - scores.var(axis=0).sum() / total.var()))
    low, high = 1 - (1 - alpha) * fdtri(people - 1, (people - 1) * (items - 1), [1 - level / 2, level / 2])
    return Reliability(alpha, float(low), float(high))


def with_the_rest(scores: Floats) -> list[float]:
    """Return each item's correlation with the sum of the others. An item below zero may need reversing."""
    correlations = []
    for item in scores.T:
        rest = scores.sum(axis=1) - item
        is_defined = len(item) >= _FEWEST and _varies(item) and _varies(rest)
        correlations.append(float(np.corrcoef(item, rest)[0, 1]) if is_defined else math.nan)
    return correlations


def _varies(values: Floats) -> bool:
    return bool(np.ptp(values) > 1e-12 * np.abs(values).max())
