"""Did people leave some conditions more than others?"""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import gammaln

EXACT_TABLES = 1_000_000
DRAWS = 100_000


def fisher_test(lost: Sequence[int], totals: Sequence[int], generator: np.random.Generator) -> tuple[float, bool]:
    """Fisher's exact test of a 2 by k table, as R's `fisher.test`: the p-value, and whether it is exact.

    With more than `EXACT_TABLES` tables to enumerate, `DRAWS` of them are sampled.
    """
    sizes, all_lost = np.asarray(totals), sum(lost)
    shape = [min(size, all_lost) + 1 for size in totals[:-1]]
    exact = math.prod(shape) <= EXACT_TABLES
    if exact:
        first = np.indices(shape, dtype=np.int32).reshape(len(shape), -1).T
        tables = np.column_stack([first, all_lost - first.sum(axis=1)])
        tables = tables[(tables[:, -1] >= 0) & (tables[:, -1] <= sizes[-1])]
    else:
        tables = generator.multivariate_hypergeometric(sizes, all_lost, DRAWS)
    tables = np.vstack([lost, tables])
    weights = -(gammaln(tables + 1) + gammaln(sizes - tables + 1)).sum(axis=1)
    as_rare = weights <= weights[0] + 1e-7
    if not exact:
        return float(as_rare.mean()), False
    chances = np.exp(weights[1:] - weights.max())
    return float(chances[as_rare[1:]].sum() / chances.sum()), True
