"""Krippendorff's alpha: how far raters agree beyond chance, with any number of raters and missing ratings."""

from dataclasses import dataclass
from math import nan
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

Metric = Literal["nominal", "ordinal", "interval"]
Floats = NDArray[np.float64]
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
    items: pd.Series, labels: pd.Series, metric: Metric = "nominal", level: float = 0.05
) -> Agreement:
    """Return alpha from each rating's item and label. A label is a number unless the metric is nominal.

    The interval covers 1 - `level`. It is the jackknife's over items, and so takes the raters as given.
    """
    is_paired = items.duplicated(keep=False).to_numpy()
    item = pd.factorize(items[is_paired])[0]
    labels = labels[is_paired]
    sizes = np.bincount(item).astype(float)
    item_count, total = len(sizes), len(item)
    if labels.nunique() < 2:
        return Agreement(item_count, total)
    if metric == "nominal":
        within, overall, without = _nominal_distances(item, sizes, labels)
    else:
        values = labels.rank() if metric == "ordinal" else labels
        within, overall, without = _squared_distances(item, sizes, np.asarray(values, float))
    observed = within / (sizes - 1)
    alpha = float(1 - (total - 1) * observed.sum() / overall)
    if item_count < 3 or without.min() < _NO_SPREAD:
        return Agreement(item_count, total, alpha)
    alphas_without = 1 - (total - sizes - 1) * (observed.sum() - observed) / without
    df = item_count - 1
    margin = float(stdtrit(df, 1 - level / 2) * alphas_without.std() * np.sqrt(df))
    if margin < _NO_SPREAD:
        return Agreement(item_count, total, alpha)
    return Agreement(item_count, total, alpha, max(alpha - margin, -1), min(alpha + margin, 1))


def _nominal_distances(item: NDArray[np.intp], sizes: Floats, labels: pd.Series) -> tuple[Floats, float, Floats]:
    """Count the ordered pairs of ratings that differ: within each item, among all, and among all but each item's."""
    total = len(item)
    label = pd.factorize(labels)[0]
    alike_overall = np.bincount(label)[label]
    alike_within = np.bincount(item, pd.Series(item).groupby([item, label]).transform("size"))
    alike_without = alike_overall.sum() - 2 * np.bincount(item, alike_overall) + alike_within
    return sizes**2 - alike_within, float(total**2 - alike_overall.sum()), (total - sizes) ** 2 - alike_without


def _squared_distances(item: NDArray[np.intp], sizes: Floats, values: Floats) -> tuple[Floats, float, Floats]:
    """Sum the squared differences of ordered pairs: within each item, among all, and among all but each item's."""
    total = len(item)
    standardised = (values - values.mean()) / values.std()
    sums = np.bincount(item, standardised)
    squares = np.bincount(item, standardised**2)
    within = 2 * (sizes * squares - sums**2)
    without = 2 * ((total - sizes) * (total - squares) - sums**2)
    return within, 2.0 * total**2, without
