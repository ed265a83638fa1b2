"""The t tests: of independent groups' means, without assuming equal variances, and of equivalence."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, ndtri, stdtr, stdtrit

CONSTANT = 1e-12
"""A spread under this is rounding, not variation."""


@dataclass(frozen=True)
class Contrast:
    """Whatever the data cannot give is NaN."""

    difference: float
    low: float = math.nan
    high: float = math.nan
    p: float = math.nan


@dataclass(frozen=True)
class TTest(Contrast):
    se: float = math.nan
    freedom: float = math.nan


def t_test(estimate: float, se: float, freedom: float, alpha: float) -> TTest:
    if not se >= CONSTANT:
        return TTest(estimate)
    margin = float(stdtrit(freedom, 1 - alpha / 2)) * se
    p = float(2 * stdtr(freedom, -abs(estimate) / se))
    return TTest(estimate, estimate - margin, estimate + margin, p, se, freedom)


def equivalence(test: TTest, margin: float, alpha: float) -> tuple[float, float, float]:
    """Two one-sided tests (Schuirmann 1987): the interval that covers 1 - 2 alpha, and the larger p-value."""
    inner = t_test(test.difference, test.se, test.freedom, 2 * alpha)
    return inner.low, inner.high, float(stdtr(test.freedom, (abs(test.difference) - margin) / test.se))


def contrast(groups: Sequence[ArrayLike], weights: Sequence[float], alpha: float) -> TTest:
    """A weighted sum of means, with Welch and Satterthwaite's t interval. Weights (1, -1) give Welch's test."""
    samples = [np.asarray(group, float) for group in groups]
    sizes = np.array([len(sample) for sample in samples])
    if sizes.min() < 1:
        return TTest(math.nan)
    estimate = float(np.dot(weights, [sample.mean() for sample in samples]))
    if sizes.min() < 2:
        return TTest(estimate)
    parts = np.square(weights) * [sample.var(ddof=1) for sample in samples] / sizes
    se = math.sqrt(parts.sum())
    if se < CONSTANT:
        return TTest(estimate)
    return t_test(estimate, se, parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum(), alpha)


def pooled_sd(groups: Sequence[ArrayLike]) -> float:
    samples = [sample for group in groups if len(sample := np.asarray(group, float))]
    freedom = sum(len(sample) - 1 for sample in samples)
    return math.sqrt(sum(sample.var() * len(sample) for sample in samples) / freedom) if freedom else math.nan


def hedges_g(a: NDArray[np.float64], b: NDArray[np.float64], alpha: float) -> tuple[float, float, float]:
    """The unbiased standardised difference a - b, and its large-sample interval (Hedges and Olkin 1985)."""
    total = len(a) + len(b)
    if min(len(a), len(b)) < 2 or (sd := pooled_sd([a, b])) < CONSTANT:
        return math.nan, math.nan, math.nan
    half = (total - 2) / 2
    g = float((a.mean() - b.mean()) / sd * math.exp(gammaln(half) - gammaln(half - 0.5)) / math.sqrt(half))
    margin = float(ndtri(1 - alpha / 2)) * math.sqrt(total / (len(a) * len(b)) + g**2 / (2 * total))
    return g, g - margin, g + margin


def holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Holm's adjustment, as R's `p.adjust`. A NaN stays one, and does not count as a test."""
    p = np.array(p_values, float)
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    p[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return p
