"""Correlations, with their tests and Fisher's intervals."""

import math
from dataclasses import dataclass

import pandas as pd
from scipy.special import ndtri

from crowdtrial.analysis.stats.contrasts import CONSTANT, Contrast


@dataclass(frozen=True)
class Correlation:
    """A correlation of `n` pairs. Whatever the data cannot give is NaN."""

    r: float
    p: float
    n: int


def spearman(x: "pd.Series[float]", y: "pd.Series[float]") -> Correlation:
    """Return Spearman's correlation, with the p-value of R's `cor.test(method = "spearman", exact = FALSE)`."""
    from scipy.stats import spearmanr

    n = len(x)
    if n < 3 or x.nunique() < 2 or y.nunique() < 2:
        return Correlation(math.nan, math.nan, n)
    result = spearmanr(x.to_numpy(float), y.to_numpy(float))
    r = float(result.statistic)
    is_perfect = 1 - r**2 <= CONSTANT
    return Correlation(r, 0.0 if is_perfect else float(result.pvalue), n)


def fisher_interval(r: float, n: int, alpha: float, *, ranks: bool = False) -> Contrast:
    """Return the correlation with Fisher's interval, which needs four pairs.

    For a correlation of `ranks`, the variance is wider by 1 + r² / 2 (Bonett and Wright 2000).
    """
    if n < 4 or math.isnan(r) or abs(r) >= 1 - CONSTANT:
        return Contrast(r)
    widening = 1 + r * r / 2 if ranks else 1
    margin = float(ndtri(1 - alpha / 2)) * math.sqrt(widening / (n - 3))
    z = math.atanh(r)
    return Contrast(r, math.tanh(z - margin), math.tanh(z + margin))
