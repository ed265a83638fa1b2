"""Means of answers, tested so that both the people and the items count as samples.

A contrast's variance is that by person, plus that by item, less the person-by-item part that both hold, and never less
than either alone. Degrees of freedom are Satterthwaite's. With no answer missing, this is the quasi-F test of an
analysis of variance with crossed random people and items (Clark 1973), in Welch's form where the people differ.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import fdtrc

from crowdtrial.analysis.stats.anova import Effect
from crowdtrial.analysis.stats.contrasts import TTest, t_test

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]
_NO_VARIANCE = 1e-20


@dataclass(frozen=True)
class Variance:
    """The parts of a contrast's variance. `by_person` and `by_item` each include `shared`."""

    by_person: float
    person_df: float
    by_item: float
    item_df: float
    shared: float

    @property
    def total(self) -> float:
        return self.by_person + self.by_item - self.shared

    @property
    def df(self) -> float:
        uncertainty = self.by_person**2 / self.person_df + self.by_item**2 / self.item_df
        uncertainty += self.shared**2 / (self.person_df * self.item_df)
        return max(self.total**2 / uncertainty, 1)


class _Margin:
    """What each person, or each item, adds to each group's mean. A matrix has a column for each group."""

    def __init__(self, ids: pd.Series, group: Codes, groups: int, weight: Floats, residual: Floats) -> None:
        self.codes = pd.factorize(ids)[0]
        size = self.codes.max(initial=-1) + 1
        cells = self.codes * groups + group
        self.weight = np.bincount(cells, weight, size * groups).reshape(size, groups)
        others = 1 - self.weight
        # This undoes the shrinking of residuals towards their own mean, as n / (n - 1) does.
        self.inflation = np.where(others > 1e-9, 1 / np.sqrt(np.maximum(others, 1e-9)), 0)
        self.residual = np.bincount(cells, residual, size * groups).reshape(size, groups) * self.inflation
        self.counts = np.count_nonzero(self.weight, axis=0)

    def variance(self, coefficients: Floats) -> tuple[float, float]:
        """Return a contrast's variance over the people or the items, and its degrees of freedom.

        Those on its positive side, on its negative side and on both may vary by different amounts, as in Welch's test.
        """
        used = np.flatnonzero(coefficients)
        squares = (self.residual[:, used] @ coefficients[used]) ** 2
        positive = self.weight[:, used] @ np.maximum(coefficients[used], 0)
        negative = self.weight[:, used] @ np.maximum(-coefficients[used], 0)
        side = (positive > 0) + 2 * (negative > 0)
        uncertainty = 0.0
        for code in np.unique(side[side > 0]):
            sizes = (positive + negative)[side == code] ** 2
            effective_n = sizes.sum() ** 2 / (sizes**2).sum()  # their number, if they weigh the same
            uncertainty += squares[side == code].sum() ** 2 / max(effective_n - 1, 1)
        variance = float(squares.sum())
        return variance, variance**2 / uncertainty if uncertainty else 1


