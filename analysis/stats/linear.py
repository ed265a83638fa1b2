"""Least squares with a level for each group, for differences that allow for order or for a baseline."""

import math
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from crowdtrial.analysis.stats.contrasts import TTest, t_test

Term = tuple[str, Hashable]
"""A column, and one of its levels."""


class LinearModel:
    """`outcome ~ group + factors + covariates`, as R's `lm` fits it. The groups are absorbed, so there can be many."""

    def __init__(self, rows: pd.DataFrame, outcome: str, group: str, factors: list[str], covariates: list[str]) -> None:
        columns = {(name, level): rows[name] == level for name in factors for level in rows[name].unique()}
        self._terms = list(columns)
        scaled = [rows[name] / (rows[name].abs().max() or 1) for name in covariates]
        table = pd.DataFrame(np.column_stack([*columns.values(), *scaled, rows[outcome]]).astype(float))
        centred = (table - table.groupby(rows[group].to_numpy()).transform("mean")).to_numpy()
        x, y = centred[:, :-1], centred[:, -1]
        left, sizes, right = np.linalg.svd(x, full_matrices=False)
        kept = sizes > 1e-8 * max(sizes.max(initial=0), 1)
        self._basis, self._sizes = right[kept], sizes[kept]
        self._projected = left[:, kept].T @ y
        self.freedom = len(y) - rows[group].nunique() - int(kept.sum())
        residual = y - left[:, kept] @ self._projected
        self.residual_sd = math.sqrt(residual @ residual / self.freedom) if self.freedom > 0 else math.nan

    def contrast(self, weights: Mapping[Term, float], alpha: float) -> TTest:
        """It is NaN if the data cannot tell these levels from the other terms."""
        wanted = np.zeros(self._basis.shape[1])
        if not set(weights) <= set(self._terms):
            return TTest(math.nan)
        wanted[[self._terms.index(term) for term in weights]] = list(weights.values())
        along = self._basis @ wanted
        if np.abs(wanted - along @ self._basis).max() > 1e-7 * np.abs(wanted).max():
            return TTest(math.nan)
        along /= self._sizes
        return t_test(float(along @ self._projected), self.residual_sd * math.hypot(*along), self.freedom, alpha)
