"""The t tests of means and of equivalence, Hedges' g, and Holm's adjustment."""

import gc
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, ndtri, stdtr, stdtrit

CONSTANT = 1e-12
"""A spread under this is rounding, not variation."""


@dataclass(frozen=True)
class Contrast:
    """An estimate with its interval and p-value. Whatever the data cannot give is NaN."""

    difference: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan

    def within(self, least: float, most: float) -> Self:
        """Return the estimate with its interval cut off where the true value cannot be."""
        return replace(self, low=float(np.maximum(self.low, least)), high=float(np.minimum(self.high, most)))


@dataclass(frozen=True)
class TTest(Contrast):
    se: float = math.nan
    df: float = math.nan


def t_test(estimate: float, se: float, df: float, alpha: float) -> TTest:
    """Return the two-sided test of an estimate against zero, with the interval that covers 1 - alpha."""
    if math.isnan(se) or se < CONSTANT:
        return TTest(estimate)
    half_width = float(stdtrit(df, 1 - alpha / 2)) * se
    p = float(2 * stdtr(df, -abs(estimate) / se))
    return TTest(estimate, estimate - half_width, estimate + half_width, p, se, df)


def equivalence(test: TTest, margin: float, alpha: float) -> TTest:
    """Return two one-sided tests (Schuirmann 1987): the interval that covers 1 - 2 alpha, and the larger p-value."""
    inner = t_test(test.difference, test.se, test.df, 2 * alpha)
    p = float(stdtr(test.df, (abs(test.difference) - margin) / test.se))
    return replace(inner, p=p)


def contrast(groups: Sequence[ArrayLike], weights: Sequence[float], alpha: float) -> TTest:
    """Return a weighted sum of independent groups' means, with Welch and Satterthwaite's t test and interval.

    Weights (1, -1) give Welch's test, and one group with weight 1 gives its mean.
    """
    samples = [np.asarray(group, float) for group in groups]
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 1:
        return TTest(math.nan)
    estimate = float(np.dot(weights, [sample.mean() for sample in samples]))
    if sizes.min() < 2:
        return TTest(estimate)
    variances = np.square(weights) * [sample.var(ddof=1) for sample in samples] / sizes
    se = math.sqrt(variances.sum())
    if se < CONSTANT:
        return TTest(estimate)
    df = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    return t_test(estimate, se, df, alpha)


def pooled_sd(groups: Sequence[ArrayLike]) -> float:
    """Return the standard deviation within the groups, or NaN if none has two values."""
    samples = [np.asarray(group, float) for group in groups if np.size(group)]
    df = sum(len(sample) - 1 for sample in samples)
    if not df:
        return math.nan
    return math.sqrt(sum(sample.var() * len(sample) for sample in samples) / df)


def hedges_g(a: NDArray[np.float64], b: NDArray[np.float64], alpha: float) -> tuple[float, float, float]:
    """Return the unbiased standardised difference a - b, and its large-sample interval (Hedges and Olkin 1985)."""
    sd = pooled_sd([a, b])
    if min(len(a), len(b)) < 2 or sd < CONSTANT:
        return math.nan, math.nan, math.nan
    total = len(a) + len(b)
    half_df = (total - 2) / 2
    correction = math.exp(gammaln(half_df) - gammaln(half_df - 0.5)) / math.sqrt(half_df)
    g = float((a.mean() - b.mean()) / sd * correction)
    se = math.sqrt(total / (len(a) * len(b)) + g**2 / (2 * total))
    half_width = float(ndtri(1 - alpha / 2)) * se
    return g, g - half_width, g + half_width


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Return the p-values after Holm's adjustment. A NaN stays one, and does not count as a test."""
    adjusted = np.array(p_values, float)
    tested = ~np.isnan(adjusted)
    if tested.sum() < 2:
        return adjusted
    from statsmodels.stats.multitest import multipletests

    gc.freeze()  # statsmodels runs a full garbage collection in each call, and a report makes hundreds of calls
    try:
        adjusted[tested] = multipletests(adjusted[tested], method="holm")[1]
    finally:
        gc.unfreeze()
    return adjusted