class CrossedMeans:
    """The weighted mean of each of several groups of answers, and the test of any contrast between them.

    `answers` has `participant`, `item`, `value`, `weight` and `group`, which counts from 0. People and items may each
    be in any of the groups. With `fixed_people` only the items are a sample, and results speak of these very people.
    """

    def __init__(self, answers: pd.DataFrame, groups: int, *, fixed_people: bool = False) -> None:
        self.fixed_people = fixed_people
        self._group = answers["group"].to_numpy(np.intp)
        values = answers["value"].to_numpy(float)
        weight = answers["weight"].to_numpy(float)
        weight = weight / np.bincount(self._group, weight).astype(float)[self._group]
        self.means = np.bincount(self._group, weight * values, groups).astype(float)
        self._residual = weight * (values - self.means[self._group])
        self._people = _Margin(answers["participant"], self._group, groups, weight, self._residual)
        self._items = _Margin(answers["item"], self._group, groups, weight, self._residual)

    @property
    def people(self) -> NDArray[np.intp]:
        """Return the number of people in each group."""
        return np.asarray(self._people.counts)

    @property
    def items(self) -> NDArray[np.intp]:
        """Return the number of items in each group."""
        return np.asarray(self._items.counts)

    def variance(self, coefficients: ArrayLike) -> Variance:
        """Return the variance of the sum of the means, each multiplied by its coefficient."""
        coefficients = np.asarray(coefficients, float)
        by_item, item_df = self._items.variance(coefficients)
        if self.fixed_people:
            return Variance(0, 1, by_item, item_df, 0)
        by_person, person_df = self._people.variance(coefficients)
        shared = max(float(coefficients @ self._interaction @ coefficients), 0)
        return Variance(by_person, person_df, by_item, item_df, min(shared, by_person, by_item))

    def can_test(self, coefficients: ArrayLike) -> bool:
        """Return whether each group with a coefficient has two items and, unless they are fixed, two people."""
        used = np.flatnonzero(coefficients)
        return bool(self.items[used].min() > 1 and (self.fixed_people or self.people[used].min() > 1))

    def test(self, coefficients: ArrayLike, alpha: float) -> TTest:
        """Return the t test of the sum of the means, each multiplied by its coefficient."""
        if not self.items[np.flatnonzero(coefficients)].all():
            return TTest(math.nan)
        estimate = float(self.means @ np.asarray(coefficients, float))
        if not self.can_test(coefficients):
            return TTest(estimate)
        return t_test_with(estimate, self.variance(coefficients), alpha)

    def f_test(self, effect: Effect, contrasts: Floats) -> Effect:
        """Return the effect with the ANOVA-type test that all these orthogonal rows of coefficients give zero."""
        untested = Effect(effect.factors, difference=effect.difference)
        if not self.can_test(np.abs(contrasts).sum(axis=0)):
            return untested
        parts = [self.variance(row) for row in contrasts]
        total = sum(part.total for part in parts)
        if total < _NO_VARIANCE:
            return untested
        covariance = contrasts @ self._covariance @ contrasts.T
        df = float(np.clip(np.trace(covariance) ** 2 / max((covariance**2).sum(), 1e-300), 1, len(contrasts)))
        pooled = Variance(
            by_person=sum(part.by_person for part in parts),
            person_df=float(np.mean([part.person_df for part in parts])),
            by_item=sum(part.by_item for part in parts),
            item_df=df * float(np.mean([part.item_df for part in parts])),
            shared=sum(part.shared for part in parts),
        )
        f = float(((contrasts @ self.means) ** 2).sum()) / total
        se = math.sqrt(total) if len(contrasts) == 1 else math.nan
        p = float(fdtrc(df, pooled.df, f))
        return replace(untested, f=f, df=df, error_df=pooled.df, p=p, se=se, partial_eta2=effect.partial_eta2)

    @cached_property
    def _covariance(self) -> Floats:
        by_item = np.asarray(self._items.residual.T @ self._items.residual, float)
        if self.fixed_people:
            return by_item
        return np.asarray(self._people.residual.T @ self._people.residual + by_item - self._interaction)

    @cached_property
    def _interaction(self) -> Floats:
        """Return the cross products of the groups' person-by-item tables, each less its margins.

        They are multiplied out, so that no table of every person and item is ever made.
        """
        people, items, group = self._people, self._items, self._group
        groups = len(self.means)
        residual = self._residual * people.inflation[people.codes, group] * items.inflation[items.codes, group]
        cell = pd.factorize(people.codes * len(items.weight) + items.codes)[0]
        cells = sparse.csr_array((residual, (cell, group)), (cell.max() + 1, groups))
        margins = [
            (people.residual, items.weight * items.inflation),
            (people.weight * people.inflation, items.residual),
        ]
        with_margins = np.zeros((groups, groups))
        for other in range(groups):
            fitted = sum(left[people.codes, other] * right[items.codes, other] for left, right in margins)
            with_margins[:, other] = np.bincount(group, residual * fitted, groups).astype(float)
        of_margins = sum((a.T @ c) * (b.T @ d) for a, b in margins for c, d in margins)
        return np.asarray((cells.T @ cells).toarray() - with_margins - with_margins.T + of_margins)


def t_test_with(estimate: float, variance: Variance, alpha: float) -> TTest:
    """Return the t test of an estimate with this variance."""
    if variance.total < _NO_VARIANCE:
        return TTest(estimate)
    return t_test(estimate, math.sqrt(variance.total), variance.df, alpha)
