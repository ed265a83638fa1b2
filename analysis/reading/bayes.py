"""Bayes factors for a difference, as base-10 logarithms: above zero favours a difference, below zero none."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln, logsumexp

CAUCHY_SCALE = math.sqrt(2) / 2
PRIORS = (
    "Bayes factors for shares have uniform Beta(1, 1) priors. Those for means are the default JZS t test, with a "
    "Cauchy prior of scale 0.707 on the standardised difference and Jeffreys's prior on a shared variance."
)


def rates_log_bf(first: ArrayLike, second: ArrayLike) -> float:
    """Compare two samples of yes (1) and no (0): two rates against one, each with a uniform prior."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if not (a.size and b.size):
        return math.nan
    only_a, only_b, together = (betaln(1 + x.sum(), 1 + x.size - x.sum()) for x in (a, b, np.concatenate([a, b])))
    return float(only_a + only_b - together) / math.log(10)


def means_log_bf(first: ArrayLike, second: ArrayLike) -> float:
    """Compare two independent Gaussian samples. It is NaN if either has fewer than two values, or neither varies."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    if min(a.size, b.size) < 2:
        return math.nan
    df = a.size + b.size - 2
    variance = (a.size * a.var() + b.size * b.var()) / df
    return _jzs(a.mean() - b.mean(), variance, a.size * b.size / (a.size + b.size), df)


def paired_log_bf(differences: ArrayLike) -> float:
    """Test whether the mean of paired differences is zero. It is NaN with fewer than two, or if they do not vary."""
    d = np.asarray(differences, dtype=float)
    return _jzs(d.mean(), d.var(ddof=1), d.size, d.size - 1) if d.size > 1 else math.nan


def _jzs(difference: float, variance: float, size: float, df: int) -> float:
    """Evaluate equation 1 of Rouder, Speckman, Sun, Morey and Iverson (2009), over ln g so that no term overflows."""
    if variance < 1e-20:
        return math.nan
    ratio = difference**2 * size / variance / df
    log_g, step = np.linspace(-12, 80, 1841, retstep=True)
    g = np.exp(log_g)
    likelihood = -np.log1p(size * g) / 2 - (df + 1) / 2 * (np.log1p(ratio / (1 + size * g)) - np.log1p(ratio))
    prior = math.log(CAUCHY_SCALE / math.sqrt(2 * math.pi)) - log_g / 2 - CAUCHY_SCALE**2 / (2 * g)
    return float(logsumexp(likelihood + prior) + math.log(step)) / math.log(10)
