"""Analysis of variance for crossed factors of any size, between people, within them, or both."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import helmert
from scipy.special import fdtrc

from crowdtrial.analysis.stats.contrasts import CONSTANT

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Effect:
    factors: tuple[str, ...]
    df: int
    error_df: int
    f: float = math.nan
    epsilon: float = math.nan
    """Greenhouse and Geisser's. It is 1 where sphericity cannot fail."""
    p: float = math.nan
    """With both degrees of freedom multiplied by `epsilon`."""
    p_spherical: float = math.nan
    partial_eta2: float = math.nan


def anova(groups: Sequence[Floats], between: Mapping[str, int], within: Mapping[str, int]) -> Iterator[Effect]:
    """Every main effect and interaction, by type III sums of squares. The mappings give each factor's number of levels.

    There is a group for each cell of `between`, with a row for each person and a column for each cell of `within`.
    Cells are in the order of `itertools.product`. No group may be empty.
    """
    sizes = np.array([len(group) for group in groups])
    means = np.array([group.mean(axis=0) for group in groups])
    residuals = np.vstack([group - mean for group, mean in zip(groups, means, strict=True)])
    names = [*between, *within]
    for term in (term for size in range(1, len(names) + 1) for term in combinations(names, size)):
        across, inside = _contrasts(between, term), _contrasts(within, term)
        estimate, errors = across @ means @ inside.T, residuals @ inside.T
        explained = float(np.trace(estimate.T @ np.linalg.solve(across / sizes @ across.T, estimate)))
        spread = errors.T @ errors
        df, error_df, error = estimate.size, int(sizes.sum() - len(sizes)) * len(inside), float(np.trace(spread))
        if not error_df or math.sqrt(error / error_df) < CONSTANT:
            yield Effect(term, df, error_df)
            continue
        f, epsilon = explained / df / (error / error_df), error**2 / (len(inside) * float((spread**2).sum()))
        p, spherical = (float(fdtrc(scale * df, scale * error_df, f)) for scale in (epsilon, 1))
        yield Effect(term, df, error_df, f, epsilon, p, spherical, explained / (explained + error))


def _contrasts(factors: Mapping[str, int], term: tuple[str, ...]) -> Floats:
    """Orthonormal rows that contrast the levels of the term's factors, and average over the rest."""
    parts = (helmert(n) if name in term else np.full((1, n), n**-0.5) for name, n in factors.items())
    return np.asarray(reduce(lambda a, b: np.kron(a, b), parts, np.ones((1, 1))), float)
