"""Where a list of counts falls naturally in two."""

import numpy as np
from numpy.typing import ArrayLike


def natural_break(counts: ArrayLike) -> int | None:
    """The least value of the upper group, in the split with the least variance within groups (Jenks's criterion).

    None if there are not two distinct values. Of equally good splits it takes the lowest.
    """
    values = np.sort(counts)
    cuts = np.flatnonzero(np.diff(values)) + 1
    if not len(cuts):
        return None
    below = np.cumsum(values, dtype=float)[cuts - 1]
    between = below**2 / cuts + (values.sum() - below) ** 2 / (len(values) - cuts)
    return int(values[cuts[np.argmax(between >= between.max() * (1 - 1e-12))]])
