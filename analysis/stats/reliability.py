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
    alpha: float = math.nan
    low: float = math.nan
    high: float = math.nan


def cronbach(scores: Floats, level: float = 0.05) -> Reliability:
    """Cronbach's (1951) alpha of people by items, with Feldt's (1965) interval, which covers 1 - `level`.

    It needs three people, two items, and totals that differ.
    """
    people, items = scores.shape
    if people < _FEWEST or items < 2 or not _varies(total := scores.sum(axis=1)):
        return Reliability()
    alpha = float(items / (items - 1) * (1 - scores.var(axis=0).sum() / total.var()))
    low, high = 1 - (1 - alpha) * fdtri(people - 1, (people - 1) * (items - 1), [1 - level / 2, level / 2])
    return Reliability(alpha, float(low), float(high))


def with_the_rest(scores: Floats) -> list[float]:
    """Each item's correlation with the sum of the others. One below zero may need reversing."""
    pairs = ((item, scores.sum(axis=1) - item) for item in scores.T)
    return [
        float(np.corrcoef(item, rest)[0, 1]) if len(item) >= _FEWEST and _varies(item) and _varies(rest) else math.nan
        for item, rest in pairs
    ]


def _varies(values: Floats) -> bool:
    return bool(np.ptp(values) > 1e-12 * np.abs(values).max())
