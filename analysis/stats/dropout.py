"""Fisher's exact test of whether people left some conditions more than others."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

EXACT_TABLES = 1_000_000
DRAWS = 100_000


def fisher_test(lost: Sequence[int], totals: Sequence[int], generator: np.random.Generator) -> tuple[float, bool]:
    """Return the p-value of a 2 by k table, as R's `fisher.test` gives it, and whether it is exact.

    With more than `EXACT_TABLES` tables to enumerate, `DRAWS` of them are sampled.
    """
    sizes = np.asarray(totals)
    all_lost = sum(lost)
    shape = [min(size, all_lost) + 1 for size in totals[:-1]]
    exact = math.prod(shape) <= EXACT_TABLES
    if exact:
        first = np.indices(shape, dtype=np.int32).reshape(len(shape), -1).T
        tables = np.column_stack([first, all_lost - first.sum(axis=1)])
        tables = tables[(tables[:, -1] >= 0) & (tables[:, -1] <= sizes[-1])]
    else:
        tables = generator.multivariate_hypergeometric(sizes, all_lost, DRAWS)
    tables = np.vstack([lost, tables])
    log_chances = -(gammaln(tables + 1) + gammaln(sizes - tables + 1)).sum(axis=1)
    as_rare = log_chances <= log_chances[0] + 1e-7
    if not exact:
        return float(as_rare.mean()), False
    chances = np.exp(log_chances[1:] - log_chances.max())
    return float(chances[as_rare[1:]].sum() / chances.sum()), True
