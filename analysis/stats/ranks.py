"""SciPy's rank tests, with the choices of R 4.2's `wilcox.test`.

The p-value is exact when there are fewer than 50 values and no ties. Otherwise it comes from the normal
approximation, with a continuity correction.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

EXACT_UNDER = 50
_DECIMALS = 9
"""Values are rounded to this many decimals, so that equal shares stay tied however they were added up."""


@dataclass(frozen=True)
class RankTest:
    """The result of a rank test. Whatever the data cannot give is NaN."""

    statistic: float = math.nan
    p: float = math.nan
    """The p-value is two-sided."""
    excess: float = math.nan
    """This is the statistic less its expectation. It is above 0 when the first sample tends to be higher."""


def mann_whitney(a: ArrayLike, b: ArrayLike) -> RankTest:
    """Compare two independent samples. The statistic counts the pairs in which `a` is higher, and half of the ties."""
    from scipy.stats import mannwhitneyu

    first, second = _rounded(a), _rounded(b)
    if len(first) == 0 or len(second) == 0:
        return RankTest()
    expected = len(first) * len(second) / 2
    pooled = np.concatenate([first, second])
    if np.ptp(pooled) == 0:
        return RankTest(expected, math.nan, 0.0)
    is_exact = max(len(first), len(second)) < EXACT_UNDER and not _has_ties(pooled)
    result = mannwhitneyu(first, second, use_continuity=True, method="exact" if is_exact else "asymptotic")
    statistic = float(result.statistic)
    return RankTest(statistic, float(result.pvalue), statistic - expected)


def signed_rank(differences: ArrayLike) -> RankTest:
    """Test paired differences by Wilcoxon's sum of the ranks of the positive ones.

    Differences of zero are dropped, and rule out the exact test.
    """
    from scipy.stats import rankdata, wilcoxon

    given = _rounded(differences)
    if len(given) == 0:
        return RankTest()
    nonzero = given[given != 0]
    n = len(nonzero)
    if n == 0:
        return RankTest(0.0, math.nan, 0.0)
    sizes = np.abs(nonzero)
    is_exact = n == len(given) and n < EXACT_UNDER and not _has_ties(sizes)
    result = wilcoxon(nonzero, correction=True, method="exact" if is_exact else "asymptotic")
    # SciPy's own statistic is the smaller of the two sums, which hides the direction.
    statistic = float(rankdata(sizes)[nonzero > 0].sum())
    return RankTest(statistic, float(result.pvalue), statistic - n * (n + 1) / 4)


def _rounded(values: ArrayLike) -> NDArray[np.float64]:
    return np.round(np.asarray(values, float), _DECIMALS)


def _has_ties(values: NDArray[np.float64]) -> bool:
    return len(np.unique(values)) < len(values)
