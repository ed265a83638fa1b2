"""Krippendorff's alpha: how far raters agree beyond chance, with any number of raters and missing ratings."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from math import nan
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtrit

Metric = Literal["nominal", "ordinal", "interval"] | Callable[[str, str], float]
"""This is one of Krippendorff's own, or the distance between any two labels."""
Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
_NO_SPREAD = 1e-9


@dataclass(frozen=True)
class Agreement:
    """Alpha with its interval. Whatever the data cannot give is NaN."""

    items: int
    """Only items with two ratings or more count, since the others say nothing of agreement."""
    ratings: int
    alpha: float = nan
    low: float = nan
    high: float = nan


def krippendorff_alpha(
    items: pd.Series,
    labels: pd.Series,
    metric: Metric = "nominal",
    level: float = 0.05,
    clusters: pd.Series | None = None,
) -> Agreement:
    """Return alpha from each rating's item and label. For the ordinal and interval metrics, a label is a number.

    The interval covers 1 - `level`. It is the jackknife's, and takes the raters as given. It leaves out one item at a
    time or, where items are not independent, all the items of one of these `clusters`.
    """
    is_paired = items.duplicated(keep=False).to_numpy()
    item = pd.factorize(items[is_paired])[0]
    cluster = item if clusters is None else pd.factorize(clusters[is_paired])[0]
    labels = labels[is_paired]
    sizes = np.bincount(item)
    item_count, total = len(sizes), len(item)
    if labels.nunique() < 2:
        return Agreement(item_count, total)
    distances_within = _distances(labels, metric)
    to_all = distances_within(np.zeros(total, np.intp))
    observed = distances_within(item) / (sizes[item] - 1)
    if to_all.sum() < _NO_SPREAD:
        return Agreement(item_count, total)
    alpha = float(1 - (total - 1) * observed.sum() / to_all.sum())

    expected_without = to_all.sum() - np.bincount(cluster, 2 * to_all - distances_within(cluster))
    if len(expected_without) < 3 or expected_without.min() < _NO_SPREAD * to_all.sum():
        return Agreement(item_count, total, alpha)
    observed_without = observed.sum() - np.bincount(cluster, observed)
    alphas_without = 1 - (total - np.bincount(cluster) - 1) * observed_without / expected_without
    df = len(alphas_without) - 1
    margin = float(stdtrit(df, 1 - level / 2) * alphas_without.std() * np.sqrt(df))
    if margin < _NO_SPREAD:
        return Agreement(item_count, total, alpha)
    return Agreement(item_count, total, alpha, max(alpha - margin, -1), min(alpha + margin, 1))


def _distances(labels: pd.Series, metric: Metric) -> Callable[[Codes], Floats]:
    """Return a function that gives each rating's summed distance from all the ratings of its own group."""
    if metric in ("ordinal", "interval"):
        values = np.asarray(labels.rank() if metric == "ordinal" else labels, float)
        values = (values - values.mean()) / values.std()

        def squared(group: Codes) -> Floats:
            sizes, sums, squares = (np.bincount(group, values**power)[group] for power in range(3))
            return np.asarray(sizes * values**2 - 2 * values * sums + squares, float)

        return squared

    label, distinct = pd.factorize(labels)

    def differing(group: Codes) -> Floats:
        alike = pd.factorize(group * len(distinct) + label)[0]
        return np.asarray(np.bincount(group)[group] - np.bincount(alike)[alike], float)

    if not callable(metric):
        return differing
    between = np.zeros((len(distinct), len(distinct)))
    for (i, one), (j, other) in combinations(enumerate(distinct), 2):
        between[i, j] = between[j, i] = metric(one, other)

    def by_matrix(group: Codes) -> Floats:
        counts = sparse.csr_array((np.ones(len(group)), (group, label)), (group.max() + 1, len(distinct)))
        return np.asarray((counts @ between)[group, label], float)

    return by_matrix
