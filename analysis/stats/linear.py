"""Least squares with a level for each group, for differences that allow for order or for a baseline."""

import math
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from crowdtrial.analysis.stats.contrasts import TTest, t_test

Term = tuple[str, Hashable]
"""A term is a column and one of its levels."""


class LinearModel:
    """The model `outcome ~ group + factors + covariates`, as R's `lm` fits it.

    Each group's mean is subtracted before the fit, in place of a column for each group, so there can be many groups.
    """

    def __init__(self, rows: pd.DataFrame, outcome: str, group: str, factors: list[str], covariates: list[str]) -> None:
        from statsmodels.regression.linear_model import OLS

        dummies = {(name, level): rows[name] == level for name in factors for level in rows[name].unique()}
        scaled = [rows[name] / (rows[name].abs().max() or 1) for name in covariates]
        table = pd.DataFrame(np.column_stack([*dummies.values(), *scaled, rows[outcome]]).astype(float))
        group_means = table.groupby(rows[group].to_numpy()).transform("mean")
        centred = (table - group_means).to_numpy()
        x, y = centred[:, :-1], centred[:, -1]

        _, singular_values, directions = np.linalg.svd(x, full_matrices=False)
        self._terms = list(dummies)
        self._estimable = directions[singular_values > 1e-8 * max(singular_values.max(initial=0), 1)]
        self._fit = OLS(y, x @ self._estimable.T, hasconst=False).fit() if len(self._estimable) else None
        self.df = len(y) - rows[group].nunique() - len(self._estimable)
        self.residual_sd = math.sqrt(self._fit.ssr / self.df) if self._fit and self.df > 0 else math.nan

    def contrast(self, weights: Mapping[Term, float], alpha: float) -> TTest:
        """Return the test of a weighted sum of terms. It is NaN if the data cannot tell them from the other terms."""
        if self._fit is None or not set(weights) <= set(self._terms):
            return TTest(math.nan)
        wanted = np.zeros(self._estimable.shape[1])
        for term, weight in weights.items():
            wanted[self._terms.index(term)] = weight
        projected = self._estimable @ wanted
        inestimable = wanted - projected @ self._estimable
        if np.abs(inestimable).max() > 1e-7 * np.abs(wanted).max():
            return TTest(math.nan)
        estimate = float(projected @ self._fit.params)
        se = self.residual_sd * math.sqrt(projected @ self._fit.normalized_cov_params @ projected)
        return t_test(estimate, se, self.df, alpha)
