"""The two-sample Kolmogorov-Smirnov test, exact in the presence of ties."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import kolmogorov

EXACT_PRODUCT = 25_000_000
"""When the two sizes multiply to more than this, the p-value is asymptotic, and ties make it conservative."""


@dataclass(frozen=True)
class KSTest:
    """The result of a Kolmogorov-Smirnov test."""

    statistic: float
    p: float
    exact: bool


def ks_test(a: ArrayLike, b: ArrayLike) -> KSTest:
    """Compare two samples, two-sided, as R's `ks.test(exact = TRUE)` does.

    The p-value is the share of all splits of the pooled values whose distributions are at least as far apart.
    """
    small, large = sorted((np.sort(a), np.sort(b)), key=len)
    m, n = len(small), len(large)
    values, counts = np.unique(np.concatenate([small, large]), return_counts=True)
    # The gaps between the two distribution functions are multiplied by m * n, which keeps them whole numbers.
    gaps = np.searchsorted(small, values, "right") * n - np.searchsorted(large, values, "right") * m
    widest = int(np.abs(gaps).max())
    statistic = widest / (m * n)
    if m * n > EXACT_PRODUCT:
        return KSTest(statistic, float(kolmogorov(statistic * math.sqrt(m * n / (m + n)))), exact=False)
    return KSTest(statistic, _exact_p(widest, m, n, np.cumsum(counts)), exact=True)


def _exact_p(widest: int, m: int, n: int, tie_ends: NDArray[np.int64]) -> float:
    """Return the chance that the gap reaches `widest` when the sorted values are dealt to the samples at random.

    The gap only counts where a run of ties ends (Schröer and Trenkler 1995). Summing the tail itself, rather than
    taking the rest from 1, keeps the digits of a small p-value.
    """
    taken = np.arange(m + 1)
    alive = (taken == 0).astype(float)
    checked = set(tie_ends.tolist())
    total = 0.0
    for dealt in range(1, m + n + 1):
        remaining = m + n - dealt + 1
        moved = alive * (m - taken) / remaining
        alive *= (remaining - m + taken) / remaining
        alive[1:] += moved[:-1]
        if dealt in checked:
            reached = np.abs(taken * n - (dealt - taken) * m) >= widest
            total += alive[reached].sum()
            alive[reached] = 0
    return min(float(total), 1.0)
