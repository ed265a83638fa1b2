"""Rank tests, with the choices of R 4.2's `wilcox.test`: exact under 50 values without ties, else normal."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr

EXACT_UNDER = 50
_DECIMALS = 9
"""Shares that are equal stay tied, however they were added up."""


@dataclass(frozen=True)
class RankTest:
    statistic: float = math.nan
    p: float = math.nan
    """Two-sided."""
    excess: float = math.nan
    """The statistic less its expectation: above 0 when the first sample tends to be higher."""


def mann_whitney(a: ArrayLike, b: ArrayLike) -> RankTest:
    """The statistic counts the pairs in which `a` is higher, with a half for a tie."""
    m, n = np.size(a), np.size(b)
    if not (m and n):
        return RankTest()
    ranks, ties = _ranks(np.round(np.concatenate([a, b]).astype(float), _DECIMALS))
    statistic = float(ranks[:m].sum() - m * (m + 1) / 2)
    if max(m, n) < EXACT_UNDER and not ties:
        return _exact(statistic, _rank_sums(min(m, n), max(m, n)))
    return _normal(statistic, m * n / 2, m * n / 12 * (m + n + 1 - ties / ((m + n) * (m + n - 1))))


def signed_rank(differences: ArrayLike) -> RankTest:
    """Wilcoxon's sum of the ranks of the positive differences. Zeros are dropped, and rule out the exact test."""
    given = np.round(np.asarray(differences, float), _DECIMALS)
    if not len(given):
        return RankTest()
    kept = given[given != 0]
    n, (ranks, ties) = len(kept), _ranks(np.abs(kept))
    statistic = float(ranks[kept > 0].sum())
    if n == len(given) < EXACT_UNDER and not ties:
        return _exact(statistic, _signed_sums(n))
    return _normal(statistic, n * (n + 1) / 4, n * (n + 1) * (2 * n + 1) / 24 - ties / 48)


def _ranks(values: NDArray[np.float64]) -> tuple[NDArray[np.float64], float]:
    """Mid-ranks, and the sum of t³ - t over runs of t equal values."""
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[which], float((counts.astype(float) ** 3 - counts).sum())


def _normal(statistic: float, mean: float, variance: float) -> RankTest:
    excess = statistic - mean
    p = 2 * ndtr(-max(abs(excess) - 0.5, 0) / math.sqrt(variance)) if variance > 0 else math.nan
    return RankTest(statistic, float(p), excess)


def _exact(statistic: float, chances: NDArray[np.float64]) -> RankTest:
    most = len(chances) - 1
    tail = chances[: round(min(statistic, most - statistic)) + 1].sum()
    return RankTest(statistic, min(float(2 * tail), 1), statistic - most / 2)


@cache
def _rank_sums(m: int, n: int) -> NDArray[np.float64]:
    """The coefficients of the Gaussian binomial, in whole numbers since its factors cancel."""
    counts = [1] + [0] * (m * n)
    for i in range(1, m + 1):
        for at in range(m * n, n + i - 1, -1):
            counts[at] -= counts[at - n - i]
        for at in range(i, m * n + 1):
            counts[at] += counts[at - i]
    total = math.comb(m + n, m)
    return np.array([count / total for count in counts], float)


@cache
def _signed_sums(n: int) -> NDArray[np.float64]:
    chances = np.ones(1)
    for rank in range(1, n + 1):
        chances = (np.pad(chances, (0, rank)) + np.pad(chances, (rank, 0))) / 2
    return chances
