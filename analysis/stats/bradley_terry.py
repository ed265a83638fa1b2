"""The Bradley-Terry model of which of two systems people prefer, with people and items as samples."""

import math
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from crowdtrial.analysis.stats.contrasts import TTest
from crowdtrial.analysis.stats.items import CrossedMeans, Floats, Variance, t_test_with

_MAX_STEPS = 25
"""Newton's method needs under ten. Where no finite fit exists, it adds about 1 to a coefficient at each."""
_ROUNDING = 1e-9


class CrossedLogistic:
    """The logistic regression of each answer's `value`, from 0 to 1, on its row of `design`.

    To first order a coefficient is a weighted sum of the columns' mean residuals. So `CrossedMeans` gives its variance,
    which is the sandwich estimate with people and items as crossed clusters.
    """

    def __init__(self, answers: pd.DataFrame, design: sparse.csr_array, *, fixed_people: bool) -> None:
        values = answers["value"].to_numpy(float)
        self.coefficients = np.zeros(design.shape[1])
        self.has_converged = False
        for _ in range(_MAX_STEPS):
            chance = expit(design @ self.coefficients)
            spread = chance * (1 - chance)
            self._information = (design.T @ design.multiply(spread[:, None])).toarray()
            self._inverse = np.linalg.pinv(self._information, rcond=1e-13, hermitian=True)
            step = self._inverse @ (design.T @ (values - chance))
            self.coefficients += step
            if np.abs(step).max() < 1e-11:
                self.has_converged = True
                break
        cells = design.tocoo()
        residuals = answers[["participant", "item"]].iloc[cells.row]
        residuals = residuals.assign(
            group=cells.col,
            weight=cells.data**2 * np.maximum(spread[cells.row], 1e-12),
            value=(values - chance)[cells.row] / np.maximum(spread[cells.row], 1e-12) / cells.data,
        )
        self.residuals = CrossedMeans(residuals, design.shape[1], fixed_people=fixed_people)

    def is_estimable(self, contrast: Floats) -> bool:
        """Return whether the answers tell this weighted sum of the coefficients apart from every other."""
        return self.has_converged and bool(
            np.allclose(contrast @ self._inverse @ self._information, contrast, atol=1e-6)
        )

    def variance(self, contrast: Floats) -> Variance:
        of_residuals = contrast @ self._inverse * np.diag(self._information)
        return self.residuals.variance(np.where(np.abs(of_residuals) < _ROUNDING, 0, of_residuals))

    def test(self, contrast: Floats, alpha: float) -> TTest:
        """Return the t test of a weighted sum of the coefficients."""
        if not self.is_estimable(contrast):
            return TTest(math.nan)
        estimate = float(contrast @ self.coefficients)
        if not self.residuals.can_test(np.abs(contrast) > 0.5 * np.abs(contrast).max() - _ROUNDING):
            return TTest(estimate)
        return t_test_with(estimate, self.variance(contrast), alpha)


class BradleyTerry:
    """Each system's strength in natural logs: `a` beats `b` with odds of exp(strength of a - strength of b).

    `answers` has `participant`, `item`, the systems' numbers `a` and `b`, and a `value` of 1 if `a` won, 0 if `b` did
    and 0.5 for a tie. Strengths are finite only among systems that all beat each other, at least by way of others.
    """

    def __init__(self, answers: pd.DataFrame, systems: int, *, fixed_people: bool = False) -> None:
        self._answers = answers
        self._fixed_people = fixed_people
        self._a, self._b = (answers[side].to_numpy(np.intp) for side in "ab")
        values = answers["value"].to_numpy(float)
        self.wins = np.zeros((systems, systems))
        """A row has the wins of one system over each other, with a tie as half a win."""
        np.add.at(self.wins, (self._a, self._b), values)
        np.add.at(self.wins, (self._b, self._a), 1 - values)
        self.connected_set: NDArray[np.int32] = connected_components(self.wins > 0, connection="weak")[1]
        """Systems with the same number here are connected by pairs."""
        self.finite_set: NDArray[np.int32] = connected_components(self.wins > 0, connection="strong")[1]
        """Systems with the same number here have a finite difference in strength."""
        self._counts = self.finite_set[self._a] == self.finite_set[self._b]

    def strength(self, system: int, alpha: float) -> TTest:
        """Return a system's strength, centred on the mean of all. It is NaN unless all are finite."""
        if self.finite_set.any():
            return TTest(math.nan)
        return self.test(np.eye(len(self.wins))[system] - 1 / len(self.wins), alpha)

    def test(self, contrast: ArrayLike, alpha: float) -> TTest:
        """Return the test of a weighted sum of strengths, whose weights add up to 0."""
        contrast = np.asarray(contrast, float)
        used = np.flatnonzero(contrast)
        if len(set(self.finite_set[used])) == 1 and self.fit:
            return self.fit.test(contrast, alpha)
        return self._sign_test(used[0], used[1], contrast) if len(used) == 2 else TTest(math.nan)

    def effect_of(self, covariate: ArrayLike, alpha: float) -> TTest:
        """Return the log odds of winning that a covariate adds between equally strong systems.

        It is 1 for an answer in which `a` has the property, -1 where `b` has it, and 0 where neither does.
        """
        if not self._counts.any():
            return TTest(math.nan)
        column = sparse.csr_array(np.asarray(covariate, float)[self._counts, None])
        design = sparse.hstack([self._design, column], format="csr")
        fit = CrossedLogistic(self._answers[self._counts], design, fixed_people=self._fixed_people)
        return fit.test(np.eye(design.shape[1])[-1], alpha)

    @cached_property
    def fit(self) -> CrossedLogistic | None:
        """Return the fit to the pairs whose systems have a finite difference, if there are any."""
        if not self._counts.any():
            return None
        return CrossedLogistic(self._answers[self._counts], self._design, fixed_people=self._fixed_people)

    @cached_property
    def _design(self) -> sparse.csr_array:
        identity = sparse.eye_array(len(self.wins), format="csr")
        return identity[self._a[self._counts]] - identity[self._b[self._counts]]

    def _sign_test(self, first: int, second: int, contrast: Floats) -> TTest:
        """Return the test of two systems of which one always won. It counts the items or the people, if fewer."""
        pairs = self._answers[np.isin(self._a, [first, second]) & np.isin(self._b, [first, second])]
        if pairs.empty:
            return TTest(math.nan)
        n = pairs["item"].nunique()
        if not self._fixed_people:
            n = min(n, pairs["participant"].nunique())
        winner = first if self.wins[first, second] else second
        return TTest(math.copysign(math.inf, contrast[winner]), p=min(2 * 0.5**n, 1.0))
