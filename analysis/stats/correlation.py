"""Correlations, with their tests and Fisher's intervals."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtr

from crowdtrial.analysis.stats.contrasts import CONSTANT, Contrast


@dataclass(frozen=True)
class Correlation:
    """Whatever the data cannot give is NaN."""

    r: float
    p: float
    n: int


def spearman(x: "pd.Series[float]", y: "pd.Series[float]") -> Correlation:
    """As R's `cor.test(method = "spearman", exact = FALSE)`."""
    n = len(x)
    if n < 3 or x.nunique() < 2 or y.nunique() < 2:
        return Correlation(math.nan, math.nan, n)
    r = float(np.corrcoef(x.rank(), y.rank())[0, 1])
    rest = 1 - r * r
    return Correlation(r, float(2 * stdtr(n - 2, -abs(r) * math.sqrt((n - 2) / rest))) if rest > CONSTANT else 0.0, n)


def fisher_interval(r: float, n: int, alpha: float, *, ranks: bool = False) -> Contrast:
    """It needs four pairs. For `ranks`, the variance is wider by 1 + r² / 2 (Bonett and Wright 2000)."""
    if n < 4 or not abs(r) < 1 - CONSTANT:
        return Contrast(r)
    margin = float(ndtri(1 - alpha / 2)) * math.sqrt((1 + r * r / 2 if ranks else 1) / (n - 3))
    return Contrast(r, math.tanh(math.atanh(r) - margin), math.tanh(math.atanh(r) + margin))
