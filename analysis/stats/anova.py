"""Analysis of variance for crossed factors of any size, between people, within them, or both.

The test is the ANOVA-type statistic with Box's approximation (Brunner, Dette and Munk 1997), in which each group of
people has its own variances. An effect with one degree of freedom gets Welch's t test, and a design that is wholly
within people gets the repeated-measures F test with Greenhouse and Geisser's correction.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.special import fdtrc

from crowdtrial.analysis.stats.contrasts import CONSTANT

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Effect:
    """The test of a main effect or an interaction. Whatever the data cannot give is NaN."""

    factors: tuple[str, ...]
    f: float = math.nan
    df: float = math.nan
    error_df: float = math.nan
    p: float = math.nan
    partial_eta2: float = math.nan
    difference: float = math.nan
    """For factors of two levels, this is the second level minus the first, or the difference of such differences."""
    se: float = math.nan
    epsilon: float = math.nan
    """In the classical test, p has both degrees of freedom multiplied by this, Greenhouse and Geisser's factor."""
    p_spherical: float = math.nan
    """In the classical test, this is p without that correction."""


def anova(
    groups: Sequence[Floats], between: Mapping[str, int], within: Mapping[str, int], *, equal_variances: bool = False
) -> list[Effect]:
    """Return the test of every main effect and interaction. Every cell weighs the same, however many people it has.

    The mappings give each factor's number of levels. There is a group for each cell of `between`, with a row for each
    person and a column for each cell of `within`. Cells are in the order of `itertools.product`. No group may be empty.
    With `equal_variances` the test is the classical one, by type III sums of squares and a pooled error.
    """
    names = [*between, *within]
    effects = []
    for size in range(1, len(names) + 1):
        for factors in combinations(names, size):
            within_contrasts = contrasts_of(within, factors)
            scores = [group @ within_contrasts.T for group in groups]
            effects.append(_effect(factors, scores, contrasts_of(between, factors), equal_variances))
    return effects


def _effect(factors: tuple[str, ...], scores: Sequence[Floats], contrasts: Floats, equal_variances: bool) -> Effect:
    """Return the test of `contrasts` between the groups' mean `scores`, which are contrasts within each person."""
    sizes = np.array([len(group) for group in scores])
    means = np.array([group.mean(axis=0) for group in scores])
    residuals = [group - mean for group, mean in zip(scores, means, strict=True)]
    cross_products = np.array([group.T @ group for group in residuals])
    estimate = contrasts @ means
    untested = Effect(factors, difference=estimate.item() if estimate.size == 1 else math.nan)

    error_squares = float(np.trace(cross_products.sum(axis=0)))
    error_df = int((sizes - 1).sum()) * means.shape[1]
    if not error_df or math.sqrt(error_squares / error_df) < CONSTANT:
        return untested
    effect_squares = float(np.trace(estimate.T @ np.linalg.solve(contrasts / sizes @ contrasts.T, estimate)))
    if equal_variances:
        variance = error_squares / error_df * float((contrasts**2 / sizes).sum())
        f = (effect_squares / estimate.size) / (error_squares / error_df)
        tested = _classical_test(replace(untested, f=f, df=estimate.size, error_df=error_df), cross_products)
    elif sizes.min() < 2:
        return untested
    else:
        covariances = [
            np.kron(np.outer(weights, weights), own / (size - 1) / size)
            for weights, own, size in zip(contrasts.T, cross_products, sizes, strict=True)
        ]
        variance = float(np.trace(np.sum(covariances, axis=0)))
        tested = _box_test(replace(untested, f=float((estimate**2).sum()) / variance), covariances, sizes)
    se = math.sqrt(variance) if estimate.size == 1 else math.nan
    return replace(tested, se=se, partial_eta2=effect_squares / (effect_squares + error_squares))


def _box_test(effect: Effect, covariances: Sequence[Floats], sizes: NDArray[np.int_]) -> Effect:
    """Add the degrees of freedom and p, from each group's share of the estimate's covariance."""
    total = np.sum(covariances, axis=0)
    squared_trace = float(np.trace(total)) ** 2
    df = squared_trace / float((total**2).sum())
    error_df = squared_trace / sum(float((own**2).sum() / (n - 1)) for own, n in zip(covariances, sizes, strict=True))
    return replace(effect, df=df, error_df=error_df, p=float(fdtrc(df, error_df, effect.f)))


def _classical_test(effect: Effect, cross_products: Floats) -> Effect:
    """Add p, with and without Greenhouse and Geisser's correction."""
    pooled = cross_products.sum(axis=0)
    epsilon = float(np.trace(pooled) ** 2 / (len(pooled) * (pooled**2).sum()))
    p = float(fdtrc(epsilon * effect.df, epsilon * effect.error_df, effect.f))
    p_spherical = float(fdtrc(effect.df, effect.error_df, effect.f))
    return replace(effect, epsilon=epsilon, p=p, p_spherical=p_spherical)


def contrasts_of(levels: Mapping[str, int], tested: tuple[str, ...]) -> Floats:
    """Return orthogonal rows of one length that contrast the tested factors' levels, and average over the rest.

    A factor of two levels gets the weights -1 and 1.
    """
    rows = np.ones((1, 1))
    for name, n in levels.items():
        weights = -math.sqrt(2) * helmert(n) if name in tested else np.full((1, n), 1 / n)
        rows = np.asarray(np.kron(rows, weights), float)
    return rows
