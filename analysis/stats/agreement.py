"""Krippendorff's alpha: how far raters agree beyond chance, with any number of raters and missing ratings."""

from dataclasses import dataclass
from math import nan
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

Metric = Literal["nominal", "ordinal", "interval"]
_NO_SPREAD = 1e-9


@dataclass(frozen=True)
class Agreement:
    """Whatever the data cannot give is NaN."""

    items: int
    """Those with two ratings or more. The others say nothing of agreement."""
    ratings: int
    alpha: float = nan
    low: float = nan
    high: float = nan


def krippendorff_alpha(
    items: pd.Series, labels: pd.Series, metric: Metric = "nominal", level: float = 0.05
) -> Agreement:
    """From each rating's item and label, which is a number unless the metric is nominal.

    The interval covers 1 - `level`. It is the jackknife's over items, and so takes the raters as given.
    """
    paired = items.duplicated(keep=False).to_numpy()
    item, labels = pd.factorize(items[paired])[0], labels[paired]
    sizes, total = np.bincount(item).astype(float), len(item)
    if labels.nunique() < 2:
        return Agreement(len(sizes), total)
    # Each sum runs over ordered pairs of ratings: within an item, among all, and among all but one item's.
    if metric == "nominal":
        label = pd.factorize(labels)[0]
        in_all = np.bincount(label)[label]
        alike = np.bincount(item, pd.Series(item).groupby([item, label]).transform("size"))
        within, overall = sizes**2 - alike, float(total**2 - in_all.sum())
        without = (total - sizes) ** 2 - (in_all.sum() - 2 * np.bincount(item, in_all) + alike)
    else:
        values = (labels.rank() if metric == "ordinal" else labels).to_numpy(float)
        values = (values - values.mean()) / values.std()
        sums, squares = np.bincount(item, values), np.bincount(item, values**2)
        within, overall = 2 * (sizes * squares - sums**2), 2.0 * total**2
        without = 2 * ((total - sizes) * (total - squares) - sums**2)
    observed = within / (sizes - 1)
    alpha = float(1 - (total - 1) * observed.sum() / overall)
    if len(sizes) < 3 or without.min() < _NO_SPREAD:
        return Agreement(len(sizes), total, alpha)
    others = 1 - (total - sizes - 1) * (observed.sum() - observed) / without
    margin = float(stdtrit(len(sizes) - 1, 1 - level / 2) * others.std() * np.sqrt(len(sizes) - 1))
    if margin < _NO_SPREAD:
        return Agreement(len(sizes), total, alpha)
    return Agreement(len(sizes), total, alpha, max(alpha - margin, -1), min(alpha + margin, 1))
