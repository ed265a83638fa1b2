"""The chance that a vote among some of an item's raters is right, exactly."""

import numpy as np
from numpy.polynomial.legendre import leggauss
from numpy.typing import NDArray
from scipy.special import comb

Counts = NDArray[np.int64]
_AT_ONCE = 500


def plurality_accuracy(right: Counts, rivals: Counts, most: int) -> NDArray[np.float64]:
    """Return the chance that the true class wins, for each item and for 1 to `most` raters drawn without replacement.

    `right` has each item's votes for its true class, and `rivals` a row of its votes for the other classes. A tie is
    split evenly. An item with fewer raters than are asked for uses all that it has.
    """
    patterns, which = np.unique(np.column_stack([right, -np.sort(-rivals)]), axis=0, return_inverse=True)
    wins = np.vstack([_wins(patterns[at : at + _AT_ONCE], most) for at in range(0, len(patterns), _AT_ONCE)])
    raters = patterns.sum(axis=1, keepdims=True)
    drawn = np.minimum(np.arange(1, most + 1), raters)
    chances = np.take_along_axis(wins, drawn, axis=1) / comb(raters, drawn)
    return np.asarray(chances[which.ravel()])


def _wins(patterns: Counts, most: int) -> NDArray[np.float64]:
    """Count the subsets of each size, from 0 to `most`, that the true class wins.

    With g votes of its own, it needs at most g from each rival. A polynomial in x counts those subsets by size, with a
    factor z for each rival that ties. Integrating z from 0 to 1 gives a tie with t rivals its share of 1 / (t + 1).
    """
    wins = np.zeros((len(patterns), most + 1))
    rivals = patterns[:, 1:][:, patterns[:, 1:].any(axis=0)]
    for own in range(1, min(most, patterns[:, 0].max()) + 1):
        sizes = most - own + 1
        nodes, weights = leggauss(min(rivals.shape[1], most // own) // 2 + 1)
        z = (nodes[:, None] + 1) / 2
        subsets = np.zeros((len(patterns), len(nodes), sizes))
        subsets[:, :, 0] = 1
        for votes in rivals.T:
            before = subsets.copy()
            for taken in range(1, min(own, sizes - 1, votes.max()) + 1):
                ways = comb(votes, taken)[:, None, None] * (z if taken == own else 1)
                subsets[:, :, taken:] += ways * before[:, :, :-taken]
        wins[:, own:] += comb(patterns[:, :1], own) * np.einsum("pns,n->ps", subsets, weights / 2)
    return wins
